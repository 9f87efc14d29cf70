//! Expected tokens are the C standard's, or where it is silent, Clang's.

mod conditions;
mod files;
mod limits;
mod log;
mod macros;
mod stored;
mod text;

use crate::token::Token;
use crate::{Header, OptionSet, Options, Session};

struct Run {
    session: Session,
    tokens: Vec<Token>,
}

impl Run {
    fn new(source: impl AsRef<[u8]>, headers: &[(&str, &str)], options: &str) -> Self {
        let options = Options::parse(options, OptionSet::Compile).unwrap();
        let headers: Vec<_> = headers.iter().map(|&(name, text)| Header { name, source: text.as_bytes() }).collect();
        let mut session = Session::new(&options);
        let tokens = super::program(&mut session, source.as_ref(), &headers, &options);
        Self { session, tokens }
    }

    fn log(&self) -> String {
        self.session.diagnostics.render(&self.session.sources, &self.session.symbols)
    }

    /// The tokens with a space between each two, from a run that had nothing to report.
    #[track_caller]
    fn text(&self) -> String {
        assert_eq!(self.log(), "");
        self.tokens.iter().map(|token| self.session.symbols.text(token.symbol)).collect::<Vec<_>>().join(" ")
    }
}

#[track_caller]
fn expand(source: impl AsRef<[u8]>) -> String {
    Run::new(source, &[], "").text()
}

/// `expected` may be spaced in any way that gives the same tokens.
#[track_caller]
fn assert_expands(source: &str, expected: &str) {
    assert_eq!(expand(source), expand(expected), "{source}");
}

#[track_caller]
fn assert_fails(source: &str, message: &str) {
    let run = Run::new(source, &[], "");
    assert!(run.session.diagnostics.has_errors() && run.log().contains(message), "{message:?} in {}", run.log());
}
