//! Conversions between types of lanes.

use davit_ir::Binary::{AShr, And, FAdd, FMul, FSub, LShr, Or, Shl, Sub, Xor};
use davit_ir::Cast::{
    Bits, FloatToFloat, FloatToHalf, FloatToSInt, HalfToFloat, SExt, SIntToFloat, Trunc, UIntToFloat, ZExt,
};
use davit_ir::Scalar::{Bool, F32, F64, I8, I16, I32, I64};
use davit_ir::{Cast, Compare, Scalar, Type};
use davit_target::Operation;

use super::emit::{Emitter, promote, view};
use super::lanes::{Byte, Data};
use crate::backend::legal::{BLOCK_BYTES, Op, Reg, Regs, vector};

impl Emitter {
    /// Makes the whole register of a narrow scalar valid.
    pub fn widen(&mut self, lane: Scalar, signed: bool, x: Reg) -> Reg {
        if matches!(lane, I8 | I16) { self.extend(lane, signed, I32, x) } else { x }
    }

    /// Extends a scalar.
    pub fn extend(&mut self, mut from: Scalar, signed: bool, to: Scalar, x: Reg) -> Reg {
        let to = promote(to);
        if let Some(bits) = self.as_constant(x, from.into()) {
            return self.constant(to, if signed { from.signed(bits) as u64 } else { bits });
        }
        if from == Bool && signed {
            let one = self.extend(from, false, to.scalar, x);
            return self.binary(Sub, to, 0, one);
        }
        if !signed && matches!(self.node(x).op, Op::Load(memory) if u32::from(memory.bytes) <= from.bytes()) {
            from = promote(from).scalar;
        }
        if from == to.scalar { x } else { self.push(Op::Extend { from, signed }, to, &[x]) }
    }

    pub fn cast_scalar(&mut self, op: Cast, from: Scalar, to: Scalar, x: Reg) -> Reg {
        match op {
            Trunc => x,
            ZExt | SExt => self.extend(from, op == SExt, to, x),
            Bits if from.is_float() == to.is_float() => x,
            Bits => match self.as_constant(x, from.into()) {
                Some(bits) => self.constant(to.into(), bits),
                None => self.push(Op::Bits, to.into(), &[x]),
            },
            UIntToFloat if from == I32 => {
                let wide = self.extend(I32, false, I64, x);
                self.cast_scalar(SIntToFloat, I64, to, wide)
            }
            UIntToFloat => {
                // A large number is halved, keeping its last bit for the rounding.
                let (half, odd) = (self.binary(LShr, Type::I64, x, 1), self.binary(And, Type::I64, x, 1));
                let (half, is_large) =
                    (self.binary(Or, Type::I64, half, odd), self.compare(Compare::SLt, Type::I64, x, 0));
                let positive = self.select(Type::I64, is_large, half, x);
                let float = self.cast_scalar(SIntToFloat, I64, to, positive);
                let scale = self.select(to.into(), is_large, 2.0, 1.0);
                self.binary(FMul, to.into(), float, scale)
            }
            HalfToFloat | FloatToHalf => {
                let x = Data::one(self.first_lane(from, x));
                let lanes = self.cast_vector(op, Type::new(from, 2), to, &x);
                let bytes = self.bytes(Type::new(to, 2), &lanes);
                self.scalar_from(to, &bytes[..to.bytes() as usize])
            }
            SIntToFloat | FloatToSInt | FloatToFloat => self.push(Op::Convert(from.into()), to.into(), &[x]),
        }
    }

    pub fn cast_regs(&mut self, op: Cast, from: Type, to: Scalar, x: &Data) -> Regs {
        let result = self.cast_vector(op, from, to, x);
        self.regs(&result)
    }

    /// Casts each lane of a vector of any size.
    pub fn cast_vector(&mut self, op: Cast, from: Type, to: Scalar, x: &Data) -> Data {
        let (from_size, to_size) = (from.scalar.bytes() as usize, to.bytes() as usize);
        let result = from.with_scalar(to);
        match (op, from.scalar, to) {
            (Bits, ..) => x.clone(),
            (HalfToFloat, ..) if !self.target.has(Operation::HalfConversion) => self.halves_to_floats(from, x),
            (FloatToHalf, ..) if !self.target.has(Operation::HalfConversion) => self.floats_to_halves(from, x),
            (Trunc, ..) => {
                Data::Bytes(self.bytes(from, x).chunks(from_size).flat_map(|lane| &lane[..to_size]).copied().collect())
            }
            (ZExt | SExt, ..) => {
                self.widening(from, to, x, |this, part, bytes| this.extend_lanes(from.scalar, op == SExt, part, bytes))
            }
            (FloatToSInt, _, I64) | (_, I64, F32) if !self.converts_natively(op, from.scalar, to) => {
                let bytes = self.bytes(from, x);
                let lanes = bytes.chunks(from_size).map(|lane| {
                    let lane = self.scalar_from(from.scalar, lane);
                    self.cast_scalar(op, from.scalar, to, lane)
                });
                let lanes: Regs = lanes.collect();
                self.build_all(to, &lanes)
            }
            _ if from_size == to_size => {
                let part = self.layout(from).0;
                Data::Regs(self.regs(x).into_iter().map(|x| self.convert(op, part, view(part, to), x)).collect())
            }
            _ if from_size < to_size => self.widening(from, to, x, |this, part, bytes| {
                let x = this.assemble(bytes);
                this.convert(op, vector(from.scalar, this.part_bytes(bytes.len())), part, x)
            }),
            _ => {
                let part = self.layout(from).0;
                let half = part.bytes() as usize / 2;
                let narrow = vector(to, half.max(BLOCK_BYTES));
                let halves: Regs = self.regs(x).into_iter().map(|x| self.convert(op, part, narrow, x)).collect();
                let bytes = halves.into_iter().flat_map(|reg| (0..half as u8).map(move |at| Some((reg, at))));
                Data::Bytes(bytes.take(result.bytes() as usize).collect())
            }
        }
    }

    /// Makes each register of a wider vector from the bytes of its share of lanes.
    fn widening(
        &mut self,
        from: Type,
        to: Scalar,
        x: &Data,
        mut each: impl FnMut(&mut Self, Type, &[Byte]) -> Reg,
    ) -> Data {
        let part = self.layout(from.with_scalar(to)).0;
        let share = from.with_lanes(part.lanes).bytes() as usize;
        Data::Regs(self.bytes(from, x).chunks(share).map(|bytes| each(self, part, bytes)).collect())
    }

    fn extend_lanes(&mut self, from: Scalar, signed: bool, ty: Type, bytes: &[Byte]) -> Reg {
        let (from_size, to_size) = (from.bytes() as usize, ty.scalar.bytes() as usize);
        // Lanes that were truncated, or are the fields of records, may lie within their new lanes already.
        if let Some((source, first)) = bytes[0]
            && usize::from(first) + from_size <= to_size
            && !(signed && ty.scalar == I64)
            && (0..bytes.len())
                .all(|at| bytes[at] == Some((source, first + (at / from_size * to_size + at % from_size) as u8)))
        {
            let (below, unused) = (u64::from(first) * 8, u64::from(ty.scalar.bits() - from.bits()));
            if signed {
                let raised = self.binary(Shl, ty, source, unused - below);
                return self.binary(AShr, ty, raised, unused);
            }
            let lowered = self.binary(LShr, ty, source, below);
            return if below == unused { lowered } else { self.binary(And, ty, lowered, from.ones()) };
        }
        let x = self.assemble(bytes);
        self.push(Op::Extend { from, signed }, ty, &[x])
    }

    /// Whether one instruction does so, where the integers are unsigned or have 64 bits.
    fn converts_natively(&self, op: Cast, from: Scalar, to: Scalar) -> bool {
        let sizes = if from.bytes() == to.bytes() { Operation::SameSizeConversion } else { Operation::AnyConversion };
        self.target.has(sizes) && (op != UIntToFloat || self.target.has(Operation::UnsignedConversion))
    }

    /// Converts one register.
    fn convert(&mut self, op: Cast, from: Type, to: Type, x: Reg) -> Reg {
        let is_native = self.converts_natively(op, from.scalar, to.scalar);
        match (op, from.scalar, to.scalar) {
            (UIntToFloat, ..) if is_native => self.push(Op::ConvertUnsigned(from), to, &[x]),
            (_, I64, _) if !is_native => {
                // Each half becomes the fraction of a double, whose leading bit is then taken away.
                let bias = if op == SIntToFloat { I32.sign_bit() } else { 0 };
                let (high, low) = (self.binary(LShr, from, x, 32), self.binary(And, from, x, I32.ones()));
                let high = self.binary(Xor, from, high, 2f64.powi(84).to_bits() | bias);
                let low = self.binary(Or, from, low, 2f64.powi(52).to_bits());
                let high = self.binary(FSub, to, high, 2f64.powi(84) + 2f64.powi(52) + (bias << 32) as f64);
                self.binary(FAdd, to, high, low)
            }
            (UIntToFloat, _, F64) => {
                let centred = self.binary(Xor, from, x, I32.sign_bit());
                let centred = self.convert(SIntToFloat, from, to, centred);
                self.binary(FAdd, to, centred, 2f64.powi(31))
            }
            (UIntToFloat, ..) if !self.is_positive(from, x) => {
                let halves = [self.binary(LShr, from, x, 16), self.binary(And, from, x, 0xffff)];
                let [high, low] = halves.map(|half| self.convert(SIntToFloat, from, to, half));
                let high = self.binary(FMul, to, high, 65536.0);
                self.binary(FAdd, to, high, low)
            }
            _ => self.push(Op::Convert(from), to, &[x]),
        }
    }

    /// Whether the sign bit of every lane is known to be clear.
    fn is_positive(&self, ty: Type, x: Reg) -> bool {
        let node = self.node(x);
        match node.op {
            Op::Extend { signed, .. } => !signed && node.ty.scalar == ty.scalar,
            Op::Shift(LShr) => node.ty.scalar == ty.scalar && self.as_constant(node.args[1], Type::I32) > Some(0),
            Op::Binary(And) => self.as_constant(node.args[1], ty).is_some_and(|mask| mask < ty.scalar.sign_bit()),
            _ => false,
        }
    }
}
