//! The one platform.

use std::sync::atomic::{AtomicU32, AtomicUsize};

use davit_frontend::Capability;
use opencl_sys::*;

use crate::{Error, Header, Info, Result};

pub(crate) const NAME: &str = "Davit";
pub(crate) const PROFILE: &str = "FULL_PROFILE";
pub(crate) const VERSION: &str = concat!("OpenCL 3.1 Davit ", env!("CARGO_PKG_VERSION"));
pub(crate) const NUMERIC_VERSION: (u32, u32, u32) = (3, 1, 0);
pub(crate) const ICD: Capability = Capability { name: "cl_khr_icd", version: (1, 0, 0) };

/// The platform has no state, so its handle points to a bare header.
pub static HEADER: Header =
    Header { dispatch: AtomicUsize::new(0), tag: AtomicU32::new(0), references: AtomicU32::new(0) };

pub fn handle() -> usize {
    &raw const HEADER as usize
}

pub fn info(name: u32) -> Result<Info> {
    Ok(match name {
        CL_PLATFORM_PROFILE => PROFILE.into(),
        CL_PLATFORM_VERSION => VERSION.into(),
        CL_PLATFORM_NUMERIC_VERSION => Info::version(NUMERIC_VERSION),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME.into(),
        CL_PLATFORM_EXTENSIONS => Info::names([&ICD]),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::list([&ICD]),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => davit_system::os::clock_resolution().into(),
        CL_PLATFORM_ICD_SUFFIX_KHR => "DAVIT".into(),
        _ => return Err(Error::unknown_query(name)),
    })
}
