//! The `__ir_*` functions, through which the library reaches IR operations.

use std::mem::offset_of;

use davit_ir::abi::{Image, PRINT_SERVICE, Service};
use davit_ir::{
    Access, Atomic, Binary, Builder, Cast, Compare, MemoryScope, Op, Ordering, Query, Scalar, Space, SubGroup, Type,
    Unary, Value, Values,
};

use super::{Base, Element, Ty};
use crate::numbers::convert;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// The operation on signed integers, unsigned ones and floats, where there is one.
    Arithmetic([Option<Op>; 3]),
    /// On signed and unsigned integers.
    Atomic([Atomic; 2]),
    Convert(Element),
    Select,
    /// Whether the machine has something.
    Has(Op),
    Load(u8),
    Store,
    Fence,
    /// With a fence after it, if other groups are to see the accesses in order.
    ScopedBarrier,
    /// An instruction without operands or result, or none at all.
    Effect(Option<Op>),
    WorkItem(Query),
    SubGroup(SubGroup),
    /// It takes the address of its record, if it has one.
    Service(Service),
    /// The argument, as another type.
    Reinterpret(Ty),
    ImageField(usize, Ty),
}

const fn integer(op: Op) -> Kind {
    Kind::Arithmetic([Some(op), Some(op), None])
}

const fn float(op: Op) -> Kind {
    Kind::Arithmetic([None, None, Some(op)])
}

const fn by_sign(signed: Binary, unsigned: Binary) -> Kind {
    Kind::Arithmetic([Some(Op::Binary(signed)), Some(Op::Binary(unsigned)), None])
}

const fn binary(signed: Binary, unsigned: Binary, float: Binary) -> Kind {
    Kind::Arithmetic([Some(Op::Binary(signed)), Some(Op::Binary(unsigned)), Some(Op::Binary(float))])
}

const INT: Ty = Ty::number(Element::Int, 1);
const UINT: Ty = Ty::number(Element::UInt, 1);
const ULONG: Ty = Ty::number(Element::ULong, 1);
const BYTES: Ty = Ty::pointer(Base::Number(Element::UChar, 1), Space::Global);

const INTRINSICS: &[(&str, Kind)] = &[
    ("abs", Kind::Arithmetic([Some(Op::Unary(Unary::Abs)), None, Some(Op::Unary(Unary::FAbs))])),
    ("clz", integer(Op::Unary(Unary::Clz))),
    ("ctz", integer(Op::Unary(Unary::Ctz))),
    ("popcount", integer(Op::Unary(Unary::Popcount))),
    ("fneg", float(Op::Unary(Unary::FNeg))),
    ("sqrt", float(Op::Unary(Unary::Sqrt))),
    ("rough_recip", float(Op::Unary(Unary::RoughRecip))),
    ("rough_rsqrt", float(Op::Unary(Unary::RoughRsqrt))),
    ("floor", float(Op::Unary(Unary::Floor))),
    ("ceil", float(Op::Unary(Unary::Ceil))),
    ("trunc", float(Op::Unary(Unary::RoundToZero))),
    ("rint", float(Op::Unary(Unary::RoundToEven))),
    ("add", binary(Binary::Add, Binary::Add, Binary::FAdd)),
    ("sub", binary(Binary::Sub, Binary::Sub, Binary::FSub)),
    ("mul", binary(Binary::Mul, Binary::Mul, Binary::FMul)),
    ("div", binary(Binary::SDiv, Binary::UDiv, Binary::FDiv)),
    ("min", binary(Binary::SMin, Binary::UMin, Binary::FMin)),
    ("max", binary(Binary::SMax, Binary::UMax, Binary::FMax)),
    ("rem", by_sign(Binary::SRem, Binary::URem)),
    ("mul_hi", by_sign(Binary::SMulHi, Binary::UMulHi)),
    ("shr", by_sign(Binary::AShr, Binary::LShr)),
    ("and", integer(Op::Binary(Binary::And))),
    ("or", integer(Op::Binary(Binary::Or))),
    ("xor", integer(Op::Binary(Binary::Xor))),
    ("shl", integer(Op::Binary(Binary::Shl))),
    ("rotl", integer(Op::Binary(Binary::Rotl))),
    ("fma", float(Op::Fma)),
    ("mad", float(Op::MulAdd)),
    ("has_fma", Kind::Has(Op::HasFma)),
    ("select", Kind::Select),
    ("to_char", Kind::Convert(Element::Char)),
    ("to_uchar", Kind::Convert(Element::UChar)),
    ("to_short", Kind::Convert(Element::Short)),
    ("to_ushort", Kind::Convert(Element::UShort)),
    ("to_int", Kind::Convert(Element::Int)),
    ("to_uint", Kind::Convert(Element::UInt)),
    ("to_long", Kind::Convert(Element::Long)),
    ("to_ulong", Kind::Convert(Element::ULong)),
    ("to_half", Kind::Convert(Element::Half)),
    ("to_float", Kind::Convert(Element::Float)),
    ("to_double", Kind::Convert(Element::Double)),
    ("load", Kind::Load(1)),
    ("load2", Kind::Load(2)),
    ("load3", Kind::Load(3)),
    ("load4", Kind::Load(4)),
    ("load8", Kind::Load(8)),
    ("load16", Kind::Load(16)),
    ("store", Kind::Store),
    ("atomic_add", Kind::Atomic([Atomic::Add; 2])),
    ("atomic_sub", Kind::Atomic([Atomic::Sub; 2])),
    ("atomic_and", Kind::Atomic([Atomic::And; 2])),
    ("atomic_or", Kind::Atomic([Atomic::Or; 2])),
    ("atomic_xor", Kind::Atomic([Atomic::Xor; 2])),
    ("atomic_min", Kind::Atomic([Atomic::SMin, Atomic::UMin])),
    ("atomic_max", Kind::Atomic([Atomic::SMax, Atomic::UMax])),
    ("atomic_xchg", Kind::Atomic([Atomic::Exchange; 2])),
    ("atomic_cmpxchg", Kind::Atomic([Atomic::CompareExchange; 2])),
    ("barrier", Kind::Effect(Some(Op::Barrier))),
    ("scoped_barrier", Kind::ScopedBarrier),
    ("fence", Kind::Fence),
    ("nothing", Kind::Effect(None)),
    ("global_id", Kind::WorkItem(Query::GlobalId)),
    ("local_id", Kind::WorkItem(Query::LocalId)),
    ("group_id", Kind::WorkItem(Query::GroupId)),
    ("global_size", Kind::WorkItem(Query::GlobalSize)),
    ("local_size", Kind::WorkItem(Query::LocalSize)),
    ("enqueued_local_size", Kind::WorkItem(Query::EnqueuedLocalSize)),
    ("num_groups", Kind::WorkItem(Query::GroupCount)),
    ("global_offset", Kind::WorkItem(Query::GlobalOffset)),
    ("work_dim", Kind::WorkItem(Query::Dimensions)),
    ("sub_group_width", Kind::SubGroup(SubGroup::Width)),
    ("sub_group_id", Kind::SubGroup(SubGroup::Id)),
    ("sub_group_lane", Kind::SubGroup(SubGroup::Lane)),
    ("sub_group_shuffle", Kind::SubGroup(SubGroup::Shuffle)),
    ("sub_group_ballot", Kind::SubGroup(SubGroup::Ballot)),
    ("sub_group_barrier", Kind::Effect(Some(Op::SubGroup(SubGroup::Barrier)))),
    ("clock", Kind::Service(Service::Clock)),
    ("default_queue", Kind::Service(Service::DefaultQueue)),
    ("enqueue", Kind::Service(Service::Enqueue)),
    ("ask_of_block", Kind::Service(Service::AskOfBlock)),
    ("create_event", Kind::Service(Service::CreateEvent)),
    ("retain_event", Kind::Service(Service::RetainEvent)),
    ("release_event", Kind::Service(Service::ReleaseEvent)),
    ("is_event", Kind::Service(Service::IsEvent)),
    ("set_event", Kind::Service(Service::SetEvent)),
    ("profile_event", Kind::Service(Service::ProfileEvent)),
    ("descriptor", Kind::Reinterpret(Ty::pointer(Base::Void, Space::Constant))),
    ("sampler_bits", Kind::Reinterpret(UINT)),
    ("image_data", Kind::ImageField(offset_of!(Image, data), BYTES)),
    ("image_row_pitch", Kind::ImageField(offset_of!(Image, row_pitch), ULONG)),
    ("image_slice_pitch", Kind::ImageField(offset_of!(Image, slice_pitch), ULONG)),
    ("image_width", Kind::ImageField(offset_of!(Image, width), INT)),
    ("image_height", Kind::ImageField(offset_of!(Image, height), INT)),
    ("image_depth", Kind::ImageField(offset_of!(Image, depth), INT)),
    ("image_layers", Kind::ImageField(offset_of!(Image, layers), INT)),
    ("image_order", Kind::ImageField(offset_of!(Image, channel_order), INT)),
    ("image_type", Kind::ImageField(offset_of!(Image, channel_type), INT)),
    ("image_pixel_bytes", Kind::ImageField(offset_of!(Image, pixel_bytes), INT)),
];

impl Intrinsic {
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.strip_prefix("__ir_")?;
        INTRINSICS.iter().find(|&&(known, _)| known == name).map(|&(_, kind)| Self(kind))
    }

    /// The type of a call, whose arguments are neither promoted nor converted; `None` if they do not fit.
    pub fn result(self, args: &[Ty]) -> Option<Ty> {
        match (self.0, args) {
            (Kind::Arithmetic(ops), _) => {
                let (element, lanes) = common_shape(args)?;
                let arity = match ops[class(element)]? {
                    Op::Unary(_) => 1,
                    Op::Binary(_) => 2,
                    _ => 3,
                };
                (args.len() == arity).then_some(Ty::number(element, lanes))
            }
            (Kind::Atomic([op, _]), [pointer @ Ty::Pointer { .. }, operands @ ..]) => {
                let shape = common_shape(operands).filter(|&shape| Some(shape) == pointer.shape())?;
                (operands.len() == 1 + usize::from(op == Atomic::CompareExchange)).then_some(Ty::number(shape.0, 1))
            }
            (Kind::Convert(to), [x]) => Some(Ty::number(to, x.shape()?.1)),
            (Kind::Select, [condition, choices @ ..]) if choices.len() == 2 => {
                let ((tested, tests), (element, lanes)) = (condition.shape()?, common_shape(choices)?);
                let fits = !tested.is_float() && (tests == 1 || lanes == 1 || tests == lanes);
                fits.then_some(Ty::number(element, lanes.max(tests)))
            }
            (Kind::Has(_), []) => Some(INT),
            (Kind::Load(lanes), [pointer @ Ty::Pointer { .. }]) => Some(Ty::number(pointer.shape()?.0, lanes)),
            (Kind::Store, [pointer @ Ty::Pointer { .. }, x]) => {
                (pointer.shape()?.0 == x.shape()?.0).then_some(Ty::VOID)
            }
            (Kind::Effect(_) | Kind::Fence | Kind::ScopedBarrier, _) => Some(Ty::VOID),
            (Kind::WorkItem(Query::Dimensions), []) => Some(UINT),
            (Kind::SubGroup(SubGroup::Shuffle), &[x, UINT]) => Some(x),
            (Kind::SubGroup(SubGroup::Ballot), [INT])
            | (Kind::SubGroup(SubGroup::Width | SubGroup::Id | SubGroup::Lane), []) => Some(UINT),
            (Kind::WorkItem(_), [INT | UINT]) | (Kind::Service(_), [] | [Ty::Pointer { .. }]) => Some(ULONG),
            (Kind::Reinterpret(ty) | Kind::ImageField(_, ty), [_]) => Some(ty),
            _ => None,
        }
    }

    /// Emits a call that [`Self::result`] accepts, and gives its value unless it is `void`. A `bool` argument may be
    /// an IR `bool` or an integer, an image is a pointer, and a sampler is an `i32`.
    pub fn lower(self, builder: &mut impl Builder, types: &[Ty], args: &[Value], ordering: Ordering) -> Option<Value> {
        let result = self.result(types).expect("the call has been checked").lowered();
        let element = types.first().and_then(|ty| ty.shape()).map_or(Element::Int, |(element, _)| element);
        Some(match self.0 {
            Kind::Arithmetic(ops) => {
                let working = if element == Element::Half { Element::Float } else { element };
                let args: Values = args.iter().map(|&arg| convert(builder, element, working, arg)).collect();
                let args = broadcast(builder, result.lanes, &args);
                let value = builder.emit(ops[class(element)]?, result.with_scalar(working.scalar()), &args);
                convert(builder, working, element, value)
            }
            Kind::Atomic(ops) => {
                let operands = args[1..].iter().map(|&operand| builder.bitcast(result.as_int(), operand));
                let args: Values = std::iter::once(args[0]).chain(operands).collect();
                let op = Op::Atomic(ops[usize::from(!element.is_signed())], access(types[0]).space, ordering);
                let old = builder.emit(op, result.as_int(), &args);
                builder.bitcast(result, old)
            }
            Kind::Convert(to) => convert(builder, element, to, args[0]),
            Kind::Select => {
                let is_bool = builder.ty(args[0]).scalar == Scalar::Bool;
                let condition = if is_bool { args[0] } else { builder.compare_const(Compare::Ne, args[0], 0) };
                let choices = broadcast(builder, result.lanes, &args[1..]);
                builder.select(condition, choices[0], choices[1])
            }
            Kind::Has(op) => {
                let has = builder.emit(op, Type::BOOL, &[]);
                builder.cast(Cast::ZExt, result.scalar, has)
            }
            Kind::Load(_) => builder.load(result, access(types[0]), args[0]),
            Kind::Store => {
                builder.store(access(types[0]), args[0], args[1]);
                return None;
            }
            Kind::Fence => {
                builder.emit(Op::Fence(ordering), Type::VOID, &[]);
                return None;
            }
            Kind::ScopedBarrier => {
                builder.emit(Op::Barrier, Type::VOID, &[]);
                if matches!(ordering.scope, MemoryScope::Device | MemoryScope::System) {
                    builder.emit(Op::Fence(ordering), Type::VOID, &[]);
                }
                return None;
            }
            Kind::Effect(op) => {
                builder.emit(op?, Type::VOID, &[]);
                return None;
            }
            Kind::WorkItem(query) => work_item(builder, query, args.first().copied()),
            Kind::SubGroup(op) => sub_group(builder, op, result, args),
            Kind::Service(service) => {
                let null = builder.constant(Type::PTR, 0);
                let count = builder.constant(Type::I32, (PRINT_SERVICE | service as u32).into());
                builder.emit(Op::Print, Type::I64, &[null, args.first().copied().unwrap_or(null), count])
            }
            Kind::Reinterpret(_) => args[0],
            Kind::ImageField(offset, _) => {
                let field = builder.ptr_offset(args[0], offset as i64);
                builder.load(result, Space::Constant.into(), field)
            }
        })
    }
}

/// The index into [`Kind::Arithmetic`].
fn class(element: Element) -> usize {
    if element.is_float() { 2 } else { usize::from(!element.is_signed()) }
}

/// The shape of numbers of one element type, of which some may be scalars.
fn common_shape(args: &[Ty]) -> Option<(Element, u8)> {
    let (element, lanes) = args.iter().filter_map(|arg| arg.shape()).max_by_key(|&(_, lanes)| lanes)?;
    args.iter()
        .all(|&arg| arg == Ty::number(element, lanes) || arg == Ty::number(element, 1))
        .then_some((element, lanes))
}

fn broadcast(builder: &mut impl Builder, lanes: u16, args: &[Value]) -> Values {
    args.iter().map(|&arg| if builder.ty(arg).is_vector() { arg } else { builder.splat(lanes, arg) }).collect()
}

fn access(pointer: Ty) -> Access {
    let Ty::Pointer { space, is_volatile, .. } = pointer else { unreachable!("the call has been checked") };
    Access::new(space, is_volatile)
}

fn sub_group(builder: &mut impl Builder, op: SubGroup, result: Type, args: &[Value]) -> Value {
    let components = (0..result.lanes).map(|component| {
        let mut args = Values::from_slice(args);
        match op {
            SubGroup::Shuffle => args[0] = builder.extract(args[0], component),
            SubGroup::Ballot => args[0] = builder.compare_const(Compare::Ne, args[0], 0),
            _ => {}
        }
        builder.emit(Op::SubGroup(op), result.lane(), &args)
    });
    let components: Values = components.collect();
    builder.concat(&components)
}

fn work_item(builder: &mut impl Builder, query: Query, dimension: Option<Value>) -> Value {
    let Some(dimension) = dimension else {
        let dimensions = builder.emit(Op::WorkItem(query, 0), Type::I64, &[]);
        return builder.cast(Cast::Trunc, Scalar::I32, dimensions);
    };
    if let Some(known @ 0..3) = builder.function().as_constant(dimension) {
        return builder.emit(Op::WorkItem(query, known as u8), Type::I64, &[]);
    }
    let is_size = matches!(query, Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::GroupCount);
    let past_the_last = builder.constant(Type::I64, is_size.into());
    (0..3).fold(past_the_last, |otherwise, candidate| {
        let value = builder.emit(Op::WorkItem(query, candidate), Type::I64, &[]);
        let is_chosen = builder.compare_const(Compare::Eq, dimension, candidate.into());
        builder.select(is_chosen, value, otherwise)
    })
}
