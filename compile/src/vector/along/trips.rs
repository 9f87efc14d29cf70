//! How many rounds a loop is sure to run, as code.

use davit_ir::{Binary, Builder, Cast, Compare, Function, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use super::body::Slice;
use crate::analysis::patterns::negated;
use crate::opt::Editor;

/// The loop goes on while `counter` has not reached `bound`, or else passed it.
#[derive(Clone, Copy)]
struct Limit {
    counter: Value,
    /// The counter as it is compared, which may be extended.
    compared: Value,
    step: i64,
    bound: Value,
    /// That the counter has not passed the bound. There is none where the test is for equality.
    order: Option<Compare>,
    includes_bound: bool,
}

pub struct Trips(SmallVec<[Limit; 2]>);

/// How many tests may be joined in one.
const MAX_LIMITS: usize = 4;

impl Trips {
    /// `step` says how much a value grows in each round, if the first round's can be computed beforehand.
    pub fn new(function: &Function, test: (Value, bool), step: &impl Fn(Value) -> Option<i64>) -> Option<Self> {
        let (mut limits, mut pending) = (SmallVec::new(), vec![test]);
        while let Some((condition, goes_on)) = pending.pop() {
            (limits.len() + pending.len() < MAX_LIMITS).then_some(())?;
            match (function[condition].op, &function[condition].args[..], goes_on) {
                _ if let Some(opposite) = negated(function, condition) => pending.push((opposite, !goes_on)),
                (Op::Binary(Binary::And), parts, true) | (Op::Binary(Binary::Or), parts, false) => {
                    pending.extend(parts.iter().map(|&part| (part, goes_on)));
                }
                (Op::Compare(op), &[x, y], _) => limits.push(Limit::new(function, op, [x, y], goes_on, step)?),
                _ => return None,
            }
        }
        Some(Self(limits))
    }

    /// A lower bound, as an `i64`. It is 0 where the count does not fit.
    pub fn emit(&self, editor: &mut Editor, slice: &mut Slice) -> Value {
        let counts: SmallVec<[Value; 2]> = self.0.iter().map(|limit| limit.emit(editor, slice)).collect();
        counts[1..].iter().fold(counts[0], |least, &count| editor.binary(Binary::UMin, least, count))
    }
}

impl Limit {
    fn new(
        function: &Function,
        op: Compare,
        [x, y]: [Value; 2],
        goes_on: bool,
        step: &impl Fn(Value) -> Option<i64>,
    ) -> Option<Self> {
        use Compare::*;
        let (op, x, y) = match op {
            _ if goes_on => (op, x, y),
            Eq => (Ne, x, y),
            SLt => (SLe, y, x),
            SLe => (SLt, y, x),
            ULt => (ULe, y, x),
            ULe => (ULt, y, x),
            _ => return None,
        };
        let is_first = step(y) == Some(0);
        let (compared, bound) = if is_first { (x, y) } else { (y, x) };
        let is_extended =
            step(compared).is_none() && matches!(function[compared].op, Op::Cast(Cast::SExt | Cast::ZExt));
        let counter = if is_extended { function[compared].args[0] } else { compared };
        let growth = step(counter).filter(|&it| it != 0 && step(bound) == Some(0))?;
        let order = match op {
            Ne => None,
            SLt | SLe | ULt | ULe if is_first == (growth > 0) => Some(op),
            _ => return None,
        };
        Some(Self { counter, compared, step: growth, bound, order, includes_bound: matches!(op, SLe | ULe) })
    }

    fn emit(&self, editor: &mut Editor, slice: &mut Slice) -> Value {
        let [counter, compared, bound] = [self.counter, self.compared, self.bound].map(|value| {
            let value = slice.emit(editor, value);
            editor.bitcast(editor.ty(value).as_int(), value)
        });
        let (low, high) = if self.step > 0 { (compared, bound) } else { (bound, compared) };
        let mut has_room = self.order.map_or(editor.constant(Type::BOOL, 1), |op| editor.compare(op, low, high));
        let distance = editor.binary(Binary::Sub, high, low);
        let span = editor.binary_const(Binary::Sub, distance, (!self.includes_bound).into());
        let mut span = editor.resize(Scalar::I64, false, span);
        if self.order.is_none() {
            has_room = editor.compare(Compare::Ne, low, high);
        }
        if self.counter != self.compared {
            // Either extension changes nothing while the counter is not negative.
            let (ty, zero) = (editor.ty(counter), editor.constant(editor.ty(counter), 0));
            let is_natural = editor.compare(Compare::SLe, zero, counter);
            has_room = editor.binary(Binary::And, has_room, is_natural);
            let flip = if self.step > 0 { ty.scalar.sign_bit() - 1 } else { 0 };
            let room = editor.binary_const(Binary::Xor, counter, flip);
            let room = editor.resize(Scalar::I64, false, room);
            span = editor.binary(Binary::UMin, span, room);
        }
        // The first round runs anyway, and its test lets the second run.
        let more = editor.binary_const(Binary::UDiv, span, self.step.unsigned_abs());
        let (count, one) = (editor.binary_const(Binary::Add, more, 2), editor.constant(Type::I64, 1));
        editor.select(has_room, count, one)
    }
}
