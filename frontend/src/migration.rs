//! Keeps the meaning of programs that were stored in versions 1 to 4 of the text. No source comes this way.

use davit_ir::Module;

use crate::symbol::Symbols;
use crate::token::{NEVER_KEYWORD, Punct, Token, TokenKind};
use crate::{Language, Session};

/// They were ordinary names.
const NEW_KEYWORDS: &str = "__asm __asm__ __auto_type __label__ __int128 _Complex __complex __complex__ __real __real__ \
    __imag __imag__ _Nonnull _Nullable _Nullable_result _Null_unspecified __cdecl __stdcall __fastcall __private_extern__ \
    _BitInt _ExtInt";

/// They were ignored.
const NEW_ATTRIBUTES: &str = "intel_reqd_sub_group_size weakref opencl_private opencl_global opencl_global_device \
    opencl_global_host opencl_constant opencl_local opencl_generic enable_if gnu_inline";

/// They took 64 bits, as the forms with one `l` do.
const WIDENED_BUILTINS: &str = "__builtin_clzll __builtin_ctzll __builtin_popcountll";

/// Versions 1 and 2 were for a minimal OpenCL 3.0 device with uniform work-groups.
pub fn set_language(language: &mut Language, version: u8) {
    language.is_legacy = version <= 4;
    language.is_minimal = version <= 2;
    language.uniform_work_group_size |= version <= 2;
}

/// A program for OpenCL C 3.0 that did not build with the generic address space was built without it.
pub fn translate(session: &mut Session, tokens: &[Token]) -> Option<Module> {
    let (tokens, before) = (respelt(tokens, &mut session.symbols), session.diagnostics.clone());
    let module = crate::translate(session, &tokens);
    if module.is_some() || session.language.version != 300 || session.language.is_minimal {
        return module;
    }
    (session.diagnostics, session.language.is_minimal) = (before, true);
    crate::translate(session, &tokens)
}

/// The tokens that say today what these said then.
fn respelt(tokens: &[Token], symbols: &mut Symbols) -> Vec<Token> {
    let among = |words: &str, word: &str| words.split(' ').any(|known| known == word);
    // For each open parenthesis: whether it is in an attribute, and whether the specifiers before it had a `long`.
    let mut open: Vec<(bool, bool)> = Vec::new();
    let (mut has_long, mut follows_attribute) = (false, false);
    let mut result = Vec::with_capacity(tokens.len());
    for &(mut token) in tokens {
        let text = symbols.text(token.symbol);
        let in_attribute = follows_attribute || open.last().is_some_and(|level| level.0);
        follows_attribute = matches!(text, "__attribute" | "__attribute__");
        let mut spelling = None;
        match token.kind {
            TokenKind::Punct(Punct::LParen) => open.push((in_attribute, std::mem::take(&mut has_long))),
            TokenKind::Punct(Punct::RParen) => has_long = open.pop().is_some_and(|level| level.1),
            TokenKind::Punct(_) => has_long = false,
            TokenKind::Number => spelling = in_64_bits(text),
            TokenKind::Identifier if text == "long" && std::mem::replace(&mut has_long, true) => continue,
            TokenKind::Identifier if among(NEW_KEYWORDS, text) => token.flags |= NEVER_KEYWORD,
            TokenKind::Identifier if among(WIDENED_BUILTINS, text) => spelling = Some(text[..text.len() - 1].into()),
            TokenKind::Identifier if in_attribute && among(NEW_ATTRIBUTES, text.trim_matches('_')) => {
                spelling = Some("unused".into());
            }
            _ => {}
        }
        token.symbol = spelling.map_or(token.symbol, |text| symbols.intern(&text));
        result.push(token);
    }
    result
}

/// The suffix `ll` meant `l`, and a constant too large for a `long` was a `ulong`.
fn in_64_bits(number: &str) -> Option<String> {
    let digits = number.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = number[digits.len()..].to_ascii_lowercase();
    if !digits.starts_with('0') && digits.parse().is_ok_and(|value: u64| value > i64::MAX as u64) {
        return Some(format!("{digits}ul"));
    }
    suffix.contains("ll").then(|| digits.to_owned() + &suffix.replace("ll", "l"))
}
