//! Memory that holds machine code, and the stack that it needs.

use std::arch::asm;
use std::io;

use davit_abi::Routine;
use windows_sys::Win32::System::Diagnostics::Debug::*;
use windows_sys::Win32::System::Memory::{PAGE_EXECUTE_READ, VirtualProtect};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::pages::{Mapping, page_bytes};
use super::unwinding;

/// No address is ever writable and executable at once.
pub struct Executable {
    pages: Mapping,
    bytes: usize,
    /// Where the routines' function table starts.
    table: usize,
}

impl Executable {
    /// Exceptions, debuggers and crash reports can unwind through the routines.
    pub fn new(code: &[u8], routines: &[Routine]) -> io::Result<Self> {
        let mut image = code.to_vec();
        let table = unwinding::append_table(&mut image, routines);
        let this = Self { pages: Mapping::new(image.len())?, bytes: code.len(), table };
        let (start, mut old) = (this.start(), 0);
        // SAFETY: the pages are new and as long as the image, and the table is deleted before they are.
        let is_ready = unsafe {
            start.copy_from_nonoverlapping(image.as_ptr(), image.len());
            VirtualProtect(start.cast(), image.len(), PAGE_EXECUTE_READ, &mut old) != 0
                && FlushInstructionCache(GetCurrentProcess(), start.cast(), code.len()) != 0
                && RtlAddFunctionTable(start.add(table).cast(), routines.len() as u32, start as u64)
        };
        // SAFETY: they hold a copy of `code`, which nothing changes.
        crate::cpu::publish_code(unsafe { std::slice::from_raw_parts(start, code.len()) });
        if is_ready { Ok(this) } else { Err(io::Error::last_os_error()) }
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.start()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the table is in the pages. One that was never added is not found.
        unsafe { RtlDeleteFunctionTable(self.start().add(self.table).cast()) };
    }
}

/// Lets the next call use so much stack, in any order. A stack grows only when the page below it is touched, so this
/// probes once for all of a launch's calls.
#[inline]
pub fn commit_stack(bytes: usize) {
    // The page more is for the frames between this one and the callee's.
    let wanted = (&raw const bytes).addr().saturating_sub(bytes + page_bytes());
    // SAFETY: the thread's record has the stack's lowest committed address at 0x10, and below that is its guard page.
    unsafe {
        asm!(
            "mov {page}, gs:[0x10]",
            "2:",
            "cmp {page}, {wanted}",
            "jbe 3f",
            "sub {page}, 4096",
            "test [{page}], {page}",
            "jmp 2b",
            "3:",
            page = out(reg) _,
            wanted = in(reg) wanted,
        );
    }
}

/// There is no `perf` here.
pub fn show_to_perf(_: &std::fs::File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
