//! Runs short counted loops that read along a row several rounds at a time, so that their loads can be joined.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, BlockData, Builder, Compare, Edge, Function, Op, Space, Type, Value, Values};

use super::Editor;
use super::copier::Copier;
use super::loop_simplify;
use super::ssa::{Variables, demote_escaping};
use super::unroll::weight;
use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::patterns::is_lanewise;
use crate::analysis::recurrence::{ExitTest, Recurrence, Recurrences, Round};
use crate::analysis::values::homes;

const MAX_BODY: usize = 40;
const ROUNDS_AT_ONCE: u64 = 4;

/// Returns whether there was any.
pub fn run(function: &mut Function) -> bool {
    let (loops, homes) = (loop_simplify::run(function), homes(function));
    let counted: Vec<_> =
        loops.all.keys().filter_map(|id| Some((id, Counter::of(function, &loops, &homes, id)?))).collect();
    if counted.is_empty() {
        return false;
    }
    let mut zones = SecondaryMap::new();
    for &(id, _) in &counted {
        loops.all[id].blocks.iter().for_each(|&block| zones[block] = Some(loops.preheader(id)));
    }
    let mut variables = Variables::default();
    let demoted = demote_escaping(function, &mut variables, |block| zones[block]);
    for &(id, counter) in &counted {
        let (header, preheader) = (loops.all[id].header, loops.preheader(id));
        let BlockData { params, insts, terminator, .. } = function[header].clone();
        let (first, next) = (jump_args(function, preheader), jump_args(function, loops.latch(id)));
        let counter = Counter { bound: function[counter.test].args[1], ..counter };
        let mut editor = Editor::new(function, preheader);
        let has_room = counter.has_room(&mut editor, &first);
        editor.require(has_room, Edge::new(header, &first));
        let mut copier = Copier::in_place();
        let last = editor.repeat(&first, |editor, carried| {
            let mut args = Values::from_slice(carried);
            for _ in 0..ROUNDS_AT_ONCE {
                copier.bind(&params, &args);
                insts.iter().for_each(|&inst| _ = copier.inst(editor, inst));
                args = next.iter().map(|&arg| copier.value(editor.function, arg)).collect();
            }
            (counter.has_room(editor, &args), args)
        });
        for (value, &variable) in params.iter().chain(&insts).filter_map(|it| Some((it, demoted.get(it)?))) {
            variables.write(editor.block(), variable, copier.values[value]);
        }
        let mut terminator = terminator;
        terminator.map_uses(|value| copier.value(editor.function, value));
        terminator.edges_mut()[0] = Edge::new(header, &last);
        editor.terminate(terminator);
    }
    variables.finish(function);
    true
}

/// A loop of one block that goes on while `counter + 1 < bound`, both being the same for every work-item.
#[derive(Clone, Copy)]
struct Counter {
    position: usize,
    test: Value,
    op: Compare,
    bound: Value,
}

impl Counter {
    fn of(function: &Function, loops: &Loops, homes: &SecondaryMap<Value, Option<Block>>, id: Loop) -> Option<Self> {
        let (&[header, latch], body) = (&loops.all[id].blocks[..], &function[loops.all[id].header]) else {
            return None;
        };
        let test = Recurrences::new(function, loops, homes, id).exit_test(function, header, Round::Next)?;
        let op @ (Compare::SLt | Compare::ULt | Compare::Ne) = test.while_counter()? else { return None };
        let ExitTest { counter: Recurrence { position, value: counter, start, step, .. }, bound, .. } = test;
        let is_shared = |value: Value| is_computed_from(function, value, 4, &|leaf| function.params().contains(&leaf));
        let walks = |&inst: &Value| {
            matches!(function[inst].op, Op::Load(access) if access.space == Space::Global)
                && is_sum_of(function, function[inst].args[0], counter, 6) == Some(true)
        };
        let is_suitable = test.cast.is_none()
            && function.as_constant(step?) == Some(1)
            && function[latch].insts.is_empty()
            && function[latch].params.is_empty()
            && body.insts.iter().map(|&inst| weight(function, inst)).sum::<usize>() <= MAX_BODY
            && is_shared(bound)
            && is_shared(start)
            && body.insts.iter().any(walks);
        is_suitable.then_some(Self { position, test: test.condition, op, bound })
    }

    /// Whether the loop has that many rounds to go.
    fn has_room(&self, editor: &mut Editor, args: &[Value]) -> Value {
        let is_below = editor.compare(self.op, args[self.position], self.bound);
        let left = editor.binary(Binary::Sub, self.bound, args[self.position]);
        let enough = editor.constant(editor.ty(left), ROUNDS_AT_ONCE);
        let is_enough = editor.compare(Compare::ULe, enough, left);
        editor.binary(Binary::And, is_below, is_enough)
    }
}

fn is_computed_from(function: &Function, value: Value, depth: u32, is_leaf: &impl Fn(Value) -> bool) -> bool {
    let inst = &function[value];
    is_leaf(value)
        || inst.op.is_constant()
        || depth > 0
            && is_lanewise(inst.op)
            && inst.args.iter().all(|&arg| is_computed_from(function, arg, depth - 1, is_leaf))
}

/// If `value` is a sum that has `counter` as a term, whether another term may differ between work-items.
fn is_sum_of(function: &Function, value: Value, counter: Value, depth: u32) -> Option<bool> {
    let inst = &function[value];
    let within = |arg: usize| is_sum_of(function, inst.args[arg], counter, depth - 1);
    match inst.op {
        _ if value == counter => Some(false),
        _ if depth == 0 => None,
        Op::Cast(_) => within(0),
        Op::Binary(Binary::Shl) if inst.ty == Type::I64 => within(0),
        Op::PtrAdd | Op::Binary(Binary::Add | Binary::AddNsw) => {
            let (has_row, other) = within(0).map(|it| (it, 1)).or_else(|| Some((within(1)?, 0)))?;
            let is_shared = |leaf: Value| function[leaf].op == Op::Param;
            Some(has_row || !is_computed_from(function, inst.args[other], 4, &is_shared))
        }
        _ => None,
    }
}
