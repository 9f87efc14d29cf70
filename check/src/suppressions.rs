//! Faults that a user has chosen not to hear of. A line of their file is a kind, a kernel and a place.

use std::path::Path;

use davit_ir::annotations::Position;

use crate::fault::KINDS;

#[derive(Default)]
pub struct Suppressions(Vec<[String; 3]>);

/// A `*` in the pattern stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inside.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

impl Suppressions {
    /// The error names the file, and the line if there is one to blame.
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let rules = rules.map(|(line, number)| rule(line).map_err(|why| format!("{}:{number}: {why}", path.display())));
        rules.collect::<Result<_, _>>().map(Self)
    }

    /// A race has two places, of which either will do.
    pub(crate) fn cover(&self, kind: &str, kernel: &str, place: Option<&Position>) -> bool {
        let spellings = |Position { file, line, column, .. }: &Position| {
            let names = [file, file.rsplit(['/', '\\']).next().unwrap_or(file)];
            names.map(|name| [name.into(), format!("{name}:{line}"), format!("{name}:{line}:{column}")]).concat()
        };
        self.0.iter().filter(|rule| matches(&rule[0], kind) && matches(&rule[1], kernel)).any(|[.., pattern]| {
            pattern == "*" || place.into_iter().flat_map(spellings).any(|spelling| matches(pattern, &spelling))
        })
    }
}

/// The place may have spaces in it, or be left out.
fn rule(line: &str) -> Result<[String; 3], String> {
    fn word(text: &str) -> (&str, &str) {
        text.split_once(char::is_whitespace).map_or((text, "*"), |(word, rest)| (word, rest.trim_start()))
    }
    let (kind, rest) = word(line);
    if !KINDS.iter().any(|known| matches(kind, known)) {
        return Err(format!("'{kind}' is no kind of fault. The kinds are {}", KINDS.join(", ")));
    }
    Ok([kind, word(rest).0, word(rest).1].map(Into::into))
}
