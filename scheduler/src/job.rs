//! A command that nothing blocks, and the threads that are in it.

use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::node::Place;
use crate::platform::sync::{AtomicBool, AtomicU64, AtomicUsize, now};
use crate::{Layout, Node, Partition, Share, Task};

// The fields of `Job::state`: how many threads are in it, how many have ever entered, and whether no more may.
const MEMBER: u64 = 1;
const ENTRY: u64 = 1 << 31;
const CLOSED: u64 = 1 << 63;

/// What changes as threads come and go is first, apart from what they read as they work.
#[repr(C)]
pub(crate) struct Job {
    state: AtomicU64,
    busy: AtomicU64,
    /// How many more threads should be called.
    vacancies: AtomicUsize,
    /// Whether it is waiting for units to fall free.
    pub is_pending: AtomicBool,
    is_widened: AtomicBool,
    _padding: [u64; 8],
    pub node: Arc<Node>,
    pub ready_at: u64,
    has_failed: AtomicBool,
    /// Members borrow it, and the thread that closes the job takes it.
    task: UnsafeCell<Option<Box<dyn Task>>>,
    share: Share,
}

// SAFETY: `state` says who may use `task`, which is itself `Send` and `Sync`.
unsafe impl Sync for Job {}

/// A thread's place in a job.
pub(crate) struct Member<'a> {
    job: &'a Job,
    pub is_first: bool,
}

fn members(state: u64) -> u64 {
    state % ENTRY
}

impl Job {
    pub fn new(node: Arc<Node>, task: Box<dyn Task>, ready_at: u64) -> Arc<Self> {
        let units = node.stream().map_or(1, |stream| stream.partition.units().len());
        let share = Share::new(task.pieces(), task.cost(), units, task.is_ordered());
        let (state, busy, is_pending, is_widened, has_failed, _padding) = Default::default();
        let (vacancies, task) = (AtomicUsize::new(share.width()), Some(task).into());
        Arc::new(Self {
            state,
            busy,
            vacancies,
            is_pending,
            is_widened,
            _padding,
            node,
            ready_at,
            has_failed,
            task,
            share,
        })
    }

    pub fn place(&self) -> &Place {
        self.node.place.as_ref().expect("only a stream's nodes have tasks")
    }

    pub fn partition(&self) -> Partition {
        self.place().stream.partition
    }

    pub fn has_begun(&self) -> bool {
        self.state.load(SeqCst) != 0
    }

    /// Whether another thread might find work, which is until one has found none.
    pub fn is_open(&self) -> bool {
        let state = self.state.load(SeqCst);
        state / ENTRY == members(state)
    }

    /// Whether it wants every unit of its partition, of which there are several.
    pub fn is_wide(&self) -> bool {
        self.share.width() > 1 && self.share.width() == self.partition().units().len()
    }

    /// Whether it was given fewer threads than it could use, because it seemed small.
    pub fn is_narrow(&self) -> bool {
        self.share.width() < self.share.most() && !self.is_widened.load(SeqCst)
    }

    pub fn widen(&self) {
        if !self.is_widened.swap(true, SeqCst) {
            self.add_vacancies(self.share.most() - self.share.width());
        }
    }

    pub fn has_vacancies(&self) -> bool {
        self.vacancies.load(SeqCst) > 0 && self.is_open()
    }

    pub fn add_vacancies(&self, count: usize) {
        self.vacancies.fetch_add(count, SeqCst);
    }

    pub fn take_vacancy(&self) -> bool {
        self.vacancies.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)).is_ok()
    }

    /// Takes all but `spared`, and says how many that was.
    pub fn take_vacancies(&self, spared: usize) -> usize {
        let before = self.vacancies.fetch_update(SeqCst, SeqCst, |count| (count > spared).then_some(spared));
        before.map_or(0, |count| count - spared)
    }

    pub fn enter(&self) -> Option<Member<'_>> {
        let before = self.state.fetch_add(MEMBER + ENTRY, SeqCst);
        (before & CLOSED == 0).then_some(Member { job: self, is_first: before == 0 })
    }

    /// In a forked child, makes it as if no thread had been called. If one had begun, the job is closed instead, and
    /// this gives what must then be called.
    pub fn forget_threads(self: &Arc<Self>) -> Option<impl FnOnce() + use<>> {
        self.is_pending.store(false, SeqCst);
        self.is_widened.store(false, SeqCst);
        self.vacancies.store(self.share.width(), SeqCst);
        let has_task = self.has_begun().then(|| self.state.fetch_or(CLOSED, SeqCst) & CLOSED == 0)?;
        // The lost threads' references will never be dropped, so neither will the task that they were using.
        let job = self.clone();
        // SAFETY: no member has closed the job, and now none can.
        Some(move || has_task.then(|| unsafe { &*job.task.get() }).into_iter().flatten().for_each(|it| it.interrupt()))
    }
}

impl Member<'_> {
    /// Runs pieces until it finds none. The last member to leave gets the task, and the time that all spent in it.
    pub fn work(self, layout: &Layout, unit: usize) -> Option<(Box<dyn Task>, u64)> {
        let Job { state, busy, task, .. } = self.job;
        // SAFETY: the task is taken only when the job has no member.
        let spent = unsafe { &*task.get() }.as_deref().map_or(0, |task| self.run(task, layout, unit));
        busy.fetch_add(spent, Relaxed);
        let left = state.fetch_sub(MEMBER, SeqCst) - MEMBER;
        // A thread that has entered since will leave after this one.
        let is_last = left & CLOSED == 0
            && members(left) == 0
            && state.compare_exchange(left, left | CLOSED, SeqCst, SeqCst).is_ok();
        // SAFETY: this thread closed the job when it had no member.
        let task = is_last.then(|| unsafe { &mut *task.get() })?.take()?;
        Some((task, busy.load(Relaxed)))
    }

    /// A member that has a slot empties it, and leaves only when it has seen each of the others empty. So nothing is
    /// left once all have gone.
    fn run(&self, task: &dyn Task, layout: &Layout, unit: usize) -> u64 {
        let (Job { share, has_failed, .. }, units) = (self.job, self.job.partition().units());
        let Some(own) = share.join(layout, units.clone(), unit) else { return 0 };
        let mut spent = 0;
        loop {
            // Searching is left out, or a job that had many threads would seem to deserve them.
            let started = now();
            while let Some(pieces) = share.take(own) {
                if has_failed.load(SeqCst) || task.run(pieces).is_err() {
                    has_failed.store(true, SeqCst);
                    return spent + (now() - started);
                }
            }
            spent += now() - started;
            let Some(victim) = share.victim(layout, units.clone(), own, |_| ()) else { return spent };
            share.steal(own, victim);
        }
    }
}
