//! A region that starts inside a loop may come into what is left of that loop at several blocks. The vectoriser needs
//! one way in, so they all go through a new header, which is told where to go on.

use cranelift_entity::EntitySet;
use davit_ir::{Block, Dominators, Function};

use crate::analysis::loops::Loops;
use crate::vector::structure::through_one_block;

/// `headers` are those of the loops around the region's start, innermost first. Each round of a loop stays one round,
/// so the lanes of a sub-group stay in step.
pub fn run(function: &mut Function, headers: &[Block]) {
    if headers.is_empty() || Loops::new(function).is_reducible {
        return;
    }
    for (at, &header) in headers.iter().enumerate() {
        let (dominators, outer) = (Dominators::new(function), &headers[at + 1..]);
        let after = reach(header, outer, |block| function.successors(block).collect());
        let before = reach(header, outer, |block| dominators.predecessors(block).to_vec());
        let is_inside = |block: Block| after.contains(block) && before.contains(block);
        let edges = dominators.order().iter().flat_map(|&from| {
            let enters = move |to: Block| to == header || is_inside(to) && !is_inside(from);
            function.successors(from).enumerate().filter(move |&(_, to)| enters(to)).map(move |(at, _)| (from, at))
        });
        let edges: Vec<_> = edges.collect();
        through_one_block(function, &edges);
    }
}

/// The blocks that `start` leads to without passing one of `stops`.
fn reach(start: Block, stops: &[Block], next: impl Fn(Block) -> Vec<Block>) -> EntitySet<Block> {
    let (mut seen, mut pending) = (EntitySet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if !stops.contains(&block) && seen.insert(block) {
            pending.extend(next(block));
        }
    }
    seen
}
