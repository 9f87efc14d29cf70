//! The clock, and what the system knows of the processor.

use std::fs;
use std::io::{BufRead, BufReader};

/// Nanoseconds on the monotonic clock.
#[inline]
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The nanoseconds between that clock's ticks.
pub fn clock_resolution() -> u64 {
    1
}

/// The processor's highest speed, or else its present one.
pub fn megahertz() -> Option<u32> {
    if let Ok(kilohertz) = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") {
        return Some(kilohertz.trim().parse::<u32>().ok()? / 1000);
    }
    let mut lines = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.find(|line| line.starts_with("cpu MHz"))?.split([':', '.']).nth(1)?.trim().parse().ok()
}

pub(super) fn setting(name: i32) -> u64 {
    // SAFETY: it takes no pointer, and an unknown name gives -1.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

/// An Arm processor's `MIDR_EL1`.
pub fn processor_signature() -> Option<u64> {
    let text = fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1").ok()?;
    u64::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
}
