//! The CPU, and the sub-devices that share out its threads.

mod info;
pub(crate) mod limits;

use std::sync::{Arc, LazyLock};

use davit_system::{cpu, os};
use opencl_sys::*;

use crate::environment::environment;
use crate::{Header, Result};

#[repr(C)]
pub struct Device {
    header: Header,
    parent: Option<Arc<Device>>,
    /// The properties that made a sub-device, with their terminators.
    partition: Vec<u64>,
    units: usize,
}
object!(Device, "device", CL_INVALID_DEVICE);

const EQUALLY: u64 = CL_DEVICE_PARTITION_EQUALLY as u64;
const BY_COUNTS: u64 = CL_DEVICE_PARTITION_BY_COUNTS as u64;

impl Device {
    pub fn root() -> &'static Arc<Self> {
        static ROOT: LazyLock<Arc<Device>> = LazyLock::new(|| Device::new(None, &[], environment().threads));
        &ROOT
    }

    fn new(parent: Option<&Arc<Self>>, partition: &[u64], units: usize) -> Arc<Self> {
        Arc::new(Self { header: Header::default(), parent: parent.cloned(), partition: partition.into(), units })
    }

    /// The root device, if a `cl_device_type` includes it.
    pub fn of_type(types: u64) -> Result<&'static Arc<Self>> {
        let ours = CL_DEVICE_TYPE_DEFAULT | environment().device_type;
        let known = ours | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
        let is_valid = types & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || (types != 0 && types & !known == 0);
        ensure!(is_valid, CL_INVALID_DEVICE_TYPE, "device_type {types:#x} is not a set of device types");
        let why = "leaves out the only device, which is a CPU unless DAVIT_DEVICE_TYPE=gpu";
        ensure!(types & ours != 0, CL_DEVICE_NOT_FOUND, "device_type {types:#x} {why}");
        Ok(Self::root())
    }

    pub fn name(&self) -> String {
        format!("Davit CPU ({})", cpu::name())
    }

    /// How many threads run one of its commands.
    pub fn units(&self) -> usize {
        self.units
    }

    /// Nanoseconds on the clock that times its commands, which is also the host's.
    pub fn time(&self) -> u64 {
        os::now()
    }

    pub fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    /// The index in `devices` of this device and of each ancestor that is there, nearest first.
    pub(crate) fn lineage_in(&self, devices: &[Arc<Self>]) -> impl Iterator<Item = usize> {
        let lineage = std::iter::successors(Some(self), |device| device.parent.as_deref());
        lineage.filter_map(|device| devices.iter().position(|listed| std::ptr::eq(&**listed, device)))
    }

    /// Makes sub-devices. `properties` is as `clCreateSubDevices` or `clCreateSubDevicesEXT` takes it.
    pub fn partition(self: &Arc<Self>, properties: &[u64]) -> Result<Vec<Arc<Self>>> {
        let units = self.units as u64;
        ensure!(units > 1, CL_INVALID_VALUE, "a device with one compute unit cannot be partitioned");
        let (failed, bad_count) = match properties {
            [EQUALLY | BY_COUNTS, ..] => (CL_DEVICE_PARTITION_FAILED, CL_INVALID_DEVICE_PARTITION_COUNT),
            _ => (CL_DEVICE_PARTITION_FAILED_EXT, CL_INVALID_PARTITION_COUNT_EXT),
        };
        let counts = match *properties {
            [EQUALLY | CL_DEVICE_PARTITION_EQUALLY_EXT, each, 0] => {
                ensure!(each != 0, CL_INVALID_VALUE, "properties asks for sub-devices with no compute unit");
                ensure!(each <= units, bad_count, "properties asks for {each} of the device's {units} compute units");
                ensure!(each < units, failed, "one part with all {units} compute units is no partition");
                vec![each; (units / each) as usize]
            }
            [BY_COUNTS | CL_DEVICE_PARTITION_BY_COUNTS_EXT, ref counts @ .., 0, 0] => {
                let total = counts.iter().copied().fold(0, u64::saturating_add);
                ensure!((1..=units).contains(&total), bad_count, "the counts must total from 1 to {units}");
                counts.into()
            }
            _ => return Err(error!(CL_INVALID_VALUE, "properties must partition equally or by counts")),
        };
        Ok(counts.into_iter().map(|count| Self::new(Some(self), properties, count as usize)).collect())
    }
}

impl Drop for Device {
    /// A sub-device may be divided again any number of times, so this must not recurse.
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            self.parent = parent.parent.take();
        }
    }
}
