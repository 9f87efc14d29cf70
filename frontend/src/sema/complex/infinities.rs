//! The infinite and zero results of C's Annex G, where the plain formula for a product or a quotient gives two NaNs.

use davit_ir::{Binary, Compare, Unary};

use crate::sema::constants::convert_lane;
use crate::sema::tree::{Kind, Node};
use crate::sema::types::{Element, Type};
use crate::sema::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::Operator;

/// Real and imaginary. Each may be evaluated any number of times.
type Parts<'t> = [Node<'t>; 2];

impl<'t> Checker<'t> {
    /// `plain` is `a + bi` times or over `c + di`. The result is made of nodes, so that it folds.
    pub(super) fn with_infinities(
        &mut self,
        op: Operator,
        [a, b, c, d]: [Node<'t>; 4],
        plain: Node<'t>,
        span: Span,
    ) -> Checked<Node<'t>> {
        let Type::Complex(element) = plain.ty else { return Ok(plain) };
        let mut effects = Vec::new();
        let parts = self.held_parts(plain, &mut effects, span)?;
        let (plain, is_lost) = (self.complex_of(parts, element), self.for_both(Binary::And, parts, Self::is_nan));
        let (mut rare_effects, operands) = (Vec::new(), [[a, b], [c, d]]);
        let mut directions = operands;
        for parts in &mut directions {
            *parts = self.held_parts(self.complex_of(self.direction(*parts), element), &mut rare_effects, span)?;
        }
        let mended = match op {
            Operator::Mul => self.mended_product(operands, directions, plain, element),
            _ => self.mended_quotient(operands, directions, plain, element),
        };
        Ok(self.after(&effects, self.one_of(is_lost, self.after(&rare_effects, mended), plain)))
    }

    fn mended_product(
        &self,
        [x, y]: [Parts<'t>; 2],
        directions: [Parts<'t>; 2],
        plain: Node<'t>,
        element: Element,
    ) -> Node<'t> {
        let terms = x.map(|factor| y.map(|other| self.plain(Binary::FMul, factor, other)));
        let infinities = [x, y, terms[0], terms[1]].map(|parts| self.has_infinity(parts));
        let is_infinite = infinities[1..].iter().fold(infinities[0], |any, next| self.plain(Binary::Or, any, next));
        let product = self.scaled_product(f64::INFINITY, directions[0], directions[1], element);
        self.one_of(is_infinite, product, plain)
    }

    fn mended_quotient(
        &self,
        [x, y]: [Parts<'t>; 2],
        [from, [c, d]]: [Parts<'t>; 2],
        plain: Node<'t>,
        element: Element,
    ) -> Node<'t> {
        let conjugate = [c, self.plain(Binary::FMul, d, self.like(d, -1.0))];
        let mut result = plain;
        for (infinite, finite, scale) in [(y, x, 0.0), (x, y, f64::INFINITY)] {
            let is_finite = self.for_both(Binary::And, finite, Self::is_finite);
            let applies = self.plain(Binary::And, self.has_infinity(infinite), is_finite);
            result = self.one_of(applies, self.scaled_product(scale, from, conjugate, element), result);
        }
        let is_by_zero = self.for_both(Binary::And, y, |this, part| this.holds(Compare::FEq, part, 0.0));
        self.one_of(is_by_zero, self.complex_of(x.map(|part| self.plain(Binary::FDiv, part, y[0])), element), result)
    }

    /// An infinite part becomes 1 or -1, and one beside it or a NaN becomes a zero.
    fn direction(&self, parts: Parts<'t>) -> Parts<'t> {
        parts.map(|part| {
            let bits = Type::Number(part.ty.element().map_or(Element::Long, Element::mask), 1);
            let sign = self.constant(bits, bits.lowered().scalar.sign_bit());
            let sign = self.plain(Binary::And, self.node(bits, Kind::Reinterpret(part)), sign);
            let size = self.node(bits, Kind::Reinterpret(self.converted(self.is_infinite(part), part.ty)));
            let unit = self.node(part.ty, Kind::Reinterpret(self.plain(Binary::Or, sign, size)));
            self.one_of(self.plain(Binary::Or, self.has_infinity(parts), self.is_nan(part)), unit, part)
        })
    }

    fn scaled_product(&self, scale: f64, [a, b]: Parts<'t>, [c, d]: Parts<'t>, element: Element) -> Node<'t> {
        let parts = [(Binary::FSub, c, d), (Binary::FAdd, d, c)].map(|(op, by_a, by_b)| {
            let sum = self.plain(op, self.plain(Binary::FMul, a, by_a), self.plain(Binary::FMul, b, by_b));
            self.plain(Binary::FMul, self.like(a, scale), sum)
        });
        self.complex_of(parts, element)
    }

    fn one_of(&self, test: Node<'t>, yes: Node<'t>, no: Node<'t>) -> Node<'t> {
        self.node(yes.ty, Kind::Conditional(test, yes, no))
    }

    fn for_both(&self, op: Binary, [re, im]: Parts<'t>, test: fn(&Self, Node<'t>) -> Node<'t>) -> Node<'t> {
        self.plain(op, test(self, re), test(self, im))
    }

    fn has_infinity(&self, parts: Parts<'t>) -> Node<'t> {
        self.for_both(Binary::Or, parts, Self::is_infinite)
    }

    fn is_infinite(&self, x: Node<'t>) -> Node<'t> {
        self.holds(Compare::FEq, x, f64::INFINITY)
    }

    fn is_finite(&self, x: Node<'t>) -> Node<'t> {
        self.holds(Compare::FLt, x, f64::INFINITY)
    }

    fn is_nan(&self, x: Node<'t>) -> Node<'t> {
        self.node(Type::BOOL, Kind::Compare { op: Compare::FNe, is_reversed: false, left: x, right: x })
    }

    /// Compares the magnitude of `x` with a number.
    fn holds(&self, op: Compare, x: Node<'t>, number: f64) -> Node<'t> {
        let x = if x.ty == Type::HALF { self.converted(x, Type::FLOAT) } else { x };
        let (left, right) = (self.node(x.ty, Kind::Unary(Unary::FAbs, x)), self.like(x, number));
        self.node(Type::BOOL, Kind::Compare { op, is_reversed: false, left, right })
    }

    /// A constant of the type of `x`.
    fn like(&self, x: Node<'t>, number: f64) -> Node<'t> {
        self.constant(x.ty, convert_lane(number.to_bits(), Type::DOUBLE, x.ty))
    }
}
