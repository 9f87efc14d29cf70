//! Gives each part of a loop's test `a && b` a branch of its own.
//!
//! Both parts hold in every round but the last, so two branches are predicted as well as one, and need no truth values.

use davit_ir::{Binary, Block, Function, Op, Terminator, Type, Value};

use crate::analysis::loops::Loops;
use crate::analysis::patterns::operands;

/// More branches in a row would wait for the predictor.
const MAX_SPLITS: usize = 3;

/// Returns whether anything changed. The joined tests stay until dead code is removed.
pub fn run(function: &mut Function) -> bool {
    let is_joined = |&block: &Block| [0, 1].into_iter().any(|exit| parts(function, block, exit).is_some());
    let joined: Vec<Block> = function.blocks.keys().filter(is_joined).collect();
    if joined.is_empty() {
        return false;
    }
    let (loops, count) = (Loops::new(function), function.blocks.len());
    for block in joined.into_iter().filter(|&block| !function[block].cold).collect::<Vec<_>>() {
        let Some(id) = loops.of(block) else { continue };
        let stays: Vec<bool> = function.successors(block).map(|to| loops.contains(id, to)).collect();
        let Some(exit) = stays.iter().position(|&it| !it).filter(|&exit| stays[1 - exit]) else { continue };
        for _ in 0..MAX_SPLITS {
            let Some((first, second)) = parts(function, block, exit) else { break };
            split(function, block, exit, first, second);
        }
    }
    function.blocks.len() > count
}

/// Two tests, either of which makes the block take its edge `exit`. The second is a comparison in the block.
fn parts(function: &Function, block: Block, exit: usize) -> Option<(Value, Value)> {
    let Terminator::Branch(condition, _) = function[block].terminator else { return None };
    let (x, y) = operands(function, [Binary::Or, Binary::And][exit], condition)?;
    let is_own = |test: Value| matches!(function[test].op, Op::Compare(_)) && function[block].insts.contains(&test);
    [(x, y), (y, x)].into_iter().find(|parts| is_own(parts.1))
}

fn split(function: &mut Function, block: Block, exit: usize, first: Value, second: Value) {
    let Terminator::Branch(_, mut edges) = function[block].terminator.clone() else { return };
    let (rest, test) = (function.add_block(), function[second].clone());
    let second = function.add_value(test.op, Type::BOOL, &test.args);
    function[rest].insts.push(second);
    function[rest].terminator = Terminator::Branch(second, edges.clone());
    edges[1 - exit] = rest.into();
    function[block].terminator = Terminator::Branch(first, edges);
}
