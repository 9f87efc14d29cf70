//! How much the process may use.

use std::fs;
use std::path::Path;

use super::machine::setting;
use super::pages::page_bytes;
use crate::os::Room;

/// The addresses that the C library reserves for each thread's heap, and never gives back.
pub const THREAD_HEAP_BYTES: u64 = 64 << 20;

/// The most memory that can be in use at once: the machine's, or the container's if that is less.
pub fn resident_limit() -> u64 {
    let physical = setting(libc::_SC_PHYS_PAGES) * page_bytes() as u64;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    physical.min(cgroup_memory(Path::new("/sys/fs/cgroup"), &groups))
}

pub fn room() -> Room {
    let usage = is_memory_limited().then(|| fs::read_to_string("/proc/self/statm").ok()).flatten().unwrap_or_default();
    let pages = |field| usage.split(' ').nth(field).and_then(|pages| pages.parse::<u64>().ok()).unwrap_or(0);
    let left = |resource, field| limit(resource).saturating_sub(pages(field) * page_bytes() as u64);
    Room { addresses: left(libc::RLIMIT_AS, 0), data: left(libc::RLIMIT_DATA, 5) }
}

/// Writing a longer file would raise a signal.
pub fn largest_file() -> u64 {
    limit(libc::RLIMIT_FSIZE)
}

/// Whether anything bounds the process's [`Room`].
pub fn is_memory_limited() -> bool {
    limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)) != libc::RLIM_INFINITY
}

/// Whether the process's limits leave it this much more memory.
pub fn has_room_for(bytes: usize) -> bool {
    if !is_memory_limited() {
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
fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: it writes only `limit`.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}
