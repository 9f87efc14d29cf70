//! Variables of static storage duration, which are in global or constant memory.

use davit_ir::{GlobalId, Linkage, Space};

use super::attributes::Attributes;
use super::declarators::Declared;
use super::initializers::Given;
use super::tree::Kind;
use super::types::Type;
use super::{Checked, Checker};
use crate::syntax::ast::{Modifier, Name};

impl<'t> Checker<'t> {
    pub(super) fn static_variable(
        &mut self,
        mut declared: Declared<'t>,
        name: Name,
        storage: Option<Modifier>,
        initializer: Option<Given<'_, 't>>,
    ) -> Checked<()> {
        let Attributes { alias, label, .. } = declared.attributes;
        if let Some(&(global, ..)) = alias.and_then(|target| self.externals.get(&target)) {
            return self.bind_object(name, Kind::Global(global), declared.ty);
        }
        let is_extern = storage == Some(Modifier::Extern) || alias.is_some();
        // A label holds for the declarations that follow it too.
        let linked =
            Name { symbol: alias.or(label).or(self.labels.get(&name.symbol).copied()).unwrap_or(name.symbol), ..name };
        let is_external = (self.scopes.is_file_scope() || is_extern) && !self.in_library();
        if is_external && linked.symbol != name.symbol {
            self.labels.insert(name.symbol, linked.symbol);
        }
        let global = self.find_variable(&mut declared, linked, is_external, initializer.is_some())?;
        self.bind_object(name, Kind::Global(global), declared.ty)?;
        // A definition with no initialiser is tentative: the variable is zero unless another has one.
        let parts = match initializer {
            Some(initializer) => Some(self.initialize(name, &mut declared.ty, initializer)?),
            None if is_extern => None,
            None if declared.ty.qualifiers.space() == Space::Constant => {
                return self.fail(name.span, "a variable in the constant address space must be initialised");
            }
            None => (!self.defined.contains(&global)).then(Vec::new),
        };
        if let Some(parts) = parts {
            self.define(global, declared.ty, &parts, name.span)?;
            let is_exported = is_external && storage != Some(Modifier::Static);
            let data = &mut self.program.globals[global];
            data.linkage = match declared.attributes.is_weak || declared.ty.ty == Type::Sampler {
                _ if !is_exported || data.linkage == Linkage::Internal => Linkage::Internal,
                true => Linkage::Weak,
                false => Linkage::Exported,
            };
        }
        for alias in self.take_aliases(name) {
            self.bind_object(alias, Kind::Global(global), declared.ty)?;
        }
        let data = &mut self.program.globals[global];
        data.align = data.align.max(declared.align());
        if is_external {
            data.name = self.session.symbols.text(linked.symbol).into();
            self.externals.insert(linked.symbol, (global, declared.ty, name.span));
        }
        Ok(())
    }

    /// The variable that an earlier declaration made, or else a new one that is not yet defined.
    fn find_variable(
        &mut self,
        declared: &mut Declared<'t>,
        name: Name,
        is_external: bool,
        has_initializer: bool,
    ) -> Checked<GlobalId> {
        let (ty, space) = (declared.ty.ty, declared.ty.qualifiers.space());
        let Some(&(global, earlier, span)) = self.externals.get(&name.symbol).filter(|_| is_external) else {
            let global = self.internal_global(self.arena_text(name.symbol), space, ty, declared.align());
            self.program.globals[global].linkage = Linkage::Imported;
            return Ok(global);
        };
        let (old, new) = (earlier.qualifiers, declared.ty.qualifiers);
        let agrees = old.space == new.space && old.is_read_only() == new.is_read_only();
        declared.ty.ty = composite(earlier.ty, ty)
            .filter(|_| agrees)
            .ok_or_else(|| self.clash("conflicting types for", name, span))?;
        if has_initializer && self.initialised.contains_key(&global) {
            return Err(self.clash("redefinition of", name, span));
        }
        Ok(global)
    }
}

/// The type that two declarations of one variable agree on.
fn composite<'t>(earlier: Type<'t>, later: Type<'t>) -> Option<Type<'t>> {
    match (earlier, later) {
        (Type::Array(a), Type::Array(b)) if a.element == b.element && a.length.is_none() => Some(later),
        (Type::Array(a), Type::Array(b)) if a.element == b.element && b.length.is_none() => Some(earlier),
        _ => (earlier == later).then_some(later),
    }
}
