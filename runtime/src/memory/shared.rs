//! Shared virtual memory. Kernels run in the host's address space, so all of it is shared, finely and with atomics.
//! What is left to do is to know how far each allocation reaches.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;

use super::{Memory, flags};
use crate::device::limits::BUFFER_ALIGNMENT;
use crate::object::lock;
use crate::{Context, Result, scheduler};

/// A context's memory that the application names by address, in order of address. None of it overlaps.
#[derive(Default)]
pub(crate) struct Directory(Mutex<BTreeMap<usize, Listed>>);

struct Listed {
    bytes: usize,
    memory: Weak<Memory>,
    /// An allocation has no handle, so this keeps it until it is freed. A buffer has none.
    allocation: Option<Arc<Memory>>,
}

impl Directory {
    pub(super) fn add(&self, memory: &Arc<Memory>, is_allocation: bool) {
        let allocation = is_allocation.then(|| memory.clone());
        let listed = Listed { bytes: memory.bytes, memory: Arc::downgrade(memory), allocation };
        lock(&self.0).insert(memory.address, listed);
    }

    /// Removes the allocation, or else the buffer, that starts at `address`.
    pub(super) fn remove(&self, address: usize, is_allocation: bool) -> Option<Arc<Memory>> {
        // Workers come here, and a child could not unlock the directory.
        let _unforked = scheduler::put_off_forks();
        let is_wanted = |_: &usize, listed: &mut Listed| listed.allocation.is_some() == is_allocation;
        lock(&self.0).extract_if(address..=address, is_wanted).next()?.1.allocation
    }

    fn look_up<T>(&self, address: usize, pick: impl FnOnce(&Listed) -> Option<T>) -> Option<T> {
        let all = lock(&self.0);
        let (start, listed) = all.range(..=address).next_back()?;
        if address - start < listed.bytes { pick(listed) } else { None }
    }

    /// The allocation, or the buffer with a device address, that holds a byte.
    pub fn object_at(&self, address: usize) -> Option<Arc<Memory>> {
        self.look_up(address, |listed| listed.memory.upgrade())
    }

    pub fn allocation_at(&self, address: usize) -> Option<Arc<Memory>> {
        self.look_up(address, |listed| listed.allocation.clone())
    }

    /// The allocation in which a range starts, which must hold all of it. Any other address is the host's own.
    pub fn allocation_of(&self, address: usize, bytes: usize, code: i32) -> Result<Option<Arc<Memory>>> {
        let allocation = self.allocation_at(address);
        let end = allocation.as_ref().map_or(isize::MAX as usize, |memory| memory.address + memory.bytes);
        let room = end.saturating_sub(address);
        ensure!(bytes <= room, code, "{bytes} bytes at {address:#x} overrun their memory, which ends after {room}");
        Ok(allocation)
    }
}

impl Context {
    /// Gives the address of new shared memory, which keeps the context alive until it is freed.
    pub fn allocate_shared(self: &Arc<Self>, flags: u64, bytes: usize, alignment: usize) -> Result<usize> {
        let access = flags::of_shared(flags)?;
        let is_possible = alignment.count_ones() <= 1 && alignment <= BUFFER_ALIGNMENT;
        ensure!(is_possible, CL_INVALID_VALUE, "alignment {alignment} is not a power of two up to {BUFFER_ALIGNMENT}");
        // SAFETY: there is no host pointer.
        let memory = unsafe { Memory::buffer_with(self, &[], access, bytes, 0) }?;
        self.directory.add(&memory, true);
        Ok(memory.address)
    }

    /// Commands that were given the memory keep it until they finish. Null is allowed.
    pub fn free_shared(&self, address: usize) -> Result<()> {
        let is_freed = address == 0 || self.directory.remove(address, true).is_some();
        ensure!(is_freed, CL_INVALID_VALUE, "{address:#x} is not from clSVMAlloc in this context, or is already free");
        Ok(())
    }
}
