//! The last step before the back end: arguments, globals, spaces and `printf` become plain memory accesses and calls.

use cranelift_entity::PrimaryMap;
use davit_abi::GroupField;
use davit_ir::{Binary, Builder, Compare, Function, FunctionId, Op, ParamKind, Scalar, Space, Type, Value, Values};

use crate::layout::Layout;
use crate::opt::rewrite::rewrite;
use crate::opt::{Editor, Substitution};

/// The parameters that follow the kernel's own in a group's function. The second, not named here, is local memory.
#[derive(Clone, Copy)]
pub struct Frame {
    /// What [`GroupField`] describes.
    pub group: Value,
    pub shared: Value,
    /// The first chunk's frame.
    pub frames: Value,
}

impl Frame {
    pub const PARAMS: usize = 4;

    pub fn add_to(function: &mut Function) -> Self {
        let [group, _local, shared, frames] =
            [(); Self::PARAMS].map(|()| function.add_param(Function::ENTRY, Type::PTR));
        Self { group, shared, frames }
    }
}

/// The kernel is left with the parameters of a [`Frame`]. Other functions gain the address of the globals.
pub fn run(functions: &mut PrimaryMap<FunctionId, Function>, kinds: impl Iterator<Item = ParamKind>, layout: &Layout) {
    let mut functions = functions.values_mut();
    let Some(kernel) = functions.next() else { return };
    let count = kernel.params().len() - Frame::PARAMS;
    let arguments: Vec<Value> = kernel[Function::ENTRY].params.drain(..count).collect();
    let (group, local) = (kernel.params()[0], kernel.params()[1]);
    let rest = std::mem::take(&mut kernel[Function::ENTRY].insts);
    let mut editor = Editor::new(kernel, Function::ENTRY);
    let [block, constants] =
        [GroupField::Arguments, GroupField::Constants].map(|it| it.load(&mut editor, group, Type::PTR));
    let mut substitution = Substitution::default();
    for ((argument, kind), &offset) in arguments.into_iter().zip(kinds).zip(&layout.argument_offsets) {
        let address = editor.ptr_offset(block, offset as i64);
        let value = match kind {
            ParamKind::Aggregate { .. } | ParamKind::Image(..) => address,
            ParamKind::Pointer(Space::Local) => {
                let start = editor.load(Type::I64, Space::Constant.into(), address);
                editor.ptr_add(local, start)
            }
            _ => editor.load(editor.ty(argument), Space::Constant.into(), address),
        };
        substitution.replace(argument, value);
    }
    kernel[Function::ENTRY].insts.extend(rest);
    substitution.apply(kernel);
    resolve(kernel, layout, constants, Some((group, local)));
    for function in functions {
        let constants = function.add_param(Function::ENTRY, Type::PTR);
        resolve(function, layout, constants, None);
    }
}

fn resolve(function: &mut Function, layout: &Layout, constants: Value, kernel: Option<(Value, Value)>) {
    rewrite(function, |editor, inst| match editor.function[inst].op {
        Op::GlobalAddr(global) => {
            let (space, offset) = layout.globals[&global];
            let base = if space == Space::Local { kernel?.1 } else { constants };
            Some(editor.ptr_offset(base, offset as i64))
        }
        Op::IsIn(space) => Some(is_in(editor, space, editor.function[inst].args[0], kernel?)),
        Op::Call(_) => {
            editor.function[inst].args.push(constants);
            None
        }
        Op::Print => {
            let group = kernel?.0;
            let mut args: Values = [GroupField::Print.load(editor, group, Type::PTR), group].into_iter().collect();
            args.extend_from_slice(&editor.function[inst].args);
            Some(editor.emit(Op::CallHost, editor.ty(inst), &args))
        }
        _ => None,
    });
}

/// The group's local memory is followed by its private memory, and all else is global.
fn is_in(editor: &mut Editor, space: Space, pointer: Value, (group, local): (Value, Value)) -> Value {
    let [private, end] = [GroupField::PrivateStart, GroupField::PrivateEnd].map(|it| it.load(editor, group, Type::I64));
    let local = editor.bitcast(Type::I64, local);
    let (start, end) = match space {
        Space::Local => (local, private),
        Space::Private => (private, end),
        _ => (local, end),
    };
    let (ty, bytes) = (editor.ty(pointer).with_scalar(Scalar::I64), editor.binary(Binary::Sub, end, start));
    let [start, bytes] = [start, bytes].map(|bound| editor.splat(ty.lanes, bound));
    let address = editor.bitcast(ty, pointer);
    let offset = editor.binary(Binary::Sub, address, start);
    let is_inside = editor.compare(Compare::ULt, offset, bytes);
    if space == Space::Global { editor.not(is_inside) } else { is_inside }
}
