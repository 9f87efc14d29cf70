//! Where each token came from: files, `#line` marks and macro expansions.

use std::cell::OnceCell;
use std::iter::repeat_n;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::symbol::Symbol;

/// `#line` can put a line at any number.
const MAX_LISTED_LINES: usize = 1 << 21;

/// The place of one token. Every byte of every file read has a number, and so has every token of every expansion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span(u32);

impl Span {
    pub const NONE: Self = Self(0);
    /// Set in the place of a token that a macro made.
    const EXPANDED: u32 = 1 << 31;
    /// Set when the token, or the outermost macro call that made it, is in text of [`Origin::Davit`].
    const DAVIT: u32 = 1 << 30;

    pub fn is_davits(self) -> bool {
        self.0 & Self::DAVIT != 0
    }

    fn number(self) -> u32 {
        self.0 & !(Self::EXPANDED | Self::DAVIT)
    }

    /// The place `count` bytes further on in a file, or `count` tokens further on in an expansion.
    pub fn advanced(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }
}

/// Who wrote a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    User,
    /// The user, as a program binary keeps it: preprocessed, among directives of Davit's own.
    Stored,
    /// The built-in library or a predefined macro, whose warnings the user can do nothing about.
    Davit,
}

/// One reading of a file.
pub struct File {
    pub name: Rc<str>,
    pub text: Rc<[u8]>,
    /// The `#include` that read it.
    pub included_at: Span,
    pub start: Span,
    origin: Origin,
    line_starts: OnceCell<Vec<u32>>,
    marks: Vec<LineMark>,
}

/// From the line that starts at `offset`, the file goes by another name and numbering.
struct LineMark {
    offset: u32,
    name: Rc<str>,
    line: u32,
}

/// A place in a file, as the user should be told it.
pub struct Position<'a> {
    pub file: &'a File,
    pub name: &'a Rc<str>,
    pub line: u32,
    /// The bytes of the file that make up the line, its end included.
    pub line_range: std::ops::Range<usize>,
    pub offset: usize,
}

/// What an expansion needs to remember of its macro.
pub struct Definition {
    pub name: Symbol,
    /// The place of each token of the replacement list.
    pub spans: Box<[Span]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DefinitionId(u32);

struct Expansion {
    start: Span,
    definition: DefinitionId,
    call: Span,
    /// The outermost call that led here, which is in a file.
    root: Span,
}

/// One step from a token of an expansion towards the text that caused it.
pub struct ExpansionStep {
    pub name: Symbol,
    pub spelt_at: Span,
    pub call: Span,
}

#[derive(Default)]
pub struct SourceMap {
    files: Vec<File>,
    definitions: Vec<Definition>,
    expansions: Vec<Expansion>,
    file_spans: u32,
    expanded_spans: u32,
}

impl SourceMap {
    /// Returns the place of the file's first byte. The limits keep all places within 30 bits.
    pub fn add_file(&mut self, name: Rc<str>, text: Rc<[u8]>, origin: Origin, included_at: Span) -> Span {
        let start = Span((self.file_spans + 1) | if origin == Origin::Davit { Span::DAVIT } else { 0 });
        self.file_spans += text.len() as u32 + 1;
        self.files.push(File {
            name,
            text,
            included_at,
            start,
            origin,
            line_starts: OnceCell::new(),
            marks: Vec::new(),
        });
        start
    }

    /// Renames and renumbers a file from the line that starts at `from`.
    pub fn mark_line(&mut self, from: Span, name: Rc<str>, line: u32) {
        let index = self.file_index(from);
        let file = &mut self.files[index];
        file.marks.push(LineMark { offset: from.0 - file.start.0, name, line });
    }

    pub fn add_definition(&mut self, definition: Definition) -> DefinitionId {
        self.definitions.push(definition);
        DefinitionId(self.definitions.len() as u32 - 1)
    }

    /// Returns the place of the expansion's first token.
    pub fn add_expansion(&mut self, definition: DefinitionId, call: Span) -> Span {
        let start = Span(Span::EXPANDED | (call.0 & Span::DAVIT) | self.expanded_spans);
        let length = self.definitions[definition.0 as usize].spans.len() as u32;
        if length > 0 {
            self.expanded_spans += length;
            self.expansions.push(Expansion { start, definition, call, root: self.root(call) });
        }
        start
    }

    pub fn expansion_step(&self, span: Span) -> Option<ExpansionStep> {
        let expansion = self.expansion(span)?;
        let definition = &self.definitions[expansion.definition.0 as usize];
        let spelt_at = definition.spans[(span.0 - expansion.start.0) as usize];
        Some(ExpansionStep { name: definition.name, spelt_at, call: expansion.call })
    }

    /// The place in a file of the token, or of the outermost macro call that made it.
    pub fn root(&self, span: Span) -> Span {
        self.expansion(span).map_or(span, |expansion| expansion.root)
    }

    pub fn position(&self, span: Span) -> Option<Position<'_>> {
        let span = Some(self.root(span)).filter(|&span| span != Span::NONE)?;
        let file = &self.files[self.file_index(span)];
        Some(file.position(span.0 - file.start.0))
    }

    /// The text that goes by each name, with every line at its number, as far as a limit on their size allows.
    pub fn listings(&self) -> FxHashMap<&str, Vec<u8>> {
        let (mut lines, mut room) = (FxHashMap::<&str, Vec<&[u8]>>::default(), MAX_LISTED_LINES);
        for file in self.files.iter().filter(|file| file.origin != Origin::Davit) {
            let is_listed = |&start: &u32| file.origin == Origin::User || file.text.get(start as usize) != Some(&b'#');
            for start in line_starts(&file.text).into_iter().filter(is_listed) {
                let Position { name, line, line_range, .. } = file.position(start);
                let (listed, text) = (lines.entry(name).or_default(), file.text[line_range].trim_ascii_end());
                let Some(left) = room.checked_sub((line as usize).saturating_sub(listed.len())) else { continue };
                listed.resize(listed.len().max(line as usize), &[]);
                room = left;
                // The last to claim a number has it, unless that is only a directive.
                let place = listed.get_mut((line as usize).wrapping_sub(1));
                place
                    .filter(|old| old.is_empty() || !text.is_empty() && text[0] != b'#')
                    .into_iter()
                    .for_each(|it| *it = text);
            }
        }
        lines.into_iter().map(|(name, lines)| (name, lines.join(&b'\n'))).collect()
    }

    fn expansion(&self, span: Span) -> Option<&Expansion> {
        let begun = |expansion: &Expansion| expansion.start.number() <= span.number();
        (span.0 & Span::EXPANDED != 0).then(|| &self.expansions[self.expansions.partition_point(begun) - 1])
    }

    fn file_index(&self, span: Span) -> usize {
        self.files.partition_point(|file| file.start.number() <= span.number()) - 1
    }
}

impl Position<'_> {
    /// In bytes, from 1.
    pub fn column(&self) -> usize {
        self.offset - self.line_range.start + 1
    }

    /// The line, with a question mark for each byte that is not printable text, so that columns still count.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for chunk in self.file.text[self.line_range.clone()].trim_ascii_end().utf8_chunks() {
            for c in chunk.valid().chars() {
                let is_printable = c == '\t' || !c.is_control();
                text.extend(if is_printable { repeat_n(c, 1) } else { repeat_n('?', c.len_utf8()) });
            }
            text.extend(repeat_n('?', chunk.invalid().len()));
        }
        text
    }
}

impl File {
    fn position(&self, offset: u32) -> Position<'_> {
        let starts = self.line_starts.get_or_init(|| line_starts(&self.text));
        let line_index = |offset| starts.partition_point(|&start| start <= offset) - 1;
        let index = line_index(offset);
        let (name, line) = match self.marks[..self.marks.partition_point(|mark| mark.offset <= offset)].last() {
            Some(mark) => (&mark.name, mark.line.wrapping_add((index - line_index(mark.offset)) as u32)),
            None => (&self.name, index as u32 + 1),
        };
        let line_range = starts[index] as usize..starts.get(index + 1).map_or(self.text.len(), |&end| end as usize);
        Position { file: self, name, line, line_range, offset: offset as usize }
    }
}

fn line_starts(text: &[u8]) -> Vec<u32> {
    let ends_line =
        |index: usize| text[index] == b'\n' || (text[index] == b'\r' && text.get(index + 1) != Some(&b'\n'));
    std::iter::once(0).chain((0..text.len()).filter(|&index| ends_line(index)).map(|index| index as u32 + 1)).collect()
}
