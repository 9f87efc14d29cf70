//! Estimates of how long code takes, for choosing how to vectorise it.

use davit_ir::{Binary, Block, Cast, Function, Op, Scalar, Type, Unary, Value};
use davit_target::{Costs, Target};
use rustc_hash::FxHashMap;

use super::access::{Spread, suits_rows};
use super::linearise::linearise;
use super::shapes::Shape;
use super::structure::Structure;
use super::widen::Source;
use crate::analysis::recurrence::Recurrences;
use crate::analysis::values::homes;
use crate::opt::licm::is_slow;

/// How many times a loop is taken to go round.
const TRIPS: f32 = 24.0;
/// How much longer a loop runs when it waits for its slowest lane.
const DIVERGENCE: f32 = 1.4;
/// Loops inside more than this many are taken to run no more often.
const MAX_DEPTH: u32 = 4;
/// How often a cold block runs, beside its neighbours.
const RARELY: f32 = 0.01;
/// Work that all lanes share overlaps with vector work, so it counts for only this much.
const SHARED_WORK: f32 = 0.5;
/// A gather loads each lane's record in pieces of this size.
const PIECE_BYTES: u32 = 16;

/// How often a block runs, for each time that the function does.
pub fn frequency(function: &Function, structure: &Structure, block: Block) -> f32 {
    TRIPS.powi(structure.loops.depth(block).min(MAX_DEPTH) as i32) * if function[block].cold { RARELY } else { 1.0 }
}

/// The cost of one work-item on its own. It has nothing to do while it waits for the last round of a loop.
pub fn alone(function: &Function, structure: &Structure, target: Target) -> f32 {
    let (loops, homes) = (&structure.loops, homes(function));
    let of_block = |&block: &Block| {
        let insts = function[block].insts.iter().map(|&inst| scalar(function, inst, target));
        frequency(function, structure, block)
            * (insts.sum::<f32>().max(unhidden_latency(function, block, target.costs)) + 1.0)
    };
    let waiting = loops.all.iter().filter(|(_, data)| data.is_innermost).map(|(id, data)| {
        let busy: f32 = data.blocks.iter().map(of_block).sum();
        let latency =
            carried_latency(function, &data.blocks, &Recurrences::new(function, loops, &homes, id), target.costs);
        (frequency(function, structure, data.header) * latency - busy).max(0.0)
    });
    structure.order.iter().map(of_block).chain(waiting).sum()
}

/// About the longest chain from one round of a loop to the next.
fn carried_latency(function: &Function, blocks: &[Block], recurrences: &Recurrences, costs: &Costs) -> f32 {
    // A counter is ready long before it is needed.
    let chains = recurrences.all.iter().filter(|it| it.step.is_none_or(|step| function.as_constant(step).is_none()));
    let mut ready: FxHashMap<Value, f32> = chains.map(|it| (it.value, 0.0)).collect();
    for &inst in blocks.iter().flat_map(|&block| &function[block].insts) {
        let operands = function[inst].args.iter().filter_map(|arg| ready.get(arg).copied()).reduce(f32::max);
        ready.extend(operands.map(|operands| (inst, operands + latency(function, inst, costs))));
    }
    recurrences.all.iter().filter_map(|it| ready.get(&it.next).copied()).fold(0.0, f32::max)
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

/// How many registers a value of `width` work-items fills. Narrow lanes are mostly held in 32 bits.
pub fn registers(ty: Type, width: u16, target: Target) -> f32 {
    (ty.scalar.bytes().max(4) * u32::from(ty.lanes * width)).div_ceil(target.vector_bytes) as f32
}

/// The cost of `width` work-items together.
pub fn together(source: &Source, width: u16, target: Target) -> f32 {
    let Source { function, structure, shapes } = *source;
    let (steps, model) = (linearise(function, structure, shapes), Model { source, width, target });
    let of_block = |&block: &Block| {
        let is_masked = !steps[block].is_converged;
        let insts: f32 = function[block].insts.iter().map(|&inst| model.inst(inst, is_masked)).sum();
        let blends = function[block].params.iter().filter(|_| shapes.joins.contains(block));
        let blends: f32 = blends.map(|&param| model.registers(function.ty(param))).sum();
        let waits = structure.loops.around(block).filter(|&id| shapes.joins.is_divergent(structure, id)).count();
        let control = if shapes.is_divergent(function, block) { target.costs.divergent_branch } else { 1.0 };
        frequency(function, structure, block) * DIVERGENCE.powi(waits.min(2) as i32) * (insts + blends + control)
    };
    structure.order.iter().map(of_block).sum()
}

fn scalar(function: &Function, value: Value, target: Target) -> f32 {
    let inst = &function[value];
    let widest = inst.args.iter().map(|&arg| function.ty(arg).bytes()).fold(inst.ty.bytes(), u32::max);
    let registers = widest.div_ceil(target.vector_bytes).max(1) as f32;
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
}

impl Model<'_> {
    fn registers(&self, ty: Type) -> f32 {
        registers(ty, self.width, self.target)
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
            Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => costs.count_bits * registers,
            Op::Binary(Binary::Rotl) => costs.rotate * registers,
            Op::Extract(_) => costs.shuffle * self.registers(inst.ty),
            Op::Concat | Op::Shuffle(_) | Op::Insert(_) | Op::Any | Op::All => costs.shuffle * registers,
            Op::Fma => costs.float * registers,
            Op::Binary(op) if op.is_float() => costs.float * registers,
            _ => registers,
        }
    }

    fn access(&self, inst: Value, ty: Type, is_masked: bool, is_store: bool) -> f32 {
        let Source { function, shapes, .. } = *self.source;
        let (pieces, costs) = (f32::from(self.width) * ty.bytes().div_ceil(PIECE_BYTES) as f32, self.target.costs);
        match Spread::stride_of(function, shapes, inst) {
            Some(stride) if stride.unsigned_abs() == ty.bytes().into() => {
                self.registers(ty) * if is_masked { costs.masked_access } else { costs.access }
            }
            Some(stride) if !is_masked && !is_store && suits_rows(ty, stride) => {
                costs.row_load * self.registers(ty.lane()) * (stride / i64::from(ty.scalar.bytes())) as f32
            }
            Some(_) if !is_masked => pieces * costs.strided_lane,
            _ => pieces * if is_masked { costs.masked_lane } else { costs.gathered_lane },
        }
    }
}
