//! What threads inherit, and how they end.

use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

/// A thread started in `start` leaves the host's signals to the host's threads, apart from faults of its own.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let (mut blocked, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for own in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(blocked.as_mut_ptr(), own);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), old.as_mut_ptr());
    }
    let started = start();
    // SAFETY: `old` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), std::ptr::null_mut()) };
    started
}

/// Waits for the threads, but no longer than `patience` in all. Those that are left end on their own.
pub fn join_within(threads: Vec<JoinHandle<()>>, patience: Duration) {
    let deadline = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + patience;
    let deadline = libc::timespec { tv_sec: deadline.as_secs() as i64, tv_nsec: deadline.subsec_nanos().into() };
    for thread in threads.into_iter().map(JoinHandleExt::into_pthread_t) {
        // SAFETY: the thread's handle was given up above, so it is joined or detached exactly once.
        unsafe {
            if libc::pthread_timedjoin_np(thread, std::ptr::null_mut(), &deadline) != 0 {
                libc::pthread_detach(thread);
            }
        }
    }
}

/// Whenever the process is copied, the thread that copies it calls `before`, and then one of the others in each copy.
pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions of this library, which is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
