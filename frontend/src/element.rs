//! The arithmetic types of C, each of which may be a scalar or the element of a vector.

use davit_ir::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Bool,
    Char,
    /// `signed char`, which differs from `char` in name only. A vector of it is one of `char`.
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    /// `ptrdiff_t` too.
    Long,
    /// `size_t` too.
    ULong,
    /// 128 bits, which in the IR are two lanes of [`Self::scalar`]. There are no vectors of these two.
    LongLong,
    ULongLong,
    /// Its bits, in the IR.
    Half,
    Float,
    Double,
    /// IEEE 754's binary128, held as a `long long` is, and computed with by [`crate::quad`].
    LongDouble,
}

impl Element {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Bool,
            Self::Char | Self::SChar | Self::UChar => Scalar::I8,
            Self::Short | Self::UShort | Self::Half => Scalar::I16,
            Self::Int | Self::UInt => Scalar::I32,
            Self::Long | Self::ULong | Self::LongLong | Self::ULongLong | Self::LongDouble => Scalar::I64,
            Self::Float => Scalar::F32,
            Self::Double => Scalar::F64,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::SChar | Self::Short | Self::Int | Self::Long | Self::LongLong)
    }

    /// Whether it has 128 bits.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::LongLong | Self::ULongLong | Self::LongDouble)
    }

    /// `char` for `signed char`. Any other type stays itself.
    pub fn plain(self) -> Self {
        if self == Self::SChar { Self::Char } else { self }
    }

    pub fn bytes(self) -> u64 {
        if self.is_wide() { 16 } else { self.scalar().bytes().max(1).into() }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double | Self::LongDouble)
    }

    /// The integer promotions.
    pub fn promoted(self) -> Self {
        if self.rank() < Self::Int.rank() { Self::Int } else { self }
    }

    /// Of two promoted operands, the usual arithmetic conversions choose the greater.
    pub fn rank(self) -> u8 {
        self.plain() as u8
    }

    /// The unsigned form of a signed integer. Any other type stays itself.
    pub fn without_sign(self) -> Self {
        match self {
            Self::Char | Self::SChar => Self::UChar,
            Self::Short => Self::UShort,
            Self::Int => Self::UInt,
            Self::Long => Self::ULong,
            Self::LongLong => Self::ULongLong,
            other => other,
        }
    }

    /// The signed integer of the same size, which comparing vectors gives.
    pub fn mask(self) -> Self {
        Self::signed_of(self.bytes())
    }

    /// The signed integer of 1, 2, 4, 8 or 16 bytes.
    pub fn signed_of(bytes: u64) -> Self {
        [Self::Char, Self::Short, Self::Int, Self::Long, Self::LongLong][bytes.ilog2() as usize]
    }

    /// The number that the bits of an integer of one word stand for.
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed() { self.scalar().signed(bits).into() } else { bits.into() }
    }

    pub fn holds(self, value: i128) -> bool {
        if self.is_wide() {
            return self.is_signed() || value >= 0;
        }
        self.value(value as u64 & self.scalar().ones()) == value
    }
}
