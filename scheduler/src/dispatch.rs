//! Calls threads to jobs.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use crate::job::Job;
use crate::node::Agenda;
use crate::platform::sync::{current_cpu, thread_local};
use crate::stream::Ready;
use crate::worker::{Seat, Server};
use crate::{Bounds, Part, Partition, Scheduler};

thread_local!(static IS_STANDING_IN: Cell<bool> = const { Cell::new(false) });

/// What a unit is taken for.
#[derive(Clone)]
pub(crate) enum Errand {
    Answer(Call),
    TakePending,
}

/// Asks a thread to work on a job, once it has called the rest of its part.
#[derive(Clone)]
pub(crate) struct Call {
    pub job: Arc<Job>,
    pub part: Part,
}

impl Call {
    pub fn alone(job: Arc<Job>) -> Self {
        Self { part: Part { units: job.partition().units(), threads: 1 }, job }
    }
}

/// What a thread that calls others to a job will do itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has taken a place in the job.
    Member,
    /// It may take one later, so one is left.
    Expected,
    Absent,
}

impl Scheduler {
    /// The unit of this thread's CPU, if that is among `units`.
    #[inline]
    pub(crate) fn home(&self, units: &Range<usize>) -> Option<usize> {
        self.layout().unit_of(current_cpu()?).filter(|unit| units.contains(unit))
    }

    /// Whether this thread is where the partition's jobs may run.
    pub(crate) fn may_help(&self, partition: Partition) -> bool {
        partition.bounds != Bounds::Cpus || self.home(&partition.units()).is_some()
    }

    /// Takes a unit for a thread of the application's.
    pub(crate) fn acquire(&self, partition: Partition) -> Option<usize> {
        let (units, all) = (&self.crew().units, partition.units());
        let home = self.home(&all).or((partition.bounds != Bounds::Cpus).then_some(all.start))?;
        let nearest = || self.layout().nearest(home, all.clone());
        let free = Some(home).filter(|&unit| units.take_free(unit));
        free.or_else(|| nearest().find(|&unit| units.take_free(unit)))
            .or_else(|| nearest().find(|&unit| units.take_idle(unit)))
    }

    /// Frees a unit, or gives it to a worker if jobs are waiting for it.
    pub(crate) fn release(&'static self, unit: usize) {
        while self.crew().units.release(unit) {
            if let Some(job) = self.take_pending(unit) {
                return self.send(unit, Errand::Answer(Call::alone(job)));
            }
        }
    }

    /// Sees that other threads run the new jobs, and then tells the application.
    pub(crate) fn carry_out(&'static self, mut agenda: Agenda) {
        for ready in std::mem::take(&mut agenda.ready) {
            let role = if ready.keeps_place { Role::Expected } else { Role::Absent };
            self.launch(&ready, role);
        }
        agenda.notify();
    }

    pub(crate) fn launch(&'static self, ready: &Ready, role: Role) {
        self.recruit(&ready.job, role);
        if ready.needs_watcher {
            self.watch(&ready.job.place().stream);
        }
    }

    /// Calls a thread to each of the job's vacancies.
    pub(crate) fn recruit(&'static self, job: &Arc<Job>, role: Role) {
        let (vacancies, is_one) = (job.take_vacancies((role == Role::Expected).into()), role != Role::Absent);
        if vacancies > 0 {
            let units = job.partition().units();
            let held = Seat::held().map(|seat| seat.unit).filter(|unit| units.contains(unit));
            let home = held.or_else(|| self.home(&units)).unwrap_or(units.start);
            let threads = (vacancies + usize::from(is_one)).min(units.len());
            self.fan_out(job, Part { units, threads }, home, is_one);
        }
    }

    /// Calls the threads of a part. Those that it has no units for are looked for further off, and else are left pending.
    pub(crate) fn fan_out(&'static self, job: &Arc<Job>, part: Part, home: usize, is_one: bool) {
        let call = |part: Part| {
            let (units, job) = (part.units.clone(), job.clone());
            self.summon(
                if units.contains(&home) { home } else { units.start },
                units,
                Errand::Answer(Call { job, part }),
            )
        };
        let parts = self.layout().fan_out(part, home, is_one).into_iter().take_while(|_| job.is_open());
        let mut unfilled: usize = parts.filter(|part| !call(part.clone())).map(|part| part.threads).sum();
        let units = job.partition().units();
        while unfilled > 0 && job.is_open() && call(Part { units: units.clone(), threads: 1 }) {
            unfilled -= 1;
        }
        if unfilled > 0 && job.is_open() {
            job.add_vacancies(unfilled);
            self.crew().units.push_pending(job);
            self.summon(home, units, Errand::TakePending);
        }
    }

    /// Sets one of `units` to work, if any is idle. One on which a thread lingers is best.
    pub(crate) fn summon(&'static self, near: usize, units: Range<usize>, errand: Errand) -> bool {
        let (all, nearest) = (&self.crew().units, || self.layout().nearest(near, units.clone()));
        if nearest().any(|unit| all.tell_lingerer(unit, &errand)) {
            return true;
        }
        // A unit may pass between being free and having a lingerer at any time, so each is tried until it is held.
        for unit in nearest() {
            while !all.is_held(unit) {
                if all.take_free(unit) {
                    self.send(unit, errand);
                    return true;
                } else if all.tell_lingerer(unit, &errand) {
                    return true;
                }
            }
        }
        false
    }

    /// Gives a unit that this thread has taken to a worker. If the system has no thread to give, this one stands in.
    pub(crate) fn send(&'static self, unit: usize, errand: Errand) {
        let (crew, cluster) = (self.crew(), self.layout().cluster_of(unit));
        let serve = move |errand, _: &_| self.serve(unit, errand, Server::Worker);
        if let Err(errand) = crew.pools.spawn(cluster, &|| self.is_leased(), true, errand, serve) {
            crew.stranded.push((unit, errand));
            // A job that it runs will call for more threads, and the stack must not grow with them.
            if !IS_STANDING_IN.with(|it| it.replace(true)) {
                self.stand_in();
                IS_STANDING_IN.with(|it| it.set(false));
            }
        }
    }

    pub(crate) fn stand_in(&'static self) {
        let own = Seat::replace(None);
        while let Some((unit, errand)) = self.crew().stranded.pop() {
            self.serve(unit, errand, Server::StandIn);
        }
        Seat::replace(own);
    }
}
