//! Vectors of `bool`, which are held as integer lanes of all ones or all zeros. In mask registers, they are still cut
//! into parts as those lanes would be.

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::Binary::{And, Or, Shl};
use davit_ir::Scalar::{Bool, I8, I16, I32, I64};
use davit_ir::{Binary, Block, Cast, Compare, Function, Op, Scalar, Type, Value};

use super::emit::{Emitter, view};
use super::lanes::Data;
use crate::backend::legal::{self, Reg, Regs};

/// In the order that breaks a tie.
const LANES: [Scalar; 4] = [I32, I64, I16, I8];

pub fn is_mask(ty: Type) -> bool {
    ty.scalar == Bool && ty.is_vector()
}

/// Masks that flow into each other share a width: the one that most of their producers and users have.
pub struct Widths<'f> {
    function: &'f Function,
    parents: SecondaryMap<Value, Option<Value>>,
    votes: SecondaryMap<Value, [u32; 4]>,
}

impl<'f> Widths<'f> {
    pub fn choose(function: &'f Function, order: &[Block]) -> Self {
        let mut widths = Self { function, parents: SecondaryMap::new(), votes: SecondaryMap::new() };
        for &block in order {
            for &value in &function[block].insts {
                let inst = &function[value];
                for &arg in inst.args.iter().filter(|&&arg| is_mask(function.ty(arg))) {
                    match inst.op {
                        _ if is_mask(inst.ty) => widths.link(value, arg),
                        Op::Any | Op::All | Op::MaskBits | Op::Extract(_) | Op::Scatter { .. } => {}
                        Op::MaskedStore(_) | Op::Gather { .. } => widths.vote(arg, function.ty(inst.args[1]).scalar),
                        _ => widths.vote(arg, inst.ty.scalar),
                    }
                }
            }
            for edge in function[block].terminator.edges() {
                let pairs = function[edge.to].params.iter().zip(&edge.args);
                pairs.filter(|(_, arg)| is_mask(function.ty(**arg))).for_each(|(&param, &arg)| widths.link(param, arg));
            }
        }
        widths
    }

    fn root(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.parents[value] {
            self.parents[value] = self.parents[parent].or(Some(parent));
            value = parent;
        }
        value
    }

    fn vote(&mut self, mask: Value, lane: Scalar) {
        let root = self.root(mask);
        if let Some(choice) = LANES.iter().position(|&choice| choice == lane.as_int()) {
            self.votes[root][choice] += 1;
        }
    }

    fn link(&mut self, mask: Value, source: Value) {
        match self.function[source].op {
            Op::Compare(_) => {
                let lane = self.lane(source);
                self.vote(mask, lane);
            }
            // These are made anew at each width.
            op if op.is_constant() || op == Op::Splat => {}
            _ => {
                let mut roots = [self.root(mask), self.root(source)];
                roots.sort_by_key(|root| root.index());
                if let [kept, merged] = roots
                    && kept != merged
                {
                    self.parents[merged] = Some(kept);
                    self.votes[kept] =
                        std::array::from_fn(|choice| self.votes[kept][choice] + self.votes[merged][choice]);
                }
            }
        }
    }

    pub fn lane(&mut self, mask: Value) -> Scalar {
        let inst = &self.function[mask];
        if let Op::Compare(_) = inst.op {
            return self.function.ty(inst.args[0]).scalar.as_int();
        }
        let root = self.root(mask);
        LANES.into_iter().zip(self.votes[root]).rev().max_by_key(|&(_, votes)| votes).map_or(I32, |(lane, _)| lane)
    }
}

/// In these methods `ty` is the type of the whole mask, as integers.
impl Emitter {
    pub fn resize_mask(&mut self, ty: Type, lane: Scalar, mask: &[Reg]) -> Regs {
        if ty.scalar == lane {
            return mask.into();
        }
        if self.has_mask_registers() {
            return self.regroup(ty, lane, mask);
        }
        let op = if lane.bits() < ty.scalar.bits() { Cast::Trunc } else { Cast::SExt };
        self.cast_regs(op, ty, lane, &Data::Regs(mask.into()))
    }

    /// Combines one or more registers, as a tree.
    pub fn reduce(&mut self, op: Binary, ty: Type, regs: &[Reg]) -> Reg {
        if let &[only] = regs {
            return only;
        }
        let [x, y] = <[_; 2]>::from(regs.split_at(regs.len() / 2)).map(|half| self.reduce(op, ty, half));
        self.binary(op, ty, x, y)
    }

    /// An integer with a bit for each of the first `lanes` lanes of one register. In a vector, they are not `i16`.
    pub fn sign_bits(&mut self, part: Type, lanes: u16, mask: Reg) -> Reg {
        if self.has_mask_registers() {
            return self.bits_of_mask(lanes.min(part.lanes), mask);
        }
        let bits = self.push(legal::Op::SignBits(part), Type::I32, &[mask]);
        if lanes >= part.lanes { bits } else { self.binary(And, Type::I32, bits, (1 << lanes) - 1) }
    }

    /// An `i64` for each 64 lanes, with a bit for each.
    pub fn mask_bits(&mut self, ty: Type, mask: &[Reg]) -> Regs {
        if ty.scalar == I16 && !self.has_mask_registers() {
            let narrow = self.resize_mask(ty, I8, mask);
            return self.mask_bits(ty.with_scalar(I8), &narrow);
        }
        let part = self.layout(ty).0;
        let shifted = mask.iter().zip((0..ty.lanes).step_by(part.lanes.into())).map(|(&reg, first)| {
            let bits = self.sign_bits(part, ty.lanes - first, reg);
            let bits = self.extend(self.node(bits).ty.scalar, false, I64, bits);
            self.binary(Shl, Type::I64, bits, u64::from(first % 64))
        });
        let shifted: Regs = shifted.collect();
        shifted.chunks(64 / usize::from(part.lanes)).map(|word| self.reduce(Or, Type::I64, word)).collect()
    }

    pub fn any(&mut self, ty: Type, mask: &[Reg]) -> Reg {
        self.test_lanes(Or, ty, mask)
    }

    pub fn all(&mut self, ty: Type, mask: &[Reg]) -> Reg {
        self.test_lanes(And, ty, mask)
    }

    fn test_lanes(&mut self, op: Binary, ty: Type, mask: &[Reg]) -> Reg {
        let ty = if ty.scalar == I16 && !self.has_mask_registers() { view(ty, I8) } else { ty };
        let part = self.layout(ty).0;
        let (full, rest) = mask.split_at(usize::from(ty.lanes / part.lanes));
        let groups = [(full, part.lanes), (rest, ty.lanes % part.lanes)];
        let tests = groups.into_iter().filter(|(regs, _)| !regs.is_empty()).map(|(regs, lanes)| {
            let merged = self.reduce(op, self.mask_type(part), regs);
            let opposite = self.as_not(merged, self.mask_type(part));
            let bits = self.sign_bits(part, lanes, opposite.unwrap_or(merged));
            let extreme = if (op == And) == opposite.is_none() { u64::MAX >> (64 - lanes) } else { 0 };
            self.compare(if op == And { Compare::Eq } else { Compare::Ne }, self.node(bits).ty, bits, extreme)
        });
        let tests: Regs = tests.collect();
        self.reduce(op, Type::BOOL, &tests)
    }
}
