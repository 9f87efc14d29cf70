//! Loads a word at once, where the source builds it from neighbouring bytes in either order, as hashes and codecs do.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Builder, Cast, Function, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use super::rewrite::rewrite;
use super::{Editor, dce};
use crate::analysis::alias::strip_offset;
use crate::analysis::patterns::{cast_operand, with_constant};

/// Each byte's load, from the least significant.
type Bytes = SmallVec<[Option<Value>; 8]>;

/// How many operations deep a word is taken apart.
const MAX_DEPTH: u32 = 16;

/// Addresses must be in their standard form.
pub fn run(function: &mut Function) {
    let is_byte = |inst: Value| matches!(function[inst].op, Op::Load(_)) && function.ty(inst) == Type::I8;
    if function.insts().filter(|&inst| is_byte(inst)).nth(3).is_none() {
        return;
    }
    // Memory is the same for all that have one epoch.
    let mut epochs = SecondaryMap::<Value, Option<(Block, u32)>>::new();
    for (block, data) in &function.blocks {
        let mut effects = 0;
        for &inst in &data.insts {
            effects += u32::from(function[inst].op.has_effect());
            epochs[inst] = Some((block, effects));
        }
    }
    let mut words = SecondaryMap::<Value, Option<(Value, bool)>>::new();
    function.insts().for_each(|inst| words[inst] = as_word(function, inst, |load| epochs[load] == epochs[inst]));
    if words.values().any(Option::is_some) {
        rewrite(function, |editor, inst| {
            words[inst].map(|(first, is_reversed)| load(editor, inst, first, is_reversed))
        });
        dce::run(function);
    }
}

/// The load of a word's lowest address, and whether that is its most significant byte.
fn as_word(function: &Function, value: Value, is_fresh: impl Fn(Value) -> bool) -> Option<(Value, bool)> {
    let ty = function.ty(value);
    (is_joining(function[value].op) && [Type::I32, Type::I64].contains(&ty)).then_some(())?;
    let mut bytes: Bytes = smallvec::smallvec![None; ty.bytes() as usize];
    collect(function, value, 0, MAX_DEPTH, &mut bytes)?;
    let loads: SmallVec<[Value; 8]> = bytes.into_iter().collect::<Option<_>>()?;
    let place = |load: Value| strip_offset(function, function[load].args[0]);
    let (base, start) = place(loads[0]);
    let is_alike = |&load: &Value| is_fresh(load) && function[load].op == function[loads[0]].op;
    let follow = |step: i64| (0..).zip(&loads).all(|(at, &load)| place(load) == (base, start.wrapping_add(at * step)));
    loads.iter().all(is_alike).then_some(())?;
    follow(1).then_some((loads[0], false)).or_else(|| follow(-1).then(|| (loads[loads.len() - 1], true)))
}

/// These are all the same on bits that do not meet.
fn is_joining(op: Op) -> bool {
    matches!(op, Op::Binary(op) if matches!(op.wrapping(), Binary::Or | Binary::Add | Binary::Xor))
}

/// Notes the bytes of `value << 8 * at`. It fails on anything else, and on a byte that meets another or is lost.
fn collect(function: &Function, value: Value, at: usize, depth: u32, bytes: &mut Bytes) -> Option<()> {
    let (inst, depth) = (&function[value], depth.checked_sub(1)?);
    if is_joining(inst.op) {
        return inst.args.iter().try_for_each(|&part| collect(function, part, at, depth, bytes));
    }
    if let Some((shifted, count)) = with_constant(function, Binary::Shl, value) {
        (count % 8 == 0 && count < inst.ty.scalar.bits().into()).then_some(())?;
        return collect(function, shifted, at + count as usize / 8, depth, bytes);
    }
    let load = cast_operand(function, Cast::ZExt, value)?;
    let is_byte = matches!(function[load].op, Op::Load(access) if !access.volatile) && function.ty(load) == Type::I8;
    (is_byte && bytes.get_mut(at)?.replace(load).is_none()).then_some(())
}

fn load(editor: &mut Editor, word: Value, first: Value, is_reversed: bool) -> Value {
    let (ty, davit_ir::Inst { op, args, .. }) = (editor.ty(word), editor.function[first].clone());
    let loaded = editor.at(editor.function.position(first), |editor| editor.emit(op, ty, &args));
    if !is_reversed {
        return loaded;
    }
    // Halves change places by a rotation, and so do the smaller parts under masks.
    let parts = [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff)]
        .into_iter()
        .skip(usize::from(ty.scalar == Scalar::I32));
    let turned = editor.binary_const(Binary::Rotl, loaded, (ty.scalar.bits() / 2).into());
    parts.fold(turned, |word, (bits, mask): (u64, u64)| {
        let (low, high) = (editor.binary_const(Binary::And, word, mask), editor.binary_const(Binary::LShr, word, bits));
        let (raised, lowered) =
            (editor.binary_const(Binary::Shl, low, bits), editor.binary_const(Binary::And, high, mask));
        editor.binary(Binary::Or, raised, lowered)
    })
}
