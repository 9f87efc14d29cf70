//! Replaces branches around a few pure instructions with selections.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Builder, Cursor, Edge, Function, Op, Terminator, Value, Values};

use super::Substitution;
use super::licm::is_slow;
use super::simplify_cfg::absorb_successor;
use crate::analysis::cfg::entry_counts;

/// The most work that is done for nothing, to save one branch.
const MAX_COST: usize = 14;
/// Less where the work is not a test: vector code skips a block that no lane needs, and that is seldom mispredicted.
const MAX_ARM_COST: usize = 6;
const SLOW_COST: usize = 10;

/// Blocks must be numbered in reverse postorder.
pub fn run(function: &mut Function) {
    let mut pass = Pass { entries: entry_counts(function), substitution: Substitution::default() };
    for block in function.blocks.keys().rev() {
        while pass.convert(function, block) || pass.join_conditions(function, block) {
            while absorb_successor(function, block, &mut pass.entries, &mut pass.substitution) {}
        }
    }
    pass.substitution.apply(function);
}

struct Pass {
    entries: SecondaryMap<Block, u32>,
    substitution: Substitution,
}

impl Pass {
    /// The cost of running an edge's target early, if that can be done.
    fn speculation_cost(&self, function: &Function, from: Block, edge: &Edge) -> Option<usize> {
        let data = &function[edge.to];
        if self.entries[edge.to] != 1 || !edge.args.is_empty() || data.insts.len() > 2 * MAX_COST || edge.to == from {
            return None;
        }
        let cost = |&inst: &Value| match function[inst].op {
            op if !op.is_pure() || data.cold && !function[from].cold => None,
            op if is_slow(op) => Some(SLOW_COST * usize::from(function.ty(inst).lanes)),
            Op::Extract(_) | Op::Concat | Op::Splat | Op::Shuffle(_) | Op::Insert(_) => Some(0),
            _ => Some(function.ty(inst).lanes.into()),
        };
        data.insts.iter().map(cost).sum::<Option<usize>>().filter(|&cost| cost <= MAX_COST)
    }

    fn speculate(&mut self, function: &mut Function, into: Block, block: Block) {
        let insts = std::mem::take(&mut function[block]).insts;
        function[into].insts.extend(insts);
        self.entries[block] = 0;
    }

    /// A triangle or a diamond.
    fn convert(&mut self, function: &mut Function, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = function[block].terminator.clone() else { return false };
        let ways = edges.map(|edge| {
            let through = match (self.speculation_cost(function, block, &edge), &function[edge.to].terminator) {
                (Some(cost @ ..=MAX_ARM_COST), Terminator::Jump(onward)) => Some((Some(edge.to), cost, onward.clone())),
                _ => None,
            };
            through.unwrap_or((None, 0, edge))
        });
        let [(_, true_cost, if_true), (_, false_cost, if_false)] = &ways;
        let choices = if_true.args.iter().zip(&if_false.args).filter(|(x, y)| x != y).count();
        if if_true.to != if_false.to || true_cost + false_cost + choices > 2 * MAX_COST {
            return false;
        }
        for arm in ways.iter().filter_map(|way| way.0) {
            self.speculate(function, block, arm);
        }
        let mut cursor = Cursor::new(function, block);
        let args = choose(&mut cursor, condition, if_true, if_false);
        cursor.jump(if_true.to, &args);
        self.entries[if_true.to] -= 1;
        true
    }

    /// Two tests in a row that share an outcome, as `&&` and `||` give.
    fn join_conditions(&mut self, function: &mut Function, block: Block) -> bool {
        let Terminator::Branch(first, outer) = function[block].terminator.clone() else { return false };
        for (onward, shared) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let middle = outer[onward].to;
            let Terminator::Branch(second, inner) = function[middle].terminator.clone() else { continue };
            let target = outer[1 - onward].to;
            if inner[shared].to != target || self.speculation_cost(function, block, &outer[onward]).is_none() {
                continue;
            }
            self.speculate(function, block, middle);
            let mut cursor = Cursor::new(function, block);
            let goes_on = if onward == 0 { first } else { cursor.not(first) };
            let passes = if shared == 1 { second } else { cursor.not(second) };
            let both = cursor.binary(Binary::And, goes_on, passes);
            let args = choose(&mut cursor, goes_on, &inner[shared], &outer[1 - onward]);
            cursor.branch(both, inner[1 - shared].clone(), Edge { to: target, args });
            self.entries[target] -= 1;
            return true;
        }
        false
    }
}

fn choose(cursor: &mut Cursor, condition: Value, if_true: &Edge, if_false: &Edge) -> Values {
    let pairs = if_true.args.iter().zip(&if_false.args);
    pairs.map(|(&x, &y)| if x == y { x } else { cursor.select(condition, x, y) }).collect()
}
