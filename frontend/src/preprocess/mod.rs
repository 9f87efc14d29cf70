//! The C preprocessor, with Clang's extensions and its choices where the standard leaves one.

mod condition;
mod definition;
mod directive;
mod expand;
mod expression;
mod files;
mod include;
mod lexer;
mod pragma;
mod predefined;
mod queries;
mod splice;
pub mod stored;
mod substitute;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::rc::Rc;

use condition::Conditional;
use definition::Macros;
use expand::Expander;
use files::{FileId, Files};
use lexer::{Lexer, flag};
use pragma::Pragmas;
use splice::Spliced;

use crate::source::{Origin, Span};
use crate::symbol::Symbol;
use crate::token::{Punct, Token, TokenKind};
use crate::{Header, Options, Session, limits};

/// The name of the text that the host gave.
const PROGRAM_NAME: &str = "<source>";

pub fn program(session: &mut Session, source: &[u8], headers: &[Header], options: &Options) -> Vec<Token> {
    let mut preprocessor = Preprocessor::new(session, Files::new(headers, &options.include_paths));
    preprocessor.push_text(PROGRAM_NAME, source, Origin::User);
    preprocessor.push_text("<options>", options.prelude.as_bytes(), Origin::User);
    preprocessor.run()
}

/// Preprocesses text of the built-in library, which sees the predefined macros and `defines` but none of the user's.
pub fn library(
    session: &mut Session,
    name: &'static str,
    text: impl Into<Cow<'static, str>>,
    defines: &[(&str, &str)],
) -> Vec<Token> {
    let prelude: String = defines.iter().flat_map(|&(name, body)| ["#define ", name, " ", body, "\n"]).collect();
    let mut preprocessor = Preprocessor::new(session, Files::new(&[], &[]));
    preprocessor.push_text(name, text.into().as_bytes(), Origin::Davit);
    preprocessor.push_text(name, prelude.as_bytes(), Origin::Davit);
    preprocessor.run()
}

struct Preprocessor<'a> {
    session: &'a mut Session,
    files: Files<'a>,
    /// The innermost file is last.
    inputs: Vec<Input>,
    macros: Macros,
    expander: Expander,
    pragmas: Pragmas,
    output: Vec<Token>,
    names: Names,
    bytes_read: usize,
    includes: usize,
}

/// A file that is being read.
struct Input {
    lexer: Lexer,
    /// Set when it was included.
    file: Option<FileId>,
    conditionals: Vec<Conditional>,
    /// Whether any token or directive has been read from it.
    is_begun: bool,
}

/// The identifiers that are looked for among ordinary tokens.
struct Names {
    defined: Symbol,
    pragma: Symbol,
    va_args: Symbol,
    va_opt: Symbol,
}

/// An error that abandons the directive or macro call at hand.
struct Fault(Span, String);

type Result<T> = std::result::Result<T, Fault>;

fn fault<T>(span: Span, text: impl Into<String>) -> Result<T> {
    Err(Fault(span, text.into()))
}

impl Token {
    fn is_punct(&self, punct: Punct) -> bool {
        self.kind == TokenKind::Punct(punct)
    }

    fn follows_space(&self) -> bool {
        self.flags & flag::AFTER_SPACE != 0
    }
}

impl<'a> Preprocessor<'a> {
    fn new(session: &'a mut Session, files: Files<'a>) -> Self {
        let [defined, pragma, va_args, va_opt] =
            ["defined", "_Pragma", "__VA_ARGS__", "__VA_OPT__"].map(|name| session.symbols.intern(name));
        Self {
            session,
            files,
            inputs: Vec::new(),
            macros: Macros::default(),
            expander: Expander::default(),
            pragmas: Pragmas::default(),
            output: Vec::new(),
            names: Names { defined, pragma, va_args, va_opt },
            bytes_read: 0,
            includes: 0,
        }
    }

    fn run(mut self) -> Vec<Token> {
        while let Some(token) = self.next_expanded() {
            if token.symbol == self.names.pragma {
                let result = self.pragma_operator(token);
                self.report(result);
            } else {
                self.emit(token);
            }
        }
        // The unit gives up the permission as a whole, and is stored without it.
        if self.pragmas.keeps_float_order {
            (self.session.language.unsafe_math, self.session.language.fast_relaxed_math) = (false, false);
        }
        self.output
    }

    fn emit(&mut self, token: Token) {
        if self.output.len() == limits::TOKENS {
            return self.stop(token.span, format!("the program has more than {} tokens", limits::TOKENS));
        }
        self.output.push(token);
    }

    /// The next token of the files, once the directives before it have been carried out.
    fn next_from_file(&mut self) -> Option<Token> {
        while !self.session.diagnostics.should_stop() {
            let input = self.inputs.last_mut()?;
            let is_first = !std::mem::replace(&mut input.is_begun, true);
            match input.lexer.next(self.session) {
                Some(token) if token.is_punct(Punct::Hash) && token.flags & flag::STARTS_LINE != 0 => {
                    self.directive(is_first);
                }
                Some(token) => return Some(token),
                None => {
                    for conditional in self.inputs.pop()?.conditionals {
                        self.session.diagnostics.error(conditional.span, "unterminated conditional directive");
                    }
                }
            }
        }
        None
    }

    fn push_text(&mut self, name: &str, text: &[u8], origin: Origin) {
        if !text.is_empty() && self.count_bytes(text.len(), Span::NONE) {
            let lexer = self.lexer_for(name, text, origin);
            self.push_input(lexer, None);
        }
    }

    fn lexer_for(&mut self, name: &str, text: &[u8], origin: Origin) -> Lexer {
        let text = files::without_mark(text);
        Lexer::new(Spliced::new(&text), self.session.sources.add_file(Rc::from(name), text, origin, Span::NONE))
    }

    fn push_input(&mut self, lexer: Lexer, file: Option<FileId>) {
        self.inputs.push(Input { lexer, file, conditionals: Vec::new(), is_begun: false });
    }

    /// Whether the limit allows this much more text to be read.
    fn count_bytes(&mut self, bytes: usize, span: Span) -> bool {
        self.bytes_read += bytes + 1;
        if self.bytes_read > limits::SOURCE_BYTES {
            self.stop(span, format!("the source is larger than {} MiB", limits::SOURCE_BYTES >> 20));
        }
        self.bytes_read <= limits::SOURCE_BYTES
    }

    /// The file whose directive is being carried out.
    fn input(&mut self) -> (&mut Input, &mut Session) {
        (self.inputs.last_mut().expect("a directive is in a file"), self.session)
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        let (input, session) = self.input();
        input.lexer.rest_of_line(session)
    }

    fn text(&self, token: &Token) -> &str {
        self.session.symbols.text(token.symbol)
    }

    /// The tokens' text, with one space wherever there was any between them.
    fn spell(&self, tokens: &[Token]) -> String {
        let spaced = |(index, token): (usize, &Token)| {
            [if index > 0 && token.follows_space() { " " } else { "" }, self.text(token)]
        };
        tokens.iter().enumerate().flat_map(spaced).collect()
    }

    fn new_token(&mut self, kind: TokenKind, text: &str, like: &Token) -> Token {
        Token { kind, symbol: self.session.symbols.intern(text), span: like.span, flags: like.flags & flag::SPACING }
    }

    fn report<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|Fault(span, text)| self.session.diagnostics.error(span, text)).ok()
    }

    fn warn(&mut self, span: Span, text: impl Into<String>) {
        self.session.diagnostics.warning(span, text);
    }

    #[cold]
    fn stop(&mut self, span: Span, text: String) {
        self.session.diagnostics.fatal(span, text);
    }
}
