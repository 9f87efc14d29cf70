//! Legal code: SSA in which every value fits a register and every operation is one that the back end has.
//!
//! - A scalar is a `bool` (0 or 1), `i32`, `i64`, `f32` or `f64`. A vector fills a register of 16 bytes or more.
//! - A node's type says how it reads its operands, whatever made them: any vector may stand for any other, and any
//!   integer for any other. Surplus bytes are ignored, and missing ones are undefined.
//! - A mask is an integer vector whose lanes are all ones or all zeros. Where the target has mask registers, it is a
//!   vector of `bool` instead, which stands only for another mask. Such masks have bitwise operations, `Shift` and `Join`.
//! - A *block* of a vector is 16 aligned bytes of it.
//! - Only jumps carry arguments, and the other exits lead to labels that have no other predecessor.

use std::fmt;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use davit_ir::{Atomic, Binary, Compare, FunctionId, Ordering, Scalar, Slot, SlotData, SourcePosition, Type, Unary};
use smallvec::SmallVec;

pub const BLOCK_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(u32);
entity_impl!(Reg, "r");

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// The bytes of a vector constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Table(u32);
entity_impl!(Table, "table");

pub type Regs = SmallVec<[Reg; 4]>;

/// An access at `base + (index << shift) + offset`. The base and the index are the node's first two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub offset: i32,
    pub shift: u8,
    /// This may be less than the register, of which it is then the first bytes. An integer is zero-extended.
    pub bytes: u8,
    pub volatile: bool,
    /// As in the IR. x86 needs nothing for it, since each of its loads acquires and each of its stores releases.
    pub atomic: Option<Ordering>,
}

/// An access at `base + (index << shift)` for each lane of a vector of signed indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indexed {
    /// With as many lanes as are accessed, even if they fill less than a block.
    pub indices: Type,
    pub shift: u8,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Param,
    /// A scalar's bits, a mask register's, or eight bytes that repeat through a vector. Constants belong to no label.
    Const(u64),
    Table(Table),

    Unary(Unary),
    /// A division's operands are safe, and a vector shift's counts are less than the width.
    Binary(Binary),
    /// `x, y`: `!x & y`.
    AndNot,
    /// `x, y, z`: each bit is bit `4x + 2y + z` of the truth table. It needs AVX-512.
    Ternary(u8),
    /// `vector, count`: shifts every lane by one scalar, which is less than the width. A rotation's is a constant.
    Shift(Binary),
    /// The full products of the low halves of 64-bit lanes.
    MulHalves {
        signed: bool,
    },
    /// `sum, x, y`: adds to each 32-bit lane the products of its bytes in `x`, unsigned, and in `y`, signed.
    DotProduct,
    Fma,
    /// Of operands with these lanes; the result is a `bool` or a mask. Without mask registers, integer vectors have
    /// only `Eq` and `SLt`.
    Compare(Compare, Scalar),
    /// `bool, if_true, if_false`, on integers.
    Select,
    /// `mask, if_true, if_false`. With SSE4.1 only the mask's sign bits matter, unless the lanes are `i16`.
    Blend,
    /// Of a scalar, or of a vector's first lanes.
    Extend {
        from: Scalar,
        signed: bool,
    },
    /// From this type, between floats or between a float and a signed integer. Where the sizes of lanes differ, the
    /// narrower ones are the first of their register. Vectors of 64-bit integers need AVX-512.
    Convert(Type),
    /// The same, from a vector of unsigned integers to floats. It needs AVX-512.
    ConvertUnsigned(Type),
    /// The low part of each lane of a vector of this type.
    Truncate(Type),
    /// Moves a scalar between an integer and a float, or from an integer to a mask register.
    Bits,
    /// The sign of each lane, or each bit of a mask register, as the bits of an integer. The lanes are not `i16`.
    SignBits(Type),
    /// The sign of each lane of a vector of this type, in a mask register.
    Signs(Type),
    /// Lanes of all ones or all zeros, from a mask register.
    Spread,

    Splat,
    /// A vector whose first lane is the scalar. The others are undefined.
    FirstLane,
    /// A lane of the first block.
    Extract(Scalar, u8),
    /// `vector, scalar`, on one block.
    Insert(u8),
    /// The upper half of a vector that is twice the result's size.
    High,
    /// The third or fourth block.
    Block(u8),
    /// `low, high`, each half the result's size.
    Join,
    /// `x, y`: in each block, their lanes in turn, from the low or the high half.
    Unpack {
        high: bool,
    },
    /// `x, y`: in each block, two 32-bit words of `x` and two of `y`, picked by two bits each.
    PickWords(u8),
    /// `x, y`: takes 32-bit words from `y` where a bit is set.
    BlendWords(u16),
    /// `x, picks`: picks bytes within each block. A negative pick gives zero.
    PickBytes,
    /// `picks, x`: picks lanes from anywhere.
    Permute,
    /// `picks, x, y`: picks lanes of the two, end to end.
    PermutePair,
    /// `mask, x`: the active lanes, moved to the start, and then zeros.
    Compress,
    /// `x, y`: in each block, their lanes halved in size. They saturate to unsigned bytes or to signed 16 bits.
    Pack,

    SlotAddr(Slot),
    Load(Memory),
    /// `base, index, value`, where the node's type is the value's.
    Store(Memory),
    /// `base, index`. Only the wide back end has it.
    Prefetch(Memory),
    /// `base, index, mask`.
    MaskedLoad(Memory),
    /// `base, index, value, mask`.
    MaskedStore(Memory),
    /// `base, indices, mask`, of 32-bit or 64-bit lanes.
    Gather(Indexed),
    /// `base, indices, mask, value`, lowest lane first.
    Scatter(Indexed),
    /// `Add` or one of the exchanges, with the operands and the type, even `i16`, that it has in the IR.
    Atomic(Atomic, Ordering),
    Fence(Ordering),
    Call(FunctionId),
    CallHost,
}

impl Op {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Const(_) | Self::Table(_))
    }

    /// Whether it must run even when unused, and no load may move past it.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(memory) | Self::MaskedLoad(memory) => memory.volatile,
            Self::Store(_) | Self::MaskedStore(_) | Self::Prefetch(_) | Self::Atomic(..) | Self::Fence(_) => true,
            Self::Gather(indexed) => indexed.volatile,
            Self::Scatter(_) | Self::Call(_) | Self::CallHost => true,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub args: Regs,
}

impl Node {
    pub fn is_in_vector_register(&self) -> bool {
        (self.ty.is_vector() && self.ty.scalar != Scalar::Bool) || self.ty.scalar.is_float()
    }

    /// The size of the largest vector that it reads or makes.
    pub fn widest(&self) -> usize {
        let read = match self.op {
            Op::Compare(_, lane) => self.ty.with_scalar(lane).bytes(),
            Op::Convert(from) | Op::ConvertUnsigned(from) | Op::Truncate(from) | Op::Signs(from) => from.bytes(),
            Op::Gather(indexed) | Op::Scatter(indexed) => indexed.indices.bytes(),
            Op::High => 2 * self.ty.bytes(),
            Op::Block(_) => 4 * self.ty.bytes(),
            _ => 0,
        };
        read.max(self.ty.bytes()) as usize
    }
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(Label, Regs),
    /// On a `bool`: the first label if it is true.
    Branch(Reg, [Label; 2]),
    /// On an `i64` that is in range.
    Table(Reg, Vec<Label>),
    Return(Option<Reg>),
}

impl Exit {
    pub fn targets(&self) -> &[Label] {
        match self {
            Self::Jump(to, _) => std::slice::from_ref(to),
            Self::Branch(_, targets) => targets,
            Self::Table(_, targets) => targets,
            Self::Return(_) => &[],
        }
    }

    /// The value that is tested or returned.
    pub fn operand(&self) -> Option<Reg> {
        match *self {
            Self::Branch(on, _) | Self::Table(on, _) => Some(on),
            Self::Return(value) => value,
            Self::Jump(..) => None,
        }
    }
}

/// Straight-line code.
#[derive(Clone, Debug)]
pub struct Run {
    pub params: Regs,
    pub nodes: Vec<Reg>,
    pub exit: Exit,
    pub cold: bool,
}

pub struct Code {
    pub name: String,
    pub result: Type,
    pub nodes: PrimaryMap<Reg, Node>,
    pub runs: PrimaryMap<Label, Run>,
    /// The reachable labels, the entry first, and each after those that dominate it.
    pub order: Vec<Label>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub tables: PrimaryMap<Table, Vec<u8>>,
    /// How often each value is used, once [`Code::sweep`] has run.
    pub uses: SecondaryMap<Reg, u32>,
    /// Empty, unless a debugger is to be told of them.
    pub positions: SecondaryMap<Reg, SourcePosition>,
    pub exit_positions: SecondaryMap<Label, SourcePosition>,
}

impl Code {
    /// What has no position goes on with the statement that led to it.
    pub fn fill_positions(&mut self) {
        if self.positions.is_empty() {
            return;
        }
        let mut arriving = SecondaryMap::<Label, Option<SourcePosition>>::new();
        for &label in &self.order {
            let mut current = arriving[label].unwrap_or_default();
            for &reg in &self.runs[label].nodes {
                let own = &mut self.positions[reg];
                *own = if own.is_known() { *own } else { current };
                current = SourcePosition { column: 0, ..*own };
            }
            self.exit_positions[label] = current;
            self.runs[label].exit.targets().iter().for_each(|&to| _ = arriving[to].get_or_insert(current));
        }
    }

    /// The bits of a constant, if they are the same in every lane of this type.
    pub fn as_constant(&self, reg: Reg, lane: Scalar) -> Option<u64> {
        let Node { op: Op::Const(bits), ty, .. } = self.nodes[reg] else { return None };
        (!ty.is_vector() || repeat(lane, bits) == bits).then_some(bits & lane.ones())
    }

    /// The first `size` bytes of a constant.
    pub fn constant_bytes(&self, reg: Reg, size: usize) -> Option<SmallVec<[u8; 64]>> {
        match self.nodes[reg].op {
            Op::Const(bits) => Some(bits.to_le_bytes().into_iter().cycle().take(size).collect()),
            Op::Table(table) => Some(self.tables[table].iter().copied().cycle().take(size).collect()),
            _ => None,
        }
    }

    /// Whether the node is best left until it is needed: it frees no register, and its user may be able to do its work.
    pub fn is_cheap_step(&self, reg: Reg) -> bool {
        let node = &self.nodes[reg];
        match node.op {
            Op::Load(memory) => !memory.volatile,
            Op::Splat | Op::High | Op::Extract(..) | Op::FirstLane | Op::Extend { .. } | Op::Unary(Unary::FNeg) => true,
            Op::Compare(..) => !node.ty.is_vector(),
            Op::SignBits(from) => from.scalar == Scalar::Bool,
            Op::Binary(_) => !node.is_in_vector_register() && self.nodes[node.args[1]].op.is_constant(),
            _ => false,
        }
    }

    /// Removes the nodes and parameters that no effect needs, and counts the uses of the rest.
    pub fn sweep(&mut self) {
        let mut incoming: SecondaryMap<Reg, Regs> = SecondaryMap::new();
        let mut uses: SecondaryMap<Reg, u32> = SecondaryMap::with_capacity(self.nodes.len());
        let mut pending = Vec::new();
        for run in self.order.iter().map(|&label| &self.runs[label]) {
            let effects = run.nodes.iter().map(|&reg| &self.nodes[reg]).filter(|node| node.op.has_effect());
            pending.extend(effects.flat_map(|node| node.args.iter().copied()).chain(run.exit.operand()));
            if let Exit::Jump(to, args) = &run.exit {
                self.runs[*to].params.iter().zip(args).for_each(|(&param, &arg)| incoming[param].push(arg));
            }
        }
        while let Some(reg) = pending.pop() {
            uses[reg] += 1;
            let node = &self.nodes[reg];
            if uses[reg] == 1 && !node.op.has_effect() {
                pending.extend_from_slice(if node.op == Op::Param { &incoming[reg] } else { &node.args });
            }
        }
        for &label in &self.order {
            self.runs[label].nodes.retain(|&reg| uses[reg] > 0 || self.nodes[reg].op.has_effect());
            if let Exit::Jump(to, args) = &self.runs[label].exit {
                let pairs = self.runs[*to].params.iter().zip(args);
                let live = pairs.filter(|&(&param, _)| uses[param] > 0).map(|(_, &arg)| arg).collect();
                self.runs[label].exit = Exit::Jump(*to, live);
            }
        }
        for &label in &self.order[1..] {
            self.runs[label].params.retain(|param| uses[*param] > 0);
        }
        self.uses = uses;
    }

    fn describe(&self, reg: Reg) -> String {
        match self.nodes[reg].op {
            Op::Const(bits) => format!("{bits:#x}"),
            Op::Table(table) => format!("{:02x?}", self.tables[table]),
            _ => reg.to_string(),
        }
    }
}

/// Eight bytes filled with this lane.
pub fn repeat(lane: Scalar, bits: u64) -> u64 {
    (bits & lane.ones()) * (u64::MAX / lane.ones())
}

/// A register of this size, read as these lanes.
pub fn vector(lane: Scalar, bytes: usize) -> Type {
    Type::new(lane, (bytes / lane.bytes() as usize) as u16)
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}:", self.name)?;
        for &label in &self.order {
            let run = &self.runs[label];
            writeln!(out, "{label}{:?}{}:", run.params, if run.cold { " cold" } else { "" })?;
            for &reg in &run.nodes {
                let Node { op, ty, args } = &self.nodes[reg];
                let args: Vec<_> = args.iter().map(|&arg| self.describe(arg)).collect();
                writeln!(out, "    {reg}: {:?}x{} = {op:?} {}", ty.scalar, ty.lanes, args.join(", "))?;
            }
            writeln!(out, "    {:?}", run.exit)?;
        }
        Ok(())
    }
}
