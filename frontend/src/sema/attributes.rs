//! `__attribute__((…))`. Those that change nothing here are ignored, known or not.

use davit_ir::Space;

use super::types::{Element, Qualified, Type, listed};
use super::{Checked, Checker};
use crate::limits;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Argument, ExprKind, SpecifierKind};
use crate::token::EVERY_FUNCTION;

#[derive(Clone, Default)]
pub struct Attributes {
    pub align: Option<u16>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub is_cold: bool,
    pub is_weak: bool,
    pub is_transparent: bool,
    pub is_gnu_inline: bool,
    /// Whether there is an `enable_if`, which is checked once the parameters are known.
    pub has_condition: bool,
    /// Whether these come from `#pragma clang attribute`.
    pub is_for_every_function: bool,
    pub vector: Option<VectorWidth>,
    /// The number that `mode` asks for. An integer keeps the sign that it was declared with.
    pub mode: Option<Element>,
    /// The name that it links by, from `asm("…")` or `weakref`.
    pub label: Option<Symbol>,
    pub alias: Option<Symbol>,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u16>,
    /// Those that `CL_KERNEL_ATTRIBUTES` reports.
    pub kernel_text: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum VectorWidth {
    Lanes(u64),
    Bytes(u64),
}

const KNOWN: &[&str] = &[
    "address_space",
    "alias",
    "aligned",
    "always_inline",
    "cold",
    "const",
    "enable_if",
    "endian",
    "ext_vector_type",
    "fallthrough",
    "gnu_inline",
    "intel_reqd_sub_group_size",
    "mode",
    "noinline",
    "nosvm",
    "opencl_unroll_hint",
    "overloadable",
    "packed",
    "pure",
    "reqd_work_group_size",
    "transparent_union",
    "unused",
    "vec_type_hint",
    "vector_size",
    "weak",
    "weakref",
    "work_group_size_hint",
];

/// The address spaces that attributes name.
const SPACES: [(&str, Space); 7] = [
    ("opencl_private", Space::Private),
    ("opencl_global", Space::Global),
    ("opencl_constant", Space::Constant),
    ("opencl_local", Space::Local),
    ("opencl_generic", Space::Generic),
    ("opencl_global_device", Space::Global),
    ("opencl_global_host", Space::Global),
];

/// The widths that `intel_reqd_sub_group_size` can ask for.
const SUB_GROUP_SIZES: [u16; 6] = [1, 2, 4, 8, 16, 32];

/// The alignment of `long16`, which a bare `aligned` asks for.
const GREATEST_NATURAL_ALIGNMENT: u16 = 128;

/// What `__has_attribute` answers.
pub fn is_attribute(name: &str) -> bool {
    KNOWN.contains(&plain(name)) || SPACES.iter().any(|space| space.0 == plain(name))
}

/// Adds an attribute's text, in place of any earlier one of the same name.
pub fn add_kernel_text(texts: &mut Vec<String>, text: String) {
    texts.retain(|earlier| earlier.split('(').next() != text.split('(').next());
    texts.push(text);
}

pub fn plain(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

impl<'t> Checker<'t> {
    pub(super) fn attributes_among(&mut self, specifiers: ast::Specifiers, into: &mut Attributes) -> Checked<()> {
        specifiers.iter().try_for_each(|specifier| match specifier.kind {
            SpecifierKind::Attributes(list) => self.attributes(list, into),
            _ => Ok(()),
        })
    }

    pub(super) fn attributes(&mut self, list: &[ast::Attribute], into: &mut Attributes) -> Checked<()> {
        list.iter().try_for_each(|attribute| self.attribute(attribute, into))
    }

    fn attribute(&mut self, attribute: &ast::Attribute, into: &mut Attributes) -> Checked<()> {
        let name = plain(self.text(attribute.name.symbol));
        if name == "cleanup" {
            return self.fail(attribute.name.span, "'cleanup' takes a function's address, which OpenCL C forbids");
        }
        into.is_for_every_function |= name == EVERY_FUNCTION;
        let Some(&name) = KNOWN.iter().find(|&&known| known == name) else { return Ok(()) };
        match name {
            "packed" => into.is_packed = true,
            "overloadable" => into.is_overloadable = true,
            "cold" => into.is_cold = true,
            "gnu_inline" => into.is_gnu_inline = true,
            "enable_if" => into.has_condition = true,
            "weak" => into.is_weak = true,
            "transparent_union" => into.is_transparent = true,
            "alias" => into.alias = Some(self.named_symbol(attribute)?),
            "weakref" if !attribute.arguments.is_empty() => into.label = Some(self.named_symbol(attribute)?),
            "mode" => self.mode(attribute, into)?,
            "intel_reqd_sub_group_size" => {
                let size = self.sub_group_size(attribute)?;
                add_kernel_text(&mut into.kernel_text, format!("{name}({size})"));
                into.required_sub_group_size = Some(size);
            }
            "aligned" => into.align = into.align.max(Some(self.alignment(attribute)?)),
            "ext_vector_type" => into.vector = Some(VectorWidth::Lanes(self.positive::<1>(attribute)?[0])),
            "vector_size" => into.vector = Some(VectorWidth::Bytes(self.positive::<1>(attribute)?[0])),
            "reqd_work_group_size" | "work_group_size_hint" => {
                let [x, y, z] = self.positive(attribute)?;
                add_kernel_text(&mut into.kernel_text, format!("{name}({x},{y},{z})"));
                if name == "reqd_work_group_size" {
                    into.required_group_size = Some([x, y, z]);
                }
            }
            "vec_type_hint" => {
                let [Argument::Type(hint)] = attribute.arguments else {
                    return self.fail(attribute.name.span, "'vec_type_hint' takes one type");
                };
                add_kernel_text(&mut into.kernel_text, format!("{name}({})", self.type_name(hint)?.ty));
            }
            _ => {}
        }
        Ok(())
    }

    /// The address space that an attribute names, if it does. `address_space` has the numbers of SPIR.
    pub(super) fn named_space(&mut self, attribute: &ast::Attribute) -> Checked<Option<Space>> {
        let name = plain(self.text(attribute.name.symbol));
        if name != "address_space" {
            return Ok(SPACES.iter().find(|space| space.0 == name).map(|space| space.1));
        }
        match self.only_integer(attribute)? {
            number @ 0..=4 => Ok(Some(SPACES[number as usize].1)),
            _ => self.fail(attribute.name.span, "the address spaces are numbered from 0 to 4"),
        }
    }

    fn sub_group_size(&mut self, attribute: &ast::Attribute) -> Checked<u16> {
        let wanted = self.only_integer(attribute)?;
        SUB_GROUP_SIZES.into_iter().find(|&size| i128::from(size) == wanted).ok_or_else(|| {
            let sizes = listed(SUB_GROUP_SIZES.iter());
            self.error(
                attribute.name.span,
                format!("this device has no sub-group size {wanted}; its sizes are {sizes}"),
            )
        })
    }

    fn only_argument<'a>(&mut self, attribute: &ast::Attribute<'a>) -> Checked<&'a ast::Expr<'a>> {
        match *attribute.arguments {
            [only] => self.argument_expr(only),
            _ => self.fail(attribute.name.span, format!("'{}' takes one argument", self.text(attribute.name.symbol))),
        }
    }

    fn only_integer(&mut self, attribute: &ast::Attribute) -> Checked<i128> {
        self.only_argument(attribute).and_then(|expr| self.integer_constant(expr))
    }

    fn named_symbol(&mut self, attribute: &ast::Attribute) -> Checked<Symbol> {
        match *self.only_argument(attribute)? {
            ast::Expr { kind: ExprKind::String(literals), .. } => self.symbol_in(literals),
            other => self.fail(other.span, "expected a string literal"),
        }
    }

    pub(super) fn symbol_in(&mut self, literals: &[ast::Name]) -> Checked<Symbol> {
        self.string_bytes(literals).map(|bytes| self.session.symbols.intern_bytes(&bytes))
    }

    /// GCC's name for a number, such as `SI`, or for a vector of them, such as `V4SI`.
    fn mode(&mut self, attribute: &ast::Attribute, into: &mut Attributes) -> Checked<()> {
        let argument = self.only_argument(attribute)?;
        let name = if let ExprKind::Name(name) = argument.kind { plain(self.text(name)) } else { "" };
        let (lanes, scalar) = match name
            .strip_prefix('V')
            .and_then(|rest| rest.split_at_checked(rest.len().saturating_sub(2)))
        {
            Some((lanes, scalar)) if let Ok(lanes @ 1..) = lanes.parse() => (Some(VectorWidth::Lanes(lanes)), scalar),
            _ => (None, name),
        };
        into.vector = lanes.or(into.vector);
        into.mode = Some(match scalar {
            "QI" | "byte" => Element::SChar,
            "HI" => Element::Short,
            "SI" => Element::Int,
            "DI" | "word" | "pointer" | "unwind_word" => Element::Long,
            "TI" => Element::LongLong,
            "HF" => Element::Half,
            "SF" => Element::Float,
            "DF" => Element::Double,
            "TF" => Element::LongDouble,
            _ => return self.fail(argument.span, "this machine mode is not supported"),
        });
        Ok(())
    }

    /// Applies the attributes that make one type of number from another.
    pub(super) fn reshape(&mut self, ty: &mut Qualified<'t>, attributes: &Attributes, span: Span) -> Checked<()> {
        if let Some(mode) = attributes.mode {
            let element = ty.ty.element().filter(|element| element.is_float() == mode.is_float());
            let element = element.ok_or_else(|| self.error(span, format!("this mode does not suit '{}'", ty.ty)))?;
            ty.ty = Type::Number(if element.is_signed() { mode } else { mode.without_sign() }, ty.ty.lanes());
            ty.qualifiers.is_atomic = false;
        }
        if let Some(width) = attributes.vector {
            let element = ty.ty;
            ty.ty =
                width.of(element).ok_or_else(|| self.error(span, format!("cannot make this vector of '{element}'")))?;
            (ty.qualifiers.is_atomic, ty.qualifiers.is_gnu_vector) = (false, matches!(width, VectorWidth::Bytes(_)));
            match ty.ty {
                Type::Number(element, 1) if !element.is_wide() && !self.session.language.is_legacy => {
                    ty.ty = Type::OneLane(element);
                }
                Type::Number(element, lanes) if ty.qualifiers.is_gnu_vector => {
                    self.gnu_vectors.insert((element, lanes));
                }
                _ => {}
            }
        }
        if ty.ty.is_vector() && ty.ty.is_wide() {
            return self.fail(span, "vectors of 128-bit numbers are not supported");
        }
        Ok(())
    }

    fn alignment(&mut self, attribute: &ast::Attribute) -> Checked<u16> {
        if attribute.arguments.is_empty() {
            return Ok(GREATEST_NATURAL_ALIGNMENT);
        }
        let [bytes] = self.positive(attribute)?;
        self.valid_alignment(bytes.into(), attribute.name.span)
    }

    pub(super) fn align_as(&mut self, argument: Argument, into: &mut Attributes) -> Checked<()> {
        let bytes = match argument {
            Argument::Type(name) => self.type_name(name)?.align().into(),
            Argument::Expr(expr) => self.integer_constant(expr)?,
        };
        if bytes != 0 {
            into.align = into.align.max(Some(self.valid_alignment(bytes, argument.span())?));
        }
        Ok(())
    }

    fn valid_alignment(&mut self, bytes: i128, span: Span) -> Checked<u16> {
        let align = (1..=limits::ALIGNMENT.into())
            .contains(&bytes)
            .then_some(bytes as u16)
            .filter(|align| align.is_power_of_two());
        align.ok_or_else(|| {
            self.error(span, format!("an alignment must be a power of 2, and at most {}", limits::ALIGNMENT))
        })
    }

    fn positive<const N: usize>(&mut self, attribute: &ast::Attribute) -> Checked<[u64; N]> {
        let mut values = Vec::new();
        for &argument in attribute.arguments {
            let value = self.argument_expr(argument).and_then(|expr| self.integer_constant(expr))?;
            values.push(u32::try_from(value).unwrap_or(0).into());
        }
        values.try_into().ok().filter(|values: &[u64; N]| !values.contains(&0)).ok_or_else(|| {
            let (name, plural) = (self.text(attribute.name.symbol), if N == 1 { "" } else { "s" });
            self.error(attribute.name.span, format!("'{name}' takes {N} positive 32-bit integer{plural}"))
        })
    }
}

impl VectorWidth {
    /// The vector of this width, if `ty` can be its element.
    fn of(self, ty: Type) -> Option<Type> {
        let element = ty.element().filter(|&element| element != Element::Bool && !ty.is_vector())?;
        let lanes = match self {
            Self::Lanes(lanes) => lanes,
            Self::Bytes(bytes) => bytes.is_multiple_of(element.bytes()).then_some(bytes / element.bytes())?,
        };
        (lanes <= limits::LANES.into()).then_some(Type::Number(element.plain(), lanes as u8))
    }
}
