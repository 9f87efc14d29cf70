//! What the kernels of a built program share.

use std::sync::Arc;

use davit_ir::{Module, Space};

use crate::variables::Variables;
use crate::{CheckedKernel, Kernel, Settings};

/// A fully linked module, with one copy of its constants and program-scope variables.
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

    pub fn checked_kernel(&self, index: usize, settings: Settings) -> CheckedKernel {
        CheckedKernel::sharing(self.module.clone(), self.variables.clone(), index, settings)
    }

    /// The total size of its program-scope variables.
    pub fn variable_bytes(&self) -> u64 {
        let variables = self.module.globals.values().filter(|global| global.space == Space::Global);
        variables.fold(0, |total, global| total.saturating_add(global.bytes))
    }
}
