//! Checks the parts of the built-in library that a program uses, out of sight of the program's own names.

use davit_ir::{Linkage, Ordering, Space};
use rustc_hash::FxHashMap;

use super::scope::{Binding, Scopes};
use super::tree::{Function, FunctionId, Node};
use super::types::{Qualified, Qualifiers, Signature, Type};
use super::{Checked, Checker};
use crate::builtins::{self, Base, Builtin, Caller, Overload, Ty};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast;
use crate::{Detail, builtins::Body, preprocess};

/// How the names of built-ins start that a minimal OpenCL 3.0 device lacks.
const LATER_NAMES: &str = "sub_group_ work_group_ get_sub_group_ get_max_sub_group_ get_num_sub_groups \
    get_enqueued_num_sub_groups bit_reverse bitfield_ dot_ convert_half read_imageh write_imageh atomic_load \
    atomic_store atomic_exchange atomic_compare_exchange_ atomic_fetch_ atomic_flag_ intel_sub_group_ clock_read_ \
    get_default_queue ndrange_ retain_event release_event create_user_event is_valid_event \
    is_valid_reserve_id set_user_event_status capture_event_profiling_info";

/// Whether a program may have its own use for a built-in's name, since it was written for a device without it.
pub fn yields_to_programs(name: &str) -> bool {
    LATER_NAMES.split(' ').any(|start| name.starts_with(start))
        && name != "work_group_barrier"
        && !name.ends_with("_explicit")
}

/// An overload as it is written, or with `generic` in place of each `private`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instance {
    pub overload: Overload,
    pub is_generic: bool,
}

impl From<Overload> for Instance {
    fn from(overload: Overload) -> Self {
        Self { overload, is_generic: false }
    }
}

#[derive(Default)]
pub struct Compiled<'t> {
    functions: FxHashMap<(Instance, Option<Ordering>), FunctionId>,
    tables: FxHashMap<Symbol, Binding<'t>>,
}

impl<'t> Checker<'t> {
    pub(super) fn in_library(&self) -> bool {
        self.caller == Caller::Library
    }

    /// Checks library text in a scope of its own, which it gives back.
    fn library_text(&mut self, text: String, check: impl FnMut(&mut Self, ast::Item)) -> Scopes<'t> {
        let defines = if self.session.detail == Detail::Annotated { &[("__CHECKED", "1")][..] } else { &[] };
        let tokens = preprocess::library(self.session, "<built-in>", text, defines);
        let scopes = std::mem::take(&mut self.scopes);
        let (frame, caller) = (self.frame.take(), std::mem::replace(&mut self.caller, Caller::Library));
        self.each_item(&tokens, check);
        (self.frame, self.caller) = (frame, caller);
        std::mem::replace(&mut self.scopes, scopes)
    }

    fn library_declaration(&mut self, name: Symbol) -> Option<Scopes<'t>> {
        match builtins::lookup(self.text(name), self.caller)? {
            Builtin::Declaration(text) => Some(self.library_text(text, Self::item)),
            _ => None,
        }
    }

    pub(super) fn library_table(&mut self, name: Symbol) -> Option<Binding<'t>> {
        if !self.library.tables.contains_key(&name) {
            let binding = self.library_declaration(name)?.names.get(name)?;
            self.library.tables.insert(name, binding);
        }
        self.library.tables.get(&name).copied().filter(|_| self.in_library())
    }

    /// The function that stands for an overload. Its body comes later, if it is needed.
    pub(super) fn library_function(&mut self, instance: Instance, ordering: Option<Ordering>) -> FunctionId {
        if let Some(id) = self.known_library_function(instance, ordering) {
            return id;
        }
        let overload = instance.overload;
        let function = Function::new(overload.name(), Span::NONE, self.signature_of(instance), Linkage::Internal);
        let id = self.program.functions.push(Function {
            overload: Some(overload),
            ordering,
            is_overloadable: true,
            ..function
        });
        self.library.functions.insert((instance, ordering), id);
        id
    }

    pub(super) fn known_library_function(&self, instance: Instance, ordering: Option<Ordering>) -> Option<FunctionId> {
        self.library.functions.get(&(instance, ordering)).copied()
    }

    /// Defines a used function that has no body, if the library can.
    pub(super) fn supply_body(&mut self, id: FunctionId) {
        match self.program.functions[id].overload.map(Overload::body) {
            Some(Body::Source(mut text)) => {
                if self.program.functions[id].signature.params.iter().any(|param| param.is_generic_pointer()) {
                    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
                    let words = text.split_inclusive(|letter| !in_word(letter));
                    text = words.map(|word| if word == "private " { "__generic " } else { word }).collect();
                }
                let outer = std::mem::replace(&mut self.ordering, self.program.functions[id].ordering);
                self.library_text(text, |this, item| {
                    if let ast::Item::Function(definition) = item
                        && let Ok((_, declared)) = this.function_head(definition)
                    {
                        _ = this.function_body(id, &declared, definition.body);
                    }
                });
                self.ordering = outer;
            }
            _ => _ = self.forward_to_builtin(id),
        }
    }

    /// Programs sometimes declare a built-in themselves.
    fn forward_to_builtin(&mut self, id: FunctionId) -> Checked<()> {
        let Function { name, span, signature, linkage, .. } = self.program.functions[id];
        let is_generic = signature.params.iter().any(|param| param.is_generic_pointer());
        let plain = |&param: &Type<'t>| param.pointee().map_or(param, |it| self.pointer_to(it.without_atomic()));
        let signature =
            &Signature { params: self.arena.alloc_slice_fill_iter(signature.params.iter().map(plain)), ..*signature };
        let instance = match builtins::lookup(name, Caller::Program) {
            Some(Builtin::Function(all)) => all
                .map(|overload| Instance { overload, is_generic })
                .find(|&instance| self.signature_of(instance) == signature),
            _ => None,
        };
        let Some(instance) = instance else { return Ok(()) };
        self.forward(id, |this, args| this.call_overload(instance, args, &[span]))?;
        // Another unit may have the program's own definition.
        let may_be_replaced = linkage != Linkage::Internal && yields_to_programs(name);
        self.program.functions[id].linkage = if may_be_replaced { Linkage::Weak } else { Linkage::Internal };
        Ok(())
    }

    pub(super) fn signature_of(&mut self, Instance { overload, is_generic }: Instance) -> &'t Signature<'t> {
        let params: Vec<_> = overload.params().map(|param| self.library_type(param, is_generic)).collect();
        let result = self.library_type(overload.result(), is_generic);
        self.arena.alloc(Signature { result, params: self.slice(&params) })
    }

    pub(super) fn library_type(&mut self, ty: Ty, is_generic: bool) -> Type<'t> {
        match ty {
            Ty::Value(base) => self.library_base(base),
            Ty::Pointer { .. } => {
                self.library_pointee(ty, is_generic).map_or(Type::ADDRESS, |pointee| self.pointer_to(pointee))
            }
        }
    }

    pub(super) fn library_pointee(&mut self, ty: Ty, is_generic: bool) -> Option<Qualified<'t>> {
        let Ty::Pointer { to, space, is_const, is_volatile } = ty else { return None };
        let space = if is_generic && space == Space::Private { Space::Generic } else { space };
        let qualifiers = Qualifiers { is_const, is_volatile, ..Qualifiers::in_space(space) };
        Some(Qualified { ty: self.library_base(to), qualifiers })
    }

    pub(super) fn library_base(&mut self, base: Base) -> Type<'t> {
        match base {
            Base::Void => Type::Void,
            Base::Number(element, lanes) => Type::Number(element, lanes),
            Base::Image(kind, access) => Type::Image(kind, access),
            Base::Sampler => Type::Sampler,
            Base::Event => Type::Event,
        }
    }
}

/// An argument's type as an intrinsic sees it. What the library has no word for is `void`.
pub fn intrinsic_type(argument: &Node) -> Ty {
    let base = |ty| match ty {
        Type::Number(element, lanes) => Base::Number(element, lanes),
        Type::Image(kind, access) => Base::Image(kind, access),
        Type::Sampler => Base::Sampler,
        Type::Event => Base::Event,
        _ => Base::Void,
    };
    match argument.ty {
        Type::Pointer(&Qualified { ty, qualifiers }) => {
            let Qualifiers { is_const, is_volatile, .. } = qualifiers;
            Ty::Pointer { to: base(ty), space: qualifiers.space(), is_const, is_volatile }
        }
        ty => Ty::Value(base(ty)),
    }
}
