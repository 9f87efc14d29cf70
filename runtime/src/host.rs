//! Facts about the machine and the process.

use std::arch::asm;
use std::arch::x86_64::__cpuid;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

/// Nanoseconds on the monotonic clock.
pub(crate) fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Runs `work` with rounding to nearest, denormals and no traps, then gives the caller its own mode back.
pub(crate) fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: denormals are kept.
    unsafe { davit_system::cpu::with_float_mode(false, work) }
}

/// Runs `work` with the x87 unit rounding to nearest, which is the mode that the C library prints numbers in.
pub(crate) fn with_default_x87<T>(work: impl FnOnce() -> T) -> T {
    let swap = |mode: u16| {
        let mut old = 0_u16;
        // SAFETY: it touches the two words, and `mode` is the default or the one that the thread came with.
        unsafe { asm!("fnstcw [{}]", "fldcw [{}]", in(reg) &mut old, in(reg) &mode, options(nostack)) };
        old
    };
    let (old, result) = (swap(0x037f), work());
    swap(old);
    result
}

/// A set of CPUs, as large as Linux allows.
pub(crate) struct Affinity([u64; 128]);

impl Affinity {
    pub fn of_this_thread() -> Self {
        let mut mask = [0; _];
        // SAFETY: it writes no more than the mask.
        unsafe { libc::sched_getaffinity(0, size_of::<Self>(), (&raw mut mask).cast()) };
        Self(mask)
    }

    /// Moves this thread to the CPUs. If the process may no longer use any of them, the thread stays where it is.
    pub fn apply(&self) {
        // SAFETY: it reads no more than the mask.
        unsafe { libc::sched_setaffinity(0, size_of::<Self>(), self.0.as_ptr().cast()) };
    }
}

/// The memory that the device may fill, which leaves some for the host.
pub(crate) fn device_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let physical = setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE);
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let resident = physical.min(cgroup_memory(Path::new("/sys/fs/cgroup"), &groups));
        // The other half is for the host, the compiler and the threads.
        (resident / 4 * 3).min(ROOM.addresses.min(ROOM.data) / 2) & !0xfffff
    });
    *BYTES
}

/// What `RLIMIT_AS` and `RLIMIT_DATA` left when the driver first looked, which was before it made a thread or a buffer.
struct Room {
    addresses: u64,
    data: u64,
}

static ROOM: LazyLock<Room> = LazyLock::new(|| {
    let usage = if is_limited() { fs::read_to_string("/proc/self/statm").unwrap_or_default() } else { String::new() };
    let pages = |field| usage.split(' ').nth(field).and_then(|pages| pages.parse::<u64>().ok()).unwrap_or(0);
    let left = |resource, field| limit(resource).saturating_sub(pages(field) * setting(libc::_SC_PAGESIZE));
    Room { addresses: left(libc::RLIMIT_AS, 0), data: left(libc::RLIMIT_DATA, 5) }
});

/// How many threads fit in the process's limits beside the device's memory. One is always allowed.
pub(crate) fn most_threads(stack_bytes: usize) -> usize {
    /// The addresses that the C library reserves for each thread's heap, and never gives back.
    const ARENA: u64 = 64 << 20;
    /// For the compiler's stack, or the second half of the reservation from which an aligned arena is cut; and for
    /// the room that a buffer must leave.
    const SLACK: u64 = 96 << 20;

    if !is_limited() {
        return usize::MAX;
    }
    let fitting = |room: u64, each: u64| room.saturating_sub(device_memory() + SLACK) / each;
    let stack = stack_bytes as u64;
    fitting(ROOM.addresses, stack + ARENA).min(fitting(ROOM.data, stack)).max(1) as usize
}

pub(crate) fn is_limited() -> bool {
    limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)) != libc::RLIM_INFINITY
}

/// Whether the process's limits leave it this much more memory.
pub(crate) fn has_room_for(bytes: usize) -> bool {
    if !is_limited() {
        return true;
    }
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: it maps new pages, and unmaps only those.
    unsafe {
        let probe = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0);
        probe != libc::MAP_FAILED && libc::munmap(probe, bytes) == 0
    }
}

/// The tightest limit on the groups that `groups` lists as `/proc/self/cgroup` does, and on their ancestors.
fn cgroup_memory(root: &Path, groups: &str) -> u64 {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let groups = || Path::new(group).ancestors();
        let read = |mount, group, file| fs::read_to_string(root.join(mount).join(group).join(file)).ok();
        let least = |mount, file| groups().filter_map(|group| read(mount, group, file)?.trim().parse().ok()).min();
        if controllers.is_empty() {
            return least("", "memory.max");
        }
        controllers.split(',').find(|&name| name == "memory")?;
        // A container's mount hides the groups above it, but version 1 says what they allow.
        let statistics = groups().find_map(|group| read("memory", group, "memory.stat")).unwrap_or_default();
        let above = statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok());
        least("memory", "memory.limit_in_bytes").into_iter().chain(above).min()
    });
    limits.min().unwrap_or(u64::MAX)
}

/// The soft limit on a resource.
pub(crate) fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: it writes only `limit`.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

fn setting(name: i32) -> u64 {
    // SAFETY: it takes no pointer, and an unknown name gives -1.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

/// The size of the last level of cache.
pub(crate) fn cache_bytes() -> u64 {
    setting(libc::_SC_LEVEL3_CACHE_SIZE).max(setting(libc::_SC_LEVEL2_CACHE_SIZE)).max(32 << 10)
}

pub(crate) fn processor_name() -> String {
    if __cpuid(0x8000_0000).eax < 0x8000_0004 {
        return "x86-64".into();
    }
    let words = (0x8000_0002..=0x8000_0004).map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let name: String = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).map(char::from).collect();
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The PCI number of the processor's maker.
pub(crate) fn vendor_id() -> u32 {
    match &__cpuid(0).ebx.to_le_bytes() {
        b"Genu" => 0x8086,
        b"Auth" => 0x1022,
        b"Hygo" => 0x1d94,
        b"Cent" => 0x1106,
        b"  Sh" => 0x1d17,
        _ => 0,
    }
}

pub(crate) fn megahertz() -> u32 {
    static MEGAHERTZ: LazyLock<Option<u32>> = LazyLock::new(|| {
        if let Ok(kilohertz) = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") {
            return Some(kilohertz.trim().parse::<u32>().ok()? / 1000);
        }
        let mut lines = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("cpu MHz"))?.split([':', '.']).nth(1)?.trim().parse().ok()
    });
    // Programs divide by this, so an unknown speed is not zero.
    MEGAHERTZ.unwrap_or(1000)
}
