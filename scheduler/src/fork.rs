//! A forked child has none of its parent's threads, so it gets a new crew, and fails the jobs that they were in.
//!
//! The child must see a whole graph. So every change to it is made inside one of several gates, which a fork closes
//! all together. Threads that pass a gate never wait for each other, and neighbouring streams have different gates.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{self, Arc, PoisonError, Weak};

use crossbeam::utils::CachePadded;

use crate::dispatch::Role;
use crate::job::Job;
use crate::platform::sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard, now};
use crate::worker::Seat;
use crate::{INTERRUPTED, Scheduler, Stream, lock};

const GATES: usize = 64;

static FORKING: sync::RwLock<()> = sync::RwLock::new(());

/// A fork waits until this is dropped. Its holder must not use the scheduler, or run the application's code.
pub fn block_forks() -> sync::RwLockReadGuard<'static, ()> {
    FORKING.read().unwrap_or_else(PoisonError::into_inner)
}

/// A job of the parent's, with what tells its task if it had begun.
type Orphan = (Arc<Job>, Option<Box<dyn FnOnce() + Send>>);

pub(crate) struct Forks {
    gates: [CachePadded<RwLock<()>>; GATES],
    next_gate: AtomicUsize,
    /// They are left until the child uses the scheduler, since it may be about to run another program.
    orphans: Mutex<Vec<Orphan>>,
    has_orphans: AtomicBool,
}

impl Default for Forks {
    fn default() -> Self {
        let (next_gate, orphans, has_orphans) = Default::default();
        Self { gates: std::array::from_fn(|_| CachePadded::default()), next_gate, orphans, has_orphans }
    }
}

impl Forks {
    /// A thread is inside one gate at a time, and briefly.
    #[inline]
    pub fn gate(&self, index: usize) -> RwLockReadGuard<'_, ()> {
        self.gates[index].read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn next_gate(&self) -> usize {
        (self.next_gate.fetch_add(1, Relaxed) + 1) % GATES
    }
}

/// A scheduler that no thread can change.
pub(crate) struct Frozen {
    scheduler: &'static Scheduler,
    _gates: [RwLockWriteGuard<'static, ()>; GATES],
    streams: MutexGuard<'static, Vec<Weak<Stream>>>,
    _forking: sync::RwLockWriteGuard<'static, ()>,
}

impl Scheduler {
    pub(crate) fn freeze(&'static self) -> Frozen {
        let _forking = FORKING.write().unwrap_or_else(PoisonError::into_inner);
        let streams = lock(&self.streams);
        let _gates = self.forks.gates.each_ref().map(|gate| gate.write().unwrap_or_else(PoisonError::into_inner));
        Frozen { scheduler: self, _gates, streams, _forking }
    }

    /// Fails or starts the jobs that a fork has left.
    #[inline]
    pub(crate) fn recover(&'static self) {
        if self.forks.has_orphans.load(Relaxed) {
            self.adopt_orphans();
        }
    }

    #[cold]
    fn adopt_orphans(&'static self) {
        let gate = self.forks.gate(0);
        self.forks.has_orphans.store(false, Relaxed);
        let orphans = std::mem::take(&mut *lock(&self.forks.orphans));
        drop(gate);
        let (interrupted, ready): (Vec<_>, _) = orphans.into_iter().partition(|orphan| orphan.1.is_some());
        let agendas = interrupted.into_iter().map(|(job, interrupt)| {
            interrupt.into_iter().for_each(|interrupt| interrupt());
            self.settle(&job.node, INTERRUPTED, now())
        });
        // A callback may wait for any of the others.
        let agendas: Vec<_> = agendas.collect();
        ready.iter().for_each(|(job, _)| self.recruit(job, Role::Absent));
        agendas.into_iter().for_each(|agenda| self.carry_out(agenda));
    }
}

impl Frozen {
    pub fn thaw_in_child(self) {
        let Scheduler { crew, forks, .. } = self.scheduler;
        crew.store(std::ptr::null_mut(), SeqCst);
        Seat::void_all();
        let jobs = self.streams.iter().filter_map(Weak::upgrade).flat_map(|stream| stream.forget_threads());
        let orphan = |job: Arc<Job>| {
            let interrupt = job.forget_threads().map(|interrupt| Box::new(interrupt) as _);
            (job, interrupt)
        };
        *lock(&forks.orphans) = jobs.map(orphan).collect();
        forks.has_orphans.store(true, Relaxed);
    }
}
