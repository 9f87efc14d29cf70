//! Operators on atomic types. OpenCL C has none, so each gets a warning, and the meaning that it has in C11.

use davit_ir::{Binary, Space};

use super::tree::{Kind, Node, Operation, Place, Stmt, Update};
use super::types::Type;
use super::{Checked, Checker};
use crate::source::Span;

impl<'t> Checker<'t> {
    /// Warns of an operator on an atomic object, and says whether other work-items may be using that object.
    pub(super) fn needs_atomic_access(&mut self, place: &Place<'t>, span: Span) -> bool {
        let qualifiers = place.object.qualifiers;
        if !qualifiers.is_atomic || self.frame.is_none() {
            return false;
        }
        self.warn(span, "OpenCL C reaches atomic types only through the atomic functions; this access is made atomic");
        !matches!(qualifiers.space(), Space::Private | Space::Constant)
    }

    fn pointer_at(&self, place: &Place<'t>) -> Node<'t> {
        self.converted(place.address, self.pointer_to(place.object))
    }

    pub(super) fn atomic_read(&mut self, place: &Place<'t>, span: Span) -> Checked<Node<'t>> {
        self.call_builtin("atomic_load", &[self.pointer_at(place)], span)
    }

    pub(super) fn atomic_assignment(&mut self, place: &Place<'t>, value: Node<'t>, span: Span) -> Checked<Node<'t>> {
        let (first, again) = self.twice(value, span)?;
        let store = self.call_builtin("atomic_store", &[self.pointer_at(place), first], span)?;
        Ok(self.node(value.ty, Kind::Comma(store, again)))
    }

    pub(super) fn atomic_operation(&mut self, update: &Update<'t>, span: Span) -> Checked<Node<'t>> {
        let ty = update.place.ty();
        // These operations give the same low bits in an integer of any width.
        let needs_no_conversion = update.via == ty || update.via.is_integer();
        let (Operation::Plain(op) | Operation::Contracted(op)) = update.operation else {
            unreachable!("no atomic type is a pointer")
        };
        let function = match op.wrapping() {
            _ if !needs_no_conversion => return self.compare_exchange_loop(update, span),
            Binary::Add | Binary::FAdd => "atomic_fetch_add",
            Binary::Sub | Binary::FSub => "atomic_fetch_sub",
            Binary::And => "atomic_fetch_and",
            Binary::Or => "atomic_fetch_or",
            Binary::Xor => "atomic_fetch_xor",
            _ => return self.compare_exchange_loop(update, span),
        };
        let (first, again) = self.twice(self.converted(update.operand, ty), span)?;
        let old = self.call_builtin(function, &[self.pointer_at(&update.place), first], span)?;
        Ok(if update.gives_old_value { old } else { self.plain(op.wrapping(), old, again) })
    }

    fn compare_exchange_loop(&mut self, update: &Update<'t>, span: Span) -> Checked<Node<'t>> {
        let Update { ref place, operation, via, operand, gives_old_value } = *update;
        let ty = place.ty();
        let (first_operand, operand) = self.twice(operand, span)?;
        let (first_pointer, pointer) = self.twice(self.pointer_at(place), span)?;
        let (old, new) = (self.unnamed_local(ty, span)?, self.unnamed_local(ty, span)?);
        let [old_value, new_value] = [old, new].map(|place| self.node(ty, Kind::Load(place)));
        let seen = self.call_builtin("atomic_load", &[first_pointer], span)?;
        let result = self.node(via, Kind::Binary(operation, self.converted(old_value, via), operand));
        let exchange = [pointer, self.pointer_at(old), new_value];
        let succeeds = self.call_builtin("atomic_compare_exchange_strong", &exchange, span)?;
        let [retry, done] = self.frame(span)?.new_labels();
        let statements = [
            Stmt::Eval(first_operand),
            Stmt::Eval(self.node(ty, Kind::Store(old, seen))),
            Stmt::Label(retry),
            Stmt::Eval(self.node(ty, Kind::Store(new, self.converted(result, ty)))),
            Stmt::Branch(self.converted(succeeds, Type::BOOL), done, retry),
            Stmt::Label(done),
        ];
        Ok(self
            .node(ty, Kind::Statements(self.slice(&statements), if gives_old_value { old_value } else { new_value })))
    }
}
