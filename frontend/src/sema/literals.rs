//! Numbers, characters and strings.

use davit_ir::Space;

use super::tree::{Node, Place};
use super::types::{Element, Type};
use super::{Checked, Checker};
use crate::numbers::half_from_double;
use crate::source::Span;
use crate::syntax::ast::Name;
use crate::token::unescape;

impl<'t> Checker<'t> {
    pub(super) fn number(&mut self, literal: Name) -> Checked<Node<'t>> {
        let is_single = self.session.language.single_precision_constant && !self.in_library();
        let text = self.text(literal.symbol);
        match number(text, if is_single { Element::Float } else { Element::Double }) {
            Ok((element, bits)) => Ok(self.constant(Type::Number(element, 1), bits)),
            Err(problem) => self.fail(literal.span, format!("{problem} '{text}'")),
        }
    }

    pub(super) fn character(&mut self, literal: Name) -> Checked<Node<'t>> {
        let mut bytes = Vec::new();
        self.unquote(literal, &mut bytes)?;
        let is_wide = !self.text(literal.symbol).starts_with('\'');
        let bits = match *bytes {
            [] => return self.fail(literal.span, "empty character constant"),
            [byte] if !is_wide => byte as i8 as u64,
            [byte, ..] if is_wide => {
                str::from_utf8(&bytes).ok().and_then(|text| text.chars().next()).map_or(byte.into(), u64::from)
            }
            _ => bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        Ok(self.constant(Type::INT, bits))
    }

    /// The bytes of adjacent string literals, without the final zero.
    pub(super) fn string_bytes(&mut self, literals: &[Name]) -> Checked<Vec<u8>> {
        let mut bytes = Vec::new();
        for &literal in literals {
            if !self.text(literal.symbol).trim_start_matches("u8").starts_with('"') {
                return self.fail(literal.span, "wide strings are not supported");
            }
            self.unquote(literal, &mut bytes)?;
        }
        Ok(bytes)
    }

    pub(super) fn string(&mut self, bytes: Vec<u8>, span: Span) -> Checked<Place<'t>> {
        let ty = self.array_of(Type::CHAR, Some(bytes.len() as u64 + 1), span)?;
        let (global, place) = self.unnamed_object(ty, Space::Constant);
        self.program.globals[global].data = bytes;
        Ok(place)
    }

    fn unquote(&mut self, literal: Name, bytes: &mut Vec<u8>) -> Checked<()> {
        let quoted = self.text(literal.symbol).trim_start_matches(char::is_alphanumeric);
        unescape(&quoted[1..quoted.len() - 1], bytes).map_err(|problem| self.error(literal.span, problem))
    }
}

type Number = Result<(Element, u64), &'static str>;

/// The type and bits of a preprocessing number. A floating constant with no suffix has the type `plain`.
fn number(text: &str, plain: Element) -> Number {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let exponent = if radix == 16 { ['p', 'P'] } else { ['e', 'E'] };
    if radix == 2 || !digits.contains(['.', exponent[0], exponent[1]]) {
        return integer(digits, radix);
    }
    let (digits, element) = match digits.as_bytes()[digits.len() - 1] {
        b'f' | b'F' => (&digits[..digits.len() - 1], Element::Float),
        b'l' | b'L' => (&digits[..digits.len() - 1], Element::Double),
        b'h' | b'H' => (&digits[..digits.len() - 1], Element::Half),
        _ => (digits, plain),
    };
    let bits = match (radix, element) {
        (16, _) => hexadecimal_float(digits, element),
        (_, Element::Float) => digits.parse().ok().map(|value: f32| value.to_bits().into()),
        (_, Element::Half) => digits.parse().ok().map(f64::to_bits).map(half_from_double),
        _ => digits.parse().ok().map(f64::to_bits),
    };
    Ok((element, bits.ok_or("invalid floating constant")?))
}

fn integer(text: &str, radix: u32) -> Number {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (is_unsigned, is_long) = match &*text[digits.len()..].to_ascii_lowercase() {
        "" => (false, false),
        "u" => (true, false),
        "l" | "ll" => (false, true),
        "ul" | "lu" | "ull" | "llu" => (true, true),
        _ => return Err("invalid suffix on the integer constant"),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "no integer type can hold the constant",
        _ => "invalid integer constant",
    })?;
    let allowed = [
        (Element::Int, !is_unsigned && !is_long),
        (Element::UInt, (is_unsigned || radix != 10) && !is_long),
        (Element::Long, !is_unsigned),
    ];
    let element = allowed.iter().find(|(element, is_allowed)| *is_allowed && element.holds(value.into()));
    Ok((element.map_or(Element::ULong, |entry| entry.0), value))
}

/// The bits of the nearest `half`, `float` or `double` to text such as `1.8p-3`.
fn hexadecimal_float(text: &str, element: Element) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = None;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, kept) = (u128::from(digit.to_digit(16)?), significand.get_or_insert(0u128));
        if *kept >> 96 == 0 {
            *kept = *kept << 4 | digit;
        } else {
            // Digits this far down can only break a tie.
            *kept |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let significand = significand?;
    if significand == 0 {
        return Some(0);
    }
    let (fraction_bits, bias) = match element {
        Element::Half => (10, 15),
        Element::Float => (23, 127),
        _ => (52, 1023),
    };
    let leading = (exponent + i64::from(significand.ilog2())).clamp(1 - bias, bias + 1);
    let dropped = leading - fraction_bits - exponent;
    let infinity = (2 * bias as u64 + 1) << fraction_bits;
    let rounded = match dropped {
        _ if leading > bias => return Some(infinity),
        ..=0 => significand << -dropped,
        1..128 => (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped,
        _ => 0,
    };
    // The leading bit, and any carry out of rounding, add to the exponent's field.
    Some((((leading + bias - 1) as u64) << fraction_bits) + rounded as u64)
}
