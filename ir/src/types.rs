//! The types of values.

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A 64-bit address, in any address space.
    Ptr,
}

impl Scalar {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    /// The size in memory, which `Bool` does not have.
    pub const fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// The lane with every bit set.
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Reads a lane's bits as a signed integer.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub const fn int_of_bytes(bytes: u32) -> Option<Self> {
        match bytes {
            1 => Some(Self::I8),
            2 => Some(Self::I16),
            4 => Some(Self::I32),
            8 => Some(Self::I64),
            _ => None,
        }
    }

    /// The integer of the same width. `Bool` stays itself.
    pub const fn as_int(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 | Self::Ptr => Self::I64,
            other => other,
        }
    }
}

/// A scalar (one lane), a vector (more), or nothing (none).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u16,
}

impl Type {
    pub const VOID: Self = Self::new(Scalar::Bool, 0);
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I8: Self = Self::new(Scalar::I8, 1);
    pub const I16: Self = Self::new(Scalar::I16, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    pub const PTR: Self = Self::new(Scalar::Ptr, 1);

    pub const fn new(scalar: Scalar, lanes: u16) -> Self {
        Self { scalar, lanes }
    }

    pub const fn is_void(self) -> bool {
        self.lanes == 0
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes as u32
    }

    /// The type of one lane.
    pub const fn lane(self) -> Self {
        self.with_lanes(1)
    }

    pub const fn with_lanes(self, lanes: u16) -> Self {
        Self::new(self.scalar, lanes)
    }

    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }

    pub const fn as_int(self) -> Self {
        self.with_scalar(self.scalar.as_int())
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::new(scalar, 1)
    }
}
