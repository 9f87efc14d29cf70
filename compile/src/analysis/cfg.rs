//! Facts about the control-flow graph.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Dominators, Function};
use smallvec::SmallVec;

/// For each block, the first blocks after it that it does not strictly dominate.
pub fn frontiers(dominators: &Dominators) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers: SecondaryMap<Block, SmallVec<_>> = SecondaryMap::new();
    for &join in dominators.order() {
        for &from in dominators.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
                runner = dominators.parent(block);
            }
        }
    }
    frontiers
}

/// How many edges lead to each block.
pub fn entry_counts(function: &Function) -> SecondaryMap<Block, u32> {
    let mut counts = SecondaryMap::new();
    for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
        counts[edge.to] += 1;
    }
    counts
}

/// The positions of the edges from one block to another.
pub fn edges_between(function: &Function, from: Block, to: Block) -> Vec<usize> {
    function.successors(from).enumerate().filter(|&(_, target)| target == to).map(|(position, _)| position).collect()
}
