//! What can go wrong, as the monitor records it.

use davit_abi::hooks::Actor;
use davit_ir::Space;

use crate::races::Action;

#[derive(Clone, Copy)]
pub struct Fault {
    pub group: [u64; 3],
    pub actor: Actor,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Access(Access, Problem),
    /// `arrived` work-items wait at the actor's barrier. `stray` waits at another, or with no place, has finished.
    Divergence {
        arrived: u32,
        stray: Option<Actor>,
    },
    Image {
        argument: usize,
        writes: bool,
        coordinates: Coordinates,
    },
}

#[derive(Clone, Copy)]
pub struct Access {
    pub action: Action,
    pub space: Space,
    pub object: usize,
    /// From the object's start, or with no object, the address.
    pub offset: i64,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub enum Problem {
    Outside,
    Misaligned(u64),
    /// The memory object's flags forbid it.
    Forbidden,
    Unwritten,
    Race {
        rival: Actor,
        action: Action,
        /// Whether the group has passed a barrier that did not order this memory.
        lacks_fence: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Coordinates {
    Integers([i32; 3]),
    Floats([f32; 3]),
}

impl Fault {
    /// The other access of a race.
    pub fn rival(&self) -> Option<Actor> {
        if let Kind::Access(_, Problem::Race { rival, .. }) = self.kind { Some(rival) } else { None }
    }

    /// Faults that agree in this would make one report.
    pub fn identity(&self) -> (usize, Option<usize>) {
        (self.actor.place(), self.rival().map(Actor::place))
    }
}

/// How a launch with a fault ends. There is a report for each place that has had none.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("checking found a fault in the kernel '{kernel}'")]
pub struct Faults {
    pub kernel: String,
    pub reports: Vec<String>,
}
