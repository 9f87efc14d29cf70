//! The ways to run a case.

use std::sync::Arc;
use std::{env, fmt, ptr, slice};

use davit_codegen::{Isa, Kernel, NdRange, Printer, Settings, Target};
use davit_conformance::opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use davit_conformance::opencl3::types::CL_BLOCKING;
use davit_conformance::{Arg, Program, Range, context, queue};
use davit_ir::Module;
use davit_ir::interpret::{self, Grid, Interpreter};

use crate::case::{Case, Contents, Launch, Value};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub const TARGETS: [(&str, Option<Isa>, bool); 6] = [
    ("best", None, false),
    ("avx2", Some(Isa::Avx2), false),
    ("sse2", Some(Isa::Sse2), false),
    ("sse4.1", Some(Isa::Sse41), false),
    ("avx", Some(Isa::Avx), false),
    ("avx2-cranelift", Some(Isa::Avx2), true),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Scalar,
    Vector,
    Specialised,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Straight through the compiler, for one of [`TARGETS`].
    Compiled(usize, Form),
    /// Through the ICD loader.
    Driver,
}

impl Way {
    pub fn compiled() -> impl Iterator<Item = Self> {
        let forms = [Form::Scalar, Form::Vector, Form::Specialised].into_iter();
        forms.flat_map(|form| (0..TARGETS.len()).map(move |target| Self::Compiled(target, form)))
    }

    pub fn has_fma(self) -> bool {
        matches!(self, Self::Compiled(index, _) if target(index).has_fma())
    }

    pub fn run(self, module: &Arc<Module>, case: &Case) -> Outcome<Contents> {
        match self {
            Self::Compiled(index, form) => run_compiled(module, case, target(index), form),
            Self::Driver => run_on_driver(case),
        }
    }
}

impl fmt::Display for Way {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Compiled(target, form) => {
                write!(out, "{}/{}", TARGETS[*target].0, format!("{form:?}").to_lowercase())
            }
            Self::Driver => out.write_str("driver"),
        }
    }
}

fn target(index: usize) -> Target {
    let (_, isa, force_cranelift) = TARGETS[index];
    Target::host(isa, force_cranelift)
}

/// The unoptimised IR.
pub fn translate(case: &Case) -> Outcome<Module> {
    let options = davit_frontend::Options::parse(case.options, davit_frontend::OptionSet::Build)?;
    let output = davit_frontend::compile(case.source.as_bytes(), &[], &options);
    let module = davit_ir::link(vec![output.unit.ok_or(output.log)?.module])?;
    davit_ir::verify_module(&module)?;
    Ok(module)
}

pub fn interpret(module: &Module, case: &Case, fuse: bool, reverse: bool) -> Outcome<Contents> {
    let mut interpreter = Interpreter::new(module);
    (interpreter.fuse, interpreter.reverse, interpreter.fuel) = (fuse, reverse, 50_000_000);
    let addresses: Vec<_> = case.buffers.iter().map(|buffer| interpreter.add_buffer(&*buffer.contents)).collect();
    for launch in &case.launches {
        let arguments = launch.arguments.iter().map(|value| match value {
            Value::Bytes(bytes) => interpret::Argument::Bytes(bytes),
            Value::Buffer(index) => interpret::Argument::Buffer(addresses[*index]),
            Value::Local(bytes) => interpret::Argument::Local(*bytes),
        });
        interpreter.launch(&module.kernels[0], &launch.grid, &arguments.collect::<Vec<_>>())?;
    }
    Ok(addresses.into_iter().map(|address| interpreter.buffer(address).into()).collect())
}

fn run_compiled(module: &Arc<Module>, case: &Case, target: Target, form: Form) -> Outcome<Contents> {
    let dump = env::var("DAVIT_DUMP").unwrap_or_default();
    let kernel = Kernel::new(
        module.clone(),
        0,
        Settings {
            target,
            dump,
            vectorise: form != Form::Scalar,
            specialise_at_once: form == Form::Specialised,
            store: None,
        },
    );
    // Most stray accesses are past the end, but a reversed one is before the start.
    let buffers: Vec<_> =
        case.buffers.iter().map(|buffer| guarded(&buffer.contents, form != Form::Specialised)).collect();
    for Launch { grid, any_local_size, arguments } in &case.launches {
        let arguments = arguments.iter().map(|value| match value {
            Value::Bytes(bytes) => davit_codegen::Argument::Bytes(bytes),
            Value::Buffer(index) => {
                davit_codegen::Argument::Buffer { address: buffers[*index].addr(), bytes: buffers[*index].len() }
            }
            Value::Local(bytes) => davit_codegen::Argument::Local(*bytes),
        });
        let Grid { dimensions, offset, global, local } = *grid;
        let range = NdRange { dimensions, offset, global, local: (!any_local_size).then_some(local) };
        let launch = kernel.prepare(&range, &arguments.collect::<Vec<_>>(), 2)?;
        let split = launch.groups() / 3;
        for groups in [split..launch.groups(), 0..split].into_iter().filter(|groups| !groups.is_empty()) {
            // SAFETY: the buffers are never unmapped, and the interpreter has shown that the kernel keeps within them.
            unsafe { launch.run(groups, &Silent) }?;
        }
    }
    // SAFETY: the buffers are still mapped, and nothing else uses them now.
    Ok(buffers.into_iter().map(|buffer| unsafe { &*buffer }.to_vec()).collect())
}

/// A copy that ends at an unmapped page, or starts after one. It lasts as long as the process, which is not long.
fn guarded(contents: &[u8], at_end: bool) -> *mut [u8] {
    const PAGE: usize = 4096;
    let bytes = contents.len().next_multiple_of(PAGE);
    // SAFETY: the mapping is new, and the copy lies in the part of it that is made writable.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let mapping = libc::mmap(ptr::null_mut(), bytes + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
        assert_ne!(mapping, libc::MAP_FAILED);
        assert_eq!(libc::mprotect(mapping.add(PAGE), bytes, libc::PROT_READ | libc::PROT_WRITE), 0);
        let start = mapping.cast::<u8>().add(PAGE + if at_end { bytes - contents.len() } else { 0 });
        let copy = slice::from_raw_parts_mut(start, contents.len());
        copy.copy_from_slice(contents);
        copy
    }
}

/// No generated kernel prints.
struct Silent;

impl Printer for Silent {
    unsafe fn print(&self, _: *const u8, _: *const u8, _: u32) -> i32 {
        -1
    }
}

fn run_on_driver(case: &Case) -> Outcome<Contents> {
    let program = Program::try_build(&case.source, case.options)?;
    let mut contents: Contents = case.buffers.iter().map(|buffer| buffer.contents.clone()).collect();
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
