//! Rewrites of single instructions. None changes a result, so a kernel's bits do not depend on what was known.

mod compare;
mod float;
mod integer;
mod logic;
mod vector;

use davit_ir::{Builder, Cast, Function, Op, Scalar, Terminator, Type, Value, eval};
use smallvec::SmallVec;

use super::Editor;
use crate::analysis::patterns::{cast_operand, negated};

/// A cheaper value that equals this instruction.
pub fn simplify(editor: &mut Editor, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let folded = fold(editor, op, ty, args).or_else(|| vector::through_splats(editor, op, ty, args));
    if let Some(folded) = folded.or_else(|| vector::through_reversals(editor, op, ty, args)) {
        return Some(folded);
    }
    match (op, args) {
        (Op::Binary(op), &[x, y]) if op.is_commutative() && is_constant(editor, x) && !is_constant(editor, y) => {
            Some(editor.binary(op, y, x))
        }
        (Op::Binary(op), &[x, y]) if op.is_float() => float::binary(editor, op, x, y),
        (Op::Binary(op), &[x, y]) => integer::binary(editor, op, x, y),
        (Op::Unary(op), &[x]) => float::unary(editor, op, x),
        (Op::Fma, &[x, y, z]) => float::fma(editor, x, y, z),
        (Op::Compare(op), &[x, y]) if op.is_float() => float::compare(editor, op, x, y),
        (Op::Compare(op), &[x, y]) => compare::integers(editor, op, x, y),
        (Op::Select, &[condition, x, y]) => compare::select(editor, condition, x, y),
        (Op::Cast(op @ (Cast::Trunc | Cast::ZExt | Cast::SExt)), &[x]) => integer::resize(editor, op, ty.scalar, x),
        (Op::Cast(Cast::Bits), &[x]) => cast_operand(editor.function, Cast::Bits, x)
            .filter(|&x| editor.ty(x).lanes == ty.lanes || ![editor.ty(x).scalar, ty.scalar].contains(&Scalar::Ptr))
            .map(|x| editor.bitcast(ty, x)),
        (Op::Cast(op), &[x]) => float::convert(editor, op, ty.scalar, x),
        (Op::PtrAdd, &[pointer, bytes]) => integer::pointer_add(editor, pointer, bytes),
        _ => vector::simplify(editor, op, ty, args),
    }
}

pub fn simplify_terminator(function: &Function, terminator: Terminator) -> Terminator {
    let is_undef = |value: Value| function[value].op == Op::Undef;
    match terminator {
        Terminator::Branch(condition, [if_true, if_false]) => match function.as_constant(condition) {
            Some(0) => Terminator::Jump(if_false),
            Some(_) => Terminator::Jump(if_true),
            None if if_true == if_false || is_undef(condition) => Terminator::Jump(if_false),
            None => match negated(function, condition) {
                Some(opposite) => Terminator::Branch(opposite, [if_false, if_true]),
                None => Terminator::Branch(condition, [if_true, if_false]),
            },
        },
        Terminator::Switch { on, cases, mut edges } if cases.is_empty() || function[on].op.is_constant() => {
            let taken = cases.iter().position(|&case| Some(case) == function.as_constant(on));
            Terminator::Jump(edges.swap_remove(taken.unwrap_or(cases.len())))
        }
        other => other,
    }
}

fn fold(editor: &mut Editor, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    if args.is_empty() || !args.iter().all(|&arg| is_constant(editor, arg)) {
        return None;
    }
    let from = editor.ty(args[0]);
    if from.lanes != ty.lanes {
        return None;
    }
    if args.iter().all(|&arg| editor.function[arg].op == Op::Undef) && matches!(op, Op::Cast(Cast::Bits | Cast::Trunc))
    {
        return Some(editor.undef(ty));
    }
    let operands = args.iter().map(|&arg| editor.function.as_constant_lanes(arg));
    let operands = operands.collect::<Option<SmallVec<[_; 3]>>>()?;
    let lanes = (0..usize::from(ty.lanes)).map(|lane| {
        let bits = operands.iter().map(|lanes| lanes.get(lane).copied()).collect::<Option<SmallVec<[u64; 3]>>>()?;
        eval::certain_lane(op, from.scalar, ty.scalar, &bits)
    });
    let lanes = lanes.collect::<Option<SmallVec<[u64; 16]>>>().filter(|lanes| !lanes.is_empty())?;
    Some(editor.function.constant_lanes(ty, &lanes))
}

fn is_constant(editor: &Editor, value: Value) -> bool {
    editor.function[value].op.is_constant()
}
