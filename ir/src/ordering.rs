//! What an atomic access or a fence promises about the accesses around it, in C11's terms.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl MemoryOrder {
    /// The part of it that applies to a read.
    pub const fn for_load(self) -> Self {
        match self {
            Self::Release => Self::Relaxed,
            Self::AcqRel => Self::Acquire,
            other => other,
        }
    }
}

/// The work-items that the promise is made to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryScope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
    /// The host and other devices too.
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ordering {
    pub order: MemoryOrder,
    /// That of a compare-and-exchange that finds another value. Elsewhere it is what [`Self::new`] makes it.
    pub failure: MemoryOrder,
    pub scope: MemoryScope,
}

impl Ordering {
    pub const fn new(order: MemoryOrder, scope: MemoryScope) -> Self {
        Self { order, failure: order.for_load(), scope }
    }

    pub const fn for_load(self) -> Self {
        Self::new(self.order.for_load(), self.scope)
    }

    /// A store releases at most. One that is sequentially consistent is written as an exchange.
    pub fn for_store(self) -> Self {
        Self::new(if self.order == MemoryOrder::Relaxed { self.order } else { MemoryOrder::Release }, self.scope)
    }
}

impl Default for Ordering {
    fn default() -> Self {
        Self::new(MemoryOrder::SeqCst, MemoryScope::Device)
    }
}
