//! Instruction selection: the walk over legal code, operands, memory and control flow.
//!
//! Nodes are selected in order, which keeps independent chains interleaved. Loads and cheap steps from them wait until
//! something needs them, so that they can become part of that instruction and hold no register before it.

use cranelift_entity::SecondaryMap;
use davit_ir::{Atomic, Binary, Scalar, SourcePosition, Type};
use davit_target::{Masks, Target};
use regalloc2::{self as ra, InstRange, Operand, OperandConstraint, OperandKind, PReg, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::chains::{self, Copies};
use super::encode::{Masking, Opcode, RAX};
use super::machine::{self, Address, Base, Block, Field, Immediate, Inst, Machine, WORD};
use super::opcodes::{self, Alu};
use super::{MASK, REGISTERS, masks};
use crate::backend::legal::{BLOCK_BYTES, Code, Exit, Label, Memory, Node, Op, Reg};

/// The longest chain of nodes that wait, which bounds the recursion when one is needed.
const MAX_WAITING: u8 = 8;
/// A constant's register is reused for this many instructions. After that it is cheaper to load than to keep.
const CONSTANT_REACH: usize = 6;

/// What goes in a field of an instruction.
#[derive(Clone, Copy)]
pub enum Arg {
    Number(u8),
    Use(VReg),
    /// A register or its spill slot.
    Any(VReg),
    Memory(Address<VReg>),
    /// One lane, which stands for all.
    Broadcast(Address<VReg>),
    Def(VReg),
    /// The result, and the operand that it overwrites.
    Modify(VReg, VReg),
}

pub const UNUSED: Arg = Arg::Number(0);

#[derive(Clone, Default)]
struct State {
    vreg: Option<VReg>,
    /// While the node waits: the length of its chain.
    waiting: u8,
    /// The position of its run in the layout.
    home: u32,
    /// Whether another run uses it.
    escapes: bool,
    /// Whether it waits for its one user, which can do its work under a mask.
    is_deferred: bool,
    /// The uses that have not been selected yet.
    remaining: u32,
    /// For a constant, the instruction that last put it in `vreg`.
    made_at: usize,
}

pub struct Selector<'c> {
    pub code: &'c Code,
    machine: Machine,
    states: SecondaryMap<Reg, State>,
    /// Nodes that wait, and that must not pass an effect.
    loads: Vec<Reg>,
    pooled: FxHashMap<SmallVec<[u8; 64]>, usize>,
    positions: SecondaryMap<Label, u32>,
    position: u32,
    first_inst: usize,
    /// The position at which the innermost loop around this run starts.
    loop_start: u32,
    /// With mask registers, how much of a constant's register to fill.
    widest: usize,
    copies: Copies,
    source: SourcePosition,
    /// That of a load which the next instruction does. It is what a crash there is about.
    loaded_at: Option<SourcePosition>,
}

pub fn class(ty: Type) -> RegClass {
    match ty.scalar {
        Scalar::Bool if ty.is_vector() => MASK,
        lane if ty.is_vector() || lane.is_float() => RegClass::Float,
        _ => RegClass::Int,
    }
}

fn in_first_sixteen(operand: Operand) -> Operand {
    Operand::new(operand.vreg(), OperandConstraint::Limit(REGISTERS.into()), operand.kind(), operand.pos())
}

pub fn fixed(number: u8) -> PReg {
    PReg::new(number.into(), RegClass::Int)
}

pub fn select(code: &Code, target: Target) -> Machine {
    let (vector_bytes, vector_registers) = (target.vector_bytes as usize, target.vector_registers as u8);
    let has_masks = target.masks == Masks::Registers;
    let mut selector = Selector {
        code,
        machine: Machine { vector_bytes, vector_registers, has_masks, ..Machine::default() },
        states: SecondaryMap::with_capacity(code.nodes.len()),
        loads: Vec::new(),
        pooled: FxHashMap::default(),
        positions: SecondaryMap::new(),
        position: 0,
        first_inst: 0,
        loop_start: 0,
        widest: BLOCK_BYTES,
        copies: Copies::default(),
        source: SourcePosition::default(),
        loaded_at: None,
    };
    let loop_ends = selector.survey();
    selector.copies = chains::find(code, &selector.positions, &loop_ends);
    let mut loops: Vec<u32> = Vec::new();
    for (position, &label) in (0..).zip(&code.order) {
        loops.push(position);
        while loops.pop_if(|&mut start| loop_ends[start as usize].is_none_or(|end| end < position)).is_some() {}
        (selector.position, selector.loop_start) = (position, loops.last().copied().unwrap_or(0));
        selector.run(label);
    }
    let mut machine = selector.machine;
    // A callee saves whole registers for its caller, but spills need only what this function computes with.
    let has =
        |bytes| machine.insts.iter().any(|it| matches!(it.0, Inst::Plain(it, ..) if BLOCK_BYTES << it.length == bytes));
    machine.spill_bytes =
        [64, 32].into_iter().find(|&bytes| bytes <= vector_bytes && has(bytes)).unwrap_or(BLOCK_BYTES);
    for from in 0..machine.blocks.len() {
        for to in machine.blocks[from].successors.clone() {
            machine.blocks[to.index()].predecessors.push(ra::Block::new(from));
        }
    }
    machine
}

impl<'c> Selector<'c> {
    /// Notes where each value lives, and gives the last position that jumps back to each.
    fn survey(&mut self) -> Vec<Option<u32>> {
        let code = self.code;
        (0..).zip(&code.order).for_each(|(position, &label)| self.positions[label] = position);
        let mut loop_ends = vec![None; code.order.len()];
        for (position, run) in (0..).zip(code.order.iter().map(|&label| &code.runs[label])) {
            for &reg in run.params.iter().chain(&run.nodes) {
                self.states[reg] = State { home: position, remaining: code.uses[reg], ..State::default() };
            }
            for node in run.nodes.iter().map(|&reg| &code.nodes[reg]).take_while(|_| self.machine.has_masks) {
                self.widest = self.widest.max(node.widest());
                if let Some(arg) = masks::absorbable(code, node).filter(|&arg| self.states[arg].home == position) {
                    self.states[arg].is_deferred = true;
                }
            }
            let passed = if let Exit::Jump(_, args) = &run.exit { &args[..] } else { &[] };
            let args = run.nodes.iter().flat_map(|&reg| &code.nodes[reg].args).chain(passed).copied();
            for arg in args.chain(run.exit.operand()) {
                self.states[arg].escapes |= self.states[arg].home != position;
            }
            for start in run.exit.targets().iter().map(|&to| self.positions[to]).filter(|&start| start <= position) {
                loop_ends[start as usize] = Some(position);
            }
        }
        loop_ends
    }

    pub fn node(&self, reg: Reg) -> &'c Node {
        &self.code.nodes[reg]
    }

    pub fn has_masks(&self) -> bool {
        self.machine.has_masks
    }

    fn run(&mut self, label: Label) {
        let run = &self.code.runs[label];
        self.first_inst = self.machine.insts.len();
        self.source = SourcePosition::default();
        let mut params = Vec::new();
        for (index, &param) in run.params.iter().enumerate() {
            let ty = self.node(param).ty;
            self.states[param].vreg = if self.position > 0 {
                params.push(self.temporary(class(ty)));
                params.last().copied()
            } else {
                Some(self.load(ty, (ty.bytes() as usize).max(1), Address::at(Base::Incoming, index * WORD)))
            };
        }
        for reg in self.copies.leaving.remove(&self.position).unwrap_or_default() {
            if self.states[reg].remaining > 0 {
                self.states[reg].remaining += 1;
                self.states[reg].vreg = Some(self.copy_float(reg));
            }
        }
        run.nodes.iter().for_each(|&reg| self.visit(reg));
        self.source = self.code.exit_positions[label];
        for &reg in run.nodes.iter().rev() {
            if self.states[reg].escapes && self.states[reg].waiting > 0 {
                self.force(reg);
            }
        }
        let (exit, args) = self.exit(&run.exit);
        self.loads.clear();
        let mut successors: SmallVec<_> = run.exit.targets().iter().map(|&to| self.block(to)).collect();
        if exit == machine::Exit::Indirect {
            successors.sort_unstable();
            successors.dedup();
        } else {
            self.push(Inst::Exit);
        }
        let insts = InstRange::new(ra::Inst::new(self.first_inst), ra::Inst::new(self.machine.insts.len()));
        let predecessors = SmallVec::new();
        self.machine.blocks.push(Block { insts, params, exit, args, successors, predecessors, cold: run.cold });
    }

    fn block(&self, label: Label) -> ra::Block {
        ra::Block::new(self.positions[label] as usize)
    }

    fn visit(&mut self, reg: Reg) {
        let node = self.node(reg);
        self.source = self.code.positions[reg];
        if node.op.has_effect() {
            if let Op::Store(memory) = node.op
                && self.update_in_place(node, memory)
            {
                return;
            }
            self.force_loads();
            self.states[reg].vreg = self.effect(node);
            return;
        }
        let chain = node.args.iter().map(|&arg| self.states[arg].waiting).max().unwrap_or(0);
        if matches!(node.op, Op::SlotAddr(_)) {
            return;
        }
        if !(self.code.is_cheap_step(reg) || self.states[reg].is_deferred) || chain >= MAX_WAITING {
            self.force(reg);
            return;
        }
        self.states[reg].waiting = chain + 1;
        let absorbs = |&arg: &Reg| self.states[arg].waiting > 0 && matches!(self.node(arg).op, Op::Load(_));
        if matches!(node.op, Op::Load(_))
            || (matches!(node.op, Op::Splat | Op::Extend { .. }) && absorbs(&node.args[0]))
        {
            self.loads.push(reg);
        }
    }

    fn force_loads(&mut self) {
        // Those that may absorb a load go first.
        let mut loads = std::mem::take(&mut self.loads);
        loads.sort_by_key(|&reg| matches!(self.node(reg).op, Op::Load(_)));
        let source = self.source;
        for reg in loads {
            if self.states[reg].waiting > 0 {
                self.source = self.code.positions[reg];
                self.force(reg);
            }
        }
        self.source = source;
    }

    /// Selects a store of a loaded integer plus a constant, as a counter needs, as one instruction.
    fn update_in_place(&mut self, store: &Node, memory: Memory) -> bool {
        let Some(sum) = self.sole(store.args[2]).filter(|sum| sum.op == Op::Binary(Binary::Add)) else { return false };
        let is_same = |load: &Node| load.op == Op::Load(memory) && load.args[..] == store.args[..2];
        let is_whole = sum.ty == store.ty && u32::from(memory.bytes) == sum.ty.bytes();
        let is_byte = sum.ty == Type::I32 && memory.bytes == 1;
        let Some(step) = self
            .immediate(sum.args[1], sum.ty)
            .filter(|_| (is_whole || is_byte) && self.sole(sum.args[0]).is_some_and(is_same))
        else {
            return false;
        };
        self.absorb(store.args[2]);
        self.absorb(sum.args[0]);
        self.force_loads();
        let (opcode, size) = if is_byte { (opcodes::ALU_BYTE_IMMEDIATE, 1) } else { Alu::Add.with_immediate(step) };
        let place = Arg::Memory(self.address(store, memory));
        self.emit(
            opcode.wide(sum.ty == Type::I64),
            [Arg::Number(Alu::Add as u8), UNUSED, place],
            Immediate::Number(step, size),
        );
        true
    }

    fn force(&mut self, reg: Reg) -> VReg {
        let node = self.node(reg);
        self.states[reg].waiting = 0;
        let vreg = match node.op {
            Op::Load(memory) => {
                let user = std::mem::replace(&mut self.source, self.code.positions[reg]);
                let vreg = self.select_load(node, memory);
                self.source = user;
                vreg
            }
            Op::MaskedLoad(memory) => self.masked_load(node, memory),
            Op::Gather(indexed) => self.gather(node, indexed),
            _ => match class(node.ty) {
                RegClass::Int => self.scalar(reg, node),
                RegClass::Float => self.vector(node),
                MASK => self.mask(node),
            },
        };
        self.states[reg].vreg = Some(vreg);
        vreg
    }

    /// The node, if it waits for this use alone. The caller may then [`Self::absorb`] it.
    pub fn sole(&self, reg: Reg) -> Option<&'c Node> {
        (self.states[reg].waiting > 0 && self.code.uses[reg] == 1).then(|| self.node(reg))
    }

    /// Notes that the caller's instruction does the work of this node.
    pub fn absorb(&mut self, reg: Reg) {
        if !self.code.positions.is_empty() && matches!(self.node(reg).op, Op::Load(_)) {
            self.loaded_at = Some(self.code.positions[reg]);
        }
        self.states[reg].waiting = 0;
    }

    /// The node, if it is in this run. Its operands may be used instead of it, but only as registers.
    pub fn local(&self, reg: Reg) -> Option<&'c Node> {
        (self.states[reg].home == self.position).then(|| self.node(reg))
    }

    /// Whether overwriting the value's register would probably need no copy.
    pub fn is_last_use(&self, reg: Reg) -> bool {
        let state = &self.states[reg];
        state.remaining == 1 && state.home >= self.loop_start && !self.node(reg).op.is_constant()
    }

    /// Whether the first value has been in a register for longer than the second.
    pub fn is_older(&self, x: Reg, y: Reg) -> bool {
        let age = |reg: Reg| self.states[reg].vreg.map_or(usize::MAX, VReg::vreg);
        age(x) < age(y)
    }

    pub fn temporary(&mut self, class: RegClass) -> VReg {
        self.machine.vregs += 1;
        VReg::new(self.machine.vregs - 1, class)
    }

    /// The value in a register.
    pub fn reg(&mut self, reg: Reg) -> VReg {
        let (node, now) = (self.node(reg), self.machine.insts.len());
        let state = &mut self.states[reg];
        state.remaining = state.remaining.saturating_sub(1);
        if !matches!(node.op, Op::Const(_) | Op::Table(_) | Op::SlotAddr(_)) {
            return state.vreg.unwrap_or_else(|| self.force(reg));
        }
        if let Some(vreg) =
            state.vreg.filter(|_| state.made_at >= self.first_inst && now - state.made_at <= CONSTANT_REACH)
        {
            return vreg;
        }
        let vreg = self.constant(reg);
        (self.states[reg].vreg, self.states[reg].made_at) = (Some(vreg), now);
        vreg
    }

    /// A constant or a slot's address, in a new register.
    pub fn constant(&mut self, reg: Reg) -> VReg {
        let Node { op, ty, .. } = *self.node(reg);
        match op {
            Op::SlotAddr(slot) => self.lea(true, Address::at(Base::Slot(slot), 0)),
            Op::Const(bits) if class(ty) == RegClass::Int => self.integer(bits),
            Op::Const(bits) if class(ty) == MASK => self.mask_constant(bits),
            Op::Const(0) => self.zero(),
            Op::Const(_) if self.has_masks() && ty.is_vector() => {
                let (opcode, lane) = (opcodes::VBROADCAST.of(Scalar::I64).sized(self.widest), self.pool(reg, WORD));
                self.compute(RegClass::Float, opcode, UNUSED, Arg::Memory(lane), Immediate::None)
            }
            _ => {
                let address = self.pool(reg, ty.bytes() as usize);
                self.load(ty, ty.bytes() as usize, address)
            }
        }
    }

    /// Whether [`Self::place`] would give memory.
    pub fn is_memory(&self, reg: Reg, bytes: usize) -> bool {
        let is_load = |node: &Node| matches!(node.op, Op::Load(memory) if usize::from(memory.bytes) >= bytes);
        self.node(reg).op.is_constant() || self.sole(reg).is_some_and(is_load)
    }

    /// The value, for an instruction that can read this many bytes of memory.
    pub fn place(&mut self, reg: Reg, bytes: usize) -> Arg {
        let node = self.node(reg);
        match node.op {
            _ if !self.is_memory(reg, bytes) => Arg::Any(self.reg(reg)),
            Op::Load(memory) => {
                self.absorb(reg);
                Arg::Memory(self.address(node, memory))
            }
            _ => Arg::Memory(self.pool(reg, bytes)),
        }
    }

    /// The load that fills a vector of this type, if an instruction can do its work.
    fn broadcast_load(&self, reg: Reg, ty: Type) -> Option<(Reg, Memory)> {
        let size = Some(ty.scalar.bytes()).filter(|&size| self.has_masks() && size >= 4 && ty.is_vector())?;
        let load = self.sole(reg).filter(|node| node.op == Op::Splat && node.ty.scalar.bytes() == size)?.args[0];
        let Op::Load(memory) = self.sole(load)?.op else { return None };
        (u32::from(memory.bytes) >= size).then_some((load, memory))
    }

    /// Whether [`Self::source`] would give memory.
    pub fn is_source_in_memory(&self, reg: Reg, ty: Type) -> bool {
        self.is_memory(reg, ty.bytes() as usize) || self.broadcast_load(reg, ty).is_some()
    }

    /// The value, for arithmetic on these lanes, which with AVX-512 can also broadcast one.
    pub fn source(&mut self, reg: Reg, ty: Type) -> Arg {
        let (size, bytes) = (ty.scalar.bytes() as usize, ty.bytes() as usize);
        if let Some((load, memory)) = self.broadcast_load(reg, ty) {
            self.absorb(reg);
            self.absorb(load);
            return Arg::Broadcast(self.address(self.node(load), memory));
        }
        if self.has_masks() && size >= 4 && bytes > BLOCK_BYTES && self.code.as_constant(reg, ty.scalar).is_some() {
            return Arg::Broadcast(self.pool(reg, size));
        }
        self.place(reg, bytes)
    }

    fn pool(&mut self, constant: Reg, bytes: usize) -> Address<VReg> {
        self.pool_bytes(self.code.constant_bytes(constant, bytes).unwrap_or_default())
    }

    pub fn pool_bytes(&mut self, bytes: SmallVec<[u8; 64]>) -> Address<VReg> {
        let pool = &mut self.machine.pool;
        let offset = self.pooled.entry(bytes).or_insert_with_key(|bytes| {
            pool.resize(pool.len().next_multiple_of(bytes.len()), 0);
            pool.extend_from_slice(bytes);
            pool.len() - bytes.len()
        });
        Address::at(Base::Pool, *offset)
    }

    pub fn base(&mut self, reg: Reg) -> Base<VReg> {
        match self.node(reg).op {
            Op::SlotAddr(slot) => Base::Slot(slot),
            _ => Base::Reg(self.reg(reg)),
        }
    }

    pub fn address(&mut self, node: &Node, memory: Memory) -> Address<VReg> {
        let base = self.base(node.args[0]);
        let index = (self.code.as_constant(node.args[1], Scalar::I64) != Some(0)).then(|| self.reg(node.args[1]));
        Address { base, index, shift: memory.shift, offset: memory.offset }
    }

    /// Gives the next instruction an operand, and returns its index.
    pub fn operand(&mut self, operand: Operand) -> u8 {
        let start = self.machine.insts.last().map_or(0, |&(_, end)| end as usize);
        self.machine.operands.push(operand);
        (self.machine.operands.len() - 1 - start) as u8
    }

    fn field(&mut self, arg: Arg) -> Field {
        Field::Operand(match arg {
            Arg::Number(number) => return Field::Number(number),
            Arg::Use(vreg) => self.operand(Operand::reg_use(vreg)),
            Arg::Any(vreg) => self.operand(Operand::any_use(vreg)),
            Arg::Def(vreg) => self.operand(Operand::reg_def(vreg)),
            Arg::Modify(result, old) => {
                let old = self.operand(Operand::reg_use(old));
                self.operand(Operand::reg_reuse_def(result, old.into()))
            }
            Arg::Memory(Address { base, index, shift, offset })
            | Arg::Broadcast(Address { base, index, shift, offset }) => {
                let base = match base {
                    Base::Reg(vreg) => Base::Reg(self.operand(Operand::reg_use(vreg))),
                    Base::Slot(slot) => Base::Slot(slot),
                    Base::Pool => Base::Pool,
                    Base::Incoming => Base::Incoming,
                    Base::Outgoing => Base::Outgoing,
                    Base::Scratch => Base::Scratch,
                };
                // Bochs refuses a vector of indices in the last sixteen registers, and what it cannot run is not tested.
                let index = index.map(|vreg| match vreg.class() {
                    RegClass::Int => self.operand(Operand::reg_use(vreg)),
                    _ => self.operand(in_first_sixteen(Operand::reg_use(vreg))),
                });
                return Field::Memory(Address { base, index, shift, offset });
            }
        })
    }

    fn push(&mut self, inst: Inst) {
        if !self.code.positions.is_empty() {
            let reads = |_: &mut _| matches!(inst, Inst::Plain(_, [.., Field::Memory(_)], _));
            self.machine.sources.push(self.loaded_at.take_if(reads).unwrap_or(self.source));
        }
        self.machine.insts.push((inst, self.machine.operands.len() as u32));
    }

    pub fn emit(&mut self, opcode: Opcode, args: [Arg; 3], immediate: Immediate) {
        let fields = args.map(|arg| self.field(arg));
        self.push(Inst::Plain(
            Opcode { broadcasts: matches!(args[2], Arg::Broadcast(_)), ..opcode },
            fields,
            immediate,
        ));
    }

    fn last_operands(&mut self) -> &mut [Operand] {
        let start = self.machine.insts.iter().nth_back(1).map_or(0, |&(_, end)| end as usize);
        &mut self.machine.operands[start..]
    }

    fn extend_last(&mut self, operand: Operand) {
        self.machine.operands.push(operand);
        self.machine.insts.last_mut().into_iter().for_each(|(_, end)| *end += 1);
    }

    /// Puts the last instruction under a mask.
    pub fn mask_last(&mut self, mask: VReg, masking: Masking) {
        self.extend_last(Operand::reg_use(mask));
        if let Some((Inst::Plain(opcode, ..), _)) = self.machine.insts.last_mut() {
            opcode.masking = masking;
        }
    }

    /// Makes the last instruction write its result over `old`, unless it overwrites something else.
    pub fn overwrite_with_last(&mut self, old: VReg) -> bool {
        let operands = self.last_operands();
        let Some(at) = operands.iter().position(|operand| operand.kind() == OperandKind::Def) else { return false };
        if let OperandConstraint::Reuse(overwritten) = operands[at].constraint() {
            return operands[overwritten].vreg() == old;
        }
        operands[at] = Operand::reg_reuse_def(operands[at].vreg(), operands.len());
        self.extend_last(Operand::reg_use(old));
        true
    }

    /// Keeps the last instruction to the registers that it can name, if it has no form with AVX-512's prefix.
    pub fn without_evex(&mut self, result: VReg) -> VReg {
        if self.machine.vector_registers > REGISTERS {
            for operand in self.last_operands().iter_mut().filter(|operand| operand.class() == RegClass::Float) {
                *operand = in_first_sixteen(*operand);
            }
        }
        result
    }

    /// An instruction whose result is in its register field.
    pub fn compute(&mut self, class: RegClass, opcode: Opcode, second: Arg, place: Arg, immediate: Immediate) -> VReg {
        let result = self.temporary(class);
        self.emit(opcode, [Arg::Def(result), second, place], immediate);
        result
    }

    fn load(&mut self, ty: Type, bytes: usize, address: Address<VReg>) -> VReg {
        let is_integer = class(ty) == RegClass::Int;
        let opcode = if is_integer { opcodes::extend(bytes, false) } else { opcodes::move_vector(bytes, false) };
        self.compute(class(ty), opcode, UNUSED, Arg::Memory(address), Immediate::None)
    }

    fn select_load(&mut self, node: &Node, memory: Memory) -> VReg {
        let address = self.address(node, memory);
        self.load(node.ty, memory.bytes.into(), address)
    }

    fn masked_load(&mut self, node: &Node, memory: Memory) -> VReg {
        if self.has_masks() {
            return self.load_under_mask(node, memory);
        }
        let (mask, address) = (Arg::Use(self.reg(node.args[2])), Arg::Memory(self.address(node, memory)));
        self.compute(RegClass::Float, opcodes::VMASKMOVPS.sized(memory.bytes.into()), mask, address, Immediate::None)
    }

    fn store(&mut self, value: Reg, bytes: usize, address: Address<VReg>) {
        let (node, place) = (self.node(value), Arg::Memory(address));
        if let Some(&Node { op: Op::Extract(lane, at @ 1..), ref args, .. }) = self.sole(value)
            && lane.bytes() as usize == bytes
        {
            self.absorb(value);
            let vector = Arg::Use(self.reg(args[0]));
            if (bytes, at) == (8, 1) {
                return self.emit(opcodes::VMOVHPS_STORE, [vector, UNUSED, place], Immediate::None);
            }
            return self.emit(opcodes::VPEXTR.of(lane).wide(bytes == 8), [vector, UNUSED, place], Immediate::byte(at));
        }
        let is_integer = class(node.ty) == RegClass::Int;
        let whole = if bytes == WORD { Type::I64 } else { Type::I32 };
        if let Some(number) =
            self.immediate(value, whole).filter(|_| bytes == whole.bytes() as usize && !node.ty.is_vector())
        {
            return self.emit(
                opcodes::MOV_IMMEDIATE.wide(bytes == WORD),
                [UNUSED, UNUSED, place],
                Immediate::Number(number, 4),
            );
        }
        let opcode = if is_integer { opcodes::store_integer(bytes) } else { opcodes::move_vector(bytes, true) };
        let value = Arg::Use(self.reg(value));
        self.emit(opcode, [value, UNUSED, place], Immediate::None);
    }

    fn effect(&mut self, node: &Node) -> Option<VReg> {
        let args = &node.args[..];
        match node.op {
            Op::Load(memory) => return Some(self.select_load(node, memory)),
            Op::MaskedLoad(memory) => return Some(self.masked_load(node, memory)),
            Op::Gather(indexed) => return Some(self.gather(node, indexed)),
            Op::Scatter(indexed) => self.scatter(node, indexed),
            Op::MaskedStore(memory) if self.has_masks() => self.store_under_mask(node, memory),
            Op::Atomic(op, _) => return Some(self.atomic(op, node)),
            Op::Store(memory) => {
                let address = self.address(node, memory);
                self.store(args[2], memory.bytes.into(), address);
            }
            Op::MaskedStore(memory) => {
                let fields =
                    [Arg::Use(self.reg(args[2])), Arg::Use(self.reg(args[3])), Arg::Memory(self.address(node, memory))];
                self.emit(opcodes::VMASKMOVPS_STORE.sized(memory.bytes.into()), fields, Immediate::None);
            }
            Op::Prefetch(memory) => {
                let ((opcode, number), place) = (opcodes::PREFETCHT0, Arg::Memory(self.address(node, memory)));
                self.emit(opcode, [Arg::Number(number), UNUSED, place], Immediate::None);
            }
            Op::Fence(_) => {
                self.emit(opcodes::MFENCE.0, [Arg::Number(opcodes::MFENCE.1), UNUSED, UNUSED], Immediate::None)
            }
            _ => {
                for (index, &arg) in args.iter().enumerate() {
                    self.store(arg, WORD, Address::at(Base::Outgoing, index * WORD));
                }
                self.machine.outgoing_bytes = self.machine.outgoing_bytes.max(args.len().max(1) * WORD);
                self.push(Inst::Call(if let Op::Call(callee) = node.op { Some(callee) } else { None }));
                return (!node.ty.is_void()).then(|| self.load(node.ty, WORD, Address::at(Base::Outgoing, 0)));
            }
        }
        None
    }

    fn atomic(&mut self, op: Atomic, node: &Node) -> VReg {
        let args: SmallVec<[VReg; 3]> = node.args.iter().map(|&arg| self.reg(arg)).collect();
        let (old, place) = (self.temporary(RegClass::Int), Arg::Memory(Address::at(Base::Reg(args[0]), 0)));
        let (opcode, value) = match op {
            Atomic::Add => (opcodes::XADD, Arg::Modify(old, args[1])),
            Atomic::Exchange => (opcodes::XCHG, Arg::Modify(old, args[1])),
            _ => {
                self.operand(Operand::reg_fixed_use(args[1], fixed(RAX)));
                self.operand(Operand::reg_fixed_def(old, fixed(RAX)));
                (opcodes::CMPXCHG, Arg::Use(args[2]))
            }
        };
        let opcode = match node.ty.scalar {
            Scalar::I8 => opcodes::byte_form(opcode),
            Scalar::I16 => opcodes::on_words(opcode),
            _ => opcode,
        };
        self.emit(opcode.wide(node.ty == Type::I64), [value, UNUSED, place], Immediate::None);
        old
    }

    fn exit(&mut self, exit: &Exit) -> (machine::Exit, Vec<VReg>) {
        let exit = match exit {
            Exit::Jump(_, args) => {
                let copied = self.copies.entering.remove(&self.position).unwrap_or_default();
                let pass = |&arg: &Reg| match self.node(arg).op {
                    Op::Param if copied.contains(&arg) => self.copy_float(arg),
                    _ => self.reg(arg),
                };
                return (machine::Exit::Jump, args.iter().map(pass).collect());
            }
            Exit::Branch(condition, _) => machine::Exit::Branch(self.flags(*condition)),
            Exit::Table(index, targets) => {
                self.jump_through_table(*index, targets);
                machine::Exit::Indirect
            }
            Exit::Return(value) => {
                if let Some(value) = *value {
                    self.store(value, WORD, Address::at(Base::Incoming, 0));
                }
                machine::Exit::Return
            }
        };
        (exit, Vec::new())
    }

    fn copy_float(&mut self, reg: Reg) -> VReg {
        let (bytes, value) = (self.node(reg).ty.bytes() as usize, self.reg(reg));
        let opcode = opcodes::move_vector(bytes.max(BLOCK_BYTES), false);
        self.compute(RegClass::Float, opcode, UNUSED, Arg::Use(value), Immediate::None)
    }

    /// A table's entries count from the table itself.
    fn jump_through_table(&mut self, index: Reg, targets: &[Label]) {
        let start = self.machine.pool.len().next_multiple_of(4);
        self.machine.pool.resize(start + 4 * targets.len(), 0);
        self.machine.tables.push((start, targets.iter().map(|&to| self.block(to)).collect()));
        let (index, table) = (Some(self.reg(index)), self.lea(true, Address::at(Base::Pool, start)));
        let entry = Arg::Memory(Address { base: Base::Reg(table), index, shift: 2, offset: 0 });
        let distance = self.compute(RegClass::Int, opcodes::MOVSXD, UNUSED, entry, Immediate::None);
        let target = self.modify(Alu::Add.with_place().wide(true), distance, Arg::Any(table));
        self.emit(
            opcodes::JMP_INDIRECT.0,
            [Arg::Number(opcodes::JMP_INDIRECT.1), UNUSED, Arg::Any(target)],
            Immediate::None,
        );
    }
}
