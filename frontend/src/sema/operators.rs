//! Unary, binary, conditional and assignment operators.

use davit_ir::{Binary, Compare, Unary};

use super::expressions::Operand;
use super::tree::{Kind, Node, Operation, Place, Update};
use super::types::{Element, Qualified, Type};
use super::{Checked, Checker, Reported};
use crate::source::Span;
use crate::syntax::ast::{self, Operator, Prefix};

/// How an arithmetic operator treats its operands.
struct Plan<'t> {
    operation: Operation,
    /// The type of the left operand, once converted, and of the result.
    via: Type<'t>,
    right: Node<'t>,
}

impl<'t> Checker<'t> {
    pub(super) fn prefix(&mut self, op: Prefix, expr: &ast::Expr, span: Span) -> Checked<Operand<'t>> {
        let operand = self.operand(expr)?;
        let value = match op {
            Prefix::Address => self.address_of(operand, span),
            Prefix::Step(op) => self.step(op, operand, false, span),
            Prefix::Real | Prefix::Imaginary => return self.complex_part(operand, op == Prefix::Imaginary, span),
            Prefix::Deref => return self.value_of(operand, span).and_then(|pointer| self.dereference(pointer, span)),
            _ => self.exact_value_of(operand, span).and_then(|value| self.unary(op, value, span)),
        };
        value.map(Operand::Value)
    }

    pub(super) fn address_of(&mut self, operand: Operand<'t>, span: Span) -> Checked<Node<'t>> {
        match operand {
            Operand::Place(Place { lanes: Some(_), .. }) => {
                self.fail(span, "cannot take the address of a vector's component")
            }
            Operand::Place(place) if !matches!(place.ty(), Type::Image(..) | Type::Sampler) => {
                Ok(self.converted(place.address, self.pointer_to(place.object)))
            }
            _ => self.fail(span, format!("cannot take the address of this '{}'", operand.ty())),
        }
    }

    pub(super) fn unary(&mut self, op: Prefix, value: Node<'t>, span: Span) -> Checked<Node<'t>> {
        if value.ty.is_wrapped() {
            return self.wrapped_unary(op, value, span);
        } else if op == Prefix::Not {
            let truth = self.truth(value, span)?;
            let opposite = self.plain(Binary::Xor, truth, self.constant(truth.ty, 1));
            return Ok(self.as_mask(opposite, value.ty));
        }
        let value = self.promoted(value);
        match (op, value.ty) {
            (_, Type::Complex(element)) => self.complex_unary(op, value, element, span),
            (Prefix::Plus, Type::Number(..)) => Ok(value),
            (Prefix::Minus, ty @ Type::Number(Element::Half, _)) => {
                Ok(self.plain(Binary::Xor, value, self.constant(ty, ty.lowered().scalar.sign_bit())))
            }
            (Prefix::Minus, ty) if ty.is_float() => Ok(self.node(ty, Kind::Unary(Unary::FNeg, value))),
            (Prefix::Minus, ty @ Type::Number(..)) => self.binary(Operator::Sub, self.constant(ty, 0), value, span),
            (Prefix::Complement, ty @ Type::Number(..)) if !ty.is_float() => {
                Ok(self.plain(Binary::Xor, value, self.integer(ty, -1)))
            }
            (_, ty) => self.fail(span, format!("invalid operand of type '{ty}' to a unary operator")),
        }
    }

    pub(super) fn plain(&self, op: Binary, left: Node<'t>, right: Node<'t>) -> Node<'t> {
        self.node(left.ty, Kind::Binary(Operation::Plain(op), left, right))
    }

    /// The result of testing operands of type `tested`: an `int`, or integers as wide as a vector's elements.
    fn as_mask(&self, truth: Node<'t>, tested: Type<'t>) -> Node<'t> {
        match tested {
            Type::Number(element, lanes @ 2..) => self.converted(truth, Type::Number(element.mask(), lanes)),
            _ => self.converted(truth, Type::INT),
        }
    }

    pub(super) fn binary_expression(
        &mut self,
        op: Operator,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Checked<Node<'t>> {
        let (left, right) = (self.exact_value(left), self.exact_value(right));
        self.binary(op, left?, right?, span)
    }

    #[inline(never)]
    pub(super) fn binary(&mut self, op: Operator, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Node<'t>> {
        use Operator::*;
        match (op, left.ty, right.ty) {
            _ if left.ty.is_wrapped() || right.ty.is_wrapped() => self.wrapped_binary(op, [left, right], span),
            (LogicalAnd | LogicalOr, ..) => self.logical(op == LogicalAnd, left, right, span),
            (_, Type::Complex(_), _) | (_, _, Type::Complex(_)) => self.complex_binary(op, left, right, span),
            (Lt | Gt | Le | Ge | Eq | Ne, ..) => self.comparison(op, left, right, span),
            (Sub, Type::Pointer(_), Type::Pointer(_)) => self.pointer_difference(left, right, span),
            (Add, Type::Number(..), Type::Pointer(_)) => self.binary(op, right, left, span),
            _ => {
                let Plan { operation, via, right } = self.plan(op, left, right, span)?;
                Ok(self.node(via, Kind::Binary(operation, self.converted(left, via), right)))
            }
        }
    }

    pub(super) fn invalid_operands(&mut self, left: Node<'t>, right: Node<'t>, span: Span) -> Reported {
        self.error(span, format!("invalid operands of types '{}' and '{}'", left.ty, right.ty))
    }

    fn number_type(&mut self, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Type<'t>> {
        self.common_type(left, right, span)?.ok_or_else(|| self.invalid_operands(left, right, span))
    }

    fn plan(&mut self, op: Operator, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Plan<'t>> {
        let via = match (op, left.ty, right.ty) {
            (Operator::Add | Operator::Sub, Type::Pointer(pointee), _) if right.ty.is_integer() => {
                let stride = self.stride(pointee.ty, span)?;
                let operation = Operation::Offset(if op == Operator::Add { stride } else { -stride });
                return Ok(Plan { operation, via: left.ty, right: self.converted(right, Type::LONG) });
            }
            (Operator::Shl | Operator::Shr, Type::Number(_, lanes), Type::Number(count, counts))
                if !count.is_float() && (counts == 1 || counts == lanes) =>
            {
                self.promoted(left).ty
            }
            (Operator::Shl | Operator::Shr, ..) => return Err(self.invalid_operands(left, right, span)),
            _ => self.number_type(left, right, span)?,
        };
        let binary = via.element().and_then(|element| instruction(op, element));
        let binary = binary.ok_or_else(|| self.invalid_operands(left, right, span))?;
        let contracts = matches!(binary, Binary::FAdd | Binary::FSub)
            && matches!(via.element(), Some(Element::Float | Element::Double))
            && self.frame.as_ref().is_some_and(|frame| frame.contract);
        let operation = if contracts { Operation::Contracted(binary) } else { Operation::Plain(binary) };
        if operation.divides() && !via.is_float() && matches!(right.kind, Kind::Const(0)) {
            self.warn(span, "division by zero is undefined");
        }
        Ok(Plan { operation, via, right: self.converted(right, via) })
    }

    /// As in GNU C, a pointer to `void` moves by bytes.
    fn stride(&mut self, pointee: Type<'t>, span: Span) -> Checked<i64> {
        let bytes = if pointee == Type::Void { Some(1) } else { pointee.size() };
        bytes
            .map(|bytes| bytes as i64)
            .ok_or_else(|| self.error(span, format!("arithmetic on a pointer to the incomplete type '{pointee}'")))
    }

    fn pointer_difference(&mut self, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Node<'t>> {
        let overlap =
            |a: Qualified, b: Qualified| a.qualifiers.encloses(b.qualifiers) || b.qualifiers.encloses(a.qualifiers);
        let pointee = match (left.ty, right.ty) {
            (Type::Pointer(&a), Type::Pointer(&b)) if a.ty == b.ty && overlap(a, b) => a.ty,
            _ => return Err(self.invalid_operands(left, right, span)),
        };
        let stride = self.stride(pointee, span)? as u64;
        let bytes = self.plain(Binary::Sub, self.converted(left, Type::LONG), self.converted(right, Type::LONG));
        let (op, by) =
            if stride.is_power_of_two() { (Binary::AShr, stride.ilog2().into()) } else { (Binary::SDiv, stride) };
        Ok(self.plain(op, bytes, self.constant(Type::LONG, by)))
    }

    /// The type in which two operands are compared, or between which `?:` chooses.
    fn meeting_type(&mut self, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Type<'t>> {
        let (pointer, other) = match (left.ty, right.ty) {
            (Type::Pointer(_), _) if self.is_null(right) => return Ok(left.ty),
            (_, Type::Pointer(_)) if self.is_null(left) => return Ok(right.ty),
            (Type::Pointer(a), Type::Pointer(b)) => {
                let qualifiers = self.wider_space(a, b, span)?.with(a.qualifiers).with(b.qualifiers);
                if a.ty != b.ty && a.ty != Type::Void && b.ty != Type::Void {
                    self.warn(span, format!("distinct pointer types '{}' and '{}'", left.ty, right.ty));
                }
                let ty = if a.ty == b.ty { a.ty } else { Type::Void };
                return Ok(self.pointer_to(Qualified { ty, qualifiers }));
            }
            (pointer @ Type::Pointer(_), other) | (other, pointer @ Type::Pointer(_)) if other.is_integer() => {
                (pointer, other)
            }
            _ => return self.number_type(left, right, span),
        };
        self.warn(span, format!("the pointer '{pointer}' meets the integer '{other}'"));
        Ok(pointer)
    }

    fn comparison(&mut self, op: Operator, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Node<'t>> {
        use Compare::*;
        let ty = self.meeting_type(left, right, span)?;
        let [float, signed, unsigned] = match op {
            Operator::Lt | Operator::Gt => [FLt, SLt, ULt],
            Operator::Le | Operator::Ge => [FLe, SLe, ULe],
            Operator::Eq => [FEq, Eq, Eq],
            _ => [FNe, Ne, Ne],
        };
        let is_reversed = matches!(op, Operator::Gt | Operator::Ge);
        let op = if ty.is_float() {
            float
        } else if ty.is_signed() {
            signed
        } else {
            unsigned
        };
        let (left, right) = (self.converted(left, ty), self.converted(right, ty));
        let truth = self.node(Type::Number(Element::Bool, ty.lanes()), Kind::Compare { op, is_reversed, left, right });
        Ok(self.as_mask(truth, ty))
    }

    fn logical(&mut self, is_and: bool, left: Node<'t>, right: Node<'t>, span: Span) -> Checked<Node<'t>> {
        if left.ty.is_vector() || right.ty.is_vector() {
            let ty = self.number_type(left, right, span)?;
            let (left, right) =
                (self.truth(self.converted(left, ty), span)?, self.truth(self.converted(right, ty), span)?);
            return Ok(self.as_mask(self.plain(if is_and { Binary::And } else { Binary::Or }, left, right), ty));
        }
        let (left, right) = (self.truth(left, span)?, self.truth(right, span)?);
        let settled = self.constant(Type::BOOL, (!is_and).into());
        let (yes, no) = if is_and { (right, settled) } else { (settled, right) };
        Ok(self.converted(self.node(Type::BOOL, Kind::Conditional(left, yes, no)), Type::INT))
    }

    pub(super) fn conditional(
        &mut self,
        test: &ast::Expr,
        yes: Option<&ast::Expr>,
        no: &ast::Expr,
        span: Span,
    ) -> Checked<Node<'t>> {
        let test = self.exact_value(test)?;
        let (test, yes) = match yes {
            Some(yes) => (test, self.exact_value(yes)?),
            None => self.twice(test, span)?,
        };
        let no = self.exact_value(no)?;
        if [test, yes, no].iter().any(|it| it.ty.is_wrapped()) {
            return self.wrapped_choice([test, yes, no], span);
        }
        self.choose(test, yes, no, span)
    }

    /// A value, and then the same again without evaluating it a second time.
    pub(super) fn twice(&mut self, value: Node<'t>, span: Span) -> Checked<(Node<'t>, Node<'t>)> {
        if let Some(constant) = self.folded(value) {
            return Ok((constant, constant));
        }
        self.require_value_type(value.ty, span)?;
        let place = self.unnamed_local(value.ty, span)?;
        Ok((self.node(value.ty, Kind::Store(place, value)), self.node(value.ty, Kind::Load(place))))
    }

    pub(super) fn unnamed_local(&mut self, ty: Type<'t>, span: Span) -> Checked<&'t Place<'t>> {
        let local = self.add_local(ty, ty.align(), span)?;
        Ok(self.arena.alloc(Place::new(self.node(Type::ADDRESS, Kind::Local(local)), ty.into())))
    }

    #[inline(never)]
    pub(super) fn choose(&mut self, test: Node<'t>, yes: Node<'t>, no: Node<'t>, span: Span) -> Checked<Node<'t>> {
        let mut ty = match (yes.ty, no.ty) {
            (Type::Void, _) | (_, Type::Void) => Type::Void,
            (a, b) if a == b && (!a.is_scalar() || test.ty.is_vector()) => a,
            _ => self.meeting_type(yes, no, span)?,
        };
        let truth = match (test.ty, ty) {
            (Type::Number(mask, lanes @ 2..), Type::Number(element, chosen))
                if !mask.is_float()
                    && mask.bytes() == element.bytes()
                    && element != Element::Bool
                    && (chosen == 1 || chosen == lanes) =>
            {
                ty = Type::Number(element.plain(), lanes);
                self.top_bits(test, mask)
            }
            (Type::Number(_, 2..), _) => {
                return self.fail(span, format!("the condition '{}' cannot choose between '{ty}'s", test.ty));
            }
            _ => self.truth(test, span).map(|truth| self.settled(truth))?,
        };
        Ok(self.node(ty, Kind::Conditional(truth, self.converted(yes, ty), self.converted(no, ty))))
    }

    /// A condition that is known becomes a constant, so that the code which it rules out need not link.
    pub(super) fn settled(&self, truth: Node<'t>) -> Node<'t> {
        self.known_truth(truth).map_or(truth, |known| self.constant(Type::BOOL, known.into()))
    }

    pub(super) fn modifiable(&mut self, operand: Operand<'t>, span: Span) -> Checked<&'t Place<'t>> {
        let Operand::Place(place) = operand else { return self.fail(span, "the expression is not assignable") };
        let repeats = |lanes: &[u8]| (1..lanes.len()).any(|next| lanes[..next].contains(&lanes[next]));
        if place.object.qualifiers.is_read_only() {
            return self.fail(span, format!("cannot assign to the read-only type '{}'", place.object));
        } else if matches!(place.ty(), Type::Array(_) | Type::Image(..) | Type::Sampler) {
            return self.fail(span, format!("the type '{}' is not assignable", place.ty()));
        } else if place.ty().has_const_member() {
            return self.fail(span, format!("cannot assign to '{}', which has a const member", place.ty()));
        } else if place.lanes.is_some_and(repeats) {
            return self.fail(span, "a vector with duplicate components is not assignable");
        }
        self.require_value_type(place.ty(), span)?;
        Ok(place)
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<Operator>,
        target: &ast::Expr,
        value: &ast::Expr,
        span: Span,
    ) -> Checked<Node<'t>> {
        let (target, value) = (self.operand(target), self.exact_value(value));
        let (place, value) = (self.modifiable(target?, span)?, value?);
        if let Some(op) = op {
            return self.update(op, place, value, false, span);
        }
        let value = self.assigned(value, place.ty(), span)?;
        if self.needs_atomic_access(place, span) {
            return self.atomic_assignment(place, value, span);
        }
        Ok(self.node(place.ty(), Kind::Store(place, value)))
    }

    /// `++` or `--`.
    pub(super) fn step(
        &mut self,
        op: Operator,
        operand: Operand<'t>,
        gives_old_value: bool,
        span: Span,
    ) -> Checked<Node<'t>> {
        let place = self.modifiable(operand, span)?;
        self.update(op, place, self.constant(Type::CHAR, 1), gives_old_value, span)
    }

    #[inline(never)]
    fn update(
        &mut self,
        op: Operator,
        place: &'t Place<'t>,
        value: Node<'t>,
        gives_old_value: bool,
        span: Span,
    ) -> Checked<Node<'t>> {
        let value = if place.ty().is_wrapped() { value } else { self.operand_for(op, place.ty(), value) };
        if place.ty().is_complex() || value.ty.is_complex() || place.ty().is_wrapped() {
            return self.expanded_update(op, place, value, gives_old_value, span);
        }
        let old = self.node(place.ty(), Kind::Load(place));
        let Plan { mut operation, via, right } = self.plan(op, old, value, span)?;
        if via.lanes() != old.ty.lanes() {
            return Err(self.invalid_operands(old, value, span));
        }
        if let (Operation::Plain(binary), true) = (&mut operation, via != old.ty) {
            *binary = binary.wrapping();
        }
        let update = Update { place: *place, operation, via, operand: right, gives_old_value };
        if self.needs_atomic_access(place, span) {
            return self.atomic_operation(&update, span);
        }
        Ok(self.node(old.ty, Kind::Update(self.arena.alloc(update))))
    }
}

/// The instruction for an arithmetic operator, if it takes such elements.
fn instruction(op: Operator, element: Element) -> Option<Binary> {
    use Binary::*;
    let (float, signed, unsigned) = match op {
        Operator::Add => (Some(FAdd), AddNsw, Add),
        Operator::Sub => (Some(FSub), SubNsw, Sub),
        Operator::Mul => (Some(FMul), MulNsw, Mul),
        Operator::Div => (Some(FDiv), SDiv, UDiv),
        Operator::Rem => (None, SRem, URem),
        Operator::Shl => (None, Shl, Shl),
        Operator::Shr => (None, AShr, LShr),
        Operator::And => (None, And, And),
        Operator::Xor => (None, Xor, Xor),
        Operator::Or => (None, Or, Or),
        _ => return None,
    };
    match element {
        _ if element.is_float() => float,
        Element::Int | Element::Long => Some(signed),
        _ => Some(if element.is_signed() { signed.wrapping() } else { unsigned }),
    }
}
