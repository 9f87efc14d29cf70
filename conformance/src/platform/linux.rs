use std::io;
use std::process::{Command, Output};
use std::time::Duration;

/// It tells the loader of a driver's library.
pub const DRIVER_VARIABLE: &str = "OCL_ICD_VENDORS";

/// Runs a compiler or the like. qemu starts the real machine's programs as any others.
pub fn run_tool(tool: &mut Command) -> io::Result<Output> {
    tool.output()
}

/// Addresses of which only the pages that are touched take memory. They last as long as the process.
pub fn sparse(bytes: usize) -> &'static mut [u8] {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the kernel chooses the address, and nothing unmaps it or has another reference to it.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind | libc::MAP_NORESERVE, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        std::slice::from_raw_parts_mut(start.cast(), bytes)
    }
}

/// The most memory that the process has had in use.
pub fn peak_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").expect("/proc is mounted");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("it has the peak");
    line.trim_end_matches("kB").trim().parse::<usize>().expect("that is a number") << 10
}

/// Of all the process's threads.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// From now on, standard error is standard output.
pub fn errors_to_output() {
    // SAFETY: both descriptors are open, and stay so.
    unsafe { libc::dup2(libc::STDOUT_FILENO, libc::STDERR_FILENO) };
}
