//! A command buffer's commands, and one run of them all as a single command of a queue.

use std::ops::Range;
use std::sync::Arc;

use davit_execute::{Footprint, NdRange};
use davit_scheduler::Partition;

use crate::batch::Batch;
use crate::memory::Reach;
use crate::queue::Action;
use crate::work::{self, Cost, Work};
use crate::{Kernel, Queue, Result};

/// One play in so many is timed, even when the clock would cost more than the commands.
const PLAYS_PER_TIMING: u32 = 64;

pub(super) struct Step {
    /// A launch has none while it lacks an argument.
    action: Option<Action>,
    /// A launch's own copy of its kernel, which has its arguments.
    pub launch: Option<(Arc<Kernel>, NdRange)>,
    has_played: bool,
}

impl Step {
    pub fn fixed(action: Action) -> Self {
        Self { action: Some(action), launch: None, has_played: false }
    }

    /// # Safety
    /// As for [`Queue::launch`], at every play.
    pub unsafe fn launch(queue: &Queue, kernel: Arc<Kernel>, range: NdRange, may_wait: bool) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        let command = (!may_wait || kernel.has_all_arguments()).then(|| unsafe { queue.launch(&kernel, &range) });
        Ok(Self { action: command.transpose()?.map(|it| it.action), launch: Some((kernel, range)), has_played: false })
    }

    /// A launch is planned afresh once it has run for long enough that its kernel may have faster code.
    fn play(&mut self, queue: &Queue) -> Result<Option<Action>> {
        let plan = |(kernel, range): &(Arc<Kernel>, NdRange)| {
            // SAFETY: whoever made the step promised this.
            unsafe { queue.launch(kernel, range) }.map(|command| command.action)
        };
        let has_played = std::mem::replace(&mut self.has_played, true);
        if matches!(&self.action, Some(Action::Launch(run)) if has_played && !run.may_repeat()) {
            self.action = self.launch.as_ref().map(plan).transpose()?;
        }
        Ok(match &self.action {
            None | Some(Action::Nothing) => None,
            Some(Action::Transfer(transfer)) => Some(Action::Transfer(transfer.clone())),
            Some(Action::Launch(run)) => Some(Action::Launch(run.again())),
            // The device's queues may have changed.
            Some(Action::Parent(_)) => self.launch.as_ref().map(plan).transpose()?,
        })
    }
}

#[derive(Default)]
pub(super) struct Steps {
    list: Vec<Step>,
    incomplete: usize,
    /// The last play's actions and cost, if all are trivial and may run again as they are.
    settled: Option<(Arc<[Action]>, Cost)>,
    plays: u32,
}

impl Steps {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_complete(&self) -> bool {
        self.incomplete == 0
    }

    pub fn get(&self, index: usize) -> &Step {
        &self.list[index]
    }

    /// Gives its synchronisation point.
    pub fn push(&mut self, step: Step) -> u32 {
        self.incomplete += usize::from(step.action.is_none());
        self.list.push(step);
        self.list.len() as u32
    }

    /// Gives what it displaces, to be dropped once nothing is locked.
    pub fn replace(&mut self, index: usize, step: Step) -> impl Sized + use<> {
        self.incomplete += usize::from(step.action.is_none());
        self.incomplete -= usize::from(self.list[index].action.is_none());
        (std::mem::replace(&mut self.list[index], step), self.settled.take())
    }

    pub fn play(&mut self, queue: &Queue) -> Result<Playback> {
        let partition = queue.device().share();
        self.plays = (self.plays + 1) % PLAYS_PER_TIMING;
        if let Some((actions, cost)) = self.settled.clone().filter(|_| self.plays != 0) {
            return Ok(Playback { actions, cost, partition, is_timed: false });
        }
        let actions: Arc<[_]> =
            self.list.iter_mut().filter_map(|step| step.play(queue).transpose()).collect::<Result<_>>()?;
        let bound = |action: &Action| match action {
            Action::Transfer(transfer) => Some(transfer.cost()),
            Action::Launch(run) => (run.may_repeat() && run.blocker().is_none()).then(|| run.cost()),
            Action::Nothing | Action::Parent(_) => None,
        };
        let times = actions.iter().map(|action| bound(action).filter(|cost| cost.is_trivial()).map(Cost::time));
        let cost = times.sum::<Option<u64>>().map(Cost::Bounded);
        self.settled = cost.map(|cost| (actions.clone(), cost));
        Ok(Playback { actions, cost: cost.unwrap_or(Cost::Unknown), partition, is_timed: true })
    }
}

pub(super) struct Playback {
    actions: Arc<[Action]>,
    cost: Cost,
    partition: Partition,
    is_timed: bool,
}

impl Playback {
    /// `copy` makes the same work, for other threads to share.
    #[inline]
    fn perform<W: Work>(&self, work: &W, copy: fn(&W) -> W, batch: &mut Batch) -> Result<()> {
        if !self.is_timed {
            work.run(0..work.pieces())
        } else if matches!(self.cost, Cost::Bounded(_)) || work.blocker().is_none() && work.cost().is_small() {
            work::run_here(work).map(drop)
        } else {
            batch.add(copy(work))?;
            batch.wait()
        }
    }
}

impl Work for Playback {
    fn pieces(&self) -> u64 {
        1
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        let mut batch = Batch::new(self.partition);
        self.actions.iter().try_for_each(|action| match action {
            Action::Nothing => Ok(()),
            Action::Transfer(transfer) => self.perform(transfer, Clone::clone, &mut batch),
            Action::Launch(run) => self.perform(run, |run| run.again(), &mut batch),
            Action::Parent(parent) => parent.run(0..1),
        })
    }

    fn footprints(&self, all: &mut Vec<Footprint>) {
        self.actions.iter().for_each(|action| match action {
            Action::Nothing | Action::Parent(_) => {}
            Action::Transfer(transfer) => transfer.footprints(all),
            Action::Launch(run) => run.footprints(all),
        });
    }

    fn reach(&self, reach: &mut Reach) {
        self.actions.iter().for_each(|action| match action {
            Action::Nothing => {}
            Action::Transfer(transfer) => transfer.reach(reach),
            Action::Launch(run) => run.reach(reach),
            Action::Parent(parent) => parent.reach(reach),
        });
    }
}
