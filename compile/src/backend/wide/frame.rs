//! Stack frames, and the ways in and out of functions.
//!
//! Between Davit's own functions, arguments and results go on the stack, the stack is aligned for a vector, and the
//! callee keeps every register. Calls are rare, and so they cost the code around them nothing.

use cranelift_entity::SecondaryMap;
use davit_ir::{Slot, Type};
use regalloc2::{Allocation, Edit, Output, PReg, PRegSet, RegClass};

use super::encode::{Opcode, Place, RAX, RSP, encode};
use super::machine::{Inst, Machine, WORD};
use super::opcodes::{self, Alu};
use super::opcodes_512::{KMOV, KMOV_STORE, on_masks};
use super::select::class;
use super::{MASK, registers};
use crate::backend::legal::Code;

/// The System V convention: the registers for integer arguments, those that a callee keeps, and how many take floats.
const C_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const C_KEPT: [u8; 6] = [3, 5, 12, 13, 14, 15];
const C_FLOAT_ARGUMENTS: u8 = 8;
/// A register that a C function may change, and that holds no argument.
const SPARE: u8 = 11;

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
    c_signature: Option<CSignature>,
}

struct CSignature {
    params: Vec<Type>,
    result: Type,
    /// Where the caller's stack pointer is kept.
    link: usize,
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
        if is_entry {
            let params: Vec<_> = code.runs[code.order[0]].params.iter().map(|&param| code.nodes[param].ty).collect();
            frame.incoming = frame.reserve(params.len().max(1) * WORD);
            frame.c_signature = Some(CSignature { params, result: code.result, link: frame.reserve(WORD) });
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
        if self.c_signature.is_none() {
            self.incoming = self.bytes + WORD;
        }
        self
    }

    /// The most stack that the function uses.
    pub fn stack_bytes(&self) -> usize {
        self.bytes + WORD + self.vector_bytes
    }

    fn save_or_restore(&self, out: &mut Vec<u8>, is_store: bool) {
        for &(reg, offset) in &self.saved {
            transfer(out, reg, self.vector_bytes, Place::stack(offset as i32), is_store);
        }
    }

    pub fn prologue(&self, out: &mut Vec<u8>) {
        if self.c_signature.is_some() {
            word(out, opcodes::MOV, SPARE, Place::Reg(RSP));
        }
        adjust_stack(out, Alu::Sub, self.bytes as i32);
        if let Some(signature) = &self.c_signature {
            adjust_stack(out, Alu::And, -(self.vector_bytes as i32));
            word(out, opcodes::MOV_STORE, SPARE, Place::stack(signature.link as i32));
            self.receive(out, &signature.params);
        }
        self.save_or_restore(out, true);
    }

    /// Copies a C caller's arguments to where any other caller would have put them.
    fn receive(&self, out: &mut Vec<u8>, params: &[Type]) {
        let (mut integers, mut floats, mut offset) = (C_ARGUMENTS.into_iter(), 0..C_FLOAT_ARGUMENTS, 0);
        for (index, &ty) in params.iter().enumerate() {
            let (place, is_integer) = (Place::stack((self.incoming + index * WORD) as i32), class(ty) == RegClass::Int);
            match if is_integer { integers.next() } else { floats.next() } {
                Some(reg) if is_integer => word(out, opcodes::MOV_STORE, reg, place),
                Some(reg) => encode(out, opcodes::move_vector(WORD, true), reg, 0, place),
                None => {
                    offset += WORD as i32;
                    word(out, opcodes::MOV, RAX, Place::Memory { base: SPARE, index: None, shift: 0, offset });
                    word(out, opcodes::MOV_STORE, RAX, place);
                }
            }
        }
    }

    pub fn epilogue(&self, out: &mut Vec<u8>) {
        self.save_or_restore(out, false);
        if let Some(CSignature { result, link, .. }) = self.c_signature {
            if !result.is_void() {
                let opcode = if class(result) == RegClass::Int {
                    opcodes::MOV.wide(true)
                } else {
                    opcodes::move_vector(WORD, false)
                };
                encode(out, opcode, 0, 0, Place::stack(self.incoming as i32));
            }
            word(out, opcodes::MOV, RSP, Place::stack(link as i32));
            out.extend(opcodes::VZEROUPPER);
        } else {
            adjust_stack(out, Alu::Add, self.bytes as i32);
        }
        out.push(opcodes::RET);
    }
}

/// Appends a function of Davit's own convention that calls its first argument, a C function, with the others.
/// Gives the stack that it uses.
pub fn host_bridge(out: &mut Vec<u8>, machine: &Machine) -> usize {
    let all = [RegClass::Int, RegClass::Float, MASK].into_iter().flat_map(|class| registers(machine, class));
    let frame = Frame { vector_bytes: machine.vector_bytes, ..Frame::default() };
    let frame = frame.finish(all.filter(|reg| !is_kept_by_c(reg)));
    let argument = |index: usize| Place::stack((frame.incoming + index * WORD) as i32);
    frame.prologue(out);
    (1..).zip(C_ARGUMENTS).for_each(|(index, reg)| word(out, opcodes::MOV, reg, argument(index)));
    out.extend(opcodes::VZEROUPPER);
    encode(out, opcodes::CALL_INDIRECT.0, opcodes::CALL_INDIRECT.1, 0, argument(0));
    word(out, opcodes::MOV_STORE, RAX, argument(0));
    frame.epilogue(out);
    frame.stack_bytes()
}
