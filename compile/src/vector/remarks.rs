//! Tells a kernel's author what vectorising has done to its loops and accesses, and what could be changed.

use davit_ir::{Binary, Block, Function, Op, Scalar, SourcePosition, Space, Value};
use davit_target::Target;

use super::access::{Spread, suits_rows};
use super::per_lane::retry::Retries;
use super::per_lane::update::Updates;
use super::shapes::Shape;
use super::structure::Structure;
use super::widen::Source;
use super::{cost, pressure};
use crate::analysis::loops::Loop;
use crate::observer::Remark;

/// What the lanes hold.
#[derive(Clone, Copy)]
pub struct Vectors {
    pub noun: &'static str,
    pub width: u16,
    pub target: Target,
}

pub fn first_position(function: &Function, blocks: &[Block]) -> SourcePosition {
    let insts = blocks.iter().flat_map(|&block| &function[block].insts);
    insts.map(|&inst| function.position(inst)).find(|it| it.is_known()).unwrap_or_default()
}

/// That of its test.
pub fn loop_position(function: &Function, structure: &Structure, id: Loop) -> SourcePosition {
    let tests = structure.loops.exits(function, id).into_iter().filter_map(|it| function[it.0].terminator.operand());
    let known = tests.map(|test| function.position(test)).filter(|it| it.is_known());
    let first = known.min_by_key(|it| (it.line, it.column));
    first.unwrap_or_else(|| first_position(function, &structure.loops.all[id].blocks))
}

pub fn of(source: &Source, vectors: Vectors) -> Vec<Remark> {
    let (Source { function, structure, shapes }, Vectors { noun, width, target }) = (*source, vectors);
    let (retries, updates, mut remarks) = (Retries::new(source), Updates::new(source), Vec::new());
    let frequency = |block| cost::frequency(function, structure, block);
    for (id, data) in &structure.loops.all {
        let (weight, text) = if retries.contains(id) {
            let advice = "Add up in a variable first, so that it runs less often";
            (
                target.costs.atomic,
                format!("lane by lane: {noun} take turns in this compare-and-exchange loop. {advice}"),
            )
        } else if shapes.joins.is_divergent(structure, id) {
            let text = format!("the loop runs {width} {noun} at a time, until the last of them leaves it");
            (Remark::SLIGHT, format!("{text}. It is fastest when neighbours go round equally often"))
        } else {
            (0.0, format!("the loop runs {width} {noun} at a time"))
        };
        remarks.push(Remark::new(loop_position(function, structure, id), weight * frequency(data.header), text));
    }
    let is_widened = |&&block: &&Block| structure.loops.of(block).is_none_or(|id| !retries.contains(id));
    for &block in structure.order.iter().filter(is_widened).filter(|&&block| !function[block].cold) {
        for &inst in function[block].insts.iter().filter(|&&it| !retries.defers(it) && !updates.defers(it)) {
            let found = match updates.of(inst) {
                Some(_) => Some((target.costs.gathered_lane, format!("lane by lane: {noun} may update one element"))),
                None => slow_operation(source, inst, vectors),
            };
            remarks
                .extend(found.map(|(cost, text)| Remark::new(function.position(inst), cost * frequency(block), text)));
        }
    }
    let (needed, registers) = (pressure::average(source, width, target), target.vector_registers);
    if let Some(block) = pressure::hottest_block(source).filter(|_| needed > registers as f32) {
        let at = structure.loops.of(block).map(|id| loop_position(function, structure, id));
        let text = format!(
            "spills: about {needed:.0} vectors are in use at once, and there are {registers} registers. Compute values \
             nearer to their use, or split the work"
        );
        let weight = (needed - registers as f32) * frequency(block);
        remarks.push(Remark::new(at.unwrap_or_else(|| first_position(function, &[block])), weight, text));
    }
    remarks
}

/// What an instruction costs for each lane, if it has no vector form.
fn slow_operation(source: &Source, inst: Value, vectors: Vectors) -> Option<(f32, String)> {
    let (Source { function, shapes, .. }, Vectors { noun, target, .. }) = (*source, vectors);
    let (args, is_varying) = (&function[inst].args, shapes.of(inst) == Shape::Varying);
    let in_turn = |cost, why: &str| Some((cost, format!("lane by lane: {why}")));
    match function[inst].op {
        Op::Load(_) | Op::Store(_) if is_varying => slow_access(source, inst, vectors),
        Op::Atomic(op, ..) if op.binary().is_none() || !shapes.is_uniform(args[0]) => in_turn(
            target.costs.atomic,
            &format!("{noun} take turns at this atomic operation. Combine values first, so that it runs less often"),
        ),
        Op::Print => in_turn(target.costs.call, "each work-item calls the driver here"),
        Op::Call(_) => in_turn(target.costs.call, "the function is too large to inline at every call"),
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
            if is_varying && function.ty(inst).scalar == Scalar::I64 && function.as_constant(args[1]).is_none() =>
        {
            in_turn(target.costs.long_divide_lane, "vectors cannot divide 64-bit integers. Use `int` if the values fit")
        }
        _ => None,
    }
}

fn slow_access(source: &Source, inst: Value, Vectors { noun, target, .. }: Vectors) -> Option<(f32, String)> {
    let (function, args) = (source.function, &source.function[inst].args);
    let (access, ty) = (function[inst].op.access()?, function.ty(args.get(1).copied().unwrap_or(inst)));
    let (kind, verb) = if args.len() > 1 { ("scatter", "write") } else { ("gather", "read") };
    let text = match Spread::of(function, source.shapes, args[0], access).stride() {
        Some(stride) if stride.unsigned_abs() == ty.bytes().into() => return None,
        Some(stride) if args.len() == 1 && suits_rows(ty, stride) => return None,
        Some(0) => format!("all {noun} {verb} one place. Let only one of them do it"),
        _ if access.space == Space::Private => {
            format!("{noun} index this private array differently. It is fastest with an index that they share")
        }
        Some(stride) => format!(
            "neighbouring {noun} {verb} {} bytes apart. Lay the data out so that they {verb} neighbouring elements",
            stride.unsigned_abs()
        ),
        None => format!(
            "neighbouring {noun} may {verb} far apart. If the layout allows, make the index grow by 1 from one to the next"
        ),
    };
    Some((target.costs.gathered_lane, format!("{kind}: {text}")))
}
