//! Makes a kernel one that a debugger can step through, from its front end's [marks](davit_ir::debug).
//!
//! Each work-item gets a record with its ids and its variables' addresses. Each statement puts that record's address in
//! one place on the stack, the anchor, from which a debugger finds everything.

use davit_abi::SourceMap;
use davit_ir::debug::{ScopeKind, Scopes};
use davit_ir::{Access, Builder, Cursor, Function, Op, ScopeId, Slot, SourcePosition, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::rewrite::rewrite;

const VOLATILE: Access = Access::new(Space::Private, true);

fn mark<'s>(function: &Function, inst: Value, scopes: &'s Scopes) -> Option<(ScopeId, &'s ScopeKind)> {
    let is_volatile_store = matches!(function[inst].op, Op::Store(access) if access.volatile);
    function.position(inst).scope.expand().filter(|_| is_volatile_store).map(|id| (id, &scopes[id].kind))
}

/// For a kernel that has been inlined. Gives the variables in the record. Every access becomes volatile, so that the
/// passes that follow leave memory as the source has it at each statement.
pub fn add_record(function: &mut Function, scopes: &Scopes) -> Vec<ScopeId> {
    let (slot, mut variables, mut cells) = (function.add_slot(0, 8), Vec::new(), FxHashMap::default());
    let mut globals = Vec::new();
    super::expand_copies::run(function);
    rewrite(function, |editor, inst| {
        if let Op::Load(access) | Op::Store(access) = &mut editor.function[inst].op {
            let was_volatile = access.volatile;
            access.volatile |= access.space != Space::Constant;
            was_volatile.then_some(())?;
        }
        let [place, value] = match mark(editor.function, inst, scopes)? {
            (_, ScopeKind::Statement) => {
                let record = editor.slot_addr(slot);
                [editor.ptr_offset(record, SourceMap::SPARE as i64), record]
            }
            (id, ScopeKind::Variable { .. }) => {
                let cell = *cells.entry(id).or_insert_with(|| {
                    variables.push(id);
                    SourceMap::cell(variables.len() - 1) as i64
                });
                let (record, address) = (editor.slot_addr(slot), editor.function[inst].args[1]);
                if let op @ Op::GlobalAddr(_) = editor.function[address].op {
                    globals.push((cell, op));
                    return Some(inst);
                }
                [editor.ptr_offset(record, cell), address]
            }
            _ => return None,
        };
        editor.function[inst].args = [place, value].into_iter().collect();
        None
    });
    function[slot].bytes = SourceMap::cell(variables.len());
    let rest = std::mem::take(&mut function[Function::ENTRY].insts);
    let mut cursor = Cursor::new(function, Function::ENTRY);
    let ids = SourceMap::IDS.into_iter().flat_map(|(query, _)| (0..3).map(move |axis| Op::WorkItem(query, axis)));
    for (offset, op) in (0..).step_by(8).zip(ids).chain(globals) {
        let value = cursor.emit(op, if let Op::WorkItem(..) = op { Type::I64 } else { Type::PTR }, &[]);
        let record = cursor.slot_addr(slot);
        let cell = cursor.ptr_offset(record, offset);
        cursor.store(VOLATILE, cell, value);
    }
    function[Function::ENTRY].insts.extend(rest);
    variables
}

/// For a function that is ready for the back end. Gives the anchor. Only marks keep their positions, since what is
/// computed for two statements belongs to neither.
pub fn add_anchor(function: &mut Function, scopes: &Scopes) -> Slot {
    let anchor = function.add_slot(8, 8);
    let mut marks = Vec::new();
    for block in function.blocks.keys() {
        function[block].cold = false;
        for inst in std::mem::take(&mut function[block].insts) {
            if let Some((_, ScopeKind::Statement)) = mark(function, inst, scopes) {
                // A debugger stops before the mark, by when the anchor must be right.
                let (record, mut cursor) = (function[inst].args[1], Cursor::new(function, block));
                let address = cursor.slot_addr(anchor);
                cursor.store(VOLATILE, address, record);
                marks.push((inst, function.position(inst)));
            }
            function[block].insts.push(inst);
        }
    }
    function.positions_mut().for_each(|position| *position = SourcePosition::default());
    marks.into_iter().for_each(|(inst, position)| function.set_position(inst, position));
    anchor
}
