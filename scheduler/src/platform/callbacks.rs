//! Runs the application's callbacks on a bounded stack.
//!
//! A callback may cause another, and that one another, without end. They nest until they have used a little of the
//! stack. The next then starts a new thread, so it runs even if those that caused it block until it has. A destructor
//! is postponed instead, until those around it have returned, so that a release finishes all that it began.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::thread::LocalKey;

use super::threads;

/// How much stack the callbacks of one kind may be using when another starts inside them.
const NESTING_BYTES: usize = 32 << 10;

type Callbacks = VecDeque<Box<dyn FnOnce() + Send>>;

/// A thread's callbacks of one kind.
struct Nest {
    /// Where the stack was when the outermost began.
    base: Cell<Option<usize>>,
    /// It is empty outside a callback. A thread's variable that must be dropped would abort if the heap were full.
    postponed: RefCell<ManuallyDrop<Callbacks>>,
}

thread_local! {
    static NOTIFICATIONS: Nest = const { Nest::new() };
    static DESTRUCTORS: Nest = const { Nest::new() };
}

static NESTS: [&LocalKey<Nest>; 2] = [&NOTIFICATIONS, &DESTRUCTORS];

impl Nest {
    const fn new() -> Self {
        Self { base: Cell::new(None), postponed: RefCell::new(ManuallyDrop::new(VecDeque::new())) }
    }

    /// Gives the callback back if there is no room for it.
    fn run<F: FnOnce()>(&self, callback: F) -> Result<(), F> {
        let marker = 0_u8;
        let here = std::hint::black_box(&raw const marker).addr();
        match self.base.get() {
            Some(base) if base.abs_diff(here) > NESTING_BYTES => return Err(callback),
            Some(_) => callback(),
            None => {
                self.base.set(Some(here));
                callback();
                std::iter::from_fn(|| self.postponed.borrow_mut().pop_front()).for_each(|callback| callback());
                drop(self.take_postponed());
                self.base.set(None);
            }
        }
        Ok(())
    }

    fn postpone(&self, callback: impl FnOnce() + Send + 'static) {
        self.postponed.borrow_mut().push_back(Box::new(callback));
    }

    fn take_postponed(&self) -> Callbacks {
        std::mem::take(&mut **self.postponed.borrow_mut())
    }
}

/// Runs a callback that tells the application of something: now if there is room, and otherwise soon.
pub fn call(callback: impl FnOnce() + Send + 'static) {
    NOTIFICATIONS.with(|nest| {
        if let Err(callback) = nest.run(callback)
            && let Err(callback) = threads::start(callback, call)
        {
            nest.postpone(callback);
        }
    });
}

/// Runs a callback on this thread, or gives it back if there is no room.
pub(super) fn call_here<F: FnOnce()>(callback: F) -> Result<(), F> {
    NOTIFICATIONS.with(|nest| nest.run(callback))
}

/// Runs an object's destructor, which may release other objects.
pub fn destroy(destructor: impl FnOnce() + Send + 'static) {
    DESTRUCTORS.with(|nest| nest.run(destructor).unwrap_or_else(|destructor| nest.postpone(destructor)));
}

/// Sees that this thread's postponed callbacks run, since it is about to sleep and may be waiting for what they do.
pub(crate) fn hand_over_postponed() {
    let run = |callbacks: Callbacks| callbacks.into_iter().for_each(|callback| callback());
    let postponed: Callbacks = NESTS.iter().flat_map(|nest| nest.with(Nest::take_postponed)).collect();
    if !postponed.is_empty() {
        threads::start(postponed, run).map_or_else(run, drop);
    }
}
