//! Keeps the regions' total size in step with the kernel's.
//!
//! Code that several barriers lead to is copied into each of their regions. In a row of barriers that may each be
//! skipped, every region would hold all that follows. So where too many regions meet, the code is cut as at a barrier.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Function, Op, Terminator, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::analysis::loops::Loops;
use crate::analysis::values::size;

/// A cut costs a pass over the work-items, so there is none while the regions are within this many times the code…
const TOLERATED_COPIES: usize = 3;
/// …and this many instructions more.
const TOLERATED_GROWTH: usize = 1500;
/// Otherwise, the most regions that may go on from a join.
const MAX_MEETING: usize = 2;
/// The most instructions of a work-item's own in a round that counts as idle.
const MAX_IDLE_WORK: usize = 8;

pub fn ends_in_barrier(function: &Function, block: Block) -> bool {
    function[block].insts.last().is_some_and(|&last| function[last].op == Op::Barrier)
}

/// Where the code goes on after the barrier that ends a block.
pub fn resumption(function: &Function, barrier: Block) -> Block {
    function[barrier].terminator.edges()[0].to
}

/// The blocks from `start` to the next barriers.
pub fn region_from(function: &Function, start: Block) -> Vec<Block> {
    let (mut blocks, mut seen, mut done) = (vec![start], FxHashSet::from_iter([start]), 0);
    while let Some(&block) = blocks.get(done) {
        done += 1;
        if !ends_in_barrier(function, block) {
            blocks.extend(function.successors(block).filter(|&next| seen.insert(next)));
        }
    }
    blocks
}

/// Makes some joins hold nothing but a barrier, and returns them in reverse postorder.
pub fn insert(function: &mut Function, barriers: &[Block], may_cut: impl Fn(Block) -> bool) -> Vec<Block> {
    let starts = barriers.iter().map(|&barrier| resumption(function, barrier)).chain([Function::ENTRY]);
    let mut copied = starts.flat_map(|start| region_from(function, start));
    let budget = TOLERATED_COPIES * size(function) + TOLERATED_GROWTH;
    if copied.try_fold(budget, |left, block| left.checked_sub(function[block].insts.len() + 1)).is_some() {
        return Vec::new();
    }
    let cuts = choose(function, barriers, may_cut);
    cuts.iter().for_each(|&block| cut(function, block));
    cuts
}

/// Cuts each loop that has a barrier, but can go round without passing it and with hardly anything for a work-item to
/// do, as when an inner loop has no round. Its counters are then the group's, and no region has to find them.
pub fn at_idle_loops(
    function: &mut Function,
    loops: &Loops,
    barriers: &[Block],
    is_shared: impl Fn(Value) -> bool,
) -> Vec<Block> {
    let (mut seen, mut cuts) = (EntitySet::new(), Vec::new());
    for id in barriers.iter().flat_map(|&barrier| loops.around(barrier)).filter(|&id| seen.insert(id)) {
        let (header, blocks) = (loops.all[id].header, &loops.all[id].blocks);
        let mut reached = FxHashSet::default();
        for &block in blocks.iter().filter(|&&block| !ends_in_barrier(function, block)) {
            let is_reached =
                block == header || loops.dominators.predecessors(block).iter().any(|it| reached.contains(it));
            reached.extend(is_reached.then_some(block));
        }
        let (mut round, mut pending) = (Vec::new(), vec![loops.latch(id)]);
        while let Some(block) = pending.pop() {
            if reached.remove(&block) {
                round.push(block);
                pending.extend(loops.dominators.predecessors(block));
            }
        }
        let mut insts = round.iter().flat_map(|&block| &function[block].insts).copied();
        let is_idle = insts.clone().filter(|&it| !is_shared(it)).count() <= MAX_IDLE_WORK
            && insts.all(|inst| !function[inst].op.has_effect());
        cuts.extend((!round.is_empty() && is_idle).then_some(header));
    }
    cuts.iter().for_each(|&block| cut(function, block));
    cuts
}

fn cut(function: &mut Function, block: Block) {
    let (rest, barrier) = (function.add_block(), function.add_value(Op::Barrier, Type::VOID, &[]));
    function[rest].insts = std::mem::replace(&mut function[block].insts, vec![barrier]);
    function[rest].terminator = std::mem::replace(&mut function[block].terminator, Terminator::Jump(rest.into()));
}

fn choose(function: &Function, barriers: &[Block], may_cut: impl Fn(Block) -> bool) -> Vec<Block> {
    let (loops, mut headers) = (Loops::new(function), EntitySet::new());
    for &barrier in barriers {
        loops.around(barrier).any(|id| !headers.insert(loops.all[id].header));
    }
    // The regions that leave each block, by the blocks that start them. A header stands for those that go round.
    let (mut leaving, mut cuts) = (SecondaryMap::<Block, SmallVec<[Block; 4]>>::new(), Vec::new());
    for &block in loops.dominators.order() {
        let sources = loops.dominators.predecessors(block).iter().map(|&from| &leaving[from]);
        let mut regions: SmallVec<[Block; 4]> = sources.clone().flatten().copied().collect();
        regions.sort_unstable();
        regions.dedup();
        // A collective function counts on nothing coming between its steps, and no regions meet there.
        let is_meeting = sources.clone().all(|source| source.len() < regions.len());
        let is_end = function[block].insts.is_empty() && function.successors(block).next().is_none();
        if is_meeting && regions.len() > MAX_MEETING && !is_end && may_cut(block) {
            cuts.extend(
                (function[block].insts.first().map(|&it| function[it].op) != Some(Op::Barrier)).then_some(block),
            );
            regions.clear();
        }
        regions.extend(headers.contains(block).then_some(block));
        let starts_region = regions.is_empty() || ends_in_barrier(function, block);
        leaving[block] = if starts_region { smallvec![block] } else { regions };
    }
    cuts
}
