//! Moving lanes takes time, which matters where each round of a loop waits for the last.

use davit_ir::{Binary, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::cost::{self, BLOCK_BYTES};
use super::operands::{Operand, Pick};
use super::packs::{Lanes, Packs, filled};
use super::schedule::{self, Step};
use crate::analysis::loops::{Loop, jump_args};
use crate::opt::licm::is_slow;

/// A move between blocks of a register, or between kinds of register, takes as long as this many simple operations.
const FAR_MOVE: f32 = 3.0;
/// A load from a recent store takes as long as this many from the cache,
const FORWARDING: f32 = 2.0;
/// or this many if the store is a pack, which may straddle two lines.
const PACKED_FORWARDING: f32 = 2.5;
/// The rest of a wait overlaps with the code around the loop.
const EXPOSED: f32 = 0.85;
/// Loads, stores and arithmetic run side by side, so together they take about this share of the sum of their costs.
const OVERLAP: f32 = 0.6;

/// What a round loses in waiting, when packs change its longest chain and save it some work.
pub fn loss(code: &Code, id: Loop, chains: [f32; 2], saving: f32) -> f32 {
    let [before, after] = chains.map(|chain| chain / OVERLAP);
    let insts = code.loops.all[id].blocks.iter().flat_map(|&block| &code.function[block].insts);
    let busy: f32 = insts.map(|&inst| cost::scalar(code, inst)).sum();
    EXPOSED * ((after - (busy - saving).max(0.0)).max(0.0) - (before - busy).max(0.0))
}

/// About the longest chain from one round to the next, through parameters or through memory.
pub fn carried(code: &Code, packs: &mut Packs, id: Loop) -> f32 {
    let (function, data, costs) = (code.function, &code.loops.all[id], code.target.costs);
    let first = packs.all.next_key();
    let steps: Vec<Step> = data.blocks.iter().flat_map(|&it| schedule::order(code, packs, it, &[], first)).collect();
    let ready = function[data.header].params.iter().filter(|&&it| code.steps[it].is_none()).map(|&it| (it, 0.0));
    let mut chains = Chains { code, packs, ready: ready.collect() };
    let mut ends = Vec::new();
    for step in steps {
        match step {
            Step::Scalar(load) if let Some(store) = code.recent_stores[load] => {
                let stored = chains.ready.get(&store).copied().unwrap_or(0.0);
                let loads = if packs.place(store).is_some() { PACKED_FORWARDING } else { FORWARDING };
                chains.ready.insert(load, stored + loads * costs.load_latency);
                ends.push(store);
            }
            Step::Scalar(inst) => {
                let operands = latest(function[inst].args.iter().map(|&arg| chains.scalar(arg)));
                chains.ready.extend(operands.map(|operands| (inst, operands + latency(code, inst))));
            }
            Step::Pack(id) => {
                let pack = &packs.all[id];
                if let Some(operands) = latest(pack.operands.iter().map(|lanes| chains.vector(lanes))) {
                    let ready = operands + latency(code, pack.leader());
                    chains.ready.extend(filled(&pack.members).map(|(_, member)| (member, ready)));
                }
            }
            Step::Load(_) => {}
        }
    }
    let latch = code.loops.latch(id);
    let back = code.edges[data.header].iter().position(|edge| edge.0 == latch).expect("the latch jumps back");
    let passed = function[data.header].params.iter().zip(jump_args(function, latch)).map(|(&param, next)| {
        packs.place(param).map_or_else(|| chains.scalar(next), |it| chains.vector(&packs.all[it.0].operands[back]))
    });
    latest(passed.chain(ends.iter().map(|store| chains.ready.get(store).copied()))).unwrap_or(0.0)
}

fn latest(times: impl Iterator<Item = Option<f32>>) -> Option<f32> {
    times.flatten().reduce(f32::max)
}

fn latency(code: &Code, inst: Value) -> f32 {
    let costs = code.target.costs;
    match code.function[inst].op {
        _ if cost::scalar(code, inst) == 0.0 => 0.0,
        op if is_slow(op) => costs.divide_latency,
        Op::Fma => costs.fma_latency,
        Op::Load(_) => costs.load_latency,
        Op::Binary(op) if op.is_float() || op.wrapping() == Binary::Mul => costs.multiply_latency,
        _ => costs.latency,
    }
}

struct Chains<'a> {
    code: &'a Code<'a>,
    packs: &'a Packs,
    /// When each value that depends on the last round is ready.
    ready: FxHashMap<Value, f32>,
}

impl Chains<'_> {
    fn moving(&self, ty: Type, is_scalar: bool) -> f32 {
        let is_far = ty.bytes() > BLOCK_BYTES || is_scalar && !ty.scalar.is_float();
        self.code.target.costs.latency * if is_far { FAR_MOVE } else { 1.0 }
    }

    fn scalar(&self, value: Value) -> Option<f32> {
        let (ready, ty) = (self.ready.get(&value)?, self.code.function.ty(value));
        let lane = self.packs.place(value).map(|(_, lane)| lane).filter(|&lane| lane > 0 || !ty.scalar.is_float());
        Some(ready + lane.map_or(0.0, |lane| self.moving(ty.with_lanes(lane + 1), true)))
    }

    fn vector(&self, lanes: &Lanes) -> Option<f32> {
        let operand = Operand::new(self.code, self.packs, lanes);
        let lane = |(lane, value): (usize, Value)| match operand.picks[lane] {
            Pick::Lane(_, from) if usize::from(from) == lane => self.ready.get(&value).copied(),
            Pick::Lane(..) => Some(self.ready.get(&value)? + self.moving(operand.ty, false)),
            _ => Some(self.scalar(value)? + self.moving(operand.ty, true)),
        };
        let blends = operand.parts().saturating_sub(1) as f32 * self.code.target.costs.latency;
        Some(latest(filled(lanes).map(lane))? + blends)
    }
}
