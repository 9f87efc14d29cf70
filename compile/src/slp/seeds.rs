//! Where packing starts: runs of scalars that may belong side by side, and the ways to cut them into vectors.

use std::collections::BTreeSet;

use davit_ir::{Block, Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::affinity::{Affinity, LOOK_AHEAD};
use super::code::{Code, Element, MAX_USERS};
use super::packs::{Lanes, Packs};

/// A longer vector would need more look-ahead than it is worth.
const MAX_LANES: u32 = 16;
/// Fewer could not repay moving their operands and results.
const MIN_SIBLINGS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seeds {
    Stores,
    /// Stores, after a loop, of what it has computed.
    Results,
    Concats,
    Loads,
    Params,
    /// Like operations that share an operand, as those on a column of a matrix do.
    Siblings,
}

impl Seeds {
    pub const ALL: [Self; 6] = [Self::Stores, Self::Results, Self::Concats, Self::Params, Self::Loads, Self::Siblings];

    /// Whether the code itself says which scalars go together.
    pub fn is_given(self) -> bool {
        matches!(self, Self::Stores | Self::Results | Self::Concats)
    }
}

/// Whether there may be any seed but siblings, which seldom pay away from records. Most small kernels have none.
pub fn exist(function: &Function) -> bool {
    let (mut starts, mut ends) = (FxHashSet::default(), Vec::new());
    for inst in function.insts() {
        if let Some(element) = Element::of(function, inst) {
            starts.insert((element.base, element.offset));
            ends.push((element.base, element.offset + element.bytes()));
        }
    }
    let floats = |block: Block| function[block].params.iter().filter(|&&it| function.ty(it).scalar.is_float()).count();
    ends.iter().any(|end| starts.contains(end))
        || function.insts().any(|inst| is_built_from_scalars(function, inst))
        || function.blocks.keys().skip(1).any(|block| floats(block) > 1)
}

fn is_built_from_scalars(function: &Function, inst: Value) -> bool {
    function[inst].op == Op::Concat && function[inst].args.len() == function.ty(inst).lanes.into()
}

/// One way to cut runs into vectors.
#[derive(Clone, Copy)]
struct Cut {
    /// The part of a register that a vector may fill.
    fraction: u32,
    /// Whether to start afresh where the stored values are least alike, as at the end of a matrix's row.
    by_rows: bool,
    /// Whether what is left over is at the start.
    from_end: bool,
    /// Whether three lanes may be a vector.
    has_triples: bool,
}

const PLAIN: Cut = Cut { fraction: 1, by_rows: false, from_end: false, has_triples: false };
const CUTS: [Cut; 5] = [
    PLAIN,
    Cut { has_triples: true, ..PLAIN },
    Cut { fraction: 2, ..PLAIN },
    Cut { by_rows: true, ..PLAIN },
    Cut { from_end: true, ..PLAIN },
];

/// Values of one block that belong side by side, in that order.
pub struct Runs {
    kind: Seeds,
    all: Vec<Vec<Value>>,
}

impl Runs {
    pub fn find(code: &Code, packs: &Packs, kind: Seeds, block: Block) -> Self {
        let function = code.function;
        let is_free = |value: &Value| packs.place(*value).is_none();
        let insts = function[block].insts.iter().copied().filter(is_free);
        let all = match kind {
            Seeds::Stores => neighbours(code, insts.filter(|&inst| function[inst].op.has_effect())),
            Seeds::Results => neighbours(code, results(code, block).into_iter().filter(is_free)),
            Seeds::Loads => {
                let has_free_user = |&load: &Value| {
                    let mut users = code.uses[load].iter().filter_map(|it| it.user);
                    users.any(|user| is_free(&user) && code.kinds[user].is_some())
                };
                neighbours(code, insts.filter(|&inst| !function[inst].op.is_pure()).filter(has_free_user))
            }
            Seeds::Concats => {
                let fits = |&inst: &Value| function.ty(inst).lanes <= MAX_LANES as u16;
                insts.filter(|&inst| is_built_from_scalars(function, inst)).filter(fits).map(|it| vec![it]).collect()
            }
            Seeds::Params if code.loops.headed_by(block).is_some() => {
                let params = function[block].params.iter().copied().filter(is_free);
                let params: Vec<_> = params.filter(|&param| function.ty(param).scalar.is_float()).collect();
                let next = |param: Value| code.inputs(param).last().and_then(|&next| code.kinds[next]);
                params.chunk_by(|&x, &y| next(x).is_some() && next(x) == next(y)).map(<[_]>::to_vec).collect()
            }
            Seeds::Params => Vec::new(),
            Seeds::Siblings => siblings(code, insts),
        };
        Self { kind, all }
    }

    /// The seeds that each distinct cut gives.
    pub fn cuts(&self, code: &Code, packs: &Packs) -> Vec<Vec<Lanes>> {
        let mut found: Vec<Vec<Lanes>> = Vec::new();
        for cut in CUTS.into_iter().filter(|cut| !cut.by_rows || matches!(self.kind, Seeds::Stores | Seeds::Results)) {
            let mut seeds = Vec::new();
            for run in &self.all {
                match self.kind {
                    Seeds::Concats => seeds.push(run.iter().copied().map(Some).collect()),
                    _ if cut.by_rows => {
                        rows(code, packs, run).into_iter().for_each(|row| cut.apply(code, row, &mut seeds));
                    }
                    _ => cut.apply(code, run, &mut seeds),
                }
            }
            if !seeds.is_empty() && !found.contains(&seeds) {
                found.push(seeds);
            }
        }
        found
    }
}

/// The stores outside a block's loop that take its values, directly or through a parameter.
fn results(code: &Code, block: Block) -> BTreeSet<Value> {
    let (function, depth) = (code.function, code.loops.depth(block));
    let users = move |value: Value| {
        let users = code.uses[value].iter().take(MAX_USERS).filter_map(|it| it.user);
        users.filter(move |&user| code.loops.depth(code.home(user)) < depth)
    };
    let direct = function[block].insts.iter().flat_map(|&inst| users(inst));
    let passed = direct.clone().filter(|&user| function[user].op == Op::Param).flat_map(users);
    direct.chain(passed).filter(|&user| matches!(function[user].op, Op::Store(_))).collect()
}

/// The runs of accesses to consecutive elements. A second access to an element is in another run than the first.
fn neighbours(code: &Code, accesses: impl Iterator<Item = Value>) -> Vec<Vec<Value>> {
    let (function, mut groups, mut turns) = (code.function, FxHashMap::default(), FxHashMap::default());
    let mut sorted = Vec::new();
    for (inst, element) in accesses.filter_map(|inst| Some((inst, Element::of(function, inst)?))) {
        let turn: &mut u32 = turns.entry((code.home(inst), element.base, element.offset)).or_default();
        *turn += 1;
        let count = groups.len();
        let group =
            *groups.entry((code.home(inst), function[inst].op, element.base, element.ty, *turn)).or_insert(count);
        sorted.push((group, element.offset, element.bytes(), inst));
    }
    sorted.sort_unstable();
    let runs = sorted.chunk_by(|x, y| x.0 == y.0 && x.1 + x.2 == y.1).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().map(|access| access.3).collect()).collect()
}

/// The runs of floating-point operations that are alike and have an operand in common.
fn siblings(code: &Code, insts: impl Iterator<Item = Value>) -> Vec<Vec<Value>> {
    let (function, mut groups, mut runs) = (code.function, FxHashMap::default(), Vec::<Vec<Value>>::new());
    for inst in insts.filter(|&inst| code.kinds[inst].is_some() && function.ty(inst).scalar.is_float()) {
        let operands = function[inst].args.iter().filter(|&&arg| !function[arg].op.is_constant());
        let Some(&shared) = operands.max_by_key(|&&arg| code.uses[arg].len()) else { continue };
        let group = *groups.entry((shared, code.kinds[inst])).or_insert(runs.len());
        runs.resize(runs.len().max(group + 1), Vec::new());
        runs[group].push(inst);
    }
    runs.retain(|run| run.len() >= MIN_SIBLINGS);
    // Growth towards operands needs no guesses, so the last run can lead the way.
    runs.reverse();
    runs
}

/// Splits a run of stores wherever two values are less alike than the pairs on both sides.
fn rows<'r>(code: &Code, packs: &Packs, run: &'r [Value]) -> Vec<&'r [Value]> {
    let (stored, affinity) = (|store: Value| code.function[store].args[1], Affinity { code, packs, distance: 1 });
    let scores: Vec<f32> = run.windows(2).map(|it| affinity.of(stored(it[0]), stored(it[1]), LOOK_AHEAD)).collect();
    let ends = scores.windows(3).zip(2..).filter(|(it, _)| it[1] < it[0].min(it[2])).map(|(_, end)| end);
    ends.chain([run.len()]).scan(0, |start, end| Some(&run[std::mem::replace(start, end)..end])).collect()
}

impl Cut {
    fn apply(self, code: &Code, mut run: &[Value], seeds: &mut Vec<Lanes>) {
        let ty = Element::of(code.function, run[0]).map_or(code.function.ty(run[0]), |element| element.ty);
        let most = ((code.target.vector_bytes / ty.bytes()).min(MAX_LANES) / self.fraction) as usize;
        while run.len().min(most) > 1 {
            let count = match run.len().min(most) {
                3 if self.has_triples => 3,
                count => 1 << count.ilog2(),
            };
            let seed = if self.from_end { run.split_off(run.len() - count..) } else { run.split_off(..count) };
            seeds.extend(seed.map(|seed| seed.iter().copied().map(Some).collect()));
        }
    }
}
