//! Estimates of how long code takes, in about a third of a cycle, for choosing how to vectorise it.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Cast, Function, Op, Scalar, Space, Type, Unary, Value};
use rustc_hash::FxHashMap;

use super::access::{Spread, suits_rows};
use super::linearise::linearise;
use super::shapes::{Shape, Shapes};
use super::structure::Structure;
use super::widen::Source;
use crate::analysis::loops::{Loop, Loops, jump_args};
use crate::analysis::patterns::with_constant;
use crate::opt::licm::is_slow;

/// How many times a loop is taken to go round.
const TRIPS: f32 = 24.0;
/// How much longer a loop runs when it waits for its slowest lane.
const DIVERGENCE: f32 = 1.4;
/// A miss in the first-level cache.
const MISS: f32 = 12.0;
/// How many waiting instructions the processor looks past.
const LOOKAHEAD: usize = 64;
/// Beyond this many registers, values from outside a loop are read from memory at no cost.
const MAX_INVARIANT_REGISTERS: f32 = 6.0;

/// How often a block runs, for each time that the function does.
fn frequency(function: &Function, structure: &Structure, block: Block) -> f32 {
    TRIPS.powi(structure.loops.depth(block).min(4) as i32) * if function[block].cold { 0.01 } else { 1.0 }
}

/// The cost of one work-item on its own. It has nothing to do while it waits for the last round of a loop.
pub fn alone(function: &Function, structure: &Structure, vector_bytes: u32) -> f32 {
    let loops = &structure.loops;
    let of_block = |&block: &Block| {
        let insts = function[block].insts.iter().map(|&inst| scalar(function, inst, vector_bytes));
        frequency(function, structure, block) * (insts.sum::<f32>().max(unhidden_latency(function, block)) + 1.0)
    };
    let waiting = loops.all.iter().filter(|(_, data)| data.is_innermost).map(|(id, data)| {
        let busy: f32 = data.blocks.iter().map(of_block).sum();
        (frequency(function, structure, data.header) * carried_latency(function, loops, id) - busy).max(0.0)
    });
    structure.order.iter().map(of_block).chain(waiting).sum()
}

/// About the longest chain from one round of a loop to the next.
fn carried_latency(function: &Function, loops: &Loops, id: Loop) -> f32 {
    let (data, next) = (&loops.all[id], jump_args(function, loops.latch(id)));
    // A counter is ready long before it is needed.
    let carried = function[data.header].params.iter().zip(&next);
    let is_counter = |param, next| with_constant(function, Binary::Add, next).is_some_and(|(x, _)| x == param);
    let mut ready: FxHashMap<Value, f32> =
        carried.filter(|&(&param, &next)| !is_counter(param, next)).map(|(&param, _)| (param, 0.0)).collect();
    for &inst in data.blocks.iter().flat_map(|&block| &function[block].insts) {
        let operands = function[inst].args.iter().filter_map(|arg| ready.get(arg).copied()).reduce(f32::max);
        ready.extend(operands.map(|operands| (inst, operands + latency(function, inst))));
    }
    next.iter().filter_map(|next| ready.get(next).copied()).fold(0.0, f32::max)
}

/// How much of a block's longest chain the processor cannot overlap with what follows.
fn unhidden_latency(function: &Function, block: Block) -> f32 {
    let insts = &function[block].insts;
    if insts.len() <= LOOKAHEAD {
        return 0.0;
    }
    let mut ready = FxHashMap::default();
    for &inst in insts {
        let operands = function[inst].args.iter().filter_map(|arg| ready.get(arg).copied()).fold(0.0, f32::max);
        ready.insert(inst, operands + latency(function, inst));
    }
    ready.into_values().fold(0.0, f32::max) * (1.0 - LOOKAHEAD as f32 / insts.len() as f32)
}

fn latency(function: &Function, inst: Value) -> f32 {
    let cycles = match function[inst].op {
        _ if is_addressing(function, inst) => 0.0,
        op if is_slow(op) => 12.0,
        Op::Fma | Op::Load(_) => 4.0,
        Op::Binary(op) if op.is_float() || op.wrapping() == Binary::Mul => 3.0,
        Op::Binary(Binary::Rotl) if function.ty(inst).is_vector() => 2.0,
        _ => 1.0,
    };
    3.0 * cycles
}

/// What work-items that run alone lose to the caches. Where neighbours use neighbouring elements in a loop, each on
/// its own strides through memory.
pub fn striding_penalty(source: &Source) -> f32 {
    let Source { function, structure, shapes } = *source;
    let strides = |&&inst: &&Value| {
        let (Op::Load(access) | Op::Store(access)) = function[inst].op else { return false };
        let stride = Spread::stride_of(function, shapes, inst);
        access.space == Space::Global && stride.is_some_and(|stride| (1..=16).contains(&stride))
    };
    let in_loops = structure.order.iter().filter(|&&block| structure.loops.depth(block) > 0);
    let count = |block: Block| function[block].insts.iter().filter(strides).count() as f32;
    in_loops.map(|&block| frequency(function, structure, block) * MISS * count(block)).sum()
}

/// Whether each lane goes along a row of its own in a loop, with rows that compete for the same cache sets.
pub fn walks_rows(source: &Source) -> bool {
    let Source { function, structure, shapes } = *source;
    let is_walk = |&inst: &Value| {
        matches!(function[inst].op, Op::Load(access) if access.space == Space::Global)
            && Spread::stride_of(function, shapes, inst).is_some_and(|it| it != 0 && it % 2048 == 0)
    };
    structure.order.iter().any(|&block| structure.loops.depth(block) > 0 && function[block].insts.iter().any(is_walk))
}

/// Whether loops read what differs along the lanes only where it is the same `across` them, as in a matrix product.
pub fn rows_read_alike(source: &Source, across: &Shapes) -> bool {
    let Source { function, structure, shapes } = *source;
    let in_loops = structure.order.iter().filter(|&&block| structure.loops.depth(block) > 0);
    let is_spread = |&inst: &Value| {
        matches!(function[inst].op, Op::Load(access) if access.space == Space::Global) && !shapes.is_uniform(inst)
    };
    let mut loads = in_loops.flat_map(|&block| function[block].insts.iter().copied()).filter(is_spread).peekable();
    loads.peek().is_some() && loads.all(|inst| across.is_uniform(inst))
}

/// The cost of `width` work-items together.
pub fn together(source: &Source, width: u16, vector_bytes: u32) -> f32 {
    let Source { function, structure, shapes } = *source;
    let (steps, model) = (linearise(function, structure, shapes), Model { source, width, vector_bytes });
    let of_block = |&block: &Block| {
        let is_masked = !steps[block].is_converged;
        let insts: f32 = function[block].insts.iter().map(|&inst| model.inst(inst, is_masked)).sum();
        let blends = function[block].params.iter().filter(|_| shapes.joins.contains(block));
        let blends: f32 = blends.map(|&param| model.registers(function.ty(param))).sum();
        let waits = structure.loops.around(block).filter(|&id| shapes.joins.is_divergent(structure, id)).count();
        let control = if shapes.is_divergent(function, block) { 5.0 } else { 1.0 };
        frequency(function, structure, block) * DIVERGENCE.powi(waits.min(2) as i32) * (insts + blends + control)
    };
    structure.order.iter().map(of_block).sum()
}

fn scalar(function: &Function, value: Value, vector_bytes: u32) -> f32 {
    let inst = &function[value];
    let widest = inst.args.iter().map(|&arg| function.ty(arg).bytes()).fold(inst.ty.bytes(), u32::max);
    let registers = widest.div_ceil(vector_bytes).max(1) as f32;
    match inst.op {
        _ if is_addressing(function, value) => 0.0,
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => 12.0 * f32::from(inst.ty.lanes),
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => 12.0 * registers,
        Op::Call(_) | Op::Print => 60.0,
        Op::Atomic(..) => 8.0,
        Op::Binary(Binary::Rotl) if inst.ty.is_vector() => 3.0 * registers,
        Op::Concat => inst.args.len() as f32,
        Op::Extract(_) if function[inst.args[0]].op == Op::Concat => 0.0,
        Op::Extract(_) => 1.0,
        Op::Fma | Op::Load(_) | Op::Store(_) => 1.5 * registers,
        Op::Binary(op) if op.is_float() => 1.5 * registers,
        _ => registers,
    }
}

/// Whether an instruction is likely to vanish into an addressing mode.
fn is_addressing(function: &Function, value: Value) -> bool {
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
    vector_bytes: u32,
}

impl Model<'_> {
    /// Narrow lanes are mostly held in 32 bits.
    fn registers(&self, ty: Type) -> f32 {
        (ty.scalar.bytes().max(4) * u32::from(ty.lanes * self.width)).div_ceil(self.vector_bytes) as f32
    }

    fn inst(&self, value: Value, is_masked: bool) -> f32 {
        let Source { function, shapes, .. } = *self.source;
        let inst = &function[value];
        if shapes.of(value) != Shape::Varying || is_addressing(function, value) {
            return 0.5 * scalar(function, value, self.vector_bytes);
        }
        let operand = inst.args.first().map_or(inst.ty, |&arg| function.ty(arg));
        let (registers, lanes) = (self.registers(inst.ty).max(self.registers(operand)), f32::from(self.width));
        let has_constant = || function.as_constant(inst.args[1]).is_some();
        let is_64_bit = [inst.ty.scalar, operand.scalar].contains(&Scalar::I64);
        match inst.op {
            Op::Load(_) => self.access(value, inst.ty, is_masked, false),
            Op::Store(_) => self.access(value, function.ty(inst.args[1]), is_masked, true),
            Op::Atomic(..) if shapes.is_uniform(inst.args[0]) => 20.0,
            Op::Call(_) | Op::Print | Op::Atomic(..) => lanes * (scalar(function, value, self.vector_bytes) + 2.0),
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) if is_64_bit => 14.0 * lanes,
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) if has_constant() => 9.0 * registers,
            Op::Binary(Binary::Mul) if has_constant() => 3.0 * registers,
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) => 24.0 * registers,
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => 12.0 * registers,
            Op::Binary(Binary::SMulHi | Binary::UMulHi) if is_64_bit => 16.0 * registers,
            Op::Binary(Binary::Mul | Binary::MulNsw) if is_64_bit => 6.0 * registers,
            Op::Cast(Cast::FloatToSInt | Cast::SIntToFloat | Cast::UIntToFloat) if is_64_bit => 3.0 * lanes,
            Op::Binary(Binary::SMulHi | Binary::UMulHi) | Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => {
                6.0 * registers
            }
            Op::Binary(Binary::Rotl) => 3.0 * registers,
            Op::Extract(_) => 3.0 * self.registers(inst.ty),
            Op::Concat | Op::Shuffle(_) | Op::Insert(_) | Op::Any | Op::All => 3.0 * registers,
            Op::Fma => 1.5 * registers,
            Op::Binary(op) if op.is_float() => 1.5 * registers,
            _ => registers,
        }
    }

    fn access(&self, inst: Value, ty: Type, is_masked: bool, is_store: bool) -> f32 {
        let Source { function, shapes, .. } = *self.source;
        let pieces = f32::from(self.width) * ty.bytes().div_ceil(16) as f32;
        match Spread::stride_of(function, shapes, inst) {
            Some(stride) if stride.unsigned_abs() == ty.bytes().into() => {
                self.registers(ty) * if is_masked { 3.0 } else { 1.5 }
            }
            Some(stride) if !is_masked && !is_store && suits_rows(ty, stride) => {
                2.0 * self.registers(ty.lane()) * (stride / i64::from(ty.scalar.bytes())) as f32
            }
            Some(_) if !is_masked => pieces * 2.5,
            _ => pieces * if is_masked { 4.5 } else { 3.5 },
        }
    }
}

/// About how many vector registers `width` work-items need, on average, where most of their time goes.
pub fn pressure(source: &Source, width: u16, vector_bytes: u32) -> f32 {
    let Source { function, structure, shapes } = *source;
    let (model, loops) = (Model { source, width, vector_bytes }, &structure.loops);
    let weight = |&block: &Block| frequency(function, structure, block) * function[block].insts.len() as f32;
    let hottest = structure.order.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))).and_then(|&it| loops.of(it));
    let blocks = structure.order.iter().filter(|&&block| loops.of(block) == hottest && !function[block].cold);
    // Each value's first and last step. One from outside the loop could be read from memory, so it counts for half.
    let (mut spans, mut now) = (SecondaryMap::<Value, Option<(usize, usize)>>::new(), 0);
    for &block in blocks {
        let data = &function[block];
        for &value in data.params.iter().chain(&data.insts) {
            now += 1;
            spans[value] = Some((now, now));
            function[value].args.iter().for_each(|&arg| spans[arg] = Some((spans[arg].map_or(0, |it| it.0), now)));
        }
        data.terminator.uses().for_each(|used| spans[used] = Some((spans[used].map_or(0, |it| it.0), now + 1)));
    }
    let (mut changes, mut invariant) = (vec![0.0; now + 2], 0.0f32);
    for (value, span) in spans.iter().filter(|&(value, _)| shapes.of(value) == Shape::Varying) {
        let registers = model.registers(function.ty(value));
        match *span {
            _ if is_addressing(function, value) => {}
            Some((0, _)) => invariant += 0.5 * registers,
            Some((first, last)) => {
                changes[first] += registers;
                changes[last] -= registers;
            }
            None => {}
        }
    }
    changes[0] += invariant.min(MAX_INVARIANT_REGISTERS);
    if let Some(id) = hottest.filter(|&id| shapes.joins.is_divergent(structure, id)) {
        // The mask, and the results of the lanes that have left.
        let results = function[structure.exit(id)].params.iter().filter(|&&param| shapes.of(param) == Shape::Varying);
        changes[0] +=
            model.registers(Type::I32) + results.map(|&param| model.registers(function.ty(param))).sum::<f32>();
    }
    let live = changes.iter().scan(0.0, |live, change| {
        *live += change;
        Some(*live)
    });
    live.sum::<f32>() / changes.len() as f32
}
