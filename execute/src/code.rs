//! Machine code that is ready to run.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use davit_abi::Needs;
use davit_compile::Assumptions;
use davit_system::debugger::Registration;
use davit_system::os::Executable;

use crate::memory::Aligned;

/// A kernel compiled for one plan.
pub struct Code {
    /// It is withdrawn before the code is.
    pub _symbols: Option<Registration>,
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
pub struct NewCode<'a> {
    /// How many work-items it runs at a time.
    pub width: u16,
    pub took: Duration,
    /// Empty, unless the settings ask for it and there is one.
    pub remark: &'a str,
    pub description: davit_debug::Code<'a>,
    pub(crate) code: Arc<Code>,
}

impl NewCode<'_> {
    /// No other code will then have its addresses.
    pub fn keep_for_ever(&self) {
        std::mem::forget(self.code.clone());
    }
}
