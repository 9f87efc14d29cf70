//! Notes statements, blocks and variables, for a program that is to be stepped through.

use davit_ir::debug::Level;

use super::Checker;
use super::tree::{Kind, Outline, Stmt, Variable};
use super::types::Type;
use crate::source::Span;
use crate::syntax::ast::Name;

impl<'t> Checker<'t> {
    fn has_steps(&self) -> bool {
        self.session.debug_level() == Level::Steps && !self.in_library()
    }

    fn outline(&mut self) -> Option<&mut Outline<'t>> {
        self.has_steps().then_some(&mut self.frame.as_mut()?.body.outline)
    }

    pub(super) fn enter_block(&mut self) {
        if let Some(outline) = self.outline() {
            outline.parents.push(outline.current);
            outline.current = outline.parents.len() - 1;
        }
    }

    pub(super) fn leave_block(&mut self) {
        if let Some(outline) = self.outline() {
            outline.current = outline.parents.get(outline.current).copied().unwrap_or(0);
        }
    }

    pub(super) fn mark(&mut self, span: Span) {
        if let Some(block) = self.outline().map(|outline| outline.current) {
            self.emit(Stmt::Mark(span, block));
        }
    }

    /// Takes back the mark of a declaration that turned out to do nothing.
    pub(super) fn drop_idle_mark(&mut self) {
        self.frame.as_mut().and_then(|frame| frame.body.statements.pop_if(|last| matches!(last, Stmt::Mark(..))));
    }

    pub(super) fn note_variable(&mut self, Name { symbol: name, span }: Name, address: Kind<'t>, ty: Type<'t>) {
        let (variable, has_steps) = (Variable { name, span, block: 0, address, ty }, self.has_steps());
        match (self.outline(), address) {
            (Some(outline), _) => outline.variables.push(Variable { block: outline.current, ..variable }),
            (None, Kind::Global(global)) if has_steps => _ = self.program.variables.insert(global, variable),
            (None, _) => {}
        }
    }
}
