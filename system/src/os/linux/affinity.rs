//! The CPUs on which a thread may run.

const WORD_BITS: usize = u64::BITS as usize;
/// Far more than any kernel is built for.
const MAX_WORDS: usize = 1 << 14;

/// A set of CPUs, of any size.
#[derive(Clone, Default)]
pub struct Affinity(Vec<u64>);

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

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Their numbers, in order.
    pub fn cpus(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len() * WORD_BITS).filter(|cpu| self.0[cpu / WORD_BITS] >> (cpu % WORD_BITS) & 1 != 0)
    }
}

impl FromIterator<usize> for Affinity {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> Self {
        let mut mask = Vec::new();
        for cpu in cpus {
            mask.resize(mask.len().max(cpu / WORD_BITS + 1), 0);
            mask[cpu / WORD_BITS] |= 1 << (cpu % WORD_BITS);
        }
        Self(mask)
    }
}

/// The number of the CPU that this thread was on a moment ago.
#[inline]
pub fn current_cpu() -> Option<usize> {
    // SAFETY: it takes no pointer.
    unsafe { libc::sched_getcpu() }.try_into().ok()
}
