//! Expands copies and clears into loads and stores.
//!
//! A load that spans several recent stores waits until they reach the cache. So a copy is cut along the fields that are
//! stored at its source, and their values can then be forwarded.

use std::collections::BTreeMap;

use davit_ir::{Binary, Builder, Compare, Function, Op, Scalar, Space, Type, Value};
use smallvec::smallvec;

use super::Editor;
use super::rewrite::rewrite;
use crate::analysis::alias::strip_offset;

const PIECES: [Type; 5] = [Type::new(Scalar::I32, 4), Type::new(Scalar::I32, 2), Type::I32, Type::I16, Type::I8];
/// Anything longer is a loop.
const MAX_STRAIGHT_BYTES: u32 = 128;

/// The type that is stored at each base and offset.
type Fields = BTreeMap<(Value, i64), Type>;

struct Transfer {
    to: (Space, Value),
    /// Zeros, if none.
    from: Option<(Space, Value)>,
}

pub fn run(function: &mut Function) {
    let is_bulk = |inst: Value| matches!(function[inst].op, Op::Copy { .. } | Op::Zero { .. });
    if !function.insts().any(is_bulk) {
        return;
    }
    let field = |inst: Value| match (function[inst].op, &function[inst].args[..]) {
        (Op::Store(_), &[pointer, value]) => Some((strip_offset(function, pointer), function.ty(value))),
        _ => None,
    };
    let mut fields: Fields = function.insts().filter_map(field).collect();
    rewrite(function, |editor, inst| {
        let args = &editor.function[inst].args;
        match editor.function[inst].op {
            Op::Copy { bytes, to, from } => {
                Transfer { to: (to, args[0]), from: Some((from, args[1])) }.emit(editor, bytes, &mut fields)
            }
            Op::Zero { bytes, space } => Transfer { to: (space, args[0]), from: None }.emit(editor, bytes, &mut fields),
            _ => return None,
        }
        Some(inst)
    });
}

impl Transfer {
    fn emit(&self, editor: &mut Editor, bytes: u32, fields: &mut Fields) {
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
        let source = self.from.map(|(_, pointer)| strip_offset(editor.function, pointer));
        let (target, start) = strip_offset(editor.function, self.to.1);
        while done < bytes {
            let field = |at: u32| {
                let (base, start) = source?;
                fields.get(&(base, start.wrapping_add(at.into()))).copied().filter(|ty| ty.bytes() <= bytes - at)
            };
            let (own, gap) = (
                field(done),
                (done + 1..bytes).take(PIECES[0].bytes() as usize).take_while(|&at| field(at).is_none()).count() as u32
                    + 1,
            );
            let ty = own.or(PIECES.into_iter().find(|ty| ty.bytes() <= gap)).expect("a byte fits");
            fields.extend(own.map(|ty| ((target, start.wrapping_add(done.into())), ty)));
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
