//! A flag that threads can sleep on.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use windows_sys::Win32::System::Threading::{INFINITE, WaitOnAddress, WakeByAddressAll};

const AWAITED: u32 = 1;
const OPEN: u32 = 2;

/// It opens once, and needs no memory or thread's variable.
#[derive(Default)]
pub struct Latch(AtomicU32);

impl Latch {
    #[inline]
    pub fn open(&self) {
        if self.0.swap(OPEN, SeqCst) == AWAITED {
            // SAFETY: the address is only a name.
            unsafe { WakeByAddressAll(self.0.as_ptr().cast()) };
        }
    }

    /// Says whether it is open. It may return early.
    pub fn wait(&self, patience: Option<Duration>) -> bool {
        if self.0.compare_exchange(0, AWAITED, SeqCst, SeqCst) != Err(OPEN) {
            let expected = AWAITED;
            // SAFETY: it only reads the two words, which are borrowed.
            unsafe {
                WaitOnAddress(
                    self.0.as_ptr().cast(),
                    (&raw const expected).cast(),
                    4,
                    patience.map_or(INFINITE, milliseconds),
                )
            };
        }
        self.0.load(SeqCst) == OPEN
    }
}

pub(super) fn milliseconds(time: Duration) -> u32 {
    time.as_micros().div_ceil(1000).min((INFINITE - 1).into()) as u32
}
