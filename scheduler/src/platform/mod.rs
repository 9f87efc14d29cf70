//! Real threads, locks and clocks. The tests put a model checker's in their place.

mod callbacks;
mod pool;
mod threads;

use std::cell::Cell;
use std::sync::OnceLock;

use davit_system::os::{self, Affinity};

use crate::fork::Frozen;
use crate::{Resources, Scheduler};
pub use callbacks::{call, destroy};

pub(crate) mod sync {
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
    pub use std::sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
    pub use std::thread::{sleep, yield_now};
    pub use std::thread_local;

    pub use crossbeam::queue::SegQueue as Queue;
    pub use davit_system::os::{Latch, current_cpu, now};

    pub(crate) use super::callbacks::hand_over_postponed as hand_over_callbacks;
    pub(crate) use super::pool::{Pools, Shift, is_worker};
    pub(crate) use super::threads::{bind, with_last_stream};
}

/// The scheduler, and the CPUs on which its threads start.
static INSTALLED: OnceLock<(&'static Scheduler, Affinity)> = OnceLock::new();

static HELD: Held = Held(Cell::new(None));

struct Held(Cell<Option<Frozen>>);

// SAFETY: only the thread that has frozen the scheduler touches it.
unsafe impl Sync for Held {}

impl Scheduler {
    /// The process's scheduler, which the first call makes.
    pub fn install(resources: Resources, cpus: Affinity) -> &'static Self {
        let install = || {
            os::on_fork(before_fork, in_parent, in_child);
            (Self::new(resources), cpus)
        };
        INSTALLED.get_or_init(install).0
    }

    /// Runs a function of the application's that is a command, and so must have returned when this does.
    pub fn call_and_wait(&'static self, function: impl FnOnce() + Send + 'static) {
        if let Err(function) = callbacks::call_here(function) {
            self.blocking(|| threads::start(function, call).map_or_else(|it| it(), |thread| drop(thread.join())));
        }
    }
}

extern "C" fn before_fork() {
    let frozen = INSTALLED.wait().0.freeze();
    HELD.0.set(Some(frozen));
}

extern "C" fn in_parent() {
    drop(HELD.0.take());
}

extern "C" fn in_child() {
    HELD.0.take().into_iter().for_each(Frozen::thaw_in_child);
}
