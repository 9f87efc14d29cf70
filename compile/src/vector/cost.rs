//! Estimates of how long code takes, for choosing how to vectorise it.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Cast, Function, Op, Scalar, Type, Unary, Value};
use davit_target::{Costs, Operation, Target};
use rustc_hash::FxHashMap;

use super::access::{Spread, suits_rows};
use super::linearise::linearise;
use super::per_lane::update::Updates;
use super::scans;
use super::shapes::Shape;
use super::structure::Structure;
use super::widen::Source;
use crate::analysis::loops::Loop;
use crate::analysis::recurrence::Recurrences;
use crate::analysis::values::homes;
use crate::opt::licm::is_slow;

/// How many times a loop is taken to go round, if nothing suggests another number.
const TRIPS: u64 = 24;
/// A loop that is known to be longer counts as this, so that it does not hide the others, which may be as long.
const MAX_TRIPS: u64 = 96;
/// How much longer a loop runs when it waits for its slowest lane.
const DIVERGENCE: f32 = 1.4;
/// The same, for a scan. Each round may be its last, and the longest of eight such runs is nearly three times the mean.
const SCAN_DIVERGENCE: f32 = 2.8;
/// How much longer it takes to count bits by adding up their groups, than by a conversion to a float.
const ADDING_BITS: f32 = 2.0;
/// Only this many of the loops around a block count.
const MAX_DEPTH: usize = 4;
/// How often a cold block runs, beside its neighbours.
const RARELY: f32 = 0.01;
/// Work that all lanes share overlaps with vector work, so it counts for only this much.
const SHARED_WORK: f32 = 0.5;
/// A gather loads each lane's record in pieces of this size.
const PIECE_BYTES: u32 = 16;
const STRADDLING: f32 = 2.5;
/// Neighbouring stores to one line leave the core together. Those to several lanes' records, in turn, cannot.
const INTERLEAVED_STORES: f32 = 2.0;

/// How often a block runs, for each time that the function does.
pub fn frequency(function: &Function, structure: &Structure, block: Block) -> f32 {
    let trips = structure.loops.around(block).map(|id| structure.trips[id].unwrap_or(TRIPS).min(MAX_TRIPS));
    trips.take(MAX_DEPTH).product::<u64>() as f32 * if function[block].cold { RARELY } else { 1.0 }
}

/// The cost of one work-item on its own.
pub fn alone(function: &Function, structure: &Structure, target: Target) -> f32 {
    of_blocks(function, structure, &homes(function), &structure.order, target)
}

/// The part of that which is spent in one loop.
pub fn of_loop(function: &Function, structure: &Structure, homes: &Homes, id: Loop, target: Target) -> f32 {
    of_blocks(function, structure, homes, &structure.loops.all[id].blocks, target)
}

/// The part that is hoisted out of the loop over work-items, since it is arithmetic that all of them share.
pub fn hoisted(source: &Source, target: Target) -> f32 {
    let Source { function, structure, shapes } = *source;
    let blocks = structure.order.iter().filter(|&&block| structure.loops.depth(block) == 0 && !function[block].cold);
    let is_shared =
        |&&inst: &&Value| function[inst].op.is_pure() && shapes.is_uniform(inst) && !shapes.is_guessed(inst);
    blocks.flat_map(|&block| &function[block].insts).filter(is_shared).map(|&inst| scalar(function, inst, target)).sum()
}

type Homes = SecondaryMap<Value, Option<Block>>;

/// Scalar code has nothing to do while it waits for the last round of a loop.
fn of_blocks(function: &Function, structure: &Structure, homes: &Homes, blocks: &[Block], target: Target) -> f32 {
    let loops = &structure.loops;
    let of_block = |&block: &Block| {
        let insts = function[block].insts.iter().map(|&inst| scalar(function, inst, target));
        frequency(function, structure, block)
            * (insts.sum::<f32>().max(unhidden_latency(function, block, target.costs)) + 1.0)
    };
    let innermost = blocks.iter().filter_map(|&block| loops.headed_by(block)).filter(|&id| loops.all[id].is_innermost);
    let waiting = innermost.map(|id| {
        let (data, recurrences) = (&loops.all[id], Recurrences::new(function, loops, homes, id));
        // A counter is ready long before it is needed.
        let chains =
            recurrences.all.iter().filter(|it| it.step.is_none_or(|step| function.as_constant(step).is_none()));
        let chains: Vec<_> = chains.map(|it| (it.value, it.next)).collect();
        let insts = data.blocks.iter().flat_map(|&block| function[block].insts.iter().copied());
        let latency = chain_latency(function, insts, &chains, target.costs);
        (frequency(function, structure, data.header) * latency - data.blocks.iter().map(of_block).sum::<f32>()).max(0.0)
    });
    blocks.iter().map(of_block).chain(waiting).sum()
}

/// About the longest chain from one round of a loop to the next. `carried` has each parameter with its next value.
pub fn chain_latency(
    function: &Function,
    insts: impl Iterator<Item = Value>,
    carried: &[(Value, Value)],
    costs: &Costs,
) -> f32 {
    let mut ready: FxHashMap<Value, f32> = carried.iter().map(|it| (it.0, 0.0)).collect();
    for inst in insts {
        let operands = function[inst].args.iter().filter_map(|arg| ready.get(arg).copied()).reduce(f32::max);
        ready.extend(operands.map(|operands| (inst, operands + latency(function, inst, costs))));
    }
    carried.iter().filter_map(|it| ready.get(&it.1).copied()).fold(0.0, f32::max)
}

/// How much of a block's longest chain the processor cannot overlap with what follows.
fn unhidden_latency(function: &Function, block: Block, costs: &Costs) -> f32 {
    let insts = &function[block].insts;
    if insts.len() <= costs.lookahead {
        return 0.0;
    }
    let mut ready = FxHashMap::default();
    for &inst in insts {
        let operands = function[inst].args.iter().filter_map(|arg| ready.get(arg).copied()).fold(0.0, f32::max);
        ready.insert(inst, operands + latency(function, inst, costs));
    }
    ready.into_values().fold(0.0, f32::max) * (1.0 - costs.lookahead as f32 / insts.len() as f32)
}

fn latency(function: &Function, inst: Value, costs: &Costs) -> f32 {
    match function[inst].op {
        _ if is_addressing(function, inst) => 0.0,
        op if is_slow(op) => costs.divide_latency,
        Op::Fma => costs.fma_latency,
        Op::Load(_) => costs.load_latency,
        Op::Binary(op) if op.is_float() || op.wrapping() == Binary::Mul => costs.multiply_latency,
        Op::Binary(Binary::Rotl) if function.ty(inst).is_vector() => costs.rotate_latency,
        _ => costs.latency,
    }
}

/// How many registers a value of `width` work-items fills. A mask mostly has lanes of 32 bits.
pub fn registers(ty: Type, width: u16, target: Target) -> f32 {
    bytes(ty, width).div_ceil(target.vector_bytes) as f32
}

fn bytes(ty: Type, width: u16) -> u32 {
    u32::from(ty.lanes * width) * if ty.scalar == Scalar::Bool { 4 } else { ty.scalar.bytes() }
}

/// The cost of `width` work-items together.
pub fn together(source: &Source, width: u16, target: Target) -> f32 {
    of_lanes(Model { source, width, target, is_partial: false })
}

/// The same, where some of them are missing, as at the end of a row.
pub fn partial(source: &Source, width: u16, target: Target) -> f32 {
    of_lanes(Model { source, width, target, is_partial: true })
}

fn of_lanes(model: Model) -> f32 {
    let Model { source: source @ &Source { function, structure, shapes }, target, .. } = model;
    let steps = linearise(function, structure, shapes);
    let (updates, scans) = (Updates::new(source), scans::find(source));
    let of_block = |&block: &Block| {
        let is_masked = model.is_partial || !steps[block].is_converged;
        let insts = function[block].insts.iter().filter(|&&inst| !updates.defers(inst));
        let insts: f32 = insts.map(|&inst| model.inst(inst, is_masked)).sum();
        let blends = function[block].params.iter().filter(|_| shapes.joins.contains(block));
        let blends: f32 = blends.map(|&param| model.registers(function.ty(param))).sum();
        let divergent = structure.loops.around(block).filter(|&id| shapes.joins.is_divergent(structure, id));
        let waiting: f32 =
            divergent.take(2).map(|id| if scans.contains(id) { SCAN_DIVERGENCE } else { DIVERGENCE }).product();
        let control = if shapes.is_divergent(function, block) { target.costs.divergent_branch } else { 1.0 };
        frequency(function, structure, block) * waiting * (insts + blends + control)
    };
    structure.order.iter().map(of_block).sum()
}

pub fn scalar(function: &Function, value: Value, target: Target) -> f32 {
    let inst = &function[value];
    let widest = inst.args.iter().map(|&arg| function.ty(arg).bytes()).fold(inst.ty.bytes(), u32::max);
    let registers = target.work(widest);
    let costs = target.costs;
    match inst.op {
        _ if is_addressing(function, value) => 0.0,
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => {
            costs.divide * f32::from(inst.ty.lanes)
        }
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => costs.float_divide * registers,
        Op::Call(_) | Op::Print => costs.call,
        Op::Atomic(..) => costs.atomic,
        Op::Binary(Binary::Rotl) if inst.ty.is_vector() => costs.rotate * registers,
        Op::Concat => inst.args.len() as f32,
        Op::Extract(_) if function[inst.args[0]].op == Op::Concat => 0.0,
        Op::Extract(_) => 1.0,
        Op::Load(_) | Op::Store(_) => costs.access * registers,
        Op::Fma => costs.float * registers,
        Op::Binary(op) if op.is_float() => costs.float * registers,
        _ => registers,
    }
}

/// Whether an instruction is likely to vanish into an addressing mode.
pub fn is_addressing(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::PtrAdd | Op::GlobalAddr(_) | Op::SlotAddr(_) | Op::WorkItem(..) => true,
        Op::Cast(Cast::SExt | Cast::ZExt) => inst.ty == Type::I64,
        Op::Binary(Binary::Shl) => inst.ty == Type::I64 && function.as_constant(inst.args[1]).is_some_and(|by| by <= 3),
        _ => false,
    }
}

struct Model<'a> {
    source: &'a Source<'a>,
    width: u16,
    target: Target,
    is_partial: bool,
}

impl Model<'_> {
    fn registers(&self, ty: Type) -> f32 {
        if ty.is_void() { 0.0 } else { self.target.work(bytes(ty, self.width)) }
    }

    fn inst(&self, value: Value, is_masked: bool) -> f32 {
        let Source { function, shapes, .. } = *self.source;
        let (inst, costs) = (&function[value], self.target.costs);
        if shapes.of(value) != Shape::Varying || is_addressing(function, value) {
            return SHARED_WORK * scalar(function, value, self.target);
        }
        let operand = inst.args.first().map_or(inst.ty, |&arg| function.ty(arg));
        let (registers, lanes) = (self.registers(inst.ty).max(self.registers(operand)), f32::from(self.width));
        let has_constant = || function.as_constant(inst.args[1]).is_some();
        let is_64_bit = [inst.ty.scalar, operand.scalar].contains(&Scalar::I64);
        match inst.op {
            Op::Load(_) => self.access(value, inst.ty, is_masked, false),
            Op::Store(_) => self.access(value, function.ty(inst.args[1]), is_masked, true),
            Op::Atomic(..) if shapes.is_uniform(inst.args[0]) => costs.combined_atomic,
            Op::Call(_) | Op::Print | Op::Atomic(..) => {
                lanes * (scalar(function, value, self.target) + costs.lane_turn)
            }
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) if is_64_bit => {
                costs.long_divide_lane * lanes
            }
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) if has_constant() => {
                costs.vector_divide_by_constant * registers
            }
            Op::Binary(Binary::Mul) if has_constant() => costs.multiply_by_constant * registers,
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => costs.vector_divide * registers,
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => costs.float_divide * registers,
            Op::Binary(Binary::SMulHi | Binary::UMulHi) if is_64_bit => costs.long_multiply_high * registers,
            Op::Binary(Binary::Mul | Binary::MulNsw) if is_64_bit => costs.long_multiply * registers,
            Op::Cast(Cast::FloatToSInt | Cast::SIntToFloat | Cast::UIntToFloat) if is_64_bit => {
                costs.long_conversion_lane * lanes
            }
            Op::Binary(Binary::SMulHi | Binary::UMulHi) => costs.multiply_high * registers,
            Op::Unary(Unary::Clz) if !is_64_bit => costs.count_bits * registers,
            Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => {
                costs.count_bits * registers * if self.target.has(Operation::Popcount) { 1.0 } else { ADDING_BITS }
            }
            Op::Binary(Binary::Rotl) => costs.rotate * registers,
            Op::Extract(_) => self.transposition(operand) * self.registers(inst.ty),
            Op::Concat => self.transposition(inst.ty) * registers,
            Op::Shuffle(_) | Op::Insert(_) | Op::Any | Op::All => costs.shuffle * registers,
            Op::Fma => costs.float * registers,
            Op::Binary(op) if op.is_float() => costs.float * registers,
            _ => registers,
        }
    }

    /// For each register, between records and columns. One that straddles the blocks of a register needs more steps.
    fn transposition(&self, record: Type) -> f32 {
        let straddles = record.bytes() > PIECE_BYTES && !record.lanes.is_power_of_two();
        self.target.costs.shuffle * if straddles { STRADDLING } else { 1.0 }
    }

    fn access(&self, inst: Value, ty: Type, is_masked: bool, is_store: bool) -> f32 {
        let Source { function, shapes, .. } = *self.source;
        let (pieces, costs) = (f32::from(self.width) * ty.bytes().div_ceil(PIECE_BYTES) as f32, self.target.costs);
        let is_apart = |stride: i64| stride.unsigned_abs() > self.target.cache.line_bytes;
        match Spread::stride_of(function, shapes, inst) {
            Some(stride) if stride.unsigned_abs() == ty.bytes().into() => {
                let has_masked_moves = self.target.masks.guard(ty.scalar.bytes());
                match (self.is_partial, is_masked) {
                    (true, _) if !has_masked_moves => f32::from(self.width * ty.lanes) * costs.masked_lane,
                    (true, _) if is_store => self.registers(ty) * costs.partial_store,
                    (_, true) => self.registers(ty) * costs.masked_access,
                    (_, false) => self.registers(ty) * costs.access,
                }
            }
            Some(stride) if !is_masked && !is_store && suits_rows(ty, stride) => {
                costs.row_load * self.registers(ty.lane()) * (stride / i64::from(ty.scalar.bytes())) as f32
            }
            Some(stride) if !is_masked && is_store && ty.bytes() > PIECE_BYTES && is_apart(stride) => {
                pieces * costs.strided_lane * INTERLEAVED_STORES
            }
            Some(_) if !is_masked => pieces * costs.strided_lane,
            _ => pieces * if is_masked { costs.masked_lane } else { costs.gathered_lane },
        }
    }
}
