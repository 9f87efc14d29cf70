//! Shared libraries: this one's identity, and others that are opened at run time.

use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// It is never closed.
pub struct Library(*mut c_void);

impl Library {
    /// # Safety
    /// Loading runs the library's own code, which must be sound.
    pub unsafe fn open(name: &Path) -> io::Result<Self> {
        let name = CString::new(name.as_os_str().as_bytes())?;
        if name.is_empty() {
            return Err(io::Error::other("the name is empty"));
        }
        // SAFETY: the caller answers for the library, and after a failure `dlerror` gives a C string.
        unsafe {
            let handle = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY);
            if handle.is_null() {
                Err(io::Error::other(CStr::from_ptr(libc::dlerror()).to_string_lossy()))
            } else {
                Ok(Self(handle))
            }
        }
    }

    /// It is null if the library has no such name.
    pub fn symbol(&self, name: &str) -> *mut c_void {
        // SAFETY: the library is open, and the name is a C string.
        CString::new(name).map_or(std::ptr::null_mut(), |name| unsafe { libc::dlsym(self.0, name.as_ptr()) })
    }
}

/// Whether the program, or a library that it started with, exports this name.
pub fn has_symbol(name: &CStr) -> bool {
    // SAFETY: the name is a C string.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.is_null()
}

/// The linker's hash of the library or program that holds this code.
pub fn build_id() -> Option<&'static [u8]> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that is in memory, and `found` is the caller's.
        unsafe {
            let segments = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            let start = |segment: &libc::Elf64_Phdr| (*object).dlpi_addr.wrapping_add(segment.p_vaddr);
            let here = build_id as *const () as u64;
            if !segments.iter().any(|segment| here.wrapping_sub(start(segment)) < segment.p_memsz) {
                return 0;
            }
            let notes = segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE);
            let mut notes =
                notes.map(|note| std::slice::from_raw_parts(start(note) as *const u8, note.p_memsz as usize));
            // A note's type and owner, which for this one are NT_GNU_BUILD_ID and "GNU".
            *found.cast() = notes.find(|notes| notes.windows(8).any(|head| head == b"\x03\0\0\0GNU\0"));
            1
        }
    }
    let mut found: Option<&'static [u8]> = None;
    // SAFETY: `visit` writes this type, and the notes are mapped for as long as this code is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// The linker has marked this library so already.
pub fn stay_loaded() {}

/// Threads run here until the process has gone.
#[inline]
pub fn has_lost_threads() -> bool {
    false
}
