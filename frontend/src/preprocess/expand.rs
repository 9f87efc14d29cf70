//! Macro calls: finding them, collecting their arguments, and rescanning what they expand to.
//!
//! A macro is switched off while its expansion is read, and its name, if met then, is marked never to expand. This
//! gives the same tokens as hide-sets do in every case that the standard defines, at no cost for each token.

use std::ops::Range;

use smallvec::SmallVec;

use super::definition::{Macro, Meaning, Parameters};
use super::lexer::flag;
use super::{Preprocessor, Result, fault};
use crate::lexeme::Lexeme;
use crate::limits;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::token::{Punct, Token, TokenKind};

#[derive(Default)]
pub struct Expander {
    /// Tokens to read before any more of the file. The next one is last, and `None` ends a list that is expanded alone.
    pending: Vec<Option<Token>>,
    /// The macros being expanded, each with the number of pending tokens that are not its own.
    active: Vec<(Symbol, usize)>,
    /// Spacing that an empty expansion passes on to the next token.
    owed: u8,
    /// How many lists are being expanded alone, one within another.
    depth: usize,
    tokens_handled: usize,
    pub bytes_pasted: usize,
    pub counter: u32,
    pub is_in_condition: bool,
}

#[derive(Default)]
pub struct Arguments {
    /// Each argument as written, and then the expansions of those that have needed one.
    pub tokens: Vec<Token>,
    pub written: SmallVec<[Range<usize>; 8]>,
    pub expanded: SmallVec<[Option<Range<usize>>; 8]>,
    /// Whether the call has nothing at all for the variadic parameter, not even a comma before it.
    pub lacks_variadic: bool,
}

impl Preprocessor<'_> {
    pub(super) fn next_expanded(&mut self) -> Option<Token> {
        loop {
            let mut token = self.next_unexpanded()?;
            if token.kind != TokenKind::Identifier || token.flags & flag::NEVER_EXPAND != 0 {
                return Some(token);
            }
            let entry = self.entry(token.symbol);
            let is_expanding = entry.is_expanding;
            let result = match entry.meaning.clone() {
                None if self.expander.is_in_condition && token.symbol == self.names.defined => self.defined(token),
                None => return Some(token),
                Some(_) if is_expanding => {
                    token.flags |= flag::NEVER_EXPAND;
                    return Some(token);
                }
                Some(Meaning::Query(query)) => self.answer(query, token),
                Some(Meaning::Macro(called)) if called.parameters.is_some() && !self.is_before_parenthesis() => {
                    return Some(token);
                }
                Some(Meaning::Macro(called)) => {
                    self.expand_call(token, &called);
                    continue;
                }
            };
            return Some(self.report(result).unwrap_or(token));
        }
    }

    #[inline]
    pub(super) fn next_unexpanded(&mut self) -> Option<Token> {
        self.leave_finished_macros();
        let mut token = match self.expander.pending.last() {
            Some(&token) => {
                let token = token.filter(|_| !self.session.diagnostics.should_stop())?;
                self.expander.pending.pop();
                token
            }
            None => self.next_from_file()?,
        };
        token.flags |= std::mem::take(&mut self.expander.owed);
        Some(token)
    }

    /// Expands `tokens` as if nothing followed them.
    pub(super) fn expand_alone(&mut self, tokens: &[Token]) -> Vec<Token> {
        let Some(first) = tokens.first() else { return Vec::new() };
        if self.expander.depth == limits::MACRO_NESTING {
            self.stop(first.span, format!("macro calls are nested more than {} deep", limits::MACRO_NESTING));
            return Vec::new();
        }
        let (outer_pending, outer_owed) = (self.expander.pending.len(), std::mem::take(&mut self.expander.owed));
        self.expander.depth += 1;
        self.expander.pending.push(None);
        self.push_pending(tokens);
        let expanded = std::iter::from_fn(|| self.next_expanded()).collect();
        self.expander.pending.truncate(outer_pending);
        self.expander.depth -= 1;
        self.expander.owed = outer_owed;
        expanded
    }

    /// Whether the limit allows expansion to handle this many more tokens.
    pub(super) fn count_expanded(&mut self, tokens: usize, span: Span) -> bool {
        self.expander.tokens_handled += tokens;
        if self.expander.tokens_handled > limits::EXPANDED_TOKENS {
            self.stop(span, format!("macro expansion makes more than {} tokens", limits::EXPANDED_TOKENS));
        }
        !self.session.diagnostics.should_stop()
    }

    fn push_pending(&mut self, tokens: &[Token]) {
        self.expander.pending.extend(tokens.iter().rev().copied().map(Some));
    }

    #[inline]
    fn leave_finished_macros(&mut self) {
        let remaining = self.expander.pending.len();
        while let Some((name, _)) = self.expander.active.pop_if(|&mut (_, others)| others >= remaining) {
            self.macros.entry(name).or_default().is_expanding = false;
        }
    }

    fn is_before_parenthesis(&self) -> bool {
        let open = TokenKind::Punct(Punct::LParen);
        match self.expander.pending.last() {
            Some(token) => token.is_some_and(|token| token.kind == open),
            None => self.inputs.last().and_then(|input| input.lexer.peek()) == Some(Lexeme::Token(open)),
        }
    }

    fn expand_call(&mut self, name: Token, called: &Macro) {
        let arguments = called.parameters.as_ref().map_or(Ok(Arguments::default()), |list| self.arguments(name, list));
        let Some(arguments) = self.report(arguments) else {
            let note = format!("macro '{}' defined here", self.text(&name));
            return self.session.diagnostics.note(called.span, note);
        };
        if !self.count_expanded(1 + called.body.len() + arguments.tokens.len(), name.span) {
            return;
        }
        let (tokens, spacing_after) = self.substitute(name, called, arguments);
        if let Some(Some(next)) = self.expander.pending.last_mut() {
            next.flags |= spacing_after;
        }
        self.expander.owed |= name.flags & flag::SPACING;
        self.expander.active.push((name.symbol, self.expander.pending.len()));
        self.macros.entry(name.symbol).or_default().is_expanding = true;
        self.push_pending(&tokens);
    }

    fn arguments(&mut self, name: Token, parameters: &Parameters) -> Result<Arguments> {
        let wanted = parameters.count();
        let mut arguments = self.collect_arguments(name, if parameters.is_variadic { wanted } else { usize::MAX })?;
        let given =
            if arguments.tokens.is_empty() && arguments.written.len() == 1 { 0 } else { arguments.written.len() };
        if given > wanted || given.max(1) + usize::from(parameters.is_variadic) < wanted {
            let amount = if given > wanted { "many" } else { "few" };
            return fault(name.span, format!("too {amount} arguments provided to macro '{}'", self.text(&name)));
        }
        arguments.lacks_variadic = parameters.is_variadic && given < wanted;
        arguments.written.resize(wanted, 0..0);
        arguments.expanded.resize(wanted, None);
        Ok(arguments)
    }

    /// Reads from an opening parenthesis to its match, dividing what is between into at most `most` arguments.
    pub(super) fn collect_arguments(&mut self, name: Token, most: usize) -> Result<Arguments> {
        if !self.next_unexpanded().is_some_and(|open| open.is_punct(Punct::LParen)) {
            return fault(name.span, format!("missing '(' after '{}'", self.text(&name)));
        }
        let mut arguments = Arguments::default();
        let (mut depth, mut start) = (0, 0);
        while let Some(mut token) = self.next_unexpanded() {
            let closes = token.is_punct(Punct::RParen);
            if depth == 0 && (closes || (token.is_punct(Punct::Comma) && arguments.written.len() + 1 < most)) {
                arguments.written.push(start..arguments.tokens.len());
                start = arguments.tokens.len();
                if closes {
                    return Ok(arguments);
                }
                continue;
            }
            depth += i32::from(token.is_punct(Punct::LParen)) - i32::from(closes);
            token.flags &= !flag::STARTS_LINE;
            // The expansion that this token is in may have ended by the time the argument is expanded.
            if token.kind == TokenKind::Identifier
                && !self.expander.active.is_empty()
                && self.entry(token.symbol).is_expanding
            {
                token.flags |= flag::NEVER_EXPAND;
            }
            arguments.tokens.push(token);
        }
        fault(name.span, format!("unterminated call of macro '{}'", self.text(&name)))
    }
}
