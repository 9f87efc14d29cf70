//! The memory that kernels run from and in.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::Error;

pub const PAGE: usize = 4096;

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
    storage: Vec<u8>,
    padding: usize,
}

impl Aligned {
    pub fn zeroed(bytes: usize, align: usize) -> Result<Self, Error> {
        let mut storage = Vec::<u8>::new();
        storage.try_reserve_exact(bytes + align).map_err(|_| Error::OutOfMemory)?;
        let padding = storage.as_ptr().addr().wrapping_neg() % align;
        storage.resize(padding + bytes, 0);
        Ok(Self { storage, padding })
    }
}

impl Deref for Aligned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.padding..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.padding..]
    }
}
