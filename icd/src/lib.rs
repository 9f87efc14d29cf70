//! `libdavit.so`: the OpenCL C API over [`davit_runtime`], as an installable client driver.
//!
//! An entry point turns handles and pointers into Rust values, calls the runtime, and turns the result back. Callers
//! are trusted to keep the specification's rules for pointers: one that is not null has as many elements as its count
//! says. That is "the API's contract" in the safety comments.

#![allow(non_snake_case, reason = "entry points have the specification's names")]

#[macro_use]
mod entry;

mod allocator;
mod buffer;
mod command_buffer;
mod context;
mod device;
mod dispatch;
mod event;
mod extension;
mod handle;
mod image;
mod kernel;
mod platform;
mod pointer;
mod program;
mod queue;
mod sampler;
mod shared;
mod unified;
mod unsupported;

/// What every module of entry points uses.
mod prelude {
    pub use std::ffi::{c_char, c_void};
    pub use std::sync::Arc;

    pub use davit_runtime::*;
    pub use opencl_sys::*;

    pub use crate::handle::Handle;
    pub use crate::pointer::{In, Out, Properties, Text, UserData};
}
