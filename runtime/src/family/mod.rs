//! Device-side enqueue. A launch from the host and all its descendants are a family, which is one command of the host's.
//!
//! The family runs in waves. What a wave's kernels enqueue is only noted, and begins in a later wave. So a child always
//! sees its parent's writes, and no depth of nesting uses any stack.

mod events;
mod services;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use davit_execute::NdRange;
use davit_scheduler::Node;
use opencl_sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

use crate::batch::{Batch, Receipt};
use crate::kernel::Run;
use crate::memory::Reach;
use crate::object::lock;
use crate::work::{Cost, Work};
use crate::{Device, Kernel, Queue, Result};
use events::{EventId, Events};

/// A launch from the host, of a kernel that may enqueue.
pub(crate) struct Parent {
    run: Run,
    setting: Arc<Setting>,
}

/// What was so when the host enqueued the launch.
struct Setting {
    kernel: Arc<Kernel>,
    device: Arc<Device>,
    queues: Vec<Arc<Queue>>,
    default_queue: Option<Arc<Queue>>,
}

struct Family {
    setting: Arc<Setting>,
    /// By name.
    blocks: Mutex<HashMap<Box<[u8]>, Arc<Kernel>>>,
    events: Mutex<Events>,
}

/// A running kernel's place in its family.
pub(crate) struct Member {
    family: Arc<Family>,
    /// The event of the launch, or else of its nearest ancestor that has one.
    owner: Option<EventId>,
}

/// A launch that a kernel has enqueued.
struct Child {
    block: Arc<Kernel>,
    range: NdRange,
    closure: Box<[u8]>,
    local_sizes: Box<[u64]>,
}

impl Parent {
    pub fn new(run: Run, kernel: &Kernel, device: &Arc<Device>) -> Self {
        let all = &kernel.context().device_queues;
        let (queues, default_queue) = (all.all_for(device), all.default_for(device));
        Self {
            run,
            setting: Setting { kernel: kernel.duplicate(), device: device.clone(), queues, default_queue }.into(),
        }
    }
}

impl Work for Parent {
    fn pieces(&self) -> u64 {
        1
    }

    fn cost(&self) -> Cost {
        Cost::Unknown
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        let (blocks, events) = Default::default();
        let family = Arc::new(Family { setting: self.setting.clone(), blocks, events });
        let mut batch = Batch::new(self.setting.device.share());
        batch.add(self.run.again().in_family(Member { family: family.clone(), owner: None }))?;
        batch.wait()?;
        while family.run_wave(&mut batch)? {}
        let failure = lock(&family.events).failure();
        failure.map_or(Ok(()), |why| Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{why}")))
    }

    fn blocker(&self) -> Option<&Arc<Node>> {
        self.run.blocker()
    }

    fn reach(&self, reach: &mut Reach) {
        self.run.reach(reach);
    }
}

impl Family {
    /// Says whether there was anything to run.
    fn run_wave(self: &Arc<Self>, batch: &mut Batch) -> Result<bool> {
        let commands = lock(&self.events).take_ready();
        let mut receipts = Vec::with_capacity(commands.len());
        for command in commands {
            let (owner, child) = command.begin();
            let run = child.map(|child| child.prepare(&self.setting.device)).transpose()?.flatten();
            let member = Member { family: self.clone(), owner: owner.event() };
            receipts.push((owner, run.map(|run| batch.add(run.in_family(member))).transpose()?));
        }
        batch.wait()?;
        let mut events = lock(&self.events);
        receipts.iter().for_each(|(owner, receipt)| events.note_end(*owner, receipt.as_ref().map(Receipt::times)));
        Ok(!receipts.is_empty())
    }
}

impl Child {
    fn prepare(self, device: &Device) -> Result<Option<Run>> {
        self.block.set_bytes(0, &self.closure)?;
        (1..).zip(self.local_sizes).try_for_each(|(index, bytes)| self.block.set_local(index, bytes as usize))?;
        self.block.prepare(device, &self.range)
    }
}
