//! Runs commands when what they wait for has finished, and shares their pieces among threads. It knows nothing of
//! OpenCL's objects, or of what a piece is.
//!
//! A command is a [`Node`] in a [`Stream`]. Once nothing blocks it, it is a *job*. A thread works on a job while it
//! holds one of the *units* of the stream's [`Partition`]. Whoever makes a job ready either runs it, *calls* units to
//! it, or leaves it *pending* for the next unit that falls free. An enqueue calls one unit fewer than it could, since
//! its thread usually waits next and then works too. A *watcher* corrects that guess.
//!
//! Each node, stream and unit has its own lock, and no task or callback runs under any of them. All atomics that order
//! anything are sequentially consistent, which is what the tests' model checker assumes.

#![cfg_attr(all(test, feature = "model"), expect(dead_code, reason = "the model cannot fork"))]

mod backlog;
mod dispatch;
mod fork;
mod job;
mod layout;
mod node;
#[cfg_attr(all(test, feature = "model"), path = "tests/platform.rs")]
mod platform;
mod share;
mod stream;
mod task;
#[cfg(all(test, feature = "model"))]
mod tests;
mod units;
mod wait;
mod watcher;
mod worker;

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{OnceLock, PoisonError, Weak};

use davit_system::os::Topology;

pub use backlog::Ordering;
pub use fork::block_forks;
pub use layout::{Layout, Part};
pub use node::{BLOCKER_FAILED, COMPLETE, INTERRUPTED, Node, RUNNING, SUBMITTED};
pub use platform::*;
pub use share::Share;
pub use stream::{Caller, Stream};
pub use task::{Cost, Failed, Task};
pub use units::{Bounds, Partition};

use platform::sync::{Mutex, MutexGuard, Pools, Queue};

/// What the scheduler may use. The functions are not called until a thread is wanted.
pub struct Resources {
    pub units: usize,
    pub topology: fn() -> Topology,
    /// How many threads fit in the process, given the size of a stack.
    pub most_threads: fn(usize) -> usize,
}

pub struct Scheduler {
    resources: Resources,
    layout: OnceLock<Layout>,
    /// It is null until it is needed, and again in a forked child.
    crew: AtomicPtr<Crew>,
    forks: fork::Forks,
    leases: AtomicUsize,
    /// For a fork to find. It is also locked while `leases` changes.
    streams: Mutex<Vec<Weak<Stream>>>,
    /// Held while a failure spreads, so that a thread that hears of it can wait for it to have spread.
    failing: Mutex<()>,
}

/// Everything about threads, which a forked child replaces.
struct Crew {
    units: units::Units,
    pools: Pools,
    watcher: watcher::Watcher,
    /// Units, with errands for which the system gave no thread.
    stranded: Queue<(usize, dispatch::Errand)>,
}

impl Scheduler {
    fn new(resources: Resources) -> &'static Self {
        let (layout, crew, forks, leases, streams, failing) = Default::default();
        Box::leak(Box::new(Self { resources, layout, crew, forks, leases, streams, failing }))
    }

    /// All the units.
    pub fn whole(&self) -> Partition {
        Partition { start: 0, end: self.resources.units, bounds: Bounds::Loose }
    }

    pub fn layout(&self) -> &Layout {
        self.layout.get().unwrap_or_else(|| {
            let _gate = self.forks.gate(0);
            self.layout.get_or_init(|| Layout::new((self.resources.topology)(), self.resources.units))
        })
    }

    #[inline]
    fn crew(&self) -> &'static Crew {
        // SAFETY: it is null, or a crew that is never freed.
        unsafe { self.crew.load(SeqCst).as_ref() }.unwrap_or_else(|| self.make_crew())
    }

    #[cold]
    fn make_crew(&self) -> &'static Crew {
        let sizes = self.layout().clusters().iter().map(|cluster| cluster.len());
        let (units, pools) = (units::Units::new(self.resources.units), Pools::new(sizes, self.resources.most_threads));
        let crew = Box::new(Crew { units, pools, watcher: Default::default(), stranded: Queue::default() });
        let _streams = lock(&self.streams);
        if self.crew.load(SeqCst).is_null() {
            self.crew.store(Box::into_raw(crew), SeqCst);
        }
        self.crew()
    }

    pub fn lease(&'static self) -> Lease {
        let _streams = lock(&self.streams);
        self.leases.fetch_add(1, SeqCst);
        Lease(self)
    }

    fn is_leased(&self) -> bool {
        self.leases.load(SeqCst) > 0
    }
}

/// The threads end with the last of these, so a program that releases everything leaves nothing behind. Every task
/// must keep one alive.
pub struct Lease(&'static Scheduler);

impl Drop for Lease {
    fn drop(&mut self) {
        let Self(scheduler) = *self;
        let streams = lock(&scheduler.streams);
        if scheduler.leases.fetch_sub(1, SeqCst) == 1 && !scheduler.crew.load(SeqCst).is_null() {
            scheduler.crew().pools.stop(streams);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
