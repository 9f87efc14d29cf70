//! Opcodes, under their mnemonics or by the operation that they do.

use davit_ir::Scalar::{F32, F64, I16, I64};
use davit_ir::{Binary, Scalar, Type};

use super::encode::{Opcode, Prefix};

pub const fn vex66(number: u32) -> Opcode {
    Opcode::vex(Prefix::P66, number)
}

const fn prefixed(prefix: Prefix, number: u32) -> Opcode {
    Opcode { prefix, ..Opcode::plain(number) }
}

const fn on_bytes(number: u32) -> Opcode {
    Opcode { has_bytes: true, ..Opcode::plain(number) }
}

/// The same instruction for a byte, whose number is the one before.
pub const fn byte_form(opcode: Opcode) -> Opcode {
    Opcode { number: opcode.number - 1, has_bytes: true, ..opcode }
}

pub const fn on_words(opcode: Opcode) -> Opcode {
    Opcode { prefix: Prefix::P66, ..opcode }
}

const fn locked(number: u32) -> Opcode {
    Opcode { is_locked: true, ..Opcode::plain(number) }
}

pub const MOV: Opcode = Opcode::plain(0x8b);
pub const MOV_STORE: Opcode = Opcode::plain(0x89);
pub const MOV_IMMEDIATE: Opcode = Opcode::plain(0xc7);
pub const MOVSXD: Opcode = Opcode::plain(0x63).wide(true);
pub const LEA: Opcode = Opcode::plain(0x8d);
pub const IMUL: Opcode = Opcode::plain(0x0faf);
pub const IMUL_IMMEDIATE: Opcode = Opcode::plain(0x69);
pub const TEST: Opcode = Opcode::plain(0x85);
pub const ANDN: Opcode = Opcode::vex(Prefix::None, 0x0f38f2);
pub const RORX: Opcode = Opcode::vex(Prefix::F2, 0x0f3af0);
pub const LZCNT: Opcode = prefixed(Prefix::F3, 0x0fbd);
pub const TZCNT: Opcode = prefixed(Prefix::F3, 0x0fbc);
pub const POPCNT: Opcode = prefixed(Prefix::F3, 0x0fb8);
pub const ALU_BYTE_IMMEDIATE: Opcode = Opcode::plain(0x80);
pub const XCHG: Opcode = Opcode::plain(0x87);
pub const XADD: Opcode = locked(0x0fc1);
pub const CMPXCHG: Opcode = locked(0x0fb1);

/// Opcodes that several instructions share, each with the register field that picks one.
pub const TEST_IMMEDIATE: (Opcode, u8) = (Opcode::plain(0xf7), 0);
pub const NEG: (Opcode, u8) = (Opcode::plain(0xf7), 3);
pub const ROL_CL: (Opcode, u8) = (Opcode::plain(0xd3), 0);
pub const CALL_INDIRECT: (Opcode, u8) = (Opcode::plain(0xff), 2);
pub const JMP_INDIRECT: (Opcode, u8) = (Opcode::plain(0xff), 4);
pub const PREFETCHT0: (Opcode, u8) = (Opcode::plain(0x0f18), 1);
pub const MFENCE: (Opcode, u8) = (Opcode::plain(0x0fae), 6);

pub const CALL: u8 = 0xe8;
pub const PUSH: u8 = 0x50;
pub const LEAVE: u8 = 0xc9;
pub const RET: u8 = 0xc3;
pub const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

/// The operations that share their encodings, by the number that tells them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

impl Alu {
    /// `register, place`.
    pub const fn with_place(self) -> Opcode {
        Opcode::plain((self as u32) << 3 | 3)
    }

    /// `place, immediate`, and the size of the immediate.
    pub fn with_immediate(self, value: i32) -> (Opcode, u8) {
        if i8::try_from(value).is_ok() { (Opcode::plain(0x83), 1) } else { (Opcode::plain(0x81), 4) }
    }
}

/// The low four bits of `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const NOT_ABOVE: Self = Self(6);
    pub const LESS: Self = Self(12);
    pub const NOT_GREATER: Self = Self(14);

    pub fn not(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The same test with the operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::BELOW => Self::NOT_ABOVE.not(),
            Self::NOT_ABOVE => Self::BELOW.not(),
            Self::LESS => Self::NOT_GREATER.not(),
            Self::NOT_GREATER => Self::LESS.not(),
            symmetric => symmetric,
        }
    }

    pub fn set(self) -> Opcode {
        on_bytes(0x0f90 | u32::from(self.0))
    }

    pub fn cmov(self) -> Opcode {
        Opcode::plain(0x0f40 | u32::from(self.0))
    }
}

/// `movzx`, `movsx` or `mov`, from this many bytes to a whole register.
pub fn extend(bytes: usize, signed: bool) -> Opcode {
    match (bytes, signed) {
        (1, false) => on_bytes(0x0fb6),
        (2, false) => Opcode::plain(0x0fb7),
        (1, true) => on_bytes(0x0fbe).wide(true),
        (2, true) => Opcode::plain(0x0fbf).wide(true),
        (4, true) => MOVSXD,
        _ => MOV.wide(bytes == 8),
    }
}

pub fn store_integer(bytes: usize) -> Opcode {
    match bytes {
        1 => on_bytes(0x88),
        2 => prefixed(Prefix::P66, 0x89),
        _ => MOV_STORE.wide(bytes == 8),
    }
}

/// The shift by an immediate with its register field, and the BMI2 shift by a register.
pub fn shift(op: Binary) -> ((Opcode, u8), Opcode) {
    let (field, prefix) = match op {
        Binary::Shl => (4, Prefix::P66),
        Binary::LShr => (5, Prefix::F2),
        _ => (7, Prefix::F3),
    };
    ((Opcode::plain(0xc1), field), Opcode::vex(prefix, 0x0f38f7))
}

/// `mul`, `imul`, `div` or `idiv` on `rdx:rax`.
pub fn double_width(op: Binary) -> (Opcode, u8) {
    let field = match op {
        Binary::UMulHi => 4,
        Binary::SMulHi => 5,
        Binary::UDiv | Binary::URem => 6,
        _ => 7,
    };
    (Opcode::plain(0xf7), field)
}

pub const VMOVHPS_STORE: Opcode = Opcode::vex(Prefix::None, 0x0f17);
pub const VMOVAPS: Opcode = Opcode::vex(Prefix::None, 0x0f28);
pub const VMOVD: Opcode = vex66(0x0f6e);
pub const VMOVD_OUT: Opcode = vex66(0x0f7e);
pub const VMOVSD: Opcode = Opcode::vex(Prefix::F2, 0x0f10);
pub const VANDPS: Opcode = Opcode::vex(Prefix::None, 0x0f54);
pub const VXORPS: Opcode = Opcode::vex(Prefix::None, 0x0f57);
pub const VPANDN: Opcode = vex66(0x0fdf);
pub const VPMULUDQ: Opcode = vex66(0x0ff4);
pub const VPMULDQ: Opcode = vex66(0x0f3828);
pub const VPSHUFB: Opcode = vex66(0x0f3800);
pub const VPSHUFD: Opcode = vex66(0x0f70);
pub const VSHUFPS: Opcode = Opcode::vex(Prefix::None, 0x0fc6);
pub const VPBLENDD: Opcode = vex66(0x0f3a02);
pub const VPERM2F128: Opcode = vex66(0x0f3a06);
pub const VINSERTPS: Opcode = vex66(0x0f3a21);
pub const VPACKUSWB: Opcode = vex66(0x0f67);
pub const VPACKSSDW: Opcode = vex66(0x0f6b);
pub const VPMOVMSKB: Opcode = vex66(0x0fd7);
pub const VPTERNLOGD: Opcode = vex66(0x0f3a25).evex(true);
pub const VMASKMOVPS: Opcode = vex66(0x0f382c);
pub const VMASKMOVPS_STORE: Opcode = vex66(0x0f382e);

/// An opcode for each size of lane, from one byte to eight; 0 where there is none.
pub struct ByLane([u32; 4]);

impl ByLane {
    pub fn of(&self, lane: Scalar) -> Opcode {
        vex66(self.0[lane.bytes().ilog2() as usize])
    }
}

pub const VPCMPEQ: ByLane = ByLane([0x0f74, 0x0f75, 0x0f76, 0x0f3829]);
pub const VPCMPGT: ByLane = ByLane([0x0f64, 0x0f65, 0x0f66, 0x0f3837]);
pub const VPUNPCKL: ByLane = ByLane([0x0f60, 0x0f61, 0x0f62, 0x0f6c]);
pub const VPUNPCKH: ByLane = ByLane([0x0f68, 0x0f69, 0x0f6a, 0x0f6d]);
pub const VBLENDV: ByLane = ByLane([0x0f3a4c, 0x0f3a4c, 0x0f3a4a, 0x0f3a4b]);
pub const VBROADCAST: ByLane = ByLane([0x0f3878, 0x0f3879, 0x0f3818, 0x0f3859]);
pub const VPEXTR: ByLane = ByLane([0x0f3a14, 0x0f3a15, 0x0f3a16, 0x0f3a16]);
pub const VPINSR: ByLane = ByLane([0x0f3a20, 0x0fc4, 0x0f3a22, 0x0f3a22]);

/// `vinsertf128` or `vinsertf32x8`, into a vector of this size.
pub fn insert_half(bytes: usize) -> Opcode {
    vex66(if bytes == 64 { 0x0f3a1a } else { 0x0f3a18 }).sized(bytes)
}

/// Extracts a part of one size from a vector of another.
pub fn extract_part(part: usize, bytes: usize) -> Opcode {
    vex66(if part == 32 { 0x0f3a1b } else { 0x0f3a19 }).sized(bytes)
}

pub fn vpabs(ty: Type) -> Opcode {
    let is_long = ty.scalar == I64;
    vex66(0x0f381c + ty.scalar.bytes().ilog2()).evex(is_long).wide(is_long).sized(ty.bytes() as usize)
}

/// A vector shift by an immediate with its register field, and the shift by a count in a vector's first lane.
pub fn vector_shift(op: Binary, ty: Type) -> ((Opcode, u8), Opcode) {
    let (field, by_vector) = match op {
        Binary::Shl => (6, [0, 0x0ff1, 0x0ff2, 0x0ff3]),
        Binary::LShr => (2, [0, 0x0fd1, 0x0fd2, 0x0fd3]),
        Binary::AShr => (4, [0, 0x0fe1, 0x0fe2, 0x0fe2]),
        _ => (1, [0; 4]),
    };
    let is_evex = op == Binary::Rotl || (op == Binary::AShr && ty.scalar == I64);
    let by_immediate = [0, 0x0f71, 0x0f72, if is_evex { 0x0f72 } else { 0x0f73 }];
    let [by_immediate, by_vector] = [by_immediate, by_vector].map(|numbers| {
        ByLane(numbers).of(ty.scalar).evex(is_evex).wide(is_evex && ty.scalar == I64).sized(ty.bytes() as usize)
    });
    ((by_immediate, field), by_vector)
}

/// `vpmovsx` or `vpmovzx`.
pub fn vector_extend(from: Scalar, to: Scalar, signed: bool) -> Opcode {
    let first = [0, 3, 5][from.bytes().ilog2() as usize];
    vex66(if signed { 0x0f3820 } else { 0x0f3830 } + first + (to.bytes() / from.bytes()).ilog2() - 1)
}

/// The `ps`, `pd`, `ss` or `sd` form of an instruction.
pub fn float(ty: Type, number: u32) -> Opcode {
    let prefix = match (ty.is_vector(), ty.scalar.bytes()) {
        (true, 4) => Prefix::None,
        (true, _) => Prefix::P66,
        (false, 4) => Prefix::F3,
        (false, _) => Prefix::F2,
    };
    Opcode::vex(prefix, number).sized(ty.bytes() as usize)
}

pub const VCVTSI2: u32 = 0x0f2a;
pub const VCVTT2SI: u32 = 0x0f2c;
pub const VMOVMSK: u32 = 0x0f50;
pub const VSQRT: u32 = 0x0f51;
pub const VRSQRT: u32 = 0x0f52;
pub const VRCP: u32 = 0x0f53;
pub const VCVT_FLOAT: u32 = 0x0f5a;
pub const VCVTPS2PH: Opcode = vex66(0x0f3a1d);
pub const VCMP: u32 = 0x0fc2;

pub fn vucomis(lane: Scalar) -> Opcode {
    float(Type::new(lane, 2), 0x0f2e)
}

pub fn vround(ty: Type) -> Opcode {
    vex66(0x0f3a08 + u32::from(ty.scalar == F64) + 2 * u32::from(!ty.is_vector())).sized(ty.bytes() as usize)
}

/// A conversion of vectors.
pub fn convert(from: Scalar, to: Scalar) -> Opcode {
    match (from, to) {
        (F32, F64) => Opcode::vex(Prefix::None, VCVT_FLOAT),
        (F64, F32) => vex66(VCVT_FLOAT),
        (_, I64) => vex66(0x0f7a).evex(true).wide(from == F64),
        (I64, F32) => Opcode::vex(Prefix::None, 0x0f5b).evex(true).wide(true),
        (I64, _) => Opcode::vex(Prefix::F3, 0x0fe6).evex(true).wide(true),
        (F32, _) => Opcode::vex(Prefix::F3, 0x0f5b),
        (F64, _) => vex66(0x0fe6),
        (I16, _) => vex66(0x0f3813),
        (_, F32) => Opcode::vex(Prefix::None, 0x0f5b),
        _ => Opcode::vex(Prefix::F3, 0x0fe6),
    }
}

/// `vcvtudq2ps` and its kin.
pub fn convert_unsigned(from: Scalar, to: Scalar) -> Opcode {
    Opcode::vex(if to == F64 { Prefix::F3 } else { Prefix::F2 }, 0x0f7a).evex(true).wide(from == I64)
}

/// Moves this many bytes between memory and a vector register.
pub fn move_vector(bytes: usize, is_store: bool) -> Opcode {
    let ty = if bytes == 8 { Type::F64 } else { Type::new(F32, bytes as u16 / 4) };
    float(ty, 0x0f10 + u32::from(is_store))
}

/// Which operands a fused multiply-add multiplies, and which it adds. The first is overwritten.
#[derive(Clone, Copy)]
pub enum FmaForm {
    F132 = 0x98,
    F213 = 0xa8,
    F231 = 0xb8,
}

pub fn fma(ty: Type, form: FmaForm, negates_product: bool, subtracts: bool) -> Opcode {
    let variant = 4 * u32::from(negates_product) + 2 * u32::from(subtracts) + u32::from(!ty.is_vector());
    vex66(0x0f3800 + form as u32 + variant).wide(ty.scalar == F64).sized(ty.bytes() as usize)
}

/// An operation on floats, or on a vector of integers.
pub fn binary(op: Binary, ty: Type) -> Opcode {
    let by_lane = match op {
        Binary::FAdd => return float(ty, 0x0f58),
        Binary::FMul => return float(ty, 0x0f59),
        Binary::FSub => return float(ty, 0x0f5c),
        Binary::FMin => return float(ty, 0x0f5d),
        Binary::FDiv => return float(ty, 0x0f5e),
        Binary::FMax => return float(ty, 0x0f5f),
        Binary::Add => [0x0ffc, 0x0ffd, 0x0ffe, 0x0fd4],
        Binary::Sub => [0x0ff8, 0x0ff9, 0x0ffa, 0x0ffb],
        Binary::Mul => [0, 0x0fd5, 0x0f3840, 0x0f3840],
        Binary::SMulHi => [0, 0x0fe5, 0, 0],
        Binary::UMulHi => [0, 0x0fe4, 0, 0],
        Binary::And => [0x0fdb; 4],
        Binary::Or => [0x0feb; 4],
        Binary::Xor => [0x0fef; 4],
        Binary::Shl => [0, 0x0f3812, 0x0f3847, 0x0f3847],
        Binary::LShr => [0, 0x0f3810, 0x0f3845, 0x0f3845],
        Binary::AShr => [0, 0x0f3811, 0x0f3846, 0x0f3846],
        Binary::Rotl => [0, 0, 0x0f3815, 0x0f3815],
        Binary::SMin => [0x0f3838, 0x0fea, 0x0f3839, 0x0f3839],
        Binary::SMax => [0x0f383c, 0x0fee, 0x0f383d, 0x0f383d],
        Binary::UMin => [0x0fda, 0x0f383a, 0x0f383b, 0x0f383b],
        Binary::UMax => [0x0fde, 0x0f383e, 0x0f383f, 0x0f383f],
        _ => unreachable!("{op:?} is not legal on vectors"),
    };
    // Where 64-bit lanes share an opcode with 32-bit ones, only the two logical shifts are older than AVX-512.
    let is_wide = ty.scalar == I64 && by_lane[3] == by_lane[2] && by_lane[3] != by_lane[0];
    let is_evex = op == Binary::Rotl || (is_wide && !matches!(op, Binary::Shl | Binary::LShr));
    let shifts_shorts = ty.scalar == I16 && matches!(op, Binary::Shl | Binary::LShr | Binary::AShr);
    ByLane(by_lane)
        .of(ty.scalar)
        .evex(is_evex || shifts_shorts)
        .wide(is_wide || shifts_shorts)
        .sized(ty.bytes() as usize)
}
