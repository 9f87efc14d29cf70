//! The words of the text form.

use std::fmt;

use crate::{
    Access, Atomic, Binary, Cast, Compare, ImageAccess, ImageKind, Linkage, MemoryOrder, MemoryScope, Op, Ordering,
    Query, Scalar, Space, SubGroup, Type, Unary,
};

pub(super) trait Named: Sized {
    fn name(self) -> &'static str;

    fn from_name(name: &str) -> Option<Self>;
}

macro_rules! names {
    ($($ty:ident { $($variant:ident $name:literal),+ })+) => {$(
        impl Named for $ty {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    )+};
}

names! {
    Scalar { Bool "bool", I8 "i8", I16 "i16", I32 "i32", I64 "i64", F32 "f32", F64 "f64", Ptr "ptr" }
    Space { Private "private", Local "local", Global "global", Constant "constant", Generic "generic" }
    Linkage { Internal "internal", Exported "export", Weak "weak", Imported "import" }
    Unary {
        Abs "abs", Clz "clz", Ctz "ctz", Popcount "popcount", FNeg "fneg", FAbs "fabs", Sqrt "sqrt", Floor "floor",
        Ceil "ceil", RoundToZero "round_to_zero", RoundToEven "round_to_even", RoughRecip "rough_recip",
        RoughRsqrt "rough_rsqrt"
    }
    Binary {
        Add "add", Sub "sub", Mul "mul", AddNsw "add_nsw", SubNsw "sub_nsw", MulNsw "mul_nsw", SMulHi "smul_hi",
        UMulHi "umul_hi", SDiv "sdiv", UDiv "udiv", SRem "srem", URem "urem", And "and", Or "or", Xor "xor", Shl "shl",
        LShr "lshr", AShr "ashr", Rotl "rotl", SMin "smin", SMax "smax", UMin "umin", UMax "umax", FAdd "fadd",
        FSub "fsub", FMul "fmul", FDiv "fdiv", FMin "fmin", FMax "fmax"
    }
    Compare {
        Eq "eq", Ne "ne", SLt "slt", SLe "sle", ULt "ult", ULe "ule", FEq "feq", FNe "fne", FLt "flt", FLe "fle"
    }
    Cast {
        Trunc "trunc", ZExt "zext", SExt "sext", FloatToSInt "float_to_sint", SIntToFloat "sint_to_float",
        UIntToFloat "uint_to_float", FloatToFloat "float_to_float", HalfToFloat "half_to_float",
        FloatToHalf "float_to_half", Bits "bits"
    }
    Atomic {
        Add "add", Sub "sub", And "and", Or "or", Xor "xor", SMin "smin", SMax "smax", UMin "umin", UMax "umax",
        Exchange "exchange", CompareExchange "compare_exchange"
    }
    MemoryOrder { Relaxed "relaxed", Acquire "acquire", Release "release", AcqRel "acq_rel", SeqCst "seq_cst" }
    MemoryScope { WorkItem "work_item", SubGroup "sub_group", WorkGroup "work_group", Device "device", System "system" }
    Query {
        GlobalId "global_id", LocalId "local_id", GroupId "group_id", GlobalSize "global_size", LocalSize "local_size",
        GroupCount "group_count", GlobalOffset "global_offset", Dimensions "dimensions",
        EnqueuedLocalSize "enqueued_local_size"
    }
    SubGroup { Width "width", Id "id", Lane "lane", Shuffle "shuffle", Ballot "ballot", Barrier "barrier" }
    ImageKind {
        Image1d "1d", Image1dBuffer "1d_buffer", Image1dArray "1d_array", Image2d "2d", Image2dArray "2d_array",
        Image3d "3d", Image2dDepth "2d_depth", Image2dArrayDepth "2d_array_depth"
    }
    ImageAccess { ReadOnly "read_only", WriteOnly "write_only", ReadWrite "read_write" }
}

/// The operations that are one word.
pub(super) const PLAIN_OPS: &[(Op, &str)] = &[
    (Op::Fma, "fma"),
    (Op::MulAdd, "mul_add"),
    (Op::HasFma, "has_fma"),
    (Op::Select, "select"),
    (Op::PtrAdd, "ptr_add"),
    (Op::Splat, "splat"),
    (Op::Concat, "concat"),
    (Op::Any, "any"),
    (Op::All, "all"),
    (Op::MaskBits, "mask_bits"),
    (Op::Prefetch, "prefetch"),
    (Op::CallHost, "call_host"),
    (Op::Print, "print"),
    (Op::Barrier, "barrier"),
];

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            0 => out.write_str("void"),
            1 => out.write_str(self.scalar.name()),
            lanes => write!(out, "{}x{lanes}", self.scalar.name()),
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.space.name())?;
        match self.atomic {
            Some(ordering) => write!(out, ".{ordering}")?,
            None if self.volatile => out.write_str(".volatile")?,
            None => {}
        }
        out.write_str(if self.near { ".near" } else { "" })
    }
}

impl fmt::Display for Ordering {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.", self.order.name())?;
        if self.failure != self.order.for_load() {
            write!(out, "{}.", self.failure.name())?;
        }
        out.write_str(self.scope.name())
    }
}
