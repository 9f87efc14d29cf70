//! What the tests ask of the system that they run on.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "windows", path = "windows.rs")]
mod this;

pub use this::{DRIVER_VARIABLE, cpu_time, errors_to_output, peak_bytes, run_tool, sparse};
