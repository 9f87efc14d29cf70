//! Finds loops that may go round until another work-item does something. In step with it, that one never would.

use cranelift_entity::EntitySet;
use davit_ir::{Block, Function, Op, Space, Value};

use super::Setting;
use crate::analysis::recurrence::Recurrences;
use crate::analysis::values::{homes, incoming_values};
use crate::vector::structure::Structure;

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
    open.extend(loops.all.keys().filter(|&id| !Recurrences::new(function, loops, &homes, id).is_counted(function)));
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
