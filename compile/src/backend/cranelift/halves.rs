//! AArch64's conversions of `half`, which Cranelift cannot emit.
//!
//! They differ in one bit from those between floats and doubles. So those are asked for, and the bit is then cleared.

use cranelift_codegen::CompiledCode;
use davit_ir::Scalar::I16;

use crate::backend::legal::{Code, Op};

/// `fcvtl` and `fcvtn` for doubles, less their registers.
const CONVERSIONS: [u32; 2] = [0x0e61_7800, 0x0e61_6800];
const REGISTER_BITS: u32 = 0x3ff;
const DOUBLE_BIT: u32 = 1 << 22;

/// The place of each such instruction, and whether it stands for a conversion of halves.
fn conversions<'a>(code: &'a Code, compiled: &'a CompiledCode) -> impl Iterator<Item = (usize, bool)> {
    compiled.buffer.get_srclocs_sorted().iter().flat_map(|range| {
        let node = code.nodes.values().as_slice().get(range.loc.bits() as usize);
        let of_halves = node.and_then(|node| match node.op {
            Op::Convert(from) => Some(from.scalar == I16 || node.ty.scalar == I16),
            _ => None,
        });
        let is_conversion = |&at: &usize| CONVERSIONS.contains(&(word(compiled.code_buffer(), at) & !REGISTER_BITS));
        let places = (range.start as usize..range.end as usize).step_by(4).filter(is_conversion);
        places.filter_map(move |at| Some((at, of_halves?)))
    })
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[at / 4])
}

pub fn patch(code: &Code, compiled: &CompiledCode, bytes: &mut [u8]) {
    for (at, _) in conversions(code, compiled).filter(|it| it.1) {
        let patched = word(bytes, at) & !DOUBLE_BIT;
        bytes[at..at + 4].copy_from_slice(&patched.to_le_bytes());
    }
}

/// Cranelift's text, with the instructions as they are patched.
pub fn listing(code: &Code, compiled: &CompiledCode) -> String {
    let mut conversions = conversions(code, compiled);
    let lines = compiled.vcode.iter().flat_map(|text| text.lines()).filter(|line| !line.contains("unwind "));
    let line = |line: &str| {
        let is_patched =
            ["fcvtl ", "fcvtn "].iter().any(|it| line.contains(it)) && conversions.next().is_some_and(|it| it.1);
        (if is_patched { line.replace(".2s", ".4h").replace(".2d", ".4s") } else { line.into() }) + "\n"
    };
    lines.map(line).collect()
}
