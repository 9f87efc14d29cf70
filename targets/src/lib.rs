//! The processors that code is made for, as data. Nothing here asks what the host is.

#![forbid(unsafe_code)]

pub mod aarch64;
mod cache;
mod costs;
mod set;
pub mod x86;

pub use cache::Cache;
pub use costs::Costs;
pub use set::{Member, Set};

/// Costs are for registers of up to this size.
const SHORT_REGISTER_BYTES: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub architecture: Architecture,
    pub backend: Backend,
    /// What the back end may encode on x86-64. Every other part asks for [`Operation`]s.
    pub features: Set<x86::Feature>,
    /// Whose costs these are. It matters only with 512-bit vectors.
    pub family: x86::Family,
    /// The size of the widest vector that is used.
    pub vector_bytes: u32,
    pub vector_registers: u32,
    pub masks: Masks,
    pub operations: Set<Operation>,
    pub costs: &'static Costs,
    /// The first level, for data.
    pub cache: Cache,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86,
    /// With whether it has the atomic instructions of Armv8.1.
    Aarch64 {
        has_lse: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cranelift,
    /// Davit's own, for x86-64 with AVX2.
    Wide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masks {
    /// Lanes of all ones or all zeros, which only choose between values.
    Lanes,
    /// The same, and they also guard loads and stores of 32-bit and 64-bit lanes.
    GuardingLanes,
    /// A bit for each lane, in registers of their own. They guard arithmetic, accesses to lanes of any size, gathers
    /// and scatters, and any comparison makes one.
    Registers,
}

impl Masks {
    /// Whether they can guard a load or a store of lanes of this size.
    pub fn guard(self, lane_bytes: u32) -> bool {
        self == Self::Registers || (self == Self::GuardingLanes && lane_bytes >= 4)
    }
}

/// What the back end has for vectors beyond SSE2's operations. The legaliser makes any that is missing from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// To an integer, in each direction.
    Round,
    Fma,
    /// `RoughRecip` and `RoughRsqrt`.
    RoughReciprocal,
    HalfConversion,
    /// Between floats and integers of their size, 64-bit ones included.
    SameSizeConversion,
    /// From unsigned integers too, wherever there is a conversion from signed ones.
    UnsignedConversion,
    /// Of 64-bit lanes.
    LongMultiply,
    /// Minimum, maximum and arithmetic shift of 64-bit lanes.
    LongCompareAndShift,
    /// The high half of a product of 16-bit lanes.
    ShortMultiplyHigh,
    /// Signed 32-bit lanes to a 64-bit product.
    SignedWideningMultiply,
    /// Of 16-bit and 32-bit lanes.
    UnsignedMinimum,
    /// With a count for each 32-bit or 64-bit lane.
    ShiftByLane,
    Rotate,
    /// Any bitwise function of three values.
    TernaryLogic,
    /// A choice by each lane's sign bit.
    BlendBySign,
    /// Any order of the bytes in a 16-byte block.
    ByteShuffle,
    /// Blends and permutations of 32-bit words.
    WordShuffle,
    /// Of an integer of any size into a lane.
    InsertLane,
    /// A load that fills every lane.
    BroadcastLoad,
    Prefetch,
    /// Any order of the lanes of two registers, if they have 16 bits or more. Also truncation and compression.
    PairPermute,
    /// The same for bytes.
    BytePermute,
    /// Between floats and integers of either size.
    AnyConversion,
    /// With a count for each 16-bit lane.
    ShortShiftByLane,
    /// Of 64-bit lanes.
    LongAbs,
    /// Of 32-bit and 64-bit lanes.
    LeadingZeros,
    Popcount,
    /// Adds four products of an unsigned and a signed byte to each 32-bit lane.
    DotProduct,
    /// A gather that beats a load for each lane.
    FastGather,
    /// A scatter that beats a store for each lane, even where all are active.
    FastScatter,
    /// A load cannot fault if a byte of its page may be read. Arm can tag every 16 bytes.
    LoadWithinPage,
}

impl Member for Operation {
    fn index(self) -> u32 {
        self as u32
    }
}

/// The names that [`Target::named`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    let x86 = x86::LEVELS.map(|it| it.0).into_iter().chain(x86::PROCESSORS.map(|it| it.0));
    x86.chain(aarch64::LEVELS.map(|it| it.0))
}

impl Target {
    pub fn named(name: &str) -> Option<Self> {
        x86::level(name).or_else(|| aarch64::LEVELS.iter().find(|it| it.0 == name).map(|it| aarch64::target(it.1)))
    }

    pub fn has(self, operation: Operation) -> bool {
        self.operations.contains(operation)
    }

    pub fn has_fma(self) -> bool {
        self.has(Operation::Fma)
    }

    /// The same processor with vectors of half the size, if those may be the faster.
    pub fn halved(self) -> Option<Self> {
        (self.vector_bytes > SHORT_REGISTER_BYTES).then_some(Self { vector_bytes: SHORT_REGISTER_BYTES, ..self })
    }

    /// How many times its cost an operation has, on a value of this size.
    pub fn work(self, bytes: u32) -> f32 {
        let is_long = bytes.min(self.vector_bytes) > SHORT_REGISTER_BYTES;
        bytes.div_ceil(self.vector_bytes).max(1) as f32 * if is_long { self.costs.long_register } else { 1.0 }
    }

    /// Tells apart targets whose code differs. All else follows from these.
    pub fn identity(self) -> impl std::fmt::Debug {
        (self.architecture, self.backend, self.features, self.family, self.vector_bytes)
    }
}
