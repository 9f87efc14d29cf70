//! Follows the groups that one thread runs: what they touch, and the faults that they make.

mod found;
mod hooks;
mod meetings;
mod printing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use davit_abi::hooks::{Actor, GLOBAL_FENCE, IMAGE_FLOATS, IMAGE_WRITE, LOCAL_FENCE, Port};
use davit_ir::{ImageKind, abi};
use davit_system::os::Kept;
use rustc_hash::FxHashSet;

use self::meetings::Meeting;
use crate::Shadow;
use crate::fault::{Coordinates, Fault, Faults, Identity, Kind};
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
    watch: &'w Watch,
    /// The kernel's objects, then the allocations that it has found.
    regions: Vec<Region>,
    /// For each of those, a shadow if that has anything to say.
    shadows: Vec<Option<Arc<Shadow>>>,
    /// The objects of the allocations, by their starts.
    found: BTreeMap<u64, usize>,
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
    known: FxHashSet<Identity>,
}

#[derive(Default)]
struct Group {
    id: [u64; 3],
    /// The fences that a barrier has lacked since the last one that had them.
    pub missed_fences: u32,
    /// The [`Step`]s that any of its work-items has taken.
    steps: u8,
    meeting: Meeting,
    /// Once it is, what it does means nothing.
    is_lost: bool,
    deadline: Option<Instant>,
}

impl<'w> Monitor<'w> {
    pub fn new(watch: &'w Watch) -> Self {
        Self {
            port: Port { hooks: hooks::table(), windows: watch.outset().windows.as_ptr() },
            watch,
            regions: watch.regions.clone(),
            shadows: watch.outset().shadows.clone(),
            found: BTreeMap::new(),
            local: std::ptr::null_mut(),
            local_marks: vec![0; watch.port_offset],
            histories: HISTORIES.take().unwrap_or_default(),
            orderings: Default::default(),
            host_memory: watch.policy.is_open.then(HostMemory::new),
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
        self.make_room_for_finds();
        self.orderings.iter_mut().for_each(Orderings::clear);
        self.histories.iter_mut().for_each(History::clear);
        // SAFETY: the kernel's last argument is aligned local memory for one pointer.
        unsafe { local.add(self.watch.port_offset).cast::<*mut Self>().write(self) };
        run();
        self.end_meetings();
        self.end_history(0);
        if self.group.steps == Step::Atomic as u8 | Step::Order as u8 {
            self.watch.ledger.iter().for_each(|ledger| ledger.note_synchroniser(self.linear_group()));
        }
    }

    fn linear_group(&self) -> u64 {
        let ([x, y, z], [columns, rows, _]) = (self.group.id, self.watch.geometry.count);
        x + columns * (y + rows * z)
    }

    /// What has been done to this memory can no longer race with anything in the group.
    fn end_history(&mut self, memory: usize) {
        if let Some(ledger) =
            self.watch.ledger.as_ref().filter(|_| FENCES[memory] == GLOBAL_FENCE && !self.group.is_lost)
        {
            ledger.add(self.linear_group(), &self.histories[memory]);
        }
        self.histories[memory].clear();
        self.orderings[memory].clear();
    }

    /// Ends the watch of so many groups.
    pub fn finish(mut self, groups: u64) -> Result<(), Faults> {
        self.histories.iter_mut().for_each(History::shrink);
        HISTORIES.keep(self.histories);
        self.watch.conclude(groups, self.faults)
    }

    #[cold]
    fn record(&mut self, actor: Actor, mut kind: Kind) {
        if let Kind::Access(access, _) = &mut kind {
            access.found = self.found_shadow(access.object).map(|shadow| shadow.range.end - shadow.range.start);
        }
        let fault = Fault { group: self.group.id, actor, kind };
        if !self.group.is_lost && self.known.insert(fault.identity()) {
            self.faults.push(fault);
            self.watch.has_faulted.fetch_or(!self.watch.is_suppressed(&fault), Relaxed);
        }
    }

    fn object_bytes(&self, object: usize) -> u64 {
        match self.found_shadow(object) {
            Some(_) => self.regions[object].bytes,
            None => crate::watch::report::object_bytes(self.watch, object),
        }
    }

    #[inline]
    fn note_step(&mut self, actor: Actor, step: Step) {
        self.group.steps |= step as u8;
        self.orderings.iter_mut().for_each(|orderings| orderings.note(actor, step));
    }

    fn gives_up(&mut self) -> bool {
        if self.watch.has_faulted.load(Relaxed) && !self.group.is_lost {
            let now = Instant::now();
            if now > *self.group.deadline.get_or_insert(now + PATIENCE) {
                self.watch.is_abandoned.store(true, Relaxed);
            }
            self.group.is_lost = self.watch.is_abandoned.load(Relaxed);
        }
        // After a divergence that is suppressed, the group goes on as it would unchecked.
        self.group.is_lost && (self.watch.has_faulted.load(Relaxed) || self.watch.has_trapped.load(Relaxed))
    }

    /// Checks the coordinates of an access that no addressing mode brings into range.
    fn image(&mut self, address: u64, actor: Actor, sampler: u32, purpose: u32, words: [u32; 3]) {
        let Some(image) = self.watch.images.iter().find(|image| image.address == address) else { return };
        let (extents, writes) = (extents(image.kind, &image.descriptor), purpose & IMAGE_WRITE != 0);
        // A read clamps its layer.
        let is_clamped = !writes
            && matches!(image.kind, ImageKind::Image1dArray | ImageKind::Image2dArray | ImageKind::Image2dArrayDepth);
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
