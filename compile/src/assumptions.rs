//! What a kernel's code may take for granted about the launches that use it.

/// What every launch checks. A kernel has separate code for each outcome that occurs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    /// No id reaches 2³¹.
    pub has_small_ids: bool,
    /// No buffer or image argument is larger than [`crate::analysis::address::NEAR_BYTES`].
    pub has_near_arguments: bool,
    /// No buffer overlaps another.
    pub distinct_buffers: bool,
    /// The last group in some dimension is smaller than the others.
    pub has_partial_groups: bool,
}

impl Checks {
    /// What nearly all launches give.
    pub const USUAL: Self =
        Self { has_small_ids: true, has_near_arguments: true, distinct_buffers: true, has_partial_groups: false };
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    pub checks: Checks,
    pub local_size: Option<[u64; 3]>,
    /// An argument's position, an offset into it, and the bytes that are there.
    pub arguments: Vec<(u32, i64, Vec<u8>)>,
    /// Whether they include what only a hot kernel is worth compiling for.
    pub is_specialised: bool,
}
