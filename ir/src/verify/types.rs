//! The types that each operation takes and gives.

use smallvec::SmallVec;

use super::{Checked, require, type_list};
use crate::{Access, Atomic, Binary, Cast, Function, Inst, Op, Ordering, Scalar, Space, SubGroup, Type, Unary};

pub(super) fn check(function: &Function, inst: &Inst) -> Checked {
    let args: SmallVec<[Type; 4]> = function.types(&inst.args).collect();
    let is_valid = [arithmetic, lanes, memory, other].iter().find_map(|rule| rule(function, inst.op, inst.ty, &args));
    require!(is_valid == Some(true), "it cannot make {} from ({})", inst.ty, type_list(function, &inst.args));
    Ok(())
}

// Each group of rules gives `None` for an operation that is not its own, or that has the wrong number of operands.

fn arithmetic(_: &Function, op: Op, ty: Type, args: &[Type]) -> Option<bool> {
    let (lane, all_match) = (ty.scalar, args.iter().all(|&arg| arg == ty));
    Some(match (op, args) {
        (Op::Unary(Unary::Abs | Unary::Clz | Unary::Ctz | Unary::Popcount), [_]) => all_match && lane.is_int(),
        (Op::Unary(Unary::RoughRecip | Unary::RoughRsqrt), [_]) => all_match && lane == Scalar::F32,
        (Op::Unary(_), [_]) | (Op::Fma | Op::MulAdd, [_, _, _]) => all_match && lane.is_float(),
        (Op::Binary(Binary::And | Binary::Or | Binary::Xor), [_, _]) if lane == Scalar::Bool => all_match,
        (Op::Binary(op), [_, _]) => all_match && if op.is_float() { lane.is_float() } else { lane.is_int() },
        (Op::Compare(op), &[x, y]) => {
            let takes = if op.is_float() { x.scalar.is_float() } else { x.scalar.is_int() || x.scalar == Scalar::Ptr };
            takes && x == y && ty == mask_of(x)
        }
        (Op::Select, &[condition, x, y]) => x == ty && y == ty && [Type::BOOL, mask_of(ty)].contains(&condition),
        (Op::Cast(op), &[from]) => is_cast(op, from, ty),
        (Op::PtrAdd, &[pointer, bytes]) => lane == Scalar::Ptr && pointer == ty && bytes == ty.as_int(),
        _ => return None,
    })
}

fn is_cast(op: Cast, from_type: Type, to_type: Type) -> bool {
    let (from, to, keeps_lanes) = (from_type.scalar, to_type.scalar, from_type.lanes == to_type.lanes);
    let has = |scalar| from == scalar || to == scalar;
    match op {
        Cast::Bits => from_type.bytes() == to_type.bytes() && !has(Scalar::Bool) && (keeps_lanes || !has(Scalar::Ptr)),
        _ if !keeps_lanes => false,
        Cast::Trunc => from.is_int() && to.is_int() && to.bits() < from.bits(),
        Cast::ZExt | Cast::SExt => (from.is_int() || from == Scalar::Bool) && to.is_int() && from.bits() < to.bits(),
        Cast::FloatToSInt => from.is_float() && is_word(to),
        Cast::SIntToFloat | Cast::UIntToFloat => is_word(from) && to.is_float(),
        Cast::FloatToFloat => has(Scalar::F32) && has(Scalar::F64),
        Cast::HalfToFloat => (from, to) == (Scalar::I16, Scalar::F32),
        Cast::FloatToHalf => (from, to) == (Scalar::F32, Scalar::I16),
    }
}

fn lanes(function: &Function, op: Op, ty: Type, args: &[Type]) -> Option<bool> {
    let count = |ty: Type| u64::from(ty.lanes);
    let same_lane = !ty.is_void() && args.iter().all(|arg| arg.scalar == ty.scalar);
    Some(match (op, args) {
        (Op::Splat, &[x]) => ty.is_vector() && x == ty.lane(),
        (Op::Concat, [_, _, ..]) => same_lane && args.iter().copied().map(count).sum::<u64>() == count(ty),
        (Op::Extract(first), &[x]) => same_lane && x.is_vector() && u64::from(first) + count(ty) <= count(x),
        (Op::Insert(lane), &[vector, x]) => ty.is_vector() && vector == ty && x == ty.lane() && lane < ty.lanes,
        (Op::Shuffle(picks), &[x, y]) => {
            let picks = &function[picks];
            let picks_fit = picks.len() == ty.lanes.into() && picks.iter().all(|&pick| pick < 2 * count(x));
            same_lane && x == y && x.is_vector() && ty.is_vector() && picks_fit
        }
        (Op::Transpose(row), &[x]) => x == ty && ty.lanes.is_multiple_of(row),
        (Op::Any | Op::All, &[x]) => x.scalar == Scalar::Bool && ty == Type::BOOL,
        (Op::MaskBits, &[x]) => x.scalar == Scalar::Bool && x.lanes <= 64 && ty == Type::I64,
        _ => return None,
    })
}

fn memory(_: &Function, op: Op, ty: Type, args: &[Type]) -> Option<bool> {
    let is_data = |ty: Type| ty.bytes() > 0;
    let are_records = |data: Type, indices: Type, mask: Type| {
        is_data(data) && is_word(indices.scalar) && mask == mask_of(indices) && data.lanes.is_multiple_of(mask.lanes)
    };
    let fits = |access: Access, allowed: fn(Ordering) -> Ordering| {
        access.atomic.is_none_or(|ordering| access.volatile && ordering == allowed(ordering))
    };
    Some(match (op, args.strip_prefix(&[Type::PTR])?) {
        (Op::Load(access), []) => is_data(ty) && fits(access, Ordering::for_load),
        (Op::Store(access), &[value]) => ty.is_void() && is_data(value) && fits(access, Ordering::for_store),
        (Op::Copy { .. }, [Type::PTR]) | (Op::Zero { .. }, []) => ty.is_void(),
        (Op::Atomic(op, ..), operands) => {
            let count = 1 + usize::from(op == Atomic::CompareExchange);
            let is_narrow_exchange = [Type::I8, Type::I16].contains(&ty) && op.binary().is_none();
            ([Type::I32, Type::I64].contains(&ty) || is_narrow_exchange) && operands == &[ty; 2][..count]
        }
        (Op::MaskedLoad(_), &[mask]) => is_data(ty) && mask == mask_of(ty),
        (Op::MaskedStore(_), &[value, mask]) => ty.is_void() && is_data(value) && mask == mask_of(value),
        (Op::Gather { .. }, &[indices, mask]) => are_records(ty, indices, mask),
        (Op::Scatter { .. }, &[indices, value, mask]) => ty.is_void() && are_records(value, indices, mask),
        _ => return None,
    })
}

fn other(function: &Function, op: Op, ty: Type, args: &[Type]) -> Option<bool> {
    let is_register = |&ty: &Type| ty.lanes == 1 && (ty.scalar.is_int() || ty == Type::PTR);
    Some(match (op, args) {
        (Op::SlotAddr(slot), []) => ty == Type::PTR && function.slots.is_valid(slot),
        (Op::GlobalAddr(_), []) => ty == Type::PTR,
        (Op::HasFma, []) => ty == Type::BOOL,
        (Op::Fence(_) | Op::Barrier | Op::SubGroup(SubGroup::Barrier), []) | (Op::Prefetch, [Type::PTR]) => {
            ty.is_void()
        }
        (Op::IsIn(Space::Private | Space::Local | Space::Global), &[x]) => x.scalar == Scalar::Ptr && ty == mask_of(x),
        (Op::SubGroup(SubGroup::Width | SubGroup::Id | SubGroup::Lane), [])
        | (Op::SubGroup(SubGroup::Ballot), [Type::BOOL]) => ty == Type::I32,
        (Op::SubGroup(SubGroup::Shuffle), &[x, Type::I32]) => x == ty && x.lanes == 1 && x.bytes() > 0,
        (Op::Call(_), _) => true,
        (Op::CallHost, [_, ..]) => {
            args.len() <= 7 && args.iter().all(is_register) && (ty.is_void() || is_register(&ty))
        }
        (Op::Print, [Type::PTR, Type::PTR, Type::I32]) => ty == Type::I32 || ty == Type::I64,
        (Op::WorkItem(_, dimension), []) => [Type::I32, Type::I64].contains(&ty) && dimension < 3,
        _ => return None,
    })
}

fn mask_of(ty: Type) -> Type {
    ty.with_scalar(Scalar::Bool)
}

fn is_word(ty: Scalar) -> bool {
    matches!(ty, Scalar::I32 | Scalar::I64)
}
