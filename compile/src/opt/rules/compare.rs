//! Integer comparisons, and selections.

use davit_ir::{Binary, Builder, Cast, Compare, Op, Scalar, Value, eval};

use super::integer;
use crate::analysis::bits::{is_non_negative, upper_bound};
use crate::analysis::patterns::{cast_operand, negated};
use crate::opt::Editor;

pub fn integers(editor: &mut Editor, op: Compare, x: Value, y: Value) -> Option<Value> {
    let ty = editor.ty(x);
    if let Some(truth) = known_result(editor, op, x, y) {
        return Some(editor.constant(ty.with_scalar(Scalar::Bool), truth.into()));
    }
    let function = &*editor.function;
    if matches!(op, Compare::Eq | Compare::Ne) && function[x].op.is_constant() && !function[y].op.is_constant() {
        return Some(editor.compare(op, y, x));
    }
    if let Some(test) = of_extended_bool(editor, op, x, y) {
        return Some(test);
    }
    (ty.scalar == Scalar::I64).then(|| in_32_bits(editor, op, x, y)).flatten()
}

fn known_result(editor: &Editor, op: Compare, x: Value, y: Value) -> Option<bool> {
    let function = &*editor.function;
    let scalar = function.ty(x).scalar;
    if x == y {
        return Some(eval::compare(op, scalar, 0, 0));
    }
    let (variable, c) = function.as_constant(y).map(|c| (x, c)).or(function.as_constant(x).map(|c| (y, c)))?;
    let largest = upper_bound(function, variable);
    let at = |bits| if variable == x { eval::compare(op, scalar, bits, c) } else { eval::compare(op, scalar, c, bits) };
    let is_monotonic = match op {
        Compare::Eq | Compare::Ne => c > largest,
        Compare::SLt | Compare::SLe => largest < scalar.sign_bit(),
        _ => true,
    };
    (is_monotonic && at(0) == at(largest)).then(|| at(0))
}

/// C's truth values are integers; a test of one is the `bool` that it came from.
fn of_extended_bool(editor: &mut Editor, op: Compare, x: Value, y: Value) -> Option<Value> {
    let function = &*editor.function;
    let (Op::Cast(extend @ (Cast::ZExt | Cast::SExt)), Some(c)) = (function[x].op, function.as_constant(y)) else {
        return None;
    };
    let (scalar, flag) = (function.ty(x).scalar, function[x].args[0]);
    let at = |truth| eval::compare(op, scalar, eval::cast(extend, Scalar::Bool, scalar, truth), c);
    (function.ty(flag).scalar == Scalar::Bool).then(|| match (at(0), at(1)) {
        (false, true) => flag,
        (true, false) => editor.not(flag),
        (always, _) => editor.constant(editor.ty(flag), always.into()),
    })
}

fn in_32_bits(editor: &mut Editor, op: Compare, x: Value, y: Value) -> Option<Value> {
    let function = &*editor.function;
    let is_extension = |value: Value| matches!(function[value].op, Op::Cast(Cast::ZExt | Cast::SExt) | Op::Const(_));
    let fits_signed = |value: Value| {
        cast_operand(function, Cast::SExt, value).is_some()
            || function.as_constant(value).is_some_and(|c| i32::try_from(c as i64).is_ok())
            || upper_bound(function, value) <= i32::MAX as u64
    };
    let fits_unsigned = |value| upper_bound(function, value) <= u32::MAX.into();
    if !is_extension(x) || !is_extension(y) {
        return None;
    }
    let narrow = match op {
        _ if fits_signed(x) && fits_signed(y) => op,
        _ if !fits_unsigned(x) || !fits_unsigned(y) => return None,
        Compare::SLt => Compare::ULt,
        Compare::SLe => Compare::ULe,
        _ => op,
    };
    let [x, y] = [x, y].map(|value| editor.cast(Cast::Trunc, Scalar::I32, value));
    // Vector units compare signed numbers only.
    let both_non_negative = is_non_negative(editor.function, x) && is_non_negative(editor.function, y);
    let narrow = match narrow {
        Compare::ULt if both_non_negative => Compare::SLt,
        Compare::ULe if both_non_negative => Compare::SLe,
        other => other,
    };
    Some(editor.compare(narrow, x, y))
}

pub fn select(editor: &mut Editor, condition: Value, x: Value, y: Value) -> Option<Value> {
    let function = &*editor.function;
    let ty = function.ty(x);
    match function.as_constant(condition) {
        Some(0) => return Some(y),
        Some(_) => return Some(x),
        None if x == y || function[y].op == Op::Undef => return Some(x),
        None if function[x].op == Op::Undef => return Some(y),
        None => {}
    }
    if let Some(opposite) = negated(function, condition) {
        return Some(editor.select(opposite, y, x));
    }
    let arm = |value: Value, index: usize| {
        (function[value].op == Op::Select && function[value].args[0] == condition).then(|| function[value].args[index])
    };
    if let (inner_x, inner_y) = (arm(x, 1), arm(y, 2))
        && inner_x.or(inner_y).is_some()
    {
        return Some(editor.select(condition, inner_x.unwrap_or(x), inner_y.unwrap_or(y)));
    }
    if function.ty(condition).lanes != ty.lanes {
        return None;
    }
    if ty.scalar == Scalar::Bool {
        return logic(editor, condition, x, y);
    }
    match (function.as_constant(x), function.as_constant(y)) {
        (Some(1), Some(0)) if ty.scalar.is_int() => Some(editor.cast(Cast::ZExt, ty.scalar, condition)),
        (Some(c), Some(0)) if ty.scalar.is_int() && c == ty.scalar.ones() => {
            Some(editor.cast(Cast::SExt, ty.scalar, condition))
        }
        _ => extremum(editor, condition, x, y)
            .or_else(|| integer::absolute(editor, condition, x, y))
            .or_else(|| of_truth_values(editor, condition, x, y)),
    }
}

fn logic(editor: &mut Editor, condition: Value, x: Value, y: Value) -> Option<Value> {
    let (op, invert, other) = match (editor.function.as_constant(x), editor.function.as_constant(y)) {
        (Some(1), _) => (Binary::Or, false, y),
        (_, Some(0)) => (Binary::And, false, x),
        (Some(_), _) => (Binary::And, true, y),
        (_, Some(_)) => (Binary::Or, true, x),
        _ => return None,
    };
    let condition = if invert { editor.not(condition) } else { condition };
    Some(editor.binary(op, condition, other))
}

/// A choice between two of C's truth values is a choice between `bool`s.
fn of_truth_values(editor: &mut Editor, condition: Value, x: Value, y: Value) -> Option<Value> {
    let function = &*editor.function;
    let is_flag =
        |value| cast_operand(function, Cast::ZExt, value).is_some_and(|x| function.ty(x).scalar == Scalar::Bool);
    let is_truth = |value| is_flag(value) || matches!(function.as_constant(value), Some(0 | 1));
    ((is_flag(x) || is_flag(y)) && is_truth(x) && is_truth(y)).then(|| {
        let [x_flag, y_flag] = [x, y].map(|value| editor.compare_const(Compare::Ne, value, 0));
        let flag = editor.select(condition, x_flag, y_flag);
        editor.cast(Cast::ZExt, editor.ty(x).scalar, flag)
    })
}

fn extremum(editor: &mut Editor, condition: Value, x: Value, y: Value) -> Option<Value> {
    let test = &editor.function[condition];
    let [least, greatest] = match test.op {
        _ if editor.ty(x).scalar == Scalar::Ptr => return None,
        Op::Compare(Compare::SLt | Compare::SLe) => [Binary::SMin, Binary::SMax],
        Op::Compare(Compare::ULt | Compare::ULe) => [Binary::UMin, Binary::UMax],
        Op::Compare(Compare::FLt) => [Binary::FMin, Binary::FMax],
        _ => return None,
    };
    let op = [([x, y], least), ([y, x], greatest)].into_iter().find(|(order, _)| test.args[..] == *order)?.1;
    Some(editor.binary(op, x, y))
}
