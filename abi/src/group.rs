//! The call that runs one work-group.

use davit_ir::{Builder, Space, Type, Value};

/// The parameters after the record are local memory, the group's shared cells, and the first chunk's frame.
pub type Entry = crate::native!(type (&Group, *mut u8, *mut u8, *mut u8));

/// The memory that a group needs, apart from local memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub shared_bytes: u64,
    pub frame_bytes: u64,
    pub frame_align: u64,
    /// Otherwise one frame serves each chunk in turn.
    pub has_frame_per_chunk: bool,
}

/// Receives a kernel's `printf` calls, traps and requests for services.
pub trait Printer: Sync {
    /// # Safety
    /// `format` is a C string, and `arguments` has `count` records as [`davit_ir::abi::PrintArgument`] describes.
    /// `count` may also have [`davit_ir::abi::PRINT_TRAP`], be [`davit_ir::abi::PRINT_POLL`], or name a
    /// [`davit_ir::abi::Service`], whose record is then at `arguments`.
    unsafe fn print(&self, format: *const u8, arguments: *const u8, count: u32) -> i64;

    /// What the launch's first trap said, if it has reached one.
    fn trap(&self) -> Option<&str> {
        None
    }
}

/// What generated code is told about the group that it runs.
#[repr(C)]
pub struct Group<'a> {
    pub id: [u64; 3],
    pub first_id: [u64; 3],
    pub size: [u64; 3],
    pub enqueued_size: [u64; 3],
    pub global_size: [u64; 3],
    pub count: [u64; 3],
    pub offset: [u64; 3],
    pub dimensions: u64,
    pub arguments: *const u8,
    pub constants: *const u8,
    /// Private memory starts where local memory ends. Each includes the address just past its last object.
    pub private: [*const u8; 2],
    pub print: crate::native!(type (&Group, *const u8, *const u8, u32) -> i64),
    pub printer: &'a dyn Printer,
}

/// A field of [`Group`], for the code that reads it.
#[derive(Clone, Copy)]
pub enum GroupField {
    Id(u8),
    FirstId(u8),
    Size(u8),
    EnqueuedSize(u8),
    GlobalSize(u8),
    Count(u8),
    Offset(u8),
    Dimensions,
    Arguments,
    Constants,
    PrivateStart,
    PrivateEnd,
    Print,
}

impl GroupField {
    /// A narrow `ty` reads the field's low bytes.
    pub fn load(self, editor: &mut impl Builder, group: Value, ty: Type) -> Value {
        use std::mem::offset_of;
        let (start, element) = match self {
            Self::Id(at) => (offset_of!(Group, id), at),
            Self::FirstId(at) => (offset_of!(Group, first_id), at),
            Self::Size(at) => (offset_of!(Group, size), at),
            Self::EnqueuedSize(at) => (offset_of!(Group, enqueued_size), at),
            Self::GlobalSize(at) => (offset_of!(Group, global_size), at),
            Self::Count(at) => (offset_of!(Group, count), at),
            Self::Offset(at) => (offset_of!(Group, offset), at),
            Self::Dimensions => (offset_of!(Group, dimensions), 0),
            Self::Arguments => (offset_of!(Group, arguments), 0),
            Self::Constants => (offset_of!(Group, constants), 0),
            Self::PrivateStart => (offset_of!(Group, private), 0),
            Self::PrivateEnd => (offset_of!(Group, private), 1),
            Self::Print => (offset_of!(Group, print), 0),
        };
        let address = editor.ptr_offset(group, start as i64 + 8 * i64::from(element));
        editor.load(ty, Space::Constant.into(), address)
    }
}
