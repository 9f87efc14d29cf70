//! Finds loops that may go round until another work-item does something. In step with it, that one never would.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Function, Op, Space, Value};

use super::Setting;
use crate::analysis::alias::strip_offset;
use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::values::{homes, incoming_values};
use crate::vector::structure::Structure;

/// How many values the test of a counted loop may depend on.
const MAX_TEST_SIZE: usize = 32;

pub fn may_spin(function: &Function, structure: &Structure, setting: Setting) -> bool {
    let is_shared_read = |inst: Value| match function[inst].op {
        Op::Load(access) => access.volatile && access.space != Space::Private,
        Op::Call(callee) => setting.memory.callees[callee].writes_shared,
        op => matches!(op, Op::Atomic(..)),
    };
    if !function.insts().any(is_shared_read) {
        return false;
    }
    let (incoming, homes, loops) = (incoming_values(function), homes(function), &structure.loops);
    let mut open = EntitySet::new();
    open.extend(loops.all.keys().filter(|&id| !is_counted(function, loops, &homes, id)));
    let is_in_open_loop = |block: Block| loops.around(block).any(|id| open.contains(id));
    let blocks = structure.order.iter().filter(|&&block| is_in_open_loop(block));
    let mut pending: Vec<Value> = blocks.flat_map(|&block| function[block].terminator.operand()).collect();
    let mut seen = EntitySet::new();
    while let Some(value) = pending.pop() {
        if homes[value].is_some_and(is_in_open_loop) && seen.insert(value) {
            if is_shared_read(value) {
                return true;
            }
            pending.extend(function[value].args.iter().chain(&incoming[value]));
        }
    }
    false
}

/// Whether the number of a loop's rounds is settled when it is entered, whichever way its other branches go.
fn is_counted(function: &Function, loops: &Loops, homes: &SecondaryMap<Value, Option<Block>>, id: Loop) -> bool {
    let (header, latch, exits) = (loops.all[id].header, loops.latch(id), loops.exits(function, id));
    let next = jump_args(function, latch);
    let mut needed: Vec<Value> = exits.iter().flat_map(|exit| function[exit.0].terminator.operand()).collect();
    let mut done = 0;
    while let Some(&value) = needed.get(done).filter(|_| done < MAX_TEST_SIZE) {
        done += 1;
        let operands = match function[value].op {
            _ if !homes[value].is_some_and(|home| loops.contains(id, home)) => &[][..],
            Op::Param if let Some(at) = function[header].params.iter().position(|&it| it == value) => &next[at..=at],
            // A setting that every work-item reads from the same place, which none can then write without a race.
            Op::Load(access) if !access.volatile && matches!(access.space, Space::Global | Space::Constant) => {
                if !function.params().contains(&strip_offset(function, function[value].args[0]).0) {
                    return false;
                }
                &[]
            }
            op if op.is_pure() => &function[value].args,
            _ => return false,
        };
        for operand in operands {
            if !needed.contains(operand) {
                needed.push(*operand);
            }
        }
    }
    done == needed.len() && exits.iter().all(|exit| loops.dominators.dominates(exit.0, latch))
}
