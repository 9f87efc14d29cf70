//! The application's pointers. Only C code makes these, so one that is not null points to at least one element,
//! unless a count beside it says that there is none.
//!
//! What is read through one borrows it. It is a parameter of an entry point, and is not `Send`, as a callback or a
//! command must be; so nothing that is read outlasts the call.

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

/// A list of names and values that ends with a zero name.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Properties(In<u64>);

/// A C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(In<u8>);

/// What the application wants passed to its callback.
pub type UserData = usize;

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> usize {
        self.0 as usize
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
    /// Otherwise there are `count` elements, aligned, which do not change during the call.
    pub unsafe fn slice(&self, count: usize) -> &[T] {
        // SAFETY: as the caller promises.
        if self.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// A list that is null exactly when it is empty.
    ///
    /// # Safety
    /// As for [`Self::slice`].
    pub unsafe fn list(&self, count: u32, name: &str) -> Result<&[T]> {
        let state = if self.is_null() { "null" } else { "not null" };
        ensure!(self.is_null() == (count == 0), CL_INVALID_VALUE, "{name} is {state}, but its length is {count}");
        // SAFETY: as the caller promises.
        Ok(unsafe { self.slice(count as usize) })
    }

    /// # Safety
    /// It is null, or points to a `U`.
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
    /// # Safety
    /// As for [`Self::list`].
    pub unsafe fn objects(self, count: u32, name: &str) -> Result<SmallVec<[Arc<T>; 4]>> {
        let share = |handle: &Handle<T>| handle.share().map_err(|error| error!(error.code(), "in {name}, {error}"));
        // SAFETY: as the caller promises.
        unsafe { self.list(count, name) }?.iter().map(share).collect()
    }
}

impl Properties {
    pub fn first_name(self) -> Result<u64> {
        self.0.required("properties")
    }

    /// The whole list, which is empty if the pointer is null.
    pub fn list(&self) -> &[u64] {
        // SAFETY: by the API's contract, a name is zero or has a value and another name after it.
        unsafe { self.terminated(0, 2) }
    }

    /// The list up to and including its first zero at `start` plus a multiple of `step`.
    ///
    /// # Safety
    /// The pointer is null, or the list has such a zero.
    pub unsafe fn terminated(&self, start: usize, step: usize) -> &[u64] {
        let Self(list) = self;
        // SAFETY: as the caller promises.
        unsafe {
            let end = (start..).step_by(step).find(|&index| list.is_null() || list.0.add(index).read() == 0);
            list.slice(end.map_or(0, |end| end + 1))
        }
    }
}

impl In<u8> {
    /// # Safety
    /// The pointer is null, or the bytes end with a zero.
    pub unsafe fn until_zero(&self) -> Option<&[u8]> {
        // SAFETY: as the caller promises.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes())
    }
}

impl Text {
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: by the API's contract it ends with a zero.
        unsafe { self.0.until_zero() }
    }

    pub fn text(&self) -> Option<Cow<'_, str>> {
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
    ///
    /// # Safety
    /// The pointer is null or has `room` elements.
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
