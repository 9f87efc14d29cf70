//! A forked child has none of its parent's threads, so its scheduler starts afresh.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use davit_system::os;
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::workers::Workers;
use super::{Cost, Guard, Work, state};
use crate::Result;

/// The scheduler's lock is held across the fork, so that the child sees a whole graph.
static HELD: Held = Held(Cell::new(None));

struct Held(Cell<Option<(Guard, RwLockWriteGuard<'static, ()>)>>);

// SAFETY: only the thread that has the scheduler's lock touches it.
unsafe impl Sync for Held {}

static FORKING: RwLock<()> = RwLock::new(());

/// A fork waits until this is dropped. Its holder must not take the scheduler's lock, or run the application's code.
pub(crate) fn block_forks() -> RwLockReadGuard<'static, ()> {
    FORKING.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn prepare_for_forks() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| os::on_fork(before, in_parent, in_child));
}

extern "C" fn before() {
    let forking = FORKING.write().unwrap_or_else(PoisonError::into_inner);
    HELD.0.set(Some((state(), forking)));
}

extern "C" fn in_parent() {
    drop(HELD.0.take());
}

extern "C" fn in_child() {
    if let Some((mut guard, _forking)) = HELD.0.take() {
        std::mem::forget(std::mem::replace(&mut guard.workers, Workers::EMPTY));
        guard.graph.abandon(|| Box::new(Interrupted));
    }
}

/// Stands for a command that was half done at the fork.
struct Interrupted;

impl Work for Interrupted {
    fn pieces(&self) -> u64 {
        1
    }

    fn cost(&self) -> Cost {
        Cost::Bounded(0)
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        Err(error!(CL_OUT_OF_RESOURCES, "it was running when the process forked"))
    }
}
