//! The vectoriser: it runs neighbouring work-items in the lanes of vectors.
//!
//! One rule keeps it simple: a block runs only when at least one lane is active in it. So whatever is the same for all
//! lanes stays scalar and needs no mask, even a load or a store.

pub mod access;
pub mod along;
pub mod coalesce;
pub mod cost;
mod exchange;
pub mod guards;
mod joins;
mod lanes;
pub mod linearise;
pub mod locality;
mod memory;
pub mod narrow;
pub mod order;
mod per_lane;
pub mod pressure;
pub mod remarks;
mod scans;
pub mod shapes;
pub mod structure;
pub mod widen;

/// The most work-items that run together.
pub const MAX_LANES: u16 = 32;
