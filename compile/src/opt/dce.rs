//! Removes instructions and block parameters that nothing needs.

use cranelift_entity::EntitySet;
use davit_ir::{Block, Function, Value};

use crate::analysis::values::incoming_values;

pub fn run(function: &mut Function) {
    let incoming = incoming_values(function);
    let mut live = EntitySet::with_capacity(function.values.len());
    let mut pending: Vec<Value> = function.insts().filter(|&inst| function[inst].op.has_effect()).collect();
    pending.extend(function.blocks.values().filter_map(|block| block.terminator.operand()));
    while let Some(value) = pending.pop() {
        if live.insert(value) {
            pending.extend(function[value].args.iter().chain(&incoming[value]));
        }
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|&inst| live.contains(inst));
    }
    retain_params(function, |param| live.contains(param));
}

/// Drops the other block parameters, and their arguments. The function's own stay.
pub fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    let blocks: Vec<Block> = function.blocks.keys().collect();
    for &block in &blocks {
        let mut terminator = std::mem::take(&mut function[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function[edge.to].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function[block].terminator = terminator;
    }
    for &block in &blocks[1..] {
        function[block].params.retain(|param| keep(*param));
    }
}
