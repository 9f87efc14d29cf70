//! What the scheduler is given to run.

use std::ops::Range;

/// The least work, in nanoseconds, that repays handing it to another thread.
pub(crate) const WORTH_A_THREAD: u64 = 20_000;

/// One submission of a command. No method may panic.
pub trait Task: Send + Sync + 'static {
    /// How many independent pieces there are. With none, the task is only kept until its node finishes.
    fn pieces(&self) -> u64;

    fn cost(&self) -> Cost;

    /// Whether a piece may wait for an earlier one. They are then handed out in order, however few threads come.
    fn is_ordered(&self) -> bool;

    /// After a failure, no more pieces are begun.
    fn run(&self, pieces: Range<u64>) -> Result<(), Failed>;

    /// Is told the nanoseconds spent by all threads together and those that passed, and gives the node's last status.
    fn finish(self: Box<Self>, busy: u64, elapsed: u64) -> i32;

    /// Is called instead of [`Self::finish`] in a child that was forked while the task ran.
    fn interrupt(&self);
}

/// The task itself knows why.
pub struct Failed;

/// The nanoseconds that one thread would take.
#[derive(Clone, Copy)]
pub enum Cost {
    /// It cannot take much longer than this.
    Bounded(u64),
    /// It took this long before, but may run for ever.
    Likely(u64),
    Unknown,
}

impl Cost {
    /// Whether the work may run inside a call that must not block.
    #[inline]
    pub fn is_trivial(self) -> bool {
        matches!(self, Self::Bounded(time) if time < WORTH_A_THREAD)
    }

    /// Whether the work is not expected to repay another thread.
    #[inline]
    pub fn is_small(self) -> bool {
        self.time() < WORTH_A_THREAD
    }

    pub fn time(self) -> u64 {
        match self {
            Self::Bounded(time) | Self::Likely(time) => time,
            Self::Unknown => u64::MAX,
        }
    }
}
