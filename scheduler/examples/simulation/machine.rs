//! The simulated machine, and what its operations cost in nanoseconds.

use davit_scheduler::Layout;
use davit_system::os::{Cpu, Topology};

pub const CORES: usize = 192;
const CORES_PER_CACHE: usize = 8;
const CORES_PER_SOCKET: usize = 96;

/// A load or an atomic on a line that the core has.
pub const HIT: u64 = 5;
/// Fetching a line from a core that shares the last cache, from one in the socket, and from the other socket.
const TRANSFERS: [u64; 3] = [25, 110, 220];
/// Entering a kernel with a run of pieces.
pub const CHUNK: u64 = 100;

/// Two sockets of twelve dies, each with eight cores, as with two EPYC 9654s.
pub fn layout() -> Layout {
    let cpu = |number| {
        let (socket, cache) = (Some(number / CORES_PER_SOCKET), Some(number / CORES_PER_CACHE));
        let own = Some(number);
        Cpu { number, domains: [socket, socket, None, cache, own, own, own], cache_bytes: 32 << 20 }
    };
    Layout::new(Topology { cpus: (0..CORES).map(cpu).collect(), line_bytes: None }, CORES)
}

pub fn transfer(from: usize, to: usize) -> u64 {
    let apart = [CORES_PER_CACHE, CORES_PER_SOCKET].iter().filter(|&size| from / size != to / size).count();
    if from == to { HIT } else { TRANSFERS[apart] }
}

/// A cache line. Writes to it take turns. Nothing is prefetched.
#[derive(Clone)]
pub struct Line {
    owner: usize,
    free_at: u64,
    has_copy: [bool; CORES],
}

impl Line {
    pub fn new(owner: usize) -> Self {
        Self { owner, free_at: 0, has_copy: std::array::from_fn(|core| core == owner) }
    }

    /// Gives the time at which it is done.
    pub fn write(&mut self, core: usize, time: u64) -> u64 {
        let holders = (0..CORES).filter(|&other| self.has_copy[other]);
        let cost = holders.map(|other| transfer(other, core)).fold(HIT, u64::max);
        *self = Self { free_at: self.free_at.max(time) + cost, ..Self::new(core) };
        self.free_at
    }

    pub fn read(&mut self, core: usize, time: u64) -> u64 {
        let has_copy = std::mem::replace(&mut self.has_copy[core], true);
        if has_copy { time + HIT } else { self.free_at.max(time) + transfer(self.owner, core) }
    }

    /// Keeps others from it for a while, as a lock does.
    pub fn hold(&mut self, core: usize, time: u64, duration: u64) -> u64 {
        self.free_at = self.write(core, time) + duration;
        self.free_at
    }
}
