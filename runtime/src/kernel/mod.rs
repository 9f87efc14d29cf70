//! Kernel objects and their arguments.

mod ahead;
mod blocks;
mod check;
mod estimate;
mod indirect;
mod info;
mod perf;
mod planned;
mod run;
mod specialise;
mod sub_groups;
mod suggestion;

use std::sync::{Arc, Mutex, OnceLock, Weak};

use davit_execute::{Argument, CheckedKernel, Listing, NewCode, Settings};
use davit_ir::abi::BLOCK_MARK;
use davit_ir::{ImageAccess, Module, Param, ParamKind, ParamObject, Space};
use davit_system::cpu;
use davit_target::Target;
use opencl_sys::*;
use smallvec::SmallVec;

use crate::environment::environment;
use crate::object::lock;
use crate::program::Attachment;
use crate::tally::Row;
use crate::{Context, Header, Memory, Program, Queue, Result, Sampler};
use estimate::Estimate;
use indirect::Indirect;
pub use indirect::PointerKind;
use planned::Planned;
pub(crate) use run::Run;
use suggestion::Suggestion;

pub(crate) type Executable = Arc<[Arc<Entry>]>;

/// A kernel of an executable. The kernel objects made from it share its code.
pub(crate) struct Entry {
    module: Arc<Module>,
    index: usize,
    code: davit_execute::Kernel,
    /// In checked mode, this is what runs.
    checked: Option<Box<CheckedKernel>>,
    estimate: OnceLock<Estimate>,
    /// Where its launches are counted, once it has code and if anyone is counting.
    row: OnceLock<&'static Row>,
}

impl Entry {
    pub fn new(program: &davit_execute::Program, index: usize, settings: Settings) -> Self {
        let checked = environment().check.then(|| program.checked_kernel(index, settings.clone()).into());
        let (module, code) = (program.module().clone(), program.kernel(index, settings));
        Self { module, index, code, checked, estimate: OnceLock::new(), row: OnceLock::new() }
    }

    fn note_code(&self, code: NewCode) {
        let name = &self.signature().name;
        if let Some(tally) = environment().tally {
            let row = self.row.get_or_init(|| tally.row(name));
            row.note_code(code.width, code.took);
            tally.note_remark(row, code.remark);
        }
        if environment().perf_map {
            // A profiler's needs are no reason to fail a launch.
            let _ = perf::add(name, &code);
        }
    }

    pub fn signature(&self) -> &davit_ir::Kernel {
        &self.module.kernels[self.index]
    }

    fn local_bytes(&self, arguments: &[Option<Value>]) -> u64 {
        arguments.iter().fold(self.code.local_bytes(), |total, value| match value {
            Some(Value::Plain(Argument::Local(bytes))) => total.saturating_add(*bytes),
            _ => total,
        })
    }
}

#[derive(Clone)]
enum Value {
    Bytes(SmallVec<[u8; 32]>),
    Plain(Argument<'static>),
    /// The specification forbids a kernel to keep its arguments alive.
    Memory(Weak<Memory>, Argument<'static>),
}

impl Value {
    fn argument(&self) -> Argument<'_> {
        match self {
            Self::Bytes(bytes) => Argument::Bytes(bytes),
            Self::Plain(argument) | Self::Memory(_, argument) => *argument,
        }
    }

    fn has_object(&self) -> bool {
        matches!(self, Self::Memory(..) | Self::Plain(Argument::Shared { allocation: Some(_), .. }))
    }
}

/// What the application has set for a kernel's next launch.
#[derive(Clone)]
struct Arguments {
    values: Vec<Option<Value>>,
    indirect: Option<Indirect>,
    last: Option<Arc<Planned>>,
}

/// Which of a kernel's `set_` methods an argument takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    /// This many of them.
    Bytes(usize),
    Local,
    Memory,
    Sampler,
    Queue,
}

/// It is aligned so that two threads with one each share no cache line.
#[repr(C, align(128))]
pub struct Kernel {
    header: Header,
    /// One for each of the program's devices, where it is built. All have the signature of `first`.
    entries: Vec<Option<Arc<Entry>>>,
    first: Arc<Entry>,
    arguments: Mutex<Arguments>,
    suggestion: Suggestion,
    program: Attachment,
}
object!(Kernel, "kernel", CL_INVALID_KERNEL);

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        ensure!(!name.starts_with(BLOCK_MARK), CL_INVALID_KERNEL_NAME, "the program has no kernel named '{name}'");
        Self::named(program, name)
    }

    fn named(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let attachment = Attachment::new(program);
        let executables = program.executables()?;
        let find = |all: &Option<Executable>| all.as_ref()?.iter().find(|it| it.signature().name == name).cloned();
        let entries: Vec<_> = executables.iter().map(find).collect();
        let first = entries.iter().flatten().next().cloned();
        let first = first.ok_or_else(|| error!(CL_INVALID_KERNEL_NAME, "the program has no kernel named '{name}'"))?;
        let types = |entry: &Entry| -> Vec<_> {
            entry.signature().params.iter().map(|param| (param.kind, param.type_name.clone())).collect()
        };
        let agrees = |entry: &Arc<Entry>| Arc::ptr_eq(entry, &first) || types(entry) == types(&first);
        let is_uniform = executables.iter().zip(&entries).all(|(all, own)| all.is_none() || own.iter().any(agrees));
        ensure!(is_uniform, CL_INVALID_KERNEL_DEFINITION, "'{name}' is not the same on all the program's devices");
        let arguments =
            Mutex::new(Arguments { values: vec![None; first.signature().params.len()], indirect: None, last: None });
        let (header, suggestion) = Default::default();
        Ok(Arc::new(Self { header, entries, first, arguments, suggestion, program: attachment }))
    }

    /// Another kernel object, with the arguments that this one has now.
    pub fn duplicate(&self) -> Arc<Self> {
        Arc::new(Self {
            header: Header::default(),
            entries: self.entries.clone(),
            first: self.first.clone(),
            arguments: Mutex::new(Arguments { last: None, ..lock(&self.arguments).clone() }),
            suggestion: Suggestion::default(),
            program: Attachment::new(self.program()),
        })
    }

    fn program(&self) -> &Arc<Program> {
        &self.program.0
    }

    pub fn context(&self) -> &Arc<Context> {
        self.program().context()
    }

    /// The kernel as text, compiled for a large launch in one dimension whose buffers do not overlap.
    #[doc(hidden)]
    pub fn listing(&self, form: Listing, target: Option<Target>) -> Result<String> {
        let target = target.unwrap_or(environment().settings.options.target);
        Ok(cpu::with_default_floats(|| self.first.code.listing(form, target))?)
    }

    fn param(&self, index: usize) -> Result<&Param> {
        let davit_ir::Kernel { name, params, .. } = self.first.signature();
        let count = params.len();
        params.get(index).ok_or_else(|| error!(CL_INVALID_ARG_INDEX, "arg_index is {index}, but '{name}' has {count}"))
    }

    /// Names a valid argument, for a message.
    pub fn describe(&self, index: usize) -> String {
        let kernel = self.first.signature();
        let Param { name, type_name, .. } = &kernel.params[index];
        format!("argument {index} of '{}' ({type_name} {name})", kernel.name)
    }

    pub fn expects(&self, index: usize) -> Result<Expected> {
        let param = self.param(index)?;
        Ok(match param.kind {
            _ if param.object == Some(ParamObject::Queue) => Expected::Queue,
            ParamKind::Value { bytes } | ParamKind::Aggregate { bytes, .. } => Expected::Bytes(bytes as usize),
            ParamKind::Pointer(Space::Local) => Expected::Local,
            ParamKind::Pointer(_) | ParamKind::Image(..) => Expected::Memory,
            ParamKind::Sampler => Expected::Sampler,
        })
    }

    fn set(&self, index: usize, given: Expected, value: impl FnOnce() -> Result<Value>) -> Result<()> {
        match (self.expects(index)?, given) {
            (expected, _) if expected == given => {}
            (Expected::Bytes(size), Expected::Bytes(given)) => {
                return Err(error!(CL_INVALID_ARG_SIZE, "{} has {size} bytes, not {given}", self.describe(index)));
            }
            _ => return Err(error!(CL_INVALID_ARG_VALUE, "{} takes another kind of value", self.describe(index))),
        }
        let value = value()?;
        lock(&self.arguments).values[index] = Some(value);
        Ok(())
    }

    /// Sets a scalar, a vector or a struct.
    pub fn set_bytes(&self, index: usize, bytes: &[u8]) -> Result<()> {
        self.set(index, Expected::Bytes(bytes.len()), || Ok(Value::Bytes(bytes.into())))
    }

    /// Sets the size of a `local` pointer's memory, which may be zero.
    pub fn set_local(&self, index: usize, bytes: usize) -> Result<()> {
        self.set(index, Expected::Local, || Ok(Value::Plain(Argument::Local(bytes as u64))))
    }

    /// Sets a pointer into shared virtual memory, which is all of the host's. It may be null.
    pub fn set_shared(&self, index: usize, address: usize) -> Result<()> {
        self.set_pointer(index, address, &[Space::Global, Space::Constant], CL_INVALID_ARG_VALUE)
    }

    /// Sets a pointer into a buffer that has a device address.
    pub fn set_device_address(&self, index: usize, address: usize) -> Result<()> {
        self.set_pointer(index, address, &[Space::Global], CL_INVALID_ARG_INDEX)
    }

    fn set_pointer(&self, index: usize, address: usize, spaces: &[Space], code: i32) -> Result<()> {
        let Param { kind, object, .. } = self.param(index)?;
        let is_pointer = object.is_none() && matches!(kind, ParamKind::Pointer(space) if spaces.contains(space));
        ensure!(is_pointer, code, "{} is not a pointer to global memory", self.describe(index));
        self.set(index, Expected::Memory, || Ok(Value::Plain(Argument::Shared { address, allocation: None })))
    }

    pub fn set_sampler(&self, index: usize, sampler: &Sampler) -> Result<()> {
        self.context().check_same(sampler.context(), "the sampler")?;
        self.set(index, Expected::Sampler, || Ok(Value::Plain(Argument::Sampler(sampler.bits()))))
    }

    pub fn set_queue(&self, index: usize, queue: &Arc<Queue>) -> Result<()> {
        let is_valid = queue.is_on_device() && Arc::ptr_eq(queue.context(), self.context());
        ensure!(is_valid, CL_INVALID_DEVICE_QUEUE, "{} is not given an on-device queue", self.describe(index));
        self.set(index, Expected::Queue, || Ok(Value::Bytes(Arc::as_ptr(queue).addr().to_ne_bytes()[..].into())))
    }

    pub(crate) fn has_all_arguments(&self) -> bool {
        lock(&self.arguments).values.iter().all(Option::is_some)
    }

    /// Sets a buffer, which may be null, or an image or a pipe.
    pub fn set_memory(&self, index: usize, memory: Option<&Arc<Memory>>) -> Result<()> {
        self.set(index, Expected::Memory, || {
            let param = self.param(index)?;
            let Some(memory) = memory else {
                let is_pointer = matches!(param.kind, ParamKind::Pointer(_)) && param.object.is_none();
                ensure!(is_pointer, CL_INVALID_MEM_OBJECT, "{} may not be null", self.describe(index));
                return Ok(Value::Plain(Argument::Buffer { address: 0, bytes: 0 }));
            };
            self.context().check_same(memory.context(), "the memory object")?;
            Ok(Value::Memory(Arc::downgrade(memory), self.bind(index, param, memory)?))
        })
    }

    fn bind(&self, index: usize, param: &Param, memory: &Memory) -> Result<Argument<'static>> {
        let ParamKind::Image(kind, access) = param.kind else {
            if param.object.is_some() { memory.as_pipe().map(drop) } else { memory.check_buffer() }?;
            return Ok(Argument::Buffer { address: memory.address(), bytes: memory.bytes() });
        };
        let fits = memory.as_image()?.fits(kind);
        ensure!(fits, CL_INVALID_MEM_OBJECT, "{} is given another type of image", self.describe(index));
        let forbidden = match access {
            ImageAccess::ReadOnly => CL_MEM_WRITE_ONLY,
            ImageAccess::WriteOnly => CL_MEM_READ_ONLY,
            ImageAccess::ReadWrite => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
        };
        let is_allowed = memory.flags() & forbidden == 0;
        ensure!(is_allowed, CL_INVALID_ARG_VALUE, "the image's flags forbid its use as {}", self.describe(index));
        memory.descriptor().map(Argument::Image)
    }
}
