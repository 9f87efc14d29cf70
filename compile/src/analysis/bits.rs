//! What a short look at a value's definition tells about its bits. Every answer holds for every lane.

use davit_abi::MAX_GROUP_SIZE;
use davit_ir::{Binary, Cast, Function, Op, Query, Type, Unary, Value};

const DEPTH: u32 = 5;

/// The largest that the value can be, read as unsigned.
pub fn upper_bound(function: &Function, value: Value) -> u64 {
    bound(function, value, DEPTH)
}

pub fn is_non_negative(function: &Function, value: Value) -> bool {
    upper_bound(function, value) < function.ty(value).scalar.sign_bit()
}

/// The bits that may be set.
pub fn possible_bits(function: &Function, value: Value) -> u64 {
    filled(upper_bound(function, value)) & u64::MAX.unbounded_shl(trailing_zeros(function, value))
}

/// How many low bits are surely clear.
pub fn trailing_zeros(function: &Function, value: Value) -> u32 {
    zeros(function, value, DEPTH)
}

/// Every bit up to the highest of `bits`.
fn filled(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

fn bound(function: &Function, value: Value, depth: u32) -> u64 {
    let inst = &function[value];
    let scalar = inst.ty.scalar;
    let of = |arg: usize| bound(function, inst.args[arg], depth - 1);
    let constant = || function.as_constant(inst.args[1]);
    let count = || constant().map(|count| count as u32 % scalar.bits());
    let known = match inst.op {
        Op::Const(bits) => Some(bits),
        Op::ConstLanes(lanes) => function[lanes].iter().copied().max(),
        Op::WorkItem(Query::LocalId, _) => Some(MAX_GROUP_SIZE - 1),
        Op::WorkItem(Query::LocalSize, _) => Some(MAX_GROUP_SIZE),
        Op::WorkItem(..) if inst.ty == Type::I32 => Some(i32::MAX as u64),
        Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => Some(scalar.bits().into()),
        _ if depth == 0 => None,
        Op::Cast(Cast::ZExt | Cast::Trunc) | Op::Splat | Op::Extract(_) => Some(of(0)),
        Op::Select => Some(of(1).max(of(2))),
        Op::Binary(op) => match op.wrapping() {
            Binary::And | Binary::UMin => Some(of(0).min(of(1))),
            Binary::Or | Binary::Xor => Some(filled(of(0) | of(1))),
            Binary::UMax => Some(of(0).max(of(1))),
            Binary::SMin | Binary::SMax => signed_extremum(op, [of(0), of(1)], scalar.sign_bit()),
            Binary::Add => Some(of(0)).filter(|&x| x < scalar.ones()).and_then(|x| x.checked_add(of(1))),
            Binary::Mul => Some(of(0)).filter(|&x| x < scalar.ones()).and_then(|x| x.checked_mul(of(1))),
            Binary::Shl => count().and_then(|count| of(0).checked_mul(1 << count)),
            Binary::LShr => Some(of(0) >> count().unwrap_or(0)),
            Binary::UDiv => Some(of(0) / constant().unwrap_or(1).max(1)),
            Binary::URem => Some(of(0).min(of(1))),
            Binary::UMulHi => Some(((u128::from(of(0)) * u128::from(of(1))) >> scalar.bits()) as u64),
            _ => None,
        },
        _ => None,
    };
    known.unwrap_or(u64::MAX).min(scalar.ones())
}

fn signed_extremum(op: Binary, bounds: [u64; 2], sign_bit: u64) -> Option<u64> {
    let (least, greatest) = (bounds[0].min(bounds[1]), bounds[0].max(bounds[1]));
    match op {
        Binary::SMin => (greatest < sign_bit).then_some(least),
        _ => (least < sign_bit).then_some(greatest.min(sign_bit - 1)),
    }
}

fn zeros(function: &Function, value: Value, depth: u32) -> u32 {
    let inst = &function[value];
    let of = |arg: usize| zeros(function, inst.args[arg], depth - 1);
    let known = match inst.op {
        Op::Const(bits) => bits.trailing_zeros(),
        _ if depth == 0 => 0,
        Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) | Op::Splat => of(0),
        Op::Select => of(1).min(of(2)),
        Op::Binary(op) => match op.wrapping() {
            Binary::Add | Binary::Sub | Binary::Or | Binary::Xor => of(0).min(of(1)),
            Binary::And => of(0).max(of(1)),
            Binary::Mul => of(0) + of(1),
            Binary::Shl => of(0) + function.as_constant(inst.args[1]).map_or(0, |by| by as u32 % inst.ty.scalar.bits()),
            _ => 0,
        },
        _ => 0,
    };
    known.min(inst.ty.scalar.bits())
}
