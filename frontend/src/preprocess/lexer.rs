//! Reads one text as tokens that know their place, and the white space before them.

use super::splice::Spliced;
use crate::Session;
use crate::lexeme::{self, Lexeme};
use crate::source::Span;
use crate::token::{Token, TokenKind};

/// The bits of [`Token::flags`].
pub mod flag {
    pub const AFTER_SPACE: u8 = 1;
    pub const STARTS_LINE: u8 = 2;
    pub const SPACING: u8 = AFTER_SPACE | STARTS_LINE;
    /// The name of a macro, met inside that macro's own expansion.
    pub const NEVER_EXPAND: u8 = 4;
}

pub struct Lexer {
    source: Spliced,
    start: Span,
    offset: usize,
    /// How many of the source's cuts lie at or before `offset`, as of the last span made.
    cuts_passed: usize,
    /// The spacing seen since the last token.
    flags: u8,
}

impl Lexer {
    pub fn new(source: Spliced, start: Span) -> Self {
        Self { source, start, offset: 0, cuts_passed: 0, flags: flag::SPACING }
    }

    pub fn next(&mut self, session: &mut Session) -> Option<Token> {
        loop {
            if let Some(token) = self.next_in_line(session) {
                return Some(token);
            }
            self.pass_newline()?;
        }
    }

    /// Stops before the end of the line.
    #[inline]
    pub fn next_in_line(&mut self, session: &mut Session) -> Option<Token> {
        let (kind, length) = self.find_token(session)?;
        let span = self.span();
        let symbol = match &self.rest()[..length] {
            name if kind == TokenKind::Identifier && name.contains(&b'\\') => {
                session.symbols.intern(&lexeme::without_character_names(name))
            }
            spelling => session.symbols.intern_bytes(spelling),
        };
        self.offset += length;
        Some(Token { kind, symbol, span, flags: std::mem::take(&mut self.flags) })
    }

    pub fn rest_of_line(&mut self, session: &mut Session) -> Vec<Token> {
        std::iter::from_fn(|| self.next_in_line(session)).collect()
    }

    /// Moves to the next line, and returns the kind of its first token, if it has one.
    pub fn skip_line(&mut self, session: &mut Session) -> Option<Option<TokenKind>> {
        while let Some((_, length)) = self.find_token(session) {
            self.offset += length;
        }
        self.pass_newline()?;
        Some(self.find_token(session).map(|(kind, _)| kind))
    }

    /// Reads the rest of the line as it was written, comments and all.
    pub fn take_line(&mut self) -> String {
        let length = lexeme::line_length(self.rest());
        let line = String::from_utf8_lossy(&self.rest()[..length]).trim().to_owned();
        self.offset += length;
        line
    }

    /// Reads `"name"` or `<name>`, within which backslashes and comments mean nothing.
    pub fn header_name(&mut self, session: &mut Session) -> Option<(String, Span)> {
        self.find_token(session)?;
        let rest = self.rest();
        let close = match rest[0] {
            b'"' => b'"',
            b'<' => b'>',
            _ => return None,
        };
        let length = rest[1..lexeme::line_length(rest)].iter().position(|&byte| byte == close)? + 2;
        let name = (String::from_utf8_lossy(&rest[..length]).into_owned(), self.span());
        self.offset += length;
        Some(name)
    }

    /// What comes next, other than white space.
    pub fn peek(&self) -> Option<Lexeme> {
        let mut rest = self.rest();
        loop {
            match lexeme::first(rest)? {
                (Lexeme::Space | Lexeme::Newline, length) => rest = &rest[length..],
                (lexeme, _) => return Some(lexeme),
            }
        }
    }

    /// Moves past the end of a line that has been read. `None` at the end of the text.
    pub fn pass_newline(&mut self) -> Option<()> {
        self.offset += lexeme::first(self.rest())?.1;
        self.flags = flag::SPACING;
        Some(())
    }

    /// The place of the next byte.
    pub fn span(&mut self) -> Span {
        let cuts = &self.source.cuts;
        while cuts.get(self.cuts_passed).is_some_and(|cut| cut.offset as usize <= self.offset) {
            self.cuts_passed += 1;
        }
        self.start.advanced(self.offset + cuts[..self.cuts_passed].last().map_or(0, |cut| cut.shift as usize))
    }

    fn rest(&self) -> &[u8] {
        &self.source.text[self.offset..]
    }

    /// Moves to the start of the line's next token, and returns its kind and length.
    #[inline]
    fn find_token(&mut self, session: &mut Session) -> Option<(TokenKind, usize)> {
        loop {
            // Every other lexeme is a run of spaces, and this is quicker than the general case.
            let spaces = self.rest().iter().take_while(|&&byte| byte == b' ').count();
            self.offset += spaces;
            self.flags |= if spaces > 0 { flag::AFTER_SPACE } else { 0 };
            let (lexeme, length) = lexeme::first(self.rest())?;
            match lexeme {
                Lexeme::Token(kind) => return Some((kind, length)),
                Lexeme::Newline => return None,
                Lexeme::Space => self.flags |= flag::AFTER_SPACE,
                Lexeme::UnclosedComment => session.diagnostics.error(self.span(), "unterminated /* comment"),
            }
            self.offset += length;
        }
    }
}
