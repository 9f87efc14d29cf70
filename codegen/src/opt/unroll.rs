//! Unrolls loops whose trip count is known, and rotates the rest so that they test at the bottom.

use cranelift_entity::SecondaryMap;
use davit_ir::{
    Binary, Block, BlockData, Builder, Compare, Edge, Function, Op, Space, Terminator, Type, Value, Values, eval,
};
use rustc_hash::FxHashMap;

use super::Editor;
use super::alias::{Root, roots};
use super::copier::Copier;
use super::loops::{Loop, Loops, jump_args};
use super::rules::{is_lanewise, with_constant};
use super::variables::{Variable, Variables, demote_escaping};

/// The size to which any loop may be unrolled.
const SMALL: usize = 640;
/// The size to which a loop may be unrolled if that makes its indices into private arrays constant.
const LARGE: usize = 24_000;
/// A longer private array would not stay in registers, and spilling it is no better than indexing it.
const MAX_ARRAY_BYTES: u64 = 1024;
const MAX_TRIPS: usize = 256;
/// The longest test that rotation repeats.
const MAX_TEST: usize = 24;
const MAX_PARTLY_UNROLLED: usize = 40;
const ROUNDS_AT_ONCE: u64 = 4;

/// Unrolls loops that do not contain each other, inner ones first, within a `budget` of instructions.
pub fn unroll(function: &mut Function, budget: &mut usize) -> bool {
    let loops = Loops::standardised(function);
    if loops.all.is_empty() {
        return false;
    }
    let roots = roots(function, false);
    let mut zones = SecondaryMap::new();
    let mut chosen = Vec::new();
    for (id, data) in &loops.all {
        let insts = || data.blocks.iter().flat_map(|&block| &function[block].insts);
        let size = insts().map(|&inst| weight(function, inst)).sum::<usize>() + data.blocks.len();
        let limit = if insts().any(|&inst| counts_through_array(function, &loops, id, &roots, inst)) {
            LARGE
        } else if data.is_innermost {
            SMALL
        } else {
            0
        };
        if data.blocks.iter().all(|&block| zones[block] == None)
            && let Some(trips) = trip_count(function, &loops, id, (limit.max(size).min(*budget) / size).min(MAX_TRIPS))
        {
            *budget = budget.saturating_sub(trips * size);
            data.blocks.iter().for_each(|&block| zones[block] = Some(loops.preheader(id)));
            chosen.push((id, trips + 1));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    let mut variables = Variables::default();
    let demoted = demote_escaping(function, &mut variables, |block| zones[block]);
    for (id, rounds) in chosen {
        let (header, mut from) = (loops.all[id].header, Some(loops.preheader(id)));
        for _ in 0..rounds {
            let Some(block) = from else { break };
            let copies = peel(function, &mut variables, &demoted, block, &loops.all[id].blocks);
            from = copies.into_iter().find(|&copy| function.successors(copy).any(|to| to == header));
        }
        // Simplification may see less than the count did, but the loop has ended by now.
        if let Some(block) = from {
            function[block].terminator = Terminator::Unreachable;
        }
    }
    variables.finish(function);
    true
}

/// Makes `while (test) body` into `if (test) do body while (test)`, whose body is sure to run once it is entered.
pub fn rotate(function: &mut Function) {
    let loops = Loops::standardised(function);
    let mut zones = SecondaryMap::new();
    for (id, data) in &loops.all {
        let header = &function[data.header];
        let leaves = |block: Block| function.successors(block).any(|to| !loops.contains(id, to));
        let tests_at_bottom = loops.dominators.predecessors(loops.latch(id)).iter().all(|&from| leaves(from))
            && function[loops.latch(id)].insts.is_empty();
        if matches!(header.terminator, Terminator::Branch(..))
            && leaves(data.header)
            && !tests_at_bottom
            && header.insts.len() <= MAX_TEST
            && header.insts.iter().all(|&inst| !function[inst].op.has_effect())
        {
            zones[data.header] = Some(loops.preheader(id));
        }
    }
    let mut variables = Variables::default();
    let demoted = demote_escaping(function, &mut variables, |block| zones[block]);
    for (header, preheader) in zones.iter().filter_map(|(header, &preheader)| Some((header, preheader?))) {
        peel(function, &mut variables, &demoted, preheader, &[header]);
    }
    variables.finish(function);
}

/// Runs short counted loops that read along memory several rounds at a time, so that their loads can be joined.
pub fn unroll_partly(function: &mut Function) {
    let loops = Loops::standardised(function);
    let counted: Vec<_> = loops.all.keys().filter_map(|id| Some((id, Counter::of(function, &loops, id)?))).collect();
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
    fn of(function: &Function, loops: &Loops, id: Loop) -> Option<Self> {
        let (&[header, latch], body) = (&loops.all[id].blocks[..], &function[loops.all[id].header]) else {
            return None;
        };
        let Terminator::Branch(test, [Edge { to, .. }, _]) = body.terminator else { return None };
        let Op::Compare(op @ (Compare::SLt | Compare::ULt | Compare::Ne)) = function[test].op else { return None };
        let (next, bound) = (function[test].args[0], function[test].args[1]);
        let (counter, 1) = with_constant(function, Binary::Add, next)? else { return None };
        let position = function[header].params.iter().position(|&param| param == counter)?;
        let is_shared = |value: Value| is_computed_from(function, value, 4, &|leaf| function.params().contains(&leaf));
        let walks = |&inst: &Value| {
            matches!(function[inst].op, Op::Load(access) if access.space == Space::Global)
                && is_sum_of(function, function[inst].args[0], counter, 6) == Some(true)
        };
        let is_suitable = to == latch
            && function[latch].insts.is_empty()
            && function[latch].params.is_empty()
            && jump_args(function, latch)[position] == next
            && body.insts.iter().map(|&inst| weight(function, inst)).sum::<usize>() <= MAX_PARTLY_UNROLLED
            && is_shared(bound)
            && !body.insts.contains(&bound)
            && is_shared(jump_args(function, loops.preheader(id))[position])
            && body.insts.iter().any(walks);
        is_suitable.then_some(Self { position, test, op, bound })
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

/// Replaces the jump that ends `from` with a copy of `blocks`, which start at its target.
fn peel(
    function: &mut Function,
    variables: &mut Variables,
    demoted: &FxHashMap<Value, Variable>,
    from: Block,
    blocks: &[Block],
) -> Vec<Block> {
    let mut copier = Copier::in_place();
    copier.bind(&function[blocks[0]].params, &jump_args(function, from));
    let mut editor = Editor::new(function, from);
    let first = editor.add_block();
    editor.jump(first, &[]);
    editor.move_to(first);
    let copies = copier.blocks(&mut editor, blocks, |_, _| {});
    for &(original, copy) in &copies {
        for value in function[original].params.iter().chain(&function[original].insts) {
            if let Some(&variable) = demoted.get(value) {
                variables.write(copy, variable, copier.values[value]);
            }
        }
    }
    copies.into_iter().map(|(_, copy)| copy).collect()
}

/// What an instruction adds to the unrolled code, where vectors will be split into their lanes.
fn weight(function: &Function, inst: Value) -> usize {
    match function[inst].op {
        Op::Barrier => SMALL,
        Op::Call(_) | Op::Atomic(..) | Op::Print => 24,
        _ => function.ty(inst).lanes.max(1).into(),
    }
}

/// Whether an instruction indexes a short private array by this loop's counters and other loops'.
fn counts_through_array(
    function: &Function,
    loops: &Loops,
    id: Loop,
    roots: &SecondaryMap<Value, Root>,
    inst: Value,
) -> bool {
    fn uses(function: &Function, value: Value, counters: &[Value], depth: u32) -> Option<bool> {
        let inst = &function[value];
        match inst.op {
            Op::Param => Some(counters.contains(&value)),
            Op::WorkItem(..) => None,
            Op::Load(access) if access.space == Space::Constant => uses(function, inst.args[0], counters, depth),
            op if op.is_pure() && depth > 0 => {
                inst.args.iter().try_fold(false, |any, &arg| Some(uses(function, arg, counters, depth - 1)? | any))
            }
            _ => None,
        }
    }
    let (Op::Load(_) | Op::Store(_) | Op::Copy { .. } | Op::Zero { .. }) = function[inst].op else { return false };
    let params = function[loops.all[id].header].params.iter().zip(jump_args(function, loops.preheader(id)));
    let is_counter = |start: Value| function[start].op.is_constant() || matches!(roots[start], Root::Slot(_));
    let counters: Values = params.filter(|&(_, start)| is_counter(start)).map(|(&param, _)| param).collect();
    function[inst].args.iter().any(|&pointer| {
        matches!(roots[pointer], Root::Slot(slot) if function[slot].bytes <= MAX_ARRAY_BYTES)
            && uses(function, pointer, &counters, 10) == Some(true)
    })
}

/// How many times, at most, the loop goes round, if that is no more than `limit`.
fn trip_count(function: &Function, loops: &Loops, id: Loop, limit: usize) -> Option<usize> {
    let (params, latch) = (&function[loops.all[id].header].params, loops.latch(id));
    let tests = loops.exits(function, id).into_iter().filter_map(|(from, position)| match function[from].terminator {
        Terminator::Branch(condition, _) if loops.dominators.dominates(from, latch) => Some((condition, position == 0)),
        _ => None,
    });
    let tests: Vec<_> = tests.collect();
    let mut known = FxHashMap::default();
    let (mut args, next) = (jump_args(function, loops.preheader(id)), jump_args(function, latch));
    for trips in 0..=limit {
        let values: Vec<_> = args.iter().map(|&arg| evaluate(function, &mut known, arg, 0)).collect();
        values.iter().find(|value| value.is_some())?;
        known.clear();
        known.extend(params.iter().copied().zip(values));
        if tests.iter().any(|&(condition, exit)| evaluate(function, &mut known, condition, 0) == Some(exit.into())) {
            return Some(trips);
        }
        args.clone_from(&next);
    }
    None
}

fn evaluate(function: &Function, known: &mut FxHashMap<Value, Option<u64>>, value: Value, depth: u32) -> Option<u64> {
    if let Some(&bits) = known.get(&value) {
        return bits;
    }
    let inst = &function[value];
    if inst.args.is_empty() || inst.ty.is_vector() || !is_lanewise(inst.op) || depth == 12 {
        return function.as_constant(value).filter(|_| !inst.ty.is_vector());
    }
    let args: Vec<_> = inst.args.iter().map(|&arg| evaluate(function, known, arg, depth + 1)).collect();
    let bits = match inst.op {
        Op::Binary(Binary::And) if args.contains(&Some(0)) => Some(0),
        Op::Binary(Binary::Or) if args.contains(&Some(inst.ty.scalar.ones())) => Some(inst.ty.scalar.ones()),
        op => args
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .and_then(|args| eval::lane(op, function.ty(inst.args[0]).scalar, inst.ty.scalar, &args)),
    };
    known.insert(value, bits);
    bits
}
