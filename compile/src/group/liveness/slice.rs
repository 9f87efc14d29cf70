//! Program slices: all that some instructions depend on, through values and through control (Weiser, 1981).

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::{Block, Dominators, Edge, Function, Terminator, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::cfg::frontiers;
use crate::analysis::values::homes;
use crate::opt::{dce, simplify_cfg};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need {
    Value(Value),
    /// Whether the block runs.
    Block(Block),
    /// Which way the block is left.
    Branch(Block),
}

pub type Slice = FxHashSet<Need>;

pub struct Dependences<'a> {
    function: &'a Function,
    pub homes: SecondaryMap<Value, Option<Block>>,
    /// For each parameter, its arguments and the blocks that pass them.
    incoming: SecondaryMap<Value, SmallVec<[(Block, Value); 2]>>,
    /// Of the graph with its edges turned round, in which block 0 follows every return.
    post_dominators: Dominators,
    controllers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
}

fn turned(block: Block) -> Block {
    Block::new(block.index() + 1)
}

fn unturned(block: Block) -> Option<Block> {
    block.index().checked_sub(1).map(Block::new)
}

impl<'a> Dependences<'a> {
    /// There are none if a loop never ends.
    pub fn new(function: &'a Function) -> Option<Self> {
        let mut sources: Vec<Vec<Edge>> = vec![Vec::new(); function.blocks.len() + 1];
        let mut incoming: SecondaryMap<Value, SmallVec<_>> = SecondaryMap::new();
        for (block, data) in &function.blocks {
            if data.terminator.edges().is_empty() {
                sources[0].push(turned(block).into());
            }
            for edge in data.terminator.edges() {
                sources[turned(edge.to).index()].push(turned(block).into());
                function[edge.to].params.iter().zip(&edge.args).for_each(|(&it, &arg)| incoming[it].push((block, arg)));
            }
        }
        let mut reversed = Function::new("", &[], Type::VOID);
        let on = reversed.undef(Type::I32);
        for (number, edges) in sources.into_iter().enumerate() {
            let block = if number == 0 { Function::ENTRY } else { reversed.add_block() };
            reversed[block].terminator = Terminator::Switch { on, cases: Vec::new(), edges };
        }
        let post_dominators = Dominators::new(&reversed);
        let controllers = frontiers(&post_dominators);
        let always_ends = post_dominators.order().len() == reversed.blocks.len();
        always_ends.then(|| Self { function, homes: homes(function), incoming, post_dominators, controllers })
    }

    /// All that `roots` need. `follow` is shown each need once: it may add more, and says whether to go on from there.
    pub fn slice(&self, mut roots: Vec<Need>, mut follow: impl FnMut(Need, &mut Vec<Need>) -> bool) -> Slice {
        let (function, mut slice) = (self.function, Slice::default());
        while let Some(need) = roots.pop() {
            if !slice.insert(need) || !follow(need, &mut roots) {
                continue;
            }
            match need {
                Need::Value(value) => {
                    roots.extend(self.homes[value].map(Need::Block));
                    roots.extend(function[value].args.iter().map(|&arg| Need::Value(arg)));
                    roots.extend(self.incoming[value].iter().flat_map(|it| [Need::Branch(it.0), Need::Value(it.1)]));
                }
                Need::Block(block) => {
                    roots.extend(
                        self.controllers[turned(block)].iter().filter_map(|&it| unturned(it)).map(Need::Branch),
                    );
                }
                Need::Branch(block) => {
                    roots.push(Need::Block(block));
                    roots.extend(function[block].terminator.operand().map(Need::Value));
                }
            }
        }
        slice
    }

    /// All that some instructions need.
    pub fn slice_of(&self, insts: &[Value]) -> Slice {
        self.slice(insts.iter().map(|&inst| Need::Value(inst)).collect(), |_, _| true)
    }

    /// The function without what is outside a slice. What is left of its values keeps its numbers.
    pub fn keep(&self, slice: &Slice) -> Function {
        let mut function = self.function.clone();
        for block in function.blocks.keys() {
            function[block].insts.retain(|&inst| slice.contains(&Need::Value(inst)));
            if function[block].terminator.operand().is_some() && !slice.contains(&Need::Branch(block)) {
                function[block].terminator = match self.post_dominators.parent(turned(block)).and_then(unturned) {
                    Some(to) => Terminator::Jump(Edge::new(to, &self.function[to].params)),
                    None => Terminator::Return(None),
                };
            }
        }
        dce::retain_params(&mut function, |param| slice.contains(&Need::Value(param)));
        simplify_cfg::renumber(&mut function);
        function
    }
}

/// The values in a slice.
pub fn values(slice: &Slice) -> impl Iterator<Item = Value> {
    slice.iter().filter_map(|&need| if let Need::Value(value) = need { Some(value) } else { None })
}
