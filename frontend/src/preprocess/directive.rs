//! Lines that start with `#`.

use super::{Preprocessor, Result, fault};
use crate::escapes::unescape;
use crate::token::{Token, TokenKind};

impl Preprocessor<'_> {
    /// Carries out the directive whose `#` has just been read.
    pub(super) fn directive(&mut self, is_first_in_file: bool) {
        let Some(keyword) = self.next_in_line() else { return };
        let result = match self.text(&keyword) {
            "if" | "ifdef" | "ifndef" => return self.open_conditional(keyword, is_first_in_file),
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => return self.end_group(keyword),
            "include" | "include_next" => return self.include(keyword),
            "define" => self.macro_name(keyword).and_then(|name| {
                let rest = self.rest_of_line();
                self.define(name, &rest)
            }),
            "undef" => self.macro_name(keyword).map(|name| {
                self.macros.entry(name.symbol).or_default().meaning = None;
                self.expect_end_of_line(keyword);
            }),
            "pragma" => {
                let tokens = self.rest_of_line();
                return self.pragma(&tokens);
            }
            "line" => {
                let tokens = self.rest_of_line();
                let tokens = self.expand_alone(&tokens);
                return self.renumber(keyword, &tokens);
            }
            // The line marks in another preprocessor's output.
            _ if keyword.kind == TokenKind::Number => {
                let tokens = [vec![keyword], self.rest_of_line()].concat();
                return self.renumber(keyword, &tokens);
            }
            "error" => fault(keyword.span, self.line_as_text()),
            "warning" => {
                let text = self.line_as_text();
                self.warn(keyword.span, text);
                Ok(())
            }
            "ident" | "sccs" => Ok(()),
            other => fault(keyword.span, format!("invalid preprocessing directive '#{other}'")),
        };
        self.report(result);
        self.rest_of_line();
    }

    pub(super) fn next_in_line(&mut self) -> Option<Token> {
        let (input, session) = self.input();
        input.lexer.next_in_line(session)
    }

    fn line_as_text(&mut self) -> String {
        let tokens = self.rest_of_line();
        self.spell(&tokens)
    }

    pub(super) fn macro_name(&mut self, keyword: Token) -> Result<Token> {
        match self.next_in_line() {
            None => fault(keyword.span, "macro name missing"),
            Some(name) if name.kind != TokenKind::Identifier => fault(name.span, "macro name must be an identifier"),
            Some(name) if name.symbol == self.names.defined => fault(name.span, "'defined' cannot be a macro's name"),
            Some(name) => Ok(name),
        }
    }

    pub(super) fn expect_end_of_line(&mut self, keyword: Token) {
        if let Some(extra) = self.rest_of_line().first() {
            self.warn(extra.span, format!("extra tokens at end of #{} directive", self.text(&keyword)));
        }
    }

    fn renumber(&mut self, keyword: Token, tokens: &[Token]) {
        let mark = self.line_mark(keyword, tokens);
        let Some((line, name)) = self.report(mark) else { return };
        let (input, session) = self.input();
        let name = name.map(Into::into).or_else(|| Some(session.sources.position(keyword.span)?.name.clone()));
        if let (Some(name), Some(())) = (name, input.lexer.pass_newline()) {
            session.sources.mark_line(input.lexer.span(), name, line);
        }
    }

    fn line_mark(&self, keyword: Token, tokens: &[Token]) -> Result<(u32, Option<String>)> {
        let Some(line) = tokens.first().and_then(|number| self.text(number).parse().ok()) else {
            return fault(tokens.first().unwrap_or(&keyword).span, "#line needs a line number in decimal digits");
        };
        Ok((line, tokens.get(1).map(|name| self.string_value(name)).transpose()?))
    }

    pub(super) fn string_value(&self, token: &Token) -> Result<String> {
        let body = self.text(token).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let Some(body) = body.filter(|_| token.kind == TokenKind::String) else {
            return fault(token.span, "expected a string literal");
        };
        let mut bytes = Vec::new();
        unescape(body, &mut bytes).or_else(|reason| fault(token.span, reason))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
