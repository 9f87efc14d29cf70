//! Checks that, in the final code, each operand is read from a place that holds its value.

use iced_x86::{Decoder, DecoderOptions};
use regalloc2::checker::Checker;
use regalloc2::{self as ra, Allocation, Edit, Function, InstOrEdit, Operand, OperandConstraint, OperandKind};
use regalloc2::{OperandPos, Output, RegClass, VReg};

use super::long_runs::Run;
use super::machine::{Address, Base, Field, Inst, Machine};
use super::{MAX_VECTOR_REGISTERS, encode, environment, opcodes};
use crate::Error;
use crate::backend::legal::BLOCK_BYTES;

/// Whether an instruction with AVX-512's prefix exists, and has the offset that was meant. The prefix scales offsets.
pub fn is_well_encoded(bytes: &[u8], place: encode::Place) -> bool {
    if bytes[0] != 0x62 {
        return true;
    }
    let decoded = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let is_misplaced =
        matches!(place, encode::Place::Memory { offset, .. } if decoded.memory_displacement32() as i32 != offset);
    !decoded.is_invalid() && decoded.len() == bytes.len() && !is_misplaced
}

/// regalloc2's own checker. It sees all but the vector registers of long runs.
pub fn general(machine: &Machine, output: &Output) -> Result<(), Error> {
    // It must see those registers under the numbers that the general allocator knew.
    let (environment, mut output) = (environment(machine), output.clone());
    for (inst, &first) in output.inst_alloc_offsets.iter().enumerate() {
        for (operand, place) in
            machine.inst_operands(ra::Inst::new(inst)).iter().zip(&mut output.allocs[first as usize..])
        {
            *place = operand.as_fixed_nonallocatable().map_or(*place, Allocation::reg);
        }
    }
    let mut checker = Checker::new(machine, &environment);
    checker.prepare(&output);
    checker.run().map_err(|errors| Error::Internal(format!("register allocation: {errors:?}")))
}

/// Follows the vectors through each run, in linear time. `before` is `machine` as it was selected.
pub fn long_runs(before: &Machine, machine: &Machine, runs: &[Run], output: &Output) -> Result<(), Error> {
    for run in runs {
        let mut state = State { machine, output, registers: [None; _], scratch: vec![None; machine.scratch_slots] };
        let mut originals = run.originals.iter().zip(before.blocks[run.block].insts.iter()).peekable();
        for item in output.block_insts_and_edits(machine, ra::Block::new(run.block)) {
            let inst = match item {
                InstOrEdit::Inst(inst) if run.insts.contains(&inst.index()) => inst,
                InstOrEdit::Inst(_) => break,
                InstOrEdit::Edit(&Edit::Move { to, .. }) => {
                    vector_register(to).into_iter().for_each(|register| state.registers[register] = None);
                    continue;
                }
            };
            let verdict = match originals.next_if(|&(&place, _)| place == inst.index()) {
                Some((_, original)) => state.original(inst, before.inst_operands(original)),
                None if [run.insts.start, run.insts.end - 1].contains(&inst.index()) => {
                    matches!(machine.insts[inst.index()].0, Inst::Clobber).then_some(())
                }
                None => state.transfer(inst),
            };
            verdict.ok_or_else(|| Error::Internal(format!("a long run has a wrong operand in {inst:?}")))?;
        }
        if originals.next().is_some() || run.originals.len() + 1 != before.blocks[run.block].insts.len() {
            return Err(Error::Internal("a long run has lost an instruction".into()));
        }
    }
    Ok(())
}

fn vector_register(place: Allocation) -> Option<usize> {
    place.as_reg().filter(|reg| reg.class() == RegClass::Float).map(|reg| reg.hw_enc())
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Register(usize),
    Scratch(usize),
    /// Wherever the general allocator keeps this value, which its own checker vouches for.
    Home(VReg),
}

/// What each place holds. The methods give `None` for a fault.
struct State<'a> {
    machine: &'a Machine,
    output: &'a Output,
    registers: [Option<VReg>; MAX_VECTOR_REGISTERS],
    scratch: Vec<Option<VReg>>,
}

impl State<'_> {
    /// `may_be_memory` says that the operand is the one that the last field names.
    fn place(&self, inst: ra::Inst, index: usize, may_be_memory: bool) -> Option<Place> {
        let operand = self.machine.inst_operands(inst).get(index)?;
        match self.machine.insts[inst.index()].0 {
            Inst::Plain(_, [.., Field::Memory(Address { base: Base::Scratch, offset, .. })], _) if may_be_memory => {
                Some(Place::Scratch(offset as usize / self.machine.vector_bytes))
            }
            _ if operand.constraint() == OperandConstraint::Stack => may_be_memory.then(|| Place::Home(operand.vreg())),
            _ => vector_register(self.output.inst_allocs(inst)[index]).map(Place::Register),
        }
    }

    fn read(&self, place: Place) -> Option<VReg> {
        match place {
            Place::Register(register) => self.registers[register],
            Place::Scratch(slot) => *self.scratch.get(slot)?,
            Place::Home(value) => Some(value),
        }
    }

    fn write(&mut self, place: Place, value: VReg) -> Option<()> {
        match place {
            Place::Register(register) => self.registers[register] = Some(value),
            Place::Scratch(slot) => *self.scratch.get_mut(slot)? = Some(value),
            Place::Home(owner) => return (owner == value).then_some(()),
        }
        Some(())
    }

    /// A move of a value.
    fn transfer(&mut self, inst: ra::Inst) -> Option<()> {
        let Inst::Plain(opcode, ..) = self.machine.insts[inst.index()].0 else { return None };
        let (register, other) = (self.place(inst, 0, false)?, self.place(inst, 1, true)?);
        let bytes = BLOCK_BYTES << opcode.length;
        if opcode == opcodes::move_vector(bytes, true) {
            return self.write(other, self.read(register)?);
        }
        [opcodes::move_vector(bytes, false), opcodes::VMOVAPS.sized(bytes)].contains(&opcode).then_some(())?;
        self.write(register, self.read(other)?)
    }

    /// An instruction that was selected with the operands `wanted`.
    fn original(&mut self, inst: ra::Inst, wanted: &[Operand]) -> Option<()> {
        let (mut uses, mut results) = (Vec::new(), Vec::new());
        for (index, &operand) in wanted.iter().enumerate() {
            if operand.class() != RegClass::Float {
                (self.machine.inst_operands(inst).get(index) == Some(&operand)).then_some(())?;
                continue;
            }
            let place = self.place(inst, index, operand.constraint() == OperandConstraint::Any)?;
            if let OperandConstraint::Reuse(at) = operand.constraint() {
                (self.place(inst, at, false)? == place).then_some(())?;
            }
            if operand.kind() == OperandKind::Use { &mut uses } else { &mut results }.push((operand, place));
        }
        let holds = |wanted: usize, at: usize| self.read(uses[at].1) == Some(uses[wanted].0.vreg());
        let commutes = matches!(self.machine.insts[inst.index()].0, Inst::Plain(opcode, ..) if opcode.is_commutative);
        let is_exchanged = commutes && uses.len() == 2 && holds(0, 1) && holds(1, 0);
        (is_exchanged || (0..uses.len()).all(|at| holds(at, at))).then_some(())?;
        for (result, place) in results {
            let overlaps = |used: Operand| result.pos() == OperandPos::Early || used.pos() == OperandPos::Late;
            uses.iter().all(|&(used, at)| at != place || !overlaps(used)).then_some(())?;
            self.write(place, result.vreg())?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use regalloc2::PReg;

    use super::super::{allocate, long_runs, select, spills};
    use super::*;
    use crate::backend::legalise::legalise;

    /// Code that keeps too many vectors alive for the registers.
    fn selected() -> Machine {
        let text = include_str!("../../../filetests/backend/wide/long_runs/more_vectors_than_registers.ir");
        let target = davit_target::x86::level("x86-64-v3").unwrap();
        select::select(&legalise(&text.parse().unwrap(), target).unwrap(), target)
    }

    #[test]
    fn a_wrong_register_anywhere_in_a_long_run_is_found() {
        let (before, mut machine) = (selected(), selected());
        let runs = long_runs::assign(&mut machine);
        let mut output = allocate(&machine).unwrap();
        assert!(runs.len() == 1 && long_runs::reveal(&machine, &runs, &mut output));
        super::long_runs(&before, &machine, &runs, &output).unwrap();
        for inst in runs[0].insts.clone() {
            let at = output.inst_alloc_offsets[inst] as usize;
            let Some(&right) = output.inst_allocs(ra::Inst::new(inst)).first() else { continue };
            let Some(register) = vector_register(right) else { continue };
            output.allocs[at] = Allocation::reg(PReg::new(register ^ 1, RegClass::Float));
            assert!(super::long_runs(&before, &machine, &runs, &output).is_err(), "{inst}");
            output.allocs[at] = right;
        }
    }

    #[test]
    fn the_loss_of_a_needed_move_is_found() {
        let machine = selected();
        let mut output = allocate(&machine).unwrap();
        spills::tidy(&machine, &mut output);
        general(&machine, &output).unwrap();
        output.edits.remove(output.edits.iter().position(|(_, Edit::Move { to, .. })| to.is_stack()).unwrap());
        assert!(general(&machine, &output).is_err());
    }
}
