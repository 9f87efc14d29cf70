//! OpenCL C's types, and data of each.

use std::fmt;

use super::{Generator, Theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    /// The program's one struct, `S`.
    Record,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub kind: Kind,
    /// The size of one lane.
    pub bytes: usize,
    pub lanes: usize,
}

impl Ty {
    pub const INT: Self = Self::scalar(Kind::Signed, 4);
    pub const UINT: Self = Self::scalar(Kind::Unsigned, 4);
    pub const LONG: Self = Self::scalar(Kind::Signed, 8);
    pub const ULONG: Self = Self::scalar(Kind::Unsigned, 8);
    pub const FLOAT: Self = Self::scalar(Kind::Float, 4);
    pub const UCHAR: Self = Self::scalar(Kind::Unsigned, 1);

    pub const fn scalar(kind: Kind, bytes: usize) -> Self {
        Self { kind, bytes, lanes: 1 }
    }

    pub const fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub const fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    /// Three lanes become four, so that no byte is padding.
    pub const fn unpadded(self) -> Self {
        self.with_lanes(self.lanes.next_power_of_two())
    }

    pub const fn size(self) -> usize {
        self.bytes * self.unpadded().lanes
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let integer = || ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        match self.kind {
            Kind::Signed => out.write_str(integer()),
            Kind::Unsigned => write!(out, "u{}", integer()),
            Kind::Float => out.write_str(if self.bytes == 4 { "float" } else { "double" }),
            Kind::Record => out.write_str("S"),
        }?;
        if self.lanes > 1 { write!(out, "{}", self.lanes) } else { Ok(()) }
    }
}

/// A member of `S`, which is an array if `count` is above 1.
#[derive(Clone, Copy)]
pub struct Field {
    pub ty: Ty,
    pub count: usize,
}

impl Generator {
    /// Chooses the few types that this program favours.
    pub fn choose_palette(&mut self) {
        let has_vectors = self.chance(55);
        self.palette = vec![Ty::INT, Ty::UINT];
        let floats = if self.theme == Theme::Denormals { 3 } else { 0 };
        for number in 0..self.rng.usize(1..5).max(floats) {
            let kind =
                if number < floats { Kind::Float } else { self.pick(&[Kind::Signed, Kind::Unsigned, Kind::Float]) };
            let bytes = self.pick(if kind == Kind::Float { &[4, 4, 8] } else { &[1, 2, 4, 8] });
            let lanes = if has_vectors { self.pick(&[1, 1, 2, 2, 3, 3, 4, 4, 4, 8, 16]) } else { 1 };
            self.palette.push(Ty { kind, bytes, lanes });
        }
    }

    pub fn any_type(&mut self) -> Ty {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    pub fn any_type_or_record(&mut self) -> Ty {
        if self.chance(12) { self.record() } else { self.any_type() }
    }

    pub fn record(&self) -> Ty {
        Ty::scalar(Kind::Record, self.fields.iter().map(|field| field.ty.size() * field.count).sum())
    }

    /// Defines `S`. Where it would have padding, whose bytes are undefined, it has a member instead.
    pub fn define_record(&mut self) {
        let mut alignment = 1;
        for _ in 0..self.rng.usize(1..4) {
            let ty = self.any_type();
            let field = Field { ty: ty.with_lanes(ty.unpadded().lanes.min(4)), count: self.pick(&[1, 1, 1, 2, 3]) };
            alignment = field.ty.size().max(alignment);
            self.pad_record(field.ty.size());
            self.fields.push(field);
        }
        self.pad_record(alignment);
        let declare = |(index, &Field { ty, count }): (usize, &Field)| match count {
            1 => format!("{ty} f{index}; "),
            _ => format!("{ty} f{index}[{count}]; "),
        };
        let members: String = self.fields.iter().enumerate().map(declare).collect();
        self.define(format!("typedef struct {{ {members}}} S;\n"));
    }

    fn pad_record(&mut self, alignment: usize) {
        let count = self.record().bytes.next_multiple_of(alignment) - self.record().bytes;
        self.fields.extend((count > 0).then_some(Field { ty: Ty::UCHAR, count }));
    }

    /// The bits of one lane: often small or at an edge, and never a NaN.
    pub fn lane_bits(&mut self, ty: Ty) -> u64 {
        if ty.kind == Kind::Float && self.theme == Theme::Denormals && self.chance(60) {
            return self.tiny_bits(ty);
        }
        if ty.kind == Kind::Float {
            let number = match self.rng.u8(..10) {
                0 => self.pick(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-40, 3e38, 2147483648.0, 16777217.0, -4294967296.0]),
                1..4 => f64::from(self.rng.i8(..)) / 4.0,
                _ => (self.rng.f64() - 0.5) * self.pick(&[2.0, 20.0, 600.0]),
            };
            return if ty.bytes == 4 { (number as f32).to_bits().into() } else { number.to_bits() };
        }
        let bits = 8 * ty.bytes as u32;
        let lane = match self.rng.u8(..10) {
            0..3 => self.rng.i64(-3..10) as u64,
            3 => (1_u64 << self.rng.u32(..bits)).wrapping_sub(self.rng.u64(..2)),
            4 => (1_u64 << (bits - 1)).wrapping_add_signed(self.rng.i64(-9..2)),
            _ => self.rng.u64(..),
        };
        lane & (u64::MAX >> (64 - bits))
    }

    pub fn data(&mut self, ty: Ty, count: usize) -> Vec<u8> {
        if ty.kind == Kind::Record {
            return self.fields.repeat(count).iter().flat_map(|field| self.data(field.ty, field.count)).collect();
        }
        (0..count * ty.unpadded().lanes)
            .flat_map(|_| self.lane_bits(ty).to_le_bytes().into_iter().take(ty.bytes))
            .collect()
    }

    pub fn constant(&mut self, ty: Ty) -> String {
        if ty.lanes > 1 {
            let count = self.pick(&[1, ty.lanes]);
            return format!("({ty})({})", self.list(count, |this| this.constant(ty.with_lanes(1))));
        }
        let bits = self.lane_bits(ty);
        match (ty.kind, ty.bytes) {
            (Kind::Float, 4) => format!("({:?}f)", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("({:?})", f64::from_bits(bits)),
            _ if bits < 1 << 16 => format!("({ty}){bits}"),
            _ => format!("({ty}){bits:#x}"),
        }
    }

    /// A function that hashes a value of this type to a `uint`, the same for every NaN.
    pub fn fold_function(&mut self, ty: Ty) -> String {
        let body = match ty.lanes {
            1 if ty.kind == Kind::Float => {
                let bits = ty.with_kind(Kind::Unsigned);
                format!("v != v ? 7u : {}(as_{bits}(v))", self.fold_function(bits))
            }
            1 if ty.bytes == 8 => "(uint)v ^ (uint)(v >> 32) * 3u".into(),
            1 => "v".into(),
            3 => format!(
                "{}(v.xy) * 5u + {}(v.z)",
                self.fold_function(ty.with_lanes(2)),
                self.fold_function(ty.with_lanes(1))
            ),
            lanes => {
                format!("{0}(v.lo) * {1}u + {0}(v.hi)", self.fold_function(ty.with_lanes(lanes / 2)), 2 * lanes + 1)
            }
        };
        self.define(format!("uint fold_{ty}({ty} v) {{ return {body}; }}\n"));
        format!("fold_{ty}")
    }

    /// The value with any NaN replaced, since a NaN's bits are not specified.
    pub fn without_nans(&mut self, ty: Ty, value: String) -> String {
        if ty.kind != Kind::Float {
            return value;
        }
        self.define(format!("{ty} number_{ty}({ty} v) {{ return v == v ? v : ({ty})3; }}\n"));
        format!("number_{ty}({value})")
    }
}
