//! Starts the driver's threads, which must not take after whichever of the host's happens to start them.

use std::cell::Cell;
use std::sync::{Arc, Mutex, Once};
use std::thread::{Builder, JoinHandle};

use davit_system::os;

use crate::environment::environment;
use crate::object::lock;

/// Kernels have stacks of their own. This is for callbacks and native kernels.
pub(super) const STACK_BYTES: usize = 4 << 20;

thread_local!(static IS_OURS: Cell<bool> = const { Cell::new(false) });

/// Whether the driver started this thread.
pub(super) fn is_ours() -> bool {
    IS_OURS.get()
}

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
        IS_OURS.set(true);
        environment().affinity.apply();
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
