//! Storage for each thread.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::LazyLock;

use super::this::key::Key;

/// Where each thread keeps something between launches. A `thread_local!` would abort if there were no memory to
/// register its destructor.
pub struct Kept<T> {
    key: LazyLock<Option<Key>>,
    content: PhantomData<fn(T) -> T>,
}

impl<T: 'static> Kept<T> {
    #[expect(clippy::new_without_default, reason = "it is only of use in a static")]
    pub const fn new() -> Self {
        unsafe extern "C" fn release<T>(kept: *mut c_void) {
            // SAFETY: the key only ever holds what `keep` gave up.
            drop(unsafe { Box::from_raw(kept.cast::<T>()) });
        }
        Self { key: LazyLock::new(|| Key::new(Some(release::<T>))), content: PhantomData }
    }

    pub fn take(&self) -> Option<Box<T>> {
        let key = (*self.key)?;
        let kept = NonNull::new(key.get())?;
        key.set(std::ptr::null_mut());
        // SAFETY: the key only ever holds what `keep` gave up, and has forgotten it.
        Some(unsafe { Box::from_raw(kept.cast().as_ptr()) })
    }

    /// It follows a `take`.
    pub fn keep(&self, content: Box<T>) {
        let Some(key) = *self.key else { return };
        let kept = Box::into_raw(content);
        if !key.set(kept.cast()) {
            // SAFETY: the key could not take it.
            drop(unsafe { Box::from_raw(kept) });
        }
    }
}

/// A flag that each thread has. Unlike a `thread_local!` in a shared library, it can be read without allocating.
pub struct ThreadFlag(LazyLock<Option<Key>>);

impl ThreadFlag {
    #[expect(clippy::new_without_default, reason = "it is only of use in a static")]
    pub const fn new() -> Self {
        Self(LazyLock::new(|| Key::new(None)))
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.0.is_some_and(|key| !key.get().is_null())
    }

    /// It stays clear if the system has no room for it.
    pub fn set(&self) {
        self.0.map(|key| key.set(std::ptr::dangling_mut()));
    }
}
