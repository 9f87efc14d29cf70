//! Computes in bytes or 16 bits what C promoted to `int`, where that gives the same bits. More lanes then share a
//! register, and none is unpacked and packed again.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Cast, Compare, Function, Op, Scalar, Unary, Value, Values};

use crate::analysis::ranges::{Ranges, demanded_bits};
use crate::opt::rewrite::rewrite;

/// The instructions that it takes to pack or unpack four registers of 32-bit lanes.
const CONVERSION: i32 = 6;

/// Returns whether anything changed.
pub fn run(function: &mut Function) -> bool {
    let is_narrow = |value: Value| matches!(function.ty(value).scalar, Scalar::I8 | Scalar::I16);
    function.insts().any(is_narrow) && narrow_to(function, Scalar::I8) | narrow_to(function, Scalar::I16)
}

struct Facts<'a> {
    function: &'a Function,
    to: Scalar,
    ranges: Ranges,
    demanded: SecondaryMap<Value, u32>,
}

fn narrow_to(function: &mut Function, to: Scalar) -> bool {
    let facts = Facts { function, to, ranges: Ranges::new(function), demanded: demanded_bits(function) };
    let mut narrowed = SecondaryMap::<Value, Option<Op>>::new();
    function.insts().for_each(|inst| narrowed[inst] = facts.narrow_op(inst));
    let chosen = facts.worthwhile(|value| narrowed[value].is_some());
    if chosen.is_empty() {
        return false;
    }
    let mut signed = EntitySet::new();
    signed.extend(chosen.iter().filter(|&it| facts.ranges.of(function, it).0 < 0));
    // Users see the extension of the narrow value, and a narrow user's truncation cancels that.
    rewrite(function, |editor, inst| {
        let op = narrowed[inst].filter(|_| chosen.contains(inst))?;
        let davit_ir::Inst { ty, args, .. } = editor.function[inst].clone();
        let cut = |arg: Value| if editor.ty(arg).scalar == Scalar::Bool { arg } else { editor.resize(to, false, arg) };
        let args: Values = args.into_iter().map(cut).collect();
        if ty.scalar == Scalar::Bool {
            return Some(editor.emit(op, ty, &args));
        }
        let narrow = editor.emit(op, ty.with_scalar(to), &args);
        let extension = Op::Cast(if signed.contains(inst) { Cast::SExt } else { Cast::ZExt });
        let (block, wide) = (editor.block(), editor.function.add_value(extension, ty, &[narrow]));
        editor.function[block].insts.push(wide);
        Some(wide)
    });
    crate::opt::dce::run(function);
    true
}

impl Facts<'_> {
    /// The operation that gives all that is needed of a 32-bit instruction, from its operands' low bits.
    fn narrow_op(&self, value: Value) -> Option<Op> {
        let (function, bits) = (self.function, self.to.bits());
        let inst = &function[value];
        (function.ty(*inst.args.last()?).scalar == Scalar::I32).then_some(())?;
        let range = |value: &Value| self.ranges.of(function, *value);
        let are_signed = || inst.args.iter().all(|arg| range(arg).fits_signed(self.to));
        let are_unsigned = || inst.args.iter().all(|arg| range(arg).fits_unsigned(self.to));
        let constant = || function.as_constant(inst.args[1]);
        let count = || constant().filter(|&count| count < bits.into()).map(|count| count as u32);
        let is_enough =
            self.demanded[value] <= bits || range(&value).fits_signed(self.to) || range(&value).fits_unsigned(self.to);
        let op = match inst.op {
            Op::Compare(_) if are_signed() => return Some(inst.op),
            Op::Compare(Compare::SLt) => return are_unsigned().then_some(Op::Compare(Compare::ULt)),
            Op::Compare(Compare::SLe) => return are_unsigned().then_some(Op::Compare(Compare::ULe)),
            Op::Compare(_) => return are_unsigned().then_some(inst.op),
            Op::Select => return is_enough.then_some(inst.op),
            Op::Unary(Unary::Abs) => return are_signed().then_some(inst.op),
            Op::Binary(op) if is_enough => op.wrapping(),
            _ => return None,
        };
        Some(Op::Binary(match op {
            Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor => op,
            // Vector units do not multiply bytes.
            Binary::Mul if self.to != Scalar::I8 => op,
            Binary::Shl => count().map(|_| op)?,
            Binary::LShr | Binary::AShr if self.demanded[value].saturating_add(count()?) <= bits => Binary::LShr,
            Binary::LShr | Binary::AShr if are_unsigned() => Binary::LShr,
            Binary::AShr | Binary::SMin | Binary::SMax if are_signed() => op,
            Binary::SMin | Binary::UMin if are_unsigned() => Binary::UMin,
            Binary::SMax | Binary::UMax if are_unsigned() => Binary::UMax,
            Binary::SDiv | Binary::UDiv if self.to != Scalar::I8 && are_unsigned() => {
                constant().map(|_| Binary::UDiv)?
            }
            Binary::SRem | Binary::URem if self.to != Scalar::I8 && are_unsigned() => {
                constant().map(|_| Binary::URem)?
            }
            _ => return None,
        }))
    }

    /// The members of those webs of candidates that save more than the conversions at their edges cost.
    fn worthwhile(&self, is_candidate: impl Fn(Value) -> bool) -> EntitySet<Value> {
        let function = self.function;
        let words =
            |inst: Value| function[inst].args.iter().copied().filter(|&it| function.ty(it).scalar == Scalar::I32);
        let mut webs = Webs::default();
        for inst in function.insts().filter(|&it| is_candidate(it)) {
            words(inst).filter(|&arg| is_candidate(arg)).for_each(|arg| webs.join(inst, arg));
        }
        let is_small = |value: Value| function.ty(value).scalar.bits() <= self.to.bits();
        let (mut gains, mut has_narrow_data) = (SecondaryMap::<Value, i32>::new(), EntitySet::new());
        let mut converted = EntitySet::new();
        for inst in function.insts() {
            if is_candidate(inst) {
                let web = webs.find(inst);
                gains[web] += 4 - self.to.bytes() as i32;
                for arg in words(inst).filter(|&arg| !is_candidate(arg) && !function[arg].op.is_constant()) {
                    if matches!(function[arg].op, Op::Cast(Cast::ZExt | Cast::SExt)) && is_small(function[arg].args[0])
                    {
                        has_narrow_data.insert(web);
                    } else if converted.insert(arg) {
                        gains[web] -= CONVERSION;
                    }
                }
                continue;
            }
            for arg in words(inst).filter(|&arg| is_candidate(arg)) {
                if function[inst].op == Op::Cast(Cast::Trunc) && is_small(inst) {
                    has_narrow_data.insert(webs.find(arg));
                } else if converted.insert(arg) {
                    gains[webs.find(arg)] -= CONVERSION;
                }
            }
        }
        for passed in function.blocks.values().flat_map(|block| block.terminator.uses()) {
            if is_candidate(passed) && function.ty(passed).scalar == Scalar::I32 && converted.insert(passed) {
                gains[webs.find(passed)] -= CONVERSION;
            }
        }
        let mut pays = |inst: &Value| {
            let web = webs.find(*inst);
            gains[web] > 0 && has_narrow_data.contains(web)
        };
        let mut chosen = EntitySet::new();
        chosen.extend(function.insts().filter(|inst| is_candidate(*inst) && pays(inst)));
        chosen
    }
}

/// Disjoint sets.
#[derive(Default)]
struct Webs(SecondaryMap<Value, Option<Value>>);

impl Webs {
    fn find(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.0[value] {
            self.0[value] = self.0[parent].or(Some(parent));
            value = parent;
        }
        value
    }

    fn join(&mut self, x: Value, y: Value) {
        let (x, y) = (self.find(x), self.find(y));
        self.0[x] = Some(y).filter(|_| x != y);
    }
}
