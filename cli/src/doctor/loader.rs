//! An ICD loader, opened at run time so that this command works without one.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use davit_system::os;
use opencl_sys::cl_function_types::*;
use opencl_sys::*;

use crate::Outcome;

const SOURCE: &CStr = c"kernel void square(global uint *out) { uint i = get_global_id(0); out[i] = i * i; }";
const ITEMS: usize = 1000;

/// Any shared library. It is never closed.
pub struct Library(os::Library);

/// Calls a loader's entry point. With `make` it is one that gives an object, and whose last argument gets its status.
macro_rules! call {
    (find $loader:ident.$name:ident as $type:ident) => {{
        let address = $loader.0.symbol(stringify!($name));
        std::mem::transmute::<*mut c_void, $type>(address).ok_or(concat!("the loader has no ", stringify!($name)))?
    }};
    (make $loader:ident.$name:ident as $type:ident($($argument:expr),*)) => {{
        let mut status = CL_SUCCESS;
        let object = call!(find $loader.$name as $type)($($argument,)* &mut status);
        check(stringify!($name), status)?;
        object
    }};
    ($loader:ident.$name:ident as $type:ident($($argument:expr),*)) => {
        check(stringify!($name), call!(find $loader.$name as $type)($($argument),*))?
    };
}

fn check(call: &str, status: i32) -> Outcome<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(format!("{call} failed with {status}").into()) }
}

impl Library {
    pub fn open(name: &Path) -> Outcome<Self> {
        // SAFETY: it is a loader or a registered driver, which any OpenCL program would load and trust too.
        Ok(Self(unsafe { os::Library::open(name) }?))
    }

    /// Each with its name.
    pub fn platforms(&self) -> Outcome<Vec<(String, cl_platform_id)>> {
        let (cl, mut platforms, mut count) = (self, [null_mut(); 64], 0);
        // SAFETY: the types are the specification's, and each call is told the size of what it may write.
        unsafe {
            let list = call!(find cl.clGetPlatformIDs as clGetPlatformIDs_t);
            match list(platforms.len() as _, platforms.as_mut_ptr(), &mut count) {
                CL_PLATFORM_NOT_FOUND_KHR => return Ok(Vec::new()),
                status => check("clGetPlatformIDs", status)?,
            }
            let describe = |platform| {
                let mut name = [0_u8; 1024];
                let (room, text) = (name.len(), name.as_mut_ptr().cast());
                call!(cl.clGetPlatformInfo as clGetPlatformInfo_t(platform, CL_PLATFORM_NAME, room, text, null_mut()));
                Ok((CStr::from_bytes_until_nul(&name)?.to_string_lossy().into(), platform))
            };
            platforms.into_iter().take(count as usize).map(describe).collect()
        }
    }

    /// Builds a kernel, runs it and checks its results. The objects last until this short process ends.
    pub fn run_a_kernel(&self, platform: cl_platform_id) -> Outcome<()> {
        let (cl, mut device, mut results) = (self, null_mut(), [0_u32; ITEMS]);
        let (bytes, out) = (size_of_val(&results), results.as_mut_ptr().cast());
        // SAFETY: the types are the specification's, and the buffer and `results` have an element for each work-item.
        unsafe {
            call!(cl.clGetDeviceIDs as clGetDeviceIDs_t(platform, CL_DEVICE_TYPE_DEFAULT, 1, &mut device, null_mut()));
            let context = call!(make cl.clCreateContext as clCreateContext_t(null(), 1, &device, None, null_mut()));
            let queue = call!(make cl.clCreateCommandQueue as clCreateCommandQueue_t(context, device, 0));
            let buffer = call!(make cl.clCreateBuffer as clCreateBuffer_t(context, 0, bytes, null_mut()));
            let source = &mut SOURCE.as_ptr();
            let program =
                call!(make cl.clCreateProgramWithSource as clCreateProgramWithSource_t(context, 1, source, null()));
            call!(cl.clBuildProgram as clBuildProgram_t(program, 0, null(), null(), None, null_mut()));
            let kernel = call!(make cl.clCreateKernel as clCreateKernel_t(program, c"square".as_ptr()));
            call!(cl.clSetKernelArg as clSetKernelArg_t(kernel, 0, size_of::<cl_mem>(), (&raw const buffer).cast()));
            call!(cl.clEnqueueNDRangeKernel as clEnqueueNDRangeKernel_t(
                queue, kernel, 1, null(), &ITEMS, null(), 0, null(), null_mut()
            ));
            call!(cl.clEnqueueReadBuffer as clEnqueueReadBuffer_t(
                queue, buffer, CL_TRUE, 0, bytes, out, 0, null(), null_mut()
            ));
        }
        if (0..).zip(results).all(|(i, got)| got == i * i) { Ok(()) } else { Err("its results are wrong".into()) }
    }
}
