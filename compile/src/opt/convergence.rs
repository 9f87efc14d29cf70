//! Keeps apart the rounds of a loop with sub-group operations.
//!
//! Lanes wait for each other where a loop ends. If the loop around it lost an empty header, the two would become one,
//! and a lane that left the inner loop early would reach the operation alone.

use davit_ir::{Function, FunctionId, Op, SubGroup, Type, Value};

use crate::analysis::loops::Loops;

/// Starts each such loop with an instruction that nothing moves or removes. Returns whether there is any operation.
pub fn mark(function: &mut Function, has_operations: impl Fn(FunctionId) -> bool) -> bool {
    let is_operation = |function: &Function, inst: Value| match function[inst].op {
        op @ Op::SubGroup(_) => op.has_effect(),
        Op::Call(callee) => has_operations(callee),
        _ => false,
    };
    if !function.insts().any(|inst| is_operation(function, inst)) {
        return false;
    }
    for data in Loops::new(function).all.values() {
        if data.blocks.iter().flat_map(|&block| &function[block].insts).any(|&inst| is_operation(function, inst)) {
            let vote = function.constant(Type::BOOL, 0);
            let marker = function.add_value(Op::SubGroup(SubGroup::Ballot), Type::I32, &[vote]);
            function[data.header].insts.insert(0, marker);
        }
    }
    true
}
