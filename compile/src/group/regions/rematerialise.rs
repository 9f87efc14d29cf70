//! Computes `id < n` and its like where they are used, so that only `n` crosses a barrier, once for the whole group.
//! A value in a work-item's cell costs a store by every one, and hides which of them have work.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use davit_ir::{Block, Function, Inst, Op, Query, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::patterns::is_lanewise;
use crate::analysis::values::homes;
use crate::group::liveness::Crossings;
use crate::opt::licm::is_slow;
use crate::opt::rewrite::map_uses;

/// The most operations that are repeated for a number, and for a condition.
const MAX_FOR_NUMBER: u32 = 3;
const MAX_FOR_CONDITION: u32 = 8;

/// Returns whether there was any such value.
pub fn run(function: &mut Function, crossings: &Crossings, is_shared: impl Fn(Value) -> bool) -> bool {
    let costs = costs(function, is_shared);
    let mut chosen = SecondaryMap::new();
    for value in crossings.values() {
        let limit = if function.ty(value) == Type::BOOL { MAX_FOR_CONDITION } else { MAX_FOR_NUMBER };
        chosen[value] = costs[value].is_some_and(|cost| (1..=limit).contains(&cost));
    }
    if !chosen.values().any(|&is_chosen| is_chosen) {
        return false;
    }
    let (homes, originals) = (homes(function), function.values.clone());
    for block in function.blocks.keys() {
        let mut copies = Copies { costs: &costs, originals: &originals, made: FxHashMap::default(), insts: Vec::new() };
        let is_far = |home: Block| home != block;
        map_uses(function, block, |function, value| {
            if chosen[value] && homes[value].is_some_and(is_far) { copies.of(function, value) } else { value }
        });
        function[block].insts.splice(0..0, copies.insts);
    }
    true
}

/// How many operations it takes to compute each value from ids and what the group shares.
fn costs(function: &Function, is_shared: impl Fn(Value) -> bool) -> SecondaryMap<Value, Option<u32>> {
    let mut costs = SecondaryMap::new();
    for block in function.reverse_postorder() {
        for &value in function[block].params.iter().chain(&function[block].insts) {
            let inst = &function[value];
            let of = |&arg: &Value| if function[arg].op.is_constant() { Some(0) } else { costs[arg] };
            costs[value] = match inst.op {
                Op::WorkItem(Query::LocalId | Query::GlobalId, _) => Some(0),
                _ if is_shared(value) => Some(0),
                op if is_lanewise(op) && !inst.ty.scalar.is_float() => {
                    let own = if is_slow(op) { MAX_FOR_NUMBER + 1 } else { 1 };
                    inst.args.iter().map(of).sum::<Option<u32>>().map(|cost| cost + own)
                }
                _ => None,
            };
            costs[value] = costs[value].filter(|&cost| cost <= MAX_FOR_CONDITION);
        }
    }
    costs
}

/// The copies at the start of one block.
struct Copies<'a> {
    costs: &'a SecondaryMap<Value, Option<u32>>,
    /// The instructions before any operand was replaced.
    originals: &'a PrimaryMap<Value, Inst>,
    made: FxHashMap<Value, Value>,
    insts: Vec<Value>,
}

impl Copies<'_> {
    fn of(&mut self, function: &mut Function, value: Value) -> Value {
        if self.costs[value].is_none_or(|cost| cost == 0) {
            return value;
        }
        self.made.get(&value).copied().unwrap_or_else(|| {
            let inst = &self.originals[value];
            let args: Values = inst.args.iter().map(|&arg| self.of(function, arg)).collect();
            let copy = function.add_value(inst.op, inst.ty, &args);
            function.set_position(copy, function.position(value));
            self.made.insert(value, copy);
            self.insts.push(copy);
            copy
        })
    }
}
