//! One macro call's tokens: its replacement list with the arguments put in, and `#` and `##` carried out.

use std::ops::Range;

use super::Preprocessor;
use super::definition::{Macro, Role};
use super::expand::Arguments;
use super::lexer::flag;
use crate::lexeme::{self, Lexeme};
use crate::limits;
use crate::source::Span;
use crate::token::{Punct, Token, TokenKind};

/// What a new spelling costs besides its text, roughly.
const SYMBOL_BYTES: usize = 32;

struct Call<'a> {
    called: &'a Macro,
    arguments: Arguments,
    /// The place of the expansion's first token.
    start: Span,
    tokens: Vec<Token>,
}

impl Call<'_> {
    fn token(&self, index: usize) -> Token {
        Token { span: self.start.advanced(index), ..self.called.body[index].token }
    }

    fn role(&self, index: usize) -> Option<Role> {
        self.called.body.get(index).map(|element| element.role)
    }

    /// Whether the `##` at `index` is GNU's `, ## __VA_ARGS__`, which pastes nothing.
    fn is_comma_paste(&self, index: usize) -> bool {
        let variadic = self.called.parameters.as_ref().filter(|parameters| parameters.is_variadic);
        variadic.is_some_and(|list| self.role(index + 1) == Some(Role::Parameter(list.count() as u32 - 1)))
            && self.called.body[index - 1].token.is_punct(Punct::Comma)
    }
}

impl Preprocessor<'_> {
    /// Also returns the spacing that an empty argument at the end leaves for the next token.
    pub(super) fn substitute(&mut self, name: Token, called: &Macro, arguments: Arguments) -> (Vec<Token>, u8) {
        let start = self.session.sources.add_expansion(called.id, name.span);
        let tokens = Vec::with_capacity(called.body.len());
        let mut call = Call { called, arguments, start, tokens };
        let spacing = self.substitute_range(&mut call, 0..called.body.len());
        (call.tokens, spacing)
    }

    fn substitute_range(&mut self, call: &mut Call, range: Range<usize>) -> u8 {
        let mut index = range.start;
        let mut spacing = 0;
        // Where the tokens of the operands that `##` is joining start, and the operator if one was just passed.
        let mut run_start = call.tokens.len();
        let mut operator = None;
        while index < range.end && !self.session.diagnostics.should_stop() {
            let start = call.tokens.len();
            if call.role(index) == Some(Role::Paste) {
                operator = Some(index);
                index += 1;
                continue;
            }
            let own_spacing = call.called.body[index].token.flags & flag::SPACING;
            index = self.operand(call, index, operator.is_some());
            match operator.take() {
                Some(at) if call.is_comma_paste(at) => {
                    if call.arguments.lacks_variadic {
                        call.tokens.pop();
                    }
                    run_start = start.min(call.tokens.len());
                    continue;
                }
                Some(at) if run_start < start => {
                    self.paste(call, start, call.token(at));
                    continue;
                }
                Some(_) => {}
                None => (run_start, spacing) = (start, spacing | own_spacing),
            }
            if let Some(first) = call.tokens.get_mut(start) {
                first.flags = (first.flags & !flag::SPACING) | std::mem::take(&mut spacing);
            }
        }
        spacing
    }

    /// Appends the tokens of the operand at `index`, and returns the index after it.
    fn operand(&mut self, call: &mut Call, index: usize, follows_paste: bool) -> usize {
        match call.called.body[index].role {
            Role::Itself | Role::Paste => call.tokens.push(call.token(index)),
            Role::Parameter(position) => {
                let range = if follows_paste || call.role(index + 1) == Some(Role::Paste) {
                    call.arguments.written[position as usize].clone()
                } else {
                    self.expanded_argument(&mut call.arguments, position as usize)
                };
                if self.count_expanded(range.len(), call.start) {
                    call.tokens.extend_from_slice(&call.arguments.tokens[range]);
                }
            }
            Role::Optional(close) => {
                let last = call.arguments.written.len() - 1;
                if !self.expanded_argument(&mut call.arguments, last).is_empty() {
                    self.substitute_range(call, index + 2..close as usize);
                }
                return close as usize + 1;
            }
            Role::Stringify => {
                let start = call.tokens.len();
                let next = self.operand(call, index + 1, true);
                let string = self.stringify(&call.tokens[start..], &call.token(index));
                call.tokens.truncate(start);
                call.tokens.push(string);
                return next;
            }
        }
        index + 1
    }

    fn expanded_argument(&mut self, arguments: &mut Arguments, position: usize) -> Range<usize> {
        let Arguments { tokens, written, expanded, .. } = arguments;
        let expand = || {
            let written = written[position].clone();
            let names_macro = |token: &Token| token.kind == TokenKind::Identifier && self.is_defined(token.symbol);
            if !tokens[written.clone()].iter().any(names_macro) {
                return written;
            }
            let (start, result) = (tokens.len(), self.expand_alone(&tokens[written]));
            if self.count_expanded(result.len(), tokens[start - 1].span) {
                tokens.extend(result);
            }
            start..tokens.len()
        };
        expanded[position].get_or_insert_with(expand).clone()
    }

    fn stringify(&mut self, tokens: &[Token], operator: &Token) -> Token {
        let length = tokens.iter().map(|token| self.text(token).len() + 1).sum();
        let mut text = String::from('"');
        if self.count_pasted(length, operator.span) {
            for (index, token) in tokens.iter().enumerate() {
                text.extend((index > 0 && token.follows_space()).then_some(' '));
                match self.text(token) {
                    "\\" if index + 1 < tokens.len() => text.push('\\'),
                    spelling => push_escaped(&mut text, spelling),
                }
            }
        }
        text.push('"');
        if lexeme::first(text.as_bytes()) != Some((Lexeme::Token(TokenKind::String), text.len())) {
            self.session.diagnostics.error(operator.span, "'#' does not give a valid string literal");
        }
        self.new_token(TokenKind::String, &text, operator)
    }

    /// Joins the token at `right`, if there is one, to the one before it.
    fn paste(&mut self, call: &mut Call, right: usize, operator: Token) {
        let Some(&[left_token, right_token]) = call.tokens.get(right - 1..=right) else { return };
        let text = [self.text(&left_token), self.text(&right_token)].concat();
        match lexeme::first(text.as_bytes()) {
            _ if !self.count_pasted(text.len(), operator.span) => {}
            Some((Lexeme::Token(kind), length)) if length == text.len() => {
                call.tokens[right - 1] = Token { span: operator.span, ..self.new_token(kind, &text, &left_token) };
                call.tokens.remove(right);
            }
            _ => {
                let message = format!("pasting formed '{text}', an invalid preprocessing token");
                self.session.diagnostics.error(operator.span, message);
            }
        }
    }

    /// Whether the limit allows this many more bytes of new tokens.
    pub(super) fn count_pasted(&mut self, bytes: usize, span: Span) -> bool {
        self.expander.bytes_pasted += bytes + SYMBOL_BYTES;
        if self.expander.bytes_pasted > limits::PASTED_BYTES {
            self.stop(span, format!("macro expansion makes more than {} MiB of new text", limits::PASTED_BYTES >> 20));
        }
        !self.session.diagnostics.should_stop()
    }
}

/// Appends `text` as it is written inside a string literal.
pub fn push_escaped(literal: &mut String, text: &str) {
    for character in text.chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            '\n' => literal.push_str("\\n"),
            '\r' => literal.push_str("\\r"),
            _ => literal.push(character),
        }
    }
}
