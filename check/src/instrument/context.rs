//! The parameters that an instrumented function gains, and the calls that it makes with them.

use std::mem::offset_of;

use davit_abi::hooks::{Hook, Port};
use davit_compile::opt::Editor;
use davit_ir::{Access, Block, Builder, Function, Op, Space, Type, Value, Values};

#[derive(Clone, Copy)]
pub struct Context {
    pub port: Value,
    /// What passes between the work-item and the hooks, then its variables that are not checked inline.
    pub frame: Value,
    /// The work-item. In a built-in, it includes the place of the program's call.
    pub actor: Value,
    /// A hash of the calls that led here.
    pub path: Value,
}

impl Context {
    pub fn add_to(function: &mut Function) -> Self {
        let [port, frame, actor, path] =
            [Type::PTR, Type::PTR, Type::I32, Type::I64].map(|ty| function.add_param(Function::ENTRY, ty));
        Self { port, frame, actor, path }
    }

    pub fn values(self) -> [Value; 4] {
        [self.port, self.frame, self.actor, self.path]
    }

    /// Reads a pointer in the port that never changes.
    pub fn field(self, builder: &mut impl Builder, offset: usize) -> Value {
        let address = builder.ptr_offset(self.port, offset as i64);
        builder.load(Type::PTR, Space::Constant.into(), address)
    }

    pub fn call(self, builder: &mut impl Builder, hook: Hook, result: Type, args: &[Value]) -> Value {
        let function = self.field(builder, offset_of!(Port, hooks) + size_of::<usize>() * hook as usize);
        let args: Values = [function, self.port].iter().chain(args).copied().collect();
        builder.emit(Op::CallHost, result, &args)
    }

    /// Leaves a value for the next hook.
    pub fn stage(self, builder: &mut impl Builder, value: Value) {
        builder.store(Access::new(Space::Private, true), self.frame, value);
    }
}

/// Gives what `usual` makes, which may leave for the block that it is given; then, what `rare` makes.
pub fn usually(
    editor: &mut Editor,
    ty: Type,
    usual: impl FnOnce(&mut Editor, Block) -> Value,
    rare: impl FnOnce(&mut Editor) -> Value,
) -> Value {
    let (scope, otherwise, join) = (editor.scope(), editor.add_block(), editor.add_block());
    editor.function[otherwise].cold = true;
    let finish = |editor: &mut Editor, value: Value| {
        editor.jump(join, &[value][..usize::from(!ty.is_void())]);
        editor.leave(scope);
    };
    let value = usual(editor, otherwise);
    finish(editor, value);
    editor.descend_to(otherwise);
    let value = rare(editor);
    finish(editor, value);
    editor.descend_to(join);
    if ty.is_void() { value } else { editor.function.add_param(join, ty) }
}
