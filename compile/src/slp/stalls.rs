//! A load that spans several recent stores cannot take its bytes from them, and waits until they reach the cache.

use davit_ir::{Binary, Cast, Function, Op, Value};
use smallvec::SmallVec;

use super::code::{Code, Element};
use super::operands::Window;
use crate::analysis::recurrence::{Recurrences, Round};

/// A store from more rounds ago than this has reached the cache.
const RECENT_ROUNDS: i64 = 2;
/// How deep an address is taken apart.
const DEPTH: u32 = 8;
/// How many stores to one address are looked at.
const MAX_STORES: usize = 8;

/// For each element of a window, the store that has just written it, if there is one.
pub fn recent_stores(code: &Code, window: &Window) -> SmallVec<[Option<Value>; 8]> {
    let (function, block) = (code.function, code.home(window[0]));
    let first = Element::of(function, window[0]).expect("a window is of elements");
    let around = code.loops.of(block);
    let step = around
        .and_then(|id| growth(function, &Recurrences::new(function, &code.loops, &code.homes, id), first.base, DEPTH));
    let stores = |offset: i64| {
        let all = code.stores.get(&(first.base, offset)).into_iter().flatten().copied().rev().take(MAX_STORES);
        all.filter(move |&store| code.loops.of(code.home(store)) == around)
    };
    let recent = |(index, &load): (usize, &Value)| {
        let offset = first.offset + index as i64 * first.bytes();
        let is_before = |&store: &Value| match code.home(store) {
            home if home == block => code.positions[store] < code.positions[load],
            home => !code.loops.dominators.dominates(block, home),
        };
        let earlier = |rounds: i64| stores(offset.wrapping_add(step?.wrapping_mul(rounds))).next();
        stores(offset).find(is_before).or_else(|| (1..=RECENT_ROUNDS).find_map(earlier))
    };
    window.iter().enumerate().map(recent).collect()
}

/// What each round of a loop adds to a value, if that is a constant. It ignores wrapping, so it is only an estimate.
fn growth(function: &Function, recurrences: &Recurrences, value: Value, depth: u32) -> Option<i64> {
    let inst = &function[value];
    let of = |arg: usize| growth(function, recurrences, inst.args[arg], depth.checked_sub(1)?);
    let constant = |value: Value| Some(function.ty(value).scalar.signed(function.as_constant(value)?));
    match inst.op {
        _ if recurrences.is_invariant(value) => Some(0),
        Op::Param => constant(recurrences.find(value, Round::This)?.step?),
        Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) => of(0),
        Op::PtrAdd | Op::Binary(Binary::Add) => of(0)?.checked_add(of(1)?),
        Op::Binary(Binary::Sub) => of(0)?.checked_sub(of(1)?),
        Op::Binary(Binary::Mul) => of(0)?.checked_mul(constant(inst.args[1])?),
        Op::Binary(Binary::Shl) => of(0)?.checked_shl(constant(inst.args[1])? as u32),
        _ => None,
    }
}
