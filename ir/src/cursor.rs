//! The plain builder, which appends exactly what it is given.

use crate::{Block, Builder, Edge, Function, Op, Terminator, Type, Value};

pub struct Cursor<'f> {
    pub function: &'f mut Function,
    /// Instructions go at the end of this block.
    pub block: Block,
}

impl<'f> Cursor<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block }
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(to, args)));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }
}

impl Builder for Cursor<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn function_mut(&mut self) -> &mut Function {
        self.function
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_value(op, ty, args);
        self.function[self.block].insts.push(value);
        value
    }
}
