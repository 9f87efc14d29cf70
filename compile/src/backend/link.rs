//! Joins compiled functions into one piece of code.

use std::fmt::Write;

use davit_abi::{Routine, SourceMap};
use davit_ir::{FunctionId, SourcePosition};
use davit_target::Architecture;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic};

use super::MachineCode;
use crate::Error;

const FUNCTION_ALIGNMENT: usize = 64;
const BREAKPOINT: u8 = 0xcc;

/// One function's machine code.
pub struct Object {
    pub bytes: Vec<u8>,
    /// The instructions end here, or at the first constant that one of them reads.
    pub text_bytes: usize,
    /// The place of each call's 32-bit displacement, or on AArch64 of the call itself.
    pub calls: Vec<(usize, FunctionId)>,
    /// The stack that the function itself uses, with its return address.
    pub frame_bytes: u64,
    pub routines: Vec<Routine>,
    /// As in a [`SourceMap`], but it may repeat itself.
    pub lines: Vec<(u32, SourcePosition)>,
    /// How far each slot is below the caller's stack pointer.
    pub slot_depths: Vec<u32>,
}

impl Object {
    pub fn disassemble(&self, name: &str) -> String {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_space_after_operand_separator(true);
        options.set_branch_leading_zeros(false);
        options.set_uppercase_hex(false);
        let mut text = format!("{name}:\n");
        let mut first_constant = u64::MAX;
        for instruction in Decoder::new(64, &self.bytes[..self.text_bytes], DecoderOptions::NONE) {
            if instruction.ip() >= first_constant {
                break;
            }
            if instruction.is_ip_rel_memory_operand() && instruction.mnemonic() != Mnemonic::Lea {
                first_constant = first_constant.min(instruction.ip_rel_memory_address());
            }
            let _ = write!(text, "{:6x}  ", instruction.ip());
            formatter.format(&instruction, &mut text);
            text.push('\n');
        }
        text
    }
}

/// Makes the 32-bit displacement at `at`, which counts from `from`, reach `to`.
pub fn patch(bytes: &mut [u8], at: usize, from: usize, to: usize) {
    bytes[at..at + 4].copy_from_slice(&(to.wrapping_sub(from) as u32).to_le_bytes());
}

/// Makes the `bl` at `at` reach `to`.
fn patch_branch(bytes: &mut [u8], at: usize, to: usize) -> Result<(), Error> {
    const REACH: usize = 128 << 20;
    if at.abs_diff(to) >= REACH {
        return Err(Error::TooLarge(format!("the kernel has more than {} MiB of code", REACH >> 20)));
    }
    let instruction = 0x9400_0000 | (to.wrapping_sub(at) >> 2) as u32 & 0x03ff_ffff;
    bytes[at..at + 4].copy_from_slice(&instruction.to_le_bytes());
    Ok(())
}

pub fn link(objects: &[Object], architecture: Architecture) -> Result<MachineCode, Error> {
    let mut bytes = Vec::new();
    let mut starts = Vec::with_capacity(objects.len());
    for object in objects {
        bytes.resize(bytes.len().next_multiple_of(FUNCTION_ALIGNMENT), BREAKPOINT);
        starts.push(bytes.len());
        bytes.extend_from_slice(&object.bytes);
    }
    for (object, start) in objects.iter().zip(&starts) {
        for &(at, callee) in &object.calls {
            let (at, to) = (start + at, starts[callee.as_u32() as usize]);
            match architecture {
                Architecture::X86 => patch(&mut bytes, at, at + 4, to),
                Architecture::Aarch64 { .. } => patch_branch(&mut bytes, at, to)?,
            }
        }
    }
    let routines = objects.iter().zip(&starts).flat_map(|(object, &start)| {
        object.routines.iter().map(move |it| Routine { start: it.start + start as u32, ..it.clone() })
    });
    // Nothing is recursive, so no function is on the stack twice.
    let stack_bytes = objects.iter().map(|object| object.frame_bytes).sum();
    let mut source_map = SourceMap::default();
    for (object, &start) in objects.iter().zip(&starts) {
        let mut lines = Vec::from_iter(object.lines.iter().map(|&(at, position)| (at + start as u32, position)));
        lines.retain(|line| line.1.is_known());
        // Of two at one offset, the first has no code.
        lines.dedup_by(|next, last| (next.0 == last.0).then(|| *last = *next).is_some());
        lines.dedup_by(|next, last| [last.1, SourcePosition { column: 0, ..last.1 }].contains(&next.1));
        source_map.lines.extend(lines);
    }
    Ok(MachineCode { bytes, stack_bytes, routines: routines.collect(), source_map })
}
