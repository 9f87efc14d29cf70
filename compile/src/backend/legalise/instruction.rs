//! Takes each instruction apart into registers.

use davit_ir::Binary::{Add, And, LShr, Mul};
use davit_ir::Scalar::{Bool, I64};
use davit_ir::{Access, Cast, Compare, Inst, Op, Scalar, Type, Value};
use davit_target::Operation;
use smallvec::{SmallVec, smallvec};

use super::Legaliser;
use super::emit::{Emitter, promote};
use super::lanes::Data;
use super::masked::{Mask, Records};
use super::masks::is_mask;
use super::memory::{Address, PLAIN};
use crate::Error;
use crate::backend::legal::{self, Reg, Regs};

impl Legaliser<'_> {
    pub fn instruction(&mut self, value: Value) -> Result<(), Error> {
        let inst = &self.function[value];
        let (ty, args) = (self.ty(value), &inst.args[..]);
        let data = match inst.op {
            Op::Binary(op) if self.is_in_bits(value) => {
                self.each_part(ty, args, |out, part, [x, y]| out.binary(op, out.mask_type(part), x, y))
            }
            Op::Select if self.is_in_bits(value) => self
                .each_part(ty, args, |out, part, [condition, x, y]| out.select(out.mask_type(part), condition, x, y)),
            Op::Splat if self.is_in_bits(value) => Data::Regs(self.operand(args[0], ty)),
            Op::Concat | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) | Op::Transpose(_)
                if self.is_in_bits(value) =>
            {
                let (moved, part) = (self.movement(inst, ty), self.out.layout(ty).0);
                Data::Regs(self.out.regs(&moved).into_iter().map(|lanes| self.out.signs(part, lanes)).collect())
            }
            Op::Unary(op) => self.each_part(ty, args, |out, part, [x]| out.unary(op, part, x)),
            Op::Binary(op) => self.each_part(ty, args, |out, part, [x, y]| out.binary(op, part, x, y)),
            Op::PtrAdd => self.each_part(ty, args, |out, part, [x, y]| out.binary(Add, part, x, y)),
            Op::Fma => self.each_part(ty, args, Emitter::fma),
            Op::Select => self.each_part(ty, args, |out, part, [condition, x, y]| out.select(part, condition, x, y)),
            Op::Compare(op) => {
                let compared = self.ty(args[0]);
                self.each_part(compared, args, |out, part, [x, y]| out.compare(op, part, x, y))
            }
            Op::Cast(op) => self.cast(op, ty, args[0]),
            Op::Any | Op::All | Op::MaskBits => Data::one(self.summarise(inst.op, args[0])),
            Op::Splat | Op::Concat | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) | Op::Transpose(_) => {
                self.movement(inst, ty)
            }
            Op::Load(access) => self.load(ty, access, args[0]),
            Op::MaskedLoad(access) => self.masked_load(ty, access, args),
            Op::Gather { access, scale } => self.gather(ty, access, scale, args),
            Op::SlotAddr(slot) => Data::one(self.out.push(legal::Op::SlotAddr(slot), ty, &[])),
            Op::Atomic(op, space, ordering) => {
                let args = self.scalars(args);
                Data::one(self.out.atomic(op, space, ordering, ty, &args))
            }
            Op::Call(callee) => self.call(legal::Op::Call(callee), ty, args),
            Op::CallHost => self.call(legal::Op::CallHost, ty, args),
            Op::Fence(ordering) => self.call(legal::Op::Fence(ordering), ty, args),
            _ => return self.write(inst),
        };
        self.define(value, data);
        Ok(())
    }

    fn write(&mut self, inst: &Inst) -> Result<(), Error> {
        let args = &inst.args[..];
        match inst.op {
            Op::Store(access) => self.store(access, args),
            Op::MaskedStore(access) => self.masked_store(access, args),
            Op::Scatter { access, scale } => self.scatter(access, scale, args),
            Op::Prefetch if self.out.target.has(Operation::Prefetch) => {
                let pointer = self.scalar(args[0]);
                let at = self.out.address(pointer, PLAIN);
                self.out.access(legal::Op::Prefetch, Type::I32, 1, at, &[]);
            }
            Op::Prefetch => {}
            Op::Copy { bytes, .. } | Op::Zero { bytes, .. } => {
                let args = self.scalars(args);
                self.out.copy(bytes as usize, args[0], args.get(1).copied());
            }
            op => return Err(Error::Internal(format!("{op:?} reached the back end"))),
        }
        Ok(())
    }

    fn scalars(&mut self, values: &[Value]) -> Regs {
        values.iter().map(|&value| self.scalar(value)).collect()
    }

    fn each_part<const N: usize>(
        &mut self,
        ty: Type,
        args: &[Value],
        mut each: impl FnMut(&mut Emitter, Type, [Reg; N]) -> Reg,
    ) -> Data {
        let (part, count) = self.out.layout(ty);
        let args: [Regs; N] = std::array::from_fn(|at| self.operand(args[at], ty));
        Data::Regs((0..count).map(|at| each(&mut self.out, part, args.each_ref().map(|regs| regs[at]))).collect())
    }

    fn call(&mut self, op: legal::Op, ty: Type, args: &[Value]) -> Data {
        let args = self.scalars(args);
        Data::one(self.out.push(op, if ty.is_void() { ty } else { promote(ty.scalar) }, &args))
    }

    fn cast(&mut self, op: Cast, to: Type, x: Value) -> Data {
        if is_mask(self.function.ty(x)) {
            let bits = if op == Cast::SExt { u64::MAX } else { 1 };
            return self.each_part(to, &[x], |out, part, [mask]| out.where_active(part, mask, bits));
        }
        let (from, data) = (self.ty(x), self.data(x));
        match (from.is_vector(), to.is_vector()) {
            (true, true) => self.out.cast_vector(op, from, to.scalar, &data),
            (false, true) => Data::Bytes(self.out.bytes(from, &data)),
            (true, false) => {
                let bytes = self.out.bytes(from, &data);
                Data::one(self.out.scalar_from(to.scalar, &bytes))
            }
            (false, false) => {
                let x = self.scalar(x);
                Data::one(self.out.cast_scalar(op, from.scalar, to.scalar, x))
            }
        }
    }

    fn summarise(&mut self, op: Op, mask: Value) -> Reg {
        let (ty, regs) = (self.ty(mask), self.regs(mask));
        match (op, ty.is_vector()) {
            (Op::MaskBits, true) => self.out.mask_bits(ty, &regs)[0],
            (Op::MaskBits, false) => self.out.extend(Bool, false, I64, regs[0]),
            (Op::Any, true) => self.out.any(ty, &regs),
            (_, true) => self.out.all(ty, &regs),
            (_, false) => regs[0],
        }
    }

    /// A scalar as a lane of this type.
    fn lane(&mut self, value: Value, lane: Scalar) -> Reg {
        let reg = self.scalar(value);
        if self.function.ty(value) == Type::BOOL { self.out.extend(Bool, true, lane, reg) } else { reg }
    }

    fn movement(&mut self, inst: &Inst, ty: Type) -> Data {
        let (args, lane, size) = (&inst.args[..], ty.scalar, ty.scalar.bytes() as usize);
        let (part, count) = self.out.layout(ty);
        match inst.op {
            Op::Splat => {
                let x = self.lane(args[0], lane);
                Data::Regs(smallvec![self.out.splat(part, x); count])
            }
            Op::Insert(at) => {
                let (mut regs, x) = (self.lanes(args[0], ty), self.lane(args[1], lane));
                let reg = &mut regs[usize::from(at / part.lanes)];
                *reg = self.out.insert(part, *reg, (at % part.lanes).into(), x);
                Data::Regs(regs)
            }
            Op::Extract(at) if !ty.is_vector() => Data::one(self.extract(args[0], at.into())),
            Op::Extract(first) => {
                let slice =
                    Data::Bytes(self.bytes(args[0], lane)[usize::from(first) * size..][..ty.bytes() as usize].into());
                // A column is made at once, while the loads of its records can still be narrowed.
                let is_column = matches!(self.function[args[0]].op, Op::Transpose(_));
                if is_column && size >= 4 { Data::Regs(self.out.regs(&slice)) } else { slice }
            }
            Op::Shuffle(picks) => {
                let joined = [self.bytes(args[0], lane), self.bytes(args[1], lane)].concat();
                Data::Bytes(
                    self.function[picks]
                        .iter()
                        .flat_map(|&pick| &joined[pick as usize * size..][..size])
                        .copied()
                        .collect(),
                )
            }
            Op::Transpose(columns) => {
                let (bytes, row) = (self.bytes(args[0], lane), usize::from(columns) * size);
                let column = |offset: usize| bytes.chunks(row).flat_map(move |row| &row[offset..offset + size]);
                Data::Bytes((0..row).step_by(size).flat_map(column).copied().collect())
            }
            _ => self.concat(ty, args),
        }
    }

    fn extract(&mut self, from: Value, at: usize) -> Reg {
        let ty = self.ty(from);
        if is_mask(self.function.ty(from)) {
            let regs = self.regs(from);
            let bits = self.at_home(from, |this| this.out.mask_bits(ty, &regs))[at / 64];
            let bits = self.out.binary(LShr, Type::I64, bits, at as u64 % 64);
            let bit = self.out.binary(And, Type::I32, bits, 1);
            return self.out.compare(Compare::Ne, Type::I32, bit, 0);
        }
        let (per_part, size) = (usize::from(self.out.layout(ty).0.lanes), ty.scalar.bytes() as usize);
        match self.data(from) {
            Data::Regs(regs) => self.out.extract(ty.scalar, regs[at / per_part], at % per_part),
            Data::Bytes(bytes) => self.out.scalar_from(ty.scalar, &bytes[at * size..][..size]),
        }
    }

    fn concat(&mut self, ty: Type, args: &[Value]) -> Data {
        let function = self.function;
        let mut bytes = Vec::with_capacity(ty.bytes() as usize);
        for group in args.chunk_by(|&x, &y| !function.ty(x).is_vector() && !function.ty(y).is_vector()) {
            if function.ty(group[0]).is_vector() {
                bytes.extend_from_slice(&self.bytes(group[0], ty.scalar));
                continue;
            }
            let scalars: SmallVec<[Reg; 16]> = group.iter().map(|&value| self.lane(value, ty.scalar)).collect();
            let built =
                if let [only] = scalars[..] { Data::one(only) } else { self.out.build_all(ty.scalar, &scalars) };
            if group.len() == args.len() {
                return built;
            }
            bytes.extend_from_slice(&self.out.bytes(ty.with_lanes(group.len() as u16), &built));
        }
        Data::Bytes(bytes.into())
    }

    fn load(&mut self, ty: Type, access: Access, pointer: Value) -> Data {
        let pointer = self.scalar(pointer);
        let at = self.out.address(pointer, access);
        self.out.load(ty, at)
    }

    fn store(&mut self, access: Access, args: &[Value]) {
        let (pointer, ty, data) = (self.scalar(args[0]), self.ty(args[1]), self.data(args[1]));
        let at = self.out.address(pointer, access);
        self.out.store(ty, at, &data);
    }

    /// A mask's type and registers, with these lanes if any are given; `None` if it is known to be all true.
    fn mask(&mut self, mask: Value, lane: Option<Scalar>) -> Option<Mask> {
        let ty = self.ty(mask);
        let ty = lane.map_or(ty, |lane| ty.with_scalar(lane.as_int()));
        (self.function.as_constant(mask) != Some(1)).then(|| Mask { ty, regs: self.operand(mask, ty) })
    }

    /// The pointer of an access with one lane, or scratch memory when that is inactive.
    fn guard(&mut self, pointer: Reg, active: Value, ty: Type, access: Access) -> Address {
        let (active, scratch) = (self.scalar(active), self.out.scratch(ty.bytes() as usize));
        let pointer = self.out.select(Type::I64, active, pointer, scratch);
        self.out.address(pointer, access)
    }

    fn masked_load(&mut self, ty: Type, access: Access, args: &[Value]) -> Data {
        let pointer = self.scalar(args[0]);
        if !ty.is_vector() {
            let at = self.guard(pointer, args[1], ty, access);
            return self.out.load(ty, at);
        }
        match self.mask(args[1], self.out.has_masked_moves(ty.scalar).then_some(ty.scalar)) {
            Some(mask) => self.out.masked_load(ty, pointer, access, &mask),
            None => self.load(ty, access, args[0]),
        }
    }

    fn masked_store(&mut self, access: Access, args: &[Value]) {
        let (pointer, ty, value) = (self.scalar(args[0]), self.ty(args[1]), self.regs(args[1]));
        if !ty.is_vector() {
            let at = self.guard(pointer, args[2], ty, access);
            return self.out.store(ty, at, &Data::Regs(value));
        }
        match self.mask(args[2], self.out.has_masked_moves(ty.scalar).then_some(ty.scalar)) {
            Some(mask) => self.out.masked_store(ty, pointer, access, &value, &mask),
            None => self.store(access, args),
        }
    }

    fn records(&mut self, access: Access, scale: u32, args: &[Value]) -> Records {
        let (base, index_ty, indices) = (self.scalar(args[0]), self.ty(args[1]), self.regs(args[1]));
        Records { base, index_ty, indices, scale, access }
    }

    fn only_record(&mut self, records: &Records) -> Reg {
        let index = self.out.extend(records.index_ty.scalar, true, I64, records.indices[0]);
        let bytes = self.out.binary(Mul, Type::I64, index, u64::from(records.scale));
        self.out.binary(Add, Type::I64, records.base, bytes)
    }

    fn gather(&mut self, ty: Type, access: Access, scale: u32, args: &[Value]) -> Data {
        let records = self.records(access, scale, args);
        if !records.index_ty.is_vector() {
            let pointer = self.only_record(&records);
            let at = self.guard(pointer, args[2], ty, access);
            return self.out.load(ty, at);
        }
        let mask = self.mask(args[2], Some(records.index_ty.scalar));
        self.out.gather(ty, &records, mask.as_ref())
    }

    fn scatter(&mut self, access: Access, scale: u32, args: &[Value]) {
        let (records, ty, value) = (self.records(access, scale, args), self.ty(args[2]), self.data(args[2]));
        if !records.index_ty.is_vector() {
            let pointer = self.only_record(&records);
            let at = self.guard(pointer, args[3], ty, access);
            return self.out.store(ty, at, &value);
        }
        let mask = self.mask(args[3], None);
        self.out.scatter(ty, &records, &value, mask.as_ref());
    }
}
