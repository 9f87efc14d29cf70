//! Programs. Where a method takes devices, none means all of the program's.

mod binary;
mod build;
mod cache;
mod sources;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use davit_frontend::spirv::{ConstantError, Il};
use davit_frontend::{self as frontend, OptionSet};
use davit_system::os;
use opencl_sys::*;

use crate::kernel::Executable;
use crate::object::lock;
use crate::{Context, Device, Error, Header, Info, Result};
use binary::Binary;
use build::{Build, Input};

/// The most memory that dividing a module into instructions takes, for each of its bytes.
const IL_MEMORY_PER_BYTE: usize = 20;

#[repr(C)]
pub struct Program {
    header: Header,
    origin: Origin,
    devices: Vec<Arc<Device>>,
    /// One for each device.
    builds: Mutex<Vec<Build>>,
    kernels: AtomicUsize,
    context: Arc<Context>,
}
object!(Program, "program", CL_INVALID_PROGRAM);

enum Origin {
    Source(Vec<u8>),
    /// As it was given, and with its specialisation constants set.
    Il(Vec<u8>, Mutex<Arc<Il>>),
    /// One for each device.
    Binaries(Vec<Arc<Binary>>),
    Link,
}

/// A kernel's hold on its program, which cannot be built again meanwhile.
pub(crate) struct Attachment(pub Arc<Program>);

impl Attachment {
    pub fn new(program: &Arc<Program>) -> Self {
        program.kernels.fetch_add(1, Relaxed);
        Self(program.clone())
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.kernels.fetch_sub(1, Relaxed);
    }
}

impl Program {
    fn assemble(context: &Arc<Context>, origin: Origin, devices: &[Arc<Device>], builds: Vec<Build>) -> Arc<Self> {
        let (header, kernels, context) = (Header::default(), AtomicUsize::new(0), context.clone());
        Arc::new(Self { header, origin, devices: devices.into(), builds: builds.into(), kernels, context })
    }

    pub fn from_source(context: &Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        let builds = vec![Build::unbuilt(None); context.devices().len()];
        Self::assemble(context, Origin::Source(source), context.devices(), builds)
    }

    /// Whether a file starts as SPIR-V does.
    pub fn is_meant_as_il(bytes: &[u8]) -> bool {
        Il::is_meant(bytes)
    }

    /// The bytes are a SPIR-V module.
    pub fn from_il(context: &Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "il is null or empty");
        let has_room = os::has_room_for(IL_MEMORY_PER_BYTE.saturating_mul(bytes.len()));
        ensure!(has_room, CL_OUT_OF_HOST_MEMORY, "the process's memory limit leaves too little for the module");
        let il = Il::parse(bytes).map_err(|reason| error!(CL_INVALID_VALUE, "{reason}"))?;
        let builds = vec![Build::unbuilt(None); context.devices().len()];
        Ok(Self::assemble(context, Origin::Il(bytes.into(), Arc::new(il).into()), context.devices(), builds))
    }

    /// Sets a specialisation constant for later builds. A null value is `None`.
    pub fn specialise(&self, id: u32, value: Option<&[u8]>) -> Result<()> {
        let Origin::Il(_, il) = &self.origin else {
            return Err(error!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V"));
        };
        let value = value.ok_or_else(|| error!(CL_INVALID_VALUE, "spec_value is null"))?;
        Arc::make_mut(&mut lock(il)).specialise(id, value).map_err(|reason| {
            error!(if reason == ConstantError::Unknown { CL_INVALID_SPEC_ID } else { CL_INVALID_VALUE }, "{reason}")
        })
    }

    /// There is a binary for each device. `on_status` gets each one's error code.
    pub fn from_binaries(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        binaries: &[&[u8]],
        mut on_status: impl FnMut(i32),
    ) -> Result<Arc<Self>> {
        ensure!(!devices.is_empty() && devices.len() == binaries.len(), CL_INVALID_VALUE, "each device needs a binary");
        devices.iter().try_for_each(|device| context.check_device(device))?;
        let decoded: Vec<_> = binaries.iter().map(|bytes| Binary::decode(bytes).map(Arc::new)).collect();
        for binary in &decoded {
            on_status(binary.as_ref().map_or_else(Error::code, |_| CL_SUCCESS));
        }
        let binaries = decoded.into_iter().collect::<Result<Vec<_>>>()?;
        let builds = binaries.iter().map(|binary| Build::unbuilt(Some(binary.clone()))).collect();
        Ok(Self::assemble(context, Origin::Binaries(binaries), devices, builds))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn index_of(&self, device: &Device) -> Result<usize> {
        let index = device.lineage_in(&self.devices).next();
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// A sub-device that has no build of its own uses its nearest ancestor's.
    fn build_for(&self, device: &Device) -> Result<Build> {
        let builds = lock(&self.builds);
        let exists = |&index: &usize| builds[index].status != CL_BUILD_NONE || builds[index].binary.is_some();
        let index = device.lineage_in(&self.devices).find(exists).map_or_else(|| self.index_of(device), Ok)?;
        Ok(builds[index].clone())
    }

    fn all_builds(&self) -> impl Iterator<Item = Build> {
        self.devices.iter().flat_map(|device| self.build_for(device))
    }

    pub(crate) fn device_count(&self) -> usize {
        self.devices.len()
    }

    fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    pub fn build<'a>(&self, devices: &[Arc<Device>], options: impl Into<Option<&'a str>>) -> Result<()> {
        let options = options.into();
        match &self.origin {
            Origin::Source(source) => self.run(OptionSet::Build, devices, options, |_| Input::Source(source, &[])),
            Origin::Il(_, il) => self.run_il(OptionSet::Build, devices, options, il),
            Origin::Binaries(binaries) => {
                self.run(OptionSet::Build, devices, options, |index| Input::Units(binaries[index].units.clone()))
            }
            Origin::Link => Err(error!(CL_INVALID_OPERATION, "a program made by linking cannot be built")),
        }
    }

    /// Each header is a name for `#include`, and a program that holds its source.
    pub fn compile(&self, devices: &[Arc<Device>], options: &str, headers: &[(String, Arc<Self>)]) -> Result<()> {
        if let Origin::Il(_, il) = &self.origin {
            return self.run_il(OptionSet::Compile, devices, Some(options), il);
        }
        let no_source = |what| error!(CL_INVALID_OPERATION, "{what} was not made from source");
        let source = self.source().ok_or_else(|| no_source("the program"))?;
        let mut embedded = Vec::new();
        for (name, header) in headers {
            self.context.check_same(&header.context, "a program in input_headers")?;
            embedded.push(frontend::Header { name, source: header.source().ok_or_else(|| no_source("a header"))? });
        }
        self.run(OptionSet::Compile, devices, Some(options), |_| Input::Source(source, &embedded))
    }

    /// The program is made even when linking fails, for the sake of its log. The inner result tells which happened.
    pub fn link(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        options: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "input_programs is empty");
        inputs.iter().try_for_each(|input| context.check_same(&input.context, "a program in input_programs"))?;
        let devices = if devices.is_empty() { context.devices() } else { devices };
        devices.iter().try_for_each(|device| context.check_device(device))?;
        let (mut builds, mut outcome) = (Vec::new(), Ok(()));
        for device in devices {
            let parts: Vec<_> = inputs.iter().filter_map(|input| input.linkable(device)).collect();
            if parts.is_empty() {
                builds.push(Build::unbuilt(None));
                continue;
            }
            ensure!(
                parts.len() == inputs.len(),
                CL_INVALID_OPERATION,
                "an input is not a compiled object or a library"
            );
            let input = Input::Units(parts.iter().flat_map(|part| &part.units).cloned().collect());
            let (build, result) = Build::run(OptionSet::Link, &input, Some(options));
            builds.push(build);
            match result {
                Err(error) if error.code() != CL_LINK_PROGRAM_FAILURE => return Err(error),
                result => outcome = outcome.and(result),
            }
        }
        let has_linked = builds.iter().any(|build| build.status != CL_BUILD_NONE);
        ensure!(has_linked, CL_INVALID_OPERATION, "no input is a compiled object or a library");
        Ok((Self::assemble(context, Origin::Link, devices, builds), outcome))
    }

    fn linkable(&self, device: &Device) -> Option<Arc<Binary>> {
        let build = self.build_for(device).ok().filter(|build| build.status != CL_BUILD_IN_PROGRESS)?;
        build.binary.filter(|binary| binary.kind != CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    }

    fn run_il(
        &self,
        step: OptionSet,
        devices: &[Arc<Device>],
        options: Option<&str>,
        il: &Mutex<Arc<Il>>,
    ) -> Result<()> {
        let il = lock(il).clone();
        self.run(step, devices, options, |_| Input::Il(&il))
    }

    pub fn is_il(&self) -> bool {
        matches!(self.origin, Origin::Il(..))
    }

    fn run<'a>(
        &self,
        step: OptionSet,
        devices: &[Arc<Device>],
        options: Option<&str>,
        input: impl Fn(usize) -> Input<'a>,
    ) -> Result<()> {
        let indices: Vec<usize> = match devices {
            [] => (0..self.devices.len()).collect(),
            _ => devices.iter().map(|device| self.index_of(device)).collect::<Result<_>>()?,
        };
        self.begin(&indices)?;
        let (mut shared, mut outcome) = (None::<Build>, Ok(()));
        for index in indices {
            let mut build = shared.take().unwrap_or_else(|| {
                let (build, result) = Build::run(step, &input(index), options);
                outcome = std::mem::replace(&mut outcome, Ok(())).and(result);
                build
            });
            if let Origin::Binaries(binaries) = &self.origin {
                build.binary.get_or_insert_with(|| binaries[index].clone());
            } else if build.variable_bytes == 0 {
                // The devices are one processor, so one build serves them all, unless each needs its own variables.
                shared = Some(build.clone());
            }
            lock(&self.builds)[index] = build;
        }
        outcome
    }

    fn begin(&self, indices: &[usize]) -> Result<()> {
        let mut builds = lock(&self.builds);
        ensure!(self.kernels.load(Relaxed) == 0, CL_INVALID_OPERATION, "the program still has kernel objects");
        let is_busy = indices.iter().any(|&index| builds[index].status == CL_BUILD_IN_PROGRESS);
        ensure!(!is_busy, CL_INVALID_OPERATION, "the program is already being built");
        for &index in indices {
            (builds[index].status, builds[index].executable) = (CL_BUILD_IN_PROGRESS, None);
        }
        Ok(())
    }

    /// The kernels on each device that has an executable, of which there is at least one.
    pub(crate) fn executables(&self) -> Result<Vec<Option<Executable>>> {
        let executables: Vec<_> = self.all_builds().map(|build| build.executable).collect();
        let is_built = executables.iter().any(Option::is_some);
        ensure!(is_built, CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built into an executable");
        Ok(executables)
    }

    pub(crate) fn keeps_argument_info(&self) -> bool {
        lock(&self.builds).iter().all(|build| build.keeps_argument_info)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let executable = self.executables()?.into_iter().flatten().next().unwrap_or_default();
        let names = executable.iter().map(|entry| &entry.signature().name);
        Ok(names.filter(|name| !name.starts_with(davit_ir::abi::BLOCK_MARK)).cloned().collect())
    }

    /// The binary for each device, which is empty where there is none.
    pub fn binaries(&self) -> Vec<Vec<u8>> {
        self.all_builds().map(|build| build.binary.as_deref().map(Binary::encode).unwrap_or_default()).collect()
    }

    pub fn log(&self, device: &Device) -> Result<String> {
        Ok(self.build_for(device)?.log)
    }

    /// Answers all but `CL_PROGRAM_BINARIES`, for which there is [`Self::binaries`].
    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => self.header.references().into(),
            CL_PROGRAM_CONTEXT => self.context().into(),
            CL_PROGRAM_NUM_DEVICES => (self.devices.len() as u32).into(),
            CL_PROGRAM_DEVICES => Info::list(&self.devices),
            CL_PROGRAM_SOURCE => Info::text(self.source().unwrap_or_default()),
            CL_PROGRAM_IL if let Origin::Il(bytes, _) = &self.origin => Info::raw(bytes),
            CL_PROGRAM_IL => Info::default(),
            CL_PROGRAM_BINARY_SIZES => Info::list(self.binaries().iter().map(Vec::len)),
            CL_PROGRAM_NUM_KERNELS => self.kernel_names()?.len().into(),
            CL_PROGRAM_KERNEL_NAMES => self.kernel_names()?.join(";").as_str().into(),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                self.executables().map(|_| false)?.into()
            }
            _ => return Err(Error::unknown_query(name)),
        })
    }

    pub fn build_info(&self, device: &Device, name: u32) -> Result<Info> {
        let build = self.build_for(device)?;
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => build.status.into(),
            CL_PROGRAM_BUILD_OPTIONS => build.options.as_str().into(),
            CL_PROGRAM_BUILD_LOG => build.log.as_str().into(),
            CL_PROGRAM_BINARY_TYPE => build.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |it| it.kind).into(),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => build.variable_bytes.into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
