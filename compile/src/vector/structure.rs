//! Puts control flow in the form that the vectoriser needs: one return; each loop with a preheader, one latch and
//! one exit block; and every value that outlives its loop passed through that block's parameters.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Builder, Compare, Cursor, Edge, Function, Terminator, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::loops::{Loop, Loops};
use crate::analysis::recurrence::Recurrences;
use crate::analysis::values::homes;
use crate::opt::loop_simplify;
use crate::opt::rewrite::map_uses;

/// Each case of a switch can have lanes waiting, and a mask that stays alive until it has run.
const MAX_CASES: usize = 300;

pub struct Structure {
    pub loops: Loops,
    pub exits: SecondaryMap<Loop, Option<Block>>,
    /// Every block after its predecessors (but latches). A loop's blocks are together, and so is what a block
    /// dominates.
    pub order: Vec<Block>,
    pub position: SecondaryMap<Block, u32>,
    /// About how many rounds each loop has, where anything suggests that.
    pub trips: SecondaryMap<Loop, Option<u64>>,
}

impl Structure {
    /// Fails with the reason if the function has no such form.
    pub fn impose(function: &mut Function) -> Result<Self, &'static str> {
        let mut loops = loop_simplify::run(function);
        if !loops.is_reducible {
            return Err("a jump enters the middle of a loop");
        }
        if loops.all.keys().any(|id| loops.exits(function, id).is_empty()) {
            return Err("a loop never ends");
        }
        if function.blocks.values().any(|block| block.terminator.edges().len() > MAX_CASES) {
            return Err("a switch has too many cases");
        }
        unify_returns(function);
        for depth in (1..=loops.all.values().map(|data| data.depth).max().unwrap_or(0)).rev() {
            for id in loops.all.keys().filter(|&id| loops.all[id].depth == depth) {
                let exit = through_one_block(function, &loops.exits(function, id));
                function[exit].cold = function[loops.all[id].header].cold;
            }
            if depth > 1 {
                loops = Loops::new(function);
            }
        }
        let loops = loop_simplify::run(function);
        let (mut exits, mut trips, homes) = (SecondaryMap::new(), SecondaryMap::new(), homes(function));
        for id in loops.all.keys() {
            trips[id] = Recurrences::new(function, &loops, &homes, id).likely_trips(function);
            exits[id] = loops.exits(function, id).first().and_then(|&(from, at)| function.successors(from).nth(at));
        }
        let mut structure = Self { loops, exits, order: Vec::new(), position: SecondaryMap::new(), trips };
        structure.arrange();
        structure.close_loops(function, &homes);
        Ok(structure)
    }

    pub fn exit(&self, id: Loop) -> Block {
        self.exits[id].expect("every loop has an exit")
    }

    /// The loop that a block is the exit of.
    pub fn left_by(&self, block: Block) -> Option<Loop> {
        let from = self.loops.of(*self.loops.dominators.predecessors(block).first()?)?;
        (self.exit(from) == block).then_some(from)
    }

    /// A block's immediate dominator, where a whole loop counts as part of its preheader.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.left_by(block).map(|id| self.loops.preheader(id)).or(self.loops.dominators.parent(block))
    }

    fn arrange(&mut self) {
        let mut stack = vec![Function::ENTRY];
        while let Some(block) = stack.pop() {
            self.position[block] = self.order.len() as u32;
            self.order.push(block);
            stack.extend(self.loops.headed_by(block).map(|id| self.exit(id)));
            let children = self.loops.dominators.children(block).iter().rev();
            stack.extend(children.filter(|&&child| self.left_by(child).is_none()));
        }
    }

    fn close_loops(&self, function: &mut Function, homes: &SecondaryMap<Value, Option<Block>>) {
        let mut passed: FxHashMap<(Value, Loop), Value> = FxHashMap::default();
        let mut new_args = Vec::new();
        for &block in &self.order {
            map_uses(function, block, |function, mut value| {
                let Some(mut home) = homes[value] else { return value };
                for id in self.loops.around(home).take_while(|&id| !self.loops.contains(id, block)) {
                    value = *passed.entry((value, id)).or_insert_with(|| {
                        new_args.push((id, value, home));
                        function.add_param(self.exit(id), function.ty(value))
                    });
                    home = self.exit(id);
                }
                value
            });
        }
        let edges: Vec<_> = self.loops.all.keys().map(|id| self.loops.exits(function, id)).collect();
        for (id, value, home) in new_args {
            for &(from, position) in &edges[id.as_u32() as usize] {
                let is_defined = self.loops.dominators.dominates(home, from);
                let arg = if is_defined { value } else { function.undef(function.ty(value)) };
                function[from].terminator.edges_mut()[position].args.push(arg);
            }
        }
    }
}

fn unify_returns(function: &mut Function) {
    let last = function.add_block();
    for data in function.blocks.values_mut().filter(|data| data.terminator.edges().is_empty()) {
        data.terminator = Terminator::Jump(last.into());
    }
    function[last].terminator = Terminator::Return(None);
}

/// Sends edges, given by their source and position, to one new block, which is told where to go on.
pub fn through_one_block(function: &mut Function, edges: &[(Block, usize)]) -> Block {
    let hub = function.add_block();
    let selector = function.add_param(hub, Type::I32);
    let mut onward: Vec<Edge> = Vec::new();
    for &(from, position) in edges {
        let to = function[from].terminator.edges()[position].to;
        if onward.iter().all(|edge| edge.to != to) {
            let params = function[to].params.clone();
            onward.push(Edge { to, args: params.iter().map(|&it| function.add_param(hub, function.ty(it))).collect() });
        }
    }
    for &(from, position) in edges {
        let old = function[from].terminator.edges()[position].clone();
        let mut args: Values = smallvec::smallvec![selector];
        for (number, edge) in (0..).zip(&onward) {
            if edge.to == old.to {
                args[0] = function.constant(Type::I32, number);
                args.extend_from_slice(&old.args);
            } else {
                args.extend(edge.args.iter().map(|&param| function.undef(function.ty(param))));
            }
        }
        function[from].terminator.edges_mut()[position] = Edge { to: hub, args };
    }
    let mut cursor = Cursor::new(function, hub);
    let terminator = match <[Edge; 2]>::try_from(onward) {
        Ok(pair) => Terminator::Branch(cursor.compare_const(Compare::Eq, selector, 0), pair),
        Err(mut edges) if edges.len() == 1 => Terminator::Jump(edges.remove(0)),
        Err(edges) => Terminator::Switch { on: selector, cases: (0..edges.len() as u64 - 1).collect(), edges },
    };
    cursor.terminate(terminator);
    hub
}
