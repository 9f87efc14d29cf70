//! Packs one work-item's straight-line code into vectors: superword-level parallelism (Larsen and Amarasinghe, PLDI 2000).
//!
//! Packs [`grow`] from [`seeds`] with no regard to cost. Then [`choose`] keeps those that pay, all at once, since one
//! pack's cost depends on which of its neighbours are kept. Each lane does what its scalar did, so no result changes.

mod affinity;
mod choose;
mod code;
mod cost;
mod dependences;
mod emit;
mod forwarding;
mod grow;
mod latency;
mod min_cut;
mod operands;
mod packs;
mod schedule;
mod seeds;

use std::collections::BTreeSet;

use davit_ir::{Block, Function};
use davit_target::Target;

use self::choose::Outcome;
use self::code::Code;
use self::packs::{Lanes, PackId, Packs};
use self::seeds::{Runs, Seeds};
use crate::analysis::alias::MemoryFacts;
use crate::analysis::loops::Loop;
use crate::analysis::values::size;
use crate::opt::{dce, gvn, load_forwarding, loop_simplify, simplify_cfg};

/// How many times over the search may visit a function's instructions, which keeps the pass linear.
const EFFORT: usize = 32;
/// How often each kind of seed is tried in a block.
const TURNS: usize = 3;
/// Once given seeds save this share of a block's work, no other kind is tried in that turn.
const CLEAR_WIN: f32 = 0.25;

/// Returns whether anything was packed. Accesses are neighbours if they are at constant offsets from one value.
pub fn run(function: &mut Function, memory: MemoryFacts, target: Target) -> bool {
    if !seeds::exist(function) {
        return false;
    }
    simplify_cfg::renumber(function);
    // Addresses in their standard form show more than the source's did, and a packed store would hide it again.
    load_forwarding::between_accesses(function, memory);
    gvn::run(function);
    simplify_cfg::renumber(function);
    dce::run(function);
    let loops = loop_simplify::run(function);
    let code = Code::new(function, loops, memory, target);
    let mut search = Search { code: &code, packs: Packs::default(), fuel: EFFORT * size(function) };
    let mut blocks = code.loops.dominators.order().to_vec();
    blocks.retain(|&block| !function[block].cold);
    blocks.sort_by_key(|&block| std::cmp::Reverse(code.loops.depth(block)));
    blocks.into_iter().for_each(|block| search.pack(block));
    let packs = search.packs;
    if packs.all.is_empty() {
        return false;
    }
    emit::Script::new(&code, packs).run(function);
    dce::run(function);
    true
}

struct Search<'a> {
    code: &'a Code<'a>,
    packs: Packs,
    fuel: usize,
}

impl Search<'_> {
    /// Tries each kind of seed, cut in each way, and keeps the best. What that leaves gets another turn.
    fn pack(&mut self, block: Block) {
        let code = self.code;
        let work: f32 = code.function[block].insts.iter().map(|&inst| cost::scalar(code, inst)).sum();
        let (mut kinds, enough) = (Seeds::ALL.to_vec(), CLEAR_WIN * work * cost::frequency(code, block));
        for _ in 0..TURNS {
            let (mut best, mut is_settled) = (Outcome::default(), false);
            // A kind that gives nothing now would give nothing with fewer scalars left.
            kinds.retain(|&kind| {
                let mut is_useful = is_settled;
                if !is_settled {
                    for seeds in Runs::find(code, &self.packs, kind, block).cuts(code, &self.packs) {
                        let Some(outcome) = self.attempt(seeds) else { continue };
                        is_useful = true;
                        if let Some(better) = self.confirm(outcome, best.saving) {
                            best = better;
                        }
                    }
                    is_settled = kind.is_given() && best.saving > enough;
                }
                is_useful
            });
            if best.packs.is_empty() {
                return;
            }
            self.packs.extend(&best.packs);
        }
    }

    /// The packs that are worth making from these seeds.
    fn attempt(&mut self, seeds: Vec<Lanes>) -> Option<Outcome> {
        self.fuel = self.fuel.checked_sub(seeds.len())?;
        let first = self.packs.all.next_key();
        self.fuel = self.fuel.saturating_sub(grow::run(self.code, &mut self.packs, seeds));
        self.choose(first)
    }

    /// What is left of an outcome once its packs are put in order, if that saves more than `rival`.
    fn confirm(&mut self, mut outcome: Outcome, rival: f32) -> Option<Outcome> {
        if outcome.saving <= rival {
            return None;
        }
        let (code, first) = (self.code, self.packs.all.next_key());
        let blocks: BTreeSet<Block> = outcome.packs.iter().map(|pack| pack.block).collect();
        self.packs.extend(&outcome.packs);
        // Packs that are each made of independent lanes may still wait for one another.
        for &block in &blocks {
            self.fuel = self.fuel.saturating_sub(schedule::order(code, &mut self.packs, block, &[], first).len());
        }
        if self.packs.since(first).count() < outcome.packs.len() {
            outcome = self.choose(first)?;
        }
        self.packs.truncate(first);
        let loops = blocks.into_iter().filter_map(|block| code.loops.of(block));
        let loops: BTreeSet<Loop> = loops.filter(|&id| code.loops.all[id].is_innermost).collect();
        outcome.saving -= loops.into_iter().map(|id| self.waiting(id, &outcome)).sum::<f32>();
        (outcome.saving > rival).then_some(outcome)
    }

    /// What a loop would lose because new packs make its rounds wait for each other.
    fn waiting(&mut self, id: Loop, new: &Outcome) -> f32 {
        let (code, first, data) = (self.code, self.packs.all.next_key(), &self.code.loops.all[id]);
        self.fuel = self.fuel.saturating_sub(data.blocks.iter().map(|&it| code.function[it].insts.len()).sum());
        let before = latency::carried(code, &mut self.packs, id);
        self.packs.extend(&new.packs);
        let after = latency::carried(code, &mut self.packs, id);
        self.packs.truncate(first);
        let frequency = cost::frequency(code, data.header);
        frequency * latency::loss(code, id, [before, after], new.saving / frequency)
    }

    /// Takes away the packs from `first` on, and gives back the best of them.
    fn choose(&mut self, first: PackId) -> Option<Outcome> {
        let outcome = choose::run(self.code, &self.packs, first);
        self.packs.truncate(first);
        outcome
    }
}
