//! The processor. Another architecture needs its own version of each item that is exported here.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
mod this;

pub(crate) use this::publish_code;
pub use this::{ALIASING_BYTES, FLUSHES_DENORMALS, host_target, name, see_new_code, vendor_id, with_float_mode};

/// Runs `work` with rounding to nearest, denormals and no traps, then gives the caller its own mode back.
pub fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: denormals are kept.
    this::with_default_library_mode(|| unsafe { with_float_mode(false, work) })
}
