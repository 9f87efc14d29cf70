//! The types that specifiers and declarators spell.

use davit_ir::{ImageAccess, Space};

use super::attributes::Attributes;
use super::scope::Binding;
use super::tree::Place;
use super::types::{Array, Element, Qualified, Qualifiers, Signature, Type};
use super::{Checked, Checker, Reported, predefined};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, Basic, Declarator, Modifier, SpecifierKind};

/// What the specifiers of a declaration say about each of its declarators.
#[derive(Clone)]
pub struct Specified<'t> {
    pub ty: Qualified<'t>,
    /// `Typedef`, `Extern` or `Static`.
    pub storage: Option<Modifier>,
    pub is_inline: bool,
    pub is_kernel: bool,
    /// Whether `ty` is only qualifiers, for the type that an initialiser has.
    pub is_deduced: bool,
    pub attributes: Attributes,
    pub span: Span,
}

pub struct Declared<'t> {
    pub ty: Qualified<'t>,
    pub name: Option<ast::Name>,
    /// Of the name, or else of the specifiers.
    pub span: Span,
    pub attributes: Attributes,
    /// For a function: its parameters, with arrays turned into pointers.
    pub params: Vec<Declared<'t>>,
    pub is_variadic: bool,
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

    /// `is_alone` says that no declarator follows.
    pub(super) fn specifiers(&mut self, specifiers: ast::Specifiers, is_alone: bool) -> Checked<Specified<'t>> {
        let mut attributes = Attributes::default();
        let mut ty = self.base_type(specifiers, is_alone, &mut attributes)?;
        self.qualify(&mut ty, specifiers)?;
        let span = specifiers[0].span;
        let is_deduced = specifiers.iter().any(|word| matches!(word.kind, SpecifierKind::Deduced));
        let mut specified =
            Specified { ty, storage: None, is_inline: false, is_kernel: false, is_deduced, attributes, span };
        for specifier in specifiers {
            match specifier.kind {
                SpecifierKind::Modifier(storage @ (Modifier::Typedef | Modifier::Extern | Modifier::Static)) => {
                    if specified.storage.is_some_and(|other| other != storage) {
                        return self.fail(specifier.span, "a declaration can have only one storage class");
                    }
                    specified.storage = Some(storage);
                }
                SpecifierKind::Modifier(Modifier::Auto | Modifier::Register) => {
                    self.warn(specifier.span, "OpenCL C has no 'auto' or 'register' storage class");
                }
                SpecifierKind::Modifier(Modifier::Inline) => specified.is_inline = true,
                SpecifierKind::Modifier(Modifier::Kernel) => specified.is_kernel = true,
                _ => {}
            }
        }
        Ok(specified)
    }

    fn base_type(
        &mut self,
        specifiers: ast::Specifiers,
        is_alone: bool,
        attributes: &mut Attributes,
    ) -> Checked<Qualified<'t>> {
        let (mut rest, mut named) = (specifiers, None);
        while let [specifier, after @ ..] = rest {
            rest = after;
            // Attributes straight after a closing brace belong to the type.
            let mut trailing = |has_body: bool| {
                let count = after
                    .iter()
                    .take_while(|next| has_body && matches!(next.kind, SpecifierKind::Attributes(_)))
                    .count();
                rest = &after[count..];
                &after[..count]
            };
            match specifier.kind {
                SpecifierKind::Attributes(list) => self.attributes(list, attributes)?,
                SpecifierKind::AlignAs(argument) => self.align_as(argument, attributes)?,
                SpecifierKind::Typedef(symbol) => {
                    named = Some(self.typedef(ast::Name { symbol, span: specifier.span })?)
                }
                SpecifierKind::TypeOf(argument) => named = Some(self.type_of(argument)?),
                SpecifierKind::Record(record) => {
                    named =
                        Some(self.record(record, trailing(record.members.is_some()), is_alone, specifier.span)?.into());
                }
                SpecifierKind::Enum(list) => {
                    named = Some(self.enumeration(list, trailing(list.enumerators.is_some()))?.into())
                }
                SpecifierKind::ImplicitInt => {
                    self.warn(specifier.span, "type specifier missing, defaults to 'int'");
                    named = Some(Type::INT.into());
                }
                SpecifierKind::Deduced => named = Some(Type::Void.into()),
                SpecifierKind::Basic(_) | SpecifierKind::Modifier(_) => {}
            }
        }
        named.or_else(|| basic_type(specifiers).map(Qualified::from)).ok_or_else(|| {
            let is_long_double = count(specifiers, Basic::Long) == 1 && count(specifiers, Basic::Double) == 1;
            let problem = if is_long_double {
                "'long double' is not supported"
            } else {
                "invalid combination of type specifiers"
            };
            self.error(specifiers[0].span, problem)
        })
    }

    fn typedef(&mut self, name: ast::Name) -> Checked<Qualified<'t>> {
        match self.scopes.names.get(name.symbol) {
            Some(Binding::Typedef(ty)) => Ok(ty),
            Some(Binding::Invalid) => Err(Reported),
            _ => predefined::qualified_type_named(self.text(name.symbol))
                .map(|ty| if self.session.language.is_legacy { ty.without_atomic() } else { ty })
                .ok_or_else(|| self.unknown("unknown type name", name)),
        }
    }

    fn qualify(&mut self, ty: &mut Qualified<'t>, specifiers: ast::Specifiers) -> Checked<()> {
        for &ast::Specifier { kind, span } in specifiers {
            if let SpecifierKind::Attributes(list) = kind {
                self.qualify_by_attributes(ty, list)?;
            }
            let SpecifierKind::Modifier(modifier) = kind else { continue };
            match (modifier, ty.ty) {
                (Modifier::Const, _) => ty.qualifiers.is_const = true,
                (Modifier::Volatile, _) => ty.qualifiers.is_volatile = true,
                (Modifier::Restrict, _) => ty.qualifiers.is_restrict = true,
                (Modifier::Space(Space::Generic), _)
                    if !self.session.language.has_generic_space() && !self.in_library() =>
                {
                    return self.fail(span, "the generic address space needs -cl-std=CL2.0 or later");
                }
                (Modifier::Space(space), _) if ty.qualifiers.space.is_some_and(|other| other != space) => {
                    return self.fail(span, "multiple address spaces specified for type");
                }
                (Modifier::Space(space), _) => ty.qualifiers.space = Some(space),
                (Modifier::Access(ImageAccess::ReadWrite), Type::Image(..))
                    if !self.session.language.is_2_or_later() && !self.in_library() =>
                {
                    return self.fail(span, "a 'read_write' image needs -cl-std=CL2.0 or later");
                }
                (Modifier::Access(access), Type::Image(kind, _)) => ty.ty = Type::Image(kind, access),
                (Modifier::Access(_), _) => return self.fail(span, "only an image can have an access qualifier"),
                _ => {}
            }
        }
        Ok(())
    }

    fn qualify_by_attributes(&mut self, ty: &mut Qualified<'t>, list: &[ast::Attribute]) -> Checked<()> {
        for attribute in list {
            if let Some(space) = self.named_space(attribute)? {
                let kind = SpecifierKind::Modifier(Modifier::Space(space));
                self.qualify(ty, &[ast::Specifier { kind, span: attribute.name.span }])?;
            }
        }
        Ok(())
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
        let mut declared = Declared { ty, name, span, attributes, params: Vec::new(), is_variadic: false };
        for level in declarator.levels() {
            self.derive(&mut declared, level)?;
            self.limit_depth(declared.ty.ty.depth(), span)?;
        }
        for level in declarator.levels() {
            if let Declarator::Attributed { attributes, .. } = level {
                self.qualify_by_attributes(&mut declared.ty, attributes)?;
            }
        }
        Ok(declared)
    }

    fn derive(&mut self, declared: &mut Declared<'t>, level: &Declarator) -> Checked<()> {
        let inner = declared.ty;
        match *level {
            Declarator::Pointer { qualifiers, .. } => {
                match inner.ty {
                    Type::Function(_) => return self.fail(declared.span, "pointers to functions are not allowed"),
                    Type::Image(..) | Type::Sampler => {
                        return self.fail(declared.span, format!("a pointer to '{}' is not allowed", inner.ty));
                    }
                    _ => declared.ty = self.declared_pointer(inner).into(),
                }
                self.qualify(&mut declared.ty, qualifiers)?;
            }
            Declarator::Array { length, span, .. } => {
                let length = length.map(|length| self.array_length(length)).transpose()?;
                declared.ty.ty = self.array_of(inner.ty, length, span)?;
            }
            Declarator::Function { params, is_variadic, span, .. } => {
                if matches!(inner.ty, Type::Function(_) | Type::Array(_)) {
                    return self.fail(span, format!("a function cannot return '{}'", inner.ty));
                }
                declared.params = self.params(params)?;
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

    fn params(&mut self, params: &[ast::TypeName]) -> Checked<Vec<Declared<'t>>> {
        self.scopes.names.enter();
        let checked: Vec<_> = params.iter().map(|param| self.param(param, params.len() == 1)).collect();
        self.scopes.names.leave();
        checked.into_iter().filter(|param| !matches!(param, Ok(param) if param.ty.ty == Type::Void)).collect()
    }

    fn param(&mut self, param: &ast::TypeName, is_alone: bool) -> Checked<Declared<'t>> {
        let mut declared = self.lone_declarator(param)?;
        let Qualified { ty, qualifiers } = declared.ty;
        match ty {
            Type::Void if is_alone && declared.name.is_none() => {}
            Type::Void | Type::Function(_) => {
                return self.fail(declared.span, format!("a parameter cannot have type '{ty}'"));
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

fn count(specifiers: ast::Specifiers, keyword: Basic) -> usize {
    specifiers.iter().filter(|word| matches!(word.kind, SpecifierKind::Basic(basic) if basic == keyword)).count()
}

/// The type that keywords such as `unsigned long int` make.
pub fn basic_type<'t>(specifiers: ast::Specifiers) -> Option<Type<'t>> {
    let count = |keyword| count(specifiers, keyword);
    let (unsigned, ints, complex) = (count(Basic::Unsigned), count(Basic::Int), count(Basic::Complex));
    let total = specifiers.iter().filter(|word| matches!(word.kind, SpecifierKind::Basic(_))).count() - complex;
    let signs = unsigned + count(Basic::Signed);
    let integer = |signed: Element| {
        (signs <= 1 && ints <= 1).then_some(Type::Number(if unsigned > 0 { signed.without_sign() } else { signed }, 1))
    };
    let real = match total - signs - ints {
        0 if total == 0 => Some(Type::DOUBLE),
        0 => integer(Element::Int),
        1 if count(Basic::Long) == 1 => integer(Element::Long),
        2 if count(Basic::Long) == 2 => integer(Element::LongLong),
        1 if count(Basic::Short) == 1 => integer(Element::Short),
        1 if count(Basic::Char) == 1 && ints == 0 => integer(Element::Char),
        1 if count(Basic::Int128) == 1 && ints == 0 => integer(Element::LongLong),
        1 if total == 1 => {
            let alone = [
                (Basic::Float, Type::FLOAT),
                (Basic::Void, Type::Void),
                (Basic::Double, Type::DOUBLE),
                (Basic::Bool, Type::BOOL),
            ];
            alone.into_iter().find(|entry| count(entry.0) == 1).map(|entry| entry.1)
        }
        _ => None,
    };
    if complex > 0 { Type::complex(real?.element()?) } else { real }
}
