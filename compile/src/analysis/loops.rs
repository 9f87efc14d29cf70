//! Natural loops.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use davit_ir::{Block, Dominators, Function, Values};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop);

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
}

pub struct Loops {
    pub dominators: Dominators,
    /// Inner loops come before the loops around them.
    pub all: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
    /// Whether every cycle is one of these loops.
    pub is_reducible: bool,
}

impl Loops {
    pub fn new(function: &Function) -> Self {
        let dominators = Dominators::new(function);
        let mut loops = Self { dominators, all: PrimaryMap::new(), innermost: SecondaryMap::new(), is_reducible: true };
        let order = loops.dominators.order().to_vec();
        let mut later = cranelift_entity::EntitySet::new();
        for &header in order.iter().rev() {
            later.insert(header);
            let backward = loops.dominators.predecessors(header).iter().copied().filter(|&from| later.contains(from));
            let (latches, others): (Vec<_>, _) = backward.partition(|&from| loops.dominators.dominates(header, from));
            loops.is_reducible &= others.is_empty();
            if !latches.is_empty() {
                loops.discover(header, latches);
            }
        }
        for id in loops.all.keys().rev() {
            loops.all[id].depth = loops.all[id].parent.map_or(0, |parent| loops.all[parent].depth) + 1;
        }
        for block in order {
            let mut next = loops.innermost[block];
            while let Some(id) = next {
                loops.all[id].blocks.push(block);
                next = loops.all[id].parent;
            }
        }
        loops
    }

    fn discover(&mut self, header: Block, mut pending: Vec<Block>) {
        let id = self.all.push(LoopData { header, parent: None, depth: 0, blocks: Vec::new(), is_innermost: true });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            let first = match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    block
                }
                Some(inner) if inner != id => {
                    self.all[inner].parent = Some(id);
                    self.all[id].is_innermost = false;
                    self.all[inner].header
                }
                Some(_) => continue,
            };
            pending.extend(self.dominators.predecessors(first));
        }
    }

    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loops that contain a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.of(block), |&id| self.all[id].parent)
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).find(|&other| other >= id) == Some(id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |id| self.all[id].depth)
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.of(block).filter(|&id| self.all[id].header == block)
    }

    pub fn preheader(&self, id: Loop) -> Block {
        self.header_predecessor(id, false)
    }

    pub fn latch(&self, id: Loop) -> Block {
        self.header_predecessor(id, true)
    }

    fn header_predecessor(&self, id: Loop, inside: bool) -> Block {
        let predecessors = self.dominators.predecessors(self.all[id].header);
        *predecessors.iter().find(|&&from| self.contains(id, from) == inside).expect("a loop is entered and repeated")
    }

    /// The edges that leave a loop, as their source and position.
    pub fn exits(&self, function: &Function, id: Loop) -> Vec<(Block, usize)> {
        let edges =
            |&from: &Block| function.successors(from).enumerate().map(move |(position, to)| (from, position, to));
        let leaving = self.all[id].blocks.iter().flat_map(edges).filter(|&(.., to)| !self.contains(id, to));
        leaving.map(|(from, position, _)| (from, position)).collect()
    }
}

/// The arguments of the jump that ends a preheader or a latch.
pub fn jump_args(function: &Function, block: Block) -> Values {
    function[block].terminator.edges()[0].args.clone()
}
