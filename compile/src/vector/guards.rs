//! Guesses that an index stays regular, and the run-time checks of those guesses.
//!
//! `i < n` is the same in every lane, `clamp(i, 0, n)` and `i % n` are consecutive, and `i / n` is uniform, in all but
//! a few vectors of work-items. Those few are started again in code that guesses nothing, so a check must come before
//! the work-items' first visible effect.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Cast, Compare, Function, Inst, Op, Query, Type, Unary, Value, Values};

use super::structure::Structure;
use crate::analysis::address::Indexed;
use crate::analysis::patterns::{is_lanewise, with_constant};
use crate::analysis::values::incoming_values;
use crate::opt::Editor;

/// Larger strides are not worth a guess, and could wrap more than once.
const MAX_STRIDE: i64 = 1 << 16;

pub struct Speculation {
    width: u16,
    /// Instructions that decide an address or a branch, and can be checked in time.
    candidates: EntitySet<Value>,
    /// Comparisons that would too often be wrong.
    doubtful: EntitySet<Value>,
    /// Candidates that come after an effect, but can be computed from the function's parameters.
    late: EntitySet<Value>,
}

/// Which ids a value is computed from.
#[derive(Clone, Copy, Default)]
struct Sources {
    local: bool,
    other: bool,
    /// It needs something more than ids, parameters and constants.
    opaque: bool,
}

impl Speculation {
    pub fn new(function: &Function, structure: &Structure, width: u16, is_visible: impl Fn(Value) -> bool) -> Self {
        let steering = steering_values(function);
        let mut speculation =
            Self { width, candidates: EntitySet::new(), doubtful: EntitySet::new(), late: EntitySet::new() };
        let (loops, mut sources) = (&structure.loops, SecondaryMap::<Value, Sources>::new());
        let has_effect = |&block: &davit_ir::Block| function[block].insts.iter().any(|&inst| is_visible(inst));
        // The lanes of two branches run one after the other, so what counts is the order of the blocks.
        let mut is_too_late = false;
        for &block in &structure.order {
            let outermost = loops.headed_by(block).filter(|&id| loops.all[id].depth == 1);
            is_too_late |= outermost.is_some_and(|id| loops.all[id].blocks.iter().any(has_effect));
            for &param in function[block].params.iter().filter(|_| block != Function::ENTRY) {
                sources[param].opaque = true;
            }
            for &inst in &function[block].insts {
                is_too_late |= is_visible(inst);
                let from = sources_of(&function[inst], &sources);
                sources[inst] = from;
                if steering.contains(inst) && !function[block].cold && (!is_too_late || !from.opaque) {
                    speculation.candidates.insert(inst);
                }
                if is_too_late {
                    speculation.late.insert(inst);
                }
                if loops.depth(block) > 0 && from.opaque || is_too_late && from.local && !from.other {
                    speculation.doubtful.insert(inst);
                }
            }
        }
        for block in function.blocks.values() {
            block.terminator.operand().inspect(|&tested| speculation.keep_doubts(function, tested, 4));
        }
        speculation
    }

    /// A doubtful test is still worth a guess when it picks an index, but not when a mask would do as well.
    fn keep_doubts(&mut self, function: &Function, condition: Value, depth: u32) {
        match function[condition].op {
            Op::Compare(_) if self.doubtful.contains(condition) => self.candidates.remove(condition),
            Op::Binary(_) if function.ty(condition) == Type::BOOL && depth > 0 => {
                function[condition].args.iter().for_each(|&part| self.keep_doubts(function, part, depth - 1));
                false
            }
            _ => false,
        };
    }

    /// The stride that an instruction usually has, given those of its operands.
    pub fn guess(
        &self,
        function: &Function,
        value: Value,
        strides: &[i64],
        is_guessed: impl Fn(Value) -> bool,
    ) -> Option<i64> {
        let inst = &function[value];
        let is_wide = |&arg: &Value| function.ty(arg) == Type::BOOL || function.ty(arg).scalar.bits() >= 32;
        let is_small = |stride: &i64| stride.unsigned_abs() <= MAX_STRIDE as u64;
        if !self.candidates.contains(value) || !inst.args.iter().all(is_wide) || !strides.iter().all(is_small) {
            return None;
        }
        let span = |stride: i64| (u64::from(self.width) * stride.unsigned_abs()).next_power_of_two();
        let fits = |stride: i64| period(function, value).is_none_or(|period| period >= span(stride));
        match (inst.op, strides) {
            (Op::Compare(_), _) => Some(0),
            (Op::Cast(Cast::ZExt | Cast::SExt) | Op::Unary(Unary::Abs), &[x]) => Some(x),
            (Op::Select, &[0, x, y]) if depends_on_guess(function, inst.args[0], &is_guessed, 3) => {
                Some(if y == 0 || x != 0 && x > y { x } else { y })
            }
            (Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax), &[x, 0] | &[0, x]) => Some(x),
            (Op::Binary(op), &[x, 0]) if fits(x) => match op {
                Binary::SDiv | Binary::UDiv | Binary::LShr | Binary::AShr => Some(0),
                Binary::SRem | Binary::URem => Some(x),
                Binary::And if is_low_mask(function, inst.args[1]) => Some(x),
                Binary::And if x == 1 => Some(0),
                Binary::Or | Binary::Xor if x == 1 => Some(x),
                _ => None,
            },
            _ => None,
        }
    }

    /// Moves the guesses that come after an effect, with their operands, to the start of the function.
    pub fn advance(&self, function: &mut Function, structure: &Structure, is_guessed: impl Fn(Value) -> bool) {
        let mut pending: Vec<Value> = function.insts().filter(|&it| self.late.contains(it) && is_guessed(it)).collect();
        let mut moving = EntitySet::new();
        while let Some(value) = pending.pop() {
            if moving.insert(value) {
                pending.extend(&function[value].args);
            }
        }
        let mut first = Vec::new();
        for &block in &structure.order {
            first.extend(function[block].insts.extract_if(.., |inst| moving.contains(*inst)));
        }
        function[Function::ENTRY].insts.splice(0..0, first);
    }
}

fn sources_of(inst: &Inst, known: &SecondaryMap<Value, Sources>) -> Sources {
    let own = Sources {
        local: matches!(inst.op, Op::WorkItem(Query::LocalId, _)),
        other: matches!(inst.op, Op::WorkItem(Query::GlobalId | Query::GroupId, _)),
        opaque: !inst.op.is_pure(),
    };
    inst.args.iter().map(|&arg| known[arg]).fold(own, |a, b| Sources {
        local: a.local | b.local,
        other: a.other | b.other,
        opaque: a.opaque | b.opaque,
    })
}

/// The integers and conditions that addresses and branches are computed from.
fn steering_values(function: &Function) -> EntitySet<Value> {
    let incoming = incoming_values(function);
    let accesses = function.insts().filter_map(|inst| Some((function[inst].op.access()?, function[inst].args[0])));
    let mut pending = Vec::new();
    for (access, pointer) in accesses {
        match Indexed::of(function, pointer).filter(|indexed| indexed.cannot_wrap(function, access)) {
            Some(indexed) => pending.extend([indexed.base, indexed.index]),
            None => pending.push(pointer),
        }
    }
    pending.extend(function.blocks.values().filter_map(|block| block.terminator.operand()));
    let mut steering = EntitySet::new();
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        if (is_lanewise(inst.op) || inst.op == Op::Param) && !inst.ty.scalar.is_float() && steering.insert(value) {
            pending.extend(inst.args.iter().chain(&incoming[value]));
        }
    }
    steering
}

fn depends_on_guess(function: &Function, condition: Value, is_guessed: &impl Fn(Value) -> bool, depth: u32) -> bool {
    let inst = &function[condition];
    is_guessed(condition)
        || depth > 0
            && matches!(inst.op, Op::Binary(_))
            && inst.args.iter().any(|&part| depends_on_guess(function, part, is_guessed, depth - 1))
}

fn is_low_mask(function: &Function, mask: Value) -> bool {
    match function.as_constant(mask) {
        Some(bits) => bits & bits.wrapping_add(1) == 0,
        None => with_constant(function, Binary::Add, mask).is_some_and(|(_, c)| c == function.ty(mask).scalar.ones()),
    }
}

/// How far the first operand can go before the guess about an instruction fails, if a constant decides that.
pub fn period(function: &Function, value: Value) -> Option<u64> {
    let inst = &function[value];
    let Op::Binary(op) = inst.op else { return None };
    let c = function.as_constant(inst.args[1])?;
    match op {
        Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem => {
            Some(if c.is_power_of_two() { c } else { inst.ty.scalar.signed(c).unsigned_abs() / 4 })
        }
        Binary::LShr | Binary::AShr => Some(1 << (c % 64)),
        Binary::And if is_low_mask(function, inst.args[1]) => Some(c.saturating_add(1)),
        Binary::And | Binary::Or | Binary::Xor => Some(c & c.wrapping_neg()),
        _ => None,
    }
}

/// A strided value as the code has it.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: Value,
    pub stride: i64,
    /// Whether every lane is known to be positive or zero, so that it cannot wrap.
    pub is_bounded: bool,
}

/// Emits tests that all hold only if `op` on `operands` gives `result` in each of `width` lanes.
pub fn tests(editor: &mut Editor, op: Op, operands: &[Run], result: Run, width: u16) -> Values {
    let mut checker = Checker { tests: Values::new(), editor, steps: i64::from(width) - 1 };
    match (op, operands) {
        (Op::Select, &[condition, x, _]) => {
            let is_first = x.stride == result.stride;
            checker.tests.push(if is_first { condition.first } else { checker.editor.not(condition.first) });
        }
        (Op::Compare(Compare::Eq | Compare::Ne), &[x, y]) => {
            let ty = checker.editor.ty(x.first).as_int();
            let [from, to] = [x, y].map(|run| checker.editor.bitcast(ty, run.first));
            let gap = Run {
                first: checker.editor.binary(Binary::Sub, from, to),
                stride: x.stride - y.stride,
                is_bounded: false,
            };
            let [low, high] = checker.ends(gap);
            checker.require(Compare::ULt, low, high);
            let zero = checker.editor.constant(checker.editor.ty(low), 0);
            checker.require(Compare::Ne, low, zero);
        }
        (Op::Binary(Binary::And), &[_, mask]) if result.stride != 0 => {
            let above = checker.editor.binary_const(Binary::Add, mask.first, 1);
            checker.require_disjoint(mask.first, above);
            checker.require_ends_agree(op, operands, result, false);
        }
        (Op::Binary(Binary::And | Binary::Or | Binary::Xor), &[x, y]) => {
            let low_bits = checker.editor.constant(checker.editor.ty(x.first), u64::from(width) - 1);
            let both = checker.editor.binary(Binary::Or, x.first, y.first);
            checker.require_disjoint(both, low_bits);
        }
        _ => {
            use Binary::*;
            let is_signed = matches!(
                op,
                Op::Compare(Compare::SLt | Compare::SLe)
                    | Op::Binary(SMin | SMax | SDiv | SRem | AShr)
                    | Op::Cast(Cast::SExt)
                    | Op::Unary(Unary::Abs)
            );
            checker.require_ends_agree(op, operands, result, is_signed);
        }
    }
    checker.tests
}

struct Checker<'e, 'f> {
    editor: &'e mut Editor<'f>,
    steps: i64,
    tests: Values,
}

impl Checker<'_, '_> {
    fn last(&mut self, run: Run) -> Value {
        match self.editor.ty(run.first) {
            Type::PTR => self.editor.ptr_offset(run.first, run.stride * self.steps),
            _ if run.stride == 0 => run.first,
            _ => self.editor.binary_const(Binary::Add, run.first, (run.stride * self.steps) as u64),
        }
    }

    /// The lowest lane and the highest, unless the run wraps.
    fn ends(&mut self, run: Run) -> [Value; 2] {
        let last = self.last(run);
        if run.stride < 0 { [last, run.first] } else { [run.first, last] }
    }

    fn require(&mut self, op: Compare, x: Value, y: Value) {
        self.tests.push(self.editor.compare(op, x, y));
    }

    fn require_disjoint(&mut self, x: Value, y: Value) {
        let common = self.editor.binary(Binary::And, x, y);
        let zero = self.editor.constant(self.editor.ty(x), 0);
        self.require(Compare::Eq, common, zero);
    }

    /// No operand wraps, and the last lane is what the guess says. The lanes between then are too.
    fn require_ends_agree(&mut self, op: Op, operands: &[Run], result: Run, is_signed: bool) {
        for &run in operands.iter().filter(|run| run.stride != 0 && !run.is_bounded) {
            let [low, high] = self.ends(run);
            self.require(if is_signed { Compare::SLt } else { Compare::ULt }, low, high);
        }
        let lasts: Values = operands.iter().map(|&run| self.last(run)).collect();
        let ty = self.editor.ty(result.first);
        let (actual, guessed) = (self.editor.emit(op, ty, &lasts), self.last(result));
        if ty == Type::BOOL {
            let differ = self.editor.binary(Binary::Xor, actual, guessed);
            self.tests.push(self.editor.not(differ));
        } else {
            self.require(Compare::Eq, actual, guessed);
        }
    }
}
