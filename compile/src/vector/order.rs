//! Which dimension goes through memory in the shortest steps. Work-items that run alone should follow each other along it.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Function, Op, Query, Space, Value};

use crate::analysis::values::incoming_values;

/// What a factor that is known only at run time is taken to be. It is usually the length of a row.
const UNKNOWN_FACTOR: u64 = 128;
/// Another dimension is preferred to the first if its steps are this many times shorter, on average.
const MUCH_SHORTER: u64 = 4;

/// `axes` are those whose ids the function uses.
pub fn nearest_axis(function: &Function, axes: &[u8]) -> u8 {
    let [first, others @ ..] = axes else { return 0 };
    if others.is_empty() {
        return *first;
    }
    let handicap = |axis: u8| if axis == *first { 0.0 } else { MUCH_SHORTER.ilog2() as f32 };
    let steps = axes.iter().map(|&axis| (axis, mean_log_step(function, axis) + handicap(axis)));
    steps.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0)
}

/// Over the accesses to global memory, in bytes from one work-item to the next.
fn mean_log_step(function: &Function, axis: u8) -> f32 {
    let (incoming, mut steps) = (incoming_values(function), SecondaryMap::<Value, u64>::new());
    let (mut total, mut count) = (0.0, 0.0f32);
    for block in function.reverse_postorder() {
        for &value in function[block].params.iter().chain(&function[block].insts) {
            let inst = &function[value];
            let step = inst.args.iter().chain(&incoming[value]).map(|&arg| steps[arg]).fold(0, u64::max);
            let constant = || function.as_constant(inst.args[1]).map(|bits| inst.ty.scalar.signed(bits));
            steps[value] = match inst.op {
                Op::WorkItem(Query::GlobalId | Query::LocalId, dimension) => (dimension == axis).into(),
                Op::Binary(Binary::Mul) => step.saturating_mul(constant().map_or(UNKNOWN_FACTOR, i64::unsigned_abs)),
                Op::Binary(Binary::Shl) => step.saturating_mul(constant().map_or(UNKNOWN_FACTOR, |by| 1 << (by & 63))),
                Op::Load(access) | Op::Store(access) => {
                    if access.space == Space::Global {
                        (total, count) = (total + steps[inst.args[0]].max(1).ilog2() as f32, count + 1.0);
                    }
                    0
                }
                _ => step,
            }
            .min(u32::MAX.into());
        }
    }
    total / count.max(1.0)
}
