//! Conditional inclusion: which groups of lines are read, and which are skipped.

use super::{Preprocessor, Result, expression, fault};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::token::{Punct, Token, TokenKind};

/// An `#if` whose `#endif` has not been reached.
pub struct Conditional {
    pub span: Span,
    /// Whether one of its groups has been chosen.
    is_decided: bool,
    has_else: bool,
    /// The macro that it tests, while it may be an include guard: an `#ifndef` around the whole file.
    guard: Option<Symbol>,
}

impl Preprocessor<'_> {
    pub(super) fn open_conditional(&mut self, keyword: Token, is_first_in_file: bool) {
        let (is_decided, name) = self.test(keyword);
        let guard = name.filter(|_| is_first_in_file && self.text(&keyword) == "ifndef");
        self.input().0.conditionals.push(Conditional { span: keyword.span, is_decided, has_else: false, guard });
        if !is_decided {
            self.skip_groups();
        }
    }

    /// Carries out an `#elif`, `#else` or `#endif` at the end of a group that was read.
    pub(super) fn end_group(&mut self, keyword: Token) {
        if !self.enters_next_group(keyword) {
            self.skip_groups();
        }
    }

    /// Carries out an `#elif`, `#else` or `#endif`, and says whether the lines after it are read.
    fn enters_next_group(&mut self, keyword: Token) -> bool {
        let Some(mut conditional) = self.input().0.conditionals.pop() else {
            self.session.diagnostics.error(keyword.span, format!("#{} without #if", self.text(&keyword)));
            self.rest_of_line();
            return true;
        };
        let directive = self.text(&keyword);
        if directive == "endif" {
            self.expect_end_of_line(keyword);
            let (input, _) = self.input();
            if let (Some(guard), Some(file), None) = (conditional.guard, input.file, input.lexer.peek()) {
                self.files.set_guard(file, guard);
            }
            return true;
        }
        let is_else = directive == "else";
        if conditional.has_else {
            self.session.diagnostics.error(keyword.span, format!("#{} after #else", self.text(&keyword)));
        } else if is_else {
            self.expect_end_of_line(keyword);
        }
        let is_chosen = !conditional.is_decided && (is_else || self.test(keyword).0);
        conditional.is_decided |= is_chosen;
        conditional.has_else |= is_else;
        self.input().0.conditionals.push(Conditional { guard: None, ..conditional });
        is_chosen
    }

    /// Skips to the group that is chosen, or past the `#endif`.
    fn skip_groups(&mut self) {
        let (mut depth, mut is_skipping) = (0_usize, true);
        while is_skipping
            && let (input, session) = self.input()
            && let Some(first) = input.lexer.skip_line(session)
        {
            if first != Some(TokenKind::Punct(Punct::Hash)) {
                continue;
            }
            let Some(keyword) = self.next_in_line().and_then(|_| self.next_in_line()) else { continue };
            match (self.text(&keyword), depth) {
                ("if" | "ifdef" | "ifndef", _) => depth += 1,
                ("endif", 1..) => depth -= 1,
                ("elif" | "elifdef" | "elifndef" | "else" | "endif", 0) => {
                    is_skipping = !self.enters_next_group(keyword)
                }
                _ => {}
            }
        }
    }

    /// Reads a directive's condition, and also returns the macro that it names. A faulty one is false.
    fn test(&mut self, keyword: Token) -> (bool, Option<Symbol>) {
        let directive = self.text(&keyword);
        let (names_macro, is_negated) = (directive.ends_with("def"), directive.ends_with("ndef"));
        let result = if names_macro {
            self.macro_name(keyword).map(|name| {
                self.expect_end_of_line(keyword);
                (self.is_defined(name.symbol) != is_negated, Some(name.symbol))
            })
        } else {
            self.evaluate_line(keyword).map(|value| (value, None))
        };
        self.rest_of_line();
        self.report(result).unwrap_or_default()
    }

    fn evaluate_line(&mut self, keyword: Token) -> Result<bool> {
        let tokens = self.rest_of_line();
        self.expander.is_in_condition = true;
        let tokens = self.expand_alone(&tokens);
        self.expander.is_in_condition = false;
        expression::evaluate(&tokens, &self.session.symbols, keyword.span)
    }

    /// Reads the operand of `defined`.
    pub(super) fn defined(&mut self, operator: Token) -> Result<Token> {
        let mut operand = self.next_unexpanded();
        let is_parenthesised = operand.is_some_and(|token| token.is_punct(Punct::LParen));
        if is_parenthesised {
            operand = self.next_unexpanded();
        }
        let Some(name) = operand.filter(|token| token.kind == TokenKind::Identifier) else {
            return fault(operand.unwrap_or(operator).span, "macro name must be an identifier");
        };
        if is_parenthesised && !self.next_unexpanded().is_some_and(|token| token.is_punct(Punct::RParen)) {
            return fault(operator.span, "missing ')' after 'defined'");
        }
        let answer = if self.is_defined(name.symbol) { "1" } else { "0" };
        Ok(self.new_token(TokenKind::Number, answer, &operator))
    }
}
