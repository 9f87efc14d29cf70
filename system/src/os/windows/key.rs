//! A pointer for each thread.

use std::ffi::c_void;

use windows_sys::Win32::System::Threading::{FLS_OUT_OF_INDEXES, FlsAlloc, FlsGetValue, FlsSetValue};

/// It is never deleted.
#[derive(Clone, Copy)]
pub struct Key(u32);

impl Key {
    /// `release` is given each thread's last pointer, unless that is null.
    pub fn new(release: Option<unsafe extern "C" fn(*mut c_void)>) -> Option<Self> {
        type Callback = unsafe extern "system" fn(*const c_void);
        super::library::stay_loaded();
        // SAFETY: the two conventions are one on x86-64, and `release` now outlives every thread.
        let key = unsafe {
            FlsAlloc(release.map(|it| std::mem::transmute::<unsafe extern "C" fn(*mut c_void), Callback>(it)))
        };
        (key != FLS_OUT_OF_INDEXES).then_some(Self(key))
    }

    #[inline]
    pub fn get(self) -> *mut c_void {
        // SAFETY: the key exists.
        unsafe { FlsGetValue(self.0) }
    }

    /// Says whether there was room.
    #[inline]
    pub fn set(self, pointer: *mut c_void) -> bool {
        // SAFETY: the key exists, and the pointer is only stored.
        unsafe { FlsSetValue(self.0, pointer) != 0 }
    }
}
