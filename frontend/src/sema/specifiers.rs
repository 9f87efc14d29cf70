//! Declaration specifiers: the base type, its qualifiers and the storage class.

use davit_ir::{ImageAccess, Space};

use super::attributes::Attributes;
use super::scope::Binding;
use super::types::{Element, Qualified, Qualifiers, Type};
use super::{Checked, Checker, Reported, predefined};
use crate::source::Span;
use crate::syntax::ast::{self, Basic, Modifier, SpecifierKind};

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

impl<'t> Checker<'t> {
    /// `is_alone` says that no declarator follows.
    pub(super) fn specifiers(&mut self, specifiers: ast::Specifiers, is_alone: bool) -> Checked<Specified<'t>> {
        let mut attributes = Attributes::default();
        let mut ty = self.base_type(specifiers, is_alone, &mut attributes)?;
        let span = specifiers[0].span;
        if specifiers.iter().any(|word| matches!(word.kind, SpecifierKind::Modifier(Modifier::Pipe))) {
            self.require_value_type(ty.ty, span)?;
            ty = self.pipe_of(ty.ty, ImageAccess::ReadOnly).into();
        }
        self.qualify(&mut ty, specifiers)?;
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
                SpecifierKind::BitInt(width) => named = Some(self.bit_int(specifiers, width)?.into()),
                SpecifierKind::Deduced => named = Some(Type::Void.into()),
                SpecifierKind::Basic(_) | SpecifierKind::Modifier(_) => {}
            }
        }
        let ty = named.or_else(|| basic_type(specifiers).map(Qualified::from));
        let mut ty = ty.ok_or_else(|| self.error(specifiers[0].span, "invalid combination of type specifiers"))?;
        if let (Type::Number(element, _), true) = (&mut ty.ty, self.session.language.is_legacy) {
            *element = element.plain();
        }
        Ok(ty)
    }

    fn bit_int(&mut self, specifiers: ast::Specifiers, width: &ast::Expr) -> Checked<Type<'t>> {
        let is_type = |word: &&ast::Specifier| matches!(word.kind, SpecifierKind::Basic(_) | SpecifierKind::BitInt(_));
        let (unsigned, signed) = (count(specifiers, Basic::Unsigned), count(specifiers, Basic::Signed));
        if specifiers.iter().filter(is_type).count() > 1 + usize::from(unsigned + signed == 1) {
            return self.fail(specifiers[0].span, "invalid combination of type specifiers");
        }
        let (bits, least) = (self.integer_constant(width)?, if unsigned == 0 { 2 } else { 1 });
        if !(least..=128).contains(&bits) {
            return self.fail(width.span, format!("this '_BitInt' must have from {least} to 128 bits"));
        }
        let container = Element::signed_of((bits as u64).div_ceil(8).next_power_of_two());
        Ok(Type::BitInt(if unsigned == 0 { container } else { container.without_sign() }, bits as u8))
    }

    fn typedef(&mut self, name: ast::Name) -> Checked<Qualified<'t>> {
        match self.scopes.names.get(name.symbol) {
            Some(Binding::Typedef(ty)) => Ok(ty),
            Some(Binding::Invalid) => Err(Reported),
            _ => predefined::qualified_type_named(self.text(name.symbol), self.session.language)
                .map(|ty| if self.session.language.is_legacy { ty.without_atomic() } else { ty })
                .ok_or_else(|| self.unknown("unknown type name", name)),
        }
    }

    fn pipe_of(&self, packet: Type<'t>, access: ImageAccess) -> Type<'t> {
        let qualifiers = Qualifiers { pipe: Some(access), ..Qualifiers::in_space(Space::Global) };
        Type::Pointer(self.arena.alloc(Qualified { ty: packet, qualifiers }))
    }

    pub(super) fn qualify(&mut self, ty: &mut Qualified<'t>, specifiers: ast::Specifiers) -> Checked<()> {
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
                (Modifier::Access(access), Type::Pointer(packet)) if packet.qualifiers.pipe.is_some() => {
                    if access == ImageAccess::ReadWrite {
                        return self.fail(span, "a pipe is either 'read_only' or 'write_only'");
                    }
                    ty.ty = self.pipe_of(packet.ty, access);
                }
                (Modifier::Access(_), _) => {
                    return self.fail(span, "only an image or a pipe can have an access qualifier");
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn qualify_by_attributes(&mut self, ty: &mut Qualified<'t>, list: &[ast::Attribute]) -> Checked<()> {
        for attribute in list {
            if let Some(space) = self.named_space(attribute)? {
                let kind = SpecifierKind::Modifier(Modifier::Space(space));
                self.qualify(ty, &[ast::Specifier { kind, span: attribute.name.span }])?;
            }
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
        2 if count(Basic::Long) == 1 && count(Basic::Double) == 1 && total == 2 => Some(Type::LONG_DOUBLE),
        1 if count(Basic::Char) == 1 && ints == 0 => integer(if signs == 0 { Element::Char } else { Element::SChar }),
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
