//! Windows.

pub mod affinity;
pub mod code;
pub mod files;
pub mod key;
pub mod latch;
pub mod library;
pub mod limits;
pub mod loader;
pub mod machine;
pub mod pages;
pub mod process;
pub mod stdio;
pub mod threads;
mod topology;
mod unwinding;
