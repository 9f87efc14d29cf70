//! The memory that a kernel reaches through pointers that are not its arguments.

use super::Kernel;
use crate::object::lock;

#[derive(Clone, Copy)]
pub enum PointerKind {
    Shared,
    Device,
}

/// What `clSetKernelExecInfo` has named: a list of addresses for each [`PointerKind`].
#[derive(Clone, Default)]
pub(super) struct Indirect([Vec<usize>; 2]);

impl Indirect {
    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flatten().copied()
    }
}

impl Kernel {
    /// Replaces one list. Each later launch keeps alive what is at its addresses.
    pub fn set_indirect_pointers(&self, kind: PointerKind, addresses: Vec<usize>) {
        lock(&self.arguments).indirect.get_or_insert_default().0[kind as usize] = addresses;
    }

    /// Says that the kernel may follow pointers into the host's own memory, which only checked mode needs to be told.
    pub fn expect_system_pointers(&self) {
        lock(&self.arguments).indirect.get_or_insert_default();
    }
}
