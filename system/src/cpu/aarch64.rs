//! 64-bit Arm.

use std::arch::{asm, is_aarch64_feature_detected};
use std::ffi::c_char;

use davit_target::x86::Isa;
use davit_target::{Target, aarch64};

use crate::os::processor_signature;

/// Addresses that differ by a multiple of this share a set of the first-level cache.
pub const ALIASING_BYTES: usize = 16 << 10;

/// Denormals cost nothing here, and the mode that flushes results flushes operands too, which the built-in functions do
/// not expect. So they are kept, as the specification allows.
pub const FLUSHES_DENORMALS: bool = false;

/// The maker and the part, from `MIDR_EL1`.
fn identity() -> (u64, u64) {
    processor_signature().map_or((0, 0), |midr| (midr >> 24 & 0xff, midr >> 4 & 0xfff))
}

pub fn name() -> String {
    let core = match identity() {
        (0x41, 0xd0c) => "N1",
        (0x41, 0xd49) => "N2",
        (0x41, 0xd8e) => "N3",
        (0x41, 0xd40) => "V1",
        (0x41, 0xd4f) => "V2",
        (0x41, 0xd84) => "V3",
        _ => return "AArch64".into(),
    };
    format!("Arm Neoverse {core}")
}

/// The PCI number of the processor's maker, or else Arm's.
pub fn vendor_id() -> u32 {
    match identity().0 {
        0x46 => 0x10cf,
        0x48 => 0x19e5,
        0x4e => 0x10de,
        0x51 => 0x17cb,
        0x61 => 0x106b,
        0xc0 => 0x1def,
        _ => 0x13b5,
    }
}

/// There is one back end, and no level to cap.
pub fn host_target(_: Option<Isa>, _: bool) -> Target {
    aarch64::target(is_aarch64_feature_detected!("lse"))
}

/// Runs `work` in the default floating-point mode, and gives the thread its own mode and flags back.
///
/// # Safety
/// It asks nothing on this processor.
pub unsafe fn with_float_mode<T>(_flushes_denormals: bool, work: impl FnOnce() -> T) -> T {
    struct Restore {
        mode: u64,
        flags: u64,
    }

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            // SAFETY: the thread came with these.
            unsafe {
                asm!("msr fpsr, {}", in(reg) self.flags, options(nostack, nomem));
                if self.mode != 0 {
                    asm!("msr fpcr, {}", in(reg) self.mode, options(nostack, nomem));
                }
            }
        }
    }

    let (mode, flags);
    // SAFETY: it reads two registers, and zero is the mode that Rust assumes.
    unsafe {
        asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) mode, out(reg) flags, options(nostack, nomem, preserves_flags));
        if mode != 0 {
            asm!("msr fpcr, xzr", options(nostack, nomem));
        }
    }
    let _own = Restore { mode, flags };
    // Hiding both ends keeps the arithmetic between the two switches.
    let mut result = std::hint::black_box(work)();
    std::hint::black_box(&mut result);
    result
}

/// The C library has no mode of its own here.
pub(super) fn with_default_library_mode<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Makes every core's instruction cache agree with code that has just been written.
pub(crate) fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const c_char, end: *const c_char);
    }
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(code.as_ptr().cast(), code.as_ptr_range().end.cast()) };
}

/// Drops the instructions that this core has fetched. A thread must, before it runs code that another may have published.
#[inline]
pub fn see_new_code() {
    // SAFETY: it changes no register and no memory.
    unsafe { asm!("isb", options(nostack, preserves_flags)) };
}
