//! The mappings of a memory object that have not been unmapped.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use opencl_sys::CL_INVALID_VALUE;

use crate::Result;

#[derive(Default)]
pub(super) struct Mappings {
    /// How many there are at each address.
    counts: BTreeMap<usize, usize>,
    total: usize,
}

impl Mappings {
    pub fn count(&self) -> usize {
        self.total
    }

    pub fn add(&mut self, address: usize) {
        *self.counts.entry(address).or_default() += 1;
        self.total += 1;
    }

    pub fn remove(&mut self, address: usize) -> Result<()> {
        match self.counts.entry(address) {
            Entry::Vacant(_) => return Err(error!(CL_INVALID_VALUE, "mapped_ptr is not a mapping of memobj")),
            Entry::Occupied(count) if *count.get() == 1 => _ = count.remove(),
            Entry::Occupied(count) => *count.into_mut() -= 1,
        }
        self.total -= 1;
        Ok(())
    }
}
