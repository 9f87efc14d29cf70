//! `#pragma clang attribute`. Each change becomes a declaration that lists the attributes then in force for functions,
//! since those that it can give to anything else change nothing here.

use crate::preprocess::lexer::flag;
use crate::preprocess::{Preprocessor, Result, fault};
use crate::symbol::Symbol;
use crate::token::{EVERY_FUNCTION, Punct, Token, TokenKind};

/// How many pushes may be open at once.
const MOST_PUSHED: usize = 256;

pub struct Pushed {
    namespace: Option<Symbol>,
    /// Each is `__attribute__((…))`.
    tokens: Vec<Token>,
}

impl Preprocessor<'_> {
    /// `push` and `pop`, which may follow `NAMESPACE.`, and `(__attribute__((…)), apply_to = …)`, which may follow `push`.
    pub(super) fn clang_attribute(&mut self, tokens: &[Token]) -> Result<()> {
        let (at, operands) = (tokens[1], self.expand_alone(&tokens[2..]));
        let (namespace, rest) = match operands[..] {
            [name, dot, ref rest @ ..] if dot.is_punct(Punct::Dot) => (Some(name.symbol), rest),
            ref rest => (None, rest),
        };
        let action = rest.first().map_or("", |word| self.session.symbols.text(word.symbol));
        let (pops, pushes) = (action == "pop", action == "push");
        let attribute = match &rest[usize::from(pops || pushes)..] {
            [] if pops || pushes => &[],
            rest => self.for_functions(rest).map_or_else(
                || fault(at.span, "expected 'push', 'pop' or '(__attribute__((…)), apply_to = …)'; ignoring"),
                Ok,
            )?,
        };
        let stack = &mut self.pragmas.attributes;
        if pushes && stack.len() == MOST_PUSHED {
            self.stop(at.span, format!("attributes are pushed more than {MOST_PUSHED} deep"));
            return Ok(());
        }
        stack.extend(pushes.then(|| Pushed { namespace, tokens: Vec::new() }));
        match stack.iter().rposition(|pushed| !pops || pushed.namespace == namespace) {
            None => return fault(at.span, "nothing has been pushed; ignoring"),
            Some(index) if !pops => stack[index].tokens.extend(attribute),
            Some(index) if stack.remove(index).tokens.is_empty() => return Ok(()),
            Some(_) => {}
        }
        if pops || !attribute.is_empty() {
            self.declare_attributes(&at);
        }
        Ok(())
    }

    /// The attribute in `(ATTRIBUTE, apply_to = SUBJECTS)`, or none of it if the subjects leave out functions.
    fn for_functions<'a>(&self, tokens: &'a [Token]) -> Option<&'a [Token]> {
        let split = tokens.iter().rposition(|token| self.text(token) == "apply_to")?;
        let ([open, attribute @ .., comma], subjects) = tokens.split_at(split) else { return None };
        let is_functions = |pair: &[Token]| self.text(&pair[0]) == "function" && !pair[1].is_punct(Punct::LParen);
        let is_attribute = self.text(attribute.first()?).starts_with("__attribute");
        (open.is_punct(Punct::LParen) && comma.is_punct(Punct::Comma) && is_attribute)
            .then(|| if subjects.windows(2).any(is_functions) { attribute } else { &[] })
    }

    fn declare_attributes(&mut self, at: &Token) {
        let (name, open, close) = (TokenKind::Identifier, (Punct::LParen, "("), (Punct::RParen, ")"));
        let [open, close, end] =
            [open, close, (Punct::Semicolon, ";")].map(|it| self.new_token(TokenKind::Punct(it.0), it.1, at));
        let [void, keyword, marker] =
            ["void", "__attribute__", EVERY_FUNCTION].map(|word| self.new_token(name, word, at));
        let mut tokens = vec![void, keyword, open, open, marker, close, close];
        tokens.extend(self.pragmas.attributes.iter().flat_map(|pushed| &pushed.tokens).chain([&end]));
        for token in tokens {
            if self.session.diagnostics.should_stop() {
                break;
            }
            self.emit(Token { flags: flag::SPACING, ..token });
        }
    }
}
