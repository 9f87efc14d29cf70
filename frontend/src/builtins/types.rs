//! The types that built-in functions take and give.

use std::fmt;

use davit_ir::{ImageAccess, ImageKind, Space, Type};

use crate::element::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Void,
    /// With its lanes: a scalar has one.
    Number(Element, u8),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Value(Base),
    Pointer { to: Base, space: Space, is_const: bool, is_volatile: bool },
}

impl Ty {
    pub(super) const VOID: Self = Self::Value(Base::Void);

    pub(super) const fn number(element: Element, lanes: u8) -> Self {
        Self::Value(Base::Number(element, lanes))
    }

    pub(super) const fn pointer(to: Base, space: Space) -> Self {
        Self::Pointer { to, space, is_const: false, is_volatile: false }
    }

    /// The element and lanes of a number, or of one that is pointed to.
    pub(super) fn shape(self) -> Option<(Element, u8)> {
        match self {
            Self::Value(Base::Number(element, lanes)) | Self::Pointer { to: Base::Number(element, lanes), .. } => {
                Some((element, lanes))
            }
            _ => None,
        }
    }

    /// The IR type of a number or a pointer.
    pub(super) fn lowered(self) -> Type {
        match self {
            Self::Value(Base::Number(element, lanes)) => Type::new(element.scalar(), lanes.into()),
            _ => Type::PTR,
        }
    }
}

/// As OpenCL C spells it.
impl fmt::Display for Base {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match *self {
            Self::Void => "void".into(),
            Self::Number(Element::SChar, _) => "signed char".into(),
            Self::Number(Element::LongDouble, _) => "long double".into(),
            Self::Number(Element::LongLong, _) => "long long".into(),
            Self::Number(Element::ULongLong, _) => "unsigned long long".into(),
            Self::Number(element, 1) => format!("{element:?}"),
            Self::Number(element, lanes) => format!("{element:?}{lanes}"),
            Self::Image(kind, access) => {
                let access = format!("{access:?}").replace("Only", "_only").replace("dWrite", "d_write");
                format!("{access} {kind:?}_t")
                    .replace("Array", "_array")
                    .replace("Buffer", "_buffer")
                    .replace("Depth", "_depth")
            }
            Self::Sampler => "sampler_t".into(),
            Self::Event => "event_t".into(),
        };
        out.write_str(&text.to_lowercase())
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(base) => base.fmt(out),
            Self::Pointer { to, space, is_const, is_volatile } => {
                let constness = if is_const { "const " } else { "" };
                let volatility = if is_volatile { "volatile " } else { "" };
                write!(out, "{constness}{volatility}{} {to} *", format!("{space:?}").to_lowercase())
            }
        }
    }
}
