//! Takes out of a region what the group needs to do only once: setting its shared cells, and naming the next region.

use davit_ir::{Function, Op, Value};

use crate::analysis::alias::{Aliases, strip_offset};
use crate::group::Setting;
use crate::group::liveness::slice::{Dependences, values};
use crate::opt;

/// The offset of the shared cell that an instruction writes.
pub fn cell_written(function: &Function, inst: Value, shared: Value) -> Option<i64> {
    let Op::Store(_) = function[inst].op else { return None };
    let (base, offset) = strip_offset(function, function[inst].args[0]);
    (base == shared).then_some(offset)
}

/// Every work-item must end at the same barrier, and so store the same. Returns code that any one of them can run after
/// all have run what is left, unless that would need an effect to happen twice, or memory that has changed.
pub fn separate(function: &mut Function, shared: Value, setting: Setting) -> Option<Function> {
    let effects = function.insts().filter(|&inst| function[inst].op.has_effect());
    let (stores, rest): (Vec<_>, Vec<_>) = effects.partition(|&inst| cell_written(function, inst, shared).is_some());
    if stores.is_empty() {
        return None;
    }
    let (dependences, mut aliases) = (Dependences::new(function)?, None);
    let slice = dependences.slice_of(&stores);
    let can_repeat = |value: Value| match function[value].op {
        Op::SubGroup(_) => false,
        Op::Load(access) if !access.volatile => {
            let aliases = aliases.get_or_insert_with(|| Aliases::new(function, setting.memory));
            aliases.read(function, value).is_some_and(|place| aliases.is_read_only(&place))
        }
        op => !op.has_effect() && (op.is_pure() || op == Op::Param) || cell_written(function, value, shared).is_some(),
    };
    if !values(&slice).all(can_repeat) {
        return None;
    }
    let control = dependences.keep(&slice);
    *function = dependences.keep(&dependences.slice_of(&rest));
    opt::simplify_cfg::run(function);
    Some(control)
}
