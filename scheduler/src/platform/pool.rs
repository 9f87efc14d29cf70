//! A private rayon pool for each cluster, whose threads start one at a time, as they are needed.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam::utils::CachePadded;
use davit_system::os::{self, Latch};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::threads::{self, STACK_BYTES};
use crate::lock;

/// Room for the watcher, and for threads that are held up in the application's callbacks.
const SPARE_THREADS: usize = 8;
/// Garbage is freed two epochs after it is found.
const SWEEPS: usize = 4;

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is a pool's.
pub(crate) fn is_worker() -> bool {
    IS_WORKER.get()
}

pub(crate) struct Pools {
    clusters: Box<[CachePadded<Cluster>]>,
    /// How many more threads may be started.
    allowance: AtomicUsize,
}

struct Cluster {
    units: usize,
    /// It is written only when the first thread is wanted and when the last lease ends.
    pool: RwLock<Option<Pool>>,
}

struct Pool {
    rayon: ThreadPool,
    shift: Arc<Shift>,
    /// Those that have not been started, and those that have.
    threads: Mutex<(Vec<ThreadBuilder>, Vec<JoinHandle<()>>)>,
}

/// What a task may know of its pool.
#[derive(Default)]
pub(crate) struct Shift {
    /// Those that have been spawned and have not ended.
    tasks: AtomicUsize,
    threads: AtomicUsize,
    stopping: Latch,
}

impl Shift {
    /// Whether a task is waiting for another to end.
    fn is_crowded(&self) -> bool {
        self.tasks.load(SeqCst) > self.threads.load(SeqCst)
    }

    /// Sleeps, and says whether the thread can still be spared.
    pub fn nap(&self, time: Duration) -> bool {
        !self.stopping.wait(Some(time)) && !self.is_crowded()
    }
}

impl Cluster {
    fn read(&self) -> RwLockReadGuard<'_, Option<Pool>> {
        self.pool.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Option<Pool>> {
        self.pool.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pools {
    pub fn new(sizes: impl Iterator<Item = usize>, most_threads: fn(usize) -> usize) -> Self {
        let clusters = sizes.map(|units| Cluster { units, pool: RwLock::default() }.into()).collect();
        Self { clusters, allowance: most_threads(STACK_BYTES).into() }
    }

    /// Runs `task` in the cluster's pool, or if that can have no thread in another's. Gives `argument` back if none has
    /// a thread; or, unless it `may_queue`, an idle one. A pool is made only while it `is_leased`.
    pub fn spawn<T: Send + 'static>(
        &self,
        cluster: usize,
        is_leased: &dyn Fn() -> bool,
        may_queue: bool,
        argument: T,
        task: impl FnOnce(T, &Shift) + Send + 'static,
    ) -> Result<(), T> {
        let own = &self.clusters[cluster];
        if own.read().is_none() {
            let mut pool = own.write();
            *pool = pool.take().or_else(|| is_leased().then(|| Pool::new(own.units + SPARE_THREADS))?);
        }
        for cluster in self.clusters[cluster..].iter().chain(&self.clusters[..cluster]) {
            if let Some(pool) = cluster.read().as_ref().filter(|pool| self.admit(pool, may_queue)) {
                let shift = pool.shift.clone();
                pool.rayon.spawn(move || {
                    task(argument, &shift);
                    shift.tasks.fetch_sub(1, SeqCst);
                });
                return Ok(());
            }
        }
        Err(argument)
    }

    /// Counts a new task, and starts a thread for it if it needs one.
    fn admit(&self, pool: &Pool, may_queue: bool) -> bool {
        let Shift { tasks, threads, .. } = &*pool.shift;
        tasks.fetch_add(1, SeqCst);
        if pool.shift.is_crowded() {
            self.start_thread(pool);
        }
        let is_admitted = threads.load(SeqCst) > 0 && may_queue || !pool.shift.is_crowded();
        tasks.fetch_sub((!is_admitted).into(), SeqCst);
        is_admitted
    }

    fn start_thread(&self, pool: &Pool) {
        let (unstarted, started) = &mut *lock(&pool.threads);
        let allow = || self.allowance.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok();
        let Some(worker) = unstarted.pop_if(|_| pool.shift.is_crowded() && allow()) else { return };
        let run = |worker: ThreadBuilder| {
            IS_WORKER.set(true);
            worker.run();
        };
        match threads::start(worker, run) {
            Ok(thread) => {
                started.push(thread);
                pool.shift.threads.fetch_add(1, SeqCst);
            }
            Err(worker) => {
                unstarted.push(worker);
                self.allowance.fetch_add(1, SeqCst);
            }
        }
    }

    /// Has a worker that is blocked run a task that no thread is free for.
    pub fn help(&self) {
        let is_stuck = |pool: &Pool| pool.rayon.current_thread_index().is_some() && pool.shift.is_crowded();
        while self.clusters.iter().any(|cluster| cluster.read().as_ref().is_some_and(is_stuck))
            && rayon::yield_now() == Some(rayon::Yield::Executed)
        {}
    }

    /// Ends the threads, which have nothing left to do. `guard` is dropped before they are waited for.
    pub fn stop(&self, guard: impl Sized) {
        let mut threads = Vec::new();
        for pool in self.clusters.iter().filter_map(|cluster| cluster.write().take()) {
            pool.shift.stopping.open();
            threads.append(&mut lock(&pool.threads).1);
        }
        self.allowance.fetch_add(threads.len(), SeqCst);
        drop(guard);
        if is_worker() || threads.is_empty() {
            return;
        }
        // A thread may need the dynamic loader's lock to end, and the caller may hold that, so the wait has a limit.
        os::join_within(threads, Duration::from_secs(1));
        // Each thread leaves a record with rayon's garbage collector, which looks like a leak until it is swept.
        let sweeper = crossbeam::epoch::default_collector().register();
        (0..SWEEPS).for_each(|_| sweeper.pin().flush());
    }
}

impl Pool {
    fn new(threads: usize) -> Option<Self> {
        let mut unstarted = Vec::new();
        let builder = ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop).spawn_handler(|thread| {
            unstarted.push(thread);
            Ok(())
        });
        let rayon = builder.build().ok()?;
        Some(Self { rayon, shift: Arc::default(), threads: Mutex::new((unstarted, Vec::new())) })
    }
}
