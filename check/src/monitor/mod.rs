//! Follows the groups that one thread runs: their barriers, and the faults that they make.

mod hooks;
mod printing;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use davit_abi::hooks::{Actor, GLOBAL_FENCE, IMAGE_FLOATS, IMAGE_WRITE, LOCAL_FENCE, Port, VALUE_BYTES};
use davit_ir::{ImageKind, abi};
use davit_system::os::Kept;
use rustc_hash::FxHashSet;

use crate::fault::{Coordinates, Fault, Faults, Kind};
use crate::host_memory::HostMemory;
use crate::orderings::{Orderings, Step};
use crate::races::History;
use crate::watch::{Region, Watch, extents};

/// How long a group may run on once the launch has a fault.
const PATIENCE: Duration = Duration::from_secs(1);
/// The fence of each of a monitor's histories.
pub const FENCES: [u32; 2] = [GLOBAL_FENCE, LOCAL_FENCE];

static HISTORIES: Kept<[History; 2]> = Kept::new();

#[repr(C)]
pub struct Monitor<'w> {
    port: Port,
    /// What a refused access touches instead.
    decoy: [u64; VALUE_BYTES / 8],
    watch: &'w Watch,
    regions: &'w [Region],
    local: *mut u8,
    /// For each byte of local memory, 1 once it has been written.
    local_marks: Vec<u8>,
    /// Of global and of local memory.
    histories: Box<[History; 2]>,
    /// Likewise.
    orderings: [Orderings; 2],
    /// Absent if the kernel must keep to its objects.
    host_memory: Option<HostMemory>,
    /// How many work-items the group has.
    items: u32,
    group: Group,
    faults: Vec<Fault>,
    known: FxHashSet<(usize, Option<usize>)>,
}

#[derive(Default)]
struct Group {
    id: [u64; 3],
    /// The fences that a barrier has lacked since the last one that had them.
    pub missed_fences: u32,
    /// The first work-item at the latest barrier, and its path.
    first: (Actor, u64),
    /// How many wait with it, and how many wait elsewhere.
    arrived: u32,
    elsewhere: u32,
    finished: u32,
    stray: Option<Actor>,
    /// Once it is, what it does means nothing.
    is_lost: bool,
    deadline: Option<Instant>,
}

impl<'w> Monitor<'w> {
    pub fn new(watch: &'w Watch) -> Self {
        Self {
            port: Port { staged: [0; VALUE_BYTES], hooks: hooks::table(), windows: watch.windows.as_ptr() },
            decoy: [0; _],
            watch,
            regions: &watch.regions,
            local: std::ptr::null_mut(),
            local_marks: vec![0; watch.port_offset],
            histories: HISTORIES.take().unwrap_or_default(),
            orderings: Default::default(),
            host_memory: watch.is_open.then(HostMemory::new),
            items: 0,
            group: Group::default(),
            faults: Vec::new(),
            known: FxHashSet::default(),
        }
    }

    /// Watches `run`, which runs one group.
    ///
    /// # Safety
    /// `local` is the group's local memory, in a launch of the watched kernel.
    pub unsafe fn follow(&mut self, id: [u64; 3], local: *mut u8, run: impl FnOnce()) {
        if self.watch.is_abandoned.load(Relaxed) {
            return;
        }
        (self.group, self.local) = (Group { id, ..Group::default() }, local);
        self.items = self.watch.geometry.size_of(id).iter().product::<u64>() as u32;
        self.local_marks.fill(0);
        self.orderings.iter_mut().for_each(Orderings::clear);
        self.histories.iter_mut().for_each(History::clear);
        // SAFETY: the kernel's last argument is aligned local memory for one pointer.
        unsafe { local.add(self.watch.port_offset).cast::<*mut Self>().write(self) };
        run();
        // Work-items that met at one barrier in different rounds of an unrolled loop are never resumed.
        if self.watch.kernel.has_barrier && self.group.finished != self.items {
            self.diverge();
        }
    }

    /// Ends the watch of so many groups.
    pub fn finish(mut self, groups: u64) -> Result<(), Faults> {
        self.histories.iter_mut().for_each(History::shrink);
        HISTORIES.keep(self.histories);
        self.watch.conclude(groups, self.faults)
    }

    #[cold]
    fn record(&mut self, actor: Actor, kind: Kind) {
        let fault = Fault { group: self.group.id, actor, kind };
        if !self.group.is_lost && self.known.insert(fault.identity()) {
            self.faults.push(fault);
            self.watch.has_faulted.store(true, Relaxed);
        }
    }

    fn object_bytes(&self, object: usize) -> u64 {
        crate::watch::report::object_bytes(self.watch, object)
    }

    fn arrive(&mut self, actor: Actor, path: u64, fences: u32) {
        let (items, group) = (self.items, &mut self.group);
        if group.arrived == 0 {
            group.first = (actor, path);
        }
        if (group.first.0.place(), group.first.1) == (actor.place(), path) {
            group.arrived += 1;
        } else {
            group.elsewhere += 1;
            group.stray.get_or_insert(actor);
        }
        if group.arrived != items {
            return self.check_stragglers();
        }
        (group.arrived, group.missed_fences) = (0, !fences);
        for memory in (0..FENCES.len()).filter(|&memory| fences & FENCES[memory] != 0) {
            self.histories[memory].clear();
            self.orderings[memory].clear();
        }
    }

    #[inline]
    fn note_step(&mut self, actor: Actor, step: Step) {
        self.orderings.iter_mut().for_each(|orderings| orderings.note(actor, step));
    }

    fn leave(&mut self, actor: Actor) {
        self.group.finished += 1;
        self.group.stray.get_or_insert(actor);
        self.check_stragglers();
    }

    fn check_stragglers(&mut self) {
        let Group { arrived, elsewhere, finished, .. } = self.group;
        if arrived > 0 && arrived.wrapping_add(elsewhere).wrapping_add(finished) == self.items {
            self.diverge();
        }
    }

    #[cold]
    fn diverge(&mut self) {
        let Group { first, arrived, stray, .. } = self.group;
        self.record(first.0, Kind::Divergence { arrived, stray: stray.filter(|_| arrived > 0) });
        self.group.is_lost = true;
    }

    fn gives_up(&mut self) -> bool {
        if self.watch.has_faulted.load(Relaxed) && !self.group.is_lost {
            let now = Instant::now();
            if now > *self.group.deadline.get_or_insert(now + PATIENCE) {
                self.watch.is_abandoned.store(true, Relaxed);
            }
            self.group.is_lost = self.watch.is_abandoned.load(Relaxed);
        }
        self.group.is_lost
    }

    /// Checks the staged coordinates of an access that no addressing mode brings into range.
    fn image(&mut self, address: u64, actor: Actor, sampler: u32, purpose: u32) {
        let Some(image) = self.watch.images.iter().find(|image| image.address == address) else { return };
        let (extents, writes) = (extents(image.kind, &image.descriptor), purpose & IMAGE_WRITE != 0);
        // A read clamps its layer.
        let is_clamped = !writes
            && matches!(image.kind, ImageKind::Image1dArray | ImageKind::Image2dArray | ImageKind::Image2dArrayDepth);
        let words: [u32; 3] = std::array::from_fn(|axis| u32::from_ne_bytes(self.port.staged.as_chunks().0[axis]));
        let is_inside = |(&word, extent): (&u32, u32)| {
            if purpose & IMAGE_FLOATS == 0 {
                return word < extent;
            }
            let end = if sampler & abi::sampler::NORMALIZED_COORDS != 0 { 1.0 } else { extent as f32 };
            (0.0..end).contains(&f32::from_bits(word))
        };
        let checked = extents.iter().flatten().count() - usize::from(is_clamped);
        if !words.iter().zip(extents.into_iter().flatten()).take(checked).all(is_inside) {
            let coordinates = match purpose & IMAGE_FLOATS {
                0 => Coordinates::Integers(words.map(u32::cast_signed)),
                _ => Coordinates::Floats(words.map(f32::from_bits)),
            };
            self.record(actor, Kind::Image { argument: image.argument, writes, coordinates });
        }
    }
}
