//! Events: the status of a command, or one that the application sets.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use davit_scheduler::Node;
use opencl_sys::*;

use crate::checking::Standing;
use crate::environment::environment;
use crate::work::scheduler;
use crate::{Context, Error, Header, Info, Queue, Result};

#[repr(C)]
pub struct Event {
    header: Header,
    pub(crate) node: Arc<Node>,
    source: Source,
    /// In checked mode.
    pub(crate) standing: Option<Arc<Standing>>,
}
object!(Event, "event", CL_INVALID_EVENT);

enum Source {
    /// With the command's type.
    Queue(Arc<Queue>, u32),
    /// With whether its status has been set.
    User(Arc<Context>, AtomicBool),
}

impl Event {
    pub(crate) fn of_command(
        queue: &Arc<Queue>,
        command: u32,
        node: Arc<Node>,
        standing: Option<Arc<Standing>>,
    ) -> Arc<Self> {
        Arc::new(Self { header: Header::default(), node, source: Source::Queue(queue.clone(), command), standing })
    }

    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        let source = Source::User(context.clone(), false.into());
        let standing = environment().check.then(Arc::default);
        Arc::new(Self { header: Header::default(), node: Node::signal(), source, standing })
    }

    /// The host is being told of the event, and may act on whatever has happened.
    fn note_seen(&self) {
        self.standing.iter().for_each(|standing| self.context().orders.seen.include(standing));
    }

    /// Whether it is a user event that has not finished.
    pub(crate) fn is_unset(&self) -> bool {
        self.queue().is_none() && !self.node.is_finished()
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.source {
            Source::Queue(queue, _) => queue.context(),
            Source::User(context, _) => context,
        }
    }

    fn queue(&self) -> Option<&Arc<Queue>> {
        if let Source::Queue(queue, _) = &self.source { Some(queue) } else { None }
    }

    /// Finishes a user event.
    pub fn set_status(self: &Arc<Self>, status: i32) -> Result<()> {
        let Source::User(_, is_set) = &self.source else {
            return Err(error!(CL_INVALID_EVENT, "the event is not a user event"));
        };
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "execution_status {status} is not CL_COMPLETE or an error");
        ensure!(!is_set.swap(true, Ordering::Relaxed), CL_INVALID_OPERATION, "the event's status is already set");
        self.standing.iter().for_each(|standing| standing.include(&self.context().orders.seen));
        scheduler().signal(&self.node, status);
        Ok(())
    }

    /// Calls `callback` once, with `status` when the event reaches it, or with the error if it fails first. The event
    /// lasts until then.
    pub fn on_status(self: &Arc<Self>, status: i32, callback: impl FnOnce(i32) + Send + 'static) -> Result<()> {
        let is_valid = (CL_COMPLETE..=CL_SUBMITTED).contains(&status);
        ensure!(is_valid, CL_INVALID_VALUE, "command_exec_callback_type {status} is not a status with callbacks");
        let event = self.clone();
        let callback = move |reached| {
            event.note_seen();
            callback(reached);
            drop(event);
        };
        scheduler().call_back(&self.node, status, Box::new(callback));
        Ok(())
    }

    pub fn wait(events: &[Arc<Self>]) -> Result<()> {
        let first = events.first().ok_or_else(|| error!(CL_INVALID_VALUE, "event_list is empty"))?;
        events.iter().try_for_each(|event| first.context().check_same(event.context(), "an event in event_list"))?;
        scheduler().wait(events.iter().map(|event| &*event.node));
        events.iter().for_each(|event| event.note_seen());
        let Some(index) = events.iter().position(|event| event.node.status() < 0) else { return Ok(()) };
        // The application hears of the failure here, so the queue need not repeat it.
        let _ = events[index].queue().map(|queue| queue.take_fault());
        let status = events[index].node.status();
        Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "event {index} of the list ended with {status}"))
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_EVENT_REFERENCE_COUNT => self.header.references().into(),
            CL_EVENT_CONTEXT => self.context().into(),
            CL_EVENT_COMMAND_QUEUE => self.queue().into(),
            CL_EVENT_COMMAND_TYPE => match self.source {
                Source::Queue(_, command) => command.into(),
                Source::User(..) => CL_COMMAND_USER.into(),
            },
            CL_EVENT_COMMAND_EXECUTION_STATUS => {
                if !self.node.is_finished() {
                    scheduler().hurry(&self.node);
                }
                let status = self.node.status();
                (status <= CL_COMPLETE).then(|| self.note_seen());
                status.into()
            }
            _ => return Err(Error::unknown_query(name)),
        })
    }

    pub fn profiling_info(&self, name: u32) -> Result<Info> {
        let is_profiled = self.queue().is_some_and(|queue| queue.is_profiled());
        ensure!(is_profiled, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a queue with profiling enabled");
        ensure!(self.node.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed");
        self.note_seen();
        // Every command is submitted as soon as it is queued.
        let [queued, started, ended] = self.node.times();
        Ok(match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => queued.into(),
            CL_PROFILING_COMMAND_START => started.into(),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => ended.into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
