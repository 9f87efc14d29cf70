//! One launch of a kernel.

use std::ops::Range;
use std::time::Duration;

use davit_ir::abi;

use crate::Error;

/// Unused dimensions have an offset of 0 and sizes of 1. No size is 0, and `local` divides `global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or struct.
    Bytes(&'a [u8]),
    /// Global or constant memory. A null buffer is all zeros.
    Buffer {
        address: usize,
        bytes: usize,
    },
    /// The size of a `local` pointer's memory.
    Local(u64),
    Image(abi::Image),
    Sampler(u32),
}

/// Receives a kernel's `printf` calls.
pub trait Printer: Sync {
    /// # Safety
    /// `format` is a C string, and `arguments` has `count` records as [`abi::PrintArgument`] describes.
    unsafe fn print(&self, format: *const u8, arguments: *const u8, count: u32) -> i32;
}

/// It owns a copy of the arguments, and may be shared between threads.
pub struct Launch {}

impl Launch {
    /// How many independent pieces of work there are: work-groups, or rows where the kernel cannot tell.
    pub fn groups(&self) -> u64 {
        0
    }

    /// Runs some of the groups on this thread, whatever its stack size and floating-point mode.
    ///
    /// # Safety
    /// The arguments' memory is alive, and the kernel keeps within it.
    pub unsafe fn run(&self, _groups: Range<u64>, _printer: &dyn Printer) -> Result<(), Error> {
        Ok(())
    }

    /// Reports how long the whole launch took, so that a hot kernel can be specialised.
    pub fn finished(&self, _elapsed: Duration) {}
}
