//! Helpers for tests that reach the freshly built driver through the system's ICD loader.
//!
//! ```no_run
//! use davit_conformance::{args, run};
//!
//! let source = "kernel void k(global int *out, global const int *in, int factor) {
//!     out[get_global_id(0)] = in[get_global_id(0)] * factor;
//! }";
//! let mut out = [0; 3];
//! run(source, 3, args![&mut out, &[1, 2, 3], 10]);
//! assert_eq!(out, [10, 20, 30]);
//! ```
//!
//! `CONFORMANCE_DRIVER` may name another driver's library, to try the tests themselves on it. `CONFORMANCE_SPIRV`
//! may hold options for Clang, such as `-O2`, through which every [`Program`] then goes to the driver as SPIR-V.

mod argument;
mod child;
mod driver;
pub mod faults;
pub mod platform;
mod program;
pub mod spirv;

pub use argument::{Arg, Range};
pub use child::{
    OLD_CPUS, at_every_level, built, c_compiler, everywhere, in_child, is_in_bochs, on_cpu, succeed, use_tool,
    with_avx512,
};
pub use driver::{command, context, library, queue};
pub use opencl3;
pub use program::{Program, run};
