//! What each lane-by-lane operation computes. A lane is its bits, zero-extended to 64.

use half::f16;

use crate::{Atomic, Binary, Cast, Compare, Op, Scalar, Unary};

/// Evaluates `$body` with the named lanes read as `f32` or as `f64`.
macro_rules! as_floats {
    ($ty:expr, |$($lane:ident),+| $body:expr) => {
        if $ty == Scalar::F32 {
            $(let $lane = f32::from_bits($lane as u32);)+
            $body.bits()
        } else {
            $(let $lane = f64::from_bits($lane);)+
            $body.bits()
        }
    };
}

trait Bits {
    fn bits(self) -> u64;
}

impl Bits for f32 {
    fn bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl Bits for f64 {
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

impl Bits for bool {
    fn bits(self) -> u64 {
        self.into()
    }
}

/// One lane of `op`, whose first operand has lanes of type `from`; `None` if it does not work lane by lane.
/// `MulAdd` and the rough operations have no single answer, so they are among those.
/// A `Bits` cast must keep the number of lanes.
pub fn lane(op: Op, from: Scalar, to: Scalar, args: &[u64]) -> Option<u64> {
    Some(match (op, args) {
        (Op::Unary(Unary::RoughRecip | Unary::RoughRsqrt), _) => return None,
        (Op::Unary(op), &[x]) => unary(op, to, x),
        (Op::Binary(op), &[x, y]) => binary(op, to, x, y),
        // The standard library asks the C library, and MinGW's rounds twice.
        (Op::Fma, &[x, y, z]) if to == Scalar::F32 => {
            libm::fmaf(f32::from_bits(x as u32), f32::from_bits(y as u32), f32::from_bits(z as u32)).bits()
        }
        (Op::Fma, &[x, y, z]) => libm::fma(f64::from_bits(x), f64::from_bits(y), f64::from_bits(z)).bits(),
        (Op::Compare(op), &[x, y]) => compare(op, from, x, y).into(),
        (Op::Select, &[condition, x, y]) => [y, x][usize::from(condition != 0)],
        (Op::Cast(op), &[x]) => cast(op, from, to, x),
        (Op::PtrAdd, &[pointer, bytes]) => pointer.wrapping_add(bytes),
        _ => return None,
    })
}

/// As [`lane`], in a kernel that flushes denormals, as x86 does with FTZ: arithmetic takes its operands as they are,
/// and gives a zero of the same sign for a tiny result. A `half` may be denormal.
pub fn flushing_lane(op: Op, from: Scalar, to: Scalar, args: &[u64]) -> Option<u64> {
    let result = lane(op, from, to, args)?;
    Some(if is_arithmetic(op) && is_tiny(op, from, to, args, result) { result & to.sign_bit() } else { result })
}

/// As [`lane`], where running the operation gives these bits whether or not denormals are flushed.
pub fn certain_lane(op: Op, from: Scalar, to: Scalar, args: &[u64]) -> Option<u64> {
    lane(op, from, to, args).filter(|&bits| !to.is_float() || flushing_lane(op, from, to, args) == Some(bits))
}

/// Whether the operation's result is never a signalling NaN, nor a denormal where those are flushed.
pub fn is_arithmetic(op: Op) -> bool {
    use Binary::*;
    matches!(
        op,
        Op::Binary(FAdd | FSub | FMul | FDiv) | Op::Fma | Op::Unary(Unary::Sqrt) | Op::Cast(Cast::FloatToFloat)
    )
}

/// An `f32` or `f64` lane, with a zero of the same sign in place of a denormal.
pub fn flush(ty: Scalar, bits: u64) -> u64 {
    if bits & !ty.sign_bit() < least_normal(ty) { bits & ty.sign_bit() } else { bits }
}

fn least_normal(ty: Scalar) -> u64 {
    if ty == Scalar::F32 { f32::MIN_POSITIVE.bits() } else { f64::MIN_POSITIVE.bits() }
}

/// Whether a result is below the normal numbers when rounded with an unbounded exponent. One that the denormals' coarser
/// spacing rounded up to the least normal number may be, so that one is worked out again at twice the size.
fn is_tiny(op: Op, from: Scalar, to: Scalar, operands: &[u64], result: u64) -> bool {
    let size = |bits: u64| bits & !to.sign_bit();
    if size(result) != least_normal(to) {
        return size(result) < least_normal(to);
    }
    let twice = |bits| binary(Binary::FAdd, from, bits, bits);
    let by_size = |x, y| if size(x) < size(y) { (x, y) } else { (y, x) };
    let doubled = match (op, operands) {
        (Op::Binary(Binary::FMul), &[x, y]) => {
            let (smaller, larger) = by_size(x, y);
            lane(op, from, to, &[twice(smaller), larger])
        }
        (Op::Fma, &[x, y, z]) => {
            let (smaller, larger) = by_size(x, y);
            lane(op, from, to, &[twice(smaller), larger, twice(z)])
        }
        (Op::Binary(Binary::FDiv), &[x, y]) => lane(op, from, to, &[twice(x), y]),
        (Op::Cast(_), &[x]) => lane(op, from, to, &[twice(x)]),
        // Nothing else rounds a result this small.
        _ => None,
    };
    doubled.is_some_and(|doubled| size(doubled) < 2 * least_normal(to))
}

pub fn unary(op: Unary, ty: Scalar, x: u64) -> u64 {
    match op {
        Unary::Abs => ty.signed(x).unsigned_abs(),
        Unary::Clz => (x.leading_zeros() - (64 - ty.bits())).into(),
        Unary::Ctz => x.trailing_zeros().min(ty.bits()).into(),
        Unary::Popcount => x.count_ones().into(),
        Unary::FNeg => x ^ ty.sign_bit(),
        Unary::FAbs => x & !ty.sign_bit(),
        Unary::Sqrt => as_floats!(ty, |x| x.sqrt()),
        Unary::RoughRecip => as_floats!(ty, |x| x.recip()),
        Unary::RoughRsqrt => as_floats!(ty, |x| x.sqrt().recip()),
        Unary::Floor => as_floats!(ty, |x| x.floor()),
        Unary::Ceil => as_floats!(ty, |x| x.ceil()),
        Unary::RoundToZero => as_floats!(ty, |x| x.trunc()),
        Unary::RoundToEven => as_floats!(ty, |x| x.round_ties_even()),
    }
}

pub fn binary(op: Binary, ty: Scalar, x: u64, y: u64) -> u64 {
    let (signed_x, signed_y) = (ty.signed(x), ty.signed(y));
    let count = y as u32 & (ty.bits() - 1);
    let result = match op {
        Binary::Add | Binary::AddNsw => x.wrapping_add(y),
        Binary::Sub | Binary::SubNsw => x.wrapping_sub(y),
        Binary::Mul | Binary::MulNsw => x.wrapping_mul(y),
        Binary::SMulHi => ((i128::from(signed_x) * i128::from(signed_y)) >> ty.bits()) as u64,
        Binary::UMulHi => ((u128::from(x) * u128::from(y)) >> ty.bits()) as u64,
        Binary::SDiv | Binary::UDiv if y == 0 => x,
        Binary::SRem | Binary::URem if y == 0 => 0,
        Binary::SDiv => signed_x.wrapping_div(signed_y) as u64,
        Binary::UDiv => x / y,
        Binary::SRem => signed_x.wrapping_rem(signed_y) as u64,
        Binary::URem => x % y,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x << count,
        Binary::LShr => x >> count,
        Binary::AShr => (signed_x >> count) as u64,
        Binary::Rotl => x << count | x.unbounded_shr(ty.bits() - count),
        Binary::SMin => signed_x.min(signed_y) as u64,
        Binary::SMax => signed_x.max(signed_y) as u64,
        Binary::UMin => x.min(y),
        Binary::UMax => x.max(y),
        Binary::FAdd => as_floats!(ty, |x, y| (x + y)),
        Binary::FSub => as_floats!(ty, |x, y| (x - y)),
        Binary::FMul => as_floats!(ty, |x, y| (x * y)),
        Binary::FDiv => as_floats!(ty, |x, y| (x / y)),
        Binary::FMin => [y, x][usize::from(compare(Compare::FLt, ty, x, y))],
        Binary::FMax => [y, x][usize::from(compare(Compare::FLt, ty, y, x))],
    };
    result & ty.ones()
}

pub fn compare(op: Compare, ty: Scalar, x: u64, y: u64) -> bool {
    match op {
        Compare::Eq => x == y,
        Compare::Ne => x != y,
        Compare::SLt => ty.signed(x) < ty.signed(y),
        Compare::SLe => ty.signed(x) <= ty.signed(y),
        Compare::ULt => x < y,
        Compare::ULe => x <= y,
        Compare::FEq => 1 == as_floats!(ty, |x, y| (x == y)),
        Compare::FNe => 1 == as_floats!(ty, |x, y| (x != y)),
        Compare::FLt => 1 == as_floats!(ty, |x, y| (x < y)),
        Compare::FLe => 1 == as_floats!(ty, |x, y| (x <= y)),
    }
}

pub fn cast(op: Cast, from: Scalar, to: Scalar, x: u64) -> u64 {
    let single = to == Scalar::F32;
    let result = match op {
        Cast::Trunc | Cast::ZExt | Cast::Bits => x,
        Cast::SExt => from.signed(x) as u64,
        Cast::FloatToSInt => {
            let (whole, limit) = (to_f64(from, x).trunc(), to.sign_bit() as f64);
            if (-limit..limit).contains(&whole) { whole as i64 as u64 } else { to.sign_bit() }
        }
        Cast::SIntToFloat if single => (from.signed(x) as f32).bits(),
        Cast::SIntToFloat => (from.signed(x) as f64).bits(),
        Cast::UIntToFloat if single => (x as f32).bits(),
        Cast::UIntToFloat => (x as f64).bits(),
        Cast::FloatToFloat => from_f64(to, to_f64(from, x)),
        Cast::HalfToFloat => f16::from_bits(x as u16).to_f32().bits(),
        Cast::FloatToHalf => f16::from_f32(f32::from_bits(x as u32)).to_bits().into(),
    };
    result & to.ones()
}

impl Atomic {
    /// The operation that gives the new value from the old one and the operand, except for the two exchanges.
    pub fn binary(self) -> Option<Binary> {
        Some(match self {
            Self::Add => Binary::Add,
            Self::Sub => Binary::Sub,
            Self::And => Binary::And,
            Self::Or => Binary::Or,
            Self::Xor => Binary::Xor,
            Self::SMin => Binary::SMin,
            Self::SMax => Binary::SMax,
            Self::UMin => Binary::UMin,
            Self::UMax => Binary::UMax,
            Self::Exchange | Self::CompareExchange => return None,
        })
    }
}

/// The number in an `f32` or `f64` lane.
pub fn to_f64(ty: Scalar, bits: u64) -> f64 {
    if ty == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The nearest `f32` or `f64` lane.
pub fn from_f64(ty: Scalar, number: f64) -> u64 {
    if ty == Scalar::F32 { (number as f32).bits() } else { number.bits() }
}
