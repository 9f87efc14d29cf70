//! The builder that passes use: it simplifies each instruction, and reuses an equal one if there is one.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use davit_ir::{Block, Builder, Edge, Function, Inst, Op, Terminator, Type, Value, Values};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::rules;

pub struct Editor<'f> {
    pub function: &'f mut Function,
    block: Block,
    /// Pure instructions that dominate the end of `block`, by their hashes. Of two with one hash, the first is kept.
    available: FxHashMap<u64, Value>,
    /// The keys of `available`, oldest first.
    history: Vec<u64>,
}

/// A point to which an editor's knowledge can be rolled back.
#[derive(Clone, Copy)]
pub struct Scope(usize);

impl<'f> Editor<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block, available: FxHashMap::default(), history: Vec::new() }
    }

    pub fn block(&self) -> Block {
        self.block
    }

    /// Continues at the end of any block.
    pub fn move_to(&mut self, block: Block) {
        self.leave(Scope(0));
        self.block = block;
    }

    /// Continues in a block that everything still in scope dominates.
    pub fn descend_to(&mut self, block: Block) {
        self.block = block;
    }

    pub fn scope(&self) -> Scope {
        Scope(self.history.len())
    }

    pub fn leave(&mut self, scope: Scope) {
        for key in self.history.drain(scope.0..) {
            self.available.remove(&key);
        }
    }

    pub fn add_block(&mut self) -> Block {
        let block = self.function.add_block();
        self.function[block].cold = self.function[self.block].cold;
        block
    }

    /// Appends an instruction that is in no block, or gives its replacement.
    pub fn place(&mut self, value: Value) -> Value {
        let Inst { op, ty, args } = self.function[value].clone();
        self.at(self.function.position(value), |editor| editor.append(op, ty, &args, Some(value)))
    }

    fn append(&mut self, op: Op, ty: Type, args: &[Value], existing: Option<Value>) -> Value {
        if let Some(simpler) = rules::simplify(self, op, ty, args) {
            return simpler;
        }
        let entry = op.is_pure().then(|| self.available.entry(numbering_hash(op, ty, args)));
        if let Some(Entry::Occupied(found)) = &entry
            && is_equal(&self.function[*found.get()], op, ty, args)
        {
            return *found.get();
        }
        let value = existing.unwrap_or_else(|| self.function.add_value(op, ty, args));
        self.function[self.block].insts.push(value);
        if let Some(Entry::Vacant(vacant)) = entry {
            self.history.push(*vacant.key());
            vacant.insert(value);
        }
        value
    }

    /// Ends the block, with a plain jump if the outcome is known.
    pub fn terminate(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = rules::simplify_terminator(self.function, terminator);
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(to, args)));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    /// Goes on in a new block if `condition` holds, and leaves by `otherwise` if not.
    pub fn require(&mut self, condition: Value, otherwise: impl Into<Edge>) {
        let next = self.add_block();
        self.branch(condition, next, otherwise);
        self.descend_to(next);
    }

    /// Emits `do { body } while (again)`. The body maps the carried values to `(again, their next values)`, and the
    /// last of those are the result.
    pub fn repeat(&mut self, first: &[Value], body: impl FnOnce(&mut Self, &[Value]) -> (Value, Values)) -> Values {
        let (header, exit) = (self.add_block(), self.add_block());
        let carried: Values = first.iter().map(|&value| self.function.add_param(header, self.ty(value))).collect();
        self.jump(header, first);
        self.descend_to(header);
        let (again, next) = body(self, &carried);
        self.branch(again, Edge::new(header, &next), exit);
        self.descend_to(exit);
        next
    }
}

fn is_commutative(op: Op) -> bool {
    matches!(op, Op::Binary(op) if op.is_commutative())
}

fn numbering_hash(op: Op, ty: Type, args: &[Value]) -> u64 {
    match *args {
        [x, y] if is_commutative(op) => FxBuildHasher.hash_one((op, ty, x.min(y), x.max(y))),
        _ => FxBuildHasher.hash_one((op, ty, args)),
    }
}

fn is_equal(inst: &Inst, op: Op, ty: Type, args: &[Value]) -> bool {
    (inst.op, inst.ty) == (op, ty)
        && (inst.args[..] == *args || is_commutative(op) && inst.args[..] == [args[1], args[0]])
}

impl Builder for Editor<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn function_mut(&mut self) -> &mut Function {
        self.function
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.append(op, ty, args, None)
    }
}
