//! The C library's standard output, which the host program shares, and its conversions of numbers to text.

use std::ffi::CStr;
use std::ptr;

use crate::cpu;
use crate::os::printing::{Printable, format_with};

unsafe extern "C" {
    /// The host may assign to it.
    static mut stdout: *mut libc::FILE;
}

/// Adds to the host's own buffer, and so keeps the order with its output. Gives whether all was written.
pub fn write_stdout(text: &[u8]) -> bool {
    // SAFETY: `text` has this many bytes, and the stream takes its own lock.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len() }
}

pub fn flush_stdout() {
    // SAFETY: `stdout` is the C library's own stream.
    unsafe { libc::fflush(stdout) };
}

/// Inside `work`, [`format_value`] rounds to nearest and writes a decimal point, whatever the host has chosen.
pub fn with_standard_formats<T>(work: impl FnOnce() -> T) -> T {
    struct Locales {
        ours: libc::locale_t,
        hosts: libc::locale_t,
    }

    impl Drop for Locales {
        fn drop(&mut self) {
            // SAFETY: ours is this thread's alone, and is freed only after the host's is back.
            unsafe {
                libc::uselocale(self.hosts);
                if !self.ours.is_null() {
                    libc::freelocale(self.ours);
                }
            }
        }
    }

    // SAFETY: the name is a C string. If no locale can be made, the null leaves the thread's as it is.
    let _locales = unsafe {
        let ours = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), ptr::null_mut());
        Locales { ours, hosts: libc::uselocale(ours) }
    };
    cpu::with_default_floats(work)
}

/// # Safety
/// `format` is one conversion, which takes the type of `value`. A string can be read up to its end or the precision.
pub unsafe fn format_value(format: &CStr, value: Printable) -> Option<Vec<u8>> {
    // SAFETY: as the caller promises.
    unsafe { format_with(libc::snprintf, format, value) }
}
