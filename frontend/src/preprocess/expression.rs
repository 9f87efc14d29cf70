//! The value of an `#if` line, once its macros are expanded.

use super::{Result, fault};
use crate::escapes::{unescape, unescape_wide};
use crate::limits;
use crate::source::Span;
use crate::symbol::Symbols;
use crate::token::{Punct, Token, TokenKind};

pub fn evaluate(tokens: &[Token], symbols: &Symbols, directive: Span) -> Result<bool> {
    let end = tokens.last().map_or(directive, |token| token.span);
    let mut parser = Parser { tokens, symbols, end, depth: 0 };
    let value = parser.binary(0, true)?;
    match parser.tokens.first() {
        Some(extra) => fault(extra.span, "token is not a valid binary operator in a preprocessor expression"),
        None => Ok(value.bits != 0),
    }
}

/// As wide as `long long`.
#[derive(Clone, Copy)]
struct Value {
    bits: u128,
    is_unsigned: bool,
}

impl Value {
    fn signed(value: impl Into<i128>) -> Self {
        Self { bits: value.into() as u128, is_unsigned: false }
    }
}

/// From the loosest binding to the tightest.
const PRECEDENCE: [&[Punct]; 12] = [
    &[Punct::Comma],
    &[Punct::Question],
    &[Punct::PipePipe],
    &[Punct::AmpAmp],
    &[Punct::Pipe],
    &[Punct::Caret],
    &[Punct::Amp],
    &[Punct::EqEq, Punct::NotEq],
    &[Punct::Less, Punct::Greater, Punct::LessEq, Punct::GreaterEq],
    &[Punct::Shl, Punct::Shr],
    &[Punct::Plus, Punct::Minus],
    &[Punct::Star, Punct::Slash, Punct::Percent],
];

struct Parser<'a> {
    tokens: &'a [Token],
    symbols: &'a Symbols,
    end: Span,
    depth: usize,
}

impl Parser<'_> {
    /// Parses operators of at least this precedence. Division by zero is an error only where the value `is_needed`.
    fn binary(&mut self, lowest: usize, is_needed: bool) -> Result<Value> {
        let mut left = self.nested(|parser| parser.unary(is_needed))?;
        while let Some((&Token { kind: TokenKind::Punct(operator), span, .. }, rest)) = self.tokens.split_first()
            && let Some(precedence) = PRECEDENCE.iter().position(|level| level.contains(&operator))
            && precedence >= lowest
        {
            self.tokens = rest;
            let is_true = left.bits != 0;
            left = if operator == Punct::Question {
                let then = self.nested(|parser| parser.binary(0, is_needed && is_true))?;
                self.expect(Punct::Colon, ":")?;
                let otherwise = self.nested(|parser| parser.binary(precedence, is_needed && !is_true))?;
                let bits = if is_true { then.bits } else { otherwise.bits };
                Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned }
            } else {
                let is_settled = matches!((operator, is_true), (Punct::AmpAmp, false) | (Punct::PipePipe, true));
                let right = self.binary(precedence + 1, is_needed && !is_settled)?;
                if is_needed && right.bits == 0 && matches!(operator, Punct::Slash | Punct::Percent) {
                    return fault(span, "division by zero in a preprocessor expression");
                }
                apply(operator, left, right)
            };
        }
        Ok(left)
    }

    fn unary(&mut self, is_needed: bool) -> Result<Value> {
        let Some(&token) = self.tokens.split_off_first() else {
            return fault(self.end, "expected a value in the preprocessor expression");
        };
        let text = self.symbols.text(token.symbol);
        match token.kind {
            TokenKind::Identifier if self.tokens.first().is_some_and(|next| next.is_punct(Punct::LParen)) => {
                fault(token.span, format!("function-like macro '{text}' is not defined"))
            }
            TokenKind::Identifier => Ok(Value::signed(text == "true")),
            TokenKind::Number => integer(text).or_else(|reason| fault(token.span, reason)),
            TokenKind::Character => character(text).or_else(|reason| fault(token.span, reason)),
            TokenKind::Punct(Punct::LParen) => {
                let value = self.binary(0, is_needed)?;
                self.expect(Punct::RParen, ")").map(|()| value)
            }
            TokenKind::Punct(operator @ (Punct::Plus | Punct::Minus | Punct::Tilde | Punct::Bang)) => {
                let value = self.nested(|parser| parser.unary(is_needed))?;
                Ok(match operator {
                    Punct::Minus => Value { bits: value.bits.wrapping_neg(), ..value },
                    Punct::Tilde => Value { bits: !value.bits, ..value },
                    Punct::Bang => Value::signed(value.bits == 0),
                    _ => value,
                })
            }
            _ => fault(token.span, "invalid token at the start of a preprocessor expression"),
        }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        if self.depth > limits::NESTING {
            return fault(self.here(), format!("the expression is nested more than {} deep", limits::NESTING));
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    fn expect(&mut self, punct: Punct, spelling: &str) -> Result<()> {
        let span = self.here();
        match self.tokens.split_off_first() {
            Some(token) if token.is_punct(punct) => Ok(()),
            _ => fault(span, format!("expected '{spelling}' in the preprocessor expression")),
        }
    }

    fn here(&self) -> Span {
        self.tokens.first().map_or(self.end, |token| token.span)
    }
}

fn apply(operator: Punct, left: Value, right: Value) -> Value {
    let is_shift = matches!(operator, Punct::Shl | Punct::Shr);
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !is_shift);
    let (a, b) = (left.bits, right.bits);
    let order = if is_unsigned { a.cmp(&b) } else { (a as i128).cmp(&(b as i128)) };
    let bits = match operator {
        Punct::PipePipe => return Value::signed(a != 0 || b != 0),
        Punct::AmpAmp => return Value::signed(a != 0 && b != 0),
        Punct::EqEq => return Value::signed(order.is_eq()),
        Punct::NotEq => return Value::signed(order.is_ne()),
        Punct::Less => return Value::signed(order.is_lt()),
        Punct::Greater => return Value::signed(order.is_gt()),
        Punct::LessEq => return Value::signed(order.is_le()),
        Punct::GreaterEq => return Value::signed(order.is_ge()),
        Punct::Pipe => a | b,
        Punct::Caret => a ^ b,
        Punct::Amp => a & b,
        Punct::Shl => a.unbounded_shl(b.min(128) as u32),
        Punct::Shr if is_unsigned => a >> b.min(127),
        Punct::Shr => (a as i128 >> b.min(127)) as u128,
        Punct::Plus => a.wrapping_add(b),
        Punct::Minus => a.wrapping_sub(b),
        Punct::Star => a.wrapping_mul(b),
        Punct::Slash | Punct::Percent if b == 0 => 0,
        Punct::Slash if is_unsigned => a / b,
        Punct::Percent if is_unsigned => a % b,
        Punct::Slash => (a as i128).wrapping_div(b as i128) as u128,
        Punct::Percent => (a as i128).wrapping_rem(b as i128) as u128,
        _ => return right,
    };
    Value { bits, is_unsigned }
}

fn integer(text: &str) -> std::result::Result<Value, &'static str> {
    let (number, suffix) = text.split_at(text.trim_end_matches(['u', 'U', 'l', 'L']).len());
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&number[2..], 16),
        [b'0', b'b' | b'B', ..] => (&number[2..], 2),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    let suffix = suffix.to_ascii_lowercase();
    match u128::from_str_radix(digits, radix) {
        Ok(bits) if ["", "u", "l", "ul", "lu", "ll", "ull", "llu"].contains(&&*suffix) => {
            Ok(Value { bits, is_unsigned: suffix.contains('u') || i128::try_from(bits).is_err() })
        }
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Err("integer constant is too large"),
        _ => Err("a number in a preprocessor expression must be an integer constant"),
    }
}

fn character(text: &str) -> std::result::Result<Value, &'static str> {
    let quoted = text.trim_start_matches('L');
    let (body, mut bytes, mut wide) = (&quoted[1..quoted.len() - 1], Vec::new(), Vec::new());
    if quoted != text {
        unescape_wide(body, &mut wide)?;
        return wide.first().map(|&unit| Value::signed(unit as i32)).ok_or("empty character constant");
    }
    unescape(body, &mut bytes)?;
    match bytes[..] {
        [] => Err("empty character constant"),
        [byte] => Ok(Value::signed(byte as i8)),
        _ => Ok(Value::signed(bytes.iter().fold(0, |value, &byte| (value << 8) | i32::from(byte)))),
    }
}
