//! Recognises the loop that programs write to update memory atomically: read, compute, exchange if unchanged.

mod alone;

use cranelift_entity::EntitySet;
use davit_ir::{Atomic, Cast, Function, Op, Terminator, Value};

use super::loops::{Loop, Loops};
use super::patterns::cast_operand;
use super::values::{homes, incoming_values};

/// Whether a loop has an exchange, and goes round only because another work-item got in between. Unlike a lock's, it
/// never waits for one, so lanes can run it in turn.
pub fn retries(function: &Function, loops: &Loops, id: Loop) -> bool {
    let mut ops = loops.all[id].blocks.iter().flat_map(|&block| &function[block].insts).map(|&inst| function[inst].op);
    let is_exchange = |op| matches!(op, Op::Atomic(Atomic::CompareExchange | Atomic::Exchange, ..));
    let needs_group = |op| matches!(op, Op::Barrier | Op::SubGroup(_) | Op::WorkItem(..));
    loops.all[id].is_innermost
        && ops.clone().any(is_exchange)
        && !ops.any(needs_group)
        && alone::surely_ends(function, loops, id)
}

/// Whether the function's only loop is such a one. It never waits for another work-item, unlike a lock's, whose
/// expected value is not simply what it last saw. So lanes can call the function in turn.
pub fn is_retry_loop(function: &Function) -> bool {
    let is_exchange = |inst: Value| matches!(function[inst].op, Op::Atomic(Atomic::CompareExchange, ..));
    if !function.insts().any(is_exchange) {
        return false;
    }
    let (loops, homes) = (Loops::new(function), homes(function));
    let Some(id) = loops.all.keys().next().filter(|_| loops.all.len() == 1 && loops.is_reducible) else { return false };
    let without = |cast: Cast, value: Value| cast_operand(function, cast, value).unwrap_or(value);
    // Sixteen bits are widened to be compared.
    let bits = |value: Value| without(Cast::Bits, without(Cast::ZExt, value));
    let (incoming, header) = (incoming_values(function), loops.all[id].header);
    let is_inside = |value: &Value| homes[*value].is_some_and(|home| loops.contains(id, home));
    let was_seen_at = |address: Value, expected: Value| {
        let (mut pending, mut visited) = (vec![expected], EntitySet::new());
        while let Some(value) = pending.pop().map(bits) {
            match function[value].op {
                _ if !visited.insert(value) => {}
                _ if !is_inside(&value) => return false,
                // The first round may guess.
                Op::Param if homes[value] == Some(header) => match incoming[value][..] {
                    [x, y] => pending.push(if is_inside(&x) { x } else { y }),
                    _ => return false,
                },
                Op::Param => pending.extend(&incoming[value]),
                Op::Select => pending.extend(&function[value].args[1..]),
                Op::Load(_) | Op::Atomic(..) if function[value].args[0] == address => {}
                _ => return false,
            }
        }
        true
    };
    let tests_exchange = |&block: &davit_ir::Block| match function[block].terminator {
        Terminator::Branch(test, _) if matches!(function[test].op, Op::Compare(_)) => {
            let (x, y) = (bits(function[test].args[0]), bits(function[test].args[1]));
            [(x, y), (y, x)].into_iter().any(|(old, expected)| {
                is_exchange(old)
                    && bits(function[old].args[1]) == expected
                    && was_seen_at(function[old].args[0], expected)
            })
        }
        Terminator::Jump(_) => true,
        _ => false,
    };
    loops.all[id].blocks.iter().all(tests_exchange)
}
