//! Makes code of [`crate::quad`]'s operations on `long double`.

use std::cell::RefCell;

use davit_ir::{self as ir, Binary, Builder, Cast, Compare, Scalar, Unary, Value};

use super::Lowerer;
use super::wide::Arithmetic;
use crate::quad::{self, Integer};
use crate::sema::types::{Element, Type};

/// A 128-bit integer, and where the code that uses it goes.
#[derive(Clone, Copy)]
struct Emitted<'c, 'a, 'f>(Value, &'c RefCell<Arithmetic<'a, 'f>>);

impl<'a, 'f> Emitted<'_, 'a, 'f> {
    fn then(self, emit: impl FnOnce(&mut Arithmetic<'a, 'f>) -> Value) -> Self {
        Self(emit(&mut self.1.borrow_mut()), self.1)
    }
}

impl Integer for Emitted<'_, '_, '_> {
    fn constant(self, bits: u128) -> Self {
        self.then(|code| {
            code.0.function.constant_lanes(ir::Type::I64.with_lanes(2), &[bits as u64, (bits >> 64) as u64])
        })
    }

    fn leading_zeros(self) -> Self {
        self.then(|code| code.unary(Unary::Clz, self.0))
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        self.then(|code| code.binary(op, self.0, other.0))
    }

    fn compare(self, op: Compare, other: Self) -> Self {
        self.then(|code| {
            let truth = code.compare(op, self.0, other.0);
            let bit = code.0.cast(Cast::ZExt, Scalar::I64, truth);
            code.extend(bit, false)
        })
    }

    fn select(self, yes: Self, no: Self) -> Self {
        self.then(|code| code.choose(self.0, yes.0, no.0))
    }
}

impl Lowerer<'_, '_, '_> {
    pub(super) fn quad_unary(&mut self, op: Unary, x: Value) -> Value {
        quad::unary(op, Emitted(x, &RefCell::new(self.wide()))).0
    }

    pub(super) fn quad_binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let code = RefCell::new(self.wide());
        quad::binary(op, Emitted(x, &code), Emitted(y, &code)).0
    }

    pub(super) fn quad_compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        let code = RefCell::new(self.wide());
        let truth = quad::compare(op, Emitted(x, &code), Emitted(y, &code)).0;
        code.into_inner().is_nonzero(truth)
    }

    /// One of the types is `long double`, and the result may fill a vector.
    pub(super) fn quad_convert(&mut self, x: Value, from: Element, to: Element, lanes: u8) -> Value {
        let integer = |element: Element| {
            Type::Number(if element.is_float() { element.mask().without_sign() } else { element }, 1)
        };
        let word = Type::Number(Element::ULongLong, 1);
        let x = self.cursor.bitcast(integer(from).lowered(), x);
        let x = self.convert(x, integer(from), word);
        let result = quad::convert(Emitted(x, &RefCell::new(self.wide())), from, to).0;
        let result = self.convert(result, word, integer(to));
        let result = self.cursor.bitcast(Type::Number(to, 1).lowered(), result);
        if lanes == 1 { result } else { self.cursor.splat(lanes.into(), result) }
    }
}
