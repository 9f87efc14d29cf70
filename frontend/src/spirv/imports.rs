//! Imported functions that are really built-ins: OpenCL C's by their mangled names, and LLVM's intrinsics.

use crate::builtins::{self, Builtin, Caller};

/// A function of the library.
pub struct Import {
    pub name: String,
    /// For each argument that it takes, whether its integers are signed.
    pub signs: Vec<bool>,
}

/// Each intrinsic's name, with the library's, its sign and the number of its arguments that are not hints.
const INTRINSICS: &[(&str, &str, bool, usize)] = &[
    ("uadd.sat", "add_sat", false, 2),
    ("sadd.sat", "add_sat", true, 2),
    ("usub.sat", "sub_sat", false, 2),
    ("ssub.sat", "sub_sat", true, 2),
    ("umin", "min", false, 2),
    ("smin", "min", true, 2),
    ("umax", "max", false, 2),
    ("smax", "max", true, 2),
    ("abs", "abs", true, 1),
    ("ctpop", "popcount", false, 1),
    ("ctlz", "clz", false, 1),
    ("cttz", "ctz", false, 1),
    ("bitreverse", "bit_reverse", false, 1),
    ("fmuladd", "mad", false, 3),
];

impl Import {
    pub fn named(symbol: &str) -> Option<Self> {
        if let Some((stem, _type)) = symbol.strip_prefix("llvm.").and_then(|name| name.rsplit_once('.')) {
            let &(_, name, is_signed, count) = INTRINSICS.iter().find(|known| known.0 == stem)?;
            return Some(Self { name: name.into(), signs: vec![is_signed; count] });
        }
        if ["__to_global", "__to_local", "__to_private"].contains(&symbol) {
            return Some(Self { name: symbol[2..].into(), signs: vec![false] });
        }
        let mut mangled = Mangled { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
        let name = mangled.name()?;
        matches!(builtins::lookup(name, Caller::Program), Some(Builtin::Function(_))).then_some(())?;
        let mut signs = Vec::new();
        while !["", "v"].contains(&mangled.rest) {
            signs.push(mangled.sign(0)?);
        }
        Some(Self { name: name.into(), signs })
    }
}

/// No built-in's parameter is nested more deeply.
const MAX_DEPTH: u32 = 8;

/// A name in the Itanium ABI's form, as far as it has been read.
struct Mangled<'a> {
    rest: &'a str,
    /// The sign of each type that a later one may refer to.
    seen: Vec<bool>,
}

impl<'a> Mangled<'a> {
    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn until_underscore(&mut self) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        Some(before)
    }

    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|letter: char| !letter.is_ascii_digit())?);
        let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
        self.rest = rest;
        Some(name)
    }

    fn qualifiers(&mut self) -> bool {
        let before = self.rest.len();
        while self.take("U") && self.name() != Some("_Atomic") || ["r", "V", "K"].iter().any(|it| self.take(it)) {}
        self.rest.len() < before
    }

    /// Reads a type, unless it is one that OpenCL C's built-ins never take.
    fn sign(&mut self, depth: u32) -> Option<bool> {
        let inner = Some(depth + 1).filter(|&inner| inner <= MAX_DEPTH)?;
        let is_signed = if self.take("Dv") {
            self.until_underscore()?;
            self.sign(inner)?
        } else if self.take("P") || self.qualifiers() {
            self.sign(inner)?
        } else if self.take("S") {
            let number = self.until_underscore()?;
            let place = if number.is_empty() { 0 } else { usize::from_str_radix(number, 36).ok()?.checked_add(1)? };
            return self.seen.get(place).or(self.seen.last()).copied();
        } else if let Some(name) = self.name() {
            (name.starts_with("ocl_") || name.starts_with("memory_")).then_some(false)?
        } else if ["c", "a", "s", "i", "l", "f", "d", "Dh"].iter().any(|it| self.take(it)) {
            return Some(true);
        } else {
            return ["h", "t", "j", "m", "b", "v"].iter().any(|it| self.take(it)).then_some(false);
        };
        self.seen.push(is_signed);
        Some(is_signed)
    }
}
