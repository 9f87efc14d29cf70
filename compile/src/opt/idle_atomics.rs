//! Skips a relaxed atomic update that would change nothing, as most updates of an extremum or a flag would.
//!
//! It is then only a load, so threads can share the line. After a fence the unchanged value would publish earlier
//! stores, so a kernel that has one keeps every update.

use davit_ir::{Access, Atomic, Builder, Compare, Edge, Function, MemoryOrder, Op, Space};

use super::rewrite::rewrite;

/// `functions` are a kernel and all that it calls.
pub fn run(functions: &mut [Function]) {
    let has = |function: &Function, test: fn(Op) -> bool| function.insts().any(|inst| test(function[inst].op));
    if functions.iter().any(|function| has(function, |op| matches!(op, Op::Fence(_)))) {
        return;
    }
    functions.iter_mut().filter(|function| has(function, may_be_idle)).for_each(test_first);
}

fn may_be_idle(op: Op) -> bool {
    use Atomic::*;
    matches!(op, Op::Atomic(SMin | SMax | UMin | UMax | And | Or, Space::Global | Space::Generic, ordering)
        if ordering.order == MemoryOrder::Relaxed)
}

fn test_first(function: &mut Function) {
    rewrite(function, |editor, inst| {
        let davit_ir::Inst { op, ty, args } = editor.function[inst].clone();
        let (Op::Atomic(update, space, ordering), true) = (op, may_be_idle(op)) else { return None };
        let apply = update.binary()?;
        let seen = editor.load(ty, Access::atomic(space, ordering), args[0]);
        let (updated, done) = (editor.binary(apply, seen, args[1]), editor.add_block());
        let (old, is_changed) = (editor.function.add_param(done, ty), editor.compare(Compare::Ne, updated, seen));
        editor.require(is_changed, Edge::new(done, &[seen]));
        let replaced = editor.emit(op, ty, &args);
        editor.jump(done, &[replaced]);
        editor.move_to(done);
        Some(old)
    });
}
