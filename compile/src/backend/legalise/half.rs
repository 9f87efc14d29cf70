//! Conversions of `half`, in 32-bit lanes, for processors without F16C. No step takes or gives a denormal float.

use davit_ir::Binary::{Add, And, FAdd, FMax, FMin, FSub, LShr, Or, Shl, Sub};
use davit_ir::Compare::{FEq, SLt};
use davit_ir::Scalar::{F32, I16, I32};
use davit_ir::Unary::FAbs;
use davit_ir::{Cast, Type};

use super::emit::Emitter;
use super::lanes::Data;
use crate::backend::legal::Reg;

/// How many more bits of fraction a float has.
const EXTRA_BITS: u64 = 13;
/// The difference between the exponents' biases, in a float's exponent field.
const EXTRA_BIAS: u64 = (127 - 15) << 23;
const LEAST_NORMAL: f64 = 1.0 / 16384.0;

impl Emitter {
    pub fn halves_to_floats(&mut self, from: Type, x: &Data) -> Data {
        let part = self.layout(from.with_scalar(F32)).0;
        let words = self.cast_regs(Cast::ZExt, from, I32, x);
        Data::Regs(words.into_iter().map(|word| self.half_to_float(part, word)).collect())
    }

    pub fn floats_to_halves(&mut self, from: Type, x: &Data) -> Data {
        let part = self.layout(from).0;
        let words = self.regs(x).into_iter().map(|x| self.float_to_half(part, x)).collect();
        self.cast_vector(Cast::Trunc, from.as_int(), I16, &Data::Regs(words))
    }

    fn half_to_float(&mut self, ty: Type, x: Reg) -> Reg {
        let words = ty.as_int();
        let (magnitude, sign) = (self.binary(And, words, x, 0x7fff), self.binary(And, words, x, 0x8000));
        let is_special = self.compare(SLt, words, 0x7bff, magnitude);
        let further = self.binary(And, words, is_special, EXTRA_BIAS);
        let moved = self.binary(Shl, words, magnitude, EXTRA_BITS);
        let rebased = self.binary(Add, words, moved, EXTRA_BIAS);
        let normal = self.binary(Add, words, rebased, further);
        // A denormal has been given a leading one and half its worth. Undoing that lessens no other number.
        let doubled = self.binary(FAdd, ty, normal, normal);
        let denormal = self.binary(FSub, ty, doubled, LEAST_NORMAL);
        let (size, sign) = (self.binary(FMin, ty, normal, denormal), self.binary(Shl, words, sign, 16));
        self.binary(Or, words, size, sign)
    }

    fn float_to_half(&mut self, ty: Type, x: Reg) -> Reg {
        let words = ty.as_int();
        let size = self.unary(FAbs, ty, x);
        let size = self.binary(FMin, ty, size, 65536.0);
        let power = self.binary(And, words, size, 0xff << 23);
        let power = self.binary(FMax, ty, power, LEAST_NORMAL);
        // This float's last place is worth as much as the result's, so adding it does the rounding.
        let rounder = self.binary(Add, words, power, EXTRA_BITS << 23);
        let sum = self.binary(FAdd, ty, size, rounder);
        let digits = self.binary(Sub, words, sum, rounder);
        // The leading digit adds one to the exponent.
        let exponent = self.binary(Sub, words, power, EXTRA_BIAS + (1 << 23));
        let exponent = self.binary(LShr, words, exponent, EXTRA_BITS);
        let number = self.binary(Add, words, exponent, digits);

        // The minimum has made a NaN infinite, so only its fraction is missing.
        let payload = self.binary(LShr, words, x, EXTRA_BITS);
        let payload = self.binary(And, words, payload, 0x1ff);
        let (quiet, is_number) = (self.binary(Or, words, payload, 0x200), self.compare(FEq, ty, x, x));
        let fraction = self.select(words, is_number, 0, quiet);
        let high = self.binary(LShr, words, x, 16);
        let (unsigned, sign) = (self.binary(Or, words, number, fraction), self.binary(And, words, high, 0x8000));
        self.binary(Or, words, unsigned, sign)
    }
}
