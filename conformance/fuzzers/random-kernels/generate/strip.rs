//! Strips: the few elements that a [`Ramp`] picks out of a buffer, which may be huge. Their buffers and parameters.

use super::Generator;
use super::kernel::Interface;
use super::place::{Access, Index, Layout, Object, Ownership};
use super::ramp::Ramp;
use super::types::Ty;
use crate::case::{Buffer, Pointer, Value};

/// How many bytes from its pointer an element may be, in a small buffer and in any.
const SMALL_REACH: i64 = 1 << 17;
const HUGE_REACH: i64 = 1 << 35;
/// So many elements on each side of a strip's own are compared too.
const PADDING: i64 = 4;

#[derive(Clone)]
pub struct Strip {
    pub ty: Ty,
    pub ramp: Ramp,
    /// Lvalues that may be the same element, with `@` for the index.
    pub places: Vec<String>,
    pub access: Access,
    /// The work-item that has position 0, if the strip is written. The rest follow in turn, round and round.
    pub first_owner: Option<i64>,
    /// Whether the global id is an index.
    pub follows_ids: bool,
    // The ramp's numbers, as constants or parameters.
    pub limit: String,
    origin: String,
    step: String,
    bias: String,
}

impl Strip {
    /// What to add for so many positions, with its sign.
    pub fn advance(&self, positions: &str) -> (char, String) {
        let sign = if self.ramp.step < 0 { '-' } else { '+' };
        let factor = if self.ramp.step.abs() == 1 { String::new() } else { format!(" * {}", self.step) };
        (sign, format!("({})({positions}){factor}", self.ramp.arithmetic))
    }

    /// The index of a position in the first row, before its conversion.
    pub fn sum(&self, position: &str) -> String {
        let (sign, amount) = self.advance(position);
        format!("{} {sign} {amount}", self.origin)
    }

    /// The element, by each of its names.
    pub fn objects(&self, sum: &str, index: &Index, access: Access) -> Vec<Object> {
        let converted = format!("({})({sum}){}", self.ramp.index, self.bias);
        let object = |place: &String| {
            let text = place.replace('@', &converted);
            Object { text, ty: self.ty, space: "global", index: index.clone(), access, is_exposed: true }
        };
        self.places.iter().map(object).collect()
    }

    /// The element that a work-item has come to.
    pub fn element(&self, sum: &str) -> Vec<Object> {
        self.objects(sum, &Index::None, if self.access == Access::Varying { Access::Varying } else { Access::Fixed })
    }
}

impl Generator {
    /// If it `hides_huge`, the kernel's own arguments stay small.
    pub fn add_strip(&mut self, interface: &mut Interface, hides_huge: bool) {
        let (name, any) = (self.name("strip"), self.any_type().unpadded());
        let ty = self.pick(&[Ty::UCHAR, Ty::UINT, any, any]);
        let ty = ty.with_lanes(ty.lanes.min(16 / ty.bytes));
        let (grid, items) = (self.shape.grids[0], self.shape.items() as i64);
        let follows_ids = grid.offset[0] > 1 << 30 && !self.is_portable && self.chance(70);
        let (ramp, first_owner) = if follows_ids {
            let ramp = Ramp::of_ids(self.index_type(), grid.offset[0] as i64, grid.global[0] as i64);
            (ramp, (ramp.length == items).then_some(0))
        } else {
            let (first, fewer) = (self.pick(&[0, 0, 1, 2, 3, 5, 9, 17]) % items, (items - self.rng.i64(1..10)).max(1));
            let length = self.pick(&[items, items, items, 2 * items, fewer, 2 * fewer + 1, 7]);
            let reach = if self.is_portable || self.chance(20) { SMALL_REACH } else { HUGE_REACH };
            (self.ramp(length, ty.size() as i64, reach), self.chance(60).then_some(first))
        };
        let (places, is_uniform) = self.places(interface, &name, ty, ramp, hides_huge);
        let access = match first_owner {
            Some(_) => Access::Varying,
            None if is_uniform => Access::Constant,
            None => Access::Fixed,
        };
        let bias_type = if ramp.index.bytes < 4 || self.chance(50) { Ty::LONG } else { ramp.index };
        let mut number = |ty, part, value| self.number(interface, ty, format!("{name}_{part}"), value);
        let strip = Strip {
            limit: number(Ty::INT, "length", ramp.length),
            origin: number(ramp.arithmetic, "origin", ramp.origin),
            step: number(ramp.arithmetic, "step", ramp.step.abs()),
            bias: if ramp.bias == 0 { String::new() } else { format!(" - {}", number(bias_type, "bias", ramp.bias)) },
            ty,
            ramp,
            places,
            access,
            first_owner,
            follows_ids,
        };
        // Any statement may use a strip that needs no guard.
        let slots = (ramp.length / items) as usize;
        let index = match first_owner {
            None => Some(Index::Any { limit: strip.limit.clone(), least: ramp.length as usize }),
            Some(0) if slots > 0 => Some(Index::Own(Ownership { layout: Layout::Contiguous, slots, is_shared: false })),
            Some(_) => None,
        };
        interface.objects.extend(index.iter().flat_map(|index| strip.objects(&strip.sum("#"), index, access)));
        interface.strips.push(strip);
    }

    /// A constant, or a new parameter.
    fn number(&mut self, interface: &mut Interface, ty: Ty, name: String, value: i64) -> String {
        if self.chance(45) {
            return format!("({ty}){value}L");
        }
        interface.add_fixed(format!("{ty} {name}"), Value::Bytes(value.to_le_bytes()[..ty.bytes].into()));
        name
    }

    /// Makes the buffer. Gives [`Strip::places`], and whether they are in the same buffer for every work-item.
    fn places(
        &mut self,
        interface: &mut Interface,
        name: &str,
        ty: Ty,
        ramp: Ramp,
        hides_huge: bool,
    ) -> (Vec<String>, bool) {
        let elements = ramp.elements();
        let target = self.add_buffer_around(interface, name, ty, &elements);
        let must_hide = hides_huge && interface.buffers[target.buffer].bytes > 1 << 30;
        let pass = |this: &mut Self, interface: &mut Interface, target| {
            let is_hidden = must_hide || !this.is_portable && this.chance(20);
            this.pass_pointer(interface, ty, target, is_hidden)
        };
        let pointer = pass(self, interface, target);
        let (direct, mut is_uniform) = (format!("{pointer}[@]"), true);
        let places = match self.rng.u8(..10) {
            0..3 => vec![direct],
            3 => vec![self.disguise(interface, ty, &pointer)],
            4..7 => vec![direct, self.disguise(interface, ty, &pointer)],
            7 => vec![direct, format!("{}[@]", pass(self, interface, target))],
            _ => {
                let twin = self.add_buffer_around(interface, &format!("{name}_twin"), ty, &elements);
                let twin = pass(self, interface, twin);
                is_uniform = self.chance(40);
                let condition = if is_uniform { "few > 4" } else { self.pick(&["id & 1", "id < 5", "id % 7 > 2"]) };
                let chosen = self.declare_pointer(interface, ty, &format!("{condition} ? {pointer} : {twin}"));
                vec![direct, format!("{chosen}[@]")]
            }
        };
        (places, is_uniform)
    }

    /// Adds a buffer that is hardly larger than these sorted indices need, and gives the pointer that they count from.
    /// If they are all negative, that is often one past the end.
    fn add_buffer_around(&mut self, interface: &mut Interface, name: &str, ty: Ty, elements: &[i64]) -> Pointer {
        let start = elements[0].min(0) - self.pick(&[0, 0, 0, 0, 0, 3]);
        let end = (elements[elements.len() - 1] + 1).max(0) + self.pick(&[0, 0, 0, 0, 1, 1000]);
        let is_whole = self.is_portable;
        let mut parts = Vec::new();
        for run in elements.chunk_by(|x, y| is_whole || y - x <= 4 * PADDING) {
            let padding = if is_whole { end - start } else { PADDING };
            let (from, to) = (start.max(run[0] - padding), end.min(run[run.len() - 1] + 1 + padding));
            parts.push(((from - start) as usize * ty.size(), self.data(ty, (to - from) as usize)));
        }
        let (bytes, is_remote) = ((end - start) as usize * ty.size(), self.chance(40));
        interface.buffers.push(Buffer { name: name.into(), element_bytes: ty.size(), bytes, parts, is_remote });
        Pointer { buffer: interface.buffers.len() - 1, offset: -start as usize * ty.size() }
    }
}
