//! `long double`, which is IEEE 754's binary128, as operations on 128-bit integers.
//!
//! Nothing here branches on a value, so the same text folds constants and makes code.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use davit_ir::{Binary, Compare, Unary};

use crate::element::Element;

/// A 128-bit integer, or the code that computes one. Shifts take their counts modulo 128.
pub trait Integer: Copy {
    /// Another, with these bits.
    fn constant(self, bits: u128) -> Self;
    fn leading_zeros(self) -> Self;
    fn binary(self, op: Binary, other: Self) -> Self;
    /// 1 or 0.
    fn compare(self, op: Compare, other: Self) -> Self;
    /// `yes` unless this is 0.
    fn select(self, yes: Self, no: Self) -> Self;
}

#[derive(Clone, Copy)]
struct Word<I>(I);

/// A word or a constant.
trait Operand<I> {
    fn beside(self, word: Word<I>) -> I;
}

impl<I> Operand<I> for Word<I> {
    fn beside(self, _: Self) -> I {
        self.0
    }
}

impl<I: Integer> Operand<I> for u128 {
    fn beside(self, word: Word<I>) -> I {
        word.0.constant(self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<I: Integer, O: Operand<I>> $name<O> for Word<I> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                Self(self.0.binary(Binary::$op, other.beside(self)))
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div UDiv, Shl shl Shl, Shr shr LShr);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<I: Integer> Word<I> {
    fn is(self, op: Compare, other: impl Operand<I>) -> Self {
        Self(self.0.compare(op, other.beside(self)))
    }

    fn is_zero(self) -> Self {
        self.is(Compare::Eq, 0)
    }

    fn is_set(self) -> Self {
        self.is(Compare::Ne, 0)
    }

    fn select(self, yes: impl Operand<I>, no: impl Operand<I>) -> Self {
        Self(self.0.select(yes.beside(self), no.beside(self)))
    }

    fn negated_if(self, condition: Self) -> Self {
        condition.select((self ^ u128::MAX) + 1, self)
    }

    /// Shifts right by any count, and sets the lowest bit if that loses anything.
    fn sticky_shift(self, count: Self) -> Self {
        let count = count.is(Compare::ULt, 127).select(count, 127);
        (self >> count) | ((self >> count) << count).is(Compare::Ne, self)
    }
}

#[derive(Clone, Copy)]
struct Format {
    exponent_bits: u128,
    fraction_bits: u128,
}

const QUAD: Format = Format { exponent_bits: 15, fraction_bits: 112 };
const SIGN: u128 = 1 << 127;
const LOW_HALF: u128 = u64::MAX as u128;
/// Bits below a sum's last, which are more than rounding needs.
const GUARD_BITS: u128 = 8;
/// The bits of a quotient that one step of long division finds, and how many steps there are.
const DIGIT_BITS: u128 = 14;
const DIGITS: u128 = 9;

/// A finite number is `significand × 2^exponent`. Its sign is 1 or 0.
#[derive(Clone, Copy)]
struct Parts<I> {
    is_negative: Word<I>,
    exponent: Word<I>,
    significand: Word<I>,
}

impl<I: Integer> Parts<I> {
    /// The same number, with its leading bit at this place.
    fn normalised(self, place: u128) -> Self {
        let shift = Word(self.significand.0.leading_zeros()) - (127 - place);
        Self { exponent: self.exponent - shift, significand: self.significand << shift, ..self }
    }
}

impl Format {
    fn of(element: Element) -> Option<Self> {
        Some(match element {
            Element::Half => Self { exponent_bits: 5, fraction_bits: 10 },
            Element::Float => Self { exponent_bits: 8, fraction_bits: 23 },
            Element::Double => Self { exponent_bits: 11, fraction_bits: 52 },
            Element::LongDouble => QUAD,
            _ => return None,
        })
    }

    fn sign_place(self) -> u128 {
        self.exponent_bits + self.fraction_bits
    }

    fn bias(self) -> u128 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn infinity(self) -> u128 {
        (2 * self.bias() + 1) << self.fraction_bits
    }

    fn quiet_nan(self) -> u128 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }

    fn magnitude<I: Integer>(self, x: Word<I>) -> Word<I> {
        x & ((1 << self.sign_place()) - 1)
    }

    fn is_infinite<I: Integer>(self, x: Word<I>) -> Word<I> {
        self.magnitude(x).is(Compare::Eq, self.infinity())
    }

    fn is_nan<I: Integer>(self, x: Word<I>) -> Word<I> {
        self.magnitude(x).is(Compare::ULe, self.infinity()) ^ 1
    }

    fn unpack<I: Integer>(self, x: Word<I>) -> Parts<I> {
        let field = self.magnitude(x) >> self.fraction_bits;
        Parts {
            is_negative: x >> self.sign_place(),
            exponent: field + field.is_zero() - (self.bias() + self.fraction_bits),
            significand: (x & ((1 << self.fraction_bits) - 1)) | (field.is_set() << self.fraction_bits),
        }
    }

    /// The nearest magnitude. A significand that has lost bits is odd, and at least two bits longer than the format's.
    fn round<I: Integer>(self, parts: Parts<I>) -> Word<I> {
        let Parts { exponent, significand, .. } = parts.normalised(127);
        let wanted = exponent + (127 + self.bias());
        let field = wanted.is(Compare::SLt, 1).select(1, wanted);
        let kept = significand.sticky_shift(field - wanted + (125 - self.fraction_bits));
        // The leading bit, and any carry out of rounding, add to the exponent's field.
        let finite = ((field - 1) << self.fraction_bits) + ((kept + 1 + ((kept >> 2) & 1)) >> 2);
        significand.select(field.is(Compare::SLe, 2 * self.bias()).select(finite, self.infinity()), 0)
    }

    fn pack<I: Integer>(self, parts: Parts<I>) -> Word<I> {
        self.round(parts) | (parts.is_negative << self.sign_place())
    }
}

/// The nearest to `significand × 2^exponent`, whose significand is as rounding needs it.
pub fn nearest<I: Integer>(significand: I, exponent: I) -> I {
    let is_negative = Word(significand.constant(0));
    QUAD.round(Parts { is_negative, exponent: Word(exponent), significand: Word(significand) }).0
}

/// `FNeg` or `FAbs`.
pub fn unary<I: Integer>(op: Unary, x: I) -> I {
    if op == Unary::FNeg { Word(x) ^ SIGN } else { QUAD.magnitude(Word(x)) }.0
}

/// `FAdd`, `FSub`, `FMul` or `FDiv`.
pub fn binary<I: Integer>(op: Binary, x: I, y: I) -> I {
    let (x, y) = (Word(x), if op == Binary::FSub { Word(y) ^ SIGN } else { Word(y) });
    let [x_is_infinite, y_is_infinite] = [x, y].map(|it| QUAD.is_infinite(it));
    let [x_is_zero, y_is_zero] = [x, y].map(|it| QUAD.magnitude(it).is_zero());
    let sign = (x ^ y) & SIGN;
    let (result, is_invalid) = match op {
        Binary::FMul => (
            (x_is_infinite | y_is_infinite).select(QUAD.infinity(), product(x, y)) | sign,
            (x_is_infinite & y_is_zero) | (x_is_zero & y_is_infinite),
        ),
        Binary::FDiv => (
            (x_is_infinite | y_is_zero).select(QUAD.infinity(), y_is_infinite.select(0, quotient(x, y))) | sign,
            (x_is_infinite & y_is_infinite) | (x_is_zero & y_is_zero),
        ),
        _ => {
            (x_is_infinite.select(x, y_is_infinite.select(y, sum(x, y))), x_is_infinite & y_is_infinite & (sign >> 127))
        }
    };
    let result = is_invalid.select(QUAD.quiet_nan(), result);
    [y, x].into_iter().fold(result, |result, it| QUAD.is_nan(it).select(it | QUAD.quiet_nan(), result)).0
}

fn sum<I: Integer>(x: Word<I>, y: Word<I>) -> Word<I> {
    let is_less = QUAD.magnitude(x).is(Compare::ULt, QUAD.magnitude(y));
    let [large, small] = [is_less.select(y, x), is_less.select(x, y)].map(|it| QUAD.unpack(it));
    let aligned = (small.significand << GUARD_BITS).sticky_shift(large.exponent - small.exponent);
    let significand = (large.significand << GUARD_BITS) + aligned.negated_if(large.is_negative ^ small.is_negative);
    let is_negative = large.is_negative & (small.is_negative | significand.is_set());
    QUAD.pack(Parts { is_negative, exponent: large.exponent - GUARD_BITS, significand })
}

/// Its magnitude, from the four products of the significands' halves.
fn product<I: Integer>(x: Word<I>, y: Word<I>) -> Word<I> {
    let [x, y] = [x, y].map(|it| QUAD.unpack(it).normalised(127));
    let [[a, b], [c, d]] = [x, y].map(|it| [it.significand >> 64, it.significand & LOW_HALF]);
    let (first, second, low) = (a * d, b * c, b * d);
    let middle = (first & LOW_HALF) + (second & LOW_HALF) + (low >> 64);
    let high = a * c + (first >> 64) + (second >> 64) + (middle >> 64);
    let significand = high | ((middle | low) & LOW_HALF).is_set();
    QUAD.round(Parts { exponent: x.exponent + y.exponent + 128, significand, ..x })
}

/// Its magnitude, by long division.
fn quotient<I: Integer>(x: Word<I>, y: Word<I>) -> Word<I> {
    let [x, y] = [x, y].map(|it| QUAD.unpack(it).normalised(QUAD.fraction_bits));
    let (mut digits, mut remainder) = (Word(x.significand.0.constant(0)), x.significand);
    for _ in 0..DIGITS {
        let digit = (remainder << DIGIT_BITS) / y.significand;
        (digits, remainder) = ((digits << DIGIT_BITS) + digit, (remainder << DIGIT_BITS) - digit * y.significand);
    }
    let exponent = x.exponent - y.exponent - DIGITS * DIGIT_BITS;
    QUAD.round(Parts { exponent, significand: digits | remainder.is_set(), ..x })
}

/// 1 or 0, for any comparison of floats.
pub fn compare<I: Integer>(op: Compare, x: I, y: I) -> I {
    let [a, b] = [x, y].map(|it| QUAD.magnitude(Word(it)).negated_if(Word(it) >> 127));
    let is_ordered = (QUAD.is_nan(Word(x)) | QUAD.is_nan(Word(y))) ^ 1;
    let order = match op {
        Compare::FLt => Compare::SLt,
        Compare::FLe => Compare::SLe,
        _ => Compare::Eq,
    };
    ((a.is(order, b) & is_ordered) ^ u128::from(op == Compare::FNe)).0
}

/// C's conversion to or from `long double`. An integer is extended as its sign says, and a float's bits with zeros.
pub fn convert<I: Integer>(x: I, from: Element, to: Element) -> I {
    let x = Word(x);
    match (Format::of(from), Format::of(to)) {
        (Some(from), Some(to)) => {
            let parts = from.unpack(x);
            let payload = (x << (128 - from.fraction_bits)) >> (128 - to.fraction_bits);
            let magnitude = from.is_infinite(x).select(to.infinity(), to.round(parts));
            from.is_nan(x).select(payload | to.quiet_nan(), magnitude) | (parts.is_negative << to.sign_place())
        }
        (Some(from), None) if to == Element::Bool => from.magnitude(x).is_set(),
        (Some(from), None) => {
            let Parts { is_negative, exponent, significand } = from.unpack(x);
            let is_small = exponent.is(Compare::SLt, 0);
            let drop = exponent.negated_if(is_small);
            let shortened = drop.is(Compare::ULt, 128).select(significand >> drop, 0);
            is_small.select(shortened, significand << exponent).negated_if(is_negative)
        }
        (None, _) => {
            let is_negative = (x >> 127) & u128::from(from.is_signed());
            QUAD.pack(Parts { is_negative, exponent: Word(x.0.constant(0)), significand: x.negated_if(is_negative) })
        }
    }
    .0
}
