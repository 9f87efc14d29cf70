//! Facts about a function. Nothing here changes one.

pub mod address;
pub mod alias;
pub mod bits;
pub mod calls;
pub mod cfg;
pub mod extents;
pub mod linear;
pub mod loops;
pub mod patterns;
pub mod ranges;
pub mod recurrence;
pub mod retry;
pub mod values;
