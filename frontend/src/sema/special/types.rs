//! Forms that ask about types and objects, or see one type as another.

use super::Call;
use crate::sema::expressions::Operand;
use crate::sema::tree::{Kind, Node, Operation, Place};
use crate::sema::types::{Element, Qualified, Type};
use crate::sema::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{self, Argument, ExprKind, Prefix, Suffix};

#[derive(Clone, Copy)]
pub enum Form {
    ConstantP,
    ChooseExpr,
    TypesCompatible,
    ClassifyType,
    VectorElements,
    OffsetOf,
    ObjectSize,
    AddressOf,
    AsType,
    BitCast,
    /// Any value of its argument's type.
    Nondeterministic,
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "constant_p" => Self::ConstantP,
            "choose_expr" => Self::ChooseExpr,
            "types_compatible_p" => Self::TypesCompatible,
            "classify_type" => Self::ClassifyType,
            "vectorelements" => Self::VectorElements,
            "offsetof" => Self::OffsetOf,
            "object_size" | "dynamic_object_size" => Self::ObjectSize,
            "addressof" => Self::AddressOf,
            "astype" => Self::AsType,
            "bit_cast" => Self::BitCast,
            "nondeterministic_value" => Self::Nondeterministic,
            _ => return None,
        })
    }
}

/// GCC's number for a kind of type.
fn type_class(ty: Type) -> i64 {
    match ty {
        Type::Void => 0,
        Type::BitInt(..) => 18,
        Type::Number(_, 2..) | Type::OneLane(_) => 19,
        Type::Number(Element::Bool, _) => 4,
        Type::Number(element, _) if element.is_float() => 8,
        Type::Number(..) => 1,
        Type::Complex(_) => 9,
        Type::Pointer(_) | Type::Array(_) | Type::Function(_) => 5,
        Type::Record(record) => 12 + i64::from(record.is_union),
        _ => -1,
    }
}

fn without_parentheses<'a>(mut expr: &'a ast::Expr<'a>) -> &'a ast::Expr<'a> {
    while let ExprKind::Paren(inner) = expr.kind {
        expr = inner;
    }
    expr
}

impl<'t> Checker<'t> {
    pub(super) fn type_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let span = call.span;
        match form {
            Form::ConstantP => {
                let [value] = self.unevaluated(|this| this.values(call))?;
                Ok(match self.in_condition {
                    true => self.node(Type::INT, Kind::IsConstant(value)),
                    false => self.constant(Type::INT, self.folded(value).is_some().into()),
                })
            }
            Form::ChooseExpr => {
                let [test, yes, no] = self.exactly(call)?;
                let test = self.argument_expr(test).and_then(|test| self.integer_constant(test))?;
                self.first_of(&[if test != 0 { yes } else { no }], span)
            }
            Form::TypesCompatible => {
                let [a, b] = self.exactly(call)?;
                let (a, b) = (self.type_of(a)?, self.type_of(b)?);
                let are_compatible = match self.session.language.is_legacy {
                    true => a.ty == b.ty,
                    false => a.ty.is_compatible(b.ty) && a.qualifiers.is_atomic == b.qualifiers.is_atomic,
                };
                Ok(self.constant(Type::INT, are_compatible.into()))
            }
            Form::ClassifyType => self.only_type(call).map(|ty| self.constant(Type::INT, type_class(ty) as u64)),
            Form::VectorElements => match self.only_type(call)? {
                Type::Number(_, lanes @ 2..) => Ok(self.constant(Type::SIZE, lanes.into())),
                ty => self.unfit(call, "a vector", ty),
            },
            Form::Nondeterministic => match self.only_type(call)? {
                ty @ Type::Number(..) => Ok(self.constant(ty, 0)),
                ty => self.unfit(call, "a number", ty),
            },
            Form::OffsetOf => self.exactly(call).and_then(|[ty, member]| self.offset_of(ty, member)),
            Form::ObjectSize => self.object_size(call),
            Form::AddressOf => {
                let [object] = self.exactly(call)?;
                let object = self.argument_expr(object).and_then(|object| self.operand(object))?;
                self.address_of(object, span)
            }
            Form::AsType => {
                let [value, ty] = self.exactly(call)?;
                let (value, ty) = (self.first_of(&[value], span)?, self.type_of(ty)?.ty);
                self.reinterpret(value, ty, span)
            }
            Form::BitCast => {
                let [ty, value] = self.exactly(call)?;
                let (ty, value) = (self.type_of(ty)?.ty, self.first_of(&[value], span)?);
                self.bit_cast(value, ty, span)
            }
        }
    }

    fn only_type(&mut self, call: &Call<'_, 't>) -> Checked<Type<'t>> {
        let [argument] = self.exactly(call)?;
        Ok(self.type_of(argument)?.ty)
    }

    pub(super) fn reinterpret(&mut self, value: Node<'t>, ty: Type<'t>, span: Span) -> Checked<Node<'t>> {
        let has_bits =
            |ty: Type| matches!(ty, Type::Pointer(_)) || ty.element().is_some_and(|element| element != Element::Bool);
        if !has_bits(value.ty) || !has_bits(ty) || value.ty.size() != ty.size() {
            return self
                .fail(span, format!("cannot reinterpret '{}' as '{ty}': both must be numbers of one size", value.ty));
        }
        Ok(self.node(ty, Kind::Reinterpret(value)))
    }

    /// A struct or a union goes through memory.
    fn bit_cast(&mut self, value: Node<'t>, ty: Type<'t>, span: Span) -> Checked<Node<'t>> {
        let has_record = matches!((value.ty, ty), (Type::Record(_), _) | (_, Type::Record(_)));
        if !has_record || value.ty.size().is_none() || value.ty.size() != ty.size() || matches!(ty, Type::Array(_)) {
            return self.reinterpret(value, ty, span);
        }
        let copy = self.temporary(value, span)?;
        self.load(Place { object: Qualified { ty, ..copy.object }, most_align: 1, ..copy }, span)
    }

    fn offset_of(&mut self, ty: Argument, member: Argument) -> Checked<Node<'t>> {
        let (object, mut path) = (self.type_of(ty)?, self.argument_expr(member)?);
        let mut suffixes = Vec::new();
        while let ast::Expr { kind: ExprKind::Postfix(base, suffix @ (Suffix::Member(_) | Suffix::Index(_))), span } =
            *path
        {
            suffixes.push((suffix, span));
            path = base;
        }
        let ExprKind::Name(first) = path.kind else { return self.fail(path.span, "expected the name of a member") };
        suffixes.push((Suffix::Member(first), path.span));
        self.limit_depth(suffixes.len(), path.span)?;
        let whole = self.place(Place::new(self.constant(Type::ADDRESS, 0), object));
        let part =
            suffixes.into_iter().rev().try_fold(whole, |base, (suffix, span)| self.suffix(base, suffix, span))?;
        self.address_of(part, path.span).map(|address| self.converted(address, Type::SIZE))
    }

    /// The bytes from a pointer to the end of its variable or, with bit 0 of the mode, of the member that it is. When
    /// that is not known, the answer is the greatest size or, with bit 1, the least.
    fn object_size(&mut self, call: &Call<'_, 't>) -> Checked<Node<'t>> {
        let [pointer, mode] = self.exactly(call)?;
        let (expr, mode) = (without_parentheses(self.argument_expr(pointer)?), self.argument_expr(mode)?);
        let mode @ 0..4 = self.integer_constant(mode)? else {
            return self.fail(mode.span, "the mode must be from 0 to 3");
        };
        // The operand of `&` is checked once, or nested uses would take exponential time.
        let (inner, is_address) = match expr.kind {
            ExprKind::Prefix(Prefix::Address, inner) => (without_parentheses(inner), true),
            _ => (expr, false),
        };
        let operand = self.unevaluated(|this| this.operand(inner))?;
        let pointer = if is_address { self.address_of(operand, expr.span) } else { self.value_of(operand, expr.span) }?;
        self.target(call, pointer, false)?;
        let is_member = matches!(inner.kind, ExprKind::Postfix(_, Suffix::Member(_)));
        let member = match operand {
            Operand::Place(place) if is_member && (is_address || matches!(place.ty(), Type::Array(_))) => {
                place.ty().size()
            }
            _ => None,
        };
        let bytes = match (self.bytes_left(pointer), mode) {
            (Some(whole), 1 | 3) if let Some(member) = member => member.min(whole),
            (Some(whole), 3) if matches!(inner.kind, ExprKind::Name(_)) => whole,
            (Some(whole), 0..3) => whole,
            (_, 0 | 1) => u64::MAX,
            _ => 0,
        };
        Ok(self.constant(Type::SIZE, bytes))
    }

    fn bytes_left(&self, pointer: Node<'t>) -> Option<u64> {
        let (base, offset) = self.base_and_offset(pointer);
        let bytes = match base.kind {
            Kind::Local(local) => self.frame.as_ref()?.body.locals[local].ty.size()?,
            Kind::Global(global) => Some(self.program.globals[global].bytes).filter(|&bytes| bytes > 0)?,
            _ => return None,
        };
        Some(bytes.saturating_sub(offset))
    }

    /// Takes conversions and constant offsets off a pointer.
    pub(super) fn base_and_offset(&self, mut pointer: Node<'t>) -> (Node<'t>, u64) {
        let mut offset = 0_u64;
        loop {
            pointer = match pointer.kind {
                Kind::Convert(inner) if inner.ty.pointee().is_some() => inner,
                Kind::Binary(Operation::Offset(scale), base, index) if let Some(index) = self.as_integer(index) => {
                    offset = offset.wrapping_add((index as i64).wrapping_mul(scale) as u64);
                    base
                }
                _ => return (pointer, offset),
            };
        }
    }
}
