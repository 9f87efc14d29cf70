//! Moves pure instructions down to where their results are needed, if they then run less often.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Function, Value};

use crate::analysis::loops::Loops;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    OutOfLoops,
    /// Also into the one side of a branch that uses them.
    Anywhere,
}

pub fn run(function: &mut Function, reach: Reach) {
    let loops = Loops::new(function);
    if !loops.is_reducible || loops.all.is_empty() && reach == Reach::OutOfLoops {
        return;
    }
    let dominators = &loops.dominators;
    // For each value, the last block that comes before all its uses.
    let mut needed: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    let need = |needed: &mut SecondaryMap<Value, Option<Block>>, value: Value, block: Block| {
        // The new use is the earlier one, so few steps lead up from it.
        let mut above = std::iter::successors(Some(block), |&block| dominators.parent(block));
        needed[value] = above.find(|&above| needed[value].is_none_or(|other| dominators.dominates(above, other)));
    };
    let mut arrived: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for &block in dominators.order().iter().rev() {
        let placed = |value: &Value| !function[*value].op.is_constant();
        function[block].terminator.uses().filter(placed).for_each(|value| need(&mut needed, value, block));
        let mut staying = Vec::new();
        for &inst in function[block].insts.iter().rev() {
            let last = needed[inst].filter(|_| function[inst].op.is_pure());
            let home = last.map_or(block, |last| destination(&loops, block, last, reach));
            if home == block { &mut staying } else { &mut arrived[home] }.push(inst);
            function[inst].args.iter().copied().filter(placed).for_each(|value| need(&mut needed, value, home));
        }
        staying.reverse();
        function[block].insts = staying;
    }
    for (block, insts) in arrived.iter().filter(|(_, insts)| !insts.is_empty()) {
        function[block].insts.splice(0..0, insts.iter().rev().copied());
    }
}

/// The lowest block from `home` down to `last` that is in no new loop.
fn destination(loops: &Loops, home: Block, mut last: Block, reach: Reach) -> Block {
    while let Some(entered) = loops.around(last).take_while(|&id| !loops.contains(id, home)).last() {
        last = loops.dominators.parent(loops.all[entered].header).unwrap_or(home);
    }
    // Moving to a join saves nothing, and keeps the operands alive instead of the result.
    let is_branch = loops.dominators.predecessors(last).len() == 1;
    if loops.of(last) != loops.of(home) || reach == Reach::Anywhere && is_branch { last } else { home }
}
