//! Division by a constant as multiplication by its reciprocal (Granlund and Montgomery, 1994).

use davit_ir::{Binary, Builder, Function, Op, Scalar, Value};

use super::Editor;
use super::rewrite::rewrite;
use crate::analysis::bits::upper_bound;

/// It runs late, because the vectoriser can tell more about a division than about what it becomes.
/// Returns whether there was any.
pub fn run(function: &mut Function) -> bool {
    let mut has_changed = false;
    rewrite(function, |editor, inst| {
        let Op::Binary(op @ (Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)) = editor.function[inst].op
        else {
            return None;
        };
        let args = &editor.function[inst].args;
        let (x, divisor) = (args[0], editor.function.as_constant(args[1])?);
        has_changed = true;
        Some(by_constant(editor, op, x, divisor))
    });
    has_changed
}

fn by_constant(editor: &mut Editor, op: Binary, x: Value, divisor: u64) -> Value {
    let scalar = editor.ty(x).scalar;
    let signed = matches!(op, Binary::SDiv | Binary::SRem);
    let divisor = divisor.max(1);
    if scalar.bits() < 32 {
        let wide = editor.resize(Scalar::I32, signed, x);
        let result =
            by_constant(editor, op, wide, if signed { scalar.signed(divisor) as u32 } else { divisor as u32 }.into());
        return editor.resize(scalar, signed, result);
    }
    if op == Binary::URem && divisor.is_power_of_two() {
        return editor.binary_const(Binary::And, x, divisor - 1);
    }
    let quotient = if signed { signed_quotient(editor, x, divisor) } else { unsigned_quotient(editor, x, divisor) };
    if matches!(op, Binary::SDiv | Binary::UDiv) {
        return quotient;
    }
    let whole = editor.binary_const(Binary::Mul, quotient, divisor);
    editor.binary(Binary::Sub, x, whole)
}

fn unsigned_quotient(editor: &mut Editor, x: Value, divisor: u64) -> Value {
    let (width, log) = (editor.ty(x).scalar.bits(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return editor.binary_const(Binary::LShr, x, log.into());
    }
    let (divisor, largest) = (u128::from(divisor), u128::from(upper_bound(editor.function, x)));
    let scale = 1 << (width + log);
    let reciprocal = scale / divisor + 1;
    let high = if (reciprocal * divisor - scale) * largest < scale {
        editor.binary_const(Binary::UMulHi, x, reciprocal as u64)
    } else {
        // The reciprocal needs one bit more than the type has; that bit's share is `x` itself.
        let reciprocal = (((2 << log) - divisor) << width) / divisor + 1;
        let partial = editor.binary_const(Binary::UMulHi, x, reciprocal as u64);
        let rest = editor.binary(Binary::Sub, x, partial);
        let half = editor.binary_const(Binary::LShr, rest, 1);
        editor.binary(Binary::Add, half, partial)
    };
    editor.binary_const(Binary::LShr, high, log.into())
}

fn signed_quotient(editor: &mut Editor, x: Value, divisor: u64) -> Value {
    let ty = editor.ty(x);
    let (width, divisor) = (ty.scalar.bits(), ty.scalar.signed(divisor));
    let (size, log) = (divisor.unsigned_abs(), divisor.unsigned_abs().ilog2());
    let sign = editor.binary_const(Binary::AShr, x, (width - 1).into());
    let quotient = if size.is_power_of_two() {
        let bias = editor.binary_const(Binary::And, sign, size - 1);
        let biased = editor.binary(Binary::Add, x, bias);
        editor.binary_const(Binary::AShr, biased, log.into())
    } else {
        // The reciprocal's top bit is set, so the signed product lacks one `x`.
        let reciprocal = (1u128 << (width + log)) / u128::from(size) + 1;
        let partial = editor.binary_const(Binary::SMulHi, x, reciprocal as u64);
        let high = editor.binary(Binary::Add, partial, x);
        let floor = editor.binary_const(Binary::AShr, high, log.into());
        editor.binary(Binary::Sub, floor, sign)
    };
    let zero = editor.constant(ty, 0);
    if divisor < 0 { editor.binary(Binary::Sub, zero, quotient) } else { quotient }
}
