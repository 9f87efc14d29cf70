//! What a thread does while it holds a unit.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::dispatch::{Call, Errand, Role};
use crate::job::Job;
use crate::node::{Agenda, RUNNING};
use crate::platform::sync::{bind, now, thread_local, yield_now};
use crate::{Bounds, Partition, Scheduler};

/// The most nanoseconds that a thread spins before it sleeps: about what sleeping and waking would cost.
pub(crate) const SPIN: u64 = 100_000;
/// How many times longer a worker must have worked than it may then spin.
const WORK_PER_SPIN: u64 = 8;

thread_local!(static SEAT: Cell<(Option<Seat>, u32)> = const { Cell::new((None, 0)) });
/// A seat is void once this has changed. A fork's handler cannot clear it, since a thread's variable may need memory.
static EPOCH: AtomicU32 = AtomicU32::new(0);

/// The unit that a thread holds, and the partition that it holds it for. It may be lost or changed in a wait, and so
/// in any of the application's code.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub unit: usize,
    pub partition: Partition,
}

impl Seat {
    #[inline]
    pub fn held() -> Option<Self> {
        let (seat, epoch) = SEAT.with(Cell::get);
        seat.filter(|_| epoch == EPOCH.load(Relaxed))
    }

    #[inline]
    pub fn replace(seat: Option<Self>) -> Option<Self> {
        let now = EPOCH.load(Relaxed);
        let (before, epoch) = SEAT.with(|held| held.replace((seat, now)));
        before.filter(|_| epoch == now)
    }

    pub fn void_all() {
        EPOCH.fetch_add(1, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Server {
    Worker,
    /// Some other thread, which should return as soon as it can.
    StandIn,
}

impl Scheduler {
    /// Works on a unit until nothing wants it. One long job is often followed by another, so a worker lingers for a
    /// little of the time that it has just worked.
    pub(crate) fn serve(&'static self, mut unit: usize, mut errand: Errand, server: Server) {
        loop {
            Seat::replace(Some(Seat { unit, partition: self.whole() }));
            let started = now();
            let mut next = match errand {
                Errand::Answer(call) => Some(self.answer(call, unit)),
                Errand::TakePending => self.take_pending(unit),
            };
            while let Some((job, Seat { unit, .. })) = next.zip(Seat::held()) {
                let partition = job.partition();
                Seat::replace(Some(Seat { unit, partition }));
                if server == Server::Worker {
                    let within = if partition.bounds == Bounds::Cpus { partition } else { self.whole() };
                    bind(self.layout(), self.layout().binding(unit, within.units()));
                }
                // A chain of commands must not keep the unit from jobs that were ready sooner.
                next = self.perform(&job, &|next| {
                    let is_its_turn =
                        |unit| next.partition().units().contains(&unit) && !self.crew().units.has_pending(unit);
                    Seat::held().is_some_and(|seat| is_its_turn(seat.unit))
                });
            }
            let Some(seat) = Seat::replace(None) else { return };
            let done = now();
            let spin =
                if server == Server::Worker { ((done - started) / WORK_PER_SPIN).min(self.most_spin()) } else { 0 };
            let pause = || {
                yield_now();
                true
            };
            match self.crew().units.linger(seat.unit, done + spin, pause) {
                Some(next) => (unit, errand) = (seat.unit, next),
                None => return,
            }
        }
    }

    /// With more units than CPUs, a thread that spins keeps another from working.
    pub(crate) fn most_spin(&self) -> u64 {
        if self.layout().cpus(self.whole().units()).len() < self.resources.units { 0 } else { SPIN }
    }

    /// Calls the rest of the call's part.
    pub(crate) fn answer(&'static self, Call { job, part }: Call, unit: usize) -> Arc<Job> {
        if part.threads > 1 {
            self.fan_out(&job, part, unit, true);
        }
        job
    }

    /// Units may have fallen free while a job was out of its queue or behind another, so this calls them.
    pub(crate) fn take_pending(&'static self, unit: usize) -> Option<Arc<Job>> {
        let units = &self.crew().units;
        let job = units.pop_pending(unit)?;
        self.recruit(&job, Role::Member);
        for queue in units.waiting(unit) {
            self.summon(unit, queue.units.clone(), Errand::TakePending);
        }
        Some(job)
    }

    /// Does a share of a job, and ends it if this is the last thread to leave. Then gives a job that has become ready,
    /// if `accepts` one. The thread must run that.
    pub(crate) fn perform(&'static self, job: &Job, accepts: &dyn Fn(&Job) -> bool) -> Option<Arc<Job>> {
        let (node, member) = (&job.node, job.enter()?);
        if member.is_first {
            let (mut agenda, gate) = (Agenda::default(), self.forks.gate(node.gate()));
            node.advance(RUNNING, now(), &mut agenda);
            drop(gate);
            agenda.notify();
        }
        // The CPU chooses the range, so each range stays with one core's cache whichever thread comes there.
        let units = job.partition().units();
        let held = || Seat::held().map(|seat| seat.unit).filter(|unit| units.contains(unit));
        let unit = self.home(&units).or_else(held).unwrap_or(units.start);
        let (task, busy) = member.work(self.layout(), unit)?;
        let ended = now();
        // The command lets go of its objects before anyone can see that it has finished.
        let status = task.finish(busy, ended.saturating_sub(node.times()[1]));
        let mut agenda = self.settle(node, status, ended);
        if agenda.may_block() {
            self.leave_seat();
        }
        let next = agenda.ready.iter().position(|ready| !agenda.may_block() && accepts(&ready.job));
        let next = next.map(|index| agenda.ready.remove(index)).inspect(|next| _ = next.job.take_vacancy());
        self.carry_out(agenda);
        next.inspect(|next| self.launch(next, if next.keeps_place { Role::Expected } else { Role::Member }))
            .map(|it| it.job)
    }

    pub(crate) fn leave_seat(&'static self) {
        Seat::replace(None).inspect(|seat| self.release(seat.unit));
    }
}
