//! Where the units are: which are near each other, and who calls whom.

use std::ops::Range;

use davit_system::os::{Affinity, Cpu, Domain, Topology};
use smallvec::{SmallVec, smallvec};

/// The most units in a cluster. An idle rayon thread searches its whole pool, and one thread wakes a cluster.
const MAX_CLUSTER: usize = 16;
/// Threads are not bound to a cache that fewer share. Virtual machines make up such caches.
const MIN_SHARED_CACHE: usize = 4;
/// The most threads that one calls to call others.
const MAX_LEADERS: usize = 32;

/// Units are numbered so that each core, cache and node is a range of them.
pub struct Layout {
    topology: Topology,
    units: Vec<Unit>,
    clusters: Vec<Range<usize>>,
    /// The unit of each CPU, by its number.
    homes: Vec<Option<usize>>,
}

struct Unit {
    /// The domains that it is in, from the smallest.
    spans: Vec<Range<usize>>,
    /// The units on whose CPUs its threads stay.
    binding: Range<usize>,
    cluster: usize,
    core: usize,
}

/// So many threads are wanted among these units. The first to come calls the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub units: Range<usize>,
    pub threads: usize,
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The ranges of CPUs that have the same key.
fn runs<K: PartialEq>(cpus: &[Cpu], key: impl Fn(&Cpu) -> K) -> Vec<Range<usize>> {
    let lengths = cpus.chunk_by(|a, b| key(a) == key(b)).map(<[_]>::len);
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

fn run_of(runs: &[Range<usize>], unit: usize) -> usize {
    runs.partition_point(|run| run.end <= unit)
}

/// All of `within` but `own`, one span after another. Neighbours start at different places in each.
pub(crate) fn outwards(own: usize, spans: &[Range<usize>], within: Range<usize>) -> impl Iterator<Item = usize> {
    let (mut inner, all) = (own..own + 1, within.clone());
    spans.iter().map(move |span| overlap(span, &all)).chain([within]).flat_map(move |span| {
        let seen = std::mem::replace(&mut inner, span.clone());
        let count = span.len() - seen.len();
        let skip = count * (own - seen.start) / seen.len();
        let unit = move |step| {
            Some(seen.end + step).filter(|&it| it < span.end).unwrap_or_else(|| seen.end + step - span.len())
        };
        (skip..count).chain(0..skip).map(unit)
    })
}

impl Layout {
    /// A unit is a particular CPU only if there are as many of each.
    pub fn new(topology: Topology, count: usize) -> Self {
        let anonymous = || (0..count).map(|number| Cpu { number, ..Cpu::default() }).collect();
        let cpus: Vec<_> = if topology.cpus.len() == count { topology.cpus.clone() } else { anonymous() };
        let name = |cpu: &Cpu, domain: Domain| cpu.domains[domain as usize];
        let cores = runs(&cpus, |cpu| name(cpu, Domain::Core).ok_or(cpu.number));
        let caches = runs(&cpus, |cpu| (name(cpu, Domain::Node), name(cpu, Domain::L3)));
        let is_shared = caches.iter().any(|cache| cache.len() >= MIN_SHARED_CACHE);
        let bindings = if is_shared { caches } else { runs(&cpus, |cpu| name(cpu, Domain::Node)) };
        let clusters: Vec<_> = bindings.iter().flat_map(|binding| split(binding, &cores)).collect();
        let mut levels = Domain::ALL.map(|domain| runs(&cpus, |cpu| name(cpu, domain))).to_vec();
        levels.push(clusters.clone());
        let unit = |unit| {
            let mut spans: Vec<_> = levels.iter().map(|runs| runs[run_of(runs, unit)].clone()).collect();
            spans.sort_by_key(Range::len);
            spans.dedup_by(|outer, inner| *outer == *inner || overlap(outer, inner) != *inner);
            let binding = bindings[run_of(&bindings, unit)].clone();
            Unit { spans, binding, cluster: run_of(&clusters, unit), core: run_of(&cores, unit) }
        };
        let mut homes = vec![None; topology.cpus.iter().map(|cpu| cpu.number + 1).max().unwrap_or(0)];
        for (rank, cpu) in topology.cpus.iter().enumerate() {
            homes[cpu.number] = Some(rank * count / topology.cpus.len());
        }
        Self { units: (0..count).map(unit).collect(), topology, clusters, homes }
    }

    fn is_exact(&self) -> bool {
        self.topology.cpus.len() == self.units.len()
    }

    /// The CPUs on which these units run.
    pub fn cpus(&self, units: Range<usize>) -> &[Cpu] {
        if self.is_exact() { &self.topology.cpus[units] } else { &self.topology.cpus }
    }

    pub fn line_bytes(&self) -> Option<u32> {
        self.topology.line_bytes
    }

    /// Divides the units into those that share a domain, unless that is unknown or would not divide them.
    pub fn domains(&self, units: Range<usize>, domain: Domain) -> Option<Vec<Range<usize>>> {
        let (cpus, name) = (self.cpus(units.clone()), |cpu: &Cpu| cpu.domains[domain as usize]);
        let parts = runs(cpus, name).into_iter().map(|run| units.start + run.start..units.start + run.end);
        let is_known = self.is_exact() && cpus.iter().all(|cpu| name(cpu).is_some());
        Some(parts.collect::<Vec<_>>()).filter(|parts| is_known && parts.len() > 1)
    }

    /// Units that are near each other, and share a pool of threads.
    pub fn clusters(&self) -> &[Range<usize>] {
        &self.clusters
    }

    pub fn cluster_of(&self, unit: usize) -> usize {
        self.units[unit].cluster
    }

    pub(crate) fn spans(&self, unit: usize) -> &[Range<usize>] {
        &self.units[unit].spans
    }

    #[inline]
    pub(crate) fn unit_of(&self, cpu: usize) -> Option<usize> {
        *self.homes.get(cpu)?
    }

    /// The units among `within` on whose CPUs a worker on `unit` stays.
    pub(crate) fn binding(&self, unit: usize, within: Range<usize>) -> Range<usize> {
        overlap(&self.units[unit].binding, &within)
    }

    pub(crate) fn affinity(&self, units: Range<usize>) -> Affinity {
        self.cpus(units).iter().map(|cpu| cpu.number).collect()
    }

    /// All of `within`, from `unit` outwards.
    pub(crate) fn nearest(&self, unit: usize, within: Range<usize>) -> impl Iterator<Item = usize> {
        [unit].into_iter().chain(outwards(unit, self.spans(unit), within))
    }

    /// The calls that a thread at `home` makes for the threads of `part`, in order. It may itself be one of them.
    /// Near cores are chosen before far ones, and every core before a second thread on any.
    pub fn fan_out(&self, part: Part, home: usize, is_one: bool) -> SmallVec<[Part; 4]> {
        let (mut calls, mut own) = (SmallVec::new(), part);
        while self.cluster_of(own.units.start) != self.cluster_of(own.units.end - 1) {
            let mut parts = self.divide(own, home);
            own = parts.remove(0);
            calls.extend(parts.into_iter().filter(|part| part.threads > 0));
        }
        calls.extend((usize::from(is_one)..own.threads).map(|_| Part { threads: 1, ..own.clone() }));
        calls
    }

    /// Shares the threads among groups of clusters, of which the first has `home`.
    fn divide(&self, Part { units, mut threads }: Part, home: usize) -> SmallVec<[Part; 4]> {
        let cores = |units: &Range<usize>| self.units[units.end - 1].core + 1 - self.units[units.start].core;
        let nearby = overlap(&self.clusters[self.cluster_of(home)], &units);
        if threads <= cores(&nearby) {
            return smallvec![Part { units: nearby, threads }];
        }
        let clusters = &self.clusters[self.cluster_of(units.start)..=self.cluster_of(units.end - 1)];
        let groups = clusters.chunks(clusters.len().div_ceil(MAX_LEADERS));
        let groups = groups.map(|group| overlap(&(group[0].start..group[group.len() - 1].end), &units));
        let mut parts: SmallVec<[_; 4]> = groups.map(|units| Part { units, threads: 0 }).collect();
        let distance = |units: &Range<usize>| self.spans(home).iter().filter(|it| !it.contains(&units.start)).count();
        parts.sort_by_key(|part| (!part.units.contains(&home), distance(&part.units), part.units.start < home));
        for room in [&cores as &dyn Fn(&Range<usize>) -> usize, &|units| units.len()] {
            for part in &mut parts {
                let more = threads.min(room(&part.units).saturating_sub(part.threads));
                (part.threads, threads) = (part.threads + more, threads - more);
            }
        }
        parts
    }
}

/// Cuts a range into clusters of about one size, between cores.
fn split(range: &Range<usize>, cores: &[Range<usize>]) -> Vec<Range<usize>> {
    let count = range.len().div_ceil(MAX_CLUSTER);
    let cut = |index| cores[run_of(cores, range.start + range.len() * index / count)].start.max(range.start);
    let mut cuts: Vec<_> = (0..count).map(cut).chain([range.end]).collect();
    cuts.dedup();
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
