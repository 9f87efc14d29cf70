//! Vectors of any size, and moves between lanes and scalars.
//!
//! Operations that only move data make no code. They give a map of where each byte comes from, which later ones
//! compose, and registers are assembled only when arithmetic needs them.

use std::rc::Rc;

use davit_ir::{Scalar, Type};
use davit_target::Operation;
use smallvec::{SmallVec, smallvec};

use super::emit::{Emitter, carrier, int, promote, view};
use crate::backend::legal::{BLOCK_BYTES, Node, Op, Reg, Regs, vector};

/// A byte of a vector register, or `None` if it is undefined.
pub type Byte = Option<(Reg, u8)>;

#[derive(Clone)]
pub enum Data {
    /// A scalar, or a vector as [`Emitter::layout`] divides it.
    Regs(Regs),
    Bytes(Rc<[Byte]>),
}

impl Data {
    pub fn one(reg: Reg) -> Self {
        Self::Regs(smallvec![reg])
    }
}

pub fn bytes_of(reg: Reg, count: usize) -> impl Iterator<Item = Byte> {
    (0..count as u8).map(move |at| Some((reg, at)))
}

/// The register and offset from which every defined byte comes, in order.
pub fn as_contiguous(bytes: &[Byte]) -> Option<(Reg, usize)> {
    let mut defined =
        bytes.iter().enumerate().filter_map(|(to, byte)| byte.map(|(reg, at)| (reg, usize::from(at).checked_sub(to))));
    let first = defined.next()?;
    defined.all(|other| other == first).then_some((first.0, first.1?))
}

impl Emitter {
    pub fn regs(&mut self, data: &Data) -> Regs {
        match data {
            Data::Regs(regs) => regs.clone(),
            Data::Bytes(bytes) => bytes.chunks(self.part_bytes(bytes.len())).map(|part| self.assemble(part)).collect(),
        }
    }

    pub fn bytes(&mut self, ty: Type, data: &Data) -> Rc<[Byte]> {
        let size = ty.bytes() as usize;
        match data {
            Data::Bytes(bytes) => bytes.clone(),
            Data::Regs(regs) if !ty.is_vector() => bytes_of(self.first_lane(ty.scalar, regs[0]), size).collect(),
            Data::Regs(regs) => {
                let part = self.part_bytes(size);
                (0..size).map(|at| Some((regs[at >> part.ilog2()], (at & (part - 1)) as u8))).collect()
            }
        }
    }

    pub fn first_lane(&mut self, lane: Scalar, x: Reg) -> Reg {
        let ty = vector(promote(lane).scalar, BLOCK_BYTES);
        match self.node(x) {
            &Node { op: Op::Const(bits), .. } => self.constant(ty, bits),
            Node { op: Op::Extract(from, 0), args, .. } if from.bytes() >= lane.bytes() => args[0],
            _ => self.push(Op::FirstLane, ty, &[x]),
        }
    }

    pub fn splat(&mut self, ty: Type, x: Reg) -> Reg {
        let lane = carrier(ty.scalar.bytes() as usize);
        match *self.node(x) {
            Node { op: Op::Const(bits), .. } => self.constant(ty, bits),
            Node { op: Op::Extract(from, at), ref args, .. } if from == ty.scalar && from != lane => {
                let x = self.extract(lane, args[0], at.into());
                self.splat(view(ty, lane), x)
            }
            _ => self.push(Op::Splat, ty, &[x]),
        }
    }

    /// One lane of a register.
    pub fn extract(&mut self, lane: Scalar, x: Reg, at: usize) -> Reg {
        let size = lane.bytes() as usize;
        let offset = at * size;
        if let Some(bytes) = self.code.constant_bytes(x, offset + size) {
            let bits = bytes[offset..].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            return self.constant(lane.into(), bits);
        }
        let node = self.node(x);
        if node.ty.scalar == lane && (node.op == Op::Splat || (node.op == Op::FirstLane && at == 0)) {
            return node.args[0];
        }
        if let Some(load) = self.reload(x, offset, size, promote(lane)) {
            return load;
        }
        let block = self.block(x, offset / BLOCK_BYTES);
        self.push(Op::Extract(lane, (offset % BLOCK_BYTES / size) as u8), promote(lane), &[block])
    }

    /// The scalar with these bytes.
    pub fn scalar_from(&mut self, lane: Scalar, bytes: &[Byte]) -> Reg {
        match as_contiguous(bytes) {
            Some((source, offset)) if offset % bytes.len() == 0 => self.extract(lane, source, offset / bytes.len()),
            _ => {
                let source = self.assemble(bytes);
                self.extract(lane, source, 0)
            }
        }
    }

    /// A vector of any size with these scalars as its lanes.
    pub fn build_all(&mut self, lane: Scalar, scalars: &[Reg]) -> Data {
        let size = lane.bytes() as usize;
        let per_part = self.part_bytes(scalars.len() * size) / size;
        Data::Regs(scalars.chunks(per_part).map(|part| self.build(lane, part)).collect())
    }

    /// A register that starts with these scalars.
    pub fn build(&mut self, lane: Scalar, scalars: &[Reg]) -> Reg {
        let size = lane.bytes() as usize;
        let ty = vector(lane, self.part_bytes(scalars.len() * size));
        let (low, high) = match *scalars {
            [only] => return self.first_lane(lane, only),
            _ => scalars.split_at(scalars.len().next_power_of_two() / 2),
        };
        let is_load = |reg: &Reg| matches!(self.node(*reg).op, Op::Load(_));
        // Longer vectors have no blend without a mask register.
        let has_blend = size >= 4 && ty.bytes() as usize <= 2 * BLOCK_BYTES;
        if self.target.has(Operation::BroadcastLoad) && has_blend && scalars.iter().all(is_load) {
            // A broadcast from memory needs only a load port, and a blend takes any other.
            let splats: SmallVec<[Reg; 16]> = scalars.iter().map(|&x| self.splat(ty, x)).collect();
            let bytes: Vec<_> = (0..scalars.len() * size).map(|at| Some((splats[at / size], at as u8))).collect();
            return self.assemble(&bytes);
        }
        if ty.bytes() as usize > BLOCK_BYTES {
            let [low, high] = [low, high].map(|half| self.build(lane, half));
            return self.join(ty.bytes() as usize, low, high);
        }
        if lane == Scalar::I16 || (lane.is_int() && self.target.has(Operation::InsertLane)) {
            let first = self.first_lane(lane, scalars[0]);
            return (1..scalars.len()).fold(first, |all, at| self.push(Op::Insert(at as u8), ty, &[all, scalars[at]]));
        }
        let unit = vector(int(low.len() * size), BLOCK_BYTES);
        let [low, high] = [low, high].map(|half| self.build(lane, half));
        self.push(Op::Unpack { high: false }, unit, &[low, high])
    }

    /// Replaces a lane of one register.
    pub fn insert(&mut self, ty: Type, x: Reg, at: usize, scalar: Reg) -> Reg {
        let (size, lane_size) = (ty.bytes() as usize, ty.scalar.bytes() as usize);
        if size == BLOCK_BYTES {
            return self.push(Op::Insert(at as u8), ty, &[x, scalar]);
        }
        let splat = self.splat(ty, scalar);
        let bytes: Vec<_> =
            (0..size).map(|to| Some((if to / lane_size == at { splat } else { x }, to as u8))).collect();
        self.assemble(&bytes)
    }
}
