//! The memory that a kernel reaches through pointers that are not its arguments.

use super::Kernel;
use crate::UnifiedKind;
use crate::object::lock;

#[derive(Clone, Copy)]
pub enum PointerKind {
    Shared,
    Device,
    Unified,
}

/// What `clSetKernelExecInfo` has named.
#[derive(Clone, Default)]
pub(super) struct Indirect {
    /// One for each [`PointerKind`].
    lists: [Vec<usize>; 3],
    /// For each [`UnifiedKind`], whether the kernel may use all such memory.
    pub kinds: [bool; 3],
}

impl Indirect {
    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        self.lists.iter().flatten().copied()
    }
}

impl Kernel {
    /// Replaces one list. Each later launch keeps alive what is at its addresses.
    pub fn set_indirect_pointers(&self, kind: PointerKind, addresses: Vec<usize>) {
        lock(&self.arguments).indirect.get_or_insert_default().lists[kind as usize] = addresses;
    }

    pub fn set_indirect_access(&self, kind: UnifiedKind, is_allowed: bool) {
        lock(&self.arguments).indirect.get_or_insert_default().kinds[kind as usize] = is_allowed;
    }

    /// Says that the kernel may follow pointers into the host's own memory, which only checked mode needs to be told.
    pub fn expect_system_pointers(&self) {
        lock(&self.arguments).indirect.get_or_insert_default();
    }
}
