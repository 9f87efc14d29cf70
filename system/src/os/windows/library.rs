//! Libraries: this one's identity, and others that are opened at run time.

use std::ffi::{CStr, CString, c_void};
use std::io;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::Diagnostics::Debug::*;
use windows_sys::Win32::System::LibraryLoader::*;
use windows_sys::Win32::System::SystemServices::IMAGE_DOS_HEADER;

use super::files::wide;

/// It is never closed.
pub struct Library(HMODULE);

impl Library {
    /// # Safety
    /// Loading runs the library's own code, which must be sound.
    pub unsafe fn open(name: &Path) -> io::Result<Self> {
        // SAFETY: the caller answers for the library.
        let module = unsafe { LoadLibraryW(wide(name).as_ptr()) };
        if module.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self(module)) }
    }

    /// It is null if the library has no such name.
    pub fn symbol(&self, name: &str) -> *mut c_void {
        // SAFETY: the library is open, and the name is a C string.
        let found = CString::new(name).ok().and_then(|name| unsafe { GetProcAddress(self.0, name.as_ptr().cast()) });
        found.map_or(null_mut(), |address| address as _)
    }
}

/// Whether the program exports this name.
pub fn has_symbol(name: &CStr) -> bool {
    // SAFETY: the program's module is always there, and the name is a C string.
    unsafe { GetProcAddress(GetModuleHandleW(null()), name.as_ptr().cast()) }.is_some()
}

/// The library or program that holds this code, which can then never be unloaded.
fn pinned_module() -> HMODULE {
    let (flags, mut module) = (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, null_mut());
    // SAFETY: with these flags the name is any address in the module, and it writes only `module`.
    unsafe { GetModuleHandleExW(flags, pinned_module as *const u16, &mut module) };
    module
}

/// The driver's threads run this library's code, so `FreeLibrary` must leave it in place.
pub fn stay_loaded() {
    pinned_module();
}

/// Whether the process is ending. Windows then stops its other threads where they are, before libraries clean up.
#[inline]
pub fn has_lost_threads() -> bool {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
    }
    RtlDllShutdownInProgress() != 0
}

/// The linker's name for this build, from the record that ties it to its debugging information.
pub fn build_id() -> Option<&'static [u8]> {
    let base = std::ptr::NonNull::new(pinned_module())?.as_ptr().cast::<u8>().cast_const();
    // SAFETY: the loader has checked and mapped these headers and what they point to, and the module stays.
    unsafe {
        let headers = &*base.add((*base.cast::<IMAGE_DOS_HEADER>()).e_lfanew as usize).cast::<IMAGE_NT_HEADERS64>();
        let directory = headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG as usize];
        let first = base.add(directory.VirtualAddress as usize).cast::<IMAGE_DEBUG_DIRECTORY>();
        let mut entries =
            (0..directory.Size as usize / size_of::<IMAGE_DEBUG_DIRECTORY>()).map(|at| first.add(at).read_unaligned());
        let entry = entries.find(|it| it.Type == IMAGE_DEBUG_TYPE_CODEVIEW && it.AddressOfRawData != 0)?;
        Some(std::slice::from_raw_parts(base.add(entry.AddressOfRawData as usize), entry.SizeOfData as usize))
    }
}
