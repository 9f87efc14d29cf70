//! Shared virtual memory. Kernels run in the host's address space, so all of it is shared, finely and with atomics.

use std::sync::Arc;

use opencl_sys::*;

use super::directory::MARGIN;
use super::transfer::Place;
use super::unified::Unified;
use super::{BufferPool, Owner, Storage, check_size, flags};
use crate::device::limits::BUFFER_ALIGNMENT;
use crate::{Context, Result};

/// Memory from `clSVMAlloc`, or unified shared memory. Its context keeps it until it is freed, so it must not keep its
/// context.
pub(crate) struct Allocation {
    pub(super) flags: u64,
    pub(super) storage: Storage,
    pub(super) unified: Option<Unified>,
    pool: Arc<BufferPool>,
}

impl Allocation {
    pub fn address(&self) -> usize {
        self.storage.address()
    }

    pub(super) fn bytes(&self) -> usize {
        self.storage.bytes()
    }

    pub fn place(self: Arc<Self>, address: usize) -> Place {
        Place { address, pitches: [0; 2], owner: Some(Owner::Allocation(self)) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.pool.give(std::mem::take(&mut self.storage));
    }
}

impl Context {
    /// Gives the address of new shared memory, which lasts until it is freed or the context is destroyed.
    pub fn allocate_shared(&self, flags: u64, bytes: usize, alignment: usize) -> Result<usize> {
        self.allocate(flags::of_shared(flags)?, None, bytes, alignment)
    }

    pub(super) fn allocate(
        &self,
        flags: u64,
        unified: Option<Unified>,
        bytes: usize,
        alignment: usize,
    ) -> Result<usize> {
        let is_possible = alignment.count_ones() <= 1 && alignment <= BUFFER_ALIGNMENT;
        ensure!(is_possible, CL_INVALID_VALUE, "alignment {alignment} is not a power of two up to {BUFFER_ALIGNMENT}");
        check_size(bytes)?;
        let allocation = Allocation {
            flags,
            storage: self.pool.take(bytes, MARGIN)?.watched(false),
            unified,
            pool: self.pool.clone(),
        };
        let address = allocation.address();
        self.directory.add_allocation(allocation);
        Ok(address)
    }

    /// Commands that were given the memory keep it until they finish. Null is allowed.
    pub fn free_shared(&self, address: usize) -> Result<()> {
        let is_freed = address == 0 || self.directory.remove_allocation(address).is_some();
        ensure!(is_freed, CL_INVALID_VALUE, "{address:#x} is not from clSVMAlloc in this context, or is already free");
        Ok(())
    }
}
