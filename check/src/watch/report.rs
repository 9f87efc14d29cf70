//! Faults as text, laid out like a compiler's errors.

use std::fmt::Write;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use davit_abi::hooks::{Actor, COLLECTIVE, GROUP_COPY};
use davit_ir::{ParamKind, Space};
use rustc_hash::FxHashSet;

use super::{Extent, Watch, extents};
use crate::excerpt::entry;
use crate::fault::{Access, Coordinates, Fault, Kind, Problem, Report};
use crate::instrument::Home;
use crate::races::Action;

/// An address this near to 0 comes from a null pointer. A heap may start just beyond.
const NULL_REACH: u64 = 1 << 16;

/// A report for each fault at a place that has had none.
pub fn new_reports(watch: &Watch, faults: &[Fault]) -> Vec<Report> {
    let position = |actor: Actor| watch.kernel.places[actor.place()].as_ref();
    let places = |fault: &Fault| [Some(fault.actor), fault.rival()].into_iter().flatten().map(position);
    // A read that comes too early finds nothing written, but the race is what needs mending.
    let racing: FxHashSet<_> =
        faults.iter().filter(|fault| fault.rival().is_some() && !watch.is_suppressed(fault)).flat_map(places).collect();
    let is_symptom = |fault: &Fault| {
        matches!(fault.kind, Kind::Access(Access { space: Space::Local | Space::Global, .. }, Problem::Unwritten))
            && racing.contains(&position(fault.actor))
    };
    let mut reported = watch.kernel.reported.lock().unwrap_or_else(PoisonError::into_inner);
    let mut is_new = |fault: &Fault| {
        let is_suppressed = watch.is_suppressed(fault);
        places(fault).filter(|place| reported.insert((place.cloned(), is_suppressed))).count() > 0
    };
    let new = faults.iter().filter(|fault| !is_symptom(fault) && is_new(fault));
    let mut reports: Vec<_> = new.map(|fault| Draft::of(watch, fault)).collect();
    if let Some(last) = reports.iter_mut().rfind(|it| !it.is_suppressed && watch.is_abandoned.load(Relaxed)) {
        last.text += "\n  the launch was cut short, since it might never have ended";
    }
    reports
}

pub fn object_bytes(watch: &Watch, object: usize) -> u64 {
    match watch.kernel.objects[object].home {
        Home::Inline { bytes } => bytes,
        _ => watch.regions[object].bytes,
    }
}

struct Draft<'a> {
    watch: &'a Watch,
    fault: &'a Fault,
    message: String,
    text: String,
}

impl<'a> Draft<'a> {
    fn of(watch: &'a Watch, fault: &'a Fault) -> Report {
        let mut draft = Self { watch, fault, message: String::new(), text: String::new() };
        match fault.kind {
            Kind::Access(access, problem) => draft.access(access, problem),
            Kind::Divergence { arrived, stray, fences } => draft.divergence(arrived, stray, fences),
            Kind::SubGroupDivergence { arrived, size } => draft.heading(&format!(
                "sub-group divergence: only {arrived} of the sub-group's {size} work-items reach this function"
            )),
            Kind::UnawaitedCopy => draft.heading("the group ends without wait_group_events after this copy"),
            Kind::Image { argument, writes, coordinates } => draft.image(argument, writes, coordinates),
        }
        Report {
            kind: fault.name(),
            kernel: Some(watch.kernel.signature().name.clone()),
            places: [Some(fault.actor), fault.rival()].map(|actor| watch.kernel.places[actor?.place()].clone()),
            message: draft.message,
            text: draft.text.trim_end().into(),
            is_suppressed: watch.is_suppressed(fault),
        }
    }

    fn access(&mut self, access: Access, problem: Problem) {
        let Access { action, space, object, offset, bytes, found } = access;
        let what = format!("{} of {}", action.noun(), count(bytes, "byte"));
        let (name, size) = match found {
            Some(size) => ("an allocation that a pointer in memory leads to".into(), size),
            None => (self.object(object), object_bytes(self.watch, object)),
        };
        let is_null =
            size == 0 && if object == 0 { offset.unsigned_abs() < NULL_REACH } else { self.is_buffer(object) };
        self.heading(&match problem {
            Problem::Outside if is_null => format!("{what} through a null pointer"),
            Problem::Outside => format!("out-of-bounds {what}"),
            Problem::Freed => format!("use after free: {what}"),
            Problem::Misaligned(align) => format!("misaligned {what}, which must be aligned to {align}"),
            Problem::Forbidden if object == 0 => format!("{what} to a read-only page"),
            Problem::Forbidden if action == Action::Read => format!("{what} from a write-only buffer"),
            Problem::Forbidden => format!("{what} to a read-only buffer"),
            Problem::Unwritten => format!("{what} of uninitialised {} memory", space_name(space)),
            Problem::Race { .. } => format!("data race on {} memory: {what}", space_name(space)),
            Problem::GroupRace { .. } => format!("data race between work-groups: {}", action.noun()),
        });
        self.detail(&match object {
            0 if is_null => format!("at offset {offset} from null"),
            0 if !matches!(problem, Problem::Outside) => format!("at address {offset:#x}, in shared virtual memory"),
            0 if space == Space::Generic => format!("at address {offset:#x}, which is in none of the kernel's objects"),
            0 => format!("at address {offset:#x}, which is in none of the kernel's {} objects", space_name(space)),
            _ if is_null => format!("at offset {offset} of {name}, which is null"),
            _ if let Problem::Freed = problem => {
                format!("at offset {offset} of a freed allocation, which had {}", count(size, "byte"))
            }
            _ => format!("at offset {offset} of {name}, which has {}", count(size, "byte")),
        });
        if let Problem::GroupRace { rival, action, group } = problem {
            let who = format!("{} in group {}", self.work_item_in(group, rival), self.id(group));
            self.entry(rival, "note", &format!("it races with this {} by {who}", action.noun()));
            self.detail("no barrier can order two groups: use atomics, or another launch");
        }
        if let Problem::Race { rival, action, lacks_fence } = problem {
            self.entry(rival, "note", &format!("it races with this {} by {}", action.noun(), self.work_item(rival)));
            let fence = format!("CLK_{}_MEM_FENCE", space_name(space).replace("constant", "global").to_uppercase());
            self.detail(&if [rival, self.fault.actor].iter().any(|actor| actor.item() == Actor::GROUP) {
                format!("a copy needs a barrier with {fence} before it, and wait_group_events after it")
            } else if lacks_fence {
                format!("no barrier with {fence} lies between them; the last barrier lacked that flag")
            } else {
                "no barrier lies between them".into()
            });
        }
    }

    fn divergence(&mut self, arrived: u32, stray: Option<Actor>, fences: u32) {
        let is_barrier = fences & (COLLECTIVE | GROUP_COPY) == 0;
        let (kind, what) = if is_barrier { ("barrier", "barrier") } else { ("work-group", "function") };
        let items: u64 = self.watch.geometry.size_of(self.fault.group).iter().product();
        let Some(stray) = stray else {
            return self
                .heading(&format!("{kind} divergence: work-items reach this {what} in different rounds of a loop"));
        };
        self.heading(&format!("{kind} divergence: only {arrived} of the group's {items} work-items reach this {what}"));
        let who = self.work_item(stray);
        match stray.place() {
            0 => self.detail(&format!("{who} finishes without reaching it")),
            place if place == self.fault.actor.place() => {
                let how = if is_barrier { "" } else { "with other arguments, or " };
                self.detail(&format!("{who} reaches it {how}through another call"));
            }
            _ => self.entry(
                stray,
                "note",
                &format!("{who} waits {} instead", if is_barrier { "at this barrier" } else { "here" }),
            ),
        }
    }

    fn image(&mut self, argument: usize, writes: bool, coordinates: Coordinates) {
        self.heading(if writes { "out-of-bounds image write" } else { "out-of-bounds image read" });
        let Some(image) = self.watch.images.iter().find(|image| image.argument == argument) else { return };
        let sizes: Vec<_> = extents(image.kind, &image.descriptor).iter().flatten().map(u32::to_string).collect();
        let at = match coordinates {
            Coordinates::Integers(at) => tuple(&at[..sizes.len()]),
            Coordinates::Floats(at) => tuple(&at[..sizes.len()]),
        };
        self.detail(&format!("at {at} of {}, whose size is {}", self.object(argument + 1), sizes.join(" x ")));
    }

    fn is_buffer(&self, object: usize) -> bool {
        matches!(self.watch.kernel.objects[object].home, Home::Argument(_)) && self.watch.regions[object].is_absolute()
    }

    fn object(&self, object: usize) -> String {
        let (name, space) = (&self.watch.kernel.objects[object].name, self.watch.regions[object].space);
        match self.watch.kernel.objects[object].home {
            Home::Argument(index) => {
                let kind = match self.watch.kernel.signature().params[index].kind {
                    ParamKind::Image(..) => "image",
                    ParamKind::Pointer(Space::Local) => "local buffer",
                    _ if self.watch.regions[object].extent == Extent::Allocation => "the shared allocation of",
                    _ => "buffer",
                };
                format!("{kind} '{name}' (argument {index})")
            }
            _ if name.is_empty() => format!("an unnamed {} object", space_name(space)),
            _ => format!("{} variable '{name}'", space_name(space)),
        }
    }

    fn local_id(&self, group: [u64; 3], actor: Actor) -> [u64; 3] {
        let (item, [x, y, _]) = (u64::from(actor.item()), self.watch.geometry.size_of(group));
        [item % x, item / x % y, item / x / y]
    }

    fn work_item(&self, actor: Actor) -> String {
        self.work_item_in(self.fault.group, actor)
    }

    /// It goes by its global id.
    fn work_item_in(&self, group: [u64; 3], actor: Actor) -> String {
        if actor.item() == Actor::GROUP {
            return "an asynchronous copy".into();
        }
        let (geometry, local) = (&self.watch.geometry, self.local_id(group, actor));
        let id = [0, 1, 2].map(|at| geometry.range.offset[at] + group[at] * geometry.size[at] + local[at]);
        format!("work-item {}", self.id(id))
    }

    fn id(&self, id: [u64; 3]) -> String {
        tuple(&id[..self.watch.geometry.range.dimensions as usize])
    }

    fn heading(&mut self, message: &str) {
        let Fault { actor, group, .. } = *self.fault;
        self.entry(actor, "error", message);
        self.message = message.into();
        let local =
            (actor.item() != Actor::GROUP).then(|| format!(", local id {}", self.id(self.local_id(group, actor))));
        let (kernel, who) = (&self.watch.kernel.signature().name, self.work_item(actor));
        self.detail(&format!(
            "in kernel '{kernel}', by {who}{} in group {}",
            local.unwrap_or_default(),
            self.id(group)
        ));
    }

    fn detail(&mut self, text: &str) {
        _ = writeln!(self.text, "  {text}");
    }

    fn entry(&mut self, actor: Actor, label: &str, message: &str) {
        self.text += &entry(self.watch.kernel.places[actor.place()].as_ref(), label, message);
    }
}

fn space_name(space: Space) -> String {
    format!("{space:?}").to_lowercase()
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One number stands alone.
fn tuple(numbers: &[impl ToString]) -> String {
    let text = numbers.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if numbers.len() == 1 { text } else { format!("({text})") }
}
