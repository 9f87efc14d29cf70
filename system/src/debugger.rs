//! gdb's interface for code that is made at run time: a list of symbol files, and a function that it breaks in.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    bytes: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

// SAFETY: the library's references to its own symbols are bound when it is linked, so another compiler's are left alone.
#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor = Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };

/// The process that has the list, or 0. A child of a fork takes it from its parent.
static OWNER: AtomicU32 = AtomicU32::new(0);

// SAFETY: as for the descriptor.
#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn tell_debugger() {
    std::hint::black_box(&raw const DESCRIPTOR);
}

/// Lets `change` alter the list, and tells of that.
fn announce(action: u32, entry: *mut Entry, change: impl FnOnce(&mut *mut Entry)) {
    let process = std::process::id();
    while OWNER
        .fetch_update(Acquire, Relaxed, |owner| (owner != process).then_some(process))
        .inspect(|&it| mend(it))
        .is_err()
    {
        std::thread::yield_now();
    }
    let descriptor = &raw mut DESCRIPTOR;
    // SAFETY: only the owner touches it.
    unsafe {
        change(&mut (*descriptor).first);
        ((*descriptor).action, (*descriptor).relevant) = (action, entry);
    }
    tell_debugger();
    OWNER.store(0, Release);
}

/// If a fork cut a change short, only the forward links are sure to be right.
fn mend(last_owner: u32) {
    // SAFETY: the caller owns the list, whose forward links lead to live entries.
    unsafe {
        let (mut previous, mut entry) = (null_mut(), DESCRIPTOR.first);
        while last_owner != 0 && !entry.is_null() {
            ((*entry).previous, previous, entry) = (previous, entry, (*entry).next);
        }
    }
}

/// A symbol file that a debugger, attached now or later, knows of for as long as this lasts.
pub struct Registration {
    entry: NonNull<Entry>,
    _file: Vec<u8>,
}

// SAFETY: the entry is touched only by the list's owner.
unsafe impl Send for Registration {}
// SAFETY: it has no method.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Self {
        let entry = Entry { next: null_mut(), previous: null_mut(), file: file.as_ptr(), bytes: file.len() as u64 };
        let entry = NonNull::from(Box::leak(Box::new(entry)));
        // SAFETY: this is the list's owner, and its entries are alive.
        announce(REGISTER, entry.as_ptr(), |first| unsafe {
            (&raw mut (*entry.as_ptr()).next).write_volatile(*first);
            first.as_mut().into_iter().for_each(|old| old.previous = entry.as_ptr());
            (&raw mut *first).write_volatile(entry.as_ptr());
        });
        Self { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        announce(UNREGISTER, self.entry.as_ptr(), |first| unsafe {
            let Entry { next, previous, .. } = self.entry.read();
            *previous.as_mut().map_or(first, |previous| &mut previous.next) = next;
            next.as_mut().into_iter().for_each(|next| next.previous = previous);
        });
        // SAFETY: it came from a box, and nothing links to it now.
        drop(unsafe { Box::from_raw(self.entry.as_ptr()) });
    }
}
