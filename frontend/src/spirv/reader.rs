//! Divides a module into instructions.
//!
//! `rspirv`'s own parser is not used: it panics on some malformed modules, loses the indices of a constant access
//! chain, and has tables that every process would relocate as it loads the driver.

use rspirv::spirv::{MAGIC_NUMBER, Op, Word};

use super::{Checked, Il, VERSIONS, require, support};

const HEADER_WORDS: usize = 5;
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub op: Op,
    /// All its words but the first.
    pub operands: &'m [Word],
    /// The position of its first word in the module.
    pub at: usize,
}

impl Instruction<'_> {
    /// Says where an error is, in the terms of `spirv-dis --offsets`.
    pub fn blame(self, reason: String) -> String {
        format!("Op{:?} at byte {:#x}: {reason}", self.op, 4 * self.at)
    }
}

pub fn unsupported<T>() -> Checked<T> {
    Err("it is misplaced, has the wrong operands, or is not supported".into())
}

/// Checks the header.
pub fn words(bytes: &[u8]) -> Checked<Vec<Word>> {
    require!(Il::is_meant(bytes), "the module does not start with SPIR-V's magic number, {MAGIC_NUMBER:#010x}");
    require!(bytes.len() <= MAX_BYTES, "the module is larger than {} MiB", MAX_BYTES >> 20);
    let (words, rest) = bytes.as_chunks();
    require!(rest.is_empty() && words.len() > HEADER_WORDS, "the module is cut short");
    let [_, minor, major, _] = words[1].map(u32::from);
    let is_supported = VERSIONS.iter().any(|known| known.version == (major, minor, 0));
    require!(is_supported, "this device does not support SPIR-V {major}.{minor}");
    Ok(words.iter().copied().map(Word::from_le_bytes).collect())
}

pub fn instructions(words: &[Word]) -> Checked<Vec<Instruction<'_>>> {
    let (mut all, mut at) = (Vec::<Instruction>::new(), HEADER_WORDS);
    while let Some(&first) = words.get(at) {
        let (length, code) = ((first >> 16) as usize, first & 0xffff);
        let wrong = |problem| format!("the instruction at byte {:#x} has {problem}", 4 * at);
        let operands = words.get(at + 1..at + length).ok_or_else(|| wrong("the wrong length"))?;
        match Op::from_u32(code) {
            Some(op) => all.push(Instruction { op, operands, at }),
            // It may be from an unknown extension, which the build's log should name.
            None if all.iter().any(|inst| support::check(inst.op, inst.operands).is_err()) => break,
            None => return Err(wrong("an unknown opcode")),
        }
        at += length;
    }
    Ok(all)
}

/// A literal string, and the words after it.
pub fn string(words: &[Word]) -> Checked<(String, &[Word])> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    let rest = words.get(bytes.len() / 4 + 1..).ok_or("a string has no end")?;
    Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
}

/// A literal number of one or two words.
pub fn number(words: &[Word]) -> u64 {
    words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low))
}

/// The name of an enumerant, or its number if it has none.
pub fn named<T: std::fmt::Debug>(from_word: fn(Word) -> Option<T>, word: Word) -> String {
    from_word(word).map_or_else(|| word.to_string(), |known| format!("{known:?}"))
}
