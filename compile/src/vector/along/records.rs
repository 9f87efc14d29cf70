//! Trailing recurrences that change only when a round sets a record, as a maximum and its place do.
//!
//! A long loop sets few. So a vector first asks of each round alone whether it would change anything, and they are
//! taken in order only if one would.

use davit_ir::{Binary, Builder, Compare, Function, Op, Scalar, Value};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::carried::{Carried, Recurrences};
use super::round::Trailing;
use crate::analysis::patterns::is_lanewise;
use crate::opt::Editor;
use crate::opt::copier::Copier;

/// How many choices may lie between a recurrence and its next value.
const MAX_DEPTH: u32 = 6;

/// Each trailing recurrence, with its next value.
fn trailing<'a>(body: &'a Body, recurrences: &'a Recurrences) -> impl Iterator<Item = (Value, Value)> + 'a {
    let all = body.carried().iter().zip(&body.nexts).zip(&recurrences.kinds);
    all.filter(|it| *it.1 == Carried::Trailing).map(|((&param, &next), _)| (param, next))
}

/// Whether there are trailing recurrences, and all are of this kind.
pub fn are_all(body: &Body, recurrences: &Recurrences, replay: &Trailing) -> bool {
    let function = &body.function;
    let is_plain = |&value: &Value| {
        let ty = function.ty(value);
        (is_lanewise(function[value].op) || function[value].op == Op::Param)
            && !ty.is_vector()
            && ty.scalar != Scalar::Ptr
    };
    let is_own =
        |value: Value| recurrences.trailing.contains(&value) || trailing(body, recurrences).any(|it| it.0 == value);
    let is_record = |(param, next): (Value, Value)| {
        is_plain(&param)
            && function.ty(param).scalar != Scalar::Bool
            && keeps(function, replay, &is_own, param, next, MAX_DEPTH)
    };
    !recurrences.trailing.is_empty()
        && recurrences.trailing.iter().chain(&replay.inputs).all(|it| !function.ty(*it).is_vector())
        && recurrences.trailing.iter().all(is_plain)
        && trailing(body, recurrences).all(is_record)
}

/// Whether `value` is `param`, unless a comparison with one of the recurrences puts something new in its place.
fn keeps(
    function: &Function,
    replay: &Trailing,
    is_own: &impl Fn(Value) -> bool,
    param: Value,
    value: Value,
    depth: u32,
) -> bool {
    use Binary::*;
    let keeps = |value: Value| depth > 0 && keeps(function, replay, is_own, param, value, depth - 1);
    let is_contest = |x: Value, y: Value| keeps(x) && !is_own(y) || keeps(y) && !is_own(x);
    match (function[value].op, &function[value].args[..]) {
        _ if value == param => true,
        (Op::Select, &[test, x, y]) => is_own(test) && is_contest(x, y) || keeps(x) && keeps(y),
        (Op::Binary(FMin | FMax | SMin | SMax | UMin | UMax), &[x, y]) => is_contest(x, y),
        _ => replay
            .choices
            .get(&value)
            .is_some_and(|(first, others)| keeps(*first) && others.iter().all(|it| keeps(it.0))),
    }
}

/// Emits whether any of `width` rounds would change a recurrence, if it came first. `copier` knows the invariants and
/// the recurrences, and `inputs` are the lanes of [`Trailing::inputs`].
pub fn emit_test(
    editor: &mut Editor,
    (body, recurrences, replay): (&Body, &Recurrences, &Trailing),
    copier: &Copier,
    inputs: &[Value],
    width: u16,
) -> Value {
    let mut vectors: FxHashMap<Value, Value> = replay.inputs.iter().copied().zip(inputs.iter().copied()).collect();
    let lanes = |editor: &mut Editor, vectors: &FxHashMap<Value, Value>, value: Value| {
        vectors.get(&value).copied().unwrap_or_else(|| {
            let shared = copier.value(editor.function, value);
            editor.splat(width, shared)
        })
    };
    for &value in &recurrences.trailing {
        let inst = &body.function[value];
        let vector = match replay.choices.get(&value) {
            Some((first, others)) => {
                others.iter().fold(lanes(editor, &vectors, *first), |chosen, &(other, is_taken)| {
                    let [other, is_taken] = [other, is_taken].map(|it| lanes(editor, &vectors, it));
                    editor.select(is_taken, other, chosen)
                })
            }
            None => {
                let args: Vec<Value> = inst.args.iter().map(|&arg| lanes(editor, &vectors, arg)).collect();
                editor.emit(inst.op, inst.ty.with_lanes(width), &args)
            }
        };
        vectors.insert(value, vector);
    }
    let changes = trailing(body, recurrences).map(|(param, next)| {
        let [old, new] = [param, next].map(|value| {
            let vector = lanes(editor, &vectors, value);
            editor.bitcast(editor.ty(vector).as_int(), vector)
        });
        editor.compare(Compare::Ne, old, new)
    });
    let changes: Vec<Value> = changes.collect();
    let any = changes[1..].iter().fold(changes[0], |any, &change| editor.binary(Binary::Or, any, change));
    editor.emit(Op::Any, davit_ir::Type::BOOL, &[any])
}
