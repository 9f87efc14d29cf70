//! Builds source and runs its kernels. Any failure that a test did not ask about is a panic.

use std::{env, ptr};

use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::types::CL_BLOCKING;

use crate::{Arg, Range, context, queue, spirv};

/// Builds `source` and runs its kernel `k`.
#[track_caller]
pub fn run(source: &str, range: impl Into<Range>, args: &mut [Arg]) {
    Program::build(source).run("k", range, args);
}

/// A program that has been built.
#[derive(Debug)]
pub struct Program(pub opencl3::program::Program);

impl Program {
    #[track_caller]
    pub fn build(source: &str) -> Self {
        Self::with_options(source, "")
    }

    #[track_caller]
    pub fn with_options(source: &str, options: &str) -> Self {
        match Self::try_build(source, options) {
            Ok(program) => program,
            Err(log) => panic!("the build failed:\n{log}"),
        }
    }

    /// The error is the build log.
    pub fn try_build(source: &str, options: &str) -> Result<Self, String> {
        match env::var("CONFORMANCE_SPIRV") {
            Ok(flags) => Self::from_il(&spirv::compile(source, &format!("{flags} {options}"))?, options),
            Err(_) => Self(opencl3::program::Program::create_from_source(context(), source)?).built(options),
        }
    }

    /// The error is the build log, or the name of the code with which the module was refused.
    pub fn from_il(module: &[u8], options: &str) -> Result<Self, String> {
        Self(opencl3::program::Program::create_from_il(context(), module)?).built(options)
    }

    pub fn built(mut self, options: &str) -> Result<Self, String> {
        match self.0.build(context().devices(), options) {
            Ok(()) => Ok(self),
            Err(_) => Err(self.log()),
        }
    }

    pub fn log(&self) -> String {
        self.0.get_build_log(context().default_device()).expect("a program has a log")
    }

    /// Launches a kernel, waits, and reads back the arguments that are `&mut`.
    #[track_caller]
    pub fn run(&self, kernel: &str, range: impl Into<Range>, args: &mut [Arg]) {
        if let Err(error) = self.try_run(kernel, range, args) {
            panic!("running {kernel} failed with {error}");
        }
    }

    pub fn try_run(&self, kernel: &str, range: impl Into<Range>, args: &mut [Arg]) -> Result<(), ClError> {
        let (kernel, queue, Range { global, local, offset }) =
            (Kernel::create(&self.0, kernel)?, queue(), range.into());
        let buffers: Vec<_> =
            args.iter().zip(0..).map(|(arg, index)| set(&kernel, index, arg)).collect::<Result<_, _>>()?;
        let [offset, local] = [&offset, &local].map(|sizes| sizes.as_ref().map_or(ptr::null(), Vec::as_ptr));
        // SAFETY: each list of sizes is null or as long as `global`, and a test's kernel keeps within its buffers.
        unsafe {
            queue.enqueue_nd_range_kernel(kernel.get(), global.len() as u32, offset, global.as_ptr(), local, &[])
        }?
        .wait()?;
        for pair in args.iter_mut().zip(&buffers) {
            if let (Arg::InOut(bytes), Some(buffer)) = pair {
                // SAFETY: the read blocks, and the buffer was made from these bytes.
                unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
            }
        }
        Ok(())
    }
}

/// Sets an argument, and gives the buffer that was made for it.
fn set(kernel: &Kernel, index: u32, arg: &Arg) -> Result<Option<Buffer<u8>>, ClError> {
    let set_bytes = |length: usize, start: *const u8| {
        // SAFETY: each use below passes a slice's length and start, or null for local memory.
        unsafe { set_kernel_arg(kernel.get(), index, length, start.cast()) }.map_err(ClError)
    };
    let contents: &[u8] = match arg {
        Arg::Value(bytes) => return set_bytes(bytes.len(), bytes.as_ptr()).map(|()| None),
        Arg::Local(length) => return set_bytes(*length, ptr::null()).map(|()| None),
        Arg::In(bytes) => bytes,
        Arg::InOut(bytes) => bytes,
    };
    let start = contents.as_ptr().cast_mut().cast();
    // SAFETY: with this flag the driver only reads the slice, and only during the call.
    let buffer = unsafe { Buffer::create(context(), CL_MEM_COPY_HOST_PTR, contents.len(), start) }?;
    let handle = (buffer.get() as usize).to_ne_bytes();
    set_bytes(handle.len(), handle.as_ptr()).map(|()| Some(buffer))
}
