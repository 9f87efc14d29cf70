//! What each group of a launch has done to global memory. Nothing orders two groups, so any meeting is a race.
//!
//! A group hands over its history whenever a barrier ends it. That costs one look-up for each page, not for each access.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use davit_abi::hooks::Actor;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::races::{Action, History, PAGE_BYTES, Values};

const SHARDS: usize = 64;
/// So many neighbouring pages share a shard, so that a group seldom changes locks.
const PAGES_IN_A_ROW: u64 = 64;
/// Beyond this, a shard takes in nothing more. Growing its table can need as much again.
const SHARD_BYTES: usize = 2 << 20;
const SYNCHRONISER_WORDS: usize = 256;

/// One access by each of some consecutive work-items, to consecutive bytes of a page.
#[derive(Clone, Copy)]
pub struct Run {
    /// The group's linear id.
    pub group: u64,
    pub first: Actor,
    pub action: Action,
    pub start: u8,
    pub bytes_each: u8,
    pub items: u8,
}

/// Who did something to an address, in a race.
#[derive(Clone, Copy)]
pub struct Party {
    pub group: u64,
    pub actor: Actor,
    pub action: Action,
}

struct Page {
    runs: SmallVec<[Run; 2]>,
    /// As they were last written.
    values: Values,
}

#[derive(Default)]
struct Shard {
    pages: FxHashMap<u64, Page>,
    bytes: usize,
    /// The lowest pair of groups that has been seen to race at each pair of places, and where.
    races: FxHashMap<[usize; 2], ([Party; 2], u64)>,
}

pub struct Ledger {
    shards: Box<[Mutex<Shard>]>,
    /// A bit for the groups that have used an atomic and asked for an order. Far groups share bits.
    synchronisers: Box<[AtomicU64]>,
}

impl Run {
    pub fn bytes(&self) -> u64 {
        u64::from(self.bytes_each) * u64::from(self.items)
    }

    /// A bit for each of its bytes.
    fn mask(&self) -> u64 {
        u64::MAX >> (PAGE_BYTES - self.bytes()) << self.start
    }

    fn party(&self, byte: u32) -> Party {
        let actor = Actor(self.first.0 + (byte - u32::from(self.start)) / u32::from(self.bytes_each));
        Party { group: self.group, actor, action: self.action }
    }

    /// As between work-items, a volatile read may stand for an atomic load.
    fn may_meet(&self, other: &Self) -> bool {
        let is_atomic =
            |run: &Self| run.action == Action::Atomic || run.action == Action::Read && run.first.is_volatile();
        self.group == other.group
            || [self, other].iter().all(|run| run.action == Action::Read)
            || is_atomic(self) && is_atomic(other)
    }
}

impl Shard {
    fn add(&mut self, number: u64, runs: &[Run], values: &Values) {
        let has_room = self.bytes < SHARD_BYTES;
        if has_room && !self.pages.contains_key(&number) {
            self.bytes += size_of::<Page>() + size_of_val(runs);
            return drop(self.pages.insert(number, Page { runs: runs.into(), values: *values }));
        }
        let Some(page) = self.pages.get_mut(&number) else { return };
        let changed =
            (0..PAGE_BYTES as usize).fold(0, |bits, at| bits | u64::from(page.values[at] != values[at]) << at);
        for run in runs {
            // Two groups' runs are enough to meet any third's.
            let (mut own, mut once, mut twice) = (0, 0, 0);
            for old in &page.runs {
                let both_write = [old.action, run.action] == [Action::Write; 2];
                let shared = old.mask() & run.mask() & if both_write { changed } else { u64::MAX };
                if shared != 0 && !old.may_meet(run) {
                    let mut parties = [old, run].map(|run| run.party(shared.trailing_zeros()));
                    parties.sort_by_key(|party| party.group);
                    let race = (parties, number * PAGE_BYTES + u64::from(shared.trailing_zeros()));
                    let known = self.races.entry(parties.map(|party| party.actor.place())).or_insert(race);
                    *known = std::cmp::min_by_key(*known, race, |(parties, address)| (parties[1].group, *address));
                }
                match old.action == run.action {
                    true if old.group == run.group => own |= old.mask(),
                    true => (twice, once) = (twice | once & old.mask(), once | old.mask()),
                    false => {}
                }
            }
            if has_room && run.mask() & !(own | twice) != 0 {
                self.bytes += 2 * size_of::<Run>();
                page.runs.push(*run);
            }
            if run.action == Action::Write {
                let bytes = usize::from(run.start)..usize::from(run.start) + run.bytes() as usize;
                page.values[bytes.clone()].copy_from_slice(&values[bytes]);
            }
        }
    }
}

impl Ledger {
    pub fn new() -> Self {
        let shards = (0..SHARDS).map(|_| Mutex::default()).collect();
        Self { shards, synchronisers: (0..SYNCHRONISER_WORDS).map(|_| 0.into()).collect() }
    }

    fn shard(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.shards[index].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, group: u64, history: &History) {
        let (mut runs, mut held) = (Vec::<Run>::new(), None::<(usize, MutexGuard<Shard>)>);
        for (number, values, stretches) in history.pages() {
            runs.clear();
            for (action, actor, start, bytes_each) in stretches {
                let goes_on = |last: &&mut Run| {
                    (last.action, last.bytes_each, last.first.0 + u32::from(last.items))
                        == (action, bytes_each, actor.0)
                        && u64::from(last.start) + last.bytes() == u64::from(start)
                };
                match runs.last_mut().filter(goes_on) {
                    Some(last) => last.items += 1,
                    None => runs.push(Run { group, first: actor, action, start, bytes_each, items: 1 }),
                }
            }
            let row = number / PAGES_IN_A_ROW;
            let index = (row ^ row >> SHARDS.ilog2()) as usize % SHARDS;
            held.take_if(|(held, _)| *held != index);
            held.get_or_insert_with(|| (index, self.shard(index))).1.add(number, &runs, values);
        }
    }

    fn synchroniser(&self, group: u64) -> (&AtomicU64, u64) {
        (&self.synchronisers[(group / 64) as usize % SYNCHRONISER_WORDS], 1 << (group % 64))
    }

    pub fn note_synchroniser(&self, group: u64) {
        let (word, bit) = self.synchroniser(group);
        word.fetch_or(bit, Relaxed);
    }

    pub fn has_synchronisers(&self) -> bool {
        self.synchronisers.iter().any(|word| word.load(Relaxed) != 0)
    }

    /// Empties it, and gives the races that no atomics can have ordered. `visit` sees each run, with its page's address.
    pub fn close(&self, mut visit: Option<impl FnMut(u64, &Run)>) -> Vec<([Party; 2], u64)> {
        let synchronises = |party: &Party| {
            let (word, bit) = self.synchroniser(party.group);
            word.load(Relaxed) & bit != 0
        };
        let mut races = Vec::new();
        for shard in (0..SHARDS).map(|index| std::mem::take(&mut *self.shard(index))) {
            races.extend(shard.races.into_values().filter(|(parties, _)| !parties.iter().all(synchronises)));
            if let Some(visit) = &mut visit {
                shard
                    .pages
                    .iter()
                    .for_each(|(number, page)| page.runs.iter().for_each(|run| visit(number * PAGE_BYTES, run)));
            }
        }
        races.sort_by_key(|(parties, address)| (parties[1].group, *address, parties.map(|party| party.actor.0)));
        races
    }
}
