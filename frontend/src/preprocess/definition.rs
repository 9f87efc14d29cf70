//! `#define`: the table of macros, and the form in which their replacement lists are kept.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::lexer::flag;
use super::queries::Query;
use super::{Preprocessor, Result, fault, predefined};
use crate::source::{Definition, DefinitionId, Origin, Span};
use crate::symbol::Symbol;
use crate::token::{Punct, Token, TokenKind};

/// Holds every identifier seen so far, so that each is sought among the predefined macros only once.
pub type Macros = FxHashMap<Symbol, Entry>;

#[derive(Default)]
pub struct Entry {
    pub meaning: Option<Meaning>,
    pub is_expanding: bool,
}

#[derive(Clone)]
pub enum Meaning {
    Macro(Rc<Macro>),
    Query(Query),
}

pub struct Macro {
    pub id: DefinitionId,
    pub span: Span,
    /// Absent from an object-like macro.
    pub parameters: Option<Parameters>,
    pub body: Box<[Element]>,
}

#[derive(Default, PartialEq)]
pub struct Parameters {
    positions: FxHashMap<Symbol, u32>,
    /// Whether the last one takes all remaining arguments.
    pub is_variadic: bool,
}

impl Parameters {
    pub fn count(&self) -> usize {
        self.positions.len()
    }
}

/// One token of a replacement list.
#[derive(Clone, Copy)]
pub struct Element {
    pub token: Token,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Itself,
    Parameter(u32),
    /// `#`, which a parameter or a `__VA_OPT__` follows.
    Stringify,
    /// `##`, which has an operand on each side.
    Paste,
    /// `__VA_OPT__`, with the index of its closing parenthesis.
    Optional(u32),
}

impl Macro {
    fn is_same_as(&self, other: &Self) -> bool {
        let spelling = |element: &Element| (element.token.symbol, element.token.follows_space());
        self.parameters == other.parameters && self.body.iter().map(spelling).eq(other.body.iter().map(spelling))
    }
}

impl Preprocessor<'_> {
    #[inline]
    pub(super) fn entry(&mut self, name: Symbol) -> &mut Entry {
        if !self.macros.contains_key(&name) {
            let meaning = self.predefined_meaning(name);
            self.macros.insert(name, Entry { meaning, is_expanding: false });
        }
        self.macros.entry(name).or_default()
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        self.entry(name).meaning.is_some()
    }

    #[cold]
    fn predefined_meaning(&mut self, name: Symbol) -> Option<Meaning> {
        let name = self.session.symbols.text(name);
        if let Some(query) = Query::named(name) {
            return Some(Meaning::Query(query));
        }
        let line = format!("#define {name}{}", predefined::definition(name, self.session.language)?);
        let tokens = self.lexer_for("<built-in>", line.as_bytes(), Origin::Davit).rest_of_line(self.session);
        self.parse_macro(tokens[2], &tokens[3..]).ok().map(Meaning::Macro)
    }

    pub(super) fn define(&mut self, name: Token, rest: &[Token]) -> Result<()> {
        let new = self.parse_macro(name, rest)?;
        let old = self.macros.entry(name.symbol).or_default().meaning.replace(Meaning::Macro(new.clone()));
        // Programs define `M_PI` and its like for drivers that lack them, so replacing ours is no cause for a warning.
        if let Some(Meaning::Macro(old)) = old
            && !old.span.is_davits()
            && !old.is_same_as(&new)
        {
            self.warn(name.span, format!("'{}' macro redefined", self.text(&name)));
            self.session.diagnostics.note(old.span, "previous definition is here");
        }
        Ok(())
    }

    fn parse_macro(&mut self, name: Token, mut rest: &[Token]) -> Result<Rc<Macro>> {
        let parameters = match rest.first() {
            Some(open) if open.is_punct(Punct::LParen) && !open.follows_space() => Some(self.parameters(&mut rest)?),
            _ => None,
        };
        let mut body: Box<[_]> =
            rest.iter().map(|&token| Element { token, role: role(token, parameters.as_ref()) }).collect();
        if let Some(first) = body.first_mut() {
            first.token.flags &= !flag::SPACING;
        }
        if parameters.as_ref().is_some_and(|parameters| parameters.is_variadic) {
            self.mark_optionals(&mut body)?;
        }
        check_operators(&body)?;
        let spans = rest.iter().map(|token| token.span).collect();
        let id = self.session.sources.add_definition(Definition { name: name.symbol, spans });
        Ok(Rc::new(Macro { id, span: name.span, parameters, body }))
    }

    /// Takes the parameter list, with its parentheses, from the front of `tokens`.
    fn parameters(&self, tokens: &mut &[Token]) -> Result<Parameters> {
        let Some(close) = tokens.iter().position(|token| token.is_punct(Punct::RParen)) else {
            return fault(tokens[0].span, "missing ')' in macro parameter list");
        };
        let (list, span) = (&tokens[1..close], tokens[close].span);
        *tokens = &tokens[close + 1..];
        let mut parameters = Parameters::default();
        for item in list.split(|token| token.is_punct(Punct::Comma)).filter(|_| !list.is_empty()) {
            let span = item.first().map_or(span, |token| token.span);
            if parameters.is_variadic {
                return fault(span, "'...' must be the last macro parameter");
            }
            let is_name = |token: &Token| token.kind == TokenKind::Identifier;
            let name = match item {
                [name] if is_name(name) => name.symbol,
                [name, dots] if is_name(name) && dots.is_punct(Punct::Ellipsis) => name.symbol,
                [dots] if dots.is_punct(Punct::Ellipsis) => self.names.va_args,
                [name, other, ..] if is_name(name) => return fault(other.span, "expected ',' in macro parameter list"),
                _ => return fault(span, "expected a name in macro parameter list"),
            };
            parameters.is_variadic = item[item.len() - 1].is_punct(Punct::Ellipsis);
            if parameters.positions.insert(name, parameters.count() as u32).is_some() {
                return fault(span, format!("duplicate macro parameter name '{}'", self.text(&item[0])));
            }
        }
        Ok(parameters)
    }

    fn mark_optionals(&self, body: &mut [Element]) -> Result<()> {
        let mut last_close = 0;
        for index in 0..body.len() {
            let token = body[index].token;
            if token.symbol != self.names.va_opt {
                continue;
            } else if index < last_close {
                return fault(token.span, "__VA_OPT__ cannot be nested");
            }
            let Some(length) = parenthesised_length(body[index + 1..].iter().map(|element| element.token)) else {
                return fault(token.span, "__VA_OPT__ must be followed by tokens in parentheses");
            };
            last_close = index + length;
            body[index].role = Role::Optional(last_close as u32);
            check_operators(&body[index + 2..last_close])?;
        }
        Ok(())
    }
}

fn role(token: Token, parameters: Option<&Parameters>) -> Role {
    match (token.kind, parameters) {
        (TokenKind::Punct(Punct::HashHash), _) => Role::Paste,
        (TokenKind::Punct(Punct::Hash), Some(_)) => Role::Stringify,
        (TokenKind::Identifier, Some(parameters)) => {
            parameters.positions.get(&token.symbol).map_or(Role::Itself, |&position| Role::Parameter(position))
        }
        _ => Role::Itself,
    }
}

fn check_operators(body: &[Element]) -> Result<()> {
    if let Some(end) = [body.first(), body.last()].into_iter().flatten().find(|end| end.role == Role::Paste) {
        return fault(end.token.span, "'##' cannot appear at either end of a macro expansion");
    }
    for (index, element) in body.iter().enumerate().filter(|(_, element)| element.role == Role::Stringify) {
        if !matches!(body.get(index + 1).map(|next| next.role), Some(Role::Parameter(_) | Role::Optional(_))) {
            return fault(element.token.span, "'#' is not followed by a macro parameter");
        }
    }
    Ok(())
}

/// How many tokens there are from an opening parenthesis to its match, both included.
fn parenthesised_length(tokens: impl Iterator<Item = Token>) -> Option<usize> {
    let mut depth = 0;
    let mut tokens = tokens.map(|token| {
        depth += i32::from(token.is_punct(Punct::LParen)) - i32::from(token.is_punct(Punct::RParen));
        depth
    });
    tokens.position(|depth| depth <= 0).filter(|&close| close > 0).map(|close| close + 1)
}
