//! Bit counts and permutations, checked arithmetic, and alignment.

use davit_ir::{Binary, Compare, Unary};

use super::{Call, bits, unsigned};
use crate::sema::tree::{Kind, Node, Operation};
use crate::sema::types::{Element, Type};
use crate::sema::{Checked, Checker};

#[derive(Clone, Copy)]
pub enum Form {
    Abs(Element),
    /// With no element, it takes any unsigned integer, and perhaps the result for zero.
    Count(Count, Option<Element>),
    ByteSwap(Element),
    BitReverse(Element),
    Rotate {
        element: Element,
        is_left: bool,
    },
    /// With no element, it takes any three integers.
    Overflow(Binary, Option<Element>),
    Carry(Binary, Element),
    Align(Alignment),
}

#[derive(Clone, Copy)]
pub enum Count {
    Plain(Unary),
    Parity,
    FirstSet,
    RedundantSignBits,
}

#[derive(Clone, Copy)]
pub enum Alignment {
    Up,
    Down,
    Test,
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        let sized = |stem: &str| {
            Some(match name.strip_prefix(stem)? {
                "8" if stem != "bswap" => Element::UChar,
                "16" => Element::UShort,
                "32" => Element::UInt,
                "64" => Element::ULong,
                _ => return None,
            })
        };
        let carry = |stem: &str| match name.strip_prefix(stem)? {
            "b" => Some(Element::UChar),
            "s" => Some(Element::UShort),
            suffix => by_suffix(suffix, false),
        };
        Some(match name {
            "align_up" => Self::Align(Alignment::Up),
            "align_down" => Self::Align(Alignment::Down),
            "is_aligned" => Self::Align(Alignment::Test),
            _ if let Some(prefix) = name.strip_suffix("abs") => Self::Abs(by_suffix(prefix, true)?),
            _ if let Some(stem) = name.strip_suffix("_overflow") => return Self::overflow(stem),
            _ if let Some(element) = sized("bswap") => Self::ByteSwap(element),
            _ if let Some(element) = sized("bitreverse") => Self::BitReverse(element),
            _ if let Some(element) = sized("rotateleft") => Self::Rotate { element, is_left: true },
            _ if let Some(element) = sized("rotateright") => Self::Rotate { element, is_left: false },
            _ if let Some(element) = carry("addc") => Self::Carry(Binary::Add, element),
            _ if let Some(element) = carry("subc") => Self::Carry(Binary::Sub, element),
            _ => return Self::count(name),
        })
    }

    /// `add`, or `sadd`, `uaddl` and their like.
    fn overflow(stem: &str) -> Option<Self> {
        let op = |name| match name {
            "add" => Some(Binary::Add),
            "sub" => Some(Binary::Sub),
            "mul" => Some(Binary::Mul),
            _ => None,
        };
        if let Some(op) = op(stem) {
            return Some(Self::Overflow(op, None));
        }
        let (name, suffix) = stem.strip_prefix(['s', 'u'])?.split_at_checked(3)?;
        Some(Self::Overflow(op(name)?, Some(by_suffix(suffix, stem.starts_with('s'))?)))
    }

    fn count(name: &str) -> Option<Self> {
        let stem = name.trim_end_matches(['l', 'g']);
        let count = match stem {
            "clz" | "clzs" => Count::Plain(Unary::Clz),
            "ctz" | "ctzs" => Count::Plain(Unary::Ctz),
            "popcount" => Count::Plain(Unary::Popcount),
            "parity" => Count::Parity,
            "ffs" => Count::FirstSet,
            "clrsb" => Count::RedundantSignBits,
            _ => return None,
        };
        let element = match (stem, &name[stem.len()..]) {
            ("clzs" | "ctzs", suffix) => Some(suffix.is_empty().then_some(Element::UShort)?),
            ("clz" | "ctz" | "popcount", "g") => None,
            (_, suffix) => Some(by_suffix(suffix, matches!(stem, "ffs" | "clrsb"))?),
        };
        Some(Self::Count(count, element))
    }
}

fn by_suffix(suffix: &str, is_signed: bool) -> Option<Element> {
    let pair = match suffix {
        "" => [Element::UInt, Element::Int],
        "l" => [Element::ULong, Element::Long],
        "ll" => [Element::ULongLong, Element::LongLong],
        _ => return None,
    };
    Some(pair[usize::from(is_signed)])
}

impl<'t> Checker<'t> {
    pub(super) fn integer_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        match form {
            Form::Abs(element) => self.scalars(call, element).map(|[x]| self.node(x.ty, Kind::Unary(Unary::Abs, x))),
            Form::Count(count, Some(element)) => self.scalars(call, element).and_then(|[x]| self.count(call, count, x)),
            Form::Count(count, None) => self.generic_count(call, count),
            Form::ByteSwap(element) => self.scalars(call, element).map(|[value]| self.byte_swap(value)),
            Form::BitReverse(element) => self.scalars(call, element).and_then(|[value]| self.bit_reverse(call, value)),
            Form::Rotate { element, is_left } => {
                let [value, count] = self.scalars(call, element)?;
                let count = if is_left { count } else { self.plain(Binary::Sub, self.constant(count.ty, 0), count) };
                Ok(self.plain(Binary::Rotl, value, count))
            }
            Form::Overflow(op, element) => self.overflow(call, op, element),
            Form::Carry(op, element) => self.carry(call, op, element),
            Form::Align(alignment) => self.align(call, alignment),
        }
    }

    fn count(&mut self, call: &mut Call<'_, 't>, count: Count, x: Node<'t>) -> Checked<Node<'t>> {
        let counted = |this: &Self, op, x: Node<'t>| this.converted(this.node(x.ty, Kind::Unary(op, x)), Type::INT);
        Ok(match count {
            Count::Plain(op) => counted(self, op, x),
            Count::Parity => self.with_constant(Binary::And, counted(self, Unary::Popcount, x), 1),
            Count::FirstSet => {
                let x = self.kept(call, x)?;
                let place = self.with_constant(Binary::Add, counted(self, Unary::Ctz, x), 1);
                self.either(self.test_constant(Compare::Ne, x, 0), place, self.constant(Type::INT, 0))
            }
            Count::RedundantSignBits => {
                let x = self.kept(call, x)?;
                let positive = self.plain(Binary::Xor, x, self.sign_word(x));
                self.with_constant(Binary::Sub, counted(self, Unary::Clz, positive), 1)
            }
        })
    }

    fn generic_count(&mut self, call: &mut Call<'_, 't>, count: Count) -> Checked<Node<'t>> {
        let has_fallback = call.arguments.len() > 1 && !matches!(count, Count::Plain(Unary::Popcount));
        self.require_count(call, 1 + usize::from(has_fallback))?;
        let args = self.arguments(call.arguments)?;
        if !args[0].ty.is_integer() || args[0].ty.is_signed() || args[0].ty == Type::BOOL {
            return self.unfit(call, "an unsigned integer", args[0].ty);
        }
        let x = self.kept(call, args[0])?;
        let counted = self.count(call, count, x)?;
        let Some(fallback) = args.get(1) else { return Ok(counted) };
        let fallback = self.assigned(fallback, Type::INT, call.span).and_then(|fallback| self.kept(call, fallback))?;
        Ok(self.either(self.test_constant(Compare::Ne, x, 0), counted, fallback))
    }

    /// Every bit is the top one.
    fn sign_word(&self, x: Node<'t>) -> Node<'t> {
        self.with_constant(Binary::AShr, x, bits(x.ty) - 1)
    }

    fn byte_swap(&self, value: Node<'t>) -> Node<'t> {
        let count = value.ty.bytes() as u8;
        let ty = Type::Number(Element::UChar, count);
        let picks = self.arena.alloc_slice_fill_iter((0..count).rev());
        let reversed = self.node(ty, Kind::Swizzle(self.node(ty, Kind::Reinterpret(value)), picks));
        self.node(value.ty, Kind::Reinterpret(reversed))
    }

    /// Swaps neighbouring bits, then pairs of them, and so on.
    pub(super) fn bit_reverse(&mut self, call: &mut Call<'_, 't>, value: Node<'t>) -> Checked<Node<'t>> {
        (0..bits(value.ty).ilog2()).map(|step| 1 << step).try_fold(value, |value, width: u64| {
            let (x, mask) = (self.kept(call, value)?, u64::MAX / ((1 << width) + 1));
            let raised = self.with_constant(Binary::Shl, self.with_constant(Binary::And, x, mask), width);
            let lowered = self.with_constant(Binary::And, self.with_constant(Binary::LShr, x, width), mask);
            Ok(self.plain(Binary::Or, raised, lowered))
        })
    }

    /// Whether an unsigned sum or difference has left its range.
    fn carried(&self, op: Binary, x: Node<'t>, y: Node<'t>, result: Node<'t>) -> Node<'t> {
        if op == Binary::Add { self.test(Compare::ULt, result, x) } else { self.test(Compare::ULt, x, y) }
    }

    /// The high half of an unsigned product, whose factors may be read several times.
    fn high_product(&self, x: Node<'t>, y: Node<'t>) -> Node<'t> {
        if !x.ty.is_wide() {
            return self.plain(Binary::UMulHi, x, y);
        }
        let low = |value| self.with_constant(Binary::And, value, u64::MAX);
        let high = |value| self.with_constant(Binary::LShr, value, 64);
        let mul_add = |a, b, c| self.plain(Binary::Add, self.plain(Binary::Mul, a, b), c);
        let first = mul_add(high(x), low(y), high(self.plain(Binary::Mul, low(x), low(y))));
        let second = mul_add(low(x), high(y), low(first));
        self.plain(Binary::Add, mul_add(high(x), high(y), high(first)), high(second))
    }

    /// Works out the exact result in two words. It fits if the high one only extends what is stored.
    fn overflow(&mut self, call: &mut Call<'_, 't>, op: Binary, element: Option<Element>) -> Checked<Node<'t>> {
        let [mut x, mut y, pointer] = self.values(call)?;
        let mut place = self.target(call, pointer, true)?;
        if let Some(ty) = element.map(|element| Type::Number(element, 1)) {
            (x, y) = (self.assigned(x, ty, call.span)?, self.assigned(y, ty, call.span)?);
            place.object.ty = ty;
            place.address = self.assigned(pointer, self.pointer_to(place.object), call.span)?;
        }
        let types = [x.ty, y.ty, place.ty()];
        if let Some(&ty) = types.iter().find(|ty| !ty.is_integer()) {
            return self.unfit(call, "integers", ty);
        }
        let word = unsigned(types.into_iter().fold(Type::INT, |a, b| std::cmp::max_by_key(a, b, |ty| ty.bytes())));
        let (x, y) = (self.kept(call, self.converted(x, word))?, self.kept(call, self.converted(y, word))?);
        let low = self.kept(call, self.plain(op, x, y))?;
        let [x_high, y_high, extension] = [(x, types[0]), (y, types[1]), (low, types[2])]
            .map(|(value, ty)| if ty.is_signed() { self.sign_word(value) } else { self.constant(word, 0) });
        let high = match op {
            Binary::Mul => {
                let crossed = self.plain(Binary::Add, self.plain(op, x_high, y), self.plain(op, y_high, x));
                self.plain(Binary::Add, self.high_product(x, y), crossed)
            }
            _ => self.plain(op, self.plain(op, x_high, y_high), self.converted(self.carried(op, x, y, low), word)),
        };
        let wrapped = if place.ty() == Type::BOOL { self.with_constant(Binary::And, low, 1) } else { low };
        let result = self.converted(wrapped, place.ty());
        call.steps.push(self.stored(place, result));
        let is_cut = self.test(Compare::Ne, self.converted(result, word), low);
        Ok(self.plain(Binary::Or, is_cut, self.test(Compare::Ne, high, extension)))
    }

    fn carry(&mut self, call: &mut Call<'_, 't>, op: Binary, element: Element) -> Checked<Node<'t>> {
        let ([x, y, carry, pointer], ty) = (self.values(call)?, Type::Number(element, 1));
        let mut place = self.target(call, pointer, true)?;
        place.object.ty = ty;
        place.address = self.assigned(pointer, self.pointer_to(place.object), call.span)?;
        let mut operand = |value| self.assigned(value, ty, call.span).and_then(|value| self.kept(call, value));
        let (x, y, carry) = (operand(x)?, operand(y)?, operand(carry)?);
        let first = self.kept(call, self.plain(op, x, y))?;
        let second = self.kept(call, self.plain(op, first, carry))?;
        let carried = self.plain(Binary::Or, self.carried(op, x, y, first), self.carried(op, first, carry, second));
        call.steps.push(self.stored(place, self.converted(carried, ty)));
        Ok(second)
    }

    fn align(&mut self, call: &mut Call<'_, 't>, form: Alignment) -> Checked<Node<'t>> {
        let [value, alignment] = self.values(call)?;
        let is_pointer = value.ty.pointee().is_some();
        if !is_pointer && !value.ty.is_integer() || value.ty == Type::BOOL {
            return self.unfit(call, "an integer or a pointer", value.ty);
        } else if !alignment.ty.is_integer() {
            return self.unfit(call, "an integer as its alignment", alignment.ty);
        } else if self.as_integer(alignment).is_some_and(|bytes| bytes < 1 || bytes.count_ones() != 1) {
            return self.fail(call.arguments[1].span(), "the alignment must be a power of two");
        }
        let (ty, value) = (if is_pointer { Type::LONG } else { value.ty }, self.kept(call, value)?);
        let (number, mask) =
            (self.converted(value, ty), self.with_constant(Binary::Sub, self.converted(alignment, ty), 1));
        let negated = |x| self.plain(Binary::Sub, self.constant(ty, 0), x);
        // A pointer is moved, so that it keeps to its object.
        let step = match form {
            Alignment::Test => return Ok(self.test_constant(Compare::Eq, self.plain(Binary::And, number, mask), 0)),
            Alignment::Up => self.plain(Binary::And, negated(number), mask),
            Alignment::Down => negated(self.plain(Binary::And, number, mask)),
        };
        let operation = if is_pointer { Operation::Offset(1) } else { Operation::Plain(Binary::Add) };
        Ok(self.node(value.ty, Kind::Binary(operation, value, step)))
    }
}
