//! The memory that kernels run from and in.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ffi::{c_int, c_void};
use std::io;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::Error;

pub const PAGE: usize = 4096;
const WRITABLE: c_int = libc::PROT_READ | libc::PROT_WRITE;
const EXECUTABLE: c_int = libc::PROT_READ | libc::PROT_EXEC;

/// Whether the C heap can give more. Rust's allocator cannot tell, since the driver's has a reserve.
pub fn heap_has_room() -> bool {
    // SAFETY: it frees what it has just allocated.
    unsafe {
        // A page is more than the C library keeps in lists by size, which would hide that the heap is full.
        let probe = std::hint::black_box(libc::malloc(PAGE));
        libc::free(probe);
        !probe.is_null()
    }
}

/// Zeroed pages of our own.
pub struct Mapping {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a mapping is owned memory, and gives out only a raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(bytes: usize) -> Result<Self, Error> {
        Self::anonymous(bytes, WRITABLE, libc::MAP_PRIVATE).map_err(|_| Error::OutOfMemory)
    }

    fn anonymous(bytes: usize, access: c_int, sharing: c_int) -> io::Result<Self> {
        let kind = sharing | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses the address, so nothing that exists is replaced.
        Self::adopt(unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) }, bytes)
    }

    /// Takes the result of a call that maps new pages.
    fn adopt(start: *mut c_void, bytes: usize) -> io::Result<Self> {
        let mapped = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(Self { start: mapped.ok_or_else(io::Error::last_os_error)?, bytes })
    }

    /// Pages that hold `code`. No address is ever writable and executable at once.
    pub fn executable(code: &[u8]) -> Result<Self, Error> {
        let mapping = Self::new(code.len())?;
        // SAFETY: the mapping is new, writable and as long as `code`.
        unsafe { mapping.start().copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        let executable = mapping.protect(EXECUTABLE).or_else(|_| Self::executable_from_the_start(code));
        executable.map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory => Error::OutOfMemory,
            _ => Error::Internal(format!("the system refuses executable memory: {error}")),
        })
    }

    /// For a process whose pages may not become executable, as under `PR_SET_MDWE`. The code is written through a
    /// second mapping, which is gone before the first is used, so a forked child that shares the pages only reads them.
    fn executable_from_the_start(code: &[u8]) -> io::Result<Self> {
        let mapping = Self::anonymous(code.len(), EXECUTABLE, libc::MAP_SHARED)?;
        // SAFETY: with an old size of 0, it maps the same pages again at a new address.
        let second = unsafe { libc::mremap(mapping.start().cast(), 0, code.len(), libc::MREMAP_MAYMOVE) };
        let second = Self::adopt(second, code.len())?.protect(WRITABLE)?;
        // SAFETY: it is writable and as long as `code`, and nothing runs it yet.
        unsafe { second.start().copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        Ok(mapping)
    }

    fn protect(self, access: c_int) -> io::Result<Self> {
        // SAFETY: the pages are ours alone.
        let status = unsafe { libc::mprotect(self.start().cast(), self.bytes, access) };
        if status == 0 { Ok(self) } else { Err(io::Error::last_os_error()) }
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: these pages were mapped for it, and their owner is going.
        unsafe { libc::munmap(self.start().cast(), self.bytes) };
    }
}

/// Bytes on the heap, at an address that is a multiple of a given number.
pub struct Aligned {
    storage: NonNull<u8>,
    layout: Layout,
    padding: usize,
    bytes: usize,
}

// SAFETY: it owns its memory.
unsafe impl Send for Aligned {}
// SAFETY: as above. Whoever lets kernels write through `start` no longer reads it as a slice.
unsafe impl Sync for Aligned {}

impl Aligned {
    /// The pages of a large one cost nothing until they are used.
    pub fn zeroed(bytes: usize, align: usize) -> Result<Self, Error> {
        let layout = Layout::array::<u8>(bytes + align.max(1)).map_err(|_| Error::OutOfMemory)?;
        // SAFETY: the size is not zero.
        let storage = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or(Error::OutOfMemory)?;
        Ok(Self { storage, layout, padding: storage.addr().get().wrapping_neg() % align, bytes })
    }

    pub fn start(&self) -> *mut u8 {
        self.storage.as_ptr().wrapping_add(self.padding)
    }
}

impl Drop for Aligned {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated it with this layout.
        unsafe { dealloc(self.storage.as_ptr(), self.layout) };
    }
}

impl Deref for Aligned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: these bytes are initialised, and within the allocation.
        unsafe { std::slice::from_raw_parts(self.start(), self.bytes) }
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.bytes) }
    }
}

/// Room for as many bytes as most kernels' arguments have.
#[repr(align(16))]
pub struct Inline([u8; 192]);

/// As [`Aligned`], but a small one is not on the heap, and moves with its owner.
pub enum Block {
    Inline(Inline),
    Heap(Aligned),
}

impl Block {
    /// It may be longer than was asked.
    pub fn zeroed(bytes: usize, align: usize) -> Result<Self, Error> {
        if bytes <= size_of::<Inline>() && align <= align_of::<Inline>() {
            return Ok(Self::Inline(Inline([0; _])));
        }
        Aligned::zeroed(bytes, align).map(Self::Heap)
    }

    /// Keeps it at one address from now on.
    pub fn pin(&mut self) -> Result<(), Error> {
        if let Self::Inline(Inline(bytes)) = self {
            let mut heap = Aligned::zeroed(bytes.len(), align_of::<Inline>())?;
            heap.copy_from_slice(bytes);
            *self = Self::Heap(heap);
        }
        Ok(())
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline(Inline(bytes)) => bytes,
            Self::Heap(bytes) => bytes,
        }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Inline(Inline(bytes)) => bytes,
            Self::Heap(bytes) => bytes,
        }
    }
}
