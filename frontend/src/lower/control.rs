//! Statements, and expressions that branch.

use davit_ir::{self as ir, Binary, Block, Builder, Edge, Space, Terminator, Value};

use super::Lowerer;
use super::memory::{self, Object};
use crate::sema::tree::{Kind, Label, Node, Stmt};
use crate::sema::types::Type;

/// Operands that cost no more than this together are evaluated without a branch.
const MOST_SPECULATED: u8 = 24;

impl<'t> Lowerer<'_, '_, 't> {
    fn is_cheap(&self, yes: Node, no: Node) -> bool {
        yes.cost.saturating_add(no.cost) <= MOST_SPECULATED && !self.is_literal()
    }

    fn block(&mut self, label: Label) -> Block {
        *self.blocks[label].get_or_insert_with(|| self.cursor.function.add_block())
    }

    fn new_blocks<const N: usize>(&mut self) -> [Block; N] {
        std::array::from_fn(|_| self.cursor.function.add_block())
    }

    fn move_to(&mut self, block: Block) {
        (self.cursor.block, self.is_terminated) = (block, false);
    }

    /// Gives code that nothing reaches a block to go in.
    pub(super) fn reopen(&mut self) {
        if self.is_terminated {
            let [block] = self.new_blocks();
            self.move_to(block);
        }
    }

    pub(super) fn terminate(&mut self, terminator: Terminator) {
        if !std::mem::replace(&mut self.is_terminated, true) {
            self.cursor.terminate(terminator);
        }
    }

    fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(to, args)));
    }

    pub(super) fn statements(&mut self, statements: &[Stmt<'t>]) {
        for &statement in statements {
            if !matches!(statement, Stmt::Label(_) | Stmt::Jump(_)) {
                self.reopen();
            }
            match statement {
                Stmt::Eval(node) => self.discard(node),
                Stmt::Label(label) | Stmt::Jump(label) => {
                    let block = self.block(label);
                    self.jump(block, &[]);
                    if let Stmt::Label(_) = statement {
                        self.move_to(block);
                    }
                }
                Stmt::Branch(condition, yes, no) => {
                    let (yes, no) = (self.block(yes), self.block(no));
                    self.branch(condition, yes, no);
                }
                Stmt::Switch(value, cases, default) => {
                    let on = self.value(value);
                    let edges = cases
                        .iter()
                        .map(|case| case.1)
                        .chain([default])
                        .map(|label| self.block(label).into())
                        .collect();
                    self.terminate(Terminator::Switch { on, cases: cases.iter().map(|case| case.0).collect(), edges });
                }
                Stmt::Return(value) => self.return_statement(value),
                Stmt::Mark(span, block) => self.mark_statement(span, block),
            }
        }
    }

    fn return_statement(&mut self, value: Option<Node<'t>>) {
        let result = match (value, self.result_pointer) {
            (Some(value), Some(pointer)) => {
                self.put(value, pointer);
                None
            }
            _ => value.map(|value| self.value(value)),
        };
        self.terminate(Terminator::Return(result));
    }

    pub(super) fn fall_off_end(&mut self) {
        let ty = self.cursor.function.result;
        let result = (!ty.is_void()).then(|| self.cursor.constant(ty, 0));
        self.terminate(Terminator::Return(result));
    }

    fn branch(&mut self, condition: Node<'t>, yes: Block, no: Block) {
        match condition.kind {
            Kind::Const(bits) => self.jump(if bits != 0 { yes } else { no }, &[]),
            Kind::Conditional(test, first, second) if !self.is_cheap(first, second) => {
                let starts = [first, second].map(|arm| match arm.kind {
                    Kind::Const(bits) => [no, yes][bits as usize],
                    _ => self.cursor.function.add_block(),
                });
                self.branch(test, starts[0], starts[1]);
                for (arm, start) in
                    [first, second].into_iter().zip(starts).filter(|(arm, _)| !matches!(arm.kind, Kind::Const(_)))
                {
                    self.move_to(start);
                    self.branch(arm, yes, no);
                }
            }
            _ => {
                let condition = self.value(condition);
                self.terminate(Terminator::Branch(condition, [yes.into(), no.into()]));
            }
        }
    }

    /// Runs one of two operands, and gives the value that `arm` makes of it.
    fn either(
        &mut self,
        test: Node<'t>,
        arms: [Node<'t>; 2],
        ty: ir::Type,
        arm: impl Fn(&mut Self, Node<'t>) -> Value,
    ) -> Value {
        let [yes, no, end] = self.new_blocks();
        self.branch(test, yes, no);
        for (node, start) in arms.into_iter().zip([yes, no]) {
            self.move_to(start);
            let value = arm(self, node);
            self.jump(end, &[value][..usize::from(!ty.is_void())]);
        }
        self.move_to(end);
        if ty.is_void() { self.nothing() } else { self.cursor.function.add_param(end, ty) }
    }

    pub(super) fn conditional(&mut self, ty: Type<'t>, test: Node<'t>, yes: Node<'t>, no: Node<'t>) -> Value {
        if !test.ty.is_vector() && (ty == Type::Void || !self.is_cheap(yes, no)) {
            return self.either(test, [yes, no], ty.lowered(), Self::value);
        }
        let [condition, x, y] = [test, yes, no].map(|node| self.value(node));
        match (ty == Type::BOOL, yes.kind, no.kind) {
            (true, _, Kind::Const(0)) => self.cursor.binary(Binary::And, condition, x),
            (true, Kind::Const(1), _) => self.cursor.binary(Binary::Or, condition, y),
            _ => self.cursor.select(condition, x, y),
        }
    }

    pub(super) fn conditional_aggregate(&mut self, test: Node<'t>, yes: Node<'t>, no: Node<'t>) -> Object {
        let result = memory::temporary(&mut self.cursor, yes.ty);
        self.either(test, [yes, no], ir::Type::VOID, |this, arm| {
            this.put(arm, result);
            result
        });
        (result, Space::Private)
    }
}
