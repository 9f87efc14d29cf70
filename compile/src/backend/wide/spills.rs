//! Removes the allocator's moves that change nothing, or whose result is never read.
//!
//! It splits a value's life into pieces, and stores the value again wherever a piece in a register meets one on the
//! stack, even on every turn of a loop that never changes it.

use std::collections::BTreeSet;

use regalloc2::{self as ra, Allocation, Edit, Function, InstOrEdit, OperandKind, Output, PReg};

use super::machine::{Block, Machine};
use super::{MAX_VECTOR_REGISTERS, REGISTERS};

/// For each register, a spill slot that holds the same.
type Copies<const N: usize> = [Allocation; N];

/// The number of each class's first register, and how many there are in all, without mask registers and with them.
const FIRSTS: [usize; 3] = [0, REGISTERS as usize, REGISTERS as usize + MAX_VECTOR_REGISTERS];
const FEW: usize = 2 * REGISTERS as usize;
const MANY: usize = FIRSTS[2] + 8;

fn number(reg: PReg) -> usize {
    FIRSTS[reg.class() as usize] + reg.hw_enc()
}

/// The registers that an instruction reads or writes.
fn registers(machine: &Machine, output: &Output, inst: ra::Inst, kind: OperandKind) -> impl Iterator<Item = usize> {
    let operands = machine.inst_operands(inst).iter().zip(output.inst_allocs(inst));
    operands.filter(move |(operand, _)| operand.kind() == kind).filter_map(|(_, place)| place.as_reg()).map(number)
}

pub fn tidy(machine: &Machine, output: &mut Output) {
    if output.num_spillslots == 0 {
        return;
    }
    let repeated_moves = if machine.has_masks { repeated_moves::<MANY> } else { repeated_moves::<FEW> };
    for find in [repeated_moves, unread_moves] {
        let mut is_needless = find(machine, output).into_iter();
        output.edits.retain(|_| is_needless.next() == Some(false));
    }
}

/// The index of the first edit in each block, and then their number.
fn first_edits(machine: &Machine, output: &Output) -> Vec<usize> {
    let first = |block: &Block| output.edits.partition_point(|(point, _)| point.inst() < block.insts.first());
    machine.blocks.iter().map(first).chain([output.edits.len()]).collect()
}

/// Follows a move, and says whether its destination already held the value.
fn apply(copies: &mut [Allocation], from: Allocation, to: Allocation) -> bool {
    match (from.as_reg().map(number), to.as_reg().map(number)) {
        (Some(source), Some(reg)) => copies[reg] = copies[source],
        (None, Some(reg)) => return std::mem::replace(&mut copies[reg], from) == from,
        (Some(reg), None) if copies[reg] == to => return true,
        (source, None) => {
            copies.iter_mut().filter(|copy| **copy == to).for_each(|copy| *copy = Allocation::none());
            source.into_iter().for_each(|reg| copies[reg] = to);
        }
    }
    false
}

fn repeated_moves<const N: usize>(machine: &Machine, output: &Output) -> Vec<bool> {
    let (first_edits, mut is_repeated) = (first_edits(machine, output), vec![false; output.edits.len()]);
    let mut entries: Vec<Option<Copies<N>>> = vec![None; machine.blocks.len()];
    entries[0] = Some([Allocation::none(); _]);
    let mut pending = BTreeSet::from([0]);
    while let Some(index) = pending.pop_first() {
        let Some(mut copies) = entries[index] else { continue };
        let mut edit = first_edits[index];
        for item in output.block_insts_and_edits(machine, ra::Block::new(index)) {
            match item {
                InstOrEdit::Inst(inst) => {
                    let clobbered = machine.inst_clobbers(inst).into_iter().map(number);
                    let written = registers(machine, output, inst, OperandKind::Def).chain(clobbered);
                    written.for_each(|reg| copies[reg] = Allocation::none());
                }
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    is_repeated[edit] = apply(&mut copies, from, to);
                    edit += 1;
                }
            }
        }
        for next in machine.blocks[index].successors.iter().map(|block| block.index()) {
            let common = |old: Copies<N>| {
                std::array::from_fn(|reg| if old[reg] == copies[reg] { old[reg] } else { Allocation::none() })
            };
            let merged = Some(entries[next].map_or(copies, common));
            if std::mem::replace(&mut entries[next], merged) != merged {
                pending.insert(next);
            }
        }
    }
    is_repeated
}

fn unread_moves(machine: &Machine, output: &Output) -> Vec<bool> {
    let (first_edits, mut is_unread) = (first_edits(machine, output), vec![false; output.edits.len()]);
    let mut entries = vec![0u64; machine.blocks.len()];
    let mut pending: BTreeSet<_> = (0..machine.blocks.len()).collect();
    let mut items = Vec::new();
    while let Some(index) = pending.pop_last() {
        let block = &machine.blocks[index];
        let mut live = block.successors.iter().fold(0, |live, next| live | entries[next.index()]);
        let mut edit = first_edits[index + 1];
        items.extend(output.block_insts_and_edits(machine, ra::Block::new(index)));
        for item in items.drain(..).rev() {
            match item {
                InstOrEdit::Inst(inst) => {
                    let [written, read] = [OperandKind::Def, OperandKind::Use]
                        .map(|kind| registers(machine, output, inst, kind).fold(0, |set, reg| set | 1 << reg));
                    live = live & !written | read;
                }
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let [read, written] = [from, to].map(|place| place.as_reg().map_or(0, |reg| 1 << number(reg)));
                    edit -= 1;
                    is_unread[edit] = written & !live != 0;
                    if !is_unread[edit] {
                        live = live & !written | read;
                    }
                }
            }
        }
        if std::mem::replace(&mut entries[index], live) != live {
            pending.extend(block.predecessors.iter().map(|block| block.index()));
        }
    }
    is_unread
}
