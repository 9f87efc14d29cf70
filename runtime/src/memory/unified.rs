//! Intel's unified shared memory. Its three kinds are all the host's memory, and differ only in what they report.

use std::sync::{Arc, Mutex};

use davit_scheduler::Node;
use opencl_sys::*;
use smallvec::SmallVec;

use super::{Allocation, Owner};
use crate::object::{self, lock};
use crate::work::scheduler;
use crate::{Context, Device, Error, Info, Result};

const PLACEMENTS: u64 = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnifiedKind {
    Host,
    Device,
    Shared,
}

pub(super) struct Unified {
    kind: UnifiedKind,
    device: Option<Arc<Device>>,
    flags: u64,
    users: Users,
}

/// The commands that a blocking free must wait for, and some that have finished.
#[derive(Default)]
pub(crate) struct Users(Mutex<Vec<Arc<Node>>>);

impl Users {
    fn add(&self, node: &Arc<Node>) {
        let mut nodes = lock(&self.0);
        if nodes.len() == nodes.capacity() {
            nodes.retain(|node| !node.is_finished());
            // The room to spare keeps sweeps rare.
            let room = nodes.len();
            nodes.reserve(room);
        }
        nodes.push(node.clone());
    }

    fn wait(&self) {
        let nodes: Vec<_> = lock(&self.0).iter().filter(|node| !node.is_finished()).cloned().collect();
        scheduler().wait(nodes.iter().map(|node| &**node));
    }
}

/// The unified memory that a command may use.
#[derive(Default)]
pub(crate) struct Reach {
    allocations: SmallVec<[Arc<Allocation>; 4]>,
    /// For each [`UnifiedKind`], whether it may use all such memory.
    kinds: [bool; 3],
}

impl Reach {
    pub fn add<'a>(&mut self, owners: impl IntoIterator<Item = &'a Owner>, kinds: [bool; 3]) {
        self.allocations.extend(owners.into_iter().filter_map(|owner| match owner {
            Owner::Allocation(allocation) if allocation.unified.is_some() => Some(allocation.clone()),
            _ => None,
        }));
        self.kinds = std::array::from_fn(|kind| self.kinds[kind] || kinds[kind]);
    }

    pub fn note_user(&self, context: &Context, node: &Arc<Node>) {
        let own = self.allocations.iter().flat_map(|allocation| &allocation.unified).map(|unified| &unified.users);
        let shared = context.indirect_users.iter().zip(self.kinds).filter_map(|(users, uses)| uses.then_some(users));
        own.chain(shared).for_each(|users| users.add(node));
    }
}

impl Context {
    pub fn allocate_unified(
        &self,
        (kind, device): (UnifiedKind, Option<Arc<Device>>),
        properties: &[u64],
        bytes: usize,
        alignment: usize,
    ) -> Result<usize> {
        device.iter().try_for_each(|device| self.check_device(device))?;
        let [flags] = object::properties(properties, [CL_MEM_ALLOC_FLAGS_INTEL], CL_INVALID_PROPERTY)?;
        let (flags, placements) = (flags.unwrap_or(0), if kind == UnifiedKind::Shared { PLACEMENTS } else { 0 });
        let is_valid =
            flags & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | placements) == 0 && flags & PLACEMENTS != PLACEMENTS;
        ensure!(is_valid, CL_INVALID_PROPERTY, "the flags {flags:#x} do not suit this kind of memory");
        self.allocate(
            CL_MEM_READ_WRITE,
            Some(Unified { kind, device, flags, users: Users::default() }),
            bytes,
            alignment,
        )
    }

    /// Null is allowed. If `waits`, every command that may use the memory finishes first.
    pub fn free_unified(&self, address: usize, waits: bool) -> Result<()> {
        if address == 0 {
            return Ok(());
        }
        let refusal = || error!(CL_INVALID_VALUE, "{address:#x} does not start unified shared memory of this context");
        let allocation = self.directory.allocation_at(address).filter(|it| it.address() == address);
        let unified = allocation.as_ref().and_then(|it| it.unified.as_ref()).ok_or_else(refusal)?;
        if waits {
            self.indirect_users[unified.kind as usize].wait();
            unified.users.wait();
        }
        self.directory.remove_allocation(address).ok_or_else(refusal)?;
        Ok(())
    }

    pub fn unified_info(&self, address: usize, name: u32) -> Result<Info> {
        let allocation = self.directory.allocation_at(address);
        let allocation = allocation.filter(|it| it.unified.is_some() && address < it.address() + it.bytes());
        let unified = allocation.as_ref().and_then(|it| it.unified.as_ref());
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => Info::from(match unified.map(|it| it.kind) {
                Some(UnifiedKind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(UnifiedKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(UnifiedKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                None => CL_MEM_TYPE_UNKNOWN_INTEL,
            }),
            CL_MEM_ALLOC_BASE_PTR_INTEL => allocation.as_ref().map_or(0, |it| it.address()).into(),
            CL_MEM_ALLOC_SIZE_INTEL => allocation.as_ref().map_or(0, |it| it.bytes()).into(),
            CL_MEM_ALLOC_DEVICE_INTEL => unified.and_then(|it| it.device.as_ref()).into(),
            _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => unified.map_or(0, |it| it.flags).into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
