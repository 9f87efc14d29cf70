//! Reads a constant table or a struct argument where it is, if its private copy is never changed.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Builder, Function, Op, Slot, Space, Value};
use rustc_hash::FxHashSet;

use super::Knowledge;
use super::rewrite::rewrite;
use crate::analysis::alias::{Root, roots, strip_offset};

/// How many copies of copies are followed. Each call that passes a struct on makes one.
const ROUNDS: usize = 4;

pub fn run(function: &mut Function, knowledge: &Knowledge) {
    for _ in 0..ROUNDS {
        if !remove_first_copies(function, knowledge) {
            break;
        }
    }
}

/// Says whether there were any.
fn remove_first_copies(function: &mut Function, knowledge: &Knowledge) -> bool {
    if !function.insts().any(|inst| matches!(function[inst].op, Op::Copy { .. })) {
        return false;
    }
    let roots = roots(function, knowledge.memory.is_kernel);
    let slot_of = |pointer: Value| if let Root::Slot(slot) = roots[pointer] { Some(slot) } else { None };
    let is_fixed = |base: Value| match (function[base].op, roots[base]) {
        (Op::GlobalAddr(global), _) => knowledge.globals[global].space == Space::Constant,
        (_, Root::Argument(at)) => {
            function.params()[at as usize] == base
                && knowledge.readable_bytes.get(at as usize).is_some_and(|&it| it > 0)
        }
        _ => false,
    };
    let (mut fills, mut changed) = (SecondaryMap::<Slot, Option<Value>>::new(), EntitySet::new());
    for inst in function.insts() {
        let args = &function[inst].args;
        let unread = match function[inst].op {
            Op::Copy { bytes, .. }
                if let Op::SlotAddr(slot) = function[args[0]].op
                    && u64::from(bytes) == function[slot].bytes
                    && is_fixed(strip_offset(function, args[1]).0)
                    && fills[slot].is_none() =>
            {
                fills[slot] = Some(inst);
                &[]
            }
            Op::Copy { .. } => &args[..1],
            Op::Load(_) | Op::PtrAdd => &[],
            _ => &args[..],
        };
        changed.extend(unread.iter().filter_map(|&arg| slot_of(arg)));
    }
    changed.extend(function.blocks.values().flat_map(|block| block.terminator.uses()).filter_map(slot_of));
    let fill = |slot: Slot| fills[slot].filter(|_| !changed.contains(slot));
    let sources: Vec<_> =
        function.slots.keys().map(|slot| Some(strip_offset(function, function[fill(slot)?].args[1]))).collect();
    let mut reads = SecondaryMap::new();
    for inst in function.insts() {
        reads[inst] = function[inst].args.last().and_then(|&pointer| fill(slot_of(pointer)?)).is_some();
    }
    let filling: FxHashSet<Value> = function.slots.keys().filter_map(fill).collect();
    rewrite(function, |editor, inst| {
        match &mut editor.function[inst].op {
            _ if filling.contains(&inst) => return Some(inst),
            Op::Load(davit_ir::Access { space, .. }) | Op::Copy { from: space, .. } if reads[inst] => {
                *space = Space::Constant
            }
            &mut Op::SlotAddr(slot) => {
                let (mut base, offset) = sources[slot.as_u32() as usize]?;
                if let op @ Op::GlobalAddr(_) = editor.function[base].op {
                    base = editor.emit(op, editor.ty(base), &[]);
                }
                return Some(editor.ptr_offset(base, offset));
            }
            _ => {}
        }
        None
    });
    !filling.is_empty()
}
