//! Instructions for numbers of any type. A `half` is the `i16` of its bits, and is computed with as an `f32`.

use davit_ir::{Binary, Builder, Cast, Compare, Scalar, Value, eval};

use crate::element::Element;

/// The bits of a `double`'s fraction that a `float` lacks.
const BEYOND_FLOAT: u64 = (1 << 29) - 1;

/// C's conversion of each lane to any type but `bool`.
pub fn convert(builder: &mut impl Builder, from: Element, to: Element, x: Value) -> Value {
    match (from, to) {
        _ if from == to => x,
        (Element::Half, _) => {
            let wide = widened(builder, x);
            convert(builder, Element::Float, to, wide)
        }
        // An integer that a `float` cannot hold is far too large for a `half`, so it too is rounded once.
        (_, Element::Half) => {
            let x = if from == Element::Double { made_odd(builder, x) } else { x };
            let wide = convert(builder, from, Element::Float, x);
            builder.cast(Cast::FloatToHalf, Scalar::I16, wide)
        }
        _ => match (from.is_float(), to.is_float()) {
            (false, false) => builder.resize(to.scalar(), from.is_signed(), x),
            (false, true) => builder.int_to_float(to.scalar(), from.is_signed(), x),
            (true, false) => builder.float_to_int(to.scalar(), to.is_signed(), x),
            (true, true) => builder.cast(Cast::FloatToFloat, to.scalar(), x),
        },
    }
}

pub fn binary(builder: &mut impl Builder, op: Binary, x: Value, y: Value) -> Value {
    if !op.is_float() || builder.ty(x).scalar.is_float() {
        return builder.binary(op, x, y);
    }
    let (x, y) = (widened(builder, x), widened(builder, y));
    let result = builder.binary(op, x, y);
    builder.cast(Cast::FloatToHalf, Scalar::I16, result)
}

pub fn compare(builder: &mut impl Builder, op: Compare, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|operand| if op.is_float() { widened(builder, operand) } else { operand });
    builder.compare(op, x, y)
}

/// A float of any size, as one that the IR computes with.
fn widened(builder: &mut impl Builder, x: Value) -> Value {
    if builder.ty(x).scalar.is_float() { x } else { builder.cast(Cast::HalfToFloat, Scalar::F32, x) }
}

/// A `double` cut to a `float`'s precision and made odd if that lost anything, so that it rounds as it would have.
fn made_odd(builder: &mut impl Builder, x: Value) -> Value {
    let bits = builder.cast(Cast::Bits, Scalar::I64, x);
    let lost = builder.binary_const(Binary::And, bits, BEYOND_FLOAT);
    let carried = builder.binary_const(Binary::Add, lost, BEYOND_FLOAT);
    let odd = builder.binary(Binary::Or, bits, carried);
    let cut = builder.binary_const(Binary::And, odd, !BEYOND_FLOAT);
    builder.cast(Cast::Bits, Scalar::F64, cut)
}

/// The `half` nearest to a `double`, both as bits.
pub fn half_from_double(bits: u64) -> u64 {
    let odd = (bits | ((bits & BEYOND_FLOAT) + BEYOND_FLOAT)) & !BEYOND_FLOAT;
    eval::cast(Cast::FloatToHalf, Scalar::F32, Scalar::I16, eval::from_f64(Scalar::F32, f64::from_bits(odd)))
}

pub fn double_from_half(bits: u64) -> u64 {
    eval::to_f64(Scalar::F32, eval::cast(Cast::HalfToFloat, Scalar::I16, Scalar::F32, bits)).to_bits()
}
