//! Davit's SSA intermediate representation: the only place where front ends and code generation meet.
//!
//! # The contract
//!
//! - A [`Function`] is a graph of blocks with parameters. Each instruction is one [`Value`], of [`Type::VOID`] when
//!   it has no result. Constants and `undef` belong to no block and may be used anywhere.
//! - Every other value's definition dominates its uses. Control flow may be irreducible. The entry block has no
//!   predecessor, and its parameters are the function's. Unreachable blocks are allowed and ignored.
//! - Integers have no sign; operations do. Vectors have any number of lanes, and operations work lane by lane unless
//!   [`Op`] says otherwise. In memory a vector is its lanes, packed: a 3-lane access touches three elements.
//! - `bool` has no size: it is never loaded, stored, bit-cast, or a kernel's parameter.
//! - No operation raises a signal. Every pure operation has one result for every input, given by [`eval`], so it may be executed
//!   early, or on an inactive lane. Floating point is IEEE 754, rounded to nearest even, with denormals.
//! - A pointer made by [`Op::PtrAdd`] points into the same object as its base, unless the offset was computed
//!   from addresses.
//! - Each atomic access and fence has the [`Ordering`] that the source gave it. Where that is not a constant, it has the
//!   strongest.
//! - Each instruction has the [`SourcePosition`] of the code that it stands for, if there is any. The built-in library's
//!   has none until it is inlined, and then has the call's.
//! - There is no recursion.

#![forbid(unsafe_code)]

pub mod abi;
pub mod annotations;
mod builder;
mod cursor;
pub mod debug;
mod dominators;
mod entities;
pub mod eval;
mod function;
pub mod interpret;
mod link;
mod module;
mod op;
mod ordering;
mod position;
mod text;
mod types;
mod verify;
mod zeroing;

pub use builder::Builder;
pub use cursor::Cursor;
pub use dominators::Dominators;
pub use entities::{Block, FileId, FunctionId, GlobalId, List, ScopeId, Slot, TypeId, Value};
pub use function::{
    BlockData, Edge, Function, Inlining, Inst, Linkage, RequiredSubGroups, SlotData, Terminator, Values,
};
pub use link::{LinkError, link, link_library};
pub use module::{Global, ImageAccess, ImageKind, Kernel, Module, Param, ParamKind, ParamObject, Relocation};
pub use op::{Access, Atomic, Binary, Cast, Compare, Op, Query, Space, SubGroup, Unary};
pub use ordering::{MemoryOrder, MemoryScope, Ordering};
pub use position::SourcePosition;
pub use text::ParseError;
pub use types::{Scalar, Type};
pub use verify::{VerifyError, verify_function, verify_module};
