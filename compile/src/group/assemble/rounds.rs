//! Makes `for (i = id; i < n; i += get_local_size(0))` one loop over `i` for the whole row.
//!
//! Each round of each work-item becomes a work-item with no loop, so they fill whole vectors whatever the group's size.

use davit_ir::{Binary, Builder, Cast, Compare, Cursor, Function, Op, Query, Terminator, Type, Value};

use super::guard::{Guard, Test};
use super::sections::{Items, Section};
use crate::analysis::patterns::cast_operand;
use crate::analysis::recurrence::{Recurrences, Round};
use crate::analysis::values::{homes, uses};
use crate::group::{Hidden, Setting};
use crate::opt::{self, Substitution, loop_simplify};

/// Below this, no counter wraps and every one is an `i32`.
const MAX_BOUND: u64 = 1 << 30;

/// If a section is such a loop and nothing else, gives one that runs its rounds, with the counter as its lane, and one for
/// the launches that this does not suit.
pub fn flatten(section: &Section, hidden: Hidden, axis: u8, setting: Setting) -> Option<[Section; 2]> {
    let is_used = |function: &Function, test: &dyn Fn(Value) -> bool| {
        function.blocks.keys().any(|block| uses(function, block).any(test))
    };
    if !section.guards.iter().any(|guard| matches!(guard.test, Test::Below { .. }))
        || is_used(&section.function, &|value| [hidden.frame, hidden.cells, hidden.lane].contains(&value))
    {
        return None;
    }
    let mut function = section.function.clone();
    let (loops, homes) = (loop_simplify::run(&mut function), homes(&function));
    let id = loops.all.keys().next_back()?;
    let is_inside = |inst: Value| homes[inst].is_some_and(|home| loops.contains(id, home));
    let (recurrences, &[(last, _)]) =
        (Recurrences::new(&function, &loops, &homes, id), &loops.exits(&function, id)[..])
    else {
        return None;
    };
    let (exit, latch) = (recurrences.exit_test(&function, last, Round::Next)?, loops.latch(id));
    let (counter, op) = (exit.counter, exit.while_counter()?);
    let is_first_test = |guard: &&Guard| {
        matches!(guard.test, Test::Below { index, op: first, bound }
            if index.is_unit && (index.value, bound) == (counter.start, exit.bound) && is_strict(first) == is_strict(op))
    };
    let first_test = section.guards.iter().find(is_first_test)?;
    let ends_round =
        last == latch || function[latch].insts.is_empty() && loops.dominators.predecessors(latch) == [last];
    if recurrences.all.len() > 1
        || exit.cast.is_some()
        || !matches!(op, Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe)
        || !ends_round
        || !is_row_size(&function, counter.step?, axis, setting)
        || function.insts().any(|inst| function[inst].op.has_effect() && !is_inside(inst))
    {
        return None;
    }

    let (ty, mut substitution) = (function.ty(counter.value), Substitution::default());
    let mut cursor = Cursor::new(&mut function, loops.preheader(id));
    substitution.replace(counter.value, cursor.resize(ty.scalar, true, hidden.lane));
    substitution.replace(first_test.condition, cursor.constant(Type::BOOL, first_test.truth.into()));
    for guard in section.guards.iter().filter(|guard| guard.test == Test::Row) {
        substitution.replace(guard.condition, function.constant(Type::BOOL, guard.truth.into()));
    }
    function[last].terminator = Terminator::Return(None);
    substitution.apply(&mut function);
    opt::simplify(&mut function);
    let is_id =
        |it: Value| matches!(function[it].op, Op::WorkItem(Query::LocalId | Query::GlobalId, along) if along == axis);
    if is_used(&function, &is_id) {
        return None;
    }

    let mut long = Section { items: Items::Seldom, ..section.clone() };
    let source = &mut long.function;
    let (both, limit) =
        (source.add_value(Op::Binary(Binary::Or), ty, &[counter.start, exit.bound]), source.constant(ty, MAX_BOUND));
    let is_short = source.add_value(Op::Compare(Compare::ULt), Type::BOOL, &[both, limit]);
    // What comes before the loop is repeated in each round. Only a work-item that is alone may read there what it writes.
    let one = source.constant(ty, 1);
    let has_others = source.add_value(Op::Compare(Compare::ULt), Type::BOOL, &[one, counter.step?]);
    let suits = source.add_value(Op::Binary(Binary::And), Type::BOOL, &[is_short, has_others]);
    let mut flat = long.clone();
    flat.guards.retain(|guard| guard.test == Test::Row);
    flat.items =
        Items::Rounds { code: function.into(), start: counter.start, bound: exit.bound, is_strict: is_strict(op) };
    // A row's guards are asked of its first work-item.
    flat.guards.push(Guard { condition: suits, truth: true, test: Test::Row });
    long.guards.push(Guard { condition: suits, truth: false, test: Test::Row });
    Some([flat, long])
}

fn is_strict(op: Compare) -> bool {
    matches!(op, Compare::SLt | Compare::ULt)
}

fn is_row_size(function: &Function, step: Value, axis: u8, setting: Setting) -> bool {
    let step = cast_operand(function, Cast::ZExt, step).or(cast_operand(function, Cast::SExt, step)).unwrap_or(step);
    function[step].op == Op::WorkItem(Query::LocalSize, axis)
        || setting.group_size.is_some_and(|size| function.as_constant(step) == Some(size[usize::from(axis)]))
}
