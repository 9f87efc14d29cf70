//! The records from which `perf inject --jit` makes a file for each piece of code. Times are on the monotonic clock.

use davit_target::Architecture;

use crate::Code;

const MAGIC: u32 = 0x4a69_5444;
const VERSION: u32 = 1;
const HEADER_BYTES: u32 = 40;
const RECORD_HEADER_BYTES: usize = 16;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

pub fn header(architecture: Architecture, process: u32, time: u64) -> Vec<u8> {
    let words = [MAGIC, VERSION, HEADER_BYTES, crate::elf::machine(architecture).into(), 0, process];
    [words.map(u32::to_le_bytes).as_flattened(), [time, 0].map(u64::to_le_bytes).as_flattened()].concat()
}

/// The code, under one name, with its lines.
pub fn records(code: Code, name: &str, process: u32, time: u64) -> Vec<u8> {
    let record = |kind: u32, body: &[u8]| {
        let bytes = (RECORD_HEADER_BYTES + body.len()) as u32;
        [&kind.to_le_bytes()[..], &bytes.to_le_bytes(), &time.to_le_bytes(), body].concat()
    };
    let text = |text: &str| text.replace('\0', "?").into_bytes().into_iter().chain([0]);
    let (lines, size) = (&code.source_map.lines, code.bytes.len() as u32);
    // The last row only marks the end.
    let rows: Vec<_> = lines.iter().copied().chain(lines.last().map(|last| (size, last.1))).collect();
    let mut info = [code.address, rows.len() as u64].map(u64::to_le_bytes).concat();
    for &(offset, position) in &rows {
        info.extend((code.address + u64::from(offset)).to_le_bytes());
        info.extend([position.line, 0].map(u32::to_le_bytes).as_flattened());
        info.extend(text(&code.module.files[position.file]));
    }
    // No other code gets its address, which can therefore be its number too.
    let mut load = [process; 2].map(u32::to_le_bytes).concat();
    load.extend([code.address, code.address, size.into(), code.address].map(u64::to_le_bytes).as_flattened());
    load.extend(text(name).chain(code.bytes.iter().copied()));
    [if rows.is_empty() { Vec::new() } else { record(DEBUG_INFO, &info) }, record(CODE_LOAD, &load)].concat()
}
