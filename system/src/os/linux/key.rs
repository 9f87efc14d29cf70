//! A pointer for each thread.

use std::ffi::c_void;

/// It is never deleted.
#[derive(Clone, Copy)]
pub struct Key(libc::pthread_key_t);

impl Key {
    /// `release` is given each thread's last pointer, unless that is null.
    pub fn new(release: Option<unsafe extern "C" fn(*mut c_void)>) -> Option<Self> {
        let mut key = 0;
        // SAFETY: this library is never unloaded, so `release` outlives every thread.
        (unsafe { libc::pthread_key_create(&mut key, release) } == 0).then_some(Self(key))
    }

    #[inline]
    pub fn get(self) -> *mut c_void {
        // SAFETY: the key exists.
        unsafe { libc::pthread_getspecific(self.0) }
    }

    /// Says whether there was room.
    #[inline]
    pub fn set(self, pointer: *mut c_void) -> bool {
        // SAFETY: the key exists, and the pointer is only stored.
        unsafe { libc::pthread_setspecific(self.0, pointer) == 0 }
    }
}
