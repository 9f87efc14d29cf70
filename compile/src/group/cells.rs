//! Where values are kept across barriers.
//!
//! A value is recomputed if it is cheap, stored once if the whole group shares it, and otherwise stored for each
//! work-item.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use davit_abi::Needs;
use davit_ir::{Binary, Builder, Function, Inst, Op, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::Hidden;
use super::liveness::Crossings;
use crate::analysis::address::indexed_address;
use crate::analysis::values::incoming_values;
use crate::opt::Editor;
use crate::opt::licm::is_slow;
use crate::opt::spill::{self, stored};
use crate::vector::shapes::Shape;

/// The most instructions that are repeated to avoid storing a value.
const MAX_RECOMPUTED: u32 = 10;
/// The group's first shared cell holds the number of the next region, or 0 at the end.
pub const NEXT_REGION: Type = Type::I32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Shared,
    PerItem(Shape),
}

#[derive(Clone, Copy)]
pub struct Cell {
    storage: Storage,
    ty: Type,
    offset: i64,
}

pub struct Cells<'a> {
    hidden: Hidden,
    width: u16,
    needs: &'a mut Needs,
    /// The instructions before any was changed, from which values are recomputed.
    originals: PrimaryMap<Value, Inst>,
    of_values: FxHashMap<Value, Cell>,
}

impl<'a> Cells<'a> {
    pub fn new(function: &Function, hidden: Hidden, width: u16, needs: &'a mut Needs) -> Self {
        needs.shared_bytes = NEXT_REGION.bytes().into();
        Self { hidden, width, needs, originals: function.values.clone(), of_values: FxHashMap::default() }
    }

    /// A value shares a cell with the block parameter that it is passed to, where it can: that saves a copy.
    pub fn allocate(&mut self, function: &Function, crossings: &Crossings, storage: impl Fn(Value) -> Storage) {
        let costs = recomputation_costs(function);
        let mut relatives = incoming_values(function);
        for (param, args) in relatives.clone().iter() {
            args.iter().filter(|&&arg| !function[arg].op.is_constant()).for_each(|&arg| relatives[arg].push(param));
        }
        let mut seen = EntitySet::new();
        for first in crossings.values() {
            if costs[first].is_some() || self.of_values.contains_key(&first) {
                continue;
            }
            let cell = self.add(storage(first), function.ty(first));
            let (mut pending, mut taken) = (vec![first], BTreeMap::new());
            while let Some(value) = pending.pop() {
                let is_clear =
                    |run: &Range<u32>| taken.range(..run.end).next_back().is_none_or(|it| *it.1 <= run.start);
                let is_free = !self.of_values.contains_key(&value) && crossings.of(value).iter().all(is_clear);
                if is_free && storage(value) == cell.storage && costs[value].is_none() {
                    taken.extend(crossings.of(value).iter().map(|run| (run.start, run.end)));
                    self.of_values.insert(value, cell);
                }
                if !function[value].op.is_constant() && seen.insert(value) {
                    pending.extend(&relatives[value]);
                }
            }
        }
    }

    pub fn add(&mut self, storage: Storage, ty: Type) -> Cell {
        let (used, bytes) = match storage {
            Storage::Shared => (&mut self.needs.shared_bytes, u64::from(stored(ty).bytes())),
            Storage::PerItem(_) => (&mut self.needs.frame_bytes, u64::from(stored(ty).bytes()) * u64::from(self.width)),
        };
        let offset = used.next_multiple_of(bytes.next_power_of_two().min(32));
        *used = offset + bytes;
        Cell { storage, ty, offset: offset as i64 }
    }

    pub fn of(&self, value: Value) -> Option<Cell> {
        self.of_values.get(&value).copied()
    }

    /// The strides of the values in some of the work-items' cells, by offset.
    pub fn strides(&self) -> FxHashMap<i64, i64> {
        let stride = |cell: &Cell| match cell.storage {
            Storage::PerItem(Shape::Strided(stride)) => Some((cell.offset, stride)),
            _ => None,
        };
        self.of_values.values().filter_map(stride).collect()
    }

    fn address(&self, editor: &mut Editor, cell: Cell) -> Value {
        let base = match cell.storage {
            Storage::Shared => self.hidden.shared,
            Storage::PerItem(_) => {
                let lane = editor.binary_const(Binary::Mul, self.hidden.lane, cell.ty.lanes.into());
                indexed_address(editor, self.hidden.cells, lane, stored(cell.ty).scalar.bytes())
            }
        };
        editor.ptr_offset(base, cell.offset)
    }

    pub fn store(&self, editor: &mut Editor, cell: Cell, value: Value) {
        let address = self.address(editor, cell);
        spill::write(editor, address, value);
    }

    pub fn load(&self, editor: &mut Editor, cell: Cell) -> Value {
        let address = self.address(editor, cell);
        spill::read(editor, address, cell.ty)
    }

    /// Gives a value again, after a barrier.
    pub fn restore(&self, editor: &mut Editor, value: Value) -> Value {
        match self.of(value) {
            Some(cell) => self.load(editor, cell),
            None => self.recompute(editor, value),
        }
    }

    fn recompute(&self, editor: &mut Editor, value: Value) -> Value {
        let inst = &self.originals[value];
        if inst.op == Op::Param || inst.op.is_constant() {
            return value;
        }
        let args: Values = inst.args.iter().map(|&arg| self.recompute(editor, arg)).collect();
        editor.emit(inst.op, inst.ty, &args)
    }
}

/// For each value that can be recomputed, how many instructions that takes.
fn recomputation_costs(function: &Function) -> SecondaryMap<Value, Option<u32>> {
    let mut costs = SecondaryMap::new();
    function.params().iter().for_each(|&param| costs[param] = Some(0));
    for &inst in function.reverse_postorder().into_iter().flat_map(|block| &function[block].insts) {
        let cost = |&arg: &Value| if function[arg].op.is_constant() { Some(0) } else { costs[arg] };
        let (op, operands) = (function[inst].op, function[inst].args.iter().map(cost).sum::<Option<u32>>());
        let own = if is_slow(op) { 4 } else { u32::from(!function[inst].args.is_empty()) };
        costs[inst] = operands.map(|cost| cost + own).filter(|&cost| op.is_pure() && cost <= MAX_RECOMPUTED);
    }
    costs
}
