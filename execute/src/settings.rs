//! Choices that hold for every kernel in a process.

use std::sync::Arc;

use davit_compile::Options;

#[derive(Clone)]
pub struct Settings {
    pub options: Options,
    /// Comma-separated stages to print on standard error.
    pub dump: String,
    /// Whether a kernel is specialised on its first launch rather than when it is hot. Tests want that.
    pub specialise_at_once: bool,
    /// Whether new code comes with the chief remark on it.
    pub explains: bool,
    pub store: Option<Arc<dyn CodeStore>>,
}

impl Settings {
    pub fn new(options: Options) -> Self {
        Self { options, dump: String::new(), specialise_at_once: false, explains: false, store: None }
    }
}

/// Keeps machine code between processes.
///
/// # Safety
/// What it returns is executed, so it must be exactly what was saved under that key, by this build of Davit, for the
/// same program.
pub unsafe trait CodeStore: Send + Sync {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>>;

    fn save(&self, key: &[u8], code: &[u8]);
}
