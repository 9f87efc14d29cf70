//! Buffers in this process's memory, laid out so that a stray access crashes.

use std::{io, ptr, slice};

use crate::case::Buffer;

const PAGE: usize = 4096;

/// A copy of a buffer, between unmapped pages. Pages that have no part of it cannot be written, and cost no memory.
/// It lasts as long as the process, which is not long.
pub struct Mapping<'a> {
    buffer: &'a Buffer,
    start: *mut u8,
}

impl<'a> Mapping<'a> {
    /// The copy ends at an unmapped page, or else starts after one.
    pub fn new(buffer: &'a Buffer, at_end: bool) -> io::Result<Self> {
        let (bytes, margin) = (buffer.bytes.next_multiple_of(PAGE), if buffer.is_remote { 1 << 32 } else { PAGE });
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the system chooses the address, so no other memory changes.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), bytes + 2 * margin, libc::PROT_NONE, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = mapping.cast::<u8>().wrapping_add(margin + if at_end { bytes - buffer.bytes } else { 0 });
        let allow = |offset: usize, length: usize, protection| {
            let (first, before) = (start.wrapping_add(offset), (start.addr() + offset) % PAGE);
            // SAFETY: the pages are in the new mapping.
            let status = unsafe { libc::mprotect(first.sub(before).cast(), before + length, protection) };
            if status == 0 { Ok(first) } else { Err(io::Error::last_os_error()) }
        };
        allow(0, buffer.bytes, libc::PROT_READ)?;
        for (offset, contents) in &buffer.parts {
            let first = allow(*offset, contents.len(), libc::PROT_READ | libc::PROT_WRITE)?;
            // SAFETY: those bytes have just been made writable, and nothing else points to them.
            unsafe { first.copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        }
        Ok(Self { buffer, start })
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
