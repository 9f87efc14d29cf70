//! How the accesses to global memory in a kernel's loops meet the cache, from their strides across work-items.

use davit_ir::{Binary, Function, Op, Space, Value};
use davit_target::Cache;

use super::access::Spread;
use super::cost::frequency;
use super::shapes::Shapes;
use super::widen::Source;

/// Work-items are neighbours in memory if at least so many share a line.
const NEIGHBOURS: u64 = 4;
/// A loop's other accesses need room too, so one may fill only this part of the sets that it uses.
const SHARE_OF_SETS: u64 = 2;

/// Rows of an unknown length are taken to be as many are: a large power of two.
const WORST_ROW: i64 = 1 << 20;
const MAX_DEPTH: u32 = 8;

struct Stream {
    inst: Value,
    is_load: bool,
    /// The bytes from one work-item's address to the next's.
    stride: Option<i64>,
    /// Whether that is the length of a row, which is known only at run time.
    has_rows: bool,
    frequency: f32,
}

pub struct Locality {
    streams: Vec<Stream>,
    cache: Cache,
}

impl Locality {
    pub fn new(source: &Source, cache: Cache) -> Self {
        let (&Source { function, structure, shapes }, mut streams) = (source, Vec::new());
        for &block in structure.order.iter().filter(|&&block| structure.loops.depth(block) > 0) {
            let is_global = |&&inst: &&Value| function[inst].op.access().is_some_and(|it| it.space == Space::Global);
            streams.extend(function[block].insts.iter().filter(is_global).map(|&inst| Stream {
                inst,
                is_load: matches!(function[inst].op, Op::Load(_)),
                stride: Spread::stride_of(function, shapes, inst),
                has_rows: has_rows(function, shapes, function[inst].args[0], MAX_DEPTH),
                frequency: frequency(function, structure, block),
            }));
        }
        streams.retain(|stream| stream.stride != Some(0));
        Self { streams, cache }
    }

    /// The misses that a work-item has only if it runs alone. Its neighbours then use each line too long after it.
    pub fn misses_alone(&self) -> f32 {
        let is_shared = |stride: i64| self.cache.accesses_per_line(stride) >= NEIGHBOURS;
        self.streams.iter().filter(|it| it.stride.is_some_and(is_shared)).map(|it| it.frequency).sum()
    }

    /// How many work-items can run together, with each one's line staying in the cache until its next round.
    pub fn most_lanes(&self) -> u64 {
        let strides =
            self.streams.iter().filter(|it| it.is_load).filter_map(|it| it.stride.or(it.has_rows.then_some(WORST_ROW)));
        strides.map(|stride| self.cache.accesses_held(stride) / SHARE_OF_SETS).min().unwrap_or(u64::MAX)
    }

    /// Whether every load has a stride of 0 in the dimension of `across`, as in a matrix product. Work-items that
    /// follow each other that way then find all their lines in the cache.
    pub fn is_reused(&self, across: impl FnOnce() -> Shapes) -> bool {
        let mut loads = self.streams.iter().filter(|it| it.is_load).peekable();
        loads.peek().is_some() && {
            let across = across();
            loads.all(|it| across.is_uniform(it.inst))
        }
    }
}

/// Whether a sum has a term that is a work-item's number times something that all share.
fn has_rows(function: &Function, shapes: &Shapes, value: Value, depth: u32) -> bool {
    let args = &function[value].args;
    match function[value].op {
        _ if depth == 0 || shapes.of(value).stride().is_some() => false,
        Op::Binary(Binary::Mul) if args.iter().all(|&arg| shapes.of(arg).stride().is_some()) => true,
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) | Op::PtrAdd | Op::Cast(_) => {
            args.iter().any(|&arg| has_rows(function, shapes, arg, depth - 1))
        }
        _ => false,
    }
}
