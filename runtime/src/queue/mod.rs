//! Command queues, which turn the order of commands into edges of the scheduler's graph.

mod buffers;
mod command;
mod images;
mod native;
mod on_device;
mod shared;

use std::slice::from_ref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use davit_scheduler::{Caller, Node, Ordering, Stream};
use davit_system::os;
use opencl_sys::*;

use crate::checking::{Standing, Watched};
use crate::environment::environment;
use crate::memory::transfer::Transfer;
use crate::memory::{Reach, note_write};
use crate::object::{self, lock};
use crate::work::{Cost, Submission, Work, run_here, scheduler};
use crate::{Context, Device, Error, Event, Header, Info, Kernel, Memory, NdRange, Result};
pub use buffers::Rectangle;
pub(crate) use command::Action;
pub use command::Command;
pub use images::ImageMapping;
use native::Native;
pub(crate) use on_device::{DeviceQueues, Room};

pub(crate) const SUPPORTED_PROPERTIES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// What a command with no work passes for it.
const NO_WORK: Option<Transfer> = None;

/// The work of a command that does nothing, but whose memory objects must outlast it.
fn holding(objects: &[Arc<Memory>]) -> Option<impl Work + use<>> {
    Some(Native::new(|| (), Cost::Bounded(0), objects))
}

/// How a command is enqueued.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub after: &'a [Arc<Event>],
    pub is_blocking: bool,
    pub wants_event: bool,
}

/// The command's event, if the [`Order`] wanted it.
pub type Enqueued = Result<Option<Arc<Event>>>;

/// It is aligned so that two threads with a queue each share no cache line.
#[repr(C, align(128))]
pub struct Queue {
    header: Header,
    device: Arc<Device>,
    properties: AtomicU64,
    property_list: Vec<u64>,
    stream: Arc<Stream>,
    /// What an on-device queue has room for. The host cannot enqueue to one.
    capacity: Option<on_device::Capacity>,
    /// A command's own failure, which the next blocking call reports.
    fault: Mutex<Option<Error>>,
    has_fault: AtomicBool,
    /// In checked mode: its commands that have finished, and the barriers among them.
    pub(crate) finished: [Standing; 2],
    context: Arc<Context>,
}
object!(Queue, "command queue", CL_INVALID_COMMAND_QUEUE);

fn check_properties(properties: u64) -> Result<()> {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let is_valid = properties & !(SUPPORTED_PROPERTIES | on_device) == 0;
    ensure!(is_valid, CL_INVALID_VALUE, "properties {properties:#x} has unknown bits");
    if properties & on_device == 0 {
        return Ok(());
    }
    let needed = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    ensure!(properties & needed == needed, CL_INVALID_VALUE, "properties {properties:#x} is not a valid combination");
    Ok(())
}

fn check_map_flags(access: u64) -> Result<()> {
    let is_valid = access & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || access == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(is_valid, CL_INVALID_VALUE, "map_flags {access:#x} is not valid");
    Ok(())
}

fn check_migration_flags(flags: u64) -> Result<()> {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, CL_INVALID_VALUE, "flags has the unknown bits {unknown:#x}");
    Ok(())
}

impl Queue {
    pub fn new(context: &Arc<Context>, device: &Arc<Device>, properties: u64) -> Result<Arc<Self>> {
        ensure!(
            properties & !SUPPORTED_PROPERTIES == 0,
            CL_INVALID_VALUE,
            "properties {properties:#x} has unknown bits"
        );
        Self::assemble(context, device, (properties, None), &[])
    }

    /// A request for a default on-device queue gives the one that there is, if any.
    pub fn with_properties(context: &Arc<Context>, device: &Arc<Device>, list: &[u64]) -> Result<Arc<Self>> {
        let names = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from);
        let [properties, size] = object::properties(list, names, CL_INVALID_VALUE)?;
        let properties = properties.unwrap_or(0);
        let is_on_device = properties & CL_QUEUE_ON_DEVICE != 0;
        ensure!(is_on_device || size.is_none(), CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for on-device queues");
        let capacity = is_on_device.then(|| on_device::Capacity::new(size)).transpose()?;
        let queue = Self::assemble(context, device, (properties, capacity), list)?;
        Ok(if is_on_device { context.device_queues.add(queue) } else { queue })
    }

    fn assemble(
        context: &Arc<Context>,
        device: &Arc<Device>,
        (properties, capacity): (u64, Option<on_device::Capacity>),
        list: &[u64],
    ) -> Result<Arc<Self>> {
        context.check_device(device)?;
        check_properties(properties)?;
        if capacity.is_none() {
            context.orders.note_queue(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0);
        }
        Ok(Arc::new(Self {
            header: Header::default(),
            device: device.clone(),
            properties: properties.into(),
            property_list: list.into(),
            stream: scheduler().stream(device.share()),
            capacity,
            fault: Mutex::default(),
            has_fault: false.into(),
            finished: Default::default(),
            context: context.clone(),
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn check_host_queue(&self) -> Result<()> {
        ensure!(self.capacity.is_none(), CL_INVALID_COMMAND_QUEUE, "the queue is an on-device queue");
        Ok(())
    }

    fn is_in_order(&self) -> bool {
        self.properties.load(Relaxed) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub(crate) fn is_profiled(&self) -> bool {
        self.properties.load(Relaxed) & CL_QUEUE_PROFILING_ENABLE != 0
    }

    /// Turns properties on or off, and returns what they all were.
    pub fn set_properties(&self, properties: u64, enable: bool) -> Result<u64> {
        self.check_host_queue()?;
        ensure!(
            properties & !SUPPORTED_PROPERTIES == 0,
            CL_INVALID_VALUE,
            "properties {properties:#x} has unknown bits"
        );
        if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish()?;
            self.context.orders.note_queue(!enable);
        }
        let all = &self.properties;
        Ok(if enable { all.fetch_or(properties, Relaxed) } else { all.fetch_and(!properties, Relaxed) })
    }

    pub(crate) fn set_fault(&self, error: Error) {
        *lock(&self.fault) = Some(error);
        self.has_fault.store(true, Relaxed);
    }

    pub(crate) fn take_fault(&self) -> Result<()> {
        let has_fault = self.has_fault.load(Relaxed) && self.has_fault.swap(false, Relaxed);
        let fault = if has_fault { lock(&self.fault).take() } else { None };
        fault.map_or(Ok(()), |error| Err(error!(error.code(), "an earlier command failed: {error}")))
    }

    /// Waits for every command enqueued so far.
    pub fn finish(&self) -> Result<()> {
        self.check_host_queue()?;
        self.stream.finish();
        if environment().check {
            self.context.orders.seen.include(&self.finished[0]);
        }
        self.take_fault()
    }

    pub(crate) fn submit(self: &Arc<Self>, command: u32, work: Option<impl Work>, order: Order) -> Enqueued {
        self.check_host_queue()?;
        for event in order.after {
            self.context.check_same(event.context(), "an event in event_wait_list")?;
        }
        let is_barrier = self.is_in_order() || command == CL_COMMAND_BARRIER;
        let is_sweep = matches!(command, CL_COMMAND_BARRIER | CL_COMMAND_MARKER) && order.after.is_empty();
        let ordering = Ordering { follows_all: self.is_in_order() || is_sweep, is_barrier };
        if environment().check {
            return self.submit_watched(command, work.map(|work| Box::new(work) as _), ordering, order);
        }
        self.start(command, work, (ordering, order), None)
    }

    #[cold]
    fn submit_watched(
        self: &Arc<Self>,
        command: u32,
        work: Option<Box<dyn Work>>,
        ordering: Ordering,
        order: Order,
    ) -> Enqueued {
        let (standing, seen) = (Arc::<Standing>::default(), &self.context.orders.seen);
        standing.include(seen);
        let after = order.after.iter().filter_map(|event| event.standing.clone()).collect();
        let watched = Watched { work, queue: self.clone(), ordering, after, standing: standing.clone() };
        let enqueued = self.start(command, Some(watched), (ordering, order), Some(standing.clone()));
        if order.is_blocking {
            seen.include(&standing);
        }
        enqueued
    }

    #[inline]
    fn start(
        self: &Arc<Self>,
        command: u32,
        work: Option<impl Work>,
        (ordering, order): (Ordering, Order),
        standing: Option<Arc<Standing>>,
    ) -> Enqueued {
        let blocker = work.as_ref().and_then(Work::blocker).filter(|blocker| blocker.status() != CL_COMPLETE).cloned();
        let is_ready = blocker.is_none() && order.after.iter().all(|event| event.node.status() == CL_COMPLETE);
        let is_kernel = matches!(command, CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_TASK | CL_COMMAND_COMMAND_BUFFER_KHR);
        let run = || work.as_ref().map_or_else(|| Ok([order.wants_event.then(os::now).unwrap_or(0); 2]), run_here);
        let node = if is_ready
            && work.as_ref().is_none_or(|work| work.cost().is_trivial())
            && let Some(outcome) = self.stream.run_here(ordering, is_kernel, run)
        {
            let [started, ended] = outcome?;
            order.wants_event.then(|| Node::completed(started, ended))
        } else {
            let after = order.after.iter().map(|event| &event.node).chain(&blocker);
            let mut reach = Reach::default();
            work.as_ref().inspect(|work| work.reach(&mut reach));
            let task = Submission::of_command(self, work, order.after);
            let node = self.stream.submit((ordering, Caller::Expected), task, after);
            reach.note_user(&self.context, &node);
            Some(node)
        };
        if order.is_blocking {
            node.as_deref().map_or(Ok(()), |node| self.wait(node))?;
            self.take_fault()?;
        }
        Ok(node.filter(|_| order.wants_event).map(|node| Event::of_command(self, command, node, standing)))
    }

    fn wait(&self, node: &Node) -> Result<()> {
        scheduler().wait([node].into_iter());
        let status = node.status();
        if status < 0 {
            // The application hears of the failure here, so the queue need not repeat it.
            let _ = self.take_fault();
            return Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "the command ended with {status}"));
        }
        Ok(())
    }

    /// Refuses a memory object of another context.
    fn check_memory(&self, memory: &Memory) -> Result<()> {
        self.context.check_same(memory.context(), "the memory object")
    }

    /// A command that finishes after the events in `order`, or if there are none after all earlier commands.
    pub fn marker(self: &Arc<Self>, order: Order) -> Enqueued {
        self.submit(CL_COMMAND_MARKER, NO_WORK, order)
    }

    /// A marker that later commands wait for.
    pub fn barrier(self: &Arc<Self>, order: Order) -> Enqueued {
        self.submit(CL_COMMAND_BARRIER, NO_WORK, order)
    }

    pub fn migrate(self: &Arc<Self>, objects: &[Arc<Memory>], flags: u64, order: Order) -> Enqueued {
        ensure!(!objects.is_empty(), CL_INVALID_VALUE, "mem_objects is empty");
        objects.iter().try_for_each(|memory| self.check_memory(memory))?;
        check_migration_flags(flags)?;
        self.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, holding(objects), order)
    }

    /// Maps the checked place at `address`.
    fn map(
        self: &Arc<Self>,
        command: u32,
        memory: &Arc<Memory>,
        (address, bytes): (usize, usize),
        access: u64,
        order: Order,
    ) -> Enqueued {
        check_map_flags(access)?;
        memory.check_host_access(access)?;
        let may_write = move || note_write(address, if access == CL_MAP_READ { 0 } else { bytes });
        let work = Native::new(may_write, Cost::Bounded(0), from_ref(memory));
        self.submit(command, Some(work), order).inspect(|_| memory.add_mapping(address))
    }

    pub fn unmap(self: &Arc<Self>, memory: &Arc<Memory>, address: usize, order: Order) -> Enqueued {
        self.check_memory(memory)?;
        memory.remove_mapping(address)?;
        let unmapped = self.submit(CL_COMMAND_UNMAP_MEM_OBJECT, holding(from_ref(memory)), order);
        unmapped.inspect_err(|_| memory.add_mapping(address))
    }

    /// The local size that a launch of `range` gets if it gives none.
    pub fn suggest_local_size(&self, kernel: &Kernel, range: &NdRange) -> Result<[u64; 3]> {
        self.context.check_same(kernel.context(), "the kernel")?;
        kernel.suggest_local_size(&self.device, range)
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_QUEUE_CONTEXT => self.context().into(),
            CL_QUEUE_DEVICE => (&self.device).into(),
            CL_QUEUE_REFERENCE_COUNT => self.header.references().into(),
            CL_QUEUE_PROPERTIES => self.properties.load(Relaxed).into(),
            CL_QUEUE_PROPERTIES_ARRAY => Info::list(self.property_list.iter().copied()),
            CL_QUEUE_DEVICE_DEFAULT => self.context.device_queues.default_for(&self.device).as_ref().into(),
            CL_QUEUE_SIZE => match &self.capacity {
                Some(capacity) => (capacity.bytes as u32).into(),
                None => return Err(error!(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size")),
            },
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
