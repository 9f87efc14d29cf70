//! Integers whose range is known: ids, counters, and the index arithmetic that the vectoriser reasons about.

use super::types::{Kind, Ty};
use super::{Generator, Want};
use crate::marked::replaceable;

/// Beyond this, a product could overflow an `int`.
const LARGEST_FACTOR: i64 = 3000;

/// In an unsigned type, a value below zero stands for one that has wrapped.
#[derive(Clone, Debug)]
pub struct Bounded {
    pub text: String,
    pub low: i64,
    pub high: i64,
    pub is_uniform: bool,
}

impl Bounded {
    pub fn new(text: impl Into<String>, low: i64, high: i64, is_uniform: bool) -> Self {
        Self { text: text.into(), low, high, is_uniform }
    }

    fn is_factor(&self) -> bool {
        self.low.abs().max(self.high.abs()) < LARGEST_FACTOR
    }

    /// The result of an operation that takes its extremes at the operands' extremes.
    fn combine(&self, other: &Self, text: String, operation: fn(i64, i64) -> i64) -> Self {
        let corners = [self.low, self.high].map(|x| [other.low, other.high].map(|y| operation(x, y)));
        let (low, high) =
            corners.as_flattened().iter().fold((i64::MAX, i64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        Self::new(text, low, high, self.is_uniform && other.is_uniform)
    }
}

impl Generator {
    pub fn index_type(&mut self) -> Ty {
        self.pick(&[Ty::INT, Ty::INT, Ty::INT, Ty::UINT, Ty::UINT, Ty::LONG, Ty::ULONG])
    }

    /// An expression of `ty`, which has 32 bits or more, that never overflows a signed type.
    pub fn bounded(&mut self, ty: Ty, want: Want) -> Bounded {
        let result = if want.depth == 0 || self.chance(30) {
            self.counter(ty, want)
        } else {
            self.arithmetic(ty, want.deeper())
        };
        Bounded { text: replaceable(format!("({ty})({})", result.low), &result.text), ..result }
    }

    fn counter(&mut self, ty: Ty, want: Want) -> Bounded {
        let counters: Vec<_> =
            self.scope.counters.iter().filter(|counter| want.allows(counter.is_uniform)).cloned().collect();
        // The newest is an inner loop's, and the first is the id along the vector's lanes.
        let index = match self.rng.u8(..4) {
            0 => 0,
            1 => counters.len() - 1,
            _ => self.rng.usize(..counters.len()),
        };
        Bounded { text: format!("({ty}){}", counters[index].text), ..counters[index].clone() }
    }

    fn second_operand(&mut self, ty: Ty, want: Want) -> Bounded {
        if self.chance(50) {
            return self.bounded(ty, want);
        }
        let number = self.pick(&[1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 33]);
        Bounded::new(format!("({ty}){number}"), number, number, true)
    }

    fn arithmetic(&mut self, ty: Ty, want: Want) -> Bounded {
        let (x, y) = (self.bounded(ty, want), self.second_operand(ty, want));
        let infix = |operator: &str| format!("({} {operator} {})", x.text, y.text);
        let call = |function: &str| format!("{function}({}, {})", x.text, y.text);
        let has_wrapped = ty.kind == Kind::Unsigned && x.low.min(y.low) < 0;
        let within = |text: String, low, high| Bounded::new(text, low, high, x.is_uniform && y.is_uniform);
        match self.rng.u8(..21) {
            0..3 => x.combine(&y, infix("-"), |x, y| x - y),
            3 => y.combine(&x, format!("({} - {})", y.text, x.text), |y, x| y - x),
            4..7 if x.is_factor() && y.is_factor() => x.combine(&y, infix("*"), |x, y| x * y),
            7 if !has_wrapped && y.low > 0 => x.combine(&y, infix("/"), |x, y| x / y),
            8 if x.low >= 0 && y.low > 0 => within(infix("%"), 0, y.high - 1),
            9 if y.low >= 0 => within(infix("&"), 0, y.high),
            10 if !has_wrapped => x.combine(&y, call("min"), i64::min),
            11 if !has_wrapped => x.combine(&y, call("max"), i64::max),
            12 if x.low >= 0 && y.low >= 0 => within(infix(self.pick(&["|", "^"])), 0, x.high + y.high),
            13 if x.low >= 0 && x.is_factor() && y.low >= 0 && y.high < 6 => x.combine(&y, infix("<<"), |x, y| x << y),
            13 | 14 if !has_wrapped && y.low >= 0 && y.high < 32 => x.combine(&y, infix(">>"), |x, y| x >> y),
            15 => {
                let narrow = [
                    ("uchar", 250, 0, 255),
                    ("char", 120, -128, 127),
                    ("ushort", 65530, 0, 65535),
                    ("short", 32760, -32768, 32767),
                ];
                let (name, bias, low, high) = self.pick(&narrow);
                within(format!("({ty})({name})({} + {bias})", x.text), low, high)
            }
            16 => {
                let mask = self.pick(&[1, 3, 7, 15, 63]);
                Bounded::new(format!("({ty})({} & {mask})", self.expression(Ty::UINT, want)), 0, mask, want.uniform)
            }
            17 => {
                let text = format!("({} ? {} : {})", self.condition(want), x.text, y.text);
                Bounded::new(text, x.low.min(y.low), x.high.max(y.high), want.uniform)
            }
            18 => {
                let text =
                    format!("(({ty}[]){{{0}, {1}, {0}}})[{2} % 3]", x.text, y.text, self.expression(Ty::UINT, want));
                Bounded::new(text, x.low.min(y.low), x.high.max(y.high), want.uniform)
            }
            _ => x.combine(&y, infix("+"), |x, y| x + y),
        }
    }

    /// A value from 0 up to `limit`, whose own value is at least `least`.
    pub fn below(&mut self, limit: &str, least: usize, want: Want) -> String {
        let ty = self.index_type();
        let index = match self.bounded(ty, want) {
            _ if self.chance(12) => self.rng.usize(..least).to_string(),
            index if index.low >= 0 && index.high < least as i64 => index.text,
            Bounded { text, low, .. } => match self.rng.u8(..5) {
                0 => format!("{text} & {}", (1 << least.ilog2()) - 1),
                1 | 2 if low >= 0 || ty.kind == Kind::Unsigned => format!("{text} % ({ty})({limit})"),
                3 if low >= 0 || ty.kind == Kind::Unsigned => format!("min({text}, ({ty})({limit} - 1))"),
                _ => format!("clamp({text}, ({ty})0, ({ty})({limit} - 1))"),
            },
        };
        replaceable("0", index)
    }

    /// The condition that `index`, of type `ty`, is from 0 up to `limit`.
    pub fn is_below(&mut self, ty: Ty, index: &Bounded, limit: &str) -> String {
        let text = &index.text;
        match self.rng.u8(..3) {
            0 if index.low < 0 && ty.kind == Kind::Signed => {
                format!("({0}){text} < ({0})({limit})", ty.with_kind(Kind::Unsigned))
            }
            _ if index.low < 0 && ty.kind == Kind::Signed => format!("{text} >= 0 && {text} < {limit}"),
            0 => format!("{limit} - 1 >= {text}"),
            _ => format!("{text} < {limit}"),
        }
    }
}
