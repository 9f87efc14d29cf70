//! Makes a sub-group the lanes of one chunk, or one work-item where the kernel cannot be vectorised.

use davit_ir::{Binary, Builder, Cast, Function, Op, Query, Scalar, SubGroup, Type, Value};

use super::Setting;
use super::spinning::may_spin;
use crate::opt::Editor;
use crate::opt::rewrite::rewrite;
use crate::plan::Plan;
use crate::vector::structure::Structure;

/// The size of a kernel's sub-groups, if it can tell. `function` is the kernel as inlining leaves it, which no launch
/// has a say in.
pub fn size(function: &Function, wanted: u16, setting: Setting) -> Option<u16> {
    function.insts().find(|&inst| matches!(function[inst].op, Op::SubGroup(_)))?;
    let mut function = function.clone();
    let runs_in_step =
        wanted > 1 && Structure::impose(&mut function).is_ok_and(|it| !may_spin(&function, &it, setting));
    Some(if runs_in_step { wanted } else { 1 })
}

/// Writes the size into the code. A work-item that is alone needs no operation at all.
pub fn settle(function: &mut Function, size: u16) {
    rewrite(function, |editor, inst| {
        let Op::SubGroup(op) = editor.function[inst].op else { return None };
        let operand = editor.function[inst].args.first().copied();
        match op {
            SubGroup::Width => Some(editor.constant(Type::I32, size.into())),
            _ if size > 1 => None,
            SubGroup::Id => Some(linear_id(editor)),
            SubGroup::Lane => Some(editor.constant(Type::I32, 0)),
            SubGroup::Shuffle => operand,
            SubGroup::Ballot => Some(editor.cast(Cast::ZExt, Scalar::I32, operand?)),
            SubGroup::Barrier => Some(inst),
        }
    });
}

/// Finds each sub-group's number from its work-items' ids. If `is_linear`, the group is to run as one long row, so the
/// ids are found from the place in that.
pub fn number(function: &mut Function, Plan { width, is_linear, .. }: Plan) {
    rewrite(function, |editor, inst| match editor.function[inst].op {
        Op::SubGroup(SubGroup::Id) => {
            let place = if is_linear { ask(editor, Query::LocalId, 0) } else { linear_id(editor) };
            let lane = editor.emit(Op::SubGroup(SubGroup::Lane), Type::I32, &[]);
            let first = editor.binary(Binary::Sub, place, lane);
            Some(editor.binary_const(Binary::LShr, first, width.ilog2().into()))
        }
        op @ Op::WorkItem(query @ (Query::LocalId | Query::GlobalId), dimension) if is_linear => {
            let (ty, id) = (editor.ty(inst), local_id(editor, dimension));
            let id = editor.resize(ty.scalar, false, id);
            if query == Query::LocalId {
                return Some(id);
            }
            let [global, local] = [op, Op::WorkItem(Query::LocalId, dimension)].map(|op| editor.emit(op, ty, &[]));
            let first = editor.binary(Binary::Sub, global, local);
            Some(editor.binary(Binary::Add, first, id))
        }
        _ => None,
    });
}

fn ask(editor: &mut Editor, query: Query, dimension: u8) -> Value {
    editor.emit(Op::WorkItem(query, dimension), Type::I32, &[])
}

fn linear_id(editor: &mut Editor) -> Value {
    [1, 0].into_iter().fold(ask(editor, Query::LocalId, 2), |outer, dimension| {
        let [size, id] = [Query::LocalSize, Query::LocalId].map(|query| ask(editor, query, dimension));
        let rows = editor.binary(Binary::Mul, outer, size);
        editor.binary(Binary::Add, rows, id)
    })
}

/// The reverse of [`linear_id`], which is in dimension 0.
fn local_id(editor: &mut Editor, dimension: u8) -> Value {
    let mut rest = ask(editor, Query::LocalId, 0);
    for inner in 0..dimension {
        let size = ask(editor, Query::LocalSize, inner);
        rest = editor.binary(Binary::UDiv, rest, size);
    }
    let size = ask(editor, Query::LocalSize, dimension);
    editor.binary(Binary::URem, rest, size)
}
