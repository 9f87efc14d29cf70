//! Gathers and scatters on a target with mask registers, where an instruction for all lanes beats one for each.

use davit_ir::Binary::Mul;
use davit_ir::Scalar::I64;
use davit_ir::{Cast, Type};
use davit_target::Operation;
use smallvec::smallvec;

use super::emit::{Emitter, carrier, int};
use super::lanes::{Data, bytes_of};
use super::masked::{Mask, Records};
use crate::backend::legal::{Indexed, Op, Reg, vector};

/// One instruction's share of the lanes.
struct Share {
    indexed: Indexed,
    /// Of the register for its records.
    ty: Type,
    /// The base, the indices and the mask.
    args: [Reg; 3],
}

impl Emitter {
    pub fn has_constant_indices(&self, records: &Records) -> bool {
        records.indices.iter().all(|&indices| self.node(indices).op.is_constant())
    }

    /// The instructions that access records of this size, if there are any.
    fn shares(&mut self, size: usize, records: &Records, mask: Option<&Mask>) -> Option<Vec<Share>> {
        // Each lane's address would be a constant offset, with no index to move out of a vector.
        let is_simple = mask.is_none() && self.has_constant_indices(records);
        if !self.has_mask_registers() || !matches!(size, 4 | 8) || is_simple {
            return None;
        }
        let (mut index_ty, mut indices, mut scale) = (records.index_ty, records.indices.clone(), records.scale);
        if !matches!(scale, 1 | 2 | 4 | 8) {
            if index_ty.scalar != I64 {
                indices = self.cast_regs(Cast::SExt, index_ty, I64, &Data::Regs(indices));
                index_ty = index_ty.with_scalar(I64);
            }
            let part = self.layout(index_ty).0;
            indices.iter_mut().for_each(|indices| *indices = self.binary(Mul, part, *indices, u64::from(scale)));
            scale = 1;
        }
        let widest = index_ty.with_scalar(int(size).max(index_ty.scalar));
        let (part, count) = self.layout(widest);
        let regs = match mask {
            Some(mask) => self.resize_mask(mask.ty, widest.scalar, &mask.regs),
            None => smallvec![self.constant(self.mask_type(part), 1); count],
        };
        let masks = self.trim(&Mask { ty: widest, regs });
        let (shift, volatile) = (scale.ilog2() as u8, records.access.volatile);
        let indexed = Indexed { indices: index_ty.with_lanes(part.lanes), shift, volatile };
        let ty = vector(carrier(size), self.part_bytes(size * usize::from(part.lanes)));
        let bytes = self.bytes(index_ty, &Data::Regs(indices));
        let pairs = bytes.chunks(indexed.indices.bytes() as usize).zip(masks);
        Some(
            pairs
                .map(|(indices, mask)| Share { indexed, ty, args: [records.base, self.assemble(indices), mask] })
                .collect(),
        )
    }

    pub fn native_gather(&mut self, size: usize, records: &Records, mask: Option<&Mask>) -> Option<Data> {
        let shares = self.target.has(Operation::FastGather).then(|| self.shares(size, records, mask))??;
        let bytes = shares.into_iter().flat_map(|Share { indexed, ty, args }| {
            bytes_of(self.push(Op::Gather(indexed), ty, &args), size * usize::from(indexed.indices.lanes))
        });
        Some(Data::Bytes(bytes.take(size * usize::from(records.index_ty.lanes)).collect()))
    }

    /// Returns whether it has stored the records.
    pub fn native_scatter(&mut self, ty: Type, records: &Records, value: &Data, mask: Option<&Mask>) -> bool {
        let size = ty.bytes() as usize / usize::from(records.index_ty.lanes);
        // The other way to skip lanes is a loop, whose end is mispredicted.
        let pays = mask.is_some() || self.target.has(Operation::FastScatter);
        let Some(shares) = pays.then(|| self.shares(size, records, mask)).flatten() else { return false };
        let bytes = self.bytes(ty, value);
        let values = bytes.chunks(size * usize::from(shares[0].indexed.indices.lanes));
        for (Share { indexed, ty, args: [base, indices, mask] }, value) in shares.into_iter().zip(values) {
            let value = self.assemble(value);
            self.push(Op::Scatter(indexed), ty, &[base, indices, mask, value]);
        }
        true
    }
}
