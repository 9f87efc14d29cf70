//! The limits that the device reports and enforces.

use crate::budget;

/// The alignment of a buffer, and of a sub-buffer's origin: the size of a `long16`.
pub const BUFFER_ALIGNMENT: usize = 128;
pub const LOCAL_BYTES: u64 = 256 << 10;
pub const PARAMETER_BYTES: usize = 4096;
/// Output is written as it is made, so this is only what a program may count on.
pub const PRINTF_BYTES: usize = 1 << 20;
pub const IMAGE_2D_EXTENT: usize = 16384;
pub const IMAGE_3D_EXTENT: usize = 2048;
pub const IMAGE_LAYERS: usize = 2048;
pub const IMAGE_BUFFER_PIXELS: usize = 1 << 27;
pub const PACKET_BYTES: u32 = 64 << 10;
/// An on-device queue uses memory only for the commands that are in it.
pub const DEVICE_QUEUE_BYTES: u64 = 64 << 20;
pub const PREFERRED_DEVICE_QUEUE_BYTES: u64 = 16 << 20;
/// For one launch from the host, with all its descendants.
pub const DEVICE_EVENTS: usize = 1 << 18;

pub fn allocation_bytes() -> u64 {
    budget::device_memory() / 2
}
