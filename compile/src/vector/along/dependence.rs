//! Whether rounds that run side by side could see each other's stores in the wrong order.
//!
//! A vector runs each access for all its rounds before the next access. That is wrong only if an access meets one that
//! comes before it in the body, but in a later round.
//!
//! Checks compare addresses modulo 2³². Those are linear in the round even where an index wraps, as one may in a round
//! that does not use it.

use davit_ir::{Binary, Builder, Compare, Function, Op, Scalar, Type, Value};

use super::body::Slice;
use crate::analysis::alias::{Aliases, Place, strip_offset};
use crate::analysis::linear::Sum;
use crate::opt::Editor;
use crate::vector::access::Spread;
use crate::vector::shapes::Shapes;
use crate::vector::structure::Structure;

/// The time that this takes is their square.
const MAX_ACCESSES: usize = 256;
const MAX_CHECKS: usize = 24;
/// With larger strides and offsets, the checks' own arithmetic could wrap.
const MAX_BYTES: u64 = 1 << 24;
/// A stream that moves at all fails its check after so many rounds, so more need not be counted.
const MAX_ROUNDS: u64 = 1 << 36;

/// The bytes `start..end` from `base`, which moves by `stride` in each round.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stream {
    base: Value,
    stride: i64,
    start: i64,
    end: i64,
}

struct Access {
    place: Place,
    is_store: bool,
    is_in_inner_loop: bool,
    /// Absent if it has no stride even within one vector.
    stream: Option<Stream>,
    /// Whether the stride always holds, and the first address can be computed before the loop.
    is_predictable: bool,
}

/// Two streams that must keep apart, of which the first comes first in the body.
#[derive(Clone, Copy)]
pub struct Check(Stream, Stream);

pub struct Dependences {
    /// The most rounds that may run together.
    pub max_width: u16,
    pub checks: Vec<Check>,
}

impl Dependences {
    /// `guessed` holds within a vector, and `proven` throughout.
    pub fn analyse(
        function: &Function,
        structure: &Structure,
        [guessed, proven]: [&Shapes; 2],
        aliases: &Aliases,
        is_computable: &impl Fn(Value) -> bool,
    ) -> Option<Self> {
        let mut accesses = Vec::new();
        for &block in &structure.order {
            for &inst in &function[block].insts {
                let (Op::Load(access) | Op::Store(access)) = function[inst].op else { continue };
                let args = &function[inst].args;
                let ((base, start), stored) = (strip_offset(function, args[0]), args.get(1).copied());
                let bytes = function.ty(stored.unwrap_or(inst)).bytes();
                let stride = Spread::stride_of(function, guessed, inst);
                let stride = stride.filter(|stride| stride.unsigned_abs().max(start.unsigned_abs()) < MAX_BYTES);
                accesses.push(Access {
                    place: aliases.place(function, access.space, args[0], None),
                    is_store: stored.is_some(),
                    is_in_inner_loop: structure.loops.depth(block) > 0,
                    stream: stride.map(|stride| Stream { base, stride, start, end: start + i64::from(bytes) }),
                    is_predictable: Spread::stride_of(function, proven, inst) == stride && is_computable(base),
                });
            }
        }
        (accesses.len() <= MAX_ACCESSES).then_some(())?;
        let mut found = Self { max_width: u16::MAX, checks: Vec::new() };
        for (at, later) in accesses.iter().enumerate() {
            // One store's lanes go lowest first, which is their order.
            for earlier in &accesses[..at + usize::from(later.is_in_inner_loop)] {
                if (earlier.is_store || later.is_store) && aliases.may_overlap(&earlier.place, &later.place) {
                    found.add(earlier, later)?;
                }
            }
        }
        (found.checks.len() <= MAX_CHECKS).then_some(found)
    }

    fn add(&mut self, earlier: &Access, later: &Access) -> Option<()> {
        let (first, second) = (earlier.stream?, later.stream?);
        let repeats = earlier.is_in_inner_loop && later.is_in_inner_loop;
        let is_predictable = earlier.is_predictable && later.is_predictable;
        (is_predictable || first.base == second.base && !earlier.is_in_inner_loop && !later.is_in_inner_loop)
            .then_some(())?;
        for (first, second) in [(first, second), (second, first)].into_iter().take(1 + usize::from(repeats)) {
            if (first.base, first.stride) == (second.base, second.stride) {
                let meet = |&ahead: &u16| {
                    let moved = first.stride * i64::from(ahead);
                    first.start + moved < second.end && second.start < first.end + moved
                };
                self.max_width = self.max_width.min((1..crate::vector::MAX_LANES).find(meet).unwrap_or(u16::MAX));
                continue;
            }
            is_predictable.then_some(())?;
            let is_same = |it: &&mut Check| (it.0.base, it.1.base) == (first.base, second.base);
            match self.checks.iter_mut().find(is_same) {
                Some(check) => *check = Check(check.0.with(first), check.1.with(second)),
                None => self.checks.push(Check(first, second)),
            }
        }
        (self.checks.len() <= MAX_CHECKS).then_some(())
    }
}

impl Stream {
    fn with(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }

    /// The lowest address of `rounds` rounds, and how many bytes they span as an `i64`.
    fn extent(self, editor: &mut Editor, base: Value, rounds: Value) -> (Value, Value) {
        let steps = editor.binary_const(Binary::Sub, rounds, 1);
        let travel = editor.binary_const(Binary::Mul, steps, self.stride.unsigned_abs());
        let mut lowest = editor.binary_const(Binary::Add, base, self.start as u64);
        if self.stride < 0 {
            let back = editor.resize(Scalar::I32, false, travel);
            lowest = editor.binary(Binary::Sub, lowest, back);
        }
        (lowest, editor.binary_const(Binary::Add, travel, (self.end - self.start) as u64))
    }
}

impl Check {
    /// Emits how far the second stream's base is from the first's. What they share is left out, so the distance from
    /// `a[start + i]` to `a[start + span + i]` can leave the loop over `start`.
    pub fn distance(self, editor: &mut Editor, slice: &mut Slice) -> Value {
        let [from, to] = [self.0.base, self.1.base].map(|base| slice.emit(editor, base));
        let sum = Sum::of(editor.function, &[(to, 1), (from, -1)]);
        let total = sum.terms().fold(editor.constant(Type::I32, 0), |total, (term, factor)| {
            let number = editor.bitcast(editor.ty(term).as_int(), term);
            let word = editor.resize(Scalar::I32, false, number);
            let product = editor.binary_const(Binary::Mul, word, factor.unsigned_abs().into());
            editor.binary(if factor < 0 { Binary::Sub } else { Binary::Add }, total, product)
        });
        editor.binary_const(Binary::Add, total, sum.constant.into())
    }

    /// Whether the streams keep their distance, so that the check depends on the width and not on the rounds.
    pub fn is_parallel(self) -> bool {
        self.0.stride == self.1.stride
    }

    /// Emits whether `rounds` rounds may run `width` at a time.
    pub fn emit(self, editor: &mut Editor, distance: Value, rounds: Value, width: u16) -> Value {
        let Self(first, second) = self;
        if self.is_parallel() {
            // One round of the second stands for all, against the first's next rounds.
            let moves = [first.stride, first.stride * i64::from(width - 1)];
            let nearest = first.start + moves[0].min(moves[1]) - second.end + 1;
            let beyond = first.end + moves[0].max(moves[1]) - second.start;
            let past = editor.binary_const(Binary::Sub, distance, nearest as u64);
            let forbidden = editor.constant(Type::I32, (beyond - nearest) as u64);
            return editor.compare(Compare::ULe, forbidden, past);
        }
        let (rounds, zero) = (editor.binary_const(Binary::UMin, rounds, MAX_ROUNDS), editor.constant(Type::I32, 0));
        let ((x, x_bytes), (y, y_bytes)) =
            (first.extent(editor, zero, rounds), second.extent(editor, distance, rounds));
        let [after, before] = [(x, x_bytes, y), (y, y_bytes, x)].map(|(from, bytes, to)| {
            let gap = editor.binary(Binary::Sub, to, from);
            let gap = editor.resize(Scalar::I64, false, gap);
            editor.compare(Compare::ULe, bytes, gap)
        });
        editor.binary(Binary::And, after, before)
    }
}
