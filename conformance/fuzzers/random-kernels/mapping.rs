//! Buffers in this process's memory, laid out so that a stray access crashes.

use std::slice;

use region::{Allocation, Protection};

use crate::case::Buffer;

/// A copy of a buffer, between unmapped pages. Pages that have no part of it cannot be written, and cost no memory.
pub struct Mapping<'a> {
    buffer: &'a Buffer,
    start: *mut u8,
    _pages: Allocation,
}

impl<'a> Mapping<'a> {
    /// The copy ends at an unmapped page, or else starts after one.
    pub fn new(buffer: &'a Buffer, at_end: bool) -> region::Result<Self> {
        let page = region::page::size();
        let (bytes, margin) = (buffer.bytes.next_multiple_of(page), if buffer.is_remote { 1 << 32 } else { page });
        let mut pages = region::alloc(bytes + 2 * margin, Protection::NONE)?;
        let start = pages.as_mut_ptr::<u8>().wrapping_add(margin + if at_end { bytes - buffer.bytes } else { 0 });
        // SAFETY: the bytes are in the new pages, which nothing else points to, and are made writable first.
        unsafe {
            region::protect(start, buffer.bytes, Protection::READ)?;
            for (offset, contents) in &buffer.parts {
                region::protect(start.add(*offset), contents.len(), Protection::READ_WRITE)?;
                start.add(*offset).copy_from_nonoverlapping(contents.as_ptr(), contents.len());
            }
        }
        Ok(Self { buffer, start, _pages: pages })
    }

    pub fn address(&self) -> usize {
        self.start.expose_provenance()
    }

    /// What each of the buffer's parts now holds.
    pub fn contents(&self) -> impl Iterator<Item = Vec<u8>> {
        self.buffer.parts.iter().map(|(offset, contents)| {
            // SAFETY: the part is still mapped, and this process's one thread is not running a kernel.
            unsafe { slice::from_raw_parts(self.start.add(*offset), contents.len()) }.to_vec()
        })
    }
}
