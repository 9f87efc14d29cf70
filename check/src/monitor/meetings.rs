//! Barriers, and the functions that a whole group or sub-group must reach together.

use davit_abi::hooks::{Actor, COLLECTIVE, COPY_WAIT, GROUP_COPY};

use super::{FENCES, Monitor};
use crate::fault::Kind;

#[derive(Clone, Copy, Default)]
pub struct Meeting {
    /// The first work-item at the latest one, with its path and its fences.
    first: (Actor, u64, u32),
    /// How many wait with it, and how many wait elsewhere.
    arrived: u32,
    elsewhere: u32,
    finished: u32,
    stray: Option<Actor>,
    /// The first asynchronous copy since the last wait.
    copy: Option<Actor>,
}

impl Monitor<'_> {
    pub(super) fn arrive(&mut self, actor: Actor, path: u64, fences: u32) {
        let meeting = &mut self.group.meeting;
        if meeting.arrived == 0 {
            meeting.first = (actor, path, fences);
        }
        if (meeting.first.0.place(), meeting.first.1) == (actor.place(), path) {
            meeting.arrived += 1;
        } else {
            meeting.elsewhere += 1;
            meeting.stray.get_or_insert(actor);
        }
        if meeting.arrived != self.items {
            return self.check_stragglers();
        }
        let copy = (fences & GROUP_COPY != 0).then_some(meeting.first.0);
        (meeting.arrived, meeting.copy) = (0, meeting.copy.or(copy).filter(|_| fences & COPY_WAIT == 0));
        if fences & (COLLECTIVE | GROUP_COPY) == 0 {
            self.group.missed_fences = !fences;
        }
        (0..FENCES.len()).filter(|&memory| fences & FENCES[memory] != 0).for_each(|memory| self.end_history(memory));
    }

    pub(super) fn meet(&mut self, actor: Actor, lanes: u32, width: u32, is_barrier: bool) {
        let first = actor.item() / width * width;
        let (arrived, size) = (lanes.count_ones(), width.min(self.items - first));
        if arrived != size {
            self.record(actor, Kind::SubGroupDivergence { arrived, size });
        } else if is_barrier {
            self.orderings.iter_mut().for_each(|orderings| orderings.note_sub_group_barrier(actor, first));
        }
    }

    pub(super) fn leave(&mut self, actor: Actor) {
        self.group.meeting.finished += 1;
        self.group.meeting.stray.get_or_insert(actor);
        self.check_stragglers();
    }

    pub(super) fn end_meetings(&mut self) {
        // Work-items that met at one barrier in different rounds of an unrolled loop are never resumed.
        if self.watch.kernel.has_barrier && self.group.meeting.finished != self.items {
            self.diverge();
        }
        self.group.meeting.copy.inspect(|&actor| self.record(actor, Kind::UnawaitedCopy));
    }

    fn check_stragglers(&mut self) {
        let Meeting { arrived, elsewhere, finished, .. } = self.group.meeting;
        if arrived > 0 && arrived.wrapping_add(elsewhere).wrapping_add(finished) == self.items {
            self.diverge();
        }
    }

    #[cold]
    fn diverge(&mut self) {
        let Meeting { first: (actor, _, fences), arrived, stray, .. } = self.group.meeting;
        self.record(actor, Kind::Divergence { arrived, stray: stray.filter(|_| arrived > 0), fences });
        self.group.is_lost = true;
    }
}
