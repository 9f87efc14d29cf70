//! Interned spellings.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

/// A spelling. Two symbols are equal when their texts are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

#[derive(Default)]
pub struct Symbols {
    texts: PrimaryMap<Symbol, Rc<str>>,
    by_text: FxHashMap<Rc<str>, Symbol>,
    /// Most tokens are one byte long, and are found without hashing.
    by_byte: Vec<Option<Symbol>>,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.by_text.get(text) {
            return symbol;
        }
        let text = Rc::<str>::from(text);
        let symbol = self.texts.push(text.clone());
        self.by_text.insert(text, symbol);
        symbol
    }

    /// Bytes that are not text become octal escapes, which in a literal stand for the same bytes.
    #[inline]
    pub fn intern_bytes(&mut self, bytes: &[u8]) -> Symbol {
        if let &[byte] = bytes
            && let Some(&Some(symbol)) = self.by_byte.get(usize::from(byte))
        {
            return symbol;
        }
        let symbol = match str::from_utf8(bytes) {
            Ok(text) => self.intern(text),
            Err(_) => self.intern(&escape_invalid(bytes)),
        };
        if let &[byte] = bytes {
            self.by_byte.resize(256, None);
            self.by_byte[usize::from(byte)] = Some(symbol);
        }
        symbol
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol]
    }
}

#[cold]
fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
    }
    text
}
