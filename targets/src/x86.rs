//! x86-64, from SSE2 on.

use crate::{Architecture, Backend, Cache, Costs, Masks, Member, Operation, Set, Target};

/// A cap on the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    Sse2,
    Sse41,
    Avx,
    Avx2,
    /// Only this cap lets vectors have 512 bits.
    Avx512,
}

/// Processors with AVX-512 that are alike in what it costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    /// To Cooper Lake. 512-bit arithmetic lowers the clock.
    Skylake,
    /// With Tiger Lake and Rocket Lake, and any that is not known.
    #[default]
    IceLake,
    /// And Intel's later ones, whose gathers no microcode has slowed.
    SapphireRapids,
    /// It runs a 512-bit instruction in two halves.
    Zen4,
    Zen5,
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
    /// Its BW and CD parts.
    Avx512Bw,
    Vbmi,
    Vnni,
    /// VPOPCNTDQ and BITALG.
    VectorPopcnt,
}

impl Member for Feature {
    fn index(self) -> u32 {
        self as u32
    }
}

use Feature::*;

/// Each level has a start of this list.
#[rustfmt::skip]
const FEATURES: [Feature; 17] = [
    Sse3, Ssse3, Sse41, Sse42, Popcnt, Avx, Avx2, Fma, F16c, Bmi1, Bmi2, Lzcnt, Avx512, Avx512Bw, Vbmi, Vnni, VectorPopcnt,
];

/// The levels of the System V ABI, each with its last feature.
pub const LEVELS: [(&str, Option<Feature>); 4] =
    [("x86-64", None), ("x86-64-v2", Some(Popcnt)), ("x86-64-v3", Some(Lzcnt)), ("x86-64-v4", Some(Avx512Bw))];

/// Processors with AVX-512, under the names that C compilers use.
pub const PROCESSORS: [(&str, Feature, Family); 5] = [
    ("skylake-avx512", Avx512Bw, Family::Skylake),
    ("icelake-server", VectorPopcnt, Family::IceLake),
    ("sapphirerapids", VectorPopcnt, Family::SapphireRapids),
    ("znver4", VectorPopcnt, Family::Zen4),
    ("znver5", VectorPopcnt, Family::Zen5),
];

fn up_to(last: Option<Feature>) -> impl Iterator<Item = Feature> {
    FEATURES.into_iter().take(last.map_or(0, |last| last as usize + 1))
}

/// The target of one of the [`LEVELS`] or [`PROCESSORS`].
pub fn level(name: &str) -> Option<Target> {
    let levels = LEVELS.into_iter().map(|(name, last)| (name, last, Family::default()));
    let processors = PROCESSORS.into_iter().map(|(name, last, family)| (name, Some(last), family));
    let (_, last, family) = levels.chain(processors).find(|level| level.0 == name)?;
    Some(target(up_to(last).collect(), family, Some(Isa::Avx512), false))
}

/// The target of a processor, less the features above `cap`. With no cap, AVX-512 is used only on AVX2's registers.
pub fn target(present: Set<Feature>, family: Family, cap: Option<Isa>, force_cranelift: bool) -> Target {
    let has_all = |last| up_to(Some(last)).all(|feature| present.contains(feature));
    let is_wide = !force_cranelift && cap.is_none_or(|cap| cap >= Isa::Avx2) && has_all(Lzcnt);
    let is_v4 = is_wide && cap == Some(Isa::Avx512) && has_all(Avx512Bw);
    let last = match cap {
        Some(Isa::Sse2) => None,
        Some(Isa::Sse41) => Some(Sse41),
        Some(Isa::Avx) => Some(Avx),
        _ if is_v4 => Some(VectorPopcnt),
        None | Some(Isa::Avx512) if is_wide => Some(Avx512),
        _ => Some(Lzcnt),
    };
    let features: Set<Feature> = up_to(last).filter(|&feature| present.contains(feature)).collect();
    let family = if is_v4 { family } else { Family::default() };
    let (backend, vector_bytes, vector_registers, masks) = match (is_wide, is_v4) {
        (false, _) => (Backend::Cranelift, 16, 16, Masks::Lanes),
        (true, false) => (Backend::Wide, 32, 16, Masks::GuardingLanes),
        (true, true) => (Backend::Wide, 64, 32, Masks::Registers),
    };
    Target {
        architecture: Architecture::X86,
        backend,
        features,
        family,
        vector_bytes,
        vector_registers,
        masks,
        operations: operations(features, family, is_wide),
        costs: if is_v4 { costs_with_avx512(family) } else { &COSTS },
        cache: Cache { line_bytes: 64, sets: 64, ways: 8 },
    }
}

fn operations(features: Set<Feature>, family: Family, is_wide: bool) -> Set<Operation> {
    use Operation as Op;
    let table: [(bool, &[Op]); 13] = [
        (true, &[Op::LoadWithinPage]),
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
        (
            features.contains(Avx512),
            &[Op::SameSizeConversion, Op::UnsignedConversion, Op::LongCompareAndShift, Op::Rotate, Op::TernaryLogic],
        ),
        // Cranelift has a sequence of its own.
        (features.contains(Avx512) || !is_wide, &[Op::LongMultiply]),
        (
            features.contains(Avx512Bw),
            &[Op::PairPermute, Op::AnyConversion, Op::ShortShiftByLane, Op::LongAbs, Op::LeadingZeros],
        ),
        (features.contains(Vbmi), &[Op::BytePermute]),
        (features.contains(Vnni), &[Op::DotProduct]),
        (features.contains(VectorPopcnt), &[Op::Popcount]),
        (family == Family::SapphireRapids, &[Op::FastGather]),
        (features.contains(Avx512Bw) && !matches!(family, Family::Zen4 | Family::Zen5), &[Op::FastScatter]),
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
    long_register: 1.0,
    long_register_clock: 1.0,
    lookahead: 64,
};

/// Estimates, from the ports and latencies that the makers publish. None has been measured.
fn costs_with_avx512(family: Family) -> &'static Costs {
    const ICE_LAKE: Costs = Costs {
        masked_access: 1.5,
        partial_store: 3.0,
        long_multiply: 4.5,
        count_bits: 2.0,
        long_conversion_lane: 0.4,
        rotate: 1.5,
        rotate_latency: 3.0,
        divergent_branch: 4.0,
        // Two ports take 64 bytes, where three take 32 for integers and two for floats.
        long_register: 1.3,
        long_register_clock: 1.03,
        ..COSTS
    };
    const ZEN: Costs = Costs { long_multiply: 1.5, long_register_clock: 1.0, ..ICE_LAKE };
    match family {
        Family::Skylake => &Costs { count_bits: 6.0, long_register_clock: 1.15, ..ICE_LAKE },
        Family::IceLake => &ICE_LAKE,
        Family::SapphireRapids => &Costs { gathered_lane: 2.0, masked_lane: 2.5, ..ICE_LAKE },
        // The halves take twice as long, but are decoded once.
        Family::Zen4 => &Costs { long_register: 1.8, ..ZEN },
        Family::Zen5 => &Costs { long_register: 1.0, ..ZEN },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_cap_and_all_its_features_give_512_bits() {
        let bytes = |features, cap| target(features, Family::Zen4, cap, false).vector_bytes;
        let all: Set<Feature> = FEATURES.into_iter().collect();
        assert_eq!([None, Some(Isa::Avx2), Some(Isa::Avx512)].map(|cap| bytes(all, cap)), [32, 32, 64]);
        for needed in [Fma, Avx512, Avx512Bw] {
            let without = all.without(needed);
            assert_eq!(
                target(without, Family::Zen4, Some(Isa::Avx512), false),
                target(without, Family::Zen4, None, false)
            );
        }
    }

    #[test]
    fn each_target_has_its_own_identity() {
        let names = LEVELS.map(|it| it.0).into_iter().chain(PROCESSORS.map(|it| it.0));
        let by_default = target(FEATURES.into_iter().collect(), Family::Zen4, None, false);
        let targets = names.filter_map(level).chain([by_default]);
        let identities: std::collections::BTreeSet<_> = targets.map(|it| format!("{:?}", it.identity())).collect();
        assert_eq!(identities.len(), LEVELS.len() + PROCESSORS.len() + 1);
    }
}
