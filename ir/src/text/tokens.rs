//! Reads the text form one token at a time.

use std::str::FromStr;

use super::names::Named;
use crate::{Scalar, Type};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

pub(super) type Parsed<T> = Result<T, ParseError>;

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-$".contains(&byte)
}

/// A token is a word, a quoted string, `->`, a line's end or any other single character. The text's end is empty.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(ParseError { line: self.line, message: message.into() })
    }

    pub fn next(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|character| character != '\n');
        }
        let length = match self.rest.as_bytes() {
            [] => 0,
            [b'-', b'>', ..] => 2,
            [b'"', inside @ ..] => {
                let mut escaped = false;
                let is_end = |&byte: &u8| {
                    let is_end = !escaped && byte == b'"';
                    escaped = !escaped && byte == b'\\';
                    is_end
                };
                inside.iter().position(is_end).map_or(1, |end| end + 2)
            }
            bytes => self.rest.ceil_char_boundary(bytes.iter().take_while(|&&byte| is_word_byte(byte)).count().max(1)),
        };
        let token;
        (token, self.rest) = self.rest.split_at(length);
        self.line += usize::from(token == "\n");
        token
    }

    pub fn peek(&self) -> &'a str {
        self.clone().next()
    }

    pub fn peek_second(&self) -> &'a str {
        let mut ahead = self.clone();
        ahead.next();
        ahead.next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.accept(|next| (next == token).then_some(())).is_some()
    }

    /// Takes the next token if `read` makes something of it.
    pub fn accept<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let result = read(ahead.next())?;
        *self = ahead;
        Some(result)
    }

    pub fn require<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.accept(read).map_or_else(|| self.error(format!("expected {what}, found {:?}", self.peek())), Ok)
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.require(&format!("{token:?}"), |_| None) }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), "\n" | "" | "}" | "!")
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat("\n") {}
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        self.require("a name", |token| token.bytes().next().is_some_and(is_word_byte).then_some(token))
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.require("a number", |token| token.parse().ok())
    }

    pub fn named<T: Named>(&mut self, what: &str) -> Parsed<T> {
        self.require(what, T::from_name)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.require("a type", |token| {
            let (scalar, lanes) = token.split_once('x').unwrap_or((token, "1"));
            Some(Type::new(Scalar::from_name(scalar)?, lanes.parse().ok().filter(|&lanes| lanes > 0)?))
        })
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.require("a string", unquote)
    }

    pub fn string(&mut self) -> Parsed<String> {
        self.require("a string", unquote_text)
    }

    /// A symbol's name, and the suffix that tells it from others of that name.
    pub fn symbol(&mut self) -> Parsed<(String, Option<usize>)> {
        self.expect("@")?;
        let name = self.accept(unquote_text).map_or_else(|| self.word().map(String::from), Ok)?;
        Ok((name, self.eat("#").then(|| self.number()).transpose()?))
    }
}

pub(super) fn unquote_text(token: &str) -> Option<String> {
    String::from_utf8(unquote(token)?).ok()
}

fn unquote(token: &str) -> Option<Vec<u8>> {
    let mut source = token.strip_prefix('"')?.strip_suffix('"')?.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = source.next() {
        bytes.push(match (byte == b'\\').then(|| source.next()).flatten() {
            None => byte,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'x') => u8::from_str_radix(str::from_utf8(&[source.next()?, source.next()?]).ok()?, 16).ok()?,
            Some(other) => other,
        });
    }
    Some(bytes)
}
