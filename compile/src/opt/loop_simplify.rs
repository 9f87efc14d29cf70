//! Puts loops in the standard form that loop passes expect.

use davit_ir::{Block, Edge, Function, Terminator, Values};

use super::simplify_cfg::split_edge;
use crate::analysis::cfg::edges_between;
use crate::analysis::loops::Loops;

/// Finds the loops after giving each a preheader (its only way in, which only jumps to it) and a single latch
/// (which only jumps back).
pub fn run(function: &mut Function) -> Loops {
    let loops = Loops::new(function);
    let mut changed = false;
    for (id, data) in &loops.all {
        let mut sources = loops.dominators.predecessors(data.header).to_vec();
        sources.sort();
        sources.dedup();
        let (latches, entries): (Vec<_>, _) = sources.into_iter().partition(|&from| loops.contains(id, from));
        for sources in [entries, latches] {
            let is_plain = |from: Block| matches!(function[from].terminator, Terminator::Jump(_));
            let is_own = |from| loops.of(from) == Some(id) || loops.of(from) == data.parent;
            if !matches!(sources[..], [only] if is_plain(only) && is_own(only)) {
                funnel(function, &sources, data.header);
                changed = true;
            }
        }
    }
    if changed { Loops::new(function) } else { loops }
}

/// Sends the edges from `sources` to `target` through one new block.
fn funnel(function: &mut Function, sources: &[Block], target: Block) {
    if let &[from] = sources
        && let [position] = edges_between(function, from, target)[..]
    {
        split_edge(function, from, position);
        return;
    }
    let middle = function.add_block();
    let params = function[target].params.clone();
    let args: Values = params.iter().map(|&param| function.add_param(middle, function.ty(param))).collect();
    function[middle].terminator = Terminator::Jump(Edge { to: target, args });
    function[middle].cold = function[target].cold;
    for &from in sources {
        for position in edges_between(function, from, target) {
            function[from].terminator.edges_mut()[position].to = middle;
        }
    }
}
