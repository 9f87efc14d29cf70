//! Chooses how a launch is cut into groups, and how their work-items share vectors.

use davit_abi::{MAX_GROUP_SIZE, NdRange};

/// So many pieces for each thread even out their finishing times.
const PIECES_PER_THREAD: u64 = 64;
/// The largest group that is chosen for a kernel that can tell: some are written for no more.
const MAX_CHOSEN_GROUP: u64 = 256;
/// So many work-items use whole cache lines, if their elements have four bytes.
const MIN_COLUMN_WIDTH: u64 = 16;
/// The first dimension is what programs are usually written for, so another must be this much cheaper.
const OTHER_AXIS: f32 = 1.25;
/// Where no chunk is whole, all run in the copy that has masks and guesses nothing, which takes this much longer.
const ALL_SHORT: f32 = 2.0;
/// How far wrong an estimate may be, beside another.
const DOUBT: f32 = 2.5;
const MAX_RIVALS: usize = 2;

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

/// What the lanes of vectors hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Items,
    /// Work-items, but only as many as fill one vector.
    FewItems,
    /// Rounds of one work-item's loops, and neighbouring elements of its records.
    Rounds,
    /// Only the elements.
    Elements,
    /// Work-items, in vectors of half the target's size.
    ItemsInHalves,
}

/// One of a survey's strategies, with the dimension of the innermost loop over work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Way {
    pub axis: u8,
    pub lanes: Lanes,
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
    /// Whether every way gives the same bits, so that launches may take turns.
    pub may_switch: bool,
    pub alone: Strategy,
    /// What that costs if its loops stay scalar.
    pub cost_with_scalar_loops: f32,
    /// The dimension along which work-items that run alone should follow each other.
    pub nearest_axis: u8,
    /// With lanes along each dimension.
    pub along: [Option<Strategy>; 3],
    /// The same in vectors of half the size, on a target where those may be the faster.
    pub along_in_halves: [Option<Strategy>; 3],
    /// Whether `alone` has such vectors.
    pub is_alone_in_halves: bool,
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
    /// Whether vectors have half the target's size.
    pub is_in_halves: bool,
    /// Whether a work-item that runs alone has its loops vectorised.
    pub vectorises_loops: bool,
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
    /// The plan for the way that should be fastest, and the size of a group.
    #[inline]
    pub fn plan(&self, range: &NdRange, threads: u64) -> (Plan, [u64; 3]) {
        self.plan_for(self.favourite(range, threads), range, threads)
    }

    #[inline]
    fn longest_row(&self, axis: usize, range: &NdRange, threads: u64) -> u64 {
        match range.local {
            Some(local) if self.sees_groups => local[axis],
            _ if self.sees_groups => chosen_row(range.global[axis], items(range) / threads),
            _ => range.global[axis].min((items(range) / threads).max(1)),
        }
    }

    /// Each way with work-items in lanes, and its cost. Full halves come first, to win a tie with vectors half empty.
    #[inline]
    fn ways_along(&self, range: &NdRange, threads: u64) -> impl Iterator<Item = (Way, f32)> {
        (0..6).filter_map(move |at| {
            let (lanes, along) =
                if at < 3 { (Lanes::ItemsInHalves, &self.along_in_halves) } else { (Lanes::Items, &self.along) };
            let axis = at % 3;
            Some((Way { axis, lanes }, self.cost_along(along[usize::from(axis)]?, axis, range, threads)?))
        })
    }

    /// The cost with lanes along a dimension, counting those that the ends of rows leave empty.
    #[inline]
    fn cost_along(&self, way: Strategy, axis: u8, range: &NdRange, threads: u64) -> Option<f32> {
        let row = self.longest_row(axis.into(), range, threads);
        let lanes = row.saturating_add(row.wrapping_neg() % u64::from(way.narrow_width));
        let cost = way.cost * if range.global[usize::from(axis)] < way.narrow_width.into() { ALL_SHORT } else { 1.0 };
        (row > 1).then(|| cost * lanes as f32 / row as f32 * if axis == 0 { 1.0 } else { OTHER_AXIS })
    }

    /// The way that should be fastest.
    #[inline]
    pub fn favourite(&self, range: &NdRange, threads: u64) -> Way {
        let costs = self.ways_along(range, threads);
        let best = costs.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 < self.alone.cost);
        best.map_or_else(|| self.alone_with(Lanes::Rounds, range), |(way, _)| way)
    }

    #[inline]
    fn alone_with(&self, lanes: Lanes, range: &NdRange) -> Way {
        // Where the program leaves the choice, a group that can tell is one row, and must not grow too short.
        let is_free = range.local.is_some() || !self.sees_groups || range.global[0] == 1;
        Way {
            axis: if is_free && range.global[usize::from(self.nearest_axis)] > 1 { self.nearest_axis } else { 0 },
            lanes,
        }
    }

    /// Other ways that may well be faster than the favourite, likeliest first.
    pub fn rivals(&self, range: &NdRange, threads: u64) -> Vec<Way> {
        let favourite = self.favourite(range, threads);
        let mut ways: Vec<(Way, f32)> = self.ways_along(range, threads).collect();
        let with = |lanes: Lanes| self.alone_with(lanes, range);
        ways.push((with(Lanes::Rounds), self.alone.cost));
        if self.cost_with_scalar_loops > self.alone.cost {
            ways.push((with(Lanes::Elements), self.cost_with_scalar_loops));
        }
        let least = ways.iter().map(|it| it.1).fold(f32::MAX, f32::min);
        // A kernel that can tell would see the size of its groups change.
        let size = |way: Way| Some(self.plan_for(way, range, threads).1).filter(|_| self.sees_groups);
        ways.retain(|&(way, cost)| way != favourite && cost <= DOUBT * least && size(way) == size(favourite));
        ways.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (plan, _) = self.plan_for(favourite, range, threads);
        let fewer = (plan.width > plan.narrow_width && !plan.is_in_halves)
            .then_some(Way { lanes: Lanes::FewItems, ..favourite });
        ways.into_iter().map(|it| it.0).chain(fewer).take(if self.may_switch { MAX_RIVALS } else { 0 }).collect()
    }

    /// The plan, and the size of a group. Unless the kernel sees groups, the last in a dimension may be smaller.
    #[inline]
    pub fn plan_for(&self, Way { axis, lanes }: Way, range: &NdRange, threads: u64) -> (Plan, [u64; 3]) {
        if let Some(width) = self.sub_group_width {
            let size = range.local.unwrap_or_else(|| [self.longest_row(0, range, threads), 1, 1]);
            return plan_for_sub_groups(range, width, size);
        }
        let (axis, total) = (usize::from(axis), items(range));
        let row = self.longest_row(axis, range, threads);
        let along = if lanes == Lanes::ItemsInHalves { &self.along_in_halves } else { &self.along };
        let way = match (lanes, along[axis]) {
            (Lanes::Items | Lanes::ItemsInHalves, Some(way)) => way,
            (Lanes::FewItems, Some(way)) => Strategy { width: way.narrow_width, ..way },
            _ => self.alone,
        };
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
            is_in_halves: lanes == Lanes::ItemsInHalves || (width == 1 && self.is_alone_in_halves),
            vectorises_loops: lanes == Lanes::Rounds,
            is_linear: false,
            is_flat: [0, 1, 2].map(|dimension| dimension >= range.dimensions),
        };
        (plan, size)
    }
}

#[inline]
fn items(range: &NdRange) -> u64 {
    range.global.iter().fold(1, |total, &size| total.saturating_mul(size))
}

fn plan_for_sub_groups(range: &NdRange, width: u16, size: [u64; 3]) -> (Plan, [u64; 3]) {
    let has_remainder = !(size[0] | range.global[0]).is_multiple_of(width.into());
    let is_linear = has_remainder && size[1] * size[2] > 1;
    let is_flat = [0, 1, 2].map(|dimension| dimension >= if is_linear { 1 } else { range.dimensions });
    (
        Plan {
            axis: 0,
            width,
            narrow_width: width,
            has_remainder,
            keeps_vectors: false,
            is_in_halves: false,
            vectorises_loops: false,
            is_linear,
            is_flat,
        },
        size,
    )
}

/// A divisor of `global` for a group's length: a long one, best of all one that vectors divide.
fn chosen_row(global: u64, items_per_thread: u64) -> u64 {
    let limit = items_per_thread.clamp(1, MAX_CHOSEN_GROUP);
    let aligned = 1 << global.trailing_zeros().min(5).min(limit.ilog2());
    let longest =
        |step: u64| (1..=limit / step).rev().map(|times| times * step).find(|&row| global.is_multiple_of(row));
    longest(if aligned >= 8 { aligned } else { 1 }).unwrap_or(1)
}
