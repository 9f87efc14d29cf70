//! Addresses, plain accesses, copies and atomics.

use davit_ir::Binary::{Add, Mul, Shl, Sub};
use davit_ir::Scalar::{I8, I64};
use davit_ir::{Access, Atomic, Compare, Ordering, Scalar, SlotData, Space, Type};

use super::emit::{Emitter, carrier, int, promote};
use super::lanes::{Byte, Data, bytes_of};
use crate::backend::legal::{BLOCK_BYTES, Memory, Op, Reg, vector};

/// Leaves room for a slot's offset, and for the bytes of one access.
const MAX_OFFSET: u64 = 1 << 29;
/// The most registers that a copy moves without a loop.
const UNROLLED_COPY: usize = 16;
/// An access that is neither volatile nor atomic.
pub const PLAIN: Access = Access::new(Space::Generic, false);

#[derive(Clone, Copy)]
pub struct Address {
    base: Reg,
    index: Reg,
    shift: u8,
    offset: i32,
    access: Access,
}

impl Address {
    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

/// The offsets and sizes, each a power of two, of the fewest accesses that cover `bytes`.
pub fn pieces(bytes: usize, largest: usize) -> impl Iterator<Item = (usize, usize)> {
    let piece = move |offset: usize| (offset < bytes).then(|| (offset, largest.min(1 << (bytes - offset).ilog2())));
    std::iter::successors(piece(0), move |&(offset, size)| piece(offset + size))
}

impl Emitter {
    /// Moves the constant terms of an `i64` that is to be shifted into `offset`.
    fn peel(&self, mut reg: Reg, shift: u8, offset: &mut i32) -> Reg {
        for _ in 0..2 {
            if let Some((rest, term)) = self.as_binary(reg, Add, I64)
                && let Some(term) = self.as_constant(term, Type::I64)
                && let sum = ((term << shift) as i64).wrapping_add((*offset).into())
                && sum.unsigned_abs() < MAX_OFFSET
            {
                (reg, *offset) = (rest, sum as i32);
            }
        }
        reg
    }

    pub fn address(&mut self, pointer: Reg, access: Access) -> Address {
        let mut offset = 0;
        let base = self.peel(pointer, 0, &mut offset);
        let plain = Address { base, index: self.constant(Type::I64, 0), shift: 0, offset, access };
        // A sum from another run may have been hoisted to save a register.
        let Some((base, index)) = self.as_binary(base, Add, I64).filter(|_| self.is_local(base)) else { return plain };
        let [base, mut index] = [base, index].map(|reg| self.peel(reg, 0, &mut offset));
        let mut shift = 0;
        if let Some((unscaled, count)) = self.as_binary(index, Shl, I64)
            && let Some(count @ 1..=3) = self.as_constant(count, Type::I64)
        {
            shift = count as u8;
            index = self.peel(unscaled, shift, &mut offset);
        }
        Address { base, index, shift, offset, access }
    }

    /// The address `base + index * scale`.
    pub fn element(&mut self, base: Reg, index: Reg, scale: u64, access: Access) -> Address {
        let bytes = self.binary(Mul, Type::I64, index, scale);
        let pointer = self.binary(Add, Type::I64, base, bytes);
        self.address(pointer, access)
    }

    /// Private memory of at least this size, which the next use of this method overwrites.
    pub fn scratch(&mut self, bytes: usize) -> Reg {
        let slot = *self.scratch.get_or_insert_with(|| self.code.slots.push(SlotData { bytes: 0, align: 16 }));
        let size = &mut self.code.slots[slot].bytes;
        *size = (bytes as u64).max(*size);
        self.push(Op::SlotAddr(slot), Type::I64, &[])
    }

    pub fn access(&mut self, op: fn(Memory) -> Op, ty: Type, bytes: usize, at: Address, rest: &[Reg]) -> Reg {
        let Access { volatile, atomic, .. } = at.access;
        let memory = Memory { offset: at.offset, shift: at.shift, bytes: bytes as u8, volatile, atomic };
        let mut args = [at.base, at.index, at.base, at.base];
        args[2..2 + rest.len()].copy_from_slice(rest);
        self.push(op(memory), ty, &args[..2 + rest.len()])
    }

    pub fn load_scalar(&mut self, lane: Scalar, at: Address) -> Reg {
        self.access(Op::Load, promote(lane), lane.bytes() as usize, at, &[])
    }

    pub fn store_scalar(&mut self, lane: Scalar, at: Address, x: Reg) {
        self.access(Op::Store, promote(lane), lane.bytes() as usize, at, &[x]);
    }

    /// Some of the bytes of `x` by a load of their own, if `x` is a load that nothing has overwritten.
    pub fn reload(&mut self, x: Reg, offset: usize, bytes: usize, ty: Type) -> Option<Reg> {
        let node = self.node(x);
        let Op::Load(memory) = node.op else { return None };
        let at = Address {
            base: node.args[0],
            index: node.args[1],
            shift: memory.shift,
            offset: memory.offset,
            access: PLAIN,
        };
        let is_within = offset + bytes <= memory.bytes.into();
        (is_within && self.is_fresh(x)).then(|| self.access(Op::Load, ty, bytes, at.plus(offset), &[]))
    }

    pub fn load(&mut self, ty: Type, at: Address) -> Data {
        if !ty.is_vector() {
            return Data::one(self.load_scalar(ty.scalar, at));
        }
        let (size, part) = (ty.bytes() as usize, self.layout(ty).0);
        let loads = pieces(size, part.bytes() as usize).map(|(offset, size)| {
            if size >= 4 {
                return (
                    self.access(Op::Load, vector(ty.scalar, size.max(BLOCK_BYTES)), size, at.plus(offset), &[]),
                    size,
                );
            }
            let scalar = self.load_scalar(carrier(size), at.plus(offset));
            (self.first_lane(carrier(size), scalar), size)
        });
        if (size % part.bytes() as usize).count_ones() <= 1 {
            return Data::Regs(loads.map(|(reg, _)| reg).collect());
        }
        Data::Bytes(loads.flat_map(|(reg, size)| bytes_of(reg, size)).collect())
    }

    pub fn store(&mut self, ty: Type, at: Address, data: &Data) {
        let (size, part) = (ty.bytes() as usize, self.layout(ty).0);
        match data {
            Data::Regs(regs) if !ty.is_vector() => self.store_scalar(ty.scalar, at, regs[0]),
            Data::Regs(regs) if ty.lanes.is_multiple_of(part.lanes) => self.store_regs(part, at, regs),
            _ => {
                let bytes = self.bytes(ty, data);
                self.store_bytes(at, &bytes[..size]);
            }
        }
    }

    /// Stores whole registers, end to end.
    pub fn store_regs(&mut self, part: Type, at: Address, regs: &[Reg]) {
        let size = part.bytes() as usize;
        for (index, &reg) in regs.iter().enumerate() {
            self.access(Op::Store, part, size, at.plus(index * size), &[reg]);
        }
    }

    pub fn store_bytes(&mut self, at: Address, bytes: &[Byte]) {
        for (offset, size) in pieces(bytes.len(), self.target.vector_bytes as usize) {
            let piece = &bytes[offset..offset + size];
            if size < BLOCK_BYTES {
                let scalar = self.scalar_from(carrier(size), piece);
                self.store_scalar(carrier(size), at.plus(offset), scalar);
            } else {
                let reg = self.assemble(piece);
                self.store_regs(vector(I8, size), at.plus(offset), &[reg]);
            }
        }
    }

    /// Copies without a loop, or clears if there is no source.
    pub fn copy_inline(&mut self, bytes: usize, to: Address, from: Option<Address>) {
        for (offset, size) in pieces(bytes, self.target.vector_bytes as usize) {
            let ty = if size < BLOCK_BYTES { promote(int(size)) } else { vector(I8, size) };
            let value = match from {
                Some(from) => self.access(Op::Load, ty, size, from.plus(offset), &[]),
                None => self.constant(ty, 0),
            };
            self.access(Op::Store, ty, size, to.plus(offset), &[value]);
        }
    }

    pub fn copy(&mut self, bytes: usize, to: Reg, from: Option<Reg>) {
        let register = self.target.vector_bytes as usize;
        let step = 4 * register;
        let looped = if bytes > UNROLLED_COPY * register { bytes / step * step } else { 0 };
        let copy_at = |this: &mut Self, offset: Reg, bytes: usize| {
            let (to, from) =
                (this.element(to, offset, 1, PLAIN), from.map(|from| this.element(from, offset, 1, PLAIN)));
            this.copy_inline(bytes, to, from);
        };
        let [zero, end] = [0, looped as u64].map(|offset| self.constant(Type::I64, offset));
        if looped > 0 {
            self.repeat_while(Type::I64, zero, |this, offset| {
                copy_at(this, offset, step);
                let next = this.binary(Add, Type::I64, offset, step as u64);
                (next, this.compare(Compare::Ne, Type::I64, next, end))
            });
        }
        copy_at(self, end, bytes - looped);
    }

    pub fn atomic(&mut self, op: Atomic, space: Space, ordering: Ordering, ty: Type, args: &[Reg]) -> Reg {
        let (pointer, operand) = (args[0], args[1]);
        let at = self.address(pointer, PLAIN);
        // One thread runs a whole work-group.
        if matches!(space, Space::Private | Space::Local) {
            let old = self.load_scalar(ty.scalar, at);
            let new = match op.binary() {
                Some(op) => self.binary(op, ty, old, operand),
                None if op == Atomic::Exchange => operand,
                None => {
                    let is_expected = self.compare(Compare::Eq, ty, old, operand);
                    self.select(ty, is_expected, args[2], old)
                }
            };
            self.store_scalar(ty.scalar, at, new);
            return old;
        }
        match op.binary() {
            None | Some(Add) => self.push(Op::Atomic(op, ordering), ty, args),
            Some(Sub) => {
                let negated = self.binary(Sub, ty, 0, operand);
                self.push(Op::Atomic(Atomic::Add, ordering), ty, &[pointer, negated])
            }
            Some(op) => {
                let guess = self.load_scalar(ty.scalar, at);
                self.repeat_while(ty, guess, |this, guess| {
                    let new = this.binary(op, ty, guess, operand);
                    let old = this.push(Op::Atomic(Atomic::CompareExchange, ordering), ty, &[pointer, guess, new]);
                    (old, this.compare(Compare::Ne, ty, old, guess))
                })
            }
        }
    }
}
