//! Runs the inner loops of two rounds side by side, where each alone would wait on its own chain, as a sparse sum does.
//!
//! This is unroll-and-jam for inner loops of different lengths. Both run while both have rounds to spare, and then each
//! round of the outer loop is finished in turn.

use cranelift_entity::EntitySet;
use davit_ir::{Binary, Block, Builder, Compare, Edge, Function, Scalar, Terminator, Type, Value, Values};
use smallvec::smallvec;

use super::body::{Body, Context, Slice};
use super::carried::{self, Carried};
use super::trips::Trips;
use super::{Setting, growth};
use crate::analysis::alias::{Aliases, Place};
use crate::analysis::loops::{Loop, jump_args};
use crate::observer::Observer;
use crate::opt::copier::Copier;
use crate::opt::{self, Editor};
use crate::vector::cost;
use crate::vector::structure::Structure;

/// With more in either loop, two rounds would not fit in the registers, or would overlap by themselves.
const MAX_INNER: usize = 32;
const MAX_OUTER: usize = 160;
/// A processor overlaps shorter loops by itself, and would only have more ends to mispredict.
const MIN_ROUNDS: u64 = 32;
/// The chain must take this many times as long as the inner loop's work.
const MIN_WAITING: f32 = 1.1;

/// A loop with its only inner loop.
struct Nest {
    outer: Loop,
    inner: Loop,
    /// The blocks from the outer loop's header to the inner loop's preheader.
    lead: Vec<Block>,
    bodies: [(Body, Trips); 2],
    /// What each of the outer loop's parameters grows by, if it is an induction.
    steps: Vec<Option<i64>>,
}

/// Returns whether anything changed.
pub fn run(function: &mut Function, setting: Setting, observer: Observer) -> bool {
    let mut copy = function.clone();
    let Ok(structure) = Structure::impose(&mut copy) else { return false };
    let (memory, loops) = (setting.memory, &structure.loops);
    let waiting = loops.all.iter().filter(|(_, data)| data.is_innermost && data.parent.is_some());
    let waiting: Vec<Loop> = waiting.map(|it| it.0).filter(|&id| waits(&copy, &structure, id, setting)).collect();
    if waiting.is_empty() {
        return false;
    }
    let context = Context::new(&copy, &structure, memory);
    let aliases = Aliases::new(&copy, memory);
    let nests: Vec<Nest> = waiting.into_iter().filter_map(|id| Nest::new(&copy, &context, &aliases, id)).collect();
    nests.iter().for_each(|nest| nest.emit(&mut copy, &structure));
    if !nests.is_empty() {
        observer.why(&|| format!("{} of its inner loops run two at a time", nests.len()));
        opt::simplify(&mut copy);
        *function = copy;
    }
    !nests.is_empty()
}

/// Whether a loop is one short block that only reads, and mostly waits for its last round.
fn waits(function: &Function, structure: &Structure, id: Loop, setting: Setting) -> bool {
    let &[header, latch] = &structure.loops.all[id].blocks[..] else { return false };
    let (data, nexts) = (&function[header], jump_args(function, latch));
    let carried = data.params.iter().copied().zip(nexts).filter(|it| carried::step(function, it.0, it.1).is_none());
    let latency =
        cost::chain_latency(function, data.insts.iter().copied(), &Vec::from_iter(carried), setting.target.costs);
    let work: f32 = data.insts.iter().map(|&inst| cost::scalar(function, inst, setting.target)).sum();
    let only_reads = data.insts.iter().all(|&inst| !function[inst].op.has_effect());
    !data.cold && data.insts.len() <= MAX_INNER && only_reads && latency > MIN_WAITING * work
}

/// An induction after so many rounds.
fn grown(editor: &mut Editor, start: Value, rounds: Value, step: i64) -> Value {
    let rounds = editor.resize(editor.ty(start).scalar.as_int(), false, rounds);
    let growth = editor.binary_const(Binary::Mul, rounds, step as u64);
    if editor.ty(start) == Type::PTR {
        editor.ptr_add(start, growth)
    } else {
        editor.binary(Binary::Add, start, growth)
    }
}

impl Nest {
    fn new(function: &Function, context: &Context, aliases: &Aliases, inner: Loop) -> Option<Self> {
        let loops = &context.structure.loops;
        let outer = loops.all[inner].parent?;
        let blocks = &loops.all[outer].blocks;
        let insts = || blocks.iter().flat_map(|&block| function[block].insts.iter().copied());
        let is_only = blocks.iter().all(|&block| [outer, inner].map(Some).contains(&loops.of(block)));
        let is_plain = |inst: Value| function[inst].op.access().map_or(function[inst].op.is_pure(), |it| !it.volatile);
        (insts().nth(MAX_OUTER).is_none() && is_only && insts().all(is_plain)).then_some(())?;

        let header = loops.all[outer].header;
        let before = |&block: &Block| loops.dominators.predecessors(block).first().copied().filter(|_| block != header);
        let mut lead: Vec<Block> = std::iter::successors(Some(loops.preheader(inner)), before).collect();
        lead.reverse();
        lead[1..]
            .iter()
            .all(|&it| loops.dominators.predecessors(it).len() == 1 && function[it].params.is_empty())
            .then_some(())?;

        // The second round's lead and inner loop come before the end of the first, so they must need nothing from it.
        let (params, nexts) = (&function[header].params, jump_args(function, loops.latch(outer)));
        let steps: Vec<_> =
            params.iter().zip(nexts).map(|(&param, next)| carried::step(function, param, next)).collect();
        let mut late = EntitySet::new();
        late.extend(params.iter().zip(&steps).filter(|it| it.1.is_none()).map(|it| *it.0));
        let stores: Vec<_> = insts().flat_map(|inst| aliases.changes(function, inst)).collect();
        let may_advance = |&inst: &Value| {
            let read = aliases.read(function, inst).map(|place| Place { range: None, ..place });
            !function[inst].op.has_effect()
                && function[inst].args.iter().all(|&arg| !late.contains(arg))
                && read.is_none_or(|read| stores.iter().all(|store| !aliases.may_overlap(&read, store)))
        };
        let is_early = |&block: &Block| {
            let (data, onward) = (&function[block], |to: Block| lead.contains(&to) || loops.of(to) == Some(inner));
            let passed = data
                .terminator
                .edges()
                .iter()
                .filter(|edge| onward(edge.to))
                .flat_map(|edge| edge.args.iter().copied());
            data.insts.iter().all(may_advance)
                && passed.chain(data.terminator.operand()).all(|used| !late.contains(used))
        };
        lead.iter().chain(&loops.all[inner].blocks).all(is_early).then_some(())?;

        let counted = |id: Loop| {
            let body = Body::outline(function, context, id)?;
            let kind = |(&param, &next)| {
                carried::step(&body.function, param, next).map_or(Carried::Trailing, Carried::Induction)
            };
            let kinds: Vec<Carried> = body.carried().iter().zip(&body.nexts).map(kind).collect();
            let trips = Trips::new(&body.function, body.test, &|value| growth(&body.function, &kinds, value))?;
            Some((body, trips))
        };
        Some(Self { outer, inner, lead, bodies: [counted(outer)?, counted(inner)?], steps })
    }

    /// The pair of rounds comes before each of the loop's own, which runs when there is no pair to be had.
    fn emit(&self, function: &mut Function, structure: &Structure) {
        let (loops, (outer, outer_trips)) = (&structure.loops, &self.bodies[0]);
        let (header, preheader, latch) =
            (loops.all[self.outer].header, loops.preheader(self.outer), loops.latch(self.outer));
        let top = function.add_block();
        let params = function[header].params.clone();
        let state: Values = params.iter().map(|&param| function.add_param(top, function.ty(param))).collect();
        let single = Edge::new(header, &state);
        let mut editor = Editor::new(function, top);
        // The last round is left to the loop itself, which alone then has to leave.
        let args: Values = state.iter().chain(&outer.invariants).copied().collect();
        let count = outer_trips.emit(&mut editor, &mut Slice::new(&outer.function, &args));
        let two = editor.constant(editor.ty(count), 2);
        let has_pair = editor.compare(Compare::ULt, two, count);
        editor.require(has_pair, single.clone());
        let mut second = state.clone();
        for (value, step) in second.iter_mut().zip(&self.steps) {
            *value = step.map_or(*value, |step| carried::advanced(&mut editor, *value, step));
        }
        let ((inner, trips), start) = (&self.bodies[1], jump_args(editor.function, loops.preheader(self.inner)));
        let [x, y] = [&state, &second].map(|state| {
            let mut copier = Copier::in_place();
            copier.bind(&params, state);
            self.copy_lead(&mut editor, &mut copier, &single);
            let args: Values =
                start.iter().chain(&inner.invariants).map(|&it| copier.value(editor.function, it)).collect();
            let count = trips.emit(&mut editor, &mut Slice::new(&inner.function, &args));
            let least = editor.constant(Type::I64, MIN_ROUNDS);
            let is_long = editor.compare(Compare::ULt, least, count);
            editor.require(is_long, single.clone());
            (copier, args, count)
        });
        let count = editor.binary(Binary::UMin, x.2, y.2);
        let (mut copiers, starts) = ([x.0, y.0], self.together(&mut editor, [x.1, y.1], count));
        let mut state = state;
        for (copier, start) in copiers.iter_mut().zip(starts) {
            copier.bind(&params, &state);
            state = self.finish(&mut editor, copier, structure, &start);
        }
        editor.jump(top, &state);
        for from in [preheader, latch] {
            function[from].terminator.edges_mut()[0].to = top;
        }
    }

    fn copy_lead(&self, editor: &mut Editor, copier: &mut Copier, otherwise: &Edge) {
        for (at, &block) in self.lead.iter().enumerate() {
            let data = editor.function[block].clone();
            data.insts.iter().for_each(|&inst| _ = copier.inst(editor, inst));
            if let (Some(&next), false) = (self.lead.get(at + 1), matches!(data.terminator, Terminator::Jump(_))) {
                let (mut terminator, onward) = (data.terminator, editor.add_block());
                terminator.map_uses(|value| copier.value(editor.function, value));
                let redirect =
                    |edge: &mut Edge| *edge = if edge.to == next { onward.into() } else { otherwise.clone() };
                terminator.edges_mut().iter_mut().for_each(redirect);
                editor.terminate(terminator);
                editor.descend_to(onward);
            }
        }
    }

    /// Runs both inner loops until one has a single round left. Gives where each then stands.
    fn together(&self, editor: &mut Editor, args: [Values; 2], count: Value) -> [Values; 2] {
        let (inner, size) = (&self.bodies[1].0, self.bodies[1].0.nexts.len());
        // One counter serves every induction.
        let count = editor.binary_const(Binary::UMin, count, i32::MAX as u64);
        let count = editor.resize(Scalar::I32, false, count);
        let rounds = editor.binary_const(Binary::Sub, count, 1);
        let steps: Vec<_> =
            inner.carried().iter().zip(&inner.nexts).map(|(&x, &y)| carried::step(&inner.function, x, y)).collect();
        let state = |editor: &mut Editor, side: usize, carried: &[Value]| -> Values {
            let own = carried[1 + side * size..].iter().zip(&args[side]).zip(&steps);
            own.map(|((&value, &start), step)| step.map_or(value, |step| grown(editor, start, carried[0], step)))
                .collect()
        };
        let mut first: Values = smallvec![editor.constant(Type::I32, 0)];
        first.extend(args.iter().flat_map(|args| args[..size].iter().copied()));
        let last = editor.repeat(&first, |editor, carried| {
            let mut next: Values = smallvec![editor.binary_const(Binary::Add, carried[0], 1)];
            for (side, args) in args.iter().enumerate() {
                let mut copier = Copier::from(&inner.function);
                copier.bind(inner.function.params(), &[&state(editor, side, carried), &args[size..]].concat());
                inner.function[Function::ENTRY].insts.iter().for_each(|&inst| _ = copier.inst(editor, inst));
                next.extend(inner.nexts.iter().map(|&value| copier.value(editor.function, value)));
            }
            (editor.compare(Compare::SLt, next[0], rounds), next)
        });
        [0, 1].map(|side| state(editor, side, &[&[rounds], &last[1..]].concat()))
    }

    /// Copies a round from its inner loop on, and gives the outer loop's next parameters.
    fn finish(&self, editor: &mut Editor, copier: &mut Copier, structure: &Structure, start: &[Value]) -> Values {
        let (loops, from) = (&structure.loops, editor.block());
        let (preheader, latch) = (loops.preheader(self.inner), loops.latch(self.outer));
        // A block with no instructions leads the copy in. The round is known not to be the last.
        let entrance = editor.add_block();
        editor.function[entrance].terminator = Terminator::Jump(Edge::new(loops.all[self.inner].header, start));
        let (tester, leaving) = loops.exits(editor.function, self.outer)[0];
        let staying = Terminator::Jump(editor.function[tester].terminator.edges()[1 - leaving].clone());
        let test = std::mem::replace(&mut editor.function[tester].terminator, staying);
        let rest = loops.all[self.outer].blocks.iter().skip_while(|&&block| block != preheader).skip(1).copied();
        let blocks: Vec<Block> = [entrance].into_iter().chain(rest).collect();
        editor.move_to(from);
        let mut end = None;
        copier.blocks(editor, &blocks, |copy, _| end = Some(copy));
        editor.function[tester].terminator = test;
        editor.function[entrance].terminator = Terminator::Unreachable;
        // Constants may show that the inner loop never ends.
        let next = jump_args(editor.function, end.unwrap_or(latch));
        let end = end.unwrap_or_else(|| editor.add_block());
        editor.move_to(end);
        next
    }
}
