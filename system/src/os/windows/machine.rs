//! The clock, and what the system knows of the processor.

use std::ptr::null_mut;

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_DWORD, RegGetValueW};
use windows_sys::w;

const SECOND: u64 = 1_000_000_000;

fn ticks_per_second() -> u64 {
    let mut ticks = 1;
    // SAFETY: it writes only `ticks`.
    unsafe { QueryPerformanceFrequency(&mut ticks) };
    ticks as u64
}

/// Nanoseconds on the performance counter.
#[inline]
pub fn now() -> u64 {
    let mut ticks = 0;
    // SAFETY: it writes only `ticks`.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    let (ticks, rate) = (ticks as u64, ticks_per_second());
    ticks / rate * SECOND + ticks % rate * SECOND / rate
}

/// The nanoseconds between that clock's ticks.
pub fn clock_resolution() -> u64 {
    SECOND.div_ceil(ticks_per_second())
}

pub fn megahertz() -> Option<u32> {
    let (key, mut speed, mut bytes) = (w!(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"), 0_u32, 4);
    // SAFETY: the names end in zeros, and it writes no more than `bytes`.
    let status = unsafe {
        RegGetValueW(
            HKEY_LOCAL_MACHINE,
            key,
            w!("~MHz"),
            RRF_RT_REG_DWORD,
            null_mut(),
            (&raw mut speed).cast(),
            &mut bytes,
        )
    };
    (status == 0).then_some(speed)
}

/// Only an Arm processor needs the system to say what it is.
pub fn processor_signature() -> Option<u64> {
    None
}
