//! A private rayon pool whose threads start one at a time, as they are needed.

use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Once};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::host;

/// Kernels have stacks of their own. This is for callbacks and native kernels.
const STACK_BYTES: usize = 4 << 20;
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
        let threads = (units + SPARE_THREADS).min(host::most_threads(STACK_BYTES));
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

    pub fn owns_this_thread(&self) -> bool {
        self.rayon.current_thread_index().is_some()
    }

    fn start_thread(&mut self) {
        // The C library aborts if a new thread has a stack but then no room for its variables.
        let Some(worker) = self.unstarted.pop_if(|_| host::has_room_for(2 * STACK_BYTES)) else { return };
        let builder = thread::Builder::new().name("davit".into()).stack_size(STACK_BYTES);
        let start = Arc::new(Once::new());
        let started = start.clone();
        let body = move || {
            drop(crossbeam::epoch::pin());
            started.call_once(|| ());
            worker.run();
        };
        let Ok(thread) = without_signals(|| builder.spawn(body)) else { return };
        self.threads.push(thread);
        // The caller might otherwise use up the room before the thread has made its variables, rayon's included.
        if host::is_limited() {
            start.wait();
        }
    }

    /// Ends the threads, which have nothing left to do.
    pub fn stop(self) {
        let is_own = self.owns_this_thread();
        drop((self.rayon, self.unstarted));
        if is_own {
            return;
        }
        // A thread may need the dynamic loader's lock to end, and the caller may hold that, so the wait has a limit.
        let deadline = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + Duration::from_secs(1);
        let deadline = libc::timespec { tv_sec: deadline.as_secs() as i64, tv_nsec: deadline.subsec_nanos().into() };
        for thread in self.threads.into_iter().map(JoinHandleExt::into_pthread_t) {
            // SAFETY: the thread's handle was given up above, so it is joined or detached exactly once.
            unsafe {
                if libc::pthread_timedjoin_np(thread, std::ptr::null_mut(), &deadline) != 0 {
                    libc::pthread_detach(thread);
                }
            }
        }
        // Each thread leaves a record with rayon's garbage collector, which looks like a leak until it is swept.
        let sweeper = crossbeam::epoch::default_collector().register();
        (0..SWEEPS).for_each(|_| sweeper.pin().flush());
    }
}

/// A thread started in `start` leaves the host's signals to the host's threads, apart from faults of its own.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let (mut blocked, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for own in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(blocked.as_mut_ptr(), own);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), old.as_mut_ptr());
    }
    let started = start();
    // SAFETY: `old` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), std::ptr::null_mut()) };
    started
}
