//! What a command does, and how threads share it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// The least work, in nanoseconds, that repays handing it to another thread.
const WORTH_A_THREAD: u64 = 20_000;
/// The least work, in nanoseconds, that repays claiming it as a chunk.
const WORTH_A_CLAIM: u64 = 1_000;

pub(crate) trait Work: Send + Sync + 'static {
    /// How many independent pieces there are: at least one.
    fn pieces(&self) -> u64;

    fn cost(&self) -> Cost;

    fn run(&self, pieces: Range<u64>) -> Result<()>;

    /// Called once at the end, with the nanoseconds spent by all threads together and the nanoseconds that passed.
    fn finish(&self, _busy: u64, _elapsed: u64) {}
}

/// The nanoseconds that one thread would take.
#[derive(Clone, Copy)]
pub(crate) enum Cost {
    /// It cannot take much longer than this.
    Bounded(u64),
    /// It took this long before, but may run for ever.
    Likely(u64),
    Unknown,
}

impl Cost {
    /// Whether the work may run inside a call that must not block.
    pub fn is_trivial(self) -> bool {
        matches!(self, Self::Bounded(time) if time < WORTH_A_THREAD)
    }

    fn time(self) -> u64 {
        match self {
            Self::Bounded(time) | Self::Likely(time) => time,
            Self::Unknown => u64::MAX,
        }
    }
}

/// Work that threads claim in shrinking chunks, so that they finish together however uneven it is.
pub(super) struct Task {
    pub work: Box<dyn Work>,
    /// How many threads its cost seems to deserve.
    pub width: usize,
    /// How many threads could share it.
    pub most: usize,
    pieces: u64,
    grain: u64,
    next: AtomicU64,
}

impl Task {
    pub fn new(work: Box<dyn Work>, units: usize) -> Self {
        let (pieces, time) = (work.pieces(), work.cost().time());
        let most = pieces.min(units as u64);
        let width = most.min(1 + time / WORTH_A_THREAD);
        // Even work that looks tiny is split, in case it is not.
        let grain = (pieces / (1 + time / WORTH_A_CLAIM)).min(pieces / most).max(1);
        Self { work, width: width as usize, most: most as usize, pieces, grain, next: AtomicU64::new(0) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.next.load(Relaxed) == self.pieces
    }

    /// Runs chunks until none is left to claim.
    pub fn run(&self) -> Result<()> {
        let result = Error::catch(|| std::iter::from_fn(|| self.claim()).try_for_each(|chunk| self.work.run(chunk)));
        result.inspect_err(|_| self.next.store(self.pieces, Relaxed))
    }

    fn claim(&self) -> Option<Range<u64>> {
        let end = |start: u64| {
            let left = self.pieces - start;
            let share = if self.most == 1 { left } else { left / (4 * self.most as u64) };
            start + share.max(self.grain).min(left)
        };
        let start = self.next.fetch_update(Relaxed, Relaxed, |start| (start < self.pieces).then(|| end(start))).ok()?;
        Some(start..end(start))
    }
}
