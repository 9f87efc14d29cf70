//! Finds the memory that an address names: an allocation of shared virtual memory, or a buffer with a device address.
//!
//! As in C, the address just past some memory is that memory's too.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::{Allocation, Backing, Memory, Owner};
use crate::Result;
use crate::device::limits::BUFFER_ALIGNMENT;
use crate::object::lock;

/// The gap on each side of the driver's memory that is listed here. Without it, an allocator might make one's end the
/// next one's start, or start one where a block of the host's ends, and a pointer would not say which it is from.
pub(super) const MARGIN: usize = BUFFER_ALIGNMENT;

#[derive(Default)]
pub(crate) struct Directory(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    /// By address.
    allocations: BTreeMap<usize, Arc<Allocation>>,
    /// Each with its size. Those in the host's memory may overlap.
    buffers: BTreeMap<BufferKey, (usize, Weak<Memory>)>,
    has_had_memory: bool,
}

/// The logarithm of a buffer's size, its address and its handle. Among buffers of like size, those that hold an address
/// start near it.
type BufferKey = (u32, usize, usize);

fn key_of(buffer: &Memory) -> BufferKey {
    (buffer.bytes.ilog2(), buffer.address, std::ptr::from_ref(buffer).addr())
}

impl Lists {
    fn allocation_at(&self, address: usize) -> Option<Arc<Allocation>> {
        let (start, allocation) = self.allocations.range(..=address).next_back()?;
        (address - start <= allocation.bytes()).then(|| allocation.clone())
    }

    fn buffers_at(&self, address: usize) -> impl Iterator<Item = Arc<Memory>> {
        let first_from = |class: u32| Some(self.buffers.range((class, 0, 0)..).next()?.0.0);
        let classes = std::iter::successors(first_from(0), move |class| first_from(class + 1));
        let near = classes.flat_map(move |class| {
            self.buffers.range((class, address.saturating_sub(2 << class), 0)..=(class, address, usize::MAX))
        });
        near.filter(move |(key, (bytes, _))| address - key.1 <= *bytes).filter_map(|(_, (_, buffer))| buffer.upgrade())
    }
}

impl Directory {
    fn for_adding(&self) -> MutexGuard<'_, Lists> {
        let mut lists = lock(&self.0);
        lists.has_had_memory = true;
        lists
    }

    pub(super) fn add_allocation(&self, allocation: Allocation) {
        self.for_adding().allocations.insert(allocation.address(), allocation.into());
    }

    pub(super) fn add_buffer(&self, buffer: &Arc<Memory>) {
        self.for_adding().buffers.insert(key_of(buffer), (buffer.bytes, Arc::downgrade(buffer)));
    }

    pub(super) fn remove_allocation(&self, address: usize) -> Option<Arc<Allocation>> {
        self.remove(|lists| lists.allocations.remove(&address))
    }

    pub(super) fn remove_buffer(&self, buffer: &Memory) {
        self.remove(|lists| lists.buffers.remove(&key_of(buffer)));
    }

    fn remove<T>(&self, remove: impl FnOnce(&mut Lists) -> T) -> T {
        // Workers come here, and a child could not unlock the directory.
        let _unforked = davit_scheduler::block_forks();
        remove(&mut lock(&self.0))
    }

    pub fn has_had_memory(&self) -> bool {
        lock(&self.0).has_had_memory
    }

    /// Gives the memory that a pointer stays within, unless that is the host's own. `borrowers` gains the buffers that
    /// merely use the memory at that address, each of which the pointer may or may not be from.
    pub fn owner_at(&self, address: usize, borrowers: &mut Vec<Owner>) -> Option<Owner> {
        let lists = lock(&self.0);
        let mut owner = lists.allocation_at(address).map(Owner::Allocation);
        for buffer in lists.buffers_at(address) {
            match buffer.backing {
                Backing::Own(_) => owner = Some(Owner::Object(buffer)),
                _ => borrowers.push(Owner::Object(buffer)),
            }
        }
        owner
    }

    pub fn allocation_at(&self, address: usize) -> Option<Arc<Allocation>> {
        lock(&self.0).allocation_at(address)
    }

    /// The allocation in which a range starts, which must hold all of it. Any other address is the host's own.
    pub fn allocation_of(&self, address: usize, bytes: usize, code: i32) -> Result<Option<Arc<Allocation>>> {
        let allocation = self.allocation_at(address);
        let end = allocation.as_ref().map_or(isize::MAX as usize, |it| it.address() + it.bytes());
        let room = end.saturating_sub(address);
        ensure!(bytes <= room, code, "{bytes} bytes at {address:#x} overrun their memory, which ends after {room}");
        Ok(allocation)
    }
}
