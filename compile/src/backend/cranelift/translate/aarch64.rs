//! The nodes that AArch64 translates in its own way.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use davit_ir::Scalar::{F32, F64, I16, I32, I64};
use davit_ir::{Compare, MemoryOrder, MemoryScope, Ordering, Scalar, Type};

use super::{ACCESS, Translator, accessed, block_of, clif_type};
use crate::Error;
use crate::backend::legal::{BLOCK_BYTES, Memory, Node, Op, Reg, repeat};

/// Whether an access must be ordered with other threads'. One thread runs a whole work-group.
fn is_ordered(memory: Memory) -> bool {
    let is_seen = |it: Ordering| {
        it.order != MemoryOrder::Relaxed && matches!(it.scope, MemoryScope::Device | MemoryScope::System)
    };
    memory.atomic.is_some_and(is_seen)
}

impl Translator<'_> {
    pub(super) fn aarch64_node(&mut self, node: &Node) -> Result<Option<Value>, Error> {
        let (ty, args) = (node.ty, &node.args[..]);
        Ok(Some(match node.op {
            Op::PickBytes => {
                let [x, picks] = self.all(args, ty);
                self.at.ins().swizzle(x, picks)
            }
            // These are patched once they are encoded.
            Op::Convert(from) if from.scalar == I16 => {
                let x = self.get(args[0], block_of(F32));
                self.at.ins().fvpromote_low(x)
            }
            Op::Convert(_) if ty.scalar == I16 => {
                let x = self.get(args[0], block_of(F64));
                self.at.ins().fvdemote(x)
            }
            Op::Convert(from) if from.scalar.is_float() && !ty.scalar.is_float() => {
                let x = self.get(args[0], from);
                self.truncate(x, from, ty.scalar)
            }
            Op::Compare(op @ (Compare::Eq | Compare::Ne), _) if let Some(found) = self.test_signs(op, args) => found,
            Op::Load(memory) if is_ordered(memory) => self.acquire(memory, ty, args),
            Op::Store(memory) if is_ordered(memory) => return self.release(node, memory),
            _ => return self.node(node),
        }))
    }

    /// The instruction saturates, and makes zero of a NaN. The IR wants the most negative integer for both.
    fn truncate(&mut self, x: Value, from: Type, to: Scalar) -> Value {
        let limit = 2f64.powi(to.bits() as i32 - 1);
        if !from.is_vector() {
            let limit =
                if from.scalar == F32 { self.at.ins().f32const(limit as f32) } else { self.at.ins().f64const(limit) };
            let (fits, ty) = (self.compare(Compare::FLt, x, limit), clif_type(to.into()));
            let (clamped, least) =
                (self.at.ins().fcvt_to_sint_sat(ty, x), self.at.ins().iconst(ty, to.sign_bit() as i64));
            return self.at.ins().select(fits, clamped, least);
        }
        let bits = if from.scalar == F32 { (limit as f32).to_bits().into() } else { limit.to_bits() };
        let (limit, integers) = (self.filled(from, bits), from.as_int());
        let (fits, least) =
            (self.compare(Compare::FLt, x, limit), self.filled(integers, to.signed(to.sign_bit()) as u64));
        let clamped = self.at.ins().fcvt_to_sint_sat(clif_type(integers), x);
        let whole = self.at.ins().bitselect(fits, clamped, least);
        if (from.scalar, to) != (F64, I32) {
            return whole;
        }
        let zero = self.vector_constant(&[0; BLOCK_BYTES], block_of(I64));
        self.at.ins().snarrow(whole, zero)
    }

    fn filled(&mut self, ty: Type, bits: u64) -> Value {
        self.vector_constant([repeat(ty.scalar, bits).to_le_bytes(); 2].as_flattened(), ty)
    }

    /// Whether any or every lane is negative. NEON is slow to collect the signs themselves.
    fn test_signs(&mut self, op: Compare, args: &[Reg]) -> Option<Value> {
        let Node { op: Op::SignBits(from), args: vector, .. } = &self.code.nodes[args[0]] else { return None };
        let wanted = self.code.as_constant(args[1], I32).filter(|&bits| bits == 0 || bits == (1 << from.lanes) - 1)?;
        let (x, zero) = (self.get(vector[0], from.as_int()), self.filled(from.as_int(), 0));
        let sought = if wanted == 0 { IntCC::SignedLessThan } else { IntCC::SignedGreaterThanOrEqual };
        let differing = self.at.ins().icmp(sought, x, zero);
        let differs = self.at.ins().vany_true(differing);
        Some(if op == Compare::Ne { differs } else { self.at.ins().icmp_imm_u(IntCC::Equal, differs, 0) })
    }

    fn whole_address(&mut self, memory: Memory, args: &[Reg]) -> Value {
        let (address, offset) =
            (self.address(memory, args), self.at.ins().iconst(types::I64, i64::from(memory.offset)));
        self.at.ins().iadd(address, offset)
    }

    /// A fence after a plain load would not keep a sequentially consistent one behind an earlier exchange.
    fn acquire(&mut self, memory: Memory, ty: Type, args: &[Reg]) -> Value {
        if ty.is_vector() {
            self.at.ins().fence();
            let value = self.load(memory, ty, args);
            self.at.ins().fence();
            return value;
        }
        let (address, loaded) = (self.whole_address(memory, args), accessed(memory, ty));
        let value = self.at.ins().atomic_load(clif_type(loaded.as_int()), ACCESS, address);
        self.coerce(value, loaded)
    }

    fn release(&mut self, node: &Node, memory: Memory) -> Result<Option<Value>, Error> {
        if node.ty.is_vector() {
            self.at.ins().fence();
            return self.node(node);
        }
        let address = self.whole_address(memory, &node.args);
        let value = self.get(node.args[2], accessed(memory, node.ty).as_int());
        self.at.ins().atomic_store(ACCESS, value, address);
        Ok(None)
    }
}
