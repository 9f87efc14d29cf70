//! Sub-devices, each of which has a range of its parent's compute units.

use std::ops::Range;
use std::sync::Arc;

use davit_scheduler::{Bounds, Partition};
use davit_system::os::Domain;
use opencl_sys::*;

use super::Device;
use crate::work::scheduler;
use crate::{Info, Result};

const EQUALLY: u64 = CL_DEVICE_PARTITION_EQUALLY as u64;
const BY_COUNTS: u64 = CL_DEVICE_PARTITION_BY_COUNTS as u64;
const BY_DOMAIN: u64 = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN as u64;

/// A domain's name in the core API, and in `cl_ext_device_fission`.
type Names = [u64; 2];
const CORE: usize = 0;
const EXTENSION: usize = 1;

/// In the order in which [`NEXT`] tries them.
const DOMAINS: [(Domain, Names); 5] = [
    (Domain::Node, [CL_DEVICE_AFFINITY_DOMAIN_NUMA, CL_AFFINITY_DOMAIN_NUMA_EXT as u64]),
    (Domain::L4, [CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE, CL_AFFINITY_DOMAIN_L4_CACHE_EXT as u64]),
    (Domain::L3, [CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE, CL_AFFINITY_DOMAIN_L3_CACHE_EXT as u64]),
    (Domain::L2, [CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, CL_AFFINITY_DOMAIN_L2_CACHE_EXT as u64]),
    (Domain::L1, [CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE, CL_AFFINITY_DOMAIN_L1_CACHE_EXT as u64]),
];
const NEXT: Names = [CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, CL_AFFINITY_DOMAIN_NEXT_FISSIONABLE_EXT as u64];

impl Device {
    /// Makes sub-devices. `properties` is as `clCreateSubDevices` or `clCreateSubDevicesEXT` takes it.
    pub fn partition(self: &Arc<Self>, properties: &[u64]) -> Result<Vec<Arc<Self>>> {
        ensure!(self.units() > 1, CL_INVALID_VALUE, "a device with one compute unit cannot be partitioned");
        let make = |parts: Vec<Range<usize>>, properties: &[u64], bounds| {
            let part = |units: Range<usize>| Partition { start: units.start, end: units.end, bounds };
            parts.into_iter().map(|units| Self::new(Some(self), properties, part(units))).collect()
        };
        let [scheme @ (BY_DOMAIN | CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN_EXT), wanted, 0] = *properties else {
            let bounds = if self.share.bounds == Bounds::Cpus { Bounds::Cpus } else { Bounds::Count };
            let ranges = self.counts(properties)?.into_iter().scan(self.share.start, |end, count| {
                let start = std::mem::replace(end, *end + count as usize);
                Some(start..*end)
            });
            return Ok(make(ranges.collect(), properties, bounds));
        };
        let api = if scheme == BY_DOMAIN { CORE } else { EXTENSION };
        let found = self.domains(api).find(|(name, _)| wanted == *name || wanted == NEXT[api]);
        let (name, parts) =
            found.ok_or_else(|| error!(CL_INVALID_VALUE, "affinity domain {wanted:#x} does not divide the device"))?;
        Ok(make(parts, &[scheme, name, 0], Bounds::Cpus))
    }

    fn counts(&self, properties: &[u64]) -> Result<Vec<u64>> {
        let units = self.units() as u64;
        let (failed, bad_count) = match properties {
            [EQUALLY | BY_COUNTS, ..] => (CL_DEVICE_PARTITION_FAILED, CL_INVALID_DEVICE_PARTITION_COUNT),
            _ => (CL_DEVICE_PARTITION_FAILED_EXT, CL_INVALID_PARTITION_COUNT_EXT),
        };
        match *properties {
            [EQUALLY | CL_DEVICE_PARTITION_EQUALLY_EXT, each, 0] => {
                ensure!(each != 0, CL_INVALID_VALUE, "properties asks for sub-devices with no compute unit");
                ensure!(each <= units, bad_count, "properties asks for {each} of the device's {units} compute units");
                ensure!(each < units, failed, "one part with all {units} compute units is no partition");
                Ok(vec![each; (units / each) as usize])
            }
            [BY_COUNTS | CL_DEVICE_PARTITION_BY_COUNTS_EXT, ref counts @ .., 0, 0] => {
                let total = counts.iter().copied().fold(0, u64::saturating_add);
                ensure!((1..=units).contains(&total), bad_count, "the counts must total from 1 to {units}");
                ensure!(!counts.contains(&0), bad_count, "properties asks for a sub-device with no compute unit");
                Ok(counts.into())
            }
            _ => Err(error!(CL_INVALID_VALUE, "properties must partition equally, by counts or by affinity domain")),
        }
    }

    /// The affinity domains that divide it, each with the parts.
    fn domains(&self, api: usize) -> impl Iterator<Item = (u64, Vec<Range<usize>>)> {
        let parts = |domain| scheduler().layout().domains(self.share.units(), domain);
        DOMAINS.into_iter().filter_map(move |(domain, names)| Some((names[api], parts(domain)?)))
    }

    fn domain_names(&self, api: usize) -> Vec<u64> {
        let mut names: Vec<_> = self.domains(api).map(|(name, _)| name).collect();
        names.extend(names.first().map(|_| NEXT[api]));
        names
    }

    pub(super) fn partitioning(&self, name: u32) -> Option<Info> {
        let is_divisible = self.units() > 1;
        let schemes = |schemes: [u64; 3]| match self.domains(CORE).next() {
            _ if !is_divisible => 0u64.into(),
            Some(_) => Info::list(schemes),
            None => Info::list(schemes.into_iter().take(2)),
        };
        Some(match name {
            CL_DEVICE_MAX_COMPUTE_UNITS => (self.units() as u32).into(),
            CL_DEVICE_PARTITION_MAX_SUB_DEVICES => (if is_divisible { self.units() as u32 } else { 0 }).into(),
            CL_DEVICE_PARTITION_PROPERTIES => schemes([EQUALLY, BY_COUNTS, BY_DOMAIN]),
            CL_DEVICE_PARTITION_TYPES_EXT => schemes([
                CL_DEVICE_PARTITION_EQUALLY_EXT,
                CL_DEVICE_PARTITION_BY_COUNTS_EXT,
                CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN_EXT,
            ]),
            CL_DEVICE_PARTITION_AFFINITY_DOMAIN => self.domain_names(CORE).into_iter().sum::<u64>().into(),
            CL_DEVICE_AFFINITY_DOMAINS_EXT => Info::list(self.domain_names(EXTENSION)),
            CL_DEVICE_PARTITION_STYLE_EXT if self.is_root() => CL_PROPERTIES_LIST_END_EXT.into(),
            CL_DEVICE_PARTITION_TYPE | CL_DEVICE_PARTITION_STYLE_EXT => Info::list(self.properties.iter().copied()),
            CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARENT_DEVICE_EXT => self.parent.as_ref().into(),
            CL_DEVICE_REFERENCE_COUNT | CL_DEVICE_REFERENCE_COUNT_EXT => self.header.references().into(),
            _ => return None,
        })
    }

    /// The largest last-level cache that any of its compute units has.
    pub(super) fn cache_bytes(&self) -> u64 {
        scheduler().layout().cpus(self.share.units()).iter().map(|cpu| cpu.cache_bytes).fold(32 << 10, u64::max)
    }

    pub(crate) fn has_several_nodes(&self) -> bool {
        scheduler().layout().domains(self.share.units(), Domain::Node).is_some()
    }
}
