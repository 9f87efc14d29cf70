//! Where lanes that part at a branch meet again.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Function};
use smallvec::SmallVec;

use super::structure::Structure;
use crate::analysis::cfg::frontiers;
use crate::analysis::loops::Loop;

pub struct Joins {
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Blocks that lanes may enter together by different edges, or from different iterations.
    blocks: EntitySet<Block>,
}

impl Joins {
    pub fn new(structure: &Structure) -> Self {
        Self { frontiers: frontiers(&structure.loops.dominators), blocks: EntitySet::new() }
    }

    pub fn contains(&self, block: Block) -> bool {
        self.blocks.contains(block)
    }

    /// Whether lanes may leave the loop at different times.
    pub fn is_divergent(&self, structure: &Structure, id: Loop) -> bool {
        self.contains(structure.exit(id))
    }

    /// Records that lanes may part at the end of `branch`, and returns the blocks that this makes joins.
    ///
    /// Each way out of the branch is followed, a dominance region at a time and earliest first, until one is left.
    pub fn add_branch(&mut self, function: &Function, structure: &Structure, branch: Block) -> Vec<Block> {
        let loops = &structure.loops;
        let around = loops.of(branch);
        let mut found = Vec::new();
        let mut ways: BTreeMap<u32, Block> = BTreeMap::new();
        let mut follow = |ways: &mut BTreeMap<_, _>, to: Block| {
            if ways.insert(structure.position[to], to).is_some() {
                found.push(to);
            }
        };
        function.successors(branch).for_each(|to| follow(&mut ways, to));
        let mut leaves_loop = false;
        while ways.len() > 1
            && let Some((_, block)) = ways.pop_first()
        {
            // Lanes here may go round again while others have left, or are yet to run.
            if around.is_some_and(|id| loops.dominators.dominates(block, loops.latch(id))) {
                leaves_loop = true;
                break;
            }
            let is_ahead = |&&next: &&Block| structure.position[next] > structure.position[block];
            self.frontiers[block].iter().filter(is_ahead).for_each(|&next| follow(&mut ways, next));
        }
        found.extend(around.filter(|_| leaves_loop).map(|id| structure.exit(id)));
        found.retain(|&block| self.blocks.insert(block));
        found
    }
}
