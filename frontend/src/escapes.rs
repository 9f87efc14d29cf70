//! Escape sequences in character constants and string literals.

use std::iter::Peekable;
use std::str::Chars;

/// Appends the bytes that the text between a literal's quotes stands for.
pub fn unescape(body: &str, out: &mut Vec<u8>) -> Result<(), &'static str> {
    let mut chars = body.chars().peekable();
    while let Some(unit) = next_unit(&mut chars)? {
        match unit {
            Unit::Character(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Unit::Number(value) => out.push(u8::try_from(value).map_err(|_| "escape sequence out of range")?),
        }
    }
    Ok(())
}

/// As [`unescape`], for a wide literal, whose elements have 32 bits.
pub fn unescape_wide(body: &str, out: &mut Vec<u32>) -> Result<(), &'static str> {
    let mut chars = body.chars().peekable();
    while let Some(unit) = next_unit(&mut chars)? {
        out.push(match unit {
            Unit::Character(character) => character.into(),
            Unit::Number(value) => value,
        });
    }
    Ok(())
}

enum Unit {
    Character(char),
    /// An octal or hexadecimal escape.
    Number(u32),
}

fn next_unit(chars: &mut Peekable<Chars>) -> Result<Option<Unit>, &'static str> {
    let Some(first) = chars.next() else { return Ok(None) };
    Ok(Some(match (first, chars.peek()) {
        ('\\', Some('0'..='7')) => Unit::Number(digits(chars, 8, 3).0),
        ('\\', Some('x')) => {
            chars.next();
            let (value, 1..) = digits(chars, 16, usize::MAX) else {
                return Err("\\x used with no following hex digits");
            };
            Unit::Number(value)
        }
        ('\\', _) => Unit::Character(named_escape(chars)?),
        _ => Unit::Character(first),
    }))
}

fn named_escape(chars: &mut Peekable<Chars>) -> Result<char, &'static str> {
    Ok(match chars.next().ok_or("incomplete escape sequence")? {
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        letter @ ('u' | 'U') => {
            let wanted = if letter == 'u' { 4 } else { 8 };
            let (value, count) = digits(chars, 16, wanted);
            char::from_u32(value).filter(|_| count == wanted).ok_or("invalid universal character name")?
        }
        other => other,
    })
}

/// The saturated value of up to `most` digits, and how many there were.
fn digits(chars: &mut Peekable<Chars>, radix: u32, most: usize) -> (u32, usize) {
    std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix))
        .take(most)
        .fold((0, 0), |(value, count), digit| (value.saturating_mul(radix).saturating_add(digit), count + 1))
}
