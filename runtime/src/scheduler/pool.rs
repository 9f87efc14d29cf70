//! A private rayon pool whose threads start one at a time, as they are needed.

use std::thread::JoinHandle;
use std::time::Duration;

use davit_system::os;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::threads::{self, STACK_BYTES};
use crate::budget;

/// Room for the watcher, and for threads that are held up in the application's callbacks.
const SPARE_THREADS: usize = 8;
/// Garbage is freed two epochs after it is found.
const SWEEPS: usize = 4;

pub(super) struct Pool {
    rayon: ThreadPool,
    unstarted: Vec<ThreadBuilder>,
    threads: Vec<JoinHandle<()>>,
    /// The tasks that have been spawned and have not retired.
    tasks: usize,
}

impl Pool {
    pub fn new(units: usize) -> Option<Self> {
        let mut unstarted = Vec::new();
        let threads = (units + SPARE_THREADS).min(budget::most_threads(STACK_BYTES));
        let builder = ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop);
        let builder = builder.spawn_handler(|thread| {
            unstarted.push(thread);
            Ok(())
        });
        Some(Self { rayon: builder.build().ok()?, unstarted, threads: Vec::new(), tasks: 0 })
    }

    /// Runs `task`, which must call [`Self::retire`]. Fails when there is no thread at all and none can be started.
    pub fn spawn(&mut self, task: impl FnOnce() + Send + 'static) -> bool {
        if self.tasks >= self.threads.len() {
            self.start_thread();
        }
        if self.threads.is_empty() {
            return false;
        }
        self.tasks += 1;
        self.rayon.spawn(task);
        true
    }

    pub fn retire(&mut self) {
        self.tasks -= 1;
    }

    /// Whether a task is waiting for another to end.
    pub fn is_crowded(&self) -> bool {
        self.tasks > self.threads.len()
    }

    fn start_thread(&mut self) {
        let Some(worker) = self.unstarted.pop() else { return };
        match threads::start(worker, ThreadBuilder::run) {
            Ok(thread) => self.threads.push(thread),
            Err(worker) => self.unstarted.push(worker),
        }
    }

    /// Ends the threads, which have nothing left to do.
    pub fn stop(self) {
        let is_own = self.rayon.current_thread_index().is_some();
        drop((self.rayon, self.unstarted));
        if is_own {
            return;
        }
        // A thread may need the dynamic loader's lock to end, and the caller may hold that, so the wait has a limit.
        os::join_within(self.threads, Duration::from_secs(1));
        // Each thread leaves a record with rayon's garbage collector, which looks like a leak until it is swept.
        let sweeper = crossbeam::epoch::default_collector().register();
        (0..SWEEPS).for_each(|_| sweeper.pin().flush());
    }
}
