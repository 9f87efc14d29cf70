//! Keeps a value of any type in private memory, where a `bool` is an `i32`.

use davit_ir::{Builder, Cast, Compare, Scalar, Space, Type, Value};

pub fn stored(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I32) } else { ty }
}

pub fn write(editor: &mut impl Builder, address: Value, value: Value) {
    let value = editor.cast(Cast::SExt, stored(editor.ty(value)).scalar, value);
    editor.store(Space::Private.into(), address, value);
}

pub fn read(editor: &mut impl Builder, address: Value, ty: Type) -> Value {
    let value = editor.load(stored(ty), Space::Private.into(), address);
    if ty.scalar == Scalar::Bool { editor.compare_const(Compare::SLt, value, 0) } else { value }
}
