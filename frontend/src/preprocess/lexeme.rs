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
        Some(blank) if blank.is_whitespace() || blank == '\u{feff}' => (Lexeme::Space, blank.len_utf8()),
        Some(letter) if letter.is_alphabetic() => {
            (Lexeme::Token(TokenKind::Identifier), identifier_end(text, letter.len_utf8()))
        }
        other => (Lexeme::Token(TokenKind::Other), other.map_or(1, char::len_utf8)),
    }
}

fn first_char(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

/// Extends an identifier over letters outside ASCII, combining accents, and whatever follows those.
#[inline]
fn identifier_end(text: &[u8], mut end: usize) -> usize {
    if text[end - 1].is_ascii() && text.get(end).is_none_or(u8::is_ascii) {
        return end;
    }
    let continues = |&c: &char| c.is_alphanumeric() || matches!(c, '_' | '$' | '\u{300}'..='\u{36f}');
    while let Some(letter) = first_char(&text[end..]).filter(continues) {
        end += letter.len_utf8();
    }
    end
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
