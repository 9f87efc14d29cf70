//! Tidies control flow: no unreachable block, needless parameter, empty detour or needless jump is left.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use davit_ir::{Block, BlockData, Edge, Function, Op, Terminator, Value};
use rustc_hash::FxHashMap;

use super::Substitution;
use super::dce::retain_params;
use crate::analysis::cfg::entry_counts;
use crate::analysis::values::{homes, incoming_values, uses};

pub fn run(function: &mut Function) {
    renumber(function);
    remove_trivial_params(function);
    skip_empty_blocks(function);
    skip_empty_joins(function);
    renumber(function);
    let mut substitution = Substitution::default();
    let mut entries = entry_counts(function);
    for block in function.blocks.keys() {
        while absorb_successor(function, block, &mut entries, &mut substitution) {}
    }
    substitution.apply(function);
    renumber(function);
}

/// Keeps the reachable blocks, in reverse postorder.
pub fn renumber(function: &mut Function) {
    let order = function.reverse_postorder();
    if order.iter().copied().eq(function.blocks.keys()) {
        return;
    }
    let mut renamed = SecondaryMap::with_default(Function::ENTRY);
    let mut blocks = PrimaryMap::with_capacity(order.len());
    for block in order {
        renamed[block] = blocks.push(std::mem::take(&mut function[block]));
    }
    for edge in blocks.values_mut().flat_map(|block: &mut BlockData| block.terminator.edges_mut()) {
        edge.to = renamed[edge.to];
    }
    function.blocks = blocks;
}

/// If `block` jumps to a block that nothing else leads to, joins the two.
pub fn absorb_successor(
    function: &mut Function,
    block: Block,
    entries: &mut SecondaryMap<Block, u32>,
    substitution: &mut Substitution,
) -> bool {
    let Terminator::Jump(edge) = function[block].terminator.clone() else { return false };
    if entries[edge.to] != 1 || edge.to == block {
        return false;
    }
    let next = std::mem::take(&mut function[edge.to]);
    entries[edge.to] = 0;
    for (param, arg) in next.params.into_iter().zip(edge.args) {
        substitution.replace(param, arg);
    }
    let data = &mut function[block];
    data.insts.extend(next.insts);
    data.terminator = next.terminator;
    data.cold |= next.cold && block != Function::ENTRY;
    true
}

/// A parameter that receives one value, besides itself, is that value.
fn remove_trivial_params(function: &mut Function) {
    let incoming = incoming_values(function);
    let mut substitution = Substitution::default();
    let mut pending: Vec<Value> = function.blocks.values().skip(1).flat_map(|block| block.params.clone()).collect();
    let mut dependants: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
    for &param in &pending {
        for &arg in incoming[param].iter().filter(|&&arg| function[arg].op == Op::Param) {
            dependants[arg].push(param);
        }
    }
    pending.reverse();
    while let Some(param) = pending.pop() {
        if substitution.is_replaced(param) {
            continue;
        }
        let mut others = incoming[param].iter().map(|&arg| substitution.resolve(arg)).filter(|&arg| arg != param);
        if let Some(only) = others.next().filter(|&first| others.all(|arg| arg == first)) {
            substitution.replace(param, only);
            let waiting = std::mem::take(&mut dependants[param]);
            pending.extend(&waiting);
            dependants[only].extend(waiting);
        }
    }
    if !substitution.is_empty() {
        retain_params(function, |param| !substitution.is_replaced(param));
        substitution.apply(function);
    }
}

fn skip_empty_blocks(function: &mut Function) {
    // Later blocks go first, so one step skips a whole chain.
    for block in function.blocks.keys().rev() {
        let mut terminator = std::mem::take(&mut function[block].terminator);
        for edge in terminator.edges_mut() {
            if let BlockData { params, insts, terminator: Terminator::Jump(onward), .. } = &function[edge.to]
                && params.is_empty()
                && insts.is_empty()
            {
                *edge = onward.clone();
            }
        }
        function[block].terminator = super::rules::simplify_terminator(function, terminator);
    }
}

/// An `else if` has a join that only passes its values to the next. Lanes would wait at each, with a mask for each.
fn skip_empty_joins(function: &mut Function) {
    let mut headers = EntitySet::new();
    function.blocks.keys().for_each(|block| headers.extend(function.successors(block).filter(|&to| to <= block)));
    let is_relay = |(block, data): (Block, &BlockData)| {
        let passes_on = matches!(&data.terminator, Terminator::Jump(onward) if !headers.contains(onward.to));
        passes_on && !data.params.is_empty() && data.insts.is_empty() && !headers.contains(block)
    };
    let mut relays = EntitySet::new();
    relays.extend(function.blocks.iter().skip(1).filter(|&it| is_relay(it)).map(|(block, _)| block));
    if relays.is_empty() {
        return;
    }
    let homes = homes(function);
    for block in function.blocks.keys() {
        let definers = uses(function, block).filter_map(|value| homes[value]);
        definers.filter(|&home| home != block).for_each(|home| _ = relays.remove(home));
    }
    for block in function.blocks.keys().rev() {
        let mut terminator = std::mem::take(&mut function[block].terminator);
        for edge in terminator.edges_mut() {
            if let BlockData { params, terminator: Terminator::Jump(onward), .. } = &function[edge.to]
                && relays.contains(edge.to)
            {
                let passed: FxHashMap<Value, Value> = params.iter().copied().zip(edge.args.iter().copied()).collect();
                *edge =
                    Edge { to: onward.to, args: onward.args.iter().map(|it| *passed.get(it).unwrap_or(it)).collect() };
            }
        }
        function[block].terminator = terminator;
    }
}

/// Puts a new, empty block on an edge.
pub fn split_edge(function: &mut Function, from: Block, position: usize) -> Block {
    let middle = function.add_block();
    let edge = std::mem::replace(&mut function[from].terminator.edges_mut()[position], Edge::from(middle));
    function[middle].cold = function[from].cold || function[edge.to].cold;
    function[middle].terminator = Terminator::Jump(edge);
    middle
}
