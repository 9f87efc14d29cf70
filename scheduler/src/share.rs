//! How threads share a job's pieces: each works from the front of a range of its own, and then steals the back half
//! of another's. Pieces that must begin in order are all in one range instead.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use crate::layout::{Layout, outwards};
use crate::platform::sync::{AtomicBool, AtomicU64};
use crate::task::{Cost, WORTH_A_THREAD};

/// The least work, in nanoseconds, that repays claiming it.
const WORTH_A_CLAIM: u64 = 1_000;
/// A thread claims this part of its range at a time. What it has claimed cannot be stolen.
const CLAIMS_PER_RANGE: u64 = 16;
/// Where all take from one range, each claims this part of its share.
const CLAIMS_PER_THREAD: u64 = 4;
/// A thief reads so many slots at once, so that their cache misses overlap.
const GLANCE: usize = 8;
/// It looks no further once it has seen this part of a range. Settling for less would split ranges into crumbs.
const ENOUGH: u64 = 4;

pub struct Share {
    pieces: u64,
    /// Ranges count blocks of so many pieces.
    block: u64,
    width: usize,
    most: usize,
    is_ordered: bool,
    /// Those among which the pieces were divided.
    first: SmallVec<[Slot; 1]>,
    /// For threads that come when the job has outlasted its estimate.
    late: OnceLock<Box<[Slot]>>,
    /// The number of blocks that is [`ENOUGH`].
    enough: u64,
}

/// Only its owner adds to it, so one that is empty and has no owner stays empty.
struct Slot {
    /// The start and the end, in 32 bits each.
    range: AtomicU64,
    has_owner: AtomicBool,
    /// Aligning it instead would make every small job's allocation slower.
    _padding: [u64; 14],
}

fn pack(range: Range<u64>) -> u64 {
    range.start << 32 | range.end
}

fn unpack(bits: u64) -> Range<u64> {
    bits >> 32..bits & u64::from(u32::MAX)
}

impl Slot {
    fn new(range: Range<u64>) -> Self {
        Self { range: AtomicU64::new(pack(range)), has_owner: AtomicBool::new(false), _padding: [0; _] }
    }

    /// Leaves the part of the range that `keep` gives, and returns what was there, unless that was nothing.
    fn shrink(&self, keep: impl Fn(Range<u64>) -> Range<u64>) -> Option<Range<u64>> {
        let update = |bits| Some(unpack(bits)).filter(|range| !range.is_empty()).map(|range| pack(keep(range)));
        self.range.fetch_update(SeqCst, SeqCst, update).ok().map(unpack)
    }
}

impl Share {
    pub fn new(pieces: u64, cost: Cost, units: usize, is_ordered: bool) -> Self {
        let (time, most) = (cost.time(), pieces.min(units as u64));
        let deserved = 1 + time / WORTH_A_THREAD;
        // A power of two seldom changes from launch to launch, so neither do the ranges.
        let width = if deserved >= most { most } else { 1 << deserved.ilog2() };
        // Even work that looks tiny is split, in case it is not.
        let parts = if is_ordered { most } else { most.min(width * CLAIMS_PER_RANGE) };
        let block = (pieces / (1 + time / WORTH_A_CLAIM)).min(pieces / parts);
        let block = if most == 1 { pieces } else { block.max(pieces.div_ceil(u32::MAX.into())) };
        let slots = if is_ordered { 1 } else { width };
        let bound = |slot: u64| pieces.div_ceil(block) * slot / slots;
        let first = (0..slots).map(|slot| Slot::new(bound(slot)..bound(slot + 1))).collect();
        let enough = (pieces.div_ceil(block) / most / ENOUGH).max(1);
        Self {
            pieces,
            block,
            width: width as usize,
            most: most as usize,
            is_ordered,
            first,
            late: OnceLock::new(),
            enough,
        }
    }

    /// How many threads its cost seems to deserve.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many threads could share it.
    pub fn most(&self) -> usize {
        self.most
    }

    fn slot(&self, index: usize) -> &Slot {
        self.first.get(index).unwrap_or_else(|| {
            &self.late.get_or_init(|| (self.width()..self.most).map(|_| Slot::new(0..0)).collect())
                [index - self.width()]
        })
    }

    /// Gives a slot to a thread on one of `units`: that unit's own, if no other thread has it.
    pub fn join(&self, layout: &Layout, units: Range<usize>, unit: usize) -> Option<usize> {
        if self.is_ordered {
            return Some(0);
        }
        let claim = |&index: &usize| {
            let has_owner = &self.slot(index).has_owner;
            !has_owner.load(SeqCst) && !has_owner.swap(true, SeqCst)
        };
        let (width, place) = (self.width(), unit - units.start);
        let own = place % width;
        let late = || {
            let slots = width..self.most;
            let own = width + place.checked_rem(slots.len())?;
            Some(own).filter(claim).or_else(|| outwards(own, &[], slots).find(claim))
        };
        Some(own).filter(claim).or_else(|| self.others(layout, units, own, width).find(claim)).or_else(late)
    }

    /// The nearest slot that has plenty left, or else the fullest. There is none once each has been seen empty.
    /// `on_glance` hears which slots are read.
    pub fn victim(
        &self,
        layout: &Layout,
        units: Range<usize>,
        own: usize,
        mut on_glance: impl FnMut(&[usize]),
    ) -> Option<usize> {
        if self.is_ordered {
            return None;
        }
        let mut others = self.others(layout, units, own, self.late.get().map_or(self.width(), |_| self.most));
        let (mut most_left, mut fullest) = (0, None);
        while most_left < self.enough {
            let glance: SmallVec<[usize; GLANCE]> = others.by_ref().take(GLANCE).collect();
            on_glance(&glance);
            for &slot in &glance {
                let Range { start, end } = unpack(self.slot(slot).range.load(SeqCst));
                (most_left, fullest) =
                    if end - start > most_left { (end - start, Some(slot)) } else { (most_left, fullest) };
            }
            if glance.len() < GLANCE {
                break;
            }
        }
        fullest
    }

    /// The rest of the first `slots`. Where each is a unit's, those that share a cache with `own` come first.
    fn others<'a>(
        &self,
        layout: &'a Layout,
        units: Range<usize>,
        own: usize,
        slots: usize,
    ) -> impl Iterator<Item = usize> + use<'a> {
        let start = units.start;
        let spans = if self.width() == units.len() { layout.spans(start + own) } else { &[] };
        outwards(start + own, spans, start..start + slots).map(move |unit| unit - start)
    }

    /// Claims the next pieces of a slot.
    pub fn take(&self, own: usize) -> Option<Range<u64>> {
        let claims = if self.is_ordered { CLAIMS_PER_THREAD * self.most as u64 } else { CLAIMS_PER_RANGE };
        let middle = |range: &Range<u64>| range.start + ((range.end - range.start) / claims).max(1);
        let range = self.slot(own).shrink(|range| middle(&range)..range.end)?;
        Some(range.start * self.block..middle(&range).saturating_mul(self.block).min(self.pieces))
    }

    /// Moves half of whatever the victim still has to the thief's slot, which must be empty.
    pub fn steal(&self, thief: usize, victim: usize) {
        let middle = |range: &Range<u64>| range.start.midpoint(range.end);
        if let Some(range) = self.slot(victim).shrink(|range| range.start..middle(&range)) {
            self.slot(thief).range.store(pack(middle(&range)..range.end), SeqCst);
        }
    }
}
