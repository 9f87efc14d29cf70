//! Variables, loads, stores and aggregates.

use davit_ir::annotations::Meaning;
use davit_ir::{self as ir, Access, Builder, Cast, Compare, Cursor, Op, Scalar, Space, Value};

use super::Lowerer;
use crate::sema::tree::{Kind, LocalId, Node, Part, Place};
use crate::sema::types::Type;
use crate::source::Span;

/// Where an aggregate's value is.
pub type Object = (Value, Space);

pub fn temporary(cursor: &mut Cursor, ty: Type) -> Value {
    let slot = cursor.function.add_slot(ty.bytes(), ty.align());
    cursor.slot_addr(slot)
}

pub fn private_copy(cursor: &mut Cursor, ty: Type, from: Object) -> Value {
    let to = temporary(cursor, ty);
    copy(cursor, ty, (to, Space::Private), from);
    to
}

fn copy(cursor: &mut Cursor, ty: Type, to: Object, from: Object) {
    if ty.bytes() > 0 {
        cursor.emit(Op::Copy { bytes: ty.bytes() as u32, to: to.1, from: from.1 }, ir::Type::VOID, &[to.0, from.0]);
    }
}

impl<'t> Lowerer<'_, '_, 't> {
    pub(super) fn local(&mut self, local: LocalId) -> Value {
        let data = &self.body.locals[local];
        let slot = *self.slots[local].get_or_insert_with(|| self.cursor.function.add_slot(data.ty.bytes(), data.align));
        self.cursor.slot_addr(slot)
    }

    /// Puts an argument in its parameter's variable.
    pub(super) fn receive(&mut self, local: LocalId, ty: Type<'t>, param: Value) {
        let address = self.local(local);
        if ty.is_aggregate() {
            copy(&mut self.cursor, ty, (address, Space::Private), (param, Space::Private));
        } else {
            self.store(Space::Private.into(), address, param);
        }
    }

    pub(super) fn initialize(&mut self, local: LocalId, parts: &[Part<'t>]) -> Value {
        let base = self.local(local);
        if parts.is_empty() {
            self.note(base, Meaning::Declaration, Span::NONE);
        }
        for &part in parts {
            let (Part::Zero { offset, .. } | Part::Value { offset, .. }) = part;
            let address = self.cursor.ptr_offset(base, offset as i64);
            match part {
                Part::Zero { bytes, .. } => {
                    self.cursor.emit(
                        Op::Zero { bytes: bytes as u32, space: Space::Private },
                        ir::Type::VOID,
                        &[address],
                    );
                }
                Part::Value { value, .. } => self.put(value, address),
            }
        }
        base
    }

    /// Evaluates an expression of any type into private memory.
    pub(super) fn put(&mut self, node: Node<'t>, address: Value) {
        if node.ty.is_aggregate() {
            let from = self.aggregate(node);
            copy(&mut self.cursor, node.ty, (address, Space::Private), from);
        } else {
            let value = self.value(node);
            self.store(Space::Private.into(), address, value);
        }
    }

    pub(super) fn aggregate(&mut self, node: Node<'t>) -> Object {
        self.at(node.span, |this| this.aggregate_expression(node))
    }

    fn aggregate_expression(&mut self, node: Node<'t>) -> Object {
        match node.kind {
            Kind::Load(place) => self.object(place),
            Kind::Store(place, value) => {
                let from = self.aggregate(value);
                let to = self.object(place);
                copy(&mut self.cursor, node.ty, to, from);
                to
            }
            Kind::Conditional(test, yes, no) => self.conditional_aggregate(test, yes, no),
            Kind::Comma(..) | Kind::Statements(..) => {
                let last = self.leading_effects(node);
                self.aggregate(last)
            }
            _ => (self.value(node), Space::Private),
        }
    }

    fn object(&mut self, place: &Place<'t>) -> Object {
        let address = self.value(place.address);
        (self.noted_address(place, address, u32::MAX), place.object.qualifiers.space())
    }

    /// In the library's atomic functions, a volatile access is atomic. It takes its `part` of the function's ordering.
    fn access(&self, place: &Place<'t>, part: fn(ir::Ordering) -> ir::Ordering) -> Access {
        let access = place.object.qualifiers.access();
        Access { atomic: self.ordering.filter(|_| access.volatile).map(part), ..access }
    }

    /// A `bool` is a byte in memory.
    fn load(&mut self, ty: ir::Type, access: Access, address: Value) -> Value {
        if ty != ir::Type::BOOL {
            return self.cursor.load(ty, access, address);
        }
        let byte = self.cursor.load(ir::Type::I8, access, address);
        self.cursor.compare_const(Compare::Ne, byte, 0)
    }

    fn store(&mut self, access: Access, address: Value, mut value: Value) {
        if self.cursor.ty(value) == ir::Type::BOOL {
            value = self.cursor.cast(Cast::ZExt, Scalar::I8, value);
        }
        self.cursor.store(access, address, value);
    }

    pub(super) fn read(&mut self, place: &Place<'t>, address: Value) -> Value {
        let (ty, access) = (place.object.ty.lowered(), self.access(place, ir::Ordering::for_load));
        match place.lanes {
            Some(&[lane]) if access.space != Space::Private && u16::from(lane) < ty.lanes => {
                let address = self.lane_address(place, address, lane);
                self.load(ty.lane(), access, address)
            }
            Some(picks) if self.is_literal() => {
                let mut lane = |&pick: &u8| {
                    if u16::from(pick) >= ty.lanes {
                        return self.cursor.constant(ty.lane(), 0);
                    }
                    let address = self.lane_address(place, address, pick);
                    self.load(ty.lane(), access, address)
                };
                let lanes: Vec<_> = picks.iter().map(&mut lane).collect();
                self.cursor.concat(&lanes)
            }
            picks => {
                let address = self.noted_address(place, address, u32::MAX);
                let whole = self.load(ty, access, address);
                picks.map_or(whole, |picks| self.swizzle(whole, picks))
            }
        }
    }

    /// Outside private memory, only the chosen lanes are touched: other work-items may be writing the rest.
    pub(super) fn write(&mut self, place: &Place<'t>, address: Value, value: Value) {
        let (ty, access) = (place.object.ty.lowered(), self.access(place, ir::Ordering::for_store));
        let Some(picks) = place.lanes else {
            let address = self.noted_address(place, address, u32::MAX);
            return self.store(access, address, value);
        };
        let mut whole = (access.space == Space::Private && !self.is_literal()).then(|| self.load(ty, access, address));
        for (from, &to) in picks.iter().enumerate().filter(|&(_, &to)| u16::from(to) < ty.lanes) {
            let lane = self.cursor.extract(value, from as u16);
            match &mut whole {
                Some(whole) => *whole = self.cursor.insert(*whole, to.into(), lane),
                None => {
                    let address = self.lane_address(place, address, to);
                    self.store(access, address, lane);
                }
            }
        }
        if let Some(whole) = whole {
            self.store(access, address, whole);
        }
    }

    fn lane_address(&mut self, place: &Place<'t>, vector: Value, lane: u8) -> Value {
        let bytes = place.object.ty.lowered().scalar.bytes();
        let address = self.cursor.ptr_offset(vector, i64::from(bytes) * i64::from(lane));
        self.noted_address(place, address, bytes)
    }
}
