//! Runs commands when what they wait for has finished.
//!
//! There is a seat for each compute unit, and a thread runs jobs only from a seat. An enqueue keeps one seat for its
//! caller, who usually waits next and then does the work itself; so a small command wakes nobody, and a large one
//! wakes one thread fewer than there are units. While work is being put off in this way, a watcher thread looks every
//! millisecond, and calls workers to any that is unattended or slower than expected.
//!
//! One lock guards it all. The application's code never runs under it, and no context is destroyed under it.

mod callbacks;
mod fork;
mod graph;
mod pool;
mod threads;
mod work;
mod workers;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use davit_system::os;
use opencl_sys::CL_COMMAND_MARKER;

use crate::object::lock;
use crate::{Context, Event, Result};
pub use callbacks::call;
pub(crate) use callbacks::{call_and_wait, destroy};
pub(crate) use fork::block_forks;
pub(crate) use graph::Links;
use graph::{Callback, Deferred, Graph};
pub(crate) use work::{Cost, Work};
use workers::{Caller, Workers, hand_over, perform};

/// How many nanoseconds a waiting thread spins before it sleeps: about what sleeping and waking would cost.
const SPIN: u64 = 100_000;

struct State {
    graph: Graph,
    workers: Workers,
    leases: usize,
}

type Guard = MutexGuard<'static, State>;

static STATE: Mutex<State> = Mutex::new(State { graph: Graph::EMPTY, workers: Workers::EMPTY, leases: 0 });
/// Signalled when an event that a thread sleeps on finishes.
static FINISHED: Condvar = Condvar::new();
/// Changes when the graph does, for threads that spin without the lock.
static CHANGES: AtomicU32 = AtomicU32::new(0);

fn state() -> Guard {
    lock(&STATE)
}

/// Each context holds one. The threads end with the last, so a program that releases everything leaves nothing behind.
pub(crate) struct Lease(());

impl Lease {
    pub fn new() -> Self {
        fork::prepare_for_forks();
        state().leases += 1;
        Self(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut guard = state();
        guard.leases -= 1;
        let pool = if guard.leases == 0 { guard.workers.take_pool() } else { None };
        drop(guard);
        pool.into_iter().for_each(pool::Pool::stop);
    }
}

fn change(caller: Caller, edit: impl FnOnce(&mut Graph) -> Deferred) {
    let mut guard = state();
    let deferred = edit(&mut guard.graph);
    drop(hand_over(guard, caller));
    deferred.run();
}

/// Schedules the command of a new event.
pub(crate) fn submit(event: &Arc<Event>, work: Option<Box<dyn Work>>, after: &[Arc<Event>]) {
    change(Caller::Expected, |graph| graph.add(event, work, after));
}

/// Finishes an event that no thread is running.
pub(crate) fn settle(event: &Arc<Event>, status: i32) {
    change(Caller::Absent, |graph| graph.settle(event.clone(), status));
}

/// Starts what was put off for a thread that turns out not to be waiting.
pub(crate) fn flush() {
    change(Caller::Absent, |_| Deferred::default());
}

pub(crate) fn call_back(event: &Event, wanted: i32, callback: Callback) {
    let guard = state();
    let status = event.status();
    if status > wanted {
        lock(&event.links).callbacks.push((wanted, callback));
        drop(hand_over(guard, Caller::Absent));
    } else {
        drop(guard);
        call(move || callback(if status < 0 { status } else { wanted }));
    }
}

/// Does work that belongs to no queue and cannot fail, with other threads if it is large.
pub(crate) fn run(context: &Arc<Context>, work: impl Work) -> Result<()> {
    if work.cost().is_trivial() {
        return work.run(0..work.pieces());
    }
    Event::wait(&[submit_alone(context, work, Caller::Expected)])
}

/// Gives a worker something that belongs to no queue.
pub(crate) fn start(context: &Arc<Context>, work: impl Work) -> Arc<Event> {
    submit_alone(context, work, Caller::Absent)
}

fn submit_alone(context: &Arc<Context>, work: impl Work, caller: Caller) -> Arc<Event> {
    let event = Event::new(context, None, CL_COMMAND_MARKER, os::now());
    change(caller, |graph| graph.add(&event, Some(Box::new(work)), &[]));
    event
}

/// Waits for every event to finish. Meanwhile it runs the commands that `is_needed` picks, and no others, since
/// another might outlast the wait.
pub(crate) fn wait(events: &[Arc<Event>], is_needed: impl Fn(&Event) -> bool) {
    let mut goals = events.iter().rev().filter(|event| !event.is_finished()).peekable();
    if goals.peek().is_none() {
        return;
    }
    let mut guard = state();
    guard.workers.seat_caller();
    // A thread of ours that waits inside a callback may be the only one that is not asleep.
    let is_ours = threads::is_ours();
    for goal in goals {
        while !goal.is_finished() {
            guard = match guard.enter(&|command| is_ours || is_needed(command)) {
                Some(entry) => perform(guard, entry),
                None if callbacks::are_postponed() => {
                    drop(guard);
                    callbacks::hand_over_postponed();
                    state()
                }
                None => idle(guard, goal),
            };
        }
    }
    guard.workers.unseat();
    drop(hand_over(guard, Caller::Absent));
}

/// Lets go of the lock until the graph changes or it is too late, and says whether it has changed.
fn spin(guard: Guard, deadline: u64) -> (Guard, bool) {
    let seen = CHANGES.load(Ordering::Relaxed);
    let has_changed = || CHANGES.load(Ordering::Relaxed) != seen;
    drop(guard);
    while !has_changed() && os::now() < deadline {
        std::hint::spin_loop();
    }
    (state(), has_changed())
}

/// Spins until the graph changes. If that takes long, or a worker could use the seat, sleeps until `goal` finishes.
fn idle(mut guard: Guard, goal: &Event) -> Guard {
    if guard.workers.has_room() && guard.graph.demand(1) == 0 {
        let has_changed;
        (guard, has_changed) = spin(guard, os::now() + SPIN);
        if has_changed {
            return guard;
        }
    }
    guard.workers.unseat();
    guard = hand_over(guard, Caller::Absent);
    lock(&goal.links).has_sleeper = true;
    guard = FINISHED.wait_while(guard, |_| !goal.is_finished()).unwrap_or_else(PoisonError::into_inner);
    guard.workers.seated += 1;
    guard
}
