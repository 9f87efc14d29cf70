//! The C library's standard output, and its conversions of numbers to text.

use std::ffi::{CStr, c_char, c_int};

use crate::cpu;
use crate::os::printing::{Printable, format_with};

const STDOUT: u32 = 1;

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    safe fn __acrt_iob_func(index: u32) -> *mut libc::FILE;

    /// The one in the library that MinGW links to is older than C99.
    #[cfg_attr(target_env = "gnu", link_name = "__mingw_snprintf")]
    fn snprintf(to: *mut c_char, room: usize, format: *const c_char, ...) -> c_int;
}

/// It keeps the order with the output of a host that has the same C library. Gives whether all was written.
pub fn write_stdout(text: &[u8]) -> bool {
    // SAFETY: `text` has this many bytes, and the stream takes its own lock.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), __acrt_iob_func(STDOUT)) == text.len() }
}

pub fn flush_stdout() {
    // SAFETY: it is the C library's own stream.
    unsafe { libc::fflush(__acrt_iob_func(STDOUT)) };
}

/// Inside `work`, [`format_value`] rounds to nearest, whatever the host has chosen.
pub fn with_standard_formats<T>(work: impl FnOnce() -> T) -> T {
    cpu::with_default_floats(work)
}

/// # Safety
/// `format` is one conversion, which takes the type of `value`. A string can be read up to its end or the precision.
pub unsafe fn format_value(format: &CStr, value: Printable) -> Option<Vec<u8>> {
    // SAFETY: as the caller promises.
    let mut text = unsafe { format_with(snprintf, format, value) }?;
    // The host's locale may have a decimal comma.
    text.iter_mut().filter(|byte| **byte == b',' && matches!(value, Printable::Double(_))).for_each(|it| *it = b'.');
    Some(text)
}
