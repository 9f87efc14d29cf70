//! Tells the monitor of barriers, and of the functions that a whole group or sub-group must reach together.

use davit_abi::hooks::{ADDRESS_BITS, COLLECTIVE, COPY_WAIT, GLOBAL_FENCE, GROUP_COPY, Hook, LOCAL_FENCE};
use davit_compile::opt::Editor;
use davit_ir::annotations::{Meaning, Role};
use davit_ir::{Binary, Builder, FunctionId, Op, Scalar, SubGroup, Type, Value};

use super::function::{PATH_FACTOR, Pass};

/// How the names of those of a sub-group start. A dot follows a whole name.
const OF_SUB_GROUPS: [&str; 9] = [
    "sub_group_all.",
    "sub_group_any.",
    "sub_group_barrier.",
    "sub_group_broadcast.",
    "sub_group_commit_",
    "sub_group_reduce_",
    "sub_group_reserve_",
    "sub_group_scan_",
    "intel_sub_group_block_",
];

impl Pass<'_, '_> {
    pub(super) fn note_barrier(&mut self, editor: &mut Editor, barrier: Value) {
        let fences = match self.meaning(barrier) {
            Some(Meaning::Barrier(Some(flags))) => editor.binary_const(
                Binary::And,
                self.replaced[flags].unwrap_or(flags),
                (LOCAL_FENCE | GLOBAL_FENCE).into(),
            ),
            _ => editor.constant(Type::I32, (LOCAL_FENCE | GLOBAL_FENCE | COPY_WAIT).into()),
        };
        self.arrive(editor, barrier, self.context.path, fences);
    }

    /// For the program's call of a built-in.
    pub(super) fn note_collective(&mut self, editor: &mut Editor, call: Value, callee: FunctionId) {
        let (name, args) = (&self.kernel.source.functions[callee].name, editor.function[call].args.clone());
        let (kind, shared) = match self.kernel.role(callee) {
            _ if OF_SUB_GROUPS.iter().any(|start| name.starts_with(start)) => {
                return self.meet(editor, call, name.starts_with("sub_group_barrier"));
            }
            // The last is an event.
            Role::GroupCopy => (GROUP_COPY, &args[..args.len() - 1]),
            _ if name.starts_with("work_group_broadcast") => (COLLECTIVE, &args[1..]),
            _ if name.starts_with("work_group_") && !name.starts_with("work_group_barrier") => (COLLECTIVE, &[][..]),
            _ => return,
        };
        // Work-items that differ in these arguments are on different paths.
        let path = shared.iter().fold(self.context.path, |path, &arg| {
            let bits = if editor.ty(arg) == Type::PTR {
                editor.bitcast(Type::I64, arg)
            } else {
                editor.resize(Scalar::I64, false, arg)
            };
            let bits = editor.binary_const(Binary::And, bits, ADDRESS_BITS);
            let sum = editor.binary(Binary::Add, path, bits);
            editor.binary_const(Binary::Mul, sum, PATH_FACTOR)
        });
        let kind = editor.constant(Type::I32, kind.into());
        self.arrive(editor, call, path, kind);
        // The monitor must see all arrive before any goes on.
        editor.emit(Op::Barrier, Type::VOID, &[]);
    }

    fn arrive(&mut self, editor: &mut Editor, noted: Value, path: Value, fences: Value) {
        self.kernel.out.has_barrier = true;
        let actor = self.actor(editor, noted);
        self.context.call(editor, Hook::Arrive, Type::VOID, &[actor, path, fences]);
    }

    pub(super) fn meet(&mut self, editor: &mut Editor, noted: Value, is_barrier: bool) {
        let (actor, yes) = (self.actor(editor, noted), editor.constant(Type::BOOL, 1));
        let lanes = editor.emit(Op::SubGroup(SubGroup::Ballot), Type::I32, &[yes]);
        let (width, is_barrier) =
            (editor.emit(Op::SubGroup(SubGroup::Width), Type::I32, &[]), editor.constant(Type::I32, is_barrier.into()));
        self.context.call(editor, Hook::Meet, Type::VOID, &[actor, lanes, width, is_barrier]);
    }
}
