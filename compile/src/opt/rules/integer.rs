//! Integer and pointer arithmetic.

use davit_ir::{Binary, Builder, Cast, Compare, Function, Op, Scalar, Value, eval};

use crate::analysis::bits::{is_non_negative, possible_bits, upper_bound};
use crate::analysis::patterns::{cast_operand, negated, operands, with_constant};
use crate::opt::Editor;

pub fn binary(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    use Binary::*;
    let ty = editor.ty(x);
    if let Some(simpler) = editor.function.as_constant(y).and_then(|c| by_constant(editor, op, x, c)) {
        return Some(simpler);
    }
    let function = &*editor.function;
    let both_non_negative = || is_non_negative(function, x) && is_non_negative(function, y);
    let opposite = || negated(function, x) == Some(y) || negated(function, y) == Some(x);
    match op.wrapping() {
        Sub | Xor if x == y => Some(editor.constant(ty, 0)),
        And | Or | SMin | SMax | UMin | UMax if x == y => Some(x),
        And if opposite() => Some(editor.constant(ty, 0)),
        Or if opposite() => Some(editor.constant(ty, u64::MAX)),
        Shl | LShr | AShr | Rotl if function.as_constant(x) == Some(0) => Some(x),
        Shl | LShr | AShr | Rotl => {
            let (count, mask) = with_constant(function, And, y)?;
            (mask == u64::from(ty.scalar.bits() - 1)).then(|| editor.binary(op, x, count))
        }
        Sub => match operands(function, Add, x)? {
            (kept, added) | (added, kept) if added == y => Some(kept),
            _ => None,
        },
        SDiv if both_non_negative() => Some(editor.binary(UDiv, x, y)),
        SRem if both_non_negative() => Some(editor.binary(URem, x, y)),
        UDiv | URem => in_32_bits(editor, op, x, y),
        UMin | UMax => in_32_bits(editor, op, x, y),
        And | Or | Xor => on_extended_bools(editor, op, x, y)
            .or_else(|| rotation(editor, op, x, y))
            .or_else(|| super::logic::tree(editor, op, x, y)),
        _ => None,
    }
}

fn by_constant(editor: &mut Editor, op: Binary, x: Value, c: u64) -> Option<Value> {
    use Binary::*;
    let ty = editor.ty(x);
    let (ones, width) = (ty.scalar.ones(), u64::from(ty.scalar.bits()));
    let function = &*editor.function;
    let plain = op.wrapping();
    if let (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax, Some((inner, first))) =
        (plain, with_constant(function, plain, x))
    {
        let joined = eval::binary(plain, ty.scalar, first, c);
        // Two sums that fit say nothing of the one if the constants' own sum overflows.
        let is_exact = ty.scalar.signed(first).checked_add(ty.scalar.signed(c)) == Some(ty.scalar.signed(joined));
        let keeps_promise = op == AddNsw && function[x].op == Op::Binary(op) && is_exact;
        return Some(editor.binary_const(if keeps_promise { op } else { plain }, inner, joined));
    }
    Some(match plain {
        Add | Sub | Or | Xor | Shl | LShr | AShr | Rotl | UMax if c == 0 => x,
        Mul | And | UMin if c == 0 => editor.constant(ty, 0),
        Mul if c == 1 => x,
        Or if c == ones => editor.constant(ty, ones),
        Sub if op == SubNsw && c != ty.scalar.sign_bit() => editor.binary_const(AddNsw, x, c.wrapping_neg()),
        Sub => editor.binary_const(Add, x, c.wrapping_neg()),
        Mul if op == Mul && c.is_power_of_two() => editor.binary_const(Shl, x, c.trailing_zeros().into()),
        // Vector units multiply slowly, and 64-bit lanes most of all.
        Mul if ty.is_vector() && (c - 1).is_power_of_two() => {
            let shifted = editor.binary_const(Shl, x, (c - 1).ilog2().into());
            editor.binary(Add, shifted, x)
        }
        And if possible_bits(function, x) & !c == 0 => x,
        And if possible_bits(function, x) & c == 0 => editor.constant(ty, 0),
        UMin if upper_bound(function, x) <= c => x,
        SMax if ty.scalar.signed(c) <= 0 && is_non_negative(function, x) => x,
        SMin if ty.scalar.signed(c) >= 0 && upper_bound(function, x) <= c => x,
        Shl | LShr | AShr | Rotl if c >= width => editor.binary_const(op, x, c % width),
        AShr if c <= 32
            && let Some((word, factor, added)) = shifted_word(function, x) =>
        {
            let product = editor.binary_const(Mul, word, factor);
            let word = editor.binary_const(Add, product, added);
            let extended = editor.cast(Cast::SExt, Scalar::I64, word);
            editor.binary_const(Shl, extended, 32 - c)
        }
        AShr if is_non_negative(function, x) => editor.binary_const(LShr, x, c),
        LShr if upper_bound(function, x) >> c == 0 => editor.constant(ty, 0),
        Shl | LShr if let Some((inner, first)) = with_constant(function, op, x) => match first + c {
            total if total < width => editor.binary_const(op, inner, total),
            _ => editor.constant(ty, 0),
        },
        LShr | And if ty.scalar == Scalar::I64 && cast_operand(function, Cast::ZExt, x).is_some() => {
            let c = editor.constant(ty, if op == And { c & 0xffff_ffff } else { c });
            return in_32_bits(editor, op, x, c);
        }
        LShr if c == 32 => return high_half(editor, x),
        SDiv | UDiv if c == 1 => x,
        UDiv if c.is_power_of_two() => editor.binary_const(LShr, x, c.ilog2().into()),
        URem if c.is_power_of_two() => editor.binary_const(And, x, c - 1),
        _ => return None,
    })
}

/// Does an unsigned operation on small 64-bit numbers in 32 bits, where twice as many fit in a vector.
fn in_32_bits(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    let fits = |value| upper_bound(editor.function, value) <= u32::MAX.into();
    (editor.ty(x).scalar == Scalar::I64 && fits(x) && fits(y)).then(|| {
        let [x, y] = [x, y].map(|value| editor.cast(Cast::Trunc, Scalar::I32, value));
        let narrow = editor.binary(op, x, y);
        editor.cast(Cast::ZExt, Scalar::I64, narrow)
    })
}

/// The three parts, if `wide` is `(word * factor + added) << 32` for a 32-bit `word`. LLVM extends an `int` by shifting
/// it up and down, which would hide its stride.
fn shifted_word(function: &Function, wide: Value) -> Option<(Value, u64, u64)> {
    let (shifted, added) = with_constant(function, Binary::Add, wide).unwrap_or((wide, 0));
    let (extended, factor) = with_constant(function, Binary::Mul, shifted)
        .or_else(|| with_constant(function, Binary::Shl, shifted).map(|(x, by)| (x, 1 << (by % 64))))?;
    let word = cast_operand(function, Cast::ZExt, extended).or(cast_operand(function, Cast::SExt, extended))?;
    let is_shifted = function.ty(word).scalar == Scalar::I32 && (factor | added) as u32 == 0;
    is_shifted.then_some((word, factor >> 32, added >> 32))
}

/// `wide >> 32`, where `wide` is two 32-bit halves joined, or a product of two.
fn high_half(editor: &mut Editor, wide: Value) -> Option<Value> {
    let function = &*editor.function;
    if let Some((x, y)) = operands(function, Binary::Mul, wide) {
        return in_32_bits(editor, Binary::UMulHi, x, y);
    }
    let (x, y) = operands(function, Binary::Or, wide)?;
    let high = [(x, y), (y, x)].into_iter().find_map(|(high, low)| {
        with_constant(function, Binary::Shl, high).filter(|&(_, by)| by == 32 && upper_bound(function, low) >> 32 == 0)
    })?;
    Some(editor.binary_const(Binary::And, high.0, 0xffff_ffff))
}

fn on_extended_bools(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    let Op::Cast(extend @ (Cast::ZExt | Cast::SExt)) = editor.function[x].op else { return None };
    let (to, x) = (editor.ty(x).scalar, editor.function[x].args[0]);
    let truth = eval::cast(extend, Scalar::Bool, to, 1);
    if editor.ty(x).scalar != Scalar::Bool {
        return None;
    }
    let y = match editor.function.as_constant(y) {
        Some(c) if c == truth => editor.constant(editor.ty(x), 1),
        _ => cast_operand(editor.function, extend, y).filter(|&y| editor.ty(y).scalar == Scalar::Bool)?,
    };
    let joined = editor.binary(op, x, y);
    Some(editor.cast(extend, to, joined))
}

fn rotation(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    let function = &*editor.function;
    let (source, count) = [(x, y), (y, x)].into_iter().find_map(|(left, right)| {
        let (source, up) = with_constant(function, Binary::Shl, left)?;
        let (other, down) = with_constant(function, Binary::LShr, right)?;
        (source == other && up + down == function.ty(x).scalar.bits().into()).then_some((source, up))
    })?;
    (op != Binary::And).then(|| editor.binary_const(Binary::Rotl, source, count))
}

pub fn resize(editor: &mut Editor, op: Cast, to: Scalar, x: Value) -> Option<Value> {
    let function = &*editor.function;
    let inner = function[x].args.first().copied();
    match (op, function[x].op) {
        (Cast::Trunc, Op::Cast(first @ (Cast::ZExt | Cast::SExt | Cast::Trunc))) => {
            Some(editor.resize(to, first == Cast::SExt, inner?))
        }
        (Cast::Trunc, _) => low_bits(editor, to, x),
        (Cast::ZExt | Cast::SExt, Op::Cast(first)) if first == op || first == Cast::ZExt => {
            Some(editor.cast(first, to, inner?))
        }
        (Cast::SExt, _) if is_non_negative(function, x) => Some(editor.cast(Cast::ZExt, to, x)),
        (Cast::ZExt, _) if to.bits() >= 32 => {
            let word = in_a_word(editor, x)?;
            let low = editor.binary_const(Binary::And, word, editor.ty(x).scalar.ones());
            Some(editor.cast(Cast::ZExt, to, low))
        }
        _ => None,
    }
}

/// A 32-bit number whose low bits are `narrow`, if that was cut from one, and then perhaps joined with another number.
/// Vector units mask lanes far faster than they narrow and widen them.
fn in_a_word(editor: &mut Editor, narrow: Value) -> Option<Value> {
    let function = &*editor.function;
    let uncut = |value| cast_operand(function, Cast::Trunc, value).filter(|&it| function.ty(it).scalar == Scalar::I32);
    let (Op::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor)), &[x, y]) =
        (function[narrow].op, &function[narrow].args[..])
    else {
        return uncut(narrow);
    };
    let (word, other) = uncut(x).map(|word| (word, y)).or(uncut(y).map(|word| (word, x)))?;
    // A chain of such operations would be followed to any depth.
    (!matches!(function[other].op, Op::Binary(_))).then(|| {
        let other = editor.cast(Cast::ZExt, Scalar::I32, other);
        editor.binary(op, word, other)
    })
}

/// The low bits of arithmetic on extended numbers, computed in the narrow type.
fn low_bits(editor: &mut Editor, to: Scalar, wide: Value) -> Option<Value> {
    fn is_free(editor: &Editor, to: Scalar, value: Value, depth: u32) -> bool {
        let inst = &editor.function[value];
        match inst.op {
            Op::Const(_) | Op::ConstLanes(_) => true,
            Op::Cast(Cast::ZExt | Cast::SExt) => {
                to == Scalar::I32 || editor.ty(inst.args[0]).scalar.bits() <= to.bits()
            }
            Op::Binary(op) => {
                let narrows = match op.wrapping() {
                    // Vector units neither shift nor multiply bytes.
                    Binary::Shl | Binary::Mul if to == Scalar::I8 => false,
                    Binary::Shl => editor.function.as_constant(inst.args[1]).is_some(),
                    op => {
                        matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::And | Binary::Or | Binary::Xor)
                    }
                };
                narrows && depth > 0 && inst.args.iter().all(|&arg| is_free(editor, to, arg, depth - 1))
            }
            _ => false,
        }
    }
    let Op::Binary(op) = editor.function[wide].op else { return None };
    if !is_free(editor, to, wide, 4) {
        return None;
    }
    let (ty, shifted) = (editor.ty(wide), with_constant(editor.function, Binary::Shl, wide));
    if shifted.is_some_and(|(_, count)| count % u64::from(ty.scalar.bits()) >= to.bits().into()) {
        return Some(editor.constant(ty.with_scalar(to), 0));
    }
    let [x, y] = [0, 1].map(|arg| editor.cast(Cast::Trunc, to, editor.function[wide].args[arg]));
    Some(editor.binary(op.wrapping(), x, y))
}

/// Keeps a constant offset outermost, where analyses and addressing modes look for it.
pub fn pointer_add(editor: &mut Editor, pointer: Value, bytes: Value) -> Option<Value> {
    let function = &*editor.function;
    let offset = function.as_constant(bytes);
    if offset == Some(0) {
        return Some(pointer);
    }
    let (base, variable, constant) = match (function[pointer].op, &function[pointer].args[..]) {
        (Op::PtrAdd, &[base, first]) if let Some(first) = function.as_constant(first) => match offset {
            Some(second) => return Some(editor.ptr_offset(base, first.wrapping_add(second) as i64)),
            None => (base, bytes, first),
        },
        _ => with_constant(function, Binary::Add, bytes).map(|(variable, constant)| (pointer, variable, constant))?,
    };
    let moved = editor.ptr_add(base, variable);
    Some(editor.ptr_offset(moved, constant as i64))
}

/// `x`, if it is at least zero, and `0 - x` if not.
pub fn absolute(editor: &mut Editor, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    let function = &*editor.function;
    let (zero, x) = operands(function, Binary::Sub, if_true)?;
    let is_sign_test = function[condition].op == Op::Compare(Compare::SLt) && function[condition].args[..] == [x, zero];
    (is_sign_test && x == if_false && function.as_constant(zero) == Some(0))
        .then(|| editor.unary(davit_ir::Unary::Abs, x))
}
