//! Tokens to syntax trees, one external declaration at a time.
//!
//! Each declaration is checked before the next is parsed, so semantic analysis knows the file's typedefs. After a
//! syntax error the declaration is parsed again without the statement at fault.

mod actions;
pub mod ast;
mod keywords;
mod terminals;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

use bumpalo::Bump;
use lalrpop_util::ParseError;

use self::actions::Actions;
use self::terminals::{Terminal, Terminals};
use crate::diagnostic::Diagnostics;
use crate::source::Span;
use crate::symbol::{Symbol, Symbols};
use crate::token::{Punct, Token, TokenKind};

/// What the parser needs to know about names.
pub struct Context<'c> {
    pub symbols: &'c Symbols,
    pub version: u16,
    pub has_blocks_and_pipes: bool,
    /// Whether a name is a type, if it means anything at file scope.
    pub is_type: &'c dyn Fn(Symbol) -> Option<bool>,
}

/// A place among the tokens, with the pragmas in force there.
#[derive(Clone, Copy)]
struct Position {
    next: usize,
    contract: bool,
    pack: Option<u8>,
}

pub struct Parser<'t> {
    tokens: &'t [Token],
    position: Position,
    /// The spellings in text that had a syntax error, which may have declared them.
    pub lost: Vec<Symbol>,
}

impl<'t> Parser<'t> {
    pub fn new(tokens: &'t [Token]) -> Self {
        Self { tokens, position: Position { next: 0, contract: true, pack: None }, lost: Vec::new() }
    }

    /// The next declaration, or `None` at the end.
    pub fn item<'a>(
        &mut self,
        arena: &'a Bump,
        context: &Context,
        diagnostics: &mut Diagnostics,
    ) -> Option<ast::Item<'a>> {
        self.position.skip_pragmas(self.tokens, context);
        let mut skipped = Vec::new();
        while self.position.next < self.tokens.len() && !diagnostics.should_stop() {
            let actions = Actions::new(arena);
            let mut terminals = Terminals::new(self.tokens, self.position, &skipped, context, &actions);
            let error = match grammar::ItemParser::new().parse(&actions, &mut terminals) {
                Ok(item) => {
                    self.position = terminals.position;
                    return Some(item);
                }
                Err(error) => error,
            };
            let (at, statement) = (terminals.last, terminals.last_statement);
            let is_repeat = skipped.iter().any(|&(start, end)| (start..=end).contains(&at));
            if !is_repeat {
                let (span, message) = self.describe(error, at, context);
                diagnostics.error(span, message);
            }
            match statement.filter(|_| !is_repeat).map(|start| (start, self.lose(start, at, context.symbols))) {
                Some((start, end)) if start < end && end < self.tokens.len() => skipped.push((start, end)),
                _ => {
                    self.position.next = self.lose(self.position.next, at, context.symbols).max(at + 1);
                    return Some(ast::Item::Empty);
                }
            }
        }
        None
    }

    /// Gives up the statement or declaration from `start` that has an error `at` a token, and finds its end.
    fn lose(&mut self, start: usize, at: usize, symbols: &Symbols) -> usize {
        let spelling = |index: usize| self.tokens.get(index).map_or("", |token| symbols.text(token.symbol));
        let (mut end, mut braces, mut parens) = (start, 0, 0);
        while let Some(token) = self.tokens.get(end) {
            match token.kind {
                TokenKind::Punct(Punct::RBrace) if braces == 0 => break,
                TokenKind::Punct(Punct::RBrace) => braces -= 1,
                TokenKind::Punct(Punct::LBrace) => (braces, parens) = (braces + 1, 0),
                TokenKind::Punct(Punct::LParen) => parens += 1,
                TokenKind::Punct(Punct::RParen) => parens -= 1,
                _ => {}
            }
            end += 1;
            let ends = match token.kind {
                TokenKind::Punct(Punct::Semicolon) => parens <= 0 || spelling(start) != "for",
                TokenKind::Punct(Punct::RBrace) => !matches!(spelling(end + 1), ";" | "," if spelling(end) != "}"),
                _ => false,
            };
            if ends && braces == 0 && end > at && !matches!(spelling(end), "else" | ")") {
                break;
            }
        }
        self.lost.extend(self.tokens[start..end].iter().map(|token| token.symbol));
        end
    }

    fn describe(&self, error: ParseError<Span, Terminal, String>, at: usize, context: &Context) -> (Span, String) {
        let symbols = context.symbols;
        let token = self.tokens[at.min(self.tokens.len() - 1)];
        let (found, expected) = match error {
            ParseError::User { error } => return (token.span, error),
            ParseError::UnrecognizedToken { token, expected } => (Some(token.1), expected),
            ParseError::UnrecognizedEof { expected, .. } => (None, expected),
            ParseError::InvalidToken { .. } | ParseError::ExtraToken { .. } => (None, Vec::new()),
        };
        let expects = |terminal: &str| expected.iter().any(|quoted| quoted.trim_matches('"') == terminal);
        let text = symbols.text(token.symbol);
        let wanted =
            EXPECTATIONS.iter().find(|(terminal, _)| expects(terminal)).map_or("a declaration", |entry| entry.1);
        // `pipe` is then not a keyword, so the error may come two tokens after it.
        let mut near = self.tokens.iter().skip(at.saturating_sub(2)).take(3).map(|token| symbols.text(token.symbol));
        let is_later = !context.has_blocks_and_pipes && (text == "^" || near.any(|word| word == "pipe"));
        match found {
            Some(_) if is_later => (token.span, "blocks and pipes need -cl-std=CL2.0 or later".into()),
            None if expects("}") => (token.span, "expected '}' at the end of the file".into()),
            None => (token.span, format!("expected {wanted} at the end of the file")),
            Some(Terminal::Name(_)) if expects("type name") => (token.span, format!("unknown type name '{text}'")),
            Some(_) if wanted == "';'" && at > 0 => {
                let before = self.tokens[at - 1];
                (before.span, format!("expected ';' after '{}'", symbols.text(before.symbol)))
            }
            Some(_) => (token.span, format!("expected {wanted} before '{text}'")),
        }
    }
}

/// Of the terminals that could come next, an error names the first in this list.
const EXPECTATIONS: &[(&str, &str)] = &[
    ("number", "an expression"),
    (")", "')'"),
    ("]", "']'"),
    ("name", "a name"),
    ("type name", "a type"),
    (";", "';'"),
    ("}", "'}'"),
    (":", "':'"),
    ("(", "'('"),
    ("{", "'{'"),
    ("while", "'while'"),
    ("=", "'='"),
];
