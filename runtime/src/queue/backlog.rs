//! A queue's unfinished commands.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::Event;

type Events = SmallVec<[Arc<Event>; 4]>;

/// In an in-order queue, every command is both of these.
#[derive(Clone, Copy)]
pub(super) struct Ordering {
    /// It waits for every earlier command.
    pub follows_all: bool,
    /// Every later command waits for it.
    pub is_barrier: bool,
}

/// An event keeps its queue alive, so these references are weak. The scheduler holds each until it finishes.
#[derive(Default)]
pub(super) struct Backlog {
    /// Oldest first, each with whether it follows all before it. Some may have finished.
    commands: Vec<(Weak<Event>, bool)>,
    barrier: Weak<Event>,
    count: u64,
}

fn if_unfinished(event: &Weak<Event>) -> Option<Arc<Event>> {
    event.upgrade().filter(|event| !event.is_finished())
}

impl Backlog {
    /// A new command's number, and the fewest commands that it must wait for.
    pub fn next(&mut self, ordering: Ordering) -> (u64, Events) {
        self.count += 1;
        if !ordering.follows_all {
            return (self.count, if_unfinished(&self.barrier).into_iter().collect());
        }
        // Commands that fail may finish before earlier ones, and would be passed over again and again.
        while self.commands.pop_if(|(event, _)| if_unfinished(event).is_none()).is_some() {}
        let mut after = Events::new();
        for (event, follows_all) in self.commands.iter().rev() {
            let Some(event) = if_unfinished(event) else { continue };
            after.push(event);
            if *follows_all {
                break;
            }
        }
        (self.count, after)
    }

    pub fn push(&mut self, event: &Arc<Event>, ordering: Ordering) {
        if self.commands.len() == self.commands.capacity() {
            self.commands.retain(|(event, _)| if_unfinished(event).is_some());
            // The room to spare keeps sweeps rare.
            self.commands.reserve(self.commands.len());
        }
        self.commands.push((Arc::downgrade(event), ordering.follows_all));
        if ordering.is_barrier {
            self.barrier = Arc::downgrade(event);
        }
    }

    pub fn unfinished(&mut self) -> Events {
        let mut events = Events::new();
        self.commands.retain(|(event, _)| if_unfinished(event).map(|event| events.push(event)).is_some());
        events
    }
}
