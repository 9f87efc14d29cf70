//! Where in the source an instruction comes from.

use crate::FileId;

/// A place in one of [`crate::Module::files`]. Lines and columns count from 1, and 0 means that it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourcePosition {
    pub file: FileId,
    pub line: u32,
    /// In bytes.
    pub column: u32,
}

impl SourcePosition {
    #[inline]
    pub fn is_known(self) -> bool {
        self.line != 0
    }
}
