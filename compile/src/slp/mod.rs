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
mod grow;
mod min_cut;
mod operands;
mod packs;
mod schedule;
mod seeds;
mod stalls;

use std::collections::BTreeSet;

use davit_ir::{Block, Function};
use davit_target::Target;

use self::code::Code;
use self::packs::{Lanes, Pack, PackId, Packs};
use self::seeds::{Runs, Seeds};
use crate::analysis::alias::MemoryFacts;
use crate::analysis::values::size;
use crate::opt::{dce, loop_simplify, simplify_cfg};

/// How many times over the search may visit a function's instructions, which keeps the pass linear.
const EFFORT: usize = 32;
/// How often each kind of seed is tried in a block.
const TURNS: usize = 3;

/// Returns whether anything was packed. Accesses are neighbours if they are at constant offsets from one value.
pub fn run(function: &mut Function, memory: MemoryFacts, target: Target) -> bool {
    if !seeds::exist(function) {
        return false;
    }
    simplify_cfg::renumber(function);
    let loops = loop_simplify::run(function);
    let code = Code::new(function, loops, memory, target);
    let mut search = Search { code: &code, packs: Packs::default(), fuel: EFFORT * size(function) };
    let mut blocks = code.loops.dominators.order().to_vec();
    blocks.retain(|&block| !function[block].cold);
    blocks.sort_by_key(|&block| std::cmp::Reverse(code.loops.depth(block)));
    for kind in Seeds::ALL {
        blocks.iter().for_each(|&block| search.pack(kind, block));
    }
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
    /// Tries each way to cut a block's runs into seeds, and keeps the best. What that leaves gets another turn.
    fn pack(&mut self, kind: Seeds, block: Block) {
        for _ in 0..TURNS {
            let cuts = Runs::find(self.code, &self.packs, kind, block).cuts(self.code, &self.packs);
            let outcomes = cuts.into_iter().filter_map(|seeds| self.attempt(seeds));
            let Some((_, best)) = outcomes.reduce(|best, next| if next.0 > best.0 { next } else { best }) else {
                return;
            };
            best.into_iter().for_each(|pack| self.packs.add(pack));
        }
    }

    /// The packs that are worth making from these seeds, and what they save.
    fn attempt(&mut self, seeds: Vec<Lanes>) -> Option<(i64, Vec<Pack>)> {
        self.fuel = self.fuel.checked_sub(seeds.len())?;
        let first = self.packs.all.next_key();
        let work = grow::run(self.code, &mut self.packs, seeds);
        self.fuel = self.fuel.saturating_sub(work);
        let mut outcome = self.choose(first);
        // Packs that are each made of independent lanes may still wait for one another.
        if let Some((_, kept)) = &outcome {
            kept.iter().cloned().for_each(|pack| self.packs.add(pack));
            let blocks: BTreeSet<Block> = kept.iter().map(|pack| pack.block).collect();
            for block in blocks {
                let steps = schedule::order(self.code, &mut self.packs, block, &[], first);
                self.fuel = self.fuel.saturating_sub(steps.len());
            }
            if self.packs.since(first).count() < kept.len() {
                outcome = self.choose(first);
            }
            self.packs.truncate(first);
        }
        outcome
    }

    /// Takes away the packs from `first` on, and gives back the best of them.
    fn choose(&mut self, first: PackId) -> Option<(i64, Vec<Pack>)> {
        let outcome = choose::run(self.code, &self.packs, first);
        self.packs.truncate(first);
        outcome
    }
}
