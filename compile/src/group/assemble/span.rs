//! Emits the code that finds, from a section's guards, which work-items of a row to visit.

use davit_abi::MAX_GROUP_SIZE;
use davit_ir::{Binary, Block, Builder, Compare, Op, Query, Scalar, Type, Unary, Value};

use super::guard::{Index, Test};
use super::sections::{Items, Section};
use crate::opt::Editor;
use crate::opt::copier::Copier;

/// Beyond every local id, and a power of two.
const FAR: u64 = 2 * MAX_GROUP_SIZE.next_power_of_two();

/// Local ids, or the values of a counter, as `i32`s that are not negative. Nothing is visited unless `first < end`.
pub struct Span {
    pub first: Value,
    pub end: Value,
    pub step: Step,
}

#[derive(Clone, Copy)]
pub enum Step {
    By(Value),
    /// To the next id that, plus `offset`, has `bits` under `mask`.
    Masked {
        offset: u64,
        mask: Value,
        bits: Value,
    },
}

impl Step {
    pub fn after(self, editor: &mut Editor, id: Value) -> Value {
        match self {
            Self::By(step) => editor.binary(Binary::Add, id, step),
            Self::Masked { offset, mask, bits } => {
                // With the mask's bits set, a carry passes over them.
                let index = editor.binary_const(Binary::Add, id, offset);
                let filled = editor.binary(Binary::Or, index, mask);
                let (carried, free) = (editor.binary_const(Binary::Add, filled, 1), editor.not(mask));
                let carried = editor.binary(Binary::And, carried, free);
                let next = editor.binary(Binary::Or, carried, bits);
                editor.binary_const(Binary::Sub, next, offset)
            }
        }
    }
}

/// One row of a section.
pub struct Row<'a> {
    pub section: &'a Section,
    pub args: &'a [Value],
    /// Answers a query for the work-item with the given place in the row.
    pub queries: &'a dyn Fn(&mut Editor, u64, Query, u8, Type) -> Value,
}

impl Row<'_> {
    /// Leaves by `skip` if a guard rules out the whole row. At most one guard is periodic, and then none bounds the
    /// row from below.
    pub fn span(&self, editor: &mut Editor, size: Value, skip: Block) -> Span {
        let ([zero, one], guards) = ([0, 1].map(|bits| editor.constant(Type::I32, bits)), &self.section.guards);
        let mut span = Span { first: zero, end: size, step: Step::By(one) };
        for guard in guards.iter().filter(|guard| guard.test == Test::Row) {
            let condition = self.value(editor, guard.condition);
            let holds = if guard.truth { condition } else { editor.not(condition) };
            editor.require(holds, skip);
        }
        if let Items::Rounds { start, bound, is_strict, .. } = self.section.items {
            let [first, bound] = [start, bound].map(|value| {
                let value = self.value(editor, value);
                editor.resize(Scalar::I32, false, value)
            });
            return Span { first, end: editor.binary_const(Binary::Add, bound, (!is_strict).into()), ..span };
        }
        for guard in guards {
            let (mut first, mut end) = (zero, size);
            match guard.test {
                Test::Row => {}
                Test::Below { index, op, bound } => end = self.count_below(editor, index, op, bound, size),
                Test::NotBelow { index, op, bound } => first = self.count_below(editor, index, op, bound, zero),
                Test::Equal { index, to } => {
                    let [start, to] = [index.value, to].map(|value| self.value(editor, value));
                    let id = editor.binary(Binary::Sub, to, start);
                    first = clamped(editor, id);
                    end = editor.binary_const(Binary::Add, first, 1);
                }
                Test::Remainder { index, is_signed, divisor, rest } => {
                    let [start, divisor, rest] = [index.value, divisor, rest].map(|value| self.value(editor, value));
                    (first, span.step) = remainders(editor, start, is_signed, divisor, rest);
                }
                Test::Masked { offset, mask, bits } => {
                    let [mask, bits] = [mask, bits].map(|value| self.value(editor, value));
                    (first, span.step) = masked(editor, offset, mask, bits);
                }
            }
            span.first = if span.first == zero { first } else { editor.binary(Binary::SMax, span.first, first) };
            span.end = editor.binary(Binary::SMin, span.end, end);
        }
        span
    }

    /// What a value is in the row's first work-item.
    fn value(&self, editor: &mut Editor, value: Value) -> Value {
        self.value_at(editor, value, 0)
    }

    fn value_at(&self, editor: &mut Editor, value: Value, place: u64) -> Value {
        let mut copier = Copier::from(&self.section.function);
        copier.bind(self.section.function.params(), self.args);
        self.copy(editor, &mut copier, value, place);
        copier.value(editor.function, value)
    }

    fn copy(&self, editor: &mut Editor, copier: &mut Copier, value: Value, place: u64) {
        let inst = &self.section.function[value];
        match inst.op {
            op if op.is_constant() || copier.values.contains_key(&value) => {}
            Op::WorkItem(query, dimension) => {
                copier.bind(&[value], &[(self.queries)(editor, place, query, dimension, inst.ty)])
            }
            _ => {
                inst.args.iter().for_each(|&arg| self.copy(editor, copier, arg, place));
                copier.inst(editor, value);
            }
        }
    }

    /// How many work-items pass `index op bound`, or `otherwise` if the index does not rise all the way along a row.
    fn count_below(&self, editor: &mut Editor, index: Index, op: Compare, bound: Value, otherwise: Value) -> Value {
        let [start, bound] = [index.value, bound].map(|value| self.value(editor, value));
        let (is_strict, is_signed) =
            (matches!(op, Compare::SLt | Compare::ULt), matches!(op, Compare::SLt | Compare::SLe));
        let [zero, one] = [0, 1].map(|bits| editor.constant(editor.ty(start), bits));
        let (mut slope, mut room) = (one, editor.binary(Binary::Sub, bound, start));
        if !index.is_unit {
            let second = self.value_at(editor, index.value, 1);
            slope = editor.binary(Binary::Sub, second, start);
        }
        if !(index.is_unit && is_strict) {
            room = editor.binary_const(Binary::Sub, room, is_strict.into());
            room = editor.binary(Binary::UDiv, room, slope);
            room = editor.binary_const(Binary::UMin, room, FAR);
            room = editor.binary(Binary::Add, room, one);
        }
        let has_any = editor.compare(op, start, bound);
        let count = editor.select(has_any, room, zero);
        let count = clamped(editor, count);
        if index.is_plain {
            return count;
        }
        let (is_gentle, rise) =
            (editor.compare_const(Compare::ULt, slope, FAR), editor.binary_const(Binary::Mul, slope, FAR));
        let last = editor.binary(Binary::Add, start, rise);
        let rises = editor.compare(if is_signed { Compare::SLt } else { Compare::ULt }, start, last);
        let is_known = editor.binary(Binary::And, is_gentle, rises);
        editor.select(is_known, count, otherwise)
    }
}

/// An unsigned integer as a local id, or as one beyond them all.
fn clamped(editor: &mut Editor, value: Value) -> Value {
    let value = editor.binary_const(Binary::UMin, value, FAR);
    editor.resize(Scalar::I32, false, value)
}

fn id_if(editor: &mut Editor, exists: Value, id: Value) -> Value {
    let (id, none) = (clamped(editor, id), editor.constant(Type::I32, FAR));
    editor.select(exists, id, none)
}

/// The ids at which `(start + id) % divisor == rest`. No such sum is negative.
fn remainders(editor: &mut Editor, start: Value, is_signed: bool, divisor: Value, rest: Value) -> (Value, Step) {
    let period = if is_signed { editor.unary(Unary::Abs, divisor) } else { divisor };
    let period = editor.binary_const(Binary::UMax, period, 1);
    let phase = match editor.function.as_constant(start) {
        Some(0) => start,
        Some(1) => {
            let less = editor.binary(Binary::Sub, period, start);
            editor.binary(Binary::UMin, less, start)
        }
        _ => editor.binary(Binary::URem, start, period),
    };
    let (is_past, ahead) = (editor.compare(Compare::ULt, rest, phase), editor.binary(Binary::Sub, rest, phase));
    let in_next_period = editor.binary(Binary::Add, ahead, period);
    let (first, exists) = (editor.select(is_past, in_next_period, ahead), editor.compare(Compare::ULt, rest, period));
    (id_if(editor, exists, first), Step::By(clamped(editor, period)))
}

/// The ids at which `(id + offset & mask) == bits`.
fn masked(editor: &mut Editor, offset: u64, mask: Value, bits: Value) -> (Value, Step) {
    let mask = editor.binary_const(Binary::And, mask, FAR - 1);
    let possible = editor.binary(Binary::And, bits, mask);
    let exists = editor.compare(Compare::Eq, possible, bits);
    let [mask, bits] = [mask, possible].map(|value| editor.resize(Scalar::I32, false, value));
    let (step, lowest) = (Step::Masked { offset, mask, bits }, editor.binary_const(Binary::Sub, bits, offset));
    let (is_before_row, second) = (editor.compare_const(Compare::ULt, bits, offset), step.after(editor, lowest));
    let first = editor.select(is_before_row, second, lowest);
    (id_if(editor, exists, first), step)
}
