//! Statements, which become a flat list of labels and jumps.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::tree::{Body, Function, Kind, Label, Node, Stmt};
use super::types::{Element, Type};
use super::{Checked, Checker};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, Name, SpecifierKind, StmtKind};
use crate::token::Symbol;

/// The state of the function being defined.
pub struct Frame<'t> {
    pub body: Body<'t>,
    pub name: &'t str,
    pub is_kernel: bool,
    /// Whether `FP_CONTRACT` is on.
    pub contract: bool,
    result: Type<'t>,
    label_count: usize,
    /// Each named label, with where it is defined once it is.
    labels: FxHashMap<Symbol, (Label, Option<(Span, Region)>)>,
    gotos: Vec<(Name, Region)>,
    targets: Targets,
    switch: Option<Switch>,
    region: Region,
    /// For each statement expression, the region around it.
    outer_regions: Vec<Region>,
}

/// The innermost statement expression, which no jump may enter.
type Region = Option<usize>;

#[derive(Clone, Copy, Default)]
struct Targets {
    on_break: Option<Label>,
    on_continue: Option<Label>,
}

struct Switch {
    element: Element,
    cases: BTreeMap<u64, (Label, Span)>,
    default: Option<Label>,
}

impl<'t> Frame<'t> {
    pub fn new(function: &Function<'t>, contract: bool) -> Self {
        Self {
            body: Body::default(),
            name: function.name,
            is_kernel: function.kernel.is_some(),
            contract,
            result: function.signature.result,
            label_count: 0,
            labels: FxHashMap::default(),
            gotos: Vec::new(),
            targets: Targets::default(),
            switch: None,
            region: None,
            outer_regions: Vec::new(),
        }
    }

    fn new_labels<const N: usize>(&mut self) -> [Label; N] {
        self.label_count += N;
        std::array::from_fn(|index| Label::new(self.label_count - N + index))
    }

    fn named_label(&mut self, name: Symbol) -> &mut (Label, Option<(Span, Region)>) {
        let [fresh] = self.new_labels();
        self.labels.entry(name).or_insert((fresh, None))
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
        if !self.session.diagnostics.should_stop() {
            _ = self.nested(statement.span, |this| this.statement_kind(statement));
        }
    }

    fn statement_kind(&mut self, &ast::Stmt { kind, span }: &ast::Stmt) -> Checked<()> {
        match kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.discarded(expr).map(|node| self.emit(Stmt::Eval(node)))?,
            StmtKind::Declaration(declaration) => self.declaration(declaration),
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
            StmtKind::Goto(name) => {
                let frame = self.frame(span)?;
                frame.gotos.push((name, frame.region));
                let label = frame.named_label(name.symbol).0;
                self.emit(Stmt::Jump(label));
            }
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
    fn branch(&mut self, condition: &ast::Expr, yes: Label, no: Label) {
        if let Ok(condition) = self.condition(condition) {
            self.emit(Stmt::Branch(condition, yes, no));
        }
    }

    fn if_statement(&mut self, condition: &ast::Expr, yes: &ast::Stmt, no: Option<&ast::Stmt>) -> Checked<()> {
        let [on_true, on_false, end] = self.frame(condition.span)?.new_labels();
        self.branch(condition, on_true, if no.is_some() { on_false } else { end });
        self.emit(Stmt::Label(on_true));
        self.statement(yes);
        if let Some(no) = no {
            self.emit(Stmt::Jump(end));
            self.emit(Stmt::Label(on_false));
            self.statement(no);
        }
        self.emit(Stmt::Label(end));
        Ok(())
    }

    fn for_statement(&mut self, head: &ast::Loop, body: &ast::Stmt, span: Span) -> Checked<()> {
        let [test, start, next, end] = self.frame(span)?.new_labels();
        self.statements(head.start.as_slice());
        self.emit(Stmt::Label(test));
        if let Some(condition) = head.condition {
            self.branch(condition, start, end);
            self.emit(Stmt::Label(start));
        }
        let step = head.step.map(|step| self.discarded(step));
        self.enclosed(body, Targets { on_break: Some(end), on_continue: Some(next) })?;
        self.emit(Stmt::Label(next));
        if let Some(step) = step {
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
        self.branch(condition, start, end);
        self.emit(Stmt::Label(end));
        Ok(())
    }

    fn enclosed(&mut self, body: &ast::Stmt, targets: Targets) -> Checked<()> {
        let outer = std::mem::replace(&mut self.frame(body.span)?.targets, targets);
        self.statement(body);
        self.frame(body.span)?.targets = outer;
        Ok(())
    }

    fn leave(&mut self, span: Span, target: fn(Targets) -> Option<Label>, problem: &str) -> Checked<()> {
        let label = target(self.frame(span)?.targets).ok_or_else(|| self.error(span, problem))?;
        self.emit(Stmt::Jump(label));
        Ok(())
    }

    fn switch_statement(&mut self, value: &ast::Expr, body: &ast::Stmt) -> Checked<()> {
        let span = value.span;
        let value = self.integer_value(value).map(|value| self.promoted(value));
        let element = value.ok().and_then(|value| value.ty.element()).unwrap_or(Element::Long);
        let frame = self.frame(span)?;
        let [end] = frame.new_labels();
        let outer = frame.switch.replace(Switch { element, cases: BTreeMap::new(), default: None });
        let (head, targets) = (frame.body.statements.len(), Targets { on_break: Some(end), ..frame.targets });
        self.emit(Stmt::Jump(end));
        self.enclosed(body, targets)?;
        self.emit(Stmt::Label(end));
        if let Some(Switch { cases, default, .. }) = std::mem::replace(&mut self.frame(span)?.switch, outer) {
            let cases = self.arena.alloc_slice_fill_iter(cases.into_iter().map(|(bits, (label, _))| (bits, label)));
            self.frame(span)?.body.statements[head] = Stmt::Switch(value?, cases, default.unwrap_or(end));
        }
        Ok(())
    }

    /// Places a label for the innermost `switch`.
    fn switch_label(&mut self, span: Span) -> Checked<(Label, &mut Switch)> {
        let [label] = self.frame(span)?.new_labels();
        self.emit(Stmt::Label(label));
        match self.frame {
            Some(Frame { switch: Some(ref mut switch), .. }) => Ok((label, switch)),
            _ => self.fail(span, "this label is not in a switch statement"),
        }
    }

    fn case(&mut self, range: ast::Range, span: Span) -> Checked<()> {
        let (first, last) = self.constant_range(range)?;
        self.count_repeats(last - first, span)?;
        let (label, switch) = self.switch_label(span)?;
        let ones = switch.element.scalar().ones();
        let mut clashes =
            (first..=last).filter_map(|value| Some((value, switch.cases.insert(value as u64 & ones, (label, span))?)));
        if let Some((value, (_, earlier))) = clashes.next() {
            self.error(span, format!("duplicate case value '{value}'"));
            self.note(earlier, "the earlier case is here");
        }
        Ok(())
    }

    pub(super) fn constant_range(&mut self, range: ast::Range) -> Checked<(i128, i128)> {
        let first = self.integer_constant(range.first)?;
        Ok((first, range.last.map_or(Ok(first), |last| self.integer_constant(last))?))
    }

    /// Charges for what a `first ... last` range repeats.
    pub(super) fn count_repeats(&mut self, count: i128, span: Span) -> Checked<()> {
        let total = count.max(0) + i128::from(self.repeated_parts);
        if total > limits::RANGE_ELEMENTS.into() {
            return self.fail(span, format!("'...' ranges cover more than {} elements", limits::RANGE_ELEMENTS));
        }
        self.repeated_parts = total as u64;
        Ok(())
    }

    fn default_label(&mut self, span: Span) -> Checked<()> {
        let (label, switch) = self.switch_label(span)?;
        match switch.default.replace(label) {
            Some(_) => self.fail(span, "multiple default labels in one switch"),
            None => Ok(()),
        }
    }

    fn label(&mut self, name: Name) -> Checked<()> {
        let frame = self.frame(name.span)?;
        let region = frame.region;
        let (label, definition) = frame.named_label(name.symbol);
        let label = *label;
        if let Some((earlier, _)) = definition.replace((name.span, region)) {
            return Err(self.clash("redefinition of label", name, earlier));
        }
        self.emit(Stmt::Label(label));
        Ok(())
    }

    pub(super) fn check_gotos(&mut self) {
        let Some(frame) = self.frame.take() else { return };
        for &(name, from) in &frame.gotos {
            let mut around =
                std::iter::successors(Some(from), |region| region.map(|region| frame.outer_regions[region]));
            match frame.labels[&name.symbol].1 {
                None => _ = self.unknown("use of undeclared label", name),
                Some((_, to)) if around.any(|region| region == to) => {}
                Some(_) => _ = self.error(name.span, "cannot jump into a statement expression"),
            }
        }
        self.frame = Some(frame);
    }

    fn return_statement(&mut self, value: Option<&ast::Expr>, span: Span) -> Checked<()> {
        let Frame { name, result, .. } = *self.frame(span)?;
        let returned = match value.map(|value| self.value(value)).transpose()? {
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
        Ok(())
    }

    /// GNU's `({ … })`, whose value is that of its last statement.
    pub(super) fn statement_expression(&mut self, block: &ast::Block, span: Span) -> Checked<Node<'t>> {
        let frame = self.frame(span)?;
        let (start, region, switch) = (frame.body.statements.len(), frame.region, frame.switch.take());
        frame.region = Some(frame.outer_regions.len());
        frame.outer_regions.push(region);
        let value = self.in_block(block, span, |this| {
            let last = block.statements.iter().rposition(|statement| !matches!(statement.kind, StmtKind::Empty));
            let (before, value) = match last.map(|last| (last, block.statements[last].kind)) {
                Some((last, StmtKind::Expr(value))) => (&block.statements[..last], Some(value)),
                _ => (block.statements, None),
            };
            this.statements(before);
            value.map_or(Ok(this.constant(Type::Void, 0)), |value| this.value(value))
        })?;
        let frame = self.frame(span)?;
        (frame.region, frame.switch) = (region, switch);
        let statements = frame.body.statements.split_off(start);
        value.map(|value| self.node(value.ty, Kind::Statements(self.slice(&statements), value)))
    }
}
