//! Turns the tokens of one external declaration into the grammar's terminals.
//!
//! This follows the brackets, so it knows where the declaration ends, where the current statement began, and where a
//! type must stand.

use super::actions::Actions;
use super::ast::{Basic, Measure, Modifier, Operator, Prefix, RecordKeyword};
use super::keywords::{keyword, punctuator};
use super::{Context, Position};
use crate::limits;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::token::{NEVER_KEYWORD, Pragma, Punct, Token, TokenKind};

#[rustfmt::skip]
#[derive(Clone, Copy, Debug)]
pub enum Terminal {
    Name(Symbol), TypeName(Symbol), Number(Symbol), Character(Symbol), String(Symbol),
    Modifier(Modifier), Basic(Basic), ImplicitInt, Record(RecordKeyword), Enum, TypeOf, Attribute, AlignAs,
    Measure(Measure), StaticAssert, Generic, AutoType, Asm, LocalLabel, BitInt,
    /// The `(` before the names of an old-style definition's parameters.
    OpenNames,
    /// The `(` before the parameters of a function type that has no name, as in `int (int)`.
    OpenParams,
    /// The `:` before an enumeration's underlying type.
    EnumBase,
    /// The `^` of a declarator, that of a block literal, and a mark before the literal's body.
    Caret, BlockLiteral, BlockBody,
    If, Else, For, While, Do, Switch, Case, Default, Goto, Break, Continue, Return,
    OpenParen, CloseParen, OpenBracket, CloseBracket, OpenBrace,
    /// With whether `FP_CONTRACT` was on inside.
    CloseBrace(bool),
    Comma, Semicolon, Colon, Question, Dot, Arrow, Ellipsis, Equals, Star,
    Step(Operator), Prefix(Prefix), PrefixOrInfix(Prefix, Operator), Infix(Operator), Assign(Operator),
}

/// What the last terminal, not counting attributes, leaves room for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    /// The start of the file, of a statement or of a member.
    Boundary,
    /// A `(` or a `,`, which a parameter may follow.
    Separator,
    /// Modifiers with no type yet.
    Modifiers,
    /// A type, and any modifiers and stars after it.
    Type,
    TagKeyword,
    Tag,
    /// The start of an enumeration's underlying type.
    EnumBase,
    /// `if`, `for`, `while` or `switch`.
    Control,
    /// A `=`, or a `)` that may end a compound literal's type.
    Initializer,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Block,
    Members,
    List,
    /// The parameters of a function that is declared at file scope.
    Params,
    /// The outer parentheses of an attribute.
    Attribute,
    Other,
}

struct Open {
    bracket: Bracket,
    after_close: After,
    contract: bool,
    /// The statement that the bracket is in.
    statement: Option<usize>,
    /// Whether it holds a block literal's body, after which that statement goes on.
    is_literal: bool,
}

pub struct Terminals<'t, 'a> {
    tokens: &'t [Token],
    /// Ranges of tokens that are each read as an empty statement.
    skipped: &'t [(usize, usize)],
    context: &'t Context<'t>,
    actions: &'t Actions<'a>,
    pub position: Position,
    /// The token that the last terminal came from.
    pub last: usize,
    /// The first token of the statement that the last terminal is in, if it is in one.
    pub last_statement: Option<usize>,
    statement: Option<usize>,
    open: Vec<Open>,
    after: After,
    in_attribute_keyword: bool,
    has_initializer: bool,
    /// Whether an old-style definition's parameters are being declared, so that a `;` does not end it.
    in_old_params: bool,
    previous: Option<Terminal>,
    /// Where the body of each block literal that has begun will start.
    bodies: Vec<usize>,
    /// Whether a terminal has been made up in front of the next token.
    inserted: bool,
    finished: bool,
}

impl<'t, 'a> Terminals<'t, 'a> {
    pub fn new(
        tokens: &'t [Token],
        position: Position,
        skipped: &'t [(usize, usize)],
        context: &'t Context<'t>,
        actions: &'t Actions<'a>,
    ) -> Self {
        Self {
            tokens,
            skipped,
            context,
            actions,
            position,
            last: position.next,
            last_statement: None,
            statement: None,
            open: Vec::new(),
            after: After::Boundary,
            in_attribute_keyword: false,
            has_initializer: false,
            in_old_params: false,
            previous: None,
            bodies: Vec::new(),
            inserted: false,
            finished: false,
        }
    }

    fn inside(&self) -> Option<Bracket> {
        self.open.last().map(|open| open.bracket)
    }

    fn keyword(&self, token: &Token) -> Option<Terminal> {
        let word = self.context.symbols.text(token.symbol);
        keyword(word, self.context.version, self.position.pack).filter(|_| token.flags & NEVER_KEYWORD == 0)
    }

    /// The tokens after the one that is being classified.
    fn ahead(&self) -> &'t [Token] {
        &self.tokens[self.position.next..]
    }

    fn is_type(&self, symbol: Symbol) -> Option<bool> {
        self.actions.is_type(symbol).or_else(|| (self.context.is_type)(symbol))
    }

    /// C99 leaves the name `typeof` to programs. Where it cannot be theirs, it has GNU's meaning.
    fn is_typeof(&self, symbol: Symbol) -> bool {
        use Terminal::*;
        self.context.symbols.text(symbol) == "typeof"
            && self.ahead().first().is_some_and(|next| next.kind == TokenKind::Punct(Punct::LParen))
            && !matches!(self.previous, Some(Basic(_) | TypeName(_) | Name(_) | Star))
            && self.is_type(symbol).is_none()
    }

    /// Whether a `(` is followed by names that are not types, a `)`, and then a declaration or a body.
    fn opens_names(&self) -> bool {
        if !self.open.is_empty() || self.has_initializer || !matches!(self.previous, Some(Terminal::Name(_))) {
            return false;
        }
        let is_name = |token: &Token| {
            token.kind == TokenKind::Identifier
                && self.keyword(token).is_none()
                && self.is_type(token.symbol) != Some(true)
        };
        let mut rest = self.ahead();
        while let [name, separator, next, ..] = rest
            && is_name(name)
        {
            match (separator.kind, next.kind) {
                (TokenKind::Punct(Punct::Comma), _) => rest = &rest[2..],
                (TokenKind::Punct(Punct::RParen), TokenKind::Punct(Punct::LBrace)) => return true,
                (TokenKind::Punct(Punct::RParen), TokenKind::Identifier) => {
                    return !matches!(self.keyword(next), Some(Terminal::Attribute | Terminal::Asm));
                }
                _ => break,
            }
        }
        false
    }

    fn opens_params(&self) -> bool {
        use Terminal::{Basic, BitInt, Enum, Modifier, Record};
        let starts_params = |next: &Token| match next.kind {
            TokenKind::Identifier => match self.keyword(next) {
                Some(keyword) => matches!(keyword, Basic(_) | BitInt | Enum | Modifier(_) | Record(_)),
                None => self.is_type(next.symbol) == Some(true),
            },
            kind => kind == TokenKind::Punct(Punct::RParen),
        };
        self.after == After::Type
            && self.bodies.is_empty()
            && !self.in_attribute_keyword
            && matches!(self.inside(), Some(Bracket::Params | Bracket::Other))
            && self.ahead().first().is_some_and(starts_params)
    }

    /// Whether a punctuator starts or ends a declarator whose specifiers name no type.
    fn ends_untyped(&self, punct: Punct) -> bool {
        use Punct::*;
        let is_attribute = self.open.iter().rev().nth(1).is_some_and(|open| open.bracket == Bracket::Attribute);
        match self.after {
            _ if self.in_attribute_keyword || is_attribute => false,
            After::Modifiers => matches!(punct, Star | LParen | RParen | LBracket | Comma | Semicolon | Colon),
            After::Boundary => self.open.is_empty() && punct == Star,
            _ => false,
        }
    }

    fn is_enum_base(&self) -> bool {
        matches!(self.after, After::TagKeyword | After::Tag)
            && self.ahead().first().is_some_and(|next| {
                matches!(self.keyword(next), Some(Terminal::Basic(_))) || self.is_type(next.symbol) == Some(true)
            })
    }

    /// A `^` where no operand has just ended starts a block, or declares one.
    fn caret(&mut self) -> Option<Terminal> {
        use Terminal::*;
        let is_brace = |token: &Token| token.kind == TokenKind::Punct(Punct::LBrace);
        let follows_operand = match self.previous? {
            CloseParen => !self.ahead().first().is_some_and(is_brace),
            CloseBrace(_) => self.after != After::Boundary,
            previous => matches!(previous, Name(_) | Number(_) | Character(_) | String(_) | CloseBracket | Step(_)),
        };
        if follows_operand {
            return None;
        }
        let mut depth = 0;
        let end = self.ahead().iter().position(|token| {
            let TokenKind::Punct(punct) = token.kind else { return false };
            depth += i32::from(punct == Punct::LParen) - i32::from(punct == Punct::RParen);
            depth < 0 || matches!(punct, Punct::LBrace | Punct::Semicolon | Punct::Caret)
        });
        let body = end.filter(|&end| depth == 0 && is_brace(&self.ahead()[end]));
        self.bodies.extend(body.map(|body| self.position.next + body));
        Some(if body.is_some() { BlockLiteral } else { Caret })
    }

    /// Programs have always been free to use the name `pipe`, so it is a keyword only before a type.
    fn is_pipe(&self, symbol: Symbol) -> bool {
        self.context.has_blocks_and_pipes
            && matches!(self.after, After::Boundary | After::Separator | After::Modifiers)
            && self.context.symbols.text(symbol) == "pipe"
            && self.ahead().first().is_some_and(|next| next.kind == TokenKind::Identifier)
            && self.is_type(symbol) != Some(true)
    }

    fn classify(&mut self, token: Token) -> Result<Terminal, String> {
        let terminal = match token.kind {
            TokenKind::Identifier => Some(self.keyword(&token).unwrap_or_else(|| self.name(token.symbol))),
            TokenKind::Punct(Punct::Caret)
                if self.context.has_blocks_and_pipes
                    && let Some(caret) = self.caret() =>
            {
                Some(caret)
            }
            TokenKind::Punct(Punct::LBrace) if self.bodies.pop_if(|body| *body == self.last).is_some() => {
                Some(self.insert(Terminal::BlockBody))
            }
            TokenKind::Punct(punct) if self.ends_untyped(punct) => Some(self.insert(Terminal::ImplicitInt)),
            TokenKind::Punct(Punct::LParen) if self.opens_params() => Some(Terminal::OpenParams),
            TokenKind::Punct(Punct::LParen) if self.opens_names() => Some(Terminal::OpenNames),
            TokenKind::Punct(Punct::Colon) if self.is_enum_base() => Some(Terminal::EnumBase),
            TokenKind::Number => Some(Terminal::Number(token.symbol)),
            TokenKind::Character => Some(Terminal::Character(token.symbol)),
            TokenKind::String => Some(Terminal::String(token.symbol)),
            TokenKind::Punct(punct) => punctuator(punct, self.position.contract),
            TokenKind::Pragma(_) | TokenKind::Other => None,
        };
        terminal.ok_or_else(|| match self.context.symbols.text(token.symbol) {
            text if text.starts_with(['"', '\'']) => format!("missing terminating {} character", &text[..1]),
            text => format!("stray '{}' in program", text.escape_debug()),
        })
    }

    fn name(&mut self, symbol: Symbol) -> Terminal {
        if self.is_typeof(symbol) {
            return Terminal::TypeOf;
        } else if self.is_pipe(symbol) {
            return Terminal::Modifier(Modifier::Pipe);
        }
        let (inner, outer) = (self.actions.is_type(symbol), (self.context.is_type)(symbol) == Some(true));
        let is_new = !self.inserted;
        // The parser reads one terminal past a scope before it leaves it. An empty statement lets it catch up.
        let may_be_stale = inner.is_some() && (outer || self.actions.has_typedef());
        if may_be_stale && is_new && self.after == After::Boundary && self.inside() == Some(Bracket::Block) {
            return self.insert(Terminal::Semicolon);
        }
        if inner.unwrap_or(outer) || inner.is_none() && self.must_be_type() {
            Terminal::TypeName(symbol)
        } else if is_new && (self.after == After::Modifiers || self.starts_untyped()) {
            self.insert(Terminal::ImplicitInt)
        } else {
            Terminal::Name(symbol)
        }
    }

    /// Whether a name starts an external declaration or a later parameter that has no specifiers.
    fn starts_untyped(&self) -> bool {
        use Punct::*;
        let Some(TokenKind::Punct(next)) = self.ahead().first().map(|next| next.kind) else { return false };
        match (self.inside(), self.previous) {
            (None, _) => self.after == After::Boundary && matches!(next, LParen | LBracket | Eq | Comma | Semicolon),
            (Some(Bracket::Params), Some(Terminal::Comma)) => matches!(next, Comma | RParen),
            _ => false,
        }
    }

    /// Whether only a type makes sense here, so that an unknown one is reported as such.
    fn must_be_type(&self) -> bool {
        if !matches!(self.after, After::Boundary | After::Separator | After::Modifiers) {
            return false;
        }
        self.ahead().first().is_some_and(|next| match next.kind {
            TokenKind::Identifier => matches!(self.keyword(next), None | Some(Terminal::Modifier(_))),
            TokenKind::Punct(Punct::Star) => self.after == After::Modifiers,
            _ => false,
        })
    }

    fn insert(&mut self, terminal: Terminal) -> Terminal {
        self.position.next -= 1;
        terminal
    }

    fn follow(&mut self, terminal: Terminal) -> Result<(), String> {
        let after_attribute = std::mem::take(&mut self.in_attribute_keyword);
        let previous = self.previous.replace(terminal);
        let follows_name = matches!(previous, Some(Terminal::Name(_)));
        self.after = match (terminal, self.after) {
            (Terminal::Attribute | Terminal::AlignAs, after) => {
                self.in_attribute_keyword = true;
                after
            }
            (Terminal::OpenParen, after) if after_attribute => self.push(Bracket::Attribute, after, After::Other)?,
            (Terminal::OpenParen, _) if follows_name && self.open.is_empty() && !self.has_initializer => {
                self.push(Bracket::Params, After::Initializer, After::Separator)?
            }
            (Terminal::OpenParen, After::Control) => self.push(Bracket::Other, After::Other, After::Separator)?,
            (Terminal::OpenParen | Terminal::OpenParams, _) => {
                self.push(Bracket::Other, After::Initializer, After::Separator)?
            }
            (Terminal::OpenNames, _) => {
                self.in_old_params = true;
                self.push(Bracket::Other, After::Boundary, After::Other)?
            }
            (Terminal::EnumBase, _) | (Terminal::Basic(_) | Terminal::TypeName(_), After::EnumBase) => After::EnumBase,
            (Terminal::OpenBracket, _) => self.push(Bracket::Other, After::Other, After::Other)?,
            (Terminal::Caret, _) => After::Type,
            (Terminal::OpenBrace, _) if matches!(previous, Some(Terminal::BlockBody)) => {
                let after = self.push(Bracket::Block, After::Other, After::Boundary)?;
                self.open.last_mut().into_iter().for_each(|open| open.is_literal = true);
                after
            }
            (Terminal::OpenBrace, _) => match self.brace() {
                Bracket::Block => self.push(Bracket::Block, After::Boundary, After::Boundary)?,
                Bracket::Members => self.push(Bracket::Members, After::Other, After::Boundary)?,
                list => self.push(list, After::Other, After::Other)?,
            },
            (Terminal::CloseParen | Terminal::CloseBracket | Terminal::CloseBrace(_), _) => self.pop(),
            (Terminal::Semicolon, _) => self.end_statement(),
            (Terminal::Comma | Terminal::BlockLiteral, _) => After::Separator,
            (Terminal::Equals, _) => {
                self.has_initializer |= self.open.is_empty();
                After::Initializer
            }
            (Terminal::Modifier(_), After::Boundary | After::Separator | After::Modifiers) => After::Modifiers,
            (Terminal::Basic(_), _)
            | (Terminal::TypeName(_), After::Boundary | After::Separator | After::Modifiers)
            | (Terminal::Modifier(_) | Terminal::Star, After::Type) => After::Type,
            (Terminal::Record(_) | Terminal::Enum, _) => After::TagKeyword,
            (Terminal::Name(_) | Terminal::TypeName(_), After::TagKeyword) => After::Tag,
            (Terminal::If | Terminal::For | Terminal::While | Terminal::Switch, _) => After::Control,
            _ => After::Other,
        };
        Ok(())
    }

    fn brace(&self) -> Bracket {
        match (self.after, self.inside()) {
            (After::TagKeyword | After::Tag | After::EnumBase, _) => Bracket::Members,
            (_, None) if !self.has_initializer => Bracket::Block,
            (After::Initializer, _) | (_, Some(Bracket::List)) => Bracket::List,
            _ => Bracket::Block,
        }
    }

    fn push(&mut self, bracket: Bracket, after_close: After, after: After) -> Result<After, String> {
        if self.open.len() == limits::NESTING {
            return Err(format!("brackets are nested more than {} deep", limits::NESTING));
        }
        let (contract, statement) = (self.position.contract, self.statement);
        self.open.push(Open { bracket, after_close, contract, statement, is_literal: false });
        if bracket == Bracket::Block {
            (self.statement, self.in_old_params) = (Some(self.position.next), false);
        }
        Ok(after)
    }

    fn pop(&mut self) -> After {
        match self.open.pop() {
            Some(Open { bracket: Bracket::Block, contract, statement, is_literal, .. }) => {
                (self.position.contract, self.statement) = (contract, statement);
                if is_literal { After::Other } else { self.end_statement() }
            }
            open => open.map_or(After::Other, |open| open.after_close),
        }
    }

    fn end_statement(&mut self) -> After {
        match self.inside() {
            Some(Bracket::Block) => self.statement = Some(self.position.next),
            Some(_) => {}
            None => self.finished = !self.in_old_params,
        }
        After::Boundary
    }
}

impl Iterator for Terminals<'_, '_> {
    type Item = Result<(Span, Terminal, Span), String>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.finished {
            return None;
        }
        self.last_statement = self.statement;
        if let Some(&(start, end)) = self.skipped.iter().find(|range| range.0 == self.position.next) {
            (self.last, self.position.next) = (start, end);
            self.after = self.end_statement();
            return Some(Ok((self.tokens[start].span, Terminal::Semicolon, Span::NONE)));
        }
        self.position.skip_pragmas(self.tokens, self.context);
        self.last = self.position.next;
        let token = *self.tokens.get(self.last)?;
        self.position.next += 1;
        Some(self.classify(token).and_then(|terminal| {
            self.inserted = self.position.next == self.last;
            self.follow(terminal)?;
            Ok((token.span, terminal, token.span))
        }))
    }
}

impl Position {
    /// Passes pragmas, and GNU's `__extension__`, which means nothing.
    pub(super) fn skip_pragmas(&mut self, tokens: &[Token], context: &Context) {
        while let Some(&Token { kind, symbol, .. }) = tokens.get(self.next) {
            match kind {
                TokenKind::Pragma(Pragma::ContractOn | Pragma::ContractDefault) => self.contract = true,
                TokenKind::Pragma(Pragma::ContractOff) => self.contract = false,
                TokenKind::Pragma(Pragma::Pack) => {
                    self.pack = context.symbols.text(symbol).parse().ok().filter(|&bytes| bytes > 0)
                }
                // Every supported extension is always usable.
                TokenKind::Pragma(Pragma::EnableExtension | Pragma::DisableExtension) => {}
                // Semantic analysis reads these first.
                TokenKind::Pragma(Pragma::Weak | Pragma::Rename) => {}
                TokenKind::Identifier if context.symbols.text(symbol) == "__extension__" => {}
                _ => return,
            }
            self.next += 1;
        }
    }
}
