//! `counts[key] += x`, where the keys are scattered, is done for one lane after another. A gather and a scatter visit
//! each lane too, and would also move the counts into a vector and out again.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Access, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::{Operand, for_active_lanes, for_all_lanes};
use crate::analysis::patterns::is_lanewise;
use crate::analysis::values::uses;
use crate::opt::Editor;
use crate::opt::copier::Copier;
use crate::opt::licm::is_slow;
use crate::vector::access::Spread;
use crate::vector::lanes::Lanes;
use crate::vector::widen::Source;

/// The most operations between the load and the store: one, with conversions around it.
const MAX_OPERATIONS: usize = 3;
/// How far before a store its load is looked for.
const MAX_DISTANCE: usize = 32;

#[derive(Default)]
pub struct Updates {
    /// For each store: the load, the operations and the store itself.
    steps: FxHashMap<Value, Vec<Value>>,
    deferred: EntitySet<Value>,
}

pub fn use_counts(function: &Function) -> SecondaryMap<Value, u32> {
    let mut counts = SecondaryMap::new();
    function.blocks.keys().flat_map(|block| uses(function, block)).for_each(|value| counts[value] += 1);
    counts
}

impl Updates {
    pub fn new(source: &Source) -> Self {
        let (&Source { function, shapes, .. }, mut this, mut counts) = (source, Self::default(), None);
        for insts in function.blocks.values().map(|block| &block.insts) {
            for (position, &store) in insts.iter().enumerate() {
                if matches!(function[store].op, Op::Store(_)) && Spread::stride_of(function, shapes, store).is_none() {
                    let before = &insts[position.saturating_sub(MAX_DISTANCE)..position];
                    let counts = counts.get_or_insert_with(|| use_counts(function));
                    if let Some(steps) = steps(function, counts, before, store) {
                        this.deferred.extend(steps[..steps.len() - 1].iter().copied());
                        this.steps.insert(store, steps);
                    }
                }
            }
        }
        this
    }

    pub fn of(&self, store: Value) -> Option<&[Value]> {
        self.steps.get(&store).map(|steps| &steps[..])
    }

    /// Whether an instruction is emitted with a later store.
    pub fn defers(&self, inst: Value) -> bool {
        self.deferred.contains(inst)
    }
}

/// The chain from a load of a store's own address to that store, if nothing else uses it or has an effect meanwhile.
fn steps(function: &Function, counts: &SecondaryMap<Value, u32>, before: &[Value], store: Value) -> Option<Vec<Value>> {
    let (pointer, stored) = (function[store].args[0], function[store].args[1]);
    let is_load = |&inst: &Value| matches!(function[inst].op, Op::Load(_)) && function[inst].args[0] == pointer;
    let first = before.iter().rposition(is_load)?;
    let mut steps = vec![before[first]];
    for &inst in &before[first + 1..] {
        let (op, last) = (function[inst].op, steps[steps.len() - 1]);
        let goes_on = function[inst].args.contains(&last);
        if op.has_effect() || goes_on && (!is_lanewise(op) || is_slow(op)) {
            return None;
        }
        steps.extend(goes_on.then_some(inst));
    }
    let is_private = steps.iter().all(|&step| counts[step] == 1 && !function.ty(step).is_vector());
    (is_private && steps.len() <= 1 + MAX_OPERATIONS && steps.last() == Some(&stored))
        .then(|| [steps, vec![store]].concat())
}

impl Lanes<'_, '_> {
    pub fn update(&mut self, access: Access, steps: &[Value], mask: Value) {
        let (source, pointer) = (self.source, self.source[steps[0]].args[0]);
        let args = steps.iter().flat_map(|&step| &source[step].args).copied();
        let mut inputs: Vec<Value> =
            args.filter(|arg| !steps.contains(arg) && !source[*arg].op.is_constant()).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let operand =
            |&input: &Value| if input == pointer { self.address_operand(input, access) } else { self.operand(input) };
        let operands: Vec<Operand> = inputs.iter().map(operand).collect();
        let in_lane = |editor: &mut Editor, lane: Value| {
            let mut copier = Copier::from(source);
            copier.bind(&inputs, &operands.iter().map(|it| it.lane(editor, lane)).collect::<Vec<_>>());
            steps.iter().for_each(|&step| _ = copier.inst(editor, step));
        };
        if self.editor.function.as_constant(mask) == Some(1) {
            for_all_lanes(self.editor, self.width, in_lane);
        } else {
            for_active_lanes(self.editor, mask, in_lane);
        }
    }
}
