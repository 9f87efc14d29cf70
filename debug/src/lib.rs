//! Describes machine code to debuggers and profilers, as bytes. It knows nothing of how they are handed over.

#![forbid(unsafe_code)]

mod dwarf;
mod elf;
mod frames;
pub mod jitdump;
mod types;

use davit_abi::{Routine, SourceMap};
use davit_ir::Module;
use davit_target::Architecture;
use gimli::write::{EndianVec, Sections};
use gimli::{Encoding, Format, LittleEndian};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// Code at its final address.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub architecture: Architecture,
    pub address: u64,
    pub bytes: &'a [u8],
    pub routines: &'a [Routine],
    pub source_map: &'a SourceMap,
    pub module: &'a Module,
}

/// An ELF file with the code's symbols, the way to unwind through it, and as much as is known of its source.
pub fn symbol_file(code: Code) -> Option<Vec<u8>> {
    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    frames::table(code).write_debug_frame(&mut sections.debug_frame).ok()?;
    if !code.source_map.lines.is_empty() {
        dwarf::unit(code).write(&mut sections).ok()?;
    }
    let mut named = Vec::new();
    let _: Result<(), ()> = sections.for_each(|id, data| {
        named.extend((!data.slice().is_empty()).then(|| (id.name(), data.slice())));
        Ok(())
    });
    elf::write(code, &named).ok()
}
