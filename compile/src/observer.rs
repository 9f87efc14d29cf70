//! Lets the caller see a kernel's stages, and hear remarks on them.

use davit_ir::{Function, SourcePosition};

use crate::Error;

/// Something that a kernel's author may want to know about its code.
pub struct Remark {
    /// If it is not known, the remark is about the whole kernel.
    pub position: SourcePosition,
    /// Roughly how much time is lost. Good news has none.
    pub weight: f32,
    pub text: String,
}

impl Remark {
    /// The weight of what costs less than any gather.
    pub const SLIGHT: f32 = 0.5;

    pub fn new(position: SourcePosition, weight: f32, text: impl Into<String>) -> Self {
        Self { position, weight, text: text.into() }
    }
}

/// It is given a stage's name, and a way to get its text. That of the stage `plan` is one line that explains a choice.
type Viewer<'a> = &'a dyn Fn(&str, &dyn Fn() -> String);

#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub viewer: Viewer<'a>,
    pub listener: Option<&'a dyn Fn(Vec<Remark>)>,
}

impl<'a> Observer<'a> {
    pub const NONE: Self = Self::of_stages(&|_, _| {});

    pub const fn of_stages(viewer: Viewer<'a>) -> Self {
        Self { viewer, listener: None }
    }

    pub fn stage(self, stage: &str, text: &dyn Fn() -> String) {
        (self.viewer)(stage, text);
    }

    pub fn remarks(self, remarks: &dyn Fn() -> Vec<Remark>) {
        self.listener.inspect(|listen| listen(remarks()));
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
