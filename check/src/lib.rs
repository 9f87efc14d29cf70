//! Checked mode: a kernel that finds its own faults.
//!
//! [`instrument`] makes an ordinary kernel that calls the hooks of its thread's [`Monitor`]. What the monitors of a
//! launch find goes to its [`Watch`], and becomes reports when the last group has run. A [`Timeline`] then sets what it
//! touched beside what other commands did.

mod checked;
mod excerpt;
mod fault;
mod host_memory;
mod instrument;
mod ledger;
mod monitor;
mod orderings;
mod races;
mod shadow;
mod suppressions;
mod timeline;
mod watch;

pub use checked::Checked;
pub use fault::{Faults, Report};
pub use monitor::Monitor;
pub use shadow::{Registered, Shadow};
pub use suppressions::Suppressions;
pub use timeline::{Footprint, Past, Timeline};
pub use watch::{FormatReader, Policy, Watch};
