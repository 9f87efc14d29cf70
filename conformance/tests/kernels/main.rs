//! Tests that build and run kernels through the ICD loader, with a module for each topic.

mod assumptions;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod avx512;
mod baseline;
mod builtins;
mod cases;
mod checking;
mod groups;
mod language;
mod large;
mod logic;
mod loops;
mod programs;
mod random;
mod regions;
mod regressions;
mod spaces;
mod spirv;
mod vectoriser;
