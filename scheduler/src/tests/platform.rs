//! A platform whose every lock, atomic and queue lets the model checker choose which thread goes on. A thread stands
//! for each task of a rayon pool, and time passes only when it is read.

pub fn call(callback: impl FnOnce() + Send + 'static) {
    callback();
}

pub(crate) mod sync {
    use std::cell::{Cell, RefCell};
    use std::collections::VecDeque;
    use std::ops::Range;
    use std::sync::Weak;
    use std::sync::atomic::Ordering::Relaxed;
    use std::time::Duration;

    use shuttle::sync::Condvar;
    pub use shuttle::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
    pub use shuttle::sync::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
    pub use shuttle::thread::{yield_now, yield_now as spin_loop};
    pub use shuttle::thread_local;

    use crate::{Layout, Stream, lock};

    thread_local! {
        static IS_WORKER: Cell<bool> = Cell::new(false);
        static LAST_STREAM: RefCell<Weak<Stream>> = RefCell::default();
    }

    /// It goes fast enough for a short job to earn a spin of a few rounds.
    pub fn now() -> u64 {
        // The model's threads take turns on one of the system's.
        std::thread_local!(static TIME: Cell<u64> = const { Cell::new(0) });
        TIME.replace(TIME.get() + 20_000)
    }

    /// Threads move at any time.
    pub fn current_cpu() -> Option<usize> {
        Some(crate::tests::below(crate::tests::CPUS))
    }

    pub fn sleep(_: Duration) {
        yield_now();
    }

    pub fn is_worker() -> bool {
        IS_WORKER.with(Cell::get)
    }

    pub fn bind(layout: &Layout, units: Range<usize>) {
        assert!(layout.affinity(units).count() > 0);
    }

    pub fn hand_over_callbacks() {}

    pub fn with_last_stream<T>(edit: impl FnOnce(&mut Weak<Stream>) -> T) -> T {
        LAST_STREAM.with(|last| edit(&mut last.borrow_mut()))
    }

    /// It never times out, so a lost wake-up is a deadlock.
    #[derive(Default)]
    pub struct Latch(Mutex<bool>, Condvar);

    impl Latch {
        pub fn open(&self) {
            *lock(&self.0) = true;
            self.1.notify_all();
        }

        pub fn wait(&self, _: Option<Duration>) -> bool {
            *self.1.wait_while(lock(&self.0), |is_open| !*is_open).unwrap()
        }
    }

    pub struct Queue<T>(Mutex<VecDeque<T>>);

    impl<T> Default for Queue<T> {
        fn default() -> Self {
            Self(Mutex::default())
        }
    }

    impl<T> Queue<T> {
        pub fn push(&self, item: T) {
            lock(&self.0).push_back(item);
        }

        pub fn pop(&self) -> Option<T> {
            lock(&self.0).pop_front()
        }

        pub fn len(&self) -> usize {
            lock(&self.0).len()
        }

        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }
    }

    pub struct Shift;

    impl Shift {
        /// Sometimes its thread is wanted for a job.
        pub fn nap(&self, _: Duration) -> bool {
            yield_now();
            crate::tests::below(16) != 0
        }
    }

    /// It holds how many more tasks the system allows.
    pub struct Pools(std::sync::atomic::AtomicUsize);

    impl Pools {
        pub fn new(_: impl Iterator<Item = usize>, most_threads: fn(usize) -> usize) -> Self {
            Self(most_threads(0).into())
        }

        pub fn spawn<T: Send + 'static>(
            &self,
            _: usize,
            is_leased: &dyn Fn() -> bool,
            _: bool,
            argument: T,
            task: impl FnOnce(T, &Shift) + Send + 'static,
        ) -> Result<(), T> {
            if !is_leased() || self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
                return Err(argument);
            }
            shuttle::thread::spawn(move || {
                IS_WORKER.with(|it| it.set(true));
                task(argument, &Shift);
            });
            Ok(())
        }

        pub fn help(&self) {}

        pub fn stop(&self, _: impl Sized) {}
    }
}
