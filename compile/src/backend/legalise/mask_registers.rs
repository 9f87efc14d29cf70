//! Masks in registers of their own. Where a target has none, each of these gives the same for masks in lanes.

use davit_ir::Binary::{And, LShr, Or, Shl};
use davit_ir::Scalar::{Bool, I32, I64};
use davit_ir::{Binary, Scalar, Type};
use davit_target::Masks;

use super::emit::{ANY_MASK, Emitter, Operand};
use crate::backend::legal::{Node, Op, Reg, Regs};

/// No instruction works on fewer of a mask register's bits.
const LEAST_LANES: u16 = 8;

impl Emitter {
    pub fn has_mask_registers(&self) -> bool {
        self.target.masks == Masks::Registers
    }

    /// The type of a mask for one register of this type.
    pub fn mask_type(&self, part: Type) -> Type {
        if self.has_mask_registers() { part.with_scalar(Bool) } else { part.as_int() }
    }

    /// A mask whose every lane is one `bool`.
    pub fn splat_mask(&mut self, part: Type, flag: Reg) -> Reg {
        if !self.has_mask_registers() {
            let all = self.extend(Bool, true, part.scalar, flag);
            return self.splat(part, all);
        }
        let all = self.extend(Bool, true, if part.lanes > 32 { I64 } else { I32 }, flag);
        self.mask_of_bits(part, all)
    }

    /// Lanes of all ones where the mask is active, and of zeros elsewhere.
    pub fn spread(&mut self, part: Type, mask: Reg) -> Reg {
        self.where_active(part.as_int(), mask, u64::MAX)
    }

    /// `x` where the mask is active, and zeros elsewhere.
    pub fn where_active(&mut self, part: Type, mask: Reg, x: impl Operand) -> Reg {
        if self.has_mask_registers() { self.select(part, mask, x, 0) } else { self.binary(And, part, mask, x) }
    }
}

/// These need mask registers.
impl Emitter {
    pub fn mask_constant(&mut self, lanes: impl DoubleEndedIterator<Item = bool>) -> Reg {
        self.push(Op::Const(lanes.rfold(0, |bits, lane| bits << 1 | u64::from(lane))), ANY_MASK, &[])
    }

    /// Makes all but the first lanes inactive.
    pub fn keep_first(&mut self, part: Type, lanes: u16, mask: Reg) -> Reg {
        if self.is_clear_from(lanes, mask) {
            return mask;
        }
        let kept = self.mask_constant((0..lanes).map(|_| true));
        self.binary(And, self.mask_type(part), mask, kept)
    }

    /// Whether the register's bits are known to be zero from this one on.
    fn is_clear_from(&self, first: u16, mask: Reg) -> bool {
        let is_short = |&reg: &Reg| matches!(self.node(reg).op, Op::Compare(..)) && self.node(reg).ty.lanes <= first;
        let node = self.node(mask);
        is_short(&mask) || (node.op == Op::Binary(And) && node.args.iter().any(is_short))
    }

    pub fn mask_of_bits(&mut self, part: Type, bits: Reg) -> Reg {
        match *self.node(bits) {
            Node { op: Op::Const(bits), ty, .. } => self.push(Op::Const(ty.scalar.signed(bits) as u64), ANY_MASK, &[]),
            _ => self.push(Op::Bits, self.mask_type(part), &[bits]),
        }
    }

    /// An integer with the first bits of a mask.
    pub fn bits_of_mask(&mut self, lanes: u16, mask: Reg) -> Reg {
        let read = Type::new(Bool, lanes.next_power_of_two().max(LEAST_LANES));
        let ty = if lanes > 32 { Type::I64 } else { Type::I32 };
        let bits = self.push(Op::SignBits(read), ty, &[mask]);
        let is_exact = lanes == read.lanes || self.is_clear_from(lanes, mask);
        if is_exact { bits } else { self.binary(And, ty, bits, (1 << lanes) - 1) }
    }

    pub fn signs(&mut self, part: Type, x: Reg) -> Reg {
        let node = self.node(x);
        if node.op == Op::Spread && node.ty.scalar == part.scalar {
            return node.args[0];
        }
        self.push(Op::Signs(part), self.mask_type(part), &[x])
    }

    /// Chooses between vectors, or between masks.
    pub fn blend_by_bits(&mut self, ty: Type, mask: Reg, x: Reg, y: Reg) -> Reg {
        let (ones, zero) = (Some(ty.scalar.ones()), Some(0));
        if ty.scalar != Bool {
            let is_spread = (self.as_constant(x, ty), self.as_constant(y, ty)) == (ones, zero);
            return if is_spread {
                self.push(Op::Spread, ty, &[mask])
            } else {
                self.push(Op::Blend, ty, &[mask, x, y])
            };
        }
        if self.as_constant(x, ty) == ones {
            return self.binary(Or, ty, mask, y);
        }
        let opposite = self.not(ty, mask);
        let (x, y) = (self.binary(And, ty, mask, x), self.binary(And, ty, opposite, y));
        self.binary(Or, ty, x, y)
    }

    /// Cuts a mask for a vector of type `ty` into the parts that one with these lanes has.
    pub fn regroup(&mut self, ty: Type, lane: Scalar, mask: &[Reg]) -> Regs {
        let (old, (new, count)) = (self.layout(ty).0.lanes, self.layout(ty.with_scalar(lane)));
        if new.lanes >= old {
            return mask.chunks((new.lanes / old).into()).map(|parts| self.join_masks(old, parts)).collect();
        }
        let firsts = (0..count as u16).map(|at| at * new.lanes);
        firsts.map(|first| self.mask_from(old, mask[usize::from(first / old)], first % old)).collect()
    }

    /// A mask that starts with this lane of another.
    fn mask_from(&mut self, lanes: u16, mask: Reg, first: u16) -> Reg {
        match *self.node(mask) {
            _ if first == 0 => mask,
            Node { op: Op::Const(bits), .. } => self.push(Op::Const((bits as i64 >> first) as u64), ANY_MASK, &[]),
            _ => self.shift_mask(LShr, lanes, mask, first),
        }
    }

    fn shift_mask(&mut self, op: Binary, lanes: u16, mask: Reg, by: u16) -> Reg {
        let by = self.constant(Type::I32, by.into());
        self.push(Op::Shift(op), Type::new(Bool, lanes), &[mask, by])
    }

    /// Masks of so many lanes each, end to end.
    fn join_masks(&mut self, lanes: u16, parts: &[Reg]) -> Reg {
        if let &[only] = parts {
            return only;
        }
        let half = parts.len().next_power_of_two() / 2;
        let [low, high] = <[_; 2]>::from(parts.split_at(half)).map(|parts| self.join_masks(lanes, parts));
        let lanes = lanes * half as u16;
        let ty = Type::new(Bool, 2 * lanes);
        if lanes >= LEAST_LANES {
            return self.push(Op::Join, ty, &[low, high]);
        }
        let (low, high) = (self.keep_first(ty, lanes, low), self.shift_mask(Shl, ty.lanes, high, lanes));
        self.binary(Or, ty, low, high)
    }
}
