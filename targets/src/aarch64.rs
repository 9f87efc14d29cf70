//! 64-bit Arm, with NEON.

use crate::{Architecture, Backend, Cache, Costs, Masks, Operation, Target};

/// Each with whether it has LSE.
pub const LEVELS: [(&str, bool); 2] = [("aarch64", false), ("aarch64-lse", true)];

pub fn target(has_lse: bool) -> Target {
    use Operation::*;
    // Cranelift reaches no more of NEON than these.
    let operations =
        [Round, Fma, HalfConversion, SignedWideningMultiply, UnsignedMinimum, ByteShuffle, InsertLane, LongMultiply];
    Target {
        architecture: Architecture::Aarch64 { has_lse },
        backend: Backend::Cranelift,
        features: [].into_iter().collect(),
        family: Default::default(),
        vector_bytes: 16,
        vector_registers: 32,
        masks: Masks::Lanes,
        operations: operations.into_iter().collect(),
        costs: &COSTS,
        cache: Cache { line_bytes: 64, sets: 256, ways: 4 },
    }
}

/// Estimates for Neoverse V1 and V2, from the pipes and latencies that Arm publishes. None has been measured. Four
/// vector pipes and as many integer ones make the unit a quarter of a cycle.
const COSTS: Costs = Costs {
    float: 1.0,
    float_divide: 24.0,
    access: 1.5,
    masked_access: 3.0,
    partial_store: 15.0,
    row_load: 2.0,
    strided_lane: 3.0,
    gathered_lane: 4.0,
    masked_lane: 6.0,
    miss: 16.0,
    divide: 24.0,
    vector_divide: 60.0,
    vector_divide_by_constant: 10.0,
    long_divide_lane: 26.0,
    multiply_by_constant: 2.0,
    multiply_high: 7.0,
    long_multiply: 10.0,
    long_multiply_high: 18.0,
    count_bits: 8.0,
    long_conversion_lane: 8.0,
    rotate: 4.0,
    shuffle: 2.0,
    call: 60.0,
    atomic: 40.0,
    combined_atomic: 50.0,
    lane_turn: 2.0,
    divergent_branch: 8.0,
    latency: 8.0,
    multiply_latency: 12.0,
    fma_latency: 16.0,
    load_latency: 24.0,
    divide_latency: 44.0,
    rotate_latency: 16.0,
    long_register: 1.0,
    long_register_clock: 1.0,
    lookahead: 96,
};
