//! Layouts that the runtime and the built-in library share.

/// The work-items of a whole sub-group, if they can run in step. No processor differs, so neither do results.
pub const SUB_GROUP_SIZE: u16 = 8;

/// What an image argument points to.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Image {
    /// The address of the first pixel.
    pub data: u64,
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// Bytes from one slice or array layer to the next, in a 1D array too.
    pub slice_pitch: u64,
    /// An extent that the image lacks is 1.
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
    /// A `cl_channel_order`.
    pub channel_order: u32,
    /// A `cl_channel_type`.
    pub channel_type: u32,
    pub pixel_bytes: u32,
    /// Whether every byte is less than 2³¹ bytes from `data`, so that 32-bit offsets reach it.
    pub is_small: u32,
}

/// The bits of a sampler: the values of OpenCL C's `CLK_*` macros.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 1;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

/// A bit of [`crate::Op::Print`]'s `count`: the text describes a trap, and the launch fails. The instruction's block
/// ends in [`crate::Terminator::Unreachable`], which there ends the work-item, whatever function it is in.
pub const PRINT_TRAP: u32 = 1 << 31;
/// A `count` with which nothing is read or printed. It lets the host stop a launch that has reached a trap elsewhere.
pub const PRINT_POLL: u32 = 1 << 30;

/// The head of one `printf` argument. Its lanes follow at once, eight bytes each, and then the next argument.
/// An integer is extended as its type's sign says, and a `float` becomes a `double`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrintArgument {
    /// One of this type's constants.
    pub kind: u32,
    pub lanes: u32,
}

impl PrintArgument {
    pub const INTEGER: u32 = 0;
    pub const FLOAT: u32 = 1;
    pub const POINTER: u32 = 2;
    /// A pointer to constant characters. `%s` reads one of these, or any other pointer.
    pub const STRING: u32 = 3;
}
