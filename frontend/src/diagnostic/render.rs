//! The build log, laid out as Clang's is, since people and their editors already read that.

use super::{Diagnostics, Message, Severity};
use crate::lexeme::token_length;
use crate::source::{Position, SourceMap, Span};
use crate::symbol::Symbols;

/// Macros named at each end of a long chain of expansions.
const CHAIN_ENDS: usize = 3;
/// Bytes of a long line shown on each side of the caret.
const EXCERPT_REACH: usize = 100;
/// Characters of a message shown; it may quote a token of any length.
const MESSAGE_CHARS: usize = 2000;

impl Diagnostics {
    pub fn render(&self, sources: &SourceMap, symbols: &Symbols) -> String {
        let mut log = Log { text: String::new(), sources, symbols, last_include: Span::NONE };
        self.messages.iter().for_each(|message| log.message(message));
        let counts = [(self.warnings, "warning"), (self.errors, "error")].into_iter().filter(|&(count, _)| count > 0);
        let counts: Vec<_> = counts.map(|(n, noun)| format!("{n} {noun}{}", if n == 1 { "" } else { "s" })).collect();
        if !counts.is_empty() {
            log.line(&format!("{} generated.", counts.join(" and ")));
        }
        log.text
    }
}

struct Log<'a> {
    text: String,
    sources: &'a SourceMap,
    symbols: &'a Symbols,
    last_include: Span,
}

impl Log<'_> {
    fn message(&mut self, message: &Message) {
        let label = match message.severity {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
            Severity::Fatal => "fatal error",
        };
        self.include_chain(message.span);
        self.entry(message.span, label, &message.text);
        self.macro_chain(message.span);
    }

    fn include_chain(&mut self, span: Span) {
        let sources = self.sources;
        let Some(position) = sources.position(span) else { return };
        if std::mem::replace(&mut self.last_include, position.file.included_at) == position.file.included_at {
            return;
        }
        let includer = |position: &Position| sources.position(position.file.included_at);
        let chain: Vec<_> = std::iter::successors(includer(&position), includer).collect();
        for position in chain.iter().rev() {
            self.line(&format!("In file included from {}:{}:", position.name, position.line));
        }
    }

    fn macro_chain(&mut self, span: Span) {
        let sources = self.sources;
        let steps = std::iter::successors(sources.expansion_step(span), |step| sources.expansion_step(step.call));
        let steps: Vec<_> = steps.collect();
        let skipped = CHAIN_ENDS..steps.len().saturating_sub(CHAIN_ENDS);
        for (index, step) in steps.iter().rev().enumerate() {
            if !skipped.contains(&index) {
                self.entry(step.spelt_at, "note", &format!("expanded from macro '{}'", self.symbols.text(step.name)));
            } else if index == skipped.start {
                self.line(&format!("note: (skipping {} expansions)", skipped.len()));
            }
        }
    }

    fn entry(&mut self, span: Span, label: &str, text: &str) {
        let Some(position) = self.sources.position(span) else {
            return self.line(&format!("{label}: {text}"));
        };
        let column = position.column();
        self.line(&format!("{}:{}:{column}: {label}: {text}", position.name, position.line));
        self.excerpt(&position);
    }

    fn excerpt(&mut self, position: &Position) {
        let line = &position.file.text[position.line_range.clone()];
        let (before, after) = line.split_at(position.offset - position.line_range.start);
        let after = after.trim_ascii_end();
        let shown_before = &before[before.len().saturating_sub(EXCERPT_REACH)..];
        let shown_after = &after[..after.len().min(EXCERPT_REACH)];
        let dots = |shown: &[u8], all: &[u8]| if shown.len() < all.len() { "..." } else { "" };
        let lead = format!("{}{}", dots(shown_before, before), String::from_utf8_lossy(shown_before));
        self.line(&format!("{lead}{}{}", String::from_utf8_lossy(shown_after), dots(shown_after, after)));
        // Copying the tabs puts the caret in the right place at any tab width.
        let indent: String = lead.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let width = String::from_utf8_lossy(&shown_after[..token_length(shown_after)]).chars().count();
        self.line(&format!("{indent}^{}", "~".repeat(width.saturating_sub(1))));
    }

    /// Control characters would end the C string, or drive the terminal that shows it.
    fn line(&mut self, text: &str) {
        let printable = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
        self.text.extend(text.chars().take(MESSAGE_CHARS).map(printable));
        self.text.push('\n');
    }
}
