//! Moves a loop's test back to its top.
//!
//! Optimising compilers, and so most SPIR-V, write `while (i < n) body` as `if (i < n) do body while (i < n)`.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Builder, Compare, Edge, Function, Op, Terminator, Value, Values};

use super::Editor;
use super::loop_simplify;
use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::recurrence::{ExitTest, Recurrences, Round};
use crate::analysis::values::homes;

/// `is_wanted` is given a counter's value in the next round. Returns whether any loop changed.
pub fn run(function: &mut Function, is_wanted: impl Fn(&Function, Value) -> bool) -> bool {
    let (loops, homes) = (loop_simplify::run(function), homes(function));
    let found: Vec<_> = loops.all.keys().filter_map(|id| Rotated::of(function, &loops, &homes, id)).collect();
    let mut changed = false;
    for rotated in found {
        changed |= is_wanted(function, rotated.test.counter.next) && rotated.undo(function);
    }
    changed
}

struct Rotated {
    guard: Block,
    preheader: Block,
    header: Block,
    bottom: Block,
    /// The header's arguments in later rounds.
    next: Values,
    test: ExitTest,
}

impl Rotated {
    fn of(function: &Function, loops: &Loops, homes: &SecondaryMap<Value, Option<Block>>, id: Loop) -> Option<Self> {
        let (preheader, header, latch) = (loops.preheader(id), loops.all[id].header, loops.latch(id));
        let (&[(bottom, leaving)], &[guard]) =
            (&loops.exits(function, id)[..], loops.dominators.predecessors(preheader))
        else {
            return None;
        };
        let (Terminator::Branch(_, entries), Terminator::Branch(_, edges)) =
            (&function[guard].terminator, &function[bottom].terminator)
        else {
            return None;
        };
        let staying = 1 - leaving;
        let is_plain = loops.all[id].depth == 1
            && loops.of(guard).is_none()
            && loops.of(bottom) == Some(id)
            && loops.dominators.predecessors(latch) == [bottom]
            && [entries[staying].to, edges[staying].to, entries[leaving].to] == [preheader, latch, edges[leaving].to]
            && function[preheader].params.is_empty()
            && function[preheader].insts.iter().all(|&inst| function[inst].op.is_pure())
            && function[latch].params.is_empty()
            && function[latch].insts.is_empty();
        let test = is_plain
            .then(|| Recurrences::new(function, loops, homes, id).exit_test(function, bottom, Round::Next))??;
        Some(Self { guard, preheader, header, bottom, next: jump_args(function, latch), test })
    }

    /// Does nothing unless the guard asks of the first value what the bottom asks of the next.
    fn undo(&self, function: &mut Function) -> bool {
        let Terminator::Branch(entering, entries) = function[self.guard].terminator.clone() else { return false };
        let (mut first, mut next) = (jump_args(function, self.preheader), self.next.clone());
        let mut editor = Editor::new(function, self.preheader);
        let [x, y] = test_operands(&mut editor, &self.test, self.test.counter.start);
        let first_test = editor.compare(self.test.compare, x, y);
        if !is_same(function, first_test, entering, 4) {
            return false;
        }
        // What the two ways out pass on now goes through the top.
        let (carried, leaving) = (first.len(), 1 - self.test.staying);
        let exit = function[self.bottom].terminator.edges()[leaving].clone();
        let mut results = Vec::new();
        for (&skipped, &finished) in entries[leaving].args.iter().zip(&exit.args) {
            let known = first.iter().zip(&next).position(|pair| pair == (&skipped, &finished));
            results.push(known.unwrap_or(first.len()));
            if known.is_none() {
                first.push(skipped);
                next.push(finished);
            }
        }
        let top = function.add_block();
        let params: Values = first.iter().map(|&value| function.add_param(top, function.ty(value))).collect();
        let early = std::mem::take(&mut function[self.preheader].insts);
        function[self.guard].insts.extend(early);
        function[self.guard].terminator = Terminator::Jump(Edge::new(top, &first));
        function[self.bottom].terminator = Terminator::Jump(Edge::new(top, &next));

        let mut editor = Editor::new(function, top);
        let goes_on = emit_upright(&mut editor, &self.test, params[self.test.counter.position]);
        let out = Edge { to: exit.to, args: results.into_iter().map(|at| params[at]).collect() };
        editor.branch(goes_on, Edge::new(self.header, &params[..carried]), out);
        true
    }
}

fn test_operands(editor: &mut Editor, test: &ExitTest, counter: Value) -> [Value; 2] {
    let tested = test.cast.map_or(counter, |cast| editor.emit(editor.function[cast].op, editor.ty(cast), &[counter]));
    if test.is_counter_first { [tested, test.bound] } else { [test.bound, tested] }
}

/// The test in a form that is true while the loop goes on.
fn emit_upright(editor: &mut Editor, test: &ExitTest, counter: Value) -> Value {
    let [x, y] = test_operands(editor, test, counter);
    match (test.staying, test.compare) {
        (0, compare) => editor.compare(compare, x, y),
        (_, Compare::SLt) => editor.compare(Compare::SLe, y, x),
        (_, Compare::ULt) => editor.compare(Compare::ULe, y, x),
        (_, compare) => {
            let ends = editor.compare(compare, x, y);
            editor.not(ends)
        }
    }
}

/// Whether two values are the same comparison or cast of the same operands.
fn is_same(function: &Function, x: Value, y: Value, depth: u32) -> bool {
    let (a, b) = (&function[x], &function[y]);
    x == y
        || depth > 0
            && matches!(a.op, Op::Compare(_) | Op::Cast(_))
            && (a.op, a.ty) == (b.op, b.ty)
            && a.args.iter().zip(&b.args).all(|(&x, &y)| is_same(function, x, y, depth - 1))
}
