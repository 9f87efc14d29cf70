//! The CPUs on which a thread may run.

pub(super) const WORD_BITS: usize = u64::BITS as usize;

/// A set of CPUs, of any size.
#[derive(Clone, Default)]
pub struct Affinity(pub(super) Vec<u64>);

impl Affinity {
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
