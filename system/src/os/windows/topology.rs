//! Which CPUs share a core, a cache or memory, as `GetLogicalProcessorInformationEx` tells it.

use windows_sys::Win32::System::SystemInformation::*;

use crate::os::affinity::WORD_BITS;
use crate::os::{Affinity, Domain, Topology};

/// A record's masks come after so many bytes, of which the last two count them. Each has 16 bytes.
const BEFORE_MASKS: usize = 32;
const BEFORE_CACHE_MASKS: usize = 40;

/// CPUs that share something.
struct Sharing {
    domain: Domain,
    cpus: Affinity,
    /// Both are 0 unless it is a cache.
    cache_bytes: u64,
    line_bytes: u32,
}

fn records() -> Vec<u8> {
    let mut bytes = 0;
    // SAFETY: the first call writes only the size, and the second no more than that, to aligned memory.
    unsafe {
        GetLogicalProcessorInformationEx(RelationAll, std::ptr::null_mut(), &mut bytes);
        let mut words = vec![0_u64; bytes.div_ceil(8) as usize];
        let is_filled = GetLogicalProcessorInformationEx(RelationAll, words.as_mut_ptr().cast(), &mut bytes) != 0;
        words.into_iter().flat_map(u64::to_le_bytes).take(if is_filled { bytes as usize } else { 0 }).collect()
    }
}

fn field(record: &[u8], at: usize, bytes: usize) -> Option<u64> {
    Some(record.get(at..at + bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn parse(mut records: &[u8]) -> impl Iterator<Item = Sharing> {
    let each = std::iter::from_fn(move || records.split_off(..field(records, 4, 4).filter(|&it| it > 0)? as usize));
    each.filter_map(sharing)
}

#[allow(non_upper_case_globals, reason = "they are Windows's names")]
fn sharing(record: &[u8]) -> Option<Sharing> {
    let (mut masks, mut cache_bytes, mut line_bytes) = (BEFORE_MASKS, 0, 0);
    let domain = match field(record, 0, 4)? as i32 {
        RelationProcessorCore => Domain::Core,
        RelationProcessorPackage => Domain::Package,
        RelationNumaNode => Domain::Node,
        RelationCache if field(record, 16, 4)? as i32 != CacheInstruction => {
            (masks, line_bytes, cache_bytes) =
                (BEFORE_CACHE_MASKS, field(record, 10, 2)? as u32, field(record, 12, 4)?);
            *[Domain::L1, Domain::L2, Domain::L3, Domain::L4].get(field(record, 8, 1)?.checked_sub(1)? as usize)?
        }
        _ => return None,
    };
    // Before Windows 11, the one mask of a cache or a node was not counted.
    let places = (0..field(record, masks - 2, 2)?.max(1) as usize).map(|index| masks + 16 * index);
    let groups = places.filter_map(|at| Some((field(record, at, 8)?, field(record, at + 8, 2)? as usize)));
    let cpus = groups.flat_map(|(mask, group)| {
        (0..WORD_BITS).filter(move |bit| mask >> bit & 1 != 0).map(move |bit| group * WORD_BITS + bit)
    });
    Some(Sharing { domain, cpus: cpus.collect(), cache_bytes, line_bytes })
}

pub(super) fn active_cpus() -> Affinity {
    let records = records();
    parse(&records).filter(|it| it.domain == Domain::Core).flat_map(|it| Vec::from_iter(it.cpus.cpus())).collect()
}

impl Topology {
    /// The CPUs are in the order of their numbers.
    pub(in crate::os) fn describe(&mut self) {
        self.describe_from(&records());
    }

    fn describe_from(&mut self, records: &[u8]) {
        for Sharing { domain, cpus, cache_bytes, line_bytes } in parse(records) {
            self.line_bytes = self.line_bytes.or((line_bytes > 0).then_some(line_bytes));
            let name = cpus.cpus().next();
            for number in cpus.cpus() {
                let Ok(at) = self.cpus.binary_search_by_key(&number, |cpu| cpu.number) else { continue };
                let cpu = &mut self.cpus[at];
                (cpu.domains[domain as usize], cpu.cache_bytes) = (name, cpu.cache_bytes.max(cache_bytes));
            }
        }
    }
}

/// It is made up: one package of two groups, each of which has 48 CPUs and a cache.
#[test]
fn cpus_past_the_first_group_have_their_own_domains() {
    type Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
    let mask = |group| GROUP_AFFINITY { Mask: (1 << 48) - 1, Group: group, Reserved: [0; 3] };
    let bytes = |mut record: Record, end: usize, more: &[u8]| {
        record.Size = (end + more.len()) as u32;
        // SAFETY: the record started as zeros, and has this many bytes.
        [unsafe { std::slice::from_raw_parts((&raw const record).cast::<u8>(), end) }, more].concat()
    };
    let mut package = Record { Relationship: RelationProcessorPackage, ..Record::default() };
    (package.Anonymous.Processor.GroupCount, package.Anonymous.Processor.GroupMask) = (2, [mask(0)]);
    let second = [(1_u64 << 48) - 1, 1].map(u64::to_le_bytes).concat();
    let mut records = bytes(package, 8 + size_of::<PROCESSOR_RELATIONSHIP>(), &second);
    for group in 0..2 {
        let mut cache = Record { Relationship: RelationCache, ..Record::default() };
        (cache.Anonymous.Cache.Level, cache.Anonymous.Cache.LineSize) = (3, 64);
        (cache.Anonymous.Cache.CacheSize, cache.Anonymous.Cache.Anonymous.GroupMask) = (32 << 20, mask(group));
        records.extend(bytes(cache, 8 + size_of::<CACHE_RELATIONSHIP>(), &[]));
    }
    let cpus = [0, 47, 64, 111].map(|number| crate::os::Cpu { number, ..Default::default() }).into();
    let mut topology = Topology { cpus, line_bytes: None };
    topology.describe_from(&records);
    let names = |domain: Domain| Vec::from_iter(topology.cpus.iter().filter_map(|cpu| cpu.domains[domain as usize]));
    assert_eq!((names(Domain::Package), names(Domain::L3)), (vec![0; 4], vec![0, 0, 64, 64]));
    assert_eq!((topology.line_bytes, topology.cpus[3].cache_bytes), (Some(64), 32 << 20));
}
