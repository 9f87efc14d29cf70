//! The entry points of features that Davit lacks. Each checks its first handle, and gives the specified error.

use crate::entry::{call, create};
use crate::prelude::*;

fn refuse<T: Object, U>(handle: Handle<T>, code: i32, feature: &str) -> Result<U> {
    let _ = handle.get()?;
    Err(error!(code, "the device does not have {feature}"))
}

/// Defines entry points that return a status. They may be called with more arguments, which they ignore.
macro_rules! refusals {
    ($($feature:literal: $($name:ident($type:ty) $code:ident),+;)*) => {$($(
        pub extern "C" fn $name(handle: Handle<$type>) -> i32 {
            call(stringify!($name), handle, || refuse(handle, $code, $feature))
        }
    )+)*};
}

/// Defines constructors. The names in brackets are the parameters between the context and `errcode_ret`.
macro_rules! refused_constructors {
    ($($feature:literal: $($name:ident($($parameter:ident),*) $code:ident),+;)*) => {$($(
        pub extern "C" fn $name(context: Handle<Context>, $($parameter: usize,)* status: Out<i32>) -> usize {
            let _ = ($($parameter),*);
            create(stringify!($name), context, status, || refuse(context, $code, $feature))
        }
    )+)*};
}

refusals! {
    "program clean-up kernels": clSetProgramReleaseCallback(Program) CL_INVALID_OPERATION;
    "OpenGL sharing":
        clGetGLObjectInfo(Memory) CL_INVALID_GL_OBJECT,
        clGetGLTextureInfo(Memory) CL_INVALID_GL_OBJECT,
        clEnqueueAcquireGLObjects(Queue) CL_INVALID_CONTEXT,
        clEnqueueReleaseGLObjects(Queue) CL_INVALID_CONTEXT;
}

refused_constructors! {
    "sharing with graphics APIs":
        clCreateEventFromGLsyncKHR(sync) CL_INVALID_CONTEXT,
        clCreateFromGLBuffer(flags, buffer) CL_INVALID_CONTEXT,
        clCreateFromD3D10Texture2DKHR(flags, texture, part) CL_INVALID_CONTEXT,
        clCreateFromGLTexture(flags, target, level, texture) CL_INVALID_CONTEXT;
}

entry_points!(
    #[constructor]
    fn clCreateProgramWithBuiltInKernels(
        context: Handle<Context>,
        count: u32,
        devices: In<Handle<Device>>,
        _names: Text,
    ) -> Result<Arc<Program>> {
        let object = context.get()?;
        // SAFETY: the API's contract.
        unsafe { devices.objects(count, "device_list") }?.iter().try_for_each(|device| object.check_device(device))?;
        refuse(context, CL_INVALID_VALUE, "built-in kernels")
    }
);

/// Fills the slots of other extensions, all of which return a status.
pub extern "C" fn unsupported() -> i32 {
    call("an extension function", 0_u32, || Err(error!(CL_INVALID_OPERATION, "the device does not have the extension")))
}
