//! The memory that kernels run from and in.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::Error;

pub const PAGE: usize = 4096;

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
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel chooses the address, so nothing that exists is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).ok_or(Error::OutOfMemory)?;
        Ok(Self { start, bytes })
    }

    /// Pages that hold `code`. They are never writable and executable at once.
    pub fn executable(code: &[u8]) -> Result<Self, Error> {
        let mapping = Self::new(code.len())?;
        // SAFETY: the mapping is new, writable and as long as `code`.
        let status = unsafe {
            mapping.start().copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::mprotect(mapping.start().cast(), mapping.bytes, libc::PROT_READ | libc::PROT_EXEC)
        };
        if status == 0 { Ok(mapping) } else { Err(Error::OutOfMemory) }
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
        // SAFETY: these pages were mapped by `new`, and their owner is going.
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
