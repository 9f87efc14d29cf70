//! The opcodes that come with mask registers.

use davit_ir::{Scalar, Type};

use super::encode::{Opcode, Prefix};
use super::opcodes::{self, vex66};
use crate::backend::legal::Indexed;

/// An instruction with one number for 8-bit and 16-bit lanes and another for wider ones, where W picks the larger.
#[derive(Clone, Copy)]
pub struct Paired(Prefix, [u32; 2]);

impl Paired {
    pub fn of(self, ty: Type) -> Opcode {
        let size = ty.scalar.bytes().ilog2();
        Opcode::vex(self.0, self.1[size as usize / 2]).evex(true).wide(size % 2 == 1).sized(ty.bytes() as usize)
    }
}

pub const VPCMP: Paired = Paired(Prefix::P66, [0x0f3a3f, 0x0f3a1f]);
pub const VPCMPU: Paired = Paired(Prefix::P66, [0x0f3a3e, 0x0f3a1e]);
pub const VPTESTM: Paired = Paired(Prefix::P66, [0x0f3826, 0x0f3827]);
pub const VPTESTNM: Paired = Paired(Prefix::F3, [0x0f3826, 0x0f3827]);
pub const VPMOVM2: Paired = Paired(Prefix::F3, [0x0f3828, 0x0f3838]);
pub const VPMOV2M: Paired = Paired(Prefix::F3, [0x0f3829, 0x0f3839]);
pub const VBLENDM: Paired = Paired(Prefix::P66, [0x0f3866, 0x0f3865]);
pub const VPERM: Paired = Paired(Prefix::P66, [0x0f388d, 0x0f3816]);
pub const VPERMI2: Paired = Paired(Prefix::P66, [0x0f3875, 0x0f3877]);
pub const VPCOMPRESS: Paired = Paired(Prefix::P66, [0, 0x0f388b]);
pub const VPLZCNT: Paired = Paired(Prefix::P66, [0, 0x0f3844]);
pub const VPOPCNT: Paired = Paired(Prefix::P66, [0x0f3854, 0x0f3855]);
pub const VSHUFF32X4: Opcode = vex66(0x0f3a23).evex(true);
pub const VPDPBUSD: Opcode = vex66(0x0f3850).evex(true);

/// From an integer register.
pub fn vpbroadcast(ty: Type) -> Opcode {
    let size = ty.scalar.bytes();
    vex66(0x0f387a + size.ilog2().min(2)).evex(true).wide(size == 8).sized(ty.bytes() as usize)
}

/// `vpmovdb` and its kin.
pub fn truncate(from: Type, to: Scalar) -> Opcode {
    let opcode = opcodes::vector_extend(to, from.scalar, false);
    Opcode { prefix: Prefix::F3, ..opcode }.evex(true).sized(from.bytes() as usize)
}

/// A load or a store whose mask has a bit for each of these lanes.
pub fn move_lanes(ty: Type, is_store: bool) -> Opcode {
    if ty.scalar.bytes() >= 4 {
        return opcodes::float(ty, 0x0f10 + u32::from(is_store));
    }
    Paired(Prefix::F2, [if is_store { 0x0f7f } else { 0x0f6f }, 0]).of(ty)
}

/// A gather or a scatter of these lanes.
pub fn move_indexed(lane: Scalar, Indexed { indices, .. }: Indexed, is_store: bool) -> Opcode {
    let number = if is_store { 0x0f38a2 } else { 0x0f3892 } + u32::from(indices.scalar == Scalar::I64);
    let bytes = indices.bytes().max(indices.with_scalar(lane).bytes());
    vex66(number).evex(true).wide(lane.bytes() == 8).sized(bytes as usize)
}

pub const KAND: u32 = 0x0f41;
pub const KANDN: u32 = 0x0f42;
pub const KNOT: u32 = 0x0f44;
pub const KOR: u32 = 0x0f45;
pub const KXNOR: u32 = 0x0f46;
pub const KXOR: u32 = 0x0f47;
pub const KMOV: u32 = 0x0f90;
pub const KMOV_STORE: u32 = 0x0f91;
pub const KMOV_IN: u32 = 0x0f92;
pub const KMOV_OUT: u32 = 0x0f93;
pub const KORTEST: u32 = 0x0f98;

/// The form of an instruction on mask registers that covers so many lanes.
pub fn on_masks(number: u32, lanes: u16) -> Opcode {
    let (prefix, is_wide) = match (lanes, matches!(number, KMOV_IN | KMOV_OUT)) {
        (..=8, _) => (Prefix::P66, false),
        (16, _) => (Prefix::None, false),
        (_, true) => (Prefix::F2, lanes == 64),
        (32, _) => (Prefix::P66, true),
        _ => (Prefix::None, true),
    };
    let has_two_sources = matches!(number, KAND | KANDN | KOR | KXNOR | KXOR);
    Opcode { length: has_two_sources.into(), ..Opcode::vex(prefix, number).wide(is_wide) }
}

/// For a result of so many lanes.
pub fn kunpck(lanes: u16) -> Opcode {
    let prefix = if lanes == 16 { Prefix::P66 } else { Prefix::None };
    Opcode { length: 1, ..Opcode::vex(prefix, 0x0f4b).wide(lanes == 64) }
}

pub fn kshift(is_left: bool, lanes: u16) -> Opcode {
    vex66(0x0f3a30 + 2 * u32::from(is_left) + u32::from(lanes > 16)).wide(matches!(lanes, 16 | 64))
}
