//! Addresses as an index into an object.

use davit_ir::{Access, Binary, Builder, Cast, Function, Op, Scalar, Type, Value};

use super::alias::strip_offset;
use super::bits::is_non_negative;
use super::patterns::{cast_operand, with_constant};

/// Objects of up to this size are near. It leaves room below 2³¹ for constant offsets and for inactive lanes.
pub const NEAR_BYTES: u64 = (1 << 31) - (1 << 25);
/// The largest constant that is kept out of a near address's index.
pub const MAX_CONSTANT: i64 = 1 << 23;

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

    /// Whether a 32-bit or 64-bit index keeps its stride across the lanes of an access.
    pub fn cannot_wrap(&self, function: &Function, access: Access) -> bool {
        function.ty(self.index).scalar.bits() >= 32 && access.is_near()
    }

    /// How far from an active lane's index another lane's can be without wrapping, in a near access. Nothing bounds
    /// an inactive lane's index, and the first lane's gives the address of them all.
    pub fn headroom(&self) -> u64 {
        (1 << 31) - (NEAR_BYTES + MAX_CONSTANT as u64) / u64::from(self.scale.max(1))
    }
}

/// `base + index * scale`, for a signed scalar index.
pub fn indexed_address(editor: &mut impl Builder, base: Value, index: Value, scale: u32) -> Value {
    let index = editor.resize(Scalar::I64, true, index);
    let bytes = editor.binary_const(Binary::Mul, index, scale.into());
    editor.ptr_add(base, bytes)
}
