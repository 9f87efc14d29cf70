//! One launch of a kernel.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use davit_ir::{Builder, Space, Type, Value, abi};

use crate::Error;
use crate::check::{Monitor, Watch};
use crate::group::Needs;
use crate::layout::{Layout, TYPE_ALIGN};
use crate::memory::{Aligned, Block, Mapping, PAGE};
use crate::plan::Plan;
use crate::thread;

/// Unused dimensions have an offset of 0 and sizes of 1. No size is 0. Where `local` does not divide `global`, the
/// last group is smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or struct.
    Bytes(&'a [u8]),
    /// Global or constant memory. A null buffer is all zeros.
    Buffer {
        address: usize,
        bytes: usize,
    },
    /// A pointer to anywhere in shared virtual memory.
    Shared {
        address: usize,
        /// The start and the size of the allocation that it points into. Those of the host's own memory are unknown.
        allocation: Option<(usize, usize)>,
    },
    /// The size of a `local` pointer's memory.
    Local(u64),
    Image(abi::Image),
    Sampler(u32),
}

/// Receives a kernel's `printf` calls.
pub trait Printer: Sync {
    /// # Safety
    /// `format` is a C string, and `arguments` has `count` records as [`abi::PrintArgument`] describes.
    unsafe fn print(&self, format: *const u8, arguments: *const u8, count: u32) -> i32;
}

/// What generated code is told about the group that it runs.
#[repr(C)]
struct Group<'a> {
    id: [u64; 3],
    first_id: [u64; 3],
    size: [u64; 3],
    enqueued_size: [u64; 3],
    global_size: [u64; 3],
    count: [u64; 3],
    offset: [u64; 3],
    dimensions: u64,
    arguments: *const u8,
    constants: *const u8,
    /// Private memory starts where local memory ends. Each includes the address just past its last object.
    private: [*const u8; 2],
    print: unsafe extern "C" fn(&Group, *const u8, *const u8, u32) -> i32,
    printer: &'a dyn Printer,
}

/// A field of [`Group`], for the code that reads it.
#[derive(Clone, Copy)]
pub(crate) enum GroupField {
    Id(u8),
    FirstId(u8),
    Size(u8),
    EnqueuedSize(u8),
    GlobalSize(u8),
    Count(u8),
    Offset(u8),
    Dimensions,
    Arguments,
    Constants,
    PrivateStart,
    PrivateEnd,
    Print,
}

impl GroupField {
    /// A narrow `ty` reads the field's low bytes.
    pub(crate) fn load(self, editor: &mut impl Builder, group: Value, ty: Type) -> Value {
        use std::mem::offset_of;
        let (start, element) = match self {
            Self::Id(at) => (offset_of!(Group, id), at),
            Self::FirstId(at) => (offset_of!(Group, first_id), at),
            Self::Size(at) => (offset_of!(Group, size), at),
            Self::EnqueuedSize(at) => (offset_of!(Group, enqueued_size), at),
            Self::GlobalSize(at) => (offset_of!(Group, global_size), at),
            Self::Count(at) => (offset_of!(Group, count), at),
            Self::Offset(at) => (offset_of!(Group, offset), at),
            Self::Dimensions => (offset_of!(Group, dimensions), 0),
            Self::Arguments => (offset_of!(Group, arguments), 0),
            Self::Constants => (offset_of!(Group, constants), 0),
            Self::PrivateStart => (offset_of!(Group, private), 0),
            Self::PrivateEnd => (offset_of!(Group, private), 1),
            Self::Print => (offset_of!(Group, print), 0),
        };
        let address = editor.ptr_offset(group, start as i64 + 8 * i64::from(element));
        editor.load(ty, Space::Constant.into(), address)
    }
}

/// # Safety
/// As for [`Printer::print`].
unsafe extern "C" fn print(group: &Group, format: *const u8, arguments: *const u8, count: u32) -> i32 {
    // SAFETY: the caller's promise is the one that `print` needs.
    let print = std::panic::AssertUnwindSafe(|| unsafe { group.printer.print(format, arguments, count) });
    std::panic::catch_unwind(print).unwrap_or(-1)
}

/// The parameters are those of [`crate::group::bind::Frame`].
type Entry = unsafe extern "C" fn(&Group, *mut u8, *mut u8, *mut u8);

/// A kernel compiled for one plan.
pub(crate) struct Code {
    pub machine: Mapping,
    pub stack_bytes: u64,
    pub flushes_denormals: bool,
    pub needs: Needs,
    /// The most that anything in local or private memory needs.
    pub align: u64,
    /// With the program's variables, if it has any.
    pub constants: Arc<Aligned>,
    /// Where its running time is added up, unless it is specialised.
    pub spent: Option<Arc<AtomicU64>>,
}

/// Copies the arguments into one block. Also returns how much local memory a group needs.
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
}

/// How a launch is cut into groups.
#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub range: NdRange,
    pub size: [u64; 3],
    pub count: [u64; 3],
}

impl Geometry {
    /// The last group in a dimension may be smaller.
    pub fn size_of(&self, group: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|at| self.size[at].min(self.range.global[at] - group[at] * self.size[at]))
    }
}

impl Launch {
    pub(crate) fn new(
        code: Arc<Code>,
        plan: Plan,
        range: &NdRange,
        size: [u64; 3],
        arguments: Block,
        local_bytes: u64,
    ) -> Result<Self, Error> {
        let (needs, order) = (code.needs, [[0, 1, 2], [1, 0, 2], [2, 0, 1]][usize::from(plan.axis)]);
        let chunks = size[order[0]].div_ceil(plan.width.into()) * size[order[1]] * size[order[2]];
        let shared = (local_bytes + 1).next_multiple_of(64);
        let frames = (shared + needs.shared_bytes).next_multiple_of(code.align);
        let end = frames + needs.frame_bytes * if needs.has_frame_per_chunk { chunks } else { 1 };
        let count = [0, 1, 2].map(|at| range.global[at].div_ceil(size[at]));
        if count.iter().try_fold(1u64, |total, &count| total.checked_mul(count)).is_none() {
            return Err(Error::TooLarge("the launch has too many work-groups".into()));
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
        })
    }

    /// Makes it a checked launch. `watch` is given the packed arguments, and the address of constant memory.
    pub(crate) fn watched(mut self, watch: impl FnOnce(Geometry, &[u8], u64) -> Watch) -> Result<Self, Error> {
        self.arguments.pin()?;
        let geometry = Geometry { range: self.range, size: self.size, count: self.count };
        self.watch = Some(watch(geometry, &self.arguments, self.code.constants.start() as u64).into());
        Ok(self)
    }

    /// How many independent pieces of work there are: work-groups, or rows where the kernel cannot tell.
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
    pub unsafe fn run(&self, groups: Range<u64>, printer: &dyn Printer) -> Result<(), Error> {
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
            arguments: self.arguments.as_ptr(),
            constants: self.code.constants.start(),
            private: [std::ptr::null(); 2],
            print,
            printer,
        };
        let mut rest = groups.start;
        for at in self.order {
            (group.id[at], rest) = (rest % self.count[at], rest / self.count[at]);
        }
        // SAFETY: the mapping starts with a function that the back end made with this signature.
        let entry = unsafe { std::mem::transmute::<*mut u8, Entry>(self.code.machine.start()) };
        let align = (self.code.align as usize).max(PAGE);
        let mut monitor = self.watch.as_deref().map(|watch| Box::new(Monitor::new(watch)));
        thread::with_workspace(
            end + align,
            self.code.stack_bytes as usize,
            self.code.flushes_denormals,
            &mut |memory| {
                let local = memory.map_addr(|address| address.next_multiple_of(align));
                group.private = [shared, end + 1].map(|offset| local.wrapping_add(offset).cast_const());
                for _ in groups.clone() {
                    for at in 0..3 {
                        let first = group.id[at] * self.size[at];
                        (group.first_id[at], group.size[at]) =
                            (offset[at] + first, self.size[at].min(global[at] - first));
                    }
                    // SAFETY: the workspace is as large as the code needs, and the caller answers for the arguments.
                    let run = || unsafe { entry(&group, local, local.add(shared), local.add(frames)) };
                    match &mut monitor {
                        // SAFETY: the monitor's watch was made for this launch.
                        Some(monitor) => unsafe { monitor.follow(group.id, local, run) },
                        None => run(),
                    }
                    for at in self.order {
                        group.id[at] += 1;
                        if group.id[at] < self.count[at] {
                            break;
                        }
                        group.id[at] = 0;
                    }
                }
            },
        )?;
        monitor.map_or(Ok(()), |monitor| monitor.finish(groups.end - groups.start))
    }

    /// Reports how long the whole launch took, so that a hot kernel can be specialised.
    pub fn finished(&self, elapsed: Duration) {
        self.code.spent.as_ref().inspect(|spent| _ = spent.fetch_add(elapsed.as_nanos() as u64, Relaxed));
    }
}
