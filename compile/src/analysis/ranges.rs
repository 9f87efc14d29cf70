//! The numbers that each integer can be, and how many of its low bits anything looks at.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Cast, Function, Op, Scalar, Unary, Value};

/// The least and the greatest, read as signed. It holds for every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(pub i64, pub i64);

impl Range {
    fn of_type(scalar: Scalar) -> Self {
        let greatest = (scalar.sign_bit() - 1) as i64;
        Self(!greatest, greatest)
    }

    pub fn fits_unsigned(self, scalar: Scalar) -> bool {
        self.0 >= 0 && self.1 as u64 <= scalar.ones()
    }

    pub fn fits_signed(self, scalar: Scalar) -> bool {
        self.union(Self::of_type(scalar)) == Self::of_type(scalar)
    }

    fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

/// Ranges of integers of up to 32 bits. A block's parameter may be anything.
pub struct Ranges(SecondaryMap<Value, Option<Range>>);

impl Ranges {
    pub fn new(function: &Function) -> Self {
        let mut ranges = Self(SecondaryMap::new());
        for block in function.reverse_postorder() {
            for &inst in &function[block].insts {
                let scalar = function.ty(inst).scalar;
                if scalar.is_int() && scalar.bits() <= 32 {
                    ranges.0[inst] = ranges.derive(function, inst).filter(|range| range.fits_signed(scalar));
                }
            }
        }
        ranges
    }

    pub fn of(&self, function: &Function, value: Value) -> Range {
        let scalar = function.ty(value).scalar;
        match function.as_constant(value) {
            Some(bits) => Range(scalar.signed(bits), scalar.signed(bits)),
            None => self.0[value].unwrap_or(Range::of_type(scalar)),
        }
    }

    /// The range that the result would have if it did not wrap.
    fn derive(&self, function: &Function, value: Value) -> Option<Range> {
        let inst = &function[value];
        let of = |arg: usize| self.of(function, inst.args[arg]);
        let from = function.ty(*inst.args.first()?).scalar;
        let op = match inst.op {
            Op::Cast(Cast::ZExt) if from == Scalar::Bool || of(0).0 < 0 => return Some(Range(0, from.ones() as i64)),
            Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) | Op::Splat => return Some(of(0)),
            Op::Select => return Some(of(1).union(of(2))),
            Op::Unary(Unary::Abs) => return Some(Range(0, of(0).1.max(-of(0).0))),
            Op::Binary(op) => op.wrapping(),
            _ => return None,
        };
        let (x, y) = (of(0), of(1));
        let count = function.as_constant(inst.args[1]).map(|count| count % u64::from(from.bits()));
        let is_natural = x.0 >= 0 && y.0 >= 0;
        Some(match op {
            Binary::Add => Range(x.0 + y.0, x.1 + y.1),
            Binary::Sub => Range(x.0 - y.1, x.1 - y.0),
            Binary::Mul => {
                let corners = [x.0 * y.0, x.0 * y.1, x.1 * y.0, x.1 * y.1];
                Range(*corners.iter().min()?, *corners.iter().max()?)
            }
            Binary::Shl => Range(x.0 << count?, x.1 << count?),
            Binary::AShr => Range(x.0 >> count?, x.1 >> count?),
            Binary::LShr if x.0 >= 0 => Range(x.0 >> count?, x.1 >> count?),
            Binary::LShr => Range(0, (from.ones() >> count?) as i64),
            Binary::And => Range(0, [x, y].iter().filter(|it| it.0 >= 0).map(|it| it.1).min()?),
            Binary::Or | Binary::Xor if is_natural => Range(0, (1 << (64 - (x.1 | y.1).leading_zeros())) - 1),
            Binary::SMin => Range(x.0.min(y.0), x.1.min(y.1)),
            Binary::SMax => Range(x.0.max(y.0), x.1.max(y.1)),
            Binary::UMin => Range(0, [x, y].iter().filter(|it| it.0 >= 0).map(|it| it.1).min()?),
            Binary::UMax if is_natural => x.union(y),
            Binary::SDiv | Binary::UDiv if is_natural => Range(0, x.1 / y.0.max(1)),
            Binary::SRem | Binary::URem if is_natural => Range(0, x.1.min(y.1)),
            _ => return None,
        })
    }
}

/// For each integer, how many low bits can affect anything.
pub fn demanded_bits(function: &Function) -> SecondaryMap<Value, u32> {
    let mut demanded = SecondaryMap::<Value, u32>::new();
    function.blocks.values().flat_map(|block| block.terminator.uses()).for_each(|used| demanded[used] = u64::BITS);
    for block in function.reverse_postorder().into_iter().rev() {
        for &value in function[block].insts.iter().rev() {
            let inst = &function[value];
            let own = demanded[value].min(inst.ty.scalar.bits());
            let constant = || function.as_constant(inst.args[1]);
            let count = || constant().map(|count| count as u32 % inst.ty.scalar.bits());
            let needed = match inst.op {
                Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt) | Op::Select => Some(own),
                Op::Binary(op) => match op.wrapping() {
                    Binary::And => Some(own.min(constant().map_or(own, |mask| u64::BITS - mask.leading_zeros()))),
                    Binary::Add | Binary::Sub | Binary::Mul | Binary::Or | Binary::Xor => Some(own),
                    Binary::Shl => count().map(|_| own),
                    Binary::LShr | Binary::AShr => count().map(|count| own + count),
                    _ => None,
                },
                _ => None,
            };
            inst.args.iter().for_each(|&arg| demanded[arg] = demanded[arg].max(needed.unwrap_or(u64::BITS)));
        }
    }
    demanded
}
