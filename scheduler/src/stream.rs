//! The scheduler's side of a queue.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::backlog::{Backlog, Ordering};
use crate::dispatch::Role;
use crate::job::Job;
use crate::node::Place;
use crate::platform::sync::{Mutex, is_worker};
use crate::{Bounds, Node, Partition, Scheduler, Task, lock};

/// How far a search of the jobs goes, beyond one for each unit.
const SEARCH_DEPTH: usize = 32;
/// How many times the watcher finds nothing to do for a stream before it leaves it.
const IDLE_TICKS: u32 = 4;

pub(crate) type Jobs = SmallVec<[Arc<Job>; 2]>;

/// It is aligned so that two threads with a stream each share no cache line.
#[repr(align(128))]
pub struct Stream {
    pub(crate) scheduler: &'static Scheduler,
    pub(crate) partition: Partition,
    pub(crate) gate: usize,
    /// Only the application's calls lock it.
    backlog: Mutex<Backlog>,
    /// It is locked only inside a gate.
    active: Mutex<Active>,
}

#[derive(Default)]
struct Active {
    /// By number.
    jobs: BTreeMap<u64, Arc<Job>>,
    /// The job in which a place was kept for the thread that enqueued it, while that thread is expected.
    kept: Option<u64>,
    /// How many more times the watcher will look if it finds nothing to do. It is 0 if the stream is not watched.
    patience: u32,
}

/// Whether the submitting thread is likely to wait next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Expected,
    Absent,
}

/// A new job, which its maker must run or call threads for.
pub(crate) struct Ready {
    pub job: Arc<Job>,
    /// Whether to leave a place for the expected thread.
    pub keeps_place: bool,
    /// Whether the watcher must be given the stream.
    pub needs_watcher: bool,
}

impl Scheduler {
    pub fn stream(&'static self, partition: Partition) -> Arc<Stream> {
        let (gate, backlog, active) = (self.forks.next_gate(), Mutex::default(), Mutex::default());
        let stream = Arc::new(Stream { scheduler: self, partition, gate, backlog, active });
        let mut streams = lock(&self.streams);
        if streams.len() == streams.capacity() {
            streams.retain(|stream| stream.strong_count() > 0);
            // The room to spare keeps sweeps rare.
            let room = streams.len();
            streams.reserve(room);
        }
        streams.push(Arc::downgrade(&stream));
        stream
    }
}

impl Stream {
    /// Runs a trivial command on this thread, unless something in the stream blocks it, or it needs a unit and the
    /// partition has none to spare. Other threads' commands stay behind it, for the microseconds that it takes.
    #[inline]
    pub fn run_here<T>(&self, ordering: Ordering, needs_unit: bool, command: impl FnOnce() -> T) -> Option<T> {
        let run = || {
            let mut backlog = lock(&self.backlog);
            backlog.blockers(ordering).is_empty().then(command)
        };
        if !needs_unit || self.partition.bounds == Bounds::Loose {
            return run();
        }
        let unit = self.scheduler.acquire(self.partition)?;
        let result = run();
        self.scheduler.release(unit);
        result
    }

    /// Schedules a command that waits for `after`, and for whatever `ordering` says.
    pub fn submit<'a>(
        self: &Arc<Self>,
        (ordering, caller): (Ordering, Caller),
        task: Option<Box<dyn Task>>,
        after: impl IntoIterator<Item = &'a Arc<Node>>,
    ) -> Arc<Node> {
        let scheduler = self.scheduler;
        let is_expected = caller == Caller::Expected && !is_worker() && scheduler.may_help(self.partition);
        if is_expected {
            scheduler.turn_to(Some(self))
        } else {
            scheduler.recover()
        }

        let mut backlog = lock(&self.backlog);
        let (earlier, number) = (backlog.blockers(ordering), backlog.next_number());
        let node = Node::command(Place { stream: self.clone(), number, follows_all: ordering.follows_all }, task);
        backlog.push(&node, ordering);
        drop(backlog);

        let gate = scheduler.forks.gate(self.gate);
        let blockers = earlier.iter().chain(after.into_iter().map(|blocker| -> &Arc<Node> { blocker }));
        let agenda = node.link(blockers, if is_expected { Caller::Expected } else { Caller::Absent });
        drop(gate);
        scheduler.carry_out(agenda);
        node
    }

    /// Waits for every command submitted so far.
    #[inline]
    pub fn finish(&self) {
        let unfinished = lock(&self.backlog).unfinished();
        if let Some(last) = unfinished.last().and_then(|node| node.place.as_ref()) {
            self.scheduler.wait_for(unfinished.iter().map(|node| &**node), Some(last.number));
        }
    }

    /// The caller is inside a gate.
    pub(crate) fn activate(&self, job: Arc<Job>, caller: Caller) -> Ready {
        let (mut active, number) = (lock(&self.active), job.place().number);
        let is_kept = caller == Caller::Expected && active.kept_job().is_none_or(|kept| kept.has_begun());
        active.kept = is_kept.then_some(number).or(active.kept);
        // A worker that was called to the expected thread's CPU could be queued there for a millisecond.
        let keeps_place = is_kept || active.kept.is_some() && job.is_wide();
        let needs_watcher =
            (keeps_place || job.is_narrow()) && std::mem::replace(&mut active.patience, IDLE_TICKS) == 0;
        active.jobs.insert(number, job.clone());
        Ready { job, keeps_place, needs_watcher }
    }

    /// The caller is inside a gate.
    pub(crate) fn deactivate(&self, number: u64) {
        lock(&self.active).jobs.remove(&number);
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Active, usize) -> T) -> T {
        let _gate = self.scheduler.forks.gate(self.gate);
        edit(&mut lock(&self.active), self.partition.units().len() + SEARCH_DEPTH)
    }

    /// A job among `numbers` that a waiting thread could work on. That thread is no longer merely expected.
    pub(crate) fn find(&self, numbers: RangeInclusive<u64>) -> Option<Arc<Job>> {
        let (found, passed_over) = self.edit(|active, depth| {
            let mut jobs = active.jobs.range(numbers).take(depth).map(|(_, job)| job);
            let found = jobs.find(|job| !job.has_begun() || job.has_vacancies()).cloned();
            let kept = active.kept_job().filter(|kept| found.as_ref().is_none_or(|found| !Arc::ptr_eq(found, kept)));
            let kept = kept.cloned();
            active.kept = None;
            (found, kept)
        });
        passed_over.inspect(|job| self.scheduler.recruit(job, Role::Absent));
        found
    }

    /// Calls threads to the places that were kept.
    pub(crate) fn flush(&self) {
        self.staff(self.edit(|active, depth| active.understaffed(depth, u64::MAX)));
    }

    fn staff(&self, jobs: Jobs) {
        jobs.iter().for_each(|job| self.scheduler.recruit(job, Role::Absent));
    }

    /// Gives every thread that they can use to the jobs that began before `time`, and fills the places that were kept
    /// before then. Says whether the watcher should look again, which with no `time` it will not.
    pub(crate) fn review(&self, time: Option<u64>) -> bool {
        let (jobs, is_watched) = self.edit(|active, depth| {
            let (limit, mut is_unsettled) = (time.unwrap_or(u64::MAX), active.jobs.len() > depth);
            for job in active.jobs.values().take(depth) {
                if job.is_narrow() && time.is_none_or(|time| job.has_begun() && job.node.times()[1] < time) {
                    job.widen();
                }
                is_unsettled |= job.is_open() && (job.is_narrow() || job.ready_at >= limit);
            }
            let jobs = active.understaffed(depth, limit);
            active.patience = match time {
                Some(_) if is_unsettled || active.kept.is_some() => IDLE_TICKS,
                Some(_) => active.patience.saturating_sub(1),
                None => 0,
            };
            (jobs, active.patience > 0)
        });
        self.staff(jobs);
        is_watched
    }

    /// In a forked child, which has no watcher, gives all the jobs.
    pub(crate) fn forget_threads(&self) -> Jobs {
        let mut active = lock(&self.active);
        (active.kept, active.patience) = (None, 0);
        active.jobs.values().cloned().collect()
    }
}

impl Active {
    fn kept_job(&self) -> Option<&Arc<Job>> {
        self.jobs.get(&self.kept?)
    }

    /// The jobs from before `time` that want threads and are not waiting for units.
    fn understaffed(&mut self, depth: usize, time: u64) -> Jobs {
        let jobs = self.jobs.values().take(depth).chain(self.kept_job()).filter(|job| job.ready_at < time);
        let is_pending = |job: &Job| job.is_pending.load(std::sync::atomic::Ordering::SeqCst);
        let jobs = jobs.filter(|job| job.has_vacancies() && !is_pending(job)).cloned().collect();
        self.kept = self.kept.filter(|_| self.kept_job().is_some_and(|job| job.ready_at >= time));
        jobs
    }
}
