//! Works out which commands came before each one: by its queue, by its events, and by what the host had seen end.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use davit_execute::{Past, Timeline};
use davit_scheduler::{Node, Ordering};

use crate::memory::Reach;
use crate::object::lock;
use crate::work::{Cost, Work};
use crate::{Queue, Result};

/// A command or a user event and all that came before it, or the like of several. It grows as they finish.
#[derive(Default)]
pub(crate) struct Standing(Mutex<Past>);

impl Standing {
    fn get(&self) -> Past {
        *lock(&self.0)
    }

    pub fn include(&self, other: &Self) {
        let other = other.get();
        lock(&self.0).include(other);
    }
}

/// A context's.
#[derive(Default)]
pub(crate) struct Orders {
    /// What the host knows to have finished.
    pub seen: Standing,
    timeline: Mutex<Timeline>,
    /// How many queues it has had. One that is out of order counts as two.
    queues: AtomicU32,
}

impl Orders {
    pub fn note_queue(&self, is_in_order: bool) {
        self.queues.fetch_add(if is_in_order { 1 } else { 2 }, Relaxed);
    }

    pub fn may_overlap(&self) -> bool {
        self.queues.load(Relaxed) > 1
    }
}

/// A command's work, which is set beside the other commands' when it ends.
pub(crate) struct Watched {
    pub work: Option<Box<dyn Work>>,
    pub queue: Arc<Queue>,
    pub ordering: Ordering,
    pub after: Vec<Arc<Standing>>,
    /// It starts as what the host had seen.
    pub standing: Arc<Standing>,
}

impl Work for Watched {
    fn pieces(&self) -> u64 {
        self.work.as_ref().map_or(1, |work| work.pieces())
    }

    fn cost(&self) -> Cost {
        match self.work.as_ref().map_or(Cost::Bounded(0), |work| work.cost()) {
            // Inside the enqueuing call, a fault would have no event to fail.
            Cost::Bounded(time) => Cost::Likely(time),
            cost => cost,
        }
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        self.work.as_ref().map_or(Ok(()), |work| work.run(pieces))
    }

    fn finish(&self, busy: u64, elapsed: u64) {
        self.work.as_ref().inspect(|work| work.finish(busy, elapsed));
    }

    fn verdict(&self) -> Result<()> {
        let (Self { standing, ordering, .. }, context) = (self, self.queue.context());
        let [commands, barriers] = &self.queue.finished;
        self.after.iter().for_each(|event| standing.include(event));
        standing.include(if ordering.follows_all { commands } else { barriers });
        let mut footprints = Vec::new();
        self.work.as_ref().filter(|_| context.orders.may_overlap()).inspect(|work| work.footprints(&mut footprints));
        let outcome = lock(&context.orders.timeline).finish(&mut lock(&standing.0), footprints, super::suppressions());
        commands.include(standing);
        if ordering.is_barrier {
            barriers.include(standing);
        }
        outcome.or_else(|faults| super::deliver(faults, context))
    }

    fn is_ordered(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.is_ordered())
    }

    fn blocker(&self) -> Option<&Arc<Node>> {
        self.work.as_ref()?.blocker()
    }

    fn reach(&self, reach: &mut Reach) {
        self.work.as_ref().inspect(|work| work.reach(reach));
    }
}
