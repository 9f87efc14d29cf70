//! Finds sums of the products of two words' four bytes, which VNNI does in one instruction.

use davit_ir::Binary::{AShr, Add, And, LShr, Mul, Shl, Sub, Xor};
use davit_ir::Scalar::I32;
use davit_ir::{Binary, Type};
use davit_target::Operation;
use smallvec::SmallVec;

use super::emit::Emitter;
use crate::backend::legal::{Node, Op, Reg, Regs};

/// Four products that are added in turn to another value are this deep.
const MAX_DEPTH: u32 = 4;
/// Moves each byte between the signed and the unsigned range.
const BIAS: u64 = 0x8080_8080;

/// A vector of words, or one for all lanes, and whether their bytes are signed.
type Factor = (Reg, bool);

#[derive(Default)]
struct Terms {
    /// Each with the byte that it takes of both factors. An unsigned factor comes first.
    products: SmallVec<[([Factor; 2], u64); 4]>,
    others: Regs,
}

impl Emitter {
    /// `x + y`, if that completes a dot product.
    pub fn dot_product(&mut self, ty: Type, x: Reg, y: Reg) -> Option<Reg> {
        if !self.target.has(Operation::DotProduct) || !ty.is_vector() || ty.scalar != I32 {
            return None;
        }
        let mut terms = Terms::default();
        [x, y].into_iter().for_each(|term| self.collect(term, MAX_DEPTH - 1, &mut terms));
        let &[(factors, _), _, _, _] = &terms.products[..] else { return None };
        if !(0..4).all(|byte| terms.products.contains(&(factors, byte))) {
            return None;
        }
        // The other terms are added after, since the sum of a loop should not wait for a multiplication.
        let (zero, bias) = (self.constant(ty, 0), self.constant(ty, BIAS));
        let dot = |this: &mut Self, x, y| this.push(Op::DotProduct, ty, &[zero, x, y]);
        let in_lanes =
            |(word, is_signed)| (if self.node(word).ty.is_vector() { word } else { self.splat(ty, word) }, is_signed);
        let (sum, excess) = match factors.map(in_lanes) {
            [(x, false), (y, true)] => (dot(self, x, y), zero),
            [(x, true), (y, _)] => {
                let raised = self.binary(Xor, ty, x, bias);
                (dot(self, raised, y), dot(self, bias, y))
            }
            [(x, false), (y, false)] => {
                let lowered = self.binary(Xor, ty, y, bias);
                (dot(self, x, lowered), dot(self, x, bias))
            }
        };
        let sum = self.binary(Sub, ty, sum, excess);
        Some(terms.others.into_iter().fold(sum, |sum, term| self.push(Op::Binary(Add), ty, &[sum, term])))
    }

    fn collect(&self, reg: Reg, depth: u32, terms: &mut Terms) {
        let (products, others) = (terms.products.len(), terms.others.len());
        if self.is_local(reg) {
            terms.products.extend(self.as_byte_product(reg));
            if let Some((x, y)) = self.as_binary(reg, Add, I32).filter(|_| depth > 0) {
                [x, y].into_iter().for_each(|term| self.collect(term, depth - 1, terms));
            }
        }
        if terms.products.len() == products {
            terms.others.truncate(others);
            terms.others.push(reg);
        }
    }

    fn as_byte_product(&self, reg: Reg) -> Option<([Factor; 2], u64)> {
        let (x, y) = self.as_binary(reg, Mul, I32)?;
        let ((x, byte), (y, other)) = (self.as_byte(x)?, self.as_byte(y)?);
        let mut factors = [x, y];
        factors.sort_by_key(|&(word, is_signed)| (is_signed, word.as_u32()));
        (byte == other).then_some((factors, byte))
    }

    /// The words of which `reg` is one byte, extended, and which byte that is.
    fn as_byte(&self, reg: Reg) -> Option<(Factor, u64)> {
        if let Node { op: Op::Splat, ty: Type { scalar: I32, .. }, args } = self.node(reg) {
            return self.as_byte(args[0]);
        }
        for op in [LShr, AShr] {
            if let (raised, 3) = self.unshifted(reg, op) {
                let (word, above) = self.unshifted(raised, Shl);
                return Some(((word, op == AShr), 3 - above));
            }
        }
        let (lowered, mask) = self.as_binary(reg, And, I32)?;
        let (word, below) = [LShr, AShr].map(|op| self.unshifted(lowered, op)).into_iter().max_by_key(|it| it.1)?;
        (self.code.as_constant(mask, I32) == Some(0xff)).then_some(((word, false), below))
    }

    /// The words that `reg` is a shift of, and by how many whole bytes; or else itself and 0.
    fn unshifted(&self, reg: Reg, op: Binary) -> (Reg, u64) {
        let node = self.node(reg);
        let shift = if node.ty.is_vector() { Op::Shift(op) } else { Op::Binary(op) };
        let bits = (node.op == shift && node.ty.scalar == I32).then(|| self.as_constant(node.args[1], Type::I32));
        bits.flatten().filter(|bits| bits % 8 == 0 && *bits < 32).map_or((reg, 0), |bits| (node.args[0], bits / 8))
    }
}
