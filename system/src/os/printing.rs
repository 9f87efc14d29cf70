//! The C library's conversions of numbers to text.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

/// An argument of C's `printf`.
#[derive(Clone, Copy)]
pub enum Printable {
    Int(c_int),
    /// Signed or not.
    LongLong(u64),
    Double(f64),
    Pointer(*const c_char),
}

pub(super) type Snprintf = unsafe extern "C" fn(*mut c_char, usize, *const c_char, ...) -> c_int;

/// # Safety
/// `format` is one conversion, which takes the type of `value`. A string can be read up to its end or the precision.
pub(super) unsafe fn format_with(snprintf: Snprintf, format: &CStr, value: Printable) -> Option<Vec<u8>> {
    // SAFETY: as the caller promises, and `to` has `room` bytes.
    let print = |to: *mut c_char, room| unsafe {
        match value {
            Printable::Int(x) => snprintf(to, room, format.as_ptr(), x),
            Printable::LongLong(x) => snprintf(to, room, format.as_ptr(), x),
            Printable::Double(x) => snprintf(to, room, format.as_ptr(), x),
            Printable::Pointer(x) => snprintf(to, room, format.as_ptr(), x),
        }
    };
    let mut text = vec![0; usize::try_from(print(ptr::null_mut(), 0)).ok()? + 1];
    print(text.as_mut_ptr().cast(), text.len());
    text.pop();
    Some(text)
}
