//! The OpenCL object model: devices, memory, programs, queues and events.
//!
//! Objects are shared through `Arc`. Flags, query names and error codes are the specification's own numbers, and each
//! method refuses a bad argument with the code that the specification gives for it.

#[macro_use]
mod error;
#[macro_use]
mod object;

mod batch;
mod budget;
mod checking;
mod command_buffer;
mod context;
mod device;
mod environment;
mod event;
mod family;
mod info;
mod kernel;
mod memory;
pub mod platform;
mod printf;
mod program;
mod queue;
mod sampler;
mod tally;
mod work;

pub use command_buffer::{Change, CommandBuffer, Dispatch, Placement};
pub use context::Context;
pub use davit_execute::NdRange;
#[doc(hidden)]
pub use davit_execute::{Listing, Suppressions};
pub use davit_scheduler::call as call_application;
pub use device::Device;
pub use error::{Error, Result, report};
pub use event::Event;
pub use info::Info;
pub use kernel::{Expected, Kernel, PointerKind};
pub use memory::{ImageShape, Memory, UnifiedKind, image_formats};
pub use object::{Header, Object};
pub use program::Program;
pub use queue::{Command, Enqueued, ImageMapping, Order, Queue, Rectangle};
pub use sampler::Sampler;
#[doc(hidden)]
pub use tally::{KernelTotals, Tally};
