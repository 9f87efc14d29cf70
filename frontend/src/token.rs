//! Preprocessing tokens.

use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub symbol: Symbol,
    pub span: Span,
    /// The preprocessor's own marks, and [`NEVER_KEYWORD`].
    pub flags: u8,
}

/// The attribute of a declaration with no declarator, whose other attributes go to each function that follows.
pub const EVERY_FUNCTION: &str = "__every_function";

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
    /// The token's symbol is a name and, after a space, any that it is an alias of.
    Weak,
    /// The token's symbol is a name and, after a space, the one that it links by.
    Rename,
}
