//! Variables, addresses, loads and stores.

use davit_ir::annotations::Meaning;
use davit_ir::{self as ir, Access, Binary, Builder, Compare, Linkage, Scalar, Space, Value};
use rspirv::spirv::{BuiltIn, Decoration, MemoryAccess, Op, Word};

use super::body::{Body, Computation, Operand, Outcome};
use super::constants::Constant;
use super::reader::unsupported;
use super::types::{Kind, Type};
use super::{Checked, Id, require};

impl Body<'_, '_> {
    pub fn memory(&mut self, Computation { op, ty, id, operands }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (Op::Variable, [_, initialiser @ ..]) => self.variable(id, ty, initialiser.first().copied())?,
            (Op::Load, [pointer, ..]) if let Some(&(_, Constant::BuiltIn(it))) = self.unit.constants.get(pointer) => {
                self.built_in(it, ty)?
            }
            (Op::Load, &[pointer, ref flags @ ..]) => {
                let (access, address) = self.access(pointer, flags)?;
                self.read(ty, access, address)
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[base, ref path @ ..]) => self.chain(base, None, path)?,
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[base, element, ref path @ ..]) => {
                self.chain(base, Some(element), path)?
            }
            (Op::PtrDiff, &[x, y]) => {
                let (x, y) = (self.operand(x)?, self.value(y)?);
                let stride = self.unit.pointee(x.ty)?.1.bytes;
                let [x, y] = [x.value, y].map(|pointer| self.bitcast(ir::Type::I64, pointer));
                let bytes = self.binary(Binary::Sub, x, y);
                let elements = self.binary_const(Binary::SDiv, bytes, stride);
                self.resize(ty.lowered().scalar, true, elements)
            }
            (Op::SizeOf, &[pointer]) => {
                let pointer = self.operand(pointer)?;
                self.constant(ty.lowered(), self.unit.pointee(pointer.ty)?.1.bytes)
            }
            _ => return Ok(None),
        }))
    }

    fn variable(&mut self, id: Id, pointer: Type, initialiser: Option<Id>) -> Checked<Value> {
        let (space, ty) = self.unit.pointee(pointer)?;
        require!(space == Space::Private, "a variable in a function must have the Function storage class");
        let slot = self.function.add_slot(ty.bytes, self.unit.alignment(id, ty)?);
        let address = self.slot_addr(slot);
        if self.unit.annotates {
            self.annotations.names.insert(slot, self.unit.names.get(&id).cloned().unwrap_or_else(|| format!("%{id}")));
        }
        // Compilers load variables that hold nothing yet, to set one lane, and checked mode must not report that.
        let first = match initialiser {
            Some(initialiser) => self.operand(initialiser)?,
            None if self.unit.annotates && ty != Type::VOID => Operand::new(ty, self.zero(ty)),
            None => return Ok(address),
        };
        require!(first.ty.bytes == ty.bytes, "the initialiser has the wrong type");
        self.write(Space::Private.into(), address, first);
        Ok(address)
    }

    fn chain(&mut self, base: Id, element: Option<Id>, path: &[Id]) -> Checked<Value> {
        if let (Some(&(pointer, Constant::BuiltIn(built_in))), &[index]) = (self.unit.constants.get(&base), path) {
            return self.built_in_component(built_in, pointer, index);
        }
        let base = self.operand(base)?;
        let (mut ty, mut address) = (self.unit.pointee(base.ty)?.1, base.value);
        if let Some(element) = element {
            address = self.index(address, element, ty.bytes)?;
        }
        for &index in path {
            if let Kind::Struct(_) = ty.kind {
                let (member, offset) = self.unit.part(ty, self.unit.integer(index)?)?;
                (ty, address) = (member, self.ptr_offset(address, offset as i64));
            } else {
                // An array may be declared with no elements.
                ty = if let Kind::Array(element, _) = ty.kind {
                    self.unit.ty(element)?
                } else {
                    self.unit.part(ty, 0)?.0
                };
                address = self.index(address, index, ty.bytes)?;
            }
        }
        Ok(address)
    }

    /// The address of a copy, since the index may be past the end.
    fn built_in_component(&mut self, built_in: BuiltIn, pointer: Type, index: Id) -> Checked<Value> {
        let held = self.unit.pointee(pointer)?.1;
        let (lane, vector, index) = (self.unit.part(held, 0)?.0, self.built_in(built_in, held)?, self.value(index)?);
        let (value, copy) = (self.component(vector, index), self.temporary(lane));
        self.write(Space::Private.into(), copy, Operand::new(lane, value));
        Ok(copy)
    }

    fn index(&mut self, address: Value, index: Id, stride: u64) -> Checked<Value> {
        let index = self.value(index)?;
        if let Some(bits) = self.function.as_constant(index) {
            return Ok(self.ptr_offset(address, self.ty(index).scalar.signed(bits).wrapping_mul(stride as i64)));
        }
        let index = self.resize(Scalar::I64, true, index);
        let bytes = self.binary_const(Binary::Mul, index, stride);
        Ok(self.ptr_add(address, bytes))
    }

    /// `flags` starts with the memory operands, if there are any.
    fn access(&mut self, pointer: Id, flags: &[Word]) -> Checked<(Access, Value)> {
        let Operand { ty, value: mut address, .. } = self.operand(pointer)?;
        let mask = MemoryAccess::from_bits_retain(flags.first().copied().unwrap_or(0));
        if self.unit.annotates {
            let align = flags.get(1).filter(|align| mask.contains(MemoryAccess::ALIGNED) && align.is_power_of_two());
            let zero = self.constant(ir::Type::I64, 0);
            address = self.ptr_add(address, zero);
            self.note(address, Meaning::Address { align: align.map_or(1, |&align| align.min(128)) });
        }
        let volatile =
            mask.contains(MemoryAccess::VOLATILE) || self.unit.decoration(pointer, Decoration::Volatile).is_some();
        Ok((Access::new(self.unit.pointee(ty)?.0, volatile), address))
    }

    /// Translates a store or a copy.
    pub fn transfer(&mut self, op: Op, operands: &[Word]) -> Checked<()> {
        let Some((&[target, source, ref size @ ..], flags)) =
            operands.split_at_checked(if op == Op::CopyMemorySized { 3 } else { 2 })
        else {
            return unsupported();
        };
        let to = self.access(target, flags)?;
        require!(to.0.space != Space::Constant, "constant memory cannot be written");
        let source_operand = self.operand(source)?;
        if op == Op::Store {
            self.write(to.0, to.1, source_operand);
            return Ok(());
        }
        // The source may have memory operands of its own.
        let bare = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let own = flags.first().and_then(|&mask| flags.get(1 + (mask & !bare.bits()).count_ones() as usize..));
        let from = self.access(source, own.filter(|own| !own.is_empty()).unwrap_or(flags))?;
        let bytes = match *size {
            [size] => self.operand(size)?,
            _ => {
                let bytes = self.unit.pointee(source_operand.ty)?.1.bytes;
                Operand::new(Type::number(ir::Type::I64), self.constant(ir::Type::I64, bytes))
            }
        };
        match self.function.as_constant(bytes.value).filter(|&bytes| bytes <= u32::MAX.into()) {
            Some(bytes) if self.points_to_zeros(source_operand.value) => self.clear(bytes, to.0.space, to.1),
            Some(bytes) => self.copy(bytes, (to.0.space, to.1), (from.0.space, from.1)),
            None => self.copy_loop(bytes, to, from),
        }
        Ok(())
    }

    /// LLVM's translator spells `memset` as a copy from a constant.
    fn points_to_zeros(&self, address: Value) -> bool {
        let ir::Op::GlobalAddr(global) = self.function[address].op else { return false };
        let ir::Global { space, linkage, data, relocations, .. } = &self.unit.module.globals[global];
        (*space, *linkage) == (Space::Constant, Linkage::Internal) && data.is_empty() && relocations.is_empty()
    }

    pub fn temporary(&mut self, ty: Type) -> Value {
        let slot = self.function.add_slot(ty.bytes, ty.align);
        self.slot_addr(slot)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        if !ty.is_aggregate() {
            return self.constant(ty.lowered(), 0);
        }
        let address = self.temporary(ty);
        self.clear(ty.bytes, Space::Private, address);
        address
    }

    fn clear(&mut self, bytes: u64, space: Space, address: Value) {
        if bytes > 0 {
            self.emit(ir::Op::Zero { bytes: bytes as u32, space }, ir::Type::VOID, &[address]);
        }
    }

    pub fn copy(&mut self, bytes: u64, (to, target): (Space, Value), (from, source): (Space, Value)) {
        if bytes > 0 {
            self.emit(ir::Op::Copy { bytes: bytes as u32, to, from }, ir::Type::VOID, &[target, source]);
        }
    }

    pub fn read(&mut self, ty: Type, access: Access, address: Value) -> Value {
        let lowered = ty.lowered();
        if ty.is_aggregate() {
            let copy = self.temporary(ty);
            self.copy(ty.bytes, (Space::Private, copy), (access.space, address));
            copy
        } else if lowered.scalar == Scalar::Bool {
            let bytes = self.load(lowered.with_scalar(Scalar::I8), access, address);
            self.compare_const(Compare::Ne, bytes, 0)
        } else {
            self.load(lowered, access, address)
        }
    }

    pub fn write(&mut self, access: Access, address: Value, Operand { ty, value, .. }: Operand) {
        if ty.is_aggregate() {
            self.copy(ty.bytes, (access.space, address), (Space::Private, value));
        } else {
            let value = self.sized(value);
            self.store(access, address, value);
        }
    }

    /// A `bool` becomes a byte.
    pub fn sized(&mut self, value: Value) -> Value {
        if self.ty(value).scalar == Scalar::Bool { self.resize(Scalar::I8, false, value) } else { value }
    }
}
