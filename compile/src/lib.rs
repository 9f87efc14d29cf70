//! A kernel's IR to machine code: a pure function of the IR, some [`Assumptions`] and a target.
//!
//! Each module uses only those before it: [`analysis`], [`opt`], [`slp`], [`vector`], [`group`], then the back ends.

#![cfg_attr(not(test), forbid(unsafe_code))]

pub mod analysis;
mod assumptions;
pub mod backend;
mod error;
pub mod group;
pub mod layout;
mod limits;
mod observer;
pub mod opt;
mod pipeline;
mod plan;
pub mod slp;
pub mod vector;

pub use assumptions::{Assumptions, Checks};
pub use error::Error;
pub use limits::check_limits;
pub use observer::{Observer, Remark};
pub use pipeline::{Compiler, Options};
pub use plan::{Lanes, Plan, Strategy, Survey, Way};
