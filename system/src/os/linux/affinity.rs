//! The CPUs on which a thread may run.

use std::num::NonZero;

use crate::os::Affinity;

/// Far more than any kernel is built for.
const MAX_WORDS: usize = 1 << 14;

impl Affinity {
    /// It is empty if the system will not say.
    pub fn of_this_thread() -> Self {
        // Linux refuses a mask that is smaller than its own, and does not say how large that is.
        let sizes = std::iter::successors(Some(16), |&words| (words < MAX_WORDS).then_some(words * 2));
        let mut masks = sizes.filter_map(|words| {
            let mut mask = vec![0; words];
            // SAFETY: it writes no more than the mask.
            let status = unsafe { libc::sched_getaffinity(0, size_of_val(&mask[..]), mask.as_mut_ptr().cast()) };
            (status == 0).then_some(mask)
        });
        Self(masks.next().unwrap_or_default())
    }

    /// Moves this thread to the CPUs. If the process may no longer use any of them, the thread stays where it is.
    pub fn apply(&self) {
        // SAFETY: it reads no more than the mask.
        unsafe { libc::sched_setaffinity(0, size_of_val(&self.0[..]), self.0.as_ptr().cast()) };
    }
}

/// How many CPUs' time the process may have. The standard library knows the cgroup's quota, but cannot read a mask of
/// more than 1024 CPUs.
pub fn cpu_quota() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The number of the CPU that this thread was on a moment ago.
#[inline]
pub fn current_cpu() -> Option<usize> {
    // SAFETY: it takes no pointer.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}
