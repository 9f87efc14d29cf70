//! A preprocessed program as text, which program binaries hold. Every later release must read every version.
//!
//! Version 1:
//!
//! ```text
//! #davit 1 -cl-std=CL1.2 -cl-mad-enable     the version, then the options that affect the language
//! #12 lib/util.h                            the next line's number, and its file when that changes
//! #contract_off OFF                         a pragma and its operand
//!  int x = 1 ;                              tokens, each after a space
//! ```
//!
//! Version 2 is for checked mode. After the tokens, it quotes the line that each run of them came from:
//!
//! ```text
//! #12 lib/util.h                            the line's number, and its file when that changes
//! #from 1,5,7,9,12 int x = ONE;             the column of each token in turn, then the line
//! ```
//!
//! Later versions have the same forms: an odd one that of 1, and an even one that of 2. They differ in the language
//! that their tokens are in. Versions 5 and 6 are the ones written, and [`migration`] reads the others.

use std::fmt::Write;
use std::rc::Rc;

use super::PROGRAM_NAME;
use super::lexer::{Lexer, flag};
use super::splice::Spliced;
use crate::source::{Origin, Position, Span};
use crate::token::{Pragma, Punct, Token, TokenKind};
use crate::{Detail, OptionSet, Options, Session, limits, migration};

const HEADING: &str = "#davit ";

/// Without and with quotations.
const VERSIONS: [u8; 2] = [5, 6];

/// Characters of a file's name that are kept. `#line` can give any name, and it may be written once for each token.
const NAME_CHARS: usize = 256;

const PRAGMAS: [(&str, Pragma); 8] = [
    ("contract_on", Pragma::ContractOn),
    ("contract_off", Pragma::ContractOff),
    ("contract_default", Pragma::ContractDefault),
    ("enable", Pragma::EnableExtension),
    ("disable", Pragma::DisableExtension),
    ("pack", Pragma::Pack),
    ("weak", Pragma::Weak),
    ("redefine_extname", Pragma::Rename),
];

/// `None` if the text would pass its limit.
pub fn write(session: &Session, tokens: &[Token]) -> Option<String> {
    let mut text = String::with_capacity(tokens.len() * 4 + 64);
    let quotes = session.detail == Detail::Annotated;
    _ = write!(text, "{HEADING}{} {}", VERSIONS[usize::from(quotes)], session.language.to_options());
    // The file and line that a new line of the text would be read as.
    let mut expected: (Option<&Rc<str>>, u32) = (None, 0);
    let mut needs_line = true;
    for token in tokens {
        let pragma = PRAGMAS.iter().find(|(_, pragma)| token.kind == TokenKind::Pragma(*pragma));
        if (needs_line || token.flags & flag::STARTS_LINE != 0)
            && let Some(position) = session.sources.position(token.span)
        {
            if !expected.0.is_some_and(|name| Rc::ptr_eq(name, position.name)) {
                write_file_and_line(&mut text, &position);
            } else if position.line != expected.1 {
                _ = write!(text, "\n#{}", position.line);
            }
            text.push('\n');
            expected = (Some(position.name), position.line.wrapping_add(1));
        }
        if let Some((name, _)) = pragma {
            text.extend(["#", name]);
        }
        text.push(' ');
        text += session.symbols.text(token.symbol);
        // An unclosed quote would swallow whatever followed it on the line.
        needs_line = pragma.is_some() || token.kind == TokenKind::Other;
        if text.len() >= limits::STORED_BYTES {
            return None;
        }
    }
    if quotes {
        write_quotations(&mut text, session, tokens)?;
    }
    Some(text + "\n")
}

fn write_file_and_line(text: &mut String, position: &Position) {
    _ = write!(text, "\n#{} ", position.line);
    text.extend(position.name.chars().take(NAME_CHARS).map(|c| if c.is_control() { '?' } else { c }));
}

fn write_quotations(text: &mut String, session: &Session, tokens: &[Token]) -> Option<()> {
    let position = |token: &Token| session.sources.position(token.span);
    let line_start = |token: &Token| position(token).map(|at| at.file.start.advanced(at.line_range.start));
    let mut name = None;
    for run in tokens.chunk_by(|a, b| line_start(a) == line_start(b)) {
        let first = position(&run[0]);
        match &first {
            Some(first) if name.replace(first.name) != Some(first.name) => write_file_and_line(text, first),
            _ => _ = write!(text, "\n#{}", first.as_ref().map_or(0, |first| first.line)),
        }
        let columns: Vec<_> = run.iter().map(|token| position(token).map_or(1, |at| at.column()).to_string()).collect();
        _ = write!(text, "\n#from {} {}", columns.join(","), first.map(|first| first.text()).unwrap_or_default());
        if text.len() >= limits::STORED_BYTES {
            return None;
        }
    }
    Some(())
}

/// `None` if the text is not a stored program of a version that this release knows.
pub fn options(stored: &str) -> Option<Options> {
    let heading = stored.strip_prefix(HEADING)?.lines().next().filter(|_| stored.len() <= limits::STORED_BYTES)?;
    let (version, words) = heading.split_once(' ')?;
    let version = version.parse().ok().filter(|version| (1..=VERSIONS[1]).contains(version))?;
    let mut options = Options::parse(&format!("{words} -w"), OptionSet::Build).ok()?;
    migration::set_language(&mut options.language, version);
    Some(options)
}

pub fn read(session: &mut Session, stored: &str) -> Vec<Token> {
    let text: Rc<[u8]> = stored.as_bytes().into();
    let mut name = Rc::from(PROGRAM_NAME);
    let start = session.sources.add_file(Rc::clone(&name), text.clone(), Origin::Stored, Span::NONE);
    let mut lexer = Lexer::new(Spliced::unchanged(text), start);
    let mut tokens = Vec::new();
    let (mut line_number, mut quoted) = (0, 0);
    lexer.skip_line(session);
    while let Some(token) = lexer.next(session) {
        let is_in_first_column =
            || session.sources.position(token.span).is_some_and(|at| at.offset == at.line_range.start);
        if !token.is_punct(Punct::Hash) || !is_in_first_column() {
            tokens.push(token);
            continue;
        }
        let line = lexer.take_line();
        let (word, operand) = line.split_once(' ').unwrap_or((&line, ""));
        if let Some(&(_, pragma)) = PRAGMAS.iter().find(|(name, _)| *name == word) {
            tokens.push(Token { kind: TokenKind::Pragma(pragma), symbol: session.symbols.intern(operand), ..token });
        } else if let (Ok(number), Some(())) = (word.parse(), lexer.pass_newline()) {
            name = if operand.is_empty() { name } else { operand.into() };
            session.sources.mark_line(lexer.span(), name.clone(), number);
            line_number = number;
        } else if word == "from"
            && let Some(count) = read_quotation(session, (&name, line_number), operand, &mut tokens[quoted..])
        {
            quoted += count;
        } else {
            session.diagnostics.fatal(token.span, "the stored program is damaged");
        }
    }
    tokens
}

/// Moves the first few tokens to the quoted line, and says how many.
fn read_quotation(session: &mut Session, at: (&Rc<str>, u32), operand: &str, tokens: &mut [Token]) -> Option<usize> {
    let (columns, line) = operand.split_once(' ').unwrap_or((operand, ""));
    let start = session.sources.add_file(at.0.clone(), line.as_bytes().into(), Origin::User, Span::NONE);
    session.sources.mark_line(start, at.0.clone(), at.1);
    columns.split(',').try_fold(0, |count, column| {
        tokens.get_mut(count)?.span = start.advanced(column.parse::<usize>().ok()?.checked_sub(1)?.min(line.len()));
        Some(count + 1)
    })
}
