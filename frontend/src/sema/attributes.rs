//! `__attribute__((…))`. Those that change nothing here are ignored, known or not.

use super::types::{Element, Type};
use super::{Checked, Checker};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, Argument, SpecifierKind};

#[derive(Clone, Default)]
pub struct Attributes {
    pub align: Option<u16>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub is_cold: bool,
    pub is_weak: bool,
    pub vector: Option<VectorWidth>,
    pub required_group_size: Option<[u64; 3]>,
    /// Those that `CL_KERNEL_ATTRIBUTES` reports.
    pub kernel_text: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum VectorWidth {
    Lanes(u64),
    Bytes(u64),
}

const KNOWN: &[&str] = &[
    "aligned",
    "always_inline",
    "cold",
    "const",
    "endian",
    "ext_vector_type",
    "fallthrough",
    "noinline",
    "nosvm",
    "opencl_unroll_hint",
    "overloadable",
    "packed",
    "pure",
    "reqd_work_group_size",
    "unused",
    "vec_type_hint",
    "vector_size",
    "weak",
    "work_group_size_hint",
];

/// Ignoring one of these would change what a program means.
const REFUSED: &[&str] = &["address_space", "alias", "cleanup", "mode", "transparent_union"];

/// The alignment of `long16`, which a bare `aligned` asks for.
const GREATEST_NATURAL_ALIGNMENT: u16 = 128;

/// What `__has_attribute` answers.
pub fn is_attribute(name: &str) -> bool {
    KNOWN.contains(&plain(name))
}

/// Adds an attribute's text, in place of any earlier one of the same name.
pub fn add_kernel_text(texts: &mut Vec<String>, text: String) {
    texts.retain(|earlier| earlier.split('(').next() != text.split('(').next());
    texts.push(text);
}

fn plain(name: &str) -> &str {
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
        if REFUSED.contains(&name) {
            return self.fail(attribute.name.span, format!("the attribute '{name}' is not supported"));
        }
        let Some(&name) = KNOWN.iter().find(|&&known| known == name) else { return Ok(()) };
        match name {
            "packed" => into.is_packed = true,
            "overloadable" => into.is_overloadable = true,
            "cold" => into.is_cold = true,
            "weak" => into.is_weak = true,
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
    pub fn of(self, ty: Type) -> Option<Type> {
        let element = ty.element().filter(|&element| element != Element::Bool && !ty.is_vector())?;
        let lanes = match self {
            Self::Lanes(lanes) => lanes,
            Self::Bytes(bytes) => bytes.is_multiple_of(element.bytes()).then_some(bytes / element.bytes())?,
        };
        (lanes <= 16).then_some(Type::Number(element, lanes as u8))
    }
}
