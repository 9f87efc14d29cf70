//! Named labels, and `goto`.

use rustc_hash::FxHashMap;

use super::tree::{Label, Stmt};
use super::{Checked, Checker};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::Name;

/// Those of one function.
#[derive(Default)]
pub struct Labels {
    /// The names that no `__label__` confines to a block.
    named: FxHashMap<Symbol, Label>,
    definitions: FxHashMap<Label, (Span, Region)>,
    gotos: Vec<(Name, Label, Region)>,
    region: Region,
    /// For each statement expression, the region around it.
    outer_regions: Vec<Region>,
}

/// The innermost statement expression, which no jump may enter.
type Region = Option<usize>;

impl Labels {
    pub fn enter_region(&mut self) {
        let outer = self.region.replace(self.outer_regions.len());
        self.outer_regions.push(outer);
    }

    pub fn leave_region(&mut self) {
        self.region = self.region.and_then(|region| self.outer_regions[region]);
    }
}

impl Checker<'_> {
    pub(super) fn local_labels(&mut self, names: &[Name]) -> Checked<()> {
        for name in names {
            let [label] = self.frame(name.span)?.new_labels();
            self.scopes.labels.bind(name.symbol, name.span, label);
        }
        Ok(())
    }

    fn named_label(&mut self, name: Name) -> Checked<(Label, &mut Labels)> {
        let local = self.scopes.labels.get(name.symbol);
        let frame = self.frame(name.span)?;
        let [fresh] = frame.new_labels();
        Ok((local.unwrap_or_else(|| *frame.labels.named.entry(name.symbol).or_insert(fresh)), &mut frame.labels))
    }

    pub(super) fn label(&mut self, name: Name) -> Checked<()> {
        let (label, labels) = self.named_label(name)?;
        if let Some((earlier, _)) = labels.definitions.insert(label, (name.span, labels.region)) {
            return Err(self.clash("redefinition of label", name, earlier));
        }
        self.frame(name.span)?.entries += 1;
        self.emit(Stmt::Label(label));
        Ok(())
    }

    pub(super) fn goto(&mut self, name: Name) -> Checked<()> {
        let (label, labels) = self.named_label(name)?;
        labels.gotos.push((name, label, labels.region));
        self.emit(Stmt::Jump(label));
        Ok(())
    }

    pub(super) fn check_gotos(&mut self) {
        let Some(labels) = self.frame.as_mut().map(|frame| std::mem::take(&mut frame.labels)) else { return };
        for &(name, label, from) in &labels.gotos {
            let mut around =
                std::iter::successors(Some(from), |region| region.map(|region| labels.outer_regions[region]));
            match labels.definitions.get(&label) {
                None => _ = self.unknown("use of undeclared label", name),
                Some(&(_, to)) if around.any(|region| region == to) => {}
                Some(_) => _ = self.error(name.span, "cannot jump into a statement expression"),
            }
        }
    }
}
