//! Keeps long-lived values on the stack, in a function that has too many.
//!
//! A register allocator's work is the number of values times the blocks that each lives through. It would spill
//! nearly all of these anyway.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Builder, Cursor, Dominators, Function, Slot, Value};
use rustc_hash::FxHashMap;

use super::spill;
use crate::analysis::values::{homes, uses};

/// A value is long-lived if it is live into more blocks than this.
const LONG: usize = 48;
/// So many of them, the most used, are left to the allocator.
const KEPT: usize = 48;
/// All are, if their number times that of the blocks is no more than this.
const AFFORDABLE: usize = 200_000;

pub fn run(function: &mut Function) {
    let blocks = function.blocks.len();
    if blocks <= LONG || blocks * function.values.len() <= AFFORDABLE {
        return;
    }
    let mut long = find(function);
    if long.len() * blocks <= AFFORDABLE {
        return;
    }
    long.sort_by_key(|&(_, users)| Reverse(users));
    let mut slots = SecondaryMap::<Value, Option<Slot>>::new();
    for &(value, _) in long.iter().skip(KEPT) {
        let bytes = spill::stored(function.ty(value)).bytes();
        slots[value] = Some(function.add_slot(bytes.into(), bytes.next_power_of_two().min(16)));
    }
    function.blocks.keys().for_each(|block| through_slots(function, block, &slots));
}

/// Each long-lived value, and how often other blocks use it.
fn find(function: &Function) -> Vec<(Value, usize)> {
    let (dominators, homes) = (Dominators::new(function), homes(function));
    let mut users = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in dominators.order() {
        let from_elsewhere = uses(function, block).filter(|&value| homes[value].is_some_and(|home| home != block));
        from_elsewhere.for_each(|value| users[value].push(block));
    }
    let (mut last_seen, mut long) = (SecondaryMap::<Block, Option<Value>>::new(), Vec::new());
    for (value, pending) in users.iter_mut() {
        let (count, mut live) = (pending.len(), 0);
        while let Some(block) = pending.pop().filter(|_| live <= LONG) {
            if Some(block) != homes[value] && last_seen[block].replace(value) != Some(value) {
                live += 1;
                pending.extend(dominators.predecessors(block).iter().take(LONG));
            }
        }
        long.extend((live > LONG).then_some((value, count)));
    }
    long
}

/// Stores the values that a block defines, and loads those that it uses.
fn through_slots(function: &mut Function, block: Block, slots: &SecondaryMap<Value, Option<Slot>>) {
    let (params, insts) = (function[block].params.clone(), std::mem::take(&mut function[block].insts));
    let mut terminator = std::mem::take(&mut function[block].terminator);
    let mut here = InBlock { cursor: Cursor::new(function, block), slots, available: FxHashMap::default() };
    params.into_iter().for_each(|param| here.define(param));
    for inst in insts {
        for position in 0..here.cursor.function[inst].args.len() {
            here.cursor.function[inst].args[position] = here.fetch(here.cursor.function[inst].args[position]);
        }
        here.cursor.function[block].insts.push(inst);
        here.define(inst);
    }
    terminator.map_uses(|value| here.fetch(value));
    here.cursor.terminate(terminator);
}

struct InBlock<'a> {
    cursor: Cursor<'a>,
    slots: &'a SecondaryMap<Value, Option<Slot>>,
    available: FxHashMap<Value, Value>,
}

impl InBlock<'_> {
    fn define(&mut self, value: Value) {
        if let Some(slot) = self.slots[value] {
            let address = self.cursor.slot_addr(slot);
            spill::write(&mut self.cursor, address, value);
            self.available.insert(value, value);
        }
    }

    fn fetch(&mut self, value: Value) -> Value {
        let Some(slot) = self.slots[value] else { return value };
        *self.available.entry(value).or_insert_with(|| {
            let (address, ty) = (self.cursor.slot_addr(slot), self.cursor.ty(value));
            spill::read(&mut self.cursor, address, ty)
        })
    }
}
