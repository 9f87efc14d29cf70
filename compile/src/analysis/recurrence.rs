//! How a loop's values change from round to round, what ends it, and how many rounds it has.

use cranelift_entity::SecondaryMap;
use davit_ir::eval::certain_lane;
use davit_ir::{Binary, Block, Compare, Function, Op, Query, Space, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::alias::strip_offset;
use super::loops::{Loop, Loops, jump_args};
use super::patterns::{is_lanewise, operands};

/// How many values the tests of a counted loop may depend on.
const MAX_TEST_SIZE: usize = 32;
/// How many operations deep a test is evaluated.
const MAX_DEPTH: u32 = 12;
/// A loop that starts at the local id and takes steps this long shares its work out among a group.
const MIN_SHARING_STEP: i64 = 8;
/// Programs choose the group's size so that such a loop is short.
const SHARED_OUT_TRIPS: u64 = 3;

/// A parameter of a loop's header.
#[derive(Clone, Copy)]
pub struct Recurrence {
    pub position: usize,
    pub value: Value,
    pub start: Value,
    /// Its value in the next round.
    pub next: Value,
    /// What is added in each round, if the loop does not change that.
    pub step: Option<Value>,
}

/// Which of a recurrence's values a test looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    This,
    Next,
}

/// A branch out of a loop, on a comparison of a recurrence with a bound that the loop does not change.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub counter: Recurrence,
    pub condition: Value,
    pub compare: Compare,
    /// The instruction that converts the counter for the comparison, if there is one.
    pub cast: Option<Value>,
    pub is_counter_first: bool,
    pub bound: Value,
    /// Which of the branch's two edges stays in the loop.
    pub staying: usize,
}

impl ExitTest {
    /// `op`, if the loop goes on while `counter op bound`.
    pub fn while_counter(&self) -> Option<Compare> {
        (self.is_counter_first && self.staying == 0).then_some(self.compare)
    }
}

/// One loop, in the standard form.
pub struct Recurrences<'a> {
    loops: &'a Loops,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    id: Loop,
    pub all: SmallVec<[Recurrence; 4]>,
}

impl<'a> Recurrences<'a> {
    pub fn new(function: &Function, loops: &'a Loops, homes: &'a SecondaryMap<Value, Option<Block>>, id: Loop) -> Self {
        let mut this = Self { loops, homes, id, all: SmallVec::new() };
        let [starts, nexts] = [loops.preheader(id), loops.latch(id)].map(|block| jump_args(function, block));
        for (position, &value) in function[loops.all[id].header].params.iter().enumerate() {
            let terms =
                operands(function, Binary::Add, nexts[position]).into_iter().flat_map(|(x, y)| [(x, y), (y, x)]);
            let step = terms.filter(|&(own, _)| own == value).map(|(_, step)| step).find(|&it| this.is_invariant(it));
            this.all.push(Recurrence { position, value, start: starts[position], next: nexts[position], step });
        }
        this
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(self.id, home))
    }

    /// The recurrence that has `value` in the given round.
    pub fn find(&self, value: Value, round: Round) -> Option<Recurrence> {
        self.all.iter().copied().find(|it| value == if round == Round::This { it.value } else { it.next })
    }

    /// The test that ends `block`.
    pub fn exit_test(&self, function: &Function, block: Block, round: Round) -> Option<ExitTest> {
        let Terminator::Branch(condition, ref edges) = function[block].terminator else { return None };
        let (Op::Compare(compare), &[x, y]) = (function[condition].op, &function[condition].args[..]) else {
            return None;
        };
        let staying = 1 - edges.iter().position(|edge| !self.loops.contains(self.id, edge.to))?;
        let is_counter_first = self.is_invariant(y);
        let (tested, bound) = if is_counter_first { (x, y) } else { (y, x) };
        let is_cast = self.find(tested, round).is_none() && matches!(function[tested].op, Op::Cast(_));
        let counter = self.find(if is_cast { function[tested].args[0] } else { tested }, round)?;
        let cast = is_cast.then_some(tested);
        self.is_invariant(bound).then_some(ExitTest {
            counter,
            condition,
            compare,
            cast,
            is_counter_first,
            bound,
            staying,
        })
    }

    /// How many times, at most, the loop goes round, if constants decide that and it is no more than `limit`.
    pub fn trips(&self, function: &Function, limit: usize) -> Option<usize> {
        let test = |(from, position): (Block, usize)| match function[from].terminator {
            Terminator::Branch(condition, _) if self.is_in_every_round(from) => Some((condition, position == 0)),
            _ => None,
        };
        let tests: Vec<_> = self.loops.exits(function, self.id).into_iter().filter_map(test).collect();
        let mut known = FxHashMap::default();
        for trips in 0..=limit {
            let incoming = self.all.iter().map(|it| if trips == 0 { it.start } else { it.next });
            let values: Vec<_> = incoming.map(|value| evaluate(function, &mut known, value, 0)).collect();
            values.iter().find(|value| value.is_some())?;
            known.clear();
            known.extend(self.all.iter().map(|it| it.value).zip(values));
            if tests.iter().any(|&(condition, exit)| evaluate(function, &mut known, condition, 0) == Some(exit.into()))
            {
                return Some(trips);
            }
        }
        None
    }

    /// About how many rounds there are, if the loop's test and its counter's start and step suggest that.
    pub fn likely_trips(&self, function: &Function) -> Option<u64> {
        let test_at =
            |(from, _)| [Round::Next, Round::This].into_iter().find_map(|round| self.exit_test(function, from, round));
        let test = self.loops.exits(function, self.id).into_iter().find_map(test_at)?;
        let signed = |value: Value| Some(function.ty(value).scalar.signed(function.as_constant(value)?));
        let (start, step) = (test.counter.start, test.counter.step?);
        let is_shared_out =
            signed(step).is_none_or(|step| step >= MIN_SHARING_STEP) && has_local_id(function, start, 3);
        match (signed(start).or(is_shared_out.then_some(0)), signed(step), signed(test.bound)) {
            (Some(start), Some(step), Some(bound)) => {
                Some(bound.abs_diff(start).div_ceil(step.unsigned_abs().max(1)).max(1))
            }
            _ => is_shared_out.then_some(SHARED_OUT_TRIPS),
        }
    }

    /// Whether the number of rounds is settled when the loop is entered, whichever way its other branches go.
    pub fn is_counted(&self, function: &Function) -> bool {
        let exits = self.loops.exits(function, self.id);
        let mut needed: Vec<Value> = exits.iter().flat_map(|exit| function[exit.0].terminator.operand()).collect();
        let mut done = 0;
        while let Some(&value) = needed.get(done).filter(|_| done < MAX_TEST_SIZE) {
            done += 1;
            let operands = match function[value].op {
                _ if self.is_invariant(value) => &[][..],
                Op::Param if let Some(recurrence) = self.find(value, Round::This) => &[recurrence.next],
                // A setting that every work-item reads from the same place, which none can then write without a race.
                Op::Load(access) if !access.volatile && matches!(access.space, Space::Global | Space::Constant) => {
                    if !function.params().contains(&strip_offset(function, function[value].args[0]).0) {
                        return false;
                    }
                    &[]
                }
                op if op.is_pure() => &function[value].args,
                _ => return false,
            };
            for operand in operands {
                if !needed.contains(operand) {
                    needed.push(*operand);
                }
            }
        }
        done == needed.len() && exits.iter().all(|exit| self.is_in_every_round(exit.0))
    }

    pub fn is_in_every_round(&self, block: Block) -> bool {
        self.loops.dominators.dominates(block, self.loops.latch(self.id))
    }
}

fn has_local_id(function: &Function, value: Value, depth: u32) -> bool {
    match function[value].op {
        Op::WorkItem(query, _) => query == Query::LocalId,
        Op::Cast(_) | Op::Binary(Binary::Add | Binary::AddNsw) if depth > 0 => {
            function[value].args.iter().any(|&arg| has_local_id(function, arg, depth - 1))
        }
        _ => false,
    }
}

fn evaluate(function: &Function, known: &mut FxHashMap<Value, Option<u64>>, value: Value, depth: u32) -> Option<u64> {
    if let Some(&bits) = known.get(&value) {
        return bits;
    }
    let inst = &function[value];
    if inst.args.is_empty() || inst.ty.is_vector() || !is_lanewise(inst.op) || depth == MAX_DEPTH {
        return function.as_constant(value).filter(|_| !inst.ty.is_vector());
    }
    let args: Vec<_> = inst.args.iter().map(|&arg| evaluate(function, known, arg, depth + 1)).collect();
    let bits = match inst.op {
        Op::Binary(Binary::And) if args.contains(&Some(0)) => Some(0),
        Op::Binary(Binary::Or) if args.contains(&Some(inst.ty.scalar.ones())) => Some(inst.ty.scalar.ones()),
        op => args
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .and_then(|args| certain_lane(op, function.ty(inst.args[0]).scalar, inst.ty.scalar, &args)),
    };
    known.insert(value, bits);
    bits
}
