//! Specialisation constants. Setting one rewrites its default, so the module's words are all that a build needs.

use rspirv::spirv::{Decoration, Op, Word};
use rustc_hash::FxHashMap;

use super::{Checked, Il, reader};

/// By their `SpecId`, which several may share.
pub type Constants = FxHashMap<u32, Vec<Constant>>;

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    /// The position of its instruction.
    at: usize,
    /// A `bool` has none.
    bytes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConstantError {
    #[error("the module has no specialisation constant with this id")]
    Unknown,
    #[error("the specialisation constant has a size of {0}")]
    Size(usize),
}

pub fn survey(words: &[Word]) -> Checked<Constants> {
    let (mut ids, mut sizes, mut constants) = (FxHashMap::default(), FxHashMap::default(), Constants::default());
    for reader::Instruction { op, operands, at } in reader::instructions(words)? {
        let mut add =
            |id, bytes| ids.get(&id).map(|&key| constants.entry(key).or_default().push(Constant { at, bytes }));
        match (op, operands) {
            (Op::Decorate, &[id, kind, key]) if kind == Decoration::SpecId as Word => _ = ids.insert(id, key),
            (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => _ = sizes.insert(id, bits as usize / 8),
            (Op::SpecConstantTrue | Op::SpecConstantFalse, &[_, id]) => _ = add(id, None),
            (Op::SpecConstant, &[ty, id, ref literal @ ..]) => {
                if let Some(&bytes) = sizes.get(&ty).filter(|bytes| bytes.div_ceil(4) == literal.len()) {
                    add(id, Some(bytes));
                }
            }
            _ => {}
        }
    }
    Ok(constants)
}

impl Il {
    pub fn specialise(&mut self, id: u32, value: &[u8]) -> Result<(), ConstantError> {
        let constants = self.constants.get(&id).ok_or(ConstantError::Unknown)?;
        if let Some(bytes) = constants.iter().map(|it| it.bytes.unwrap_or(1)).find(|&bytes| bytes != value.len()) {
            return Err(ConstantError::Size(bytes));
        }
        for &Constant { at, bytes } in constants {
            if bytes.is_none() {
                let op = if value == [0] { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                self.words[at] = self.words[at] & !0xffff | op as Word;
                continue;
            }
            for (word, part) in self.words[at + 3..].iter_mut().zip(value.chunks(4)) {
                *word = part.iter().rev().fold(0, |high, &low| high << 8 | Word::from(low));
            }
        }
        Ok(())
    }
}
