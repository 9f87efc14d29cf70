//! Finds extensions' entry points by name.

use crate::platform::clIcdGetPlatformIDsKHR;
use crate::prelude::*;
use crate::{buffer, command_buffer, device, image, kernel, program, shared, unified};

/// Takes the functions of each module that have their own name.
macro_rules! by_name {
    ($($module:ident: $($name:ident)+;)*) => {
        [$($((stringify!($name), $module::$name as *const ()),)+)*]
    };
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *const () {
    let own = by_name! {
        buffer: clCommandCopyBufferKHR clCommandCopyBufferRectKHR clCommandFillBufferKHR;
        image: clCommandCopyImageKHR clCommandCopyImageToBufferKHR clCommandCopyBufferToImageKHR clCommandFillImageKHR;
        shared: clSetKernelArgDevicePointerEXT clCommandSVMMemcpyKHR clCommandSVMMemFillKHR;
        command_buffer: clCreateCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR
            clFinalizeCommandBufferKHR clEnqueueCommandBufferKHR clCommandBarrierWithWaitListKHR clCommandNDRangeKernelKHR
            clUpdateMutableCommandsKHR clGetCommandBufferInfoKHR clGetMutableCommandInfoKHR;
        unified: clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL clMemBlockingFreeINTEL
            clGetMemAllocInfoINTEL clSetKernelArgMemPointerINTEL clEnqueueMemFillINTEL clEnqueueMemsetINTEL
            clEnqueueMemcpyINTEL clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL;
    };
    match name.bytes().unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => clIcdGetPlatformIDsKHR as _,
        b"clCreateSubDevicesEXT" => device::clCreateSubDevices as _,
        b"clRetainDeviceEXT" => device::clRetainDevice as _,
        b"clReleaseDeviceEXT" => device::clReleaseDevice as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => kernel::clGetKernelSuggestedLocalWorkSize as _,
        b"clCreateProgramWithILKHR" => program::clCreateProgramWithIL as _,
        b"clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as _,
        name => own.iter().find(|it| it.0.as_bytes() == name).map_or(std::ptr::null(), |it| it.1),
    }
}

pub extern "C" fn clGetExtensionFunctionAddressForPlatform(handle: usize, name: Text) -> *const () {
    if handle == platform::handle() { clGetExtensionFunctionAddress(name) } else { std::ptr::null() }
}
