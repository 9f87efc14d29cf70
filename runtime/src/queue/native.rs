//! Native kernels: the application's own functions, run as commands.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use smallvec::SmallVec;

use super::{Enqueued, Order, Queue};
use crate::memory::note_write;
use crate::object::lock;
use crate::work::{Cost, Work, scheduler};
use crate::{Memory, Result};

pub(super) struct Native<F> {
    function: Mutex<Option<F>>,
    cost: Cost,
    _buffers: SmallVec<[Arc<Memory>; 1]>,
}

impl<F> Native<F> {
    pub fn new(function: F, cost: Cost, buffers: &[Arc<Memory>]) -> Self {
        Self { function: Mutex::new(Some(function)), cost, _buffers: buffers.into() }
    }
}

impl<F: FnOnce() + Send + 'static> Work for Native<F> {
    fn pieces(&self) -> u64 {
        1
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        let function = lock(&self.function).take();
        function.into_iter().for_each(|function| function());
        Ok(())
    }
}

impl Queue {
    /// Runs `function` with the address of each buffer.
    pub fn launch_native(
        self: &Arc<Self>,
        buffers: &[Arc<Memory>],
        function: impl FnOnce(&[usize]) + Send + 'static,
        order: Order,
    ) -> Enqueued {
        let addresses =
            buffers.iter().map(|buffer| Ok(self.range(buffer, 0, 0)?.address)).collect::<Result<Vec<_>>>()?;
        buffers.iter().for_each(|buffer| note_write(buffer.address(), buffer.bytes()));
        let native =
            Native::new(move || scheduler().call_and_wait(move || function(&addresses)), Cost::Unknown, buffers);
        self.submit(CL_COMMAND_NATIVE_KERNEL, Some(native), order)
    }
}
