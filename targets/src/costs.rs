//! What operations cost, for choosing how to vectorise.

/// The unit is the time that a simple integer operation takes among others: about a third of a cycle. A cost of a
/// vector operation is for each register, unless it says otherwise.
#[derive(Debug, PartialEq)]
pub struct Costs {
    /// An addition, a multiplication or both.
    pub float: f32,
    /// Or a square root.
    pub float_divide: f32,
    /// A load or a store of consecutive bytes.
    pub access: f32,
    pub masked_access: f32,
    /// A masked store that leaves some lanes out.
    pub partial_store: f32,
    /// For each register of whole rows that is loaded to keep some columns.
    pub row_load: f32,
    /// For each lane of an access with a stride and no mask.
    pub strided_lane: f32,
    /// For each lane of any other.
    pub gathered_lane: f32,
    pub masked_lane: f32,
    /// In the first-level cache.
    pub miss: f32,
    /// Of one integer.
    pub divide: f32,
    pub vector_divide: f32,
    pub vector_divide_by_constant: f32,
    /// For each 64-bit lane.
    pub long_divide_lane: f32,
    /// Of a vector, as the next four are.
    pub multiply_by_constant: f32,
    pub multiply_high: f32,
    pub long_multiply: f32,
    pub long_multiply_high: f32,
    pub count_bits: f32,
    /// For each lane, between a 64-bit integer and a float.
    pub long_conversion_lane: f32,
    /// Of a vector.
    pub rotate: f32,
    pub shuffle: f32,
    pub call: f32,
    pub atomic: f32,
    /// Of all lanes on one address.
    pub combined_atomic: f32,
    /// For each lane, to find it and run something for it alone.
    pub lane_turn: f32,
    /// To make and test the masks.
    pub divergent_branch: f32,
    /// From operands to result, for a simple operation.
    pub latency: f32,
    /// Also of a floating-point addition.
    pub multiply_latency: f32,
    pub fma_latency: f32,
    pub load_latency: f32,
    pub divide_latency: f32,
    /// Of a vector.
    pub rotate_latency: f32,
    /// How many times as long an operation takes on a register of 64 bytes as on one of 32.
    pub long_register: f32,
    /// How many times as slow the clock is in code that uses such registers.
    pub long_register_clock: f32,
    /// How many waiting instructions the processor looks past.
    pub lookahead: usize,
}
