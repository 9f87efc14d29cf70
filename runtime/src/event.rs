//! Events: the status of a command, or one that the application sets.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use davit_system::os;
use opencl_sys::*;
use smallvec::SmallVec;

use crate::scheduler::{self, Links};
use crate::{Context, Error, Header, Info, Queue, Result};

#[repr(C)]
pub struct Event {
    header: Header,
    context: Arc<Context>,
    /// The queue, and the command's number in it.
    place: Option<(Arc<Queue>, u64)>,
    command: u32,
    status: AtomicI32,
    is_set: AtomicBool,
    queued: u64,
    started: AtomicU64,
    ended: AtomicU64,
    pub(crate) links: Mutex<Links>,
}
object!(Event, "event", CL_INVALID_EVENT);

impl Event {
    /// Every command is submitted as soon as it is queued.
    pub(crate) fn new(context: &Arc<Context>, place: Option<(Arc<Queue>, u64)>, command: u32, now: u64) -> Arc<Self> {
        Arc::new(Self {
            header: Header::default(),
            context: context.clone(),
            place,
            command,
            status: AtomicI32::new(CL_SUBMITTED),
            is_set: AtomicBool::new(false),
            queued: now,
            started: AtomicU64::new(now),
            ended: AtomicU64::new(now),
            links: Mutex::default(),
        })
    }

    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        Self::new(context, None, CL_COMMAND_USER, os::now())
    }

    pub(crate) fn is_user(&self) -> bool {
        self.command == CL_COMMAND_USER
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn queue(&self) -> Option<&Arc<Queue>> {
        self.place.as_ref().map(|(queue, _)| queue)
    }

    pub(crate) fn status(&self) -> i32 {
        self.status.load(Ordering::Acquire)
    }

    /// Whether it has completed or failed.
    pub(crate) fn is_finished(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub(crate) fn record(&self, status: i32, now: u64) {
        let time = if status == CL_RUNNING { &self.started } else { &self.ended };
        time.store(now, Ordering::Relaxed);
        self.status.store(status, Ordering::Release);
    }

    /// Whether both are commands of one queue, and this one is no later.
    pub(crate) fn is_queued_by(&self, other: &Self) -> bool {
        let places = self.place.as_ref().zip(other.place.as_ref());
        places.is_some_and(|(mine, theirs)| Arc::ptr_eq(&mine.0, &theirs.0) && mine.1 <= theirs.1)
    }

    /// Finishes a user event.
    pub fn set_status(self: &Arc<Self>, status: i32) -> Result<()> {
        ensure!(self.is_user(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "execution_status {status} is not CL_COMPLETE or an error");
        ensure!(!self.is_set.swap(true, Ordering::Relaxed), CL_INVALID_OPERATION, "the event's status is already set");
        scheduler::settle(self, status);
        Ok(())
    }

    /// Calls `callback` once, with `status` when the event reaches it, or with the error if it fails first. The event
    /// lasts until then.
    pub fn on_status(self: &Arc<Self>, status: i32, callback: impl FnOnce(i32) + Send + 'static) -> Result<()> {
        let is_valid = (CL_COMPLETE..=CL_SUBMITTED).contains(&status);
        ensure!(is_valid, CL_INVALID_VALUE, "command_exec_callback_type {status} is not a status with callbacks");
        let event = self.clone();
        let callback = move |reached| {
            callback(reached);
            drop(event);
        };
        scheduler::call_back(self, status, Box::new(callback));
        Ok(())
    }

    pub fn wait(events: &[Arc<Self>]) -> Result<()> {
        let first = events.first().ok_or_else(|| error!(CL_INVALID_VALUE, "event_list is empty"))?;
        events.iter().try_for_each(|event| first.context.check_same(&event.context, "an event in event_list"))?;
        let mut goals: SmallVec<[_; 4]> = events.iter().map(|event| event.rank()).collect();
        goals.sort_unstable();
        scheduler::wait(events, |command| command.is_needed_by(&goals));
        let Some(index) = events.iter().position(|event| event.status() < 0) else { return Ok(()) };
        // The application hears of the failure here, so the queue need not repeat it.
        let _ = events[index].queue().map(|queue| queue.take_fault());
        let status = events[index].status();
        Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "event {index} of the list ended with {status}"))
    }

    /// Sorts events by queue, and then by their place in it. One that has no queue is a queue of its own.
    fn rank(&self) -> (usize, u64) {
        let alone = (std::ptr::from_ref(self).addr(), 0);
        self.place.as_ref().map_or(alone, |(queue, number)| (Arc::as_ptr(queue).addr(), *number))
    }

    /// Whether one of the events with these sorted ranks is this one, or is known to wait for it.
    fn is_needed_by(&self, goals: &[(usize, u64)]) -> bool {
        let rank = self.rank();
        let Some(&next) = goals.get(goals.partition_point(|&goal| goal < rank)) else { return false };
        next == rank || next.0 == rank.0 && self.queue().is_some_and(|queue| queue.is_in_order())
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_EVENT_REFERENCE_COUNT => self.header.references().into(),
            CL_EVENT_CONTEXT => self.context().into(),
            CL_EVENT_COMMAND_QUEUE => self.queue().into(),
            CL_EVENT_COMMAND_TYPE => self.command.into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => {
                if !self.is_finished() {
                    scheduler::flush();
                }
                self.status().into()
            }
            _ => return Err(Error::unknown_query(name)),
        })
    }

    pub fn profiling_info(&self, name: u32) -> Result<Info> {
        let is_profiled = self.queue().is_some_and(|queue| queue.is_profiled());
        ensure!(is_profiled, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a queue with profiling enabled");
        ensure!(self.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed");
        Ok(match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => self.queued.into(),
            CL_PROFILING_COMMAND_START => self.started.load(Ordering::Relaxed).into(),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => self.ended.load(Ordering::Relaxed).into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
