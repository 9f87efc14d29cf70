//! What the kernels of a built program share.

use std::sync::{Arc, Mutex, PoisonError};

use davit_ir::{Module, Space};

use crate::layout::Layout;
use crate::memory::Aligned;
use crate::{CheckedKernel, Error, Kernel, Settings};

/// The size of the largest program-scope variable.
pub const MAX_VARIABLE_BYTES: u64 = 128 << 20;

/// A fully linked module, with one copy of its program-scope variables.
#[derive(Clone)]
pub struct Program {
    module: Arc<Module>,
    variables: Variables,
}

impl Program {
    /// This does no work yet.
    pub fn new(module: Arc<Module>) -> Self {
        Self { module, variables: Variables::default() }
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    pub fn kernel(&self, index: usize, settings: Settings) -> Kernel {
        Kernel::sharing(self.module.clone(), self.variables.clone(), index, settings)
    }

    #[doc(hidden)]
    pub fn checked_kernel(&self, index: usize, settings: Settings) -> CheckedKernel {
        CheckedKernel::sharing(self.module.clone(), self.variables.clone(), index, settings)
    }

    /// The total size of its program-scope variables.
    pub fn variable_bytes(&self) -> u64 {
        let variables = self.module.globals.values().filter(|global| global.space == Space::Global);
        variables.fold(0, |total, global| total.saturating_add(global.bytes))
    }
}

/// The memory of a program that has variables, from its first launch on.
#[derive(Clone, Default)]
pub(crate) struct Variables(Arc<Mutex<Option<Arc<Aligned>>>>);

impl Variables {
    /// The memory for a kernel's data: the program's, or a new copy if it is all constant.
    pub fn memory(&self, module: &Module, layout: &Layout) -> Result<Arc<Aligned>, Error> {
        if !layout.shares_data {
            return Ok(layout.data(module)?.into());
        }
        match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(memory) => Ok(memory.clone()),
            none => Ok(none.insert(layout.data(module)?.into()).clone()),
        }
    }
}
