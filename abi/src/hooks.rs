//! What checked code and its monitor agree on.

use davit_ir::Space;

/// A pointer's top bits are its tag: the number of the object that it came from, or 0 where that is not known.
pub const TAG_SHIFT: u32 = 48;
pub const ADDRESS_BITS: u64 = (1 << TAG_SHIFT) - 1;

/// The size of the largest value. A work-item's frame starts with room for one that it has *staged* for the next hook,
/// and then for one that a hook gives it.
pub const VALUE_BYTES: usize = 128;
pub const WINDOWS: usize = 256;

/// The bits of `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
pub const LOCAL_FENCE: u32 = 1;
pub const GLOBAL_FENCE: u32 = 2;
/// What work-items may meet at instead of a barrier, as further bits of [`Hook::Arrive`]'s `fences`.
pub const COLLECTIVE: u32 = 1 << 8;
pub const GROUP_COPY: u32 = 1 << 9;
pub const COPY_WAIT: u32 = 1 << 10;

/// The bits to set in a pointer to an object. There are not enough for the objects of a huge kernel.
pub fn tag(object: usize) -> u64 {
    u16::try_from(object).map_or(0, |object| u64::from(object) << TAG_SHIFT)
}

/// The monitor's functions. Each takes the [`Port`] first.
#[derive(Clone, Copy)]
pub enum Hook {
    /// `pointer, actor, shape, frame`: gives the address to load from.
    Read,
    /// `pointer, actor, shape, frame`: stores what is staged.
    Write,
    /// `pointer, actor, shape, frame`: gives the address to work on.
    Atomic,
    /// `to, from, both actors, both shapes, frame`.
    Copy,
    /// `pointer, actor, shape, frame`: writes zeros to private memory.
    Clear,
    /// `pointer, actor, shape, frame`: private memory holds nothing from now on.
    Forget,
    /// `object, actor, shape, offset`: an access to a variable failed its inline check.
    Refuse,
    /// `descriptor, actor, sampler, use, frame`, with the coordinates staged.
    Image,
    /// `actor, path, fences`, where `path` tells apart the chains of calls that lead to one barrier.
    Arrive,
    /// `actor, lanes, width, is_barrier`: these lanes have reached what their whole sub-group must.
    Meet,
    /// `actor`: the work-item has finished.
    Leave,
    /// `actor, order, is_atomic`: a fence or an atomic follows, whose `memory_order` is 0 if it is relaxed.
    Order,
    /// `format, records, count and actor, frame`: takes the tags off a `printf`'s arguments, and gives its format's
    /// address. Strings that cannot be read are replaced.
    Print,
    /// Gives whether to leave a loop that a fault may have made endless.
    GiveUp,
}

pub const HOOKS: usize = Hook::GiveUp as usize + 1;

/// The bits of [`Hook::Image`]'s `use`.
pub const IMAGE_WRITE: u32 = 1;
pub const IMAGE_FLOATS: u32 = 2;

/// The part of a monitor that instrumented code sees.
#[repr(C)]
pub struct Port {
    pub hooks: [*const (); HOOKS],
    /// [`WINDOWS`] of them, by the low bits of a tag.
    pub windows: *const Window,
}

/// An object that can be read with no more than a check of its bounds.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Window {
    /// With its tag.
    pub start: u64,
    pub bytes: u64,
}

/// Who does something and where: a work-item's linear local id, and a place in the source. Place 0 is unused.
#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Actor(pub u32);

impl Actor {
    /// The id under which an asynchronous copy acts.
    pub const GROUP: u32 = crate::MAX_GROUP_SIZE as u32;
    pub const ITEM_BITS: u32 = 2 * Self::GROUP - 1;
    pub const VOLATILE: u32 = 2 * Self::GROUP;
    pub const PLACE_SHIFT: u32 = Self::VOLATILE.ilog2() + 1;
    pub const PLACES: usize = 1 << (u32::BITS - Self::PLACE_SHIFT);

    pub fn item(self) -> u32 {
        self.0 & Self::ITEM_BITS
    }

    pub fn place(self) -> usize {
        (self.0 >> Self::PLACE_SHIFT) as usize
    }

    pub fn is_volatile(self) -> bool {
        self.0 & Self::VOLATILE != 0
    }

    /// Whether it is somebody, and not the work-item of `other`.
    pub fn is_rival_of(self, other: Self) -> bool {
        self.0 != 0 && self.item() != other.item()
    }
}

/// An access's size in the low half, then 16 bits about the rest of it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Shape(pub u64);

impl Shape {
    const SPACES: [Space; 5] = [Space::Private, Space::Local, Space::Global, Space::Constant, Space::Generic];
    /// It is enough that some of the bytes have been written.
    pub const PARTIAL: u64 = 1 << 41;
    /// It does not matter whether any has.
    pub const BLIND: u64 = 1 << 42;
    /// The value is a pointer, with its tag.
    pub const POINTER: u64 = 1 << 43;

    pub fn new(bytes: u32, align: u32, space: Space) -> Self {
        let space = Self::SPACES.iter().position(|&it| it == space).unwrap_or_default() as u64;
        Self(u64::from(bytes) | u64::from(align.max(1).ilog2()) << 32 | space << 38)
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.0 as u32)
    }

    pub fn align(self) -> u64 {
        1 << (self.0 >> 32 & 63)
    }

    pub fn space(self) -> Space {
        Self::SPACES[(self.0 >> 38 & 7) as usize]
    }

    pub fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    /// Two of one size.
    pub fn join(self, second: Self) -> Self {
        Self(self.0 | second.0 >> 32 << 48)
    }

    pub fn second(self) -> Self {
        Self(self.bytes() | self.0 >> 48 << 32)
    }
}
