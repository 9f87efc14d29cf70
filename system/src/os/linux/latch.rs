//! A flag that threads can sleep on.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

const AWAITED: u32 = 1;
const OPEN: u32 = 2;

/// It opens once. It has no lock that a fork could leave held, and needs no memory or thread's variable.
#[derive(Default)]
pub struct Latch(AtomicU32);

impl Latch {
    #[inline]
    pub fn open(&self) {
        if self.0.swap(OPEN, SeqCst) == AWAITED {
            self.futex(libc::FUTEX_WAKE, i32::MAX as u32, None);
        }
    }

    /// Says whether it is open. It may return early.
    pub fn wait(&self, patience: Option<Duration>) -> bool {
        if self.0.compare_exchange(0, AWAITED, SeqCst, SeqCst) != Err(OPEN) {
            let time = |it: Duration| libc::timespec { tv_sec: it.as_secs() as _, tv_nsec: it.subsec_nanos().into() };
            self.futex(libc::FUTEX_WAIT, AWAITED, patience.map(time).as_ref());
        }
        self.0.load(SeqCst) == OPEN
    }

    fn futex(&self, operation: i32, value: u32, time: Option<&libc::timespec>) {
        let time = time.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: it only reads the word and the time, which are borrowed.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, time) };
    }
}
