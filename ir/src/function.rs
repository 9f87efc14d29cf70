//! Functions, their blocks and their values.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::annotations::Annotations;
use crate::{Block, List, Op, Slot, SourcePosition, Type, Value};

pub type Values = SmallVec<[Value; 4]>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
}

// A `SmallVec` clones item by item, and passes clone instructions all the time.
impl Clone for Inst {
    #[inline]
    fn clone(&self) -> Self {
        Self { op: self.op, ty: self.ty, args: Values::from_slice(&self.args) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Self {
        Self { to, args: Values::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self::new(to, &[])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// On a `bool`: the first edge if it is true.
    Branch(Value, [Edge; 2]),
    /// On a scalar integer. There is an edge for each of the distinct, zero-extended `cases`, then the default.
    Switch {
        on: Value,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    Return(Option<Value>),
    /// No valid program gets here but through a trap. One that does returns, with any result.
    #[default]
    Unreachable,
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    /// The value that is tested or returned.
    #[inline]
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Branch(on, _) | Self::Switch { on, .. } => Some(on),
            Self::Return(value) => value,
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    /// The operand and every edge's arguments.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(operand, _) | Self::Switch { on: operand, .. } | Self::Return(Some(operand)) = self {
            *operand = map(*operand);
        }
        for arg in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Rarely run, so laid out away from the rest.
    pub cold: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub bytes: u64,
    /// A power of two.
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Unseen by other modules.
    Internal,
    /// The one definition of its name.
    Exported,
    /// A definition that others may repeat, as of an `inline` function.
    Weak,
    /// Defined in another module. An imported function has only its parameters.
    Imported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Normal,
    /// A rare slow path, better called one work-item at a time than copied into every caller.
    Cold,
}

/// What a kernel demands of its sub-groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequiredSubGroups {
    pub size: Option<u16>,
    /// How many a whole group has.
    pub count: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inlining: Inlining,
    /// It counts only on the function of a kernel.
    pub required_sub_groups: RequiredSubGroups,
    pub result: Type,
    /// A value that no block lists, and that is no constant, is dead.
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    /// Only where the front end was asked for them. No pass keeps them up to date.
    pub annotations: Option<Arc<Annotations>>,
    /// One for each value. They are no part of an [`Inst`], so that equal instructions stay equal.
    positions: PrimaryMap<Value, SourcePosition>,
    /// What new instructions get.
    current_position: SourcePosition,
    lists: PrimaryMap<List, Arc<[u64]>>,
    known_lists: FxHashMap<Arc<[u64]>, List>,
    constants: FxHashMap<(Op, Type), Value>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    /// Whether an instruction is a trap, as [`crate::abi::PRINT_TRAP`] describes.
    pub fn is_trap(&self, inst: Value) -> bool {
        self[inst].op == Op::Print
            && self.as_constant(self[inst].args[2]).is_some_and(|count| count as u32 & crate::abi::PRINT_TRAP != 0)
    }

    /// What an instruction asks of the host, if it does.
    pub fn service(&self, inst: Value) -> Option<crate::abi::Service> {
        let count = (self[inst].op == Op::Print).then(|| self.as_constant(self[inst].args[2]))??;
        crate::abi::Service::of(count as u32)
    }

    /// An internal function with only its entry block.
    pub fn new(name: impl Into<String>, params: &[Type], result: Type) -> Self {
        let mut function = Self {
            name: name.into(),
            linkage: Linkage::Internal,
            inlining: Inlining::Normal,
            required_sub_groups: RequiredSubGroups::default(),
            result,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            annotations: None,
            positions: PrimaryMap::new(),
            current_position: SourcePosition::default(),
            lists: PrimaryMap::new(),
            known_lists: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        let entry = function.add_block();
        for &ty in params {
            function.add_param(entry, ty);
        }
        function
    }

    #[inline]
    pub fn params(&self) -> &[Value] {
        &self[Self::ENTRY].params
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_value(Op::Param, ty, &[]);
        self[block].params.push(param);
        param
    }

    /// Makes an instruction, which the caller must place in a block. It has the current position or, while there is
    /// none, that of its last operand that has one.
    #[inline]
    pub fn add_value(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let mut position = self.current_position;
        if !position.is_known() {
            let mut inherited = args.iter().rev().filter_map(|&arg| self.positions.get(arg).copied());
            position = inherited.find(|it| it.is_known()).unwrap_or_default();
        }
        self.positions.push(position);
        self.values.push(Inst { op, ty, args: Values::from_slice(args) })
    }

    #[inline]
    pub fn position(&self, value: Value) -> SourcePosition {
        self.positions[value]
    }

    #[inline]
    pub fn set_position(&mut self, value: Value, position: SourcePosition) {
        self.positions[value] = position;
    }

    pub fn positions_mut(&mut self) -> impl Iterator<Item = &mut SourcePosition> {
        self.positions.values_mut()
    }

    /// Makes a position the current one, if it is known, and gives the one for [`Self::leave_position`] to put back.
    #[must_use]
    #[inline]
    pub fn enter_position(&mut self, position: SourcePosition) -> SourcePosition {
        let outer = self.current_position;
        if position.is_known() {
            self.current_position = position;
        }
        outer
    }

    #[inline]
    pub fn leave_position(&mut self, outer: SourcePosition) {
        self.current_position = outer;
    }

    pub fn add_slot(&mut self, bytes: u64, align: u32) -> Slot {
        self.slots.push(SlotData { bytes, align })
    }

    pub fn intern_list(&mut self, items: &[u64]) -> List {
        if let Some(&list) = self.known_lists.get(items) {
            return list;
        }
        let items: Arc<[u64]> = items.into();
        let list = self.lists.push(items.clone());
        self.known_lists.insert(items, list);
        list
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern_constant(Op::Undef, ty)
    }

    /// `bits`, cut to the lane's width, in every lane. Equal constants are the same value.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern_constant(Op::Const(bits & ty.scalar.ones()), ty)
    }

    /// A constant with these lanes, each cut to the lane's width.
    pub fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let lanes: SmallVec<[u64; 16]> = lanes.iter().map(|lane| lane & ty.scalar.ones()).collect();
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let list = self.intern_list(&lanes);
        self.intern_constant(Op::ConstLanes(list), ty)
    }

    fn intern_constant(&mut self, op: Op, ty: Type) -> Value {
        *self.constants.entry((op, ty)).or_insert_with(|| {
            self.positions.push(SourcePosition::default());
            self.values.push(Inst { op, ty, args: Values::new() })
        })
    }

    /// The bits of a constant whose lanes are all the same.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Each lane's bits, for any constant but `undef`.
    pub fn as_constant_lanes(&self, value: Value) -> Option<SmallVec<[u64; 16]>> {
        match self[value].op {
            Op::Const(bits) => Some(smallvec::smallvec![bits; usize::from(self.ty(value).lanes)]),
            Op::ConstLanes(list) => Some(SmallVec::from_slice(&self[list])),
            _ => None,
        }
    }

    /// Every placed instruction, block by block.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self[block].terminator.edges().iter().map(|edge| edge.to)
    }

    /// The reachable blocks, each before its successors except around loops.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        self.reverse_postorder_from(Self::ENTRY)
    }

    pub fn reverse_postorder_from(&self, start: Block) -> Vec<Block> {
        let mut seen = vec![false; self.blocks.len()];
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut stack = vec![(start, self.successors(start))];
        seen[start.0 as usize] = true;
        while let Some((block, successors)) = stack.last_mut() {
            match successors.next_back() {
                Some(next) if std::mem::replace(&mut seen[next.0 as usize], true) => {}
                Some(next) => stack.push((next, self.successors(next))),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

macro_rules! index_by {
    ($key:ty, $field:ident, $output:ty) => {
        impl Index<$key> for Function {
            type Output = $output;

            #[inline]
            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    };
}

index_by!(Value, values, Inst);
index_by!(Block, blocks, BlockData);
index_by!(Slot, slots, SlotData);

impl Index<List> for Function {
    type Output = [u64];

    fn index(&self, list: List) -> &[u64] {
        &self.lists[list]
    }
}
