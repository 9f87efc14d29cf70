//! Simulates one launch on 192 cores. Nothing here is measured: `machine.rs` has the costs that are assumed.

mod central;
mod machine;
mod ranges;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use machine::CORES;

/// As many as the planner makes.
const PIECES: u64 = 64 * CORES as u64;
const NANOSECONDS_PER_CORE: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
enum Shape {
    Even,
    /// A piece's time is in proportion to its number.
    Rising,
    Falling,
}

#[derive(Clone, Copy, Debug)]
enum Workers {
    /// They have just finished another launch.
    Spinning,
    /// Waking one takes the waker `call` nanoseconds, and it runs `delay` later.
    Asleep { call: u64, delay: u64 },
}

impl Shape {
    fn time(self, pieces: Range<u64>) -> u64 {
        let total = NANOSECONDS_PER_CORE * CORES as u64;
        let before = |piece: u64| match self {
            Self::Even => total * piece / PIECES,
            Self::Rising => total * piece.pow(2) / PIECES.pow(2),
            Self::Falling => total - total * (PIECES - piece).pow(2) / PIECES.pow(2),
        };
        before(pieces.end) - before(pieces.start)
    }
}

/// What each core does next, in the order of time.
struct Events<S> {
    times: BinaryHeap<Reverse<(u64, usize)>>,
    steps: Vec<Option<S>>,
}

impl<S> Events<S> {
    fn new() -> Self {
        Self { times: BinaryHeap::new(), steps: (0..CORES).map(|_| None).collect() }
    }

    fn push(&mut self, core: usize, time: u64, step: S) {
        assert!(self.steps[core].replace(step).is_none(), "core {core} is in two places");
        self.times.push(Reverse((time, core)));
    }

    fn pop(&mut self) -> Option<(usize, u64, S)> {
        let Reverse((time, core)) = self.times.pop()?;
        Some((core, time, self.steps[core].take()?))
    }
}

/// A core's share of the work over the time from the enqueue until the last thread has left, in percent.
fn efficiency(elapsed: u64) -> f64 {
    100.0 * NANOSECONDS_PER_CORE as f64 / elapsed as f64
}

const SHAPES: [Shape; 3] = [Shape::Even, Shape::Rising, Shape::Falling];

const ASLEEP: Workers = Workers::Asleep { call: 2_000, delay: 10_000 };
const IN_DEEP_SLEEP: Workers = Workers::Asleep { call: 2_000, delay: 50_000 };
const VIRTUAL: Workers = Workers::Asleep { call: 6_500, delay: 10_000 };

fn main() {
    println!("{:<28}{:<9}{:>8}{:>20}{:>12}", "workers", "work", "ranges", "one lock, counter", "own pieces");
    for workers in [Workers::Spinning, ASLEEP, IN_DEEP_SLEEP, VIRTUAL] {
        let state = match workers {
            Workers::Spinning => "spinning".into(),
            Workers::Asleep { call, delay } => format!("asleep, {} + {} µs", call as f64 / 1e3, delay / 1000),
        };
        for shape in SHAPES {
            let (ranges, central) = (ranges::launch(shape, workers), central::launch(shape, workers));
            let (new, old) = (efficiency(ranges.elapsed), efficiency(central));
            let own = 100.0 * ranges.own_pieces as f64 / PIECES as f64;
            println!("{state:<28}{:<9}{new:>7.1}%{old:>19.1}%{own:>11.1}%", format!("{shape:?}").to_lowercase());
        }
    }
}

#[test]
fn a_millisecond_for_each_core_is_nine_tenths_efficient() {
    for shape in SHAPES {
        let efficiency = efficiency(ranges::launch(shape, Workers::Spinning).elapsed);
        assert!((90.0..100.0).contains(&efficiency), "{efficiency} for {shape:?} work");
    }
}

#[test]
fn waking_every_worker_costs_under_a_twentieth() {
    for shape in SHAPES {
        let [warm, cold] = [Workers::Spinning, ASLEEP].map(|workers| ranges::launch(shape, workers).elapsed);
        assert!(cold < warm + NANOSECONDS_PER_CORE / 20, "{cold} ns against {warm} for {shape:?} work");
    }
}

#[test]
fn even_work_stays_on_its_own_cores() {
    assert!(ranges::launch(Shape::Even, Workers::Spinning).own_pieces > PIECES * 95 / 100);
}
