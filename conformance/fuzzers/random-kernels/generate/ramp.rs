//! Indices that rise or fall evenly, up to or across a point at which their type, or an offset in bytes, overflows.

use super::Generator;
use super::types::{Kind, Ty};

/// The types in which an index is computed, and those to which it is then converted.
const TYPES: &[(Ty, Ty)] = &[
    (Ty::INT, Ty::INT),
    (Ty::INT, Ty::INT),
    (Ty::UINT, Ty::INT),
    (Ty::UINT, Ty::INT),
    (Ty::LONG, Ty::INT),
    (Ty::UINT, Ty::UINT),
    (Ty::UINT, Ty::UINT),
    (Ty::INT, Ty::UINT),
    (Ty::ULONG, Ty::UINT),
    (Ty::LONG, Ty::LONG),
    (Ty::ULONG, Ty::ULONG),
    (Ty::INT, Ty::scalar(Kind::Signed, 2)),
    (Ty::UINT, Ty::scalar(Kind::Unsigned, 2)),
    (Ty::INT, Ty::scalar(Kind::Signed, 1)),
    (Ty::INT, Ty::UCHAR),
];

/// Gives each position in each row its own element: `(index)(origin + position * step + row * leap) - bias`.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub arithmetic: Ty,
    pub index: Ty,
    pub origin: i64,
    pub step: i64,
    pub leap: i64,
    /// Brings a large index back into a small buffer.
    pub bias: i64,
    pub length: i64,
    pub rows: i64,
    /// The first position past the overflow. If that is 0 or `length`, only positions that do not exist overflow.
    pub seam: i64,
}

fn wrap(ty: Ty, number: i64) -> i64 {
    let spare = 64 - 8 * ty.bytes;
    if ty.kind == Kind::Signed { number << spare >> spare } else { ((number as u64) << spare >> spare) as i64 }
}

impl Ramp {
    /// The index that is the global id, in a launch of `length` work-items from `origin`.
    pub fn of_ids(index: Ty, origin: i64, length: i64) -> Self {
        Self { arithmetic: Ty::ULONG, index, origin, step: 1, leap: 0, bias: 0, length, rows: 1, seam: length / 2 }
    }

    fn sums(self) -> impl Iterator<Item = i64> {
        let row = move |row| (0..self.length).map(move |position| self.origin + position * self.step + row * self.leap);
        (0..self.rows).flat_map(row)
    }

    /// Every index, from the least to the greatest.
    pub fn elements(self) -> Vec<i64> {
        let mut elements: Vec<_> =
            self.sums().map(|sum| wrap(self.index, wrap(self.arithmetic, sum)) - self.bias).collect();
        elements.sort_unstable();
        elements
    }

    /// Whether no signed type overflows, no two positions meet, and no index is further from 0 than `reach`.
    fn is_sound(self, reach: i64) -> bool {
        let fits = |number| wrap(self.arithmetic, number) == number;
        let products = [self.step * self.length, self.leap * self.rows].map(i64::abs);
        let (elements, least) = (self.elements(), if self.index == Ty::ULONG { 0 } else { -reach });
        (self.arithmetic == Ty::UINT || self.sums().chain(products).all(fits))
            && elements.is_sorted_by(|x, y| x < y)
            && elements.iter().all(|element| (least..=reach).contains(element))
    }
}

impl Generator {
    /// For `length` elements of `size` bytes, none of them more than `reach` bytes from the pointer.
    pub fn ramp(&mut self, length: i64, size: i64, reach: i64) -> Ramp {
        let ramp = std::iter::repeat_with(|| self.any_ramp(length, size)).find(|ramp| ramp.is_sound(reach / size));
        ramp.expect("the search has no end")
    }

    fn any_ramp(&mut self, length: i64, size: i64) -> Ramp {
        if self.chance(20) {
            return self.tightest_ramp(length);
        }
        let (arithmetic, index) = self.pick(TYPES);
        let widest: i64 = (1 << 30) >> length.ilog2();
        let step = self.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 8, 1000, widest - 1, widest / 2]) * self.pick(&[1, -1]);
        let (middle, edge) = (self.rng.i64(0..=length), self.edge(index, size));
        let (seam, slack) = (self.pick(&[0, 0, 0, length, middle, middle]), self.rng.i64(0..step.abs()));
        let origin = wrap(arithmetic, if step > 0 { edge + slack } else { edge - 1 - slack } - seam * step);
        let rows = if index.bytes >= 4 && self.chance(30) { self.rng.i64(2..7) } else { 1 };
        let leap = if rows > 1 { self.pick(&[0x3000_0000, 0x5000_0000, 0x1000_0001, -0x1000_0000]) } else { 0 };
        let ramp = Ramp { arithmetic, index, origin, step, leap, bias: 0, length, rows, seam };
        match ramp.elements()[..] {
            [least, .., greatest] if greatest - least < 1 << 20 && self.chance(15) => Ramp { bias: least, ..ramp },
            _ => ramp,
        }
    }

    /// A run of `int`s from the least or the greatest. It has what a vectoriser likes best: a short stride, and a
    /// promise of no overflow. That promise is broken just before position 0.
    fn tightest_ramp(&mut self, length: i64) -> Ramp {
        let step = self.pick(&[1, 1, 1, 2, 3]) * self.pick(&[1, -1, -1]);
        let origin = if step > 0 { i32::MIN } else { i32::MAX }.into();
        Ramp { arithmetic: Ty::INT, index: Ty::INT, origin, step, leap: 0, bias: 0, length, rows: 1, seam: 0 }
    }

    /// The first index past a limit.
    fn edge(&mut self, index: Ty, size: i64) -> i64 {
        let is_signed = index.kind == Kind::Signed;
        let sign = if is_signed { self.pick(&[1, 1, -1]) } else { 1 };
        match self.rng.u8(..10) {
            0 | 1 => 0,
            2 => sign * self.pick(&[1 << 31, 1 << 32]) / size,
            3 => sign * (self.pick(&[1 << 31, 1 << 31, 1 << 32]) - (1 << self.rng.u8(12..28))) / size,
            _ if index.bytes == 8 => sign * self.pick(&[1 << 31, 1 << 32]),
            _ => 1 << (8 * index.bytes - usize::from(is_signed)),
        }
    }
}
