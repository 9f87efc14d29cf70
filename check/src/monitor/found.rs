//! Allocations that a kernel finds through pointers in memory. Each becomes an object, with a tag of its own.

use davit_abi::hooks::tag;
use davit_ir::Space;

use super::Monitor;
use crate::Shadow;
use crate::watch::{Extent, Region};

/// No tag outlives its group, so the list may start again once it has this many.
const KEPT: usize = 1 << 14;

impl Monitor<'_> {
    pub(super) fn make_room_for_finds(&mut self) {
        if self.found.len() > KEPT {
            self.found.clear();
            self.regions.truncate(self.watch.regions.len());
            self.shadows.truncate(self.watch.regions.len());
        }
    }

    pub(super) fn found_shadow(&self, object: usize) -> Option<&Shadow> {
        self.shadows.get(object).filter(|_| object >= self.watch.regions.len())?.as_deref()
    }

    /// The object of the allocation that holds an address or has it in a margin, unless the tags have run out.
    pub(super) fn find(&mut self, address: u64) -> Option<usize> {
        self.host_memory.as_ref()?;
        let known = self.found.range(..=address).next_back().map(|(_, &object)| object);
        if let Some(object) = known.filter(|&it| self.found_shadow(it).is_some_and(|shadow| shadow.is_near(address))) {
            return Some(object);
        }
        let shadow = Shadow::at(address)?;
        let (start, object) = (shadow.range.start, self.regions.len());
        if let Some(&object) = self.found.get(&start) {
            return Some(object);
        }
        (tag(object) != 0).then_some(())?;
        let (extent, bytes) =
            if shadow.is_freed() { (Extent::Freed, 0) } else { (Extent::Allocation, shadow.range.end - start) };
        self.regions.push(Region { may_race: true, extent, ..Region::new(Space::Global, start, bytes) });
        self.shadows.push(Some(shadow));
        self.found.insert(start, object);
        Some(object)
    }

    /// A pointer that has just been loaded, with the tag of the allocation that it is into or just past.
    pub(super) fn with_tag(&mut self, pointer: u64) -> u64 {
        let is_inside = |this: &Self, object| {
            this.found_shadow(object).is_some_and(|it| (it.range.start..=it.range.end).contains(&pointer))
        };
        let Some(found) = self.find(pointer).filter(|&object| is_inside(self, object)) else { return pointer };
        // One of the kernel's own objects has a name, and flags.
        let is_same = |own: &Region| {
            own.is_absolute() && (own.start, own.bytes) == (self.regions[found].start, self.regions[found].bytes)
        };
        pointer | tag(self.watch.regions.iter().position(is_same).unwrap_or(found))
    }
}
