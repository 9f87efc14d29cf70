//! How the addresses of one memory access are spread over the lanes.

use davit_ir::{Binary, Builder, Cast, Function, Op, Scalar, Type, Value};

use super::shapes::{Shape, Shapes};
use crate::opt::alias::strip_offset;
use crate::opt::bits::is_non_negative;
use crate::opt::rules::{cast_operand, with_constant};

/// `base + index * scale + offset`.
#[derive(Clone, Copy)]
pub struct Indexed {
    pub base: Value,
    pub index: Value,
    pub is_signed: bool,
    pub scale: u32,
    pub offset: i64,
}

impl Indexed {
    pub fn of(function: &Function, pointer: Value) -> Option<Self> {
        let (moved, offset) = strip_offset(function, pointer);
        let (Op::PtrAdd, &[base, bytes]) = (function[moved].op, &function[moved].args[..]) else { return None };
        let shifted = with_constant(function, Binary::Shl, bytes).map(|(wide, count)| (wide, 1 << (count % 64)));
        let scaled = shifted.or(with_constant(function, Binary::Mul, bytes));
        let (wide, scale) = scaled.filter(|&(_, scale)| scale <= 1 << 16).unwrap_or((bytes, 1));
        let fits = |&index: &Value| function.ty(index) != Type::I32 || is_non_negative(function, index);
        let (signed, unsigned) = (cast_operand(function, Cast::SExt, wide), cast_operand(function, Cast::ZExt, wide));
        let index = signed.or(unsigned.filter(fits)).unwrap_or(wide);
        Some(Self { base, index, is_signed: unsigned != Some(index), scale: scale as u32, offset })
    }

    /// `is_small` says that no object spans 2 GiB. Then an index that wrapped would leave its object.
    pub fn cannot_wrap(&self, function: &Function, is_small: bool) -> bool {
        let promises = matches!(function[self.index].op, Op::Binary(Binary::AddNsw | Binary::SubNsw | Binary::MulNsw));
        function.ty(self.index).scalar.bits() >= 32 && (is_small || promises)
    }
}

#[derive(Clone, Copy)]
pub enum Spread {
    /// The address itself has this stride.
    Strided(i64),
    /// The index is strided, and does not wrap between lanes that are active.
    Counted(Indexed, i64),
    Indexed(Indexed),
    Scattered,
}

impl Spread {
    pub fn of(function: &Function, shapes: &Shapes, pointer: Value, is_small: bool) -> Self {
        if let Shape::Strided(stride) = shapes.of(pointer) {
            return Self::Strided(stride);
        }
        let Some(indexed) = Indexed::of(function, pointer).filter(|indexed| shapes.is_uniform(indexed.base)) else {
            return Self::Scattered;
        };
        match shapes.of(indexed.index).stride().filter(|_| indexed.cannot_wrap(function, is_small)) {
            Some(stride) if stride.unsigned_abs() < 1 << 24 => {
                Self::Counted(indexed, stride * i64::from(indexed.scale))
            }
            _ => Self::Indexed(indexed),
        }
    }

    /// The bytes from one lane's address to the next's.
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Strided(stride) | Self::Counted(_, stride) => Some(stride),
            Self::Indexed(_) | Self::Scattered => None,
        }
    }
}

/// Whether loading whole rows, and dropping the elements between those wanted, beats a load for each lane.
pub fn suits_rows(ty: Type, stride: i64) -> bool {
    let element = i64::from(ty.scalar.bytes());
    stride > ty.bytes().into() && stride % element == 0 && stride / element <= 4
}

/// `base + index * scale`, for a signed scalar index.
pub fn indexed_address(editor: &mut impl Builder, base: Value, index: Value, scale: u32) -> Value {
    let index = editor.resize(Scalar::I64, true, index);
    let bytes = editor.binary_const(Binary::Mul, index, scale.into());
    editor.ptr_add(base, bytes)
}
