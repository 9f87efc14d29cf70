//! What names mean.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::tree::{Label, Place};
use super::types::{Element, Qualified, Record};
use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Clone, Copy)]
pub enum Binding<'t> {
    Typedef(Qualified<'t>),
    Object(&'t Place<'t>),
    Enumerator(Element, i128),
    /// The program's functions of this name.
    Function,
    /// Its declaration had an error, so its uses report nothing more.
    Invalid,
}

#[derive(Clone, Copy)]
pub enum Tag<'t> {
    Record(&'t Record<'t>),
    Enum(Element),
    /// An enumeration of which only the underlying type has been given.
    OpaqueEnum(Element),
}

#[derive(Default)]
pub struct Scopes<'t> {
    pub names: Namespace<Symbol, Binding<'t>>,
    pub tags: Namespace<Symbol, Tag<'t>>,
    /// Those that `__label__` declares.
    pub labels: Namespace<Symbol, Label>,
}

impl Scopes<'_> {
    pub fn enter(&mut self) {
        self.names.enter();
        self.tags.enter();
        self.labels.enter();
    }

    pub fn leave(&mut self) {
        self.names.leave();
        self.tags.leave();
        self.labels.leave();
    }

    pub fn is_file_scope(&self) -> bool {
        self.names.starts.is_empty()
    }
}

#[derive(Clone, Copy)]
struct Entry<V> {
    meaning: V,
    span: Span,
    depth: usize,
}

pub struct Namespace<K, V> {
    visible: FxHashMap<K, Entry<V>>,
    /// Each binding in a block, with the one that it hides.
    undo: Vec<(K, Option<Entry<V>>)>,
    starts: Vec<usize>,
}

impl<K, V> Default for Namespace<K, V> {
    fn default() -> Self {
        Self { visible: FxHashMap::default(), undo: Vec::new(), starts: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Namespace<K, V> {
    pub fn get(&self, name: K) -> Option<V> {
        self.visible.get(&name).map(|entry| entry.meaning)
    }

    /// The name's meaning and where it was declared, if that was in the innermost scope.
    pub fn in_this_scope(&self, name: K) -> Option<(V, Span)> {
        self.visible
            .get(&name)
            .filter(|entry| entry.depth == self.starts.len())
            .map(|entry| (entry.meaning, entry.span))
    }

    /// How many scopes are open.
    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    /// How many were open where a name was declared.
    pub fn depth_of(&self, name: K) -> Option<usize> {
        self.visible.get(&name).map(|entry| entry.depth)
    }

    /// What the innermost block has bound.
    pub fn innermost(&self) -> impl Iterator<Item = (K, Span, V)> {
        let bound = &self.undo[self.starts.last().copied().unwrap_or_default()..];
        bound.iter().map(|&(name, _)| (name, self.visible[&name].span, self.visible[&name].meaning))
    }

    pub fn bind(&mut self, name: K, span: Span, meaning: V) {
        let hidden = self.visible.insert(name, Entry { meaning, span, depth: self.starts.len() });
        if !self.starts.is_empty() {
            self.undo.push((name, hidden));
        }
    }

    pub fn enter(&mut self) {
        self.starts.push(self.undo.len());
    }

    pub fn leave(&mut self) {
        let start = self.starts.pop().unwrap_or_default();
        for (name, hidden) in self.undo.drain(start..).rev() {
            match hidden {
                Some(entry) => self.visible.insert(name, entry),
                None => self.visible.remove(&name),
            };
        }
    }
}
