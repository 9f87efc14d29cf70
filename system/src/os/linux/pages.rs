//! Pages of the process's address space.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::NonNull;

use crate::os::HUGE_PAGE_BYTES;

pub(super) const WRITABLE: c_int = libc::PROT_READ | libc::PROT_WRITE;

/// Whether the C heap can give more. Rust's allocator cannot tell, since the driver's has a reserve.
pub fn heap_has_room() -> bool {
    // SAFETY: it frees what it has just allocated.
    unsafe {
        // A page is more than the C library keeps in lists by size, which would hide that the heap is full.
        let probe = std::hint::black_box(libc::malloc(page_bytes()));
        libc::free(probe);
        !probe.is_null()
    }
}

/// Pages of our own. New ones are zeroed.
pub struct Mapping {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a mapping is owned memory, and gives out only a raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(bytes: usize) -> io::Result<Self> {
        Self::anonymous(bytes, WRITABLE, libc::MAP_PRIVATE)
    }

    /// Pages that start at a huge page, and are backed by such if the system has any.
    pub fn huge(bytes: usize) -> io::Result<Self> {
        let bytes = bytes.next_multiple_of(page_bytes());
        let whole = std::mem::ManuallyDrop::new(Self::new(bytes + HUGE_PAGE_BYTES)?);
        let head = whole.start().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        // SAFETY: the three parts make up the new mapping, which nothing uses and which is not dropped.
        unsafe {
            let start = whole.start.add(head);
            if head > 0 {
                libc::munmap(whole.start().cast(), head);
            }
            libc::munmap(start.add(bytes).as_ptr().cast(), HUGE_PAGE_BYTES - head);
            libc::madvise(start.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE);
            Ok(Self { start, bytes })
        }
    }

    /// The start of a file, whose writes every process that maps it sees at once.
    pub fn shared(file: &File, bytes: usize) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, so nothing that exists is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, WRITABLE, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        Self::adopt(start, bytes)
    }

    pub(super) fn anonymous(bytes: usize, access: c_int, sharing: c_int) -> io::Result<Self> {
        let kind = sharing | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses the address, so nothing that exists is replaced.
        Self::adopt(unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) }, bytes)
    }

    /// Takes the result of a call that maps new pages.
    pub(super) fn adopt(start: *mut c_void, bytes: usize) -> io::Result<Self> {
        let mapped = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(Self { start: mapped.ok_or_else(io::Error::last_os_error)?, bytes })
    }

    pub(super) fn protect(self, access: c_int) -> io::Result<Self> {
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

/// Gives a file this much of its disk, so that a full disk cannot raise a signal in whoever writes to its mapping.
pub fn reserve_file(file: &File, bytes: usize) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, bytes as _) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

pub fn page_bytes() -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether the page that starts at `address` can be read, or also written, with no signal.
pub fn may_touch(address: usize, writes: bool) -> bool {
    let own = 0_u32;
    let unchanged = libc::FUTEX_OP(libc::FUTEX_OP_OR, 0, libc::FUTEX_OP_CMP_EQ, 1);
    let (operation, first, second) = if writes {
        (libc::FUTEX_WAKE_OP, (&raw const own).addr(), address)
    } else {
        (libc::FUTEX_CMP_REQUEUE, address, (&raw const own).addr())
    };
    // SAFETY: the system reads the page's first word, or atomically sets none of its bits. Futexes may always wake early.
    let status = unsafe {
        libc::syscall(libc::SYS_futex, first, operation | libc::FUTEX_PRIVATE_FLAG, 0, 0_usize, second, unchanged)
    };
    status >= 0 || io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}
