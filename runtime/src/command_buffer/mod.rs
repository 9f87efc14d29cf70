//! `cl_khr_command_buffer`. Commands run in the order in which they were recorded, which every synchronisation point allows.

mod dispatch;
mod playback;

use std::sync::{Arc, Mutex, MutexGuard};

use opencl_sys::*;

use crate::object::{self, lock};
use crate::queue::Action;
use crate::{Command, Context, Enqueued, Error, Header, Info, Order, Queue, Result};
pub(crate) use dispatch::MUTABLE_FIELDS;
pub use dispatch::{Change, Dispatch};
use playback::{Step, Steps};

pub(crate) const CAPABILITIES: u64 = CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
    | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR
    | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR;
/// `opencl-sys` has a wrong digit in this.
const BUFFER_ASSERTS: u64 = 0x12B7;

#[repr(C)]
pub struct CommandBuffer {
    header: Header,
    properties: Vec<u64>,
    is_mutable: bool,
    asserts: u64,
    state: Mutex<State>,
    queue: Arc<Queue>,
}
object!(CommandBuffer, "command buffer", CL_INVALID_COMMAND_BUFFER_KHR);

#[derive(Default)]
struct State {
    steps: Steps,
    dispatches: Vec<Arc<Dispatch>>,
    is_finalised: bool,
}

/// What every recording call is given.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub properties: &'a [u64],
    /// Synchronisation points, each of which is a command's number counted from 1.
    pub after: &'a [u32],
}

fn check_asserts(asserts: Option<u64>) -> Result<u64> {
    let asserts = asserts.unwrap_or(0);
    let unknown = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    ensure!(unknown == 0, CL_INVALID_VALUE, "the assertions have the unknown bits {unknown:#x}");
    Ok(asserts)
}

impl CommandBuffer {
    pub fn new(queue: &Arc<Queue>, properties: &[u64]) -> Result<Arc<Self>> {
        queue.check_host_queue()?;
        let [flags, asserts] =
            object::properties(properties, [CL_COMMAND_BUFFER_FLAGS_KHR, BUFFER_ASSERTS], CL_INVALID_VALUE)?;
        let flags = flags.unwrap_or(0);
        let unknown = flags & !(CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR);
        ensure!(unknown == 0, CL_INVALID_VALUE, "CL_COMMAND_BUFFER_FLAGS_KHR has the unknown bits {unknown:#x}");
        Ok(Arc::new(Self {
            header: Header::default(),
            properties: properties.into(),
            is_mutable: flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0,
            asserts: check_asserts(asserts)?,
            state: Mutex::default(),
            queue: queue.clone(),
        }))
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    pub fn context(&self) -> &Arc<Context> {
        self.queue.context()
    }

    fn open(&self, after: &[u32]) -> Result<MutexGuard<'_, State>> {
        let state = lock(&self.state);
        ensure!(!state.is_finalised, CL_INVALID_OPERATION, "the command buffer has been finalised");
        let are_known = after.iter().all(|&point| (1..=state.steps.len()).contains(&(point as usize)));
        ensure!(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "a synchronisation point is not from this buffer");
        Ok(state)
    }

    /// Records a copy or a fill, or with no command a barrier. Gives its synchronisation point.
    pub fn record(&self, placement: Placement, make: impl FnOnce(&Queue) -> Result<Option<Command>>) -> Result<u32> {
        let [] = object::properties(placement.properties, [], CL_INVALID_VALUE)?;
        let mut state = self.open(placement.after)?;
        let action = make(&self.queue)?.map_or(Action::Nothing, |command| command.action);
        Ok(state.steps.push(Step::fixed(action)))
    }

    pub fn finalise(&self) -> Result<()> {
        self.open(&[])?.is_finalised = true;
        Ok(())
    }

    pub fn enqueue(&self, queue: &Arc<Queue>, order: Order) -> Enqueued {
        self.context().check_same(queue.context(), "the queue")?;
        let is_alike = Arc::ptr_eq(queue.device(), self.queue.device());
        ensure!(is_alike, CL_INVALID_DEVICE, "the queue is not on the command buffer's device");
        let mut state = lock(&self.state);
        let is_ready = state.code() == CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR;
        ensure!(is_ready, CL_INVALID_OPERATION, "the command buffer is not finalised, or a kernel lacks an argument");
        let playback = state.steps.play(&self.queue)?;
        drop(state);
        queue.submit(CL_COMMAND_COMMAND_BUFFER_KHR, Some(playback), order)
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1u32.into(),
            CL_COMMAND_BUFFER_QUEUES_KHR => self.queue().into(),
            CL_COMMAND_BUFFER_CONTEXT_KHR => self.context().into(),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => self.header.references().into(),
            CL_COMMAND_BUFFER_STATE_KHR => lock(&self.state).code().into(),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Info::list(self.properties.iter().copied()),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}

impl State {
    fn code(&self) -> u32 {
        match self.is_finalised {
            false => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            true if self.steps.is_complete() => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            true => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }
}
