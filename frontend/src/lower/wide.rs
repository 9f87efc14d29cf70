//! 128-bit integers. The IR has none, so each is a vector of two `i64`s, the low one first. Nothing here branches.

use davit_ir::{self as ir, Binary, Builder, Cast, Compare, Cursor, Scalar, Unary, Value};

use crate::numbers;
use crate::sema::types::Element;

const TWO_TO_THE_64: f64 = 18446744073709551616.0;

#[derive(Clone, Copy)]
struct Wide {
    low: Value,
    high: Value,
}

/// Emits operations on them.
pub struct Arithmetic<'a, 'f>(pub &'a mut Cursor<'f>);

impl Arithmetic<'_, '_> {
    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        let x = self.split(x);
        let count = match op {
            Unary::Abs => {
                let (magnitude, _) = self.magnitude(x, true);
                return self.join(magnitude);
            }
            Unary::Popcount => {
                let [low, high] = [x.low, x.high].map(|word| self.0.unary(op, word));
                self.0.binary(Binary::Add, low, high)
            }
            Unary::Clz | Unary::Ctz => {
                let words = if op == Unary::Clz { [x.high, x.low] } else { [x.low, x.high] };
                let [first, second] = words.map(|word| self.0.unary(op, word));
                let both = self.0.binary(Binary::Add, first, second);
                let goes_on = self.0.compare_const(Compare::Eq, words[0], 0);
                self.0.select(goes_on, both, first)
            }
            _ => unreachable!("{op:?} is for floats"),
        };
        self.extend(count, false)
    }

    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let (x, y) = (self.split(x), self.split(y));
        let result = match op.wrapping() {
            Binary::Add => self.add(x, y),
            Binary::Sub => self.subtract(x, y),
            Binary::Mul => self.multiply(x, y),
            Binary::Shl => self.shift_left(x, y.low),
            Binary::LShr | Binary::AShr => self.shift_right(op, x, y.low),
            Binary::UDiv => self.divide(x, y).0,
            Binary::URem => self.divide(x, y).1,
            Binary::SDiv | Binary::SRem => {
                let ((x, x_is_negative), (y, y_is_negative)) = (self.magnitude(x, true), self.magnitude(y, true));
                let (quotient, remainder) = self.divide(x, y);
                let signs_differ = self.0.binary(Binary::Xor, x_is_negative, y_is_negative);
                let (value, sign) =
                    if op == Binary::SDiv { (quotient, signs_differ) } else { (remainder, x_is_negative) };
                self.negate_if(sign, value)
            }
            Binary::And | Binary::Or | Binary::Xor => {
                Wide { low: self.0.binary(op, x.low, y.low), high: self.0.binary(op, x.high, y.high) }
            }
            _ => unreachable!("no operator is {op:?}"),
        };
        self.join(result)
    }

    pub fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        let (x, y) = (self.split(x), self.split(y));
        self.compare_words(op, x, y)
    }

    /// From a `long` or a `ulong`.
    pub fn extend(&mut self, low: Value, is_signed: bool) -> Value {
        let high = if is_signed { self.0.binary_const(Binary::AShr, low, 63) } else { self.word(0) };
        self.join(Wide { low, high })
    }

    pub fn is_nonzero(&mut self, x: Value) -> Value {
        let x = self.split(x);
        let bits = self.0.binary(Binary::Or, x.low, x.high);
        self.0.compare_const(Compare::Ne, bits, 0)
    }

    /// `yes` unless `test` is 0.
    pub fn choose(&mut self, test: Value, yes: Value, no: Value) -> Value {
        let (condition, yes, no) = (self.is_nonzero(test), self.split(yes), self.split(no));
        let chosen = self.select(condition, yes, no);
        self.join(chosen)
    }

    /// Rounds once: the bits below the top 64 only make those odd.
    pub fn round_to_float(&mut self, x: Value, is_signed: bool, to: Element) -> Value {
        let via = if to == Element::Double { to } else { Element::Float };
        let x = self.split(x);
        let (x, is_negative) = self.magnitude(x, is_signed);
        let (width, zeros) = (self.word(64), self.0.unary(Unary::Clz, x.high));
        let excess = self.0.binary(Binary::Sub, width, zeros);
        let top = self.shift_right(Binary::LShr, x, excess);
        let kept = self.shift_left(top, excess);
        let is_inexact = self.0.compare(Compare::Ne, kept.low, x.low);
        let sticky = self.0.cast(Cast::ZExt, Scalar::I64, is_inexact);
        let odd = self.0.binary(Binary::Or, top.low, sticky);
        let rounded = self.0.int_to_float(via.scalar(), false, odd);

        let exponent = self.0.binary_const(Binary::Add, excess, 1023);
        let power = self.0.binary_const(Binary::Shl, exponent, 52);
        let power = self.0.bitcast(ir::Type::F64, power);
        let power = numbers::convert(self.0, Element::Double, via, power);
        let positive = self.0.binary(Binary::FMul, rounded, power);
        let negative = self.0.unary(Unary::FNeg, positive);
        let result = self.0.select(is_negative, negative, positive);
        numbers::convert(self.0, via, to, result)
    }

    /// Each step is exact, since neither word has more significant bits than the float.
    pub fn truncate_float(&mut self, x: Value, from: Element) -> Value {
        let x = numbers::convert(self.0, from, Element::Double, x);
        let [zero, up, down] = [0.0, TWO_TO_THE_64, TWO_TO_THE_64.recip()].map(|it| self.0.float(ir::Type::F64, it));
        let magnitude = self.0.unary(Unary::FAbs, x);
        let high = self.0.binary(Binary::FMul, magnitude, down);
        let high = self.0.unary(Unary::RoundToZero, high);
        let upper_part = self.0.binary(Binary::FMul, high, up);
        let low = self.0.binary(Binary::FSub, magnitude, upper_part);
        let [low, high] = [low, high].map(|word| self.0.float_to_int(Scalar::I64, false, word));
        let is_negative = self.0.compare(Compare::FLt, x, zero);
        let result = self.negate_if(is_negative, Wide { low, high });
        self.join(result)
    }

    fn split(&mut self, x: Value) -> Wide {
        Wide { low: self.0.extract(x, 0), high: self.0.extract(x, 1) }
    }

    fn join(&mut self, x: Wide) -> Value {
        self.0.concat(&[x.low, x.high])
    }

    fn word(&mut self, bits: u64) -> Value {
        self.0.constant(ir::Type::I64, bits)
    }

    fn unsigned(&mut self, low: Value) -> Wide {
        Wide { low, high: self.word(0) }
    }

    fn select(&mut self, condition: Value, yes: Wide, no: Wide) -> Wide {
        Wide { low: self.0.select(condition, yes.low, no.low), high: self.0.select(condition, yes.high, no.high) }
    }

    fn compare_words(&mut self, op: Compare, x: Wide, y: Wide) -> Value {
        let unsigned = match op {
            Compare::SLt => Compare::ULt,
            Compare::SLe => Compare::ULe,
            _ => op,
        };
        let (by_low, by_high) = (self.0.compare(unsigned, x.low, y.low), self.0.compare(op, x.high, y.high));
        let is_tied = self.0.compare(Compare::Eq, x.high, y.high);
        self.0.select(is_tied, by_low, by_high)
    }

    /// `word + 1` or `word - 1` if the condition holds.
    fn step_if(&mut self, op: Binary, word: Value, condition: Value) -> Value {
        let bit = self.0.cast(Cast::ZExt, Scalar::I64, condition);
        self.0.binary(op, word, bit)
    }

    fn add(&mut self, x: Wide, y: Wide) -> Wide {
        let (low, high) = (self.0.binary(Binary::Add, x.low, y.low), self.0.binary(Binary::Add, x.high, y.high));
        let carries = self.0.compare(Compare::ULt, low, x.low);
        Wide { low, high: self.step_if(Binary::Add, high, carries) }
    }

    fn subtract(&mut self, x: Wide, y: Wide) -> Wide {
        let (low, high) = (self.0.binary(Binary::Sub, x.low, y.low), self.0.binary(Binary::Sub, x.high, y.high));
        let borrows = self.0.compare(Compare::ULt, x.low, y.low);
        Wide { low, high: self.step_if(Binary::Sub, high, borrows) }
    }

    fn negate_if(&mut self, condition: Value, x: Wide) -> Wide {
        let zero = self.word(0);
        let negated = self.subtract(Wide { low: zero, high: zero }, x);
        self.select(condition, negated, x)
    }

    /// With whether it was negative.
    fn magnitude(&mut self, x: Wide, is_signed: bool) -> (Wide, Value) {
        if !is_signed {
            return (x, self.0.constant(ir::Type::BOOL, 0));
        }
        let is_negative = self.0.compare_const(Compare::SLt, x.high, 0);
        (self.negate_if(is_negative, x), is_negative)
    }

    fn full_product(&mut self, x: Value, y: Value) -> Wide {
        Wide { low: self.0.binary(Binary::Mul, x, y), high: self.0.binary(Binary::UMulHi, x, y) }
    }

    fn multiply(&mut self, x: Wide, y: Wide) -> Wide {
        let mut product = self.full_product(x.low, y.low);
        for (a, b) in [(x.low, y.high), (x.high, y.low)] {
            let cross = self.0.binary(Binary::Mul, a, b);
            product.high = self.0.binary(Binary::Add, product.high, cross);
        }
        product
    }

    /// `word`, shifted by `count`, with the bits that the same shift moves out of `neighbour`.
    fn funnel(&mut self, op: Binary, word: Value, neighbour: Value, count: Value) -> Value {
        let opposite = if op == Binary::Shl { Binary::LShr } else { Binary::Shl };
        // Two shifts, since one of 64 would move nothing.
        let (once, rest) = (self.0.binary_const(opposite, neighbour, 1), self.0.not(count));
        let (own, incoming) = (self.0.binary(op, word, count), self.0.binary(opposite, once, rest));
        self.0.binary(Binary::Or, own, incoming)
    }

    /// Whether a count, modulo 128, is a word or more.
    fn is_far(&mut self, count: Value) -> Value {
        let bit = self.0.binary_const(Binary::And, count, 64);
        self.0.compare_const(Compare::Ne, bit, 0)
    }

    fn shift_left(&mut self, x: Wide, count: Value) -> Wide {
        let (low, high) = (self.0.binary(Binary::Shl, x.low, count), self.funnel(Binary::Shl, x.high, x.low, count));
        let (is_far, zero) = (self.is_far(count), self.word(0));
        self.select(is_far, Wide { low: zero, high: low }, Wide { low, high })
    }

    fn shift_right(&mut self, op: Binary, x: Wide, count: Value) -> Wide {
        let (low, high) = (self.funnel(Binary::LShr, x.low, x.high, count), self.0.binary(op, x.high, count));
        let fill = if op == Binary::AShr { self.0.binary_const(op, x.high, 63) } else { self.word(0) };
        let is_far = self.is_far(count);
        self.select(is_far, Wide { low: high, high: fill }, Wide { low, high })
    }

    /// The unsigned quotient and remainder. A divisor of one word takes two steps of long division. A larger one
    /// leaves a quotient of one word, which its top 64 bits give to within one (Hacker's Delight, section 9-5).
    fn divide(&mut self, x: Wide, y: Wide) -> (Wide, Wide) {
        let (zero, one) = (self.word(0), self.word(1));
        let is_short = self.0.compare(Compare::Eq, y.high, zero);
        let upper = self.0.binary(Binary::UDiv, x.high, y.low);
        let taken = self.0.binary(Binary::Mul, upper, y.low);
        let left = Wide { low: x.low, high: self.0.binary(Binary::Sub, x.high, taken) };
        let zeros = self.0.unary(Unary::Clz, y.high);
        let (halved, top) = (self.shift_right(Binary::LShr, x, one), self.funnel(Binary::Shl, y.high, y.low, zeros));

        let (dividend, divisor) = (self.select(is_short, left, halved), self.0.select(is_short, y.low, top));
        let lower = self.divide_by_word(dividend, divisor);
        let scale = self.0.not(zeros);
        let estimate = self.0.binary(Binary::LShr, lower, scale);
        let is_positive = self.0.compare(Compare::Ne, estimate, zero);
        let estimate = self.step_if(Binary::Sub, estimate, is_positive);
        let quotient = self.select(is_short, Wide { low: lower, high: upper }, Wide { low: estimate, high: zero });

        let product = self.multiply(quotient, y);
        let remainder = self.subtract(x, product);
        let (is_low, reduced) = (self.compare_words(Compare::ULe, y, remainder), self.subtract(remainder, y));
        let low = self.step_if(Binary::Add, quotient.low, is_low);
        (Wide { low, ..quotient }, self.select(is_low, reduced, remainder))
    }

    /// A quotient that fits a word, as two digits of 32 bits. With the divisor's top bit set, the guess that its top
    /// digit gives is at most two too large (Knuth's algorithm D).
    fn divide_by_word(&mut self, x: Wide, divisor: Value) -> Value {
        let zeros = self.0.unary(Unary::Clz, divisor);
        let divisor = self.0.binary(Binary::Shl, divisor, zeros);
        let (mut remainder, mut digits) =
            (self.funnel(Binary::Shl, x.high, x.low, zeros), self.0.binary(Binary::Shl, x.low, zeros));
        let (top_digit, whole) = (self.0.binary_const(Binary::LShr, divisor, 32), self.unsigned(divisor));
        let (mut quotient, digit_bits) = (self.word(0), self.word(32));
        for _ in 0..2 {
            let guess = self.0.binary(Binary::UDiv, remainder, top_digit);
            let mut digit = self.0.binary_const(Binary::UMin, guess, u32::MAX.into());
            let low = self.funnel(Binary::Shl, remainder, digits, digit_bits);
            let high = self.0.binary(Binary::LShr, remainder, digit_bits);
            let product = self.full_product(digit, divisor);
            let mut rest = self.subtract(Wide { low, high }, product);
            for _ in 0..2 {
                let (is_over, restored) = (self.0.compare_const(Compare::SLt, rest.high, 0), self.add(rest, whole));
                (digit, rest) = (self.step_if(Binary::Sub, digit, is_over), self.select(is_over, restored, rest));
            }
            let shifted = self.0.binary(Binary::Shl, quotient, digit_bits);
            quotient = self.0.binary(Binary::Or, shifted, digit);
            (remainder, digits) = (rest.low, self.0.binary(Binary::Shl, digits, digit_bits));
        }
        quotient
    }
}
