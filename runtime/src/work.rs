//! What a command does, and how that is given to the scheduler.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use davit_execute::Footprint;
pub(crate) use davit_scheduler::Cost;
use davit_scheduler::{Caller, Failed, Lease, Node, Ordering, Partition, Resources, Scheduler, Task};
use davit_system::os::{self, Topology};
use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_OUT_OF_RESOURCES};

use crate::environment::environment;
use crate::memory::Reach;
use crate::{Error, Event, Queue, Result, budget, report};

const _: () = {
    use davit_scheduler::{BLOCKER_FAILED, COMPLETE, INTERRUPTED, RUNNING, SUBMITTED};
    assert!(SUBMITTED == opencl_sys::CL_SUBMITTED && RUNNING == opencl_sys::CL_RUNNING && COMPLETE == CL_COMPLETE);
    assert!(INTERRUPTED == CL_OUT_OF_RESOURCES && BLOCKER_FAILED == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
};

pub(crate) fn scheduler() -> &'static Scheduler {
    static SCHEDULER: LazyLock<&Scheduler> = LazyLock::new(|| {
        let topology = || Topology::read(&environment().affinity);
        let resources = Resources { units: environment().threads, topology, most_threads: budget::most_threads };
        Scheduler::install(resources, environment().affinity.clone())
    });
    &SCHEDULER
}

pub(crate) trait Work: Send + Sync + 'static {
    /// How many independent pieces there are.
    fn pieces(&self) -> u64;

    fn cost(&self) -> Cost;

    fn run(&self, pieces: Range<u64>) -> Result<()>;

    /// Called once at the end, with the nanoseconds spent by all threads together and the nanoseconds that passed.
    fn finish(&self, _busy: u64, _elapsed: u64) {}

    /// As [`Task::is_ordered`].
    fn is_ordered(&self) -> bool {
        false
    }

    /// What it must wait for, besides what its queue orders.
    fn blocker(&self) -> Option<&Arc<Node>> {
        None
    }

    fn reach(&self, _: &mut Reach) {}

    /// In checked mode, adds what it has touched.
    fn footprints(&self, _: &mut Vec<Footprint>) {}

    /// Called after [`Self::finish`] if the scheduler ran it, for a fault that shows only then.
    fn verdict(&self) -> Result<()> {
        Ok(())
    }
}

/// Work on its way through the scheduler.
pub(crate) struct Submission<W> {
    work: Option<W>,
    error: OnceLock<Box<Error>>,
    origin: Origin,
}

enum Origin {
    /// With the user events that it waits for, which must last even if the application releases them.
    Queue { queue: Arc<Queue>, _user_events: Vec<Arc<Event>> },
    /// The application cannot wait for it, so it must not keep their context alive.
    Driver { _threads: Lease },
    /// It is part of a command, which waits for it and reports this.
    Part { failure: Arc<OnceLock<Error>> },
}

impl<W: Work> Submission<W> {
    /// A command with nothing to do or to keep needs no task.
    pub fn of_command(queue: &Arc<Queue>, work: Option<W>, after: &[Arc<Event>]) -> Option<Box<dyn Task>> {
        let _user_events: Vec<_> = after.iter().filter(|event| event.is_unset()).cloned().collect();
        (work.is_some() || !_user_events.is_empty()).then(|| {
            let origin = Origin::Queue { queue: queue.clone(), _user_events };
            Box::new(Self { work, error: OnceLock::new(), origin }) as _
        })
    }

    pub fn of_part(work: W, failure: &Arc<OnceLock<Error>>) -> Box<dyn Task> {
        Box::new(Self { work: Some(work), error: OnceLock::new(), origin: Origin::Part { failure: failure.clone() } })
    }

    fn fail(&self, error: &Error) -> i32 {
        match &self.origin {
            Origin::Queue { queue, .. } => {
                report("a command", error, Some(queue.context()));
                queue.set_fault(error.clone());
            }
            Origin::Driver { .. } => report("a command", error, None),
            Origin::Part { failure } => _ = failure.set(error.clone()),
        }
        error.code()
    }
}

impl<W: Work> Task for Submission<W> {
    fn pieces(&self) -> u64 {
        self.work.as_ref().map_or(0, W::pieces)
    }

    fn cost(&self) -> Cost {
        self.work.as_ref().map_or(Cost::Bounded(0), W::cost)
    }

    fn is_ordered(&self) -> bool {
        self.work.as_ref().is_some_and(W::is_ordered)
    }

    fn run(&self, pieces: Range<u64>) -> std::result::Result<(), Failed> {
        Error::catch(|| self.work.as_ref().map_or(Ok(()), |work| work.run(pieces))).map_err(|error| {
            self.error.get_or_init(|| error.into());
            Failed
        })
    }

    fn finish(self: Box<Self>, busy: u64, elapsed: u64) -> i32 {
        self.work.as_ref().inspect(|work| work.finish(busy, elapsed));
        if let Some(Err(error)) = self.work.as_ref().map(W::verdict) {
            self.error.get_or_init(|| error.into());
        }
        self.error.get().map_or(CL_COMPLETE, |error| self.fail(error))
    }

    fn interrupt(&self) {
        self.fail(&error!(CL_OUT_OF_RESOURCES, "it was running when the process forked"));
    }
}

/// Gives a worker something that belongs to no queue.
pub(crate) fn start(partition: Partition, work: impl Work) -> Arc<Node> {
    submit_alone(partition, work, Caller::Absent)
}

/// Does work that belongs to no queue, with other threads if it is large.
pub(crate) fn run(partition: Partition, work: impl Work) -> Result<()> {
    if work.cost().is_trivial() {
        return work.run(0..work.pieces());
    }
    wait(&submit_alone(partition, work, Caller::Expected))
}

pub(crate) fn wait(node: &Node) -> Result<()> {
    scheduler().wait([node].into_iter());
    ensure!(node.status() == CL_COMPLETE, node.status(), "the driver's own work failed");
    Ok(())
}

fn submit_alone(partition: Partition, work: impl Work, caller: Caller) -> Arc<Node> {
    let origin = Origin::Driver { _threads: scheduler().lease() };
    let task = Box::new(Submission { work: Some(work), error: OnceLock::new(), origin });
    scheduler().stream(partition).submit((Ordering { follows_all: false, is_barrier: false }, caller), Some(task), [])
}

/// Gives the times at which it began and ended.
#[inline]
pub(crate) fn run_here(work: &impl Work) -> Result<[u64; 2]> {
    let started = os::now();
    let result = work.run(0..work.pieces());
    let ended = os::now();
    work.finish(ended - started, ended - started);
    result.map(|()| [started, ended])
}
