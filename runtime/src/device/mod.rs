//! The CPU, and the sub-devices that share out its threads.

mod info;
pub(crate) mod limits;
mod partition;

use std::sync::{Arc, LazyLock};

use davit_scheduler::Partition;
use davit_system::{cpu, os};
use opencl_sys::*;

use crate::environment::environment;
use crate::work::scheduler;
use crate::{Header, Result};

#[repr(C)]
pub struct Device {
    header: Header,
    parent: Option<Arc<Device>>,
    /// The properties that made a sub-device, with their terminators.
    properties: Vec<u64>,
    share: Partition,
}
object!(Device, "device", CL_INVALID_DEVICE);

impl Device {
    pub fn root() -> &'static Arc<Self> {
        static ROOT: LazyLock<Arc<Device>> = LazyLock::new(|| Device::new(None, &[], scheduler().whole()));
        &ROOT
    }

    fn new(parent: Option<&Arc<Self>>, properties: &[u64], share: Partition) -> Arc<Self> {
        Arc::new(Self { header: Header::default(), parent: parent.cloned(), properties: properties.into(), share })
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

    /// How many threads run its commands at once.
    pub fn units(&self) -> usize {
        self.share.units().len()
    }

    pub(crate) fn share(&self) -> Partition {
        self.share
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
}

impl Drop for Device {
    /// A sub-device may be divided again any number of times, so this must not recurse.
    fn drop(&mut self) {
        while let Some(mut parent) = self.parent.take().and_then(Arc::into_inner) {
            self.parent = parent.parent.take();
        }
    }
}
