//! Where values are defined and used.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Function, Value};
use smallvec::SmallVec;

/// The block that defines each value. Constants have none.
pub fn homes(function: &Function) -> SecondaryMap<Value, Option<Block>> {
    let mut homes = SecondaryMap::with_capacity(function.values.len());
    for (block, data) in &function.blocks {
        for &value in data.params.iter().chain(&data.insts) {
            homes[value] = Some(block);
        }
    }
    homes
}

/// For each parameter of a block other than the entry, the arguments that it receives.
pub fn incoming_values(function: &Function) -> SecondaryMap<Value, SmallVec<[Value; 2]>> {
    let mut incoming: SecondaryMap<Value, SmallVec<_>> = SecondaryMap::new();
    for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
        for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
            incoming[param].push(arg);
        }
    }
    incoming
}

/// Each operand in a block, in the order in which they are used.
pub fn uses(function: &Function, block: Block) -> impl Iterator<Item = Value> {
    let operands = function[block].insts.iter().flat_map(|&inst| function[inst].args.iter().copied());
    operands.chain(function[block].terminator.uses())
}

/// How many instructions the function has.
pub fn size(function: &Function) -> usize {
    function.blocks.values().map(|block| block.insts.len() + block.params.len() + 1).sum()
}
