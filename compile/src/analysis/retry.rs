//! Recognises the loop that programs write to update memory atomically: read, compute, exchange if unchanged.

mod alone;

use davit_ir::{Atomic, Function, Op};

use super::loops::{Loop, Loops};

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
