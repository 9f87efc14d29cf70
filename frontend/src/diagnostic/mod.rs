//! Errors and warnings, collected while a program is compiled.

mod render;

use crate::limits;
use crate::options::Warnings;
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Note,
    Warning,
    Error,
    Fatal,
}

#[derive(Clone)]
struct Message {
    severity: Severity,
    span: Span,
    text: String,
}

#[derive(Clone, Default)]
pub struct Diagnostics {
    policy: Warnings,
    messages: Vec<Message>,
    errors: usize,
    warnings: usize,
    stopped: bool,
    /// Whether the last error or warning was kept, so that its notes should be.
    takes_notes: bool,
}

impl Diagnostics {
    pub fn new(policy: Warnings) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn error(&mut self, span: Span, text: impl Into<String>) {
        if self.errors == limits::ERRORS {
            self.fatal(Span::NONE, "too many errors, stopping now");
            self.takes_notes = false;
        } else {
            self.report(Severity::Error, span, text.into());
        }
    }

    /// An error after which nothing more is reported.
    pub fn fatal(&mut self, span: Span, text: impl Into<String>) {
        self.report(Severity::Fatal, span, text.into());
        self.stopped = true;
    }

    pub fn warning(&mut self, span: Span, text: impl Into<String>) {
        match self.policy {
            _ if span.is_davits() => self.takes_notes = false,
            Warnings::AsErrors => self.error(span, text),
            Warnings::Shown if self.warnings < limits::WARNINGS => self.report(Severity::Warning, span, text.into()),
            Warnings::Shown | Warnings::Hidden => self.takes_notes = false,
        }
    }

    /// Adds to the last error or warning.
    pub fn note(&mut self, span: Span, text: impl Into<String>) {
        if self.takes_notes {
            self.messages.push(Message { severity: Severity::Note, span, text: text.into() });
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further work is wasted, since nothing more will be reported.
    pub fn should_stop(&self) -> bool {
        self.stopped
    }

    fn report(&mut self, severity: Severity, span: Span, text: String) {
        self.takes_notes = !self.stopped;
        if self.takes_notes {
            *(if severity == Severity::Warning { &mut self.warnings } else { &mut self.errors }) += 1;
            self.messages.push(Message { severity, span, text });
        }
    }
}
