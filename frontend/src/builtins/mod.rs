//! The built-in library: OpenCL C text in `library/`, indexed at build time and compiled when first called.
//!
//! `library/README.md` describes the text. Semantic analysis asks [`lookup`] about a name that is not in scope, picks
//! one [`Overload`], and follows its [`Body`].

mod index;
mod intrinsic;
mod lanes;
mod template;
#[cfg(test)]
mod tests;
mod types;

pub use index::{Overload, Overloads};
pub use intrinsic::Intrinsic;
pub use types::{Base, Ty};

use crate::element::Element;

/// Who is asking. Names that start with two underscores are the library's alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Program,
    Library,
}

pub enum Builtin {
    Function(Overloads),
    /// The text of a `constant` table, to be compiled once at file scope.
    Declaration(String),
    Intrinsic(Intrinsic),
}

pub enum Body {
    /// One function definition, to be preprocessed with the predefined macros alone and compiled in a fresh scope.
    /// Its own name stays out of that scope, since it may call other overloads.
    Source(String),
    /// The call is this intrinsic, on the arguments converted to the overload's parameters.
    Intrinsic(Intrinsic),
}

pub fn lookup(name: &str, caller: Caller) -> Option<Builtin> {
    if caller == Caller::Program && name.starts_with("__") {
        return None;
    }
    Intrinsic::named(name).map(Builtin::Intrinsic).or_else(|| index::find(name))
}
