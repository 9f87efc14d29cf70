//! Commands as values: checked and planned once, and then enqueued any number of times.

use std::sync::Arc;

use opencl_sys::{CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_TASK, CL_INVALID_OPERATION};

use super::{Enqueued, Order, Queue};
use crate::kernel::Run;
use crate::memory::transfer::Transfer;
use crate::{Device, Kernel, NdRange, Result};

/// A launch, a copy or a fill, which holds the memory that it uses. It suits any queue with the context and the device
/// of the one that made it.
#[must_use]
pub struct Command {
    kind: u32,
    action: Action,
}

enum Action {
    Transfer(Transfer),
    /// A range with no work-items has no run.
    Launch(Option<Run>),
}

/// A command that is kept.
pub struct Recording {
    command: Command,
    /// A launch's kernel, with the arguments that it had.
    origin: Option<(Arc<Kernel>, Arc<Device>, NdRange)>,
    has_played: bool,
}

impl Command {
    pub(super) fn transfer(kind: u32, transfer: Transfer) -> Self {
        Self { kind, action: Action::Transfer(transfer) }
    }

    /// Keeps a copy or a fill. A launch is kept by [`Queue::record_launch`], which has its kernel.
    pub fn record(self) -> Result<Recording> {
        ensure!(matches!(self.action, Action::Transfer(_)), CL_INVALID_OPERATION, "a launch needs its kernel");
        Ok(Recording { command: self, origin: None, has_played: false })
    }
}

impl Recording {
    /// The command, to be enqueued. A launch is planned afresh only once it has run for long enough that its kernel may
    /// have faster code.
    pub fn replay(&mut self) -> Result<Command> {
        let Command { kind, action } = &mut self.command;
        if let (Action::Launch(Some(run)), Some((kernel, device, range))) = (&mut *action, &self.origin)
            && std::mem::replace(&mut self.has_played, true)
            && !run.may_repeat()
        {
            *action = Action::Launch(kernel.prepare(device, range)?);
        }
        let action = match action {
            Action::Transfer(transfer) => Action::Transfer(transfer.clone()),
            Action::Launch(run) => Action::Launch(run.as_ref().map(Run::again)),
        };
        Ok(Command { kind: *kind, action })
    }
}

impl Queue {
    #[inline]
    pub fn enqueue(self: &Arc<Self>, Command { kind, action }: Command, order: Order) -> Enqueued {
        match action {
            Action::Transfer(transfer) => self.submit(kind, Some(transfer), order),
            Action::Launch(run) => self.submit(kind, run, order),
        }
    }

    /// Keeps a [`Self::launch`], which later changes to the kernel's arguments do not affect.
    ///
    /// # Safety
    /// As for [`Self::launch`], at every replay.
    pub unsafe fn record_launch(&self, kernel: &Kernel, range: &NdRange) -> Result<Recording> {
        let kernel = kernel.duplicate();
        // SAFETY: the caller makes the same promise.
        let command = unsafe { self.launch(&kernel, range) }?;
        Ok(Recording { command, origin: Some((kernel, self.device.clone(), *range)), has_played: false })
    }

    /// A run of a kernel with the arguments that it has now. A range with no work-items is allowed.
    ///
    /// # Safety
    /// The kernel keeps within the memory that it is given.
    #[inline]
    pub unsafe fn launch(&self, kernel: &Kernel, range: &NdRange) -> Result<Command> {
        self.context.check_same(kernel.context(), "the kernel")?;
        Ok(Command { kind: CL_COMMAND_NDRANGE_KERNEL, action: Action::Launch(kernel.prepare(&self.device, range)?) })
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
