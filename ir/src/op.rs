//! The operations. Each one's comment lists its operands in order.

use crate::{FunctionId, GlobalId, List, Ordering, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A block's parameter.
    Param,
    /// Any bits at all. Each use may see different ones.
    Undef,
    /// These bits, zero-extended, in every lane.
    Const(u64),
    /// One list entry a lane, not all equal.
    ConstLanes(List),

    /// `x`, of the result's type.
    Unary(Unary),
    /// `x, y`, both of the result's type.
    Binary(Binary),
    /// `x, y, z`: `x * y + z`, rounded once.
    Fma,
    /// `x, y, z`: `Fma`, or a multiplication and an addition. One machine always makes the same choice.
    MulAdd,
    /// A `bool`: whether `Fma` is one instruction on this machine. Code generation folds it to a constant.
    HasFma,
    /// `x, y` of one type; the result is a `bool` for each lane.
    Compare(Compare),
    /// `condition, if_true, if_false`. The condition is one `bool`, or one for each lane.
    Select,
    /// `x`.
    Cast(Cast),
    /// `pointer, bytes`, where `bytes` is an `i64` for each lane.
    PtrAdd,
    /// `pointer`: a `bool`, whether it points into this space, which is `Private`, `Local` or `Global`. For a null
    /// pointer, it may be either.
    IsIn(Space),

    /// `scalar`, copied to every lane.
    Splat,
    /// Two or more scalars or vectors of one lane type, end to end.
    Concat,
    /// `vector`: as many lanes as the result has (one or more), from this one on.
    Extract(u16),
    /// `vector, scalar`: the vector with this lane replaced.
    Insert(u16),
    /// `x, y`, vectors of one type. Each list entry picks a lane of the two joined; the result is a vector.
    Shuffle(List),
    /// `vector`, read as rows of this many lanes: its first column, then its second, and so on.
    Transpose(u16),
    /// `bools`: whether any lane is true.
    Any,
    /// `bools`: whether every lane is true.
    All,
    /// `bools`, at most 64: an `i64` whose bit `n` is lane `n`.
    MaskBits,

    /// The address of private memory that lasts until the function returns.
    SlotAddr(Slot),
    GlobalAddr(GlobalId),
    /// `pointer`.
    Load(Access),
    /// `pointer, value`.
    Store(Access),
    /// `to, from`: copies this many bytes, between ranges that are the same or disjoint.
    Copy {
        bytes: u32,
        to: Space,
        from: Space,
    },
    /// `pointer`: clears this many bytes.
    Zero {
        bytes: u32,
        space: Space,
    },
    /// `pointer, operand` (`pointer, expected, new` for `CompareExchange`), on an `i32` or `i64`. The exchanges also
    /// take an `i8` or `i16`. The result is the old value.
    Atomic(Atomic, Space, Ordering),
    /// Orders this work-item's memory accesses as others see them.
    Fence(Ordering),
    /// `pointer`, which may point anywhere: a hint that what is there will soon be read.
    Prefetch,

    /// `pointer, mask`: a `Load` that can fault only in active lanes. The others are undefined.
    MaskedLoad(Access),
    /// `pointer, value, mask`: a `Store` that touches active lanes only.
    MaskedStore(Access),
    /// `base, indices, mask`. For each active lane, loads a record of adjacent elements from `base + index * scale`.
    /// The result is the records end to end, so its lanes are a multiple of the mask's; an inactive lane's record is
    /// undefined. Indices are signed `i32` or `i64`, and the product is taken in 64 bits.
    Gather {
        access: Access,
        scale: u32,
    },
    /// `base, indices, value, mask`: the reverse of `Gather`, lowest lane first.
    Scatter {
        access: Access,
        scale: u32,
    },

    /// The callee's arguments.
    Call(FunctionId),
    /// `address, arguments…`: calls a C function of the host. All operands and the result are scalar integers or
    /// pointers, and there are at most six arguments.
    CallHost,
    /// `format, arguments, count`: `printf`, with `count` (`i32`) records as [`crate::abi::PrintArgument`] describes.
    /// The result is an `i32`. A trap is one too, and so is a service: see [`crate::abi::PRINT_TRAP`].
    Print,
    /// An `i64` about the launch, in dimension 0, 1 or 2; or an `i32`, where it is known to be less than 2³¹.
    WorkItem(Query, u8),
    /// Waits for the whole work-group, and orders its memory accesses.
    Barrier,
    SubGroup(SubGroup),
}

impl Op {
    /// Whether the value belongs to no block.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Undef | Self::Const(_) | Self::ConstLanes(_))
    }

    /// How a load or a store of any kind accesses memory.
    #[inline]
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::MaskedLoad(access) | Self::MaskedStore(access) => {
                Some(access)
            }
            Self::Gather { access, .. } | Self::Scatter { access, .. } => Some(access),
            _ => None,
        }
    }

    /// Whether the result depends on the operands (and the work-item) alone, and nothing else happens.
    #[inline]
    pub fn is_pure(self) -> bool {
        !(self.has_effect() || matches!(self, Self::Param | Self::Load(_) | Self::MaskedLoad(_) | Self::Gather { .. }))
    }

    /// Whether the instruction must run even when its result is unused.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) | Self::MaskedLoad(access) | Self::Gather { access, .. } => access.volatile,
            Self::Store(_)
            | Self::Copy { .. }
            | Self::Zero { .. }
            | Self::Atomic(..)
            | Self::Fence(_)
            | Self::Prefetch
            | Self::MaskedStore(_)
            | Self::Scatter { .. }
            | Self::Call(_)
            | Self::CallHost
            | Self::Print
            | Self::Barrier
            | Self::SubGroup(SubGroup::Shuffle | SubGroup::Ballot | SubGroup::Barrier) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of a signed integer. The most negative one stays itself.
    Abs,
    /// Leading zeros: the width, for 0.
    Clz,
    /// Trailing zeros: the width, for 0.
    Ctz,
    Popcount,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    /// To an integer, toward zero.
    RoundToZero,
    /// To the nearest integer, ties to even.
    RoundToEven,
    /// `1 / x` in `f32`, to 11 bits or more. A denormal operand or result may count as 0. One machine always gives
    /// the same bits, which need not be [`crate::eval`]'s, so it is never folded. Likewise `RoughRsqrt`.
    RoughRecip,
    /// `1 / sqrt(x)`.
    RoughRsqrt,
}

/// Integer arithmetic wraps. `And`, `Or` and `Xor` also take `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// As `Add`, where the source language leaves signed overflow undefined. The result still wraps, but an address
    /// computed from it may assume that it did not. Likewise `SubNsw` and `MulNsw`.
    AddNsw,
    SubNsw,
    MulNsw,
    /// The high half of the full product.
    SMulHi,
    UMulHi,
    /// The four divisions treat a divisor of 0 as 1, and the most negative number over -1 wraps.
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    /// Shifts and the rotation take their count modulo the width.
    Shl,
    LShr,
    AShr,
    Rotl,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `x < y ? x : y`, so `y` when either is a NaN.
    FMin,
    /// `x > y ? x : y`, so `y` when either is a NaN.
    FMax,
}

impl Binary {
    /// The same operation with no promise about overflow.
    #[inline]
    pub fn wrapping(self) -> Self {
        match self {
            Self::AddNsw => Self::Add,
            Self::SubNsw => Self::Sub,
            Self::MulNsw => Self::Mul,
            other => other,
        }
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(
            self.wrapping(),
            Add | Mul | SMulHi | UMulHi | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul
        )
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FMin | Self::FMax)
    }
}

/// "Greater" is "less" with the operands exchanged. The integer comparisons also take pointers, but not `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    /// The only one that is true when either operand is a NaN.
    FNe,
    FLt,
    FLe,
}

impl Compare {
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::FEq | Self::FNe | Self::FLt | Self::FLe)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// An integer to a narrower one.
    Trunc,
    /// An integer or `bool` to a wider integer.
    ZExt,
    SExt,
    /// To `i32` or `i64`, toward zero. A NaN or a value out of range gives the most negative integer.
    FloatToSInt,
    /// From `i32` or `i64`.
    SIntToFloat,
    UIntToFloat,
    /// Between `f32` and `f64`.
    FloatToFloat,
    /// From the bits of a `half`, in an `i16`, to `f32`.
    HalfToFloat,
    /// The reverse, rounded to nearest.
    FloatToHalf,
    /// The same bytes as another type. It alone may change the number of lanes, though not for pointers.
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Sub,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    /// The size of a whole group. The last group in a dimension may be smaller.
    EnqueuedLocalSize,
    GroupCount,
    GlobalOffset,
    /// The same in every dimension.
    Dimensions,
}

/// A sub-group is a run of work-items, in the order of their linear local ids, that execute in step. All but a group's
/// last have the same width, a power of two up to 32. A work-item is *active* where its path has brought it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroup {
    /// An `i32`, as are the next two.
    Width,
    /// The sub-group's place in its work-group.
    Id,
    /// The work-item's place in its sub-group.
    Lane,
    /// `scalar, lane`: the scalar that the work-item in that lane (an `i32`, modulo the width) gives. It is any bits at
    /// all if that one is not active.
    Shuffle,
    /// `bool`: an `i32` whose bit `n` says that lane `n` is active, and gives true.
    Ballot,
    /// Orders the active work-items' memory accesses.
    Barrier,
}

/// Where an address points. The first four never overlap, and nothing writes `Constant` memory during a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    /// Any of `Private`, `Local` and `Global`, chosen as the kernel runs.
    Generic,
}

/// How memory is accessed. No alignment is promised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub volatile: bool,
    /// Present if each lane is an atomic load or store. Such an access is volatile too.
    pub atomic: Option<Ordering>,
    /// Set by code generation, where the address is an offset from within an object of less than 2 GiB. A 32-bit index
    /// that wrapped would then leave its object.
    pub near: bool,
}

impl Access {
    pub const fn new(space: Space, volatile: bool) -> Self {
        Self { space, volatile, atomic: None, near: false }
    }

    pub const fn atomic(space: Space, ordering: Ordering) -> Self {
        Self { atomic: Some(ordering), ..Self::new(space, true) }
    }

    /// Whether it is marked `near`, or is to a space that has no large object.
    #[inline]
    pub fn is_near(self) -> bool {
        self.near || matches!(self.space, Space::Private | Space::Local)
    }
}

impl From<Space> for Access {
    fn from(space: Space) -> Self {
        Self::new(space, false)
    }
}
