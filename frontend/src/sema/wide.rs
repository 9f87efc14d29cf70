//! Folds operations on 128-bit numbers. A constant of one is two words, the low one first.

use davit_ir::{Binary, Compare, Unary};

use super::constants::{Lanes, convert_lane};
use super::types::{Element, Type};
use crate::quad;

impl quad::Integer for u128 {
    fn constant(self, bits: u128) -> Self {
        bits
    }

    fn leading_zeros(self) -> Self {
        u128::leading_zeros(self).into()
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        binary(op, self, other).unwrap_or(0)
    }

    fn compare(self, op: Compare, other: Self) -> Self {
        compare(op, self, other).into()
    }

    fn select(self, yes: Self, no: Self) -> Self {
        if self != 0 { yes } else { no }
    }
}

pub fn words(bits: u128) -> Lanes {
    Lanes::from_slice(&[bits as u64, (bits >> 64) as u64])
}

pub fn bits(words: &[u64]) -> u128 {
    u128::from(words[1]) << 64 | u128::from(words[0])
}

pub fn unary(op: Unary, x: u128) -> Option<u128> {
    Some(match op {
        Unary::FNeg | Unary::FAbs => quad::unary(op, x),
        Unary::Abs => (x as i128).unsigned_abs(),
        Unary::Clz => x.leading_zeros().into(),
        Unary::Ctz => x.trailing_zeros().into(),
        Unary::Popcount => x.count_ones().into(),
        _ => return None,
    })
}

pub fn binary(op: Binary, x: u128, y: u128) -> Option<u128> {
    Some(match op.wrapping() {
        _ if op.is_float() => quad::binary(op, x, y),
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::UDiv => x.checked_div(y)?,
        Binary::URem => x.checked_rem(y)?,
        Binary::SDiv if y != 0 => (x as i128).wrapping_div(y as i128) as u128,
        Binary::SRem if y != 0 => (x as i128).wrapping_rem(y as i128) as u128,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x.wrapping_shl(y as u32),
        Binary::LShr => x.wrapping_shr(y as u32),
        Binary::AShr => (x as i128).wrapping_shr(y as u32) as u128,
        _ => return None,
    })
}

pub fn compare(op: Compare, x: u128, y: u128) -> bool {
    match op {
        _ if op.is_float() => quad::compare(op, x, y) != 0,
        Compare::SLt => (x as i128) < y as i128,
        Compare::SLe => x as i128 <= y as i128,
        Compare::ULt => x < y,
        Compare::ULe => x <= y,
        _ => (x == y) == (op == Compare::Eq),
    }
}

/// A conversion to or from `long double`.
pub fn convert_quad(lanes: &[u64], from: Element, to: Element, count: u8) -> Lanes {
    let x = if from.is_wide() { bits(lanes) } else { from.value(lanes[0]) as u128 };
    let result = quad::convert(x, from, to);
    if to.is_wide() { words(result) } else { Lanes::from_elem(result as u64 & to.scalar().ones(), count.into()) }
}

/// A scalar of any other type, as a 128-bit integer. A float that is out of range saturates, as in Clang's folding.
pub fn widen(lane: u64, from: Type, to: Type) -> u128 {
    let number = || f64::from_bits(convert_lane(lane, from, Type::DOUBLE));
    match from.element() {
        Some(element) if !element.is_float() => element.value(lane) as u128,
        Some(_) if to.is_signed() => number() as i128 as u128,
        Some(_) => number() as u128,
        None => lane.into(),
    }
}

/// A 128-bit integer, as one lane of any other type.
pub fn narrow(x: u128, from: Type, to: Type) -> u64 {
    let double = if from.is_signed() { x as i128 as f64 } else { x as f64 };
    match to.element() {
        Some(Element::Bool) => (x != 0).into(),
        Some(Element::Float) => if from.is_signed() { x as i128 as f32 } else { x as f32 }.to_bits().into(),
        Some(Element::Half | Element::Double) => convert_lane(double.to_bits(), Type::DOUBLE, to),
        _ => convert_lane(x as u64, Type::SIZE, to),
    }
}
