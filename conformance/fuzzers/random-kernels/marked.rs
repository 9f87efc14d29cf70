//! Source text in which the parts that a shrinker may replace are marked.

use std::fmt::Display;
use std::ops::Range;

const OPEN: char = '«';
const DIVIDE: char = '¦';
const CLOSE: char = '»';

/// Marks `text` as replaceable by `simplest`, or by any part of it that has the same `simplest`.
pub fn replaceable(simplest: impl Display, text: impl Display) -> String {
    format!("{OPEN}{simplest}{DIVIDE}{text}{CLOSE}")
}

pub fn removable(text: impl Display) -> String {
    replaceable("", text)
}

/// The text without its marks, indented by its braces.
pub fn plain(marked: &str) -> String {
    let pieces = marked.split(OPEN).map(|piece| piece.split_once(DIVIDE).map_or(piece, |(_, text)| text));
    let (text, mut depth) = (pieces.collect::<String>().replace(CLOSE, ""), 0);
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        indented
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(indent).collect()
}

struct Part<'a> {
    span: Range<usize>,
    simplest: &'a str,
}

/// Each part comes before those within it.
fn parts(marked: &str) -> Vec<Part<'_>> {
    let (mut parts, mut open) = (Vec::<Part>::new(), Vec::new());
    for (at, mark) in marked.match_indices([OPEN, CLOSE]) {
        let after = at + mark.len();
        if mark.starts_with(OPEN) {
            open.push(parts.len());
            parts.push(Part { span: at..after, simplest: marked[after..].split(DIVIDE).next().unwrap_or_default() });
        } else if let Some(index) = open.pop() {
            parts[index].span.end = after;
        }
    }
    parts
}

/// Each text that comes of simplifying the part numbered `index`, or nothing if there are not so many parts.
fn simplifications(marked: &str, index: usize) -> Option<Vec<String>> {
    let parts = parts(marked);
    let (Part { span, simplest }, later) = parts.get(index..)?.split_first()?;
    let (mut replacements, mut covered) = (vec![*simplest], span.start);
    for inner in later.iter().take_while(|inner| inner.span.start < span.end) {
        if inner.simplest == *simplest && inner.span.start >= covered {
            replacements.push(&marked[inner.span.clone()]);
            covered = inner.span.end;
        }
    }
    Some(replacements.into_iter().map(|new| [&marked[..span.start], new, &marked[span.end..]].concat()).collect())
}

/// Simplifies parts for as long as `fails` holds of the plain text.
pub fn shrink(mut marked: String, mut fails: impl FnMut(&str) -> bool) -> String {
    loop {
        let (length, mut index) = (marked.len(), 0);
        while let Some(candidates) = simplifications(&marked, index) {
            match candidates.into_iter().find(|candidate| fails(&plain(candidate))) {
                Some(simpler) => marked = simpler,
                None => index += 1,
            }
        }
        if marked.len() == length {
            return marked;
        }
    }
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let sum = replaceable("1", format!("{} + {}", replaceable("1", "x / y"), replaceable("1", "z")));
    let body = removable("first();\n") + &removable(format!("use({sum}, {});\n", replaceable("0", "i")));
    let marked = format!("f() {{\n{}}}\n", removable(format!("if (c) {{\n{body}}}\n")));
    assert_eq!(plain(&shrink(marked, |text| text.contains('/'))), "f() {\n    use(x / y, 0);\n}\n");
}
