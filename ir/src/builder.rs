//! Shorthand for making instructions.

use crate::{Access, Binary, Cast, Compare, Function, Op, Scalar, Slot, SourcePosition, Type, Unary, Value, eval};

/// Anything that instructions can be appended to. The implementor decides where they go, and may simplify them.
pub trait Builder {
    fn function(&self) -> &Function;

    fn function_mut(&mut self) -> &mut Function;

    /// Appends an instruction, or gives a value that equals it.
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value;

    /// Gives a position to what `build` emits. One that is not known leaves the current position as it is.
    #[inline]
    fn at<T>(&mut self, position: SourcePosition, build: impl FnOnce(&mut Self) -> T) -> T
    where
        Self: Sized,
    {
        let outer = self.function_mut().enter_position(position);
        let result = build(self);
        self.function_mut().leave_position(outer);
        result
    }

    fn ty(&self, value: Value) -> Type {
        self.function().ty(value)
    }

    fn undef(&mut self, ty: Type) -> Value {
        self.function_mut().undef(ty)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function_mut().constant(ty, bits)
    }

    fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, eval::from_f64(ty.scalar, number))
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(x), &[x])
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(x), &[x, y])
    }

    /// `x op bits`, with `bits` in every lane.
    fn binary_const(&mut self, op: Binary, x: Value, bits: u64) -> Value {
        let y = self.constant(self.ty(x), bits);
        self.binary(op, x, y)
    }

    fn not(&mut self, x: Value) -> Value {
        self.binary_const(Binary::Xor, x, u64::MAX)
    }

    fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        self.emit(Op::Compare(op), self.ty(x).with_scalar(Scalar::Bool), &[x, y])
    }

    /// `x op bits`, with `bits` in every lane.
    fn compare_const(&mut self, op: Compare, x: Value, bits: u64) -> Value {
        let y = self.constant(self.ty(x), bits);
        self.compare(op, x, y)
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// Casts each lane. A cast to the same type is no instruction.
    fn cast(&mut self, op: Cast, to: Scalar, x: Value) -> Value {
        let from = self.ty(x);
        if from.scalar == to { x } else { self.emit(Op::Cast(op), from.with_scalar(to), &[x]) }
    }

    fn bitcast(&mut self, to: Type, x: Value) -> Value {
        if self.ty(x) == to { x } else { self.emit(Op::Cast(Cast::Bits), to, &[x]) }
    }

    /// Truncates or extends an integer.
    fn resize(&mut self, to: Scalar, signed: bool, x: Value) -> Value {
        let extend = if signed { Cast::SExt } else { Cast::ZExt };
        self.cast(if to.bits() < self.ty(x).scalar.bits() { Cast::Trunc } else { extend }, to, x)
    }

    /// C's conversion of any integer, or a `bool`, to a float.
    fn int_to_float(&mut self, to: Scalar, signed: bool, x: Value) -> Value {
        if self.ty(x).scalar.bits() < 32 {
            let wide = self.resize(Scalar::I32, signed, x);
            return self.cast(Cast::SIntToFloat, to, wide);
        }
        self.cast(if signed { Cast::SIntToFloat } else { Cast::UIntToFloat }, to, x)
    }

    /// C's conversion of a float to any integer.
    fn float_to_int(&mut self, to: Scalar, signed: bool, x: Value) -> Value {
        if to.bits() < 32 {
            let wide = self.cast(Cast::FloatToSInt, Scalar::I32, x);
            return self.cast(Cast::Trunc, to, wide);
        }
        let direct = self.cast(Cast::FloatToSInt, to, x);
        if signed {
            return direct;
        }
        let half_range = self.float(self.ty(x), to.sign_bit() as f64);
        let excess = self.binary(Binary::FSub, x, half_range);
        let excess = self.cast(Cast::FloatToSInt, to, excess);
        let upper = self.binary_const(Binary::Xor, excess, to.sign_bit());
        let is_upper = self.compare(Compare::FLe, half_range, x);
        self.select(is_upper, upper, direct)
    }

    /// The bits of the `half` that is nearest to an `f32` or an `f64`.
    fn float_to_half(&mut self, mut x: Value) -> Value {
        let ty = self.ty(x);
        if ty.scalar == Scalar::F64 {
            // The digits that an `f32` lacks only make it odd, so that the last rounding is the only one.
            const EXTRA: u64 = (1 << 29) - 1;
            let bits = self.bitcast(ty.as_int(), x);
            let extra = self.binary_const(Binary::And, bits, EXTRA);
            let carry = self.binary_const(Binary::Add, extra, EXTRA);
            let odd = self.binary(Binary::Or, bits, carry);
            let short = self.binary_const(Binary::And, odd, !EXTRA);
            let short = self.bitcast(ty, short);
            x = self.cast(Cast::FloatToFloat, Scalar::F32, short);
        }
        self.cast(Cast::FloatToHalf, Scalar::I16, x)
    }

    fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(self.ty(pointer).as_int(), bytes as u64);
        self.ptr_add(pointer, bytes)
    }

    fn splat(&mut self, lanes: u16, x: Value) -> Value {
        if lanes == 1 { x } else { self.emit(Op::Splat, self.ty(x).with_lanes(lanes), &[x]) }
    }

    /// Joins one or more scalars or vectors.
    fn concat(&mut self, parts: &[Value]) -> Value {
        if let &[only] = parts {
            return only;
        }
        let lanes = parts.iter().map(|&part| self.ty(part).lanes).sum();
        self.emit(Op::Concat, self.ty(parts[0]).with_lanes(lanes), parts)
    }

    /// One lane. A scalar is its own lane 0.
    fn extract(&mut self, x: Value, lane: u16) -> Value {
        self.slice(x, lane, 1)
    }

    fn slice(&mut self, x: Value, first: u16, lanes: u16) -> Value {
        let ty = self.ty(x);
        if ty.lanes == lanes { x } else { self.emit(Op::Extract(first), ty.with_lanes(lanes), &[x]) }
    }

    fn insert(&mut self, vector: Value, lane: u16, x: Value) -> Value {
        let ty = self.ty(vector);
        if ty.is_vector() { self.emit(Op::Insert(lane), ty, &[vector, x]) } else { x }
    }

    /// Picks one or more lanes from two vectors of one type.
    fn shuffle(&mut self, x: Value, y: Value, picks: &[u64]) -> Value {
        let ty = self.ty(x);
        if let &[pick] = picks {
            return self.extract([x, y][pick as usize / usize::from(ty.lanes)], pick as u16 % ty.lanes);
        }
        let list = self.function_mut().intern_list(picks);
        self.emit(Op::Shuffle(list), ty.with_lanes(picks.len() as u16), &[x, y])
    }

    fn slot_addr(&mut self, slot: Slot) -> Value {
        self.emit(Op::SlotAddr(slot), Type::PTR, &[])
    }

    fn load(&mut self, ty: Type, access: Access, pointer: Value) -> Value {
        self.emit(Op::Load(access), ty, &[pointer])
    }

    fn store(&mut self, access: Access, pointer: Value, value: Value) {
        self.emit(Op::Store(access), Type::VOID, &[pointer, value]);
    }
}
