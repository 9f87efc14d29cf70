//! Launches one case. A parameter's name says what it is given.

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use clap::{Args, ValueEnum};
use davit_conformance::faults::Case;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, create_kernel};
use opencl3::memory::*;
use opencl3::program::{Program, link_program};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Ints in a buffer, in the buffer `whole`, and in it before the sub-buffer `part`.
const INTS: usize = 16;
const WHOLE_INTS: usize = 64;
const PART_START: usize = 32;

#[derive(Args)]
pub struct Options {
    case: String,
    /// Leave the fault out
    #[arg(long)]
    twin: bool,
    #[arg(long, default_value = "source")]
    via: Route,
    #[arg(long, default_value_t = 1)]
    launches: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Route {
    Source,
    Link,
    Binary,
}

unsafe extern "C" fn hear(text: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: a driver passes a C string.
    println!("callback: {}", unsafe { CStr::from_ptr(text) }.to_string_lossy());
}

fn build(context: &Context, case: &Case, options: &Options) -> Result<Kernel> {
    let (source, language) = (case.source, if case.is_modern { " -cl-std=CL3.0" } else { "" });
    // Optimisation would hide some faults from Oclgrind.
    let flags = format!(
        "-DFAULT={} -DID=get_global_id(0) -cl-kernel-arg-info -cl-opt-disable -w{language}",
        u8::from(!options.twin)
    );
    let from_source = || Program::create_and_build_from_source(context, source, &flags);
    let program = match options.via {
        Route::Source => from_source()?,
        Route::Binary => Program::create_and_build_from_binary(context, &[&from_source()?.get_binaries()?[0]], "")?,
        Route::Link => {
            let mut object = Program::create_from_source(context, source)?;
            object.compile(context.devices(), &flags, &[], &[])?;
            // SAFETY: the devices are the context's, and the object is alive.
            let linked =
                unsafe { link_program(context.get(), context.devices(), c"", &[object.get()], None, ptr::null_mut()) };
            return Ok(Kernel::new(linked.and_then(|program| create_kernel(program, c"k")).map_err(ClError)?));
        }
    };
    Ok(Kernel::create(&program, "k")?)
}

fn buffer(context: &Context, flags: u64, ints: usize) -> Result<Buffer<i32>> {
    // SAFETY: the zeros are only read, and only during the call.
    Ok(unsafe { Buffer::create(context, flags | CL_MEM_COPY_HOST_PTR, ints, [0; WHOLE_INTS].as_mut_ptr().cast()) }?)
}

fn image(context: &Context) -> Result<Image> {
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    // SAFETY: zero is valid in every field of a description, and the pixels fill the image.
    unsafe {
        let mut description: cl_image_desc = std::mem::zeroed();
        (description.image_type, description.image_width, description.image_height) = (CL_MEM_OBJECT_IMAGE2D, 4, 4);
        Ok(Image::create(context, CL_MEM_COPY_HOST_PTR, &format, &description, [0u32; 16].as_mut_ptr().cast())?)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let case = Case::all().find(|case| case.name == options.case).ok_or("there is no such case")?;
    let context = Context::from_devices(davit_conformance::context().devices(), &[], Some(hear), ptr::null_mut())?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let kernel = build(&context, &case, options)?;
    let (whole, image) = (buffer(&context, 0, WHOLE_INTS)?, image(&context)?);
    let (mut buffers, mut on_host) = (Vec::new(), [0; INTS]);
    let system: *mut i32 = on_host.as_mut_ptr();
    let mut shared = ptr::null_mut();
    if case.is_modern {
        // SAFETY: the context is valid, and the memory lasts as long as the process.
        shared = unsafe { svm_alloc(context.get(), CL_MEM_READ_WRITE, 4 * INTS, 0) }.map_err(ClError)?;
    }
    for index in 0..kernel.num_args()? {
        let mut keep = |buffer: Buffer<i32>| buffers.push_mut(buffer).get();
        // SAFETY: each value has the type of the parameters that go by its name, and outlives the launch.
        unsafe {
            match &*kernel.get_arg_name(index)? {
                "n" => kernel.set_arg(index, &(INTS as i32)),
                "scratch" => kernel.set_arg_local_buffer(index, 4 * INTS),
                "empty" => kernel.set_arg_local_buffer(index, 0),
                "inside_shared" => kernel.set_arg_svm_pointer(index, shared.wrapping_byte_add(2 * INTS)),
                "system" => kernel.set_arg_svm_pointer(index, (&raw const system).cast()),
                "fresh" => kernel.set_arg(index, &keep(Buffer::create(&context, 0, INTS, ptr::null_mut())?)),
                "null" => kernel.set_arg(index, &ptr::null::<c_void>()),
                "image" => kernel.set_arg(index, &image.get()),
                "whole" => kernel.set_arg(index, &whole.get()),
                "part" => kernel.set_arg(index, &keep(whole.create_sub_buffer(CL_MEM_READ_WRITE, PART_START, INTS)?)),
                "read_only_buffer" => kernel.set_arg(index, &keep(buffer(&context, CL_MEM_READ_ONLY, INTS)?)),
                "write_only_buffer" => kernel.set_arg(index, &keep(buffer(&context, CL_MEM_WRITE_ONLY, INTS)?)),
                _ => kernel.set_arg(index, &keep(buffer(&context, 0, INTS)?)),
            }
        }?;
    }
    let (dimensions, local) = (case.global.len() as u32, case.local.as_ref().map_or(ptr::null(), Vec::as_ptr));
    for _ in 0..options.launches {
        // SAFETY: the sizes agree in length, and the driver is one that checks the kernel's accesses.
        let event = unsafe {
            queue.enqueue_nd_range_kernel(kernel.get(), dimensions, ptr::null(), case.global.as_ptr(), local, &[])
        }?;
        let _ = queue.finish();
        println!("status: {}", event.command_execution_status()?.0);
    }
    for buffer in buffers.iter().chain([&whole]) {
        let mut ints = vec![0; buffer.size()? / 4];
        // SAFETY: the read blocks, and is as long as the buffer.
        unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut ints, &[]) }?;
        println!("buffer: {ints:?}");
    }
    Ok(())
}
