//! `#pragma` and `_Pragma`. Those that are not known are ignored.

mod attributes;

use rustc_hash::FxHashMap;

use super::definition::Meaning;
use super::lexer::flag;
use super::{Fault, Preprocessor, Result, fault};
use crate::options::EXTENSIONS;
use crate::source::Origin;
use crate::symbol::Symbol;
use crate::token::{Pragma, Punct, Token, TokenKind};

/// The most words in any known pragma that is matched as a whole.
const LONGEST: usize = 9;

#[derive(Default)]
pub struct Pragmas {
    saved_macros: FxHashMap<Symbol, Vec<Option<Meaning>>>,
    /// The bound on members' alignment; 0 is none.
    pack: u8,
    saved_packs: Vec<u8>,
    /// Whether contraction was off at each `float_control(push)`.
    saved_contractions: Vec<bool>,
    file_scope: FileScope,
    /// Whether any pragma has forbidden reassociation.
    pub keeps_float_order: bool,
    attributes: Vec<attributes::Pushed>,
}

/// Follows the output, and only when asked, to know which pragma is in force outside all braces.
#[derive(Default)]
struct FileScope {
    tokens_seen: usize,
    depth: usize,
    is_contraction_off: bool,
}

impl FileScope {
    fn catch_up(&mut self, output: &[Token]) {
        for token in &output[std::mem::replace(&mut self.tokens_seen, output.len())..] {
            match token.kind {
                TokenKind::Punct(Punct::LBrace) => self.depth += 1,
                TokenKind::Punct(Punct::RBrace) => self.depth = self.depth.saturating_sub(1),
                TokenKind::Pragma(pragma @ (Pragma::ContractOn | Pragma::ContractOff | Pragma::ContractDefault))
                    if self.depth == 0 =>
                {
                    self.is_contraction_off = pragma == Pragma::ContractOff;
                }
                _ => {}
            }
        }
    }
}

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, operator: Token) -> Result<()> {
        let operands = self.collect_arguments(operator, 1)?.tokens;
        let operand = match self.expand_alone(&operands)[..] {
            [operand] if operand.kind == TokenKind::String => self.text(&operand).trim_start_matches('L'),
            _ => return fault(operator.span, "_Pragma takes one string literal in parentheses"),
        };
        let text = operand[1..operand.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        if self.count_pasted(text.len() + size_of::<crate::source::File>(), operator.span) {
            let mut tokens = self.lexer_for("_Pragma", text.as_bytes(), Origin::User).rest_of_line(self.session);
            tokens.iter_mut().for_each(|token| token.span = operator.span);
            self.pragma(&tokens);
        }
        Ok(())
    }

    /// As in Clang, a malformed pragma gets only a warning.
    pub(super) fn pragma(&mut self, tokens: &[Token]) {
        if let Err(Fault(span, text)) = self.known_pragma(tokens) {
            self.warn(span, text);
        }
    }

    fn known_pragma(&mut self, tokens: &[Token]) -> Result<()> {
        let words: Vec<_> = tokens.iter().take(LONGEST).map(|token| self.text(token)).collect();
        match words[..] {
            ["OPENCL" | "STDC", "FP_CONTRACT", ref switch @ ..] => {
                let pragma = match switch {
                    ["ON", ..] => Pragma::ContractOn,
                    ["OFF", ..] => Pragma::ContractOff,
                    ["DEFAULT", ..] => Pragma::ContractDefault,
                    _ => return fault(tokens[1].span, "expected 'ON', 'OFF' or 'DEFAULT' after this; ignoring"),
                };
                self.emit_pragma(pragma, tokens[2]);
            }
            ["clang", "fp", ..] => return self.clang_fp(tokens),
            ["clang", "attribute", ..] => return self.clang_attribute(tokens),
            ["weak" | "redefine_extname", ..] => return self.linking_pragma(tokens),
            ["float_control", ..] => return self.float_control(tokens),
            ["OPENCL", "EXTENSION", name, ":", behaviour @ ("enable" | "disable"), ..] => {
                let enables = behaviour == "enable";
                // Sub-groups are there, though not with the independent progress that their extension promises.
                let is_known = name == "cl_khr_subgroups" || EXTENSIONS.iter().any(|extension| extension.name == name);
                if !is_known && (name != "all" || enables) {
                    return fault(tokens[2].span, format!("unsupported OpenCL extension '{name}'; ignoring"));
                }
                self.emit_pragma(if enables { Pragma::EnableExtension } else { Pragma::DisableExtension }, tokens[2]);
            }
            ["OPENCL", "EXTENSION", ..] => {
                return fault(tokens[1].span, "expected 'NAME : enable' or 'NAME : disable' after this; ignoring");
            }
            ["once", ..] => {
                if let Some(file) = self.inputs.last().and_then(|input| input.file) {
                    self.files.set_once_only(file);
                }
            }
            [action @ ("push_macro" | "pop_macro"), "(", _, ")", ..] => {
                let pushes = action == "push_macro";
                return self.save_or_restore_macro(&tokens[2], pushes);
            }
            ["pack", ..] => return self.pack(tokens),
            ["message", ..] | ["GCC" | "clang", "warning", ..] => return fault(tokens[0].span, self.message(tokens)),
            ["GCC" | "clang", "error", ..] => {
                let text = self.message(tokens);
                self.session.diagnostics.error(tokens[0].span, text);
            }
            _ => {}
        }
        Ok(())
    }

    fn emit_pragma(&mut self, pragma: Pragma, operand: Token) {
        self.emit(Token { kind: TokenKind::Pragma(pragma), flags: flag::SPACING, ..operand });
    }

    fn emit_contraction(&mut self, is_off: bool, at: &Token) {
        let (pragma, word) = if is_off { (Pragma::ContractOff, "OFF") } else { (Pragma::ContractOn, "ON") };
        let operand = self.new_token(TokenKind::Identifier, word, at);
        self.emit_pragma(pragma, operand);
    }

    /// `weak a`, `weak a = b` and `redefine_extname a b`.
    fn linking_pragma(&mut self, tokens: &[Token]) -> Result<()> {
        let pragma = if self.text(&tokens[0]) == "weak" { Pragma::Weak } else { Pragma::Rename };
        let names = match (pragma, &self.expand_alone(&tokens[1..])[..]) {
            (Pragma::Weak, &[name]) => vec![name],
            (Pragma::Weak, &[name, sign, target]) if sign.is_punct(Punct::Eq) => vec![name, target],
            (Pragma::Rename, &[name, label]) => vec![name, label],
            _ => Vec::new(),
        };
        if names.is_empty() || names.iter().any(|name| name.kind != TokenKind::Identifier) {
            return fault(tokens[0].span, "expected 'weak a', 'weak a = b' or 'redefine_extname a b'; ignoring");
        }
        let text = names.iter().map(|name| self.text(name)).collect::<Vec<_>>().join(" ");
        if self.count_pasted(text.len(), tokens[0].span) {
            let operand = self.new_token(TokenKind::Identifier, &text, &tokens[0]);
            self.emit_pragma(pragma, operand);
        }
        Ok(())
    }

    /// Any number of `option(value)`. A permission to be less exact need not be used.
    fn clang_fp(&mut self, tokens: &[Token]) -> Result<()> {
        for option in self.expand_alone(&tokens[2..]).chunks(4) {
            let words: Vec<_> = option.iter().map(|token| self.text(token)).collect();
            match words[..] {
                ["contract", "(", value @ ("on" | "off" | "fast"), ")"] => {
                    self.emit_contraction(value == "off", &tokens[1]);
                }
                ["eval_method", "(", "double" | "extended", ")"] => {
                    self.session.diagnostics.error(option[2].span, "only 'eval_method(source)' is supported");
                }
                ["reassociate", "(", "off", ")"] => self.pragmas.keeps_float_order = true,
                ["reassociate" | "reciprocal" | "exceptions" | "eval_method", "(", _, ")"] => {}
                _ => return fault(option[0].span, "expected an option such as 'contract(off)'; ignoring"),
            }
        }
        Ok(())
    }

    /// `(push)`, `(pop)`, and `(precise, on, push)` and its like. In Clang, `precise` allows contraction either way.
    fn float_control(&mut self, tokens: &[Token]) -> Result<()> {
        let operands = self.expand_alone(&tokens[1..]);
        let words = operands.iter().filter(|token| !token.is_punct(Punct::Comma)).take(LONGEST);
        let words: Vec<_> = words.map(|token| self.session.symbols.text(token.symbol)).collect();
        let (setting, action) = match words[..] {
            ["(", action @ ("push" | "pop"), ")"] => ("", action),
            ["(", setting @ ("precise" | "except"), ")"]
            | ["(", setting @ ("precise" | "except"), "on" | "off", ")"] => (setting, ""),
            ["(", setting @ ("precise" | "except"), "push", ")"]
            | ["(", setting @ ("precise" | "except"), "on" | "off", "push", ")"] => (setting, "push"),
            _ => {
                return fault(tokens[0].span, "expected 'push', 'pop', 'precise' or 'except' in parentheses; ignoring");
            }
        };
        let Pragmas { file_scope, saved_contractions, keeps_float_order, .. } = &mut self.pragmas;
        *keeps_float_order |= !setting.is_empty();
        file_scope.catch_up(&self.output);
        let mut is_off = (setting == "precise").then_some(false);
        match action {
            "" => {}
            _ if file_scope.depth > 0 => return fault(tokens[0].span, "'push' and 'pop' need file scope; ignoring"),
            "push" => saved_contractions.push(file_scope.is_contraction_off),
            _ if saved_contractions.is_empty() => return fault(tokens[0].span, "nothing has been pushed; ignoring"),
            _ => is_off = saved_contractions.pop(),
        }
        if let Some(is_off) = is_off {
            self.emit_contraction(is_off, &tokens[0]);
        }
        Ok(())
    }

    fn save_or_restore_macro(&mut self, name: &Token, saves: bool) -> Result<()> {
        let name = self.string_value(name)?;
        let name = self.session.symbols.intern(&name);
        let current = self.entry(name).meaning.clone();
        let saved = self.pragmas.saved_macros.entry(name).or_default();
        if saves {
            saved.push(current);
        } else if let Some(meaning) = saved.pop() {
            self.entry(name).meaning = meaning;
        }
        Ok(())
    }

    /// `pack()`, `pack(N)`, `pack(push)`, `pack(push, N)` and `pack(pop)`.
    fn pack(&mut self, tokens: &[Token]) -> Result<()> {
        let malformed = || fault(tokens[0].span, "expected 1, 2, 4, 8, 16, 'push' or 'pop' in parentheses; ignoring");
        let operands = self.expand_alone(&tokens[1..]);
        let words = operands.iter().filter(|token| !token.is_punct(Punct::Comma)).take(LONGEST);
        let words: Vec<_> = words.map(|token| self.session.symbols.text(token.symbol)).collect();
        let ["(", ref words @ .., ")"] = words[..] else { return malformed() };
        let alignment = words.last().and_then(|word| word.parse().ok()).filter(|n| [0, 1, 2, 4, 8, 16].contains(n));
        let Pragmas { pack, saved_packs, .. } = &mut self.pragmas;
        match (words, alignment) {
            (["push"], _) | (["push", _], Some(_)) => saved_packs.push(*pack),
            (["pop"], _) | (["pop", _], Some(_)) => *pack = saved_packs.pop().unwrap_or(*pack),
            ([], _) | ([_], Some(_)) => *pack = 0,
            _ => return malformed(),
        }
        *pack = alignment.unwrap_or(*pack);
        let operand = self.new_token(TokenKind::Number, &self.pragmas.pack.to_string(), &tokens[0]);
        self.emit_pragma(Pragma::Pack, operand);
        Ok(())
    }

    /// The string literals among the tokens, joined.
    fn message(&mut self, tokens: &[Token]) -> String {
        let tokens = self.expand_alone(tokens);
        let length = tokens.iter().map(|token| self.text(token).len()).sum();
        let is_allowed = self.count_pasted(length, tokens.first().map(|token| token.span).unwrap_or_default());
        tokens.iter().filter(|_| is_allowed).filter_map(|token| self.string_value(token).ok()).collect()
    }
}
