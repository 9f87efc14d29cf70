//! Preprocessing tokens, and the table of their spellings.

use std::iter::Peekable;
use std::rc::Rc;
use std::str::Chars;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::source::Span;

/// A spelling. Two symbols are equal when their texts are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

#[derive(Default)]
pub struct Symbols {
    texts: PrimaryMap<Symbol, Rc<str>>,
    by_text: FxHashMap<Rc<str>, Symbol>,
    /// Most tokens are one byte long, and are found without hashing.
    by_byte: Vec<Option<Symbol>>,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.by_text.get(text) {
            return symbol;
        }
        let text = Rc::<str>::from(text);
        let symbol = self.texts.push(text.clone());
        self.by_text.insert(text, symbol);
        symbol
    }

    /// Bytes that are not text become octal escapes, which in a literal stand for the same bytes.
    #[inline]
    pub fn intern_bytes(&mut self, bytes: &[u8]) -> Symbol {
        if let &[byte] = bytes
            && let Some(&Some(symbol)) = self.by_byte.get(usize::from(byte))
        {
            return symbol;
        }
        let symbol = match str::from_utf8(bytes) {
            Ok(text) => self.intern(text),
            Err(_) => self.intern(&escape_invalid(bytes)),
        };
        if let &[byte] = bytes {
            self.by_byte.resize(256, None);
            self.by_byte[usize::from(byte)] = Some(symbol);
        }
        symbol
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol]
    }
}

#[cold]
fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub symbol: Symbol,
    pub span: Span,
    /// The preprocessor's own marks, and [`NEVER_KEYWORD`].
    pub flags: u8,
}

/// The flag of a name that was stored before it became a keyword.
pub const NEVER_KEYWORD: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Identifier,
    /// A preprocessing number, which need not be a valid constant.
    Number,
    /// Spelt with its quotes and any prefix.
    Character,
    /// Spelt with its quotes and any prefix. Bytes that are not UTF-8 are spelt as octal escapes.
    String,
    Punct(Punct),
    Pragma(Pragma),
    /// A stray character, or a quote that is never closed.
    Other,
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Punct {
    LParen, RParen, LBracket, RBracket, LBrace, RBrace,
    Dot, Arrow, PlusPlus, MinusMinus, Amp, Star, Plus, Minus, Tilde, Bang, Slash, Percent, Shl, Shr,
    Less, Greater, LessEq, GreaterEq, EqEq, NotEq, Caret, Pipe, AmpAmp, PipePipe,
    Question, Colon, Semicolon, Ellipsis, Comma, Hash, HashHash,
    Eq, StarEq, SlashEq, PercentEq, PlusEq, MinusEq, ShlEq, ShrEq, AmpEq, CaretEq, PipeEq,
}

/// The pragmas that change a program's meaning. One may stand between any two tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pragma {
    ContractOn,
    ContractOff,
    ContractDefault,
    /// The token's symbol is the name of a supported extension, or `all`.
    EnableExtension,
    DisableExtension,
    /// The token's symbol is the greatest alignment of members from here on, in decimal; `0` lifts the bound.
    Pack,
}

/// Appends the bytes that the text between a literal's quotes stands for.
pub fn unescape(body: &str, out: &mut Vec<u8>) -> Result<(), &'static str> {
    let mut chars = body.chars().peekable();
    while let Some(unit) = next_unit(&mut chars)? {
        match unit {
            Unit::Character(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Unit::Number(value) => out.push(u8::try_from(value).map_err(|_| "escape sequence out of range")?),
        }
    }
    Ok(())
}

/// As [`unescape`], for a wide literal, whose elements have 32 bits.
pub fn unescape_wide(body: &str, out: &mut Vec<u32>) -> Result<(), &'static str> {
    let mut chars = body.chars().peekable();
    while let Some(unit) = next_unit(&mut chars)? {
        out.push(match unit {
            Unit::Character(character) => character.into(),
            Unit::Number(value) => value,
        });
    }
    Ok(())
}

enum Unit {
    Character(char),
    /// An octal or hexadecimal escape.
    Number(u32),
}

fn next_unit(chars: &mut Peekable<Chars>) -> Result<Option<Unit>, &'static str> {
    let Some(first) = chars.next() else { return Ok(None) };
    Ok(Some(match (first, chars.peek()) {
        ('\\', Some('0'..='7')) => Unit::Number(digits(chars, 8, 3).0),
        ('\\', Some('x')) => {
            chars.next();
            let (value, 1..) = digits(chars, 16, usize::MAX) else {
                return Err("\\x used with no following hex digits");
            };
            Unit::Number(value)
        }
        ('\\', _) => Unit::Character(named_escape(chars)?),
        _ => Unit::Character(first),
    }))
}

fn named_escape(chars: &mut Peekable<Chars>) -> Result<char, &'static str> {
    Ok(match chars.next().ok_or("incomplete escape sequence")? {
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        letter @ ('u' | 'U') => {
            let wanted = if letter == 'u' { 4 } else { 8 };
            let (value, count) = digits(chars, 16, wanted);
            char::from_u32(value).filter(|_| count == wanted).ok_or("invalid universal character name")?
        }
        other => other,
    })
}

/// The saturated value of up to `most` digits, and how many there were.
fn digits(chars: &mut Peekable<Chars>, radix: u32, most: usize) -> (u32, usize) {
    std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix))
        .take(most)
        .fold((0, 0), |(value, count), digit| (value.saturating_mul(radix).saturating_add(digit), count + 1))
}
