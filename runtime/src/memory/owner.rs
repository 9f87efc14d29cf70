//! What a command holds so that its memory lasts.

use std::sync::Arc;

use super::{Allocation, Backing, Memory, Storage};

#[derive(Clone)]
pub(crate) enum Owner {
    Object(Arc<Memory>),
    Allocation(Arc<Allocation>),
}

impl Owner {
    /// The address and the size.
    pub fn extent(&self) -> (usize, usize) {
        match self {
            Self::Object(object) => (object.address, object.bytes),
            Self::Allocation(allocation) => (allocation.address(), allocation.bytes()),
        }
    }

    /// The memory, if it is this one's own.
    pub(super) fn storage(&self) -> Option<&Storage> {
        match self {
            Self::Object(object) => {
                if let Backing::Own(storage) = &object.backing {
                    Some(storage)
                } else {
                    None
                }
            }
            Self::Allocation(allocation) => Some(&allocation.storage),
        }
    }

    pub fn flags(&self) -> u64 {
        match self {
            Self::Object(object) => object.flags,
            Self::Allocation(allocation) => allocation.flags,
        }
    }
}
