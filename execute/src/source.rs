//! A kernel before it has any code, and the way from there to code: the store, or else the compiler.

use std::cell::RefCell;
use std::io::{ErrorKind, Write};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use davit_abi::{NdRange, Needs};
use davit_compile::backend::MachineCode;
use davit_compile::layout::Layout;
use davit_compile::{Assumptions, Checks, Compiler, Observer, Options, Plan};
use davit_ir::debug::Level;
use davit_ir::{Function, Kernel, Module};
use davit_system::debugger::Registration;
use davit_system::os::{Executable, heap_has_room};
use davit_target::Target;

use crate::code::Code;
use crate::remarks::Remarks;
use crate::variables::Variables;
use crate::{Error, Settings};

/// Code that is made faster than this is not worth a file.
const WORTH_STORING: Duration = Duration::from_millis(1);
/// If it is made faster than this, writing the file would add noticeably to its first launch, so that is done later.
const WORTH_WAITING: Duration = Duration::from_millis(8);

/// What is stored for a version.
#[derive(Clone, Copy, Debug)]
pub enum Record {
    Survey,
    Code(#[expect(dead_code, reason = "it is read as part of a key")] Plan),
    Remark(#[expect(dead_code, reason = "it is read as part of a key")] Plan),
    Winner,
}

#[derive(Clone, Copy)]
pub enum Listing {
    Ir,
    Assembly,
    Remarks,
}

pub struct Source {
    module: Arc<Module>,
    variables: Variables,
    index: usize,
    pub settings: Settings,
    layout: OnceLock<Layout>,
    /// Nanoseconds in unspecialised code since the last specialisation.
    pub spent: Arc<AtomicU64>,
    /// Keys, with what is yet to be stored under them.
    unsaved: Mutex<Vec<(Vec<u8>, Vec<u8>)>>,
}

impl Source {
    pub fn new(module: Arc<Module>, variables: Variables, index: usize, mut settings: Settings) -> Self {
        settings.options.vectorise &= module.debug.level != Level::Steps;
        // Stored code has no source map.
        settings.store.take_if(|_| module.debug.level != Level::None);
        Self {
            module,
            variables,
            index,
            settings,
            layout: OnceLock::new(),
            spent: Arc::default(),
            unsaved: Mutex::default(),
        }
    }

    #[inline]
    pub fn signature(&self) -> &Kernel {
        &self.module.kernels[self.index]
    }

    pub fn function(&self) -> &Function {
        &self.module.functions[self.signature().function]
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::sharing(&self.module, self.signature(), self.variables.layout(&self.module)))
    }

    pub fn sub_group_size(&self) -> Result<u16, Error> {
        Ok(Compiler::sub_group_size(&self.module, self.signature(), self.settings.options)?)
    }

    pub fn compiler<'a>(&'a self, assumptions: &'a Assumptions, observer: Observer<'a>) -> Result<Compiler<'a>, Error> {
        heap_has_room().then_some(()).ok_or(Error::OutOfMemory)?;
        Ok(Compiler::new(&self.module, self.signature(), self.settings.options, assumptions, observer)?)
    }

    /// Shows a stage on standard error, if the settings ask for it.
    pub fn dump(&self, stage: &str, text: &dyn Fn() -> String) {
        if self.settings.dump.split(',').any(|wanted| [stage, "all", "1"].contains(&wanted.trim())) {
            let heading = if stage == "plan" { String::new() } else { format!("{stage}\n") };
            // A closed standard error is no reason to fail a launch.
            let _ = writeln!(std::io::stderr(), "davit: {}: {heading}{}", self.signature().name, text());
        }
    }

    fn key(&self, assumptions: &Assumptions, record: Record) -> Vec<u8> {
        let Options { target, vectorise } = self.settings.options;
        format!("{} {:?} {vectorise} {assumptions:?} {record:?}", self.index, target.identity()).into_bytes()
    }

    pub fn load(&self, assumptions: &Assumptions, record: Record) -> Option<Vec<u8>> {
        self.settings.store.as_ref().filter(|_| self.settings.dump.is_empty())?.load(&self.key(assumptions, record))
    }

    /// What `took` little time to make waits for [`Self::flush`].
    pub fn save(&self, assumptions: &Assumptions, record: Record, took: Duration, bytes: impl FnOnce() -> Vec<u8>) {
        if self.settings.store.is_some() && took >= WORTH_STORING {
            let entry = (self.key(assumptions, record), bytes());
            self.unsaved().push(entry);
            (took >= WORTH_WAITING).then(|| self.flush());
        }
    }

    fn unsaved(&self) -> MutexGuard<'_, Vec<(Vec<u8>, Vec<u8>)>> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_unsaved(&self) -> bool {
        !self.unsaved().is_empty()
    }

    pub fn flush(&self) {
        let entries = std::mem::take(&mut *self.unsaved());
        if let Some(store) = &self.settings.store {
            entries.iter().for_each(|(key, bytes)| store.save(key, bytes));
        }
    }

    pub fn install(&self, machine: &MachineCode, needs: Needs, assumptions: &Assumptions) -> Result<Code, Error> {
        let refusal = |error: std::io::Error| match error.kind() {
            ErrorKind::OutOfMemory => Error::OutOfMemory,
            _ => Error::NotExecutable(error.to_string()),
        };
        let executable = Executable::new(&machine.bytes, &machine.routines).map_err(refusal)?;
        Ok(Code {
            constants: self.variables.memory(&self.module, self.layout())?,
            _symbols: davit_debug::symbol_file(self.describe(machine, &executable)).map(Registration::new),
            machine: executable,
            stack_bytes: machine.stack_bytes,
            flushes_denormals: self.signature().flushes_denormals,
            needs,
            align: self.layout().align.max(needs.frame_align),
            assumptions: assumptions.clone(),
            spent: (!assumptions.is_specialised).then(|| self.spent.clone()),
            usage: Default::default(),
        })
    }

    pub fn describe<'a>(&'a self, machine: &'a MachineCode, at: &Executable) -> davit_debug::Code<'a> {
        let (MachineCode { bytes, routines, source_map, .. }, module) = (machine, &*self.module);
        let (architecture, address) = (self.settings.options.target.architecture, at.start() as u64);
        davit_debug::Code { architecture, address, bytes, routines, source_map, module }
    }

    /// Compiles the kernel again, only to hear what is said.
    pub fn chief_remark(&self, assumptions: &Assumptions, plan: Plan) -> Result<String, Error> {
        if let Some(stored) = self.load(assumptions, Record::Remark(plan)) {
            return Ok(String::from_utf8_lossy(&stored).into());
        }
        let remarks = Remarks::default();
        let hear = |heard| remarks.hear(heard);
        let compiler = self.compiler(assumptions, Observer { listener: Some(&hear), ..Observer::NONE })?;
        compiler.explain(&compiler.survey(), plan);
        compiler.machine_code(plan, self.layout())?;
        let chief = remarks.chief(&self.module, self.function());
        self.save(assumptions, Record::Remark(plan), WORTH_WAITING, || chief.clone().into());
        Ok(chief)
    }

    /// The kernel as text, compiled for a large launch in one dimension whose buffers do not overlap.
    pub fn listing(&self, form: Listing, target: Target) -> Result<String, Error> {
        let (assumptions, assembly) =
            (Assumptions { checks: Checks::USUAL, ..Assumptions::default() }, RefCell::default());
        let show = |stage: &str, text: &dyn Fn() -> String| match stage {
            "asm" => String::push_str(&mut assembly.borrow_mut(), &text()),
            _ => self.dump(stage, text),
        };
        let options = Options { target, ..self.settings.options };
        let remarks = Remarks::default();
        let observer = Observer { viewer: &show, listener: Some(&|heard| remarks.hear(heard)) };
        let compiler = Compiler::new(&self.module, self.signature(), options, &assumptions, observer)?;
        if let Listing::Ir = form {
            return Ok(compiler.optimised().to_string());
        }
        let local = self.signature().required_group_size;
        let [x, y, z] = local.unwrap_or([256, 1, 1]);
        let dimensions = if [y, z] == [1, 1] { 1 } else { 3 };
        let range = NdRange { dimensions, offset: [0; 3], global: [x << 12, y, z], local };
        let survey = compiler.survey();
        let (plan, _) = survey.plan(&range, 1);
        compiler.explain(&survey, plan);
        compiler.machine_code(plan, self.layout())?;
        Ok(if let Listing::Remarks = form { remarks.all(&self.module, self.function()) } else { assembly.take() })
    }
}
