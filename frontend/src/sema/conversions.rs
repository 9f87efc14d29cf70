//! Reading lvalues, and converting values.

use davit_ir::{Binary, Compare, Space};

use super::constants::convert_lane;
use super::tree::{Expr, Kind, Node, Operation, Part, Place};
use super::types::{Element, Qualified, Qualifiers, Type};
use super::{Checked, Checker, complex};
use crate::source::Span;

impl<'t> Checker<'t> {
    /// The value of an lvalue. An array gives a pointer to its first element.
    pub(super) fn load(&mut self, mut place: Place<'t>, span: Span) -> Checked<Node<'t>> {
        let Qualified { ty, qualifiers } = place.object;
        if let Type::Array(array) = ty {
            return Ok(self.converted(place.address, self.pointer_to(Qualified { ty: array.element, qualifiers })));
        }
        self.require_value_type(ty, span)?;
        if self.needs_atomic_access(&place, span) {
            return self.atomic_read(&place, span);
        }
        if qualifiers.is_const && qualifiers.space() == Space::Private && !qualifiers.is_volatile {
            if let Some(value) = self.known_value(place.address, false).filter(|value| value.ty == ty) {
                return Ok(place.lanes.map_or(value, |picks| self.node(place.ty(), Kind::Swizzle(value, picks))));
            }
            // Every work-item can read the one constant copy of a table, and then may not need its own.
            if let Some(address) = self.in_constant_copy(place.address) {
                (place.address, place.object.qualifiers) = (address, Qualifiers::in_space(Space::Constant));
            }
        }
        let value: Node = self.arena.alloc(Expr::new(place.ty(), Kind::Load(self.arena.alloc(place)), span));
        Ok(matches!(place.address.kind, Kind::Global(_)).then(|| self.folded(value)).flatten().unwrap_or(value))
    }

    pub(super) fn require_value_type(&mut self, ty: Type<'t>, span: Span) -> Checked<()> {
        ty.size().map(drop).ok_or_else(|| self.error(span, format!("a value cannot have the incomplete type '{ty}'")))
    }

    fn known_value(&self, address: Node<'t>, is_aggregate: bool) -> Option<Node<'t>> {
        let Kind::Local(local) = address.kind else { return None };
        let local = &self.frame.as_ref()?.body.locals[local];
        local.constant.filter(|_| local.ty.is_aggregate() == is_aggregate)
    }

    fn in_constant_copy(&self, address: Node<'t>) -> Option<Node<'t>> {
        match address.kind {
            Kind::Binary(offset @ Operation::Offset(_), base, index) => {
                Some(self.node(Type::ADDRESS, Kind::Binary(offset, self.in_constant_copy(base)?, index)))
            }
            _ => self.known_value(address, true),
        }
    }

    /// An address moved by a constant.
    pub(super) fn offset(&self, address: Node<'t>, bytes: u64) -> Node<'t> {
        if bytes == 0 {
            return address;
        }
        self.node(Type::ADDRESS, Kind::Binary(Operation::Offset(1), address, self.constant(Type::LONG, bytes)))
    }

    /// A conversion that is known to be allowed.
    pub(super) fn converted(&self, value: Node<'t>, to: Type<'t>) -> Node<'t> {
        match (value.kind, value.ty, to) {
            _ if value.ty == to => value,
            (_, Type::Pointer(_), Type::Pointer(_))
                if matches!(value.kind, Kind::Local(_) | Kind::Global(_) | Kind::Binary(..)) =>
            {
                self.arena.alloc(Expr { ty: to, ..*value })
            }
            (_, _, Type::Void) => self.node(to, Kind::Comma(value, self.constant(to, 0))),
            (_, from, _) if from.is_wrapped() => self.converted(self.unwrapped(value), to),
            _ if to.is_wrapped() => self.wrapped(value, to),
            (_, Type::Complex(_), _) | (_, _, Type::Complex(_)) => self.complex_conversion(value, to),
            (Kind::Const(0), from, _) if from.is_wide() || to.is_wide() => self.constant(to, 0),
            (_, from, _) if from.is_wide() || to.is_wide() => self.node(to, Kind::Convert(value)),
            (Kind::Const(bits), ..) => self.constant(to, convert_lane(bits, value.ty, to)),
            (Kind::Convert(truth), _, Type::Number(Element::Bool, _)) if truth.ty == to => truth,
            _ => self.node(to, Kind::Convert(value)),
        }
    }

    /// The integer promotions, which leave vectors alone.
    pub(super) fn promoted(&self, value: Node<'t>) -> Node<'t> {
        match value.ty {
            Type::Number(element, 1) => self.converted(value, Type::Number(element.promoted(), 1)),
            _ => value,
        }
    }

    /// A `bool` for each lane: whether it is not zero.
    pub(super) fn truth(&mut self, value: Node<'t>, span: Span) -> Checked<Node<'t>> {
        match value.ty {
            Type::Number(..) | Type::Complex(_) | Type::Pointer(_) => {
                Ok(self.converted(value, Type::Number(Element::Bool, value.ty.lanes())))
            }
            ty => self.fail(span, format!("a value of type '{ty}' cannot be tested")),
        }
    }

    /// A `bool` for each lane: whether its top bit is set.
    pub(super) fn top_bits(&self, value: Node<'t>, element: Element) -> Node<'t> {
        let (bools, signed) =
            (Type::Number(Element::Bool, value.ty.lanes()), Type::Number(element.mask(), value.ty.lanes()));
        match value.kind {
            Kind::Convert(truth) if truth.ty == bools => truth,
            _ => {
                let (left, right) = (self.converted(value, signed), self.constant(signed, 0));
                self.node(bools, Kind::Compare { op: Compare::SLt, is_reversed: false, left, right })
            }
        }
    }

    /// Converts as assignment does.
    pub(super) fn assigned(&mut self, value: Node<'t>, to: Type<'t>, span: Span) -> Checked<Node<'t>> {
        let from = value.ty;
        let warning = match (from, to) {
            _ if from == to => return Ok(value),
            _ if from.is_wrapped() => return self.assigned(self.unwrapped(value), to, span),
            _ if from.pipe_access().or(to.pipe_access()).is_some() => {
                return self.fail(span, format!("cannot convert '{from}' to '{to}'"));
            }
            // A true `bool` sets every bit of a vector.
            (Type::Number(Element::Bool, 1), Type::Number(_, 2..) | Type::OneLane(_)) => {
                let bit = self.converted(value, Type::INT);
                return Ok(self.converted(self.plain(Binary::Sub, self.constant(Type::INT, 0), bit), to));
            }
            _ if to.is_wrapped() => return self.assigned(value, to.unwrapped(), span).map(|it| self.wrapped(it, to)),
            (Type::Number(_, 1), Type::Number(..)) | (Type::Pointer(_), Type::Number(Element::Bool, 1)) => None,
            (Type::Number(_, 1) | Type::Complex(_), Type::Complex(_)) | (Type::Complex(_), Type::Number(_, 1)) => None,
            (_, Type::Pointer(_) | Type::Event) if self.is_null(value) => None,
            (_, Type::Sampler) if from.is_integer() => None,
            (Type::Pointer(source), Type::Pointer(target)) => {
                if !target.qualifiers.encloses(source.qualifiers) {
                    return Err(self.different_spaces(source, target, span));
                }
                if !source.ty.is_compatible(target.ty) && source.ty != Type::Void && target.ty != Type::Void {
                    Some("incompatible pointer types")
                } else {
                    (!target.qualifiers.includes(source.qualifiers)).then_some("qualifiers are discarded")
                }
            }
            (_, Type::Pointer(_)) if from.is_integer() => Some("an integer becomes a pointer without a cast"),
            (Type::Pointer(_), _) if to.is_integer() => Some("a pointer becomes an integer without a cast"),
            _ => return self.fail(span, format!("cannot convert '{from}' to '{to}'")),
        };
        if let Some(warning) = warning {
            self.warn(span, format!("{warning} in converting '{from}' to '{to}'"));
        }
        Ok(self.converted(value, to))
    }

    pub(super) fn cast(&mut self, value: Node<'t>, to: Type<'t>, span: Span) -> Checked<Node<'t>> {
        match (value.ty, to) {
            (_, Type::Void) => {}
            (Type::Pointer(source), Type::Pointer(target)) if !self.is_null(value) => {
                self.wider_space(source, target, span)?;
            }
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) if other.unwrapped().is_integer() => {}
            (from, Type::Record(union)) if union.is_union && union.members().iter().any(|it| it.ty.ty == from) => {
                return self.union_of(value, to, span);
            }
            (from, _) if from != to && from.is_vector() && to.is_vector() => {
                return self.fail(span, format!("cannot cast '{from}' to '{to}'; use convert_{to} or as_{to}"));
            }
            _ => return self.assigned(value, to, span),
        }
        Ok(self.converted(value, to))
    }

    /// A union that holds a value of one of its members' types.
    pub(super) fn union_of(&mut self, value: Node<'t>, union: Type<'t>, span: Span) -> Checked<Node<'t>> {
        let parts = [Part::Zero { offset: 0, bytes: union.bytes() }, Part::Value { offset: 0, value }];
        self.unnamed_variable(union.into(), &parts, span).and_then(|place| self.load(place, span))
    }

    /// The usual arithmetic conversions: the type that two numbers meet in, if there is one.
    pub(super) fn common_type(&mut self, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Option<Type<'t>>> {
        let (Type::Number(a, left_lanes), Type::Number(b, right_lanes)) = (left.ty, right.ty) else {
            return Ok(complex::common_type(left.ty, right.ty));
        };
        let (scalar, vector, fits) = match (left_lanes, right_lanes) {
            (1, 1) => {
                return Ok(Some(Type::Number(std::cmp::max_by_key(a.promoted(), b.promoted(), |ty| ty.rank()), 1)));
            }
            (1, _) => (left, right.ty, a.rank() <= b.rank()),
            (_, 1) => (right, left.ty, b.rank() <= a.rank()),
            _ => return Ok((left.ty == right.ty).then_some(left.ty)),
        };
        if !fits {
            let problem = format!("the scalar's type '{}' has greater rank than the elements of '{vector}'", scalar.ty);
            // Other compilers take constants such as those in `chars + 1` and `floats * 0.5`, and their meaning is plain.
            let keeps_value = |value| vector.element().is_some_and(|element| element.holds(value));
            if !(self.as_integer(scalar).is_some_and(keeps_value) || vector.is_float() && self.folded(scalar).is_some())
            {
                return self.fail(span, problem);
            }
            self.warn(span, problem);
        }
        Ok(Some(vector))
    }
}
