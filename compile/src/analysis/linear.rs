//! An address or an integer as a sum of terms, modulo 2³². No wrapping of an index can make that untrue.

use std::collections::BTreeMap;

use davit_ir::{Binary, Cast, Function, Op, Value};

/// A value has at most two to this power of terms.
const MAX_DEPTH: u32 = 8;

#[derive(Default)]
pub struct Sum {
    pub constant: u32,
    factors: BTreeMap<Value, u32>,
}

impl Sum {
    /// The values have at least 32 bits.
    pub fn of(function: &Function, parts: &[(Value, i32)]) -> Self {
        let mut sum = Self::default();
        parts.iter().for_each(|&(value, factor)| sum.add(function, value, factor as u32, MAX_DEPTH));
        sum
    }

    /// Each with its factor. The oldest comes first, as the likeliest to be invariant.
    pub fn terms(&self) -> impl Iterator<Item = (Value, i32)> {
        self.factors.iter().map(|(&term, &factor)| (term, factor as i32)).filter(|it| it.1 != 0)
    }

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
