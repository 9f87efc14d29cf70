//! Gathers and scatters of records that lie close together, as accesses to whole registers whose masks leave out the gaps.

use davit_ir::Binary::And;
use davit_ir::Type;

use super::emit::Emitter;
use super::lanes::{Byte, Data};
use super::masked::{Mask, Records};
use crate::backend::legal::{Op, Regs, vector};

/// With fewer records than this in each register, one access for each record is as fast.
const MIN_RECORDS_IN_REGISTER: usize = 4;

/// Records that rise evenly from a base. Sizes are in bytes.
#[derive(Clone, Copy)]
pub struct Strided {
    size: usize,
    stride: usize,
    count: usize,
    /// The type of each register of memory.
    part: Type,
}

impl Strided {
    /// The offset of each register.
    fn starts(self) -> impl Iterator<Item = usize> {
        (0..(self.count - 1) * self.stride + self.size).step_by(self.part.bytes() as usize)
    }

    /// For each byte of the register at `start`, its record and its place in that, unless it is in a gap.
    fn places(self, start: usize) -> impl DoubleEndedIterator<Item = Option<(usize, usize)>> + ExactSizeIterator {
        let place =
            move |at| Some((at / self.stride, at % self.stride)).filter(|it| it.0 < self.count && it.1 < self.size);
        (start..start + self.part.bytes() as usize).map(place)
    }
}

impl Emitter {
    /// `ty` is that of all the records, end to end.
    pub fn as_strided(&self, ty: Type, records: &Records) -> Option<Strided> {
        if !self.has_mask_registers() || !self.has_constant_indices(records) || records.access.volatile {
            return None;
        }
        let (part, index_size) = (self.layout(records.index_ty).0, records.index_ty.scalar.bytes() as usize);
        let bytes = records.indices.iter().filter_map(|&reg| self.code.constant_bytes(reg, part.bytes() as usize));
        let bytes: Vec<u8> = bytes.flatten().take(records.index_ty.bytes() as usize).collect();
        let index = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let (step, count) = (u8::try_from(index(&bytes[index_size..2 * index_size])).ok()?, bytes.len() / index_size);
        let (size, stride) = (ty.bytes() as usize / count, usize::from(step) * records.scale as usize);
        let is_even = bytes.chunks(index_size).zip(0..).all(|(bytes, lane)| index(bytes) == lane * u64::from(step));
        let is_close = (size..=self.target.vector_bytes as usize / MIN_RECORDS_IN_REGISTER).contains(&stride);
        let part = vector(ty.scalar, self.part_bytes(count * stride));
        let is_aligned = stride.is_multiple_of(ty.scalar.bytes() as usize);
        (is_even && is_close && is_aligned).then_some(Strided { size, stride, count, part })
    }

    /// A mask for each register of memory.
    fn strided_masks(&mut self, strided: Strided, mask: Option<&Mask>) -> Regs {
        let (part, lane) = (strided.part.as_int(), strided.part.scalar.bytes() as usize);
        let active = mask.map(|mask| {
            let ty = mask.ty.with_scalar(part.scalar);
            let (bits, part) = (self.resize_mask(mask.ty, ty.scalar, &mask.regs), self.layout(ty).0);
            let lanes = Data::Regs(bits.into_iter().map(|bits| self.spread(part, bits)).collect());
            self.bytes(ty, &lanes)
        });
        let of_register = |start| {
            let in_records = self.mask_constant(strided.places(start).step_by(lane).map(|place| place.is_some()));
            let Some(active) = &active else { return in_records };
            let bytes =
                strided.places(start).map(|place| place.and_then(|(record, at)| active[record * lane + at % lane]));
            let lanes = self.assemble(&bytes.collect::<Vec<_>>());
            let signs = self.signs(part, lanes);
            self.binary(And, self.mask_type(part), signs, in_records)
        };
        strided.starts().map(of_register).collect()
    }

    pub fn load_strided(&mut self, strided: Strided, records: &Records, mask: Option<&Mask>) -> Data {
        let (at, size) = (self.address(records.base, records.access), strided.part.bytes() as usize);
        let mut bytes: Vec<Byte> = Vec::new();
        for (start, mask) in strided.starts().zip(self.strided_masks(strided, mask)) {
            let loaded = self.access(Op::MaskedLoad, strided.part, size, at.plus(start), &[mask]);
            bytes.extend(strided.places(start).zip(0..).filter_map(|(place, at)| place.and(Some(Some((loaded, at))))));
        }
        Data::Bytes(bytes.into())
    }

    pub fn store_strided(&mut self, strided: Strided, records: &Records, value: &[Byte], mask: Option<&Mask>) {
        let (at, size) = (self.address(records.base, records.access), strided.part.bytes() as usize);
        for (start, mask) in strided.starts().zip(self.strided_masks(strided, mask)) {
            let bytes =
                strided.places(start).map(|place| place.and_then(|(record, at)| value[record * strided.size + at]));
            let image = self.assemble(&bytes.collect::<Vec<_>>());
            self.access(Op::MaskedStore, strided.part, size, at.plus(start), &[image, mask]);
        }
    }
}
