//! The dominator tree, by the semi-NCA algorithm, with the orders and predecessors that its users also need.

use cranelift_entity::EntityRef;

use crate::{Block, Function};

const NONE: u32 = u32::MAX;

/// Facts about a function's control flow at the time that it was made. A block added later is unreachable.
#[derive(Clone, Debug)]
pub struct Dominators {
    order: Vec<Block>,
    nodes: Vec<Node>,
    predecessors: BlockLists,
    children: BlockLists,
}

/// A block's place in the tree. The blocks that it dominates are numbered from `first`, and there are `size` of them.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    first: u32,
    size: u32,
}

impl Dominators {
    pub fn new(function: &Function) -> Self {
        let order = function.reverse_postorder();
        let count = function.blocks.len();
        let predecessors = BlockLists::new(count, || {
            order.iter().flat_map(|&from| function.successors(from).map(move |to| (to, from)))
        });

        let mut nodes = vec![Node::default(); count];
        for (block, parent) in immediate_dominators(function, &predecessors) {
            nodes[block.index()].parent = Some(parent);
        }
        for &block in order.iter().rev() {
            nodes[block.index()].size += 1;
            if let Node { parent: Some(parent), size, .. } = nodes[block.index()] {
                nodes[parent.index()].size += size;
            }
        }
        let children =
            BlockLists::new(count, || order.iter().filter_map(|&block| Some((nodes[block.index()].parent?, block))));
        for &block in &order {
            let mut next = nodes[block.index()].first + 1;
            for child in children.get(block) {
                nodes[child.index()].first = next;
                next += nodes[child.index()].size;
            }
        }
        Self { order, nodes, predecessors, children }
    }

    /// The reachable blocks, in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.node(block).size > 0
    }

    /// The immediate dominator, which the entry and unreachable blocks lack.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.node(block).parent
    }

    /// The blocks whose parent this is, in reverse postorder.
    #[inline]
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get(block)
    }

    /// Whether every path to `b` goes through `a`, which may be `b`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.node(a), self.node(b));
        b.size > 0 && b.first.wrapping_sub(a.first) < a.size
    }

    /// The source of each edge from a reachable block to this one, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block)
    }

    #[inline]
    fn node(&self, block: Block) -> Node {
        self.nodes.get(block.index()).copied().unwrap_or_default()
    }
}

/// Each reachable block but the entry, with its immediate dominator.
fn immediate_dominators(function: &Function, predecessors: &BlockLists) -> impl Iterator<Item = (Block, Block)> {
    // From here on a block is known by its number in a depth-first preorder.
    let mut numbers = vec![NONE; function.blocks.len()];
    let (mut blocks, mut parents) = (Vec::new(), Vec::new());
    let mut stack = vec![(Function::ENTRY, 0)];
    while let Some((block, parent)) = stack.pop() {
        if numbers[block.index()] == NONE {
            let number = blocks.len() as u32;
            numbers[block.index()] = number;
            blocks.push(block);
            parents.push(parent);
            stack.extend(function.successors(block).map(|next| (next, number)));
        }
    }

    let mut semidominators = vec![0; blocks.len()];
    let mut forest = Forest { ancestors: parents.clone(), least: (0..blocks.len() as u32).collect(), path: Vec::new() };
    for (number, &block) in blocks.iter().enumerate().skip(1).rev() {
        let candidates = predecessors.get(block).iter().map(|from| forest.least_above(numbers[from.index()], number));
        semidominators[number] = candidates.fold(parents[number], u32::min);
        forest.least[number] = semidominators[number];
    }

    for number in 1..blocks.len() {
        while parents[number] > semidominators[number] {
            parents[number] = parents[parents[number] as usize];
        }
    }
    (1..blocks.len()).map(move |number| (blocks[number], blocks[parents[number] as usize]))
}

/// The part of the depth-first tree that has been processed, with its paths compressed.
struct Forest {
    ancestors: Vec<u32>,
    /// The least semidominator from a block up to, but not including, its entry in `ancestors`.
    least: Vec<u32>,
    path: Vec<usize>,
}

impl Forest {
    /// The least semidominator among `start` and its ancestors numbered above `limit`; `start` if it is not above.
    fn least_above(&mut self, start: u32, limit: usize) -> u32 {
        let mut top = start as usize;
        while self.ancestors[top] as usize > limit {
            self.path.push(top);
            top = self.ancestors[top] as usize;
        }
        while let Some(below) = self.path.pop() {
            self.least[below] = self.least[below].min(self.least[top]);
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.least[start as usize]
    }
}

/// A list of blocks for each block, all in one allocation.
#[derive(Clone, Debug)]
struct BlockLists {
    starts: Vec<u32>,
    items: Vec<Block>,
}

impl BlockLists {
    /// `pairs` gives each owner with one of its items, in the same order both times that it is called.
    fn new<I: Iterator<Item = (Block, Block)>>(count: usize, pairs: impl Fn() -> I) -> Self {
        // A list's start is first kept one place late, where filling the list moves it on to the next one's start.
        let mut starts = vec![0; count + 2];
        pairs().for_each(|(owner, _)| starts[owner.index() + 2] += 1);
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut items = vec![Function::ENTRY; starts[count + 1] as usize];
        for (owner, item) in pairs() {
            let next = &mut starts[owner.index() + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Self { starts, items }
    }

    #[inline]
    fn get(&self, owner: Block) -> &[Block] {
        match self.starts.get(owner.index()..owner.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
