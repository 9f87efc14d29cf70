//! Machine instructions on virtual registers, as the register allocator sees them.

use davit_ir::{FunctionId, Slot, SourcePosition};
use regalloc2::{self as ra, InstRange, Operand, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use super::encode::Opcode;
use super::opcodes::Condition;
use super::registers;

/// The size of an argument's place on the stack, and the unit of spill slots.
pub const WORD: usize = 8;

/// What an address counts from. `R` names a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base<R> {
    Reg(R),
    Slot(Slot),
    /// The function's constants. These take no index.
    Pool,
    /// The function's own arguments, the first of which its result replaces.
    Incoming,
    /// The same, for its callees.
    Outgoing,
    /// The vectors that [`super::long_runs`] spills.
    Scratch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address<R> {
    pub base: Base<R>,
    pub index: Option<R>,
    pub shift: u8,
    pub offset: i32,
}

impl<R> Address<R> {
    pub fn at(base: Base<R>, offset: usize) -> Self {
        Self { base, index: None, shift: 0, offset: offset as i32 }
    }
}

/// A field of an instruction. Registers are indices into its operands.
#[derive(Clone, Copy)]
pub enum Field {
    Number(u8),
    Operand(u8),
    Memory(Address<u8>),
}

#[derive(Clone, Copy)]
pub enum Immediate {
    None,
    /// A value and its size.
    Number(i32, u8),
    /// A fourth register, as an index into the operands.
    Operand(u8),
}

impl Immediate {
    pub fn byte(value: u8) -> Self {
        Self::Number(value.into(), 1)
    }
}

#[derive(Clone, Copy)]
pub enum Inst {
    /// The fields are the ModR/M byte's register, the VEX prefix's, and the register or memory.
    Plain(Opcode, [Field; 3], Immediate),
    /// Of another function or of the host. Every register keeps its value.
    Call(Option<FunctionId>),
    /// No code, but no vector register keeps its value.
    Clobber,
    /// Where its block's exit goes.
    Exit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Jump,
    /// To the first successor if the condition holds.
    Branch(Condition),
    /// The last instruction jumps.
    Indirect,
    Return,
}

pub struct Block {
    pub insts: InstRange,
    pub params: Vec<VReg>,
    pub exit: Exit,
    pub args: Vec<VReg>,
    pub successors: SmallVec<[ra::Block; 2]>,
    pub predecessors: SmallVec<[ra::Block; 2]>,
    pub cold: bool,
}

#[derive(Default)]
pub struct Machine {
    pub blocks: Vec<Block>,
    /// Each instruction, and where its operands end.
    pub insts: Vec<(Inst, u32)>,
    pub operands: Vec<Operand>,
    /// One for each instruction, or none at all.
    pub sources: Vec<SourcePosition>,
    pub vregs: usize,
    pub vector_bytes: usize,
    pub vector_registers: u8,
    pub has_masks: bool,
    /// The most of a vector register that any value fills.
    pub spill_bytes: usize,
    pub pool: Vec<u8>,
    /// Each jump table's place in the pool, and its targets.
    pub tables: Vec<(usize, Vec<ra::Block>)>,
    pub outgoing_bytes: usize,
    pub scratch_slots: usize,
}

impl Machine {
    fn block_of(&self, inst: ra::Inst) -> Option<&Block> {
        let index = self.blocks.partition_point(|block| block.insts.last() < inst);
        self.blocks.get(index).filter(|block| block.insts.last() == inst)
    }
}

impl ra::Function for Machine {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.block_of(inst).is_some_and(|block| block.exit == Exit::Return)
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.block_of(inst).is_some_and(|block| block.exit != Exit::Return)
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[Operand] {
        let start = inst.index().checked_sub(1).map_or(0, |previous| self.insts[previous].1);
        &self.operands[start as usize..self.insts[inst.index()].1 as usize]
    }

    fn inst_clobbers(&self, inst: ra::Inst) -> PRegSet {
        match self.insts[inst.index()].0 {
            Inst::Clobber => registers(self, RegClass::Float).collect(),
            _ => PRegSet::empty(),
        }
    }

    fn num_vregs(&self) -> usize {
        self.vregs
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float { self.spill_bytes / WORD } else { 1 }
    }

    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.blocks[block.index()].cold
    }
}
