//! Addresses as an index into an object.

use davit_ir::{Binary, Builder, Cast, Function, Op, Scalar, Type, Value};

use super::alias::strip_offset;
use super::bits::is_non_negative;
use super::rules::{cast_operand, with_constant};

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

/// `base + index * scale`, for a signed scalar index.
pub fn indexed_address(editor: &mut impl Builder, base: Value, index: Value, scale: u32) -> Value {
    let index = editor.resize(Scalar::I64, true, index);
    let bytes = editor.binary_const(Binary::Mul, index, scale.into());
    editor.ptr_add(base, bytes)
}
