//! Accesses that skip lanes, and gathers and scatters. These move one lane at a time: the processor's own gather is no
//! faster on Zen 3, and some processors take several times as long over it. With mask registers,
//! `indexed.rs` and `strided.rs` have better ways.

use davit_ir::Binary::{AShr, Add, And, Or, Sub, UMax};
use davit_ir::Scalar::{I32, I64};
use davit_ir::{Access, Compare, Scalar, Type, Unary};
use davit_target::Operation;
use smallvec::smallvec;

use super::emit::{Emitter, carrier};
use super::lanes::Data;
use super::memory::{Address, PLAIN};
use crate::backend::legal::{Op, Reg, Regs};

/// The least that a page can be.
const PAGE: u64 = 4096;

/// A mask, with its type as integers.
pub struct Mask {
    pub ty: Type,
    pub regs: Regs,
}

/// The records that a gather or a scatter touches.
pub struct Records {
    pub base: Reg,
    pub index_ty: Type,
    pub indices: Regs,
    pub scale: u32,
    pub access: Access,
}

impl Emitter {
    /// Whether the target has masked moves of these lanes.
    pub fn has_masked_moves(&self, lane: Scalar) -> bool {
        self.target.masks.guard(lane.bytes())
    }

    /// Runs `body` on the index of each active lane, lowest first.
    fn for_active_lanes(&mut self, mask: &Mask, mut body: impl FnMut(&mut Self, Reg)) {
        for (word, bits) in self.mask_bits(mask.ty, &mask.regs).into_iter().enumerate() {
            let [some, none, after] = [(); 3].map(|()| self.add_sibling());
            let is_any = self.compare(Compare::Ne, Type::I64, bits, 0);
            self.branch(is_any, some, none);
            self.enter(some);
            self.repeat_while(Type::I64, bits, |this, bits| {
                let bit = this.unary(Unary::Ctz, Type::I64, bits);
                let lane = this.binary(Add, Type::I64, bit, word as u64 * 64);
                body(this, lane);
                let less = this.binary(Sub, Type::I64, bits, 1);
                let rest = this.binary(And, Type::I64, bits, less);
                (rest, this.compare(Compare::Ne, Type::I64, rest, 0))
            });
            self.jump(after, &[]);
            self.enter(none);
            self.jump(after, &[]);
            self.enter(after);
        }
    }

    fn copy_active_lanes(&mut self, lane: Scalar, mask: &Mask, to: (Reg, Access), from: (Reg, Access)) {
        self.for_active_lanes(mask, |this, index| {
            let [to, from] = [to, from].map(|(base, access)| this.element(base, index, lane.bytes().into(), access));
            this.copy_inline(lane.bytes() as usize, to, Some(from));
        });
    }

    /// The mask's registers with their padding inactive.
    pub fn trim(&mut self, mask: &Mask) -> Regs {
        let mut regs = mask.regs.clone();
        let part = self.layout(mask.ty).0;
        if let (Some(last), used @ 1..) = (regs.last_mut(), mask.ty.bytes() % part.bytes()) {
            if self.has_mask_registers() {
                *last = self.keep_first(part, mask.ty.lanes % part.lanes, *last);
                return regs;
            }
            let kept: Vec<_> = (0..part.bytes()).map(|at| if at < used { 0xff } else { 0 }).collect();
            let kept = self.table(&kept);
            *last = self.binary(And, part, *last, kept);
        }
        regs
    }

    pub fn masked_load(&mut self, ty: Type, pointer: Reg, access: Access, mask: &Mask) -> Data {
        let part = self.layout(ty).0;
        let size = part.bytes() as usize;
        if self.has_masked_moves(ty.scalar) {
            let (at, masks) = (self.address(pointer, access), self.trim(mask));
            let load = |(index, &mask)| self.access(Op::MaskedLoad, part, size, at.plus(index * size), &[mask]);
            return Data::Regs(masks.iter().enumerate().map(load).collect());
        }
        let exactly = |this: &mut Self| {
            let (is_all, join) = (this.all(mask.ty, &mask.regs), this.add_sibling());
            let source = this.add_param(join, Type::I64);
            let copy = |this: &mut Self| {
                let scratch = this.scratch(ty.bytes() as usize);
                this.copy_active_lanes(ty.scalar, mask, (scratch, PLAIN), (pointer, access));
                smallvec![scratch]
            };
            this.either(is_all, join, |_| smallvec![pointer], copy);
            source
        };
        let source = if self.target.has(Operation::LoadWithinPage) && !access.volatile && mask.ty.lanes <= 64 {
            let (may_read_all, join) = (self.may_read_all(ty, pointer, mask), self.add_sibling());
            let source = self.add_param(join, Type::I64);
            self.either(may_read_all, join, |_| smallvec![pointer], |this| smallvec![exactly(this)]);
            source
        } else {
            exactly(self)
        };
        let at = self.address(source, access);
        self.load(ty, at)
    }

    /// Whether a lane is active, and the others are in its page.
    fn may_read_all(&mut self, ty: Type, pointer: Reg, mask: &Mask) -> Reg {
        let is_any = if self.has_masked_moves(I32) {
            // Memory checkers run AVX2 code. The end of a buffer leaves one short run of lanes, which is read exactly.
            let bits = self.mask_bits(mask.ty, &mask.regs)[0];
            let less = self.binary(Sub, Type::I64, bits, 1);
            let filled = self.binary(Or, Type::I64, bits, less);
            let after_run = self.binary(Add, Type::I64, filled, 1);
            let others = self.binary(And, Type::I64, bits, after_run);
            let has_holes = self.compare(Compare::Ne, Type::I64, others, 0);
            let is_all = self.compare(Compare::Eq, Type::I64, bits, u64::MAX >> (64 - mask.ty.lanes));
            self.binary(Or, Type::BOOL, has_holes, is_all)
        } else {
            self.any(mask.ty, &mask.regs)
        };
        let offset = self.binary(And, Type::I64, pointer, PAGE - 1);
        let fits = self.compare(Compare::ULe, Type::I64, offset, PAGE - u64::from(ty.bytes()));
        self.binary(And, Type::BOOL, is_any, fits)
    }

    pub fn masked_store(&mut self, ty: Type, pointer: Reg, access: Access, value: &[Reg], mask: &Mask) {
        let part = self.layout(ty).0;
        let size = part.bytes() as usize;
        let at = self.address(pointer, access);
        let some = |this: &mut Self| {
            for (index, mask) in this.trim(mask).into_iter().enumerate() {
                this.access(Op::MaskedStore, part, size, at.plus(index * size), &[value[index], mask]);
            }
        };
        if self.has_mask_registers() {
            return some(self);
        }
        let (is_all, join) = (self.all(mask.ty, &mask.regs), self.add_sibling());
        let whole = |this: &mut Self| {
            this.store(ty, at, &Data::Regs(value.into()));
            Regs::new()
        };
        // Even where there is a masked store, it may take many times as long as a plain one.
        self.either(is_all, join, whole, |this| {
            if this.has_masked_moves(ty.scalar) {
                some(this);
            } else {
                let scratch = this.spill(&[(part, value)]);
                this.copy_active_lanes(ty.scalar, mask, (pointer, access), (scratch, PLAIN));
            }
            Regs::new()
        });
    }

    /// Puts vectors in scratch memory, end to end.
    fn spill(&mut self, vectors: &[(Type, &[Reg])]) -> Reg {
        let size = |&(part, regs): &(Type, &[Reg])| part.bytes() as usize * regs.len();
        let scratch = self.scratch(vectors.iter().map(size).sum());
        vectors.iter().fold(self.address(scratch, PLAIN), |at, vector| {
            self.store_regs(vector.0, at, vector.1);
            at.plus(size(vector))
        });
        scratch
    }

    fn spilled_lane(&mut self, part: Type, scratch: Reg, lane: Reg) -> Reg {
        let at = self.element(scratch, lane, part.scalar.bytes().into(), PLAIN);
        self.load_scalar(part.scalar, at)
    }

    /// One lane of a register of indices, as an `i64`. Narrow ones leave the vector in pairs.
    fn index(&mut self, lane: Scalar, indices: Reg, at: usize) -> Reg {
        if lane == I64 {
            return self.extract(I64, indices, at);
        }
        if let Some(loaded) = self.reload(indices, at * 4, 4, Type::I32) {
            return self.extend(I32, true, I64, loaded);
        }
        let pair = self.extract(I64, indices, at / 2);
        if at.is_multiple_of(2) { self.extend(I32, true, I64, pair) } else { self.binary(AShr, Type::I64, pair, 32) }
    }

    fn record(&mut self, records: &Records, base: Reg, indices: Reg, at: usize) -> Address {
        let index = self.index(records.index_ty.scalar, indices, at);
        self.element(base, index, records.scale.into(), records.access)
    }

    /// Points inactive lanes at an active one's record, or at scratch memory if there is none, so that all can load.
    fn redirect(&mut self, records: &Records, part: Type, lanes: u16, indices: Reg, mask: Reg) -> (Reg, Reg) {
        if self.target.has(Operation::PairPermute) {
            let (mask, scratch) = (self.keep_first(part, lanes.min(part.lanes), mask), self.scratch(0));
            let (bits, active) = (self.sign_bits(part, lanes, mask), self.push(Op::Compress, part, &[mask, indices]));
            let (is_any, first) = (self.compare(Compare::Ne, Type::I32, bits, 0), self.extract(part.scalar, active, 0));
            let first = self.splat(part, first);
            return (self.select(Type::I64, is_any, records.base, scratch), self.select(part, mask, indices, first));
        }
        if part.scalar == I32 && self.target.has(Operation::UnsignedMinimum) && !self.has_mask_registers() {
            let (bits, scratch) = (self.sign_bits(part, lanes, mask), self.scratch(0));
            let is_any = self.compare(Compare::Ne, Type::I32, bits, 0);
            let greatest = self.greatest_active(part, lanes.min(part.lanes), indices, mask);
            return (self.select(Type::I64, is_any, records.base, scratch), self.select(part, mask, indices, greatest));
        }
        let (bits, scratch) = (self.sign_bits(part, lanes, mask), self.spill(&[(part, &[indices])]));
        let first = self.unary(Unary::Ctz, Type::I32, bits);
        let first = self.binary(And, Type::I64, first, u64::from(part.lanes - 1));
        let (index, is_any) = (self.spilled_lane(part, scratch, first), self.compare(Compare::Ne, Type::I32, bits, 0));
        let index = self.select(part.lane(), is_any, index, 0);
        let index = self.splat(part, index);
        (self.select(Type::I64, is_any, records.base, scratch), self.select(part, mask, indices, index))
    }

    /// In each lane, the greatest active index as unsigned, or 0. A search waits for it in every round, and the first
    /// active one takes twice as long to find.
    fn greatest_active(&mut self, part: Type, lanes: u16, indices: Reg, mask: Reg) -> Reg {
        let mask = self.trim(&Mask { ty: part.with_lanes(lanes.max(2)), regs: smallvec![mask] })[0];
        let active = self.binary(And, part, indices, mask);
        let distances = [4, 8, 16].into_iter().filter(|&distance| u16::from(distance) < 4 * lanes);
        distances.fold(active, |most, distance| {
            let others = self.assemble(&Vec::from_iter((0..part.bytes() as u8).map(|at| Some((most, at ^ distance)))));
            self.binary(UMax, part, most, others)
        })
    }

    /// A mask has the lanes of the indices.
    pub fn gather(&mut self, ty: Type, records: &Records, mask: Option<&Mask>) -> Data {
        let (count, part) = (records.index_ty.lanes, self.layout(records.index_ty).0);
        let record = ty.with_lanes(ty.lanes / count);
        let size = record.bytes() as usize;
        if let Some(strided) = self.as_strided(ty, records) {
            return self.load_strided(strided, records, mask);
        }
        if let Some(gathered) = self.native_gather(size, records, mask) {
            return gathered;
        }
        self.scratch(size);
        let groups = records.indices.iter().enumerate().map(|(at, &indices)| match mask {
            Some(mask) => self.redirect(records, part, count - at as u16 * part.lanes, indices, mask.regs[at]),
            None => (records.base, indices),
        });
        let groups: Vec<_> = groups.collect();
        let address = |this: &mut Self, lane: u16| {
            let (base, indices) = groups[usize::from(lane / part.lanes)];
            this.record(records, base, indices, (lane % part.lanes).into())
        };
        if size.is_power_of_two() && size <= 8 {
            let lanes = (0..count).map(|lane| {
                let at = address(self, lane);
                self.load_scalar(carrier(size), at)
            });
            let lanes: Regs = lanes.collect();
            return self.build_all(carrier(size), &lanes);
        }
        let mut bytes = Vec::with_capacity(ty.bytes() as usize);
        for lane in 0..count {
            let at = address(self, lane);
            let loaded = self.load(record, at);
            bytes.extend_from_slice(&self.bytes(record, &loaded));
        }
        Data::Bytes(bytes.into())
    }

    pub fn scatter(&mut self, ty: Type, records: &Records, value: &Data, mask: Option<&Mask>) {
        let (count, part) = (records.index_ty.lanes, self.layout(records.index_ty).0);
        let size = ty.bytes() as usize / usize::from(count);
        if let Some(strided) = self.as_strided(ty, records) {
            let value = self.bytes(ty, value);
            return self.store_strided(strided, records, &value, mask);
        }
        if self.native_scatter(ty, records, value, mask) {
            return;
        }
        let Some(mask) = mask else {
            // Assembling each record alone would repeat the steps that whole registers share.
            let regs = Data::Regs(self.regs(value));
            let per_part = usize::from(part.lanes);
            for (lane, record) in self.bytes(ty, &regs).chunks(size).enumerate() {
                let at = self.record(records, records.base, records.indices[lane / per_part], lane % per_part);
                self.store_bytes(at, record);
            }
            return;
        };
        let value = self.regs(value);
        let scratch = self.spill(&[(part, &records.indices), (self.layout(ty).0, &value)]);
        self.for_active_lanes(mask, |this, lane| {
            let index = this.spilled_lane(part, scratch, lane);
            let index = this.extend(part.scalar, true, I64, index);
            let to = this.element(records.base, index, records.scale.into(), records.access);
            let from =
                this.element(scratch, lane, size as u64, PLAIN).plus(part.bytes() as usize * records.indices.len());
            this.copy_inline(size, to, Some(from));
        });
    }
}
