//! The functions that instrumented code calls, as [`Hook`] describes them, and the checks of memory behind them.
//!
//! The hooks are private and only their addresses leave this module, so `frame` is always the caller's real frame.

use std::ptr;

use davit_abi::hooks::{ADDRESS_BITS, Actor, HOOKS, Hook, Shape, TAG_SHIFT, VALUE_BYTES, tag};
use davit_abi::native;
use davit_ir::Space;

use super::{FENCES, Monitor};
use crate::fault::{Access, Kind, Problem};
use crate::orderings::Step;
use crate::races::Action;
use crate::watch::{Extent, Region};

/// The mark of a byte that holds part of a pointer's tag. Like that of any other written byte, it is odd.
const TAG_MARK: u8 = 3;
const TAG_BYTES: std::ops::Range<usize> = TAG_SHIFT as usize / 8..8;

pub fn table() -> [*const (); HOOKS] {
    let mut table = [ptr::null(); HOOKS];
    let hooks = [
        (Hook::Read, read as *const ()),
        (Hook::Write, write as _),
        (Hook::Atomic, atomic as _),
        (Hook::Copy, copy as _),
        (Hook::Clear, clear as _),
        (Hook::Forget, forget as _),
        (Hook::Refuse, refuse as _),
        (Hook::Image, image as _),
        (Hook::Arrive, arrive as _),
        (Hook::Meet, meet as _),
        (Hook::Leave, leave as _),
        (Hook::Order, order as _),
        (Hook::Print, print as _),
        (Hook::GiveUp, give_up as _),
    ];
    hooks.into_iter().for_each(|(hook, function)| table[hook as usize] = function);
    table
}

/// Where a work-item has staged a value.
fn staged(frame: *mut u8) -> *mut u8 {
    frame
}

/// Where it is given one, such as the zeros of a refused read.
fn reply(frame: *mut u8) -> *mut u8 {
    frame.wrapping_add(VALUE_BYTES)
}

/// Bytes inside an object, which the kernel may touch as it means to. Only `locate` and its helpers make one, after
/// checking that, and it is dropped before the hook returns.
#[derive(Clone, Copy)]
struct Range {
    access: Access,
    data: *mut u8,
    /// As many bytes, each odd if its counterpart has been written. It is null for global memory, which has a shadow.
    marks: *mut u8,
    may_race: bool,
}

impl Range {
    fn len(&self) -> usize {
        self.access.bytes as usize
    }

    fn addresses(&self) -> std::ops::Range<u64> {
        self.data as u64..self.data as u64 + self.access.bytes
    }

    fn marks(&mut self) -> &mut [u8] {
        // SAFETY: the object's marks are as long as it is, and only this thread's hooks touch them.
        if self.marks.is_null() { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(self.marks, self.len()) } }
    }
}

impl Monitor<'_> {
    fn base(&self, region: &Region, frame: *mut u8) -> u64 {
        region.start
            + match region.space {
                Space::Private => frame as u64,
                Space::Local => self.local as u64,
                Space::Global | Space::Constant | Space::Generic => 0,
            }
    }

    /// The marks of an access that is inside its object.
    fn marks(&mut self, region: &Region, address: u64) -> *mut u8 {
        match region.space {
            Space::Private => (address + region.bytes) as *mut u8,
            Space::Local => self.local_marks.as_mut_ptr().wrapping_add((address - self.local as u64) as usize),
            Space::Global | Space::Constant | Space::Generic => ptr::null_mut(),
        }
    }

    /// Deals with an access of `N` bytes, and gives its address, if plainly nothing is wrong. Otherwise it does nothing.
    #[inline(always)]
    fn short_cut<const N: usize>(
        &mut self,
        pointer: u64,
        actor: Actor,
        shape: Shape,
        frame: *mut u8,
        action: Action,
    ) -> Option<*mut u8> {
        let (object, address) = ((pointer >> TAG_SHIFT) as usize, pointer & ADDRESS_BITS);
        let region = &{ *self.regions.get(object)? };
        if !region.allows(action, address.wrapping_sub(self.base(region, frame)), N as u64, shape.align()) {
            return None;
        }
        // SAFETY: the access is inside its object, whose marks only this thread's hooks touch.
        let marks = unsafe { self.marks(region, address).cast::<[u8; N]>().as_mut() };
        let (shadow, addresses) = (self.shadows[object].as_deref(), address..address + N as u64);
        let is_unwritten = || {
            marks.as_ref().is_some_and(|it| **it != [1; N])
                || shadow.is_some_and(|it| !it.is_written(addresses.clone()))
        };
        if action != Action::Write && is_unwritten() {
            return None;
        }
        if region.may_race {
            self.histories[usize::from(region.space == Space::Local)].try_note(address, N, actor, action)?;
        }
        if action == Action::Write {
            // SAFETY: as above, and the frame has room for any value.
            let value = unsafe { staged(frame).cast::<[u8; N]>().read() };
            match marks {
                Some(marks) => *marks = [1; N],
                None => self.histories[0].keep(address, &value),
            }
            shadow.inspect(|shadow| shadow.note_write(addresses));
            // SAFETY: as above.
            unsafe { (address as *mut [u8; N]).write(value) };
        }
        Some(address as *mut u8)
    }

    /// The range that an access means, unless that is a fault.
    fn locate(&mut self, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8, action: Action) -> Option<Range> {
        let (mut pointer, mut object) = (pointer, (pointer >> TAG_SHIFT) as usize);
        if object == 0 || self.regions.get(object).is_some_and(|region| region.extent == Extent::Unknown) {
            pointer &= ADDRESS_BITS;
            object = self.search(pointer, shape, frame);
            if object == 0 && !matches!(shape.space(), Space::Private | Space::Local) {
                if let Some(found) = self.find(pointer) {
                    (pointer, object) = (pointer | tag(found), found);
                } else if self.host_allows(pointer, shape, Action::Read) {
                    return self.locate_in_shared_memory(pointer, actor, shape, action);
                }
            }
        }
        let region = &{ *self.regions.get(object).unwrap_or(&self.regions[0]) };
        let (address, bytes) = (pointer & ADDRESS_BITS, shape.bytes());
        let offset = address.wrapping_sub(self.base(region, frame));
        if !region.allows(action, offset, bytes, shape.align()) {
            self.explain(pointer, actor, shape, frame, action);
            return None;
        }
        let marks = self.marks(region, address);
        let access = Access { action, space: region.space, object, offset: offset as i64, bytes, found: None };
        Some(Range { access, data: address as *mut u8, marks, may_race: region.may_race })
    }

    fn host_allows(&mut self, address: u64, shape: Shape, action: Action) -> bool {
        self.host_memory.as_mut().is_some_and(|memory| memory.allows(address, shape.bytes(), action != Action::Read))
    }

    fn locate_in_shared_memory(&mut self, address: u64, actor: Actor, shape: Shape, action: Action) -> Option<Range> {
        let (offset, bytes) = (address as i64, shape.bytes());
        let access = Access { action, space: Space::Global, object: 0, offset, bytes, found: None };
        let problem = match address.is_multiple_of(shape.align()) {
            false => Problem::Misaligned(shape.align()),
            true if !self.host_allows(address, shape, action) => Problem::Forbidden,
            true => return Some(Range { access, data: address as *mut u8, marks: ptr::null_mut(), may_race: true }),
        };
        self.record(actor, Kind::Access(access, problem));
        None
    }

    /// For a pointer whose origin is lost, an object of its space that holds the access, or else its first byte.
    #[cold]
    fn search(&self, address: u64, shape: Shape, frame: *mut u8) -> usize {
        let holds = |region: &Region, bytes: u64| {
            let offset = address.wrapping_sub(self.base(region, frame));
            [region.space, Space::Generic].contains(&shape.space()) && region.holds(offset, bytes)
        };
        let find = |bytes| self.watch.regions.iter().position(|region| holds(region, bytes));
        find(shape.bytes()).or_else(|| find(1)).unwrap_or(0)
    }

    #[cold]
    fn explain(&mut self, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8, action: Action) {
        // A step back from a null argument, or a very long one, borrows from the tag.
        let tag = pointer.wrapping_add(1 << (TAG_SHIFT - 2)) >> TAG_SHIFT;
        let object = if tag == 0 { self.search(pointer, shape, frame) } else { tag as usize };
        let known = self.regions.get(object).filter(|region| region.bytes > 0 || region.space != Space::Private);
        let (object, start) = known.map_or((0, 0), |region| (object, self.base(region, frame) | tag << TAG_SHIFT));
        let offset = pointer.wrapping_sub(start) as i64;
        let access = Access { action, space: shape.space(), object, offset, bytes: shape.bytes(), found: None };
        self.record(actor, Kind::Access(access, self.misplacement(&access, shape).unwrap_or(Problem::Forbidden)));
    }

    fn misplacement(&self, access: &Access, shape: Shape) -> Option<Problem> {
        match u64::try_from(access.offset) {
            _ if self.regions[access.object].extent == Extent::Freed => Some(Problem::Freed),
            Ok(offset) if offset + access.bytes.max(1) <= self.object_bytes(access.object) => {
                (offset % shape.align() != 0).then_some(Problem::Misaligned(shape.align()))
            }
            _ => Some(Problem::Outside),
        }
    }

    fn is_written(&mut self, mut range: Range, actor: Actor, shape: Shape) -> bool {
        let (addresses, shadow, marks) =
            (range.addresses(), self.shadows[range.access.object].as_deref(), range.marks());
        let is_written = match shadow {
            _ if shape.has(Shape::BLIND) => true,
            Some(shadow) if shape.has(Shape::PARTIAL) => shadow.is_partly_written(addresses),
            Some(shadow) => shadow.is_written(addresses),
            None => {
                marks.iter().fold(1, |all, mark| all & mark) == 1 || shape.has(Shape::PARTIAL) && marks.contains(&1)
            }
        };
        if !is_written {
            self.record(actor, Kind::Access(range.access, Problem::Unwritten));
        }
        is_written
    }

    fn note_write(&self, range: &mut Range) {
        range.marks().fill(1);
        self.shadows[range.access.object].as_ref().inspect(|shadow| shadow.note_write(range.addresses()));
    }

    fn zero(&self, mut range: Range) {
        self.note_write(&mut range);
        // SAFETY: the range is inside an object.
        unsafe { range.data.write_bytes(0, range.len()) };
    }

    /// `new` is what a write will put in the range.
    fn check_race(&mut self, range: Range, actor: Actor, new: *const u8) {
        if !range.may_race {
            return;
        }
        let changes = |offset, bytes| {
            // SAFETY: this is asked only of a write, about bytes within the range, and `new` is as long.
            (offset..offset + bytes).any(|at| unsafe { *new.add(at as usize) != *range.data.add(at as usize) })
        };
        let (Access { action, space, bytes, .. }, start) = (range.access, range.data as u64);
        let memory = usize::from(space == Space::Local);
        let conflict = self.histories[memory].note((start, bytes), actor, action, changes);
        if action == Action::Write && memory == 0 {
            // SAFETY: `new` is as long as the range.
            self.histories[memory].keep(start, unsafe { std::slice::from_raw_parts(new, range.len()) });
        }
        if let Some(conflict) = conflict.filter(|it| !self.orderings[memory].are_ordered([it.actor, actor])) {
            let lacks_fence = self.group.missed_fences & FENCES[memory] != 0;
            let access = Access { offset: range.access.offset + (conflict.address - start) as i64, ..range.access };
            let race = Problem::Race { rival: conflict.actor, action: conflict.action, lacks_fence };
            self.record(actor, Kind::Access(access, race));
        }
    }

    /// The address for a read or an atomic access.
    #[inline(never)]
    fn admit(&mut self, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8, action: Action) -> *mut u8 {
        if let Some(mut range) = self.locate(pointer, actor, shape, frame, action) {
            self.check_race(range, actor, ptr::null());
            if self.is_written(range, actor, shape) {
                if action == Action::Atomic {
                    self.note_write(&mut range);
                } else if shape.has(Shape::POINTER) {
                    return self.tagged(range, frame);
                } else if range.marks().contains(&TAG_MARK) {
                    return without_tags(range, frame);
                }
                return range.data;
            }
        }
        // SAFETY: the frame has room for any value.
        unsafe { reply(frame).write_bytes(0, VALUE_BYTES) };
        reply(frame)
    }

    /// A copy of a pointer, with a tag if it has none and can be given one.
    fn tagged(&mut self, range: Range, frame: *mut u8) -> *mut u8 {
        // SAFETY: the range is a pointer inside an object, and the frame has room for one.
        unsafe {
            let pointer = range.data.cast::<u64>().read_unaligned();
            reply(frame).cast::<u64>().write(if pointer > ADDRESS_BITS { pointer } else { self.with_tag(pointer) });
        }
        reply(frame)
    }

    /// Reads a byte that may be in any space, unless that is a fault.
    pub(super) fn read_byte(&mut self, pointer: u64, actor: Actor, frame: *mut u8) -> Option<u8> {
        let space = self.regions.get((pointer >> TAG_SHIFT) as usize).filter(|region| region.bytes > 0);
        let shape = Shape::new(1, 1, space.map_or(Space::Generic, |region| region.space));
        let address = self.admit(pointer, actor, shape, frame, Action::Read);
        // SAFETY: the address is inside an object.
        (address != reply(frame)).then(|| unsafe { address.read() })
    }

    /// Takes the tags off the pointers from `address` to its object's end, which another launch is to be given.
    pub(super) fn untag(&mut self, address: u64, frame: *mut u8) {
        let region = &self.watch.regions[self.search(address, Shape::new(1, 1, Space::Private), frame)];
        let (offset, marks) = (address.wrapping_sub(self.base(region, frame)), self.marks(region, address));
        if offset < region.bytes && !marks.is_null() {
            // SAFETY: the bytes are inside an object, and each has a mark.
            unsafe { clear_tags(address as _, std::slice::from_raw_parts_mut(marks, (region.bytes - offset) as usize)) }
        }
    }

    #[inline(never)]
    fn store(&mut self, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) {
        let Some(mut range) = self.locate(pointer, actor, shape, frame, Action::Write) else { return };
        self.note_write(&mut range);
        if shape.has(Shape::POINTER) {
            // Outside the launch, a tag would mean something else.
            match range.marks().get_mut(TAG_BYTES) {
                Some(marks) => marks.fill(TAG_MARK),
                // SAFETY: the frame has room for any value.
                None => unsafe { staged(frame).add(TAG_BYTES.start).write_bytes(0, TAG_BYTES.len()) },
            }
        }
        self.check_race(range, actor, staged(frame));
        // SAFETY: the range is inside an object, and the frame has room for any value.
        unsafe { range.data.copy_from_nonoverlapping(staged(frame), range.len().min(VALUE_BYTES)) };
    }
}

/// A copy of a value that overlaps a pointer, as the program must see it.
#[cold]
fn without_tags(mut range: Range, frame: *mut u8) -> *mut u8 {
    // SAFETY: the range is inside an object, and the frame has room for any value.
    unsafe {
        reply(frame).copy_from_nonoverlapping(range.data, range.len());
        clear_tags(reply(frame), range.marks());
    }
    reply(frame)
}

/// # Safety
/// `data` has a byte for each mark.
unsafe fn clear_tags(data: *mut u8, marks: &[u8]) {
    for (at, _) in marks.iter().enumerate().filter(|&(_, &mark)| mark == TAG_MARK) {
        // SAFETY: the caller has promised.
        unsafe { data.add(at).write(0) };
    }
}

/// Tries the short cut for the shape's size, if there is one.
macro_rules! short_cut {
    ($monitor:ident, $pointer:ident, $actor:ident, $shape:ident, $frame:ident, $action:ident, $($bytes:literal)+) => {
        match $shape.bytes() {
            $($bytes => $monitor.short_cut::<$bytes>($pointer, $actor, $shape, $frame, Action::$action),)+
            _ => None,
        }
    };
}

native! {
    fn read(monitor: &mut Monitor, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) -> *mut u8 {
        let is_plain = !shape.has(Shape::POINTER);
        is_plain.then(|| short_cut!(monitor, pointer, actor, shape, frame, Read, 1 2 4 8 16)).flatten()
            .unwrap_or_else(|| monitor.admit(pointer, actor, shape, frame, Action::Read))
    }

    fn write(monitor: &mut Monitor, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) {
        if shape.has(Shape::POINTER) || short_cut!(monitor, pointer, actor, shape, frame, Write, 1 2 4 8 16).is_none() {
            monitor.store(pointer, actor, shape, frame);
        }
    }

    fn atomic(monitor: &mut Monitor, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) -> *mut u8 {
        monitor.note_step(actor, Step::Atomic);
        short_cut!(monitor, pointer, actor, shape, frame, Atomic, 4)
            .unwrap_or_else(|| monitor.admit(pointer, actor, shape, frame, Action::Atomic))
    }

    /// Which bytes have been written is copied too, so a struct may have gaps. The host must be given something, though.
    fn copy(monitor: &mut Monitor, to: u64, from: u64, actors: u64, shapes: Shape, frame: *mut u8) {
        let (writer, reader) = (Actor(actors as u32), Actor((actors >> 32) as u32));
        let source = monitor.locate(from, reader, shapes.second(), frame, Action::Read);
        source.inspect(|&source| monitor.check_race(source, reader, ptr::null()));
        let Some(mut target) = monitor.locate(to, writer, shapes, frame, Action::Write) else { return };
        let is_kept = !target.marks.is_null() && source.is_some_and(|source| !source.marks.is_null());
        let Some(mut source) =
            source.filter(|&source| is_kept || monitor.is_written(source, reader, Shape(Shape::PARTIAL)))
        else {
            return monitor.zero(target);
        };
        monitor.check_race(target, writer, source.data);
        // SAFETY: both ranges are inside objects, and so are their marks.
        unsafe {
            target.data.copy_from(source.data, target.len());
            if is_kept {
                return target.marks.copy_from(source.marks, target.len());
            }
            clear_tags(target.data, source.marks());
        }
        monitor.note_write(&mut target);
    }
}

/// An empty struct has no bytes to locate.
fn whole_variable(monitor: &mut Monitor, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) -> Option<Range> {
    (shape.bytes() > 0).then(|| monitor.locate(pointer, actor, shape, frame, Action::Write))?
}

native! {
    fn clear(monitor: &mut Monitor, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) {
        whole_variable(monitor, pointer, actor, shape, frame).into_iter().for_each(|range| monitor.zero(range));
    }

    fn forget(monitor: &mut Monitor, pointer: u64, actor: Actor, shape: Shape, frame: *mut u8) {
        whole_variable(monitor, pointer, actor, shape, frame).iter_mut().for_each(|range| range.marks().fill(0));
    }

    fn refuse(monitor: &mut Monitor, object: usize, actor: Actor, shape: Shape, offset: i64) {
        let action = if shape.has(Shape::BLIND) { Action::Write } else { Action::Read };
        let access = Access { action, space: Space::Private, object, offset, bytes: shape.bytes(), found: None };
        monitor.record(actor, Kind::Access(access, monitor.misplacement(&access, shape).unwrap_or(Problem::Unwritten)));
    }

    fn image(monitor: &mut Monitor, descriptor: u64, actor: Actor, sampler: u32, purpose: u32, coordinates: &[u32; 3]) {
        monitor.image(descriptor, actor, sampler, purpose, *coordinates);
    }

    fn meet(monitor: &mut Monitor, actor: Actor, lanes: u32, width: u32, is_barrier: u32) {
        monitor.meet(actor, lanes, width, is_barrier != 0);
    }

    fn arrive(monitor: &mut Monitor, actor: Actor, path: u64, fences: u32) {
        monitor.arrive(actor, path, fences);
    }

    fn leave(monitor: &mut Monitor, actor: Actor) {
        monitor.leave(actor);
    }

    fn order(monitor: &mut Monitor, actor: Actor, order: u32, is_atomic: u32) {
        if is_atomic != 0 {
            monitor.note_step(actor, Step::Atomic);
        }
        if order != 0 {
            monitor.note_step(actor, Step::Order);
        }
    }
}

native! {
    /// # Safety
    /// The operands are those that instrumentation gives a `printf`.
    unsafe fn print(
        monitor: &mut Monitor,
        format: u64,
        records: *mut u64,
        both: u64,
        frame: *mut u8,
    ) -> *const u8 {
        // SAFETY: the caller's promise is the one that `print` needs.
        unsafe { monitor.print(format, records, (both >> 32) as u32, Actor(both as u32), frame) }
    }
}

native! {
    fn give_up(monitor: &mut Monitor) -> u32 {
        monitor.gives_up().into()
    }
}
