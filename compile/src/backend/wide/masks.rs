//! Selects the instructions that make masks in AVX-512's mask registers, and those that a mask guards.

use davit_ir::Binary::{And, FDiv, Or, Shl, Xor};
use davit_ir::{Compare, Scalar, Type, Unary};
use regalloc2::RegClass::Float;
use regalloc2::VReg;

use super::MASK;
use super::encode::Masking;
use super::machine::{Address, Immediate, WORD};
use super::opcodes::Condition;
use super::opcodes_512::*;
use super::select::{Arg, Selector, UNUSED};
use crate::backend::legal::{Code, Indexed, Memory, Node, Op, Reg};

/// An operand whose work the node's own instruction can do, and that nothing else uses.
pub fn absorbable(code: &Code, node: &Node) -> Option<Reg> {
    let is_compare = |arg: &Reg| matches!(code.nodes[*arg].op, Op::Compare(..)) && code.nodes[*arg].ty == node.ty;
    let is_sole = |arg: &Reg| code.uses[*arg] == 1;
    match node.op {
        Op::Blend => Some(node.args[1]).filter(|&arg| is_maskable(&code.nodes[arg], node.ty)),
        _ if node.ty.scalar != Scalar::Bool || !node.ty.is_vector() => None,
        Op::Binary(And) => node.args.iter().copied().filter(is_sole).rfind(is_compare),
        Op::AndNot => Some(node.args[0]).filter(is_compare),
        Op::Compare(Compare::Eq | Compare::Ne, lane) if code.as_constant(node.args[1], lane) == Some(0) => {
            Some(node.args[0]).filter(|&arg| code.nodes[arg].op == Op::Binary(And))
        }
        _ => None,
    }
    .filter(is_sole)
}

/// Whether the node is one instruction, whose mask has a bit for each lane of `ty`. A slow one should not wait for it.
fn is_maskable(node: &Node, ty: Type) -> bool {
    (node.ty.lanes, node.ty.bytes()) == (ty.lanes, ty.bytes())
        && match node.op {
            Op::Binary(And | Or | Xor) | Op::AndNot | Op::Ternary(_) => ty.scalar.bytes() >= 4,
            Op::Binary(op) => op != FDiv,
            Op::Shift(_) | Op::Fma | Op::Unary(Unary::Abs | Unary::Floor | Unary::Ceil) => true,
            _ => false,
        }
}

impl Selector<'_> {
    /// A node whose result is a mask.
    pub fn mask(&mut self, node: &Node) -> VReg {
        let (args, lanes) = (&node.args[..], node.ty.lanes);
        let absorbed = absorbable(self.code, node).filter(|&arg| self.sole(arg).is_some());
        let (opcode, immediate) = match (node.op, absorbed) {
            (Op::Compare(..), _) => return self.compare_into_mask(node, false),
            (_, Some(compare)) => {
                let guard = self.reg(args[usize::from(args[0] == compare)]);
                self.absorb(compare);
                let mask = self.compare_into_mask(self.node(compare), node.op == Op::AndNot);
                self.mask_last(guard, Masking::Keep);
                return mask;
            }
            (Op::Binary(Xor), _) if self.code.as_constant(args[1], Scalar::Bool) == Some(1) => {
                (on_masks(KNOT, lanes), Immediate::None)
            }
            (Op::Bits, _) => (on_masks(KMOV_IN, lanes), Immediate::None),
            (Op::Signs(from), _) => (VPMOV2M.of(from), Immediate::None),
            (Op::Shift(op), _) => {
                let count = self.code.as_constant(args[1], Scalar::I8).expect("a mask is shifted by a constant");
                (kshift(op == Shl, lanes), Immediate::byte(count as u8))
            }
            (op, _) => {
                let (opcode, pair) = match op {
                    Op::Join => (kunpck(lanes), [args[1], args[0]]),
                    Op::Binary(And) => (on_masks(KAND, lanes), [args[0], args[1]]),
                    Op::Binary(Or) => (on_masks(KOR, lanes), [args[0], args[1]]),
                    Op::Binary(Xor) => (on_masks(KXOR, lanes), [args[0], args[1]]),
                    Op::AndNot => (on_masks(KANDN, lanes), [args[0], args[1]]),
                    _ => unreachable!("{op:?} does not give a mask"),
                };
                let [x, y] = pair.map(|reg| Arg::Use(self.reg(reg)));
                return self.compute(MASK, opcode, x, y, Immediate::None);
            }
        };
        let x = Arg::Use(self.reg(args[0]));
        self.compute(MASK, opcode, UNUSED, x, immediate)
    }

    pub fn mask_constant(&mut self, bits: u64) -> VReg {
        let (number, place) = match bits {
            0 => (KXOR, UNUSED),
            u64::MAX => (KXNOR, UNUSED),
            _ => (KMOV, Arg::Memory(self.pool_bytes(bits.to_le_bytes()[..WORD].into()))),
        };
        self.compute(MASK, on_masks(number, 64), UNUSED, place, Immediate::None)
    }

    fn compare_into_mask(&mut self, node: &Node, is_inverted: bool) -> VReg {
        let Op::Compare(op, lane) = node.op else { unreachable!("only a comparison is guarded") };
        let (ty, mut pair) = (node.ty.with_scalar(lane), [node.args[0], node.args[1]]);
        let is_test = matches!(op, Compare::Eq | Compare::Ne) && self.code.as_constant(pair[1], lane) == Some(0);
        if is_test {
            let and = self.sole(pair[0]).filter(|and| and.op == Op::Binary(And)).inspect(|_| self.absorb(pair[0]));
            let x = self.reg(and.map_or(pair[0], |and| and.args[0]));
            let y = and.map_or(Arg::Use(x), |and| self.source(and.args[1], ty));
            let opcode = if (op == Compare::Ne) != is_inverted { VPTESTM } else { VPTESTNM };
            return self.compute(MASK, opcode.of(ty), Arg::Use(x), y, Immediate::None);
        }
        let is_exchanged = self.prefers_exchange(ty, pair);
        pair.rotate_left(is_exchanged.into());
        let (x, y) = (self.reg(pair[0]), self.source(pair[1], ty));
        let predicates = match op {
            _ if lane.is_float() => return self.float_mask(op, ty, [is_exchanged, is_inverted], x, y),
            Compare::Eq => [0, 0],
            Compare::Ne => [4, 4],
            Compare::SLt | Compare::ULt => [1, 6],
            _ => [2, 5],
        };
        let opcode = if matches!(op, Compare::ULt | Compare::ULe) { VPCMPU } else { VPCMP };
        let predicate = Immediate::byte(predicates[usize::from(is_exchanged)] ^ u8::from(is_inverted) << 2);
        self.compute(MASK, opcode.of(ty), Arg::Use(x), y, predicate)
    }

    /// Sets the zero flag if no lane is active, and the carry flag if all are.
    pub fn test_mask(&mut self, lanes: u16, mask: VReg) {
        self.emit(on_masks(KORTEST, lanes), [Arg::Use(mask), UNUSED, Arg::Use(mask)], Immediate::None);
    }

    /// Sets the flags from a mask itself, if its bits are compared with none or with all.
    pub fn compare_mask_bits(&mut self, op: Compare, lane: Scalar, args: &[Reg]) -> Option<Condition> {
        let bits = self.sole(args[0])?;
        let (Op::SignBits(from), Compare::Eq | Compare::Ne) = (bits.op, op) else { return None };
        let if_equal = match self.code.as_constant(args[1], lane).filter(|_| bits.ty.scalar == lane)? {
            0 => Condition::EQUAL,
            other if other == u64::MAX >> (64 - from.lanes) => Condition::BELOW,
            _ => return None,
        };
        self.absorb(args[0]);
        let mask = self.reg(bits.args[0]);
        self.test_mask(from.lanes, mask);
        Some(if op == Compare::Eq { if_equal } else { if_equal.not() })
    }

    pub fn blend_under_mask(&mut self, ty: Type, args: &[Reg]) -> VReg {
        let (mask, is_fused) = (self.reg(args[0]), self.sole(args[1]).is_some_and(|node| is_maskable(node, ty)));
        if self.code.as_constant(args[2], Scalar::I64) == Some(0) {
            let x = self.reg(args[1]);
            let result = if is_fused {
                x
            } else {
                self.compute(Float, VBLENDM.of(ty), Arg::Use(x), Arg::Use(x), Immediate::None)
            };
            self.mask_last(mask, Masking::Zero);
            return result;
        }
        let if_false = if is_fused { self.overwritable(args[2]) } else { self.reg(args[2]) };
        let result = match self.source(args[1], ty) {
            Arg::Any(result) if is_fused && self.overwrite_with_last(if_false) => result,
            if_true => self.compute(Float, VBLENDM.of(ty), Arg::Use(if_false), if_true, Immediate::None),
        };
        self.mask_last(mask, Masking::Keep);
        result
    }

    pub fn load_under_mask(&mut self, node: &Node, memory: Memory) -> VReg {
        let (mask, address) = (self.reg(node.args[2]), Arg::Memory(self.address(node, memory)));
        let loaded = self.compute(Float, move_lanes(node.ty, false), UNUSED, address, Immediate::None);
        self.mask_last(mask, Masking::Zero);
        loaded
    }

    pub fn store_under_mask(&mut self, node: &Node, memory: Memory) {
        let (value, mask) = (Arg::Use(self.reg(node.args[2])), self.reg(node.args[3]));
        let address = Arg::Memory(self.address(node, memory));
        self.emit(move_lanes(node.ty, true), [value, UNUSED, address], Immediate::None);
        self.mask_last(mask, Masking::Keep);
    }

    /// The addresses of a gather or a scatter, and a mask that nothing else reads, since the instruction clears it.
    fn indexed(&mut self, node: &Node, Indexed { indices, shift, .. }: Indexed) -> (Arg, VReg) {
        let (base, index) = (self.base(node.args[0]), Some(self.reg(node.args[1])));
        let mask = if self.node(node.args[2]).op.is_constant() {
            self.constant(node.args[2])
        } else {
            let shared = Arg::Use(self.reg(node.args[2]));
            self.compute(MASK, on_masks(KMOV, indices.lanes), UNUSED, shared, Immediate::None)
        };
        (Arg::Memory(Address { base, index, shift, offset: 0 }), mask)
    }

    pub fn gather(&mut self, node: &Node, indexed: Indexed) -> VReg {
        // Starting from zeros breaks a dependency, and keeps the result out of the indices' register.
        let ((addresses, mask), zeros, result) = (self.indexed(node, indexed), self.zero(), self.temporary(Float));
        let opcode = move_indexed(node.ty.scalar, indexed, false);
        self.emit(opcode, [Arg::Modify(result, zeros), UNUSED, addresses], Immediate::None);
        self.mask_last(mask, Masking::Keep);
        result
    }

    pub fn scatter(&mut self, node: &Node, indexed: Indexed) {
        let (value, (addresses, mask)) = (Arg::Use(self.reg(node.args[3])), self.indexed(node, indexed));
        self.emit(move_indexed(node.ty.scalar, indexed, true), [value, UNUSED, addresses], Immediate::None);
        self.mask_last(mask, Masking::Keep);
    }
}
