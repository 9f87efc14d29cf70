//! Vectors of one lane, and `_BitInt`. Each wraps a scalar, and is that scalar everywhere but in operators and overloads.

use davit_ir::Binary;

use super::expressions::Operand;
use super::tree::{Kind, Node, Place};
use super::types::{Element, Qualified, Type};
use super::vectors::{components, with_lanes};
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{self, Name, Operator, Prefix};

/// The usual arithmetic conversions of two scalars, at least one of which is a `_BitInt`. That is not promoted.
fn common_type<'t>(a: Type<'t>, b: Type<'t>) -> Option<Type<'t>> {
    // At one width, a standard type has the greater rank.
    let rank = |ty: Type<'t>| match ty {
        Type::BitInt(_, bits) => Some((ty, (u64::from(bits), false))),
        Type::Number(element, 1) if element.is_float() => Some((ty, (u64::MAX, true))),
        Type::Number(element, 1) => Some((Type::Number(element.promoted(), 1), (8 * element.promoted().bytes(), true))),
        _ => None,
    };
    let mut both = [rank(a)?, rank(b)?];
    both.sort_by_key(|it| it.1);
    let [(lesser, (lesser_bits, _)), (greater, (bits, _))] = both;
    Some(match greater {
        _ if lesser_bits < bits || lesser.unwrapped().is_signed() => greater,
        Type::BitInt(element, bits) => Type::BitInt(element.without_sign(), bits),
        _ => Type::Number(greater.element()?.without_sign(), 1),
    })
}

impl<'t> Checker<'t> {
    /// The scalar that a value wraps. Any other value stays itself.
    pub(super) fn unwrapped(&self, value: Node<'t>) -> Node<'t> {
        if !value.ty.is_wrapped() {
            return value;
        }
        self.extended(self.node(value.ty.unwrapped(), Kind::Reinterpret(value)), value.ty)
    }

    /// Converts to a type that wraps a scalar.
    pub(super) fn wrapped(&self, value: Node<'t>, ty: Type<'t>) -> Node<'t> {
        self.node(ty, Kind::Reinterpret(self.extended(self.converted(value, ty.unwrapped()), ty)))
    }

    /// Fills the bits that a `_BitInt` leaves over. In memory they may be anything.
    fn extended(&self, scalar: Node<'t>, ty: Type<'t>) -> Node<'t> {
        let Type::BitInt(element, bits) = ty else { return scalar };
        let spare = self.constant(scalar.ty, 8 * element.bytes() - u64::from(bits));
        let down = if element.is_signed() { Binary::AShr } else { Binary::LShr };
        self.plain(down, self.plain(Binary::Shl, scalar, spare), spare)
    }

    /// One lane follows the rules for vectors by standing in for two.
    fn doubled(&self, value: Node<'t>) -> Node<'t> {
        match value.ty {
            Type::OneLane(element) => self.converted(value, Type::Number(element, 2)),
            _ => self.unwrapped(value),
        }
    }

    fn halved(&self, value: Node<'t>) -> Node<'t> {
        let Type::Number(element, 2..) = value.ty else { return value };
        self.wrapped(self.node(with_lanes(value.ty, 1), Kind::Swizzle(value, &[0])), Type::OneLane(element))
    }

    pub(super) fn wrapped_unary(&mut self, op: Prefix, value: Node<'t>, span: Span) -> Checked<Node<'t>> {
        let result = self.unary(op, self.doubled(value), span)?;
        Ok(match value.ty {
            Type::BitInt(..) if op != Prefix::Not => self.wrapped(result, value.ty),
            _ => self.halved(result),
        })
    }

    pub(super) fn wrapped_binary(&mut self, op: Operator, [left, right]: [Node<'t>; 2], at: Span) -> Checked<Node<'t>> {
        use Operator::*;
        let is_plain = |ty: Type| ty.is_vector() || ty.pointee().is_some();
        if [left, right].iter().any(|it| matches!(it.ty, Type::OneLane(_))) && !is_plain(left.ty) && !is_plain(right.ty)
        {
            return self.binary(op, self.doubled(left), self.doubled(right), at).map(|both| self.halved(both));
        }
        let common = common_type(left.ty, right.ty).filter(|_| !matches!(op, Shl | Shr | LogicalAnd | LogicalOr));
        let [x, y] = [left, right].map(|it| self.unwrapped(common.map_or(it, |ty| self.converted(it, ty))));
        let result = self.binary(op, x, y, at)?;
        Ok(match (op, common.unwrap_or(left.ty)) {
            (Lt | Gt | Le | Ge | Eq | Ne | LogicalAnd | LogicalOr, _) => result,
            (_, ty @ Type::BitInt(..)) if result.ty.is_integer() => self.wrapped(result, ty),
            _ => result,
        })
    }

    /// The right operand of a compound assignment to a type that is not wrapped.
    pub(super) fn operand_for(&self, op: Operator, target: Type<'t>, value: Node<'t>) -> Node<'t> {
        match common_type(target, value.ty) {
            Some(ty) if value.ty.is_wrapped() && !matches!(op, Operator::Shl | Operator::Shr) => {
                self.unwrapped(self.converted(value, ty))
            }
            _ => self.unwrapped(value),
        }
    }

    /// `?:`, where any of the three is wrapped.
    pub(super) fn wrapped_choice(&mut self, [test, yes, no]: [Node<'t>; 3], span: Span) -> Checked<Node<'t>> {
        if [test, yes, no].iter().any(|it| matches!(it.ty, Type::OneLane(_))) {
            let [test, yes, no] = [test, yes, no].map(|it| self.doubled(it));
            return self.choose(test, yes, no, span).map(|both| self.halved(both));
        }
        let common = common_type(yes.ty, no.ty).filter(|_| !test.ty.is_vector());
        let [yes, no] = [yes, no].map(|it| self.unwrapped(common.map_or(it, |ty| self.converted(it, ty))));
        let chosen = self.choose(self.unwrapped(test), yes, no, span)?;
        Ok(common.map_or(chosen, |ty| self.converted(chosen, ty)))
    }

    fn only_lane(&self, vector: Operand<'t>) -> Operand<'t> {
        match vector {
            Operand::Value(value) => Operand::Value(self.unwrapped(value)),
            Operand::Place(place) => {
                self.place(Place { object: Qualified { ty: place.ty().unwrapped(), ..place.object }, ..*place })
            }
        }
    }

    pub(super) fn one_lane_swizzle(&mut self, base: Operand<'t>, element: Element, name: Name) -> Checked<Operand<'t>> {
        match components(self.text(name.symbol), 1).map(|picks| picks.len() as u8) {
            Some(1) => Ok(self.only_lane(base)),
            Some(lanes) => {
                let lane = self.value_of(base, name.span)?;
                Ok(Operand::Value(self.converted(lane, Type::Number(element, lanes))))
            }
            None => self.fail(name.span, format!("'{}' has no component '{}'", base.ty(), self.text(name.symbol))),
        }
    }

    /// As in any vector, an index out of range stays inside.
    pub(super) fn one_lane_index(&mut self, base: Operand<'t>, index: &ast::Expr) -> Checked<Operand<'t>> {
        let index = self.integer_value(index)?;
        let after_index = |node: Node<'t>| self.node(node.ty, Kind::Comma(index, node));
        Ok(match self.only_lane(base) {
            lane if self.as_integer(index).is_some() => lane,
            Operand::Value(value) => Operand::Value(after_index(value)),
            Operand::Place(place) => self.place(Place { address: after_index(place.address), ..*place }),
        })
    }
}
