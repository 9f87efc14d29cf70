//! Atomic instructions, each of which has the widest scope.

use davit_ir::annotations::Meaning;
use davit_ir::{self as ir, Atomic, Builder, Space, Value};
use rspirv::spirv::{MemorySemantics, Op, Word};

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
            (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, &[pointer, _, equal, unequal, new, old]) => {
                let args = [self.operand(pointer)?, self.operand(old)?, self.operand(new)?];
                self.compare_exchange(ty, args, [self.order(equal), self.order(unequal)])?
            }
            _ if function(op).is_some() => self.atomic_call(op, ty, operands)?,
            _ => return Ok(None),
        }))
    }

    /// The name after `memory_order_`. Semantics that are not constant get the strongest.
    fn order(&self, semantics: Id) -> &'static str {
        let bits = MemorySemantics::from_bits_retain(self.unit.integer(semantics).map_or(!0, |bits| bits as Word));
        ORDERS.iter().find(|(needed, _)| bits.contains(*needed)).map_or("relaxed", |(_, name)| name)
    }

    fn atomic_space(&self, pointer: Type) -> Checked<Space> {
        let space = self.unit.pointee(pointer)?.0;
        require!(space != Space::Constant, "constant memory cannot be atomic");
        Ok(if space == Space::Private { Space::Generic } else { space })
    }

    /// The first argument, as a pointer to an atomic type.
    fn atomic_object(&self, pointer: Operand, held: &str) -> Checked<String> {
        Ok(format!("(volatile {} atomic_{held} *)x0", spell_space(self.atomic_space(pointer.ty)?)))
    }

    /// The arguments are the pointer, the expected value and the new one.
    fn compare_exchange(&mut self, ty: Type, args: [Operand; 3], [equal, unequal]: [&str; 2]) -> Checked<Value> {
        // The bare operation is the one that code generation knows in a loop that retries it.
        if equal == "relaxed" {
            let exchange = ir::Op::Atomic(Atomic::CompareExchange, self.atomic_space(args[0].ty)?);
            let old = self.emit(exchange, ty.lowered(), &args.map(|arg| arg.value));
            return Ok(self.note(old, Meaning::Call));
        }
        let object = self.atomic_object(args[0], &self.unit.spell(ty, false)?)?;
        let rest = format!("memory_order_{equal}, memory_order_{unequal}, memory_scope_device");
        self.evaluate(ty, &format!("(atomic_compare_exchange_strong_explicit({object}, &x1, x2, {rest}), x1)"), &args)
    }

    pub fn atomic_call(&mut self, op: Op, result: Type, operands: &[Word]) -> Checked<Value> {
        let (Some((name, operand)), &[pointer, _, semantics, ref rest @ ..]) = (function(op), operands) else {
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
        let call = format!("atomic_{name}_explicit({object}, {operand}memory_order_{order}, memory_scope_device)");
        self.evaluate(result, &call, &args)
    }
}
