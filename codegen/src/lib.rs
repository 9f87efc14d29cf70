//! Turns a kernel's IR into machine code, and runs its work-groups.

mod assumptions;
mod backend;
mod check;
mod compile;
mod dump;
mod group;
mod kernel;
mod launch;
mod layout;
mod limits;
mod memory;
mod opt;
mod plan;
mod program;
mod settings;
mod stored;
mod target;
mod thread;
mod vector;

#[doc(hidden)]
pub use check::CheckedKernel;
pub use kernel::Kernel;
#[doc(hidden)]
pub use kernel::{Listing, NewCode};
pub use launch::{Argument, Launch, NdRange, Printer};
pub use limits::check_limits;
#[doc(hidden)]
pub use memory::heap_has_room;
pub use program::{MAX_VARIABLE_BYTES, Program};
pub use settings::{CodeStore, Settings};
pub use target::{Isa, Target};

/// The most work-items in a group, and in each of its dimensions.
pub const MAX_GROUP_SIZE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the kernel is too large: {0}")]
    TooLarge(String),
    #[error(
        "the kernel '{kernel}' requires sub-groups of {size}, but its work-items cannot run in step, so the only size \
        is 1: it has a jump into a loop, an endless loop, a very large switch, or a loop that may wait on memory"
    )]
    SubGroupSize { kernel: String, size: u16 },
    #[error("there is not enough memory for the kernel")]
    OutOfMemory,
    #[error("internal compiler error: {0}")]
    Internal(String),
    /// There is a report for each place that has had none.
    #[error("checking found a fault in the kernel '{kernel}'")]
    Faults { kernel: String, reports: Vec<String> },
}
