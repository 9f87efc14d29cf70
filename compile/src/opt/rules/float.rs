//! Floating-point rewrites that are exact, whether or not denormal results are flushed.
//!
//! Arithmetic that seems to do nothing still flushes a denormal operand, and quiets a signalling NaN.

use davit_ir::eval::is_arithmetic;
use davit_ir::{Binary, Builder, Cast, Compare, Op, Scalar, Unary, Value, eval};

use crate::analysis::bits::{is_non_negative, upper_bound};
use crate::analysis::patterns::cast_operand;
use crate::opt::Editor;

fn number(editor: &Editor, value: Value) -> Option<f64> {
    Some(eval::to_f64(editor.ty(value).scalar, editor.function.as_constant(value)?))
}

fn unary_operand(editor: &Editor, op: Unary, value: Value) -> Option<Value> {
    (editor.function[value].op == Op::Unary(op)).then(|| editor.function[value].args[0])
}

/// Whether flushing and quieting leave the value as it is.
fn is_canonical(editor: &Editor, value: Value) -> bool {
    let inst = &editor.function[value];
    match inst.op {
        Op::Const(bits) => eval::flush(inst.ty.scalar, bits) == bits && !eval::to_f64(inst.ty.scalar, bits).is_nan(),
        Op::Unary(Unary::FNeg | Unary::FAbs) => is_arithmetic(editor.function[inst.args[0]].op),
        op => is_arithmetic(op) || matches!(op, Op::Cast(Cast::SIntToFloat | Cast::UIntToFloat)),
    }
}

pub fn unary(editor: &mut Editor, op: Unary, x: Value) -> Option<Value> {
    match op {
        Unary::FNeg => unary_operand(editor, op, x),
        Unary::FAbs => {
            let inner = unary_operand(editor, op, x).or(unary_operand(editor, Unary::FNeg, x))?;
            Some(editor.unary(op, inner))
        }
        Unary::Abs => is_non_negative(editor.function, x).then_some(x),
        _ => None,
    }
}

pub fn binary(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    let (ty, unchanged) = (editor.ty(x), is_canonical(editor, x).then_some(x));
    match (op, number(editor, y)) {
        (Binary::FMul, Some(1.0)) => unchanged,
        (Binary::FMul, Some(2.0)) => Some(editor.binary(Binary::FAdd, x, x)),
        (Binary::FAdd | Binary::FSub, Some(c)) if c == 0.0 && c.is_sign_negative() == (op == Binary::FAdd) => unchanged,
        (Binary::FDiv, Some(c)) if c.to_bits() << 12 == 0 && (1e-37..1e37).contains(&c.abs()) => {
            let reciprocal = editor.float(ty, c.recip());
            Some(editor.binary(Binary::FMul, x, reciprocal))
        }
        _ => None,
    }
}

pub fn fma(editor: &mut Editor, x: Value, y: Value, z: Value) -> Option<Value> {
    let (_, other) = [(x, y), (y, x)].into_iter().find(|&(factor, _)| number(editor, factor) == Some(1.0))?;
    Some(editor.binary(Binary::FAdd, other, z))
}

/// Whether a `double` is a `float` made wider. Literals without an `f` suffix cause many.
fn is_single(editor: &Editor, value: Value) -> bool {
    editor.ty(value).scalar == Scalar::F64
        && (cast_operand(editor.function, Cast::FloatToFloat, value).is_some()
            || number(editor, value).is_some_and(|c| f64::from(c as f32) == c))
}

/// The `float` that such a `double` was made from.
fn single(editor: &mut Editor, value: Value) -> Value {
    let ty = editor.ty(value).with_scalar(Scalar::F32);
    match number(editor, value) {
        Some(number) => editor.float(ty, number),
        None => editor.function[value].args[0],
    }
}

pub fn compare(editor: &mut Editor, op: Compare, x: Value, y: Value) -> Option<Value> {
    (is_single(editor, x) && is_single(editor, y)).then(|| {
        let [x, y] = [x, y].map(|value| single(editor, value));
        editor.compare(op, x, y)
    })
}

pub fn convert(editor: &mut Editor, op: Cast, to: Scalar, x: Value) -> Option<Value> {
    let function = &*editor.function;
    let inst = function[x].clone();
    match (op, inst.op) {
        (Cast::FloatToFloat, Op::Cast(Cast::FloatToFloat)) if to == Scalar::F32 => {
            Some(inst.args[0]).filter(|&single| is_canonical(editor, single))
        }
        // A double has more than twice a float's digits, so rounding twice equals rounding once for these.
        (Cast::FloatToFloat, Op::Binary(_) | Op::Unary(_)) if inst.args.iter().all(|&arg| is_single(editor, arg)) => {
            let args: Vec<_> = inst.args.iter().map(|&arg| single(editor, arg)).collect();
            let is_same = is_arithmetic(inst.op) || args.iter().all(|&arg| is_canonical(editor, arg));
            is_same.then(|| editor.emit(inst.op, inst.ty.with_scalar(to), &args))
        }
        (Cast::FloatToHalf, Op::Cast(Cast::HalfToFloat)) => Some(inst.args[0]),
        (Cast::FloatToHalf, Op::Unary(change @ (Unary::FNeg | Unary::FAbs))) => {
            let half = cast_operand(function, Cast::HalfToFloat, inst.args[0])?;
            let (op, mask) = if change == Unary::FNeg { (Binary::Xor, 0x8000) } else { (Binary::And, 0x7fff) };
            Some(editor.binary_const(op, half, mask))
        }
        (Cast::FloatToSInt, _) if is_single(editor, x) => {
            let single = single(editor, x);
            Some(editor.cast(op, to, single))
        }
        (Cast::UIntToFloat, _) if is_non_negative(function, x) => Some(editor.cast(Cast::SIntToFloat, to, x)),
        (Cast::SIntToFloat, from)
            if inst.ty.scalar == Scalar::I64
                && (from == Op::Cast(Cast::SExt) || upper_bound(function, x) <= i32::MAX as u64) =>
        {
            let narrow = editor.cast(Cast::Trunc, Scalar::I32, x);
            Some(editor.cast(op, to, narrow))
        }
        _ => None,
    }
}
