//! The bytes of x86-64 instructions that have a ModR/M byte.
//!
//! A general encoder builds tables of every instruction when first used, which a short process would notice.

use super::evex;

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RSP: u8 = 4;
const RBP: u8 = 5;

/// A mandatory prefix, numbered as VEX does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    None,
    P66,
    F3,
    F2,
}

/// What becomes of the lanes that a mask register leaves out. That register is the instruction's last operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Masking {
    None,
    Keep,
    Zero,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Opcode {
    /// As the manuals write it: `0x8b`, `0x0faf`, `0x0f3840` or `0x0f3a18`.
    pub number: u32,
    pub prefix: Prefix,
    pub is_vex: bool,
    /// Whether it takes AVX-512's prefix even where its size and operands do not call for that.
    pub is_evex: bool,
    /// REX.W or VEX.W.
    pub is_wide: bool,
    /// The vector's size, as a power of two above 16 bytes.
    pub length: u8,
    /// Whether a register is a byte, which needs a REX prefix.
    pub has_bytes: bool,
    pub is_locked: bool,
    /// Whether the VEX prefix's register and the last operand may change places.
    pub is_commutative: bool,
    pub masking: Masking,
    /// Whether the memory operand is one lane, which stands for all.
    pub broadcasts: bool,
}

impl Opcode {
    pub const fn plain(number: u32) -> Self {
        Self {
            number,
            prefix: Prefix::None,
            is_vex: false,
            is_evex: false,
            is_wide: false,
            length: 0,
            has_bytes: false,
            is_locked: false,
            is_commutative: false,
            masking: Masking::None,
            broadcasts: false,
        }
    }

    pub const fn vex(prefix: Prefix, number: u32) -> Self {
        Self { prefix, is_vex: true, ..Self::plain(number) }
    }

    pub const fn evex(self, is_evex: bool) -> Self {
        Self { is_evex, ..self }
    }

    pub const fn wide(self, is_wide: bool) -> Self {
        Self { is_wide, ..self }
    }

    /// For vectors of this many bytes.
    pub const fn sized(self, bytes: usize) -> Self {
        Self { length: if bytes > 16 { bytes.ilog2() as u8 - 4 } else { 0 }, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    Reg(u8),
    Memory {
        base: u8,
        index: Option<u8>,
        shift: u8,
        offset: i32,
    },
    /// Relative to the next instruction. The displacement is left as zero, just before the immediate.
    Relative,
}

impl Place {
    pub fn stack(offset: i32) -> Self {
        Self::Memory { base: RSP, index: None, shift: 0, offset }
    }
}

/// Appends all of an instruction but its immediate. `second` is the register that a VEX prefix names.
pub fn encode(out: &mut Vec<u8>, opcode: Opcode, reg: u8, second: u8, place: Place) {
    encode_masked(out, opcode, [reg, second, 0], place);
}

/// The same, with the number of a mask register, or 0 for none.
pub fn encode_masked(out: &mut Vec<u8>, opcode: Opcode, [reg, second, mask]: [u8; 3], place: Place) {
    // The short VEX prefix cannot name a high register as the last operand.
    let (second, place) = match place {
        Place::Reg(last @ 8..) if opcode.is_commutative => (last, Place::Reg(second)),
        _ => (second, place),
    };
    let (base, index) = match place {
        Place::Reg(reg) => (reg, 0),
        Place::Memory { base, index, .. } => (base, index.unwrap_or(0)),
        Place::Relative => (0, 0),
    };
    let (extensions, wide) = (reg >> 3 << 2 | index >> 3 << 1 | base >> 3, u8::from(opcode.is_wide));
    let [_, number @ ..] = opcode.number.to_be_bytes();
    let map = match number[1] {
        0x38 => 2,
        0x3a => 3,
        _ => 1,
    };
    // After an EVEX prefix, a one-byte offset counts operands.
    let mut unit = 1;
    if opcode.is_evex || opcode.broadcasts || opcode.length > 1 || mask != 0 || reg | second | base | index > 15 {
        let (is_wide, bytes) = evex::form(opcode);
        // A register as the last operand has its fifth bit where an index would have its fourth.
        let extensions = (reg & 8) << 4 | (index & 8) << 3 | (base & 16) << 2 | (base & 8) << 2 | reg & 16;
        let modes = u8::from(opcode.masking == Masking::Zero) << 3 | opcode.length << 1 | u8::from(opcode.broadcasts);
        let middle = u8::from(is_wide) << 7 | (!second & 15) << 3 | 4 | opcode.prefix as u8;
        let last = modes << 4 | (!(second | index) & 16) >> 1 | mask;
        out.extend([0x62, !extensions & 0xf0 | map, middle, last, number[2]]);
        // Bochs miscounts operands of one or two bytes, so their short offsets could not be tested.
        unit = if bytes <= 2 { i32::MAX } else { bytes as i32 };
    } else if opcode.is_vex {
        let last = (!second & 15) << 3 | opcode.length << 2 | opcode.prefix as u8;
        if map == 1 && wide == 0 && extensions & 3 == 0 {
            out.extend([0xc5, !extensions >> 2 << 7 | last, number[2]]);
        } else {
            out.extend([0xc4, !extensions << 5 | map, wide << 7 | last, number[2]]);
        }
    } else {
        out.extend(opcode.is_locked.then_some(0xf0));
        out.extend([None, Some(0x66), Some(0xf3), Some(0xf2)][opcode.prefix as usize]);
        out.extend((wide | extensions != 0 || opcode.has_bytes).then_some(0x40 | wide << 3 | extensions));
        out.extend(number[..2].iter().filter(|&&escape| escape != 0).chain(&number[2..]));
    }
    let fields = |high: u8, middle: u8, low: u8| high << 6 | (middle & 7) << 3 | low & 7;
    match place {
        Place::Reg(other) => out.push(fields(3, reg, other)),
        Place::Relative => out.extend([fields(0, reg, RBP), 0, 0, 0, 0]),
        Place::Memory { base, index, shift, offset } => {
            let (mode, size, offset) = match i8::try_from(offset / unit) {
                _ if offset == 0 && base & 7 != RBP => (0, 0, 0),
                Ok(units) if offset % unit == 0 => (1, 1, units.into()),
                _ => (2, 4, offset),
            };
            if index.is_some() || base & 7 == RSP {
                out.extend([fields(mode, reg, RSP), fields(shift, index.unwrap_or(RSP), base)]);
            } else {
                out.push(fields(mode, reg, base));
            }
            out.extend(&offset.to_le_bytes()[..size]);
        }
    }
}

/// Appends this many bytes of the fewest instructions that do nothing.
pub fn pad(out: &mut Vec<u8>, mut bytes: usize) {
    const NOPS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while bytes > 0 {
        let nop = NOPS[bytes.min(NOPS.len()) - 1];
        out.extend(nop);
        bytes -= nop.len();
    }
}
