//! Finds scans: loops in which each work-item walks along memory of its own until it meets something, as `strlen` does.
//!
//! Lanes gain little there, since scalar code does not wait for its loads. It does in a search that follows links.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Block, Function, Op, Value};
use smallvec::SmallVec;

use super::access::Spread;
use super::widen::Source;
use crate::analysis::loops::Loop;
use crate::analysis::values::{homes, incoming_values};

/// How far back from a loop's test a load is looked for.
const TEST_DEPTH: u32 = 4;
/// How many values may go into a scan's address.
const MAX_TERMS: usize = 24;

pub fn find(&Source { function, structure, shapes }: &Source) -> EntitySet<Loop> {
    let (loops, mut found, mut graph) = (&structure.loops, EntitySet::new(), None);
    for &block in structure.order.iter().filter(|&&block| shapes.is_divergent(function, block)) {
        let (Some(id), Some(test)) = (loops.of(block), function[block].terminator.operand()) else { continue };
        let may_leave = function.successors(block).any(|to| !loops.contains(id, to));
        let is_gather = |&load: &Value| may_leave && Spread::stride_of(function, shapes, load).is_none();
        let Some(load) = tested_load(function, test, TEST_DEPTH).filter(is_gather) else { continue };
        let graph = graph.get_or_insert_with(|| Graph { homes: homes(function), incoming: incoming_values(function) });
        let is_inside = |value: Value| graph.homes[value].is_some_and(|home| loops.contains(id, home));
        if is_inside(load) && graph.only_adds(function, function[load].args[0], is_inside) {
            found.insert(id);
        }
    }
    found
}

fn tested_load(function: &Function, value: Value, depth: u32) -> Option<Value> {
    match function[value].op {
        Op::Load(_) => Some(value),
        _ => function[value].args.iter().find_map(|&arg| tested_load(function, arg, depth.checked_sub(1)?)),
    }
}

struct Graph {
    homes: SecondaryMap<Value, Option<Block>>,
    incoming: SecondaryMap<Value, SmallVec<[Value; 2]>>,
}

impl Graph {
    /// Whether a loop does nothing but add and scale to make an address.
    fn only_adds(&self, function: &Function, address: Value, is_inside: impl Fn(Value) -> bool) -> bool {
        let (mut terms, mut at) = (vec![address], 0);
        while let Some(&term) = terms.get(at) {
            let is_linear = match function[term].op {
                Op::Binary(op) => matches!(op.wrapping(), Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl),
                op => matches!(op, Op::Param | Op::PtrAdd | Op::Cast(_)),
            };
            if !is_linear || terms.len() > MAX_TERMS {
                return false;
            }
            for &operand in function[term].args.iter().chain(&self.incoming[term]) {
                if is_inside(operand) && !terms.contains(&operand) {
                    terms.push(operand);
                }
            }
            at += 1;
        }
        true
    }
}
