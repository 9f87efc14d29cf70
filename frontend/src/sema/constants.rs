//! Constant expressions, and the bytes of constant data. Like Clang, this folds more than C requires.

use davit_ir::{self as ir, Binary, Cast, Compare, GlobalId, Linkage, Relocation, Scalar, Space, eval};
use smallvec::{SmallVec, smallvec};

use super::tree::{Kind, Node, Operation, Part, Place};
use super::types::{Element, Qualified, Qualifiers, Type};
use super::{Checked, Checker, wide};
use crate::limits;
use crate::numbers::{double_from_half, half_from_double};
use crate::source::Span;
use crate::syntax::ast;

pub type Lanes = SmallVec<[u64; 4]>;

/// The bits of each lane. An address has one lane, which is an offset from its base.
struct Constant {
    lanes: Lanes,
    base: Option<GlobalId>,
}

impl From<Lanes> for Constant {
    fn from(lanes: Lanes) -> Self {
        Self { lanes, base: None }
    }
}

impl From<bool> for Constant {
    fn from(truth: bool) -> Self {
        Lanes::from_slice(&[truth.into()]).into()
    }
}

/// Constant data being made.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    relocations: std::collections::BTreeMap<u64, Relocation>,
}

impl Data {
    fn range(&mut self, offset: u64, bytes: u64) -> &mut [u8] {
        while let Some((&overwritten, _)) = self.relocations.range(offset..offset + bytes).next() {
            self.relocations.remove(&overwritten);
        }
        let end = (offset + bytes) as usize;
        self.bytes.resize(self.bytes.len().max(end), 0);
        &mut self.bytes[offset as usize..end]
    }
}

impl<'t> Checker<'t> {
    pub(super) fn integer_constant(&mut self, expr: &ast::Expr) -> Checked<i128> {
        Ok(self.typed_integer_constant(expr)?.1)
    }

    pub(super) fn typed_integer_constant(&mut self, expr: &ast::Expr) -> Checked<(Element, i128)> {
        let value = self.value(expr)?;
        value
            .ty
            .element()
            .zip(self.as_integer(value))
            .ok_or_else(|| self.error(expr.span, "expected an integer constant expression"))
    }

    /// The upper half of the range of `unsigned long long` wraps.
    pub(super) fn as_integer(&self, node: Node<'t>) -> Option<i128> {
        let (element, lanes) = (node.ty.element().filter(|_| node.ty.is_integer())?, self.numbers(node)?);
        Some(if element.is_wide() { wide::bits(&lanes) as i128 } else { element.value(lanes[0]) })
    }

    /// The value of a condition, if it is constant and does not depend on whether floats are fused or flushed.
    pub(super) fn known_truth(&self, condition: Node<'t>) -> Option<bool> {
        self.as_integer(condition).filter(|_| is_integral(condition)).map(|value| value != 0)
    }

    /// Whether it is a zero, or one cast to `void *`.
    pub(super) fn is_null(&self, node: Node<'t>) -> bool {
        let is_void = |pointee: Qualified| {
            let plain = [Space::Private, Space::Generic].map(Qualifiers::in_space);
            matches!(pointee.ty, Type::Void) && plain.contains(&pointee.qualifiers)
        };
        (node.ty.is_integer() || node.ty.pointee().is_some_and(is_void))
            && self.numbers(node).is_some_and(|lanes| lanes.iter().all(|&word| word == 0))
    }

    /// The same value with nothing left to compute, if it is constant.
    pub(super) fn folded(&self, node: Node<'t>) -> Option<Node<'t>> {
        let Constant { lanes, base } = self.evaluate(node)?;
        Some(match (base, &*lanes) {
            (None, &[bits]) => self.constant(node.ty, bits),
            (None, lanes) => self.node(node.ty, Kind::ConstLanes(self.slice(lanes))),
            (Some(base), _) => {
                self.converted(self.offset(self.node(Type::ADDRESS, Kind::Global(base)), lanes[0]), node.ty)
            }
        })
    }

    fn numbers(&self, node: Node<'t>) -> Option<Lanes> {
        self.evaluate(node).filter(|constant| constant.base.is_none()).map(|constant| constant.lanes)
    }

    fn wide_bits(&self, node: Node<'t>) -> Option<u128> {
        self.numbers(node).map(|words| wide::bits(&words))
    }

    fn evaluate(&self, node: Node<'t>) -> Option<Constant> {
        let scalar = node.ty.lowered().scalar;
        let lanes: Lanes = match node.kind {
            _ if node.ty.is_aggregate() => return None,
            Kind::Const(bits) => smallvec![bits; node.ty.lowered().lanes.max(1).into()],
            Kind::ConstLanes(lanes) => lanes.into(),
            Kind::Global(global) if self.program.globals[global].space != Space::Local => {
                return Some(Constant { lanes: smallvec![0], base: Some(global) });
            }
            Kind::Load(place) => return self.read(place),
            Kind::Convert(value) => return convert(self.evaluate(value)?, value.ty, node.ty),
            Kind::Reinterpret(value) => {
                let mut bytes = vec![0; value.ty.bytes() as usize];
                write_lanes(&self.numbers(value)?, value.ty, &mut bytes);
                read_lanes(node.ty, &bytes)
            }
            Kind::Unary(op, value) if node.ty.is_wide() => wide::words(wide::unary(op, self.wide_bits(value)?)?),
            Kind::Binary(Operation::Plain(op), left, right) if node.ty.is_wide() => {
                wide::words(wide::binary(op, self.wide_bits(left)?, self.wide_bits(right)?)?)
            }
            Kind::Unary(op, value) => self.numbers(value)?.iter().map(|&x| eval::unary(op, scalar, x)).collect(),
            Kind::Binary(operation, left, right) => {
                return binary(operation, scalar, self.evaluate(left)?, self.evaluate(right)?);
            }
            Kind::Compare { op, is_reversed, left, right } => {
                let (x, y) = if is_reversed { (right, left) } else { (left, right) };
                if x.ty.is_wide() {
                    return Some(wide::compare(op, self.wide_bits(x)?, self.wide_bits(y)?).into());
                }
                let (scalar, x, y) = (x.ty.lowered().scalar, self.evaluate(x)?, self.evaluate(y)?);
                if x.base != y.base {
                    let is_null = |it: &Constant| it.base.is_none() && it.lanes[0] == 0;
                    let is_known = matches!(op, Compare::Eq | Compare::Ne) && (is_null(&x) || is_null(&y));
                    return is_known.then(|| (op == Compare::Ne).into());
                }
                let compare = |x, y| match scalar {
                    Scalar::I16 if op.is_float() => {
                        eval::compare(op, Scalar::F64, double_from_half(x), double_from_half(y))
                    }
                    _ => eval::compare(op, scalar, x, y),
                };
                x.lanes.iter().zip(&y.lanes).map(|(&x, &y)| compare(x, y).into()).collect()
            }
            Kind::Conditional(condition, yes, no) => match &*self.numbers(condition)? {
                &[test] => return self.evaluate(if test != 0 { yes } else { no }),
                tests => {
                    let choices = [self.numbers(no)?, self.numbers(yes)?];
                    tests.iter().enumerate().map(|(lane, &test)| choices[test as usize][lane]).collect()
                }
            },
            Kind::Concat(parts) => {
                parts.iter().map(|part| self.numbers(part)).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()
            }
            Kind::Comma(first, last) => return self.evaluate(first).and(self.evaluate(last)),
            Kind::Swizzle(value, picks) => pick(&self.numbers(value)?, picks),
            _ => return None,
        };
        Some(lanes.into())
    }

    /// The defined constant that a place lies wholly inside, and its offset there.
    fn locate(&self, place: &Place<'t>) -> Option<(&ir::Global, u64)> {
        let address = self.evaluate(place.address).filter(|_| !place.object.qualifiers.is_volatile)?;
        let (global, offset) = (&self.program.globals[address.base?], address.lanes[0]);
        let is_inside = offset.checked_add(place.object.ty.bytes())? <= global.bytes;
        // Outside functions, nothing has yet changed a variable.
        let is_known = |&is_read_only: &bool| is_read_only || self.frame.is_none();
        let is_fixed = global.space == Space::Constant || self.initialised.get(&address.base?).is_some_and(is_known);
        (is_inside && is_fixed && global.linkage != Linkage::Imported).then_some((global, offset))
    }

    fn read(&self, place: &Place<'t>) -> Option<Constant> {
        let (global, offset) = self.locate(place)?;
        let ty = place.object.ty;
        if let Some(relocation) = relocations_in(global, offset.saturating_sub(7), offset + ty.bytes()).first() {
            let address = Constant { lanes: smallvec![relocation.addend as u64], base: Some(relocation.target) };
            return (relocation.offset == offset && ty.pointee().is_some()).then_some(address);
        }
        let lanes = read_lanes(ty, global.data.get(offset as usize..).unwrap_or_default());
        Some(place.lanes.map_or(lanes.clone(), |picks| pick(&lanes, picks)).into())
    }

    fn write(&self, data: &mut Data, part: Part<'t>, shift: u64) -> Option<()> {
        match part {
            Part::Zero { offset, bytes } => {
                let written = (data.bytes.len() as u64).saturating_sub(shift + offset);
                if written > 0 {
                    data.range(shift + offset, bytes.min(written)).fill(0);
                }
            }
            Part::Value { offset, value } if value.ty.is_aggregate() => {
                let Kind::Load(place) = value.kind else { return None };
                self.write(data, Part::Zero { offset, bytes: value.ty.bytes() }, shift)?;
                self.write_copy(data, place, shift + offset)?;
            }
            Part::Value { offset, value } => {
                let (offset, Constant { lanes, base }) = (shift + offset, self.evaluate(value)?);
                let bytes = data.range(offset, value.ty.bytes());
                match base {
                    Some(target) => {
                        _ = data.relocations.insert(offset, Relocation { offset, target, addend: lanes[0] as i64 })
                    }
                    None => write_lanes(&lanes, value.ty, bytes),
                }
            }
        }
        Some(())
    }

    fn write_copy(&self, data: &mut Data, from: &Place<'t>, to: u64) -> Option<()> {
        if let Kind::Initialize(_, parts) = from.address.kind {
            return parts.iter().try_for_each(|&part| self.write(data, part, to));
        }
        let (global, start) = self.locate(from)?;
        let bytes = from.object.ty.bytes();
        let source = global.data.get(start as usize..).unwrap_or_default();
        data.range(to, bytes).iter_mut().zip(source).for_each(|(to, from)| *to = *from);
        for relocation in relocations_in(global, start, (start + bytes).saturating_sub(7)) {
            let offset = relocation.offset - start + to;
            data.relocations.insert(offset, Relocation { offset, ..*relocation });
        }
        Some(())
    }

    fn data(&self, parts: &[Part<'t>]) -> Option<Data> {
        let mut data = Data::default();
        parts.iter().try_for_each(|&part| self.write(&mut data, part, 0))?;
        Some(data)
    }

    /// Takes from the program's allowance for constant data or for variables, or else gives that allowance.
    fn reserve(&mut self, space: Space, bytes: u64) -> Result<(), u64> {
        let (used, limit) = match space {
            Space::Constant => (&mut self.constant_bytes, limits::CONSTANT_BYTES),
            _ => (&mut self.variable_bytes, limits::VARIABLE_BYTES),
        };
        *used = Some(*used + bytes).filter(|&total| total <= limit).ok_or(limit)?;
        Ok(())
    }

    fn fill(&mut self, global: GlobalId, bytes: u64, data: Data) {
        let global = &mut self.program.globals[global];
        (global.bytes, global.data, global.relocations) = (bytes, data.bytes, data.relocations.into_values().collect());
    }

    /// Gives an object in global or constant memory its first value, which replaces a tentative zero.
    pub(super) fn define(
        &mut self,
        global: GlobalId,
        object: Qualified,
        parts: &[Part<'t>],
        span: Span,
    ) -> Checked<()> {
        let space = self.program.globals[global].space;
        // A flexible array member lies past the end of its type.
        let bytes = parts.iter().map(Part::end).fold(object.ty.bytes(), u64::max);
        let counted = if self.defined.insert(global) { 0 } else { self.program.globals[global].bytes };
        if let Err(limit) = self.reserve(space, bytes.saturating_sub(counted)) {
            let what = if space == Space::Constant { "constant data" } else { "global variables" };
            return self.fail(span, format!("the program has more than {limit} bytes of {what}"));
        }
        let data =
            self.data(parts).ok_or_else(|| self.error(span, "the initialiser is not a compile-time constant"))?;
        self.fill(global, bytes, data);
        if !parts.is_empty() {
            self.initialised.insert(global, object.qualifiers.is_read_only() && !object.qualifiers.is_volatile);
        }
        Ok(())
    }

    /// A new object in global or constant memory, which has no data yet.
    pub(super) fn unnamed_object(&mut self, ty: Type<'t>, space: Space) -> (GlobalId, Place<'t>) {
        let global = self.internal_global("constant", space, ty, ty.align());
        let object = Qualified { ty, qualifiers: Qualifiers::in_space(space) };
        (global, Place::new(self.node(Type::ADDRESS, Kind::Global(global)), object))
    }

    /// The value of a private aggregate in constant memory, if it is constant and not mostly padding.
    pub(super) fn constant_copy(&mut self, ty: Type<'t>, parts: &[Part<'t>]) -> Option<Place<'t>> {
        let is_worthwhile =
            ty.bytes() <= 256 * parts.len() as u64 && self.constant_bytes + ty.bytes() <= limits::CONSTANT_BYTES;
        let data = is_worthwhile.then(|| self.data(parts))??;
        self.reserve(Space::Constant, ty.bytes()).ok()?;
        let (global, place) = self.unnamed_object(ty, Space::Constant);
        self.fill(global, ty.bytes(), data);
        Some(place)
    }
}

fn is_integral(node: Node) -> bool {
    !node.ty.is_float()
        && match node.kind {
            Kind::Const(_) | Kind::ConstLanes(_) => true,
            Kind::Convert(x) | Kind::Unary(_, x) => is_integral(x),
            Kind::Binary(_, x, y) | Kind::Compare { left: x, right: y, .. } => is_integral(x) && is_integral(y),
            // In `0 && f()`, the operand that is not evaluated may be anything.
            Kind::Conditional(test, yes, no) => {
                is_integral(test) && [yes, no].into_iter().all(|arm| arm.cost == u8::MAX || is_integral(arm))
            }
            _ => false,
        }
}

fn relocations_in(global: &ir::Global, start: u64, end: u64) -> &[Relocation] {
    let before = |offset| global.relocations.partition_point(|relocation| relocation.offset < offset);
    &global.relocations[before(start)..before(end.max(start))]
}

fn lane_bytes(ty: Type) -> usize {
    ty.lowered().scalar.bytes().max(1) as usize
}

fn write_lanes(lanes: &[u64], ty: Type, bytes: &mut [u8]) {
    for (lane, bytes) in lanes.iter().zip(bytes.chunks_mut(lane_bytes(ty))) {
        bytes.copy_from_slice(&lane.to_le_bytes()[..bytes.len()]);
    }
}

/// Bytes past the end are zero.
fn read_lanes(ty: Type, bytes: &[u8]) -> Lanes {
    let lanes =
        bytes.chunks(lane_bytes(ty)).map(|lane| lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    lanes.chain(std::iter::repeat(0)).take(ty.lowered().lanes.into()).collect()
}

fn pick(lanes: &[u64], picks: &[u8]) -> Lanes {
    picks.iter().map(|&pick| lanes.get(usize::from(pick)).copied().unwrap_or_default()).collect()
}

fn binary(operation: Operation, scalar: Scalar, x: Constant, y: Constant) -> Option<Constant> {
    let op = match operation {
        Operation::Offset(scale) if y.base.is_none() => {
            return Some(Constant {
                lanes: smallvec![x.lanes[0].wrapping_add(y.lanes[0].wrapping_mul(scale as u64))],
                ..x
            });
        }
        Operation::Offset(_) => return None,
        Operation::Plain(op) | Operation::Contracted(op) => op,
    };
    let base = match (x.base, op.wrapping(), y.base) {
        (None, _, None) => None,
        (base, Binary::Add | Binary::Sub, None) | (None, Binary::Add, base) => base,
        (a, Binary::Sub, b) if a == b => None,
        _ => return None,
    };
    if operation.divides() && !op.is_float() && y.lanes.contains(&0) {
        return None;
    }
    let operate = |x, y| match scalar {
        Scalar::I16 if op.is_float() => {
            half_from_double(eval::binary(op, Scalar::F64, double_from_half(x), double_from_half(y)))
        }
        _ => eval::binary(op, scalar, x, y),
    };
    Some(Constant { lanes: x.lanes.iter().zip(&y.lanes).map(|(&x, &y)| operate(x, y)).collect(), base })
}

fn convert(value: Constant, from: Type, to: Type) -> Option<Constant> {
    match (value.base, to.lowered().scalar) {
        (Some(_), Scalar::Ptr | Scalar::I64) if to.lowered().lanes == 1 => Some(value),
        (Some(_), Scalar::Bool) => Some(true.into()),
        (Some(_), _) => None,
        (None, _) if from.is_wide() && to.is_wide() => Some(value),
        (None, _) if to.is_wide() => Some(wide::words(wide::widen(value.lanes[0], from, to)).into()),
        (None, _) if from.is_wide() => {
            Some(Lanes::from_elem(wide::narrow(wide::bits(&value.lanes), from, to), to.lanes().into()).into())
        }
        (None, _) => {
            let lanes = value.lanes.iter().map(|&bits| convert_lane(bits, from, to));
            Some(lanes.cycle().take(to.lanes().into()).collect::<Lanes>().into())
        }
    }
}

/// One lane of [`Kind::Convert`], between types of one word at most.
pub fn convert_lane(bits: u64, from: Type, to: Type) -> u64 {
    match [from.element(), to.element()].map(|element| element == Some(Element::Half)) {
        [true, true] => return bits,
        [true, false] => return convert_lane(double_from_half(bits), Type::DOUBLE, to),
        [false, true] => return half_from_double(convert_lane(bits, from, Type::DOUBLE)),
        [false, false] => {}
    }
    let (source, target) = (from.lowered().scalar, to.lowered().scalar);
    let converted = match (source.is_float(), target.is_float()) {
        (true, _) if target == Scalar::Bool => (eval::to_f64(source, bits) != 0.0).into(),
        (false, _) if target == Scalar::Bool => (bits != 0).into(),
        (true, true) => eval::cast(Cast::FloatToFloat, source, target, bits),
        (true, false) => {
            // Out of range the result is undefined, and Clang's constant folding saturates.
            let (least, most) = if to.is_signed() {
                (-i128::from(target.sign_bit()), target.sign_bit() - 1)
            } else {
                (0, target.ones())
            };
            (eval::to_f64(source, bits) as i128).clamp(least, most.into()) as u64
        }
        (false, true) => {
            eval::cast(if from.is_signed() { Cast::SIntToFloat } else { Cast::UIntToFloat }, source, target, bits)
        }
        (false, false) if from.is_signed() || source == Scalar::Bool && from.is_vector() => source.signed(bits) as u64,
        (false, false) => bits,
    };
    converted & target.ones()
}
