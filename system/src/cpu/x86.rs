//! x86-64.

use std::arch::x86_64::__cpuid;
use std::arch::{asm, is_x86_feature_detected};

use davit_target::Target;
use davit_target::x86::{self, Family, Feature, Isa};

use crate::os::has_symbol;

/// A load waits for an earlier store whose address differs from its own by a multiple of this.
pub const ALIASING_BYTES: usize = 4 << 10;

/// Whether [`with_float_mode`] flushes denormal results when it is asked to.
pub const FLUSHES_DENORMALS: bool = true;

pub fn name() -> String {
    if __cpuid(0x8000_0000).eax < 0x8000_0004 {
        return "x86-64".into();
    }
    let words = (0x8000_0002..=0x8000_0004).map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let name: String = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).map(char::from).collect();
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The PCI number of the processor's maker.
pub fn vendor_id() -> u32 {
    match &__cpuid(0).ebx.to_le_bytes() {
        b"Genu" => 0x8086,
        b"Auth" => 0x1022,
        b"Hygo" => 0x1d94,
        b"Cent" => 0x1106,
        b"  Sh" => 0x1d17,
        _ => 0,
    }
}

/// From the maker and the first leaf's `eax`, for a processor that has AVX-512.
fn family(vendor: u32, signature: u32) -> Family {
    let (family, model) =
        ((signature >> 8 & 15) + (signature >> 20 & 255), signature >> 4 & 15 | signature >> 12 & 0xf0);
    match (vendor, family, model) {
        (0x1022, 0x19, _) => Family::Zen4,
        (0x1022, 0x1a.., _) => Family::Zen5,
        (0x8086, 6, 0x55) => Family::Skylake,
        (0x8086, 6, 0x66 | 0x6a | 0x6c | 0x7d | 0x7e | 0x8c | 0x8d | 0xa7) => Family::IceLake,
        (0x8086, ..) => Family::SapphireRapids,
        _ => Family::default(),
    }
}

/// This processor, less the features above `cap`.
pub fn host_target(cap: Option<Isa>, force_cranelift: bool) -> Target {
    // Each vector extension's instructions include forms of the earlier ones', which a virtual machine may still hide.
    let sse3 = is_x86_feature_detected!("sse3");
    let ssse3 = sse3 && is_x86_feature_detected!("ssse3");
    let sse41 = ssse3 && is_x86_feature_detected!("sse4.1");
    let sse42 = sse41 && is_x86_feature_detected!("sse4.2");
    let avx = sse42 && is_x86_feature_detected!("avx");
    // The macro also asks XCR0 whether the system saves the mask registers and all of the vector ones.
    let avx512 = is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512dq");
    let avx512bw = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512cd");
    let popcount = is_x86_feature_detected!("avx512vpopcntdq") && is_x86_feature_detected!("avx512bitalg");
    let wants_avx512 = cap == Some(Isa::Avx512);
    // The tests' emulator, once it is loaded, runs the instructions that the processor refuses.
    let is_emulated = wants_avx512 && has_symbol(c"davit_avx512_is_emulated");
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
        (Feature::Avx512, avx && avx512 || is_emulated),
        (Feature::Avx512Bw, avx512bw || is_emulated),
        (Feature::Vbmi, is_x86_feature_detected!("avx512vbmi") || is_emulated),
        (Feature::Vnni, is_x86_feature_detected!("avx512vnni") || is_emulated),
        (Feature::VectorPopcnt, popcount || is_emulated),
    ];
    // CPUID is slow in a virtual machine.
    let family = if wants_avx512 && avx512 { family(vendor_id(), __cpuid(1).eax) } else { Family::default() };
    x86::target(features.into_iter().filter(|it| it.1).map(|it| it.0).collect(), family, cap, force_cranelift)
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
        #[inline]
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
    let mut result = std::hint::black_box(work)();
    std::hint::black_box(&mut result);
    result
}

/// Instruction fetches see every store here.
pub(crate) fn publish_code(_: &[u8]) {}

#[inline]
pub fn see_new_code() {}

/// Runs `work` with the x87 unit in its default mode, since C libraries round by it: glibc's `printf`, and MinGW's `rint`.
pub(super) fn with_default_library_mode<T>(work: impl FnOnce() -> T) -> T {
    const DEFAULT: u16 = 0x037f;

    struct Restore(u16);

    impl Drop for Restore {
        fn drop(&mut self) {
            swap_x87_mode(self.0);
        }
    }

    let _own = Restore(swap_x87_mode(DEFAULT));
    work()
}

fn swap_x87_mode(mode: u16) -> u16 {
    let mut old = 0_u16;
    // SAFETY: it writes `old`, reads `mode` and leaves the x87 stack alone. On x86-64 Rust's own code computes nothing
    // with that unit, so it assumes nothing of its mode.
    unsafe { asm!("fnstcw [{}]", "fldcw [{}]", in(reg) &raw mut old, in(reg) &raw const mode, options(nostack)) };
    old
}

#[inline]
fn mxcsr() -> u32 {
    let mut mode = 0;
    // SAFETY: it writes the four bytes of `mode`, and changes no flag.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    mode
}

/// # Safety
/// No Rust arithmetic that follows may depend on how `mode` differs from the default.
#[inline]
unsafe fn set_mxcsr(mode: u32) {
    // SAFETY: it reads the four bytes of `mode`. The register holds exception flags, so they are not preserved.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly)) };
}

#[test]
fn signatures_tell_families_apart() {
    let intel = [0x5_0657, 0x6_06a6, 0x8_06c1, 0x8_06f8, 0xa_06d1].map(|signature| family(0x8086, signature));
    let (ice_lake, later) = (Family::IceLake, Family::SapphireRapids);
    assert_eq!(intel, [Family::Skylake, ice_lake, ice_lake, later, later]);
    assert_eq!([0xa1_0f11, 0xb0_0f21].map(|signature| family(0x1022, signature)), [Family::Zen4, Family::Zen5]);
}
