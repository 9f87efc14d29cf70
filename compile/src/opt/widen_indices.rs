//! Addresses in objects that may span 2 GiB or more, where a 32-bit index that wraps is still inside.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Cast, Function, Op, Scalar, Type, Value};

use super::Editor;
use super::rewrite::rewrite;
use crate::analysis::alias::roots;
use crate::analysis::extents::Extents;
use crate::analysis::patterns::cast_operand;
use crate::analysis::values::incoming_values;

/// Computes the signed indices of far addresses in 64 bits, where a stride holds whatever the inactive lanes do.
/// A promise of no overflow makes that the same number in each work-item that runs.
pub fn run(function: &mut Function, extents: Extents) {
    let widened = far_arithmetic(function, extents);
    if widened.is_empty() {
        return;
    }
    let mut twins = SecondaryMap::<Value, Option<Value>>::new();
    let mut passed = SecondaryMap::<_, Vec<usize>>::new();
    for block in function.blocks.keys().skip(1) {
        for (position, param) in function[block].params.clone().into_iter().enumerate() {
            if widened.contains(param) && function.ty(param) == Type::I32 {
                twins[param] = Some(function.add_param(block, Type::I64));
                passed[block].push(position);
            }
        }
    }
    let wide = |editor: &mut Editor, twins: &SecondaryMap<_, Option<Value>>, narrow: Value| {
        twins[narrow].unwrap_or_else(|| editor.cast(Cast::SExt, Scalar::I64, narrow))
    };
    rewrite(function, |editor, inst| {
        match (editor.function[inst].op, &editor.function[inst].args[..]) {
            _ if !widened.contains(inst) => {}
            (Op::Cast(Cast::SExt), &[narrow]) => return twins[narrow],
            (Op::Binary(op), &[x, y]) => {
                let [x, y] = [x, y].map(|operand| wide(editor, &twins, operand));
                twins[inst] = Some(editor.binary(op.wrapping(), x, y));
            }
            _ => {}
        }
        None
    });
    let mut editor = Editor::new(function, Function::ENTRY);
    for block in editor.function.blocks.keys() {
        editor.move_to(block);
        let mut terminator = std::mem::take(&mut editor.function[block].terminator);
        for edge in terminator.edges_mut() {
            for &position in &passed[edge.to] {
                edge.args.push(wide(&mut editor, &twins, edge.args[position]));
            }
        }
        editor.function[block].terminator = terminator;
    }
}

/// The extensions of 32-bit indices in far addresses, with the block parameters and promising operations behind them.
fn far_arithmetic(function: &Function, extents: Extents) -> EntitySet<Value> {
    let (roots, pixels) = (roots(function, true), extents.near_pixels(function));
    let accesses = function.insts().filter(|&inst| function[inst].op.access().is_some_and(|it| !it.is_near()));
    let pointers = accesses.map(|inst| function[inst].args[0]);
    let mut pending: Vec<Value> = pointers.filter(|&it| !extents.is_near(roots[it]) && !pixels.contains(it)).collect();
    let (mut seen, mut found) = (EntitySet::new(), EntitySet::new());
    if pending.is_empty() {
        return found;
    }
    let incoming = incoming_values(function);
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        let is_extension = cast_operand(function, Cast::SExt, value).is_some_and(|it| function.ty(it) == Type::I32);
        let is_followed = match inst.op {
            Op::Param | Op::PtrAdd | Op::Binary(Binary::AddNsw | Binary::SubNsw | Binary::MulNsw) => true,
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) => inst.ty == Type::I64,
            _ => is_extension,
        };
        if is_followed && seen.insert(value) {
            found.extend((is_extension || inst.ty == Type::I32).then_some(value));
            pending.extend(inst.args.iter().chain(&incoming[value]));
        }
    }
    found
}
