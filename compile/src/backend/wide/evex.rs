//! What AVX-512's prefix must know of an instruction, beyond what the VEX prefix does.

use super::encode::{Opcode, Prefix};

/// The W bit, which most VEX forms ignore, and the size of a memory operand.
pub fn form(opcode: Opcode) -> (bool, usize) {
    let Opcode { number, prefix, is_wide, .. } = opcode;
    let (whole, word) = (16 << opcode.length, |is_long: bool| if is_long { 8 } else { 4 });
    let is_double = matches!(prefix, Prefix::P66 | Prefix::F2);
    let (is_wide, bytes) = match (number, prefix) {
        // Conversions between lanes of two sizes, with the narrower in memory.
        (0x0f5a, Prefix::None)
        | (0x0fe6, Prefix::F3)
        | (0x0f7a, Prefix::P66 | Prefix::F3)
        | (0x0f3813 | 0x0f3a1d, _)
            if !is_wide =>
        {
            (false, whole / 2)
        }
        (0x0f3820..=0x0f3825 | 0x0f3830..=0x0f3835, _) => (false, whole / [2, 4, 8, 2, 4, 2][number as usize & 15]),
        // Those whose prefix says `ps`, `pd`, `ss` or `sd`.
        (0x0f10 | 0x0f11 | 0x0f28 | 0x0f51 | 0x0f54 | 0x0f57..=0x0f5a | 0x0f5c..=0x0f5f | 0x0fc2 | 0x0fc6, _) => {
            (is_double, if matches!(prefix, Prefix::F3 | Prefix::F2) { word(is_double) } else { whole })
        }
        (0x0f2e, _) => (is_double, word(is_double)),
        (0x0f2c, _) => (is_wide, word(is_double)),
        // On 64-bit lanes.
        (0x0f6c | 0x0f6d | 0x0f73 | 0x0fd3 | 0x0fd4 | 0x0fe6 | 0x0ff3 | 0x0ff4 | 0x0ffb, Prefix::P66)
        | (0x0f3828 | 0x0f3a09, Prefix::P66) => (true, whole),
        // Moves to and from integer registers, gathers, scatters, and the scalar fused operations.
        (0x0f2a | 0x0f6e | 0x0f7e | 0x0f3a16 | 0x0f3a22 | 0x0f3892 | 0x0f3893 | 0x0f38a2, _) => {
            (is_wide, word(is_wide))
        }
        (0x0f3899..=0x0f38bf, _) if number % 2 == 1 => (is_wide, word(is_wide)),
        // Broadcasts, scalar rounding, and moves of a lane or of blocks.
        (0x0f3878 | 0x0f3a14 | 0x0f3a20, _) => (false, 1),
        (0x0f3879 | 0x0f3a15 | 0x0fc4, _) => (false, 2),
        (0x0f3818 | 0x0f3a0a | 0x0f3a21, _) => (false, 4),
        (0x0f3859 | 0x0f3a0b, _) => (true, 8),
        (0x0f17, _) => (false, 8),
        (0x0f3a18 | 0x0f3a19, _) => (false, 16),
        (0x0f3a1a | 0x0f3a1b, _) => (false, 32),
        _ => (is_wide, whole),
    };
    (is_wide, if opcode.broadcasts { word(is_wide) } else { bytes })
}
