//! Expands copies and clears into loads and stores.

use davit_ir::{Binary, Builder, Compare, Function, Op, Scalar, Space, Type, Value};
use smallvec::smallvec;

use super::Editor;
use super::rewrite::rewrite;

const PIECES: [Type; 5] = [Type::new(Scalar::I32, 4), Type::new(Scalar::I32, 2), Type::I32, Type::I16, Type::I8];
/// Anything longer is a loop.
const MAX_STRAIGHT_BYTES: u32 = 128;

struct Transfer {
    to: (Space, Value),
    /// Zeros, if none.
    from: Option<(Space, Value)>,
}

pub fn run(function: &mut Function) {
    rewrite(function, |editor, inst| {
        let args = &editor.function[inst].args;
        match editor.function[inst].op {
            Op::Copy { bytes, to, from } => {
                Transfer { to: (to, args[0]), from: Some((from, args[1])) }.emit(editor, bytes)
            }
            Op::Zero { bytes, space } => Transfer { to: (space, args[0]), from: None }.emit(editor, bytes),
            _ => return None,
        }
        Some(inst)
    });
}

impl Transfer {
    fn emit(&self, editor: &mut Editor, bytes: u32) {
        let mut done = 0;
        if bytes > MAX_STRAIGHT_BYTES {
            let step = PIECES[0].bytes();
            done = bytes - bytes % step;
            let zero = editor.constant(Type::I64, 0);
            editor.repeat(&[zero], |editor, index| {
                let offset = editor.binary_const(Binary::Mul, index[0], step.into());
                self.piece(editor, offset, PIECES[0]);
                let next = editor.binary_const(Binary::Add, index[0], 1);
                (editor.compare_const(Compare::Ne, next, (done / step).into()), smallvec![next])
            });
        }
        while let Some(&ty) = PIECES.iter().find(|ty| ty.bytes() <= bytes - done) {
            let offset = editor.constant(Type::I64, done.into());
            self.piece(editor, offset, ty);
            done += ty.bytes();
        }
    }

    fn piece(&self, editor: &mut Editor, offset: Value, ty: Type) {
        let content = match self.from {
            Some((space, pointer)) => {
                let pointer = editor.ptr_add(pointer, offset);
                editor.load(ty, space.into(), pointer)
            }
            None => editor.constant(ty, 0),
        };
        let pointer = editor.ptr_add(self.to.1, offset);
        editor.store(self.to.0.into(), pointer, content);
    }
}
