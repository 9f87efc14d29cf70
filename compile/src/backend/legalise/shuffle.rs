//! Assembles a register from bytes of others. Equal steps are shared, which is what makes transposes cheap.

use std::array;

use davit_ir::Binary::{AShr, And, LShr, Or, Shl};
use davit_ir::Scalar::{F32, I8, I16, I32};
use davit_target::Operation;
use smallvec::SmallVec;

use super::emit::{Emitter, int};
use super::lanes::{Byte, as_contiguous};
use crate::backend::legal::{BLOCK_BYTES, Node, Op, Reg, Regs, vector};

/// What goes in a block, from the same block of each source.
pub type Pattern = [Byte; BLOCK_BYTES];

/// The same, in 32-bit words: a source and the index of a word in it.
pub type Words = SmallVec<[Byte; 16]>;

const BLOCK: u8 = BLOCK_BYTES as u8;

/// The bytes as aligned units of this size, if they move as such.
pub fn as_units(bytes: &[Byte], size: usize) -> Option<Words> {
    let unit = |bytes: &[Byte]| match as_contiguous(bytes) {
        Some((source, offset)) if offset % size == 0 => Some(Some((source, (offset / size) as u8))),
        _ => bytes.iter().all(Option::is_none).then_some(None),
    };
    bytes.chunks(size).map(unit).collect()
}

pub fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> SmallVec<[T; 4]> {
    items.fold(SmallVec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

pub fn sources(bytes: &[Byte]) -> Regs {
    distinct(bytes.iter().flatten().map(|&(source, _)| source))
}

pub fn is_in_place(units: &[Byte]) -> bool {
    units.iter().enumerate().all(|(to, unit)| unit.is_none_or(|(_, at)| usize::from(at) == to))
}

/// One block's pattern, with `source` naming the register that has each byte in the right block.
pub fn pattern(bytes: &[Byte], mut source: impl FnMut(Reg, u8) -> Reg) -> Pattern {
    array::from_fn(|to| bytes.get(to).copied().flatten().map(|(reg, at)| (source(reg, at / BLOCK), at % BLOCK)))
}

fn pick_bits(words: [u8; 4]) -> u8 {
    words.iter().rev().fold(0, |bits, word| bits << 2 | word)
}

impl Emitter {
    /// A register that starts with these bytes.
    pub fn assemble(&mut self, bytes: &[Byte]) -> Reg {
        let bytes = &bytes[..bytes.iter().rposition(Option::is_some).map_or(0, |last| last + 1)];
        let size = self.part_bytes(bytes.len());
        if bytes.is_empty() {
            return self.constant(vector(I8, size), 0);
        }
        if let Some((source, offset)) = as_contiguous(bytes) {
            let wanted = bytes.len().next_power_of_two().max(4);
            match self.reload(source, offset, wanted, vector(self.node(source).ty.scalar, size)) {
                Some(load) => return load,
                None if offset == 0 => return source,
                None => {}
            }
        }
        if self.target.has(Operation::PairPermute) {
            return self.permute(size, bytes);
        }
        let words = as_units(bytes, 4);
        if let Some(words) = &words
            && self.target.has(Operation::WordShuffle)
        {
            let sources = sources(words);
            if is_in_place(words) {
                return self.blend_words(size, words, &sources);
            }
            let stays = |(to, word): (usize, &Byte)| word.is_none_or(|(_, at)| usize::from(at) / 4 == to / 4);
            if size > BLOCK_BYTES
                && sources.len() == 1
                && !words.iter().enumerate().all(stays)
                && as_units(bytes, BLOCK_BYTES).is_none()
            {
                let picks: Vec<_> = words.iter().flat_map(|word| [word.map_or(0, |(_, at)| at), 0, 0, 0]).collect();
                let picks = self.table(&picks);
                return self.push(Op::Permute, vector(F32, size), &[picks, sources[0]]);
            }
        }
        if size > BLOCK_BYTES {
            return self.assemble_halves(size, bytes);
        }
        let mut last = None;
        let pattern = pattern(bytes, |reg, block| match last {
            Some((key, source)) if key == (reg, block) => source,
            _ => last.insert(((reg, block), self.block(reg, block.into()))).1,
        });
        self.within_blocks(size, &pattern)
    }

    pub fn blend_words(&mut self, size: usize, words: &[Byte], sources: &[Reg]) -> Reg {
        let (first, second) = match *sources {
            [only] => return only,
            _ => sources.split_at(sources.len() / 2),
        };
        let is_second = |word: &Byte| word.is_some_and(|(source, _)| second.contains(&source));
        let bits = words.iter().rev().fold(0, |bits, word| bits << 1 | u16::from(is_second(word)));
        let [x, y] = [first, second].map(|sources| self.blend_words(size, words, sources));
        self.push(Op::BlendWords(bits), vector(I32, size), &[x, y])
    }

    /// A register that starts with this block of `x`.
    pub fn block(&mut self, x: Reg, block: usize) -> Reg {
        let (ty, offset) = (vector(self.node(x).ty.scalar, BLOCK_BYTES), block * BLOCK_BYTES);
        if let Some(load) = self.reload(x, offset, BLOCK_BYTES, ty) {
            return load;
        }
        match *self.node(x) {
            Node { op: Op::Join, ty, ref args } => match ty.bytes() as usize / 2 {
                BLOCK_BYTES => args[block % 2],
                half => self.block(args[offset / half], offset % half / BLOCK_BYTES),
            },
            Node { op: Op::Const(_) | Op::Splat, .. } => x,
            Node { ty, .. } if block == 0 || ty.bytes() as usize <= offset => x,
            Node { op: Op::Table(table), .. } => {
                let bytes = self.code.tables[table][offset..].to_vec();
                self.table(&bytes)
            }
            _ => self.push(if block == 1 { Op::High } else { Op::Block(block as u8) }, ty, &[x]),
        }
    }

    pub fn join(&mut self, size: usize, low: Reg, high: Reg) -> Reg {
        let node = self.node(high);
        let is_high = node.op == Op::High && node.widest() == size;
        if (is_high && node.args[0] == low) || (matches!(node.op, Op::Const(_)) && low == high) {
            return low;
        }
        self.push(Op::Join, vector(F32, size), &[low, high])
    }

    fn assemble_halves(&mut self, size: usize, bytes: &[Byte]) -> Reg {
        let halves = <[_; 2]>::from(bytes.split_at(size / 2));
        let blocks = halves.map(|half| distinct(half.iter().flatten().map(|&(reg, at)| (reg, at / BLOCK))));
        let rank = |half: usize, reg, block| blocks[half].iter().position(|&other| other == (reg, block)).unwrap_or(0);
        let [low, high] =
            [0, 1].map(|half| pattern(halves[half], |reg, block| Reg::from_u32(rank(half, reg, block) as u32)));
        if blocks[0].len() == blocks[1].len() && low.iter().zip(&high).all(|(low, high)| high.is_none() || low == high)
        {
            // Both halves do the same, so pair their sources and shuffle once. This turns records into columns.
            let pairs = blocks[0].iter().zip(&blocks[1]).map(|(&low, &high)| {
                if (low.1, high) == (0, (low.0, 1)) {
                    return low.0;
                }
                let [low, high] = [low, high].map(|(reg, block)| self.block(reg, block.into()));
                self.join(size, low, high)
            });
            let pairs: Regs = pairs.collect();
            return self.within_blocks(size, &pattern(halves[0], |reg, block| pairs[rank(0, reg, block)]));
        }
        let [low, high] = [0, 1].map(|half| match blocks[half][..] {
            // Shuffling whole registers also makes a half of another. This turns columns into records.
            [(_, block), _, ..]
                if blocks[half]
                    .iter()
                    .all(|&(reg, other)| other == block && self.node(reg).ty.bytes() as usize == size) =>
            {
                let both = self.within_blocks(size, &pattern(halves[half], |reg, _| reg));
                self.block(both, block.into())
            }
            _ => self.assemble(halves[half]),
        });
        self.join(size, low, high)
    }

    /// Applies one pattern to every block of registers of this size.
    pub fn within_blocks(&mut self, size: usize, pattern: &Pattern) -> Reg {
        let sources = sources(pattern);
        if sources.len() == 1 && is_in_place(pattern) {
            return sources[0];
        }
        let words = as_units(pattern, 4);
        if (sources.len() == 2 || words.is_none())
            && let Some(unpacked) = self.unpack(size, pattern)
        {
            return unpacked;
        }
        match words {
            Some(words) => self.pick_words(size, &words),
            None if self.target.has(Operation::ByteShuffle) => {
                let picked = sources.iter().map(|&source| {
                    let pick = |byte: &Byte| byte.filter(|&(reg, _)| reg == source).map_or(0x80, |(_, at)| at);
                    let picks = self.table(&pattern.iter().map(pick).cycle().take(size).collect::<Vec<_>>());
                    self.push(Op::PickBytes, vector(I8, size), &[source, picks])
                });
                let picked: Regs = picked.collect();
                self.reduce(Or, vector(I32, size), &picked)
            }
            None => self.shift_bytes(pattern),
        }
    }

    pub fn unpack(&mut self, size: usize, pattern: &Pattern) -> Option<Reg> {
        [8, 4, 2, 1].into_iter().find_map(|unit| {
            let units = as_units(pattern, unit)?;
            let (x, y) = (units[0]?, units[1]?);
            let high = usize::from(x.1) == units.len() / 2;
            let first = if high { x.1 } else { 0 };
            let expected = |to: usize| ([x.0, y.0][to % 2], first + to as u8 / 2);
            let fits = units.iter().enumerate().all(|(to, unit)| unit.is_none_or(|unit| unit == expected(to)));
            fits.then(|| self.push(Op::Unpack { high }, vector(int(unit), size), &[x.0, y.0]))
        })
    }

    /// Any four words, in at most three steps.
    fn pick_words(&mut self, size: usize, words: &[Byte]) -> Reg {
        let ty = vector(F32, size);
        let Some(&(any, _)) = words.iter().flatten().next() else { return self.constant(ty, 0) };
        let [(x, low), (y, high)] =
            [&words[..2], &words[2..]].map(|pair| match (pair[0].or(pair[1]), pair[1].or(pair[0])) {
                (Some((x, first)), Some((y, second))) if x == y => (x, [first, second]),
                (Some((x, first)), Some((y, second))) if first == second => {
                    let at = first % 2 * 2;
                    (self.push(Op::Unpack { high: first >= 2 }, vector(I32, size), &[x, y]), [at, at + 1])
                }
                (Some((x, first)), Some((y, second))) => {
                    (self.push(Op::PickWords(pick_bits([first, first, second, second])), ty, &[x, y]), [0, 2])
                }
                _ => (any, [0, 0]),
            });
        let y = if words[2..].iter().all(Option::is_none) { x } else { y };
        let picks = [low[0], low[1], high[0], high[1]];
        if x == y && (0..4).all(|to| words[to].is_none() || usize::from(picks[to]) == to) {
            return x;
        }
        self.push(Op::PickWords(pick_bits(picks)), ty, &[x, y])
    }

    /// Any bytes on plain SSE2: moves words, shifts within them and masks, once for each group that moves alike.
    fn shift_bytes(&mut self, pattern: &Pattern) -> Reg {
        struct Group {
            source: Reg,
            distance: i8,
            words: [Byte; 4],
            mask: [u8; BLOCK_BYTES],
        }
        let mut groups: Vec<Group> = Vec::new();
        for (to, (source, at)) in pattern.iter().enumerate().filter_map(|(to, byte)| Some((to, (*byte)?))) {
            let (distance, word) = ((to % 4) as i8 - (at % 4) as i8, (source, at / 4));
            let fits = |group: &Group| {
                (group.source, group.distance) == (source, distance)
                    && group.words[to / 4].is_none_or(|other| other == word)
            };
            let index = groups.iter().position(fits).unwrap_or_else(|| {
                groups.push(Group { source, distance, words: [None; 4], mask: [0; BLOCK_BYTES] });
                groups.len() - 1
            });
            groups[index].words[to / 4] = Some(word);
            groups[index].mask[to] = 0xff;
        }
        if groups.iter().any(|group| !is_in_place(&group.words))
            && groups.len() > 1
            && let Some(packed) = self.pack(pattern)
        {
            return packed;
        }
        let ty = vector(I32, BLOCK_BYTES);
        let pieces = groups.iter().map(|group| {
            let moved = self.pick_words(BLOCK_BYTES, &group.words);
            let bits = u64::from(group.distance.unsigned_abs()) * 8;
            let shifted = self.binary(if group.distance < 0 { LShr } else { Shl }, ty, moved, bits);
            let mask = self.table(&group.mask);
            if groups.len() == 1 { shifted } else { self.binary(And, ty, shifted, mask) }
        });
        let pieces: Regs = pieces.collect();
        self.reduce(Or, ty, &pieces)
    }

    /// Gathers the first byte or two of words, as a truncation does.
    fn pack(&mut self, pattern: &Pattern) -> Option<Reg> {
        let (words, halves) = (vector(I32, BLOCK_BYTES), vector(I16, BLOCK_BYTES));
        let aligned = |unit: u8, to: u8| {
            as_units(pattern, unit.into())
                .filter(|units| units.iter().flatten().all(|(_, at)| (at * unit).is_multiple_of(to)))
        };
        // Each unit at the start of a lane of its own.
        let spread = |this: &mut Self, units: &[Byte], unit: usize, lane: usize| {
            let byte = |to: usize| {
                units[to / lane]
                    .filter(|_| to % lane < unit)
                    .map(|(reg, at)| (reg, at * unit as u8 + (to % lane) as u8))
            };
            this.assemble(&array::from_fn::<_, BLOCK_BYTES, _>(byte))
        };
        if let Some(units) = aligned(2, 4) {
            let args = [&units[..4], &units[4..]].map(|units| {
                let spread = spread(self, units, 2, 4);
                let raised = self.binary(Shl, words, spread, 16);
                self.binary(AShr, words, raised, 16)
            });
            return Some(self.push(Op::Pack, halves, &args));
        }
        let (units, is_words) = (aligned(1, 2)?, aligned(1, 4).is_some());
        let args = [&units[..8], &units[8..]].map(|units| {
            if !is_words {
                let spread = spread(self, units, 1, 2);
                return self.binary(And, halves, spread, 0xff);
            }
            let args = [&units[..4], &units[4..]].map(|units| {
                let spread = spread(self, units, 1, 4);
                self.binary(And, words, spread, 0xff)
            });
            self.push(Op::Pack, halves, &args)
        });
        Some(self.push(Op::Pack, vector(I8, BLOCK_BYTES), &args))
    }
}
