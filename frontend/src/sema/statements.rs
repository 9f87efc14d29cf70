//! Statements, which become a flat list of labels and jumps.

use cranelift_entity::EntityRef;

use super::labels::Labels;
use super::special::Heap;
use super::switches::Switch;
use super::tree::{Body, Function, Kind, Label, Node, Stmt};
use super::types::Type;
use super::{Checked, Checker};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, SpecifierKind, StmtKind};

/// The state of the function being defined.
pub struct Frame<'t> {
    pub body: Body<'t>,
    pub name: &'t str,
    pub is_kernel: bool,
    /// Whether `FP_CONTRACT` is on.
    pub contract: bool,
    /// Whether it has a `return`, even one that cannot be reached.
    pub returns: bool,
    /// A block literal that names none has none until its first `return`.
    pub result: Option<Type<'t>>,
    label_count: usize,
    pub labels: Labels,
    /// How many labels and cases have been placed, through which a jump can enter other statements.
    pub entries: usize,
    pub targets: Targets,
    pub switch: Option<Switch>,
    /// Where `alloca` takes memory from, once it has been used.
    pub heap: Option<Heap<'t>>,
}

#[derive(Clone, Copy, Default)]
pub struct Targets {
    pub on_break: Option<Label>,
    pub on_continue: Option<Label>,
}

impl<'t> Frame<'t> {
    pub fn new(function: &Function<'t>, contract: bool) -> Self {
        Self {
            body: Body::default(),
            name: function.name,
            is_kernel: function.kernel.is_some(),
            contract,
            returns: false,
            result: Some(function.signature.result),
            label_count: 0,
            labels: Labels::default(),
            entries: 0,
            targets: Targets::default(),
            switch: None,
            heap: None,
        }
    }

    pub fn new_labels<const N: usize>(&mut self) -> [Label; N] {
        self.label_count += N;
        std::array::from_fn(|index| Label::new(self.label_count - N + index))
    }
}

impl<'t> Checker<'t> {
    pub(super) fn frame(&mut self, span: Span) -> Checked<&mut Frame<'t>> {
        match self.frame {
            Some(ref mut frame) => Ok(frame),
            None => self.fail(span, "this expression is not allowed outside a function"),
        }
    }

    pub(super) fn emit(&mut self, statement: Stmt<'t>) {
        if let Some(frame) = &mut self.frame {
            frame.body.statements.push(statement);
        }
    }

    pub(super) fn statements(&mut self, statements: &[ast::Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &ast::Stmt) {
        let is_block = matches!(statement.kind, StmtKind::If(..) | StmtKind::DoWhile(..) | StmtKind::Switch(..));
        self.statement_in(statement, is_block);
    }

    /// In C99 a statement with a body is a block, and so is the body. An expression can define a tag or an enumerator.
    fn statement_in(&mut self, statement: &ast::Stmt, is_block: bool) {
        let is_block = is_block && !self.session.language.is_legacy;
        if is_block {
            self.scopes.enter();
        }
        if !self.session.diagnostics.should_stop() {
            _ = self.nested(statement.span, |this| this.statement_kind(statement));
        }
        if is_block {
            self.scopes.leave();
        }
    }

    fn statement_kind(&mut self, &ast::Stmt { kind, span }: &ast::Stmt) -> Checked<()> {
        use StmtKind::{Break, Continue, Declaration, Expr, Goto, If, Return, Switch};
        if matches!(kind, Expr(_) | Declaration(_) | If(..) | Switch(..) | Goto(_) | Break | Continue | Return(_)) {
            self.mark(span);
        }
        match kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.discarded(expr).map(|node| self.emit(Stmt::Eval(node)))?,
            StmtKind::Declaration(declaration) => {
                self.declaration(declaration);
                self.drop_idle_mark();
            }
            StmtKind::Block(block) => self.in_block(block, span, |this| this.statements(block.statements))?,
            StmtKind::Labelled(pair) => self.statements(pair),
            StmtKind::Attributed(specifiers, inner) => {
                if let Some(word) = specifiers.iter().find(|word| !matches!(word.kind, SpecifierKind::Attributes(_))) {
                    self.error(word.span, "expected a type");
                }
                self.statement(inner);
            }
            StmtKind::If(condition, yes, no) => self.if_statement(condition, yes, no)?,
            StmtKind::Loop(head, body) => self.scoped(|this| this.for_statement(head, body, span))?,
            StmtKind::DoWhile(body, condition) => self.do_statement(body, condition)?,
            StmtKind::Switch(value, body) => self.switch_statement(value, body)?,
            StmtKind::Label(name) => self.label(name)?,
            StmtKind::Case(range) => self.case(range, span)?,
            StmtKind::Default => self.default_label(span)?,
            StmtKind::LocalLabels(names) => self.local_labels(names)?,
            StmtKind::Goto(name) => self.goto(name)?,
            StmtKind::Asm(asm) => self.asm_statement(asm, span)?,
            StmtKind::Break => self.leave(span, |targets| targets.on_break, "'break' is not in a loop or switch")?,
            StmtKind::Continue => self.leave(span, |targets| targets.on_continue, "'continue' is not in a loop")?,
            StmtKind::Return(value) => self.return_statement(value, span)?,
        }
        Ok(())
    }

    fn in_block<T>(&mut self, block: &ast::Block, span: Span, check: impl FnOnce(&mut Self) -> T) -> Checked<T> {
        let outer = std::mem::replace(&mut self.frame(span)?.contract, block.contract);
        let result = self.scoped(check);
        self.frame(span)?.contract = outer;
        Ok(result)
    }

    /// Branches on a condition. An error in it does not stop the rest of the statement from being checked.
    /// Gives the condition's value, if that is known.
    fn branch(&mut self, condition: &ast::Expr, yes: Label, no: Label) -> Option<bool> {
        let condition = self.condition(condition).map(|truth| self.settled(truth)).ok()?;
        self.emit(Stmt::Branch(condition, yes, no));
        if let Kind::Const(truth) = condition.kind { Some(truth != 0) } else { None }
    }

    /// One arm of an `if`. If it `is_dead` and has no label, it is only checked, and its calls count for nothing.
    fn arm(&mut self, arm: &ast::Stmt, is_dead: bool) -> Checked<()> {
        let frame = self.frame(arm.span)?;
        let (statements, calls, entries) = (frame.body.statements.len(), frame.body.calls.len(), frame.entries);
        self.statement_in(arm, true);
        let frame = self.frame(arm.span)?;
        if is_dead && frame.entries == entries {
            frame.body.statements.truncate(statements);
            frame.body.calls.truncate(calls);
        }
        Ok(())
    }

    fn if_statement(&mut self, condition: &ast::Expr, yes: &ast::Stmt, no: Option<&ast::Stmt>) -> Checked<()> {
        let [on_true, on_false, end] = self.frame(condition.span)?.new_labels();
        let known = self.branch(condition, on_true, if no.is_some() { on_false } else { end });
        self.emit(Stmt::Label(on_true));
        self.arm(yes, known == Some(false))?;
        if let Some(no) = no {
            self.emit(Stmt::Jump(end));
            self.emit(Stmt::Label(on_false));
            self.arm(no, known == Some(true))?;
        }
        self.emit(Stmt::Label(end));
        Ok(())
    }

    fn for_statement(&mut self, head: &ast::Loop, body: &ast::Stmt, span: Span) -> Checked<()> {
        let [test, start, next, end] = self.frame(span)?.new_labels();
        self.statements(head.start.as_slice());
        self.emit(Stmt::Label(test));
        if let Some(condition) = head.condition {
            self.mark(condition.span);
            self.branch(condition, start, end);
            self.emit(Stmt::Label(start));
        }
        let step = head.step.map(|step| self.discarded(step));
        self.enclosed(body, Targets { on_break: Some(end), on_continue: Some(next) })?;
        self.emit(Stmt::Label(next));
        if let Some((step, syntax)) = step.zip(head.step) {
            self.mark(syntax.span);
            self.emit(Stmt::Eval(step?));
        }
        self.emit(Stmt::Jump(test));
        self.emit(Stmt::Label(end));
        Ok(())
    }

    fn do_statement(&mut self, body: &ast::Stmt, condition: &ast::Expr) -> Checked<()> {
        let [start, next, end] = self.frame(body.span)?.new_labels();
        self.emit(Stmt::Label(start));
        self.enclosed(body, Targets { on_break: Some(end), on_continue: Some(next) })?;
        self.emit(Stmt::Label(next));
        self.mark(condition.span);
        self.branch(condition, start, end);
        self.emit(Stmt::Label(end));
        Ok(())
    }

    pub(super) fn enclosed(&mut self, body: &ast::Stmt, targets: Targets) -> Checked<()> {
        let outer = std::mem::replace(&mut self.frame(body.span)?.targets, targets);
        self.statement_in(body, true);
        self.frame(body.span)?.targets = outer;
        Ok(())
    }

    fn leave(&mut self, span: Span, target: fn(Targets) -> Option<Label>, problem: &str) -> Checked<()> {
        let label = target(self.frame(span)?.targets).ok_or_else(|| self.error(span, problem))?;
        self.emit(Stmt::Jump(label));
        Ok(())
    }

    pub(super) fn constant_range(&mut self, range: ast::Range) -> Checked<(i128, i128)> {
        let first = self.integer_constant(range.first)?;
        Ok((first, range.last.map_or(Ok(first), |last| self.integer_constant(last))?))
    }

    /// Charges for what a `first ... last` range repeats.
    pub(super) fn count_repeats(&mut self, count: i128, span: Span) -> Checked<()> {
        let total = count.max(0).saturating_add(self.repeated_parts.into());
        if total > limits::RANGE_ELEMENTS.into() {
            return self.fail(span, format!("'...' ranges cover more than {} elements", limits::RANGE_ELEMENTS));
        }
        self.repeated_parts = total as u64;
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&ast::Expr>, span: Span) -> Checked<()> {
        let given = value.map(|value| self.value(value)).transpose()?;
        let frame = self.frame(span)?;
        let (name, result) = (frame.name, *frame.result.get_or_insert(given.map_or(Type::Void, |node| node.ty)));
        let returned = match given {
            None if result == Type::Void => None,
            None => return self.fail(span, format!("non-void function '{name}' should return a value")),
            Some(node) if result != Type::Void => {
                Some(self.assigned(node, result, value.map_or(span, |value| value.span))?)
            }
            Some(node) if node.ty == Type::Void => {
                self.emit(Stmt::Eval(node));
                None
            }
            Some(_) => return self.fail(span, format!("void function '{name}' should not return a value")),
        };
        self.emit(Stmt::Return(returned));
        self.frame(span)?.returns = true;
        Ok(())
    }

    /// GNU's `({ … })`, whose value is that of its last statement.
    pub(super) fn statement_expression(&mut self, block: &ast::Block, span: Span) -> Checked<Node<'t>> {
        let frame = self.frame(span)?;
        let (start, switch) = (frame.body.statements.len(), frame.switch.take());
        frame.labels.enter_region();
        let value = self.in_block(block, span, |this| {
            let last = block.statements.iter().rposition(|statement| !matches!(statement.kind, StmtKind::Empty));
            let (before, value) = match last.map(|last| (last, block.statements[last].kind)) {
                Some((last, StmtKind::Expr(value))) => (&block.statements[..last], Some(value)),
                _ => (block.statements, None),
            };
            this.statements(before);
            value.map_or(Ok(this.constant(Type::Void, 0)), |value| this.exact_value(value))
        })?;
        let frame = self.frame(span)?;
        frame.labels.leave_region();
        frame.switch = switch;
        let statements = frame.body.statements.split_off(start);
        value.map(|value| self.node(value.ty, Kind::Statements(self.slice(&statements), value)))
    }
}
