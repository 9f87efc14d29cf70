//! x86-64, from SSE2 on.

use crate::{Backend, Cache, Costs, Masks, Member, Operation, Set, Target};

/// A cap on the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    Sse2,
    Sse41,
    Avx,
    Avx2,
}

/// An extension of SSE2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Sse3,
    Ssse3,
    Sse41,
    Sse42,
    Popcnt,
    Avx,
    Avx2,
    Fma,
    F16c,
    Bmi1,
    Bmi2,
    Lzcnt,
    /// Its F, VL and DQ parts.
    Avx512,
}

impl Member for Feature {
    fn index(self) -> u32 {
        self as u32
    }
}

use Feature::*;

/// Each level has a start of this list.
const FEATURES: [Feature; 13] = [Sse3, Ssse3, Sse41, Sse42, Popcnt, Avx, Avx2, Fma, F16c, Bmi1, Bmi2, Lzcnt, Avx512];

/// The levels of the System V ABI, each with its last feature.
pub const LEVELS: [(&str, Option<Feature>); 3] =
    [("x86-64", None), ("x86-64-v2", Some(Popcnt)), ("x86-64-v3", Some(Lzcnt))];

fn up_to(last: Option<Feature>) -> impl Iterator<Item = Feature> {
    FEATURES.into_iter().take(last.map_or(0, |last| last as usize + 1))
}

/// The target of one of the [`LEVELS`].
pub fn level(name: &str) -> Option<Target> {
    let &(_, last) = LEVELS.iter().find(|level| level.0 == name)?;
    Some(target(up_to(last).collect(), None, false))
}

/// The target of a processor, less the features above `cap`. AVX-512 is above every cap.
pub fn target(present: Set<Feature>, cap: Option<Isa>, force_cranelift: bool) -> Target {
    let is_wide =
        !force_cranelift && cap.is_none_or(|cap| cap == Isa::Avx2) && up_to(Some(Lzcnt)).all(|it| present.contains(it));
    let last = match cap {
        Some(Isa::Sse2) => None,
        Some(Isa::Sse41) => Some(Sse41),
        Some(Isa::Avx) => Some(Avx),
        None if is_wide => Some(Avx512),
        _ => Some(Lzcnt),
    };
    let features: Set<Feature> = up_to(last).filter(|&feature| present.contains(feature)).collect();
    Target {
        backend: if is_wide { Backend::Wide } else { Backend::Cranelift },
        features,
        vector_bytes: if is_wide { 32 } else { 16 },
        vector_registers: 16,
        masks: if is_wide { Masks::GuardingLanes } else { Masks::Lanes },
        operations: operations(features, is_wide),
        costs: &COSTS,
        cache: Cache { line_bytes: 64, sets: 64, ways: 8 },
    }
}

fn operations(features: Set<Feature>, is_wide: bool) -> Set<Operation> {
    use Operation as Op;
    let table: [(bool, &[Op]); 6] = [
        (features.contains(Ssse3), &[Op::ByteShuffle]),
        (
            features.contains(Sse41),
            &[Op::Round, Op::SignedWideningMultiply, Op::UnsignedMinimum, Op::BlendBySign, Op::InsertLane],
        ),
        (features.contains(Fma), &[Op::Fma]),
        (
            is_wide,
            &[
                Op::RoughReciprocal,
                Op::HalfConversion,
                Op::ShortMultiplyHigh,
                Op::ShiftByLane,
                Op::WordShuffle,
                Op::BroadcastLoad,
                Op::Prefetch,
            ],
        ),
        (features.contains(Avx512), &[Op::SameSizeConversion, Op::LongCompareAndShift, Op::Rotate, Op::TernaryLogic]),
        // Cranelift has a sequence of its own.
        (features.contains(Avx512) || !is_wide, &[Op::LongMultiply]),
    ];
    table.into_iter().filter(|row| row.0).flat_map(|row| row.1).copied().collect()
}

/// Measured on Zen 3.
const COSTS: Costs = Costs {
    float: 1.5,
    float_divide: 12.0,
    access: 1.5,
    masked_access: 3.0,
    partial_store: 15.0,
    row_load: 2.0,
    strided_lane: 2.5,
    gathered_lane: 3.5,
    masked_lane: 4.5,
    miss: 12.0,
    divide: 12.0,
    vector_divide: 24.0,
    vector_divide_by_constant: 9.0,
    long_divide_lane: 14.0,
    multiply_by_constant: 3.0,
    multiply_high: 6.0,
    long_multiply: 6.0,
    long_multiply_high: 16.0,
    count_bits: 6.0,
    long_conversion_lane: 3.0,
    rotate: 3.0,
    shuffle: 3.0,
    call: 60.0,
    atomic: 8.0,
    combined_atomic: 20.0,
    lane_turn: 2.0,
    divergent_branch: 5.0,
    latency: 3.0,
    multiply_latency: 9.0,
    fma_latency: 12.0,
    load_latency: 12.0,
    divide_latency: 36.0,
    rotate_latency: 6.0,
    lookahead: 64,
};
