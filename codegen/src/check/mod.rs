//! Checked mode: a kernel that finds its own faults.
//!
//! [`instrument`] makes an ordinary kernel that calls the [`hooks`] of its thread's [`Monitor`]. What the monitors of
//! a launch find goes to its [`Watch`], and becomes reports when the last group has run.

mod fault;
mod hooks;
mod host_memory;
mod instrument;
mod monitor;
mod orderings;
mod printing;
mod protocol;
mod races;
mod report;
mod watch;

use std::sync::{Arc, Mutex, OnceLock};

use davit_ir::annotations::Position;
use davit_ir::{FunctionId, ImageAccess, Module, ParamKind, Space};
pub(crate) use monitor::Monitor;
use rustc_hash::FxHashSet;
pub(crate) use watch::Watch;

use crate::layout::Layout;
use crate::opt::alias::{Aliases, MemoryFacts};
use crate::opt::inline;
use crate::program::Variables;
use crate::{Argument, CodeStore, Error, Kernel, Launch, NdRange, NewCode, Settings, Target};
use instrument::{Instrumented, Object};
use printing::FormatReader;

/// As [`Kernel`], for a module with annotations. A launch with a fault ends in [`Error::Faults`].
pub struct CheckedKernel {
    module: Arc<Module>,
    variables: Variables,
    index: usize,
    settings: Settings,
    checked: OnceLock<Result<Arc<Checked>, Error>>,
}

struct Checked {
    code: Kernel,
    module: Arc<Module>,
    layout: Layout,
    objects: Vec<Object>,
    places: Vec<Option<Position>>,
    has_barrier: bool,
    /// The buffer arguments that the kernel may write. No other can be in a race.
    written: Vec<usize>,
    reported: Mutex<FxHashSet<Option<Position>>>,
}

impl CheckedKernel {
    pub fn new(module: Arc<Module>, index: usize, settings: Settings) -> Self {
        Self::sharing(module, Variables::default(), index, settings)
    }

    pub(crate) fn sharing(module: Arc<Module>, variables: Variables, index: usize, settings: Settings) -> Self {
        Self { module, variables, index, settings, checked: OnceLock::new() }
    }

    /// `permissions` says for each argument what its flags let a kernel do. With `shares_memory`, a pointer whose
    /// origin is unknown may lead to any of the process's memory. `tell` hears of new code.
    pub fn prepare(
        &self,
        range: &NdRange,
        (arguments, permissions): (&[Argument], &[ImageAccess]),
        shares_memory: bool,
        read_format: FormatReader,
        tell: &dyn Fn(NewCode),
    ) -> Result<Launch, Error> {
        let checked = self.checked.get_or_init(|| self.instrument().map(Arc::new)).clone()?;
        let with_port = [arguments, &[Argument::Local(size_of::<usize>() as u64)]].concat();
        // Groups are chosen as for one thread: they show more races, and the same ones on every machine.
        let launch = checked.code.prepare_and_tell(range, &with_port, 1, tell)?;
        // Only OpenCL C 1.x, with no sign of shared virtual memory, is held to its arguments.
        let is_open = shares_memory
            || checked.signature().allows_partial_groups
            || checked.layout.shares_data
            || arguments.iter().any(|argument| matches!(argument, Argument::Shared { .. }));
        launch.watched(|geometry, block, constants| {
            Watch::new(checked, geometry, (arguments, permissions), block, constants, is_open, read_format)
        })
    }

    fn instrument(&self) -> Result<Checked, Error> {
        let source = &self.module.kernels[self.index];
        let Instrumented { module, objects, places, has_barrier } = instrument::run(&self.module, source)?;
        let store = self.settings.store.clone().map(|store| Arc::new(Shelf { store, kernel: self.index }) as _);
        let (module, settings) = (Arc::new(module), Settings { vectorise: false, store, ..self.settings.clone() });
        let layout = Layout::new(&module, &module.kernels[0]);
        // Otherwise the pointers in its constants have tags that only this kernel understands.
        let variables = if layout.shares_data { self.variables.clone() } else { Variables::default() };
        Ok(Checked {
            code: Kernel::sharing(module.clone(), variables, 0, settings),
            layout,
            module,
            objects,
            places,
            has_barrier,
            written: written_buffers(&self.module, source, self.settings.target)?,
            reported: Mutex::default(),
        })
    }
}

impl Checked {
    fn signature(&self) -> &davit_ir::Kernel {
        &self.module.kernels[0]
    }
}

fn written_buffers(module: &Module, kernel: &davit_ir::Kernel, target: Target) -> Result<Vec<usize>, Error> {
    let unit = inline::run(module, kernel, target)?;
    let function = &unit.functions[FunctionId::from_u32(0)];
    let aliases =
        Aliases::new(function, MemoryFacts { is_kernel: true, distinct_buffers: true, callees: &unit.callees });
    let is_written = |&index: &usize| {
        kernel.params[index].kind == ParamKind::Pointer(Space::Global)
            && !aliases.is_read_only(&aliases.place(function, Space::Global, function.params()[index], None))
    };
    Ok((0..kernel.params.len()).filter(is_written).collect())
}

/// Keeps one kernel's checked code apart from all the program's other code.
struct Shelf {
    store: Arc<dyn CodeStore>,
    kernel: usize,
}

impl Shelf {
    fn key(&self, key: &[u8]) -> Vec<u8> {
        [format!("checked {} ", self.kernel).as_bytes(), key].concat()
    }
}

impl CodeStore for Shelf {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.store.load(&self.key(key))
    }

    fn save(&self, key: &[u8], code: &[u8]) {
        self.store.save(&self.key(key), code);
    }
}
