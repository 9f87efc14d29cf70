//! How long a kernel's launches are expected to take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Function, FunctionId, Module, Op};

use crate::scheduler::Cost;

/// The guess, before any launch, at one instruction on one work-item.
const PICOSECONDS_PER_INSTRUCTION: u64 = 250;
/// How much slower than the last a launch with no loop is believed to be. Beyond that, the thread was interrupted.
const BELIEVABLE_SLOWDOWN: u64 = 4;

pub(super) struct Pace {
    /// Whether the kernel has no loop, so that it cannot spin, or take much longer for other arguments.
    is_bounded: bool,
    /// One thread's time for a work-item. It is 0 while unknown.
    picoseconds: AtomicU64,
}

impl Pace {
    pub fn new(module: &Module, kernel: FunctionId) -> Self {
        let length = straight_length(module, kernel);
        let guess = length.map_or(0, |length| (length + 1) * PICOSECONDS_PER_INSTRUCTION);
        Self { is_bounded: length.is_some(), picoseconds: guess.into() }
    }

    pub fn cost(&self, items: u64) -> Cost {
        let picoseconds = self.picoseconds.load(Relaxed);
        let time = picoseconds.saturating_mul(items) / 1000;
        match picoseconds {
            0 => Cost::Unknown,
            _ if self.is_bounded => Cost::Bounded(time),
            _ => Cost::Likely(time),
        }
    }

    pub fn record(&self, items: u64, nanoseconds: u64) {
        let most = if self.is_bounded { self.picoseconds.load(Relaxed) * BELIEVABLE_SLOWDOWN } else { u64::MAX };
        self.picoseconds.store((nanoseconds.saturating_mul(1000) / items).clamp(1, most), Relaxed);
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
