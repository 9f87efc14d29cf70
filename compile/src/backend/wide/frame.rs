//! Stack frames, and the ways in and out of functions.
//!
//! Between Davit's own functions, arguments and results go on the stack, the stack is aligned for a vector, and the
//! callee keeps every register. Calls are rare, and so they cost the code around them nothing. The first function keeps
//! only what a C function must.

use cranelift_entity::SecondaryMap;
use davit_abi::{FrameStep, Routine};
use davit_ir::Slot;
use regalloc2::{Allocation, Edit, Output, PReg, PRegSet, RegClass};

use super::encode::{Opcode, Place, RAX, RSP, encode};
use super::machine::{Inst, Machine, WORD};
use super::opcodes::{self, Alu};
use super::opcodes_512::{KMOV, KMOV_STORE, on_masks};
use super::select::class;
use super::{MASK, registers};
use crate::backend::legal::Code;
use crate::backend::link::patch;

/// The System V convention: the registers for integer arguments, those that a callee keeps, and how many take floats.
const C_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const C_KEPT: [u8; 6] = [3, 5, 12, 13, 14, 15];
const C_FLOAT_ARGUMENTS: u8 = 8;
const RBP: u8 = 5;

/// Offsets count from the stack pointer. A callee's arguments are at 0.
#[derive(Default)]
pub struct Frame {
    vector_bytes: usize,
    bytes: usize,
    pub scratch: usize,
    pub spills: usize,
    pub slots: SecondaryMap<Slot, usize>,
    pub incoming: usize,
    saved: Vec<(PReg, usize)>,
}

fn is_kept_by_c(reg: &PReg) -> bool {
    reg.class() == RegClass::Int && C_KEPT.contains(&(reg.hw_enc() as u8))
}

fn word(out: &mut Vec<u8>, opcode: Opcode, reg: u8, place: Place) {
    encode(out, opcode.wide(true), reg, 0, place);
}

fn adjust_stack(out: &mut Vec<u8>, op: Alu, value: i32) {
    let (opcode, size) = op.with_immediate(value);
    word(out, opcode, op as u8, Place::Reg(RSP));
    out.extend(&value.to_le_bytes()[..size.into()]);
}

/// Moves a register to or from a place: all of an integer's or a mask's, or so many bytes of a vector's.
pub fn transfer(out: &mut Vec<u8>, reg: PReg, vector_bytes: usize, place: Place, is_store: bool) {
    let opcode = match (reg.class(), place) {
        (RegClass::Int, _) => if is_store { opcodes::MOV_STORE } else { opcodes::MOV }.wide(true),
        (MASK, _) => on_masks(if is_store { KMOV_STORE } else { KMOV }, 64),
        (_, Place::Reg(_)) => opcodes::VMOVAPS.sized(vector_bytes),
        _ => opcodes::move_vector(vector_bytes, is_store),
    };
    encode(out, opcode, reg.hw_enc() as u8, 0, place);
}

impl Frame {
    pub fn new(code: &Code, machine: &Machine, allocation: &Output, is_entry: bool) -> Self {
        let mut frame = Self { vector_bytes: machine.vector_bytes, bytes: machine.outgoing_bytes, ..Self::default() };
        if machine.insts.iter().any(|(inst, _)| matches!(inst, Inst::Call(None))) {
            frame.bytes = frame.bytes.max((1 + C_ARGUMENTS.len()) * WORD);
        }
        frame.scratch = frame.reserve(machine.scratch_slots * machine.vector_bytes);
        frame.spills = frame.reserve(allocation.num_spillslots * WORD);
        for (slot, data) in &code.slots {
            frame.slots[slot] = frame.reserve(data.bytes as usize);
        }
        let moved = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let written: PRegSet = allocation.allocs.iter().chain(moved).copied().filter_map(Allocation::as_reg).collect();
        frame.finish(written.into_iter().filter(|reg| !is_entry || is_kept_by_c(reg)))
    }

    fn reserve(&mut self, bytes: usize) -> usize {
        let offset = self.bytes.next_multiple_of(bytes.next_power_of_two().min(self.vector_bytes));
        self.bytes = offset + bytes;
        offset
    }

    fn finish(mut self, saved: impl Iterator<Item = PReg>) -> Self {
        for reg in saved {
            let offset = self.reserve(if reg.class() == RegClass::Float { self.vector_bytes } else { WORD });
            self.saved.push((reg, offset));
        }
        self.bytes = (self.bytes + WORD).next_multiple_of(self.vector_bytes) - WORD;
        self.incoming = self.bytes + WORD;
        self
    }

    /// The most stack that the function uses.
    pub fn stack_bytes(&self) -> usize {
        self.bytes + WORD
    }

    /// Also gives its steps, with offsets that count from where it starts.
    pub fn prologue(&self, out: &mut Vec<u8>) -> Vec<(u32, FrameStep)> {
        let start = out.len();
        adjust_stack(out, Alu::Sub, self.bytes as i32);
        let mut steps = vec![((out.len() - start) as u32, FrameStep::Allocate(self.bytes as u32))];
        for &(reg, offset) in &self.saved {
            transfer(out, reg, self.vector_bytes, Place::stack(offset as i32), true);
            let step = FrameStep::Save { register: reg.hw_enc() as u8, depth: (self.incoming - offset) as u32 };
            steps.extend((reg.class() == RegClass::Int).then_some(((out.len() - start) as u32, step)));
        }
        steps
    }

    pub fn epilogue(&self, out: &mut Vec<u8>) {
        for &(reg, offset) in &self.saved {
            transfer(out, reg, self.vector_bytes, Place::stack(offset as i32), false);
        }
        adjust_stack(out, Alu::Add, self.bytes as i32);
        out.push(opcodes::RET);
    }
}

/// A C function that calls the code after it, in Davit's own convention, and the stack that it uses. Apart, each has a
/// frame that every system's unwinder can follow.
pub fn entry_bridge(code: &Code, machine: &Machine) -> (Vec<u8>, Routine, usize) {
    let params = &code.runs[code.order[0]].params;
    let (mut out, argument_bytes) = (vec![opcodes::PUSH + RBP], params.len().max(1) * WORD);
    let mut prologue = vec![(out.len() as u32, FrameStep::Push(RBP))];
    word(&mut out, opcodes::MOV, RBP, Place::Reg(RSP));
    prologue.extend([FrameStep::SetFramePointer, FrameStep::Realign].map(|step| (out.len() as u32, step)));
    adjust_stack(&mut out, Alu::Sub, argument_bytes as i32);
    adjust_stack(&mut out, Alu::And, -(machine.vector_bytes as i32));
    let (mut integers, mut floats, mut offset) = (C_ARGUMENTS.into_iter(), 0..C_FLOAT_ARGUMENTS, WORD as i32);
    for (index, &param) in params.iter().enumerate() {
        let (place, is_integer) = (Place::stack((index * WORD) as i32), class(code.nodes[param].ty) == RegClass::Int);
        match if is_integer { integers.next() } else { floats.next() } {
            Some(reg) if is_integer => word(&mut out, opcodes::MOV_STORE, reg, place),
            Some(reg) => encode(&mut out, opcodes::move_vector(WORD, true), reg, 0, place),
            None => {
                offset += WORD as i32;
                word(&mut out, opcodes::MOV, RAX, Place::Memory { base: RBP, index: None, shift: 0, offset });
                word(&mut out, opcodes::MOV_STORE, RAX, place);
            }
        }
    }
    out.extend([opcodes::CALL, 0, 0, 0, 0]);
    let called = out.len();
    if !code.result.is_void() {
        let is_integer = class(code.result) == RegClass::Int;
        let opcode = if is_integer { opcodes::MOV.wide(true) } else { opcodes::move_vector(WORD, false) };
        encode(&mut out, opcode, 0, 0, Place::stack(0));
    }
    out.extend(opcodes::VZEROUPPER);
    out.extend([opcodes::LEAVE, opcodes::RET]);
    let end = out.len();
    patch(&mut out, called - 4, called, end);
    let routine = Routine { name: "davit_entry".into(), start: 0, bytes: end as u32, prologue };
    (out, routine, 2 * WORD + argument_bytes + machine.vector_bytes)
}

/// Appends a function of Davit's own convention that calls its first argument, a C function, with the others.
/// Also gives the stack that it uses.
pub fn host_bridge(out: &mut Vec<u8>, machine: &Machine) -> (Routine, usize) {
    let all = [RegClass::Int, RegClass::Float, MASK].into_iter().flat_map(|class| registers(machine, class));
    let frame = Frame { vector_bytes: machine.vector_bytes, ..Frame::default() };
    let frame = frame.finish(all.filter(|reg| !is_kept_by_c(reg)));
    let argument = |index: usize| Place::stack((frame.incoming + index * WORD) as i32);
    let (start, prologue) = (out.len() as u32, frame.prologue(out));
    (1..).zip(C_ARGUMENTS).for_each(|(index, reg)| word(out, opcodes::MOV, reg, argument(index)));
    out.extend(opcodes::VZEROUPPER);
    encode(out, opcodes::CALL_INDIRECT.0, opcodes::CALL_INDIRECT.1, 0, argument(0));
    word(out, opcodes::MOV_STORE, RAX, argument(0));
    frame.epilogue(out);
    (Routine { name: "davit_call".into(), start, bytes: out.len() as u32 - start, prologue }, frame.stack_bytes())
}
