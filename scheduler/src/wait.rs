//! What a thread does while it waits: the jobs that it waits for, and no others, since another might outlast the wait.

use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::dispatch::{Call, Errand, Role};
use crate::job::Job;
use crate::platform::sync::{hand_over_callbacks, is_worker, now, sleep, spin_loop, with_last_stream};
use crate::worker::Seat;
use crate::{Bounds, Node, Partition, Scheduler, Stream, lock};

/// How often a worker that waits in the application's code looks whether its pool has run out of threads.
const PATIENCE: Duration = Duration::from_millis(10);
/// How often such a thread tries to get a unit back.
const RETRY: Duration = Duration::from_micros(100);

/// The commands that a wait is known to need.
struct Need<'a> {
    stream: Option<&'a Arc<Stream>>,
    numbers: RangeInclusive<u64>,
}

impl Need<'_> {
    fn includes(&self, job: &Job) -> bool {
        let place = job.place();
        self.stream.is_some_and(|stream| Arc::ptr_eq(stream, &place.stream)) && self.numbers.contains(&place.number)
    }
}

impl Scheduler {
    /// Waits for every node to finish.
    pub fn wait<'a>(&'static self, goals: impl DoubleEndedIterator<Item = &'a Node> + Clone) {
        self.wait_for(goals, None);
    }

    /// With `last`, the goals are all of one stream's commands up to that number.
    pub(crate) fn wait_for<'a>(
        &'static self,
        goals: impl DoubleEndedIterator<Item = &'a Node> + Clone,
        last: Option<u64>,
    ) {
        let before = Seat::held();
        for goal in goals.clone().rev().filter(|goal| !goal.is_finished()) {
            let own = goal.place.as_ref().map_or(0..=0, |it| if it.follows_all { 0 } else { it.number }..=it.number);
            self.turn_to(goal.stream());
            self.await_goal(goal, &Need { stream: goal.stream(), numbers: last.map_or(own, |last| 0..=last) });
        }
        self.restore(before);
        // What the thread enqueues next must not follow a command that is about to fail.
        if goals.into_iter().any(|goal| goal.status() < 0) {
            let _gate = self.forks.gate(0);
            drop(lock(&self.failing));
        }
    }

    fn await_goal(&'static self, goal: &Node, need: &Need) {
        while !goal.is_finished() {
            // A job that this thread ran may have forked.
            self.recover();
            let mut next = self.find(need).or_else(|| self.idle(goal, need));
            while let Some(job) = next {
                next = self.perform(&job, &|next| need.includes(next) && self.may_begin(next));
            }
        }
    }

    /// Takes a place in a job that is needed.
    fn find(&'static self, need: &Need) -> Option<Arc<Job>> {
        let job = need.stream?.find(need.numbers.clone())?;
        let has_place = self.may_begin(&job) && (job.take_vacancy() || !job.has_begun());
        self.recruit(&job, if has_place { Role::Member } else { Role::Absent });
        has_place.then_some(job)
    }

    fn may_begin(&'static self, job: &Job) -> bool {
        self.sit(job.partition()) || job.partition().bounds == Bounds::Loose && !job.has_begun()
    }

    /// Tries to see that this thread holds a unit of the partition.
    fn sit(&'static self, partition: Partition) -> bool {
        let held = Seat::held().map(|seat| seat.unit);
        let unit = held.filter(|unit| partition.units().contains(unit) && self.may_help(partition)).or_else(|| {
            self.leave_seat();
            self.acquire(partition)
        });
        Seat::replace(unit.map(|unit| Seat { unit, partition }));
        unit.is_some()
    }

    /// Lingers on a unit, as a worker does, and then sleeps. Gives a needed job that it was called to meanwhile.
    fn idle(&'static self, goal: &Node, need: &Need) -> Option<Arc<Job>> {
        need.stream.inspect(|stream| stream.flush());
        let partition = need.stream.map_or(self.whole(), |stream| stream.partition);
        if !goal.is_finished()
            && self.sit(partition)
            && let Some(seat) = Seat::replace(None)
        {
            let pause = || {
                spin_loop();
                !goal.is_finished()
            };
            if let Some(errand) = self.crew().units.linger(seat.unit, now() + self.most_spin(), pause) {
                Seat::replace(Some(seat));
                let call = match errand {
                    Errand::Answer(call) => call,
                    Errand::TakePending => Call::alone(self.take_pending(seat.unit)?),
                };
                if need.includes(&call.job) {
                    return Some(self.answer(call, seat.unit));
                }
                Seat::replace(None);
                self.send(seat.unit, Errand::Answer(call));
            }
        }
        if !goal.is_finished() {
            self.stand_in();
            hand_over_callbacks();
        }
        // Every thread of a pool may be waiting in a callback, for a job that has been sent to that pool.
        while !goal.is_finished() && !goal.finished.wait(is_worker().then_some(PATIENCE)) {
            self.crew().pools.help();
        }
        None
    }

    /// Leaves the thread with a unit only if it had one: it may have waited inside a native kernel.
    fn restore(&'static self, seat: Option<Seat>) {
        let Some(Seat { partition, .. }) = seat else { return self.leave_seat() };
        // It cannot choose its CPU now.
        let counted = Partition { bounds: Bounds::Count, ..partition };
        while !self.sit(counted) && partition.bounds != Bounds::Loose {
            sleep(RETRY);
        }
        Seat::replace(Seat::held().map(|seat| Seat { partition, ..seat }));
    }

    /// Lets other threads have this one's unit while it is blocked.
    pub fn blocking(&'static self, block: impl FnOnce()) {
        let before = Seat::held();
        self.leave_seat();
        block();
        self.restore(before);
    }

    /// A thread is expected at one stream at a time. Places that were kept for it in another are filled.
    pub(crate) fn turn_to(&'static self, stream: Option<&Arc<Stream>>) {
        self.recover();
        let left = with_last_stream(|last| {
            let is_same = stream.is_some_and(|stream| Arc::as_ptr(stream) == last.as_ptr());
            (!is_same).then(|| std::mem::replace(last, stream.map_or_else(Weak::new, Arc::downgrade)))
        });
        left.and_then(|left| left.upgrade()).inspect(|left| left.flush());
    }
}
