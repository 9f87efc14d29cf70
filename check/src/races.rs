//! Who has touched which bytes since the last barrier.
//!
//! Only the pages that a group touches have cells, and a barrier frees them all, so a buffer's size costs nothing.

use davit_abi::hooks::Actor;

pub const PAGE_BYTES: u64 = 64;
const WORD_SHIFT: u32 = 2;
const BUCKETS: usize = 1 << 14;
/// Enough for 16 MiB of words. Pages that are touched after these run out are not watched.
const MAX_CELLS: usize = 1 << 22;
/// More than this many are given back after a launch.
const KEPT_CELLS: usize = 1 << 17;

pub type Values = [u8; PAGE_BYTES as usize];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Read,
    Write,
    Atomic,
}

impl Action {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        }
    }
}

/// The earlier of two accesses that race, and an address that both touch.
pub struct Conflict {
    pub actor: Actor,
    pub action: Action,
    pub address: u64,
}

/// The last writer, two readers, and the first atomic access.
#[derive(Clone, Copy, Default)]
struct Cell {
    writer: Actor,
    readers: [Actor; 2],
    atomic: Actor,
}

#[derive(Clone, Copy)]
struct Page {
    number: u64,
    /// The next page in its bucket, counting from 1.
    next: u32,
    first_cell: u32,
    /// A cell stands for a word, until part of one is touched; then for a byte.
    shift: u32,
    /// What has been written to it, where the caller keeps that.
    values: Values,
}

pub struct History {
    /// The first page in each, counting from 1.
    buckets: Box<[u32; BUCKETS]>,
    pages: Vec<Page>,
    cells: Vec<Cell>,
}

impl Default for History {
    fn default() -> Self {
        Self { buckets: vec![0; BUCKETS].try_into().expect("the sizes agree"), pages: Vec::new(), cells: Vec::new() }
    }
}

/// Neighbouring pages have neighbouring buckets, and those a power of two apart do not share one.
fn bucket(number: u64) -> usize {
    (number ^ number >> BUCKETS.ilog2()) as usize % BUCKETS
}

impl Cell {
    #[inline(always)]
    fn actor(&self, action: Action) -> Actor {
        match action {
            Action::Read => self.readers[0],
            Action::Write => self.writer,
            Action::Atomic => self.atomic,
        }
    }

    /// An earlier access that this one races with. Writers agree unless the later one `changes` the bytes.
    #[inline(always)]
    fn rival(&self, actor: Actor, action: Action, changes: impl FnOnce() -> bool) -> Option<(Actor, Action)> {
        if self.writer.is_rival_of(actor) && (action != Action::Write || changes()) {
            return Some((self.writer, Action::Write));
        }
        // OpenCL C 1.x has no atomic load but a volatile read.
        if self.atomic.is_rival_of(actor) && action != Action::Atomic && !actor.is_volatile() {
            return Some((self.atomic, Action::Atomic));
        }
        let races = |reader: &Actor| match action {
            Action::Read => false,
            Action::Write => reader.is_rival_of(actor),
            Action::Atomic => reader.is_rival_of(actor) && !reader.is_volatile(),
        };
        self.readers.into_iter().find(races).map(|reader| (reader, Action::Read))
    }

    #[inline(always)]
    fn record(&mut self, actor: Actor, action: Action) {
        match action {
            Action::Read if self.readers[1].0 != 0 => {}
            Action::Read => self.readers[usize::from(self.readers[0].is_rival_of(actor))] = actor,
            Action::Write => self.writer = actor,
            Action::Atomic if self.atomic.0 == 0 => self.atomic = actor,
            Action::Atomic => {}
        }
    }
}

impl History {
    pub fn clear(&mut self) {
        self.pages.drain(..).for_each(|page| self.buckets[bucket(page.number)] = 0);
        self.cells.clear();
    }

    pub fn shrink(&mut self) {
        self.clear();
        self.cells.shrink_to(KEPT_CELLS);
        self.pages.shrink_to(KEPT_CELLS >> 4);
    }

    /// Records an access in the usual case: it is in one page, whose cells suit it, and meets no other work-item's.
    #[inline(always)]
    pub fn try_note(&mut self, address: u64, bytes: usize, actor: Actor, action: Action) -> Option<()> {
        let (number, shift) = (address / PAGE_BYTES, if bytes < 1 << WORD_SHIFT { 0 } else { WORD_SHIFT });
        let page = self.pages.get((self.buckets[bucket(number)] as usize).wrapping_sub(1))?;
        if page.number != number || page.shift != shift || !address.is_multiple_of(bytes as u64) {
            return None;
        }
        let first = page.first_cell as usize + ((address % PAGE_BYTES) >> shift) as usize;
        let cells = self.cells.get_mut(first..first + (bytes >> shift))?;
        let is_quiet = cells.iter().all(|cell| cell.rival(actor, action, || true).is_none());
        is_quiet.then(|| cells.iter_mut().for_each(|cell| cell.record(actor, action)))
    }

    /// Records any access. `changes` says whether a write alters so many bytes at an offset from its start.
    pub fn note(
        &mut self,
        (start, bytes): (u64, u64),
        actor: Actor,
        action: Action,
        changes: impl Fn(u64, u64) -> bool,
    ) -> Option<Conflict> {
        let (mut address, end, mut conflict) = (start, start + bytes, None);
        let is_in_words = (start | bytes) % (1 << WORD_SHIFT) == 0;
        while address < end {
            let Some(page) = self.page(address / PAGE_BYTES, is_in_words) else { break };
            let (stop, step) = (end.min((page.number + 1) * PAGE_BYTES), 1 << page.shift);
            let mut cell = page.first_cell as usize + ((address % PAGE_BYTES) >> page.shift) as usize;
            while address < stop {
                if let Some((actor, action)) = self.cells[cell].rival(actor, action, || changes(address - start, step))
                {
                    conflict.get_or_insert(Conflict { actor, action, address });
                }
                self.cells[cell].record(actor, action);
                (address, cell) = (address + step, cell + 1);
            }
        }
        conflict
    }

    /// Keeps the bytes of a write that has been recorded.
    #[inline(always)]
    pub fn keep(&mut self, mut address: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let start = (address % PAGE_BYTES) as usize;
            let here = &bytes[..bytes.len().min(PAGE_BYTES as usize - start)];
            let Some(index) = self.find(address / PAGE_BYTES) else { return };
            self.pages[index].values[start..][..here.len()].copy_from_slice(here);
            (address, bytes) = (address + here.len() as u64, &bytes[here.len()..]);
        }
    }

    /// Each page's number and values, and the stretches of it that have one actor: their starts and their sizes.
    pub fn pages(&self) -> impl Iterator<Item = (u64, &Values, impl Iterator<Item = (Action, Actor, u8, u8)>)> {
        self.pages.iter().map(|page| {
            let cells = &self.cells[page.first_cell as usize..][..(PAGE_BYTES >> page.shift) as usize];
            let stretches = [Action::Write, Action::Read, Action::Atomic].into_iter().flat_map(move |action| {
                let mut end = 0;
                cells.chunk_by(move |a, b| a.actor(action) == b.actor(action)).filter_map(move |same| {
                    let (actor, bytes) = (same[0].actor(action), (same.len() << page.shift) as u8);
                    end += bytes;
                    (actor.0 != 0).then_some((action, actor, end - bytes, bytes))
                })
            });
            (page.number, &page.values, stretches)
        })
    }

    #[inline(always)]
    fn find(&self, number: u64) -> Option<usize> {
        let mut index = (self.buckets[bucket(number)] as usize).checked_sub(1)?;
        while self.pages[index].number != number {
            index = (self.pages[index].next as usize).checked_sub(1)?;
        }
        Some(index)
    }

    fn page(&mut self, number: u64, is_in_words: bool) -> Option<Page> {
        match self.find(number) {
            Some(index) if is_in_words || self.pages[index].shift == 0 => Some(self.pages[index]),
            Some(index) => self.split(index),
            None => self.add_page(number, if is_in_words { WORD_SHIFT } else { 0 }),
        }
    }

    fn add_page(&mut self, number: u64, shift: u32) -> Option<Page> {
        self.pages.try_reserve(1).ok()?;
        let first_cell = self.add_cells(PAGE_BYTES as usize >> shift)?;
        let next = std::mem::replace(&mut self.buckets[bucket(number)], self.pages.len() as u32 + 1);
        self.pages.push(Page { number, next, first_cell, shift, values: [0; _] });
        self.pages.last().copied()
    }

    #[cold]
    fn split(&mut self, index: usize) -> Option<Page> {
        let (words, first_cell) = (self.pages[index].first_cell as usize, self.add_cells(PAGE_BYTES as usize)?);
        for byte in 0..PAGE_BYTES as usize {
            self.cells[first_cell as usize + byte] = self.cells[words + (byte >> WORD_SHIFT)];
        }
        self.pages[index] = Page { first_cell, shift: 0, ..self.pages[index] };
        Some(self.pages[index])
    }

    fn add_cells(&mut self, count: usize) -> Option<u32> {
        let first = Some(self.cells.len()).filter(|first| first + count <= MAX_CELLS)?;
        self.cells.try_reserve(count).ok()?;
        self.cells.resize(first + count, Cell::default());
        Some(first as u32)
    }
}
