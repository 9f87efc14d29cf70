//! Operations that move lanes, and masked memory accesses.

use davit_ir::{Binary, Builder, Function, Op, Type, Unary, Value, Values};
use smallvec::SmallVec;

use crate::analysis::patterns::{is_lanewise, operands};
use crate::opt::Editor;

type Lanes = SmallVec<[u64; 16]>;

/// How many inserts an extraction looks through.
const MAX_INSERTS: usize = 64;

/// An operation on copies of scalars is done once, and copied. A negation is not, since a fused
/// multiply-add takes it in for nothing.
pub fn through_splats(editor: &mut Editor, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let is_splat =
        |&arg: &Value| editor.ty(arg).lanes == ty.lanes && matches!(editor.function[arg].op, Op::Splat | Op::Const(_));
    (ty.is_vector() && is_lanewise(op) && op != Op::Unary(Unary::FNeg) && args.iter().all(is_splat)).then(|| {
        let scalars: Values = args.iter().map(|&arg| editor.extract(arg, 0)).collect();
        let scalar = editor.emit(op, ty.lane(), &scalars);
        editor.splat(ty.lanes, scalar)
    })
}

/// `x`, if `value` is `x` with its lanes in reverse.
fn unreversed(function: &Function, value: Value) -> Option<Value> {
    let Op::Shuffle(picks) = function[value].op else { return None };
    let source = function[value].args[0];
    function[picks].iter().copied().eq((0..function.ty(source).lanes.into()).rev()).then_some(source)
}

/// Arithmetic on reversed vectors is done before they are reversed, so that a descending loop's store undoes its
/// loads' reversals.
pub fn through_reversals(editor: &mut Editor, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let function = &*editor.function;
    let is_arithmetic = ty.is_vector() && matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Fma);
    (is_arithmetic && args.iter().any(|&arg| unreversed(function, arg).is_some())).then_some(())?;
    let before = |&arg: &Value| match function[arg].op {
        Op::Splat | Op::Const(_) => Some(arg),
        _ => unreversed(function, arg),
    };
    let args: Values = args.iter().map(before).collect::<Option<_>>()?;
    let result = editor.emit(op, ty, &args);
    Some(editor.shuffle(result, result, &(0..ty.lanes.into()).rev().collect::<Lanes>()))
}

pub fn simplify(editor: &mut Editor, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let function = &*editor.function;
    let is_full = |mask| function.as_constant(mask) == Some(1);
    match (op, args) {
        (Op::Splat | Op::Extract(_) | Op::Transpose(_) | Op::Concat | Op::Shuffle(_), _)
            if args.iter().all(|&arg| function[arg].op == Op::Undef) =>
        {
            Some(editor.undef(ty))
        }
        (Op::Splat, &[x]) => function.as_constant(x).map(|bits| editor.constant(ty, bits)),
        (Op::Extract(first), &[x]) => extract(editor, x, first, ty),
        (Op::Concat, _) => concat(editor, ty, args),
        (Op::Shuffle(picks), &[x, y]) => shuffle(editor, x, y, &Lanes::from_slice(&function[picks])),
        (Op::Transpose(columns), &[x]) => transpose(editor, x, columns),
        (Op::Any | Op::All | Op::MaskBits, &[mask]) => reduce(editor, op, ty, mask),
        (Op::MaskedLoad(access), &[pointer, mask]) if is_full(mask) => Some(editor.load(ty, access, pointer)),
        (Op::MaskedStore(access), &[pointer, value, mask]) if is_full(mask) => {
            Some(editor.emit(Op::Store(access), ty, &[pointer, value]))
        }
        _ => None,
    }
}

fn extract(editor: &mut Editor, vector: Value, first: u16, ty: Type) -> Option<Value> {
    let function = &*editor.function;
    let wanted = first..first + ty.lanes;
    let mut source = vector;
    for _ in 0..MAX_INSERTS {
        match function[source].op {
            Op::Insert(lane) if !wanted.contains(&lane) => source = function[source].args[0],
            _ => break,
        }
    }
    let inst = &function[source];
    match inst.op {
        Op::Const(_) | Op::ConstLanes(_) => {
            let lanes = function.as_constant_lanes(source)?;
            Some(editor.function.constant_lanes(ty, &lanes[wanted.start.into()..wanted.end.into()]))
        }
        Op::Splat => Some(editor.splat(ty.lanes, inst.args[0])),
        Op::Insert(lane) if ty.lanes == 1 && lane == first => Some(inst.args[1]),
        Op::Extract(offset) => Some(editor.slice(inst.args[0], offset + first, ty.lanes)),
        Op::Shuffle(picks) if ty.lanes == 1 => {
            let pick = function[picks][usize::from(first)];
            Some(editor.shuffle(inst.args[0], inst.args[1], &[pick]))
        }
        Op::Concat => {
            let mut start = 0;
            let (part, start) = inst.args.iter().find_map(|&part| {
                start += function.ty(part).lanes;
                (first < start).then(|| (part, start - function.ty(part).lanes))
            })?;
            (wanted.end <= start + function.ty(part).lanes).then(|| editor.slice(part, first - start, ty.lanes))
        }
        _ => (source != vector).then(|| editor.slice(source, first, ty.lanes)),
    }
}

fn concat(editor: &mut Editor, ty: Type, parts: &[Value]) -> Option<Value> {
    let function = &*editor.function;
    if let Some(lanes) = parts.iter().map(|&part| function.as_constant_lanes(part)).collect::<Option<Vec<_>>>() {
        return Some(editor.function.constant_lanes(ty, &lanes.into_iter().flatten().collect::<Lanes>()));
    }
    if usize::from(ty.lanes) == parts.len() && parts.iter().all(|&part| part == parts[0]) {
        return Some(editor.splat(ty.lanes, parts[0]));
    }
    let Op::Extract(first) = function[parts[0]].op else { return None };
    let source = function[parts[0]].args[0];
    let end = parts.iter().try_fold(first, |next, &part| {
        let inst = &function[part];
        (inst.op == Op::Extract(next) && inst.args[0] == source).then_some(next + inst.ty.lanes)
    });
    end.map(|_| editor.slice(source, first, ty.lanes))
}

fn shuffle(editor: &mut Editor, x: Value, y: Value, picks: &[u64]) -> Option<Value> {
    let function = &*editor.function;
    let (from, count) = (function.ty(x), picks.len() as u16);
    let lanes = u64::from(from.lanes);
    let source = [x, y][(picks[0] / lanes) as usize];
    if picks.iter().any(|pick| pick / lanes != picks[0] / lanes) {
        return None;
    }
    if let Some(bits) = function.as_constant_lanes(source) {
        let picked: Lanes = picks.iter().map(|pick| bits[(pick % lanes) as usize]).collect();
        return Some(editor.function.constant_lanes(from.with_lanes(count), &picked));
    }
    if function[source].op == Op::Splat {
        return Some(editor.splat(count, function[source].args[0]));
    }
    if matches!(function[source].op, Op::Insert(lane) if picks.iter().all(|pick| pick % lanes == lane.into())) {
        return Some(editor.splat(count, function[source].args[1]));
    }
    if let Some(before) = unreversed(function, source) {
        let picks: Lanes = picks.iter().map(|pick| lanes - 1 - pick % lanes).collect();
        return Some(editor.shuffle(before, before, &picks));
    }
    let is_slice = picks.iter().zip(picks[0]..).all(|(&pick, next)| pick == next);
    is_slice.then(|| editor.slice(source, (picks[0] % lanes) as u16, count))
}

fn transpose(editor: &mut Editor, matrix: Value, columns: u16) -> Option<Value> {
    let inst = &editor.function[matrix];
    let rows = inst.ty.lanes / columns;
    match inst.op {
        _ if rows == 1 || columns == 1 => Some(matrix),
        Op::Const(_) | Op::Splat => Some(matrix),
        Op::Transpose(before) if before == rows => Some(inst.args[0]),
        Op::ConstLanes(_) => {
            let picks: Lanes = (0..inst.ty.lanes).map(|at| (at % rows * columns + at / rows).into()).collect();
            Some(editor.shuffle(matrix, matrix, &picks))
        }
        _ => None,
    }
}

fn reduce(editor: &mut Editor, op: Op, ty: Type, mask: Value) -> Option<Value> {
    let function = &*editor.function;
    if let Some(lanes) = function.as_constant_lanes(mask) {
        let bits = match op {
            Op::Any => lanes.contains(&1).into(),
            Op::All => (!lanes.contains(&0)).into(),
            _ => lanes.iter().rev().fold(0, |bits, lane| bits << 1 | lane),
        };
        return Some(editor.constant(ty, bits));
    }
    match op {
        Op::MaskBits => None,
        _ if !function.ty(mask).is_vector() => Some(mask),
        _ if function[mask].op == Op::Splat => Some(function[mask].args[0]),
        _ => {
            // A condition that every lane shares needs no vector.
            let (x, y) = operands(function, Binary::And, mask)?;
            let (shared, rest) = [(x, y), (y, x)].into_iter().find(|&(x, _)| function[x].op == Op::Splat)?;
            let (shared, rest) = (editor.extract(shared, 0), editor.emit(op, ty, &[rest]));
            Some(editor.binary(Binary::And, shared, rest))
        }
    }
}
