//! The macros whose value is worked out at each use, such as `__LINE__` and `__has_include`.

use super::substitute::push_escaped;
use super::{Preprocessor, Result, fault};
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Query {
    File,
    FileName,
    Line,
    /// `__builtin_LINE()` and its like. A stored program keeps no columns, so these cannot wait for semantic analysis.
    Location(Location),
    Counter,
    IncludeLevel,
    HasInclude,
    HasIncludeNext,
    HasBuiltin,
    HasAttribute,
    HasFeature,
    /// About a kind of thing of which Davit has none.
    HasNothing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    File,
    FileName,
    Line,
    Column,
}

impl Location {
    fn named(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("__builtin_")? {
            "FILE" => Self::File,
            "FILE_NAME" => Self::FileName,
            "LINE" => Self::Line,
            "COLUMN" => Self::Column,
            _ => return None,
        })
    }
}

const QUERIES: &[(&str, Query)] = &[
    ("__FILE__", Query::File),
    ("__FILE_NAME__", Query::FileName),
    ("__LINE__", Query::Line),
    ("__COUNTER__", Query::Counter),
    ("__INCLUDE_LEVEL__", Query::IncludeLevel),
    ("__has_include", Query::HasInclude),
    ("__has_include_next", Query::HasIncludeNext),
    ("__has_builtin", Query::HasBuiltin),
    ("__has_attribute", Query::HasAttribute),
    ("__has_feature", Query::HasFeature),
    ("__has_extension", Query::HasFeature),
    ("__has_c_attribute", Query::HasNothing),
    ("__has_declspec_attribute", Query::HasNothing),
    ("__has_warning", Query::HasNothing),
];

const FEATURES: &[&str] = &[
    "attribute_ext_vector_type",
    "attribute_overloadable",
    "c_alignas",
    "c_alignof",
    "c_generic_selections",
    "c_static_assert",
];

impl Query {
    pub fn named(name: &str) -> Option<Self> {
        let query = QUERIES.iter().find(|(known, _)| *known == name).map(|&(_, query)| query);
        query.or_else(|| Location::named(name).map(Self::Location))
    }
}

impl Preprocessor<'_> {
    pub(super) fn answer(&mut self, query: Query, name: Token) -> Result<Token> {
        let number = match query {
            Query::File | Query::FileName => return Ok(self.file_name(query, name)),
            Query::Line => self.session.sources.position(name.span).map_or(0, |position| position.line),
            Query::Location(location) => return self.location(location, name),
            Query::Counter => {
                self.count_pasted(0, name.span);
                self.expander.counter += 1;
                self.expander.counter - 1
            }
            Query::IncludeLevel => self.inputs.iter().filter(|input| input.file.is_some()).count() as u32,
            _ => self.has(query, name)?.into(),
        };
        Ok(self.new_token(TokenKind::Number, &number.to_string(), &name))
    }

    fn location(&mut self, location: Location, name: Token) -> Result<Token> {
        if !self.collect_arguments(name, 1)?.tokens.is_empty() {
            return fault(name.span, format!("'{}' takes no arguments", self.text(&name)));
        }
        let number = match (location, self.session.sources.position(name.span)) {
            (Location::File, _) => return Ok(self.file_name(Query::File, name)),
            (Location::FileName, _) => return Ok(self.file_name(Query::FileName, name)),
            (Location::Line, position) => position.map_or(0, |position| position.line as usize),
            (Location::Column, position) => position.map_or(0, |position| position.column()),
        };
        Ok(self.new_token(TokenKind::Number, &format!("{number}u"), &name))
    }

    fn file_name(&mut self, query: Query, name: Token) -> Token {
        let path = self.session.sources.position(name.span).map_or("", |position| position.name);
        let mut literal = String::from('"');
        push_escaped(&mut literal, if query == Query::File { path } else { path.rsplit('/').next().unwrap_or(path) });
        literal.push('"');
        self.count_pasted(literal.len(), name.span);
        self.new_token(TokenKind::String, &literal, &name)
    }

    fn has(&mut self, query: Query, name: Token) -> Result<bool> {
        let operand = self.collect_arguments(name, 1)?.tokens;
        self.count_expanded(operand.len(), name.span);
        if matches!(query, Query::HasInclude | Query::HasIncludeNext) {
            let header = self.computed_name(&operand, name.span)?;
            return Ok(
                self.count_include(name.span) && self.find_header(&header, query == Query::HasIncludeNext).is_some()
            );
        }
        let word = match operand[..] {
            _ if query == Query::HasNothing => return Ok(false),
            [word] if word.kind == TokenKind::Identifier => self.text(&word),
            _ => return fault(name.span, format!("'{}' takes one identifier", self.text(&name))),
        };
        let bare = word.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).unwrap_or(word);
        Ok(match query {
            Query::HasBuiltin => (self.session.is_builtin)(word) || Location::named(word).is_some(),
            Query::HasAttribute => (self.session.is_attribute)(word),
            _ => FEATURES.contains(&bare),
        })
    }
}
