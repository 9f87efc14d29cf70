//! What can go wrong, as the monitor records it.

use davit_abi::hooks::Actor;
use davit_ir::Space;
use davit_ir::annotations::Position;

use crate::races::Action;

/// What suppressions and JSON call them.
pub const KINDS: [&str; 11] = [
    "bounds",
    "freed",
    "misaligned",
    "flags",
    "image",
    "uninitialised",
    "divergence",
    "unawaited-copy",
    "race",
    "group-race",
    "command-race",
];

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
        /// As [`davit_abi::hooks::Hook::Arrive`] has them.
        fences: u32,
    },
    /// Only so many of a sub-group's work-items reach one of its functions.
    SubGroupDivergence {
        arrived: u32,
        size: u32,
    },
    UnawaitedCopy,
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
    /// The size of the object, if it is an allocation that the kernel found by a pointer.
    pub found: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum Problem {
    Outside,
    Freed,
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
    GroupRace {
        rival: Actor,
        action: Action,
        group: [u64; 3],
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
        if let Kind::Access(_, Problem::Race { rival, .. } | Problem::GroupRace { rival, .. }) = self.kind {
            Some(rival)
        } else {
            None
        }
    }

    /// One of [`KINDS`].
    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Access(_, Problem::Outside) => "bounds",
            Kind::Access(_, Problem::Freed) => "freed",
            Kind::Access(_, Problem::Misaligned(_)) => "misaligned",
            Kind::Access(_, Problem::Forbidden) => "flags",
            Kind::Access(_, Problem::Unwritten) => "uninitialised",
            Kind::Access(_, Problem::Race { .. }) => "race",
            Kind::Access(_, Problem::GroupRace { .. }) => "group-race",
            Kind::Divergence { .. } | Kind::SubGroupDivergence { .. } => "divergence",
            Kind::UnawaitedCopy => "unawaited-copy",
            Kind::Image { .. } => "image",
        }
    }

    /// Faults that agree in this would make one report.
    pub fn identity(&self) -> Identity {
        (self.name(), self.actor.place(), self.rival().map(Actor::place))
    }
}

pub type Identity = (&'static str, usize, Option<usize>);

/// How a command with a fault ends. There is a report for each place that has had none.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("checking found a fault in {culprit}")]
pub struct Faults {
    pub culprit: String,
    pub reports: Vec<Report>,
    /// Otherwise all its faults are suppressed.
    pub is_failure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// One of [`KINDS`].
    pub kind: &'static str,
    pub kernel: Option<String>,
    /// Where it is, and where the other access of a race is.
    pub places: [Option<Position>; 2],
    pub message: String,
    /// All of it, as a person should see it.
    pub text: String,
    pub is_suppressed: bool,
}

impl Report {
    /// On one line.
    pub fn json(&self) -> String {
        let [place, other] = self.places.each_ref().map(|place| {
            place.as_ref().map(|at| serde_json::json!({"file": *at.file, "line": at.line, "column": at.column}))
        });
        let Self { kind, kernel, message, text, is_suppressed, .. } = self;
        let object = serde_json::json!({
            "kind": kind, "kernel": kernel, "place": place, "other_place": other, "message": message, "text": text,
            "suppressed": is_suppressed,
        });
        object.to_string()
    }
}
