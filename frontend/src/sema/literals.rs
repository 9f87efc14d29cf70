//! Numbers, characters and strings.

mod long_double;

use davit_ir::Space;

use super::tree::{Node, Place};
use super::types::{Element, Type};
use super::{Checked, Checker};
use crate::escapes::{unescape, unescape_wide};
use crate::numbers::half_from_double;
use crate::source::Span;
use crate::syntax::ast::Name;

impl<'t> Checker<'t> {
    pub(super) fn number(&mut self, literal: Name) -> Checked<Node<'t>> {
        let is_single = self.session.language.single_precision_constant && !self.in_library();
        let text = self.text(literal.symbol);
        // GNU's imaginary constants have an `i` or a `j` in their suffix.
        let is_imaginary = text.matches(['i', 'j', 'I', 'J']).count() == 1;
        let real = if is_imaginary { &text.replace(['i', 'j', 'I', 'J'], "") } else { text };
        let long = if self.session.language.is_legacy { Element::Double } else { Element::LongDouble };
        match number(real, if is_single { Element::Float } else { Element::Double }, long) {
            Ok((element, bits)) if !is_imaginary => Ok(self.integer(Type::Number(element, 1), bits as i128)),
            Ok((element, bits)) if !element.is_wide() => {
                let parts = [0, bits as u64].map(|bits| self.constant(Type::Number(element, 1), bits));
                Ok(self.complex_of(parts, element))
            }
            Ok(_) => self.fail(literal.span, format!("invalid imaginary constant '{text}'")),
            Err(problem) => self.fail(literal.span, format!("{problem} '{text}'")),
        }
    }

    pub(super) fn character(&mut self, literal: Name) -> Checked<Node<'t>> {
        let (element, bytes) = self.string_contents(&[literal])?;
        let bits = match *bytes {
            [] => return self.fail(literal.span, "empty character constant"),
            [a, b, c, d, ..] if element != Type::CHAR => u32::from_le_bytes([a, b, c, d]).into(),
            [byte] => byte as i8 as u64,
            _ => bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        Ok(self.constant(Type::INT, bits))
    }

    /// The type of the elements of adjacent literals. If any is wide, they are `int`s.
    pub(super) fn string_element(&self, literals: &[Name]) -> Type<'t> {
        if literals.iter().any(|literal| self.text(literal.symbol).starts_with('L')) { Type::INT } else { Type::CHAR }
    }

    /// The type of the elements of adjacent literals, and their bytes without the final zero.
    pub(super) fn string_contents(&mut self, literals: &[Name]) -> Checked<(Type<'t>, Vec<u8>)> {
        let (element, mut bytes, mut wide) = (self.string_element(literals), Vec::new(), Vec::new());
        for literal in literals {
            let quoted = self.text(literal.symbol).trim_start_matches('L');
            let body = &quoted[1..quoted.len() - 1];
            let result =
                if element == Type::CHAR { unescape(body, &mut bytes) } else { unescape_wide(body, &mut wide) };
            result.map_err(|problem| self.error(literal.span, problem))?;
        }
        bytes.extend(wide.into_iter().flat_map(u32::to_le_bytes));
        Ok((element, bytes))
    }

    /// The bytes of adjacent string literals that may not be wide, without the final zero.
    pub(super) fn string_bytes(&mut self, literals: &[Name]) -> Checked<Vec<u8>> {
        match self.string_contents(literals)? {
            (Type::Number(Element::Char, _), bytes) => Ok(bytes),
            _ => self.fail(literals[0].span, "a wide string is not allowed here"),
        }
    }

    pub(super) fn string(&mut self, bytes: Vec<u8>, span: Span) -> Checked<Place<'t>> {
        self.string_of(Type::CHAR, bytes, span)
    }

    pub(super) fn string_of(&mut self, element: Type<'t>, bytes: Vec<u8>, span: Span) -> Checked<Place<'t>> {
        let ty = self.array_of(element, Some(bytes.len() as u64 / element.bytes() + 1), span)?;
        let (global, place) = self.unnamed_object(ty, Space::Constant);
        self.program.globals[global].data = bytes;
        Ok(place)
    }
}

type Number = Result<(Element, u128), &'static str>;

/// The type and bits of a preprocessing number. A floating constant with no suffix has the type `plain`, and one
/// with an `l` the type `long`.
fn number(text: &str, plain: Element, long: Element) -> Number {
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
        _ if let Some(digits) = digits.strip_suffix("f16").or(digits.strip_suffix("F16")) => (digits, Element::Half),
        b'f' | b'F' => (&digits[..digits.len() - 1], Element::Float),
        b'l' | b'L' => (&digits[..digits.len() - 1], long),
        b'h' | b'H' => (&digits[..digits.len() - 1], Element::Half),
        _ => (digits, plain),
    };
    let bits = match (radix, element) {
        (_, Element::LongDouble) => {
            return Ok((element, long_double::parse(digits, radix == 16).ok_or("invalid floating constant")?));
        }
        (16, _) => hexadecimal_float(digits, element),
        (_, Element::Float) => digits.parse().ok().map(|value: f32| value.to_bits().into()),
        (_, Element::Half) => digits.parse().ok().map(f64::to_bits).map(half_from_double),
        _ => digits.parse().ok().map(f64::to_bits),
    };
    Ok((element, bits.ok_or("invalid floating constant")?.into()))
}

fn integer(text: &str, radix: u32) -> Number {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (is_unsigned, least) = match &*text[digits.len()..].to_ascii_lowercase() {
        "" => (false, Element::Int),
        "u" => (true, Element::UInt),
        "l" => (false, Element::Long),
        "ul" | "lu" => (true, Element::ULong),
        "ll" => (false, Element::LongLong),
        "ull" | "llu" => (true, Element::ULongLong),
        _ => return Err("invalid suffix on the integer constant"),
    };
    let value = u128::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "no integer type can hold the constant",
        _ => "invalid integer constant",
    })?;
    let fits = |element: &Element| {
        let has_right_sign = if element.is_signed() { !is_unsigned } else { is_unsigned || radix != 10 };
        has_right_sign && element.rank() >= least.rank() && i128::try_from(value).is_ok_and(|it| element.holds(it))
    };
    let candidates = [Element::Int, Element::UInt, Element::Long, Element::ULong, Element::LongLong];
    Ok((candidates.into_iter().find(fits).unwrap_or(Element::ULongLong), value))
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
