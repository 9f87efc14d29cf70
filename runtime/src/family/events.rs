//! A family's events, and the commands that wait for them.

use davit_system::os;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Child;
use crate::device::limits::DEVICE_EVENTS;
use crate::queue::Room;

/// It is never 0, and never given twice.
pub(super) type EventId = u64;

#[derive(Default)]
pub(super) struct Events {
    table: FxHashMap<EventId, Event>,
    last: EventId,
    ready: Vec<Command>,
    /// How many commands are in the events' lists.
    waiting: usize,
    /// Profiles that are due, each with its address.
    profiles: Vec<(u64, [u64; 2])>,
    has_failed: bool,
}

#[derive(Default)]
struct Event {
    /// The kernels', and one for each command that has yet to get past it.
    references: usize,
    is_user: bool,
    /// For a user event, 1 until it is set. Otherwise its command and descendants that have not ended, where one that has
    /// an event stands for all its own.
    unfinished: usize,
    owner: Option<EventId>,
    /// When its command began and ended, and when the descendants had too.
    times: [u64; 3],
    waiters: Vec<Command>,
    profiles: Vec<u64>,
}

impl Event {
    fn profile(&self) -> [u64; 2] {
        let [started, ended, completed] = self.times;
        [ended - started, completed.max(ended) - started]
    }
}

/// The event that a command's end counts towards.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Own(EventId),
    Inherited(Option<EventId>),
}

impl Owner {
    pub fn event(self) -> Option<EventId> {
        match self {
            Self::Own(event) => Some(event),
            Self::Inherited(event) => event,
        }
    }
}

pub(super) struct Command {
    owner: Owner,
    after: SmallVec<[EventId; 2]>,
    /// A marker has none.
    child: Option<Child>,
    _room: Room,
}

impl Command {
    pub fn begin(self) -> (Owner, Option<Child>) {
        (self.owner, self.child)
    }
}

impl Events {
    /// The kernel gets a reference to it.
    pub fn create(&mut self, is_user: bool, owner: Option<EventId>) -> Option<EventId> {
        (self.table.len() < DEVICE_EVENTS).then(|| {
            self.last += 1;
            self.table.insert(self.last, Event { references: 1, is_user, unfinished: 1, owner, ..Event::default() });
            self.last
        })
    }

    pub fn has(&self, id: EventId) -> bool {
        self.table.get(&id).is_some_and(|event| event.references > 0)
    }

    pub fn retain(&mut self, id: EventId) {
        self.table.entry(id).and_modify(|event| event.references += 1);
    }

    pub fn release(&mut self, id: EventId) {
        let Some(event) = self.table.get_mut(&id) else { return };
        event.references = event.references.saturating_sub(1);
        if event.references == 0 && (event.unfinished == 0 || event.is_user) {
            self.table.remove(&id);
        }
    }

    /// `event` is new, and `parent` is the [`Owner::event`] of the launch that asks.
    pub fn add(
        &mut self,
        (event, parent): (Option<EventId>, Option<EventId>),
        after: &[EventId],
        child: Option<Child>,
        room: Room,
    ) {
        after.iter().for_each(|&id| self.retain(id));
        parent.and_then(|id| self.table.get_mut(&id)).into_iter().for_each(|parent| parent.unfinished += 1);
        let owner = event.map_or(Owner::Inherited(parent), Owner::Own);
        self.place(Command { owner, after: after.into(), child, _room: room });
    }

    /// A command waits at one event at a time.
    fn place(&mut self, mut command: Command) {
        while let Some(&id) = command.after.last() {
            if let Some(event) = self.table.get_mut(&id).filter(|event| event.unfinished > 0) {
                self.waiting += 1;
                return event.waiters.push(command);
            }
            command.after.pop();
            self.release(id);
        }
        self.ready.push(command);
    }

    /// A failed event stays unfinished, so nothing that waits for it runs.
    pub fn set_status(&mut self, id: EventId, status: i32) {
        if self.table.get(&id).is_some_and(|event| event.is_user && event.unfinished > 0) {
            self.has_failed |= status < 0;
            self.count_off(Some(id).filter(|_| status == 0));
        }
    }

    /// If the event is not complete, the profile goes to `address` once it is.
    pub fn profile(&mut self, id: EventId, address: u64) -> Option<[u64; 2]> {
        let event = self.table.get_mut(&id).filter(|event| !event.is_user && address != 0)?;
        event.profiles.extend((event.unfinished > 0).then_some(address));
        (event.unfinished == 0).then(|| event.profile())
    }

    pub fn note_end(&mut self, owner: Owner, times: Option<[u64; 2]>) {
        if let Owner::Own(id) = owner {
            let [started, ended] = times.unwrap_or_else(|| [os::now(); 2]);
            self.table.entry(id).and_modify(|event| event.times = [started, ended, ended]);
        }
        self.count_off(owner.event());
    }

    fn count_off(&mut self, mut next: Option<EventId>) {
        while let Some((id, event)) = next.and_then(|id| Some((id, self.table.get_mut(&id)?))) {
            event.unfinished -= 1;
            if event.unfinished > 0 {
                return;
            }
            (event.times[2], next) = (os::now(), event.owner);
            self.profiles.extend(event.profiles.iter().map(|&address| (address, event.profile())));
            // This reference lasts until the waiters have dropped theirs.
            event.references += 1;
            let waiters = std::mem::take(&mut event.waiters);
            self.waiting -= waiters.len();
            waiters.into_iter().for_each(|command| self.place(command));
            self.release(id);
        }
    }

    /// Is for between waves, when no kernel of the family is using memory.
    pub fn take_ready(&mut self) -> Vec<Command> {
        for (address, profile) in self.profiles.drain(..) {
            // SAFETY: a kernel gave this as global memory for two numbers, and the host's launch still holds that.
            unsafe { (address as *mut [u64; 2]).write_unaligned(profile) };
        }
        std::mem::take(&mut self.ready)
    }

    /// Why the family is unfinished, once nothing is ready.
    pub fn failure(&self) -> Option<&'static str> {
        (self.waiting > 0).then_some(match self.has_failed {
            true => "a child kernel waits for a user event that was set to an error",
            false => "a child kernel waits for an event that can never complete",
        })
    }
}
