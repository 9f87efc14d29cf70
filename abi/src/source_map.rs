//! How generated code stands to its source, for debuggers and profilers.

use davit_ir::debug::Scopes;
use davit_ir::{Query, ScopeId, SourcePosition};

/// It is empty unless the module has debug information.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// In order, each with the offset at which its code starts. One in column 0 only goes on with a statement.
    pub lines: Vec<(u32, SourcePosition)>,
    /// The module's, and a copy of a function's for each place where it was inlined.
    pub scopes: Scopes,
    /// Where the stack has the address of the running work-item's record, as a [`crate::FrameStep`]'s depth.
    pub anchor: Option<u32>,
    /// The variables whose addresses follow the ids in that record.
    pub variables: Vec<ScopeId>,
}

impl SourceMap {
    /// A record starts with three words for each of these.
    pub const IDS: [(Query, &str); 3] =
        [(Query::GlobalId, "global_id"), (Query::LocalId, "local_id"), (Query::GroupId, "group_id")];

    /// The offset of the word after those, to which marks store.
    pub const SPARE: u64 = 8 * 3 * Self::IDS.len() as u64;

    /// Where a record has the address of one of [`Self::variables`].
    pub const fn cell(index: usize) -> u64 {
        Self::SPARE + 8 * (1 + index as u64)
    }
}
