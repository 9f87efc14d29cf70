//! The threads that run jobs, and when each is called for.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

use davit_system::os;
use opencl_sys::CL_COMPLETE;

use super::graph::Deferred;
use super::pool::Pool;
use super::work::Task;
use super::{Guard, SPIN, State, spin, state};
use crate::environment::environment;
use crate::{Error, Event, report};

/// How long work may wait for the thread that enqueued it, or go on with few threads, when the watcher was asleep.
const GRACE: Duration = Duration::from_micros(100);
/// How often the watcher looks after that. Looking more often would take time from kernels.
const TICK: Duration = Duration::from_millis(1);
/// How many times the watcher finds nothing new before it stops.
const IDLE_TICKS: u32 = 4;

/// How many times longer a worker must have worked than it may then spin.
const WORK_PER_SPIN: u64 = 8;

/// Ends the watcher's sleep when its pool is stopping.
static STOPPING: Condvar = Condvar::new();

pub(super) struct Workers {
    /// The threads that are in a job or about to look for one. This is held to the number of compute units.
    pub seated: usize,
    /// A worker that starts a job leaves the kept seat alone. One that it called for would find every processor taken,
    /// and could be queued behind it for a millisecond after the caller had gone to sleep.
    caller: Caller,
    /// The seated threads that are in a job.
    busy: usize,
    pool: Option<Pool>,
    /// Tells the pool from those before it, whose last tasks may not have ended.
    generation: u64,
    is_watched: bool,
    /// Whether work has been put off since the watcher last looked.
    has_new_work: bool,
}

/// Whether a seat is kept for the calling thread, on the guess that it is about to wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Expected,
    Absent,
}

impl Workers {
    pub const EMPTY: Self = Self {
        seated: 0,
        caller: Caller::Absent,
        busy: 0,
        pool: None,
        generation: 0,
        is_watched: false,
        has_new_work: false,
    };

    pub fn has_room(&self) -> bool {
        self.seated <= environment().threads
    }

    /// Seats a thread of the application's, for which no seat need be kept any longer.
    pub fn seat_caller(&mut self) {
        self.seated += 1;
        self.caller = Caller::Absent;
    }

    /// A thread that forks inside a callback finds that the child has no seat for it to give up.
    pub fn unseat(&mut self) {
        self.seated = self.seated.saturating_sub(1);
    }

    /// Takes the pool away. The next work that needs one makes another.
    pub fn take_pool(&mut self) -> Option<Pool> {
        self.is_watched = false;
        STOPPING.notify_all();
        self.generation = 0;
        self.pool.take()
    }

    fn spawn(&mut self, task: fn(u64)) -> bool {
        static GENERATIONS: AtomicU64 = AtomicU64::new(1);
        if self.pool.is_none() {
            self.pool = Pool::new(environment().threads);
            self.generation = GENERATIONS.fetch_add(1, Ordering::Relaxed);
        }
        let generation = self.generation;
        self.pool.as_mut().is_some_and(|pool| pool.spawn(move || task(generation)))
    }

    fn pool_of(&mut self, generation: u64) -> Option<&mut Pool> {
        self.pool.as_mut().filter(|_| self.generation == generation)
    }
}

impl State {
    /// Calls for as many workers as the jobs can use. Fails when the system gives no thread.
    fn dispatch(&mut self, caller: Caller) -> bool {
        let (units, workers) = (environment().threads, &mut self.workers);
        let wanted = self.graph.demand(units).saturating_sub(workers.seated.saturating_sub(workers.busy));
        let wanted = wanted.min(units.saturating_sub(workers.seated));
        let is_kept = caller == Caller::Expected && wanted > 0;
        workers.caller = if is_kept { Caller::Expected } else { Caller::Absent };
        for _ in usize::from(is_kept)..wanted {
            if !workers.spawn(serve) {
                return false;
            }
            workers.seated += 1;
        }
        if is_kept || self.graph.has_narrow_job() {
            workers.has_new_work = true;
            workers.is_watched = workers.is_watched || workers.spawn(watch);
            return workers.is_watched;
        }
        true
    }

    /// Enters a job. One that nobody has begun is taken even with no seat free, since the threads in the seats may be
    /// spinning until it is done.
    pub(super) fn enter(&mut self, wanted: &dyn Fn(&Event) -> bool) -> Option<(Arc<Task>, Deferred)> {
        let joined = if self.workers.has_room() { self.graph.join(wanted) } else { None };
        joined.or_else(|| self.graph.begin(wanted))
    }
}

/// Sees that the jobs will be done, by this thread if no other can be had.
pub(super) fn hand_over(mut guard: Guard, caller: Caller) -> Guard {
    if !guard.dispatch(caller) {
        guard.workers.seat_caller();
        while let Some(entry) = guard.enter(&|_| true) {
            guard = perform(guard, entry);
        }
        guard.workers.unseat();
    }
    guard
}

/// Does a seated thread's share of a job, and ends the job if it is the last to leave.
pub(super) fn perform(mut guard: Guard, (task, deferred): (Arc<Task>, Deferred)) -> Guard {
    guard.workers.busy += 1;
    let caller = guard.workers.caller;
    guard.dispatch(caller);
    drop(guard);
    deferred.run();
    let entered = os::now();
    let result = task.run();
    let (left, identity) = (os::now(), Arc::as_ptr(&task));
    drop(task);

    let mut guard = state();
    // The job is missing only in a child that it forked itself.
    let Some(job) = guard.graph.job_of(identity) else { return guard };
    job.members -= 1;
    job.busy += left - entered;
    job.error = job.error.take().or(result.err());
    if job.members > 0 {
        guard.workers.busy -= 1;
        return guard;
    }
    let (event, task, error) = (job.event.clone(), job.task.take(), job.error.take());
    let (busy, elapsed) = (job.busy, left - job.started);
    drop(guard);
    // The command lets go of its memory objects before anyone can see that it has finished.
    if let Some(task) = task {
        task.work.finish(busy, elapsed);
    }
    let status = error.map_or(CL_COMPLETE, |error| fail(&event, error));
    let mut guard = state();
    guard.workers.busy = guard.workers.busy.saturating_sub(1);
    let deferred = guard.graph.end(event, status);
    run_deferred(guard, deferred)
}

fn fail(event: &Event, error: Error) -> i32 {
    report("a command", &error, Some(event.context()));
    let code = error.code();
    if let Some(queue) = event.queue() {
        queue.set_fault(error);
    }
    code
}

/// Callbacks may take any time, so the thread gives up its seat while it is in them.
fn run_deferred(mut guard: Guard, mut deferred: Deferred) -> Guard {
    if !deferred.drop_events() {
        guard.workers.unseat();
        guard.dispatch(Caller::Absent);
        drop(guard);
        deferred.run();
        guard = state();
        guard.workers.seated += 1;
    }
    guard
}

/// A worker. Its seat was taken for it when it was called for. One long job is often followed by another, so it stays
/// for a little of the time that it has just worked.
fn serve(generation: u64) {
    let (mut guard, mut deadline) = (state(), 0);
    while guard.workers.generation == generation && guard.workers.has_room() {
        let now = os::now();
        if let Some(entry) = guard.enter(&|_| true) {
            guard = perform(guard, entry);
            let done = os::now();
            deadline = done + ((done - now) / WORK_PER_SPIN).min(SPIN);
        } else if now < deadline {
            guard = spin(guard, deadline).0;
        } else {
            break;
        }
    }
    guard.workers.unseat();
    guard.workers.pool_of(generation).map(Pool::retire);
    guard.dispatch(Caller::Absent);
}

/// The watcher, which corrects two guesses: that a thread was about to wait, and that a job was small.
fn watch(generation: u64) {
    let (mut guard, mut nap, mut idle) = (state(), GRACE, 0);
    while guard.workers.generation == generation {
        guard = STOPPING.wait_timeout(guard, nap).unwrap_or_else(PoisonError::into_inner).0;
        nap = TICK;
        guard.graph.widen(os::now() - GRACE.as_nanos() as u64);
        guard.dispatch(Caller::Absent);
        idle = if std::mem::take(&mut guard.workers.has_new_work) { 0 } else { idle + 1 };
        if let Some(pool) = guard.workers.pool_of(generation)
            && (idle == IDLE_TICKS || pool.is_crowded())
        {
            pool.retire();
            guard.workers.is_watched = false;
            return;
        }
    }
}
