//! Names, postfix expressions, and the other expressions that are not operators.

use davit_ir::Space;

use super::scope::Binding;
use super::tree::{Kind, Node, Part, Place};
use super::types::{Member, Qualified, Type};
use super::{Checked, Checker, Reported, predefined};
use crate::source::Span;
use crate::syntax::ast::{self, Argument, ExprKind, Initializer, Measure, Name, Operator, Suffix};
use crate::{Detail, builtins};

#[derive(Clone, Copy)]
pub enum Operand<'t> {
    Value(Node<'t>),
    Place(&'t Place<'t>),
}

impl<'t> Operand<'t> {
    pub fn ty(self) -> Type<'t> {
        match self {
            Self::Value(value) => value.ty,
            Self::Place(place) => place.ty(),
        }
    }
}

impl<'t> Checker<'t> {
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Checked<Node<'t>> {
        let operand = self.operand(expr)?;
        self.value_of(operand, expr.span)
    }

    pub(super) fn value_of(&mut self, operand: Operand<'t>, span: Span) -> Checked<Node<'t>> {
        self.exact_value_of(operand, span).map(|value| self.unwrapped(value))
    }

    /// As [`Self::value`], but a type that wraps a scalar is kept.
    pub(super) fn exact_value(&mut self, expr: &ast::Expr) -> Checked<Node<'t>> {
        let operand = self.operand(expr)?;
        self.exact_value_of(operand, expr.span)
    }

    pub(super) fn exact_value_of(&mut self, operand: Operand<'t>, span: Span) -> Checked<Node<'t>> {
        match operand {
            Operand::Value(value) => Ok(value),
            Operand::Place(place) => self.load(*place, span),
        }
    }

    pub(super) fn place(&self, place: Place<'t>) -> Operand<'t> {
        Operand::Place(self.arena.alloc(place))
    }

    /// An expression that is evaluated only for its effects.
    pub(super) fn discarded(&mut self, expr: &ast::Expr) -> Checked<Node<'t>> {
        match self.operand(expr)? {
            Operand::Place(place) if !place.object.qualifiers.is_volatile => Ok(place.address),
            operand => self.value_of(operand, expr.span),
        }
    }

    /// A single `bool`.
    pub(super) fn condition(&mut self, expr: &ast::Expr) -> Checked<Node<'t>> {
        let value = self.value(expr)?;
        if value.ty.is_vector() {
            return self.fail(expr.span, format!("a condition cannot be the vector '{}'; use any or all", value.ty));
        }
        self.truth(value, expr.span)
    }

    pub(super) fn integer_value(&mut self, expr: &ast::Expr) -> Checked<Node<'t>> {
        let value = self.value(expr)?;
        if !value.ty.is_integer() {
            return self.fail(expr.span, format!("expected an integer, not '{}'", value.ty));
        }
        Ok(value)
    }

    pub(super) fn operand(&mut self, expr: &ast::Expr) -> Checked<Operand<'t>> {
        Ok(match self.nested(expr.span, |this| this.operand_kind(expr))? {
            Operand::Place(place) if self.session.detail == Detail::Annotated => {
                self.place(Place { span: start_of(expr), ..*place })
            }
            operand => operand,
        })
    }

    fn operand_kind(&mut self, &ast::Expr { kind, span }: &ast::Expr) -> Checked<Operand<'t>> {
        let value = match kind {
            ExprKind::Name(symbol) => return self.name(Name { symbol, span }),
            ExprKind::Number(symbol) => self.number(Name { symbol, span }),
            ExprKind::Character(symbol) => self.character(Name { symbol, span }),
            ExprKind::String(literals) => return self.string_literal(literals, span),
            ExprKind::Paren(inner) => return self.operand(inner),
            ExprKind::Statements(block) => self.statement_expression(block, span),
            ExprKind::Block(literal) => self.block_literal(literal, span),
            ExprKind::Generic(on, arms) => return self.generic_selection(on, arms),
            ExprKind::Compound(ty, list) => return self.compound_literal(ty, list),
            ExprKind::Postfix(callee, Suffix::Call(arguments)) => self.call(callee, arguments),
            ExprKind::Postfix(base, suffix) => {
                return self.operand(base).and_then(|base| self.suffix(base, suffix, span));
            }
            ExprKind::Prefix(op, operand) => return self.prefix(op, operand, span),
            ExprKind::Measure(measure, argument) => self.measure(measure, argument, span),
            ExprKind::Cast(ty, operand) => return self.cast_expression(ty, operand, span),
            ExprKind::Binary(op, left, right) => self.binary_expression(op, left, right, span),
            ExprKind::Conditional(test, yes, no) => self.conditional(test, yes, no, span),
            ExprKind::Assign(op, target, value) => self.assignment(op, target, value, span),
            ExprKind::Comma(left, right) => self.comma(left, right),
        };
        value.map(Operand::Value)
    }

    fn name(&mut self, name: Name) -> Checked<Operand<'t>> {
        let binding = self.scopes.names.get(name.symbol).or_else(|| self.library_table(name.symbol));
        let value = match (binding, self.text(name.symbol)) {
            (Some(Binding::Object(place)), _) => return Ok(Operand::Place(self.captured(name.symbol, place))),
            (Some(Binding::Enumerator(element, value)), _) => self.integer(Type::Number(element, 1), value),
            (Some(Binding::Invalid), _) => return Err(Reported),
            (Some(Binding::Typedef(_)), text) => {
                return self.fail(name.span, format!("expected an expression, not the type '{text}'"));
            }
            (None, text) if let Some((ty, bits)) = predefined::constant_named(text) => self.constant(ty, bits),
            (None, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let text = self.frame.as_ref().map_or("", |frame| frame.name);
                return self.string(text.into(), name.span).map(|place| self.place(place));
            }
            (None, text) if builtins::lookup(text, self.caller).is_none() => {
                return Err(self.unknown("use of undeclared identifier", name));
            }
            (_, text) => return self.fail(name.span, format!("the function '{text}' can only be called")),
        };
        Ok(Operand::Value(value))
    }

    fn string_literal(&mut self, literals: &[Name], span: Span) -> Checked<Operand<'t>> {
        let (element, bytes) = self.string_contents(literals)?;
        self.string_of(element, bytes, span).map(|place| self.place(place))
    }

    fn comma(&mut self, left: &ast::Expr, right: &ast::Expr) -> Checked<Node<'t>> {
        let (left, right) = (self.discarded(left)?, self.exact_value(right)?);
        Ok(self.node(right.ty, Kind::Comma(left, right)))
    }

    fn generic_selection(&mut self, on: &ast::Expr, arms: &[ast::Association]) -> Checked<Operand<'t>> {
        let ty = self.unevaluated(|this| this.exact_value(on))?.ty;
        let (mut chosen, mut offered) = (arms.iter().find(|arm| arm.ty.is_none()), Vec::new());
        for arm in arms {
            let Some(name) = arm.ty else { continue };
            let Qualified { ty: named, qualifiers } = self.type_name(name)?;
            // A value has no qualifiers.
            let is_qualified = qualifiers.is_const || qualifiers.is_volatile || qualifiers.is_atomic;
            match chosen.and_then(|earlier| earlier.ty) {
                _ if named != ty => {}
                _ if self.session.language.is_legacy => chosen = Some(arm),
                _ if is_qualified => {}
                Some(_) => return self.fail(name.specifiers[0].span, format!("two associations have the type '{ty}'")),
                None => chosen = Some(arm),
            }
            offered.push(named);
        }
        let Some(arm) = chosen else {
            self.error(on.span, format!("no association of '_Generic' matches '{ty}'"));
            self.explain_generic(&vec![ty; offered.len()], &offered);
            return Err(Reported);
        };
        self.operand(arm.value)
    }

    fn compound_literal(&mut self, name: &ast::TypeName, list: &ast::List) -> Checked<Operand<'t>> {
        let (mut object, span) = (self.type_name(name)?, list.span);
        let parts = self.initializer(&mut object.ty, Initializer::List(list), false)?;
        self.require_value_type(object.ty, span)?;
        self.unnamed_variable(object, &parts, span).map(|place| self.place(place))
    }

    /// The object of a compound literal, which outside a function lasts as long as the program.
    pub(super) fn unnamed_variable(
        &mut self,
        mut object: Qualified<'t>,
        parts: &[Part<'t>],
        span: Span,
    ) -> Checked<Place<'t>> {
        if self.frame.is_none() || object.qualifiers.space == Some(Space::Constant) {
            let is_variable =
                self.session.language.has_generic_space() && object.qualifiers.space != Some(Space::Constant);
            let (global, place) =
                self.unnamed_object(object.ty, if is_variable { Space::Global } else { Space::Constant });
            self.define(global, place.object, parts, span)?;
            return Ok(place);
        }
        object.qualifiers.space = None;
        let local = self.add_local(object.ty, object.align(), span)?;
        self.initialize_local(local, object, parts, span).map(|address| Place::new(address, object))
    }

    pub(super) fn suffix(&mut self, base: Operand<'t>, suffix: Suffix, span: Span) -> Checked<Operand<'t>> {
        match suffix {
            Suffix::Index(index) if base.ty().is_vector() => self.vector_index(base, index),
            Suffix::Index(index) if matches!(base.ty(), Type::OneLane(_)) => self.one_lane_index(base, index),
            Suffix::Index(index) => {
                let most_align = match base {
                    Operand::Place(array) if matches!(array.ty(), Type::Array(_)) => array.most_align,
                    _ => u32::MAX,
                };
                let (base, index) = (self.value_of(base, span)?, self.value(index)?);
                if base.ty.pointee().is_none() && index.ty.pointee().is_none() {
                    return self.fail(span, format!("'{}' is not an array, a pointer or a vector", base.ty));
                } else if !base.ty.is_integer() && !index.ty.is_integer() {
                    return self.fail(span, "an array's subscript must be an integer");
                }
                let pointer = self.binary(Operator::Add, base, index, span)?;
                Ok(match self.dereference(pointer, span)? {
                    Operand::Place(element) if most_align != u32::MAX => self.place(Place { most_align, ..*element }),
                    element => element,
                })
            }
            Suffix::Member(symbol) => self.member_of(base, Name { symbol, span }),
            Suffix::Arrow(symbol) => {
                let base = self.value_of(base, span).and_then(|pointer| self.dereference(pointer, span))?;
                self.member_of(base, Name { symbol, span })
            }
            Suffix::Step(op) => self.step(op, base, true, span).map(Operand::Value),
            Suffix::Call(_) => self.fail(span, format!("'{}' is not a function", base.ty())),
        }
    }

    pub(super) fn dereference(&mut self, pointer: Node<'t>, span: Span) -> Checked<Operand<'t>> {
        let object = pointer.ty.pointee().filter(|object| object.qualifiers.pipe.is_none());
        let object = object.ok_or_else(|| self.error(span, format!("'{}' is not a pointer", pointer.ty)))?;
        Ok(self.place(Place::new(pointer, object)))
    }

    fn member_of(&mut self, base: Operand<'t>, name: Name) -> Checked<Operand<'t>> {
        if base.ty().is_vector() {
            return self.swizzle(base, name);
        } else if let Type::OneLane(element) = base.ty() {
            return self.one_lane_swizzle(base, element, name);
        }
        let (_, member) = self.find_member(base.ty(), name)?;
        let whole = match base {
            Operand::Place(place) => *place,
            Operand::Value(value) => self.temporary(value, name.span)?,
        };
        let qualifiers = whole.object.qualifiers.with(member.ty.qualifiers);
        let mut place =
            Place::new(self.offset(whole.address, member.offset), Qualified { ty: member.ty.ty, qualifiers });
        place.span = name.span;
        place.most_align = whole.most_align.min(whole.object.align()).min(1 << member.offset.trailing_zeros().min(31));
        match base {
            _ if member.name.is_none() => self.member_of(self.place(place), name),
            Operand::Value(_) if !place.ty().is_aggregate() => self.load(place, name.span).map(Operand::Value),
            _ => Ok(self.place(place)),
        }
    }

    /// The member that has this name, or that is anonymous and holds it, with its index.
    pub(super) fn find_member(&mut self, ty: Type<'t>, name: Name) -> Checked<(usize, Member<'t>)> {
        let problem = match ty {
            Type::Record(record) => match record.find(name.symbol) {
                Some(index) => return Ok((index, record.members()[index])),
                None if ty.size().is_none() => format!("'{ty}' is incomplete, so has no member"),
                None => format!("'{ty}' has no member"),
            },
            Type::Pointer(_) => format!("'{ty}' is a pointer; use '->' to reach"),
            _ => format!("'{ty}' is not a struct, a union or a vector, so has no member"),
        };
        Err(self.unknown(&problem, name))
    }

    /// Checks an expression that never runs, so that its calls count for nothing.
    pub(super) fn unevaluated<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let calls = self.frame.as_ref().map_or(0, |frame| frame.body.calls.len());
        let result = check(self);
        if let Some(frame) = &mut self.frame {
            frame.body.calls.truncate(calls);
        }
        result
    }

    pub(super) fn type_of(&mut self, argument: Argument) -> Checked<Qualified<'t>> {
        match argument {
            Argument::Type(name) => self.type_name(name),
            Argument::Expr(expr) => Ok(match self.unevaluated(|this| this.operand(expr))? {
                Operand::Value(value) => value.ty.into(),
                Operand::Place(place) => Qualified { ty: place.ty(), ..place.object },
            }),
        }
    }

    fn measure(&mut self, measure: Measure, argument: Argument, span: Span) -> Checked<Node<'t>> {
        let (object, align) = match argument {
            Argument::Expr(expr) if measure == Measure::Alignment && !self.session.language.is_legacy => {
                match self.unevaluated(|this| this.operand(expr))? {
                    Operand::Place(place) if place.lanes.is_none() => (place.object, self.alignment_of(place)),
                    operand => (operand.ty().into(), operand.ty().align()),
                }
            }
            _ => self.type_of(argument).map(|object| (object, object.align()))?,
        };
        let ty = object.ty;
        match (measure, ty.size().or(matches!(ty, Type::Void | Type::Function(_)).then_some(1))) {
            (_, None) => self.fail(span, format!("the type '{ty}' is incomplete")),
            (Measure::Size, Some(bytes)) => Ok(self.constant(Type::SIZE, bytes)),
            (Measure::Alignment, _) => Ok(self.constant(Type::SIZE, align.into())),
            (Measure::VecStep, _) if ty.is_aggregate() => {
                self.fail(span, format!("'vec_step' needs a scalar or a vector, not '{ty}'"))
            }
            (Measure::VecStep, _) => Ok(self.constant(Type::INT, ty.lanes().next_power_of_two().into())),
        }
    }

    /// A variable has the alignment that it was declared with, and a member no more than its record leaves it.
    fn alignment_of(&self, place: &Place<'t>) -> u32 {
        let is_whole = place.most_align == u32::MAX && place.address.ty == Type::ADDRESS;
        match (place.address.kind, &self.frame) {
            (Kind::Local(local), Some(frame)) if is_whole => frame.body.locals[local].align,
            (Kind::Global(global), _) if is_whole => self.program.globals[global].align,
            _ => place.object.align().min(place.most_align),
        }
    }

    pub(super) fn argument_expr<'a>(&mut self, argument: Argument<'a>) -> Checked<&'a ast::Expr<'a>> {
        match argument {
            Argument::Expr(expr) => Ok(expr),
            Argument::Type(_) => self.fail(argument.span(), "expected an expression, not a type"),
        }
    }
}

/// Where an lvalue starts, brackets aside. The search is bounded, since each suffix asks again.
fn start_of(expr: &ast::Expr) -> Span {
    let bases = std::iter::successors(Some(expr), |expr| match expr.kind {
        ExprKind::Postfix(base, _) | ExprKind::Paren(base) => Some(base),
        ExprKind::Binary(_, first, _) | ExprKind::Conditional(first, ..) => Some(first),
        _ => None,
    });
    bases.take(32).last().unwrap_or(expr).span
}
