//! Replacing values by others, all at once.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use davit_ir::{Function, Value};

#[derive(Default)]
pub struct Substitution {
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    is_used: bool,
}

impl Substitution {
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.replacements[old] = new.into();
            self.is_used = true;
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_used
    }

    pub fn is_replaced(&self, value: Value) -> bool {
        self.replacements[value].is_some()
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        let mut last = value;
        while let Some(next) = self.replacements[last].expand() {
            last = next;
        }
        let mut step = value;
        while step != last {
            step = std::mem::replace(&mut self.replacements[step], last.into()).unwrap();
        }
        last
    }

    pub fn apply_to(&mut self, function: &mut Function, inst: Value) {
        for arg in &mut function[inst].args {
            *arg = self.resolve(*arg);
        }
    }

    pub fn apply(mut self, function: &mut Function) {
        if self.is_empty() {
            return;
        }
        for block in function.blocks.values_mut() {
            for &inst in &block.insts {
                for arg in &mut function.values[inst].args {
                    *arg = self.resolve(*arg);
                }
            }
            block.terminator.map_uses(|value| self.resolve(value));
        }
    }
}
