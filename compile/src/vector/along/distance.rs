//! The distance between two addresses, modulo 2³², without the terms that they share.
//!
//! That from `a[start + i]` to `a[start + span + i]` then needs only `span`, and leaves the loop over `start`.

use std::collections::BTreeMap;

use davit_ir::{Binary, Builder, Cast, Function, Op, Scalar, Type, Value};

use crate::opt::Editor;

/// An address has at most two to this power of terms.
const MAX_DEPTH: u32 = 8;

/// A constant, and the factor of each other term. The oldest value comes first, as the likeliest to be invariant.
#[derive(Default)]
struct Sum {
    constant: u32,
    factors: BTreeMap<Value, u32>,
}

/// Gives an `i32`.
pub fn emit(editor: &mut Editor, from: Value, to: Value) -> Value {
    let mut sum = Sum::default();
    sum.add(editor.function, to, 1, MAX_DEPTH);
    sum.add(editor.function, from, u32::MAX, MAX_DEPTH);
    let mut total = editor.constant(Type::I32, 0);
    for (term, factor) in sum.factors.into_iter().filter(|it| it.1 != 0) {
        let number = editor.bitcast(editor.ty(term).as_int(), term);
        let word = editor.resize(Scalar::I32, false, number);
        let product = editor.binary_const(Binary::Mul, word, (factor as i32).unsigned_abs().into());
        total = editor.binary(if (factor as i32) < 0 { Binary::Sub } else { Binary::Add }, total, product);
    }
    editor.binary_const(Binary::Add, total, sum.constant.into())
}

impl Sum {
    /// `value` has at least 32 bits.
    fn add(&mut self, function: &Function, value: Value, factor: u32, depth: u32) {
        let (inst, bits) = (&function[value], function.ty(value).scalar.bits());
        let constant = || function.as_constant(inst.args[1]);
        let op = if let Op::Binary(op) = inst.op { Op::Binary(op.wrapping()) } else { inst.op };
        let factors = match op {
            Op::Const(number) => return self.constant = self.constant.wrapping_add(factor.wrapping_mul(number as u32)),
            _ if depth == 0 => None,
            Op::PtrAdd | Op::Binary(Binary::Add) => Some([1, 1]),
            Op::Binary(Binary::Sub) => Some([1, u32::MAX]),
            Op::Binary(Binary::Mul) => constant().map(|by| [by as u32, 0]),
            Op::Binary(Binary::Shl) => constant().map(|by| [1u32.unbounded_shl(by as u32 % bits), 0]),
            Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) => {
                (function.ty(inst.args[0]).scalar.bits() >= 32).then_some([1, 0])
            }
            _ => None,
        };
        let Some(factors) = factors else {
            let own = self.factors.entry(value).or_default();
            return *own = own.wrapping_add(factor);
        };
        for (&arg, by) in inst.args.iter().zip(factors) {
            self.add(function, arg, factor.wrapping_mul(by), depth - 1);
        }
    }
}
