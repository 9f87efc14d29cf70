//! The processor: x86-64.

use std::arch::{asm, is_x86_feature_detected};

use davit_target::Target;
use davit_target::x86::{self, Feature, Isa};

/// This processor, less the features above `cap`.
pub fn host_target(cap: Option<Isa>, force_cranelift: bool) -> Target {
    // Each vector extension's instructions include forms of the earlier ones', which a virtual machine may still hide.
    let sse3 = is_x86_feature_detected!("sse3");
    let ssse3 = sse3 && is_x86_feature_detected!("ssse3");
    let sse41 = ssse3 && is_x86_feature_detected!("sse4.1");
    let sse42 = sse41 && is_x86_feature_detected!("sse4.2");
    let avx = sse42 && is_x86_feature_detected!("avx");
    let avx512 = is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512dq");
    let features = [
        (Feature::Sse3, sse3),
        (Feature::Ssse3, ssse3),
        (Feature::Sse41, sse41),
        (Feature::Sse42, sse42),
        (Feature::Popcnt, is_x86_feature_detected!("popcnt")),
        (Feature::Avx, avx),
        (Feature::Avx2, avx && is_x86_feature_detected!("avx2")),
        (Feature::Fma, avx && is_x86_feature_detected!("fma")),
        (Feature::F16c, avx && is_x86_feature_detected!("f16c")),
        (Feature::Bmi1, is_x86_feature_detected!("bmi1")),
        (Feature::Bmi2, is_x86_feature_detected!("bmi2")),
        (Feature::Lzcnt, is_x86_feature_detected!("lzcnt")),
        (Feature::Avx512, avx && avx512),
    ];
    x86::target(features.into_iter().filter(|it| it.1).map(|it| it.0).collect(), cap, force_cranelift)
}

/// Round to nearest, keep denormals, raise no exception.
const DEFAULT_MXCSR: u32 = 0x1f80;
/// Its companion for operands, "denormals are zero", faults on early Pentium 4s.
const FLUSH_TO_ZERO: u32 = 0x8000;
const MXCSR_FLAGS: u32 = 0x3f;

/// Runs `work` in the default floating-point mode, and gives the thread its own mode and flags back.
///
/// # Safety
/// If `flushes_denormals`, no Rust arithmetic in `work` may depend on denormals, since the compiler assumes them.
pub unsafe fn with_float_mode<T>(flushes_denormals: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(u32);

    impl Drop for Restore {
        fn drop(&mut self) {
            if mxcsr() != self.0 {
                // SAFETY: the thread came with this mode.
                unsafe { set_mxcsr(self.0) };
            }
        }
    }

    let (own, wanted) = (Restore(mxcsr()), DEFAULT_MXCSR | if flushes_denormals { FLUSH_TO_ZERO } else { 0 });
    if own.0 & !MXCSR_FLAGS != wanted {
        // SAFETY: the mode is the one that Rust assumes, or the caller answers for it.
        unsafe { set_mxcsr(wanted) };
    }
    // Hiding both ends keeps the arithmetic between the two switches.
    std::hint::black_box(std::hint::black_box(work)())
}

fn mxcsr() -> u32 {
    let mut mode = 0;
    // SAFETY: it writes the four bytes of `mode`, and changes no flag.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    mode
}

/// # Safety
/// No Rust arithmetic that follows may depend on how `mode` differs from the default.
unsafe fn set_mxcsr(mode: u32) {
    // SAFETY: it reads the four bytes of `mode`. The register holds exception flags, so they are not preserved.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
}
