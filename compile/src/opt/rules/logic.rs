//! Trees of `and`, `or` and `xor`.

use davit_ir::{Binary, Builder, Function, Op, Type, Value, Values};

use crate::analysis::patterns::operands;
use crate::opt::Editor;

/// As many as the widest vector of the source has lanes.
const MAX_TESTS: usize = 16;

pub fn tree(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    if editor.ty(x) == Type::BOOL { every_lane_tested(editor, op, x, y) } else { majority(editor, op, x, y) }
}

/// The bits that most of three numbers have, as `b ^ (a ^ b) & (b ^ c)`, where `b` is neither the oldest nor the newest.
/// A hash that slides the three along then finds one round's `a ^ b` again as the next one's `b ^ c`.
fn majority(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    let found = [(x, y), (y, x)].into_iter().find_map(|(pair, rest)| voters(editor.function, op, pair, rest));
    let mut voters = found.filter(|_| op != Binary::And)?;
    voters.sort();
    let [older, newer] = [0, 2].map(|at| editor.binary(Binary::Xor, voters[at], voters[1]));
    let outvoted = editor.binary(Binary::And, older, newer);
    Some(editor.binary(Binary::Xor, voters[1], outvoted))
}

/// `a`, `b` and `c`, if `pair` is `a & b` and `rest` gives `c` where they differ, so that `op` makes the majority.
fn voters(function: &Function, op: Binary, pair: Value, rest: Value) -> Option<[Value; 3]> {
    let (a, b) = operands(function, Binary::And, pair)?;
    let beside = |op: Binary, value: Value, known: Value| match operands(function, op, value)? {
        (found, other) | (other, found) if found == known => Some(other),
        _ => None,
    };
    // Where both are set, an inclusive `rest` may be too, which `xor` would not hide.
    let c = [Binary::Xor, Binary::Or].into_iter().take(1 + usize::from(op == Binary::Or)).find_map(|either| {
        let factored = operands(function, Binary::And, rest).and_then(|(x, y)| {
            [(x, y), (y, x)].into_iter().find_map(|(c, both)| (beside(either, both, a) == Some(b)).then_some(c))
        });
        factored.or_else(|| {
            let (x, y) = operands(function, either, rest)?;
            [(x, y), (y, x)].into_iter().find_map(|(with_a, with_b)| {
                beside(Binary::And, with_a, a).filter(|&c| beside(Binary::And, with_b, b) == Some(c))
            })
        })
    })?;
    Some([a, b, c]).filter(|voters| voters.iter().all(|&voter| !function[voter].op.is_constant()))
}

/// `v.x == s || v.y == s || …` is one comparison of vectors, and likewise with `&&` or another comparison.
fn every_lane_tested(editor: &mut Editor, op: Binary, x: Value, y: Value) -> Option<Value> {
    let function = &*editor.function;
    let test = |value: Value| {
        let Op::Compare(how) = function[value].op else { return None };
        let (lane, other) = (&function[function[value].args[0]], function[value].args[1]);
        let Op::Extract(at) = lane.op else { return None };
        Some(((how, lane.args[0], other), at))
    };
    let (kind @ (how, vector, other), _) = test(y).or(test(x)).filter(|_| op != Binary::Xor)?;
    let lanes = function.ty(vector).lanes;
    let (mut pending, mut tested) = (Values::from_slice(&[x, y]), 0u32);
    for _ in 0..2 * MAX_TESTS {
        let Some(value) = pending.pop() else { break };
        match operands(function, op, value) {
            Some((x, y)) => pending.extend([x, y]),
            None => tested |= 1u32.checked_shl(test(value).filter(|found| found.0 == kind)?.1.into())?,
        }
    }
    (pending.is_empty() && tested.count_ones() == lanes.into()).then(|| {
        let others = editor.splat(lanes, other);
        let truths = editor.compare(how, vector, others);
        editor.emit(if op == Binary::Or { Op::Any } else { Op::All }, Type::BOOL, &[truths])
    })
}
