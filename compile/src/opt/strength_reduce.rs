//! Steps a pointer through a loop, rather than extending and scaling an index in every round.
//!
//! That is right only if the index does not wrap, which holds when the access is near and every round makes it.

use davit_ir::{Access, Binary, Block, Builder, Compare, Function, Op, Scalar, Terminator, Type, Value, Values};

use super::Editor;
use super::loop_simplify;
use crate::analysis::address::{Indexed, indexed_address};
use crate::analysis::alias::strip_offset;
use crate::analysis::loops::Loops;
use crate::analysis::recurrence::{Recurrence, Recurrences, Round};
use crate::analysis::values::homes;

/// More pointers than this would not stay in registers, so they share counters instead.
const MAX_POINTERS: usize = 5;
/// More than this keep their indices, which keeps the pass linear.
const MAX_STREAMS: usize = 64;
const MAX_COUNTERS: usize = 4;
const DEPTH: u32 = 5;
/// The cache lines to fetch ahead of a row, in bytes from its start.
const LINES_AHEAD: [i64; 2] = [1024, 1088];

pub fn run(function: &mut Function) {
    let loops = loop_simplify::run(function);
    let homes = homes(function);
    for id in loops.all.keys().filter(|&id| loops.all[id].is_innermost) {
        let (header, preheader, latch) = (loops.all[id].header, loops.preheader(id), loops.latch(id));
        let view = View { loops: &loops, recurrences: Recurrences::new(function, &loops, &homes, id) };
        let sure = loops.all[id].blocks.iter().filter(|&&block| view.recurrences.is_in_every_round(block));
        let accesses = sure.flat_map(|&block| function[block].insts.iter().copied());
        let accesses: Vec<Value> = accesses.filter(|&inst| view.is_candidate(function, inst)).collect();
        let mut stepped: Vec<(Value, Value)> = Vec::new();
        let moved = |inst: Value| strip_offset(function, function[inst].args[0]).0;
        let mut distinct: Vec<Value> = accesses.iter().map(|&inst| moved(inst)).collect();
        distinct.sort_unstable();
        distinct.dedup();
        if function[header].cold {
            continue;
        }
        let (blocks, mut counter, mut counters) = ([preheader, header, latch], None, Vec::new());
        let test = view.final_test(function, &distinct, latch);
        for &old in &distinct {
            let new = match distinct.len() {
                ..=MAX_POINTERS => view.step(function, old, blocks, test, &mut counter),
                count if count <= MAX_STREAMS => view.index(function, old, blocks, &mut counters),
                _ => None,
            };
            stepped.extend(new.map(|new| (old, new)));
        }
        for inst in accesses {
            let (old, offset) = strip_offset(function, function[inst].args[0]);
            if let Some(&(_, new)) = stepped.iter().find(|pair| pair.0 == old) {
                let offset = function.constant(Type::I64, offset as u64);
                let pointer = function.add_value(Op::PtrAdd, Type::PTR, &[new, offset]);
                let made_at = function[header].insts.iter().position(|&it| it == new);
                function[header].insts.insert(made_at.map_or(0, |at| at + 1), pointer);
                function[inst].args[0] = pointer;
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Test {
    op: Compare,
    start: Value,
    limit: Value,
}

struct View<'a> {
    loops: &'a Loops,
    recurrences: Recurrences<'a>,
}

impl View<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.recurrences.is_invariant(value)
    }

    fn is_candidate(&self, function: &Function, inst: Value) -> bool {
        let is_access = match function[inst].op {
            Op::Load(_) | Op::Store(_) | Op::MaskedLoad(_) | Op::MaskedStore(_) => true,
            Op::Gather { .. } | Op::Scatter { .. } => function[function[inst].args[1]].op.is_constant(),
            _ => false,
        };
        is_access
            && function[inst].op.access().is_some_and(Access::is_near)
            && Indexed::of(function, function[inst].args[0]).is_some_and(|Indexed { base, index, .. }| {
                function.ty(index) == Type::I32
                    && self.is_invariant(base)
                    && !self.is_invariant(index)
                    && self.is_linear(function, index, DEPTH)
            })
    }

    /// The start and the step of a parameter that grows by the same amount in each round.
    fn counter(&self, value: Value) -> Option<(Value, Value)> {
        let Recurrence { start, step, .. } = self.recurrences.find(value, Round::This)?;
        Some((start, step?))
    }

    fn is_linear(&self, function: &Function, value: Value, depth: u32) -> bool {
        let inst = &function[value];
        let is_linear = |arg: usize| self.is_linear(function, inst.args[arg], depth - 1);
        let is_scaled = |arg: usize| is_linear(arg) && self.is_invariant(inst.args[1 - arg]);
        match inst.op {
            _ if self.is_invariant(value) || self.counter(value).is_some() => true,
            _ if depth == 0 => false,
            Op::Binary(Binary::Add | Binary::Sub) => is_linear(0) && is_linear(1),
            Op::Binary(Binary::Mul) => is_scaled(0) || is_scaled(1),
            Op::Binary(Binary::Shl) => is_scaled(0),
            Op::Cast(davit_ir::Cast::Trunc) => is_linear(0),
            _ => false,
        }
    }

    /// Emits a linear value as it is in the first round.
    fn at_first(&self, editor: &mut Editor, value: Value) -> Value {
        if self.is_invariant(value) {
            return value;
        }
        if let Some((start, _)) = self.counter(value) {
            return start;
        }
        let davit_ir::Inst { op, ty, args } = editor.function[value].clone();
        let args: Values = args.into_iter().map(|arg| self.at_first(editor, arg)).collect();
        editor.emit(op, ty, &args)
    }

    /// Emits how much a linear value grows in each round.
    fn growth(&self, editor: &mut Editor, value: Value) -> Value {
        let davit_ir::Inst { op, ty, args } = editor.function[value].clone();
        if self.is_invariant(value) {
            return editor.constant(ty, 0);
        }
        if let Some((_, step)) = self.counter(value) {
            return step;
        }
        // A product has one factor that stays, even if neither changes.
        let is_product = matches!(op, Op::Binary(Binary::Mul | Binary::Shl));
        let factor = is_product.then(|| usize::from(self.is_invariant(args[1])));
        let operand = |(at, arg)| if factor == Some(at) { arg } else { self.growth(editor, arg) };
        let args: Values = args.into_iter().enumerate().map(operand).collect();
        editor.emit(op, ty, &args)
    }

    /// The block that decides whether to go round again.
    fn deciding_block(&self, function: &Function, latch: Block) -> Block {
        match self.loops.dominators.predecessors(latch) {
            &[test] if function[latch].insts.is_empty() => test,
            _ => latch,
        }
    }

    /// The loop's `++counter < limit`, if it would go the same way in 64 bits.
    fn final_test(&self, function: &Function, pointers: &[Value], latch: Block) -> Option<Test> {
        let test = self.recurrences.exit_test(function, self.deciding_block(function, latch), Round::Next)?;
        let op @ (Compare::SLt | Compare::ULt) = test.while_counter()? else { return None };
        let Recurrence { value: counter, start, step, .. } = test.counter;
        // Only the first round could start from the largest number, and no index is that large.
        let is_index = |&pointer: &Value| Indexed::of(function, pointer).is_some_and(|it| it.index == counter);
        let cannot_wrap = function.as_constant(start).is_some_and(|start| start < i32::MAX as u64)
            || op == Compare::SLt && pointers.iter().any(is_index);
        let counts = function.ty(counter) == Type::I32 && function.as_constant(step?) == Some(1);
        (counts && cannot_wrap && test.cast.is_none()).then_some(Test { op, start, limit: test.bound })
    }

    /// Gives a value that equals `pointer` in every round. Pointers that keep pace with the loop's `test` share its
    /// `counter`, and others get a parameter each.
    fn step(
        &self,
        function: &mut Function,
        pointer: Value,
        blocks @ [preheader, header, _]: [Block; 3],
        test: Option<Test>,
        counter: &mut Option<Value>,
    ) -> Option<Value> {
        let Indexed { base, index, scale, .. } = Indexed::of(function, pointer)?;
        let mut editor = Editor::new(function, preheader);
        let (first, growth) = (self.at_first(&mut editor, index), self.growth(&mut editor, index));
        let keeps_pace = editor.function.as_constant(growth) == Some(1) && [1, 2, 4, 8].contains(&scale);
        let Some(test) = test.filter(|_| keeps_pace) else {
            let (first, growth) =
                (indexed_address(&mut editor, base, first, scale), editor.resize(Scalar::I64, true, growth));
            let bytes = editor.binary_const(Binary::Mul, growth, scale.into());
            return Some(self.add_stepped(function, blocks, first, Op::PtrAdd, bytes).0);
        };
        // Rows that a table delimits usually follow each other. Their ends are mispredicted, which leaves the
        // processor no time to run ahead and fetch the next ones itself.
        if matches!(editor.function[test.start].op, Op::Load(_)) {
            let row = indexed_address(&mut editor, base, first, scale);
            for distance in LINES_AHEAD {
                let ahead = editor.ptr_offset(row, distance);
                editor.emit(Op::Prefetch, Type::VOID, &[ahead]);
            }
        }
        let [first, start] = [first, test.start].map(|value| editor.resize(Scalar::I64, true, value));
        let lead = editor.binary(Binary::Sub, first, start);
        let origin = indexed_address(&mut editor, base, lead, scale);
        let counter = *counter.get_or_insert_with(|| self.widen_test(function, blocks, test, start));
        let count = function.constant(Type::I64, scale.ilog2().into());
        let bytes = function.add_value(Op::Binary(Binary::Shl), Type::I64, &[counter, count]);
        let address = function.add_value(Op::PtrAdd, Type::PTR, &[origin, bytes]);
        function[header].insts.splice(0..0, [bytes, address]);
        Some(address)
    }

    /// The same, as a pointer that stays and a count of bytes, which all that grow by one constant share.
    fn index(
        &self,
        function: &mut Function,
        pointer: Value,
        blocks: [Block; 3],
        counters: &mut Vec<(i64, Value)>,
    ) -> Option<Value> {
        let Indexed { base, index, scale, .. } = Indexed::of(function, pointer)?;
        let mut editor = Editor::new(function, blocks[0]);
        let (first, growth) = (self.at_first(&mut editor, index), self.growth(&mut editor, index));
        let step = Scalar::I32.signed(editor.function.as_constant(growth)?) * i64::from(scale);
        let origin = indexed_address(&mut editor, base, first, scale);
        if counters.iter().all(|it| it.0 != step) {
            (counters.len() < MAX_COUNTERS).then_some(())?;
            let [zero, bytes] = [0, step as u64].map(|bits| function.constant(Type::I64, bits));
            counters.push((step, self.add_stepped(function, blocks, zero, Op::Binary(Binary::Add), bytes).0));
        }
        let address = function.add_value(Op::PtrAdd, Type::PTR, &[origin, counters.iter().find(|it| it.0 == step)?.1]);
        function[blocks[1]].insts.insert(0, address);
        Some(address)
    }

    /// Makes the loop test a 64-bit counter, and returns that.
    fn widen_test(&self, function: &mut Function, blocks: [Block; 3], test: Test, start: Value) -> Value {
        let limit = Editor::new(function, blocks[0]).resize(Scalar::I64, test.op == Compare::SLt, test.limit);
        let one = function.constant(Type::I64, 1);
        let (counter, next) = self.add_stepped(function, blocks, start, Op::Binary(Binary::Add), one);
        let again = function.add_value(Op::Compare(test.op), Type::BOOL, &[next, limit]);
        let block = self.deciding_block(function, blocks[2]);
        function[block].insts.push(again);
        if let Terminator::Branch(condition, _) = &mut function[block].terminator {
            *condition = again;
        }
        counter
    }

    /// Adds a parameter that starts at `first` and has `step` added by `op`. Also returns its next value.
    fn add_stepped(
        &self,
        function: &mut Function,
        [preheader, header, latch]: [Block; 3],
        first: Value,
        op: Op,
        step: Value,
    ) -> (Value, Value) {
        let stepped = function.add_param(header, function.ty(first));
        let next = function.add_value(op, function.ty(first), &[stepped, step]);
        // Stepping before the loop's test, and not on the edge back, saves a jump.
        let last = self.deciding_block(function, latch);
        let tested = function[last].terminator.operand();
        let insts = &mut function[last].insts;
        insts.insert(insts.len() - usize::from(tested.is_some() && insts.last().copied() == tested), next);
        for (from, arg) in [(preheader, first), (latch, next)] {
            function[from].terminator.edges_mut()[0].args.push(arg);
        }
        (stepped, next)
    }
}
