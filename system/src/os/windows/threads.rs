//! What threads inherit, and how they end.

use std::os::windows::io::AsRawHandle;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Threading::WaitForSingleObject;

use super::latch::milliseconds;

/// There are no signals to leave to the host.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    start()
}

/// Waits for the threads, but no longer than `patience` in all. Those that are left end on their own.
pub fn join_within(threads: Vec<JoinHandle<()>>, patience: Duration) {
    let deadline = Instant::now() + patience;
    for thread in threads {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(thread.as_raw_handle(), milliseconds(deadline - Instant::now())) };
    }
}

/// No process is ever copied.
pub fn on_fork(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}
