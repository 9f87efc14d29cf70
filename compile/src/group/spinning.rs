//! Finds loops that may go round until another work-item does something. In step with it, that one never would.

use davit_ir::{Block, Function, Op, Space, Type, Value};
use rustc_hash::FxHashSet;

use super::Setting;
use super::liveness::slice::{Dependences, Need};
use crate::analysis::alias::{Aliases, MemoryFacts, Place, Places, Root};
use crate::analysis::loops::Loop;
use crate::analysis::recurrence::Recurrences;
use crate::analysis::retry::retries;
use crate::vector::structure::Structure;

/// Whether an instruction can tell what another work-item is doing.
pub fn is_shared_read(function: &Function, inst: Value, setting: Setting) -> bool {
    match function[inst].op {
        Op::Load(access) => access.volatile && access.space != Space::Private,
        Op::Call(callee) => setting.memory.callees[callee].writes_shared,
        op => matches!(op, Op::Atomic(..)),
    }
}

/// Whether such a read has a say in when some loop ends: through values, branches or memory.
pub fn may_spin(function: &Function, structure: &Structure, setting: Setting) -> bool {
    let (loops, is_shared_read) = (&structure.loops, |inst| is_shared_read(function, inst, setting));
    let insts = |id: Loop| loops.all[id].blocks.iter().flat_map(|&block| &function[block].insts).copied();
    let suspects: Vec<Loop> = loops.all.keys().filter(|&id| insts(id).any(is_shared_read)).collect();
    if suspects.is_empty() {
        return false;
    }
    let Some(dependences) = Dependences::new(function) else { return true };
    // The size of a sub-group follows from the answer, and must be the same in every launch.
    let has_sub_groups = function.insts().any(|inst| matches!(function[inst].op, Op::SubGroup(_)));
    let distinct_buffers = setting.memory.distinct_buffers && !has_sub_groups;
    let aliases = Aliases::new(function, MemoryFacts { distinct_buffers, ..setting.memory });
    let written = |inst: Value| match function[inst].op {
        Op::Atomic(_, space, _) => smallvec::smallvec![aliases.place(function, space, function[inst].args[0], None)],
        Op::Store(_) | Op::Copy { .. } | Op::Zero { .. } | Op::Call(_) => aliases.changes(function, inst),
        _ => Places::new(),
    };
    let read = |inst: Value| match function[inst].op {
        Op::Copy { from, .. } => Some(aliases.place(function, from, function[inst].args[1], None)),
        Op::Call(_) if function[inst].args.iter().any(|&arg| function.ty(arg) == Type::PTR) => {
            Some(Place { space: Space::Generic, root: Root::Opaque, range: None })
        }
        _ => aliases.read(function, inst),
    };
    let spins = |id: Loop| {
        let is_inside = |block: Block| loops.contains(id, block);
        let mut writes: Vec<(Value, Place)> =
            insts(id).flat_map(|inst| written(inst).into_iter().map(move |place| (inst, place))).collect();
        let (mut objects, mut waits) = (FxHashSet::default(), false);
        let exits = loops.exits(function, id).into_iter().map(|exit| Need::Branch(exit.0)).collect();
        dependences.slice(exits, |need, more| match need {
            Need::Block(block) | Need::Branch(block) => is_inside(block),
            Need::Value(value) if dependences.homes[value].is_some_and(is_inside) => {
                waits |= is_shared_read(value);
                if let Some(place) = read(value).filter(|place| objects.insert((place.space, place.root))) {
                    let overlaps =
                        |write: &mut (Value, Place)| aliases.may_overlap(&write.1, &Place { range: None, ..place });
                    more.extend(writes.extract_if(.., overlaps).map(|write| Need::Value(write.0)));
                }
                !waits
            }
            Need::Value(_) => false,
        });
        waits
    };
    let is_counted = |id: Loop| Recurrences::new(function, loops, &dependences.homes, id).is_counted(function);
    suspects.into_iter().any(|id| !is_counted(id) && !retries(function, loops, id) && spins(id))
}
