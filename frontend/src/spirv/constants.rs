//! Constants, the operations on them, and their bytes.

use std::rc::Rc;

use davit_ir::{self as ir, Binary, Cast, GlobalId, Linkage, Relocation, Space, Value, abi::sampler, eval};
use rspirv::spirv::{BuiltIn, Op, Word};
use rustc_hash::FxHashMap;

use super::body::{Body, Computation};
use super::declarations::Translator;
use super::reader::{self, unsupported};
use super::types::{Kind, Type};
use super::{Checked, Id, require};
use crate::limits;

#[derive(Clone)]
pub enum Constant {
    /// It is zero too, wherever it is used.
    Undefined,
    Zero,
    Lanes(Rc<[u64]>),
    Members(Rc<[Constant]>),
    Address(GlobalId, i64),
    /// The address of a built-in variable.
    BuiltIn(BuiltIn),
}

impl Constant {
    fn scalar(bits: u64) -> Self {
        Self::Lanes([bits].into())
    }

    fn bits(&self) -> Checked<u64> {
        match self {
            Self::Undefined | Self::Zero => Ok(0),
            Self::Lanes(lanes) if lanes.len() == 1 => Ok(lanes[0]),
            _ => Err("a constant scalar is needed".into()),
        }
    }

    /// The index is one that the constant's type has.
    fn part(&self, index: usize) -> Self {
        match self {
            Self::Lanes(lanes) => Self::scalar(lanes[index]),
            Self::Members(members) => members[index].clone(),
            _ => Self::Zero,
        }
    }

    fn joined(ty: Type, parts: Vec<Self>) -> Checked<Self> {
        if parts.iter().all(|part| matches!(part, Self::Undefined)) {
            return Ok(Self::Undefined);
        }
        if ty.is_aggregate() {
            return Ok(Self::Members(parts.into()));
        }
        parts.iter().map(Self::bits).collect::<Checked<_>>().map(Self::Lanes)
    }
}

impl Translator<'_> {
    pub fn constant(&self, id: Id) -> Checked<(Type, Constant)> {
        self.constants.get(&id).cloned().ok_or_else(|| format!("%{id} is not defined here, or is not a constant"))
    }

    pub fn integer(&self, id: Id) -> Checked<u64> {
        self.constant(id)?.1.bits()
    }

    /// A constant that is to be a part of another, and so must have that part's type.
    fn constant_of(&self, id: Id, expected: Type) -> Checked<Constant> {
        let (ty, constant) = self.constant(id)?;
        let are_pointers = matches!((ty.kind, expected.kind), (Kind::Pointer(..), Kind::Pointer(..)));
        require!(ty == expected || are_pointers, "%{id} has the wrong type");
        Ok(constant)
    }

    pub fn declare_constant(&mut self, op: Op, ty: Type, id: Id, operands: &[Word]) -> Checked<Constant> {
        let is_scalar = matches!(ty.kind, Kind::Number(_) | Kind::Half(_)) && ty.lanes() == 1;
        Ok(match (op, operands) {
            (Op::Undef, []) => Constant::Undefined,
            (Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse, []) => Constant::Zero,
            (Op::ConstantTrue | Op::SpecConstantTrue, []) if is_scalar => Constant::scalar(1),
            (Op::Constant | Op::SpecConstant, [_] | [_, _]) if is_scalar => {
                Constant::scalar(reader::number(operands) & ty.lowered().scalar.ones())
            }
            (Op::ConstantSampler, &[addressing @ 0..=4, normalised @ 0..=1, filter @ 0..=1])
                if ty.kind == Kind::Sampler =>
            {
                Constant::scalar((addressing << 1 | normalised | sampler::FILTER_NEAREST << filter).into())
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, parts) if ty != Type::VOID => {
                require!(parts.len() as u64 == self.part_count(ty), "it has the wrong number of constituents");
                let parts = parts.iter().zip(0..).map(|(&part, index)| self.constant_of(part, self.part(ty, index)?.0));
                Constant::joined(ty, parts.collect::<Checked<_>>()?)?
            }
            (Op::SpecConstantOp, &[op, ref operands @ ..]) => {
                self.operate(Computation { op: Op::from_u32(op).map_or_else(unsupported, Ok)?, ty, id, operands })?
            }
            _ => return unsupported(),
        })
    }

    fn operate(&mut self, computation: Computation) -> Checked<Constant> {
        let ty = computation.ty;
        match (computation.op, computation.operands) {
            (Op::CompositeExtract, &[whole, ref path @ ..]) => {
                let (mut found, mut constant) = self.constant(whole)?;
                for &index in path {
                    (found, constant) = (self.part(found, index.into())?.0, constant.part(index as usize));
                }
                require!(found == ty, "the part has another type");
                Ok(constant)
            }
            (Op::CompositeInsert, &[part, whole, ref path @ ..]) => {
                self.replace(ty, &self.constant_of(whole, ty)?, path, part)
            }
            (Op::Select, &[condition, yes, no]) if let Ok(truth) = self.integer(condition) => {
                self.constant_of(if truth != 0 { yes } else { no }, ty)
            }
            (op @ (Op::FRem | Op::FMod), &[x, y]) => {
                let (x, y) = (self.constant_of(x, ty)?, self.constant_of(y, ty)?);
                let lane = |index| remainder(op, ty, x.part(index).bits()?, y.part(index).bits()?);
                (0..ty.lanes().into()).map(lane).collect::<Checked<_>>().map(Constant::Lanes)
            }
            // The rest are translated as they are in a function, and the IR is evaluated.
            _ if !ty.is_aggregate() && ty != Type::VOID => {
                let mut body = Body::new(self, ir::Function::new("", &[], ir::Type::VOID));
                body.is_constant_expression = true;
                let result = body.compute(computation)?;
                ir::verify_function(&body.function).map_err(|error| error.message)?;
                fold(&body.function, result).ok_or_else(|| "it cannot be evaluated as a constant".into())
            }
            _ => unsupported(),
        }
    }

    fn replace(&mut self, ty: Type, whole: &Constant, path: &[Word], new: Id) -> Checked<Constant> {
        let [index, ref path @ ..] = *path else { return self.constant_of(new, ty) };
        let (part, count) = (self.part(ty, index.into())?.0, self.part_count(ty) as usize);
        self.spend(count)?;
        let mut parts: Vec<_> = (0..count).map(|index| whole.part(index)).collect();
        parts[index as usize] = self.replace(part, &parts[index as usize], path, new)?;
        Constant::joined(ty, parts)
    }

    /// Nameless constant memory that holds a value.
    pub fn data(&mut self, ty: Type, value: &Constant) -> Checked<ir::Global> {
        let (name, data, relocations) = Default::default();
        let (linkage, space) = (Linkage::Internal, Space::Constant);
        let mut global = ir::Global { name, linkage, space, bytes: ty.bytes, align: ty.align, data, relocations };
        self.write(&mut global, 0, ty, value)?;
        self.data_bytes += global.data.len() as u64;
        Ok(global)
    }

    fn write(&mut self, global: &mut ir::Global, offset: u64, ty: Type, value: &Constant) -> Checked<()> {
        self.spend(1)?;
        match *value {
            Constant::Undefined | Constant::Zero => {}
            Constant::Lanes(ref lanes) => {
                let fits = self.data_bytes + offset + ty.bytes <= limits::CONSTANT_BYTES;
                require!(fits, "the module has more than {} MiB of data", limits::CONSTANT_BYTES >> 20);
                let lane_bytes = ty.with_lanes(1).bytes as usize;
                global.data.resize(offset as usize, 0);
                global.data.extend(lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(lane_bytes)));
            }
            Constant::Members(ref members) => {
                for (member, index) in members.iter().zip(0..) {
                    let (part, within) = self.part(ty, index)?;
                    self.write(global, offset + within, part, member)?;
                }
            }
            Constant::Address(target, addend) => global.relocations.push(Relocation { offset, target, addend }),
            Constant::BuiltIn(_) => return Err("a built-in variable has no constant address".into()),
        }
        Ok(())
    }
}

fn remainder(op: Op, ty: Type, x: u64, y: u64) -> Checked<u64> {
    let scalar = ty.lowered().scalar;
    require!(scalar.is_float() || ty.is_half(), "floats are needed");
    let [x, y] = [x, y].map(|bits| match ty.is_half() {
        true => half::f16::from_bits(bits as u16).to_f64(),
        false => eval::to_f64(scalar, bits),
    });
    let mut rest = x % y;
    if op == Op::FMod {
        rest = if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest.copysign(y) };
    }
    Ok(if ty.is_half() { half::f16::from_f64(rest).to_bits().into() } else { eval::from_f64(scalar, rest) })
}

/// The value of straight code that has been verified.
fn fold(function: &ir::Function, result: Value) -> Option<Constant> {
    let mut known = FxHashMap::default();
    let value_of = |known: &FxHashMap<Value, Constant>, value| match function.as_constant_lanes(value) {
        Some(lanes) => Some(Constant::Lanes(lanes[..].into())),
        None => known.get(&value).cloned(),
    };
    for value in function.insts() {
        let inst = &function[value];
        let args: Vec<_> = inst.args.iter().map(|&arg| value_of(&known, arg)).collect::<Option<_>>()?;
        let folded = match (inst.op, &args[..]) {
            (ir::Op::GlobalAddr(global), _) => Constant::Address(global, 0),
            (ir::Op::Cast(Cast::Bits), [address @ Constant::Address(..)]) if inst.ty.lanes == 1 => address.clone(),
            (ir::Op::PtrAdd | ir::Op::Binary(Binary::Add), &[Constant::Address(global, offset), ref more]) => {
                Constant::Address(global, offset.wrapping_add(more.bits().ok()? as i64))
            }
            _ => Constant::Lanes(fold_lanes(function, inst, &args)?.into()),
        };
        known.insert(value, folded);
    }
    value_of(&known, result)
}

fn fold_lanes(function: &ir::Function, inst: &ir::Inst, args: &[Constant]) -> Option<Vec<u64>> {
    let args = args.iter().map(|arg| if let Constant::Lanes(lanes) = arg { Some(&lanes[..]) } else { None });
    let args: Vec<_> = args.collect::<Option<_>>()?;
    let (from, to, lanes) = (function.ty(*inst.args.first()?).scalar, inst.ty.scalar, usize::from(inst.ty.lanes));
    let joined = args.concat();
    Some(match inst.op {
        ir::Op::Splat => vec![joined[0]; lanes],
        ir::Op::Concat => joined,
        ir::Op::Extract(first) => joined[first.into()..][..lanes].into(),
        ir::Op::Shuffle(picks) => function[picks].iter().map(|&pick| joined[pick as usize]).collect(),
        ir::Op::Cast(Cast::Bits) => {
            let bytes = joined.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(from.bytes() as usize));
            let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low));
            bytes.collect::<Vec<_>>().chunks(to.bytes() as usize).map(lane).collect()
        }
        op => {
            let operands = |lane: usize| args.iter().map(|arg| arg[lane % arg.len()]).collect::<Vec<_>>();
            (0..lanes).map(|lane| eval::lane(op, from, to, &operands(lane))).collect::<Option<_>>()?
        }
    })
}
