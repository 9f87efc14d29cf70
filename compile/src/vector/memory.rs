//! Loads and stores for many work-items at once. An inactive lane touches nothing.

use davit_ir::{Access, Builder, Op, Scalar, Type, Value};

use super::access::{Spread, suits_rows};
use super::lanes::Lanes;
use crate::analysis::address::{Indexed, indexed_address};

/// The operands of a gather or a scatter.
pub struct Addresses {
    pub base: Value,
    pub indices: Value,
    pub scale: u32,
}

impl Lanes<'_, '_> {
    pub fn spread(&self, pointer: Value, access: Access) -> Spread {
        Spread::of(self.source, self.shapes, pointer, access)
    }

    pub fn load(&mut self, access: Access, ty: Type, pointer: Value, mask: Value) -> Value {
        let (spread, wide) = (self.spread(pointer, access), self.widened(ty));
        let is_full = self.editor.function.as_constant(mask) == Some(1);
        match spread.stride() {
            Some(stride) if stride.unsigned_abs() == ty.bytes().into() => {
                let (lowest, mask) = self.consecutive(pointer, spread, mask, ty);
                let loaded = self.editor.emit(Op::MaskedLoad(access), wide, &[lowest, mask]);
                self.in_order_of(stride, loaded)
            }
            Some(stride) if is_full && !access.volatile && suits_rows(ty, stride) => {
                let first = self.first_address(pointer, spread);
                self.load_rows(access, ty, first, (stride / i64::from(ty.scalar.bytes())) as u16)
            }
            _ => {
                let Addresses { base, indices, scale } = self.addresses(pointer, spread);
                self.editor.emit(Op::Gather { access, scale }, wide, &[base, indices, mask])
            }
        }
    }

    pub fn store(&mut self, access: Access, pointer: Value, value: Value, mask: Value) {
        let (spread, ty) = (self.spread(pointer, access), self.source.ty(value));
        let lanes = self.all(value);
        match spread.stride() {
            Some(stride) if stride.unsigned_abs() == ty.bytes().into() => {
                let (lowest, mask) = self.consecutive(pointer, spread, mask, ty);
                let lanes = self.in_order_of(stride, lanes);
                self.editor.emit(Op::MaskedStore(access), Type::VOID, &[lowest, lanes, mask]);
            }
            _ => {
                let Addresses { base, indices, scale } = self.addresses(pointer, spread);
                self.editor.emit(Op::Scatter { access, scale }, Type::VOID, &[base, indices, lanes, mask]);
            }
        }
    }

    /// Loads for the first lane only. Components are loaded apart, since each is usually copied to every lane next.
    pub fn load_first(&mut self, access: Access, ty: Type, pointer: Value) -> Value {
        // A cell's content can be strided though its address is not known to be.
        let addresses = self.first_address(pointer, self.spread(pointer, access));
        let pointer = self.editor.extract(addresses, 0);
        let component = |component: u16| {
            let pointer = self.editor.ptr_offset(pointer, i64::from(component) * i64::from(ty.scalar.bytes()));
            self.editor.load(ty.lane(), access, pointer)
        };
        let components: Vec<Value> = (0..ty.lanes).map(component).collect();
        self.editor.concat(&components)
    }

    pub fn addresses(&mut self, pointer: Value, spread: Spread) -> Addresses {
        match (spread, spread.stride()) {
            (_, Some(stride)) if stride.unsigned_abs() < 1 << 24 => Addresses {
                base: self.first_address(pointer, spread),
                indices: self.steps(Type::I32, stride),
                scale: 1,
            },
            (Spread::Indexed(Indexed { base, index, is_signed, scale, offset }), _) => {
                let (base, mut indices) = (self.held(base), self.all(index));
                if self.source.ty(index) != Type::I64 {
                    indices = self.editor.resize(Scalar::I32, is_signed, indices);
                }
                Addresses { base: self.editor.ptr_offset(base, offset), indices, scale }
            }
            _ => {
                let pointers = self.all(pointer);
                let indices = self.editor.bitcast(self.widened(Type::I64), pointers);
                Addresses { base: self.editor.constant(Type::PTR, 0), indices, scale: 1 }
            }
        }
    }

    fn first_address(&mut self, pointer: Value, spread: Spread) -> Value {
        let Spread::Counted(Indexed { base, index, scale, offset, .. }, _) = spread else { return self.held(pointer) };
        let (base, index) = (self.held(base), self.held(index));
        let element = indexed_address(self.editor, base, index, scale);
        self.editor.ptr_offset(element, offset)
    }

    /// The lowest address of an access without gaps, and a mask for each element from there.
    fn consecutive(&mut self, pointer: Value, spread: Spread, mask: Value, ty: Type) -> (Value, Value) {
        let (first, stride) = (self.first_address(pointer, spread), spread.stride().unwrap_or(0));
        let lowest = self.editor.ptr_offset(first, stride.min(0) * i64::from(self.width - 1));
        let mask = self.in_order_of(stride, mask);
        (lowest, self.repeat_each(mask, ty.lanes))
    }

    /// Reverses the work-items if their addresses descend.
    fn in_order_of(&mut self, stride: i64, lanes: Value) -> Value {
        if stride > 0 {
            return lanes;
        }
        let (components, last) = (self.editor.ty(lanes).lanes / self.width, u64::from(self.width - 1));
        let picks = self.picks(components, |item, at| (last - item) * u64::from(components) + at);
        self.editor.shuffle(lanes, lanes, &picks)
    }

    /// Loads the start of each of a run of rows. What follows the last work-item's elements may not exist, so the
    /// last part is loaded from a little earlier and moved down.
    fn load_rows(&mut self, access: Access, ty: Type, first: Value, row: u16) -> Value {
        let (element, gap) = (i64::from(ty.scalar.bytes()), row - ty.lanes);
        let (total, tail) = (row * self.width, self.width.max(4).min(row * self.width / 2).max(gap + 1));
        let head = self.editor.load(ty.with_lanes(total - tail), access, first);
        let earlier = self.editor.ptr_offset(first, i64::from(total - tail - gap) * element);
        let end = self.editor.load(ty.with_lanes(tail), access, earlier);
        let picks: Vec<u64> = (0..tail).map(|at| ((at + gap) % tail).into()).collect();
        let end = self.editor.shuffle(end, end, &picks);
        let rows = self.editor.concat(&[head, end]);
        let columns: Vec<Value> = (0..ty.lanes).map(|component| self.component(rows, component)).collect();
        let columns = self.editor.concat(&columns);
        self.editor.emit(Op::Transpose(self.width), self.widened(ty), &[columns])
    }
}
