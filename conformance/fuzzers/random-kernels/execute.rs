//! The ways to run a case.

use std::sync::Arc;
use std::{env, fmt};

use bytemuck::bytes_of;
use davit_conformance::opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use davit_conformance::opencl3::types::CL_BLOCKING;
use davit_conformance::{Arg, Program, Range, context, is_in_bochs, queue};
use davit_execute::{Kernel, NdRange, Options, Printer, Settings};
use davit_ir::Module;
use davit_ir::interpret::{self, Grid, Interpreter};
use davit_system::cpu::host_target;
use davit_target::x86::{self, Isa};
use davit_target::{Costs, Operation, Target};

use crate::case::{self, Case, Contents, Launch, Pointer, Value};
use crate::mapping::Mapping;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub const TARGETS: [(&str, Option<Isa>, bool); 6] = [
    ("best", None, false),
    ("avx2", Some(Isa::Avx2), false),
    ("sse2", Some(Isa::Sse2), false),
    ("sse4.1", Some(Isa::Sse41), false),
    ("avx", Some(Isa::Avx), false),
    ("avx2-cranelift", Some(Isa::Avx2), true),
];

/// These follow [`TARGETS`], and run only where they are asked for. Each has a processor and the size of its vectors.
pub const AVX512_TARGETS: [(&str, &str, u32); 4] = [
    ("avx512", "sapphirerapids", 64),
    ("avx512-skylake", "skylake-avx512", 64),
    ("avx512-zen", "znver5", 64),
    ("avx512-256", "icelake-server", 32),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Scalar,
    Vector,
    Specialised,
    /// With costs that make even gathers cheap, so that nearly all that can be vectorised is.
    Eager,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Straight through the compiler, for one of [`TARGETS`] or [`AVX512_TARGETS`].
    Compiled(usize, Form),
    /// Through the ICD loader.
    Driver,
}

impl Way {
    pub fn compiled(with_avx512: bool) -> impl Iterator<Item = Self> {
        let targets = TARGETS.len() + if with_avx512 { AVX512_TARGETS.len() } else { 0 };
        let forms = [Form::Scalar, Form::Vector, Form::Specialised, Form::Eager].into_iter();
        forms.flat_map(move |form| (0..targets).map(move |target| Self::Compiled(target, form)))
    }

    pub fn has_fma(self) -> bool {
        matches!(self, Self::Compiled(index, _) if target(index).has_fma())
    }

    /// A host's features cap the targets, so two may be one.
    pub fn is_same_as(self, other: Self) -> bool {
        matches!((self, other), (Self::Compiled(a, x), Self::Compiled(b, y)) if x == y && target(a) == target(b))
    }

    pub fn run(self, module: &Arc<Module>, case: &Case) -> Outcome<Contents> {
        match self {
            Self::Compiled(index, Form::Eager) => run_compiled(module, case, eager(target(index)), Form::Eager),
            Self::Compiled(index, form) => run_compiled(module, case, target(index), form),
            Self::Driver => run_on_driver(case),
        }
    }
}

impl fmt::Display for Way {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Compiled(target, form) => {
                let mut names = TARGETS.map(|it| it.0).into_iter().chain(AVX512_TARGETS.map(|it| it.0));
                write!(out, "{}/{}", names.nth(*target).unwrap_or_default(), format!("{form:?}").to_lowercase())
            }
            Self::Driver => out.write_str("driver"),
        }
    }
}

pub fn has_avx512() -> bool {
    host_target(Some(Isa::Avx512), false).vector_bytes == 64
}

fn target(index: usize) -> Target {
    if let Some(&(_, isa, force_cranelift)) = TARGETS.get(index) {
        return host_target(isa, force_cranelift);
    }
    let ((_, name, vector_bytes), host) =
        (AVX512_TARGETS[index - TARGETS.len()], host_target(Some(Isa::Avx512), false));
    let named = x86::level(name).filter(|named| named.features.is_subset(host.features));
    let target = Target { vector_bytes, ..named.unwrap_or(host) };
    let without = Target { operations: target.operations.without(Operation::UnsignedConversion), ..target };
    if is_in_bochs() { without } else { target }
}

fn eager(target: Target) -> Target {
    let free = Costs { strided_lane: 0.0, gathered_lane: 0.0, masked_lane: 0.0, lane_turn: 0.0, ..*target.costs };
    let costs = Costs { masked_access: 0.0, row_load: 0.0, shuffle: 0.0, divergent_branch: 0.0, latency: 0.0, ..free };
    Target { costs: Box::leak(costs.into()), ..target }
}

/// The unoptimised IR.
pub fn translate(case: &Case) -> Outcome<Module> {
    let options = davit_frontend::Options::parse(&case.options, davit_frontend::OptionSet::Build)?;
    let output = davit_frontend::compile(case.source.as_bytes(), &[], &options);
    let mut module = davit_ir::link(vec![output.unit.ok_or(output.log)?.module])?;
    module.kernels.iter_mut().for_each(|kernel| kernel.flushes_denormals &= davit_system::cpu::FLUSHES_DENORMALS);
    davit_ir::verify_module(&module)?;
    Ok(module)
}

pub fn interpret(module: &Module, case: &Case, fuse: bool, reverse: bool) -> Outcome<Contents> {
    let mut interpreter = Interpreter::new(module);
    (interpreter.fuse, interpreter.reverse, interpreter.fuel) = (fuse, reverse, 50_000_000);
    let add = |buffer: &case::Buffer| {
        interpreter.add_sparse_buffer(buffer.parts.iter().map(|(offset, bytes)| (*offset as u64, bytes.clone())))
    };
    let addresses: Vec<_> = case.buffers.iter().map(add).collect();
    let address = |target: &Pointer| addresses[target.buffer] + target.offset as u64;
    for launch in &case.launches {
        let tables = tables(launch, address);
        let arguments = launch.arguments.iter().zip(&tables).map(|(value, table)| match value {
            Value::Bytes(bytes) => interpret::Argument::Bytes(bytes),
            Value::Buffer(index) => interpret::Argument::Buffer(addresses[*index]),
            Value::Shared { target, .. } => interpret::Argument::Buffer(address(target)),
            Value::Address(_) => interpret::Argument::Bytes(bytes_of(&table[0])),
            Value::Table(_) => interpret::Argument::Buffer(interpreter.add_buffer(bytes_of(table))),
            Value::Local(bytes) => interpret::Argument::Local(*bytes),
        });
        let arguments: Vec<_> = arguments.collect();
        interpreter.launch(&module.kernels[0], &launch.grid, &arguments)?;
    }
    let starts = case
        .buffers
        .iter()
        .zip(addresses)
        .flat_map(|(buffer, address)| buffer.parts.iter().map(move |(offset, _)| address + *offset as u64));
    Ok(starts.map(|start| interpreter.buffer(start).into()).collect())
}

/// For each argument that holds a pointer as data, two copies of it.
fn tables(launch: &Launch, address: impl Fn(&Pointer) -> u64) -> Vec<[u64; 2]> {
    let table = |value: &Value| match value {
        Value::Address(target) | Value::Table(target) => [address(target); 2],
        _ => [0; 2],
    };
    launch.arguments.iter().map(table).collect()
}

fn run_compiled(module: &Arc<Module>, case: &Case, target: Target, form: Form) -> Outcome<Contents> {
    let dump = env::var("DAVIT_DUMP").unwrap_or_default();
    let settings = Settings::new(Options { target, vectorise: form != Form::Scalar });
    let kernel =
        Kernel::new(module.clone(), 0, Settings { dump, specialise_at_once: form == Form::Specialised, ..settings });
    // Most stray accesses are past the end, but a reversed one is before the start.
    let mappings = case.buffers.iter().map(|buffer| Mapping::new(buffer, form != Form::Specialised));
    let mappings = mappings.collect::<Result<Vec<_>, _>>()?;
    let extent = |buffer: usize| (mappings[buffer].address(), case.buffers[buffer].bytes);
    let address = |target: &Pointer| mappings[target.buffer].address() + target.offset;
    for launch @ Launch { grid, any_local_size, arguments } in &case.launches {
        let tables = tables(launch, |target| address(target) as u64);
        let arguments = arguments.iter().zip(&tables).map(|(value, table)| match value {
            Value::Bytes(bytes) => davit_execute::Argument::Bytes(bytes),
            Value::Buffer(index) => {
                let (address, bytes) = extent(*index);
                davit_execute::Argument::Buffer { address, bytes }
            }
            Value::Shared { target, is_allocation } => {
                let allocation = is_allocation.then(|| extent(target.buffer));
                davit_execute::Argument::Shared { address: address(target), allocation }
            }
            Value::Address(_) => davit_execute::Argument::Bytes(bytes_of(&table[0])),
            Value::Table(_) => davit_execute::Argument::Buffer {
                address: table.as_ptr().expose_provenance(),
                bytes: size_of_val(table),
            },
            Value::Local(bytes) => davit_execute::Argument::Local(*bytes),
        });
        let Grid { dimensions, offset, global, local } = *grid;
        let range = NdRange { dimensions, offset, global, local: (!any_local_size).then_some(local) };
        let launch = kernel.prepare(&range, &arguments.collect::<Vec<_>>(), 2, &|_| (), &mut None)?;
        let split = launch.groups() / 3;
        for groups in [split..launch.groups(), 0..split].into_iter().filter(|groups| !groups.is_empty()) {
            // SAFETY: the buffers and tables outlive the run, and the interpreter has shown that the kernel keeps within them.
            unsafe { launch.run(groups, &Silent) }?;
        }
    }
    Ok(mappings.iter().flat_map(Mapping::contents).collect())
}

/// No generated kernel prints.
struct Silent;

impl Printer for Silent {
    unsafe fn print(&self, _: *const u8, _: *const u8, _: u32) -> i64 {
        -1
    }
}

/// The case is a portable one, so each buffer is one part and only arguments point to it.
fn run_on_driver(case: &Case) -> Outcome<Contents> {
    let program = Program::try_build(&case.source, &case.options)?;
    let mut contents: Contents = case.buffers.iter().map(|buffer| buffer.parts[0].1.clone()).collect();
    let copy = |bytes: &mut Vec<u8>| {
        // SAFETY: with this flag the driver only reads the bytes, and only during the call.
        unsafe { Buffer::<u8>::create(context(), CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_mut_ptr().cast()) }
    };
    let buffers = contents.iter_mut().map(copy).collect::<Result<Vec<_>, _>>()?;
    for Launch { grid, any_local_size, arguments } in &case.launches {
        let arguments = arguments.iter().map(|value| match value {
            Value::Bytes(bytes) => Arg::Value(bytes.clone()),
            Value::Buffer(index) => Arg::handle(buffers[*index].get()),
            Value::Local(bytes) => Arg::Local(*bytes as usize),
            Value::Shared { .. } | Value::Address(_) | Value::Table(_) => unreachable!("{value:?} is not portable"),
        });
        let sizes = |sizes: [u64; 3]| Range::new(&sizes.map(|size| size as usize)[..grid.dimensions as usize]);
        let range = sizes(grid.global).offset(sizes(grid.offset));
        let range = if *any_local_size { range } else { range.local(sizes(grid.local)) };
        program.try_run("k", range, &mut arguments.collect::<Vec<_>>())?;
    }
    for (buffer, bytes) in buffers.iter().zip(&mut contents) {
        // SAFETY: the read blocks, and the buffer was made from these bytes.
        unsafe { queue().enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
    }
    Ok(contents)
}
