//! How long a kernel's launches are expected to take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Function, FunctionId, Module, Op};

use crate::scheduler::Cost;

/// The guess, before any launch, at one instruction on one work-item.
const PICOSECONDS_PER_INSTRUCTION: u64 = 250;
/// How much slower than the last a launch with no loop is believed to be. Beyond that, the thread was interrupted.
const BELIEVABLE_SLOWDOWN: u64 = 4;
/// How much faster than the guess it is believed to be. Beyond that it skipped its work, which the next may not.
const BELIEVABLE_SPEED_UP: u64 = 64;

pub(super) struct Pace {
    /// The least to expect of a work-item, if the kernel has no loop and so cannot spin or take very much longer.
    floor: Option<u64>,
    /// One thread's time for a work-item. It is 0 while unknown.
    picoseconds: AtomicU64,
}

impl Pace {
    pub fn new(module: &Module, kernel: FunctionId) -> Self {
        let length = straight_length(module, kernel);
        let guess = length.map(|length| (length + 1) * PICOSECONDS_PER_INSTRUCTION);
        Self { floor: guess.map(|guess| guess / BELIEVABLE_SPEED_UP), picoseconds: guess.unwrap_or(0).into() }
    }

    pub fn cost(&self, items: u64) -> Cost {
        let picoseconds = self.picoseconds.load(Relaxed);
        let time = picoseconds.saturating_mul(items) / 1000;
        match picoseconds {
            0 => Cost::Unknown,
            _ if self.floor.is_some() => Cost::Bounded(time),
            _ => Cost::Likely(time),
        }
    }

    pub fn record(&self, items: u64, nanoseconds: u64) {
        let measured = nanoseconds.saturating_mul(1000) / items;
        let believe = |floor| measured.clamp(floor, self.picoseconds.load(Relaxed) * BELIEVABLE_SLOWDOWN);
        self.picoseconds.store(self.floor.map_or(measured, believe).max(1), Relaxed);
    }
}

/// The instructions in a function and in all that it calls, unless one of them loops or prints.
fn straight_length(module: &Module, root: FunctionId) -> Option<u64> {
    let (mut pending, mut seen, mut length) = (vec![root], EntitySet::new(), 0);
    while let Some(id) = pending.pop() {
        let function = Some(&module.functions[id]).filter(|function| !has_loop(function))?;
        for value in function.insts() {
            length += 1;
            match function[value].op {
                Op::Call(callee) if seen.insert(callee) => pending.push(callee),
                // Output may block.
                Op::Print => return None,
                _ => {}
            }
        }
    }
    Some(length)
}

fn has_loop(function: &Function) -> bool {
    let mut is_behind = SecondaryMap::new();
    function.reverse_postorder().into_iter().any(|block| {
        is_behind[block] = true;
        function.successors(block).any(|next| is_behind[next])
    })
}
