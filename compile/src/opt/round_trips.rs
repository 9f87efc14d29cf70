//! Makes `(double)(int)x` by rounding, in half the time that two conversions take one after the other.

use davit_ir::{Builder, Cast, Compare, Function, Op, Scalar, Unary, Value, eval};

use super::rewrite::rewrite;

/// It pays only where rounding and choosing between floats take an instruction each.
pub fn run(function: &mut Function) {
    rewrite(function, |editor, inst| {
        let operand = |value: Value, cast: Cast| {
            Some(&editor.function[value]).filter(|it| it.op == Op::Cast(cast)).map(|it| it.args[0])
        };
        let whole = operand(inst, Cast::SIntToFloat)?;
        let (x, ty) = (operand(whole, Cast::FloatToSInt)?, editor.ty(inst));
        if ty.scalar != Scalar::F64 || editor.ty(whole).scalar != Scalar::I32 || editor.ty(x) != ty {
            return None;
        }
        let numbers = [0.0, 1.0, -f64::from(i32::MIN), i32::MIN.into()];
        let [zero, one, limit, least] = numbers.map(|it| editor.constant(ty, eval::from_f64(ty.scalar, it)));
        let [size, rounded] = [Unary::FAbs, Unary::RoundToZero].map(|op| editor.emit(Op::Unary(op), ty, &[x]));
        // An integer has no negative zero, and the least one stands for all that is out of range.
        let [is_small, fits] = [one, limit].map(|bound| editor.compare(Compare::FLt, size, bound));
        let rounded = editor.select(is_small, zero, rounded);
        Some(editor.select(fits, rounded, least))
    });
}
