//! What the threads of one checked launch share.

pub(crate) mod report;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use davit_abi::hooks::{WINDOWS, Window, tag};
use davit_abi::{Argument, Geometry};
use davit_ir::{ImageAccess, ImageKind, ParamKind, Space, abi};

use crate::fault::{Access, Fault, Faults, Kind, Problem};
use crate::instrument::Home;
use crate::ledger::{Ledger, Party, Run};
use crate::races::Action;
use crate::{Checked, Footprint, Shadow, Suppressions};

/// Where an object is in this launch.
#[derive(Clone, Copy)]
pub struct Region {
    pub space: Space,
    /// An offset in local memory or the frame, or else an address.
    pub start: u64,
    pub bytes: u64,
    pub may_read: bool,
    pub may_write: bool,
    /// Whether work-items share it, and the kernel may write it.
    pub may_race: bool,
    pub extent: Extent,
}

/// What a region is to the pointer that the kernel was given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The pointer is to its start.
    Object,
    /// The pointer is to anywhere in this shared virtual memory.
    Allocation,
    /// The pointer is to the host's own memory, and the region is empty.
    Unknown,
    /// As an allocation, but one that has been freed. The region is empty.
    Freed,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub argument: usize,
    /// The address that the kernel knows it by.
    pub address: u64,
    pub kind: ImageKind,
    pub descriptor: abi::Image,
}

/// The image's size along each coordinate that it has.
pub fn extents(kind: ImageKind, image: &abi::Image) -> [Option<u32>; 3] {
    let [width, height, depth, layers] = [image.width, image.height, image.depth, image.layers].map(Some);
    match kind {
        ImageKind::Image1d | ImageKind::Image1dBuffer => [width, None, None],
        ImageKind::Image1dArray => [width, layers, None],
        ImageKind::Image2d | ImageKind::Image2dDepth => [width, height, None],
        ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => [width, height, layers],
        ImageKind::Image3d => [width, height, depth],
    }
}

/// For each argument that a format takes, the most bytes that the printer reads from where it points.
pub type FormatReader = fn(&[u8]) -> Vec<usize>;

/// How a launch is to be checked.
#[derive(Clone, Copy)]
pub struct Policy {
    /// Whether the kernel may have pointers to memory that is none of its objects.
    pub is_open: bool,
    /// Whether other commands may run at the same time, so that it must leave a [`Footprint`].
    pub has_company: bool,
    pub read_format: FormatReader,
    pub suppressions: &'static Suppressions,
}

/// What is so when a launch starts, which may be long after it was planned.
pub struct Outset {
    /// For each object, its shadow if some of it has not been written.
    pub shadows: Vec<Option<Arc<Shadow>>>,
    pub windows: Box<[Window; WINDOWS]>,
}

pub struct Watch {
    pub(crate) kernel: Arc<Checked>,
    pub(crate) geometry: Geometry,
    /// One for each object.
    pub(crate) regions: Vec<Region>,
    outset: OnceLock<Outset>,
    pub(crate) images: Vec<Image>,
    /// Where the port's address goes in local memory, after all that is the program's.
    pub(crate) port_offset: usize,
    pub(crate) policy: Policy,
    /// Absent if one group has the memory to itself.
    pub(crate) ledger: Option<Ledger>,
    footprint: OnceLock<Footprint>,
    pub(crate) has_faulted: AtomicBool,
    /// Set when a group has run on for too long after a fault.
    pub(crate) is_abandoned: AtomicBool,
    pub(crate) has_trapped: AtomicBool,
    groups_left: AtomicU64,
    faults: Mutex<Vec<Fault>>,
}

impl Region {
    const NONE: Self = Self { may_write: false, ..Self::new(Space::Private, 0, 0) };

    pub const fn new(space: Space, start: u64, bytes: u64) -> Self {
        let (may_write, may_race) = (!matches!(space, Space::Constant), matches!(space, Space::Local));
        Self { space, start, bytes, may_read: true, may_write, may_race, extent: Extent::Object }
    }

    pub fn is_absolute(&self) -> bool {
        matches!(self.space, Space::Global | Space::Constant)
    }

    pub fn holds(&self, offset: u64, bytes: u64) -> bool {
        offset < self.bytes && bytes <= self.bytes - offset
    }

    /// Alignment counts from the object's start, so that it does not depend on where the object happens to be.
    pub fn allows(&self, action: Action, offset: u64, bytes: u64, align: u64) -> bool {
        let is_permitted = if action == Action::Read { self.may_read } else { self.may_write };
        self.holds(offset, bytes) && offset & (align - 1) == 0 && is_permitted
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.start < other.start + other.bytes && other.start < self.start + self.bytes
    }
}

impl Watch {
    /// `block` holds the arguments, and `constants` is the address of constant memory.
    pub fn new(
        kernel: Arc<Checked>,
        geometry: Geometry,
        (arguments, permissions): (&[Argument], &[ImageAccess]),
        block: &[u8],
        constants: u64,
        policy: Policy,
    ) -> Self {
        let (params, layout) = (&kernel.signature().params, &kernel.layout);
        let packed = |index: usize| &block[layout.argument_offsets[index]..];
        let word = |index: usize| packed(index).first_chunk().map_or(0, |&bytes| u64::from_ne_bytes(bytes));
        let buffer = |index: usize, space, (start, bytes): (usize, usize), extent| Region {
            may_read: permissions[index] != ImageAccess::WriteOnly,
            may_write: permissions[index] != ImageAccess::ReadOnly && space == Space::Global,
            extent,
            ..Region::new(space, start as u64, bytes as u64)
        };
        let region = |home: Home| match home {
            Home::Argument(index) => match (params[index].kind, arguments[index]) {
                (_, Argument::Local(bytes)) => Region::new(Space::Local, word(index), bytes),
                (ParamKind::Pointer(space), Argument::Buffer { address, bytes }) => {
                    buffer(index, space, (address, bytes), Extent::Object)
                }
                (ParamKind::Pointer(space), Argument::Shared { address, allocation }) => match allocation {
                    Some(allocation) => buffer(index, space, allocation, Extent::Allocation),
                    None => buffer(index, space, (0, 0), if address == 0 { Extent::Object } else { Extent::Unknown }),
                },
                (ParamKind::Aggregate { bytes, .. }, _) => {
                    Region::new(Space::Constant, packed(index).as_ptr() as u64, bytes.into())
                }
                _ => Region::NONE,
            },
            Home::Global(id) if let Some(&(space, offset)) = layout.globals.get(&id) => {
                let start = offset + if space == Space::Local { 0 } else { constants };
                Region {
                    may_race: space != Space::Constant,
                    ..Region::new(space, start, kernel.module.globals[id].bytes)
                }
            }
            Home::Frame { offset, bytes } => Region::new(Space::Private, offset, bytes),
            _ => Region::NONE,
        };
        let mut regions: Vec<_> = kernel.objects.iter().map(|object| region(object.home)).collect();
        let written: Vec<_> = kernel.written.iter().map(|&argument| regions[argument + 1]).collect();
        for region in regions.iter_mut().filter(|region| region.is_absolute()) {
            region.may_race |=
                policy.has_company && region.extent != Extent::Unknown || written.iter().any(|it| it.overlaps(region));
        }
        let image = |(argument, value): (usize, &Argument)| match (params[argument].kind, *value) {
            (ParamKind::Image(kind, _), Argument::Image(descriptor)) => {
                Some(Image { argument, address: packed(argument).as_ptr() as u64, kind, descriptor })
            }
            _ => None,
        };
        let groups = geometry.count.iter().product::<u64>();
        Self {
            ledger: (groups > 1 || policy.has_company).then(Ledger::new),
            images: arguments.iter().enumerate().filter_map(image).collect(),
            port_offset: word(params.len() - 1) as usize,
            groups_left: groups.into(),
            kernel,
            geometry,
            regions,
            outset: OnceLock::new(),
            policy,
            footprint: OnceLock::new(),
            has_faulted: false.into(),
            is_abandoned: false.into(),
            has_trapped: false.into(),
            faults: Mutex::default(),
        }
    }

    pub(crate) fn outset(&self) -> &Outset {
        self.outset.get_or_init(|| {
            let (mut shadows, mut windows) = (vec![None; self.regions.len()], Box::new([Window::default(); WINDOWS]));
            for (object, region) in self.regions.iter().enumerate().filter(|(_, region)| region.is_absolute()) {
                let shadow = Shadow::at(region.start).filter(|shadow| shadow.range.contains(&region.start));
                let bytes = shadow
                    .as_ref()
                    .map_or(region.bytes, |it| it.written_prefix(region.start..region.start + region.bytes));
                shadows[object] = shadow.filter(|_| bytes < region.bytes);
                if let Some(window) = windows.get_mut(object).filter(|_| region.may_read && !region.may_race) {
                    *window = Window { start: region.start | tag(object), bytes };
                }
            }
            Outset { shadows, windows }
        })
    }

    pub(crate) fn is_suppressed(&self, fault: &Fault) -> bool {
        let (Checked { places, .. }, kernel) = (&*self.kernel, &self.kernel.signature().name);
        let mut actors = [Some(fault.actor), fault.rival()].into_iter().flatten();
        actors.any(|actor| self.policy.suppressions.cover(fault.name(), kernel, places[actor.place()].as_ref()))
    }

    /// It has one once it has ended, if its policy asked for that.
    pub fn footprint(&self) -> Option<&Footprint> {
        self.footprint.get()
    }

    /// Takes what some groups found. The launch fails only with its last groups, so that all of them run,
    /// unless a trap means that those never will.
    pub(crate) fn conclude(&self, groups: u64, found: Vec<Fault>) -> Result<(), Faults> {
        let mut faults = self.faults.lock().unwrap_or_else(PoisonError::into_inner);
        faults.extend(found);
        if self.groups_left.fetch_sub(groups, Relaxed) > groups && !self.has_trapped.load(Relaxed) {
            return Ok(());
        }
        // The same group is blamed however many threads ran.
        faults.sort_by_key(|&Fault { group: [x, y, z], .. }| [z, y, x]);
        faults.extend(self.ledger.iter().flat_map(|ledger| self.close(ledger)));
        if faults.is_empty() {
            return Ok(());
        }
        let is_failure = !faults.iter().all(|fault| self.is_suppressed(fault));
        Err(Faults { culprit: self.name(), reports: report::new_reports(self, &faults), is_failure })
    }

    fn name(&self) -> String {
        format!("the kernel '{}'", self.kernel.signature().name)
    }

    /// Gives the races between groups.
    fn close(&self, ledger: &Ledger) -> impl Iterator<Item = Fault> {
        let mut touches = Vec::new();
        let mut note = |page: u64, run: &Run| {
            let start = page + u64::from(run.start);
            touches.push((run.action, run.first.place(), start..start + run.bytes()));
        };
        let races = ledger.close(self.policy.has_company.then_some(&mut note));
        if self.policy.has_company {
            self.footprint.get_or_init(|| {
                Footprint::new(self.name(), Some(self.kernel.clone()), ledger.has_synchronisers(), touches)
            });
        }
        let [x, y, _] = self.geometry.count;
        let id = move |party: Party| [party.group % x, party.group / x % y, party.group / x / y];
        races.into_iter().map(move |([rival, own], address)| {
            let holds = |region: &Region| region.is_absolute() && region.holds(address.wrapping_sub(region.start), 1);
            let object = self.regions.iter().position(holds).unwrap_or(0);
            let offset = (address - self.regions[object].start) as i64;
            let access = Access { action: own.action, space: Space::Global, object, offset, bytes: 0, found: None };
            let race = Problem::GroupRace { rival: rival.actor, action: rival.action, group: id(rival) };
            Fault { group: id(own), actor: own.actor, kind: Kind::Access(access, race) }
        })
    }
}
