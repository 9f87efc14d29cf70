//! Integer arithmetic on one register.

use davit_ir::Binary::*;
use davit_ir::Compare::{Eq, SLt, ULe, ULt};
use davit_ir::Scalar::{F32, F64, I8, I16, I32, I64};
use davit_ir::eval::certain_lane;
use davit_ir::{Binary, Cast, Scalar, Type, Unary};
use davit_target::Operation;

use super::emit::{Emitter, Operand, int, promote, view};
use super::lanes::Data;
use crate::backend::legal::{Op, Reg, Regs};

const LOW_HALF: u64 = 0xffff_ffff;

fn is_signed(op: Binary) -> bool {
    matches!(op, SMulHi | SDiv | SRem | AShr | SMin | SMax)
}

impl Emitter {
    /// Whether the back end has this operation on vectors. Cranelift has its own sequences for some of them.
    fn is_native(&self, op: Binary, lane: Scalar) -> bool {
        match op {
            Add | Sub => true,
            AShr | SMin | SMax | UMin | UMax if lane == I64 && self.target.has(Operation::LongCompareAndShift) => true,
            Mul => matches!(lane, I16 | I32) || (lane == I64 && self.target.has(Operation::LongMultiply)),
            SMulHi | UMulHi => lane == I16 && self.target.has(Operation::ShortMultiplyHigh),
            Shl | LShr | AShr if lane == I16 => self.target.has(Operation::ShortShiftByLane),
            Shl | LShr => matches!(lane, I32 | I64) && self.target.has(Operation::ShiftByLane),
            AShr => lane == I32 && self.target.has(Operation::ShiftByLane),
            Rotl => matches!(lane, I32 | I64) && self.target.has(Operation::Rotate),
            SMin | SMax | UMin | UMax => lane != I64,
            _ => op.is_float(),
        }
    }

    pub fn binary(&mut self, op: Binary, ty: Type, x: impl Operand, y: impl Operand) -> Reg {
        let (x, y) = (x.reg(self, ty), y.reg(self, ty));
        self.binary_regs(op.wrapping(), ty, x, y)
    }

    fn binary_regs(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> Reg {
        let lane = ty.scalar;
        match (op, self.as_constant(x, ty), self.as_constant(y, ty)) {
            (_, Some(x), Some(y)) if let Some(bits) = certain_lane(davit_ir::Op::Binary(op), lane, lane, &[x, y]) => {
                self.constant(ty, bits)
            }
            (_, Some(_), None) if op.is_commutative() => self.binary_regs(op, ty, y, x),
            (Add | Sub | Or | Xor | Shl | LShr | AShr | Rotl, _, Some(0)) => x,
            (And | Mul, _, Some(0)) => y,
            (Sub, _, Some(y)) => self.binary(Add, ty, x, y.wrapping_neg()),
            (Mul, _, Some(y)) if y.is_power_of_two() => self.binary(Shl, ty, x, u64::from(y.ilog2())),
            _ if !ty.is_vector() && matches!(lane, I8 | I16) => self.narrow_binary(op, lane, x, y),
            (Add, ..) if let Some(sum) = self.dot_product(ty, x, y) => sum,
            (And | Or | Xor, ..) => self.bitwise(op, ty, x, y),
            (SDiv | UDiv | SRem | URem, ..) => self.divide(op, ty, x, y),
            (Rotl, ..) if ty.is_vector() => self.rotate(ty, x, y),
            (Shl | LShr | AShr, ..) if ty.is_vector() => self.shift(op, ty, x, y),
            (Mul, ..) if ty.is_vector() && lane == I64 => self.multiply_64(ty, x, y),
            _ if ty.is_vector() && self.is_native(op, lane) => self.push(Op::Binary(op), ty, &[x, y]),
            (SMin | SMax | UMin | UMax, ..) => {
                let is_less = self.compare(if is_signed(op) { SLt } else { ULt }, ty, x, y);
                let (if_less, otherwise) = if matches!(op, SMin | UMin) { (x, y) } else { (y, x) };
                self.select(ty, is_less, if_less, otherwise)
            }
            (SMulHi | UMulHi, ..) if ty != Type::I64 => self.multiply_high(op, ty, x, y),
            (Mul, ..) if ty.is_vector() => self.in_double_lanes(op, ty, x, y),
            _ => self.push(Op::Binary(op), ty, &[x, y]),
        }
    }

    /// On 8 or 16 bits of a register whose other bits are undefined.
    fn narrow_binary(&mut self, op: Binary, lane: Scalar, x: Reg, y: Reg) -> Reg {
        match op {
            Add | Sub | Mul | And | Or | Xor => self.binary(op, Type::I32, x, y),
            Rotl => self.rotate(lane.into(), x, y),
            SMulHi | UMulHi => self.multiply_high(op, lane.into(), x, y),
            Shl | LShr | AShr => {
                let x = if op == Shl { x } else { self.widen(lane, is_signed(op), x) };
                let count = self.binary(And, Type::I32, y, u64::from(lane.bits() - 1));
                self.binary(op, Type::I32, x, count)
            }
            _ => {
                let [x, y] = [x, y].map(|reg| self.widen(lane, is_signed(op), reg));
                self.binary(op, Type::I32, x, y)
            }
        }
    }

    /// Applies `each` to the lanes of the operands, as scalars.
    fn lane_by_lane(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> Reg {
        let results: Regs = (0..usize::from(ty.lanes))
            .map(|at| {
                let [x, y] = [x, y].map(|reg| self.extract(ty.scalar, reg, at));
                self.binary(op, ty.lane(), x, y)
            })
            .collect();
        self.build(ty.scalar, &results)
    }

    /// The low or high half of each lane that is twice as wide, extended to fill it.
    fn half_lanes(&mut self, double: Type, signed: bool, high: bool, x: Reg) -> Reg {
        let bits = u64::from(double.scalar.bits() / 2);
        if !high && !signed {
            return self.binary(And, double, x, (1 << bits) - 1);
        }
        let x = if high { x } else { self.binary(Shl, double, x, bits) };
        self.binary(if signed { AShr } else { LShr }, double, x, bits)
    }

    /// A multiplication or division of even lanes and then odd ones, in lanes twice as wide.
    fn in_double_lanes(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> Reg {
        let bits = u64::from(ty.scalar.bits());
        let double = view(ty, int(bits as usize / 4));
        let is_high = matches!(op, SMulHi | UMulHi);
        let [even, odd] = [false, true].map(|odd| {
            if op == Mul && !odd {
                return self.binary(Mul, double, x, y);
            }
            let [x, y] = [x, y].map(|reg| self.half_lanes(double, is_signed(op), odd, reg));
            self.binary(if is_high { Mul } else { op }, double, x, y)
        });
        let even = self.half_lanes(double, false, is_high, even);
        let odd =
            if is_high { self.binary(And, double, odd, u64::MAX << bits) } else { self.binary(Shl, double, odd, bits) };
        self.binary(Or, double, even, odd)
    }

    fn multiply_halves(&mut self, ty: Type, signed: bool, x: Reg, y: Reg) -> Reg {
        let [x, y] = [x, y].map(|reg| match self.as_binary(reg, And, I64) {
            Some((whole, mask)) if self.as_constant(mask, ty) == Some(LOW_HALF) => whole,
            _ => reg,
        });
        self.push(Op::MulHalves { signed }, ty, &[x, y])
    }

    /// Whether each 64-bit lane is known to be its low half, extended.
    fn fits_32(&self, ty: Type, signed: bool, x: Reg) -> bool {
        let node = self.node(x);
        let fits = |bits: u64| if signed { I32.signed(bits) as u64 == bits } else { bits <= LOW_HALF };
        match node.op {
            Op::Const(bits) => fits(bits),
            Op::Extend { from, signed: is_signed } if node.ty.scalar == I64 => {
                is_signed == signed || (signed && from != I32)
            }
            Op::Splat if node.ty.scalar == I64 => self.fits_32(ty, signed, node.args[0]),
            Op::Binary(And) if node.ty.is_vector() => !signed && self.as_constant(node.args[1], ty).is_some_and(fits),
            Op::Shift(LShr) if node.ty.scalar == I64 => {
                !signed && self.as_constant(node.args[1], Type::I32) >= Some(32)
            }
            _ => false,
        }
    }

    fn multiply_64(&mut self, ty: Type, x: Reg, y: Reg) -> Reg {
        for signed in [false, true] {
            if self.fits_32(ty, signed, x)
                && self.fits_32(ty, signed, y)
                && (!signed || self.target.has(Operation::SignedWideningMultiply))
            {
                return self.multiply_halves(ty, signed, x, y);
            }
        }
        if self.is_native(Mul, I64) {
            return self.push(Op::Binary(Mul), ty, &[x, y]);
        }
        let mut cross = self.constant(ty, 0);
        for (x, y) in [(x, y), (y, x)] {
            if !self.fits_32(ty, false, x) {
                let high = self.binary(LShr, ty, x, 32);
                let product = self.multiply_halves(ty, false, high, y);
                cross = self.binary(Add, ty, cross, product);
            }
        }
        let (cross, low) = (self.binary(Shl, ty, cross, 32), self.multiply_halves(ty, false, x, y));
        self.binary(Add, ty, low, cross)
    }

    fn multiply_high(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> Reg {
        let signed = is_signed(op);
        match ty.scalar {
            lane if !ty.is_vector() => {
                let [x, y] = [x, y].map(|reg| self.extend(lane, signed, I64, reg));
                let product = self.binary(Mul, Type::I64, x, y);
                self.binary(LShr, Type::I64, product, u64::from(lane.bits()))
            }
            I8 | I16 => self.in_double_lanes(op, ty, x, y),
            I32 if !signed || self.target.has(Operation::SignedWideningMultiply) => {
                let double = view(ty, I64);
                let [odd_x, odd_y] = [x, y].map(|reg| self.binary(LShr, double, reg, 32));
                let products = [(x, y), (odd_x, odd_y)].map(|(x, y)| self.multiply_halves(double, signed, x, y));
                let bytes = (0..ty.bytes() as u8).map(|at| Some((products[usize::from(at / 4 % 2)], at | 4)));
                self.assemble(&bytes.collect::<Vec<_>>())
            }
            _ if signed => {
                let unsigned = self.binary(UMulHi, ty, x, y);
                [(x, y), (y, x)].into_iter().fold(unsigned, |high, (x, y)| {
                    let is_negative = self.compare(SLt, ty, x, 0);
                    let excess = self.where_active(ty, is_negative, y);
                    self.binary(Sub, ty, high, excess)
                })
            }
            _ => self.multiply_high_64(ty, x, y),
        }
    }

    fn multiply_high_64(&mut self, ty: Type, x: Reg, y: Reg) -> Reg {
        let [high_x, high_y] = [x, y].map(|reg| self.binary(LShr, ty, reg, 32));
        let pairs = [(x, y), (high_x, y), (x, high_y), (high_x, high_y)];
        let [low, first, second, high] = pairs.map(|(x, y)| self.multiply_halves(ty, false, x, y));
        let mut add_half = |sum, high, x| {
            let half = self.half_lanes(ty, false, high, x);
            self.binary(Add, ty, sum, half)
        };
        let first = add_half(first, true, low);
        let second = add_half(second, false, first);
        let high = add_half(high, true, first);
        add_half(high, true, second)
    }

    fn divide(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> Reg {
        match ty.scalar {
            _ if !ty.is_vector() => {
                let y = self.safe_divisor(is_signed(op), ty, x, y);
                return self.push(Op::Binary(op), ty, &[x, y]);
            }
            I8 | I16 => return self.in_double_lanes(op, ty, x, y),
            I64 => return self.lane_by_lane(op, ty, x, y),
            _ => {}
        }
        let is_zero = self.compare(Eq, ty, y, 0);
        let y =
            if self.has_mask_registers() { self.select(ty, is_zero, 1, y) } else { self.binary(Sub, ty, y, is_zero) };
        // A double's quotient never rounds up to the next integer.
        let (to_double, doubles) =
            (if is_signed(op) { Cast::SIntToFloat } else { Cast::UIntToFloat }, ty.with_scalar(F64));
        let [xs, ys] = [x, y].map(|reg| self.cast_regs(to_double, ty, F64, &Data::one(reg)));
        let part = self.layout(doubles).0;
        let quotients = xs.iter().zip(&ys).map(|(&x, &y)| self.binary(FDiv, part, x, y)).collect();
        let mut quotient = self.cast_regs(Cast::FloatToSInt, doubles, I32, &Data::Regs(quotients))[0];
        if !is_signed(op) {
            let is_one = self.compare(Eq, ty, y, 1);
            quotient = self.select(ty, is_one, x, quotient);
        }
        if matches!(op, SDiv | UDiv) {
            return quotient;
        }
        let multiple = self.binary(Mul, ty, quotient, y);
        self.binary(Sub, ty, x, multiple)
    }

    /// 1 where the processor would raise a signal, which gives the IR's result.
    fn safe_divisor(&mut self, signed: bool, ty: Type, x: Reg, y: Reg) -> Reg {
        if self.as_constant(y, ty).is_some_and(|y| y != 0 && y != ty.scalar.ones()) {
            return y;
        }
        let is_zero = self.compare(ULe, ty, y, 0);
        let y = self.select(ty, is_zero, 1, y);
        if !signed {
            return y;
        }
        let (unless_least, unless_minus_one) =
            (self.binary(Xor, ty, x, ty.scalar.sign_bit()), self.binary(Add, ty, y, 1));
        let either = self.binary(Or, ty, unless_least, unless_minus_one);
        let overflows = self.compare(Eq, ty, either, 0);
        self.select(ty, overflows, 1, y)
    }

    /// The scalar that is in every lane.
    fn as_uniform(&mut self, ty: Type, x: Reg) -> Option<Reg> {
        let node = self.node(x);
        if node.op == Op::Splat && node.ty.scalar == ty.scalar {
            return Some(node.args[0]);
        }
        self.as_constant(x, ty).map(|bits| self.constant(ty.lane(), bits))
    }

    fn shift(&mut self, op: Binary, ty: Type, x: Reg, counts: Reg) -> Reg {
        let (lane, last) = (ty.scalar, u64::from(ty.scalar.bits() - 1));
        let is_native = self.is_native(op, lane);
        if op == AShr && matches!(lane, I8 | I64) && !is_native {
            let is_negative = self.compare(SLt, ty, x, 0);
            let is_negative = self.spread(ty, is_negative);
            if self.as_constant(counts, ty) == Some(last) {
                return is_negative;
            }
            let positive = self.binary(Xor, ty, x, is_negative);
            let shifted = self.binary(LShr, ty, positive, counts);
            return self.binary(Xor, ty, shifted, is_negative);
        }
        let uniform =
            if is_native && self.as_constant(counts, ty).is_none() { None } else { self.as_uniform(ty, counts) };
        if let Some(count) = uniform {
            let count = self.binary(And, Type::I32, count, last);
            if lane != I8 {
                return self.push(Op::Shift(op), ty, &[x, count]);
            }
            let shifted = self.push(Op::Shift(op), view(ty, I16), &[x, count]);
            let kept = self.binary(op, Type::I32, 0xff, count);
            let kept = self.splat(ty, kept);
            return self.binary(And, ty, shifted, kept);
        }
        match lane {
            _ if is_native => {
                let counts = self.binary(And, ty, counts, last);
                self.push(Op::Binary(op), ty, &[x, counts])
            }
            I64 => self.lane_by_lane(op, ty, x, counts),
            I32 if op == Shl => {
                let counts = self.binary(And, ty, counts, last);
                let exponents = self.binary(Shl, ty, counts, 23);
                let powers = self.binary(Add, ty, exponents, u64::from(1f32.to_bits()));
                let powers = self.push(Op::Convert(view(ty, F32)), ty, &[powers]);
                self.binary(Mul, ty, x, powers)
            }
            _ => (0..lane.bits().ilog2()).map(|bit| 1u64 << bit).fold(x, |x, step| {
                let bit = self.binary(And, ty, counts, step);
                let (is_set, shifted) = (self.compare(Eq, ty, bit, step), self.binary(op, ty, x, step));
                self.select(ty, is_set, shifted, x)
            }),
        }
    }

    fn rotate(&mut self, ty: Type, x: Reg, counts: Reg) -> Reg {
        let size = ty.scalar.bytes() as u8;
        if let Some(count) = self.as_constant(counts, ty)
            && count % 8 == 0
            && ty.is_vector()
            && self.target.has(Operation::ByteShuffle)
            && !(self.has_mask_registers() && self.is_native(Rotl, ty.scalar))
        {
            let pick = |at: u8| at & !(size - 1) | at.wrapping_sub((count / 8) as u8) & (size - 1);
            return self.assemble(&(0..ty.bytes() as u8).map(|at| Some((x, pick(at)))).collect::<Vec<_>>());
        }
        if ty.is_vector() && self.is_native(Rotl, ty.scalar) {
            let Some(count) = self.as_constant(counts, ty) else {
                return self.push(Op::Binary(Rotl), ty, &[x, counts]);
            };
            let count = self.constant(Type::I32, count % u64::from(ty.scalar.bits()));
            return self.push(Op::Shift(Rotl), ty, &[x, count]);
        }
        let back = match self.as_uniform(ty, counts) {
            Some(count) if ty.is_vector() => {
                let back = self.binary(Sub, ty.lane(), 0, count);
                self.splat(ty, back)
            }
            _ => self.binary(Sub, ty, 0, counts),
        };
        let (left, right) = (self.binary(Shl, ty, x, counts), self.binary(LShr, ty, x, back));
        self.binary(Or, ty, left, right)
    }

    pub fn integer_unary(&mut self, op: Unary, ty: Type, x: Reg) -> Reg {
        let (lane, bits) = (ty.scalar, u64::from(ty.scalar.bits()));
        let has_clz = bits >= 32 && self.target.has(Operation::LeadingZeros);
        let is_native = match op {
            Unary::Abs => lane != I64 || self.target.has(Operation::LongAbs),
            Unary::Clz => has_clz,
            _ => op == Unary::Popcount && self.target.has(Operation::Popcount),
        };
        match op {
            _ if ty.is_vector() && is_native => self.push(Op::Unary(op), ty, &[x]),
            Unary::Abs => {
                let sign = self.binary(AShr, ty, x, bits - 1);
                let flipped = self.binary(Xor, ty, x, sign);
                self.binary(Sub, ty, flipped, sign)
            }
            _ if !ty.is_vector() => {
                let wide = promote(lane);
                let x = if op == Unary::Ctz && wide != ty {
                    self.binary(Or, wide, x, 1 << bits)
                } else {
                    self.widen(lane, false, x)
                };
                let count = self.push(Op::Unary(op), wide, &[x]);
                self.binary(Sub, wide, count, if op == Unary::Clz { u64::from(wide.scalar.bits()) - bits } else { 0 })
            }
            Unary::Clz if lane == I32 => self.leading_zeros_32(ty, x),
            Unary::Clz => {
                let smeared = (0..bits.ilog2()).fold(x, |x, step| {
                    let shifted = self.binary(LShr, ty, x, 1 << step);
                    self.binary(Or, ty, x, shifted)
                });
                let zeros = self.not(ty, smeared);
                self.integer_unary(Unary::Popcount, ty, zeros)
            }
            Unary::Ctz => {
                let less = self.binary(Sub, ty, x, 1);
                let zeros = self.push(Op::AndNot, ty, &[x, less]);
                if has_clz {
                    let others = self.integer_unary(Unary::Clz, ty, zeros);
                    return self.binary(Sub, ty, bits, others);
                }
                self.integer_unary(Unary::Popcount, ty, zeros)
            }
            _ => self.popcount(ty, x),
        }
    }

    /// Reads the exponent of the number as a float.
    fn leading_zeros_32(&mut self, ty: Type, x: Reg) -> Reg {
        // With the bit below the leading one clear, the conversion cannot round up to a power of two.
        let below = self.binary(LShr, ty, x, 1);
        let sparse = self.push(Op::AndNot, ty, &[below, x]);
        let float = self.push(Op::Convert(ty), view(ty, F32), &[sparse]);
        let exponent = self.binary(LShr, ty, float, 23);
        let zeros = self.binary(Sub, ty, 127 + 31, exponent);
        // A negative number gives less than 0, and zero more than 32. Both halves of a lane clamp rightly.
        let zeros = self.binary(SMax, view(ty, I16), zeros, 0);
        self.binary(SMin, view(ty, I16), zeros, 32)
    }

    fn popcount(&mut self, ty: Type, x: Reg) -> Reg {
        let words = view(ty, I32);
        let halves = |this: &mut Self, x: Reg, step: u64, mask: u64| {
            let shifted = this.binary(LShr, words, x, step);
            [x, shifted].map(|reg| this.binary(And, words, reg, mask))
        };
        let in_bytes = if self.target.has(Operation::ByteShuffle) {
            let counts = self.table(&Vec::from_iter((0..ty.bytes()).map(|at| (at % 16).count_ones() as u8)));
            let nibbles = halves(self, x, 4, 0x0f0f_0f0f);
            let [low, high] = nibbles.map(|picks| self.push(Op::PickBytes, view(ty, I8), &[counts, picks]));
            self.binary(Add, words, low, high)
        } else {
            [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)].into_iter().fold(x, |x, (step, mask)| {
                let [low, high] = halves(self, x, step, mask);
                self.binary(Add, words, low, high)
            })
        };
        let sums = (3..ty.scalar.bits().ilog2()).fold(in_bytes, |x, step| {
            let shifted = self.binary(LShr, ty, x, 1 << step);
            self.binary(Add, ty, x, shifted)
        });
        self.binary(And, ty, sums, 0xff)
    }
}
