//! Where in the source an instruction comes from.

use cranelift_entity::packed_option::PackedOption;

use crate::{FileId, ScopeId};

/// A place in one of [`crate::Module::files`]. Lines and columns count from 1, and 0 means that it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourcePosition {
    pub file: FileId,
    pub line: u32,
    /// In bytes.
    pub column: u32,
    /// Only where the module has [`crate::debug`] information.
    pub scope: PackedOption<ScopeId>,
}

impl SourcePosition {
    #[inline]
    pub fn is_known(self) -> bool {
        self.line != 0
    }
}
