//! Finds the values that live across barriers.

pub mod slice;

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Dominators, Function, Value};
use smallvec::SmallVec;

use crate::analysis::values::{homes, uses};

/// The barriers at which each value is live, as ascending runs of their numbers. Parameters of the function have none.
pub struct Crossings(SecondaryMap<Value, SmallVec<[Range<u32>; 1]>>);

impl Crossings {
    /// Each of `barriers` is a block that ends in one.
    pub fn new(function: &Function, barriers: &[Block]) -> Self {
        let (dominators, homes) = (Dominators::new(function), homes(function));
        let (mut precedes_barrier, mut resumed) = (EntitySet::new(), SecondaryMap::<Block, Option<u32>>::new());
        for (&barrier, number) in barriers.iter().zip(0..) {
            resumed[function[barrier].terminator.edges()[0].to] = Some(number);
            let mut above = std::iter::successors(Some(barrier), |&block| dominators.parent(block));
            above.any(|block| !precedes_barrier.insert(block));
        }
        let mut users: SecondaryMap<Value, Vec<Block>> = SecondaryMap::new();
        for &block in dominators.order() {
            let is_far = |home: Block| home != block && home != Function::ENTRY && precedes_barrier.contains(home);
            uses(function, block)
                .filter(|&value| homes[value].is_some_and(is_far))
                .for_each(|it| users[it].push(block));
        }
        let (mut runs, mut last_seen) = (SecondaryMap::new(), SecondaryMap::<Block, Option<Value>>::new());
        let mut crossed = Vec::new();
        for (value, pending) in users.iter_mut() {
            while let Some(block) = pending.pop() {
                if Some(block) != homes[value] && last_seen[block].replace(value) != Some(value) {
                    crossed.extend(resumed[block]);
                    pending.extend(dominators.predecessors(block));
                }
            }
            crossed.sort_unstable();
            runs[value] = crossed.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect();
            crossed.clear();
        }
        Self(runs)
    }

    pub fn of(&self, value: Value) -> &[Range<u32>] {
        &self.0[value]
    }

    pub fn crosses(&self, value: Value, barrier: usize) -> bool {
        let runs = self.of(value);
        runs.get(runs.partition_point(|run| run.end as usize <= barrier))
            .is_some_and(|run| run.start as usize <= barrier)
    }

    /// The values that cross any barrier, by the first that they cross.
    pub fn values(&self) -> Vec<Value> {
        let mut values: Vec<Value> = self.0.keys().filter(|&value| !self.of(value).is_empty()).collect();
        values.sort_by_key(|&value| self.of(value)[0].start);
        values
    }
}
