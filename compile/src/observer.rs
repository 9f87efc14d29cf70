//! Lets the caller see a kernel's stages.

use davit_ir::Function;

use crate::Error;

/// It is given a stage's name, and a way to get its text. That of the stage `plan` is one line that explains a choice.
#[derive(Clone, Copy)]
pub struct Observer<'a>(pub &'a dyn Fn(&str, &dyn Fn() -> String));

impl Observer<'_> {
    pub const NONE: Self = Self(&|_, _| {});

    pub fn stage(self, stage: &str, text: &dyn Fn() -> String) {
        self.0(stage, text);
    }

    /// Shows a function, and in a test build verifies it.
    pub fn function(self, stage: &str, function: &Function) -> Result<(), Error> {
        self.stage(stage, &|| function.to_string());
        verify(stage, function)
    }

    pub fn why(self, text: &dyn Fn() -> String) {
        self.stage("plan", text);
    }
}

/// Does nothing outside a test build.
pub fn verify(stage: &str, function: &Function) -> Result<(), Error> {
    let verdict = if cfg!(debug_assertions) { davit_ir::verify_function(function) } else { Ok(()) };
    verdict.map_err(|error| Error::Internal(format!("{stage}: {error}")))
}
