//! The share of the machine that the device takes.

use std::sync::LazyLock;

use davit_system::os::{self, Room};

/// What was left when the driver first looked, which was before it made a thread or a buffer.
static ROOM: LazyLock<Room> = LazyLock::new(os::room);

/// The memory that the device may fill, which leaves some for the host.
pub(crate) fn device_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        // The other half is for the host, the compiler and the threads.
        (os::resident_limit() / 4 * 3).min(ROOM.addresses.min(ROOM.data) / 2) & !0xfffff
    });
    *BYTES
}

/// How many threads fit in the process's limits beside the device's memory. One is always allowed.
pub(crate) fn most_threads(stack_bytes: usize) -> usize {
    /// For the compiler's stack, or the second half of the reservation from which a thread's aligned heap is cut; and
    /// for the room that a buffer must leave.
    const SLACK: u64 = 96 << 20;

    if !os::is_memory_limited() {
        return usize::MAX;
    }
    let fitting = |room: u64, each: u64| room.saturating_sub(device_memory() + SLACK) / each;
    let stack = stack_bytes as u64;
    fitting(ROOM.addresses, stack + os::THREAD_HEAP_BYTES).min(fitting(ROOM.data, stack)).max(1) as usize
}
