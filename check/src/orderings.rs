//! Which work-items atomics may have ordered since the last barrier.
//!
//! It errs towards silence: any two that have both used an atomic, and asked for an order, count as ordered. So do
//! two of a sub-group that has passed a barrier of its own.

use davit_abi::hooks::Actor;

#[derive(Clone, Copy)]
pub enum Step {
    /// Any atomic access.
    Atomic = 1,
    /// A fence, or an atomic that is not relaxed.
    Order = 2,
}

/// For one kind of memory.
#[derive(Default)]
pub struct Orderings {
    /// The steps that each work-item has taken.
    steps: Vec<u8>,
    /// The first work-item of the sub-group of each that has passed a sub-group barrier, counting from 1.
    sub_groups: Vec<u32>,
}

impl Orderings {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.sub_groups.clear();
    }

    #[inline]
    pub fn note(&mut self, actor: Actor, step: Step) {
        let item = actor.item() as usize;
        if item >= self.steps.len() {
            self.steps.resize(item + 1, 0);
        }
        self.steps[item] |= step as u8;
    }

    pub fn note_sub_group_barrier(&mut self, actor: Actor, first: u32) {
        let item = actor.item() as usize;
        self.sub_groups.resize(self.sub_groups.len().max(item + 1), 0);
        self.sub_groups[item] = first + 1;
    }

    pub fn are_ordered(&self, actors: [Actor; 2]) -> bool {
        let both = Step::Atomic as u8 | Step::Order as u8;
        let [first, second] = actors.map(|actor| self.sub_groups.get(actor.item() as usize).filter(|&&it| it != 0));
        first.is_some() && first == second
            || actors.iter().all(|actor| self.steps.get(actor.item() as usize) == Some(&both))
    }
}
