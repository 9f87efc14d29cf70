//! Bitwise operations, comparisons and choices, on one register.

use davit_ir::Binary::{Add, And, Or, Sub, UMin, Xor};
use davit_ir::Compare::{Eq, Ne, SLe, SLt, ULe, ULt};
use davit_ir::{Binary, Compare, Scalar, Type};
use davit_target::Operation;

use super::emit::{Emitter, Operand, promote};
use crate::backend::legal::{BLOCK_BYTES, Node, Op, Reg, vector};

impl Emitter {
    /// The operands of `reg`, if it is this operation on these lanes.
    pub fn as_binary(&self, reg: Reg, op: Binary, lane: Scalar) -> Option<(Reg, Reg)> {
        let node = self.node(reg);
        let is_bitwise = node.ty.is_vector() && matches!(op, And | Or | Xor);
        (node.op == Op::Binary(op) && (node.ty.scalar == lane || is_bitwise)).then(|| (node.args[0], node.args[1]))
    }

    /// The value of which `reg` is the complement.
    pub fn as_not(&self, reg: Reg, ty: Type) -> Option<Reg> {
        let (x, y) = self.as_binary(reg, Xor, ty.scalar)?;
        (self.as_constant(y, ty) == Some(ty.scalar.ones())).then_some(x)
    }

    pub fn not(&mut self, ty: Type, x: Reg) -> Reg {
        self.binary(Xor, ty.as_int(), x, u64::MAX)
    }

    /// `And`, `Or` or `Xor`, where any constant comes second.
    pub fn bitwise(&mut self, op: Binary, ty: Type, x: Reg, y: Reg) -> Reg {
        let is_ones = self.as_constant(y, ty) == Some(ty.scalar.ones());
        match (op, self.as_not(x, ty), self.as_not(y, ty)) {
            (And, ..) if is_ones => x,
            (Xor, Some(plain), _) if is_ones => plain,
            _ if ty == Type::BOOL => self.push(Op::Binary(op), ty, &[x, y]),
            (And | Or, Some(x), Some(y)) => {
                let opposite = self.binary(if op == And { Or } else { And }, ty, x, y);
                self.not(ty, opposite)
            }
            (And, Some(x), _) => self.push(Op::AndNot, ty, &[x, y]),
            (And, _, Some(y)) => self.push(Op::AndNot, ty, &[y, x]),
            _ => self.push(Op::Binary(op), ty, &[x, y]),
        }
    }

    /// A `bool` for scalars, and a mask for vectors.
    pub fn compare(&mut self, op: Compare, ty: Type, x: impl Operand, y: impl Operand) -> Reg {
        let (x, y) = (x.reg(self, ty), y.reg(self, ty));
        if ty.is_vector() {
            return self.compare_vectors(op, ty, x, y);
        }
        let [x, y] = [x, y].map(|reg| self.widen(ty.scalar, matches!(op, SLt | SLe), reg));
        self.push(Op::Compare(op, promote(ty.scalar).scalar), Type::BOOL, &[x, y])
    }

    fn compare_vectors(&mut self, op: Compare, ty: Type, x: Reg, y: Reg) -> Reg {
        if self.has_mask_registers() {
            return self.push(Op::Compare(op, ty.scalar), self.mask_type(ty), &[x, y]);
        }
        let has_min =
            ty.scalar == Scalar::I8 || (ty.scalar != Scalar::I64 && self.target.has(Operation::UnsignedMinimum));
        let mut not = |op, x, y| {
            let opposite = self.compare_vectors(op, ty, x, y);
            self.not(ty, opposite)
        };
        match op {
            Ne => not(Eq, x, y),
            SLe => not(SLt, y, x),
            ULt if has_min => not(ULe, y, x),
            ULe if !has_min => not(ULt, y, x),
            ULe => {
                let least = self.binary(UMin, ty, x, y);
                self.compare_vectors(Eq, ty, least, x)
            }
            ULt => {
                let [x, y] = [x, y].map(|reg| self.binary(Xor, ty, reg, ty.scalar.sign_bit()));
                self.compare_vectors(SLt, ty, x, y)
            }
            _ => self.push(Op::Compare(op, ty.scalar), ty.as_int(), &[x, y]),
        }
    }

    /// Chooses by what [`Self::compare`] gives for this type.
    pub fn select(&mut self, ty: Type, condition: Reg, if_true: impl Operand, if_false: impl Operand) -> Reg {
        let (x, y) = (if_true.reg(self, ty), if_false.reg(self, ty));
        let condition_ty = if ty.is_vector() { self.mask_type(ty) } else { Type::BOOL };
        if let Some(opposite) = self.as_not(condition, condition_ty) {
            return self.select(ty, opposite, y, x);
        }
        match self.as_constant(condition, condition_ty) {
            _ if x == y => x,
            Some(bits) => [x, y][usize::from(bits == 0)],
            None if ty.is_vector() && self.has_mask_registers() => self.blend_by_bits(ty, condition, x, y),
            None if ty.is_vector() => self.blend(ty, condition, x, y),
            None if ty.scalar.is_float() => self.select_floats(ty.scalar, condition, x, y),
            None => self.push(Op::Select, promote(ty.scalar), &[condition, x, y]),
        }
    }

    fn blend(&mut self, ty: Type, mask: Reg, x: Reg, y: Reg) -> Reg {
        let (bits, ones) = (ty.as_int(), Some(ty.scalar.ones()));
        let step = self.as_binary(x, Add, ty.scalar).filter(|&(from, _)| from == y);
        match (self.as_constant(x, ty), self.as_constant(y, ty)) {
            (_, Some(0)) => self.binary(And, bits, mask, x),
            (Some(0), _) => self.push(Op::AndNot, bits, &[mask, y]),
            (constant, _) if constant == ones => self.binary(Or, bits, mask, y),
            _ if step.is_some_and(|(_, step)| self.as_constant(step, ty) == Some(1)) => self.binary(Sub, ty, y, mask),
            _ => self.push(Op::Blend, ty, &[self.as_sign_test(ty, mask).unwrap_or(mask), x, y]),
        }
    }

    /// The vector whose signs the mask spreads, if a blend of these lanes can read them itself.
    fn as_sign_test(&self, ty: Type, mask: Reg) -> Option<Reg> {
        let node = self.node(mask);
        let is_test = node.op == Op::Compare(SLt, ty.scalar.as_int()) && self.as_constant(node.args[1], ty) == Some(0);
        (is_test && ty.scalar != Scalar::I16 && self.target.has(Operation::BlendBySign) && self.is_local(mask))
            .then(|| node.args[0])
    }

    /// There is no conditional move of floats, and a branch may be mispredicted.
    fn select_floats(&mut self, lane: Scalar, condition: Reg, x: Reg, y: Reg) -> Reg {
        let ty = vector(lane, BLOCK_BYTES);
        let mask = match self.node(condition).clone() {
            Node { op: Op::Compare(op, compared), args, .. } if compared == lane && self.is_local(condition) => {
                let [a, b] = [args[0], args[1]].map(|reg| self.first_lane(lane, reg));
                self.compare(op, ty, a, b)
            }
            _ if self.has_mask_registers() => self.mask_of_bits(ty, condition),
            _ => {
                let all = self.extend(Scalar::Bool, true, lane.as_int(), condition);
                self.first_lane(lane.as_int(), all)
            }
        };
        let [x, y] = [x, y].map(|reg| self.first_lane(lane, reg));
        let chosen = self.select(ty, mask, x, y);
        self.extract(lane, chosen, 0)
    }
}
