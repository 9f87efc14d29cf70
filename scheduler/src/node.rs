//! The graph of commands.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use smallvec::{SmallVec, smallvec};

use crate::job::Job;
use crate::platform::sync::{AtomicI32, AtomicU64, AtomicUsize, Latch, Mutex, now};
use crate::stream::{Caller, Ready};
use crate::{Scheduler, Stream, Task, call, lock};

// A status only falls, and any below zero is a failure. The numbers are OpenCL's.
pub const SUBMITTED: i32 = 2;
pub const RUNNING: i32 = 1;
pub const COMPLETE: i32 = 0;
/// It was running when the process forked, and this is the child.
pub const INTERRUPTED: i32 = -5;
pub const BLOCKER_FAILED: i32 = -14;

type Callback = Box<dyn FnOnce(i32) + Send>;

/// A command, or a signal that is given from outside. An unfinished command is kept alive by what it waits for, or by
/// its job.
pub struct Node {
    pub(crate) place: Option<Place>,
    /// It changes only while `links` is locked.
    status: AtomicI32,
    /// How many nodes have yet to complete before it can run. One that fails is never counted off.
    blockers: AtomicUsize,
    /// When it was submitted, began and ended.
    times: [AtomicU64; 3],
    links: Mutex<Links>,
    pub(crate) finished: Latch,
}

pub(crate) struct Place {
    pub stream: Arc<Stream>,
    pub number: u64,
    pub follows_all: bool,
}

#[derive(Default)]
struct Links {
    dependants: SmallVec<[Arc<Node>; 1]>,
    /// Until it is a job's.
    task: Option<Box<dyn Task>>,
    callbacks: Vec<(i32, Callback)>,
}

/// What a change to the graph leaves to be done once no lock is held.
#[derive(Default)]
#[must_use]
pub(crate) struct Agenda {
    pub ready: SmallVec<[Ready; 2]>,
    callbacks: Vec<(i32, Callback)>,
    /// Those that will not run.
    tasks: Vec<Box<dyn Task>>,
}

impl Agenda {
    /// Whether [`Self::notify`] may run the application's code, and so take any time.
    pub fn may_block(&self) -> bool {
        !self.callbacks.is_empty() || !self.tasks.is_empty()
    }

    pub fn notify(self) {
        drop(self.tasks);
        if !self.callbacks.is_empty() {
            call(move || self.callbacks.into_iter().for_each(|(status, callback)| callback(status)));
        }
    }
}

impl Node {
    fn with(place: Option<Place>, task: Option<Box<dyn Task>>, status: i32, times: [u64; 3]) -> Arc<Self> {
        Arc::new(Self {
            place,
            status: AtomicI32::new(status),
            // This one is counted off when the rest have been counted.
            blockers: AtomicUsize::new(1),
            times: times.map(AtomicU64::new),
            links: Mutex::new(Links { task, ..Links::default() }),
            finished: Latch::default(),
        })
    }

    pub(crate) fn command(place: Place, task: Option<Box<dyn Task>>) -> Arc<Self> {
        Self::with(Some(place), task, SUBMITTED, [now(); 3])
    }

    /// One that only [`Scheduler::signal`] finishes. It must be kept alive while anything waits for it.
    pub fn signal() -> Arc<Self> {
        Self::with(None, None, SUBMITTED, [now(); 3])
    }

    /// Stands for a command that has already run.
    pub fn completed(started: u64, ended: u64) -> Arc<Self> {
        Self::with(None, None, COMPLETE, [started, started, ended])
    }

    #[inline]
    pub fn status(&self) -> i32 {
        self.status.load(SeqCst)
    }

    /// Whether it has completed or failed.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.status() <= COMPLETE
    }

    /// When it was submitted, began and ended.
    pub fn times(&self) -> [u64; 3] {
        self.times.each_ref().map(|time| time.load(Relaxed))
    }

    pub(crate) fn stream(&self) -> Option<&Arc<Stream>> {
        self.place.as_ref().map(|place| &place.stream)
    }

    /// Which of the gates against forks is held while it changes.
    pub(crate) fn gate(&self) -> usize {
        self.stream().map_or(0, |stream| stream.gate)
    }

    /// Makes it wait for `blockers`.
    pub(crate) fn link<'a>(self: &Arc<Self>, blockers: impl Iterator<Item = &'a Arc<Self>>, caller: Caller) -> Agenda {
        let (mut agenda, mut has_failed) = (Agenda::default(), false);
        for blocker in blockers {
            let mut links = lock(&blocker.links);
            has_failed |= blocker.status() < 0;
            if !blocker.is_finished() {
                self.blockers.fetch_add(1, SeqCst);
                links.dependants.push(self.clone());
            }
        }
        if has_failed {
            self.settle(BLOCKER_FAILED, now(), &mut agenda);
        } else if self.unblock(caller, self.times()[0], &mut agenda) {
            self.settle(COMPLETE, now(), &mut agenda);
        }
        agenda
    }

    /// Counts off a blocker, and after the last makes a job. Says whether the node is instead complete, having no work.
    fn unblock(self: &Arc<Self>, caller: Caller, time: u64, agenda: &mut Agenda) -> bool {
        if self.blockers.fetch_sub(1, SeqCst) > 1 {
            return false;
        }
        let task = lock(&self.links).task.take_if(|task| task.pieces() > 0);
        let Some((task, stream)) = task.zip(self.stream()) else {
            self.times[1].store(now(), Relaxed);
            return true;
        };
        agenda.ready.push(stream.activate(Job::new(self.clone(), task, time), caller));
        false
    }

    /// Moves on to `status`, and gives the dependants if that is the end.
    pub(crate) fn advance(&self, status: i32, time: u64, agenda: &mut Agenda) -> SmallVec<[Arc<Self>; 1]> {
        let mut links = lock(&self.links);
        if self.is_finished() {
            return SmallVec::new();
        }
        let earliest = self.times[1].load(Relaxed);
        self.times[if status == RUNNING { 1 } else { 2 }].store(time.max(earliest), Relaxed);
        self.status.store(status, SeqCst);
        let due = links.callbacks.extract_if(.., |(wanted, _)| status <= *wanted);
        agenda.callbacks.extend(due.map(|(wanted, callback)| (if status < 0 { status } else { wanted }, callback)));
        if status == RUNNING {
            return SmallVec::new();
        }
        agenda.tasks.extend(links.task.take());
        let dependants = std::mem::take(&mut links.dependants);
        drop(links);
        self.finished.open();
        dependants
    }

    /// Finishes it, and then releases or fails all that depends on it.
    pub(crate) fn settle(&self, status: i32, time: u64, agenda: &mut Agenda) {
        let mut lists: SmallVec<[_; 2]> = smallvec![self.advance(status, time, agenda)];
        while let Some(dependants) = lists.pop() {
            for dependant in dependants {
                if status < 0 {
                    lists.push(dependant.advance(BLOCKER_FAILED, time, agenda));
                } else if dependant.unblock(Caller::Absent, time, agenda) {
                    lists.push(dependant.advance(COMPLETE, time, agenda));
                }
            }
        }
    }
}

impl Scheduler {
    /// Finishes a node that no thread is running.
    pub(crate) fn settle(&self, node: &Node, status: i32, time: u64) -> Agenda {
        let (mut agenda, _gate) = (Agenda::default(), self.forks.gate(node.gate()));
        let _failing = (status < 0).then(|| lock(&self.failing));
        node.place.as_ref().inspect(|place| place.stream.deactivate(place.number));
        node.settle(status, time, &mut agenda);
        agenda
    }

    /// Finishes a [`Node::signal`].
    pub fn signal(&'static self, node: &Node, status: i32) {
        self.turn_to(None);
        self.carry_out(self.settle(node, status, now()));
    }

    /// Starts what was put off for a thread that turns out not to be waiting for `node`.
    pub fn hurry(&'static self, node: &Node) {
        self.turn_to(None);
        node.stream().inspect(|stream| stream.flush());
    }

    /// Calls `callback` once, with `wanted` when the node reaches that, or with the error if it fails first.
    pub fn call_back(&'static self, node: &Node, wanted: i32, callback: Callback) {
        let gate = self.forks.gate(node.gate());
        let mut links = lock(&node.links);
        let status = node.status();
        if status > wanted {
            links.callbacks.push((wanted, callback));
            drop((links, gate));
            self.hurry(node);
        } else {
            drop((links, gate));
            call(move || callback(if status < 0 { status } else { wanted }));
        }
    }
}
