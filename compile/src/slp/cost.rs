//! What scalars and packs cost, in the target's unit.

use davit_ir::{Binary, Block, Cast, Function, Op, Scalar, Type, Unary, Value};
use davit_target::{Operation, Target};

use super::code::{Code, Element};
use super::operands::Operand;
use super::packs::{Pack, filled};

/// How many times a loop is taken to go round.
const TRIPS: f32 = 16.0;
/// Loops inside more than this many are taken to run no more often.
const MAX_DEPTH: u32 = 4;
/// How often a cold block runs, beside its neighbours. What the kernel's arguments alone decide runs as rarely.
const RARELY: f32 = 1.0 / 64.0;
/// A simple operation, or a blend where the target has one.
const SIMPLE: f32 = 1.0;
/// Each pack must save this much, so that a tie stays scalar.
const MARGIN: f32 = 0.25;
/// One instruction that moves lanes costs this share of a shuffle, which may take several.
const LANE_MOVE: f32 = 0.67;
/// Processors make about half as many stores as loads in a cycle.
const STORE_FACTOR: f32 = 2.0;
/// How many integer registers are free for values.
const INTEGER_REGISTERS: u32 = 11;
/// A shuffle between the 16-byte blocks of a register costs about two within them.
pub const BLOCK_BYTES: u32 = 16;

pub fn is_packable(op: Op) -> bool {
    use Binary::{SDiv, SRem, UDiv, URem};
    match op {
        Op::Unary(Unary::RoughRecip | Unary::RoughRsqrt) | Op::Binary(SDiv | UDiv | SRem | URem) => false,
        Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Compare(_) | Op::Select | Op::Cast(_) => true,
        _ => false,
    }
}

/// How often a block runs, for each time that the function does.
pub fn frequency(code: &Code, block: Block) -> f32 {
    TRIPS.powi(code.loops.depth(block).min(MAX_DEPTH) as i32) * if code.function[block].cold { RARELY } else { 1.0 }
}

/// How often a value changes.
pub fn frequency_of(code: &Code, value: Value) -> f32 {
    let is_argument = |&home: &Block| home == Function::ENTRY && code.function[value].op == Op::Param;
    code.homes[value].filter(|home| !is_argument(home)).map_or(RARELY, |home| frequency(code, home))
}

fn registers(ty: Type, target: Target) -> f32 {
    target.work(ty.bytes())
}

/// A vector of three lanes is accessed in two pieces.
pub fn access(ty: Type, each: f32, target: Target) -> f32 {
    let extra = (ty.lanes.count_ones() - 1) as f32;
    registers(ty, target) * each + extra * (each + target.costs.shuffle)
}

/// What making a pack saves, if its operands and its result need not be moved.
pub fn saving(code: &Code, pack: &Pack) -> f32 {
    let (leader, members) = (pack.leader(), filled(&pack.members).map(|(_, member)| member));
    let (ty, target) = (code.function.ty(leader), code.target);
    if code.function[leader].op == Op::Concat {
        return f32::from(ty.lanes) * insertion(ty, target);
    }
    let spills = members.clone().map(|member| code.spills[member]);
    let spills = spills.clone().sum::<f32>() - spills.fold(0.0, f32::max);
    members.count() as f32 * scalar(code, leader) - vector(code, pack) + spills - MARGIN
}

pub fn scalar(code: &Code, value: Value) -> f32 {
    let (inst, costs) = (&code.function[value], code.target.costs);
    let is_fused = |user: Option<Value>| user.is_some_and(|user| code.function[user].op == Op::Fma);
    match inst.op {
        Op::Param | Op::PtrAdd => 0.0,
        Op::Load(_) => costs.access,
        Op::Store(_) => STORE_FACTOR * costs.access,
        Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => costs.float_divide,
        Op::Unary(Unary::FNeg) if code.uses[value].first().is_some_and(|it| is_fused(it.user)) => 0.0,
        Op::Unary(Unary::FNeg | Unary::FAbs) => SIMPLE,
        _ if inst.ty.scalar.is_float() => costs.float,
        _ => SIMPLE,
    }
}

fn vector(code: &Code, pack: &Pack) -> f32 {
    use Binary::*;
    let (function, target, costs) = (code.function, code.target, code.target.costs);
    let (leader, inst) = (pack.leader(), &function[pack.leader()]);
    let (to, from) = (pack.widen(inst.ty), pack.widen(inst.args.last().map_or(inst.ty, |&arg| function.ty(arg))));
    let (lanes, has_long) = (f32::from(to.lanes), [to.scalar, from.scalar].contains(&Scalar::I64));
    let is_one_count = || {
        let counts = filled(&pack.operands[1]).map(|(_, count)| count);
        counts.clone().all(|count| function[count].op.is_constant() && Some(count) == counts.clone().next())
    };
    let one_by_one = lanes * (SIMPLE + 2.0 * costs.shuffle);
    let each = match inst.op {
        Op::Store(_) => return access(from, STORE_FACTOR * costs.access, target),
        Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount) => 2.0 * costs.count_bits,
        Op::Binary(Mul | MulNsw) if has_long => costs.long_multiply,
        // Plain SSE2 multiplies only every other 32-bit lane.
        Op::Binary(Mul | MulNsw) if !target.has(Operation::SignedWideningMultiply) => costs.multiply_high,
        Op::Binary(Mul | MulNsw) => costs.multiply_by_constant,
        Op::Binary(SMulHi | UMulHi) if has_long => costs.long_multiply_high,
        Op::Binary(SMulHi | UMulHi) => costs.multiply_high,
        Op::Binary(Shl | LShr | AShr | Rotl)
            if !is_one_count() && (to.scalar.bytes() < 4 || !target.has(Operation::ShiftByLane)) =>
        {
            one_by_one
        }
        Op::Binary(Rotl) => costs.rotate,
        Op::Binary(AShr | SMin | SMax | UMin | UMax) | Op::Compare(_) if has_long => 2.0 * costs.shuffle,
        Op::Cast(Cast::FloatToSInt | Cast::SIntToFloat | Cast::UIntToFloat) if has_long => one_by_one,
        Op::Cast(Cast::UIntToFloat | Cast::Trunc | Cast::ZExt | Cast::SExt) => 2.0 * costs.shuffle,
        Op::Cast(_) if to.scalar.bytes() != from.scalar.bytes() => costs.shuffle,
        Op::Select => costs.shuffle,
        _ => scalar(code, leader),
    };
    each * registers(to, target).max(registers(from, target))
}

fn lane_move(target: Target) -> f32 {
    LANE_MOVE * target.costs.shuffle
}

/// Moving between the two kinds of register.
fn crossing(ty: Type, target: Target) -> f32 {
    match ty.scalar {
        Scalar::F32 | Scalar::F64 => 0.0,
        Scalar::Bool => target.costs.shuffle,
        _ => SIMPLE,
    }
}

/// For each scalar that a vector is built from.
pub fn insertion(ty: Type, target: Target) -> f32 {
    lane_move(target) * (1.0 - 1.0 / f32::from(ty.lanes)) + crossing(ty, target)
}

pub fn extraction(ty: Type, lane: usize, target: Target) -> f32 {
    crossing(ty, target) + if lane == 0 { 0.0 } else { lane_move(target) }
}

/// Putting an operand together, if all its vectors exist.
pub fn assembly(code: &Code, operand: &Operand) -> f32 {
    let (ty, target, shuffle) = (operand.ty, code.target, lane_move(code.target));
    let has_words = ty.scalar.bytes() >= 4;
    let blend = if has_words && target.has(Operation::WordShuffle) { SIMPLE } else { shuffle };
    let shuffle = if has_words || target.has(Operation::ByteShuffle) { shuffle } else { f32::from(ty.lanes) * shuffle };
    let is_broadcast = |value: Value| {
        has_words && target.has(Operation::BroadcastLoad) && Element::loaded_by(code.function, value).is_some()
    };
    let scalars = operand.scalars();
    let built = match scalars[..] {
        _ if scalars.iter().all(|&value| is_broadcast(value)) => scalars.len() as f32 * SIMPLE,
        [_] => shuffle + crossing(ty, target),
        _ => f32::from(ty.lanes) * insertion(ty, target),
    };
    let block = |lane: usize| lane as u32 * ty.scalar.bytes() / BLOCK_BYTES;
    let moved = |vector: usize| {
        let distance = |(to, from): (usize, usize)| u8::from(to != from) + u8::from(block(to) != block(from));
        shuffle * f32::from(operand.moves(vector).map(distance).max().unwrap_or(0))
    };

    let joined = (0..operand.vectors.len()).map(moved).sum::<f32>() + blend * operand.parts().saturating_sub(1) as f32;
    // One instruction picks any two lanes.
    built + if ty.lanes == 2 { joined.min(shuffle) } else { joined * registers(ty, target) }
}

/// A store and a load for each value that waits long, times the share of the live values that no register holds.
pub fn spills(code: &Code, block: Block) -> Vec<(Value, f32)> {
    let (function, data) = (code.function, &code.function[block]);
    let span = |&value: &Value| {
        let start = if function[value].op == Op::Param { 0 } else { code.positions[value] };
        let at =
            |user: Value| (code.home(user) == block && function[user].op != Op::Param).then(|| code.positions[user]);
        let ends = code.uses[value].iter().map(|it| it.user.and_then(at).unwrap_or(data.insts.len() as u32));
        // A load can wait until it is needed.
        let start = if matches!(function[value].op, Op::Load(_)) { ends.clone().min()? } else { start };
        Some((value, usize::from(function.ty(value).scalar.is_float()), start as usize, ends.max()? as usize))
    };
    let spans: Vec<_> = data.params.iter().chain(&data.insts).filter_map(span).collect();
    let mut live = vec![[0i32; 2]; data.insts.len() + 1];
    for &(_, class, start, end) in &spans {
        live[start][class] += 1;
        live[end][class] -= 1;
    }
    (1..live.len()).for_each(|at| live[at] = [0, 1].map(|class| live[at - 1][class] + live[at][class]));
    let cost = |(value, class, start, end): (Value, usize, usize, usize)| {
        let registers = [INTEGER_REGISTERS, code.target.vector_registers][class];
        let share = 1.0 - registers as f32 / live[(start + end) / 2][class].max(1) as f32;
        let cost = share * (1.0 + STORE_FACTOR) * code.target.costs.access;
        (share > 0.0 && end - start > registers as usize).then_some((value, cost))
    };
    spans.into_iter().filter_map(cost).collect()
}
