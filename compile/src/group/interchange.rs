//! Makes a group go through a grid-stride loop one round at a time.
//!
//! In `for (i = id; i < n; i += get_global_size(0))`, one work-item's elements are far apart and its neighbours' are
//! next to them. So a copy of the loop, with a barrier in it, runs the rounds in which the whole group has work. The
//! loop itself then runs what is left.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Block, Builder, Cast, Compare, Edge, Function, Op, Query, Terminator, Type, Value, Values};

use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::patterns::is_lanewise;
use crate::analysis::recurrence::{Recurrence, Recurrences, Round};
use crate::analysis::values::homes;
use crate::opt::copier::Copier;
use crate::opt::loop_simplify;
use crate::opt::{self, Editor, Knowledge};
use crate::vector::linearise::linearise;
use crate::vector::shapes::{Seeds, Shapes};
use crate::vector::structure::Structure;

/// A longer body hides the wait for memory by itself.
const MAX_BODY: usize = 400;
/// With a barrier, every work-item of a long row has its own private arrays. Larger ones would fill the caches.
const MAX_PRIVATE_BYTES: u64 = 128;

/// `counter` starts at `start`, and the loop goes on while `test` holds.
struct GridLoop {
    id: Loop,
    position: usize,
    start: Value,
    step: Value,
    /// From the counter to the comparison, each instruction using the one before.
    test: Vec<Value>,
    bound: Value,
}

/// Ids must be 32 bits, and the optimiser must not have rotated loops yet. Returns whether any was found.
pub fn run(function: &mut Function, knowledge: &Knowledge) -> bool {
    let is_grid_size = |op| matches!(op, Op::WorkItem(Query::GlobalSize | Query::GroupCount, 0));
    if !function.insts().any(|inst| is_grid_size(function[inst].op)) || private_bytes(function) > MAX_PRIVATE_BYTES {
        return false;
    }
    if opt::unrotate::run(function, |function, next| uses_grid_size(function, next, 5)) {
        opt::simplify(function);
    }
    opt::licm::run(function, knowledge);
    opt::simplify(function);
    let (loops, homes) = (loop_simplify::run(function), homes(function));
    let mut found: Vec<_> = loops.all.keys().filter_map(|id| GridLoop::of(function, &loops, &homes, id)).collect();
    if found.is_empty() {
        return false;
    }
    // The structured copy has the same values and blocks, and more.
    let mut copy = function.clone();
    let Ok(structure) = Structure::impose(&mut copy) else { return false };
    let shapes = Shapes::analyse(&copy, &structure, &Seeds { axis: None, given: &|_| None, speculation: None });
    let steps = linearise(&copy, &structure, &shapes);
    found.retain(|it| {
        let is_shared =
            |value: Value| shapes.is_uniform(value) && homes[value].is_none_or(|home| loops.of(home).is_none());
        steps[loops.preheader(it.id)].is_converged
            && is_shared(it.step)
            && is_shared(it.bound)
            && id_count(function, it.start, &is_shared, 4) == Some(1)
    });
    found.iter().for_each(|it| it.prepend_rounds(function, &loops));
    !found.is_empty()
}

/// The private memory that a barrier would add to each work-item.
fn private_bytes(function: &Function) -> u64 {
    let mut slots = EntitySet::new();
    for inst in function.insts() {
        match function[inst].op {
            Op::Barrier => return 0,
            Op::SlotAddr(slot) => _ = slots.insert(slot),
            _ => {}
        }
    }
    slots.iter().fold(0, |sum, slot| sum.saturating_add(function[slot].bytes))
}

/// How many times a sum has the work-item's id as a term, if all its other terms are shared.
fn id_count(function: &Function, value: Value, is_shared: &impl Fn(Value) -> bool, depth: u32) -> Option<u32> {
    let inst = &function[value];
    let of = |arg: usize| id_count(function, inst.args[arg], is_shared, depth - 1);
    match inst.op {
        Op::WorkItem(Query::LocalId | Query::GlobalId, 0) => Some(1),
        _ if is_shared(value) => Some(0),
        _ if depth == 0 => None,
        Op::Binary(op) if op.wrapping() == Binary::Add => Some(of(0)? + of(1)?),
        Op::Cast(_) if inst.ty.scalar.is_int() && inst.ty.scalar.bits() >= 32 => {
            let from = function.ty(inst.args[0]).scalar;
            (from.is_int() && from.bits() >= 32).then(|| of(0)).flatten()
        }
        _ => None,
    }
}

/// What such a sum is in the work-item with another local id.
fn for_item(editor: &mut Editor, value: Value, item: Value, depth: u32) -> Value {
    let davit_ir::Inst { op, ty, args } = editor.function[value].clone();
    match op {
        Op::WorkItem(Query::LocalId, 0) => item,
        Op::WorkItem(Query::GlobalId, 0) => {
            let own = editor.emit(Op::WorkItem(Query::LocalId, 0), ty, &[]);
            let first = editor.binary(Binary::Sub, value, own);
            editor.binary(Binary::Add, first, item)
        }
        Op::Binary(_) | Op::Cast(_) if depth > 0 => {
            let args: Values = args.into_iter().map(|arg| for_item(editor, arg, item, depth - 1)).collect();
            editor.emit(op, ty, &args)
        }
        _ => value,
    }
}

fn uses_grid_size(function: &Function, value: Value, depth: u32) -> bool {
    let inst = &function[value];
    matches!(inst.op, Op::WorkItem(Query::GlobalSize | Query::GroupCount, 0))
        || depth > 0 && is_lanewise(inst.op) && inst.args.iter().any(|&arg| uses_grid_size(function, arg, depth - 1))
}

impl GridLoop {
    fn of(function: &Function, loops: &Loops, homes: &SecondaryMap<Value, Option<Block>>, id: Loop) -> Option<Self> {
        let (data, recurrences) = (&loops.all[id], Recurrences::new(function, loops, homes, id));
        let exit = recurrences.exit_test(function, data.header, Round::This)?;
        let (Recurrence { position, value: counter, start, .. }, step) = (exit.counter, exit.counter.step?);
        let is_extension = |cast: Value| matches!(function[cast].op, Op::Cast(Cast::SExt | Cast::ZExt));
        let mut insts = data.blocks.iter().flat_map(|&block| &function[block].insts);
        let is_suitable = data.depth == 1
            && matches!(exit.while_counter()?, Compare::SLt | Compare::ULt | Compare::SLe | Compare::ULe)
            && exit.cast.is_none_or(is_extension)
            && matches!(function.ty(counter), Type::I32 | Type::I64)
            && loops.exits(function, id) == [(data.header, 1)]
            && uses_grid_size(function, step, 4)
            && insts.clone().count() <= MAX_BODY
            && insts.all(|&inst| function[inst].op != Op::Barrier);
        let test = exit.cast.into_iter().chain([exit.condition]).collect();
        is_suitable.then_some(Self { id, position, start, step, test, bound: exit.bound })
    }

    fn prepend_rounds(&self, function: &mut Function, loops: &Loops) {
        let (data, preheader) = (&loops.all[self.id], loops.preheader(self.id));
        let (params, mut first) = (function[data.header].params.clone(), jump_args(function, preheader));
        let ty = function.ty(self.start);
        let mut editor = Editor::new(function, preheader);
        let [item, size] = [Query::LocalId, Query::LocalSize].map(|query| {
            let narrow = editor.emit(Op::WorkItem(query, 0), Type::I32, &[]);
            editor.resize(ty.scalar, false, narrow)
        });
        let last_item = editor.binary_const(Binary::Sub, size, 1);
        let items = [editor.constant(ty, 0), last_item].map(|item| editor.resize(davit_ir::Scalar::I32, false, item));
        let [lowest, highest] = items.map(|item| for_item(&mut editor, self.start, item, 4));
        let spread = editor.binary(Binary::Sub, highest, lowest);
        let is_consecutive = editor.compare(Compare::Eq, spread, last_item);
        editor.require(is_consecutive, Edge::new(data.header, &first));
        first[self.position] = lowest;
        let [top, body, after] = [(); 3].map(|()| editor.add_block());
        let mut carried: Values =
            params.iter().map(|&param| editor.function.add_param(top, editor.ty(param))).collect();
        editor.jump(top, &first);

        editor.descend_to(top);
        let lowest = carried[self.position];
        let highest = editor.binary(Binary::Add, lowest, last_item);
        let mut copier = Copier::in_place();
        copier.bind(&[params[self.position]], &[highest]);
        let has_work = self.test.iter().fold(highest, |_, &inst| copier.inst(&mut editor, inst));
        // Between two numbers that are not negative, nothing wraps, however it is read.
        let both = editor.binary(Binary::Or, lowest, highest);
        let is_negative = editor.compare_const(Compare::SLt, both, 0);
        let is_plain = editor.not(is_negative);
        let goes_on = editor.binary(Binary::And, has_work, is_plain);
        carried[self.position] = editor.binary(Binary::Add, lowest, item);
        editor.branch(goes_on, body, after);
        editor.move_to(after);
        editor.jump(data.header, &carried);

        editor.move_to(body);
        let terminator = editor.function[data.header].terminator.clone();
        editor.function[data.header].terminator = Terminator::Jump(terminator.edges()[0].clone());
        let mut copier = Copier::in_place();
        copier.bind(&params, &carried);
        let mut latches = Vec::new();
        copier.blocks(&mut editor, &data.blocks, |latch, _| latches.push(latch));
        editor.function[data.header].terminator = terminator;
        for latch in latches {
            editor.move_to(latch);
            let mut next = jump_args(editor.function, latch);
            next[self.position] = editor.binary(Binary::Add, lowest, self.step);
            editor.emit(Op::Barrier, Type::VOID, &[]);
            editor.terminate(Terminator::Jump(Edge { to: top, args: next }));
        }
    }
}
