//! Assembles a register on a target that can pick any lanes of two others.

use davit_ir::Binary::Or;
use davit_ir::Scalar::{F32, I8, I32};
use davit_ir::Type;
use davit_target::Operation;

use super::emit::{Emitter, int};
use super::lanes::{Byte, as_contiguous};
use super::shuffle::{Pattern, Words, as_units, is_in_place, sources};
use crate::backend::legal::{BLOCK_BYTES, Node, Op, Reg, Regs, vector};

/// The size of a register that holds the result and each of the bytes that are read.
fn span(bytes: &[Byte]) -> usize {
    let end = bytes.iter().flatten().map(|&(_, at)| usize::from(at) + 1).fold(bytes.len(), usize::max);
    end.next_power_of_two().max(BLOCK_BYTES)
}

/// The pattern, if each block has the same one and takes its bytes from the same block of each source.
fn as_pattern(bytes: &[Byte]) -> Option<Pattern> {
    let mut pattern = [None; BLOCK_BYTES];
    for (to, (source, at)) in bytes.iter().enumerate().filter_map(|(to, byte)| Some((to, (*byte)?))) {
        let byte = (source, at % BLOCK_BYTES as u8);
        if usize::from(at) / BLOCK_BYTES != to / BLOCK_BYTES || *pattern[to % BLOCK_BYTES].get_or_insert(byte) != byte {
            return None;
        }
    }
    Some(pattern)
}

/// A source, with the size of its lanes and of the part of each that is kept.
fn as_truncation(bytes: &[Byte]) -> Option<(Reg, usize, usize)> {
    let (source, 0) = (*bytes.first()?)? else { return None };
    let sizes = [(8, 4), (8, 2), (8, 1), (4, 2), (4, 1), (2, 1)].into_iter();
    sizes.map(|(from, kept)| (source, from, kept)).find(|&(_, from, kept)| {
        let fits = |(to, byte): (usize, &Byte)| {
            byte.is_none_or(|(reg, at)| reg == source && usize::from(at) == to / kept * from + to % kept)
        };
        bytes.len() > kept && bytes.iter().enumerate().all(fits)
    })
}

/// The bytes of units of this size.
fn unit_bytes(units: &[Byte], size: usize) -> Vec<Byte> {
    let size = size as u8;
    units.iter().flat_map(|unit| (0..size).map(move |byte| unit.map(|(reg, at)| (reg, at * size + byte)))).collect()
}

impl Emitter {
    /// `size` is that of the result. The last byte is defined.
    pub fn permute(&mut self, size: usize, bytes: &[Byte]) -> Reg {
        match as_contiguous(bytes) {
            Some((x, offset)) if offset % size == 0 && size == BLOCK_BYTES => return self.block(x, offset / size),
            Some((x, offset)) if offset == size => return self.upper_half(2 * size, x),
            _ => {}
        }
        let (unit, units) = [4, 2, 1].into_iter().find_map(|it| Some((it, as_units(bytes, it)?))).unwrap_or_default();
        let (sources, span) = (sources(&units), span(bytes));
        if is_in_place(&units) {
            return match unit {
                4 if size <= 2 * BLOCK_BYTES => self.blend_words(size, &units, &sources),
                _ => self.blend_units(vector(int(unit), size), &units, &sources),
            };
        }
        if let Some((source, from, kept)) = as_truncation(bytes) {
            return self.push(Op::Truncate(vector(int(from), span)), vector(int(kept), size), &[source]);
        }
        if size > BLOCK_BYTES && bytes.chunks(size / 2).all(|half| self.is_cheap_part(size / 2, half, true, unit)) {
            let [low, high] = <[_; 2]>::from(bytes.split_at(size / 2)).map(|half| self.assemble(half));
            return self.join(size, low, high);
        }
        let needs_pairs = unit == 1 && !self.target.has(Operation::BytePermute);
        if let Some(pattern) = as_pattern(bytes) {
            let is_paired = |words: Words| words.chunks(2).all(|pair| self::sources(pair).len() < 2);
            if sources.len() == 1 || as_units(&pattern, 4).is_some_and(|words| size == BLOCK_BYTES || is_paired(words))
            {
                return self.within_blocks(size, &pattern);
            }
            if let Some(unpacked) = self.unpack(size, &pattern) {
                return unpacked;
            }
            if needs_pairs {
                return self.within_blocks(size, &pattern);
            }
        }
        if needs_pairs {
            return self.permute_bytes_as_pairs(size, bytes);
        }
        self.permute_units(vector(if unit == 4 { F32 } else { int(unit) }, span), &units, sources)
    }

    /// A register that starts with the upper half of the first `size` bytes of `x`, which are more than two blocks.
    pub fn upper_half(&mut self, size: usize, x: Reg) -> Reg {
        let ty = vector(self.node(x).ty.scalar, size / 2);
        match *self.node(x) {
            Node { op: Op::Join, ty, ref args } if ty.bytes() as usize == size => args[1],
            Node { op: Op::Const(_) | Op::Splat, .. } => x,
            _ => self.reload(x, size / 2, size / 2, ty).unwrap_or_else(|| self.push(Op::High, ty, &[x])),
        }
    }

    /// Whether joining a part of this size to others beats a permutation.
    fn is_cheap_part(&self, size: usize, bytes: &[Byte], is_half: bool, unit: usize) -> bool {
        let is_load = |x: Reg| matches!(self.node(x).op, Op::Load(_)) && self.is_fresh(x);
        match as_contiguous(bytes) {
            Some((x, offset)) => offset == 0 || (offset % size == 0 && (is_half || is_load(x))),
            None if unit == 1 && !self.target.has(Operation::BytePermute) && as_truncation(bytes).is_some() => true,
            None => {
                size > BLOCK_BYTES && bytes.chunks(size / 2).all(|it| self.is_cheap_part(size / 2, it, false, unit))
            }
        }
    }

    fn blend_units(&mut self, ty: Type, units: &[Byte], sources: &[Reg]) -> Reg {
        let (first, second) = match *sources {
            [only] => return only,
            _ => sources.split_at(sources.len() / 2),
        };
        let mask =
            self.mask_constant(units.iter().map(|unit| unit.is_some_and(|(source, _)| second.contains(&source))));
        let [x, y] = [second, first].map(|sources| self.blend_units(ty, units, sources));
        self.push(Op::Blend, ty, &[mask, x, y])
    }

    fn permute_units(&mut self, ty: Type, units: &[Byte], mut sources: Regs) -> Reg {
        let (size, mut picks) = (ty.scalar.bytes() as usize, vec![0; ty.bytes() as usize]);
        sources.sort_unstable_by_key(|source| source.as_u32());
        let mut args = Regs::new();
        for group in sources.chunks(sources.len().div_ceil(2)) {
            let is_wanted = |unit: &(Reg, u8)| group.contains(&unit.0);
            let merged =
                (group.len() > 1).then(|| shared_step(units.iter().flatten().copied().filter(is_wanted), ty.lanes));
            for (to, unit) in units.iter().enumerate().filter_map(|(to, unit)| Some((to, unit.filter(is_wanted)?))) {
                let at = merged.as_ref().and_then(|merged| merged.iter().position(|&other| other == Some(unit)));
                picks[to * size] = at.map_or(unit.1, |at| at as u8) + (args.len() as u16 * ty.lanes) as u8;
            }
            args.push(merged.map_or(group[0], |merged| self.assemble(&unit_bytes(&merged, size))));
        }
        args.insert(0, self.table(&picks));
        self.push(if sources.len() == 1 { Op::Permute } else { Op::PermutePair }, ty, &args)
    }

    /// Brings the pair that holds each even byte to its place, then each odd one's, and picks within the pairs.
    fn permute_bytes_as_pairs(&mut self, size: usize, bytes: &[Byte]) -> Reg {
        let halves = [0, 1].map(|parity| {
            let pairs: Words =
                bytes.iter().skip(parity).step_by(2).map(|it| it.map(|(reg, at)| (reg, at / 2))).collect();
            let pick = |to: usize| match bytes.get(to) {
                Some(Some((_, at))) if to % 2 == parity => (to % BLOCK_BYTES - parity) as u8 + at % 2,
                _ => 0x80,
            };
            let (pairs, picks) =
                (self.assemble(&unit_bytes(&pairs, 2)), self.table(&(0..size).map(pick).collect::<Vec<_>>()));
            self.push(Op::PickBytes, vector(I8, size), &[pairs, picks])
        });
        self.reduce(Or, vector(I32, size), &halves)
    }
}

/// What a register should hold that brings these units together. Room to spare goes to the units that the next column
/// or row of a transposition wants, so that both use the same register.
fn shared_step(wanted: impl Iterator<Item = (Reg, u8)>, room: u16) -> Words {
    let mut units: Words = wanted.map(Some).collect();
    let tidy = |units: &mut Words| {
        units.sort_unstable_by_key(|unit| unit.map(|(source, at)| (source.as_u32(), at)));
        units.dedup();
    };
    tidy(&mut units);
    let (any, all) = units.iter().flatten().fold((0, u8::MAX), |(any, all), &(_, at)| (any | at, all & at));
    let bit = 1_u16 << (any ^ all).trailing_ones();
    if 2 * units.len() <= room.into() && bit < room {
        let others: Words = units.iter().map(|unit| unit.map(|(source, at)| (source, at ^ bit as u8))).collect();
        units.extend(others);
        tidy(&mut units);
    }
    units
}
