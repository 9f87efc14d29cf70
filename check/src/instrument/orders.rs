//! Tells the monitor where a program asks for its memory accesses to be ordered.

use davit_abi::hooks::Hook;
use davit_compile::opt::Editor;
use davit_ir::{Builder, Function, Type, Value};

use super::function::Pass;

/// The starts of the C11 atomics' names, and which argument is the order in an explicit form.
const ATOMICS: [(&str, usize); 6] = [
    ("atomic_load", 1),
    ("atomic_flag_", 1),
    ("atomic_store", 2),
    ("atomic_exchange", 2),
    ("atomic_fetch_", 2),
    ("atomic_compare_exchange", 3),
];
const FENCES: [&str; 3] = ["mem_fence", "read_mem_fence", "write_mem_fence"];

impl Pass<'_, '_> {
    /// For the program's call of a built-in.
    pub(super) fn note_order_of_call(&self, editor: &mut Editor, callee: &Function, args: &[Value]) {
        let name = &callee.name;
        let atomic = ATOMICS.iter().find(|(start, _)| name.starts_with(start));
        let position = match atomic {
            Some(&(_, position)) => name.contains("_explicit").then_some(position),
            None if name.starts_with("atomic_work_item_fence") => Some(1),
            None if FENCES.iter().any(|start| name.starts_with(start)) => None,
            None => return,
        };
        self.note_order(editor, position.and_then(|position| args.get(position).copied()), atomic.is_some());
    }

    /// With no `order`, it is the strongest.
    pub(super) fn note_order(&self, editor: &mut Editor, order: Option<Value>, is_atomic: bool) {
        let [strongest, is_atomic] = [1, is_atomic.into()].map(|bits| editor.constant(Type::I32, bits));
        let args = [self.context.actor, order.unwrap_or(strongest), is_atomic];
        self.context.call(editor, Hook::Order, Type::VOID, &args);
    }
}
