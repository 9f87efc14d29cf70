//! C's functions of bytes and strings, in any address space.

use davit_ir::{Compare, Linkage, Space};

use super::{Call, word};
use crate::sema::tree::{Kind, Node, Operation, Place};
use crate::sema::types::{Qualified, Type};
use crate::sema::{Checked, Checker};

/// The most bytes that are read to fold a call. C99 promises no longer string.
const MOST_FOLDED: u64 = 4096;
/// The most zeros that are kept in constant memory for one `memset`.
const MOST_ZEROS: i128 = 4096;

#[derive(Clone, Copy)]
pub struct Form {
    /// The library's name for it.
    function: &'static str,
    /// A letter for each: `w` and `r` point to bytes that are written and read, `c` is a byte, and `n` a size.
    params: &'static str,
    outcome: Outcome,
}

/// What is made of the library's result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Itself,
    Nothing,
    /// The first argument.
    First,
    /// The first argument, moved by that many bytes.
    Moved,
    /// The same, or null for -1.
    Found,
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        use Outcome::*;
        let (function, params, outcome) = match name {
            "memcpy" => ("__memcpy", "wrn", First),
            "memcpy_inline" => ("__memcpy", "wrn", Nothing),
            "mempcpy" => ("__memcpy", "wrn", Moved),
            "memmove" => ("__memmove", "wrn", First),
            "bcopy" => ("__memmove", "rwn", Nothing),
            "memset" => ("__memset", "wcn", First),
            "memset_inline" => ("__memset", "wcn", Nothing),
            "bzero" => ("__memset", "wn", Nothing),
            "memcmp" | "bcmp" => ("__memcmp", "rrn", Itself),
            "memchr" | "char_memchr" => ("__memchr", "rcn", Found),
            "strlen" => ("__strlen", "r", Itself),
            "strcmp" => ("__strncmp", "rr", Itself),
            "strncmp" => ("__strncmp", "rrn", Itself),
            "strchr" | "index" => ("__strchr", "rc", Found),
            "strrchr" | "rindex" => ("__strrchr", "rc", Found),
            "strstr" => ("__strstr", "rr", Found),
            "strpbrk" => ("__strpbrk", "rr", Found),
            "strspn" => ("__strspn", "rr", Itself),
            "strcspn" => ("__strcspn", "rr", Itself),
            "strcpy" => ("__strcpy", "wr", First),
            "stpcpy" => ("__strcpy", "wr", Moved),
            "strncpy" => ("__strncpy", "wrn", First),
            "stpncpy" => ("__strncpy", "wrn", Moved),
            "strcat" => ("__strncat", "wr", First),
            "strncat" => ("__strncat", "wrn", First),
            _ => return None,
        };
        Some(Self { function, params, outcome })
    }
}

impl<'t> Checker<'t> {
    pub(super) fn memory_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        self.require_count(call, form.params.len())?;
        let mut values = self.arguments(call.arguments)?;
        if !matches!(form.outcome, Outcome::Itself | Outcome::Nothing) {
            self.target(call, values[0], false)?;
            values[0] = self.kept(call, values[0])?;
        }
        let mut args = Vec::new();
        for (param, &value) in form.params.chars().zip(&values) {
            args.push(match param {
                'c' => self.assigned(value, Type::INT, call.span).map(|byte| self.converted(byte, word(1)))?,
                'n' => self.assigned(value, Type::SIZE, call.span)?,
                _ => self.target(call, value, param == 'w').map(|place| self.viewed_as(place, word(1)))?,
            });
        }
        match (form.function, form.params) {
            (_, "rwn") => args.swap(0, 1),
            (_, "wn") => args.insert(1, self.constant(word(1), 0)),
            ("__strncmp", "rr") | ("__strncat", "wr") => args.push(self.constant(Type::SIZE, u64::MAX)),
            _ => {}
        }
        let result = match self.folded_search(form.function, &args) {
            Some(result) => result,
            None if let Some(result) = self.assignment_of_bytes(call, form.function, &args)? => result,
            None => self.call_builtin(form.function, &args, call.span)?,
        };
        let first = values[0];
        let moved = |this: &Self, bytes| this.node(first.ty, Kind::Binary(Operation::Offset(1), first, bytes));
        Ok(match form.outcome {
            Outcome::Itself => result,
            Outcome::Nothing => self.converted(result, Type::Void),
            Outcome::First => self.node(first.ty, Kind::Comma(result, first)),
            Outcome::Moved => moved(self, self.converted(result, Type::LONG)),
            Outcome::Found => {
                let bytes = self.kept(call, result)?;
                self.either(self.test_constant(Compare::SLt, bytes, 0), self.constant(first.ty, 0), moved(self, bytes))
            }
        })
    }

    /// `memcpy`, or a `memset` to zero, of a constant size needs no loop. Like the library's, this gives the size.
    fn assignment_of_bytes(&mut self, call: &Call, function: &str, args: &[Node<'t>]) -> Checked<Option<Node<'t>>> {
        let (&[to, from, size], "__memcpy" | "__memset") = (args, function) else { return Ok(None) };
        let is_fill = function == "__memset";
        let bytes =
            self.as_integer(size).filter(|&bytes| !is_fill || bytes <= MOST_ZEROS && self.as_integer(from) == Some(0));
        let Some(bytes) = bytes else { return Ok(None) };
        let ty = self.array_of(Type::CHAR, Some(bytes as u64), call.span)?;
        let whole = |place: Place<'t>| Place { object: Qualified { ty, ..place.object }, most_align: 1, ..place };
        let source = if is_fill {
            self.zeros(ty, call.span)?
        } else {
            let place = whole(self.target(call, from, false)?);
            self.node(ty, Kind::Load(self.arena.alloc(place)))
        };
        let target = whole(self.target(call, to, true)?);
        Ok(Some(self.node(size.ty, Kind::Comma(self.stored(target, source), size))))
    }

    /// The result of a function that only reads, if the constant data that it reads settles it.
    fn folded_search(&self, function: &str, args: &[Node<'t>]) -> Option<Node<'t>> {
        let mut bytes = self.constant_bytes_at(args[0])?;
        let size = || usize::try_from(self.as_integer(args[2])?).ok();
        match function {
            "__strlen" => Some(self.constant(Type::SIZE, bytes.position(|byte| byte == 0)? as u64)),
            "__memcmp" | "__strncmp" => {
                let (size, mut pairs) = (size()?, bytes.zip(self.constant_bytes_at(args[1])?));
                for _ in 0..size {
                    let (x, y) = pairs.next()?;
                    if x != y || x == 0 && function == "__strncmp" {
                        return Some(self.constant(Type::INT, x.cmp(&y) as u64));
                    }
                }
                Some(self.constant(Type::INT, 0))
            }
            "__memchr" | "__strchr" => {
                let (wanted, is_string) = (self.as_integer(args[1])? as u8, function == "__strchr");
                for offset in 0..if is_string { usize::MAX } else { size()? } {
                    match bytes.next()? {
                        byte if byte == wanted => return Some(self.constant(Type::LONG, offset as u64)),
                        0 if is_string => break,
                        _ => {}
                    }
                }
                Some(self.constant(Type::LONG, u64::MAX))
            }
            _ => None,
        }
    }

    fn constant_bytes_at(&self, pointer: Node<'t>) -> Option<impl Iterator<Item = u8>> {
        let (base, offset) = self.base_and_offset(self.folded(pointer)?);
        let Kind::Global(global) = base.kind else { return None };
        let global = &self.program.globals[global];
        let is_known =
            global.space == Space::Constant && global.linkage != Linkage::Imported && global.relocations.is_empty();
        let places = offset..global.bytes.min(offset.saturating_add(MOST_FOLDED));
        is_known.then(|| places.map(|place| global.data.get(place as usize).copied().unwrap_or(0)))
    }
}
