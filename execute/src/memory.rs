//! Aligned memory on the heap, for arguments and constants.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::Error;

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
        let align = align.max(1);
        let layout = Layout::array::<u8>(bytes.saturating_add(align)).map_err(|_| Error::OutOfMemory)?;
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
    #[inline]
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

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline(Inline(bytes)) => bytes,
            Self::Heap(bytes) => bytes,
        }
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Inline(Inline(bytes)) => bytes,
            Self::Heap(bytes) => bytes,
        }
    }
}
