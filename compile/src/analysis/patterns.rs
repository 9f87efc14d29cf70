//! Matches single instructions.

use davit_ir::{Binary, Cast, Function, Op, Value};

/// The operands of `value`, if it is `op` (with or without a promise about overflow).
pub fn operands(function: &Function, op: Binary, value: Value) -> Option<(Value, Value)> {
    let inst = &function[value];
    matches!(inst.op, Op::Binary(found) if found.wrapping() == op).then(|| (inst.args[0], inst.args[1]))
}

/// `x` and `c`, if `value` is `x op c`.
pub fn with_constant(function: &Function, op: Binary, value: Value) -> Option<(Value, u64)> {
    let (x, y) = operands(function, op, value)?;
    Some((x, function.as_constant(y)?))
}

pub fn cast_operand(function: &Function, op: Cast, value: Value) -> Option<Value> {
    (function[value].op == Op::Cast(op)).then(|| function[value].args[0])
}

/// `x`, if `value` is `!x`.
pub fn negated(function: &Function, value: Value) -> Option<Value> {
    let (x, bits) = with_constant(function, Binary::Xor, value)?;
    (bits == function.ty(value).scalar.ones()).then_some(x)
}

/// Whether lane `n` of the result comes from lane `n` of the operands alone.
pub fn is_lanewise(op: Op) -> bool {
    matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Compare(_) | Op::Select | Op::Cast(_) | Op::PtrAdd)
}
