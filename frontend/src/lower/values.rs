//! Expressions.

use davit_ir::{self as ir, Binary, Builder, Cast, Compare, Op, Scalar, Unary, Value, Values};

use super::Lowerer;
use super::wide::Arithmetic;
use crate::numbers;
use crate::sema::tree::{Kind, Node, Operation, Update};
use crate::sema::types::{Element, Type};

/// An operand's value, and whether the source spells it as a product that may be fused.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_product: bool,
}

impl<'l, 't> Lowerer<'l, '_, 't> {
    pub(super) fn wide(&mut self) -> Arithmetic<'_, 'l> {
        Arithmetic(&mut self.cursor)
    }

    /// Stands for the value of a `void` expression, and is never used.
    pub(super) fn nothing(&mut self) -> Value {
        self.cursor.undef(ir::Type::I32)
    }

    pub(super) fn discard(&mut self, node: Node<'t>) {
        if node.ty.is_aggregate() {
            self.aggregate(node);
        } else {
            self.value(node);
        }
    }

    /// Runs what comes before the value of a comma or a statement expression, and gives that last operand.
    pub(super) fn leading_effects(&mut self, node: Node<'t>) -> Node<'t> {
        match node.kind {
            Kind::Comma(first, last) => {
                self.discard(first);
                last
            }
            Kind::Statements(statements, last) => {
                self.statements(statements);
                self.reopen();
                last
            }
            _ => node,
        }
    }

    /// The value of anything but an aggregate, or the address of an aggregate that a call returns.
    pub(super) fn value(&mut self, node: Node<'t>) -> Value {
        match node.kind {
            Kind::Const(_) | Kind::Local(_) => self.expression(node),
            _ => self.at(node.span, |this| this.expression(node)),
        }
    }

    fn expression(&mut self, node: Node<'t>) -> Value {
        let ty = node.ty.lowered();
        match node.kind {
            Kind::Const(_) if ty.is_void() => self.nothing(),
            Kind::Const(bits) => self.cursor.constant(ty, bits),
            Kind::ConstLanes(lanes) => self.cursor.function.constant_lanes(ty, lanes),
            Kind::Local(local) => self.local(local),
            Kind::Global(global) => self.global_address(global),
            Kind::Initialize(local, parts) => self.initialize(local, parts),
            Kind::Load(place) => {
                let address = self.value(place.address);
                self.read(place, address)
            }
            Kind::Store(place, value) => {
                let (value, address) = (self.value(value), self.value(place.address));
                self.write(place, address, value);
                value
            }
            Kind::Update(update) => self.update(update),
            Kind::Convert(from) => {
                let value = self.value(from);
                self.convert(value, from.ty, node.ty)
            }
            Kind::Reinterpret(from) => {
                let value = self.value(from);
                self.reinterpret(value, ty)
            }
            Kind::Unary(op, operand) => {
                let value = self.value(operand);
                match node.ty {
                    Type::Number(Element::LongDouble, _) => self.quad_unary(op, value),
                    ty if ty.is_wide() => self.wide().unary(op, value),
                    _ => self.cursor.unary(op, value),
                }
            }
            Kind::Binary(operation, left, right) => {
                let (left, right) = (self.term(left), self.term(right));
                self.operate(operation, node.ty, left, right)
            }
            Kind::Compare { op, is_reversed, left, right } => {
                let (x, y) = (self.value(left), self.value(right));
                let (x, y) = if is_reversed { (y, x) } else { (x, y) };
                if left.ty == Type::LONG_DOUBLE {
                    self.quad_compare(op, x, y)
                } else if left.ty.is_wide() {
                    self.wide().compare(op, x, y)
                } else {
                    numbers::compare(&mut self.cursor, op, x, y)
                }
            }
            Kind::IsIn(space, pointer) => {
                let pointer = self.value(pointer);
                self.cursor.emit(Op::IsIn(space), ty, &[pointer])
            }
            Kind::IsConstant(_) => self.cursor.constant(ty, 0),
            Kind::Conditional(test, yes, no) => self.conditional(node.ty, test, yes, no),
            Kind::Concat(parts) => self.concat(parts),
            Kind::Swizzle(vector, picks) => {
                let vector = self.value(vector);
                self.swizzle(vector, picks)
            }
            Kind::Comma(..) | Kind::Statements(..) => {
                let last = self.leading_effects(node);
                self.value(last)
            }
            Kind::Call(callee, args, span) => self.call(callee, args, node.ty, span),
            Kind::Intrinsic(call) => self.intrinsic(call),
            Kind::Print(args, span) => self.print(args, 0, span),
            Kind::Trap(args, span) => self.trap(args, span),
        }
    }

    pub(super) fn values(&mut self, nodes: &[Node<'t>]) -> Values {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn term(&mut self, node: Node<'t>) -> Term {
        Term {
            value: self.value(node),
            is_product: matches!(node.kind, Kind::Binary(Operation::Plain(Binary::FMul), ..)),
        }
    }

    #[inline(never)]
    fn update(&mut self, update: &Update<'t>) -> Value {
        let Update { ref place, operation, via, operand, gives_old_value } = *update;
        let (right, address) = (self.term(operand), self.value(place.address));
        let old = self.read(place, address);
        let left = Term { value: self.convert(old, place.ty(), via), is_product: false };
        let result = self.operate(operation, via, left, right);
        let new = self.convert(result, via, place.ty());
        self.write(place, address, new);
        if gives_old_value { old } else { new }
    }

    #[inline(never)]
    fn operate(&mut self, operation: Operation, ty: Type, left: Term, right: Term) -> Value {
        match operation {
            Operation::Plain(op) if ty == Type::LONG_DOUBLE => self.quad_binary(op, left.value, right.value),
            Operation::Plain(op) if ty.is_wide() => self.wide().binary(op, left.value, right.value),
            Operation::Contracted(op) if left.is_product || right.is_product => {
                let (product, addend) = if left.is_product { (left, right) } else { (right, left) };
                let factors = &self.cursor.function[product.value].args;
                let mut args = [factors[0], factors[1], addend.value];
                if op == Binary::FSub {
                    let negated = &mut args[if left.is_product { 2 } else { 0 }];
                    *negated = self.cursor.unary(Unary::FNeg, *negated);
                }
                self.cursor.emit(Op::MulAdd, self.cursor.ty(addend.value), &args)
            }
            Operation::Plain(op) | Operation::Contracted(op) => {
                numbers::binary(&mut self.cursor, op, left.value, right.value)
            }
            Operation::Offset(scale) => match self.cursor.function.as_constant(right.value) {
                Some(index) => self.cursor.ptr_offset(left.value, scale.wrapping_mul(index as i64)),
                None if scale == 1 => self.cursor.ptr_add(left.value, right.value),
                None => {
                    let bytes = self.cursor.binary_const(Binary::Mul, right.value, scale as u64);
                    self.cursor.ptr_add(left.value, bytes)
                }
            },
        }
    }

    #[inline(never)]
    pub(super) fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        if from.is_wide() || to.is_wide() {
            return self.convert_wide(value, from, to);
        }
        let (source, target) = (from.lowered().scalar, to.lowered().scalar);
        let is_signed = from.is_signed() || source == Scalar::Bool && from.is_vector();
        let cursor = &mut self.cursor;
        let converted = match (source, target) {
            _ if target != Scalar::Bool
                && (from.is_float() || to.is_float())
                && let Some((from, to)) = from.element().zip(to.element()) =>
            {
                numbers::convert(cursor, from, to, value)
            }
            _ if source == target => value,
            (_, Scalar::Bool) => {
                let zero = cursor.constant(cursor.ty(value), 0);
                numbers::compare(cursor, if from.is_float() { Compare::FNe } else { Compare::Ne }, value, zero)
            }
            (Scalar::Ptr, _) => {
                let address = cursor.cast(Cast::Bits, Scalar::I64, value);
                cursor.resize(target, false, address)
            }
            (_, Scalar::Ptr) => {
                let address = cursor.resize(Scalar::I64, is_signed, value);
                cursor.cast(Cast::Bits, target, address)
            }
            _ => cursor.resize(target, is_signed, value),
        };
        if from.is_vector() { converted } else { cursor.splat(to.lanes().into(), converted) }
    }

    fn convert_wide(&mut self, value: Value, from: Type, to: Type) -> Value {
        match (from.element(), to.element()) {
            (Some(source), Some(target)) if source != target && [source, target].contains(&Element::LongDouble) => {
                self.quad_convert(value, source, target, to.lanes())
            }
            _ if from.is_wide() && to.is_wide() => value,
            (Some(float), _) if float.is_float() => self.wide().truncate_float(value, float),
            _ if to.is_wide() => {
                let word = self.convert(value, from, Type::LONG);
                self.wide().extend(word, from.is_signed())
            }
            (_, Some(Element::Bool)) => self.wide().is_nonzero(value),
            (_, Some(float)) if float.is_float() => {
                let rounded = self.wide().round_to_float(value, from.is_signed(), float);
                self.cursor.splat(to.lanes().into(), rounded)
            }
            _ => {
                let low = self.cursor.extract(value, 0);
                self.convert(low, Type::LONG, to)
            }
        }
    }

    fn reinterpret(&mut self, mut value: Value, to: ir::Type) -> Value {
        let from = self.cursor.ty(value);
        if from.lanes == to.lanes && (from.scalar == Scalar::Ptr) == (to.scalar == Scalar::Ptr) {
            return self.cursor.bitcast(to, value);
        }
        if from.lanes != from.lanes.next_power_of_two() {
            let padding = self.cursor.constant(from.with_lanes(from.lanes.next_power_of_two() - from.lanes), 0);
            value = self.cursor.concat(&[value, padding]);
        }
        if from.scalar == Scalar::Ptr || to.scalar == Scalar::Ptr {
            value = self.cursor.bitcast(ir::Type::I64, value);
        }
        let padded = self.cursor.bitcast(to.with_lanes(to.lanes.next_power_of_two()), value);
        self.cursor.slice(padded, 0, to.lanes)
    }

    #[inline(never)]
    fn concat(&mut self, parts: &[Node<'t>]) -> Value {
        let parts = self.values(parts);
        self.cursor.concat(&parts)
    }

    /// A lane that the vector lacks may be anything.
    #[inline(never)]
    pub(super) fn swizzle(&mut self, vector: Value, picks: &[u8]) -> Value {
        let last = u64::from(self.cursor.ty(vector).lanes) - 1;
        let picks: Vec<u64> = picks.iter().map(|&pick| last.min(pick.into())).collect();
        if picks.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
            return self.cursor.slice(vector, picks[0] as u16, picks.len() as u16);
        }
        self.cursor.shuffle(vector, vector, &picks)
    }
}
