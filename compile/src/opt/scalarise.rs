//! Splits the source's vectors into their components. Loads and stores stay whole.

use davit_ir::{Binary, Builder, Cast, Function, Op, Type, Value, Values};

use super::rewrite::rewrite;
use super::{Editor, Substitution};
use crate::analysis::patterns::is_lanewise;

pub fn run(function: &mut Function) {
    split_params(function);
    rewrite(function, |editor, inst| {
        let davit_ir::Inst { op, ty, args } = editor.function[inst].clone();
        let from = editor.ty(*args.first()?);
        let lanes: Vec<Value> = match op {
            Op::Cast(Cast::Bits) if from.lanes != ty.lanes => regroup(editor, args[0], ty),
            Op::Load(access) if let Some(words) = as_words(ty) => {
                let words = editor.load(words, access, args[0]);
                regroup(editor, words, ty)
            }
            Op::Store(access) => {
                let words = regroup(editor, args[1], as_words(editor.ty(args[1]))?);
                let words = editor.concat(&words);
                editor.store(access, args[0], words);
                return Some(inst);
            }
            Op::Any | Op::All => {
                let join = if op == Op::Any { Binary::Or } else { Binary::And };
                return components(editor, args[0]).into_iter().reduce(|x, y| editor.binary(join, x, y));
            }
            Op::Extract(_) => return Some(editor.emit(op, ty, &args)),
            Op::Shuffle(_) | Op::Insert(_) => components(editor, inst),
            _ if ty.is_vector() && is_lanewise(op) => {
                let lane = |lane| {
                    let args: Values = args.iter().map(|&arg| editor.extract(arg, lane)).collect();
                    editor.emit(op, ty.lane(), &args)
                };
                (0..ty.lanes).map(lane).collect()
            }
            _ => return None,
        };
        Some(editor.concat(&lanes))
    });
}

/// Short components are cheaper to shift out of words than to shuffle.
pub fn as_words(ty: Type) -> Option<Type> {
    match ty.bytes() {
        _ if !ty.is_vector() || ty.scalar.bytes() >= 4 => None,
        2 => Some(Type::I16),
        bytes => bytes.is_multiple_of(4).then_some(Type::I32.with_lanes(bytes as u16 / 4)),
    }
}

pub fn components(editor: &mut impl Builder, vector: Value) -> Vec<Value> {
    (0..editor.ty(vector).lanes).map(|lane| editor.extract(vector, lane)).collect()
}

/// The same bytes as lanes of another size.
pub fn regroup(editor: &mut Editor, value: Value, to: Type) -> Vec<Value> {
    let from = editor.ty(value);
    let (from_bits, to_bits) = (from.scalar.bits(), to.scalar.bits());
    let parts = components(editor, value);
    let lane = |lane: u32| {
        let mut bits = editor.constant(to.as_int().lane(), 0);
        for start in (lane * to_bits..(lane + 1) * to_bits).step_by(from_bits as usize) {
            let part = editor.bitcast(from.as_int().lane(), parts[(start / from_bits) as usize]);
            let part = editor.binary_const(Binary::LShr, part, (start % from_bits).into());
            let part = editor.resize(to.scalar.as_int(), false, part);
            let part = editor.binary_const(Binary::Shl, part, (start % to_bits).into());
            bits = editor.binary(Binary::Or, bits, part);
        }
        editor.bitcast(to.lane(), bits)
    };
    (0..to.lanes.into()).map(lane).collect()
}

fn split_params(function: &mut Function) {
    let mut substitution = Substitution::default();
    let mut editor = Editor::new(function, Function::ENTRY);
    for block in editor.function.blocks.keys() {
        editor.move_to(block);
        let mut terminator = std::mem::take(&mut editor.function[block].terminator);
        for edge in terminator.edges_mut() {
            edge.args = edge.args.iter().flat_map(|&arg| components(&mut editor, arg)).collect();
        }
        editor.function[block].terminator = terminator;
        if block != Function::ENTRY {
            split_block_params(editor.function, block, &mut substitution);
        }
    }
    substitution.apply(function);
}

/// Gives a block one parameter for each component of each of its own.
pub fn split_block_params(function: &mut Function, block: davit_ir::Block, substitution: &mut Substitution) {
    for param in std::mem::take(&mut function[block].params) {
        let ty = function.ty(param);
        if !ty.is_vector() {
            function[block].params.push(param);
            continue;
        }
        let lanes: Values = (0..ty.lanes).map(|_| function.add_param(block, ty.lane())).collect();
        let whole = function.add_value(Op::Concat, ty, &lanes);
        function[block].insts.insert(0, whole);
        substitution.replace(param, whole);
    }
}
