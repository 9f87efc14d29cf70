//! One sweep of rewriting, value numbering and branch folding, down the dominator tree.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Block, Builder, Dominators, Function, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::rewrite::{Visit, dominator_walk};
use super::{Editor, Substitution};

pub fn run(function: &mut Function) {
    let dominators = Dominators::new(function);
    let mut sweep = Sweep {
        editor: Editor::new(function, Function::ENTRY),
        substitution: Substitution::default(),
        visited: EntitySet::new(),
        live_edges: SecondaryMap::new(),
        truths: FxHashMap::default(),
        learned: Vec::new(),
    };
    let mut scopes = Vec::new();
    for visit in dominator_walk(&dominators) {
        match visit {
            Visit::Enter(block) => {
                scopes.push((sweep.editor.scope(), sweep.learned.len()));
                sweep.visit(&dominators, block);
            }
            Visit::Leave => {
                let (scope, learned) = scopes.pop().expect("a block is left after it is entered");
                sweep.editor.leave(scope);
                for condition in sweep.learned.drain(learned..) {
                    sweep.truths.remove(&condition);
                }
            }
        }
    }
}

struct Sweep<'f> {
    editor: Editor<'f>,
    substitution: Substitution,
    visited: EntitySet<Block>,
    /// The edges into each block that survive, as their source and position.
    live_edges: SecondaryMap<Block, Vec<(Block, usize)>>,
    /// The conditions that the branches above this block have decided.
    truths: FxHashMap<Value, Value>,
    learned: Vec<Value>,
}

impl Sweep<'_> {
    fn visit(&mut self, dominators: &Dominators, block: Block) {
        let predecessors = dominators.predecessors(block);
        let is_waiting = |&from: &Block| !self.visited.contains(from);
        let is_complete = !predecessors.iter().any(is_waiting);
        let may_be_entered = predecessors.iter().any(|from| is_waiting(from) && !dominators.dominates(block, *from));
        self.visited.insert(block);
        let incoming = std::mem::take(&mut self.live_edges[block]);
        if block != Function::ENTRY && incoming.is_empty() && !may_be_entered {
            let data = &mut self.editor.function[block];
            (data.insts, data.terminator) = Default::default();
            return;
        }
        if is_complete && !incoming.is_empty() {
            self.learn_from(dominators, block, &incoming);
        }
        self.editor.descend_to(block);
        for inst in std::mem::take(&mut self.editor.function[block].insts) {
            for index in 0..self.editor.function[inst].args.len() {
                self.editor.function[inst].args[index] = self.current(self.editor.function[inst].args[index]);
            }
            let placed = self.editor.place(inst);
            self.substitution.replace(inst, placed);
        }
        let mut terminator = std::mem::take(&mut self.editor.function[block].terminator);
        terminator.map_uses(|value| self.current(value));
        self.editor.terminate(terminator);
        for (position, to) in self.editor.function.successors(block).enumerate() {
            self.live_edges[to].push((block, position));
        }
    }

    fn current(&mut self, value: Value) -> Value {
        let value = self.substitution.resolve(value);
        if self.editor.ty(value) == Type::BOOL { self.truths.get(&value).copied().unwrap_or(value) } else { value }
    }

    fn learn_from(&mut self, dominators: &Dominators, block: Block, incoming: &[(Block, usize)]) {
        let function = &*self.editor.function;
        for (index, &param) in function[block].params.iter().enumerate() {
            let mut args = incoming.iter().map(|&(from, at)| function[from].terminator.edges()[at].args[index]);
            if let Some(only) = args.next().filter(|&first| args.all(|arg| arg == first)) {
                self.substitution.replace(param, only);
            }
        }
        if let &[(from, position)] = incoming
            && let Terminator::Branch(condition, _) = function[from].terminator
            && dominators.parent(block) == Some(from)
        {
            self.learn(condition, position == 0, 3);
        }
    }

    fn learn(&mut self, condition: Value, truth: bool, depth: u32) {
        let constant = self.editor.constant(Type::BOOL, truth.into());
        if self.truths.insert(condition, constant).is_none() {
            self.learned.push(condition);
        }
        let inst = self.editor.function[condition].clone();
        if depth > 0 && inst.op == Op::Binary(if truth { Binary::And } else { Binary::Or }) {
            for part in inst.args {
                self.learn(part, truth, depth - 1);
            }
        }
    }
}
