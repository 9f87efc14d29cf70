//! Atomic instructions, and the orders and scopes that they share with fences.

use davit_ir::annotations::Meaning;
use davit_ir::{self as ir, Atomic, Builder, MemoryOrder, MemoryScope, Ordering, Space, Value};
use rspirv::spirv::{MemorySemantics, Op, Scope, Word};

use super::body::{Body, Computation, Operand, Outcome};
use super::reader::unsupported;
use super::types::{Type, spell_space};
use super::{Checked, Id, require};

/// The function's name between `atomic_` and `_explicit`, and its operand if it has one.
fn function(op: Op) -> Option<(&'static str, &'static str)> {
    Some(match op {
        Op::AtomicLoad => ("load", ""),
        Op::AtomicStore => ("store", "x1, "),
        Op::AtomicExchange => ("exchange", "x1, "),
        Op::AtomicIIncrement => ("fetch_add", "1, "),
        Op::AtomicIDecrement => ("fetch_sub", "1, "),
        Op::AtomicIAdd | Op::AtomicFAddEXT => ("fetch_add", "x1, "),
        Op::AtomicISub => ("fetch_sub", "x1, "),
        Op::AtomicSMin | Op::AtomicUMin | Op::AtomicFMinEXT => ("fetch_min", "x1, "),
        Op::AtomicSMax | Op::AtomicUMax | Op::AtomicFMaxEXT => ("fetch_max", "x1, "),
        Op::AtomicAnd => ("fetch_and", "x1, "),
        Op::AtomicOr => ("fetch_or", "x1, "),
        Op::AtomicXor => ("fetch_xor", "x1, "),
        Op::AtomicFlagTestAndSet => ("flag_test_and_set", ""),
        Op::AtomicFlagClear => ("flag_clear", ""),
        _ => return None,
    })
}

const ORDERS: [(MemorySemantics, &str); 5] = [
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, "seq_cst"),
    (MemorySemantics::ACQUIRE_RELEASE, "acq_rel"),
    (MemorySemantics::ACQUIRE.union(MemorySemantics::RELEASE), "acq_rel"),
    (MemorySemantics::ACQUIRE, "acquire"),
    (MemorySemantics::RELEASE, "release"),
];

impl Body<'_, '_> {
    pub fn atomic(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (
                Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak,
                &[pointer, scope, equal, unequal, new, old],
            ) => {
                let args = [self.operand(pointer)?, self.operand(old)?, self.operand(new)?];
                self.compare_exchange(ty, args, [self.order(equal), self.order(unequal)], scope)?
            }
            _ if function(op).is_some() => self.atomic_call(op, ty, operands)?,
            _ => return Ok(None),
        }))
    }

    /// The name after `memory_order_`. Semantics that are not constant get the strongest.
    pub fn order(&self, semantics: Id) -> &'static str {
        let bits = MemorySemantics::from_bits_retain(self.unit.integer(semantics).map_or(!0, |bits| bits as Word));
        ORDERS.iter().find(|(needed, _)| bits.contains(*needed)).map_or("relaxed", |(_, name)| name)
    }

    /// A scope, and its name after `memory_scope_`. One that is not constant is the widest.
    pub fn memory_scope(&self, id: Id) -> (MemoryScope, &'static str) {
        match self.scope(id) {
            Some(Scope::Invocation) => (MemoryScope::WorkItem, "work_item"),
            Some(Scope::Subgroup) => (MemoryScope::SubGroup, "sub_group"),
            Some(Scope::Workgroup) => (MemoryScope::WorkGroup, "work_group"),
            Some(Scope::Device) => (MemoryScope::Device, "device"),
            _ => (MemoryScope::System, "all_devices"),
        }
    }

    fn atomic_space(&self, pointer: Type) -> Checked<Space> {
        let space = self.unit.pointee(pointer)?.0;
        require!(space != Space::Constant, "constant memory cannot be atomic");
        Ok(if space == Space::Private { Space::Generic } else { space })
    }

    /// The first argument, as a pointer to an atomic type.
    fn atomic_object(&self, pointer: Operand, held: &str) -> Checked<String> {
        require!(!held.ends_with("char") && !held.ends_with("short"), "an atomic integer must have 32 or 64 bits");
        Ok(format!("(volatile {} atomic_{held} *)x0", spell_space(self.atomic_space(pointer.ty)?)))
    }

    /// The arguments are the pointer, the expected value and the new one.
    fn compare_exchange(
        &mut self,
        ty: Type,
        args: [Operand; 3],
        [equal, unequal]: [&str; 2],
        scope: Id,
    ) -> Checked<Value> {
        let (scope, scope_name) = self.memory_scope(scope);
        // The bare operation is the one that code generation knows in a loop that retries it.
        if equal == "relaxed" {
            let ordering = Ordering::new(MemoryOrder::Relaxed, scope);
            let exchange = ir::Op::Atomic(Atomic::CompareExchange, self.atomic_space(args[0].ty)?, ordering);
            let old = self.emit(exchange, ty.lowered(), &args.map(|arg| arg.value));
            return Ok(self.note(old, Meaning::Call));
        }
        let object = self.atomic_object(args[0], &self.unit.spell(ty, false)?)?;
        let rest = format!("memory_order_{equal}, memory_order_{unequal}, memory_scope_{scope_name}");
        self.evaluate(ty, &format!("(atomic_compare_exchange_strong_explicit({object}, &x1, x2, {rest}), x1)"), &args)
    }

    pub fn atomic_call(&mut self, op: Op, result: Type, operands: &[Word]) -> Checked<Value> {
        let (Some((name, operand)), &[pointer, scope, semantics, ref rest @ ..]) = (function(op), operands) else {
            return unsupported();
        };
        let is_signed = matches!(op, Op::AtomicSMin | Op::AtomicSMax);
        let mut args = vec![self.operand(pointer)?];
        args.extend(self.operands(rest)?.iter().map(|arg| arg.signed(is_signed)));
        let held = match name.starts_with("flag") {
            true => "flag".into(),
            false => self.unit.spell(args.get(1).map_or(result, |arg| arg.ty), is_signed)?,
        };
        let (object, order) = (self.atomic_object(args[0], &held)?, self.order(semantics));
        let (_, scope) = self.memory_scope(scope);
        let call = format!("atomic_{name}_explicit({object}, {operand}memory_order_{order}, memory_scope_{scope})");
        self.evaluate(result, &call, &args)
    }
}
