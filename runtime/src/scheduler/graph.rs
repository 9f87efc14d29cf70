//! The graph of unfinished commands. Everything here runs under the scheduler's lock.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use davit_system::os;
use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_RUNNING};
use smallvec::{SmallVec, smallvec};

use super::work::{Task, Work};
use super::{CHANGES, FINISHED};
use crate::environment::environment;
use crate::object::lock;
use crate::{Context, Error, Event};

/// How far down the ready jobs a waiting thread looks for one of its own.
const SEARCH_DEPTH: usize = 32;

pub(crate) type Callback = Box<dyn FnOnce(i32) + Send>;

/// An event's place in the graph. An unfinished command is kept alive by what it waits for, or by its job.
#[derive(Default)]
pub(crate) struct Links {
    dependants: SmallVec<[Arc<Event>; 1]>,
    /// The user events that it waits for, which must last even if the application releases them.
    user_events: Vec<Arc<Event>>,
    /// What the command will do once nothing blocks it. A marker has no work.
    work: Option<Box<dyn Work>>,
    blockers: usize,
    pub(super) callbacks: Vec<(i32, Callback)>,
    pub(super) has_sleeper: bool,
}

/// A command that nothing blocks.
pub(super) struct Job {
    pub event: Arc<Event>,
    /// The last thread to leave takes it.
    pub task: Option<Arc<Task>>,
    /// The threads in it, and how many there should be.
    pub members: usize,
    pub width: usize,
    pub started: u64,
    pub busy: u64,
    pub error: Option<Error>,
}

impl Job {
    fn open_task(&self) -> Option<&Arc<Task>> {
        self.task.as_ref().filter(|task| !task.is_exhausted())
    }

    fn vacancies(&self) -> usize {
        self.open_task().map_or(0, |_| self.width - self.members)
    }
}

/// What must wait until the lock is released, because it may run the application's code. Dropping an event may.
#[derive(Default)]
#[must_use]
pub(super) struct Deferred {
    callbacks: Vec<(i32, Callback)>,
    work: Vec<Box<dyn Work>>,
    events: SmallVec<[Arc<Event>; 2]>,
    contexts: Vec<Context>,
}

impl Deferred {
    /// Lets go of the events at once where that can run no callback, and tells whether nothing is left to do. So a
    /// program that has waited for its commands releases the last reference to its context itself.
    pub fn drop_events(&mut self) -> bool {
        if !self.callbacks.is_empty() || !self.work.is_empty() {
            return false;
        }
        for event in self.events.drain(..) {
            let context = event.context().clone();
            drop(event);
            self.contexts.extend(Arc::into_inner(context));
        }
        self.contexts.is_empty()
    }

    pub fn run(self) {
        drop(self.work);
        if !self.callbacks.is_empty() {
            super::call(move || self.callbacks.into_iter().for_each(|(status, callback)| callback(status)));
        }
    }

    fn advance(&mut self, event: &Event, links: &mut Links, status: i32, now: u64) {
        event.record(status, now);
        let due = links.callbacks.extract_if(.., |(wanted, _)| status <= *wanted);
        self.callbacks.extend(due.map(|(wanted, callback)| (if status < 0 { status } else { wanted }, callback)));
    }
}

pub(super) struct Graph {
    ready: VecDeque<Job>,
    running: Vec<Job>,
}

impl Graph {
    pub const EMPTY: Self = Self { ready: VecDeque::new(), running: Vec::new() };

    pub fn add(&mut self, event: &Arc<Event>, work: Option<Box<dyn Work>>, after: &[Arc<Event>]) -> Deferred {
        let (mut blockers, mut user_events) = (0, Vec::new());
        for blocker in after.iter().filter(|blocker| !blocker.is_finished()) {
            lock(&blocker.links).dependants.push(event.clone());
            blockers += 1;
            user_events.extend(blocker.is_user().then(|| blocker.clone()));
        }
        let mut links = lock(&event.links);
        (links.work, links.blockers, links.user_events) = (work, blockers, user_events);
        drop(links);
        if after.iter().any(|blocker| blocker.status() < 0) {
            self.settle(event.clone(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        } else if blockers == 0 && !self.release(event) {
            self.settle(event.clone(), CL_COMPLETE)
        } else {
            Deferred::default()
        }
    }

    /// Makes a job of a command that nothing blocks now, unless it has no work.
    fn release(&mut self, event: &Arc<Event>) -> bool {
        let Some(work) = lock(&event.links).work.take() else {
            event.record(CL_RUNNING, os::now());
            return false;
        };
        let task = Task::new(work, event.queue().map_or(environment().threads, |queue| queue.units()));
        let (event, width, task) = (event.clone(), task.width, Some(Arc::new(task)));
        self.ready.push_back(Job { event, task, members: 0, width, started: 0, busy: 0, error: None });
        CHANGES.fetch_add(1, Ordering::Relaxed);
        true
    }

    /// Finishes an event, and then releases or fails all that depends on it.
    pub fn settle(&mut self, event: Arc<Event>, status: i32) -> Deferred {
        let mut deferred = Deferred::default();
        let mut pending: SmallVec<[_; 2]> = smallvec![(event, status)];
        while let Some((event, status)) = pending.pop() {
            for dependant in Self::finish(&event, status, &mut deferred) {
                if status < 0 || dependant.is_finished() {
                    pending.push((dependant, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
                } else if Self::unblock(&dependant) && !self.release(&dependant) {
                    pending.push((dependant, CL_COMPLETE));
                } else {
                    deferred.events.push(dependant);
                }
            }
            deferred.events.push(event);
        }
        CHANGES.fetch_add(1, Ordering::Relaxed);
        deferred
    }

    /// Returns the event's dependants.
    fn finish(event: &Event, status: i32, deferred: &mut Deferred) -> SmallVec<[Arc<Event>; 1]> {
        if event.is_finished() {
            return SmallVec::new();
        }
        let mut links = lock(&event.links);
        deferred.advance(event, &mut links, status, os::now());
        deferred.work.extend(links.work.take());
        deferred.events.extend(links.user_events.drain(..));
        if links.has_sleeper {
            FINISHED.notify_all();
        }
        std::mem::take(&mut links.dependants)
    }

    fn unblock(event: &Event) -> bool {
        let mut links = lock(&event.links);
        links.blockers -= 1;
        links.blockers == 0
    }

    /// How many more threads the jobs could use, counting no further than `most`.
    pub fn demand(&self, most: usize) -> usize {
        self.running.iter().chain(self.ready.iter().take(most)).map(Job::vacancies).sum::<usize>().min(most)
    }

    /// Enters a job that has begun and wants another thread.
    pub fn join(&mut self, wanted: &dyn Fn(&Event) -> bool) -> Option<(Arc<Task>, Deferred)> {
        let job = self.running.iter_mut().find(|job| job.vacancies() > 0 && wanted(&job.event))?;
        job.members += 1;
        Some((job.task.clone()?, Deferred::default()))
    }

    /// Enters a job that has not begun.
    pub fn begin(&mut self, wanted: &dyn Fn(&Event) -> bool) -> Option<(Arc<Task>, Deferred)> {
        let index = self.ready.iter().take(SEARCH_DEPTH).position(|job| wanted(&job.event))?;
        let job = self.running.push_mut(Job { members: 1, started: os::now(), ..self.ready.remove(index)? });
        let mut deferred = Deferred::default();
        deferred.advance(&job.event, &mut lock(&job.event.links), CL_RUNNING, job.started);
        Some((job.task.clone()?, deferred))
    }

    pub fn job_of(&mut self, task: *const Task) -> Option<&mut Job> {
        self.running.iter_mut().find(|job| job.task.as_ref().is_some_and(|own| Arc::as_ptr(own) == task))
    }

    pub fn end(&mut self, event: Arc<Event>, status: i32) -> Deferred {
        self.running.retain(|job| !Arc::ptr_eq(&job.event, &event));
        self.settle(event, status)
    }

    /// Whether a job was given fewer threads than it could use, because it seemed small.
    pub fn has_narrow_job(&self) -> bool {
        self.running.iter().any(|job| job.open_task().is_some_and(|task| job.width < task.most))
    }

    /// Offers every thread to the jobs that began before `time`.
    pub fn widen(&mut self, time: u64) {
        for job in self.running.iter_mut().filter(|job| job.started < time) {
            job.width = job.open_task().map_or(job.width, |task| task.most);
        }
        CHANGES.fetch_add(1, Ordering::Relaxed);
    }

    /// Replaces the work of every running job, whose threads are gone, and makes it ready again.
    pub fn abandon(&mut self, replacement: impl Fn() -> Box<dyn Work>) {
        for job in std::mem::take(&mut self.running) {
            // The lost threads' references to it will never be dropped, and this one must not be dropped here.
            std::mem::forget(job.task);
            let task = Some(Arc::new(Task::new(replacement(), 1)));
            self.ready.push_front(Job { task, members: 0, width: 1, ..job });
        }
    }
}
