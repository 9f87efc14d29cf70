//! Keeps a kernel's versions, decides when to make another, and runs work-groups. It knows nothing of queues or threads.

mod checked;
mod code;
mod contest;
mod error;
mod facts;
mod kernel;
mod launch;
mod memory;
mod program;
mod remarks;
mod settings;
mod source;
mod stored;
mod traps;
mod variables;
mod version;
mod workspace;

pub use checked::CheckedKernel;
pub use code::NewCode;
pub use davit_abi::{Argument, MAX_GROUP_SIZE, MAX_VARIABLE_BYTES, NdRange, Printer};
pub use davit_check::{Faults, Footprint, Past, Policy, Registered, Report, Shadow, Suppressions, Timeline};
pub use davit_compile::{Options, check_limits};
pub use davit_debug::jitdump;
pub use error::Error;
pub use kernel::{Kernel, Specialisation};
pub use launch::{Binding, Launch};
pub use program::Program;
pub use settings::{CodeStore, Settings};
pub use source::Listing;
