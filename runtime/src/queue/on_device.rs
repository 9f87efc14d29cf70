//! On-device queues. One is only a budget of bytes, since a kernel's children are run by their own family.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;

use super::Queue;
use crate::device::limits::{DEVICE_QUEUE_BYTES, PREFERRED_DEVICE_QUEUE_BYTES};
use crate::object::lock;
use crate::{Context, Device, Result};

pub(super) struct Capacity {
    pub bytes: u64,
    used: AtomicU64,
}

impl Capacity {
    pub fn new(size: Option<u64>) -> Result<Self> {
        let bytes = size.unwrap_or(PREFERRED_DEVICE_QUEUE_BYTES);
        ensure!(bytes <= DEVICE_QUEUE_BYTES, CL_INVALID_VALUE, "CL_QUEUE_SIZE is more than {DEVICE_QUEUE_BYTES}");
        Ok(Self { bytes, used: 0.into() })
    }
}

/// Bytes of a queue, which a command has until it begins.
pub(crate) struct Room(Arc<Queue>, u64);

impl Room {
    pub fn take(queue: &Arc<Queue>, bytes: u64) -> Option<Self> {
        let capacity = queue.capacity.as_ref()?;
        let add = |used: u64| used.checked_add(bytes).filter(|&sum| sum <= capacity.bytes);
        capacity.used.fetch_update(Relaxed, Relaxed, add).ok().map(|_| Self(queue.clone(), bytes))
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.0.capacity.as_ref().inspect(|capacity| _ = capacity.used.fetch_sub(self.1, Relaxed));
    }
}

/// A context's on-device queues.
#[derive(Default)]
pub(crate) struct DeviceQueues(Mutex<Vec<Listed>>);

struct Listed {
    queue: Weak<Queue>,
    device: Arc<Device>,
    is_default: bool,
}

fn on<'a>(list: &'a [Listed], device: &'a Arc<Device>) -> impl Iterator<Item = &'a Listed> {
    list.iter().filter(|it| Arc::ptr_eq(&it.device, device))
}

fn default_in(list: &[Listed], device: &Arc<Device>) -> Option<Arc<Queue>> {
    on(list, device).filter(|it| it.is_default).find_map(|it| it.queue.upgrade())
}

impl DeviceQueues {
    /// Gives the queue to use.
    pub(super) fn add(&self, queue: Arc<Queue>) -> Arc<Queue> {
        let (mut list, is_default) = (lock(&self.0), queue.properties.load(Relaxed) & CL_QUEUE_ON_DEVICE_DEFAULT != 0);
        list.retain(|it| it.queue.strong_count() > 0);
        is_default.then(|| default_in(&list, &queue.device)).flatten().unwrap_or_else(|| {
            list.push(Listed { queue: Arc::downgrade(&queue), device: queue.device.clone(), is_default });
            queue.clone()
        })
    }

    pub fn default_for(&self, device: &Arc<Device>) -> Option<Arc<Queue>> {
        default_in(&lock(&self.0), device)
    }

    pub fn all_for(&self, device: &Arc<Device>) -> Vec<Arc<Queue>> {
        on(&lock(&self.0), device).filter_map(|it| it.queue.upgrade()).collect()
    }
}

impl Queue {
    pub(crate) fn is_on_device(&self) -> bool {
        self.capacity.is_some()
    }
}

impl Context {
    pub fn set_default_queue(&self, device: &Arc<Device>, queue: &Arc<Queue>) -> Result<()> {
        self.check_device(device)?;
        let is_valid =
            queue.is_on_device() && std::ptr::eq(self, &*queue.context) && Arc::ptr_eq(device, &queue.device);
        ensure!(is_valid, CL_INVALID_COMMAND_QUEUE, "command_queue is not an on-device queue of this device");
        for listed in lock(&self.device_queues.0).iter_mut().filter(|it| Arc::ptr_eq(&it.device, device)) {
            listed.is_default = listed.queue.as_ptr() == Arc::as_ptr(queue);
        }
        Ok(())
    }
}
