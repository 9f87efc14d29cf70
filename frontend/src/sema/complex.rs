//! C99's complex numbers. Each is computed with as a vector of its real and imaginary parts.

mod infinities;

use davit_ir::Binary;

use super::expressions::Operand;
use super::tree::{Kind, Node, Place};
use super::types::{Element, Qualified, Type};
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{Operator, Prefix};

/// The type of both parts of a complex number, or that of a real one.
fn part_type(ty: Type) -> Option<Element> {
    if let Type::Complex(element) | Type::Number(element, 1) = ty { Some(element) } else { None }
}

/// The usual arithmetic conversions, when at least one of two numbers is complex.
pub fn common_type<'t>(a: Type<'t>, b: Type<'t>) -> Option<Type<'t>> {
    let promoted = |ty: Type| part_type(ty).map(|element| if ty.is_complex() { element } else { element.promoted() });
    let element = std::cmp::max_by_key(promoted(a)?, promoted(b)?, |element| element.rank());
    Type::complex(element).filter(|_| a.is_complex() || b.is_complex())
}

impl<'t> Checker<'t> {
    fn both_parts(&self, value: Node<'t>, element: Element) -> Node<'t> {
        self.node(Type::Number(element, 2), Kind::Reinterpret(value))
    }

    fn part(&self, value: Node<'t>, element: Element, is_imaginary: bool) -> Node<'t> {
        let lane = self.slice(&[is_imaginary.into()]);
        self.node(Type::Number(element, 1), Kind::Swizzle(self.both_parts(value, element), lane))
    }

    pub(super) fn complex_of(&self, parts: [Node<'t>; 2], element: Element) -> Node<'t> {
        let parts = parts.map(|part| self.converted(part, Type::Number(element, 1)));
        let both = self.node(Type::Number(element, 2), Kind::Concat(self.slice(&parts)));
        self.node(Type::Complex(element), Kind::Reinterpret(both))
    }

    /// A conversion to or from a complex type.
    pub(super) fn complex_conversion(&self, value: Node<'t>, to: Type<'t>) -> Node<'t> {
        match (value.ty, to) {
            (Type::Complex(from), Type::Complex(element)) => {
                let both = self.converted(self.both_parts(value, from), Type::Number(element, 2));
                self.node(to, Kind::Reinterpret(both))
            }
            (Type::Complex(from), Type::Number(Element::Bool, _)) => {
                self.any_lane(self.converted(self.both_parts(value, from), Type::Number(Element::Bool, 2)))
            }
            (Type::Complex(from), _) => self.converted(self.part(value, from, false), to),
            (_, Type::Complex(element)) => self.complex_of([value, self.constant(Type::INT, 0)], element),
            _ => unreachable!("one of the types is complex"),
        }
    }

    /// Whether either of two `bool`s or masks is set.
    fn any_lane(&self, pair: Node<'t>) -> Node<'t> {
        let bytes = self.converted(pair, Type::Number(Element::Char, 2));
        self.converted(self.node(Type::Number(Element::Short, 1), Kind::Reinterpret(bytes)), Type::BOOL)
    }

    /// `__real__` or `__imag__`, which also take a real number.
    pub(super) fn complex_part(&mut self, of: Operand<'t>, is_imaginary: bool, span: Span) -> Checked<Operand<'t>> {
        match (of, of.ty()) {
            (Operand::Place(place), Type::Complex(element)) => {
                let address = self.offset(place.address, u64::from(is_imaginary) * element.bytes());
                let object = Qualified { ty: Type::Number(element, 1), ..place.object };
                Ok(self.place(Place { address, object, most_align: element.bytes() as u32, ..*place }))
            }
            (Operand::Value(value), Type::Complex(element)) => {
                Ok(Operand::Value(self.part(value, element, is_imaginary)))
            }
            (_, ty @ Type::Number(_, 1)) if is_imaginary => {
                let value = self.value_of(of, span)?;
                Ok(Operand::Value(self.node(ty, Kind::Comma(value, self.constant(ty, 0)))))
            }
            (_, Type::Number(_, 1)) => Ok(of),
            (_, ty) => self.fail(span, format!("'{ty}' has no real or imaginary part")),
        }
    }

    /// The parts of a complex number, which may be used again once `effects` have run.
    fn held_parts(&mut self, value: Node<'t>, effects: &mut Vec<Node<'t>>, span: Span) -> Checked<[Node<'t>; 2]> {
        let (first, again) = self.twice(value, span)?;
        effects.push(first);
        Ok(match value.ty {
            Type::Complex(element) => [false, true].map(|is_imaginary| self.part(again, element, is_imaginary)),
            ty => [again, self.constant(ty, 0)],
        })
    }

    fn after(&self, effects: &[Node<'t>], value: Node<'t>) -> Node<'t> {
        effects.iter().rfold(value, |rest, effect| self.node(value.ty, Kind::Comma(effect, rest)))
    }

    /// `~` gives the conjugate.
    pub(super) fn complex_unary(
        &mut self,
        op: Prefix,
        value: Node<'t>,
        element: Element,
        span: Span,
    ) -> Checked<Node<'t>> {
        let mut effects = Vec::new();
        let mut parts = self.held_parts(value, &mut effects, span)?;
        for (part, is_negated) in parts.iter_mut().zip([op == Prefix::Minus, op != Prefix::Plus]) {
            *part = if is_negated { self.unary(Prefix::Minus, part, span)? } else { part };
        }
        Ok(self.after(&effects, self.complex_of(parts, element)))
    }

    pub(super) fn complex_binary(
        &mut self,
        op: Operator,
        left: Node<'t>,
        right: Node<'t>,
        span: Span,
    ) -> Checked<Node<'t>> {
        use Operator::*;
        let (Some(ty @ Type::Complex(element)), Add | Sub | Mul | Div | Eq | Ne) = (common_type(left.ty, right.ty), op)
        else {
            return Err(self.invalid_operands(left, right, span));
        };
        let [x, y] = [left, right].map(|operand| self.converted(operand, ty));
        let (xs, ys) = (self.both_parts(x, element), self.both_parts(y, element));
        let real = |value| self.converted(value, Type::Number(element, 1));
        let both = match op {
            Eq | Ne => {
                let differences = self.binary(Ne, xs, ys, span)?;
                let truth =
                    self.plain(Binary::Xor, self.any_lane(differences), self.constant(Type::BOOL, (op == Eq).into()));
                return Ok(self.converted(truth, Type::INT));
            }
            Add | Sub => self.binary(op, xs, ys, span)?,
            // A real factor has no imaginary zero, which would turn an infinity into a NaN.
            _ if !right.ty.is_complex() => self.binary(op, xs, real(right), span)?,
            Mul if !left.ty.is_complex() => self.binary(op, real(left), ys, span)?,
            _ => return self.complex_product(op, x, y, element, span),
        };
        Ok(self.node(ty, Kind::Reinterpret(both)))
    }

    /// A product, or a quotient, which is a product with the conjugate over the square of the modulus.
    #[inline(never)]
    fn complex_product(
        &mut self,
        op: Operator,
        x: Node<'t>,
        y: Node<'t>,
        element: Element,
        span: Span,
    ) -> Checked<Node<'t>> {
        use Operator::*;
        let mut effects = Vec::new();
        let via = if op == Div && element.is_float() { Type::Complex(Element::Double) } else { x.ty };
        let [a, b] = self.held_parts(self.converted(x, via), &mut effects, span)?;
        let [c, d] = self.held_parts(self.converted(y, via), &mut effects, span)?;
        // The squares of a `float` fit a `double`. A `double`'s are kept in range by scaling one factor of each.
        let [p, q] =
            if op == Div && element == Element::Double { self.scaled([c, d], &mut effects, span)? } else { [c, d] };
        let mut products = |op, [a, b, c, d]: [Node<'t>; 4]| {
            let (first, second) = (self.binary(Mul, a, b, span)?, self.binary(Mul, c, d, span)?);
            self.binary(op, first, second, span)
        };
        let parts = if op == Mul {
            [products(Sub, [a, c, b, d])?, products(Add, [a, d, b, c])?]
        } else {
            let [re, im, norm] =
                [products(Add, [a, p, b, q])?, products(Sub, [b, p, a, q])?, products(Add, [c, p, d, q])?];
            [self.binary(Div, re, norm, span)?, self.binary(Div, im, norm, span)?]
        };
        let mut result = self.complex_of(parts, part_type(via).unwrap_or(element));
        if element.is_float() {
            result = self.with_infinities(op, [a, b, c, d], result, span)?;
        }
        Ok(self.after(&effects, self.converted(result, x.ty)))
    }

    /// Both parts, over the one of greater magnitude.
    fn scaled(&mut self, [c, d]: [Node<'t>; 2], effects: &mut Vec<Node<'t>>, span: Span) -> Checked<[Node<'t>; 2]> {
        let [size_c, size_d] = [c, d].map(|part| self.node(part.ty, Kind::Unary(davit_ir::Unary::FAbs, part)));
        let greater = self.plain(Binary::FMax, size_c, size_d);
        let parts = [c, d].map(|part| self.plain(Binary::FDiv, part, greater));
        self.held_parts(self.complex_of(parts, Element::Double), effects, span)
    }

    /// A compound assignment, an increment or a decrement whose operation is more than one node.
    pub(super) fn expanded_update(
        &mut self,
        op: Operator,
        place: &Place<'t>,
        value: Node<'t>,
        gives_old_value: bool,
        span: Span,
    ) -> Checked<Node<'t>> {
        if place.object.qualifiers.is_atomic {
            return self.fail(span, "a complex number cannot update an atomic type");
        }
        let (first_address, address) = self.twice(place.address, span)?;
        let (place, ty) = (&*self.arena.alloc(Place { address, ..*place }), place.ty());
        let (first_old, old) = self.twice(self.node(ty, Kind::Load(place)), span)?;
        let new = self.binary(op, first_old, value, span).and_then(|result| self.assigned(result, ty, span))?;
        let store = self.node(ty, Kind::Store(place, new));
        Ok(if gives_old_value { self.after(&[first_address, store], old) } else { self.after(&[first_address], store) })
    }
}
