//! Commands on shared virtual memory, which take any address of the host's too.

use std::sync::Arc;

use opencl_sys::*;

use super::buffers::check_pattern;
use super::native::Native;
use super::{Command, Enqueued, NO_WORK, Order, Queue, check_map_flags, check_migration_flags};
use crate::memory::transfer::{Place, Transfer};
use crate::work::{Cost, scheduler};
use crate::{Result, report};

const NANOSECONDS_PER_FREE: u64 = 1_000;

impl Queue {
    /// Checks the range that the parameter `name` starts, and finds it.
    fn shared_range(&self, name: &str, address: usize, bytes: usize) -> Result<Place> {
        ensure!(address != 0, CL_INVALID_VALUE, "{name} is null");
        Ok(match self.context.directory.allocation_of(address, bytes, CL_INVALID_VALUE)? {
            Some(allocation) => allocation.place(address),
            None => Place::host(address, [0; 2]),
        })
    }

    /// # Safety
    /// Both ranges are valid memory until the command finishes.
    pub unsafe fn copy_shared(&self, kind: u32, to: usize, from: usize, bytes: usize) -> Result<Command> {
        let overlaps = to != 0 && from != 0 && to.abs_diff(from) < bytes;
        ensure!(!overlaps, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        let (to, from) = (self.shared_range("dst_ptr", to, bytes)?, self.shared_range("src_ptr", from, bytes)?);
        // SAFETY: as the caller promises.
        Ok(Command::transfer(kind, unsafe { Transfer::copy(to, from, [bytes, 1, 1]) }))
    }

    /// # Safety
    /// The range is valid memory until the command finishes.
    pub unsafe fn fill_shared(&self, kind: u32, to: usize, pattern: &[u8], bytes: usize) -> Result<Command> {
        check_pattern(pattern, ("the pointer", to), bytes)?;
        let to = self.shared_range("the pointer", to, bytes)?;
        // SAFETY: as the caller promises.
        Ok(Command::transfer(kind, unsafe { Transfer::fill(to, pattern, [bytes, 1, 1]) }))
    }

    /// `access` is a `cl_map_flags`.
    pub fn map_shared(self: &Arc<Self>, access: u64, address: usize, bytes: usize, order: Order) -> Enqueued {
        self.shared_range("svm_ptr", address, bytes)?;
        ensure!(bytes > 0, CL_INVALID_VALUE, "size is 0");
        check_map_flags(access)?;
        self.submit(CL_COMMAND_SVM_MAP, NO_WORK, order)
    }

    pub fn unmap_shared(self: &Arc<Self>, address: usize, order: Order) -> Enqueued {
        self.shared_range("svm_ptr", address, 0)?;
        self.submit(CL_COMMAND_SVM_UNMAP, NO_WORK, order)
    }

    /// A size that is 0 or missing means a whole allocation.
    pub fn migrate_shared(
        self: &Arc<Self>,
        addresses: &[usize],
        sizes: &[usize],
        flags: u64,
        order: Order,
    ) -> Enqueued {
        ensure!(!addresses.is_empty(), CL_INVALID_VALUE, "svm_pointers is empty");
        check_migration_flags(flags)?;
        for (index, &address) in addresses.iter().enumerate() {
            let bytes = sizes.get(index).copied().unwrap_or(0);
            let is_allocated = self.context.directory.allocation_of(address, bytes, CL_INVALID_VALUE)?.is_some();
            let is_valid = is_allocated || (bytes == 0 && address != 0);
            ensure!(is_valid, CL_INVALID_VALUE, "svm_pointers[{index}] is not in memory from clSVMAlloc");
        }
        self.submit(CL_COMMAND_SVM_MIGRATE_MEM, NO_WORK, order)
    }

    /// There is one kind of memory, so a hint about where some should be does nothing.
    pub fn migrate_unified(self: &Arc<Self>, address: usize, bytes: usize, flags: u64, order: Order) -> Enqueued {
        check_migration_flags(flags)?;
        self.shared_range("ptr", address, bytes)?;
        self.submit(CL_COMMAND_MIGRATEMEM_INTEL, NO_WORK, order)
    }

    pub fn advise_unified(self: &Arc<Self>, address: usize, bytes: usize, advice: u32, order: Order) -> Enqueued {
        ensure!(advice == 0, CL_INVALID_VALUE, "advice {advice:#x} is unknown");
        self.shared_range("ptr", address, bytes)?;
        self.submit(CL_COMMAND_MEMADVISE_INTEL, NO_WORK, order)
    }

    pub fn free_shared(self: &Arc<Self>, addresses: Vec<usize>, order: Order) -> Enqueued {
        let cost = Cost::Bounded(addresses.len() as u64 * NANOSECONDS_PER_FREE);
        // The command may run under the queue's lock, so it cannot be the one to report.
        let is_known = |&address: &usize| {
            address == 0 || self.context.directory.allocation_at(address).is_some_and(|it| it.address() == address)
        };
        if let Some(address) = addresses.iter().find(|address| !is_known(address)) {
            let error = error!(CL_INVALID_VALUE, "{address:#x} is not from clSVMAlloc in this context, so it is left");
            report("freeing shared memory", &error, Some(&self.context));
        }
        let context = self.context.clone();
        let free = move || addresses.into_iter().for_each(|address| drop(context.free_shared(address)));
        self.submit(CL_COMMAND_SVM_FREE, Some(Native::new(free, cost, &[])), order)
    }

    /// Leaves the freeing to the application's own function.
    pub fn free_shared_with(self: &Arc<Self>, free: impl FnOnce() + Send + 'static, order: Order) -> Enqueued {
        self.submit(
            CL_COMMAND_SVM_FREE,
            Some(Native::new(move || scheduler().call_and_wait(free), Cost::Unknown, &[])),
            order,
        )
    }
}
