//! Predictive commoning: what a round stores and a later one loads, as in `y[i] = a * y[i - 1]`, goes in a register too.
//!
//! The chain from round to round then does not pass through memory, which would double its length.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Builder, Function, Op, Type, Value};
use smallvec::SmallVec;

use super::copier::Copier;
use super::{Editor, Substitution, dce, loop_simplify, simplify_cfg};
use crate::analysis::alias::{Aliases, MemoryFacts, Place, strip_offset};
use crate::analysis::linear::Sum;
use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::values::homes;

/// How many rounds a value is kept for.
const MAX_DISTANCE: i64 = 3;
/// More would take the registers that a round needs.
const MAX_CARRIED: usize = 6;
/// A loop takes time as their square.
const MAX_ACCESSES: usize = 64;

#[derive(Clone, Copy)]
struct Access {
    inst: Value,
    block: Block,
    /// Where it comes in a round.
    order: usize,
    is_store: bool,
    ty: Type,
    place: Place,
    base: Value,
    offset: i64,
}

/// A store, and the loads that get its value after one round, two rounds and so on.
struct Chain {
    store: Access,
    loads: SmallVec<[Access; 3]>,
}

/// An innermost loop, whose accesses are all plain.
struct Round<'a> {
    loops: &'a Loops,
    id: Loop,
    aliases: &'a Aliases<'a>,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    accesses: Vec<Access>,
}

/// Addresses must be in their standard form, and blocks numbered in reverse postorder.
pub fn run(function: &mut Function, memory: MemoryFacts) {
    if !may_have_chain(function) {
        return;
    }
    let mut copy = function.clone();
    let loops = loop_simplify::run(&mut copy);
    let (aliases, homes, mut substitution) = (Aliases::new(&copy, memory), homes(&copy), Substitution::default());
    for id in loops.all.keys().filter(|&id| loops.all[id].is_innermost) {
        let Some(round) = Round::new(&copy, &loops, id, &aliases, &homes) else { continue };
        let chains: Vec<Chain> = round.accesses.iter().filter_map(|&store| round.chain(&copy, store)).collect();
        if chains.iter().map(|chain| chain.loads.len()).sum::<usize>() <= MAX_CARRIED {
            chains.iter().for_each(|chain| round.carry(&mut copy, chain, &mut substitution));
        }
    }
    if !substitution.is_empty() {
        substitution.apply(&mut copy);
        simplify_cfg::renumber(&mut copy);
        dce::run(&mut copy);
        *function = copy;
    }
}

/// Whether there is a loop, and an address with a store at one offset from it and a load at another.
fn may_have_chain(function: &Function) -> bool {
    let addresses = |is_store: bool| {
        let is_wanted =
            move |&it: &Value| function[it].op.access().is_some() && function[it].op.has_effect() == is_store;
        function.insts().filter(is_wanted).map(|inst| strip_offset(function, function[inst].args[0]))
    };
    function.blocks.keys().any(|block| function.successors(block).any(|to| to <= block)) && {
        let mut stored = SecondaryMap::<Value, SmallVec<[i64; 2]>>::new();
        addresses(true).for_each(|(base, offset)| stored[base].push(offset));
        addresses(false).any(|(base, offset)| stored[base].iter().take(2).any(|&other| other != offset))
    }
}

impl<'a> Round<'a> {
    fn new(
        function: &Function,
        loops: &'a Loops,
        id: Loop,
        aliases: &'a Aliases<'a>,
        homes: &'a SecondaryMap<Value, Option<Block>>,
    ) -> Option<Self> {
        let insts =
            loops.all[id].blocks.iter().flat_map(|&block| function[block].insts.iter().map(move |&it| (block, it)));
        let describe = |(order, (block, inst)): (usize, (Block, Value))| {
            let (Op::Load(access) | Op::Store(access)) = function[inst].op else { return None };
            let (args, is_store) = (&function[inst].args, matches!(function[inst].op, Op::Store(_)));
            let ty = function.ty(args.get(1).copied().unwrap_or(inst));
            let place = aliases.place(function, access.space, args[0], None);
            let (base, offset) = strip_offset(function, args[0]);
            let is_plain = !access.volatile && order < MAX_ACCESSES;
            is_plain.then_some(Access { inst, block, order, is_store, ty, place, base, offset })
        };
        let accesses =
            insts.filter(|it| !function[it.1].op.is_pure()).enumerate().map(describe).collect::<Option<_>>()?;
        Some(Self { loops, id, aliases, homes, accesses })
    }

    fn is_inside(&self, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.loops.contains(self.id, home))
    }

    /// How far an address moves in each round, modulo 2³².
    fn stride(&self, function: &Function, base: Value) -> Option<i64> {
        let params = &function[self.loops.all[self.id].header].params;
        let nexts = jump_args(function, self.loops.latch(self.id));
        let sum = Sum::of(function, &[(base, 1)]);
        let moves = sum.terms().filter(|it| self.is_inside(it.0)).map(|(term, factor)| {
            let next = nexts[params.iter().position(|&param| param == term)?];
            let step = Sum::of(function, &[(next, factor), (term, factor.wrapping_neg())]);
            step.terms().next().is_none().then_some(step.constant as i32)
        });
        moves.collect::<Option<SmallVec<[i32; 2]>>>()?.into_iter().reduce(i32::wrapping_add).map(i64::from)
    }

    fn chain(&self, function: &Function, store: Access) -> Option<Chain> {
        let (dominators, latch) = (&self.loops.dominators, self.loops.latch(self.id));
        // In a near object, addresses that agree in their low 32 bits are the same.
        let is_near = |access: Access| function[access.inst].op.access().is_some_and(|it| it.is_near());
        (store.is_store && is_near(store) && store.ty != Type::PTR && dominators.dominates(store.block, latch))
            .then_some(())?;
        let stride = self.stride(function, store.base).filter(|it| it.abs() >= store.ty.bytes().into())?;
        // The loads of the first round are made before the loop, so each must be sure to run.
        let exits = self.loops.exits(function, self.id);
        let is_sure =
            |block: Block| exits.iter().map(|it| it.0).chain([latch]).all(|to| dominators.dominates(block, to));
        let load_after = |distance: i64| {
            let wanted = (false, store.ty, store.base, store.offset - distance * stride);
            let load = *self.accesses.iter().find(|it| (it.is_store, it.ty, it.base, it.offset) == wanted)?;
            let is_kept = self.accesses.iter().all(|&other| !self.overwrites(other, store, load, distance, stride));
            (is_kept && is_near(load) && is_sure(load.block)).then_some(load)
        };
        let loads: SmallVec<_> = (1..=MAX_DISTANCE).map_while(load_after).collect();
        let is_computable = || self.slice(function, store.base).is_some();
        (!loads.is_empty() && is_computable()).then_some(Chain { store, loads })
    }

    /// Whether `other` may change what `store` stored, before `load` reads it so many rounds later.
    fn overwrites(&self, other: Access, store: Access, load: Access, distance: i64, stride: i64) -> bool {
        let rounds = i64::from(other.order <= store.order)..=distance - i64::from(other.order > load.order);
        let meets = |round: i64| {
            let start = other.offset + round * stride;
            start < store.offset + i64::from(store.ty.bytes()) && store.offset < start + i64::from(other.ty.bytes())
        };
        other.is_store
            && self.aliases.may_overlap(&other.place, &store.place)
            && (other.base != store.base || rounds.into_iter().any(meets))
    }

    /// The loop's instructions that compute an address from its parameters, in order.
    fn slice(&self, function: &Function, address: Value) -> Option<Vec<Value>> {
        let (header, mut needed, mut slice) = (self.loops.all[self.id].header, vec![address], Vec::new());
        for &block in self.loops.all[self.id].blocks.iter().rev() {
            for &inst in function[block].insts.iter().rev() {
                if needed.extract_if(.., |&mut it| it == inst).count() > 0 {
                    function[inst].op.is_pure().then_some(())?;
                    needed.extend(function[inst].args.iter().filter(|&&arg| self.is_inside(arg)));
                    slice.push(inst);
                }
            }
        }
        slice.reverse();
        needed.iter().all(|it| function[header].params.contains(it)).then_some(slice)
    }

    fn carry(&self, function: &mut Function, Chain { store, loads }: &Chain, substitution: &mut Substitution) {
        let (header, preheader) = (self.loops.all[self.id].header, self.loops.preheader(self.id));
        let (slice, mut copier) = (self.slice(function, store.base).unwrap_or_default(), Copier::in_place());
        copier.bind(&function[header].params, &jump_args(function, preheader));
        let mut editor = Editor::new(function, preheader);
        slice.into_iter().for_each(|inst| _ = copier.inst(&mut editor, inst));
        let (base, mut next) = (copier.value(editor.function, store.base), editor.function[store.inst].args[1]);
        for load in loads {
            let (op, position) = (editor.function[load.inst].op, editor.function.position(load.inst));
            let pointer = editor.ptr_offset(base, load.offset);
            let first = editor.at(position, |editor| editor.emit(op, load.ty, &[pointer]));
            let carried = editor.function.add_param(header, load.ty);
            for (from, arg) in [(preheader, first), (self.loops.latch(self.id), next)] {
                editor.function[from].terminator.edges_mut()[0].args.push(arg);
            }
            substitution.replace(load.inst, carried);
            next = carried;
        }
    }
}
