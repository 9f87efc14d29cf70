//! What every OpenCL object has in common.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The first bytes of an object. They belong to the C API, whose handle for the object is its address.
#[repr(C)]
#[derive(Default)]
pub struct Header {
    /// The address of the dispatch table.
    pub dispatch: AtomicUsize,
    /// The object's [`Object::TAG`], from when it is handed out until it is destroyed.
    pub tag: AtomicU32,
    /// The references that the application holds, which are not all that keep the object alive.
    pub references: AtomicU32,
}

impl Header {
    pub(crate) fn references(&self) -> u32 {
        self.references.load(Ordering::Relaxed)
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: the field is borrowed. The write is volatile so that it outlasts the object, and a stale handle is
        // usually refused.
        unsafe { self.tag.as_ptr().write_volatile(0) }
    }
}

/// # Safety
/// The type starts with a [`Header`], and no other type has its tag.
pub unsafe trait Object: Send + Sync + 'static {
    const TAG: u32;
    const NOUN: &'static str;
    /// The error for a handle that is not one of these.
    const INVALID: i32;

    fn header(&self) -> &Header;
}

macro_rules! object {
    ($type:ty, $noun:literal, $invalid:expr) => {
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);

        // SAFETY: the header's place is checked above, and each type has an error code of its own.
        unsafe impl $crate::Object for $type {
            const TAG: u32 = 0xda71_7000 | $invalid.unsigned_abs();
            const NOUN: &'static str = $noun;
            const INVALID: i32 = $invalid;

            fn header(&self) -> &$crate::Header {
                &self.header
            }
        }
    };
}

/// Callbacks that run, newest first, when their owner is destroyed.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, owner: &Arc<impl Object>, callback: impl FnOnce() + Send + 'static) {
        // No other object may have the owner's handle until the callback has been given it.
        let handle = Arc::downgrade(owner);
        lock(&self.0).push(Box::new(move || {
            callback();
            drop(handle);
        }));
    }

    pub fn run(self) {
        let callbacks = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        callbacks.into_iter().rev().for_each(|callback| callback());
    }
}

/// A panic fails the call that it happened in, and no other.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The value of each of `names` in a list of name and value pairs, which may end with a zero.
pub(crate) fn properties<const N: usize>(list: &[u64], names: [u64; N], code: i32) -> crate::Result<[Option<u64>; N]> {
    let mut values = [None; N];
    for &[name, value] in list.as_chunks().0 {
        let index = names.iter().position(|&known| known == name);
        let index = index.ok_or_else(|| error!(code, "property {name:#x} is not supported"))?;
        ensure!(values[index].replace(value).is_none(), code, "property {name:#x} is given twice");
    }
    Ok(values)
}
