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
/// A bit of `count`: nothing is printed, the other bits name a [`Service`], and the result is an `i64`.
pub const PRINT_SERVICE: u32 = 1 << 29;

/// What else a kernel may ask of the host. Some take a record of 64-bit words. None writes memory while the kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// Gives nanoseconds on the clock that profiles commands.
    Clock,
    /// Gives a queue, or 0.
    DefaultQueue,
    /// Takes an [`Enqueue`]. Gives a negative `CLK_*` code, or else the event if one is wanted, or else 0.
    Enqueue,
    /// `kernel, query, range`: answers a [`BlockQuery`].
    AskOfBlock,
    /// Gives a user event, or all ones.
    CreateEvent,
    /// `event`. Likewise the next two.
    RetainEvent,
    ReleaseEvent,
    IsEvent,
    /// `event, status`.
    SetEvent,
    /// `event, address, index`: gives one of a complete event's two times. Otherwise it gives -1, and both go to the
    /// address later.
    ProfileEvent,
}

impl Service {
    pub fn of(count: u32) -> Option<Self> {
        use Service::*;
        let all = [
            Clock,
            DefaultQueue,
            Enqueue,
            AskOfBlock,
            CreateEvent,
            RetainEvent,
            ReleaseEvent,
            IsEvent,
            SetEvent,
            ProfileEvent,
        ];
        all.into_iter().find(|&service| count == PRINT_SERVICE | service as u32)
    }
}

/// What the name of a block's kernel starts with. The host's API does not list such kernels.
pub const BLOCK_MARK: char = '^';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockQuery {
    LargestGroup,
    PreferredMultiple,
    SubGroupCount,
    SubGroupSize,
}

/// A command for a device queue. The size of each of the block's local arguments follows it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Enqueue {
    pub queue: u64,
    /// The length of the wait list, and its address.
    pub count: u64,
    pub events: u64,
    pub wants_event: u64,
    /// The address of the kernel's name, or 0 for a marker.
    pub kernel: u64,
    /// The address of an [`NdRange`].
    pub range: u64,
    /// The address of the kernel's first argument.
    pub closure: u64,
}

/// An `ndrange_t`, as SPIR-V lays it out. A local size of 0 leaves the choice to the driver.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// The start of a pipe's memory. A `u32` of state for each slot follows, and then the packets. The rest starts as zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Pipe {
    pub packet_bytes: u32,
    pub capacity: u32,
    /// The packets that writers have reserved are counted at byte 64, and readers' at byte 128.
    pub cursors: [u64; 23],
}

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
