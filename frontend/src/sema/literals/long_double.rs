//! Reads `long double` constants, exactly.

use crate::quad;

/// No number that lies half-way between two has more significant digits, so later ones can only break a tie.
const MOST_DIGITS: usize = 11_600;
/// Past this power of ten, either way, every number is infinite or zero.
const MOST_DECADES: i64 = 5000;
/// So many powers of ten, times a byte, fit a word.
const DECADES_AT_ONCE: i64 = 16;

/// A natural number's bytes, the lowest first.
#[derive(Default)]
struct Natural(Vec<u8>);

impl Natural {
    fn multiply_add(&mut self, factor: u64, mut carry: u64) {
        for byte in &mut self.0 {
            carry += u64::from(*byte) * factor;
            (*byte, carry) = (carry as u8, carry >> 8);
        }
        self.0.extend(&carry.to_le_bytes()[..8 - carry.leading_zeros() as usize / 8]);
    }

    /// Gives whether there is a remainder.
    fn divide(&mut self, divisor: u64) -> bool {
        let mut rest = 0;
        for byte in self.0.iter_mut().rev() {
            rest = rest << 8 | u64::from(*byte);
            (*byte, rest) = ((rest / divisor) as u8, rest % divisor);
        }
        self.0.truncate(self.0.iter().rposition(|&byte| byte != 0).map_or(0, |top| top + 1));
        rest != 0
    }
}

/// The bits of the nearest to text such as `1.5e-3`, or in hexadecimal `1.8p-3`.
pub fn parse(text: &str, is_hexadecimal: bool) -> Option<u128> {
    let (digits, exponent) = match is_hexadecimal {
        true => text.split_once(['p', 'P'])?,
        false => text.split_once(['e', 'E']).unwrap_or((text, "0")),
    };
    let ((whole, fraction), radix) =
        (digits.split_once('.').unwrap_or((digits, "")), if is_hexadecimal { 16 } else { 10 });
    let digits: Vec<u32> = whole.chars().chain(fraction.chars()).map(|it| it.to_digit(radix)).collect::<Option<_>>()?;
    digits.first()?;
    let digits = &digits[digits.iter().take_while(|&&digit| digit == 0).count()..];
    let (kept, dropped) = digits.split_at(digits.len().min(MOST_DIGITS));
    let (mut number, mut is_inexact) = (Natural::default(), dropped.iter().any(|&digit| digit != 0));
    kept.iter().for_each(|&digit| number.multiply_add(radix.into(), digit.into()));
    let (exponent, places) = (i64::from(exponent.parse::<i32>().ok()?), dropped.len() as i64 - fraction.len() as i64);
    let (mut twos, mut tens) = if is_hexadecimal { (exponent + 4 * places, 0) } else { (0, exponent + places) };
    tens = tens.clamp(-MOST_DECADES - kept.len() as i64, MOST_DECADES);
    // Each division by ten takes less than half a byte, and sixteen must be left.
    let room = 17 - tens.min(0) / 2;
    number.0.splice(0..0, std::iter::repeat_n(0, room as usize));
    while tens != 0 {
        let step = tens.clamp(-DECADES_AT_ONCE, DECADES_AT_ONCE);
        match 10_u64.pow(step.unsigned_abs() as u32) {
            power if step > 0 => number.multiply_add(power, 0),
            power => is_inexact |= number.divide(power),
        }
        tens -= step;
    }
    let (low, high) = number.0.split_at(number.0.len().saturating_sub(16));
    is_inexact |= low.iter().any(|&byte| byte != 0);
    twos += 8 * (low.len() as i64 - room);
    let significand = high.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    Some(quad::nearest(significand | u128::from(is_inexact), twos as u128))
}
