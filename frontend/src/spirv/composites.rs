//! Making, choosing and taking apart vectors and aggregates.

use davit_ir::{self as ir, Builder, Compare, Space, Value};
use rspirv::spirv::{Op, Word};

use super::body::{Body, Computation, Operand, Outcome};
use super::types::Type;
use super::{Checked, require};

impl Body<'_, '_> {
    pub fn composite(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (Op::Undef, []) => self.zero(ty),
            (Op::CopyLogical, &[x]) if ty.is_aggregate() => {
                let (x, copy) = (self.operand(x)?, self.temporary(ty));
                self.rearrange((ty, copy), (x.ty, x.value))?;
                copy
            }
            (Op::CopyObject, &[x]) | (Op::ExpectKHR, &[x, _]) => {
                let x = self.operand(x)?;
                self.own_copy(ty, x)?
            }
            (Op::Select, &[condition, yes, no]) => {
                let (condition, yes, no) = (self.value(condition)?, self.operand(yes)?, self.operand(no)?);
                require!(yes.ty.bytes == no.ty.bytes, "its operands differ in type");
                let chosen = self.select(condition, yes.value, no.value);
                self.own_copy(ty, Operand::new(yes.ty, chosen))?
            }
            (Op::CompositeConstruct, [_, ..]) => {
                let parts = self.operands(operands)?;
                self.construct(ty, &parts)?
            }
            (Op::CompositeExtract, &[whole, ref path @ ..]) => {
                let whole = self.operand(whole)?;
                if let (Some(&bits), [3..=Word::MAX]) = (self.past_last_dimension.get(&whole.value), path) {
                    return Ok(Some(self.constant(whole.ty.lowered().lane(), bits)));
                }
                let (part, offset) = self.follow(whole.ty, path)?;
                require!(part.bytes == ty.bytes, "the part has another type");
                if whole.ty.is_aggregate() {
                    let address = self.ptr_offset(whole.value, offset as i64);
                    self.read(part, Space::Private.into(), address)
                } else {
                    self.extract(whole.value, (offset / part.bytes) as u16)
                }
            }
            (Op::CompositeInsert, &[part, whole, ref path @ ..]) => {
                let (part, whole, (expected, offset)) =
                    (self.operand(part)?, self.operand(whole)?, self.follow(ty, path)?);
                require!(part.ty.bytes == expected.bytes, "the part has another type");
                let copy = self.own_copy(ty, whole)?;
                if ty.is_aggregate() {
                    let address = self.ptr_offset(copy, offset as i64);
                    self.write(Space::Private.into(), address, part);
                    copy
                } else {
                    self.insert(copy, (offset / expected.bytes) as u16, part.value)
                }
            }
            (Op::VectorShuffle, &[x, y, ref picks @ ..]) if picks.len() == ty.lanes().into() => {
                let (x, y) = (self.value(x)?, self.value(y)?);
                self.pick(x, y, picks)?
            }
            (Op::VectorExtractDynamic, &[vector, index]) => {
                let (vector, index) = (self.value(vector)?, self.value(index)?);
                self.component(vector, index)
            }
            (Op::VectorInsertDynamic, &[vector, new, index]) => {
                let (vector, new, index) = (self.value(vector)?, self.value(new)?, self.value(index)?);
                let lane = |lane: u16| {
                    let (is_it, old) =
                        (self.compare_const(Compare::Eq, index, lane.into()), self.extract(vector, lane));
                    self.select(is_it, new, old)
                };
                let lanes: Vec<_> = (0..ty.lanes()).map(lane).collect();
                self.concat(&lanes)
            }
            _ => return Ok(None),
        }))
    }

    /// LLVM's translator makes `get_global_id(d)` an index into a built-in vector, with no test of `d`.
    pub fn component(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        let (otherwise, first) = match self.past_last_dimension.get(&vector) {
            Some(&bits) => (self.constant(ty.lane(), bits), 0),
            None => (self.extract(vector, 0), 1),
        };
        (first..ty.lanes).fold(otherwise, |other, lane| {
            let (is_it, this) = (self.compare_const(Compare::Eq, index, lane.into()), self.extract(vector, lane));
            self.select(is_it, this, other)
        })
    }

    /// In a loop, an aggregate's memory is filled again while a value made from it may still be in use.
    fn own_copy(&mut self, ty: Type, from: Operand) -> Checked<Value> {
        require!(from.ty.bytes == ty.bytes && from.ty.is_aggregate() == ty.is_aggregate(), "it changes the type");
        Ok(if ty.is_aggregate() { self.read(ty, Space::Private.into(), from.value) } else { from.value })
    }

    /// Copies between two objects of one shape, whose layouts may differ.
    fn rearrange(&mut self, (to, target): (Type, Value), (from, source): (Type, Value)) -> Checked<()> {
        // Each step makes instructions, which cost far more than a constant's bytes.
        self.unit.spend(16)?;
        if to == from {
            self.copy(to.bytes, (Space::Private, target), (Space::Private, source));
            return Ok(());
        }
        let count = self.unit.part_count(to);
        require!(to.is_aggregate() && from.is_aggregate() && self.unit.part_count(from) == count, "the shapes differ");
        (0..count).try_for_each(|index| {
            let (to, from) = (self.unit.part(to, index)?, self.unit.part(from, index)?);
            let (target, source) = (self.ptr_offset(target, to.1 as i64), self.ptr_offset(source, from.1 as i64));
            self.rearrange((to.0, target), (from.0, source))
        })
    }

    fn follow(&self, whole: Type, path: &[Word]) -> Checked<(Type, u64)> {
        path.iter().try_fold((whole, 0), |(ty, offset), &index| {
            self.unit.part(ty, index.into()).map(|(part, within)| (part, offset + within))
        })
    }

    pub fn construct(&mut self, ty: Type, parts: &[Operand]) -> Checked<Value> {
        if !ty.is_aggregate() {
            require!(parts.len() <= ty.lanes().into(), "it has too many constituents");
            return Ok(self.concat(&parts.iter().map(|part| part.value).collect::<Vec<_>>()));
        }
        let whole = self.temporary(ty);
        for (&part, index) in parts.iter().zip(0..) {
            let (expected, offset) = self.unit.part(ty, index)?;
            require!(part.ty.bytes == expected.bytes, "constituent {index} has the wrong type");
            let address = self.ptr_offset(whole, offset as i64);
            self.write(Space::Private.into(), address, part);
        }
        Ok(whole)
    }

    fn pick(&mut self, x: Value, y: Value, picks: &[Word]) -> Checked<Value> {
        let [first, second]: [ir::Type; 2] = [x, y].map(|vector| self.ty(vector));
        // An undefined lane repeats the one before it.
        let defined = picks.iter().scan(0, |last, &pick| {
            *last = if pick == Word::MAX { *last } else { pick.into() };
            Some(*last)
        });
        let picks: Vec<u64> = defined.collect();
        require!(picks.iter().all(|&pick| pick < (first.lanes + second.lanes).into()), "a component does not exist");
        if first == second {
            return Ok(self.shuffle(x, y, &picks));
        }
        let lane = |&pick: &u64| match (pick as u16).checked_sub(first.lanes) {
            Some(lane) => self.extract(y, lane),
            None => self.extract(x, pick as u16),
        };
        let lanes: Vec<_> = picks.iter().map(lane).collect();
        Ok(self.concat(&lanes))
    }
}
