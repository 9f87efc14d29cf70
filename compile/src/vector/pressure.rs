//! How many vector registers code needs.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Type, Value};
use davit_target::Target;

use super::cost::{frequency, is_addressing, registers};
use super::shapes::Shape;
use super::widen::Source;

/// A value from outside a loop could be read from memory, so it counts for only this much.
const INVARIANT_SHARE: f32 = 0.5;
/// Beyond this many 32-bit ones, such values are read from memory at no cost.
const MAX_INVARIANT_REGISTERS: f32 = 6.0;

/// How much slower code gets for each register that it needs beyond those that there are, up to twice as slow.
const SPILL_PENALTY: f32 = 0.05;

/// The factor by which spills slow code that needs so many registers.
pub fn slowdown(pressure: f32, target: Target) -> f32 {
    1.0 + (SPILL_PENALTY * (pressure - target.vector_registers as f32)).clamp(0.0, 1.0)
}

pub fn hottest_block(&Source { function, structure, .. }: &Source) -> Option<Block> {
    let weight = |&block: &Block| frequency(function, structure, block) * function[block].insts.len() as f32;
    structure.order.iter().copied().max_by(|a, b| weight(a).total_cmp(&weight(b)))
}

/// About how many vector registers `width` work-items need, on average, where most of their time goes.
pub fn average(source: &Source, width: u16, target: Target) -> f32 {
    let Source { function, structure, shapes } = *source;
    let (registers, loops) = (|ty: Type| registers(ty, width, target), &structure.loops);
    let hottest = hottest_block(source).and_then(|it| loops.of(it));
    let blocks = structure.order.iter().filter(|&&block| loops.of(block) == hottest && !function[block].cold);
    // Each value's first and last step.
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
        let registers = registers(function.ty(value));
        match *span {
            _ if is_addressing(function, value) => {}
            Some((0, _)) => invariant += INVARIANT_SHARE * registers,
            Some((first, last)) => {
                changes[first] += registers;
                changes[last] -= registers;
            }
            None => {}
        }
    }
    changes[0] += invariant.min(MAX_INVARIANT_REGISTERS * registers(Type::I32));
    if let Some(id) = hottest.filter(|&id| shapes.joins.is_divergent(structure, id)) {
        // The mask, and the results of the lanes that have left.
        let results = function[structure.exit(id)].params.iter().filter(|&&param| shapes.of(param) == Shape::Varying);
        changes[0] += registers(Type::I32) + results.map(|&param| registers(function.ty(param))).sum::<f32>();
    }
    let live = changes.iter().scan(0.0, |live, change| {
        *live += change;
        Some(*live)
    });
    live.sum::<f32>() / changes.len() as f32
}
