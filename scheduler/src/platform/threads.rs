//! Starts the driver's threads, which must not take after whichever of the host's happens to start them.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, Mutex, Once, Weak};
use std::thread::{Builder, JoinHandle};

use davit_system::os::{self, Kept};

use super::INSTALLED;
use crate::{Layout, Stream, lock};

/// Kernels have stacks of their own. This is for callbacks and native kernels.
pub(super) const STACK_BYTES: usize = 4 << 20;

/// Runs `body` on a new thread, or gives `argument` back if the system has none to give.
pub(super) fn start<T: Send + 'static>(argument: T, body: fn(T)) -> Result<JoinHandle<()>, T> {
    // The C library aborts if a new thread has a stack but then no room for its variables.
    if !os::has_room_for(2 * STACK_BYTES) {
        return Err(argument);
    }
    let handover = Arc::new((Mutex::new(Some(argument)), Once::new()));
    let (argument, started) = &*handover;
    let theirs = handover.clone();
    let run = move || {
        INSTALLED.get().inspect(|(_, cpus)| cpus.apply());
        drop(crossbeam::epoch::pin());
        let (argument, started) = &*theirs;
        started.call_once(|| ());
        let argument = lock(argument).take();
        argument.into_iter().for_each(body);
    };
    let thread = os::without_signals(|| Builder::new().name("davit".into()).stack_size(STACK_BYTES).spawn(run));
    let thread = thread.map_err(|_| lock(argument).take().expect("no thread took it"))?;
    // The caller might otherwise use up the room before the thread has made its variables, rayon's included.
    if os::is_memory_limited() {
        started.wait();
    }
    Ok(thread)
}

/// Keeps one of the driver's threads on the CPUs of these units.
pub(crate) fn bind(layout: &Layout, units: Range<usize>) {
    thread_local!(static BOUND: Cell<(usize, usize)> = const { Cell::new((0, 0)) });
    if BOUND.replace((units.start, units.end)) != (units.start, units.end) {
        layout.affinity(units).apply();
    }
}

/// Lends this thread's note of the stream at which it is expected.
pub(crate) fn with_last_stream<T>(edit: impl FnOnce(&mut Weak<Stream>) -> T) -> T {
    static LAST: Kept<Weak<Stream>> = Kept::new();
    let mut last = LAST.take().unwrap_or_default();
    let result = edit(&mut last);
    LAST.keep(last);
    result
}
