//! Times the scheduler's ranges beside rayon's own splitting, on repeated sweeps of an array. This is the reason for
//! having the ranges.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use davit_scheduler::{COMPLETE, Caller, Cost, Failed, Ordering, Resources, Scheduler, Task};
use davit_system::os::{Affinity, Topology};
use rayon::prelude::*;

const PIECES_PER_THREAD: u64 = 64;
const WORDS_PER_LINE: usize = 8;
const BURSTS: usize = 100;
const LAUNCHES: u32 = 20;

#[derive(Clone, Copy)]
struct Sweep {
    words: &'static [AtomicU64],
    pieces: u64,
    passes: u32,
}

impl Task for Sweep {
    fn pieces(&self) -> u64 {
        self.pieces
    }

    fn cost(&self) -> Cost {
        Cost::Unknown
    }

    fn is_ordered(&self) -> bool {
        false
    }

    fn run(&self, pieces: Range<u64>) -> Result<(), Failed> {
        let at = |piece| piece as usize * self.words.len() / self.pieces as usize;
        for _ in 0..self.passes {
            let lines = self.words[at(pieces.start)..at(pieces.end)].iter().step_by(WORDS_PER_LINE);
            lines.for_each(|word| word.store(word.load(Relaxed) + 1, Relaxed));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: u64, _: u64) -> i32 {
        COMPLETE
    }

    fn interrupt(&self) {}
}

/// Microseconds for each launch, in the best burst. The host is busy for `pause` before each.
fn time(pause: Duration, launch: impl Fn()) -> f64 {
    let once = |_| {
        let paused = Instant::now();
        while paused.elapsed() < pause {}
        let started = Instant::now();
        launch();
        started.elapsed()
    };
    let burst = |_| (0..LAUNCHES).map(once).sum::<Duration>() / LAUNCHES;
    (0..BURSTS).map(burst).min().unwrap_or_default().as_secs_f64() * 1e6
}

fn main() {
    let units = std::thread::available_parallelism().map_or(1, usize::from);
    let topology = || Topology::read(&Affinity::of_this_thread());
    let resources = Resources { units, topology, most_threads: |_| usize::MAX };
    let scheduler = Scheduler::install(resources, Affinity::of_this_thread());
    let (_lease, stream) = (scheduler.lease(), scheduler.stream(scheduler.whole()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(units).build().expect("there are threads");
    println!("{:>14}{:>8}{:>12}{:>12}{:>12}", "KiB a thread", "passes", "pause, µs", "ranges, µs", "rayon, µs");
    for (kibibytes, passes, pause) in [(384, 2, 0), (384, 16, 0), (4096, 1, 0), (384, 128, 80)] {
        let words = Vec::from_iter((0..units * kibibytes * 128).map(|_| AtomicU64::new(0))).leak();
        let sweep = Sweep { words, pieces: PIECES_PER_THREAD * units as u64, passes };
        let ours = time(Duration::from_micros(pause), || {
            let in_order = Ordering { follows_all: true, is_barrier: true };
            stream.submit((in_order, Caller::Expected), Some(Box::new(sweep)), []);
            stream.finish();
        });
        let theirs = time(Duration::from_micros(pause), || {
            pool.install(|| (0..sweep.pieces).into_par_iter().for_each(|at| _ = sweep.run(at..at + 1)))
        });
        println!("{kibibytes:>14}{passes:>8}{pause:>12}{ours:>12.1}{theirs:>12.1}");
    }
}
