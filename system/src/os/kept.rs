//! Storage for each thread.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::LazyLock;

/// Where each thread keeps something between launches. A `thread_local!` would abort if there were no memory to
/// register its destructor.
pub struct Kept<T> {
    key: LazyLock<Option<libc::pthread_key_t>>,
    content: PhantomData<fn(T) -> T>,
}

impl<T: 'static> Kept<T> {
    #[expect(clippy::new_without_default, reason = "it is only of use in a static")]
    pub const fn new() -> Self {
        Self { key: LazyLock::new(Self::make_key), content: PhantomData }
    }

    fn make_key() -> Option<libc::pthread_key_t> {
        unsafe extern "C" fn release<T>(kept: *mut c_void) {
            // SAFETY: the key only ever holds what `keep` gave up.
            drop(unsafe { Box::from_raw(kept.cast::<T>()) });
        }
        let mut key = 0;
        // SAFETY: this library is never unloaded, so `release` outlives every thread.
        (unsafe { libc::pthread_key_create(&mut key, Some(release::<T>)) } == 0).then_some(key)
    }

    pub fn take(&self) -> Option<Box<T>> {
        let key = (*self.key)?;
        // SAFETY: the key only ever holds what `keep` gave up, and forgets it here.
        unsafe {
            let kept = NonNull::new(libc::pthread_getspecific(key))?;
            libc::pthread_setspecific(key, std::ptr::null());
            Some(Box::from_raw(kept.cast().as_ptr()))
        }
    }

    /// It follows a `take`.
    pub fn keep(&self, content: Box<T>) {
        let Some(key) = *self.key else { return };
        let kept = Box::into_raw(content);
        // SAFETY: the box is the key's, or is made again if the key cannot take it.
        unsafe {
            if libc::pthread_setspecific(key, kept.cast()) != 0 {
                drop(Box::from_raw(kept));
            }
        }
    }
}

/// A flag that each thread has. Unlike a `thread_local!` in a shared library, it can be read without allocating.
pub struct ThreadFlag(LazyLock<Option<libc::pthread_key_t>>);

impl ThreadFlag {
    #[expect(clippy::new_without_default, reason = "it is only of use in a static")]
    pub const fn new() -> Self {
        Self(LazyLock::new(|| {
            let mut key = 0;
            // SAFETY: it writes only `key`, which has no destructor.
            (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
        }))
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        // SAFETY: the key is never deleted.
        self.0.is_some_and(|key| unsafe { !libc::pthread_getspecific(key).is_null() })
    }

    /// It stays clear if the system has no room for it.
    pub fn set(&self) {
        // SAFETY: the key is never deleted, and its value is never read through.
        self.0.map(|key| unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) });
    }
}
