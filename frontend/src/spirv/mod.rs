//! SPIR-V to Davit's IR: [`Il::parse`], then [`Il::compile`].
//!
//! Nothing about a module is trusted. Each instruction's operands are checked as far as translating it needs, and the
//! IR's verifier checks the rest.

mod arithmetic;
mod atomics;
mod body;
mod composites;
mod constants;
mod control;
mod conversions;
mod declarations;
mod enqueue;
mod extended;
mod groups;
mod images;
mod imports;
mod intel;
mod kernels;
mod library;
mod memory;
mod reader;
mod specialise;
mod support;
mod types;

use std::fmt::Write;

use rspirv::spirv::Word;

use crate::{Detail, OptionSet, Options, Output, Unit, failure, on_own_stack};
pub use specialise::ConstantError;
pub use support::{VERSIONS, capabilities, extensions, instruction_sets};

type Id = Word;

/// The error is a sentence for the build log.
type Checked<T> = Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

/// The first line of a stored module. The options are on the second, and the words, in hexadecimal, on the third.
const STORED_MARK: &str = "#spirv\n";

/// A SPIR-V module of a supported version that divides into known instructions.
#[derive(Clone, Debug)]
pub struct Il {
    words: Vec<Word>,
    constants: specialise::Constants,
}

impl Il {
    /// Whether these bytes are meant as SPIR-V, however badly.
    pub fn is_meant(bytes: &[u8]) -> bool {
        bytes.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes())
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let words = reader::words(bytes)?;
        Ok(Self { constants: specialise::survey(&words)?, words })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }

    /// Compiles the module, with its specialisation constants as they now are.
    pub fn compile(&self, options: &Options, detail: Detail) -> Output {
        let mut language = options.language();
        // These two options mean nothing to a module, and this version has every built-in.
        (language.version, language.single_precision_constant) = (310, false);
        on_own_stack(|| match declarations::translate(&self.words, language, detail) {
            Ok(module) => {
                let mut preprocessed = format!("{STORED_MARK}{}\n", language.to_options());
                self.words.iter().for_each(|word| _ = write!(preprocessed, "{word:x} "));
                Output { log: String::new(), unit: Some(Unit { module, preprocessed, language }) }
            }
            Err(reason) => Output { log: format!("error: {}\n", reason.trim_end().replace('\0', " ")), unit: None },
        })
    }
}

/// Compiles a [`Unit::preprocessed`] again, if it came from SPIR-V.
pub(crate) fn recompile(stored: &str, detail: Detail) -> Option<Output> {
    let stored = stored.strip_prefix(STORED_MARK)?;
    let compile = || {
        let (options, words) = stored.split_once('\n')?;
        let words = words.split_ascii_whitespace().map(|word| Word::from_str_radix(word, 16).map(Word::to_le_bytes));
        let il = Il::parse(words.collect::<Result<Vec<_>, _>>().ok()?.as_flattened()).ok()?;
        Some(il.compile(&Options::parse(options, OptionSet::Build).ok()?, detail))
    };
    Some(compile().unwrap_or_else(|| failure("the stored module is damaged, or comes from a later release")))
}
