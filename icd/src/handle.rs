//! Handles. One is the address of an object, and each of the application's references holds a count of its `Arc`.

use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;

use crate::dispatch;
use crate::prelude::*;

/// Null, or an object of some driver, as the API's contract has it. Only C code and this module make one.
#[repr(transparent)]
pub struct Handle<T>(*const T);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

// SAFETY: objects are `Send` and `Sync`.
unsafe impl<T: Object> Send for Handle<T> {}

impl<T> Handle<T> {
    pub fn address(self) -> usize {
        self.0 as usize
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    fn cast<U>(self) -> Handle<U> {
        Handle(self.0.cast())
    }
}

impl<T: Object> Handle<T> {
    /// Gives the application a reference to an object.
    pub fn new(object: Arc<T>) -> Self {
        Self::lend(&object);
        object.header().references.fetch_add(1, Relaxed);
        Self(Arc::into_raw(object))
    }

    /// A handle that is valid while something else keeps the object.
    pub fn lend(object: &Arc<T>) -> Self {
        object.header().dispatch.store(dispatch::table(), Relaxed);
        object.header().tag.store(T::TAG, Relaxed);
        Self::of(object)
    }

    /// The handle that the application already has for an object.
    pub fn of(object: &Arc<T>) -> Self {
        Self(Arc::as_ptr(object))
    }

    fn is_valid(self) -> bool {
        let header = self.0.cast::<Header>();
        // SAFETY: every driver's objects start with a dispatch pointer, and the tag is read only if that is ours.
        // The API's contract rules out a released handle, which is only usually refused.
        !header.is_null()
            && header.is_aligned()
            && unsafe { (*header).dispatch.load(Relaxed) == dispatch::table() && (*header).tag.load(Relaxed) == T::TAG }
    }

    /// Borrows the object for the length of a call.
    pub fn get(self) -> Result<ManuallyDrop<Arc<T>>> {
        ensure!(self.is_valid(), T::INVALID, "{:#x} is not a valid {}", self.address(), T::NOUN);
        // SAFETY: the tag shows that it came from `Arc::into_raw`. The count stays the application's, unless `release`
        // takes it.
        Ok(ManuallyDrop::new(unsafe { Arc::from_raw(self.0) }))
    }

    pub fn share(self) -> Result<Arc<T>> {
        Ok(Arc::clone(&*self.get()?))
    }

    /// As [`Self::share`], where null is allowed.
    pub fn optional(self) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.share()).transpose()
    }

    pub fn retain(self) -> Result<()> {
        ManuallyDrop::new(self.share()?).header().references.fetch_add(1, Relaxed);
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        let object = self.get()?;
        let was_held = object.header().references.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok();
        ensure!(was_held, T::INVALID, "the {} has already been released", T::NOUN);
        drop(ManuallyDrop::into_inner(object));
        Ok(())
    }
}

/// An entry point's first argument, through which a failure finds the context to tell.
pub trait Subject: Copy {
    fn context(self) -> Option<Arc<Context>> {
        None
    }
}

impl Subject for u32 {}
impl Subject for usize {}
impl Subject for Properties {}

impl<T> Subject for Handle<T> {
    fn context(self) -> Option<Arc<Context>> {
        fn through<T: Object>(handle: Handle<T>, owner: fn(&T) -> &Arc<Context>) -> Option<Arc<Context>> {
            Some(owner(&**handle.get().ok()?).clone())
        }
        (self.cast().share().ok())
            .or_else(|| through(self.cast(), Queue::context))
            .or_else(|| through(self.cast(), Memory::context))
            .or_else(|| through(self.cast(), Sampler::context))
            .or_else(|| through(self.cast(), Program::context))
            .or_else(|| through(self.cast(), Kernel::context))
            .or_else(|| through(self.cast(), Event::context))
            .or_else(|| through(self.cast(), CommandBuffer::context))
    }
}
