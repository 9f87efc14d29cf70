//! How well two scalars would sit in one vector, judged by looking ahead through their operands.

use davit_ir::{Op, Value};

use super::code::{Code, Element};
use super::packs::Packs;

/// It is the highest, so that a product of matrices is packed along rows and not along diagonals.
const SAME: f32 = 1.0;
/// They are neighbours in memory or in a vector already, in the right order.
const IN_PLACE: f32 = 0.9;
const CONSTANTS: f32 = 0.8;
/// A shuffle would put them in place.
const NEARBY: f32 = 0.5;
/// Like operations, whose operands are not looked at.
const ALIKE: f32 = 0.4;
/// Like operations, whose operands have nothing in common.
const UNRELATED: f32 = 0.2;

/// How many levels of operands are looked at.
pub const LOOK_AHEAD: u32 = 2;

#[derive(Clone, Copy)]
pub struct Affinity<'a> {
    pub code: &'a Code<'a>,
    pub packs: &'a Packs,
    /// How many lanes after the first scalar the second would be.
    pub distance: i64,
}

impl Affinity<'_> {
    /// From 0 to 1.
    pub fn of(self, x: Value, y: Value, depth: u32) -> f32 {
        let Self { code, packs, distance } = self;
        let (a, b) = (&code.function[x], &code.function[y]);
        let by_distance = |found: i64| if found == distance { IN_PLACE } else { NEARBY };
        match (a.op, b.op) {
            _ if x == y => SAME,
            _ if a.ty != b.ty => 0.0,
            _ if a.op.is_constant() && b.op.is_constant() => CONSTANTS,
            (Op::Extract(i), Op::Extract(j)) if a.args == b.args => by_distance(i64::from(j) - i64::from(i)),
            (Op::Load(_), Op::Load(_)) => match [x, y].map(|load| Element::of(code.function, load)) {
                [Some(x), Some(y)]
                    if x.base == y.base && (y.offset - x.offset).abs() < code.target.vector_bytes.into() =>
                {
                    by_distance((y.offset - x.offset) / x.bytes())
                }
                _ => UNRELATED,
            },
            _ if code.kinds[x].is_none() || code.kinds[x] != code.kinds[y] => 0.0,
            _ => match (packs.place(x), packs.place(y)) {
                (Some((one, i)), Some((other, j))) if one == other => by_distance(i64::from(j) - i64::from(i)),
                (None, None) if depth == 0 || a.op == Op::Param => ALIKE,
                (None, None) => UNRELATED + (1.0 - UNRELATED) * self.of_operands(&a.args, y, depth - 1).0,
                _ => UNRELATED,
            },
        }
    }

    /// The mean affinity of `model` with the operands of `inst`, and whether its first two are best exchanged.
    pub fn of_operands(self, model: &[Value], inst: Value, depth: u32) -> (f32, bool) {
        let (args, op) = (&self.code.function[inst].args, self.code.function[inst].op);
        let pair = |i: usize, j: usize| self.of(model[i], args[j], depth);
        let sum = |range: std::ops::Range<usize>| range.map(|at| pair(at, at)).sum::<f32>();
        let commutes = op == Op::Fma || matches!(op, Op::Binary(op) if op.is_commutative());
        let count = args.len();
        if !commutes {
            return (sum(0..count) / count as f32, false);
        }
        let (straight, crossed) = (sum(0..2), pair(0, 1) + pair(1, 0));
        ((straight.max(crossed) + sum(2..count)) / count as f32, crossed > straight)
    }
}
