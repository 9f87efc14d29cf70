//! Pages of the process's address space.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::{NonNull, null};

use windows_sys::Win32::System::Memory::*;

use crate::os::HUGE_PAGE_BYTES;

/// Whether the heap can give more. Rust's allocator cannot tell, since the driver's has a reserve.
pub fn heap_has_room() -> bool {
    let page = Layout::new::<[u8; 4096]>();
    // SAFETY: it frees what it has just allocated.
    unsafe {
        NonNull::new(std::hint::black_box(System.alloc(page))).map(|it| System.dealloc(it.as_ptr(), page)).is_some()
    }
}

/// Pages of our own. New ones are zeroed.
pub struct Mapping {
    /// Where the reservation or the view starts.
    base: NonNull<u8>,
    offset: usize,
    bytes: usize,
    is_view: bool,
}

// SAFETY: a mapping is owned memory, and gives out only a raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

/// Every failure to get pages is a lack of memory, whichever of its many codes Windows gives.
fn allocated(address: *mut std::ffi::c_void) -> io::Result<NonNull<u8>> {
    NonNull::new(address.cast()).ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}

impl Mapping {
    pub fn new(bytes: usize) -> io::Result<Self> {
        // SAFETY: the system chooses the address, so nothing that exists is replaced.
        let base = allocated(unsafe { VirtualAlloc(null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) })?;
        Ok(Self { base, offset: 0, bytes, is_view: false })
    }

    /// Pages that start where a huge one would. Real ones need a privilege that few users have.
    pub fn huge(bytes: usize) -> io::Result<Self> {
        let bytes = bytes.next_multiple_of(page_bytes());
        // SAFETY: the system chooses the addresses, and the second call is for part of them.
        unsafe {
            let base = allocated(VirtualAlloc(null(), bytes + HUGE_PAGE_BYTES, MEM_RESERVE, PAGE_NOACCESS))?;
            let mapping =
                Self { base, offset: base.addr().get().wrapping_neg() % HUGE_PAGE_BYTES, bytes, is_view: false };
            allocated(VirtualAlloc(mapping.start().cast(), bytes, MEM_COMMIT, PAGE_READWRITE)).map(|_| mapping)
        }
    }

    /// The start of a file, whose writes every process that maps it sees at once.
    pub fn shared(file: &File, bytes: usize) -> io::Result<Self> {
        // SAFETY: the file is open, the section's handle is new, and the view keeps the section alive.
        let view = unsafe {
            let section = CreateFileMappingW(file.as_raw_handle(), null(), PAGE_READWRITE, 0, 0, null());
            let section: OwnedHandle =
                HandleOrNull::from_raw_handle(section).try_into().map_err(|_| io::Error::last_os_error())?;
            MapViewOfFile(section.as_raw_handle(), FILE_MAP_WRITE, 0, 0, bytes).Value
        };
        Ok(Self { base: allocated(view)?, offset: 0, bytes, is_view: true })
    }

    pub fn start(&self) -> *mut u8 {
        self.base.as_ptr().wrapping_add(self.offset)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let base = self.base.as_ptr().cast();
        // SAFETY: these pages were mapped for it, and their owner is going.
        unsafe {
            if self.is_view {
                UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: base })
            } else {
                VirtualFree(base, 0, MEM_RELEASE)
            }
        };
    }
}

/// Gives a file this much of its disk.
pub fn reserve_file(file: &File, bytes: usize) -> io::Result<()> {
    file.set_len(bytes as u64)
}

/// It is the same on every processor.
pub fn page_bytes() -> usize {
    4096
}

/// Whether the page that starts at `address` can be read, or also written, with no exception.
pub fn may_touch(address: usize, writes: bool) -> bool {
    let writable = PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
    let enough = writable | if writes { 0 } else { PAGE_READONLY | PAGE_EXECUTE_READ };
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: it writes no more than `region`.
    unsafe { VirtualQuery(address as _, &mut region, size_of_val(&region)) };
    region.State == MEM_COMMIT && region.Protect & PAGE_GUARD == 0 && region.Protect & enough != 0
}
