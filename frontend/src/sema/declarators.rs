//! The types that declarators derive from their specifiers.

use davit_ir::Space;

use super::attributes::Attributes;
use super::conditions::Conditions;
use super::scope::{Binding, Tag};
use super::specifiers::Specified;
use super::tree::Place;
use super::types::{Array, Qualified, Qualifiers, Signature, Type};
use super::{Checked, Checker};
use crate::limits;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Declarator};

pub struct Declared<'t> {
    pub ty: Qualified<'t>,
    pub name: Option<ast::Name>,
    /// Of the name, or else of the specifiers.
    pub span: Span,
    pub attributes: Attributes,
    /// For a function: its parameters, with arrays turned into pointers.
    pub params: Vec<Declared<'t>>,
    pub is_variadic: bool,
    pub prototype: Prototype<'t>,
    pub conditions: Option<&'t Conditions<'t>>,
}

/// The enumerators and tags that a list of parameters defines, which only its function's body sees.
#[derive(Default)]
pub struct Prototype<'t> {
    pub enumerators: Vec<(Symbol, Span, Binding<'t>)>,
    pub tags: Vec<(Symbol, Span, Tag<'t>)>,
}

impl<'t> Checker<'t> {
    pub(super) fn type_name(&mut self, name: &ast::TypeName) -> Checked<Qualified<'t>> {
        Ok(self.lone_declarator(name)?.ty)
    }

    /// A type name or a parameter.
    fn lone_declarator(&mut self, name: &ast::TypeName) -> Checked<Declared<'t>> {
        self.nested(name.specifiers[0].span, |this| {
            let specified = this.specifiers(name.specifiers, false)?;
            if specified.storage.is_some() || specified.is_inline || specified.is_kernel {
                return this.fail(specified.span, "a storage class or function specifier is not allowed here");
            }
            this.declarator(&specified, name.declarator)
        })
    }

    pub(super) fn declarator(&mut self, specified: &Specified<'t>, declarator: &Declarator) -> Checked<Declared<'t>> {
        let name = declarator.name();
        let span = name.map_or(specified.span, |name| name.span);
        if specified.is_deduced {
            return self.fail(span, "'__auto_type' needs a variable that is initialised with an expression");
        }
        let mut attributes = specified.attributes.clone();
        for level in declarator.levels() {
            match *level {
                Declarator::Attributed { attributes: list, .. } => self.attributes(list, &mut attributes)?,
                Declarator::Labelled { label, .. } => attributes.label = Some(self.symbol_in(label)?),
                Declarator::Pointer { qualifiers, .. } => self.attributes_among(qualifiers, &mut attributes)?,
                _ => {}
            }
        }
        let mut ty = specified.ty;
        self.reshape(&mut ty, &attributes, span)?;
        let (params, prototype) = Default::default();
        let mut declared =
            Declared { ty, name, span, attributes, params, is_variadic: false, prototype, conditions: None };
        for level in declarator.levels() {
            self.derive(&mut declared, level)?;
            self.limit_depth(declared.ty.ty.depth(), span)?;
        }
        for level in declarator.levels() {
            if let Declarator::Attributed { attributes, .. } = level {
                self.qualify_by_attributes(&mut declared.ty, attributes)?;
            }
        }
        if specified.attributes.has_condition {
            return self.fail(specified.span, "'enable_if' must come after a function's parameters");
        } else if declared.attributes.has_condition {
            declared.conditions = Some(self.conditions(&declared, declarator)?);
        }
        if !self.in_library() {
            self.pragmas.apply(&mut declared);
        }
        Ok(declared)
    }

    fn derive(&mut self, declared: &mut Declared<'t>, level: &Declarator) -> Checked<()> {
        let inner = declared.ty;
        match *level {
            Declarator::Pointer { qualifiers, .. } => {
                match inner.ty {
                    Type::Function(_) => return self.fail(declared.span, "pointers to functions are not allowed"),
                    Type::Image(..) | Type::Sampler | Type::Block(_) => {
                        return self.fail(declared.span, format!("a pointer to '{}' is not allowed", inner.ty));
                    }
                    _ => declared.ty = self.declared_pointer(inner).into(),
                }
                self.qualify(&mut declared.ty, qualifiers)?;
            }
            Declarator::Block { qualifiers, .. } => {
                let Type::Function(signature) = inner.ty else {
                    return self
                        .fail(declared.span, format!("a block must be of a function's type, not '{}'", inner.ty));
                };
                declared.ty = Type::Block(signature).into();
                self.qualify(&mut declared.ty, qualifiers)?;
            }
            Declarator::Array { length, span, .. } => {
                let length = length.map(|length| self.array_length(length)).transpose()?;
                declared.ty.ty = self.array_of(inner.ty, length, span)?;
            }
            Declarator::Function { params, is_variadic, span, .. } => {
                if matches!(inner.ty, Type::Function(_) | Type::Array(_) | Type::Block(_)) {
                    return self.fail(span, format!("a function cannot return '{}'", inner.ty));
                }
                declared.params = self.params(params, &mut declared.prototype)?;
                declared.is_variadic = is_variadic;
                let params = self.arena.alloc_slice_fill_iter(declared.params.iter().map(|param| param.ty.ty));
                declared.ty = Type::Function(self.arena.alloc(Signature { result: inner.ty, params })).into();
            }
            Declarator::Abstract
            | Declarator::Name(_)
            | Declarator::Attributed { .. }
            | Declarator::Labelled { .. } => {}
        }
        Ok(())
    }

    pub(super) fn params(
        &mut self,
        params: &[ast::TypeName],
        prototype: &mut Prototype<'t>,
    ) -> Checked<Vec<Declared<'t>>> {
        let has_own_tags = !self.session.language.is_legacy;
        self.scopes.names.enter();
        if has_own_tags {
            self.scopes.tags.enter();
        }
        let checked: Vec<_> = params.iter().map(|param| self.param(param, params.len() == 1)).collect();
        if has_own_tags {
            let is_enumerator = |entry: &(_, _, Binding)| matches!(entry.2, Binding::Enumerator(..));
            prototype.enumerators = self.scopes.names.innermost().filter(is_enumerator).collect();
            prototype.tags = self.scopes.tags.innermost().collect();
            self.scopes.tags.leave();
            // A struct that is only mentioned here is taken for the one that is defined later.
            let is_open = |entry: &mut (_, _, Tag)| matches!(entry.2, Tag::Record(it) if it.layout.get().is_none());
            prototype.tags.extract_if(.., is_open).for_each(|(name, span, tag)| self.scopes.tags.bind(name, span, tag));
        }
        self.scopes.names.leave();
        checked.into_iter().filter(|param| !matches!(param, Ok(param) if param.ty.ty == Type::Void)).collect()
    }

    fn param(&mut self, param: &ast::TypeName, is_alone: bool) -> Checked<Declared<'t>> {
        let mut declared = self.lone_declarator(param)?;
        let Qualified { ty, qualifiers } = declared.ty;
        match ty {
            Type::Void if is_alone && declared.name.is_none() => {}
            Type::Void | Type::Block(_) => {
                return self.fail(declared.span, format!("a parameter cannot have type '{ty}'"));
            }
            // Nothing can be passed but a null pointer. Without its parameters, the type stays quick to compare.
            Type::Function(signature) => {
                let function = Type::Function(self.arena.alloc(Signature { params: &[], ..*signature }));
                declared.ty = self.pointer_to(function.into()).into();
            }
            // As in Clang, the elements are private unless the declaration says otherwise.
            Type::Array(array) => {
                declared.ty = self.pointer_to(Qualified { ty: array.element, qualifiers }).into();
                let outermost = param.declarator.levels().filter_map(|level| match level {
                    Declarator::Array { qualifiers, .. } => Some(*qualifiers),
                    _ => None,
                });
                self.qualify(&mut declared.ty, outermost.last().unwrap_or_default())?;
            }
            Type::Image(..) => declared.ty.qualifiers.space = None,
            _ if qualifiers.space() != Space::Private => {
                return self.fail(declared.span, "a parameter cannot be qualified with an address space");
            }
            _ => {}
        }
        if let Some(name) = declared.name {
            // Later parameters can ask for its type, but nothing reads it from here.
            let place = self.arena.alloc(Place::new(self.constant(Type::ADDRESS, 0), declared.ty));
            self.scopes.names.bind(name.symbol, name.span, Binding::Object(place));
        }
        Ok(declared)
    }

    fn array_length(&mut self, length: &ast::Expr) -> Checked<u64> {
        let value = self.value(length)?;
        match self.as_integer(value) {
            Some(count) => {
                u64::try_from(count).map_err(|_| self.error(length.span, "an array's size cannot be negative"))
            }
            None if value.ty.is_integer() => {
                self.fail(length.span, "variable length arrays are not supported in OpenCL")
            }
            None => self.fail(length.span, format!("an array's size has the non-integer type '{}'", value.ty)),
        }
    }

    pub(super) fn array_of(&mut self, element: Type<'t>, length: Option<u64>, span: Span) -> Checked<Type<'t>> {
        if element.size().is_none() || matches!(element, Type::Image(..) | Type::Sampler) {
            return self.fail(span, format!("an array cannot have elements of type '{element}'"));
        }
        let ty = Type::Array(self.arena.alloc(Array { element, length }));
        self.limit_size(ty.bytes().max(length.unwrap_or(0)), span)?;
        Ok(ty)
    }

    pub(super) fn pointer_to(&self, pointee: Qualified<'t>) -> Type<'t> {
        let qualifiers = Qualifiers::in_space(pointee.qualifiers.space()).with(pointee.qualifiers);
        Type::Pointer(self.arena.alloc(Qualified { ty: pointee.ty, qualifiers }))
    }

    pub(super) fn limit_size(&mut self, bytes: u64, span: Span) -> Checked<()> {
        if bytes > limits::TYPE_BYTES {
            return self.fail(span, format!("a type cannot be larger than {} bytes", limits::TYPE_BYTES));
        }
        Ok(())
    }

    pub(super) fn limit_depth(&mut self, depth: usize, span: Span) -> Checked<()> {
        if depth > limits::NESTING {
            return self.fail(span, format!("types are nested more than {} deep", limits::NESTING));
        }
        Ok(())
    }
}
