//! Constant expressions. Like Clang, this folds more than C requires.

use davit_ir::{Binary, Cast, Compare, GlobalId, Scalar, Space, eval};
use smallvec::{SmallVec, smallvec};

use super::static_data::{read_lanes, write_lanes};
use super::tree::{Kind, Node, Operation};
use super::types::{Element, Qualified, Qualifiers, Type};
use super::{Checked, Checker, wide};
use crate::numbers::{double_from_half, half_from_double};
use crate::syntax::ast;

pub type Lanes = SmallVec<[u64; 4]>;

/// The bits of each lane. An address has one lane, which is an offset from its base.
pub struct Constant {
    pub lanes: Lanes,
    pub base: Option<GlobalId>,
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

    pub(super) fn evaluate(&self, node: Node<'t>) -> Option<Constant> {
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
            Kind::IsConstant(value) if !self.in_condition => smallvec![self.evaluate(value).is_some().into()],
            Kind::Swizzle(value, picks) => pick(&self.numbers(value)?, picks),
            _ => return None,
        };
        Some(lanes.into())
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

pub fn pick(lanes: &[u64], picks: &[u8]) -> Lanes {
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
        (base, _) if from == Type::LONG_DOUBLE || to == Type::LONG_DOUBLE => base
            .is_none()
            .then_some(wide::convert_quad(&value.lanes, from.element()?, to.element()?, to.lanes()).into()),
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
