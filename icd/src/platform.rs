//! The platform.

use std::sync::Once;
use std::sync::atomic::Ordering;

use davit_runtime::platform;

use crate::dispatch;
use crate::prelude::*;

/// Null means the only platform there is.
pub fn check_platform(handle: usize) -> Result<()> {
    ensure!(handle == 0 || handle == platform::handle(), CL_INVALID_PLATFORM, "{handle:#x} is not Davit's platform");
    Ok(())
}

fn start() {
    davit_system::os::stay_loaded();
    // The library has its own copy of Rust's runtime, so this is not the host's hook.
    std::panic::set_hook(Box::new(|panic| report("a check", &error!(CL_OUT_OF_HOST_MEMORY, "{panic}"), None)));
    platform::HEADER.dispatch.store(dispatch::table(), Ordering::Relaxed);
    Handle::new(Device::root().clone());
}

/// Answers `clGetPlatformIDs` or `clGetDeviceIDs`.
///
/// # Safety
/// `list` is null or has `room` elements.
pub unsafe fn list_one(handle: usize, room: u32, list: Out<usize>, total: Out<u32>) -> Result<()> {
    ensure!(!list.is_null() || !total.is_null(), CL_INVALID_VALUE, "the list and its length are both null");
    // SAFETY: as the caller promises.
    unsafe { list.enumerate(room, total, [handle].into_iter()) }
}

entry_points!(
    #[call]
    #[unsafe(no_mangle)]
    fn clIcdGetPlatformIDsKHR(room: u32, platforms: Out<usize>, total: Out<u32>) -> Result<()> {
        static STARTED: Once = Once::new();
        STARTED.call_once(start);
        // SAFETY: the API's contract.
        unsafe { list_one(platform::handle(), room, platforms, total) }
    }

    #[query]
    #[unsafe(no_mangle)]
    fn clGetPlatformInfo(handle: usize, name: u32) -> Result<Info> {
        check_platform(handle)?;
        platform::info(name)
    }

    #[call]
    fn clUnloadPlatformCompiler(handle: usize) -> Result<()> {
        ensure!(handle != 0, CL_INVALID_PLATFORM, "platform is null");
        check_platform(handle)
    }
);

/// The compiler keeps nothing between builds.
pub extern "C" fn clUnloadCompiler() -> i32 {
    CL_SUCCESS
}
