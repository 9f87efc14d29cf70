//! `switch`, and its cases.

use std::collections::BTreeMap;

use super::statements::{Frame, Targets};
use super::tree::{Kind, Label, Node, Stmt};
use super::types::{Element, Type};
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast;

pub struct Switch {
    element: Element,
    /// By the bits of their values.
    cases: BTreeMap<u128, (Label, Span)>,
    default: Option<Label>,
}

impl<'t> Checker<'t> {
    pub(super) fn switch_statement(&mut self, value: &ast::Expr, body: &ast::Stmt) -> Checked<()> {
        let span = value.span;
        let value = self.integer_value(value).map(|value| self.promoted(value));
        let element = value.ok().and_then(|value| value.ty.element()).unwrap_or(Element::Long);
        let frame = self.frame(span)?;
        let [end] = frame.new_labels();
        let outer = frame.switch.replace(Switch { element, cases: BTreeMap::new(), default: None });
        let (head, targets) = (frame.body.statements.len(), Targets { on_break: Some(end), ..frame.targets });
        self.emit(Stmt::Jump(end));
        self.enclosed(body, targets)?;
        if let Some(Switch { cases, default, .. }) = std::mem::replace(&mut self.frame(span)?.switch, outer) {
            let cases: Vec<_> = cases.into_iter().map(|(bits, (label, _))| (bits, label)).collect();
            let default = default.unwrap_or(end);
            self.frame(span)?.body.statements[head] = if element.is_wide() {
                self.emit(Stmt::Jump(end));
                self.wide_dispatch(value?, &cases, default, span)?
            } else {
                self.dispatch(value?, &cases, default)
            };
        }
        self.emit(Stmt::Label(end));
        Ok(())
    }

    /// Chooses by the low words of the cases.
    fn dispatch(&self, value: Node<'t>, cases: &[(u128, Label)], default: Label) -> Stmt<'t> {
        let cases = self.arena.alloc_slice_fill_iter(cases.iter().map(|&(bits, label)| (bits as u64, label)));
        Stmt::Switch(value, cases, default)
    }

    /// Emits a choice by the low word for each high word that the cases have, and gives the choice among those.
    fn wide_dispatch(
        &mut self,
        value: Node<'t>,
        cases: &[(u128, Label)],
        default: Label,
        span: Span,
    ) -> Checked<Stmt<'t>> {
        let (first, again) = self.twice(value, span)?;
        let [low, high] = [(again, &[0]), (first, &[1])].map(|(value, lane)| {
            let words = self.node(Type::Number(Element::ULong, 2), Kind::Reinterpret(value));
            self.node(Type::SIZE, Kind::Swizzle(words, lane))
        });
        let mut groups = Vec::new();
        for group in cases.chunk_by(|a, b| a.0 >> 64 == b.0 >> 64) {
            let [label] = self.frame(span)?.new_labels();
            groups.push((group[0].0 >> 64, label));
            self.emit(Stmt::Label(label));
            self.emit(self.dispatch(low, group, default));
        }
        Ok(self.dispatch(high, &groups, default))
    }

    /// Places a label for the innermost `switch`.
    fn switch_label(&mut self, span: Span) -> Checked<(Label, &mut Switch)> {
        let frame = self.frame(span)?;
        let [label] = frame.new_labels();
        frame.entries += 1;
        self.emit(Stmt::Label(label));
        match self.frame {
            Some(Frame { switch: Some(ref mut switch), .. }) => Ok((label, switch)),
            _ => self.fail(span, "this label is not in a switch statement"),
        }
    }

    pub(super) fn case(&mut self, range: ast::Range, span: Span) -> Checked<()> {
        let (first, last) = self.constant_range(range)?;
        let is_unsigned = self.frame(span)?.switch.as_ref().is_some_and(|switch| switch.element == Element::ULongLong);
        let is_empty = if is_unsigned { (last as u128) < first as u128 } else { last < first };
        let extra = if is_empty { -1 } else { i128::try_from(last.wrapping_sub(first) as u128).unwrap_or(i128::MAX) };
        self.count_repeats(extra, span)?;
        let (label, switch) = self.switch_label(span)?;
        let ones = u128::MAX >> (128 - 8 * switch.element.bytes());
        let values = (0..=extra).map(|step| first.wrapping_add(step));
        let mut clashes =
            values.filter_map(|value| Some((value, switch.cases.insert(value as u128 & ones, (label, span))?)));
        if let Some((value, (_, earlier))) = clashes.next() {
            self.error(span, format!("duplicate case value '{value}'"));
            self.note(earlier, "the earlier case is here");
        }
        Ok(())
    }

    pub(super) fn default_label(&mut self, span: Span) -> Checked<()> {
        let (label, switch) = self.switch_label(span)?;
        match switch.default.replace(label) {
            Some(_) => self.fail(span, "multiple default labels in one switch"),
            None => Ok(()),
        }
    }
}
