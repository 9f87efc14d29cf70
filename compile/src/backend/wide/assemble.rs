//! Encodes each block, and lays the blocks out with the shortest jumps, aligned loops and cold code last.

use davit_abi::Routine;
use davit_ir::{FunctionId, SourcePosition};
use regalloc2::{self as ra, Allocation, Edit, InstOrEdit, Output};

use super::checker;
use super::encode::{Masking, Place, RSP, encode_masked, pad};
use super::frame::{Frame, entry_bridge, host_bridge, transfer};
use super::machine::{Base, Exit, Field, Immediate, Inst, Machine, WORD};
use super::opcodes::{self, Condition};
use crate::backend::legal::Code;
use crate::backend::link::{Object, patch};

const CACHE_LINE: usize = 64;
const LOOP_ALIGNMENT: usize = 32;
const LONGEST_JUMP: usize = 6;
/// Bounds the walk through empty blocks, which may form a loop.
const MAX_SKIPPED: usize = 16;

#[derive(Clone, Copy)]
enum Target {
    Pool(i32),
    Function(FunctionId),
    Host,
}

/// A 32-bit displacement, and the bytes of its instruction that follow it.
struct Reference {
    at: usize,
    after: usize,
    target: Target,
}

/// A block without its jumps.
#[derive(Default)]
struct Piece {
    bytes: Vec<u8>,
    references: Vec<Reference>,
    lines: Vec<(usize, SourcePosition)>,
    jumps: Vec<(Option<Condition>, usize)>,
    cold: bool,
}

impl Piece {
    fn refer(&mut self, target: Target, after: usize) {
        self.references.push(Reference { at: self.bytes.len() - 4, after, target });
    }

    fn inst(&mut self, inst: Inst, allocations: &[Allocation], frame: &Frame) {
        let (opcode, [reg, second, place], immediate) = match inst {
            Inst::Plain(opcode, fields, immediate) => (opcode, fields, immediate),
            Inst::Call(callee) => {
                self.bytes.extend([opcodes::CALL, 0, 0, 0, 0]);
                return self.refer(callee.map_or(Target::Host, Target::Function), 0);
            }
            Inst::Clobber | Inst::Exit => return,
        };
        let register = |operand: u8| allocations[usize::from(operand)].as_reg().map_or(0, |reg| reg.hw_enc() as u8);
        let number = |field| match field {
            Field::Operand(operand) => register(operand),
            Field::Number(number) => number,
            Field::Memory(_) => unreachable!("only the last field may be memory"),
        };
        let (value, size) = match immediate {
            Immediate::None => (0, 0),
            Immediate::Number(value, size) => (value, size.into()),
            Immediate::Operand(operand) => (i32::from(register(operand)) << 4, 1),
        };
        let mut pooled = None;
        let place = match place {
            Field::Number(number) => Place::Reg(number),
            Field::Operand(operand) => locate(allocations[usize::from(operand)], frame),
            Field::Memory(address) => {
                let from = |base, start: usize| Place::Memory {
                    base,
                    index: address.index.map(register),
                    shift: address.shift,
                    offset: address.offset + start as i32,
                };
                match address.base {
                    Base::Reg(operand) => from(register(operand), 0),
                    Base::Slot(slot) => from(RSP, frame.slots[slot]),
                    Base::Incoming => from(RSP, frame.incoming),
                    Base::Scratch => from(RSP, frame.scratch),
                    Base::Outgoing => from(RSP, 0),
                    Base::Pool => {
                        pooled = Some(Target::Pool(address.offset));
                        Place::Relative
                    }
                }
            }
        };
        let mask = if opcode.masking == Masking::None { 0 } else { register(allocations.len() as u8 - 1) };
        let start = self.bytes.len();
        encode_masked(&mut self.bytes, opcode, [number(reg), number(second), mask], place);
        if let Some(target) = pooled {
            self.refer(target, size);
        }
        self.bytes.extend(&value.to_le_bytes()[..size]);
        debug_assert!(checker::is_well_encoded(&self.bytes[start..], place), "{:02x?}", &self.bytes[start..]);
    }
}

fn locate(allocation: Allocation, frame: &Frame) -> Place {
    match allocation.as_reg() {
        Some(reg) => Place::Reg(reg.hw_enc() as u8),
        None => Place::stack((frame.spills + allocation.index() * WORD) as i32),
    }
}

/// A piece for each block, of which the first starts with `head`, and then the epilogue.
fn pieces(machine: &Machine, allocation: &Output, frame: &Frame, mut head: Vec<u8>) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(machine.blocks.len() + 1);
    for (index, block) in machine.blocks.iter().enumerate() {
        let mut piece = Piece { bytes: std::mem::take(&mut head), cold: block.cold, ..Piece::default() };
        for item in allocation.block_insts_and_edits(machine, ra::Block::new(index)) {
            match item {
                InstOrEdit::Inst(inst) => {
                    piece.lines.extend(machine.sources.get(inst.index()).map(|&source| (piece.bytes.len(), source)));
                    piece.inst(machine.insts[inst.index()].0, allocation.inst_allocs(inst), frame)
                }
                InstOrEdit::Edit(&Edit::Move { from, to }) => match (from.as_reg(), to.as_reg()) {
                    (_, Some(reg)) => transfer(&mut piece.bytes, reg, machine.spill_bytes, locate(from, frame), false),
                    (Some(reg), None) => transfer(&mut piece.bytes, reg, machine.spill_bytes, locate(to, frame), true),
                    (None, None) => unreachable!("the allocator moves through a register"),
                },
            }
        }
        let successor = |index: usize| block.successors[index].index();
        piece.jumps = match block.exit {
            Exit::Jump => vec![(None, successor(0))],
            Exit::Branch(condition) => vec![(Some(condition), successor(0)), (None, successor(1))],
            Exit::Indirect => Vec::new(),
            Exit::Return => vec![(None, machine.blocks.len())],
        };
        pieces.push(piece);
    }
    let mut epilogue = Piece::default();
    frame.epilogue(&mut epilogue.bytes);
    pieces.push(epilogue);
    pieces
}

/// The first piece from this one on that does more than jump.
fn skip_empty(pieces: &[Piece], first: usize) -> usize {
    let next = |&index: &usize| match pieces[index].jumps[..] {
        [(None, to)] if pieces[index].bytes.is_empty() => Some(to),
        _ => None,
    };
    std::iter::successors(Some(first), next).take(MAX_SKIPPED).last().unwrap_or(first)
}

/// Orders the pieces that can be reached, and drops the jumps that fall through.
fn arrange(pieces: &mut [Piece], machine: &Machine) -> Vec<usize> {
    for index in 0..pieces.len() {
        pieces[index].jumps =
            pieces[index].jumps.iter().map(|&(condition, to)| (condition, skip_empty(pieces, to))).collect();
    }
    let mut is_reached = vec![false; pieces.len()];
    let tabled = machine.tables.iter().flat_map(|(_, targets)| targets).map(|block| block.index());
    let jumped = pieces.iter().flat_map(|piece| &piece.jumps).map(|&(_, to)| to);
    tabled.chain(jumped).chain([0]).for_each(|index| is_reached[index] = true);
    let mut order: Vec<_> = (0..pieces.len()).filter(|&index| is_reached[index]).collect();
    order.sort_by_key(|&index| pieces[index].cold);
    for (position, &index) in order.iter().enumerate() {
        let next = order.get(position + 1).copied();
        // The conditional jump should be the one that is taken, unless that leaves a jump to the next piece.
        if let [(Some(condition), if_true), (None, if_false)] = pieces[index].jumps[..]
            && Some(if_false) != next
            && (Some(if_true) == next || if_false <= index || pieces[if_true].cold)
        {
            pieces[index].jumps = vec![(Some(condition.not()), if_false), (None, if_true)];
        }
        pieces[index].jumps.pop_if(|&mut (condition, to)| condition.is_none() && Some(to) == next);
    }
    order
}

/// For the first piece of each innermost hot loop, the loop's size.
fn loop_sizes(pieces: &[Piece], order: &[usize]) -> Vec<Option<usize>> {
    let (mut sizes, mut starts) = (vec![None; pieces.len()], vec![0; pieces.len()]);
    let (mut end, mut last_start) = (0, 0);
    for &index in order.iter().filter(|&&index| !pieces[index].cold) {
        starts[index] = end;
        end += pieces[index].bytes.len() + 2 * pieces[index].jumps.len();
        for &(_, to) in &pieces[index].jumps {
            if (last_start..=index).contains(&to) && !pieces[to].cold {
                (sizes[to], last_start) = (Some(end - starts[to]), to);
            }
        }
    }
    sizes
}

fn jump(out: &mut Vec<u8>, condition: Option<Condition>, is_short: bool) {
    match (condition, is_short) {
        (None, true) => out.extend([0xeb, 0]),
        (None, false) => out.extend([0xe9, 0, 0, 0, 0]),
        (Some(condition), true) => out.extend([0x70 | condition.0, 0]),
        (Some(condition), false) => out.extend([0x0f, 0x80 | condition.0, 0, 0, 0, 0]),
    }
}

/// The code, and where each piece starts in it.
fn lay_out(pieces: &[Piece], order: &[usize]) -> (Vec<u8>, Vec<usize>) {
    let loop_sizes = loop_sizes(pieces, order);
    // Distances between these are never too small, so a forward jump's size is settled at once.
    let mut latest = vec![0; pieces.len()];
    let total = order.iter().fold(0, |end, &index| {
        latest[index] = end + loop_sizes[index].map_or(0, |_| CACHE_LINE);
        latest[index] + pieces[index].bytes.len() + LONGEST_JUMP * pieces[index].jumps.len()
    });
    let (mut out, mut starts, mut jumps) = (Vec::with_capacity(total), vec![0; pieces.len()], Vec::new());
    for &index in order {
        if let Some(size) = loop_sizes[index] {
            let start = out.len().next_multiple_of(LOOP_ALIGNMENT);
            let crosses_needlessly = (start % CACHE_LINE + size).div_ceil(CACHE_LINE) > size.div_ceil(CACHE_LINE);
            let start =
                if crosses_needlessly && size <= 2 * CACHE_LINE { start.next_multiple_of(CACHE_LINE) } else { start };
            let padding = start - out.len();
            pad(&mut out, padding);
        }
        starts[index] = out.len();
        out.extend_from_slice(&pieces[index].bytes);
        for &(condition, to) in &pieces[index].jumps {
            let is_backward = latest[to] <= latest[index] && (starts[to] > 0 || to == 0);
            let distance = if is_backward {
                out.len() + 2 - starts[to]
            } else {
                latest[to] - latest[index] - pieces[index].bytes.len()
            };
            let is_short = distance <= i8::MAX as usize;
            jump(&mut out, condition, is_short);
            jumps.push((out.len(), is_short, to));
        }
    }
    for (end, is_short, to) in jumps {
        if is_short {
            out[end - 1] = starts[to].wrapping_sub(end) as u8;
        } else {
            patch(&mut out, end - 4, end, starts[to]);
        }
    }
    (out, starts)
}

pub fn assemble(code: &Code, machine: &Machine, allocation: &Output, is_entry: bool) -> Object {
    let frame = Frame::new(code, machine, allocation, is_entry);
    let (mut head, entry, entry_stack) = if is_entry { entry_bridge(code, machine) } else { Default::default() };
    let prologue = frame.prologue(&mut head);
    let mut pieces = pieces(machine, allocation, &frame, head);
    let order = arrange(&mut pieces, machine);
    let (mut bytes, starts) = lay_out(&pieces, &order);
    let references =
        || order.iter().flat_map(|&index| pieces[index].references.iter().map(move |reference| (index, reference)));

    let (bridge, calls_host) =
        (bytes.len(), references().any(|(_, reference)| matches!(reference.target, Target::Host)));
    let (exit, exit_stack) = if calls_host { host_bridge(&mut bytes, machine) } else { Default::default() };
    let body = Routine { name: code.name.clone(), start: entry.bytes, bytes: bridge as u32 - entry.bytes, prologue };
    let routines = [entry, body, exit].into_iter().filter(|it| it.bytes > 0).collect();
    let (text_bytes, pool) = (bytes.len(), bytes.len().next_multiple_of(CACHE_LINE));
    bytes.resize(pool, 0);
    bytes.extend_from_slice(&machine.pool);

    let mut calls = Vec::new();
    for (index, &Reference { at, after, target }) in references() {
        let at = starts[index] + at;
        match target {
            Target::Pool(offset) => patch(&mut bytes, at, at + 4 + after, pool + offset as usize),
            Target::Host => patch(&mut bytes, at, at + 4, bridge),
            Target::Function(callee) => calls.push((at, callee)),
        }
    }
    for (offset, targets) in &machine.tables {
        let table = pool + offset;
        targets
            .iter()
            .enumerate()
            .for_each(|(entry, to)| patch(&mut bytes, table + 4 * entry, table, starts[to.index()]));
    }
    let lines = order.iter().flat_map(|&it| pieces[it].lines.iter().map(move |line| (it, line)));
    let lines = lines.map(|(piece, &(at, source))| ((starts[piece] + at) as u32, source)).collect();
    let slot_depths = code.slots.keys().map(|slot| (frame.incoming - frame.slots[slot]) as u32).collect();
    let frame_bytes = (entry_stack + frame.stack_bytes() + exit_stack) as u64;
    Object { bytes, text_bytes, calls, frame_bytes, routines, lines, slot_depths }
}
