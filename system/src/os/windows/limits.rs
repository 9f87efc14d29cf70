//! How much the process may use. Past a job's limit an allocation fails, which is all that Windows has to say.

use std::ptr::null_mut;

use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use crate::os::Room;

/// Threads share the process's heap.
pub const THREAD_HEAP_BYTES: u64 = 0;

/// The most memory that can be in use at once: the machine's, or the job's if that is less.
pub fn resident_limit() -> u64 {
    let mut machine = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // SAFETY: each call is told the size of what it may write. A null job is the process's own.
    unsafe {
        GlobalMemoryStatusEx(&mut machine);
        let (kind, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&job) as u32);
        QueryInformationJobObject(null_mut(), kind, (&raw mut job).cast(), bytes, null_mut());
    }
    let limits =
        [(JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit), (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit)];
    let limits = limits.into_iter().filter(|it| job.BasicLimitInformation.LimitFlags & it.0 != 0);
    limits.fold(machine.ullTotalPhys, |least, it| least.min(it.1 as u64))
}

pub fn room() -> Room {
    Room { addresses: u64::MAX, data: u64::MAX }
}

pub fn largest_file() -> u64 {
    u64::MAX
}

pub fn is_memory_limited() -> bool {
    false
}

pub fn has_room_for(_: usize) -> bool {
    true
}
