//! Commands as values, which have been checked and planned. One is enqueued, or recorded in a command buffer.

use std::sync::Arc;

use opencl_sys::{CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_TASK};

use super::{Enqueued, NO_WORK, Order, Queue};
use crate::family::Parent;
use crate::kernel::Run;
use crate::memory::transfer::Transfer;
use crate::{Kernel, NdRange, Result};

/// A launch, a copy or a fill, which holds the memory that it uses. It suits any queue with the context and the device
/// of the one that made it.
#[must_use]
pub struct Command {
    kind: u32,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    /// Such as a launch with no work-items.
    Nothing,
    Transfer(Transfer),
    Launch(Run),
    /// A launch that may enqueue others.
    Parent(Box<Parent>),
}

impl Command {
    pub(super) fn transfer(kind: u32, transfer: Transfer) -> Self {
        Self { kind, action: Action::Transfer(transfer) }
    }
}

impl Queue {
    #[inline]
    pub fn enqueue(self: &Arc<Self>, Command { kind, action }: Command, order: Order) -> Enqueued {
        match action {
            Action::Nothing => self.submit(kind, NO_WORK, order),
            Action::Transfer(transfer) => self.submit(kind, Some(transfer), order),
            Action::Launch(run) => self.submit(kind, Some(run), order),
            Action::Parent(parent) => self.submit(kind, Some(*parent), order),
        }
    }

    /// A run of a kernel with the arguments that it has now. A range with no work-items is allowed.
    ///
    /// # Safety
    /// The kernel keeps within the memory that it is given.
    #[inline]
    pub unsafe fn launch(&self, kernel: &Kernel, range: &NdRange) -> Result<Command> {
        self.context.check_same(kernel.context(), "the kernel")?;
        let action = match kernel.prepare(&self.device, range)? {
            None => Action::Nothing,
            Some(run) if run.may_enqueue() => Action::Parent(Parent::new(run, kernel, &self.device).into()),
            Some(run) => Action::Launch(run),
        };
        Ok(Command { kind: CL_COMMAND_NDRANGE_KERNEL, action })
    }

    /// A run of a kernel as one work-item.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn launch_task(&self, kernel: &Kernel) -> Result<Command> {
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        // SAFETY: the caller makes the same promise.
        Ok(Command { kind: CL_COMMAND_TASK, ..unsafe { self.launch(kernel, &range) }? })
    }
}
