//! The types of OpenCL C, and their layout.

use std::cell::Cell;
use std::fmt;

use davit_ir::{self as ir, ImageAccess, ImageKind, Space};

use super::tree::FunctionId;
use crate::builtins::Base;
pub use crate::element::Element;
use crate::symbol::Symbol;

/// An enumeration is the integer type that holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type<'t> {
    Void,
    /// With its lanes: a scalar has one. A vector of `bool` is only ever a comparison on its way to being an integer.
    Number(Element, u8),
    /// With the type of its two parts.
    Complex(Element),
    /// A vector of one lane.
    OneLane(Element),
    /// `_BitInt`: the integer that holds it, and its bits.
    BitInt(Element, u8),
    Pointer(&'t Qualified<'t>),
    Array(&'t Array<'t>),
    Record(&'t Record<'t>),
    Function(&'t Signature<'t>),
    /// What a block is declared as. It has no values: a variable takes the type of its literal, which is a record.
    Block(&'t Signature<'t>),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
}

/// An array's qualifiers are those of its elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Qualified<'t> {
    pub ty: Type<'t>,
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// An atomic type is its plain one with this, so that pointers to the two convert freely.
    pub is_atomic: bool,
    /// What is pointed to always has one.
    pub space: Option<Space>,
    /// From an `aligned` attribute on a typedef.
    pub align: Option<u16>,
    /// From a `vector_size` attribute on a typedef. A cast to such a vector keeps the bits.
    pub is_gnu_vector: bool,
    /// From `queue_t`.
    pub is_queue: bool,
    /// A pipe is a pointer to a packet that has this.
    pub pipe: Option<ImageAccess>,
}

#[derive(PartialEq, Eq)]
pub struct Array<'t> {
    pub element: Type<'t>,
    pub length: Option<u64>,
}

#[derive(PartialEq, Eq)]
pub struct Signature<'t> {
    pub result: Type<'t>,
    pub params: &'t [Type<'t>],
}

/// A struct or a union, which equals only itself.
pub struct Record<'t> {
    pub is_union: bool,
    pub tag: Option<&'t str>,
    /// What diagnostics call it when it has no tag.
    pub typedef_name: Cell<Option<&'t str>>,
    pub layout: Cell<Option<&'t Layout<'t>>>,
    /// Whether a parameter of this union takes an argument of any member's type.
    pub is_transparent: Cell<bool>,
    /// If it holds what a block literal has captured: the function that takes it, and then the block's parameters.
    pub block: Option<FunctionId>,
}

pub struct Layout<'t> {
    pub members: &'t [Member<'t>],
    /// Every name that `.` finds, sorted, with the member that is it or holds it.
    pub names: &'t [(Symbol, usize)],
    pub bytes: u64,
    pub align: u32,
    pub depth: usize,
    /// Whether a member, at any depth, is `const`.
    pub has_const: bool,
}

#[derive(Clone, Copy)]
pub struct Member<'t> {
    /// An anonymous struct or union has none.
    pub name: Option<Symbol>,
    pub ty: Qualified<'t>,
    pub offset: u64,
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Record<'_> {}

impl<'t> Record<'t> {
    pub fn members(&self) -> &'t [Member<'t>] {
        self.layout.get().map_or(&[], |layout| layout.members)
    }

    /// The index of the member that has this name, or that is anonymous and holds it.
    pub fn find(&self, name: Symbol) -> Option<usize> {
        let names = self.layout.get()?.names;
        names.binary_search_by_key(&name, |entry| entry.0).ok().map(|found| names[found].1)
    }
}

impl Qualifiers {
    pub const fn in_space(space: Space) -> Self {
        Self {
            is_const: false,
            is_volatile: false,
            is_restrict: false,
            is_atomic: false,
            space: Some(space),
            align: None,
            is_gnu_vector: false,
            is_queue: false,
            pipe: None,
        }
    }

    pub fn space(self) -> Space {
        self.space.unwrap_or(Space::Private)
    }

    pub fn access(self) -> ir::Access {
        ir::Access::new(self.space(), self.is_volatile)
    }

    /// These, with the `const`, `volatile` and atomicity of the others too.
    pub fn with(self, others: Self) -> Self {
        Self {
            is_const: self.is_const | others.is_const,
            is_volatile: self.is_volatile | others.is_volatile,
            is_atomic: self.is_atomic | others.is_atomic,
            ..self
        }
    }

    pub fn is_read_only(self) -> bool {
        self.is_const || self.space == Some(Space::Constant)
    }

    /// Whether a pointer may gain these qualifiers in place of the others and lose nothing.
    pub fn includes(self, others: Self) -> bool {
        self.is_read_only() >= others.is_read_only() && self.is_volatile >= others.is_volatile
    }
}

impl<'t> From<Type<'t>> for Qualified<'t> {
    fn from(ty: Type<'t>) -> Self {
        Self { ty, qualifiers: Qualifiers::default() }
    }
}

impl Qualified<'_> {
    pub fn without_atomic(self) -> Self {
        Self { qualifiers: Qualifiers { is_atomic: false, ..self.qualifiers }, ..self }
    }

    pub fn align(self) -> u32 {
        self.qualifiers.align.map_or(self.ty.align(), u32::from)
    }
}

impl<'t> Type<'t> {
    pub const BOOL: Self = Self::Number(Element::Bool, 1);
    pub const CHAR: Self = Self::Number(Element::Char, 1);
    pub const INT: Self = Self::Number(Element::Int, 1);
    pub const UINT: Self = Self::Number(Element::UInt, 1);
    pub const LONG: Self = Self::Number(Element::Long, 1);
    pub const SIZE: Self = Self::Number(Element::ULong, 1);
    pub const HALF: Self = Self::Number(Element::Half, 1);
    pub const FLOAT: Self = Self::Number(Element::Float, 1);
    pub const DOUBLE: Self = Self::Number(Element::Double, 1);
    pub const LONG_DOUBLE: Self = Self::Number(Element::LongDouble, 1);
    /// Its first lanes are an [`ir::abi::NdRange`].
    pub const ND_RANGE: Self = Self::Number(Element::ULong, 16);
    /// `void *`, which is also the type of an address that the program does not see.
    pub const ADDRESS: Self =
        Self::Pointer(&Qualified { ty: Self::Void, qualifiers: Qualifiers::in_space(Space::Private) });

    /// The complex type with such parts, if there is one.
    pub fn complex(part: Element) -> Option<Self> {
        (part != Element::Bool && !part.is_wide()).then_some(Self::Complex(part))
    }

    /// The size, unless the type is incomplete.
    pub fn size(self) -> Option<u64> {
        Some(match self {
            Self::Number(element, lanes) => element.bytes() * u64::from(lanes).next_power_of_two(),
            Self::Complex(part) => 2 * part.bytes(),
            Self::OneLane(element) | Self::BitInt(element, _) => element.bytes(),
            Self::Pointer(_) | Self::Image(..) | Self::Event => 8,
            Self::Sampler => 4,
            Self::Array(array) => array.element.size()?.saturating_mul(array.length?),
            Self::Record(record) => record.layout.get()?.bytes,
            Self::Void | Self::Function(_) | Self::Block(_) => return None,
        })
    }

    /// The size of a type that is known to be complete.
    pub fn bytes(self) -> u64 {
        self.size().unwrap_or_default()
    }

    pub fn align(self) -> u32 {
        match self {
            Self::Array(array) => array.element.align(),
            Self::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            Self::Complex(part) => part.bytes() as u32,
            _ => self.size().unwrap_or(1) as u32,
        }
    }

    /// How many types are inside one another.
    pub fn depth(self) -> usize {
        match self {
            Self::Pointer(Qualified { ty: Self::Record(_), .. }) => 1,
            Self::Pointer(pointee) => 1 + pointee.ty.depth(),
            Self::Array(array) => 1 + array.element.depth(),
            Self::Function(signature) | Self::Block(signature) => 1 + signature.result.depth(),
            Self::Record(record) => record.layout.get().map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// What is left when every array is stripped away.
    pub fn innermost(self) -> Self {
        if let Self::Array(array) = self { array.element.innermost() } else { self }
    }

    /// Whether the two differ at most in that one leaves out the length of an array.
    pub fn is_compatible(self, other: Self) -> bool {
        match (self, other) {
            (Self::Pointer(a), Self::Pointer(b)) => a.qualifiers == b.qualifiers && a.ty.is_compatible(b.ty),
            (Self::Array(a), Self::Array(b)) => {
                a.length.zip(b.length).is_none_or(|(a, b)| a == b) && a.element.is_compatible(b.element)
            }
            (Self::Function(a), Self::Function(b)) => {
                let mut pairs = a.params.iter().zip(b.params).chain([(&a.result, &b.result)]);
                a.params.len() == b.params.len() && pairs.all(|(a, &b)| a.is_compatible(b))
            }
            _ => self == other,
        }
    }

    pub fn has_const_member(self) -> bool {
        matches!(self.innermost(), Self::Record(record) if record.layout.get().is_some_and(|layout| layout.has_const))
    }

    pub fn pointee(self) -> Option<Qualified<'t>> {
        if let Self::Pointer(pointee) = self { Some(*pointee) } else { None }
    }

    pub fn pipe_access(self) -> Option<ImageAccess> {
        self.pointee()?.qualifiers.pipe
    }

    /// The function of a block literal.
    pub fn block(self) -> Option<FunctionId> {
        if let Self::Record(record) = self { record.block } else { None }
    }

    pub fn is_generic_pointer(self) -> bool {
        self.pointee().is_some_and(|pointee| pointee.qualifiers.space() == Space::Generic)
    }

    pub fn element(self) -> Option<Element> {
        if let Self::Number(element, _) = self { Some(element) } else { None }
    }

    pub fn lanes(self) -> u8 {
        if let Self::Number(_, lanes) = self { lanes } else { 1 }
    }

    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Number(element, 1) if !element.is_float())
    }

    /// Whether it is `char` or `signed char`.
    pub fn is_char(self) -> bool {
        matches!(self, Self::Number(Element::Char | Element::SChar, 1))
    }

    /// Whether it is one of the types that [`super::wrapped`] is about.
    pub fn is_wrapped(self) -> bool {
        matches!(self, Self::OneLane(_) | Self::BitInt(..))
    }

    /// The scalar that holds such a type. Any other stays itself.
    pub fn unwrapped(self) -> Self {
        if let Self::OneLane(element) | Self::BitInt(element, _) = self { Self::Number(element, 1) } else { self }
    }

    /// Whether it is a number of 128 bits.
    pub fn is_wide(self) -> bool {
        self.element().is_some_and(Element::is_wide)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex(_))
    }

    /// Whether it is a pointer or a single number.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Number(_, 1) | Self::Pointer(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_))
    }

    pub fn is_signed(self) -> bool {
        self.element().is_some_and(Element::is_signed)
    }

    pub fn is_float(self) -> bool {
        self.element().is_some_and(Element::is_float)
    }

    /// The IR type of a value. An aggregate is handled by its address.
    pub fn lowered(self) -> ir::Type {
        match self {
            Self::Void => ir::Type::VOID,
            Self::OneLane(_) | Self::BitInt(..) => self.unwrapped().lowered(),
            Self::Number(element, _) if element.is_wide() => ir::Type::I64.with_lanes(2),
            Self::Complex(part) => ir::Type::new(part.scalar(), 2),
            Self::Number(element, lanes) => ir::Type::new(element.scalar(), lanes.into()),
            Self::Sampler => ir::Type::I32,
            Self::Event => ir::Type::I64,
            Self::Pointer(_) | Self::Array(_) | Self::Record(_) | Self::Image(..) => ir::Type::PTR,
            Self::Function(_) | Self::Block(_) => ir::Type::PTR,
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => Base::Void.fmt(out),
            Self::Number(element, lanes) => Base::Number(element, lanes).fmt(out),
            Self::Complex(part) => write!(out, "_Complex {}", Base::Number(part, 1)),
            Self::OneLane(element) => write!(out, "{}1", Base::Number(element, 1)),
            Self::BitInt(element, bits) => {
                write!(out, "{}_BitInt({bits})", if element.is_signed() { "" } else { "unsigned " })
            }
            Self::Image(kind, access) => Base::Image(kind, access).fmt(out),
            Self::Sampler => Base::Sampler.fmt(out),
            Self::Event => Base::Event.fmt(out),
            Self::Pointer(&Qualified { ty, qualifiers: Qualifiers { pipe: Some(access), .. } }) => {
                write!(out, "{}_only pipe {ty}", if access == ImageAccess::ReadOnly { "read" } else { "write" })
            }
            Self::Pointer(pointee) => write!(out, "{pointee} *"),
            Self::Array(_) => {
                self.innermost().fmt(out)?;
                let mut ty = *self;
                while let Self::Array(array) = ty {
                    write!(out, "[{}]", array.length.map(|length| length.to_string()).unwrap_or_default())?;
                    ty = array.element;
                }
                Ok(())
            }
            Self::Record(record) => match (record.tag, record.typedef_name.get()) {
                (None, Some(name)) => out.write_str(name),
                (tag, _) => {
                    write!(out, "{} {}", if record.is_union { "union" } else { "struct" }, tag.unwrap_or("(anonymous)"))
                }
            },
            Self::Function(signature) => write!(out, "{} ({})", signature.result, listed(signature.params.iter())),
            Self::Block(signature) => write!(out, "{} (^)({})", signature.result, listed(signature.params.iter())),
        }
    }
}

impl fmt::Display for Qualified<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Qualifiers { is_const, is_volatile, is_atomic, space, .. } = self.qualifiers;
        let words = [
            (is_const, "const "),
            (is_volatile, "volatile "),
            (space == Some(Space::Global), "global "),
            (space == Some(Space::Local), "local "),
            (space == Some(Space::Constant), "constant "),
            (space == Some(Space::Generic), "generic "),
        ];
        let words: String = words.iter().filter(|word| word.0).map(|word| word.1).collect();
        match self.ty {
            Type::Pointer(_) => write!(out, "{}{}", self.ty, words.trim_end()),
            ty => write!(out, "{words}{}{ty}", if is_atomic { "atomic_" } else { "" }),
        }
    }
}

/// The items, with commas between them.
pub fn listed(items: impl Iterator<Item = impl fmt::Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
