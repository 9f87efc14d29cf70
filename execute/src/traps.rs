//! Stops a thread's work-groups in their tracks at a trap.
//!
//! The work-item that reaches one returns by itself. The rest of its group must not go on without it: they could wait
//! for it for ever, or use what it never wrote.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use corosensei::{Coroutine, Yielder};
use davit_abi::Printer;
use davit_system::cpu;

use crate::Error;
use crate::workspace::{with_stack, with_workspace};

/// A printer that does not return once its launch has reached a trap. It serves one thread.
pub struct Exit<'a> {
    printer: &'a dyn Printer,
    yielder: AtomicPtr<Yielder<(), ()>>,
}

impl<'a> Exit<'a> {
    pub fn new(printer: &'a dyn Printer) -> Self {
        Self { printer, yielder: AtomicPtr::default() }
    }

    /// As [`with_workspace`], for work that prints through this.
    ///
    /// # Safety
    /// Whenever `work` prints, its frames own nothing that must be dropped, but for a floating-point mode.
    pub unsafe fn with_workspace(
        &self,
        (bytes, align, stack_bytes): (usize, usize, usize),
        work: impl FnOnce(*mut u8),
    ) -> Result<(), Error> {
        with_stack(stack_bytes, |stack| {
            with_workspace(bytes, align, 0, |memory| {
                let body = |yielder: &Yielder<(), ()>, ()| {
                    self.yielder.store(std::ptr::from_ref(yielder).cast_mut(), Relaxed);
                    work(memory);
                };
                // SAFETY: the coroutine ends before what it borrows does.
                let mut coroutine = unsafe { Coroutine::with_stack_unchecked(stack, body) };
                cpu::with_default_floats(|| coroutine.resume(()));
                // SAFETY: the caller answers for the frames that this abandons, and the thread has its mode back.
                unsafe { coroutine.force_reset() };
            })
        })?
    }
}

impl Printer for Exit<'_> {
    unsafe fn print(&self, format: *const u8, arguments: *const u8, count: u32) -> i64 {
        // SAFETY: the caller makes the same promise.
        let result = unsafe { self.printer.print(format, arguments, count) };
        if self.printer.trap().is_some() {
            // SAFETY: only the work of `with_workspace` prints, and it runs in the yielder's coroutine.
            unsafe { &*self.yielder.load(Relaxed) }.suspend(());
        }
        result
    }
}
