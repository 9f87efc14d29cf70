//! The terminal that each keyword and punctuator stands for.

use davit_ir::{ImageAccess, Space};

use super::ast::{Basic, Measure, Modifier, Operator, Prefix, RecordKeyword};
use super::terminals::Terminal;
use crate::token::Punct;

pub fn keyword(word: &str, version: u16, pack: Option<u8>) -> Option<Terminal> {
    Some(match word {
        "if" => Terminal::If,
        "else" => Terminal::Else,
        "for" => Terminal::For,
        "while" => Terminal::While,
        "do" => Terminal::Do,
        "switch" => Terminal::Switch,
        "case" => Terminal::Case,
        "default" => Terminal::Default,
        "goto" => Terminal::Goto,
        "break" => Terminal::Break,
        "continue" => Terminal::Continue,
        "return" => Terminal::Return,
        "struct" => Terminal::Record(RecordKeyword { is_union: false, pack }),
        "union" => Terminal::Record(RecordKeyword { is_union: true, pack }),
        "enum" => Terminal::Enum,
        "__typeof" | "__typeof__" => Terminal::TypeOf,
        "__auto_type" => Terminal::AutoType,
        "__asm" | "__asm__" => Terminal::Asm,
        "__label__" => Terminal::LocalLabel,
        "__real" | "__real__" => Terminal::Prefix(Prefix::Real),
        "__imag" | "__imag__" => Terminal::Prefix(Prefix::Imaginary),
        "__attribute__" | "__attribute" => Terminal::Attribute,
        "_BitInt" | "_ExtInt" => Terminal::BitInt,
        "_Alignas" => Terminal::AlignAs,
        "_Static_assert" => Terminal::StaticAssert,
        "_Generic" => Terminal::Generic,
        "sizeof" => Terminal::Measure(Measure::Size),
        "_Alignof" | "__alignof" | "__alignof__" => Terminal::Measure(Measure::Alignment),
        "vec_step" => Terminal::Measure(Measure::VecStep),
        _ => return basic(word).map(Terminal::Basic).or_else(|| modifier(word, version).map(Terminal::Modifier)),
    })
}

fn basic(word: &str) -> Option<Basic> {
    Some(match word {
        "void" => Basic::Void,
        "_Bool" => Basic::Bool,
        "char" => Basic::Char,
        "short" => Basic::Short,
        "int" => Basic::Int,
        "long" => Basic::Long,
        "__int128" => Basic::Int128,
        "_Complex" | "__complex" | "__complex__" => Basic::Complex,
        "float" => Basic::Float,
        "double" => Basic::Double,
        "signed" | "__signed" | "__signed__" => Basic::Signed,
        "unsigned" => Basic::Unsigned,
        _ => return None,
    })
}

fn modifier(word: &str, version: u16) -> Option<Modifier> {
    Some(match word {
        "typedef" => Modifier::Typedef,
        "extern" | "__private_extern__" => Modifier::Extern,
        "static" => Modifier::Static,
        "auto" => Modifier::Auto,
        "register" => Modifier::Register,
        "inline" | "__inline" | "__inline__" => Modifier::Inline,
        "_Noreturn" | "__cdecl" | "__stdcall" | "__fastcall" => Modifier::Hint,
        "_Nonnull" | "_Nullable" | "_Nullable_result" | "_Null_unspecified" => Modifier::Hint,
        "kernel" | "__kernel" => Modifier::Kernel,
        "const" | "__const" | "__const__" => Modifier::Const,
        "volatile" | "__volatile" | "__volatile__" => Modifier::Volatile,
        "restrict" | "__restrict" | "__restrict__" => Modifier::Restrict,
        "private" | "__private" => Modifier::Space(Space::Private),
        "local" | "__local" => Modifier::Space(Space::Local),
        "global" | "__global" => Modifier::Space(Space::Global),
        "constant" | "__constant" => Modifier::Space(Space::Constant),
        "__generic" => Modifier::Space(Space::Generic),
        "generic" if version >= 200 => Modifier::Space(Space::Generic),
        "read_only" | "__read_only" => Modifier::Access(ImageAccess::ReadOnly),
        "write_only" | "__write_only" => Modifier::Access(ImageAccess::WriteOnly),
        "read_write" | "__read_write" => Modifier::Access(ImageAccess::ReadWrite),
        _ => return None,
    })
}

/// `#` and `##` have none.
pub fn punctuator(punct: Punct, contract: bool) -> Option<Terminal> {
    use Operator::*;
    use Terminal::{Assign, Infix, PrefixOrInfix};
    Some(match punct {
        Punct::LParen => Terminal::OpenParen,
        Punct::RParen => Terminal::CloseParen,
        Punct::LBracket => Terminal::OpenBracket,
        Punct::RBracket => Terminal::CloseBracket,
        Punct::LBrace => Terminal::OpenBrace,
        Punct::RBrace => Terminal::CloseBrace(contract),
        Punct::Dot => Terminal::Dot,
        Punct::Arrow => Terminal::Arrow,
        Punct::Question => Terminal::Question,
        Punct::Colon => Terminal::Colon,
        Punct::Semicolon => Terminal::Semicolon,
        Punct::Ellipsis => Terminal::Ellipsis,
        Punct::Comma => Terminal::Comma,
        Punct::Eq => Terminal::Equals,
        Punct::Star => Terminal::Star,
        Punct::PlusPlus => Terminal::Step(Add),
        Punct::MinusMinus => Terminal::Step(Sub),
        Punct::Tilde => Terminal::Prefix(Prefix::Complement),
        Punct::Bang => Terminal::Prefix(Prefix::Not),
        Punct::Amp => PrefixOrInfix(Prefix::Address, And),
        Punct::Plus => PrefixOrInfix(Prefix::Plus, Add),
        Punct::Minus => PrefixOrInfix(Prefix::Minus, Sub),
        Punct::Slash => Infix(Div),
        Punct::Percent => Infix(Rem),
        Punct::Shl => Infix(Shl),
        Punct::Shr => Infix(Shr),
        Punct::Less => Infix(Lt),
        Punct::Greater => Infix(Gt),
        Punct::LessEq => Infix(Le),
        Punct::GreaterEq => Infix(Ge),
        Punct::EqEq => Infix(Eq),
        Punct::NotEq => Infix(Ne),
        Punct::Caret => Infix(Xor),
        Punct::Pipe => Infix(Or),
        Punct::AmpAmp => Infix(LogicalAnd),
        Punct::PipePipe => Infix(LogicalOr),
        Punct::StarEq => Assign(Mul),
        Punct::SlashEq => Assign(Div),
        Punct::PercentEq => Assign(Rem),
        Punct::PlusEq => Assign(Add),
        Punct::MinusEq => Assign(Sub),
        Punct::ShlEq => Assign(Shl),
        Punct::ShrEq => Assign(Shr),
        Punct::AmpEq => Assign(And),
        Punct::CaretEq => Assign(Xor),
        Punct::PipeEq => Assign(Or),
        Punct::Hash | Punct::HashHash => return None,
    })
}
