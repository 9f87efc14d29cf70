//! Machine code that is ready to run.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use davit_abi::Needs;
use davit_compile::Assumptions;
use davit_system::os::Executable;

use crate::memory::Aligned;

/// A kernel compiled for one plan.
pub struct Code {
    pub machine: Executable,
    pub stack_bytes: u64,
    pub flushes_denormals: bool,
    pub needs: Needs,
    pub assumptions: Assumptions,
    /// The most that anything in local or private memory needs.
    pub align: u64,
    /// With the program's variables, if it has any.
    pub constants: Arc<Aligned>,
    /// Where its running time is added up, unless it is specialised.
    pub spent: Option<Arc<AtomicU64>>,
    /// How many launches it has finished, and their nanoseconds. Two at once may count as one.
    pub usage: [AtomicU64; 2],
}

/// Machine code that has just been made, or fetched from the store.
pub struct NewCode {
    /// How many work-items it runs at a time.
    pub width: u16,
    pub took: Duration,
    pub(crate) code: Arc<Code>,
}

impl NewCode {
    /// Gives its addresses, which no other code will then have.
    pub fn keep_for_ever(self) -> Range<usize> {
        let machine = &ManuallyDrop::new(self.code).machine;
        machine.start().addr()..machine.start().addr() + machine.bytes()
    }
}
