//! Compiling and linking, for one device.

use std::sync::Arc;
use std::time::Instant;

use davit_execute::{Program, Settings};
use davit_frontend::spirv::Il;
use davit_frontend::{self as frontend, Detail, Header, OptionSet, Options};
use davit_ir::Module;
use davit_system::{cpu, os};
use opencl_sys::*;

use super::binary::{Binary, Unit};
use super::cache::Cache;
use crate::environment::{Environment, environment};
use crate::kernel::{Entry, Executable};
use crate::{Error, Result};

/// A generous guess at the memory that the front end needs: this much, and so much for each byte of source.
const BASE_MEMORY: usize = 8 << 20;
const MEMORY_PER_BYTE: usize = 32;

pub(super) enum Input<'a> {
    Source(&'a [u8], &'a [Header<'a>]),
    Il(&'a Il),
    Units(Vec<Arc<Unit>>),
}

/// What a program is on one device.
#[derive(Clone)]
pub(super) struct Build {
    pub status: i32,
    pub options: String,
    pub log: String,
    /// Only a build from source that is given options must ask for this among them.
    pub keeps_argument_info: bool,
    pub binary: Option<Arc<Binary>>,
    pub executable: Option<Executable>,
    /// The size of the executable's program-scope variables.
    pub variable_bytes: u64,
}

impl Build {
    pub fn unbuilt(binary: Option<Arc<Binary>>) -> Self {
        let (options, log) = Default::default();
        Self {
            status: CL_BUILD_NONE,
            options,
            log,
            keeps_argument_info: true,
            binary,
            executable: None,
            variable_bytes: 0,
        }
    }

    /// Builds, compiles or links, as `step` says.
    pub fn run(step: OptionSet, input: &Input, options: Option<&str>) -> (Self, Result<()>) {
        let mut build = Self { options: options.unwrap_or_default().into(), ..Self::unbuilt(None) };
        let timer = environment().tally.map(|tally| (tally, Instant::now()));
        let result = cpu::with_default_floats(|| Error::catch(|| build.attempt(step, input)));
        timer.inspect(|(tally, started)| tally.note_build(started.elapsed()));
        build.keeps_argument_info |= options.is_none();
        build.status = if result.is_ok() { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR };
        if let Err(error) = &result
            && !build.log.contains("error")
        {
            build.log += &format!("error: {error}\n");
        }
        (build, result)
    }

    fn attempt(&mut self, step: OptionSet, input: &Input) -> Result<()> {
        let (bad_options, failure) = match step {
            OptionSet::Build => (CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE),
            OptionSet::Compile => (CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE),
            OptionSet::Link => (CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE),
        };
        let options = Options::parse(&self.options, step).map_err(|error| error!(bad_options, "{error}"))?;
        let has_room = os::has_room_for(BASE_MEMORY + MEMORY_PER_BYTE * input.bytes());
        ensure!(has_room, CL_OUT_OF_HOST_MEMORY, "the process's memory limit leaves too little for the compiler");
        let unit = match input {
            Input::Source(source, headers) => {
                let unit = self.accept(frontend::compile_as(source, headers, &options, detail()), failure)?;
                self.keeps_argument_info = unit.language.kernel_arg_info;
                unit
            }
            Input::Il(il) => self.accept(il.compile(&options, detail()), failure)?,
            Input::Units(units) => {
                let modules = units.iter().map(|unit| self.module_of(unit, failure)).collect::<Result<_>>()?;
                return self.link(modules, units.clone(), &options, failure);
            }
        };
        let frontend::Unit { module, preprocessed, .. } = unit;
        if step == OptionSet::Compile {
            self.keep(
                CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                vec![Arc::new(Unit { preprocessed, module: Some(module) })],
            );
            return Ok(());
        }
        self.link(vec![module], vec![Arc::new(Unit { preprocessed, module: None })], &options, failure)
    }

    fn link(&mut self, modules: Vec<Module>, units: Vec<Arc<Unit>>, options: &Options, failure: i32) -> Result<()> {
        let link = if options.creates_library() { davit_ir::link_library } else { davit_ir::link };
        let mut refuse = |error: &dyn std::fmt::Display| {
            self.log += &format!("error: {error}\n");
            error!(failure, "{error}")
        };
        let mut module = link(modules).map_err(|error| refuse(&error))?;
        davit_execute::check_limits(&module, environment().settings.options.target).map_err(|error| refuse(&error))?;
        if options.creates_library() {
            self.keep(CL_PROGRAM_BINARY_TYPE_LIBRARY, units);
        } else {
            super::sources::place(&mut module);
            let program = Program::new(module.into());
            self.variable_bytes = program.variable_bytes();
            self.executable = Some(executable(&program, self.keep(CL_PROGRAM_BINARY_TYPE_EXECUTABLE, units)));
        }
        Ok(())
    }

    fn module_of(&mut self, unit: &Unit, failure: i32) -> Result<Module> {
        match &unit.module {
            Some(module) => Ok(module.clone()),
            None => Ok(self.accept(frontend::recompile_as(&unit.preprocessed, detail()), failure)?.module),
        }
    }

    fn accept(&mut self, output: frontend::Output, failure: i32) -> Result<frontend::Unit> {
        self.log += &output.log;
        let first_error = || output.log.lines().find(|line| line.contains("error")).unwrap_or_default();
        output.unit.ok_or_else(|| error!(failure, "the program does not compile: {}", first_error()))
    }

    fn keep(&mut self, kind: u32, units: Vec<Arc<Unit>>) -> Arc<Binary> {
        self.binary.insert(Arc::new(Binary { kind, units })).clone()
    }
}

impl Input<'_> {
    fn bytes(&self) -> usize {
        match self {
            Self::Source(source, _) => source.len(),
            Self::Il(il) => il.bytes(),
            Self::Units(units) => units.iter().map(|unit| unit.preprocessed.len()).sum(),
        }
    }
}

fn detail() -> Detail {
    match environment() {
        Environment { check: true, .. } => Detail::Annotated,
        Environment { debug: true, .. } => Detail::Steps,
        Environment { perf_map: true, .. } => Detail::Lines,
        _ => Detail::Plain,
    }
}

fn executable(program: &Program, binary: Arc<Binary>) -> Executable {
    let store = environment().cache.as_deref().map(|root| Arc::new(Cache::new(root, binary)) as _);
    let settings = Settings { store, ..environment().settings.clone() };
    (0..program.module().kernels.len()).map(|index| Arc::new(Entry::new(program, index, settings.clone()))).collect()
}
