//! Which loads read what has only just been stored.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Cast, Op, Value};

use super::code::{Code, Element};
use crate::analysis::loops::Loop;
use crate::analysis::recurrence::Recurrences;

/// A store from more rounds ago than this has reached the cache.
const RECENT_ROUNDS: i64 = 2;
/// How deep an address is taken apart.
const DEPTH: u32 = 8;
/// How many stores to one address are looked at.
const MAX_STORES: usize = 8;

/// What each round adds to each counter, if that is a constant.
pub fn steps(code: &Code) -> SecondaryMap<Value, Option<i64>> {
    let mut steps = SecondaryMap::new();
    for id in code.loops.all.keys() {
        for counter in Recurrences::new(code.function, &code.loops, &code.homes, id).all {
            steps[counter.value] = counter.step.and_then(|step| constant(code, step));
        }
    }
    steps
}

/// The store that has written a load's element in this round of its loop, or in one just before.
pub fn recent_store(code: &Code, load: Value, block: Block) -> Option<Value> {
    let (Element { base, offset, .. }, around) = (Element::loaded_by(code.function, load)?, code.loops.of(block));
    let stores = |offset: i64| {
        let all = code.stores.get(&(base, offset)).into_iter().flatten().copied().rev().take(MAX_STORES);
        all.filter(move |&store| code.loops.of(code.home(store)) == around)
    };
    let is_before = |&store: &Value| match code.home(store) {
        home if home == block => code.positions[store] < code.positions[load],
        home => !code.loops.dominators.dominates(block, home),
    };
    stores(offset).find(is_before).or_else(|| {
        let step = growth(code, around?, base, DEPTH)?;
        (1..=RECENT_ROUNDS).find_map(|rounds| stores(offset.wrapping_add(step.wrapping_mul(rounds))).next())
    })
}

fn constant(code: &Code, value: Value) -> Option<i64> {
    Some(code.function.ty(value).scalar.signed(code.function.as_constant(value)?))
}

/// What each round of a loop adds to a value, if that is a constant. It ignores wrapping, so it is only an estimate.
fn growth(code: &Code, id: Loop, value: Value, depth: u32) -> Option<i64> {
    let inst = &code.function[value];
    let of = |arg: usize| growth(code, id, inst.args[arg], depth.checked_sub(1)?);
    match inst.op {
        _ if code.homes[value].is_none_or(|home| !code.loops.contains(id, home)) => Some(0),
        Op::Param => code.steps[value],
        Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) => of(0),
        Op::PtrAdd | Op::Binary(Binary::Add) => of(0)?.checked_add(of(1)?),
        Op::Binary(Binary::Sub) => of(0)?.checked_sub(of(1)?),
        Op::Binary(Binary::Mul) => of(0)?.checked_mul(constant(code, inst.args[1])?),
        Op::Binary(Binary::Shl) => of(0)?.checked_shl(constant(code, inst.args[1])? as u32),
        _ => None,
    }
}
