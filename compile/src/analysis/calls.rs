//! The call graph.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Function, FunctionId, Module, Op};

/// The functions that `root` can reach, callees first.
pub fn reachable(module: &Module, root: FunctionId) -> Vec<FunctionId> {
    reachable_except(module, root, |_| false)
}

fn reachable_except(module: &Module, root: FunctionId, is_known: impl Fn(FunctionId) -> bool) -> Vec<FunctionId> {
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut stack = vec![(root, callees(&module.functions[root]))];
    while let Some((id, remaining)) = stack.last_mut() {
        match remaining.next() {
            Some(callee) if !is_known(callee) && seen.insert(callee) => {
                stack.push((callee, callees(&module.functions[callee])))
            }
            Some(_) => {}
            None => {
                order.push(*id);
                stack.pop();
            }
        }
    }
    order
}

pub fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    function.insts().filter_map(|inst| match function[inst].op {
        Op::Call(callee) => Some(callee),
        _ => None,
    })
}

/// Adds up a measure of functions as if every call were inlined, visiting each function once.
pub struct InlinedSum {
    measure: fn(&Function) -> usize,
    sums: SecondaryMap<FunctionId, Option<usize>>,
}

impl InlinedSum {
    pub fn new(measure: fn(&Function) -> usize) -> Self {
        Self { measure, sums: SecondaryMap::new() }
    }

    pub fn of(&mut self, module: &Module, root: FunctionId) -> usize {
        for id in reachable_except(module, root, |id| self.sums[id].is_some()) {
            let function = &module.functions[id];
            let called = callees(function).filter_map(|callee| self.sums[callee]);
            self.sums[id] = Some(called.fold((self.measure)(function), usize::saturating_add));
        }
        self.sums[root].unwrap_or_default()
    }
}
