//! Races between commands: those that touch one byte, of which one writes, and of which neither is in the other's past.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use davit_ir::annotations::Position;
use rustc_hash::FxHashSet;

use crate::excerpt::entry;
use crate::fault::{Faults, Report};
use crate::races::Action;
use crate::{Checked, Shadow, Suppressions};

/// A command is set beside so many that finished before it.
const REACH: u64 = u128::BITS as u64;
/// A command's touches after so many are not watched.
const MAX_TOUCHES: usize = 8192;

/// A set of finished commands, which are numbered in the order in which they finish.
#[derive(Clone, Copy, Default)]
pub struct Past {
    latest: u64,
    /// Bit `n` is for the command `n` before that one.
    members: u128,
}

impl Past {
    fn members_from(self, latest: u64) -> u128 {
        self.members.unbounded_shl((latest - self.latest).min(REACH) as u32)
    }

    pub fn include(&mut self, other: Self) {
        let latest = self.latest.max(other.latest);
        *self = Self { latest, members: self.members_from(latest) | other.members_from(latest) };
    }
}

#[derive(Clone)]
struct Touch {
    addresses: Range<u64>,
    /// Of the memory's shadow, since its addresses may be used again.
    serial: u64,
    action: Action,
    place: usize,
}

/// The memory that a command has used.
#[derive(Clone)]
pub struct Footprint {
    /// What reports call it.
    name: String,
    kernel: Option<Arc<Checked>>,
    /// Whether it has used atomics that can order its accesses and another command's.
    synchronises: bool,
    /// By their starts.
    touches: Vec<Touch>,
}

impl Footprint {
    /// `ranges` come with whether they are written.
    pub fn of_transfer(name: &str, ranges: impl Iterator<Item = (Range<u64>, bool)>) -> Self {
        let touches = ranges
            .take(MAX_TOUCHES)
            .map(|(range, writes)| (if writes { Action::Write } else { Action::Read }, 0, range));
        Self::new(name.into(), None, false, touches.collect())
    }

    pub(crate) fn new(
        name: String,
        kernel: Option<Arc<Checked>>,
        synchronises: bool,
        mut all: Vec<(Action, usize, Range<u64>)>,
    ) -> Self {
        all.sort_unstable_by_key(|(action, place, range)| (*action, *place, range.start));
        all.dedup_by(|next, last| {
            let joins = (next.0, next.1) == (last.0, last.1) && next.2.start <= last.2.end;
            joins.then(|| last.2.end = last.2.end.max(next.2.end)).is_some()
        });
        all.sort_unstable_by_key(|(.., range)| range.start);
        let touch = |(action, place, addresses): (Action, usize, Range<u64>)| Touch {
            serial: Shadow::at(addresses.start).map_or(0, |shadow| shadow.serial),
            addresses,
            action,
            place,
        };
        Self { name, kernel, synchronises, touches: all.into_iter().take(MAX_TOUCHES).map(touch).collect() }
    }

    fn position(&self, touch: &Touch) -> Option<Position> {
        self.kernel.as_ref()?.places[touch.place].clone()
    }

    fn kernel_name(&self) -> Option<String> {
        self.kernel.as_ref().map(|kernel| kernel.signature().name.clone())
    }

    /// The first of this one's touches that clashes with one of the other's, and that one.
    fn clash<'a>(&'a self, other: &'a Self) -> Option<[&'a Touch; 2]> {
        let mut sides = [self, other].map(|it| it.touches.iter().peekable());
        // For each side and each action, the touch so far that ends last.
        let mut open: [[Option<&Touch>; 3]; 2] = Default::default();
        loop {
            let starts = sides.each_mut().map(|side| side.peek().map_or(u64::MAX, |touch| touch.addresses.start));
            let side = usize::from(starts[1] < starts[0]);
            let touch = sides[side].next()?;
            let clashes = |old: &&Touch| {
                (old.action != touch.action || touch.action == Action::Write)
                    && old.addresses.end > touch.addresses.start
                    && old.serial == touch.serial
            };
            if let Some(old) = open[1 - side].into_iter().flatten().find(clashes) {
                return Some(if side == 0 { [touch, old] } else { [old, touch] });
            }
            let last = &mut open[side][touch.action as usize];
            *last = last.filter(|last| last.addresses.end > touch.addresses.end).or(Some(touch));
        }
    }
}

/// One context's commands.
#[derive(Default)]
pub struct Timeline {
    latest: u64,
    /// The latest first.
    recent: VecDeque<Vec<Footprint>>,
    reported: FxHashSet<[(String, Option<Position>); 2]>,
}

impl Timeline {
    /// Takes a command that has just finished, and adds it to its own past.
    pub fn finish(
        &mut self,
        past: &mut Past,
        footprints: Vec<Footprint>,
        suppressions: &Suppressions,
    ) -> Result<(), Faults> {
        let (before, mut reports, mut is_failure) = (past.members_from(self.latest), Vec::new(), false);
        let unordered =
            self.recent.iter().enumerate().filter(|(age, _)| before >> age & 1 == 0).flat_map(|(_, all)| all);
        for pair in unordered.flat_map(|old| footprints.iter().map(move |new| [new, old])) {
            let Some(touches) = pair[0].clash(pair[1]).filter(|_| !pair.iter().all(|it| it.synchronises)) else {
                continue;
            };
            let report = report(pair, touches, suppressions);
            is_failure |= !report.is_suppressed;
            let mut identity = [0, 1].map(|side| (pair[side].name.clone(), report.places[side].clone()));
            identity.sort_by_key(|(name, place)| (name.clone(), place.as_ref().map(|at| (at.line, at.column))));
            reports.extend(self.reported.insert(identity).then_some(report));
        }
        let culprit = footprints.first().map(|footprint| footprint.name.clone()).unwrap_or_default();
        self.latest += 1;
        self.recent.truncate(REACH as usize - 1);
        self.recent.push_front(footprints);
        past.include(Past { latest: self.latest, members: 1 });
        if is_failure || !reports.is_empty() { Err(Faults { culprit, reports, is_failure }) } else { Ok(()) }
    }
}

fn report(pair: [&Footprint; 2], touches: [&Touch; 2], suppressions: &Suppressions) -> Report {
    let (kind, places) = ("command-race", [0, 1].map(|side| pair[side].position(touches[side])));
    let [own, other] = [0, 1].map(|side| format!("{} by {}", touches[side].action.noun(), pair[side].name));
    let address = touches[0].addresses.start.max(touches[1].addresses.start);
    let at = match Shadow::at(address).map(|shadow| shadow.range.clone()) {
        Some(Range { start, end }) => format!("at offset {} of memory that has {} bytes", address - start, end - start),
        None => format!("at address {address:#x}"),
    };
    let message = format!("data race between commands: {own}");
    let text = format!(
        "{}  {at}\n{}  no queue, event or wait by the host orders them",
        entry(places[0].as_ref(), "error", &message),
        entry(places[1].as_ref(), "note", &format!("it races with this {other}")),
    );
    let covers =
        |side: usize| suppressions.cover(kind, &pair[side].kernel_name().unwrap_or_default(), places[side].as_ref());
    let (is_suppressed, kernel) = (covers(0) || covers(1), pair[0].kernel_name().or(pair[1].kernel_name()));
    Report { kind, kernel, places, message, text, is_suppressed }
}
