//! What a launch is given.

use davit_ir::abi;

/// Unused dimensions have an offset of 0 and sizes of 1. No size is 0. Where `local` does not divide `global`, the
/// last group is smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or struct.
    Bytes(&'a [u8]),
    /// Global or constant memory. A null buffer is all zeros.
    Buffer {
        address: usize,
        bytes: usize,
    },
    /// A pointer to anywhere in shared virtual memory.
    Shared {
        address: usize,
        /// The start and the size of the allocation that it points into. Those of the host's own memory are unknown.
        allocation: Option<(usize, usize)>,
    },
    /// The size of a `local` pointer's memory.
    Local(u64),
    Image(abi::Image),
    Sampler(u32),
}

/// How a launch is cut into groups.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub range: NdRange,
    pub size: [u64; 3],
    pub count: [u64; 3],
}

impl Geometry {
    /// The last group in a dimension may be smaller.
    pub fn size_of(&self, group: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|at| self.size[at].min(self.range.global[at] - group[at] * self.size[at]))
    }
}
