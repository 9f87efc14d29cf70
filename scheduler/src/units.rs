//! Compute units, each of which one thread holds at a time, and the jobs that wait for them.
//!
//! No job waits beside a free unit. A thread that queues a job then looks for a unit, and one that frees a unit then
//! looks for a job, so at least one sees the other.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};

use crossbeam::utils::CachePadded;

use crate::dispatch::Errand;
use crate::job::Job;
use crate::lock;
use crate::platform::sync::{AtomicU64, Mutex, Queue, now};

// A unit's state. Any greater number is the ticket of a thread that lingers there.
const FREE: u64 = 0;
const HELD: u64 = 1;

/// A spinning thread that loses its CPU for so many nanoseconds has a neighbour that wants it.
const PREEMPTED: u64 = 300_000;
/// For so long after that, no thread spins on the unit.
const CROWDED: u64 = 20_000_000;

/// The units that a device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    pub start: usize,
    pub end: usize,
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// A thread that waits for a job may begin it with no unit, since those that have them may be spinning until then.
    Loose,
    /// No job runs without a unit.
    Count,
    /// Nor on any CPU but the units' own.
    Cpus,
}

impl Partition {
    #[inline]
    pub fn units(self) -> Range<usize> {
        self.start..self.end
    }
}

pub(crate) struct Units {
    units: Box<[CachePadded<Unit>]>,
    /// Locked while a new range is given its queue.
    adding: Mutex<()>,
}

#[derive(Default)]
struct Unit {
    state: AtomicU64,
    tickets: AtomicU64,
    crowded_until: AtomicU64,
    /// What lingering threads have been called to, by ticket.
    mail: Mutex<Vec<(u64, Errand)>>,
    queues: List,
}

/// The jobs that wait for any of a range of units.
pub(crate) struct Pending {
    pub units: Range<usize>,
    jobs: Queue<Arc<Job>>,
}

/// A list that only grows, so that it is read with no lock.
#[derive(Default)]
struct List(OnceLock<Box<(Arc<Pending>, List)>>);

impl List {
    fn cells(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |cell| Some(&cell.0.get()?.1))
    }

    fn iter(&self) -> impl Iterator<Item = &Pending> {
        self.cells().filter_map(|cell| Some(&*cell.0.get()?.0))
    }
}

impl Units {
    pub fn new(count: usize) -> Self {
        Self { units: (0..count).map(|_| CachePadded::default()).collect(), adding: Mutex::default() }
    }

    fn change(&self, unit: usize, is_expected: impl Fn(u64) -> bool, to: u64) -> Option<u64> {
        self.units[unit].state.fetch_update(SeqCst, SeqCst, |state| is_expected(state).then_some(to)).ok()
    }

    pub fn take_free(&self, unit: usize) -> bool {
        self.change(unit, |state| state == FREE, HELD).is_some()
    }

    /// Takes it even from a thread that lingers there.
    pub fn take_idle(&self, unit: usize) -> bool {
        self.change(unit, |state| state != HELD, HELD).is_some()
    }

    pub fn is_held(&self, unit: usize) -> bool {
        self.units[unit].state.load(SeqCst) == HELD
    }

    /// Gives the errand to the thread that lingers on the unit, if there is one.
    pub fn tell_lingerer(&self, unit: usize, errand: &Errand) -> bool {
        self.units[unit].state.load(SeqCst) > HELD && {
            let mut mail = lock(&self.units[unit].mail);
            self.change(unit, |state| state > HELD, HELD).map(|ticket| mail.push((ticket, errand.clone()))).is_some()
        }
    }

    /// Says whether the thread has the unit still, because jobs are waiting for it.
    pub fn release(&self, unit: usize) -> bool {
        self.units[unit].state.store(FREE, SeqCst);
        self.has_pending(unit) && self.take_free(unit)
    }

    /// Offers the unit for calls until the deadline, or until `pause` says to stop. A call then needs no system call.
    /// The thread has the unit still only if this gives an errand.
    pub fn linger(&self, unit: usize, deadline: u64, mut pause: impl FnMut() -> bool) -> Option<Errand> {
        let Unit { state, tickets, crowded_until, mail, .. } = &*self.units[unit];
        let ticket = HELD + 1 + tickets.fetch_add(1, Relaxed);
        state.store(ticket, SeqCst);
        let (is_wanted, mut time) = (self.has_pending(unit), now());
        let may_spin = !is_wanted && time >= crowded_until.load(Relaxed);
        while may_spin && time < deadline && state.load(SeqCst) == ticket && pause() {
            if std::mem::replace(&mut time, now()) + PREEMPTED < time {
                crowded_until.store(time + CROWDED, Relaxed);
            }
        }
        if self.change(unit, |state| state == ticket, if is_wanted { HELD } else { FREE }).is_some() {
            return is_wanted.then_some(Errand::TakePending);
        }
        let mut mail = lock(mail);
        let letter = mail.iter().position(|letter| letter.0 == ticket);
        letter.map(|index| mail.swap_remove(index).1)
    }

    /// The queues that have jobs for the unit.
    pub fn waiting(&self, unit: usize) -> impl Iterator<Item = &Pending> {
        self.units[unit].queues.iter().filter(|queue| !queue.jobs.is_empty())
    }

    pub fn has_pending(&self, unit: usize) -> bool {
        self.waiting(unit).next().is_some()
    }

    pub fn push_pending(&self, job: &Arc<Job>) {
        if !job.is_pending.swap(true, SeqCst) {
            self.queue_of(job.partition().units()).jobs.push(job.clone());
        }
    }

    /// A job in which the caller now has a place. The queues take turns.
    pub fn pop_pending(&self, unit: usize) -> Option<Arc<Job>> {
        let turn = self.units[unit].tickets.fetch_add(1, Relaxed) as usize;
        let skipped = turn.checked_rem(self.waiting(unit).count())?;
        let queues = self.waiting(unit).skip(skipped).chain(self.waiting(unit));
        queues.flat_map(|queue| std::iter::from_fn(|| queue.jobs.pop())).find(|job| {
            job.is_pending.store(false, SeqCst);
            job.is_open() && job.take_vacancy()
        })
    }

    fn queue_of(&self, units: Range<usize>) -> &Pending {
        let find = || self.units[units.start].queues.iter().find(|queue| queue.units == units);
        find().unwrap_or_else(|| {
            let _adding = lock(&self.adding);
            if find().is_none() {
                let queue = Arc::new(Pending { units: units.clone(), jobs: Queue::default() });
                // The first unit is last, so that every unit knows of a queue that can be found.
                for unit in self.units[units.clone()].iter().rev() {
                    let end = unit.queues.cells().last().expect("a list has an end");
                    end.0.get_or_init(|| Box::new((queue.clone(), List::default())));
                }
            }
            find().expect("it has been added")
        })
    }
}
