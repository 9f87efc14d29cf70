//! Recognises the loop that programs write to update memory atomically: read, compute, exchange if unchanged.

use davit_ir::{Atomic, Cast, Function, Op, Terminator, Value};

use super::loops::Loops;
use super::rules::cast_operand;
use super::variables::homes;

/// Whether the function's only loop is such a one. It never waits for another work-item, unlike a lock's, whose
/// expected value is fixed. So lanes can call the function in turn.
pub fn is_retry_loop(function: &Function) -> bool {
    let is_exchange = |inst: Value| matches!(function[inst].op, Op::Atomic(Atomic::CompareExchange, _));
    if !function.insts().any(is_exchange) {
        return false;
    }
    let (loops, homes) = (Loops::new(function), homes(function));
    let Some(id) = loops.all.keys().next().filter(|_| loops.all.len() == 1 && loops.is_reducible) else { return false };
    let without = |cast: Cast, value: Value| cast_operand(function, cast, value).unwrap_or(value);
    // Sixteen bits are widened to be compared.
    let bits = |value: Value| without(Cast::Bits, without(Cast::ZExt, value));
    let tests_exchange = |&block: &davit_ir::Block| match function[block].terminator {
        Terminator::Branch(test, _) if matches!(function[test].op, Op::Compare(_)) => {
            let (x, y) = (bits(function[test].args[0]), bits(function[test].args[1]));
            [(x, y), (y, x)].into_iter().any(|(old, expected)| {
                is_exchange(old)
                    && bits(function[old].args[1]) == expected
                    && homes[expected].is_some_and(|home| loops.contains(id, home))
            })
        }
        Terminator::Jump(_) => true,
        _ => false,
    };
    loops.all[id].blocks.iter().all(tests_exchange)
}
