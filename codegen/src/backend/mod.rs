//! The seam between the middle end and the back ends.
//!
//! A back end takes functions with vectors of any width, and with any operation but `MulAdd`, `GlobalAddr`, `Print`,
//! `WorkItem` and `Barrier`. `Call` names another of the functions by its index. Parameters and results are scalars,
//! slots need at most 16-byte alignment, and the first function follows the C calling convention.

use davit_ir::Function;

use crate::{Error, Target};

/// Position-independent code that calls nothing outside itself, except through `CallHost`. It starts at byte 0.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The most stack that it uses, callees included.
    pub stack_bytes: u64,
}

pub fn compile(
    _functions: Vec<Function>,
    _target: Target,
    _dump: &mut dyn FnMut(&str, &dyn Fn() -> String),
) -> Result<MachineCode, Error> {
    Err(Error::Internal("no back end".into()))
}
