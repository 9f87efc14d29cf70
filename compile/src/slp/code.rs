//! What packing needs to know about a function.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Function, Op, Scalar, Type, Value};
use davit_target::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dependences::Dependences;
use super::{cost, forwarding};
use crate::analysis::alias::{Aliases, MemoryFacts, strip_offset};
use crate::analysis::loops::Loops;
use crate::analysis::values::homes;

/// The parameters of a block with more ways in than this stay scalar.
const MAX_EDGES: usize = 8;
/// How many users of a value a search follows.
pub const MAX_USERS: usize = 16;

/// A load or a store of one number, neither volatile nor atomic.
#[derive(Clone, Copy)]
pub struct Element {
    pub base: Value,
    pub offset: i64,
    pub ty: Type,
}

impl Element {
    pub fn of(function: &Function, inst: Value) -> Option<Self> {
        let (Op::Load(access) | Op::Store(access)) = function[inst].op else { return None };
        let args = &function[inst].args;
        let (ty, (base, offset)) = (function.ty(args.get(1).copied().unwrap_or(inst)), strip_offset(function, args[0]));
        let is_plain = !access.volatile && !ty.is_vector() && ty.scalar != Scalar::Ptr && i32::try_from(offset).is_ok();
        is_plain.then_some(Self { base, offset, ty })
    }

    pub fn loaded_by(function: &Function, inst: Value) -> Option<Self> {
        Self::of(function, inst).filter(|_| !function[inst].op.has_effect())
    }

    pub fn bytes(self) -> i64 {
        self.ty.bytes().into()
    }
}

#[derive(Clone, Copy)]
pub struct Use {
    /// An instruction, or the parameter that the value is passed to. A branch is neither.
    pub user: Option<Value>,
    pub block: Block,
}

/// What the members of a pack have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind {
    /// A subtraction counts as an addition, since the two can share their operands.
    op: Op,
    ty: Type,
    operand: Type,
    pub block: Block,
}

/// Accesses in the order in which they run, by their base and offset.
pub type ByAddress<Key> = FxHashMap<(Key, i64), SmallVec<[Value; 1]>>;

pub struct Code<'a> {
    pub function: &'a Function,
    pub target: Target,
    pub loops: Loops,
    pub homes: SecondaryMap<Value, Option<Block>>,
    /// Each instruction's index in its block, and each parameter's.
    pub positions: SecondaryMap<Value, u32>,
    /// The longest chain of operands that leads to an instruction in its block, from a load or from outside.
    pub depths: SecondaryMap<Value, u32>,
    pub uses: SecondaryMap<Value, SmallVec<[Use; 2]>>,
    /// The edges into each block, as their source and position.
    pub edges: SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>,
    pub dependences: SecondaryMap<Block, Dependences>,
    pub loads: ByAddress<(Block, Value)>,
    pub stores: ByAddress<Value>,
    /// What each round adds to a loop's counter.
    pub steps: SecondaryMap<Value, Option<i64>>,
    /// For a load, the store that has only just written its element.
    pub recent_stores: SecondaryMap<Value, Option<Value>>,
    /// What each value is likely to cost in spills.
    pub spills: SecondaryMap<Value, f32>,
    /// Nothing for a value that cannot be a member of a pack.
    pub kinds: SecondaryMap<Value, Option<Kind>>,
}

impl<'a> Code<'a> {
    pub fn new(function: &'a Function, loops: Loops, memory: MemoryFacts, target: Target) -> Self {
        let (aliases, order) = (Aliases::new(function, memory), loops.dominators.order().to_vec());
        let mut code = Self {
            function,
            target,
            loops,
            homes: homes(function),
            positions: SecondaryMap::new(),
            depths: SecondaryMap::new(),
            uses: SecondaryMap::new(),
            edges: SecondaryMap::new(),
            dependences: SecondaryMap::new(),
            loads: ByAddress::default(),
            stores: ByAddress::default(),
            steps: SecondaryMap::new(),
            recent_stores: SecondaryMap::new(),
            spills: SecondaryMap::new(),
            kinds: SecondaryMap::new(),
        };
        for &block in &order {
            code.index(block);
            code.dependences[block] = Dependences::new(&code, &aliases, block);
        }
        code.steps = forwarding::steps(&code);
        for block in order {
            for &value in function[block].params.iter().chain(&function[block].insts) {
                code.kinds[value] = code.kind(value, block);
                code.recent_stores[value] = forwarding::recent_store(&code, value, block);
            }
            for (value, cost) in cost::spills(&code, block) {
                code.spills[value] = cost;
            }
        }
        code
    }

    fn index(&mut self, block: Block) {
        let (function, data) = (self.function, &self.function[block]);
        (0..).zip(&data.params).for_each(|(position, &param)| self.positions[param] = position);
        for (position, &inst) in (0..).zip(&data.insts) {
            self.positions[inst] = position;
            function[inst].args.iter().for_each(|&arg| self.uses[arg].push(Use { user: Some(inst), block }));
            if function[inst].op.is_pure() {
                self.depths[inst] = 1 + self.local_operands(inst).map(|arg| self.depths[arg]).max().unwrap_or(0);
            }
            match Element::of(function, inst) {
                Some(Element { base, offset, .. }) if function[inst].op.has_effect() => {
                    self.stores.entry((base, offset)).or_default().push(inst);
                }
                Some(Element { base, offset, .. }) => self.loads.entry(((block, base), offset)).or_default().push(inst),
                None => {}
            }
        }
        data.terminator.operand().inspect(|&operand| self.uses[operand].push(Use { user: None, block }));
        for (position, edge) in data.terminator.edges().iter().enumerate() {
            self.edges[edge.to].push((block, position));
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                self.uses[arg].push(Use { user: Some(param), block });
            }
        }
    }

    fn kind(&self, value: Value, block: Block) -> Option<Kind> {
        let inst = &self.function[value];
        let operand = inst.args.last().map_or(inst.ty, |&arg| self.function.ty(arg));
        let op = match inst.op {
            _ if [inst.ty, operand].iter().any(|ty| ty.lanes != 1 || ty.scalar == Scalar::Ptr) => return None,
            Op::Param if inst.ty != Type::BOOL && (1..=MAX_EDGES).contains(&self.edges[block].len()) => Op::Param,
            op if !cost::is_packable(op) => return None,
            Op::Binary(Binary::FSub) => Op::Binary(Binary::FAdd),
            Op::Binary(op) if op.wrapping() == Binary::Sub => Op::Binary(Binary::Add),
            Op::Binary(op) => Op::Binary(op.wrapping()),
            op => op,
        };
        Some(Kind { op, ty: inst.ty, operand, block })
    }

    pub fn home(&self, value: Value) -> Block {
        self.homes[value].expect("it is no constant")
    }

    /// The operands that instructions of the same block compute.
    pub fn local_operands(&self, inst: Value) -> impl Iterator<Item = Value> {
        let is_local = move |&arg: &Value| self.homes[arg] == self.homes[inst] && self.function[arg].op != Op::Param;
        self.function[inst].args.iter().copied().filter(is_local)
    }

    /// What a member gives to each operand of its pack.
    pub fn inputs(&self, member: Value) -> SmallVec<[Value; 4]> {
        let inst = &self.function[member];
        let passed = |&(from, position): &(Block, usize)| {
            self.function[from].terminator.edges()[position].args[self.positions[member] as usize]
        };
        match inst.op {
            Op::Param => self.edges[self.home(member)].iter().map(passed).collect(),
            Op::Store(_) => SmallVec::from_slice(&inst.args[1..]),
            _ => SmallVec::from_slice(&inst.args),
        }
    }

    /// Whether two values of one block can be computed at once, as far as a short search can tell.
    pub fn seem_independent(&self, x: Value, y: Value) -> bool {
        self.function[x].op == Op::Param
            || !self.dependences[self.home(x)].are_linked(self.positions[x], self.positions[y])
    }
}
