//! A kernel, whose machine code is made when a launch first needs it.

use std::sync::Arc;

use davit_ir::Module;

use crate::{Argument, Error, Launch, NdRange, Settings};

pub struct Kernel {}

impl Kernel {
    /// The kernel at `index` in a fully linked module. This does no work yet.
    pub fn new(_module: Arc<Module>, _index: usize, _settings: Settings) -> Self {
        Self {}
    }

    /// The local memory that the kernel declares itself.
    pub fn local_bytes(&self) -> u64 {
        0
    }

    /// One work-item's private memory, before optimisation.
    pub fn private_bytes(&self) -> u64 {
        0
    }

    /// Local sizes that are a multiple of this run fastest.
    pub fn preferred_multiple(&self) -> u64 {
        16
    }

    /// Chooses the groups and the code for a valid launch, and compiles the code if it is new.
    pub fn prepare(&self, _range: &NdRange, _arguments: &[Argument], _threads: usize) -> Result<Launch, Error> {
        Err(Error::Internal("no back end".into()))
    }
}
