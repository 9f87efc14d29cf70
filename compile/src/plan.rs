//! Chooses how a launch is cut into groups, and how their work-items share vectors.

use davit_abi::{MAX_GROUP_SIZE, NdRange};

/// So many pieces for each thread even out their finishing times.
const PIECES_PER_THREAD: u64 = 64;
/// The largest group that is chosen for a kernel that can tell: some are written for no more.
const MAX_CHOSEN_GROUP: u64 = 256;
/// So many work-items use whole cache lines, if their elements have four bytes.
const MIN_COLUMN_WIDTH: u64 = 16;

/// One way to run a kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strategy {
    /// For each work-item.
    pub cost: f32,
    pub keeps_vectors: bool,
    /// The most work-items that should run together.
    pub width: u16,
    /// The fewest that fill a vector.
    pub narrow_width: u16,
    /// Whether every row of work-items reads the same memory, so that a tall group finds it in the cache.
    pub wants_columns: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Survey {
    /// Whether the local size can affect the results.
    pub uses_local_size: bool,
    /// Whether the kernel can tell how work-items are grouped. If not, the program's local size is only a hint.
    pub sees_groups: bool,
    /// Whether a group goes through memory faster the longer its rows are.
    pub wants_long_rows: bool,
    /// Whether its results may show the order in which work-items ran.
    pub has_atomics: bool,
    /// If there is one, each chunk must be one sub-group, whatever that costs.
    pub sub_group_width: Option<u16>,
    pub alone: Strategy,
    /// With lanes along each dimension.
    pub along: [Option<Strategy>; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The dimension of the innermost loop over work-items.
    pub axis: u8,
    /// The work-items in a chunk: a power of two.
    pub width: u16,
    /// How many run together in a chunk that is short, or that a guess is wrong about.
    pub narrow_width: u16,
    /// Whether a row may end in a short chunk.
    pub has_remainder: bool,
    /// Whether the source's vectors stay whole.
    pub keeps_vectors: bool,
    /// Whether a group runs as one row, since its sub-groups go on from the end of one row to the next.
    pub is_linear: bool,
    /// The dimensions in which a group surely has size 1, as it runs.
    pub is_flat: [bool; 3],
}

impl Plan {
    /// Whether code for this plan can stand in for code for `other`.
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        Self { has_remainder: other.has_remainder, is_flat: other.is_flat, ..self } == other
            && self.has_remainder >= other.has_remainder
            && self.is_flat.iter().zip(other.is_flat).all(|(&flat, other)| flat <= other)
    }
}

impl Survey {
    /// The plan, and the size of a group. Unless the kernel sees groups, the last in a dimension may be smaller.
    #[inline]
    pub fn plan(&self, range: &NdRange, threads: u64) -> (Plan, [u64; 3]) {
        let total = range.global.iter().fold(1u64, |total, &size| total.saturating_mul(size));
        let longest_row = |axis: usize| match range.local {
            Some(local) if self.sees_groups => local[axis],
            _ if self.sees_groups => chosen_row(range.global[axis], total / threads),
            _ => range.global[axis].min((total / threads).max(1)),
        };
        if let Some(width) = self.sub_group_width {
            return plan_for_sub_groups(range, width, range.local.unwrap_or_else(|| [longest_row(0), 1, 1]));
        }
        let cost = |axis: usize| {
            let (way, row) = (self.along[axis]?, longest_row(axis));
            Some(way.cost * row.saturating_add(row.wrapping_neg() % u64::from(way.narrow_width)) as f32 / row as f32)
        };
        // The first dimension is what programs are usually written for.
        let cost = |axis: usize| cost(axis).map(|cost| if axis == 0 { cost } else { 1.25 * cost });
        let best = (0..3).filter_map(|axis| Some((axis, cost(axis)?))).min_by(|a, b| a.1.total_cmp(&b.1));
        let axis = best.map_or(0, |best| best.0);
        let row = longest_row(axis);
        let way = best.filter(|best| row > 1 && best.1 < self.alone.cost).and(self.along[axis]).unwrap_or(self.alone);
        let widths = std::iter::successors(Some(way.width), |&width| (width > way.narrow_width).then_some(width / 2));
        let is_worthwhile = |&width: &u16| row % u64::from(width) * 8 < row;
        let width = widths.into_iter().find(is_worthwhile).unwrap_or(way.narrow_width);
        let mut size = [1; 3];
        match range.local {
            Some(local) if self.sees_groups => size = local,
            _ if self.sees_groups => size[axis] = row,
            _ => {
                let pieces = if self.wants_long_rows { PIECES_PER_THREAD / 16 } else { PIECES_PER_THREAD };
                let items = (total / (threads * pieces)).clamp(1, MAX_GROUP_SIZE);
                let across = usize::from(axis == 0);
                let length =
                    if way.wants_columns { (items / range.global[across]).max(MIN_COLUMN_WIDTH) } else { items };
                size[axis] = length.min(items).next_multiple_of(width.into()).min(range.global[axis]);
                size[across] = (items / size[axis]).clamp(1, range.global[across]);
                // Atomics can tell whether a group's work-items ran on one thread, so a piece is then whole groups.
                if let Some(local) = range.local.filter(|_| self.has_atomics) {
                    size = [0, 1, 2].map(|at| ((size[at] / local[at]).max(1) * local[at]).min(range.global[at]));
                }
            }
        }
        let plan = Plan {
            axis: axis as u8,
            width,
            narrow_width: way.narrow_width,
            has_remainder: !(size[axis] | range.global[axis]).is_multiple_of(width.into()),
            keeps_vectors: way.keeps_vectors,
            is_linear: false,
            is_flat: [0, 1, 2].map(|dimension| dimension >= range.dimensions),
        };
        (plan, size)
    }
}

fn plan_for_sub_groups(range: &NdRange, width: u16, size: [u64; 3]) -> (Plan, [u64; 3]) {
    let has_remainder = !(size[0] | range.global[0]).is_multiple_of(width.into());
    let is_linear = has_remainder && size[1] * size[2] > 1;
    let is_flat = [0, 1, 2].map(|dimension| dimension >= if is_linear { 1 } else { range.dimensions });
    (Plan { axis: 0, width, narrow_width: width, has_remainder, keeps_vectors: false, is_linear, is_flat }, size)
}

/// A divisor of `global` for a group's length: a long one, best of all one that vectors divide.
fn chosen_row(global: u64, items_per_thread: u64) -> u64 {
    let limit = items_per_thread.clamp(1, MAX_CHOSEN_GROUP);
    let aligned = 1 << global.trailing_zeros().min(5).min(limit.ilog2());
    let longest =
        |step: u64| (1..=limit / step).rev().map(|times| times * step).find(|&row| global.is_multiple_of(row));
    longest(if aligned >= 8 { aligned } else { 1 }).unwrap_or(1)
}
