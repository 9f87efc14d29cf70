//! How long a kernel's launches are expected to take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::abi::Service;
use davit_ir::{Block, Function, FunctionId, Module, Op, Space};

use crate::work::Cost;

/// The guess, before any launch, at one instruction on one work-item.
const PICOSECONDS_PER_INSTRUCTION: u64 = 250;
/// How much slower than the last a launch with no loop is believed to be. Beyond that, the thread was interrupted.
const BELIEVABLE_SLOWDOWN: u64 = 4;
/// How much faster than the guess it is believed to be. Beyond that it skipped its work, which the next may not.
const BELIEVABLE_SPEED_UP: u64 = 64;
/// A time within so many nanoseconds of the estimate is not written, since other threads may be reading that.
const TOLERANCE: u64 = 1000;
/// A kernel with fewer instructions compiles in a few milliseconds, which a worker would hardly shorten.
const SLOW_TO_COMPILE: u64 = 1500;

pub(super) struct Estimate {
    instructions: u64,
    pub may_trap: bool,
    /// Whether it uses device queues or their events.
    pub may_enqueue: bool,
    /// Whether one group could spin until another has run.
    pub may_spin: bool,
    /// The least to expect of a work-item, if the kernel has no loop and so cannot spin or take very much longer.
    floor: Option<u64>,
    /// One thread's time for a work-item. It is 0 while unknown.
    picoseconds: AtomicU64,
}

impl Estimate {
    pub fn new(module: &Module, kernel: FunctionId) -> Self {
        let Survey { instructions, is_straight, may_trap, may_enqueue } = measure(module, kernel);
        let guess = is_straight.then_some((instructions + 1) * PICOSECONDS_PER_INSTRUCTION);
        let floor = guess.map(|guess| guess / BELIEVABLE_SPEED_UP);
        let may_spin = !is_straight && polls_memory(module, kernel);
        Self { instructions, may_trap, may_enqueue, may_spin, floor, picoseconds: guess.unwrap_or(0).into() }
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
        let (measured, expected) = (nanoseconds.saturating_mul(1000) / items, self.picoseconds.load(Relaxed));
        if expected != 0 && (expected.saturating_mul(items) / 1000).abs_diff(nanoseconds) < TOLERANCE {
            return;
        }
        let believe = |floor| measured.clamp(floor, expected * BELIEVABLE_SLOWDOWN);
        self.picoseconds.store(self.floor.map_or(measured, believe).max(1), Relaxed);
    }
}

/// What is known of a function and of all that it calls.
struct Survey {
    instructions: u64,
    /// Whether none of them loops or calls the host.
    is_straight: bool,
    may_trap: bool,
    may_enqueue: bool,
}

fn measure(module: &Module, root: FunctionId) -> Survey {
    let mut survey = Survey { instructions: 0, is_straight: true, may_trap: false, may_enqueue: false };
    let (mut pending, mut seen) = (vec![root], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &module.functions[id];
        survey.is_straight = survey.is_straight && blocks(function).all(|(_, may_repeat)| !may_repeat);
        for value in function.insts() {
            survey.instructions += 1;
            match function[value].op {
                Op::Call(callee) if seen.insert(callee) => pending.push(callee),
                Op::Print => {
                    // Output may block.
                    survey.is_straight = false;
                    survey.may_trap |= function.is_trap(value);
                    survey.may_enqueue |= function.service(value).is_some_and(|service| service != Service::Clock);
                }
                _ => {}
            }
        }
    }
    survey
}

/// Whether a loop reads memory that another group may be changing.
fn polls_memory(module: &Module, root: FunctionId) -> bool {
    let (mut pending, mut seen) = (vec![(root, false)], [EntitySet::new(), EntitySet::new()]);
    let is_shared = |space| !matches!(space, Space::Private | Space::Local);
    while let Some((id, is_repeated)) = pending.pop() {
        let function = &module.functions[id];
        for (block, may_repeat) in blocks(function) {
            let may_repeat = may_repeat || is_repeated;
            for &value in &function[block].insts {
                match function[value].op {
                    Op::Call(callee) if seen[usize::from(may_repeat)].insert(callee) => {
                        pending.push((callee, may_repeat))
                    }
                    Op::Atomic(_, space, _) if may_repeat && is_shared(space) => return true,
                    Op::Load(access) if may_repeat && access.volatile && is_shared(access.space) => return true,
                    _ => {}
                }
            }
        }
    }
    false
}

/// Each block that can run, and whether it lies between the ends of a backward jump, as every block of a loop does.
fn blocks(function: &Function) -> impl Iterator<Item = (Block, bool)> {
    let (order, mut places) = (function.reverse_postorder(), SecondaryMap::new());
    order.iter().enumerate().for_each(|(place, &block)| places[block] = place);
    let mut earliest = usize::MAX;
    order.into_iter().enumerate().rev().map(move |(place, block)| {
        earliest = function.successors(block).map(|next| places[next]).fold(earliest, usize::min);
        (block, earliest <= place)
    })
}
