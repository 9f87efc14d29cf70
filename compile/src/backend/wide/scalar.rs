//! Selects instructions whose result is in an integer register or in the flags.

use davit_ir::Binary::*;
use davit_ir::Scalar::{Bool, I8, I32, I64};
use davit_ir::{Binary, Compare, Scalar, Type, Unary};
use regalloc2::RegClass::Int;
use regalloc2::{Operand, VReg};

use super::encode::{Opcode, RAX, RCX, RDX};
use super::machine::{Address, Base, Immediate};
use super::opcodes::{self, Alu, Condition};
use super::opcodes_512::{KMOV_OUT, on_masks};
use super::select::{Arg, Selector, UNUSED, fixed};
use crate::backend::legal::{Node, Op, Reg};

/// The size of the register that an operation on this type uses.
fn size(ty: Type) -> usize {
    if ty == Type::I64 { 8 } else { 4 }
}

impl Selector<'_> {
    /// A constant, without changing the flags.
    pub fn integer(&mut self, bits: u64) -> VReg {
        let is_wide = u32::try_from(bits).is_err();
        if is_wide && i32::try_from(bits as i64).is_err() {
            let pooled = Arg::Memory(self.pool_bytes(bits.to_le_bytes()[..].into()));
            return self.unary(opcodes::MOV.wide(true), pooled);
        }
        let result = self.temporary(Int);
        self.emit(
            opcodes::MOV_IMMEDIATE.wide(is_wide),
            [UNUSED, UNUSED, Arg::Def(result)],
            Immediate::Number(bits as i32, 4),
        );
        result
    }

    pub fn lea(&mut self, is_wide: bool, address: Address<VReg>) -> VReg {
        self.unary(opcodes::LEA.wide(is_wide), Arg::Memory(address))
    }

    fn unary(&mut self, opcode: Opcode, place: Arg) -> VReg {
        self.compute(Int, opcode, UNUSED, place, Immediate::None)
    }

    /// `x = x op place`.
    pub fn modify(&mut self, opcode: Opcode, x: VReg, place: Arg) -> VReg {
        let result = self.temporary(Int);
        self.emit(opcode, [Arg::Modify(result, x), UNUSED, place], Immediate::None);
        result
    }

    /// `x = op x`, for an opcode that the register field completes.
    fn modify_alone(&mut self, (opcode, field): (Opcode, u8), ty: Type, x: VReg, immediate: Immediate) -> VReg {
        let result = self.temporary(Int);
        self.emit(opcode.wide(ty == Type::I64), [Arg::Number(field), UNUSED, Arg::Modify(result, x)], immediate);
        result
    }

    pub fn immediate(&self, reg: Reg, ty: Type) -> Option<i32> {
        let lane = if ty == Type::I64 { I64 } else { I32 };
        i32::try_from(lane.signed(self.code.as_constant(reg, lane)?)).ok()
    }

    pub fn scalar(&mut self, reg: Reg, node: &Node) -> VReg {
        let (ty, args, is_wide) = (node.ty, &node.args[..], node.ty == Type::I64);
        match node.op {
            Op::Unary(op) => {
                let opcode = match op {
                    Unary::Clz => opcodes::LZCNT,
                    Unary::Ctz => opcodes::TZCNT,
                    _ => opcodes::POPCNT,
                };
                let x = self.place(args[0], size(ty));
                self.unary(opcode.wide(is_wide), x)
            }
            Op::Binary(op) => self.scalar_binary(op, ty, args[0], args[1]),
            Op::AndNot => {
                let (x, y) = (Arg::Use(self.reg(args[0])), self.place(args[1], size(ty)));
                self.compute(Int, opcodes::ANDN.wide(is_wide), x, y, Immediate::None)
            }
            Op::Compare(op, lane) => {
                let (condition, byte) = (self.compare(op, lane, args, self.code.uses[reg] == 1), self.temporary(Int));
                self.emit(condition.set(), [UNUSED, UNUSED, Arg::Def(byte)], Immediate::None);
                self.unary(opcodes::extend(1, false), Arg::Any(byte))
            }
            Op::Select => {
                let exchange =
                    !self.is_last_use(args[2]) && (self.is_last_use(args[1]) || self.node(args[1]).op.is_constant());
                let (kept, moved) = if exchange { (args[1], args[2]) } else { (args[2], args[1]) };
                let (kept, moved, condition) = (self.reg(kept), self.reg(moved), self.flags(args[0]));
                self.modify(
                    if exchange { condition.not() } else { condition }.cmov().wide(is_wide),
                    kept,
                    Arg::Any(moved),
                )
            }
            Op::Extend { from, signed } => self.scalar_extend(from, signed, ty, args[0]),
            Op::Convert(from) => {
                let x = self.place(args[0], from.bytes() as usize);
                self.unary(opcodes::float(from, opcodes::VCVTT2SI).wide(is_wide), x)
            }
            Op::SignBits(from) => {
                let opcode = match from.scalar {
                    Bool => on_masks(KMOV_OUT, from.lanes),
                    I8 => opcodes::VPMOVMSKB,
                    _ => opcodes::float(from, opcodes::VMOVMSK),
                };
                let x = Arg::Use(self.reg(args[0]));
                self.unary(opcode.sized(from.bytes() as usize), x)
            }
            Op::Extract(lane, at @ 1..) => {
                let x = self.reg(args[0]);
                self.move_out(opcodes::VPEXTR.of(lane).wide(is_wide), x, Immediate::byte(at))
            }
            Op::Bits | Op::Extract(..) => {
                let x = self.reg(args[0]);
                self.move_out(opcodes::VMOVD_OUT.wide(is_wide), x, Immediate::None)
            }
            op => unreachable!("{op:?} does not give an integer"),
        }
    }

    fn move_out(&mut self, opcode: Opcode, vector: VReg, immediate: Immediate) -> VReg {
        let result = self.temporary(Int);
        self.emit(opcode, [Arg::Use(vector), UNUSED, Arg::Def(result)], immediate);
        result
    }

    fn scalar_extend(&mut self, from: Scalar, signed: bool, to: Type, x: Reg) -> VReg {
        // An instruction that writes 32 bits clears the rest of its register.
        let node = self.node(x);
        let is_clear =
            node.ty == Type::I32 && matches!(node.op, Op::Load(_) | Op::Binary(_) | Op::Select | Op::SignBits(_));
        if from == Bool || (from == I32 && !signed && is_clear) {
            return self.reg(x);
        }
        let x = self.place(x, from.bytes() as usize);
        self.unary(opcodes::extend(from.bytes() as usize, signed).wide(signed && to == Type::I64), x)
    }

    fn scalar_binary(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> VReg {
        let (is_wide, bytes) = (ty == Type::I64, size(ty));
        let prefers_exchange =
            self.is_memory(x, bytes) || (self.is_last_use(y) && !self.is_last_use(x) && !self.is_memory(y, bytes));
        let (x, y) =
            if op.is_commutative() && prefers_exchange && !self.node(y).op.is_constant() { (y, x) } else { (x, y) };
        let alu = match (op, self.immediate(y, ty)) {
            (Add, _) => match self.sum_address(ty, x, y) {
                Some(address) => return self.lea(is_wide, address),
                None => Alu::Add,
            },
            (Sub, _) if self.immediate(x, ty) == Some(0) => {
                let y = self.reg(y);
                return self.modify_alone(opcodes::NEG, ty, y, Immediate::None);
            }
            (Sub, _) => Alu::Sub,
            (And, _) => Alu::And,
            (Or, _) => Alu::Or,
            (Xor, _) => Alu::Xor,
            (Mul, Some(factor @ (3 | 5 | 9))) => {
                let x = self.reg(x);
                return self.lea(
                    is_wide,
                    Address { base: Base::Reg(x), index: Some(x), shift: factor.ilog2() as u8, offset: 0 },
                );
            }
            (Mul, Some(factor)) => {
                let x = self.place(x, bytes);
                return self.compute(
                    Int,
                    opcodes::IMUL_IMMEDIATE.wide(is_wide),
                    UNUSED,
                    x,
                    Immediate::Number(factor, 4),
                );
            }
            (Mul, None) => {
                let (x, y) = (self.reg(x), self.place(y, bytes));
                return self.modify(opcodes::IMUL.wide(is_wide), x, y);
            }
            (Shl | LShr | AShr | Rotl, _) => return self.scalar_shift(op, ty, x, y),
            _ => return self.double_width(op, ty, x, y),
        };
        let x = self.reg(x);
        if let Some(value) = self.immediate(y, ty) {
            let (opcode, size) = alu.with_immediate(value);
            return self.modify_alone((opcode, alu as u8), ty, x, Immediate::Number(value, size));
        }
        let y = self.place(y, bytes);
        self.modify(alu.with_place().wide(is_wide), x, y)
    }

    /// A sum as an address, if that saves a shift or a copy.
    fn sum_address(&mut self, ty: Type, x: Reg, y: Reg) -> Option<Address<VReg>> {
        for (base, scaled) in [(x, y), (y, x)] {
            if let Some(node) = self.sole(scaled).filter(|node| node.op == Op::Binary(Shl) && node.ty == ty)
                && let Some(shift @ 1..=3) = self.immediate(node.args[1], ty)
            {
                self.absorb(scaled);
                let (base, index) = (Base::Reg(self.reg(base)), Some(self.reg(node.args[0])));
                return Some(Address { base, index, shift: shift as u8, offset: 0 });
            }
        }
        let offset = self.immediate(y, ty);
        if self.is_last_use(x) || (offset.is_none() && self.is_memory(y, size(ty))) {
            return None;
        }
        let (base, index) = (Base::Reg(self.reg(x)), offset.is_none().then(|| self.reg(y)));
        Some(Address { base, index, shift: 0, offset: offset.unwrap_or(0) })
    }

    fn scalar_shift(&mut self, op: Binary, ty: Type, x: Reg, count: Reg) -> VReg {
        let (is_wide, last) = (ty == Type::I64, ty.scalar.bits() as u8 - 1);
        match (op, self.code.as_constant(count, I8).map(|count| count as u8 & last)) {
            (Rotl, Some(count)) => {
                let x = self.place(x, size(ty));
                self.compute(Int, opcodes::RORX.wide(is_wide), UNUSED, x, Immediate::byte(count.wrapping_neg() & last))
            }
            (Rotl, None) => {
                let (x, count) = (self.reg(x), self.reg(count));
                self.operand(Operand::reg_fixed_use(count, fixed(RCX)));
                self.modify_alone(opcodes::ROL_CL, ty, x, Immediate::None)
            }
            (_, Some(count)) => {
                let x = self.reg(x);
                self.modify_alone(opcodes::shift(op).0, ty, x, Immediate::byte(count))
            }
            (_, None) => {
                let (count, x) = (Arg::Use(self.reg(count)), self.place(x, size(ty)));
                self.compute(Int, opcodes::shift(op).1.wide(is_wide), count, x, Immediate::None)
            }
        }
    }

    /// A division or a high product.
    fn double_width(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> VReg {
        let (x, y) = (self.reg(x), self.place(y, size(ty)));
        let upper = match op {
            SDiv | SRem => {
                Some(self.modify_alone(opcodes::shift(AShr).0, ty, x, Immediate::byte(ty.scalar.bits() as u8 - 1)))
            }
            UDiv | URem => Some(self.integer(0)),
            _ => None,
        };
        let [low, high] = [(Some(x), RAX), (upper, RDX)].map(|(input, number)| {
            let result = self.temporary(Int);
            if let Some(input) = input {
                self.operand(Operand::reg_fixed_use(input, fixed(number)));
            }
            self.operand(Operand::reg_fixed_def(result, fixed(number)));
            result
        });
        let (opcode, field) = opcodes::double_width(op);
        self.emit(opcode.wide(ty == Type::I64), [Arg::Number(field), UNUSED, y], Immediate::None);
        if matches!(op, SDiv | UDiv) { low } else { high }
    }

    /// Sets the flags from a `bool`, and says how to test them. Only moves may come before the test.
    pub fn flags(&mut self, condition: Reg) -> Condition {
        if let Some(&Node { op: Op::Compare(op, lane), ref args, .. }) = self.local(condition) {
            let is_sole = self.sole(condition).is_some();
            // Comparing again is as cheap as testing, unless the operands have been folded away.
            if is_sole || self.code.uses[condition] > 1 {
                return self.compare(op, lane, args, is_sole);
            }
        }
        let flag = self.reg(condition);
        self.test(Type::I32, flag)
    }

    fn test(&mut self, ty: Type, x: VReg) -> Condition {
        self.emit(opcodes::TEST.wide(ty == Type::I64), [Arg::Use(x), UNUSED, Arg::Use(x)], Immediate::None);
        Condition::NOT_EQUAL
    }

    /// The operands may be absorbed only if this is the one time that they are compared.
    fn compare(&mut self, op: Compare, lane: Scalar, args: &[Reg], may_absorb: bool) -> Condition {
        if may_absorb && let Some(condition) = self.compare_mask_bits(op, lane, args) {
            return condition;
        }
        let ty = Type::from(lane);
        let place = |this: &mut Self, reg| {
            if may_absorb || this.node(reg).op.is_constant() {
                this.place(reg, lane.bytes() as usize)
            } else {
                Arg::Any(this.reg(reg))
            }
        };
        let condition = match op {
            Compare::Eq => Condition::EQUAL,
            Compare::Ne => Condition::NOT_EQUAL,
            Compare::SLt => Condition::LESS,
            Compare::SLe => Condition::NOT_GREATER,
            Compare::ULt | Compare::FLt => Condition::BELOW,
            Compare::ULe | Compare::FLe => Condition::NOT_ABOVE,
            Compare::FEq | Compare::FNe => {
                // The flags would need two tests.
                let (x, y) = (self.reg(args[0]), place(self, args[1]));
                let mask = self.float_mask(op, ty, [false; 2], x, y);
                if self.has_masks() {
                    self.test_mask(1, mask);
                    return Condition::NOT_EQUAL;
                }
                let bits = self.move_out(opcodes::VMOVD_OUT, mask, Immediate::None);
                return self.test(Type::I32, bits);
            }
        };
        // "Above" is false for a NaN, so floats are compared the other way round.
        let exchange = lane.is_float() || self.node(args[0]).op.is_constant();
        let (x, y, condition) =
            if exchange { (args[1], args[0], condition.mirrored()) } else { (args[0], args[1], condition) };
        match self.immediate(y, ty).filter(|_| lane.is_int()) {
            Some(0) => match self.sole(x).filter(|node| may_absorb && node.op == Op::Binary(And)) {
                Some(node) if let Some(bits) = self.immediate(node.args[1], ty) => {
                    self.absorb(x);
                    let (x, (opcode, field)) = (place(self, node.args[0]), opcodes::TEST_IMMEDIATE);
                    self.emit(opcode.wide(lane == I64), [Arg::Number(field), UNUSED, x], Immediate::Number(bits, 4));
                }
                _ => {
                    let x = self.reg(x);
                    self.test(ty, x);
                }
            },
            Some(value) => {
                let (x, (opcode, size)) = (place(self, x), Alu::Cmp.with_immediate(value));
                self.emit(
                    opcode.wide(lane == I64),
                    [Arg::Number(Alu::Cmp as u8), UNUSED, x],
                    Immediate::Number(value, size),
                );
            }
            None => {
                let opcode =
                    if lane.is_float() { opcodes::vucomis(lane) } else { Alu::Cmp.with_place().wide(lane == I64) };
                let fields = [Arg::Use(self.reg(x)), UNUSED, place(self, y)];
                self.emit(opcode, fields, Immediate::None);
            }
        }
        condition
    }
}
