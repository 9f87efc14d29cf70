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
/// A kernel with fewer instructions compiles in a few milliseconds, which a worker would hardly shorten.
const SLOW_TO_COMPILE: u64 = 1500;

pub(super) struct Estimate {
    instructions: u64,
    pub may_trap: bool,
    /// The least to expect of a work-item, if the kernel has no loop and so cannot spin or take very much longer.
    floor: Option<u64>,
    /// One thread's time for a work-item. It is 0 while unknown.
    picoseconds: AtomicU64,
}

impl Estimate {
    pub fn new(module: &Module, kernel: FunctionId) -> Self {
        let (instructions, is_straight, may_trap) = measure(module, kernel);
        let guess = is_straight.then_some((instructions + 1) * PICOSECONDS_PER_INSTRUCTION);
        let floor = guess.map(|guess| guess / BELIEVABLE_SPEED_UP);
        Self { instructions, may_trap, floor, picoseconds: guess.unwrap_or(0).into() }
    }

    pub fn is_slow_to_compile(&self) -> bool {
        self.instructions >= SLOW_TO_COMPILE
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

/// The instructions in a function and in all that it calls, whether none of them loops or prints, and whether any traps.
fn measure(module: &Module, root: FunctionId) -> (u64, bool, bool) {
    let mut may_trap = false;
    let (mut pending, mut seen, mut length, mut is_straight) = (vec![root], EntitySet::new(), 0, true);
    while let Some(id) = pending.pop() {
        let function = &module.functions[id];
        is_straight = is_straight && !has_loop(function);
        for value in function.insts() {
            length += 1;
            match function[value].op {
                Op::Call(callee) if seen.insert(callee) => pending.push(callee),
                // Output may block.
                Op::Print => (is_straight, may_trap) = (false, may_trap || function.is_trap(value)),
                _ => {}
            }
        }
    }
    (length, is_straight, may_trap)
}

fn has_loop(function: &Function) -> bool {
    let mut is_behind = SecondaryMap::new();
    function.reverse_postorder().into_iter().any(|block| {
        is_behind[block] = true;
        function.successors(block).any(|next| is_behind[next])
    })
}
