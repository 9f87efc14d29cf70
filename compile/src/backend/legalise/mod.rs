//! Turns IR with vectors of any width into legal code for one target.

mod cast;
mod control;
mod dot_product;
mod emit;
mod float;
mod half;
mod indexed;
mod instruction;
mod integer;
mod lanes;
mod logic;
mod mask_registers;
mod masked;
mod masks;
mod memory;
mod permute;
mod shuffle;
mod strided;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use davit_ir::{Function, Op, Scalar, Type, Value};
use davit_target::Target;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use self::emit::Emitter;
use self::lanes::{Byte, Data};
use self::masks::{Widths, is_mask};
use super::legal::{Code, Label, Reg, Regs};
use crate::Error;

pub fn legalise(function: &Function, target: Target) -> Result<Code, Error> {
    let order = control::layout(function);
    let mut legaliser = Legaliser {
        function,
        out: Emitter::new(function, target),
        widths: Widths::choose(function, &order),
        values: SecondaryMap::with_capacity(function.values.len()),
        resized: FxHashMap::default(),
    };
    legaliser.blocks(&order)?;
    let mut code = legaliser.out.code;
    code.sweep();
    Ok(code)
}

struct Legaliser<'f> {
    function: &'f Function,
    out: Emitter,
    widths: Widths<'f>,
    /// Each value, and the run that defines it.
    values: SecondaryMap<Value, Option<(Data, Label)>>,
    /// Masks at widths other than their own.
    resized: FxHashMap<(Value, Scalar), Regs>,
}

impl Legaliser<'_> {
    /// A value's type, with integers for pointers and masks.
    fn ty(&mut self, value: Value) -> Type {
        match self.function.ty(value) {
            ty if is_mask(ty) => ty.with_scalar(self.widths.lane(value)),
            ty if ty.scalar == Scalar::Ptr => ty.as_int(),
            ty => ty,
        }
    }

    /// The type of each register that holds a value whose type, as [`Self::ty`] gives it, is `ty`, and their number.
    fn layout(&self, value: Value, ty: Type) -> (Type, usize) {
        let (part, count) = self.out.layout(ty);
        (if is_mask(self.function.ty(value)) { self.out.mask_type(part) } else { part }, count)
    }

    /// Whether the value is held in mask registers.
    fn is_in_bits(&self, value: Value) -> bool {
        self.out.has_mask_registers() && is_mask(self.function.ty(value))
    }

    fn define(&mut self, value: Value, data: Data) {
        self.values[value] = Some((data, self.out.label));
    }

    /// Makes another form of a value where it is defined, which is before all its uses and outside their loops.
    fn at_home(&mut self, value: Value, make: impl FnOnce(&mut Self) -> Regs) -> Regs {
        let here = self.out.label;
        self.out.label = self.values[value].as_ref().map_or(here, |&(_, home)| home);
        let regs = make(self);
        self.out.label = here;
        regs
    }

    fn constant(&mut self, value: Value, ty: Type) -> Regs {
        let (part, count) = self.layout(value, ty);
        let is_mask = is_mask(self.function.ty(value));
        let spread = |bits: u64| if is_mask { bits.wrapping_neg() } else { bits };
        let Op::ConstLanes(list) = self.function[value].op else {
            return smallvec![self.out.constant(part, spread(self.function.as_constant(value).unwrap_or(0))); count];
        };
        let bytes = |&lane: &u64| spread(lane).to_le_bytes().into_iter().take(ty.scalar.bytes() as usize);
        let parts = self.function[list].chunks(part.lanes.into());
        if self.is_in_bits(value) {
            return parts.map(|lanes| self.out.mask_constant(lanes.iter().map(|&lane| lane != 0))).collect();
        }
        parts.map(|lanes| self.out.table(&lanes.iter().flat_map(bytes).collect::<Vec<_>>())).collect()
    }

    fn regs(&mut self, value: Value) -> Regs {
        let regs = match self.values[value].clone() {
            Some((Data::Regs(regs), _)) => return regs,
            Some((data, _)) => self.at_home(value, |this| this.out.regs(&data)),
            None => {
                let ty = self.ty(value);
                self.constant(value, ty)
            }
        };
        self.values[value].get_or_insert((Data::Regs(Regs::new()), Label::default())).0 = Data::Regs(regs.clone());
        regs
    }

    fn scalar(&mut self, value: Value) -> Reg {
        self.regs(value)[0]
    }

    fn data(&mut self, value: Value) -> Data {
        match &self.values[value] {
            Some((data, home)) if *home == self.out.label => data.clone(),
            _ => Data::Regs(self.regs(value)),
        }
    }

    /// The registers of an operand of type `ty`. A mask is resized to those lanes, and one `bool` fills them all.
    fn operand(&mut self, value: Value, ty: Type) -> Regs {
        let inst = &self.function[value];
        if inst.ty.scalar != Scalar::Bool || !ty.is_vector() {
            return self.regs(value);
        }
        let ty = ty.as_int();
        match inst.op {
            _ if !inst.ty.is_vector() => {
                let ((part, count), flag) = (self.out.layout(ty), self.scalar(value));
                smallvec![self.out.splat_mask(part, flag); count]
            }
            op if op.is_constant() => self.constant(value, ty),
            _ if self.resized.contains_key(&(value, ty.scalar)) => self.resized[&(value, ty.scalar)].clone(),
            op => {
                let (own, regs) = (self.ty(value), self.regs(value));
                let regs = self.at_home(value, |this| match op {
                    Op::Splat => this.operand(inst.args[0], ty),
                    _ => this.out.resize_mask(own, ty.scalar, &regs),
                });
                self.resized.insert((value, ty.scalar), regs.clone());
                regs
            }
        }
    }

    /// The bytes of a vector that is moved into one with these lanes.
    fn bytes(&mut self, value: Value, lane: Scalar) -> Rc<[Byte]> {
        let ty = self.function.ty(value).with_scalar(lane);
        if self.function[value].op == Op::Undef {
            return vec![None; ty.bytes() as usize].into();
        }
        let is_ready = self.ty(value) == ty && !self.is_in_bits(value);
        let data = if is_ready { self.data(value) } else { Data::Regs(self.lanes(value, ty)) };
        self.out.bytes(ty, &data)
    }

    /// As [`Self::operand`], but always in vector registers.
    fn lanes(&mut self, value: Value, ty: Type) -> Regs {
        let (regs, part) = (self.operand(value, ty), self.out.layout(ty).0);
        if self.is_in_bits(value) { regs.into_iter().map(|mask| self.out.spread(part, mask)).collect() } else { regs }
    }
}
