//! Memory that holds machine code.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use davit_abi::Routine;

use super::pages::{Mapping, WRITABLE};

const EXECUTABLE: c_int = libc::PROT_READ | libc::PROT_EXEC;

/// No address is ever writable and executable at once.
pub struct Executable(Mapping);

impl Executable {
    /// The system itself unwinds nothing, so it need not know of the routines.
    pub fn new(code: &[u8], _: &[Routine]) -> io::Result<Self> {
        let mapping = Mapping::new(code.len())?;
        // SAFETY: the mapping is new, writable and as long as `code`.
        unsafe { mapping.start().copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        let mapping = mapping.protect(EXECUTABLE).or_else(|_| executable_from_the_start(code))?;
        // SAFETY: it holds a copy of `code`, which nothing changes.
        crate::cpu::publish_code(unsafe { std::slice::from_raw_parts(mapping.start(), code.len()) });
        Ok(Self(mapping))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.start()
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

/// For a process whose pages may not become executable, as under `PR_SET_MDWE`. The code is written through a second
/// mapping, which is gone before the first is used, so a forked child that shares the pages only reads them.
fn executable_from_the_start(code: &[u8]) -> io::Result<Mapping> {
    let mapping = Mapping::anonymous(code.len(), EXECUTABLE, libc::MAP_SHARED)?;
    // SAFETY: with an old size of 0, it maps the same pages again at a new address.
    let second = unsafe { libc::mremap(mapping.start().cast(), 0, code.len(), libc::MREMAP_MAYMOVE) };
    let second = Mapping::adopt(second, code.len())?.protect(WRITABLE)?;
    // SAFETY: it is writable and as long as `code`, and nothing runs it yet.
    unsafe { second.start().copy_from_nonoverlapping(code.as_ptr(), code.len()) };
    Ok(mapping)
}

/// A stack's pages may be touched in any order here.
#[inline]
pub fn commit_stack(_: usize) {}

/// `perf` finds a file of code by seeing it mapped as executable.
pub fn show_to_perf(file: &File) -> io::Result<()> {
    // SAFETY: it makes a new mapping, which nothing touches and which lasts as long as the process.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), 1, EXECUTABLE, libc::MAP_PRIVATE, file.as_raw_fd(), 0) };
    Mapping::adopt(start, 1).map(std::mem::forget)
}
