//! What checked mode needs to know about a function's source. They describe the code as its front end left it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Slot, Value};

#[derive(Clone, Debug, Default)]
pub struct Annotations {
    pub role: Role,
    pub notes: FxHashMap<Value, Note>,
    /// The variables among the slots.
    pub names: FxHashMap<Slot, String>,
}

/// Whose function it is. A fault in any but the program's own belongs to the call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Program,
    /// A built-in that is none of the following.
    Builtin,
    /// An image, perhaps a sampler, then coordinates.
    ImageRead,
    /// An image, coordinates, then a colour.
    ImageWrite,
    /// Any other built-in that takes an image.
    ImageQuery,
    /// A copy that is the whole work-group's doing.
    GroupCopy,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub meaning: Meaning,
    /// The library's code has none.
    pub position: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// On a pointer that is made for one expression's accesses, which need this alignment.
    Address { align: u32 },
    /// On a pointer that is made for `printf` to read text from.
    Text,
    /// On the address of a variable that from here on holds nothing.
    Declaration,
    /// On a load from an image's descriptor, which cannot go wrong.
    ImageField,
    /// On a call, or an instruction that stands for one.
    Call,
    /// On a barrier, with the `i32` that says which memory it orders. Without one, it orders all.
    Barrier(Option<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: Arc<str>,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The whole line, with no control character but tabs.
    pub text: Arc<str>,
}
