//! Chooses the packs to keep.
//!
//! A pack saves work. Scalars must be inserted where a pack is kept and its operand is not, and extracted where it is kept
//! and a user is not. Costs of that form are those of a cut in a graph, so the best choice can be found exactly.

use davit_ir::{Block, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Code;
use super::cost;
use super::min_cut::{Choice, Choices};
use super::operands::{Operand, Pick, Vector, Window};
use super::packs::{Lanes, Pack, PackId, Packs, filled};

/// A load that spans several recent stores waits until they reach the cache: about as long as this many loads.
const STALL_LATENCIES: f32 = 3.0;

#[derive(Default)]
pub struct Outcome {
    pub packs: Vec<Pack>,
    pub saving: f32,
}

struct Model<'a> {
    code: &'a Code<'a>,
    packs: &'a Packs,
    choices: Choices,
    /// Whether to keep each new pack. The older ones are kept.
    keeps: FxHashMap<PackId, Choice>,
    /// Whether each operand is needed in a block.
    operands: FxHashMap<(&'a Lanes, Block), Choice>,
    windows: FxHashMap<Window, Choice>,
    /// The loads, and lanes of existing vectors, that have been counted.
    leaves: FxHashSet<Value>,
    /// For each pack that has been asked about, its operands.
    sources: FxHashMap<PackId, Vec<Operand>>,
}

/// The best of the packs from `first` on, if they save anything.
pub fn run(code: &Code, packs: &Packs, first: PackId) -> Option<Outcome> {
    let mut choices = Choices::new();
    let keeps = packs.since(first).map(|(id, _)| (id, choices.add())).collect();
    let (operands, windows, leaves, sources) = Default::default();
    let mut model = Model { code, packs, choices, keeps, operands, windows, leaves, sources };
    packs.since(first).for_each(|(id, pack)| model.pack(id, pack));
    let decision = model.choices.decide().filter(|decision| decision.saving > 0.0)?;
    let kept = packs.since(first).filter(|(id, _)| decision.is_yes(model.keeps[id]));
    let kept: Vec<Pack> = kept.map(|(_, pack)| pack.clone()).collect();
    (!kept.is_empty()).then_some(Outcome { packs: kept, saving: decision.saving })
}

impl<'a> Model<'a> {
    fn keep(&self, id: PackId) -> Choice {
        self.keeps.get(&id).copied().unwrap_or(Choice::YES)
    }

    fn pack(&mut self, id: PackId, pack: &'a Pack) {
        let (code, keep, frequency) = (self.code, self.keep(id), cost::frequency(self.code, pack.block));
        self.choices.reward(keep, frequency * cost::saving(code, pack));
        let (leader, ty) = (&code.function[pack.leader()], code.function.ty(pack.leader()));
        for (index, lanes) in pack.operands.iter().enumerate() {
            let block = if leader.op == Op::Param { code.edges[pack.block][index].0 } else { pack.block };
            let operand = self.operand(lanes, block);
            self.choices.imply(keep, operand);
        }
        for (lane, member) in filled(&pack.members).filter(|_| ty.lanes == 1) {
            let (is_unneeded, needed) = self.scalar_uses(member);
            let each = cost::extraction(ty, lane, code.target) + code.spills[member];
            // A lane can be taken out after the loop that computes it.
            self.choices.charge(keep, Choice::NO, frequency.min(needed) * each);
            self.choices.charge(keep, is_unneeded, (frequency - needed).max(0.0) * each);
        }
    }

    /// How often a value is surely used as a scalar, and whether it is used no more often than that.
    fn scalar_uses(&mut self, value: Value) -> (Choice, f32) {
        let (code, is_unneeded, mut needed) = (self.code, self.choices.add(), 0.0f32);
        let own = cost::frequency_of(code, value);
        for used in &code.uses[value] {
            let frequency = cost::frequency(code, used.block);
            match used.user.and_then(|user| self.packs.place(user)).filter(|&(id, _)| self.takes_lane(id, value)) {
                _ if needed >= own => break,
                Some((id, _)) if frequency >= own => self.choices.imply(is_unneeded, self.keep(id)),
                Some(_) => {}
                None => needed = needed.max(frequency),
            }
        }
        (is_unneeded, needed)
    }

    /// Whether a pack uses a value only as a lane of a vector.
    fn takes_lane(&mut self, id: PackId, value: Value) -> bool {
        let Self { code, packs, .. } = *self;
        let operands = || packs.all[id].operands.iter().map(|lanes| Operand::new(code, packs, lanes)).collect();
        let operands = self.sources.entry(id).or_insert_with(operands);
        operands.iter().all(|operand| !operand.picks.contains(&Pick::Scalar(value)))
    }

    fn operand(&mut self, lanes: &'a Lanes, block: Block) -> Choice {
        if let Some(&known) = self.operands.get(&(lanes, block)) {
            return known;
        }
        let (code, choice, operand) = (self.code, self.choices.add(), Operand::new(self.code, self.packs, lanes));
        self.operands.insert((lanes, block), choice);
        // What a loop does not change is put together outside it.
        let changes = filled(lanes).map(|(_, value)| cost::frequency_of(code, value)).fold(0.0, f32::max);
        let frequency = changes.min(cost::frequency(code, block));
        self.choices.reward(choice, -frequency * cost::assembly(code, &operand));
        for (index, vector) in operand.vectors.iter().enumerate() {
            match vector {
                Vector::Pack(id) => {
                    let count = if operand.moves(index).count() > 1 { lanes.len() } else { 2 };
                    let built = count as f32 * cost::insertion(operand.ty, code.target);
                    self.choices.charge(choice, self.keep(*id), frequency * built);
                    continue;
                }
                Vector::Loaded(window) => {
                    let window = self.window(window);
                    self.choices.imply(choice, window);
                }
                Vector::Existing(_) => {}
            }
            operand.moves(index).filter_map(|(lane, _)| lanes[lane]).for_each(|value| self.leaf(value));
        }
        choice
    }

    /// A scalar that a vector supplies is saved if all its users are packed.
    fn leaf(&mut self, value: Value) {
        if self.leaves.insert(value) {
            let ((is_unneeded, needed), frequency) = (self.scalar_uses(value), cost::frequency_of(self.code, value));
            let saving = if needed > 0.0 { 0.0 } else { frequency * self.code.target.costs.access };
            self.choices.reward(is_unneeded, saving);
        }
    }

    fn window(&mut self, window: &Window) -> Choice {
        if let Some(&known) = self.windows.get(window) {
            return known;
        }
        let (code, costs, choice) = (self.code, self.code.target.costs, self.choices.add());
        self.windows.insert(window.clone(), choice);
        let (ty, frequency) = (code.function.ty(window[0]), cost::frequency_of(code, window[0]));
        self.choices
            .reward(choice, -frequency * cost::access(ty.with_lanes(window.len() as u16), costs.access, code.target));
        if window.iter().any(|&load| code.recent_stores[load].is_some()) {
            let pack = |load: Value| Some(self.packs.place(code.recent_stores[load]?)?.0);
            let covering = pack(window[0]).filter(|&id| window.iter().all(|&load| pack(load) == Some(id)));
            let is_forwarded = covering.map_or(Choice::NO, |id| self.keep(id));
            self.choices.charge(choice, is_forwarded, frequency * STALL_LATENCIES * costs.load_latency);
        }
        choice
    }
}
