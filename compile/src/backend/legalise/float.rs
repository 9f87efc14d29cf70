//! Floating-point operations on one register, for processors without rounding or fused instructions.

use davit_ir::Binary::*;
use davit_ir::Compare::{FEq, FLt};
use davit_ir::Scalar::{F32, F64, I32};
use davit_ir::Unary::{Ceil, FAbs, FNeg, Floor, RoughRecip, RoughRsqrt, RoundToEven, RoundToZero, Sqrt};
use davit_ir::{Cast, Type, Unary};
use davit_target::Operation;

use super::emit::{Emitter, view};
use super::lanes::Data;
use crate::backend::legal::{BLOCK_BYTES, Op, Reg, Regs, vector};

const FRACTION_BITS: u64 = 52;
const BIAS: u64 = 1023;

impl Emitter {
    pub fn unary(&mut self, op: Unary, ty: Type, x: Reg) -> Reg {
        match op {
            _ if !ty.scalar.is_float() => self.integer_unary(op, ty, x),
            FNeg | FAbs | Sqrt => self.push(Op::Unary(op), ty, &[x]),
            RoughRecip if !self.target.has(Operation::RoughReciprocal) => self.binary(FDiv, ty, 1.0, x),
            RoughRsqrt if !self.target.has(Operation::RoughReciprocal) => {
                let root = self.unary(Sqrt, ty, x);
                self.unary(RoughRecip, ty, root)
            }
            // The estimates for longer vectors have other bits.
            RoughRecip | RoughRsqrt if ty.bytes() as usize > 2 * BLOCK_BYTES => {
                let half = ty.with_lanes(ty.lanes / 2);
                let [low, high] = [x, self.upper_half(ty.bytes() as usize, x)].map(|x| self.unary(op, half, x));
                self.join(ty.bytes() as usize, low, high)
            }
            _ if self.target.has(Operation::Round) => self.push(Op::Unary(op), ty, &[x]),
            _ => self.on_vectors(ty, [x], |this, ty, [x]| this.round(op, ty, x)),
        }
    }

    pub fn fma(&mut self, ty: Type, args: [Reg; 3]) -> Reg {
        match ty.scalar {
            _ if self.target.has_fma() => self.push(Op::Fma, ty, &args),
            F32 => {
                self.on_vectors(ty, args, |this, vector, args| this.fma_32(vector.with_lanes(ty.lanes.max(2)), args))
            }
            _ => self.on_vectors(ty, args, Self::fma_64),
        }
    }

    /// Runs a sequence that needs masks, in the first lane if the operands are scalars.
    fn on_vectors<const N: usize>(
        &mut self,
        ty: Type,
        args: [Reg; N],
        sequence: impl FnOnce(&mut Self, Type, [Reg; N]) -> Reg,
    ) -> Reg {
        if ty.is_vector() {
            return sequence(self, ty, args);
        }
        let args = args.map(|arg| self.first_lane(ty.scalar, arg));
        let result = sequence(self, vector(ty.scalar, BLOCK_BYTES), args);
        self.extract(ty.scalar, result, 0)
    }

    fn round(&mut self, op: Unary, ty: Type, x: Reg) -> Reg {
        // From here up every number is whole, so adding it drops the fraction.
        let whole = 2f64.powi(if ty.scalar == F32 { 23 } else { 52 });
        let (size, sign) = (self.unary(FAbs, ty, x), self.binary(And, ty.as_int(), x, ty.scalar.sign_bit()));
        let is_small = self.compare(FLt, ty, size, whole);
        let offset = self.select(ty, is_small, whole, 0.0);
        let raised = self.binary(FAdd, ty, size, offset);
        let mut nearest = self.binary(FSub, ty, raised, offset);
        if matches!(op, Floor | Ceil) {
            nearest = self.binary(Or, ty.as_int(), nearest, sign);
        }
        let (less, greater, step) = match op {
            RoundToEven => return self.binary(Or, ty.as_int(), nearest, sign),
            RoundToZero => (size, nearest, FSub),
            Floor => (x, nearest, FSub),
            _ => (nearest, x, FAdd),
        };
        let overshot = self.compare(FLt, ty, less, greater);
        let excess = self.select(ty, overshot, 1.0, 0.0);
        let rounded = self.binary(step, ty, nearest, excess);
        self.binary(Or, ty.as_int(), rounded, sign)
    }

    /// The rounded sum and its exact error (Knuth).
    fn two_sum(&mut self, ty: Type, x: Reg, y: Reg) -> (Reg, Reg) {
        let sum = self.binary(FAdd, ty, x, y);
        let y_part = self.binary(FSub, ty, sum, x);
        let x_part = self.binary(FSub, ty, sum, y_part);
        let (x_error, y_error) = (self.binary(FSub, ty, x, x_part), self.binary(FSub, ty, y, y_part));
        (sum, self.binary(FAdd, ty, x_error, y_error))
    }

    /// The rounded product of doubles and its exact error (Dekker).
    fn two_product(&mut self, ty: Type, x: Reg, y: Reg) -> (Reg, Reg) {
        let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|x| {
            let raised = self.binary(FMul, ty, x, 2f64.powi(27) + 1.0);
            let excess = self.binary(FSub, ty, raised, x);
            let high = self.binary(FSub, ty, raised, excess);
            (high, self.binary(FSub, ty, x, high))
        });
        let (product, leading) = (self.binary(FMul, ty, x, y), self.binary(FMul, ty, x_high, y_high));
        let error = self.binary(FSub, ty, leading, product);
        let error = [(x_high, y_low), (x_low, y_high), (x_low, y_low)].into_iter().fold(error, |error, (x, y)| {
            let term = self.binary(FMul, ty, x, y);
            self.binary(FAdd, ty, error, term)
        });
        (product, error)
    }

    /// The sum of doubles, rounded to the odd neighbour when inexact, so that a later rounding is the only one.
    fn odd_sum(&mut self, ty: Type, x: Reg, y: Reg) -> Reg {
        let bits = ty.as_int();
        let (sum, error) = self.two_sum(ty, x, y);
        let size = self.unary(FAbs, ty, error);
        let is_inexact = self.compare(FLt, ty, 0.0, size);
        let signs = self.binary(Xor, bits, sum, error);
        let (too_large, sticky) = (self.binary(LShr, bits, signs, 63), self.binary(LShr, bits, is_inexact, 63));
        let too_large = self.binary(And, bits, too_large, sticky);
        let truncated = self.binary(Sub, bits, sum, too_large);
        self.binary(Or, bits, truncated, sticky)
    }

    fn fma_32(&mut self, ty: Type, args: [Reg; 3]) -> Reg {
        let doubles = ty.with_scalar(F64);
        let (part, count) = self.layout(doubles);
        let [x, y, z] = args.map(|arg| self.cast_regs(Cast::FloatToFloat, ty, F64, &Data::one(arg)));
        let sums = (0..count).map(|at| {
            let product = self.binary(FMul, part, x[at], y[at]);
            self.odd_sum(part, product, z[at])
        });
        let sums = Data::Regs(sums.collect());
        self.cast_regs(Cast::FloatToFloat, doubles, F32, &sums)[0]
    }

    fn fma_64(&mut self, ty: Type, [x, y, z]: [Reg; 3]) -> Reg {
        // Within these bounds nothing overflows, and no step gives a denormal, which the processor may be set to flush.
        let product = self.binary(FMul, ty, x, y);
        let [x_size, y_size, z_size, size] = [x, y, z, product].map(|reg| self.unary(FAbs, ty, reg));
        let sum = [y_size, z_size, size].into_iter().fold(x_size, |sum, size| self.binary(FAdd, ty, sum, size));
        let least_factor = self.binary(FMin, ty, x_size, y_size);
        let least = self.binary(FMin, ty, least_factor, size);
        let (is_small, is_large) =
            (self.compare(FLt, ty, sum, 2f64.powi(990)), self.compare(FLt, ty, 2f64.powi(-800), least));
        let is_zero = self.compare(FEq, ty, least_factor, 0.0);
        let is_safe = self.binary(Or, ty.as_int(), is_large, is_zero);
        let is_safe = self.binary(And, ty.as_int(), is_safe, is_small);
        // A denormal addend may decide a tie.
        let (is_tiny, is_some) = (self.compare(FLt, ty, z_size, f64::MIN_POSITIVE), self.compare(FLt, ty, 0.0, z_size));
        let is_denormal = self.binary(And, ty.as_int(), is_tiny, is_some);
        let is_safe = self.select(ty.as_int(), is_denormal, 0, is_safe);
        let all_safe = self.all(ty.as_int(), &[is_safe]);
        let join = self.add_sibling();
        let result = self.add_param(join, ty);
        let direct = |this: &mut Self| {
            let (high, low) = this.fused_pair(ty, x, y, z);
            // Only with no tail can the sum be a zero, whose sign it must keep.
            let negated = this.binary(FSub, ty, 0.0, low);
            Regs::from_slice(&[this.binary(FSub, ty, high, negated)])
        };
        self.either(all_safe, join, direct, |this| Regs::from_slice(&[this.scaled_fma(ty, x, y, z)]));
        result
    }

    /// Two doubles whose sum rounds as `x * y + z` does (Boldo and Melquiond).
    fn fused_pair(&mut self, ty: Type, x: Reg, y: Reg, z: Reg) -> (Reg, Reg) {
        let (product, product_error) = self.two_product(ty, x, y);
        let (sum, sum_error) = self.two_sum(ty, product, z);
        (sum, self.odd_sum(ty, product_error, sum_error))
    }

    /// A fraction of size 1 to 2, and an exponent.
    fn split_exponent(&mut self, ty: Type, x: Reg) -> (Reg, Reg) {
        let bits = ty.as_int();
        let size = self.unary(FAbs, ty, x);
        let is_denormal = self.compare(FLt, ty, size, f64::MIN_POSITIVE);
        let (scale, bias) =
            (self.select(ty, is_denormal, 2f64.powi(64), 1.0), self.select(bits, is_denormal, BIAS + 64, BIAS));
        let normal = self.binary(FMul, ty, x, scale);
        let field = self.binary(And, bits, normal, f64::INFINITY.to_bits());
        let (fraction, exponent) =
            (self.binary(Xor, bits, normal, field), self.binary(LShr, bits, field, FRACTION_BITS));
        (self.binary(Or, bits, fraction, 1f64.to_bits()), self.binary(Sub, bits, exponent, bias))
    }

    /// 2 to the power of the low half of each lane.
    fn power_of_two(&mut self, ty: Type, exponent: Reg) -> Reg {
        let biased = self.binary(Add, ty.as_int(), exponent, BIAS);
        self.binary(Shl, ty.as_int(), biased, FRACTION_BITS)
    }

    fn clamp_exponent(&mut self, ty: Type, exponent: Reg, limit: u64) -> Reg {
        let capped = self.binary(SMin, view(ty, I32), exponent, limit);
        self.binary(SMax, view(ty, I32), capped, limit.wrapping_neg())
    }

    /// `x * y + z` for any doubles: works on fractions, and puts the exponent back at the end.
    fn scaled_fma(&mut self, ty: Type, x: Reg, y: Reg, z: Reg) -> Reg {
        let bits = ty.as_int();
        let [(x_fraction, x_exponent), (y_fraction, y_exponent), (z_fraction, z_exponent)] =
            [x, y, z].map(|reg| self.split_exponent(ty, reg));
        let exponent = self.binary(Add, bits, x_exponent, y_exponent);
        let lead = self.binary(Sub, bits, z_exponent, exponent);
        let lead = self.clamp_exponent(ty, lead, 120);
        let lead = self.power_of_two(ty, lead);
        let addend = self.binary(FMul, ty, z_fraction, lead);
        let (high, low) = self.fused_pair(ty, x_fraction, y_fraction, addend);
        let (sum, error) = self.two_sum(ty, high, low);
        let general = self.scale_once(ty, sum, error, exponent);

        let [(x_finite, x_zero), (y_finite, y_zero), (z_finite, z_zero)] = [x, y, z].map(|reg| {
            let size = self.unary(FAbs, ty, reg);
            (self.compare(FLt, ty, size, f64::INFINITY), self.compare(FEq, ty, reg, 0.0))
        });
        let (product, product_matters) = (self.binary(FMul, ty, x, y), self.compare(FLt, ty, lead, 2f64.powi(60)));
        let plain = self.binary(FAdd, ty, product, z);
        // The sum is then `z`, flushed if denormals are.
        let result = self.select(ty, product_matters, general, plain);
        let result = self.select(ty, z_finite, result, z);
        let result = self.select(ty, z_zero, product, result);
        let (is_zero, is_finite) = (self.binary(Or, bits, x_zero, y_zero), self.binary(And, bits, x_finite, y_finite));
        let is_inexact = self.push(Op::AndNot, bits, &[is_zero, is_finite]);
        self.select(ty, is_inexact, result, plain)
    }

    /// `(sum + error) * 2^exponent`. A denormal result is rounded again, and `error` then breaks a tie.
    fn scale_once(&mut self, ty: Type, sum: Reg, error: Reg, exponent: Reg) -> Reg {
        let words = view(ty, I32);
        let exponent = self.clamp_exponent(ty, exponent, 1300);
        let first = self.binary(AShr, words, exponent, 1);
        let (second, inverse) = (self.binary(Sub, words, exponent, first), self.binary(Sub, words, first, exponent));
        let half_step = self.binary(Sub, words, inverse, BIAS + FRACTION_BITS);
        let [first, second, inverse, half_step] =
            [first, second, inverse, half_step].map(|reg| self.power_of_two(ty, reg));
        let exact = self.binary(FMul, ty, sum, first);
        let rounded = self.binary(FMul, ty, exact, second);
        let restored = self.binary(FMul, ty, rounded, inverse);
        let lost = self.binary(FSub, ty, exact, restored);
        let (size, agreement) = (self.unary(FAbs, ty, lost), self.binary(FMul, ty, lost, error));
        let (is_tie, is_beyond) = (self.compare(FEq, ty, size, half_step), self.compare(FLt, ty, 0.0, agreement));
        let is_wrong = self.binary(And, ty.as_int(), is_tie, is_beyond);
        let neighbour = self.binary(FAdd, ty, exact, lost);
        let corrected = self.binary(FMul, ty, neighbour, second);
        self.select(ty, is_wrong, corrected, rounded)
    }
}
