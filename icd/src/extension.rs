//! Finds extensions' entry points by name.

use crate::platform::clIcdGetPlatformIDsKHR;
use crate::prelude::*;
use crate::{device, kernel, program, shared};

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *const () {
    match name.bytes() {
        Some(b"clIcdGetPlatformIDsKHR") => clIcdGetPlatformIDsKHR as _,
        Some(b"clCreateSubDevicesEXT") => device::clCreateSubDevices as _,
        Some(b"clRetainDeviceEXT") => device::clRetainDevice as _,
        Some(b"clReleaseDeviceEXT") => device::clReleaseDevice as _,
        Some(b"clGetKernelSuggestedLocalWorkSizeKHR") => kernel::clGetKernelSuggestedLocalWorkSize as _,
        Some(b"clSetKernelArgDevicePointerEXT") => shared::clSetKernelArgDevicePointerEXT as _,
        Some(b"clCreateProgramWithILKHR") => program::clCreateProgramWithIL as _,
        _ => std::ptr::null(),
    }
}

pub extern "C" fn clGetExtensionFunctionAddressForPlatform(handle: usize, name: Text) -> *const () {
    if handle == platform::handle() { clGetExtensionFunctionAddress(name) } else { std::ptr::null() }
}
