//! Finds the values that live across barriers.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Dominators, Function, Value};
use rustc_hash::FxHashMap;

use crate::opt::variables::homes;

/// The values that are live at the end of each of `barriers`, apart from the function's parameters.
pub fn live_across(function: &Function, barriers: &[Block]) -> Vec<Vec<Value>> {
    let (dominators, homes) = (Dominators::new(function), homes(function));
    let mut precedes_barrier = EntitySet::new();
    for &barrier in barriers {
        let mut above = std::iter::successors(Some(barrier), |&block| dominators.parent(block));
        above.any(|block| !precedes_barrier.insert(block));
    }
    let mut users: SecondaryMap<Value, Vec<Block>> = SecondaryMap::new();
    for &block in dominators.order() {
        let operands = function[block].insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
        for value in operands.chain(function[block].terminator.uses()) {
            if homes[value]
                .is_some_and(|home| home != block && home != Function::ENTRY && precedes_barrier.contains(home))
            {
                users[value].push(block);
            }
        }
    }
    let resumes = barriers.iter().map(|&barrier| function[barrier].terminator.edges()[0].to);
    let resumes: FxHashMap<Block, usize> = resumes.zip(0..).collect();
    let (mut live, mut last_seen) = (vec![Vec::new(); barriers.len()], SecondaryMap::<Block, Option<Value>>::new());
    for (value, pending) in users.iter_mut() {
        while let Some(block) = pending.pop() {
            if Some(block) != homes[value] && last_seen[block].replace(value) != Some(value) {
                resumes.get(&block).inspect(|&&barrier| live[barrier].push(value));
                pending.extend(dominators.predecessors(block));
            }
        }
    }
    live
}
