//! The text form: [`Function`](crate::Function) and [`Module`](crate::Module) print it, and `str::parse` reads it.
//!
//! ```text
//! global @table: constant 16 align 8 = "\x01\x02", 8: @table 1
//!
//! export function @scale(v0: ptr, v1: i64) {
//!     slot0: 16 align 4
//!     v2: i64 = global_id.0
//!     v3: bool = ult v2, v1
//!     branch v3, block1(1.5:f32), block2
//! block1(v4: f32):
//!     v5: f32x4 = load.global v0
//!     v6: f32x4 = fmul v5, [1.0 2.0 0.5 -inf]
//!     v7: f32 = call @sum, v6, v4
//!     store.global.volatile v0, v7
//!     switch v1, 0: block2, 7: block2, block2
//! block2 cold:
//!     return
//! }
//!
//! kernel @scale
//! ```
//!
//! - An operation's own numbers and spaces follow it after dots, as in `extract.2`, `shuffle.0.4.1.5`, `slot_addr.0`,
//!   `copy.global.private.16`, `atomic.add.local` and `gather.global.4`.
//! - An atomic operation or a fence ends in its order and scope, as in `fence.acquire.work_group`, unless they are
//!   `seq_cst.device`. A load or a store that has them is atomic. A compare-and-exchange's order on failure comes between
//!   the two, unless it is the reading part of the first.
//! - A constant stands where it is used. Without a `:type` it has the result's type, and `true` and `false` are `bool`.
//! - Values and blocks may have any names. `{}` prints the reachable blocks in reverse postorder and numbers everything
//!   afresh, so that equal functions print alike; `{:#}` keeps the function's own numbers.
//! - `{:#}` also ends an instruction with its position, as `!file:line:column`, and starts a module with a line
//!   `file "name"` for each file. They are numbered from 0.
//! - Outside a module, a symbol is its index, as in `@3`. In one, a repeated name gets a suffix, as in `@name#3`.
//! - A kernel with no list of parameters takes global pointers and values. `//` starts a comment.

mod names;
mod parse;
mod print;
mod tokens;

pub(crate) use print::Printer;
pub use tokens::ParseError;
