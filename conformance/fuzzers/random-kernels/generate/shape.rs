//! The sizes of a program's launches, and the ids that its code sees.

use davit_ir::interpret::Grid;
use fastrand::Rng;

use super::bounded::Bounded;
use super::{Generator, Theme};
use crate::marked::removable;

const MOST_ITEMS: u64 = 200;
/// The largest value of the argument `few`.
pub const FEW: i32 = 9;

pub struct Shape {
    /// The usual grid, and one with the same work-items in groups that are no larger.
    pub grids: [Grid; 2],
    /// Whether the code may depend on the groups.
    pub sees_groups: bool,
    pub has_barriers: bool,
}

impl Shape {
    pub fn new(rng: &mut Rng, theme: Theme) -> Self {
        let grid = std::iter::repeat_with(|| any_grid(rng, theme))
            .find(|grid| grid.global.iter().product::<u64>() <= MOST_ITEMS);
        let grid = grid.expect("the search has no end");
        let divisor = if rng.u8(..3) == 0 { rng.u64(2..4) } else { 1 };
        let local = grid.local.map(|size| if size.is_multiple_of(divisor) { size / divisor } else { size });
        let sees_groups = rng.u8(..10) < 6;
        Self { grids: [grid, Grid { local, ..grid }], sees_groups, has_barriers: sees_groups && rng.u8(..10) < 7 }
    }

    pub fn items(&self) -> usize {
        self.grids[0].global.iter().product::<u64>() as usize
    }

    /// The least and the most work-items in a group.
    pub fn group_sizes(&self) -> (usize, usize) {
        let [most, least] = self.grids.map(|grid| grid.local.iter().product::<u64>() as usize);
        (least, most)
    }
}

fn any_grid(rng: &mut Rng, theme: Theme) -> Grid {
    const WIDTHS: &[u64] =
        &[1, 2, 3, 4, 5, 7, 8, 8, 12, 13, 16, 16, 17, 24, 31, 32, 32, 33, 40, 48, 64, 64, 65, 100, 128];
    let mut grid = Grid { dimensions: [1, 1, 1, 2, 2, 3][rng.usize(..6)], ..Grid::linear(1, 1) };
    let has_offset = rng.u8(..10) < 3;
    for dimension in 0..grid.dimensions as usize {
        grid.local[dimension] = if dimension == 0 { WIDTHS[rng.usize(..WIDTHS.len())] } else { rng.u64(1..5) };
        grid.global[dimension] = grid.local[dimension] * rng.u64(1..4);
        // A few launches cross the points where an id overflows an `int` or a `uint`.
        let offsets = [0, 1, 3, 16, 100, 250, (1 << 31) - 5, (1 << 32) - 5];
        grid.offset[dimension] = if has_offset { offsets[rng.usize(..offsets.len())] } else { 0 };
    }
    if theme == Theme::Addresses && rng.u8(..4) == 0 {
        // The ids stop short of the overflow, end or start exactly there, or cross it.
        let count = grid.global[0];
        let before = [count + (1 << rng.u8(..28)), count, count, 0, rng.u64(..count), rng.u64(..count)];
        grid.offset[0] = (1 << rng.u8(31..33)) - before[rng.usize(..before.len())];
    }
    grid
}

impl Generator {
    /// Starts a function: `id` is the work-item's number among `total`, and `lid` among its group's `lsize`.
    pub fn declare_ids(&mut self) -> String {
        let ([grid, smaller], items) = (self.shape.grids, self.shape.items() as i64);
        let ty = self.index_type();
        let dimensions = 0..grid.dimensions as usize;
        let own = |dimension: usize| match grid.offset[dimension] {
            0 => format!("({ty})get_global_id({dimension})"),
            _ => format!("({ty})(get_global_id({dimension}) - get_global_offset({dimension}))"),
        };
        let query = |name: &'static str| move |dimension| format!("({ty})get_{name}({dimension})");
        let linear = |id: &dyn Fn(usize) -> String, size: &dyn Fn(usize) -> String| {
            let outer = id(dimensions.end - 1);
            dimensions
                .clone()
                .rev()
                .skip(1)
                .fold(outer, |outer, inner| format!("({outer}) * {} + {}", size(inner), id(inner)))
        };
        let product = |name| dimensions.clone().map(query(name)).collect::<Vec<_>>().join(" * ");

        let mut declarations = vec![
            ("id", linear(&own, &query("global_size")), 0, items - 1, false),
            ("total", product("global_size"), items, items, true),
        ];
        let mut direct = vec![Bounded::new("few", 0, FEW.into(), true)];
        for dimension in dimensions.clone().filter(|&dimension| grid.offset[dimension] < 1000) {
            let (first, count) = (grid.offset[dimension] as i64, grid.global[dimension] as i64);
            direct.push(Bounded::new(format!("get_global_id({dimension})"), first, first + count - 1, false));
        }
        if self.shape.sees_groups {
            let (least, most) = self.shape.group_sizes();
            let (least, most, width) = (least as i64, most as i64, grid.local[0] as i64);
            declarations.extend([
                ("group", linear(&query("group_id"), &query("num_groups")), 0, items / least - 1, true),
                ("lsize", product("local_size"), least, most, true),
                ("lid", linear(&query("local_id"), &query("local_size")), 0, most - 1, false),
            ]);
            direct.extend([
                // This is uniform, though a compiler is unlikely to prove it.
                Bounded::new("(lid / lsize)", 0, 0, true),
                Bounded::new("get_local_size(0)", smaller.local[0] as i64, width, true),
                Bounded::new("get_local_id(0)", 0, width - 1, false),
            ]);
        }
        let mut text = String::new();
        for (name, value, low, high, is_uniform) in declarations {
            // A limit is signed, so that a negative index compares as such.
            text += &removable(format!("{} {name} = {value};\n", if is_uniform { super::Ty::INT } else { ty }));
            self.scope.counters.push(Bounded::new(name, low, high, is_uniform));
        }
        self.scope.counters.extend(direct);
        text
    }
}
