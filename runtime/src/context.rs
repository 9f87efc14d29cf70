//! Contexts.

use std::sync::Arc;

use davit_scheduler::{self as scheduler, Bounds, Lease, Partition};
use opencl_sys::*;

use crate::checking::Orders;
use crate::memory::{BufferPool, Directory, Users};
use crate::object::{self, Destructors};
use crate::queue::DeviceQueues;
use crate::{Device, Error, Header, Info, Result, platform, work};

/// It is told why a call failed.
type ErrorCallback = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    header: Header,
    devices: Vec<Arc<Device>>,
    properties: Vec<u64>,
    on_error: Option<ErrorCallback>,
    destructors: Destructors,
    pub(crate) pool: Arc<BufferPool>,
    pub(crate) directory: Directory,
    /// For each kind of unified memory, the launches that may use any of it.
    pub(crate) indirect_users: [Users; 3],
    pub(crate) device_queues: DeviceQueues,
    /// Only checked mode uses it.
    pub(crate) orders: Orders,
    _threads: Lease,
}
object!(Context, "context", CL_INVALID_CONTEXT);

impl Context {
    pub fn new(device: &Arc<Device>) -> Arc<Self> {
        Self::assemble(vec![device.clone()], &[], None)
    }

    pub fn with_properties(
        given: &[Arc<Device>],
        properties: &[u64],
        on_error: Option<ErrorCallback>,
    ) -> Result<Arc<Self>> {
        let names = [CL_CONTEXT_PLATFORM as u64, CL_CONTEXT_INTEROP_USER_SYNC as u64];
        let [owner, user_sync] = object::properties(properties, names, CL_INVALID_PROPERTY)?;
        let is_ours = owner.is_none_or(|owner| owner == platform::handle() as u64);
        ensure!(is_ours, CL_INVALID_PLATFORM, "CL_CONTEXT_PLATFORM is not Davit");
        ensure!(user_sync <= Some(1), CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is not true or false");
        ensure!(!given.is_empty(), CL_INVALID_VALUE, "devices is empty");
        let mut devices: Vec<Arc<Device>> = Vec::new();
        for device in given {
            if !devices.iter().any(|seen| Arc::ptr_eq(seen, device)) {
                devices.push(device.clone());
            }
        }
        Ok(Self::assemble(devices, properties, on_error))
    }

    fn assemble(devices: Vec<Arc<Device>>, properties: &[u64], on_error: Option<ErrorCallback>) -> Arc<Self> {
        // Pages stay on the node that first touched them, and the next buffer may be for another's sub-device.
        let is_spread = devices.len() > 1 && Device::root().has_several_nodes();
        Arc::new(Self {
            header: Header::default(),
            devices,
            properties: properties.into(),
            on_error,
            destructors: Destructors::default(),
            pool: Arc::new(BufferPool::new(!is_spread)),
            directory: Directory::default(),
            indirect_users: Default::default(),
            device_queues: DeviceQueues::default(),
            orders: Orders::default(),
            _threads: work::scheduler().lease(),
        })
    }

    pub fn on_destruction(self: &Arc<Self>, callback: impl FnOnce() + Send + 'static) {
        self.destructors.add(self, callback);
    }

    pub(crate) fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    /// The units that fill its new buffers, so that the pages land beside those that will use them.
    pub(crate) fn home(&self) -> Partition {
        match &self.devices[..] {
            [only] if only.share().bounds == Bounds::Cpus => only.share(),
            _ => work::scheduler().whole(),
        }
    }

    pub fn check_device(&self, device: &Device) -> Result<()> {
        let is_ours = device.lineage_in(&self.devices).next().is_some();
        ensure!(is_ours, CL_INVALID_DEVICE, "the device is not one of the context's");
        Ok(())
    }

    /// Refuses an argument that was made in another context.
    pub(crate) fn check_same(&self, other: &Self, argument: &str) -> Result<()> {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{argument} belongs to another context");
        Ok(())
    }

    pub(crate) fn notify(self: &Arc<Self>, text: &str) {
        if self.on_error.is_some() {
            let (context, text) = (self.clone(), text.to_owned());
            scheduler::call(move || context.on_error.iter().for_each(|callback| callback(&text)));
        }
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => self.header.references().into(),
            CL_CONTEXT_NUM_DEVICES => (self.devices.len() as u32).into(),
            CL_CONTEXT_DEVICES => Info::list(&self.devices),
            CL_CONTEXT_PROPERTIES => Info::list(self.properties.iter().copied()),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let destructors = std::mem::take(&mut self.destructors);
        scheduler::destroy(move || destructors.run());
    }
}
