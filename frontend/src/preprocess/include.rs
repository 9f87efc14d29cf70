//! `#include`.

use super::files::{Found, Request};
use super::lexer::Lexer;
use super::{Preprocessor, Result, fault};
use crate::limits;
use crate::source::{Origin, Span};
use crate::token::{Punct, Token, TokenKind};

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, keyword: Token) {
        let (input, session) = self.input();
        let name = input.lexer.header_name(session).map(Ok).unwrap_or_else(|| {
            let tokens = self.rest_of_line();
            let span = tokens.first().unwrap_or(&keyword).span;
            self.computed_name(&tokens, span).map(|name| (name, span))
        });
        self.expect_end_of_line(keyword);
        let Some((name, span)) = self.report(name) else { return };
        let found = self.find_header(&name, self.text(&keyword) == "include_next");
        if let Err(reason) = self.enter(found, &name[1..name.len() - 1], span) {
            self.stop(span, reason);
        }
    }

    /// The header name, with its quotes or angle brackets, that `tokens` expand to.
    pub(super) fn computed_name(&mut self, tokens: &[Token], span: Span) -> Result<String> {
        let is_literal = tokens.first().is_some_and(|first| first.is_punct(Punct::Less));
        let tokens = if is_literal { tokens.to_vec() } else { self.expand_alone(tokens) };
        match &tokens[..] {
            [name, ..] if name.kind == TokenKind::String && self.text(name).starts_with('"') => {
                Ok(self.text(name).into())
            }
            [open, .., close] if self.text(open) == "<" && self.text(close) == ">" => {
                self.bounded_spelling(&tokens, span)
            }
            _ => fault(span, "expected \"FILENAME\" or <FILENAME>"),
        }
    }

    fn bounded_spelling(&mut self, tokens: &[Token], span: Span) -> Result<String> {
        let length = tokens.iter().map(|token| self.text(token).len()).sum();
        if self.count_pasted(length, span) { Ok(self.spell(tokens)) } else { fault(span, "the name is too long") }
    }

    /// `name` has its quotes or angle brackets.
    pub(super) fn find_header(&self, name: &str, is_next: bool) -> Option<Found> {
        let includer = self.inputs.last().and_then(|input| input.file);
        self.files.find(&Request {
            name: &name[1..name.len() - 1],
            is_quoted: name.starts_with('"'),
            is_next,
            includer,
        })
    }

    /// Whether the limit allows one more file to be looked for.
    pub(super) fn count_include(&mut self, span: Span) -> bool {
        self.includes += 1;
        if self.includes > limits::INCLUDES {
            self.stop(span, format!("more than {} files are included", limits::INCLUDES));
        }
        self.includes <= limits::INCLUDES
    }

    fn enter(&mut self, found: Option<Found>, name: &str, span: Span) -> std::result::Result<(), String> {
        let found = found.ok_or_else(|| format!("'{name}' file not found"))?;
        if self.inputs.len() > limits::INCLUDE_DEPTH {
            return Err(format!("#include is nested more than {} deep", limits::INCLUDE_DEPTH));
        }
        let id = self.files.load(found).map_err(|error| format!("cannot read '{name}': {error}"))?;
        let file = self.files.get(id);
        let (length, guard) = (file.text.len(), file.guard);
        let has_no_effect = file.is_once_only || guard.is_some_and(|guard| self.is_defined(guard));
        if self.count_include(span) && !has_no_effect && self.count_bytes(length, span) {
            let file = self.files.get(id);
            let name = file.path.to_string_lossy().into();
            let start = self.session.sources.add_file(name, file.text.clone(), Origin::User, span);
            self.push_input(Lexer::new(file.spliced.clone(), start), Some(id));
        }
        Ok(())
    }
}
