//! Shows a kernel's stages on standard error, when asked to.

use std::io::Write;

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

    /// Explains a choice in one line.
    pub fn why(&self, text: &dyn Fn() -> String) {
        if self.wants("plan") {
            let _ = writeln!(std::io::stderr(), "davit: {}: {}", self.kernel, text());
        }
    }
}
