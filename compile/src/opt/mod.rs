//! The optimiser. It knows nothing of work-groups, and each pass takes near-linear time.

pub mod cast_params;
pub mod commoning;
pub mod convergence;
pub mod copier;
pub mod dce;
pub mod divide;
mod editor;
pub mod expand_copies;
pub mod gvn;
pub mod idle_atomics;
pub mod if_convert;
pub mod inline;
pub mod join_bytes;
pub mod licm;
pub mod load_forwarding;
pub mod long_lived;
pub mod loop_simplify;
pub mod merge_stores;
pub mod partial_unroll;
pub mod provenance;
pub mod read_only;
pub mod rewrite;
pub mod round_trips;
pub mod rules;
pub mod scalarise;
mod scopes;
pub mod simplify_cfg;
pub mod sink;
pub mod spaces;
pub mod spill;
pub mod split_exits;
pub mod sroa;
pub mod ssa;
pub mod steps;
pub mod strength_reduce;
mod substitution;
#[cfg(test)]
mod tests;
pub mod unroll;
pub mod unrotate;
pub mod widen_indices;

use cranelift_entity::PrimaryMap;
use davit_ir::{Function, Global, GlobalId, Op, Terminator, Value};

pub use editor::Editor;
pub use substitution::Substitution;

use crate::analysis::alias::MemoryFacts;
use crate::analysis::cfg::entry_counts;

/// How many loops deep unrolling goes.
const UNROLL_ROUNDS: usize = 8;
/// How many instructions unrolling may add to a function.
const UNROLL_BUDGET: usize = 100_000;
/// How many pointers deep promotion goes.
const PROMOTION_ROUNDS: usize = 6;
/// How many stores from the end of each branch are merged.
const MERGE_ROUNDS: usize = 4;

/// What is known about a function beyond its own text.
#[derive(Clone, Copy)]
pub struct Knowledge<'a> {
    pub memory: MemoryFacts<'a>,
    pub globals: &'a PrimaryMap<GlobalId, Global>,
    /// Where each of the kernel's arguments points.
    pub argument_spaces: &'a [spaces::Spaces],
    /// For each argument, how many bytes it surely points to.
    pub readable_bytes: &'a [u64],
    /// An argument's position, an offset from it, and the bytes that are there.
    pub argument_contents: &'a [(u32, i64, Vec<u8>)],
    /// Whether loops run so often that even slow operations are worth hoisting from where they may not run.
    pub hoists_eagerly: bool,
}

/// Simplifies, and removes what that leaves unused.
pub fn simplify(function: &mut Function) {
    simplify_cfg::run(function);
    gvn::run(function);
    simplify_cfg::renumber(function);
    dce::run(function);
    simplify_cfg::run(function);
}

fn promote(function: &mut Function) {
    sroa::run(function);
    simplify(function);
    for _ in 0..PROMOTION_ROUNDS {
        if !sroa::run(function) {
            break;
        }
        simplify(function);
    }
    if_convert::run(function);
    simplify_cfg::run(function);
}

/// As [`promote`]. A pointer that leaves memory shows its space, and a variable that is no longer asked for its
/// space may leave memory in turn.
fn promote_and_infer_spaces(function: &mut Function, knowledge: &Knowledge) {
    let is_kernel = knowledge.memory.is_kernel;
    let arguments = if is_kernel { knowledge.argument_spaces } else { &[] };
    for _ in 0..PROMOTION_ROUNDS {
        promote(function);
        if !spaces::run(function, spaces::Origins { is_kernel, arguments, globals: knowledge.globals }) {
            break;
        }
    }
}

/// The first part of what is done to one work-item's code: values leave memory, and short loops are unrolled.
pub fn promote_and_unroll(function: &mut Function, knowledge: &Knowledge) {
    let mut budget = UNROLL_BUDGET;
    for _ in 0..UNROLL_ROUNDS {
        read_only::run(function, knowledge);
        load_forwarding::run(function, knowledge);
        promote_and_infer_spaces(function, knowledge);
        if !unroll::unroll(function, &mut budget) {
            break;
        }
        simplify(function);
    }
}

/// The second part, which makes the remaining loops fast.
pub fn optimise_loops(function: &mut Function, knowledge: &Knowledge) {
    expand_copies::run(function);
    simplify_cfg::run(function);
    for _ in 0..MERGE_ROUNDS {
        if !merge_stores::run(function) {
            break;
        }
        promote_and_infer_spaces(function, knowledge);
    }
    unroll::rotate(function);
    simplify(function);
    cast_params::run(function);
    dce::run(function);
    licm::run(function, knowledge);
    load_forwarding::run(function, knowledge);
    simplify(function);
    *function = copier::compacted(function);
    mark_cold_blocks(function, knowledge);
}

/// A branch to a call that stayed out of line is taken rarely.
fn mark_cold_blocks(function: &mut Function, knowledge: &Knowledge) {
    let entries = entry_counts(function);
    for block in function.blocks.keys() {
        let targets: Vec<_> = function.successors(block).collect();
        for &to in targets.iter().filter(|&&to| targets.len() > 1 && entries[to] == 1) {
            let is_rare =
                |&inst: &Value| matches!(function[inst].op, Op::Call(id) if knowledge.memory.callees[id].is_cold);
            let rejoins = matches!(&function[to].terminator, Terminator::Jump(edge) if entries[edge.to] > 1);
            function[to].cold |= rejoins && function[to].insts.len() < 64 && function[to].insts.iter().any(is_rare);
        }
    }
}

/// What is left to do once the loops over work-items exist.
pub fn optimise_group(function: &mut Function, knowledge: &Knowledge) {
    simplify(function);
    if divide::run(function) {
        simplify(function);
    }
    licm::run(function, knowledge);
    load_forwarding::run(function, knowledge);
    simplify(function);
    strength_reduce::run(function);
    simplify(function);
    sink::run(function, sink::Reach::Anywhere);
}
