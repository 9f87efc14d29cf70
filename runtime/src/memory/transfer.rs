//! Copies and fills of regions: bytes in a row, rows in a slice, and slices.

use std::ops::Range;

use davit_execute::{Footprint, Shadow};
use davit_system::os::HUGE_PAGE_BYTES;

use super::{Owner, Reach, Storage};
use crate::Result;
use crate::environment::environment;
use crate::work::{Cost, Work};

/// A piece is this many bytes of the region, taken row after row. Every fill pattern divides it.
const PIECE: usize = 64 << 10;
const PATTERN: usize = 128;
const BYTES_PER_NANOSECOND: usize = 12;
/// Where the system must first find and clear the pages.
const FRESH_BYTES_PER_NANOSECOND: usize = 2;
const NANOSECONDS_PER_ROW: usize = 5;

/// Where a region starts, and the bytes from one row to the next and from one slice to the next.
#[derive(Clone)]
pub(crate) struct Place {
    pub address: usize,
    pub pitches: [usize; 2],
    pub(super) owner: Option<Owner>,
}

impl Place {
    pub fn host(address: usize, pitches: [usize; 2]) -> Self {
        Self { address, pitches, owner: None }
    }

    fn row(&self, row: usize, rows_per_slice: usize) -> usize {
        self.address + row % rows_per_slice * self.pitches[0] + row / rows_per_slice * self.pitches[1]
    }

    fn is_packed(&self, [bytes, rows, slices]: [usize; 3]) -> bool {
        (rows == 1 || self.pitches[0] == bytes) && (slices == 1 || self.pitches[1] == bytes * rows)
    }

    /// Whether the region shares a byte with the same region at `other`.
    pub fn overlaps(&self, other: &Self, [bytes, rows, slices]: [usize; 3]) -> bool {
        let count = rows * slices;
        let start = |place: &Self, row| place.row(row, rows);
        if start(self, count - 1) + bytes <= other.address || start(other, count - 1) + bytes <= self.address {
            return false;
        }
        // Rows ascend in both, so the two lists are walked as in a merge.
        let (mut mine, mut theirs) = (0, 0);
        while mine < count && theirs < count {
            let (a, b) = (start(self, mine), start(other, theirs));
            if a.abs_diff(b) < bytes {
                return true;
            }
            *(if a < b { &mut mine } else { &mut theirs }) += 1;
        }
        false
    }
}

#[derive(Clone)]
enum Source {
    Place(Place),
    /// Repeated to fill the array.
    Pattern([u8; PATTERN]),
}

#[derive(Clone)]
pub(crate) struct Transfer {
    to: Place,
    from: Source,
    region: [usize; 3],
}

impl Transfer {
    /// # Safety
    /// The region is valid memory at both places until the transfer is dropped.
    pub unsafe fn copy(to: Place, from: Place, region: [usize; 3]) -> Self {
        let region = if to.is_packed(region) && from.is_packed(region) { flatten(region) } else { region };
        Self { to, from: Source::Place(from), region }
    }

    /// The pattern's size is a power of two, no more than 128, that divides a row.
    ///
    /// # Safety
    /// The region is valid memory until the transfer is dropped.
    pub unsafe fn fill(to: Place, pattern: &[u8], region: [usize; 3]) -> Self {
        let region = if to.is_packed(region) { flatten(region) } else { region };
        Self { to, from: Source::Pattern(std::array::from_fn(|i| pattern[i & (pattern.len() - 1)])), region }
    }

    /// Whether it may be the first to touch its pages. It then needs many threads, each of which puts its part on its
    /// own node.
    fn is_first_touch(&self) -> bool {
        self.bytes() >= HUGE_PAGE_BYTES
            && self.to.owner.as_ref().and_then(Owner::storage).is_some_and(Storage::is_fresh)
    }

    fn bytes(&self) -> usize {
        self.region.iter().product()
    }

    /// Only a buffer can lack values, and an image that is given those of one has them from then on.
    #[cold]
    fn note_row(&self, row: usize, columns: &Range<usize>) {
        let start = |place: &Place| (place.row(row, self.region[1]) + columns.start) as u64;
        let to = start(&self.to)..start(&self.to) + columns.len() as u64;
        let is_buffer = |place: &Place| matches!(&place.owner, Some(Owner::Object(object)) if object.is_buffer());
        match (Shadow::at(to.start), &self.from) {
            (Some(shadow), Source::Place(from)) if is_buffer(from) && is_buffer(&self.to) => {
                shadow.note_copy(to, start(from))
            }
            (Some(shadow), _) => shadow.note_write(to),
            (None, _) => {}
        }
    }

    fn transfer_row(&self, row: usize, columns: Range<usize>) {
        let to = (self.to.row(row, self.region[1]) + columns.start) as *mut u8;
        if environment().check {
            self.note_row(row, &columns);
        }
        match &self.from {
            Source::Place(from) => {
                let from = (from.row(row, self.region[1]) + columns.start) as *const u8;
                // Programs read a buffer into the very memory that it uses.
                if from != to {
                    // SAFETY: both lie in the region, as the constructor's caller promised.
                    unsafe { to.copy_from(from, columns.len()) };
                }
            }
            // SAFETY: as above.
            Source::Pattern(pattern) => unsafe { fill(to, columns.len(), pattern) },
        }
    }
}

fn flatten(region: [usize; 3]) -> [usize; 3] {
    [region.iter().product(), 1, 1]
}

/// # Safety
/// `to` points to `bytes` writable bytes.
unsafe fn fill(to: *mut u8, bytes: usize, pattern: &[u8; PATTERN]) {
    let whole = bytes - bytes % PATTERN;
    // SAFETY: every write is below `bytes`.
    unsafe {
        if bytes > PATTERN && pattern[1..] == pattern[..PATTERN - 1] {
            return to.write_bytes(pattern[0], bytes);
        }
        (0..whole).step_by(PATTERN).for_each(|offset| to.add(offset).cast::<[u8; PATTERN]>().write(*pattern));
        to.add(whole).copy_from_nonoverlapping(pattern.as_ptr(), bytes - whole);
    }
}

impl Work for Transfer {
    fn pieces(&self) -> u64 {
        self.bytes().div_ceil(PIECE).max(1) as u64
    }

    fn cost(&self) -> Cost {
        let rows = self.region[1] * self.region[2];
        let speed = if self.is_first_touch() { FRESH_BYTES_PER_NANOSECOND } else { BYTES_PER_NANOSECOND };
        Cost::Bounded((self.bytes() / speed + rows * NANOSECONDS_PER_ROW) as u64)
    }

    fn run(&self, pieces: Range<u64>) -> Result<()> {
        let (mut at, end) = (pieces.start as usize * PIECE, self.bytes().min(pieces.end as usize * PIECE));
        while at < end {
            let (row, column) = (at / self.region[0], at % self.region[0]);
            let bytes = (self.region[0] - column).min(end - at);
            self.transfer_row(row, column..column + bytes);
            at += bytes;
        }
        Ok(())
    }

    /// The host's own memory is left out.
    fn footprints(&self, all: &mut Vec<Footprint>) {
        let from = if let Source::Place(from) = &self.from { Some(from) } else { None };
        let name = match (from.map(|from| from.owner.is_some()), self.to.owner.is_some()) {
            (None, _) => "a fill",
            (Some(true), true) => "a copy",
            (Some(true), false) => "a copy to the host",
            (Some(false), _) => "a copy from the host",
        };
        let places = || {
            [(Some(&self.to), true), (from, false)]
                .into_iter()
                .filter_map(|(place, writes)| Some((place.filter(|it| it.owner.is_some())?, writes)))
        };
        let ranges = (0..self.region[1] * self.region[2]).flat_map(|row| {
            let starts = places().map(move |(place, writes)| (place.row(row, self.region[1]) as u64, writes));
            starts.map(|(start, writes)| (start..start + self.region[0] as u64, writes))
        });
        all.extend((self.bytes() > 0).then(|| Footprint::of_transfer(name, ranges)));
    }

    fn reach(&self, reach: &mut Reach) {
        let from = if let Source::Place(from) = &self.from { from.owner.as_ref() } else { None };
        reach.add(self.to.owner.iter().chain(from), [false; 3]);
    }

    fn finish(&self, _: u64, _: u64) {
        if self.is_first_touch() {
            self.to.owner.iter().filter_map(Owner::storage).for_each(Storage::note_use);
        }
    }
}
