//! Checked mode: a kernel that finds its own faults.
//!
//! [`instrument`] makes an ordinary kernel that calls the hooks of its thread's [`Monitor`]. What the monitors of a
//! launch find goes to its [`Watch`], and becomes reports when the last group has run.

mod checked;
mod fault;
mod host_memory;
mod instrument;
mod monitor;
mod orderings;
mod races;
mod watch;

pub use checked::Checked;
pub use fault::Faults;
pub use monitor::Monitor;
pub use watch::{FormatReader, Watch};
