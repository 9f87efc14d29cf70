//! Unrolls loops whose trip count is known, and rotates the rest so that they test at the bottom.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Function, Op, Space, Terminator, Value, Values};
use rustc_hash::FxHashMap;

use super::Editor;
use super::copier::Copier;
use super::loop_simplify;
use super::ssa::{Variable, Variables, demote_escaping};
use crate::analysis::alias::{Root, roots};
use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::recurrence::Recurrences;
use crate::analysis::values::homes;

/// The size to which any loop may be unrolled.
const SMALL: usize = 640;
/// The size to which a loop may be unrolled if that makes its indices into private arrays constant.
const LARGE: usize = 24_000;
/// A longer private array would not stay in registers, and spilling it is no better than indexing it.
const MAX_ARRAY_BYTES: u64 = 1024;
const MAX_ARRAY_ELEMENTS: u64 = 128;
const MAX_TRIPS: usize = 256;
/// The longest test that rotation repeats.
const MAX_TEST: usize = 24;

/// Unrolls loops that do not contain each other, inner ones first, within a `budget` of instructions.
pub fn unroll(function: &mut Function, budget: &mut usize) -> bool {
    let loops = loop_simplify::run(function);
    if loops.all.is_empty() {
        return false;
    }
    let (roots, homes) = (roots(function, false), homes(function));
    let mut zones = SecondaryMap::<Block, Option<Block>>::new();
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
        if data.blocks.iter().all(|&block| zones[block].is_none())
            && let Some(trips) = Recurrences::new(function, &loops, &homes, id)
                .trips(function, (limit.max(size).min(*budget) / size).min(MAX_TRIPS))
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
    let loops = loop_simplify::run(function);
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
pub fn weight(function: &Function, inst: Value) -> usize {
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
    let element = function.ty(function[inst].args.get(1).copied().unwrap_or(inst)).bytes().into();
    let limit = if function[inst].op.access().is_some() {
        MAX_ARRAY_BYTES.min(MAX_ARRAY_ELEMENTS * u64::max(element, 2))
    } else {
        MAX_ARRAY_BYTES
    };
    function[inst].args.iter().any(|&pointer| {
        matches!(roots[pointer], Root::Slot(slot) if function[slot].bytes <= limit)
            && uses(function, pointer, &counters, 10) == Some(true)
    })
}
