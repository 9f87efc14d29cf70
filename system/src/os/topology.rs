//! Which CPUs share a core, a cache or memory.

use super::Affinity;

/// What CPUs may share, from the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Package,
    Node,
    L4,
    L3,
    L2,
    L1,
    Core,
}

impl Domain {
    pub const ALL: [Self; 7] = [Self::Package, Self::Node, Self::L4, Self::L3, Self::L2, Self::L1, Self::Core];
}

#[derive(Clone, Debug, Default)]
pub struct Cpu {
    pub number: usize,
    /// For each [`Domain`] that is known, a name that the CPUs in it have in common.
    pub domains: [Option<usize>; Domain::ALL.len()],
    /// The size of its last level of cache, or 0 if that is not known.
    pub cache_bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// Those that share the most are next to each other.
    pub cpus: Vec<Cpu>,
    pub line_bytes: Option<u32>,
}

impl Topology {
    /// Whatever the system hides is left unknown.
    pub fn read(allowed: &Affinity) -> Self {
        let cpus = allowed.cpus().map(|number| Cpu { number, ..Cpu::default() }).collect();
        let mut topology = Self { cpus, line_bytes: None };
        topology.describe();
        topology.cpus.sort_by_key(|cpu| (cpu.domains.map(|name| name.unwrap_or(usize::MAX)), cpu.number));
        topology
    }
}
