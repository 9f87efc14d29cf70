//! Turns spans into the IR's source positions.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use davit_ir::{FileId, ScopeId, SourcePosition};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::source::{SourceMap, Span};

pub struct Positions<'s> {
    sources: &'s SourceMap,
    pub files: PrimaryMap<FileId, String>,
    /// The function's or its block's, if it has one.
    pub scope: Option<ScopeId>,
    by_name: FxHashMap<&'s str, FileId>,
    /// Nearly every span is in the same file as the one before.
    last_file: Option<(&'s Rc<str>, FileId)>,
    /// An expression's conversions share its span.
    last: (Span, SourcePosition),
}

impl<'s> Positions<'s> {
    pub fn new(sources: &'s SourceMap) -> Self {
        Self {
            sources,
            files: PrimaryMap::new(),
            scope: None,
            by_name: FxHashMap::default(),
            last_file: None,
            last: Default::default(),
        }
    }

    /// The library's text has none. What a macro made is at the macro's call.
    pub fn of(&mut self, span: Span) -> SourcePosition {
        if span != self.last.0 {
            self.last = (span, self.find(span));
        }
        SourcePosition { scope: self.scope.into(), ..self.last.1 }
    }

    fn find(&mut self, span: Span) -> SourcePosition {
        if span.is_davits() {
            return SourcePosition::default();
        }
        let Some(at) = self.sources.position(span) else { return SourcePosition::default() };
        let file = match self.last_file {
            Some((name, file)) if Rc::ptr_eq(name, at.name) => file,
            _ => *self.by_name.entry(at.name).or_insert_with(|| self.files.push(at.name.to_string())),
        };
        self.last_file = Some((at.name, file));
        SourcePosition { file, line: at.line, column: at.column() as u32, scope: None.into() }
    }
}

impl Lowerer<'_, '_, '_> {
    /// Gives a span's position to what `lower` emits.
    pub(super) fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.cursor.function.enter_position(self.positions.of(span));
        let result = lower(self);
        self.cursor.function.leave_position(outer);
        result
    }
}
