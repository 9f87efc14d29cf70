//! An instrumented kernel, and what its reports need to know of it.

use std::sync::{Arc, Mutex};

use davit_compile::analysis::alias::{Aliases, MemoryFacts};
use davit_compile::layout::Layout;
use davit_compile::opt::inline;
use davit_compile::{Compiler, Error, Options};
use davit_ir::annotations::Position;
use davit_ir::{FunctionId, Kernel, Module, ParamKind, Space};
use davit_target::Target;
use rustc_hash::FxHashSet;

use crate::instrument::{self, Instrumented, Object};

pub struct Checked {
    /// Its only kernel takes one more argument: local memory for a pointer to the monitor.
    pub module: Arc<Module>,
    pub layout: Layout,
    pub(crate) objects: Vec<Object>,
    pub(crate) places: Vec<Option<Position>>,
    pub(crate) has_barrier: bool,
    /// The buffer arguments that the kernel may write. No other can be in a race.
    pub(crate) written: Vec<usize>,
    /// Each with whether its report was suppressed.
    pub(crate) reported: Mutex<FxHashSet<(Option<Position>, bool)>>,
}

impl Checked {
    /// `source` has annotations.
    pub fn new(source: &Module, kernel: &Kernel, options: Options) -> Result<Self, Error> {
        let (Instrumented { mut module, objects, places, has_barrier }, target) =
            (instrument::run(source, kernel)?, options.target);
        let size = Compiler::sub_group_size(source, kernel, options)?;
        module.functions[module.kernels[0].function].required_sub_groups.size = Some(size);
        let (layout, written) = (Layout::new(&module, &module.kernels[0]), written_buffers(source, kernel, target)?);
        Ok(Self { module: module.into(), layout, objects, places, has_barrier, written, reported: Mutex::default() })
    }

    pub fn signature(&self) -> &Kernel {
        &self.module.kernels[0]
    }
}

fn written_buffers(module: &Module, kernel: &Kernel, target: Target) -> Result<Vec<usize>, Error> {
    let unit = inline::run(module, kernel, target)?;
    let function = &unit.functions[FunctionId::from_u32(0)];
    let aliases = Aliases::new(
        function,
        MemoryFacts { is_kernel: true, own_params: u32::MAX, distinct_buffers: true, callees: &unit.callees },
    );
    let is_written = |&index: &usize| {
        kernel.params[index].kind == ParamKind::Pointer(Space::Global)
            && !aliases.is_read_only(&aliases.place(function, Space::Global, function.params()[index], None))
    };
    Ok((0..kernel.params.len()).filter(is_written).collect())
}
