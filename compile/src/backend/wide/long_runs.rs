//! Assigns the vector registers of long blocks that need more than there are, such as an unrolled hash function's.
//!
//! With no branch to consider, the best value to evict is the one whose next use is furthest (Belady, 1966). The
//! general allocator is much slower on such code, and reloads a spilled value for each use. It is told that the block
//! destroys every vector register, so it keeps the values that enter or leave on the stack.

use std::ops::Range;

use regalloc2::{self as ra, Edit, Function, InstRange, Operand, OperandConstraint, OperandKind, OperandPos};
use regalloc2::{Output, PReg, RegClass, VReg};
use smallvec::SmallVec;

use super::machine::{Address, Base, Field, Immediate, Inst, Machine};
use super::{MAX_VECTOR_REGISTERS, opcodes};
use crate::backend::legal::BLOCK_BYTES;

/// In a shorter block, passing values in and out through the stack could cost more than the rest saves.
const MIN_INSTS: usize = 192;
/// An eviction that saves a store or a load is worth this many instructions of distance.
const SAVING: u32 = 16;
const NEVER: u32 = u32::MAX;

type Operands = SmallVec<[Operand; 6]>;

#[derive(Clone, Copy, Default)]
struct State {
    /// Whether it is defined or used outside the block at hand, and so has its place from the general allocator.
    is_shared: bool,
    /// Whether an instruction on more than 16 bytes defines or uses it.
    is_long: bool,
    register: Option<u8>,
    /// Its place in the frame's scratch area, if it is not shared.
    slot: Option<usize>,
    next: NextUse,
}

#[derive(Clone, Copy)]
struct NextUse {
    at: u32,
    may_be_memory: bool,
}

impl Default for NextUse {
    fn default() -> Self {
        Self { at: NEVER, may_be_memory: false }
    }
}

/// Instructions that no longer name vector registers in the usual way: all of a block but its last.
pub struct Run {
    pub block: usize,
    pub insts: Range<usize>,
    /// Where the block's own instructions now are. The others are moves, between two clobbers.
    pub originals: Vec<usize>,
}

pub fn assign(machine: &mut Machine) -> Vec<Run> {
    if machine.blocks.iter().all(|block| block.insts.len() < MIN_INSTS) {
        return Vec::new();
    }
    let (mut states, mut out, mut assigned) = (find_shared(machine), Machine::default(), Vec::new());
    for index in 0..machine.blocks.len() {
        let (insts, start) = (machine.blocks[index].insts, out.insts.len());
        let body = InstRange::new(insts.first(), insts.last());
        let mut originals = Vec::new();
        let is_crowded = insts.len() >= MIN_INSTS && {
            let mut assigner = Assigner::new(machine, &mut states, &mut out);
            originals = assigner.run(body);
            let (is_crowded, slots) = (assigner.is_crowded, assigner.slots);
            machine.scratch_slots = machine.scratch_slots.max(if is_crowded { slots } else { 0 });
            is_crowded
        };
        if is_crowded {
            if !machine.sources.is_empty() {
                out.sources.resize(out.insts.len(), Default::default());
                originals
                    .iter()
                    .zip(body.iter())
                    .for_each(|(&new, old)| out.sources[new] = machine.sources[old.index()]);
            }
            assigned.push(Run { block: index, insts: start..out.insts.len(), originals });
        } else {
            out.insts.truncate(start);
            out.operands.truncate(out.insts.last().map_or(0, |last| last.1 as usize));
        }
        for inst in insts.iter().skip(if is_crowded { body.len() } else { 0 }) {
            push(&mut out, machine.insts[inst.index()].0, machine.inst_operands(inst));
            out.sources.extend(machine.sources.get(inst.index()));
        }
        machine.blocks[index].insts = InstRange::new(ra::Inst::new(start), ra::Inst::new(out.insts.len()));
    }
    (machine.insts, machine.operands, machine.sources) = (out.insts, out.operands, out.sources);
    assigned
}

/// Gives the assigned registers their true numbers. Fails if the general allocator has used one of them in between.
pub fn reveal(machine: &Machine, assigned: &[Run], output: &mut Output) -> bool {
    for place in &mut output.allocs {
        if let Some(reg) = place.as_reg() {
            *place = ra::Allocation::reg(PReg::new(reg.hw_enc() % usize::from(machine.vector_registers), reg.class()));
        }
    }
    let is_inside = |point: ra::ProgPoint| {
        let next = point.inst().index() + usize::from(point.pos() == ra::InstPosition::After);
        assigned.get(assigned.partition_point(|run| run.insts.end <= next)).is_some_and(|run| run.insts.start < next)
    };
    let is_vector = |place: &ra::Allocation| place.as_reg().is_some_and(|reg| reg.class() == RegClass::Float);
    !output.edits.iter().any(|(point, Edit::Move { from, to })| (is_vector(from) || is_vector(to)) && is_inside(*point))
}

fn push(machine: &mut Machine, inst: Inst, operands: &[Operand]) {
    machine.operands.extend_from_slice(operands);
    machine.insts.push((inst, machine.operands.len() as u32));
}

fn find_shared(machine: &Machine) -> Vec<State> {
    let (mut states, mut homes) = (vec![State::default(); machine.vregs], vec![usize::MAX; machine.vregs]);
    for (index, block) in machine.blocks.iter().enumerate() {
        for (inst, operand) in
            block.insts.iter().flat_map(|inst| machine.inst_operands(inst).iter().map(move |it| (inst, it)))
        {
            let number = operand.vreg().vreg();
            states[number].is_long |=
                matches!(machine.insts[inst.index()].0, Inst::Plain(opcode, ..) if opcode.length > 0);
            match operand.kind() {
                OperandKind::Def => homes[number] = index,
                OperandKind::Use => states[number].is_shared |= homes[number] != index,
            }
        }
        block.args.iter().for_each(|arg| states[arg.vreg()].is_shared = true);
    }
    states
}

fn on_stack(value: VReg, kind: OperandKind) -> Operand {
    let position = if kind == OperandKind::Def { OperandPos::Late } else { OperandPos::Early };
    Operand::new(value, OperandConstraint::Stack, kind, position)
}

fn is_vector(operand: &Operand) -> bool {
    operand.class() == RegClass::Float
}

struct Assigner<'a> {
    machine: &'a Machine,
    states: &'a mut [State],
    out: &'a mut Machine,
    contents: [Option<VReg>; MAX_VECTOR_REGISTERS],
    /// A bit for each register that the instruction at hand needs.
    locked: u32,
    slots: usize,
    free_slots: Vec<usize>,
    is_crowded: bool,
}

impl<'a> Assigner<'a> {
    fn new(machine: &'a Machine, states: &'a mut [State], out: &'a mut Machine) -> Self {
        Self {
            machine,
            states,
            out,
            contents: [None; _],
            locked: 0,
            slots: 0,
            free_slots: Vec::new(),
            is_crowded: false,
        }
    }

    /// Returns where each instruction went.
    fn run(&mut self, insts: InstRange) -> Vec<usize> {
        let (mut following, mut is_live) = (Vec::new(), 0);
        for inst in insts.iter().rev() {
            let at = inst.index() as u32;
            let operands = self.machine.inst_operands(inst).iter().filter(|it| is_vector(it));
            following.extend(operands.clone().rev().map(|operand| self.states[operand.vreg().vreg()].next));
            for operand in operands {
                let next = &mut self.states[operand.vreg().vreg()].next;
                let is_use = operand.kind() == OperandKind::Use;
                is_live += usize::from(is_use && next.at == NEVER);
                is_live -= usize::from(!is_use && next.at != NEVER);
                let may_be_memory = operand.constraint() == OperandConstraint::Any && next.at != at;
                *next = if is_use { NextUse { at, may_be_memory } } else { NextUse::default() };
            }
            self.is_crowded |= is_live > self.machine.vector_registers.into();
        }
        push(self.out, Inst::Clobber, &[]);
        let places = insts.iter().map(|inst| self.inst(inst, &mut following)).collect();
        push(self.out, Inst::Clobber, &[]);
        places
    }

    /// `following` ends with the use after each of this instruction's operands, in reverse.
    fn inst(&mut self, inst: ra::Inst, following: &mut Vec<NextUse>) -> usize {
        let mut code = self.machine.insts[inst.index()].0;
        let mut operands = Operands::from_slice(self.machine.inst_operands(inst));
        self.exchange_if_better(code, &mut operands, following);
        let old = operands.clone();
        let vectors = || old.iter().enumerate().filter(|(_, operand)| is_vector(operand));
        let uses = || vectors().filter(|(_, operand)| operand.kind() == OperandKind::Use);
        self.locked = uses().filter_map(|(_, it)| self.register(it.vreg())).fold(0, |set, it| set | 1 << it);
        for (_, operand) in uses().filter(|(_, operand)| operand.constraint() != OperandConstraint::Any) {
            self.load(operand.vreg(), self.limit(operand));
        }
        for (index, operand) in uses() {
            operands[index] = match (self.register(operand.vreg()), &mut code) {
                (Some(register), _) => self.hidden(register),
                (None, Inst::Plain(_, [.., place], _)) => self.in_memory(operand.vreg(), OperandKind::Use, place),
                (None, _) => unreachable!("only a plain instruction has operands"),
            };
        }
        for (_, operand) in vectors() {
            self.states[operand.vreg().vreg()].next = following.pop().unwrap_or_default();
        }
        let result = vectors().find(|(_, operand)| operand.kind() == OperandKind::Def);
        let mut register = result.and_then(|(_, result)| match result.constraint() {
            OperandConstraint::Reuse(at) => Some(self.overwritable(old[at].vreg(), &mut operands[at])),
            _ => None,
        });
        let freed: SmallVec<[usize; 4]> = uses().filter_map(|(_, it)| self.release_if_dead(it.vreg())).collect();
        if let Some((index, result)) = result {
            // Operands are read before the result is written, so it may displace one.
            self.locked = 0;
            let register = *register.get_or_insert_with(|| self.vacate(self.limit(result)));
            operands[index] = self.hidden(register);
        }
        let place = self.out.insts.len();
        push(self.out, code, &operands);
        self.free_slots.extend(freed);
        if let Some(((_, result), register)) = result.zip(register) {
            self.place(result.vreg(), register);
            if self.states[result.vreg().vreg()].is_shared {
                self.transfer(result.vreg(), register, OperandKind::Def);
            }
            self.release_if_dead(result.vreg());
        }
        place
    }

    /// Lets the operand that is in memory be the one that may stay there.
    fn exchange_if_better(&self, code: Inst, operands: &mut Operands, following: &mut [NextUse]) {
        if let (Inst::Plain(opcode, [_, Field::Operand(1), Field::Operand(2)], _), [_, x, y]) =
            (code, &mut operands[..])
            && opcode.is_commutative
            && self.register(x.vreg()).is_none()
            && self.register(y.vreg()).is_some()
        {
            (*x, *y) = (Operand::reg_use(y.vreg()), Operand::any_use(x.vreg()));
            following.swap(following.len() - 2, following.len() - 3);
        }
    }

    /// The general allocator passes over a register that it does not manage, so each goes by a second number.
    fn hidden(&self, register: u8) -> Operand {
        Operand::fixed_nonallocatable(PReg::new((self.machine.vector_registers + register).into(), RegClass::Float))
    }

    /// How many of the registers the operand may be in.
    fn limit(&self, operand: &Operand) -> u8 {
        match operand.constraint() {
            OperandConstraint::Limit(limit) => limit as u8,
            _ => self.machine.vector_registers,
        }
    }

    fn register(&self, value: VReg) -> Option<u8> {
        self.states[value.vreg()].register
    }

    /// How much of its register must be moved. The general allocator moves all of a shared value's.
    fn bytes(&self, value: VReg) -> usize {
        let State { is_shared, is_long, .. } = self.states[value.vreg()];
        if is_shared || is_long { self.machine.spill_bytes } else { BLOCK_BYTES }
    }

    fn place(&mut self, value: VReg, register: u8) {
        (self.states[value.vreg()].register, self.contents[usize::from(register)]) = (Some(register), Some(value));
        self.locked |= 1 << register;
    }

    fn load(&mut self, value: VReg, limit: u8) {
        let old = self.register(value);
        if old.is_some_and(|old| old < limit) {
            return;
        }
        let register = self.vacate(limit);
        if let Some(old) = old {
            self.copy(value, old, register);
            self.contents[usize::from(old)] = None;
        } else {
            self.transfer(value, register, OperandKind::Use);
        }
        self.place(value, register);
    }

    fn copy(&mut self, value: VReg, from: u8, to: u8) {
        let fields = [Field::Operand(0), Field::Number(0), Field::Operand(1)];
        let (opcode, operands) = (opcodes::VMOVAPS.sized(self.bytes(value)), [to, from].map(|it| self.hidden(it)));
        push(self.out, Inst::Plain(opcode, fields, Immediate::None), &operands);
    }

    /// A register that holds `value` and that an instruction may overwrite.
    fn overwritable(&mut self, value: VReg, operand: &mut Operand) -> u8 {
        let source = self.register(value).expect("it has been loaded");
        if self.states[value.vreg()].next.at == NEVER {
            return source;
        }
        let copy = self.vacate(self.machine.vector_registers);
        self.copy(value, source, copy);
        *operand = self.hidden(copy);
        copy
    }

    /// Returns the slot that it had, which the instruction at hand may yet read.
    fn release_if_dead(&mut self, value: VReg) -> Option<usize> {
        let state = Some(&mut self.states[value.vreg()]).filter(|state| state.next.at == NEVER)?;
        state.register.take().inspect(|&register| self.contents[usize::from(register)] = None);
        state.slot.take()
    }

    /// Gives an empty register below `limit`, evicting a value if need be.
    fn vacate(&mut self, limit: u8) -> u8 {
        let distance = |register: &u8| match self.contents[usize::from(*register)] {
            None => NEVER,
            Some(value) => {
                let State { is_shared, slot, next, .. } = self.states[value.vreg()];
                let savings = u32::from(is_shared || slot.is_some()) + u32::from(next.may_be_memory);
                next.at.saturating_add(SAVING * savings).min(NEVER - 1)
            }
        };
        // The last of equals is chosen, and the first registers have shorter encodings.
        let unlocked = (0..limit).rev().filter(|register| self.locked >> register & 1 == 0);
        let register = unlocked.max_by_key(distance).expect("an instruction has few operands");
        if let Some(value) = self.contents[usize::from(register)].take() {
            let state = &mut self.states[value.vreg()];
            state.register = None;
            if !state.is_shared && state.slot.is_none() {
                let slot = *state.slot.insert(self.free_slots.pop().unwrap_or(self.slots));
                self.slots = self.slots.max(slot + 1);
                self.transfer(value, register, OperandKind::Def);
            }
        }
        register
    }

    /// Makes `field` name the value's place in memory, and gives the operand to go with it.
    fn in_memory(&self, value: VReg, kind: OperandKind, field: &mut Field) -> Operand {
        let Some(slot) = self.states[value.vreg()].slot else { return on_stack(value, kind) };
        *field = Field::Memory(Address::at(Base::Scratch, slot * self.machine.vector_bytes));
        self.hidden(0)
    }

    /// Stores a value, for `Def`, or loads it.
    fn transfer(&mut self, value: VReg, register: u8, kind: OperandKind) {
        let mut fields = [Field::Operand(0), Field::Number(0), Field::Operand(1)];
        let operands = [self.hidden(register), self.in_memory(value, kind, &mut fields[2])];
        let opcode = opcodes::move_vector(self.bytes(value), kind == OperandKind::Def);
        push(self.out, Inst::Plain(opcode, fields, Immediate::None), &operands);
    }
}
