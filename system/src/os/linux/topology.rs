//! Which CPUs share a core, a cache or memory, as sysfs tells it.

use std::fs;
use std::ops::RangeInclusive;

use super::machine::setting;
use crate::os::{Cpu, Domain, Topology};

const ROOT: &str = "/sys/devices/system";

impl Topology {
    /// The CPUs are in the order of their numbers.
    pub(in crate::os) fn describe(&mut self) {
        self.read_domain(Domain::Package, "topology/core_siblings_list", None);
        self.read_domain(Domain::Core, "topology/thread_siblings_list", None);
        self.read_caches();
        for node in list("node/has_cpu").or_else(|| list("node/online")).into_iter().flatten().flatten() {
            let members = list(&format!("node/node{node}/cpulist")).unwrap_or_default();
            self.for_each_of(&members, |cpu| cpu.domains[Domain::Node as usize] = Some(node));
        }
    }

    fn read_caches(&mut self) {
        let Some(first) = self.cpus.first().map(|cpu| cpu.number) else { return };
        let describe = |index: usize, name| text(&format!("cpu/cpu{first}/cache/index{index}/{name}"));
        let levels = (0..).map_while(|index| Some((index, describe(index, "level")?)));
        for (index, level) in levels.filter(|(index, _)| describe(*index, "type").is_none_or(|it| it != "Instruction"))
        {
            let domain = match &*level {
                "1" => Domain::L1,
                "2" => Domain::L2,
                "3" => Domain::L3,
                _ => Domain::L4,
            };
            // Each level's size replaces that of the one before.
            let size = format!("cache/index{index}/size");
            let size = (domain != Domain::L1).then_some(&*size);
            self.read_domain(domain, &format!("cache/index{index}/shared_cpu_list"), size);
        }
        self.line_bytes = describe(0, "coherency_line_size").and_then(|it| it.parse().ok()).filter(|&it| it != 0);
        // The C library's third level may be the whole package's, so only its second is believed.
        let unknown = self.cpus.iter_mut().filter(|cpu| cpu.cache_bytes == 0);
        unknown.for_each(|cpu| cpu.cache_bytes = setting(libc::_SC_LEVEL2_CACHE_SIZE));
    }

    /// Reads the files of one CPU in each domain.
    fn read_domain(&mut self, domain: Domain, members: &str, size: Option<&str>) {
        for at in 0..self.cpus.len() {
            let Cpu { number, domains, .. } = self.cpus[at];
            let path = |file| format!("cpu/cpu{number}/{file}");
            let Some(members) = domains[domain as usize].is_none().then(|| list(&path(members))).flatten() else {
                continue;
            };
            let kibibytes = size.and_then(|size| text(&path(size))?.strip_suffix('K')?.parse::<u32>().ok());
            self.for_each_of(&members, |cpu| {
                cpu.domains[domain as usize] = Some(number);
                cpu.cache_bytes = kibibytes.map_or(cpu.cache_bytes, |size| u64::from(size) << 10);
            });
        }
    }

    /// The CPUs must still be in the order of their numbers.
    fn for_each_of(&mut self, members: &[RangeInclusive<usize>], mut edit: impl FnMut(&mut Cpu)) {
        for range in members {
            let start = self.cpus.partition_point(|cpu| cpu.number < *range.start());
            self.cpus[start..].iter_mut().take_while(|cpu| range.contains(&cpu.number)).for_each(&mut edit);
        }
    }
}

fn text(path: &str) -> Option<String> {
    Some(fs::read_to_string(format!("{ROOT}/{path}")).ok()?.trim_matches(['\n', '\0', ' ']).into())
}

/// Reads a list such as `0-3,8`.
fn list(path: &str) -> Option<Vec<RangeInclusive<usize>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse::<u16>().ok()?.into()..=last.parse::<u16>().ok()?.into())
    };
    text(path)?.split(',').map(range).collect()
}
