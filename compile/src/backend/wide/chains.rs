//! Finds where to copy the floats that an inner loop carries from round to round.
//!
//! The allocator joins a block's parameter with all that is passed to it, and tends to spill the whole. Copies on the way
//! in and out keep pressure elsewhere from putting a store and a load on the loop's chain.

use cranelift_entity::SecondaryMap;
use regalloc2::RegClass;
use rustc_hash::FxHashMap;

use super::select::class;
use crate::backend::legal::{Code, Exit, Label, Reg};

/// By the position of a run: the values that get new registers before its exit, and at its start.
#[derive(Default)]
pub struct Copies {
    pub entering: FxHashMap<u32, Vec<Reg>>,
    pub leaving: FxHashMap<u32, Vec<Reg>>,
}

/// `loop_ends` has the last position that jumps back to each.
pub fn find(code: &Code, positions: &SecondaryMap<Label, u32>, loop_ends: &[Option<u32>]) -> Copies {
    let run = |position: u32| &code.runs[code.order[position as usize]];
    let passed = |from: u32, to: u32| match &run(from).exit {
        Exit::Jump(target, args) if positions[*target] == to => args.to_vec(),
        _ => Vec::new(),
    };
    let (mut copies, mut outer_end) = (Copies::default(), 0);
    for (start, end) in (0..).zip(loop_ends).filter_map(|(start, end)| Some((start, (*end)?))) {
        let is_nested = end < outer_end;
        outer_end = outer_end.max(end);
        if !is_nested || (start + 1..=end).any(|position| loop_ends[position as usize].is_some()) {
            continue;
        }
        let targets = (start..=end).flat_map(|position| run(position).exit.targets()).map(|&to| positions[to]);
        // With one way out, what follows it sees only the copies.
        if !targets.filter(|to| !(start..=end).contains(to)).eq([end + 1]) {
            continue;
        }
        let floats = |regs: Vec<Reg>| regs.into_iter().filter(|&reg| class(code.nodes[reg].ty) == RegClass::Float);
        let is_own = |reg: &Reg| (start..=end).any(|position| run(position).nodes.contains(reg));
        copies.entering.insert(start - 1, floats(passed(start - 1, start)).collect());
        copies.leaving.insert(end + 1, floats(passed(end, start)).filter(is_own).collect());
    }
    copies
}
