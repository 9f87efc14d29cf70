//! What generated code and its caller agree on. It knows neither how code is made nor who runs it.

mod convention;
mod group;
pub mod hooks;
mod launch;
mod routine;
mod source_map;

pub use group::{Entry, Group, GroupField, Needs, Printer};
pub use launch::{Argument, Geometry, NdRange};
pub use routine::{FrameStep, Routine};
pub use source_map::SourceMap;

/// The most work-items in a group, and in each of its dimensions.
pub const MAX_GROUP_SIZE: u64 = 4096;
/// Frames are addressed with 32-bit offsets.
pub const MAX_FRAME_BYTES: u64 = 1 << 30;
/// The size of the largest program-scope variable.
pub const MAX_VARIABLE_BYTES: u64 = 128 << 20;
