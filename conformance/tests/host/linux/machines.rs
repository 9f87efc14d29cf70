//! The device on other machines. Each sysfs tree is generated, with the numbering and the sizes of a real machine's
//! unless it says otherwise.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::scenario::{printed, scenario};

/// What a CPU has in common with others.
#[derive(Clone, Copy)]
struct Place {
    package: usize,
    node: usize,
    l3: usize,
    l2: usize,
    core: usize,
}

struct Machine {
    cpus: usize,
    place: fn(usize) -> Place,
    /// The second and third levels of cache.
    kibibytes: [u32; 2],
}

/// Two EPYC 7451s: four nodes in each, and two caches of three cores in each node.
const EPYC: Machine = Machine {
    cpus: 96,
    place: |cpu| {
        let core = cpu % 48;
        Place { package: core / 24, node: core / 6, l3: core / 3, l2: core, core }
    },
    kibibytes: [512, 8192],
};

/// Two Xeon Gold 6230s with sub-NUMA clustering, so that two nodes share each cache. The numbers are interleaved.
const XEON: Machine = Machine {
    cpus: 80,
    place: |cpu| Place { package: cpu % 2, node: cpu % 4, l3: cpu % 2, l2: cpu % 40, core: cpu % 40 },
    kibibytes: [1024, 28160],
};

/// A Core i7-1370P: six cores of two threads, and two modules of four small cores.
const HYBRID: Machine = Machine {
    cpus: 20,
    place: |cpu| {
        let (l2, core) = if cpu < 12 { (cpu / 2, cpu / 2) } else { (cpu / 4 * 4, cpu) };
        Place { package: 0, node: 0, l3: 0, l2, core }
    },
    kibibytes: [1280, 24576],
};

/// Writes CPUs as Linux does.
fn list(cpus: &[usize]) -> String {
    let runs = cpus.chunk_by(|a, b| a + 1 == *b);
    let runs = runs.map(|run| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() });
    runs.collect::<Vec<_>>().join(",")
}

fn write(root: &Path, name: &str, text: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), format!("{text}\n")).unwrap();
}

impl Machine {
    fn lists(&self, key: fn(Place) -> usize) -> BTreeMap<usize, String> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        (0..self.cpus).for_each(|cpu| groups.entry(key((self.place)(cpu))).or_default().push(cpu));
        groups.into_iter().map(|(key, cpus)| (key, list(&cpus))).collect()
    }

    /// Only the CPUs that are `allowed` get folders.
    fn tree(&self, allowed: impl IntoIterator<Item = usize>) -> TempDir {
        let (tree, allowed) = (TempDir::new().unwrap(), Vec::from_iter(allowed));
        let write = |name: &str, text: &str| write(tree.path(), name, text);
        let for_each_cpu = |name: &str, text: &dyn Fn(Place) -> String| {
            allowed.iter().for_each(|&cpu| write(&format!("cpu/cpu{cpu}/{name}"), &text((self.place)(cpu))));
        };
        let siblings = |name: &str, key: fn(Place) -> usize| {
            let lists = self.lists(key);
            for_each_cpu(name, &|place| lists[&key(place)].clone());
        };
        siblings("topology/core_siblings_list", |it| it.package);
        siblings("topology/thread_siblings_list", |it| it.core);
        let keys: [fn(Place) -> usize; 4] = [|it| it.core, |it| it.core, |it| it.l2, |it| it.l3];
        let [l2, l3] = self.kibibytes;
        let caches = [(1, "Data", 32), (1, "Instruction", 32), (2, "Unified", l2), (3, "Unified", l3)];
        for (index, (level, kind, size)) in caches.into_iter().enumerate() {
            siblings(&format!("cache/index{index}/shared_cpu_list"), keys[index]);
            for (name, text) in [("level", level.to_string()), ("type", kind.into()), ("size", format!("{size}K"))] {
                for_each_cpu(&format!("cache/index{index}/{name}"), &|_| text.clone());
            }
        }
        let nodes = self.lists(|it| it.node);
        nodes.iter().for_each(|(node, cpus)| write(&format!("node/node{node}/cpulist"), cpus));
        write("node/has_cpu", &list(&Vec::from_iter(nodes.into_keys())));
        write("allowed", &[self.cpus].iter().chain(&allowed).map(|number| format!("{number} ")).collect::<String>());
        tree
    }
}

#[track_caller]
fn expect(tree: &TempDir, lines: &[&str]) {
    let description = printed(scenario("describes_a_machine").arg(tree.path()).env_remove("DAVIT_THREADS"));
    assert_eq!(Vec::from_iter(description.lines()), lines);
}

#[test]
fn two_epycs() {
    let lines = [
        "96 units, 8192 KiB",
        "NUMA: 8 parts, the last with 12 on 42-44 90-92",
        "L3: 16 parts, the last with 6 on 45-47 93-95",
        "L2: 48 parts, the last with 2 on 47 95",
        "L1: 48 parts, the last with 2 on 47 95",
    ];
    expect(&EPYC.tree(0..96), &lines);
}

#[test]
fn two_xeons() {
    let lines = [
        "80 units, 28160 KiB",
        "NUMA: 4 parts, the last with 20 on 3 7 11 15 19 23 27 31 35 39 43 47 51 55 59 63 67 71 75 79",
        "L3: 2 parts, the last with 40 on 1 5 9 13 17 21 25 29 33 37 41 45 49 53 57 61 65 69 73 77",
        "L2: 40 parts, the last with 2 on 39 79",
        "L1: 40 parts, the last with 2 on 39 79",
    ];
    expect(&XEON.tree(0..80), &lines);
}

#[test]
fn a_hybrid_laptop() {
    let lines = ["20 units, 24576 KiB", "L2: 8 parts, the last with 4 on 16-19", "L1: 14 parts, the last with 1 on 19"];
    expect(&HYBRID.tree(0..20), &lines);
}

#[test]
fn a_container_has_part_of_its_host() {
    let lines = [
        "5 units, 8192 KiB",
        "NUMA: 2 parts, the last with 3 on 6-7 54",
        "L3: 2 parts, the last with 3 on 6-7 54",
        "L2: 4 parts, the last with 1 on 7",
        "L1: 4 parts, the last with 1 on 7",
    ];
    expect(&EPYC.tree([4, 5, 6, 7, 54]), &lines);
}

#[test]
fn units_that_are_not_cpus_have_no_domains() {
    let tree = EPYC.tree(0..12);
    assert_eq!(printed(scenario("describes_a_machine").arg(tree.path())), "4 units, 8192 KiB\n");
}

#[test]
fn a_sandbox_may_hide_or_garble_the_tree() {
    let tree = EPYC.tree(0..6);
    write(tree.path(), "node/has_cpu", "0-99999999999");
    for cpu in 0..6 {
        fs::remove_dir_all(tree.path().join(format!("cpu/cpu{cpu}/topology"))).unwrap();
        for (index, text) in [(0, ""), (2, "5-1"), (3, "0-5")] {
            write(tree.path(), &format!("cpu/cpu{cpu}/cache/index{index}/shared_cpu_list"), text);
        }
    }
    expect(&tree, &["6 units, 8192 KiB"]);
}

/// It is made up: sixteen sockets, each with 64 cores of two threads.
#[test]
fn a_mask_may_name_cpus_past_1024() {
    let place = |cpu| Place { package: cpu / 128, node: cpu / 128, l3: cpu / 128, l2: cpu / 2, core: cpu / 2 };
    let lines = [
        "12 units, 65536 KiB",
        "NUMA: 3 parts, the last with 4 on 2044-2047",
        "L3: 3 parts, the last with 4 on 2044-2047",
        "L2: 6 parts, the last with 2 on 2046-2047",
        "L1: 6 parts, the last with 2 on 2046-2047",
    ];
    expect(&Machine { cpus: 2048, place, kibibytes: [2048, 65536] }.tree((1020..1028).chain(2044..2048)), &lines);
}

#[test]
fn a_device_may_have_more_than_1024_units() {
    let tree = TempDir::new().unwrap();
    write(tree.path(), "allowed", &[2048].into_iter().chain(0..1500).map(|cpu| format!("{cpu} ")).collect::<String>());
    let description = printed(scenario("describes_a_machine").arg(tree.path()).env_remove("DAVIT_THREADS"));
    assert!(description.starts_with("1500 units") && description.lines().count() == 1, "{description}");
}
