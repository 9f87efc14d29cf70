//! Translation phase 3: the patterns that divide text into preprocessing tokens and white space.

use logos::Logos;

use crate::token::{Punct, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lexeme {
    /// Blanks, or a comment.
    Space,
    Newline,
    UnclosedComment,
    Token(TokenKind),
}

/// How a lexeme starts. Those that end by a rule that is not a simple repetition are finished by hand.
#[derive(Logos, Clone, Copy)]
#[logos(utf8 = false)]
enum Start {
    // Hosts often count a string's NUL as part of the source, and DOS ended its files with Ctrl-Z.
    #[regex(r"[ \t\x0b\x0c\x00\x1a]+")]
    Space,
    #[regex(r"\r\n?|\n")]
    Newline,
    #[token("//")]
    LineComment,
    #[token("/*")]
    BlockComment,
    #[regex("[A-Za-z_$][A-Za-z0-9_$]*")]
    Identifier,
    #[regex(r"\.?[0-9][A-Za-z0-9_.]*")]
    Number,
    #[regex("L?'")]
    Character,
    #[regex("L?\"")]
    String,
    #[token("(", |_| Punct::LParen)]
    #[token(")", |_| Punct::RParen)]
    #[regex(r"\[|<:", |_| Punct::LBracket)]
    #[regex(r"\]|:>", |_| Punct::RBracket)]
    #[regex(r"\{|<%", |_| Punct::LBrace)]
    #[regex(r"\}|%>", |_| Punct::RBrace)]
    #[regex("#|%:", |_| Punct::Hash)]
    #[regex("##|%:%:", |_| Punct::HashHash)]
    #[token(".", |_| Punct::Dot)]
    #[token("->", |_| Punct::Arrow)]
    #[token("++", |_| Punct::PlusPlus)]
    #[token("--", |_| Punct::MinusMinus)]
    #[token("&", |_| Punct::Amp)]
    #[token("*", |_| Punct::Star)]
    #[token("+", |_| Punct::Plus)]
    #[token("-", |_| Punct::Minus)]
    #[token("~", |_| Punct::Tilde)]
    #[token("!", |_| Punct::Bang)]
    #[token("/", |_| Punct::Slash)]
    #[token("%", |_| Punct::Percent)]
    #[token("<<", |_| Punct::Shl)]
    #[token(">>", |_| Punct::Shr)]
    #[token("<", |_| Punct::Less)]
    #[token(">", |_| Punct::Greater)]
    #[token("<=", |_| Punct::LessEq)]
    #[token(">=", |_| Punct::GreaterEq)]
    #[token("==", |_| Punct::EqEq)]
    #[token("!=", |_| Punct::NotEq)]
    #[token("^", |_| Punct::Caret)]
    #[token("|", |_| Punct::Pipe)]
    #[token("&&", |_| Punct::AmpAmp)]
    #[token("||", |_| Punct::PipePipe)]
    #[token("?", |_| Punct::Question)]
    #[token(":", |_| Punct::Colon)]
    #[token(";", |_| Punct::Semicolon)]
    #[token("...", |_| Punct::Ellipsis)]
    #[token(",", |_| Punct::Comma)]
    #[token("=", |_| Punct::Eq)]
    #[token("*=", |_| Punct::StarEq)]
    #[token("/=", |_| Punct::SlashEq)]
    #[token("%=", |_| Punct::PercentEq)]
    #[token("+=", |_| Punct::PlusEq)]
    #[token("-=", |_| Punct::MinusEq)]
    #[token("<<=", |_| Punct::ShlEq)]
    #[token(">>=", |_| Punct::ShrEq)]
    #[token("&=", |_| Punct::AmpEq)]
    #[token("^=", |_| Punct::CaretEq)]
    #[token("|=", |_| Punct::PipeEq)]
    Punct(Punct),
}

/// The first lexeme of `text`, and its length.
#[inline]
pub fn first(text: &[u8]) -> Option<(Lexeme, usize)> {
    let mut lexer = Start::lexer(text);
    let Ok(start) = lexer.next()? else { return Some(unmatched(text)) };
    let end = lexer.span().end;
    Some(match start {
        Start::Space => (Lexeme::Space, end),
        Start::Newline => (Lexeme::Newline, end),
        Start::LineComment => (Lexeme::Space, line_length(text)),
        Start::BlockComment => match text[end..].windows(2).position(|pair| pair == b"*/") {
            Some(close) => (Lexeme::Space, end + close + 2),
            None => (Lexeme::UnclosedComment, text.len()),
        },
        Start::Identifier => (Lexeme::Token(TokenKind::Identifier), identifier_end(text, end)),
        Start::Number => (Lexeme::Token(TokenKind::Number), number_end(text, end)),
        Start::Character => quoted(text, end, TokenKind::Character),
        Start::String => quoted(text, end, TokenKind::String),
        Start::Punct(punct) => (Lexeme::Token(TokenKind::Punct(punct)), end),
    })
}

/// The length of the token that `text` starts with.
pub fn token_length(text: &[u8]) -> usize {
    first(text).map_or(0, |(_, length)| length)
}

pub fn line_length(text: &[u8]) -> usize {
    text.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(text.len())
}

#[cold]
fn unmatched(text: &[u8]) -> (Lexeme, usize) {
    match first_char(text) {
        // Sources joined from several files have a byte-order mark between them.
        Some((blank, length)) if blank.is_whitespace() || blank == '\u{feff}' => (Lexeme::Space, length),
        Some((letter, length)) if letter.is_alphabetic() => {
            (Lexeme::Token(TokenKind::Identifier), extended_identifier_end(text, length))
        }
        other => (Lexeme::Token(TokenKind::Other), other.map_or(1, |(_, length)| length)),
    }
}

/// The character that `text` starts with, in UTF-8 or as a universal character name, and its length.
fn first_char(text: &[u8]) -> Option<(char, usize)> {
    let named = |length: usize| {
        let value =
            text.get(2..length)?.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?));
        Some((char::from_u32(value?).filter(|named| !named.is_ascii())?, length))
    };
    match text {
        [b'\\', b'u', ..] => named(6),
        [b'\\', b'U', ..] => named(10),
        _ => text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next().map(|it| (it, it.len_utf8())),
    }
}

#[inline]
fn identifier_end(text: &[u8], end: usize) -> usize {
    if text.get(end).is_none_or(|&next| next.is_ascii() && next != b'\\') {
        end
    } else {
        extended_identifier_end(text, end)
    }
}

/// Extends an identifier over letters outside ASCII, the marks that their scripts use, and whatever follows those.
fn extended_identifier_end(text: &[u8], mut end: usize) -> usize {
    let is_mark = |c| matches!(c, '·' | '\u{300}'..='\u{167f}' | '‿' | '⁀' | '\u{3099}'..='\u{30ff}');
    let continues = |&(c, _): &(char, usize)| c.is_alphanumeric() || matches!(c, '_' | '$') || is_mark(c);
    while let Some((_, length)) = first_char(&text[end..]).filter(continues) {
        end += length;
    }
    end
}

/// An identifier in UTF-8, so that every way to write it is one name.
#[cold]
pub fn without_character_names(mut identifier: &[u8]) -> String {
    let mut text = String::new();
    while let Some((letter, length)) = first_char(identifier) {
        text.push(letter);
        identifier = &identifier[length..];
    }
    text
}

/// Extends a number over signed exponents.
fn number_end(text: &[u8], mut end: usize) -> usize {
    while let [b'e' | b'E' | b'p' | b'P', b'+' | b'-', rest @ ..] = &text[end - 1..] {
        end += 1 + rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')).count();
    }
    end
}

/// A quote that is never closed takes the rest of its line with it.
fn quoted(text: &[u8], mut end: usize, kind: TokenKind) -> (Lexeme, usize) {
    let quote = text[end - 1];
    loop {
        match text[end..] {
            [] | [b'\n' | b'\r', ..] => return (Lexeme::Token(TokenKind::Other), end),
            [byte, ..] if byte == quote => return (Lexeme::Token(kind), end + 1),
            [b'\\', escaped, ..] if !matches!(escaped, b'\n' | b'\r') => end += 2,
            _ => end += 1,
        }
    }
}
