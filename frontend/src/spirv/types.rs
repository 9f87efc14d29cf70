//! Types, and their layout in memory.

use davit_ir::{self as ir, ImageAccess, ImageKind, Scalar, Space};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass, Word};

use super::declarations::Translator;
use super::reader::{named, unsupported};
use super::{Checked, Id, require};
use crate::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bytes: u64,
    pub align: u32,
    depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An opaque struct too.
    Void,
    /// A scalar or vector of anything but `half`.
    Number(ir::Type),
    Half(u16),
    Pointer(Space, Id),
    Array(Id, u64),
    /// With its number in [`Translator::members`].
    Struct(usize),
    /// With its sampler, if it is a sampled image.
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
    Pipe(ImageAccess),
    Queue,
}

impl Type {
    pub const VOID: Self = Self { kind: Kind::Void, bytes: 0, align: 1, depth: 0 };

    /// Any type but an aggregate. A `bool` takes a byte, and three lanes take the room of four.
    pub fn simple(kind: Kind) -> Self {
        let lowered = Self { kind, ..Self::VOID }.lowered();
        let align = lowered.scalar.bytes().max(1) * u32::from(lowered.lanes).next_power_of_two();
        Self { kind, bytes: align.into(), align, depth: 0 }
    }

    pub fn number(ty: ir::Type) -> Self {
        Self::simple(Kind::Number(ty))
    }

    /// An aggregate's value is the address of private memory that holds it, and that nothing else changes.
    pub fn lowered(self) -> ir::Type {
        match self.kind {
            Kind::Void => ir::Type::VOID,
            Kind::Number(ty) => ty,
            Kind::Half(lanes) => ir::Type::I16.with_lanes(lanes),
            Kind::Sampler => ir::Type::I32,
            Kind::Pointer(..) | Kind::Array(..) | Kind::Struct(_) | Kind::Image(..) | Kind::Pipe(_) => ir::Type::PTR,
            Kind::Event | Kind::Queue => ir::Type::I64,
        }
    }

    pub fn lanes(self) -> u16 {
        self.lowered().lanes
    }

    /// Only a number has more than one.
    pub fn with_lanes(self, lanes: u16) -> Self {
        match self.kind {
            Kind::Number(ty) => Self::number(ty.with_lanes(lanes)),
            Kind::Half(_) => Self::simple(Kind::Half(lanes)),
            _ => self,
        }
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct(_))
    }

    pub fn is_half(self) -> bool {
        matches!(self.kind, Kind::Half(_))
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Number(ty) if ty.scalar.is_int())
    }
}

pub fn space(class: Word) -> Checked<Space> {
    Ok(match StorageClass::from_u32(class) {
        // A built-in variable is read from a private copy.
        Some(StorageClass::Function | StorageClass::Input) => Space::Private,
        Some(StorageClass::Workgroup) => Space::Local,
        Some(StorageClass::CrossWorkgroup) => Space::Global,
        Some(StorageClass::UniformConstant) => Space::Constant,
        Some(StorageClass::Generic) => Space::Generic,
        _ => return Err(format!("the storage class {} is not supported", named(StorageClass::from_u32, class))),
    })
}

fn image(dimensions: Word, depth: Word, arrayed: Word, access: Word) -> Checked<Kind> {
    let kind = match (Dim::from_u32(dimensions), depth == 1, arrayed == 1) {
        (Some(Dim::Dim1D), false, false) => ImageKind::Image1d,
        (Some(Dim::Dim1D), false, true) => ImageKind::Image1dArray,
        (Some(Dim::DimBuffer), false, false) => ImageKind::Image1dBuffer,
        (Some(Dim::Dim2D), false, false) => ImageKind::Image2d,
        (Some(Dim::Dim2D), false, true) => ImageKind::Image2dArray,
        (Some(Dim::Dim2D), true, false) => ImageKind::Image2dDepth,
        (Some(Dim::Dim2D), true, true) => ImageKind::Image2dArrayDepth,
        (Some(Dim::Dim3D), false, false) => ImageKind::Image3d,
        _ => return unsupported(),
    };
    let accesses = [ImageAccess::ReadOnly, ImageAccess::WriteOnly, ImageAccess::ReadWrite];
    accesses.get(access as usize).map_or_else(unsupported, |&access| Ok(Kind::Image(kind, access)))
}

impl Translator<'_> {
    pub fn ty(&self, id: Id) -> Checked<Type> {
        self.types.get(&id).copied().ok_or_else(|| format!("%{id} is not a type"))
    }

    pub fn pointee(&self, pointer: Type) -> Checked<(Space, Type)> {
        let Kind::Pointer(space, to) = pointer.kind else { return Err("a pointer is needed".into()) };
        Ok((space, self.ty(to)?))
    }

    /// The type and offset of a member, an element or a lane.
    pub fn part(&self, whole: Type, index: u64) -> Checked<(Type, u64)> {
        let part = match whole.kind {
            Kind::Struct(list) => match self.members[list].get(index as usize) {
                Some(&(member, offset)) => return Ok((self.ty(member)?, offset)),
                None => None,
            },
            Kind::Array(element, length) => Some(self.ty(element)?).filter(|_| index < length),
            _ => Some(whole.with_lanes(1)).filter(|_| whole.lanes() > 1 && index < whole.lanes().into()),
        };
        part.map(|part| (part, index * part.bytes)).ok_or_else(|| format!("the type has no part {index}"))
    }

    pub fn part_count(&self, whole: Type) -> u64 {
        match whole.kind {
            Kind::Struct(list) => self.members[list].len() as u64,
            Kind::Array(_, length) => length,
            _ => whole.lanes().into(),
        }
    }

    pub fn declare_type(&mut self, op: Op, id: Id, operands: &[Word]) -> Checked<()> {
        let ty = match (op, operands) {
            (Op::TypeVoid | Op::TypeOpaque, _) => Type::VOID,
            (Op::TypeBool, []) => Type::number(ir::Type::BOOL),
            (Op::TypeInt, &[bits, _]) => match Scalar::int_of_bytes(bits / 8).filter(|_| bits % 8 == 0) {
                Some(scalar) => Type::number(scalar.into()),
                None => return Err(format!("integers of {bits} bits are not supported")),
            },
            (Op::TypeFloat, [16]) => Type::simple(Kind::Half(1)),
            (Op::TypeFloat, [32]) => Type::number(ir::Type::F32),
            (Op::TypeFloat, [64]) => Type::number(ir::Type::F64),
            (Op::TypeVector, &[lane, lanes @ (2..=4 | 8 | 16)]) => {
                let (lane, vector) = (self.ty(lane)?, self.ty(lane)?.with_lanes(lanes as u16));
                require!(lane.lanes() == 1 && vector != lane, "a vector's components must be numbers");
                vector
            }
            (Op::TypePointer, &[class, to]) => Type::simple(Kind::Pointer(space(class)?, to)),
            (Op::TypeForwardPointer, &[class]) => Type::simple(Kind::Pointer(space(class)?, 0)),
            (Op::TypeArray, &[element, length]) => {
                let (part, length) = (self.ty(element)?, self.integer(length)?);
                let (kind, bytes) = (Kind::Array(element, length), part.bytes.saturating_mul(length));
                Type { kind, bytes, align: part.align, depth: part.depth + 1 }
            }
            (Op::TypeStruct, members) => self.lay_out(members, self.decoration(id, Decoration::CPacked).is_some())?,
            (Op::TypeImage, &[_, dimensions, depth, arrayed, 0, _, _, access]) => {
                Type::simple(image(dimensions, depth, arrayed, access)?)
            }
            (Op::TypeSampledImage, &[image]) => self.ty(image)?,
            (Op::TypeSampler, []) => Type::simple(Kind::Sampler),
            (Op::TypeEvent, []) => Type::simple(Kind::Event),
            (Op::TypePipe, [0]) => Type::simple(Kind::Pipe(ImageAccess::ReadOnly)),
            (Op::TypePipe, [1]) => Type::simple(Kind::Pipe(ImageAccess::WriteOnly)),
            (Op::TypeQueue, []) => Type::simple(Kind::Queue),
            (Op::TypeReserveId | Op::TypeDeviceEvent, []) => Type::number(ir::Type::I64),
            _ => return unsupported(),
        };
        require!(ty.bytes <= limits::TYPE_BYTES, "the type is too large");
        require!(ty.depth <= limits::NESTING, "types are nested more than {} deep", limits::NESTING);
        let completes = |old: Type| matches!((old.kind, op), (Kind::Pointer(_, 0), Op::TypePointer));
        require!(self.types.insert(id, ty).is_none_or(completes), "%{id} is defined twice");
        Ok(())
    }

    fn lay_out(&mut self, members: &[Id], is_packed: bool) -> Checked<Type> {
        let (mut whole, mut placed) = (Type { kind: Kind::Struct(self.members.len()), ..Type::VOID }, Vec::new());
        for &id in members {
            let member = self.ty(id)?;
            let align = if is_packed { 1 } else { member.align };
            let offset = whole.bytes.next_multiple_of(align.into());
            placed.push((id, offset));
            whole.bytes = offset + member.bytes;
            (whole.align, whole.depth) = (whole.align.max(align), whole.depth.max(member.depth + 1));
        }
        self.members.push(placed);
        Ok(Type { bytes: whole.bytes.next_multiple_of(whole.align.into()), ..whole })
    }

    /// The type in OpenCL C. A pointer to an array points to its elements, and one to a struct is to `void`.
    pub fn spell(&self, ty: Type, is_signed: bool) -> Checked<String> {
        let name = match ty.kind {
            Kind::Void => "void",
            Kind::Half(_) => "half",
            Kind::Number(number) => match number.scalar {
                Scalar::Bool if number.lanes == 1 => "bool",
                Scalar::I8 => "char",
                Scalar::I16 => "short",
                Scalar::I32 => "int",
                Scalar::I64 => "long",
                Scalar::F32 => "float",
                Scalar::F64 => "double",
                _ => return unsupported(),
            },
            Kind::Pointer(..) => {
                let (space, mut to) = self.pointee(ty)?;
                while let Kind::Array(element, _) = to.kind {
                    to = self.ty(element)?;
                }
                let to = if matches!(to.kind, Kind::Number(_) | Kind::Half(_)) { to } else { Type::VOID };
                return Ok(format!("{} {} *", spell_space(space), self.spell(to, is_signed)?));
            }
            Kind::Image(kind, access) => return Ok(crate::builtins::Base::Image(kind, access).to_string()),
            Kind::Sampler => "sampler_t",
            Kind::Event => "event_t",
            Kind::Pipe(_) => "__global void *",
            Kind::Queue => "ulong",
            Kind::Array(..) | Kind::Struct(_) => return unsupported(),
        };
        Ok(format!("{}{name}{}", if ty.is_integer() && !is_signed { "u" } else { "" }, width(ty.lanes())))
    }
}

pub fn spell_space(space: Space) -> String {
    format!("__{space:?}").to_lowercase()
}

/// What follows the name of a vector's type or function.
pub fn width(lanes: u16) -> String {
    if lanes > 1 { lanes.to_string() } else { String::new() }
}
