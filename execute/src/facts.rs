//! What a launch shows, and when it is worth compiling for.

use std::mem::offset_of;
use std::time::Duration;

use davit_abi::{Argument, MAX_GROUP_SIZE, NdRange};
use davit_compile::analysis::address::NEAR_BYTES;
use davit_compile::{Assumptions, Checks};
use davit_ir::abi::Image;
use davit_ir::{Function, Kernel, ParamKind};
use smallvec::SmallVec;

/// Leaves room below 2³¹ for inactive lanes past the last id.
const SMALL_IDS: u64 = (1 << 31) - MAX_GROUP_SIZE;
/// A kernel is specialised when it has run for this many times as long as that would take.
const PAYBACK: u32 = 2;
/// A kernel whose arguments keep changing gets no more specialised versions than this.
const MAX_SPECIALISATIONS: u32 = 6;

/// The reach of a pointer into the host's own memory.
const ANYWHERE: (usize, usize) = (0, usize::MAX);

/// A kernel that is launched with more local sizes than this gets code that serves them all.
const MAX_LOCAL_SIZES: usize = 2;

/// A launch, as far as assumptions go.
pub struct Facts<'a> {
    checks: Checks,
    local_size: Option<[u64; 3]>,
    /// The packed arguments, and where each starts.
    block: &'a [u8],
    offsets: &'a [usize],
}

/// The start and the size of all that a kernel may reach by adding to a pointer, or subtracting from it.
fn reach(argument: &Argument) -> Option<(usize, usize)> {
    match *argument {
        Argument::Buffer { address: address @ 1.., bytes } => Some((address, bytes)),
        Argument::Shared { address: 1.., allocation } => allocation.or(Some(ANYWHERE)),
        _ => None,
    }
}

impl<'a> Facts<'a> {
    #[inline]
    pub fn new(range: &NdRange, arguments: &[Argument], block: &'a [u8], offsets: &'a [usize]) -> Self {
        let has_small_ids = (0..3).all(|at| range.offset[at].saturating_add(range.global[at]) < SMALL_IDS);
        let mut has_near_arguments = true;
        let mut spans = SmallVec::<[(usize, usize); 16]>::new();
        for argument in arguments {
            if let Some((start, bytes)) = reach(argument) {
                has_near_arguments &= (bytes as u64) < NEAR_BYTES;
                spans.push((start, start + bytes));
            } else if let Argument::Image(image) = argument {
                let row_bytes = u64::from(image.width) * u64::from(image.pixel_bytes);
                has_near_arguments &= image.is_small != 0 && row_bytes < NEAR_BYTES;
            }
        }
        spans.sort_unstable();
        // A pointer that may reach anything may reach the program's variables.
        let distinct_buffers = !spans.contains(&ANYWHERE) && spans.windows(2).all(|pair| pair[0].1 <= pair[1].0);
        let has_partial_groups =
            range.local.is_some_and(|local| (0..3).any(|at| !range.global[at].is_multiple_of(local[at])));
        let checks = Checks { has_small_ids, has_near_arguments, distinct_buffers, has_partial_groups };
        Self { checks, local_size: range.local, block, offsets }
    }

    fn bytes(&self, position: u32, start: i64) -> &[u8] {
        &self.block[self.offsets[position as usize] + start as usize..]
    }

    fn has(&self, (position, start, bytes): &(u32, i64, Vec<u8>)) -> bool {
        self.bytes(*position, *start).starts_with(bytes)
    }

    #[inline]
    pub fn satisfy(&self, assumptions: &Assumptions) -> bool {
        assumptions.checks == self.checks
            && assumptions.local_size.is_none_or(|size| Some(size) == self.local_size)
            && assumptions.arguments.iter().all(|argument| self.has(argument))
    }

    /// What new code should assume: what seldom changes and simplifies it much. There are already `versions`.
    pub fn general(&self, kernel: &Kernel, function: &Function, versions: usize) -> Assumptions {
        let local_size = self.local_size.filter(|_| versions < MAX_LOCAL_SIZES);
        Assumptions { local_size, ..self.assumptions(kernel, function, false) }
    }

    /// Everything about the launch that is worth knowing.
    pub fn specialised(&self, kernel: &Kernel, function: &Function) -> Assumptions {
        self.assumptions(kernel, function, true)
    }

    fn assumptions(&self, kernel: &Kernel, function: &Function, is_specialised: bool) -> Assumptions {
        let mut arguments = Vec::new();
        for ((param, &value), position) in kernel.params.iter().zip(function.params()).zip(0..) {
            let mut assume = |start: usize, end: usize| {
                arguments.push((position, start as i64, self.bytes(position, 0)[start..end].to_vec()));
            };
            match (param.kind, function.ty(value)) {
                (ParamKind::Sampler, ty) => assume(0, ty.bytes() as usize),
                (ParamKind::Value { .. }, ty) if is_specialised && ty.scalar.is_int() => assume(0, ty.bytes() as usize),
                (ParamKind::Image(..), _) => {
                    let format = offset_of!(Image, channel_order);
                    assume(format, size_of::<Image>());
                    is_specialised.then(|| assume(offset_of!(Image, row_pitch), format));
                }
                _ => {}
            }
        }
        Assumptions { checks: self.checks, local_size: self.local_size, arguments, is_specialised }
    }
}

/// Keeps what is true of another launch too, and takes the rest from it.
fn intersect(stable: &mut Assumptions, facts: &Facts) {
    stable.local_size = stable.local_size.filter(|_| stable.local_size == facts.local_size);
    stable.arguments.retain(|argument| facts.has(argument));
    stable.checks = facts.checks;
}

/// What both assume, if that is more than `general` does.
pub fn refinement(mut stable: Assumptions, general: &Assumptions) -> Option<Assumptions> {
    stable.arguments.retain(|argument| !general.arguments.contains(argument));
    let is_more = !stable.arguments.is_empty() || stable.local_size.is_some() && general.local_size.is_none();
    stable.arguments.extend_from_slice(&general.arguments);
    stable.local_size = stable.local_size.or(general.local_size);
    is_more.then_some(stable)
}

/// Watches the launches that no specialised code serves.
#[derive(Default)]
pub struct Heat {
    /// What has been the same in all of them, since the last specialisation.
    stable: Option<Assumptions>,
    specialisations: u32,
    /// How long the general code took to make or load.
    pub compile_time: Duration,
}

impl Heat {
    fn threshold(&self) -> Duration {
        self.compile_time * (PAYBACK << self.specialisations)
    }

    /// Until it is time to start watching, a launch pays nothing for it.
    pub fn is_watching(&self, spent: Duration) -> bool {
        self.specialisations < MAX_SPECIALISATIONS && spent >= self.threshold() / 4
    }

    /// Notes a launch. If the earlier ones, which took `spent`, make it worthwhile, says what to specialise on.
    pub fn note(
        &mut self,
        facts: &Facts,
        kernel: &Kernel,
        function: &Function,
        spent: Duration,
    ) -> Option<Assumptions> {
        let has_history = self.stable.is_some();
        match &mut self.stable {
            Some(stable) => intersect(stable, facts),
            None => self.stable = Some(facts.specialised(kernel, function)),
        }
        let is_hot = has_history && spent > self.threshold();
        self.specialisations += u32::from(is_hot);
        self.stable.take_if(|_| is_hot)
    }
}
