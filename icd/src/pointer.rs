//! The application's pointers. Only C code makes these, so one that is not null points to at least one element.

use std::borrow::Cow;
use std::ffi::CStr;

use smallvec::SmallVec;

use crate::prelude::*;

/// A pointer that an entry point reads.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

/// A pointer that an entry point writes.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Out<T>(*mut T);

/// What the application wants passed to its callback.
pub type UserData = usize;

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Option<T> {
        // SAFETY: it is not null. Callers do not always align what they pass as `void *`.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn required(self, name: &str) -> Result<T> {
        self.get().ok_or_else(|| error!(CL_INVALID_VALUE, "{name} is null"))
    }

    /// It is empty if the pointer is null.
    ///
    /// # Safety
    /// Otherwise there are `count` elements, which outlive the slice.
    pub unsafe fn slice<'a>(self, count: usize) -> &'a [T] {
        // SAFETY: as the caller promises.
        if self.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// As [`Self::slice`], for a list that is null exactly when it is empty.
    pub unsafe fn list<'a>(self, count: u32, name: &str) -> Result<&'a [T]> {
        let state = if self.is_null() { "null" } else { "not null" };
        ensure!(self.is_null() == (count == 0), CL_INVALID_VALUE, "{name} is {state}, but its length is {count}");
        // SAFETY: as the caller promises.
        Ok(unsafe { self.slice(count as usize) })
    }

    /// # Safety
    /// It points to a `U`.
    pub unsafe fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// # Safety
    /// It may be written.
    pub unsafe fn writable(self) -> Out<T> {
        Out(self.0.cast_mut())
    }
}

impl<T: Object> In<Handle<T>> {
    /// The objects of a [`Self::list`].
    pub unsafe fn objects(self, count: u32, name: &str) -> Result<SmallVec<[Arc<T>; 4]>> {
        let share = |handle: &Handle<T>| handle.share().map_err(|error| error!(error.code(), "in {name}, {error}"));
        // SAFETY: as the caller promises.
        unsafe { self.list(count, name) }?.iter().map(share).collect()
    }
}

/// A list of names and values that ends with a zero name.
impl In<u64> {
    /// The whole list, which is empty if the pointer is null.
    pub fn properties<'a>(self) -> &'a [u64] {
        self.terminated(0, 2)
    }

    /// The list up to and including its first zero at `start` plus a multiple of `step`.
    pub fn terminated<'a>(self, start: usize, step: usize) -> &'a [u64] {
        // SAFETY: by the API's contract, the list goes on until that zero.
        unsafe {
            let end = (start..).step_by(step).find(|&index| self.is_null() || self.0.add(index).read() == 0);
            self.slice(end.map_or(0, |end| end + 1))
        }
    }
}

/// A C string.
impl In<c_char> {
    pub fn bytes<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: by the API's contract it ends with a zero.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn text<'a>(self) -> Option<Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}

impl<T> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Does nothing if the pointer is null.
    pub fn set(self, value: T) {
        // SAFETY: there is room for one.
        unsafe { self.fill([value]) }
    }

    /// # Safety
    /// The pointer is null, or there is room for all the values.
    pub unsafe fn fill(self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            // SAFETY: as the caller promises.
            values
                .into_iter()
                .enumerate()
                .for_each(|(index, value)| unsafe { self.0.add(index).write_unaligned(value) });
        }
    }

    /// Answers a call that lists things: as many as there is `room` for, and how many there are.
    ///
    /// # Safety
    /// The pointer is null or has `room` elements.
    pub unsafe fn enumerate(self, room: u32, total: Out<u32>, values: impl ExactSizeIterator<Item = T>) -> Result<()> {
        ensure!(self.is_null() || room > 0, CL_INVALID_VALUE, "the list to fill in has no entries");
        total.set(values.len() as u32);
        // SAFETY: as the caller promises.
        unsafe { self.fill(values.take(room as usize)) };
        Ok(())
    }

    /// As [`Self::enumerate`], where a list that is too short is an error.
    pub unsafe fn enumerate_all(
        self,
        room: u32,
        total: Out<u32>,
        values: impl ExactSizeIterator<Item = T>,
    ) -> Result<()> {
        let count = values.len() as u32;
        ensure!(self.is_null() || room >= count, CL_INVALID_VALUE, "the list has {room} entries, but needs {count}");
        // SAFETY: as the caller promises.
        unsafe { self.enumerate(count.max(1), total, values) }
    }
}

/// Refuses a missing callback.
pub fn required<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the function pointer is null"))
}

/// Refuses data for a callback that is not there.
pub fn check_user_data<F>(callback: Option<F>, data: UserData) -> Result<()> {
    ensure!(callback.is_some() || data == 0, CL_INVALID_VALUE, "user_data is given, but pfn_notify is null");
    Ok(())
}
