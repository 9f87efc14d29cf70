//! Reads the tables that `indexer.rs` wrote.

use std::ops::Range;

use davit_ir::{ImageAccess, ImageKind, Space};

use super::template::{Header, record};
use super::{Base, Body, Builtin, Element, Intrinsic, Ty, lanes};

// `NAMES` is sorted, and has each one's range in `TEXT` and its range of records. `ENTRIES` has ranges in `TEXT`.
include!(concat!(env!("OUT_DIR"), "/library.rs"));
static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/library.txt"));
static RECORDS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.bin"));

fn text(start: u32, end: u32) -> &'static str {
    &TEXT[start as usize..end as usize]
}

pub(super) fn find(name: &str) -> Option<Builtin> {
    let name = NAMES.binary_search_by_key(&name, |&[start, end, ..]| text(start, end)).ok()?;
    let [.., first, last] = NAMES[name];
    let record = Overload { name: name as u32, record: first };
    Some(match record.column(record::KIND) {
        record::DECLARATION => Builtin::Declaration(record.definition()),
        _ => Builtin::Function(Overloads { name: record.name, records: first..last }),
    })
}

#[cfg(test)]
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|&[start, end, ..]| text(start, end))
}

#[derive(Clone, Debug)]
pub struct Overloads {
    name: u32,
    records: Range<u32>,
}

impl Iterator for Overloads {
    type Item = Overload;

    fn next(&mut self) -> Option<Overload> {
        self.records.next().map(|record| Overload { name: self.name, record })
    }
}

/// One signature of one function. It is cheap to copy, and a key for what has been compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Overload {
    name: u32,
    record: u32,
}

impl Overload {
    pub fn name(self) -> &'static str {
        let [start, end, ..] = NAMES[self.name as usize];
        text(start, end)
    }

    pub fn result(self) -> Ty {
        self.ty(record::RESULT)
    }

    pub fn params(self) -> impl ExactSizeIterator<Item = Ty> + Clone {
        (0..usize::from(self.column(record::ARITY))).map(move |param| self.ty(record::RESULT + 1 + param))
    }

    pub fn body(self) -> Body {
        match self.column(record::KIND) {
            record::FUNCTION => Body::Source(self.definition()),
            record::LANE_BY_LANE => Body::Source(lanes::definition(self)),
            kind => {
                debug_assert_eq!(kind, record::ALIAS);
                let definition = self.definition();
                let name = definition.rsplit('=').next().unwrap_or_default().trim().trim_end_matches(';');
                Body::Intrinsic(Intrinsic::named(name).expect("an alias names an intrinsic"))
            }
        }
    }

    fn column(self, column: usize) -> u16 {
        u16::from_le_bytes(RECORDS.as_chunks().0[self.record as usize * record::COLUMNS + column])
    }

    fn ty(self, column: usize) -> Ty {
        TYPES[usize::from(self.column(column))]
    }

    fn definition(self) -> String {
        let [start, end] = ENTRIES[usize::from(self.column(record::ENTRY))];
        let (header, definition) = text(start, end).split_once('\n').expect("an entry starts with its header");
        let bindings = Header::parse(header).instance(self.column(record::INSTANCE).into());
        bindings.expect("the index has only instances that exist").substitute(definition)
    }
}
