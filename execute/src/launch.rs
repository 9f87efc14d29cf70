//! One launch of a kernel.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use davit_abi::{Argument, Entry, Geometry, Group, NdRange, Printer, native};
use davit_check::{Footprint, Monitor, Watch};
use davit_compile::Plan;
use davit_compile::layout::{Layout, TYPE_ALIGN};
use davit_ir::abi;
use davit_system::{cpu, os};

use crate::Error;
use crate::code::Code;
use crate::contest::Trial;
use crate::facts::Facts;
use crate::memory::Block;
use crate::traps::Exit;
use crate::workspace::with_workspace;

native! {
    /// # Safety
    /// As for [`Printer::print`].
    unsafe fn print(group: &Group, format: *const u8, arguments: *const u8, count: u32) -> i64 {
        // SAFETY: the caller's promise is the one that `print` needs.
        let print = std::panic::AssertUnwindSafe(|| unsafe { group.printer.print(format, arguments, count) });
        std::panic::catch_unwind(print).unwrap_or(-1)
    }
}

/// Copies the arguments into one block. Also returns how much local memory a group needs.
#[inline]
pub(crate) fn pack(layout: &Layout, arguments: &[Argument]) -> Result<(Block, u64), Error> {
    let (mut block, mut local_bytes) =
        (Block::zeroed(layout.argument_bytes, layout.argument_align)?, layout.local_bytes);
    for (argument, &offset) in arguments.iter().zip(&layout.argument_offsets) {
        let mut put = |bytes: &[u8]| block[offset..][..bytes.len()].copy_from_slice(bytes);
        match *argument {
            Argument::Bytes(bytes) => put(bytes),
            Argument::Buffer { address, .. } | Argument::Shared { address, .. } => put(&address.to_ne_bytes()),
            Argument::Sampler(bits) => put(&bits.to_ne_bytes()),
            Argument::Local(bytes) => {
                let start = local_bytes.next_multiple_of(TYPE_ALIGN);
                put(&start.to_ne_bytes());
                local_bytes = start + bytes;
            }
            Argument::Image(image) => {
                // SAFETY: the descriptor is integers with no padding between them.
                put(&unsafe { std::mem::transmute::<abi::Image, [u8; size_of::<abi::Image>()]>(image) });
            }
        }
    }
    Ok((block, local_bytes))
}

/// It owns a copy of the arguments, and may be shared between threads.
pub struct Launch {
    code: Arc<Code>,
    arguments: Block,
    range: NdRange,
    size: [u64; 3],
    count: [u64; 3],
    /// The dimensions, from the one in which groups follow each other to the one that changes least often.
    order: [usize; 3],
    /// Where the shared cells and the frames start, after local memory, and where they end.
    offsets: [usize; 3],
    watch: Option<Box<Watch>>,
    trial: Option<Box<Trial>>,
}

/// Packed arguments, for the launch that they were checked against.
pub struct Binding(Block);

impl Launch {
    #[inline]
    pub(crate) fn new(
        code: Arc<Code>,
        plan: Plan,
        range: &NdRange,
        size: [u64; 3],
        arguments: Block,
        local_bytes: u64,
        trial: Option<Box<Trial>>,
    ) -> Result<Self, Error> {
        let (needs, order) = (code.needs, [[0, 1, 2], [1, 0, 2], [2, 0, 1]][usize::from(plan.axis)]);
        let chunks = size[order[0]].div_ceil(plan.width.into()) * size[order[1]] * size[order[2]];
        let shared = (local_bytes + 1).next_multiple_of(64);
        let frames = (shared + needs.shared_bytes).next_multiple_of(code.align);
        let end = frames + needs.frame_bytes * if needs.has_frame_per_chunk { chunks } else { 1 };
        let count = [0, 1, 2].map(|at| range.global[at].div_ceil(size[at]));
        if count.iter().try_fold(1u64, |total, &count| total.checked_mul(count)).is_none() {
            return Err(Error::TooManyGroups);
        }
        Ok(Self {
            code,
            arguments,
            range: *range,
            size,
            count,
            order,
            offsets: [shared, frames, end].map(|at| at as usize),
            watch: None,
            trial,
        })
    }

    /// Makes it a checked launch. `watch` is given the packed arguments, and the address of constant memory.
    pub(crate) fn watched(mut self, watch: impl FnOnce(Geometry, &[u8], u64) -> Watch) -> Result<Self, Error> {
        self.arguments.pin()?;
        let geometry = Geometry { range: self.range, size: self.size, count: self.count };
        self.watch = Some(watch(geometry, &self.arguments, self.code.constants.start() as u64).into());
        Ok(self)
    }

    /// What a checked launch has touched, once it has ended and if it was asked to note that.
    pub fn footprint(&self) -> Option<&Footprint> {
        self.watch.as_ref()?.footprint()
    }

    /// Whether it may be run, and reported, more than once.
    #[inline]
    pub fn is_repeatable(&self) -> bool {
        self.watch.is_none() && self.trial.is_none()
    }

    #[inline]
    pub(crate) fn bind(&self, layout: &Layout, arguments: &[Argument]) -> Option<Binding> {
        let (block, local_bytes) = pack(layout, arguments).ok()?;
        let facts = Facts::new(&self.range, arguments, &block, &layout.argument_offsets);
        (local_bytes < self.offsets[0] as u64 && facts.satisfy(&self.code.assumptions)).then_some(Binding(block))
    }

    #[inline]
    pub fn rebind(&mut self, binding: Binding) {
        self.arguments = binding.0;
    }

    /// How many independent pieces of work there are: work-groups, or rows where the kernel cannot tell.
    #[inline]
    pub fn groups(&self) -> u64 {
        self.count.iter().product()
    }

    /// The size of a whole group.
    pub fn group_size(&self) -> [u64; 3] {
        self.size
    }

    /// Runs some of the groups on this thread, whatever its stack size and floating-point mode.
    ///
    /// # Safety
    /// The arguments' memory is alive, and the kernel keeps within it.
    #[inline]
    pub unsafe fn run(&self, groups: Range<u64>, printer: &dyn Printer) -> Result<(), Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.run_groups(&self.arguments, groups, printer, None) }
    }

    /// As [`Self::run`], with other arguments than its own.
    ///
    /// # Safety
    /// As for [`Self::run`], and the binding was made for this launch.
    pub unsafe fn run_with(&self, binding: &Binding, groups: Range<u64>, printer: &dyn Printer) -> Result<(), Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.run_groups(&binding.0, groups, printer, None) }
    }

    /// As [`Self::run`], but it stops where it is once the printer has seen a trap.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[cold]
    pub unsafe fn run_until_trap(&self, groups: Range<u64>, printer: &dyn Printer) -> Result<(), Error> {
        let exit = Exit::new(printer);
        // SAFETY: the caller makes the same promise.
        unsafe { self.run_groups(&self.arguments, groups, &exit, Some(&exit)) }
    }

    #[inline(always)]
    unsafe fn run_groups(
        &self,
        arguments: &[u8],
        groups: Range<u64>,
        printer: &dyn Printer,
        exit: Option<&Exit>,
    ) -> Result<(), Error> {
        let [shared, frames, end] = self.offsets;
        let NdRange { dimensions, offset, global, .. } = self.range;
        let mut group = Group {
            id: [0; 3],
            first_id: [0; 3],
            size: self.size,
            enqueued_size: self.size,
            global_size: global,
            count: self.count,
            offset,
            dimensions: dimensions.into(),
            arguments: arguments.as_ptr(),
            constants: self.code.constants.start(),
            private: [std::ptr::null(); 2],
            print,
            printer,
        };
        // SAFETY: the mapping starts with a function that the back end made with this signature.
        let entry = unsafe { std::mem::transmute::<*mut u8, Entry>(self.code.machine.start()) };
        let mut monitor = self.watch.as_deref().map(|watch| Box::new(Monitor::new(watch)));
        let mut run_groups = |local: *mut u8| {
            group.private = [shared, end + 1].map(|offset| local.wrapping_add(offset).cast_const());
            let place = |group: &mut Group, at: usize, id: u64| {
                let first = id * self.size[at];
                group.id[at] = id;
                (group.first_id[at], group.size[at]) = (offset[at] + first, self.size[at].min(global[at] - first));
            };
            let mut rest = groups.start;
            for at in self.order {
                place(&mut group, at, rest % self.count[at]);
                rest /= self.count[at];
            }
            for _ in groups.clone() {
                // SAFETY: the workspace is as large as the code needs, and the caller answers for the arguments.
                let run = || unsafe { entry(&group, local, local.add(shared), local.add(frames)) };
                match &mut monitor {
                    // SAFETY: the monitor's watch was made for this launch.
                    Some(monitor) => unsafe { monitor.follow(group.id, local, run) },
                    None => run(),
                }
                for at in self.order {
                    let next = group.id[at] + 1;
                    if next < self.count[at] {
                        place(&mut group, at, next);
                        break;
                    }
                    place(&mut group, at, 0);
                }
            }
        };
        let Code { align, stack_bytes, flushes_denormals, .. } = *self.code;
        cpu::see_new_code();
        let (align, stack_bytes) = (align.max(TYPE_ALIGN) as usize, stack_bytes as usize);
        let work = |local| {
            os::commit_stack(stack_bytes);
            // SAFETY: the only Rust code that it reaches with floats is `printf`'s, which does no arithmetic.
            unsafe { cpu::with_float_mode(flushes_denormals, || run_groups(local)) }
        };
        match exit {
            None => with_workspace(end, align, stack_bytes, work)?,
            // SAFETY: the work only borrows.
            Some(exit) => unsafe { exit.with_workspace((end, align, stack_bytes), work) }?,
        }
        Ok(monitor.map_or(Ok(()), |monitor| monitor.finish(groups.end - groups.start))?)
    }

    /// Reports how long the whole launch took, so that a hot kernel can be specialised and tuned.
    #[inline]
    pub fn finished(&self, elapsed: Duration) {
        self.code.spent.as_ref().inspect(|spent| _ = spent.fetch_add(elapsed.as_nanos() as u64, Relaxed));
        for (total, more) in self.code.usage.iter().zip([1, elapsed.as_nanos() as u64]) {
            total.store(total.load(Relaxed).saturating_add(more), Relaxed);
        }
        self.trial.as_ref().inspect(|trial| trial.finish(elapsed));
    }
}
