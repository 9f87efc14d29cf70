//! What a kernel's code may take for granted about the launches that use it.

use std::time::Duration;

use davit_ir::{Function, ParamKind};
use smallvec::SmallVec;

use crate::{Argument, NdRange};

/// Leaves room below 2³¹ for constant offsets, and for inactive lanes past the last id.
const SMALL: u64 = (1 << 31) - (1 << 25);
/// A kernel is specialised when it has run for this many times as long as that would take.
const PAYBACK: u32 = 2;
/// A kernel whose arguments keep changing gets no more specialised versions than this.
const MAX_SPECIALISATIONS: u32 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumptions {
    /// No object spans 2 GiB, and no id reaches 2³¹.
    pub is_small: bool,
    /// No buffer overlaps another.
    pub distinct_buffers: bool,
    pub specialisation: Option<Specialisation>,
}

/// Each argument is given by its position and its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Specialisation {
    pub local_size: Option<[u64; 3]>,
    pub scalars: Vec<(u32, Vec<u8>)>,
    /// An image's descriptor from this offset on, which leaves out its address.
    pub images: Vec<(u32, i64, Vec<u8>)>,
}

impl Assumptions {
    /// Those that every launch checks.
    pub fn general(range: &NdRange, arguments: &[Argument]) -> Self {
        let mut is_small = (0..3).all(|at| range.offset[at].saturating_add(range.global[at]) < SMALL);
        let mut spans = SmallVec::<[(usize, usize); 16]>::new();
        for argument in arguments {
            match *argument {
                Argument::Buffer { address: address @ 1.., bytes } => {
                    is_small &= (bytes as u64) < SMALL;
                    spans.push((address, address + bytes));
                }
                Argument::Image(image) => is_small &= image.is_small != 0,
                _ => {}
            }
        }
        spans.sort_unstable();
        Self { is_small, distinct_buffers: spans.windows(2).all(|pair| pair[0].1 <= pair[1].0), specialisation: None }
    }
}

impl Specialisation {
    /// Everything about a launch that is worth knowing. `block` is its packed arguments.
    pub fn of(
        function: &Function,
        params: impl Iterator<Item = (ParamKind, usize)>,
        block: &[u8],
        range: &NdRange,
    ) -> Self {
        let mut all = Self { local_size: range.local, ..Self::default() };
        for (((kind, offset), &param), position) in params.zip(function.params()).zip(0..) {
            match (kind, function.ty(param)) {
                (ParamKind::Value { .. } | ParamKind::Sampler, ty) if ty.scalar.is_int() => {
                    all.scalars.push((position, block[offset..][..ty.bytes() as usize].to_vec()));
                }
                (ParamKind::Image(..), _) => {
                    let start = std::mem::offset_of!(davit_ir::abi::Image, row_pitch);
                    all.images.push((
                        position,
                        start as i64,
                        block[offset..][start..size_of::<davit_ir::abi::Image>()].to_vec(),
                    ));
                }
                _ => {}
            }
        }
        all
    }

    pub fn holds_for(&self, offsets: &[usize], block: &[u8], range: &NdRange) -> bool {
        let is_there = |position: u32, start: i64, bytes: &[u8]| {
            block[offsets[position as usize]..][start as usize..].starts_with(bytes)
        };
        self.local_size.is_none_or(|size| Some(size) == range.local)
            && self.scalars.iter().all(|(position, bytes)| is_there(*position, 0, bytes))
            && self.images.iter().all(|(position, start, bytes)| is_there(*position, *start, bytes))
    }

    /// Keeps what is also true of `other`.
    fn intersect(&mut self, other: &Self) {
        self.local_size = self.local_size.filter(|_| self.local_size == other.local_size);
        self.scalars.retain(|scalar| other.scalars.contains(scalar));
        self.images.retain(|image| other.images.contains(image));
    }
}

/// Watches the launches that no specialised code serves.
#[derive(Default)]
pub struct Heat {
    /// What has been the same in all of them, since the last specialisation.
    stable: Option<Specialisation>,
    specialisations: u32,
    /// How long the general code took to make or load.
    pub compile_time: Duration,
}

impl Heat {
    pub fn is_exhausted(&self) -> bool {
        self.specialisations >= MAX_SPECIALISATIONS
    }

    /// Whether it is time to start watching. Until then a launch pays nothing for it.
    pub fn is_warm(&self, spent: Duration) -> bool {
        spent >= self.compile_time * (PAYBACK << self.specialisations) / 2 || spent.is_zero()
    }

    /// Notes a launch. If the earlier ones, which took `spent`, make it worthwhile, says what to specialise on.
    pub fn note(&mut self, launch: Specialisation, spent: Duration) -> Option<Specialisation> {
        match &mut self.stable {
            Some(stable) => stable.intersect(&launch),
            None => self.stable = Some(launch),
        }
        let is_hot = spent > self.compile_time * (PAYBACK << self.specialisations);
        self.specialisations += u32::from(is_hot);
        self.stable.take_if(|_| is_hot)
    }
}
