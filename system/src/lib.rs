//! All that Davit asks of the operating system and of the processor's registers. It knows nothing of OpenCL.

pub mod cpu;
pub mod debugger;
pub mod os;
