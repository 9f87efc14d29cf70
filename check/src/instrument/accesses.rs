//! Loads, stores, atomics and copies.

use std::mem::offset_of;

use davit_abi::hooks::{Actor, Hook, Port, Shape, TAG_SHIFT, WINDOWS, Window};
use davit_compile::opt::Editor;
use davit_ir::annotations::{Meaning, Role};
use davit_ir::{Access, Atomic, Binary, Builder, Compare, Op, Scalar, Space, Type, Value};

use super::context::usually;
use super::function::Pass;
use super::pointers;

impl Pass<'_, '_> {
    pub(super) fn access(&mut self, editor: &mut Editor, inst: Value) -> Option<Value> {
        let davit_ir::Inst { op, ty, mut args } = editor.function[inst].clone();
        let reads_checked = matches!(op, Op::Copy { .. }) && self.is_checked(args[1]);
        let pointer = Some(args[0]).filter(|&pointer| reads_checked || self.is_checked(pointer))?;
        let shape = match op {
            Op::Load(access) => self.load_shape(inst, pointer, ty, access.space),
            Op::Store(access) => self.value_shape(pointer, editor.ty(args[1]), access.space),
            Op::Atomic(_, space, _) => self.value_shape(pointer, ty, space),
            Op::Copy { bytes, to: space, .. } | Op::Zero { bytes, space } => self.shape(pointer, bytes, 1, space),
            _ => return None,
        };
        if let Some(slot) = self.variables.inline(pointer) {
            return if let Op::Zero { .. } = op { None } else { self.check_inline(editor, inst, slot, shape) };
        }
        let actor = self.actor(editor, if let Op::Atomic(..) = op { inst } else { pointer });
        Some(match op {
            Op::Load(access) => self.load(editor, ty, access, pointer, actor, shape),
            Op::Store(_) => {
                self.context.stage(editor, args[1]);
                self.ask(editor, Hook::Write, ty, pointer, actor, shape)
            }
            Op::Atomic(atomic, ..) => {
                let blind = if atomic == Atomic::Exchange { Shape::BLIND } else { 0 };
                args[0] = self.ask(editor, Hook::Atomic, Type::PTR, pointer, actor, Shape(shape.0 | blind));
                editor.emit(op, ty, &args)
            }
            Op::Copy { bytes, from, .. } => {
                let reader = self.actor(editor, args[1]);
                let actors = join_words(editor, actor, reader);
                let shapes = editor.constant(Type::I64, shape.join(self.shape(args[1], bytes, 1, from)).0);
                self.context.call(editor, Hook::Copy, ty, &[pointer, args[1], actors, shapes, self.context.frame])
            }
            _ => self.ask(editor, Hook::Clear, ty, pointer, actor, shape),
        })
    }

    /// Has the monitor check a `printf`'s strings. The format's note has the place of the call.
    pub(super) fn print(&mut self, editor: &mut Editor, inst: Value) {
        let [format, records, count] = editor.function[inst].args[..] else { return };
        let (actor, records) = (self.actor(editor, format), super::pointers::untagged(editor, records));
        let both = join_words(editor, actor, count);
        editor.function[inst].args[1] = records;
        let args = [format, records, both, self.context.frame];
        editor.function[inst].args[0] = self.context.call(editor, Hook::Print, Type::PTR, &args);
    }

    pub(super) fn ask(
        &self,
        editor: &mut Editor,
        hook: Hook,
        result: Type,
        pointer: Value,
        actor: Value,
        shape: Shape,
    ) -> Value {
        let shape = editor.constant(Type::I64, shape.0);
        self.context.call(editor, hook, result, &[pointer, actor, shape, self.context.frame])
    }

    /// `align` serves unless the pointer's note says otherwise.
    fn shape(&self, pointer: Value, bytes: u32, align: u32, space: Space) -> Shape {
        match self.meaning(pointer) {
            Some(Meaning::Address { align }) => Shape::new(bytes, align, space),
            _ => Shape::new(bytes, align, space),
        }
    }

    /// Initialisers have no notes, and may be of packed members.
    fn value_shape(&self, pointer: Value, ty: Type, space: Space) -> Shape {
        let is_initialiser = self.is_program() && space == Space::Private || self.is_bare;
        let shape = self.shape(pointer, ty.bytes(), if is_initialiser { 1 } else { ty.scalar.bytes() }, space);
        Shape(shape.0 | if ty == Type::PTR { Shape::POINTER } else { 0 })
    }

    fn load_shape(&self, load: Value, pointer: Value, ty: Type, space: Space) -> Shape {
        let only_moves = match self.annotations.role {
            Role::Program => !self.used_whole.contains(load),
            role => role == Role::GroupCopy,
        };
        Shape(self.value_shape(pointer, ty, space).0 | if ty.is_vector() && only_moves { Shape::PARTIAL } else { 0 })
    }

    fn load(&self, editor: &mut Editor, ty: Type, access: Access, pointer: Value, actor: Value, shape: Shape) -> Value {
        let hooked = |editor: &mut Editor| {
            let actor =
                editor.binary_const(Binary::Or, actor, if access.volatile { Actor::VOLATILE.into() } else { 0 });
            self.ask(editor, Hook::Read, Type::PTR, pointer, actor, shape)
        };
        let address = match access.space {
            // The monitor gives a pointer its tag.
            _ if ty == Type::PTR => hooked(editor),
            Space::Private | Space::Local => hooked(editor),
            Space::Global | Space::Constant | Space::Generic => {
                let through_window = |editor: &mut Editor, otherwise| {
                    let is_inside = self.is_in_window(editor, pointer, shape);
                    editor.require(is_inside, otherwise);
                    pointers::untagged(editor, pointer)
                };
                usually(editor, Type::PTR, through_window, hooked)
            }
        };
        editor.load(ty, Access { space: Space::Global, ..access }, address)
    }

    fn is_in_window(&self, editor: &mut Editor, pointer: Value, shape: Shape) -> Value {
        let (bits, size_shift) = (editor.bitcast(Type::I64, pointer), size_of::<Window>().ilog2());
        let position = editor.binary_const(Binary::LShr, bits, (TAG_SHIFT - size_shift).into());
        let position = editor.binary_const(Binary::And, position, (WINDOWS as u64 - 1) << size_shift);
        let windows = self.context.field(editor, offset_of!(Port, windows));
        let window = editor.ptr_add(windows, position);
        let [start, bytes] = [offset_of!(Window, start), offset_of!(Window, bytes)].map(|field| {
            let field = editor.ptr_offset(window, field as i64);
            editor.load(Type::I64, Space::Constant.into(), field)
        });
        // Neither the offset nor the room after the access may be negative.
        let offset = editor.binary(Binary::Sub, bits, start);
        let room = editor.binary(Binary::Sub, bytes, offset);
        let room = editor.binary_const(Binary::Sub, room, shape.bytes());
        let sign = Scalar::I64.sign_bit();
        let wrong_start = editor.binary_const(Binary::And, offset, sign | (shape.align() - 1));
        let wrong_end = editor.binary_const(Binary::LShr, room, 63);
        let wrong = editor.binary(Binary::Or, wrong_start, wrong_end);
        editor.compare_const(Compare::Eq, wrong, 0)
    }
}

/// Two `i32`s as one of a hook's few arguments.
fn join_words(editor: &mut Editor, low: Value, high: Value) -> Value {
    let [low, high] = [low, high].map(|word| editor.resize(Scalar::I64, false, word));
    let high = editor.binary_const(Binary::Shl, high, 32);
    editor.binary(Binary::Or, low, high)
}
