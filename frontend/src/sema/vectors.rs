//! Vector literals, swizzles and subscripts.

use davit_ir::Binary;

use super::expressions::Operand;
use super::tree::{Kind, Node, Operation, Place};
use super::types::{Qualified, Type};
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind, Name};

impl<'t> Checker<'t> {
    /// A cast or, when a vector type is followed by brackets, a vector literal and the suffixes after it.
    pub(super) fn cast_expression(
        &mut self,
        name: &ast::TypeName,
        operand: &ast::Expr,
        span: Span,
    ) -> Checked<Operand<'t>> {
        let target = self.type_name(name)?;
        let ty = target.ty;
        let (mut first, mut suffixes) = (operand, Vec::new());
        while let (ExprKind::Postfix(base, suffix), true) = (first.kind, ty.is_vector()) {
            suffixes.push((suffix, first.span));
            first = base;
        }
        let (ExprKind::Paren(list), true) = (first.kind, ty.is_vector()) else {
            let value = if ty == Type::Void { self.discarded(operand)? } else { self.value(operand)? };
            return self.cast_to(value, target, span).map(Operand::Value);
        };
        let literal = Operand::Value(self.vector_literal(target, list, span)?);
        self.limit_depth(suffixes.len(), span)?;
        suffixes.into_iter().rev().try_fold(literal, |base, (suffix, span)| self.suffix(base, suffix, span))
    }

    /// A cast between one of GNU's vectors and an integer of the same size keeps the bits, as does one from a vector.
    fn cast_to(&mut self, value: Node<'t>, to: Qualified<'t>, span: Span) -> Checked<Node<'t>> {
        let has_bits = value.ty.is_vector() || value.ty.is_integer() && !self.session.language.is_legacy;
        let makes_vector = to.qualifiers.is_gnu_vector && to.ty.is_vector() && has_bits;
        let is_gnu = matches!(value.ty, Type::Number(element, lanes) if self.gnu_vectors.contains(&(element, lanes)));
        if (makes_vector || is_gnu && to.ty.is_integer()) && value.ty.size() == to.ty.size() {
            return Ok(self.node(to.ty, Kind::Reinterpret(value)));
        }
        self.cast(value, to.ty, span)
    }

    fn vector_literal(&mut self, ty: Qualified<'t>, mut list: &ast::Expr, span: Span) -> Checked<Node<'t>> {
        let mut exprs = Vec::new();
        while let ExprKind::Comma(rest, last) = list.kind {
            exprs.push(last);
            list = rest;
        }
        exprs.push(list);
        let values = exprs.iter().rev().map(|expr| Ok((self.value(expr)?, expr.span))).collect::<Checked<Vec<_>>>()?;
        match *values {
            [(only, _)] if only.ty.is_vector() => self.cast_to(only, ty, span),
            [(only, _)] => self.cast(self.promoted(only), ty.ty, span),
            _ => self.vector_of(ty.ty, &values, span),
        }
    }

    /// Joins scalars, which are converted, and vectors, which must have the right elements.
    pub(super) fn vector_of(&mut self, ty: Type<'t>, values: &[(Node<'t>, Span)], span: Span) -> Checked<Node<'t>> {
        let mut parts = Vec::new();
        for &(value, span) in values {
            parts.push(self.assigned(value, with_lanes(ty, value.ty.lanes()), span)?);
        }
        let lanes: usize = parts.iter().map(|part| usize::from(part.ty.lanes())).sum();
        if lanes != ty.lanes().into() {
            return self.fail(span, format!("'{ty}' needs {} elements, not {lanes}", ty.lanes()));
        }
        Ok(self.node(ty, Kind::Concat(self.slice(&parts))))
    }

    pub(super) fn swizzle(&mut self, base: Operand<'t>, name: Name) -> Checked<Operand<'t>> {
        let (ty, text) = (base.ty(), self.text(name.symbol));
        match components(text, ty.lanes()) {
            Some(picks) => Ok(self.pick_lanes(base, picks)),
            None => self.fail(name.span, format!("'{ty}' has no component '{text}'")),
        }
    }

    fn pick_lanes(&self, base: Operand<'t>, mut picks: Vec<u8>) -> Operand<'t> {
        match base {
            Operand::Value(value) => Operand::Value(
                self.node(with_lanes(value.ty, picks.len() as u8), Kind::Swizzle(value, self.slice(&picks))),
            ),
            Operand::Place(place) => {
                if let Some(outer) = place.lanes {
                    picks.iter_mut().for_each(|pick| *pick = outer.get(usize::from(*pick)).copied().unwrap_or(u8::MAX));
                }
                self.place(Place { lanes: Some(self.slice(&picks)), ..*place })
            }
        }
    }

    pub(super) fn vector_index(&mut self, base: Operand<'t>, index: &ast::Expr) -> Checked<Operand<'t>> {
        let (ty, span) = (base.ty(), index.span);
        let index = self.integer_value(index)?;
        if let Some(lane) = self.as_integer(index).filter(|lane| (0..ty.lanes().into()).contains(lane)) {
            return Ok(self.pick_lanes(base, vec![lane as u8]));
        }
        let (vector, is_copy) = match base {
            Operand::Place(place) if place.lanes.is_none() => (*place, false),
            _ => (self.value_of(base, span).and_then(|value| self.temporary(value, span))?, true),
        };
        // An index out of range stays inside the vector.
        let mask = self.constant(Type::LONG, u64::from(ty.lanes()).next_power_of_two() - 1);
        let index =
            self.node(Type::LONG, Kind::Binary(Operation::Plain(Binary::And), self.converted(index, Type::LONG), mask));
        let element = with_lanes(ty, 1);
        let address =
            self.node(Type::ADDRESS, Kind::Binary(Operation::Offset(element.bytes() as i64), vector.address, index));
        let place = Place { address, object: Qualified { ty: element, ..vector.object }, ..vector };
        if is_copy { self.load(place, span).map(Operand::Value) } else { Ok(self.place(place)) }
    }
}

pub fn with_lanes(ty: Type, lanes: u8) -> Type {
    ty.element().map_or(ty, |element| Type::Number(element, lanes))
}

/// The lanes that a swizzle names. The halves of a 3-vector are those of a 4-vector.
pub fn components(name: &str, lanes: u8) -> Option<Vec<u8>> {
    let half = lanes.div_ceil(2);
    let letters = |alphabet: &str, text: &str| -> Option<Vec<u8>> {
        text.chars().map(|letter| alphabet.find(letter).map(|lane| lane as u8).filter(|&lane| lane < lanes)).collect()
    };
    let picks = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => letters("0123456789abcdef", &digits.to_ascii_lowercase())?,
            None => letters("xyzw", name).or_else(|| letters("rgba", name))?,
        },
    };
    matches!(picks.len(), 1..=4 | 8 | 16).then_some(picks)
}
