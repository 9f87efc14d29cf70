//! Shows a kernel's stages on standard error, when asked to.

use std::io::Write;

use davit_ir::Function;

use crate::Error;

pub struct Dump<'a> {
    /// Comma-separated.
    pub stages: &'a str,
    pub kernel: &'a str,
}

impl Dump<'_> {
    fn wants(&self, stage: &str) -> bool {
        self.stages.split(',').any(|wanted| [stage, "all", "1"].contains(&wanted.trim()))
    }

    pub fn stage(&self, stage: &str, text: &dyn Fn() -> String) {
        if self.wants(stage) {
            // A closed standard error is no reason to fail a launch.
            let _ = write!(std::io::stderr(), "davit: {}: {stage}\n{}\n", self.kernel, text());
        }
    }

    /// Shows a function, and in a test build verifies it.
    pub fn function(&self, stage: &str, function: &Function) -> Result<(), Error> {
        self.stage(stage, &|| function.to_string());
        verify(stage, function)
    }

    /// Explains a choice in one line.
    pub fn why(&self, text: &dyn Fn() -> String) {
        if self.wants("plan") {
            let _ = writeln!(std::io::stderr(), "davit: {}: {}", self.kernel, text());
        }
    }
}

/// Does nothing outside a test build.
pub fn verify(stage: &str, function: &Function) -> Result<(), Error> {
    let verdict = if cfg!(debug_assertions) { davit_ir::verify_function(function) } else { Ok(()) };
    verdict.map_err(|error| Error::Internal(format!("{stage}: {error}")))
}
