//! The memory behind a buffer or an image.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use davit_execute::{Registered, Shadow};
use davit_system::cpu::ALIASING_BYTES;
use davit_system::os::{self, HUGE_PAGE_BYTES, Mapping};
use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;

use crate::device::limits::BUFFER_ALIGNMENT;
use crate::environment::environment;
use crate::{Result, budget};

/// Large buffers start at different multiples of this past a huge page, so that a kernel's streams fall in different
/// cache sets. Each is a little behind the last modulo `ALIASING_BYTES`, so that its stores do not alias the
/// other's next loads.
const STAGGER: usize = 2 * ALIASING_BYTES - 5 * BUFFER_ALIGNMENT;
const STAGGER_STEPS: usize = 16;
/// The address space that a buffer must leave free, so that the host and the compiler can go on.
const HEADROOM: usize = 32 << 20;
const POOL_BYTES: usize = 128 << 20;
const POOL_COUNT: usize = 8;
/// In checked mode, so much freed memory that pointers may still lead to is kept from being used again.
const QUARANTINE_BYTES: usize = 64 << 20;

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(super) struct Storage {
    /// Where the first margin starts.
    start: usize,
    bytes: usize,
    /// The bytes on each side that nothing else may have. It is a multiple of the alignment.
    margin: usize,
    /// A large one's. A small one is on the system's heap, and so never takes the allocator's reserve.
    pages: Option<Mapping>,
    /// Whether a large copy or fill has written to it.
    is_used: AtomicBool,
    /// In checked mode.
    shadow: Option<Registered>,
}

impl Storage {
    fn new(bytes: usize, margin: usize) -> Result<Self> {
        // Pages are only promised until they are touched, and then running out would kill the process.
        let total = budget::device_memory() as usize;
        let counted =
            BYTES_IN_USE.fetch_update(Relaxed, Relaxed, |used| Some(used + bytes).filter(|&sum| sum <= total));
        ensure!(counted.is_ok(), CL_MEM_OBJECT_ALLOCATION_FAILURE, "{bytes} more bytes exceed the device's {total}");
        let mut storage = Self { start: 0, bytes, margin, pages: None, is_used: false.into(), shadow: None };
        if os::has_room_for(bytes + HEADROOM) {
            if bytes < HUGE_PAGE_BYTES { storage.allocate() } else { storage.map() }
        }
        ensure!(storage.start != 0, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the system refused {bytes} bytes");
        Ok(storage)
    }

    fn allocate(&mut self) {
        // SAFETY: the layout's size is not zero.
        self.start = unsafe { System.alloc(self.layout()) } as usize;
    }

    fn layout(&self) -> Layout {
        Layout::from_size_align(self.span().max(1), BUFFER_ALIGNMENT).expect("the buffer is small").pad_to_align()
    }

    fn map(&mut self) {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let offset = COUNT.fetch_add(1, Relaxed) % STAGGER_STEPS * STAGGER;
        self.pages = Mapping::huge(offset + self.span()).ok();
        self.start = self.pages.as_ref().map_or(0, |pages| pages.start() as usize + offset);
    }

    fn span(&self) -> usize {
        self.bytes + 2 * self.margin
    }

    /// Lets checked mode know of it.
    pub fn watched(mut self, starts_unwritten: bool) -> Self {
        let range = self.address() as u64..(self.address() + self.bytes) as u64;
        self.shadow =
            environment().check.then(|| Registered::new(range, self.margin as u64, starts_unwritten)).flatten();
        self
    }

    pub fn is_fresh(&self) -> bool {
        !self.is_used.load(Relaxed)
    }

    pub fn note_use(&self) {
        self.is_used.store(true, Relaxed);
    }

    pub fn address(&self) -> usize {
        self.start + self.margin
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self.shadow.take().is_none_or(|shadow| !shadow.0.is_freed()) {
            BYTES_IN_USE.fetch_sub(self.bytes, Relaxed);
        }
        if self.pages.is_none() && self.start != 0 {
            // SAFETY: `allocate` made it with this layout, and whatever used it held its owner.
            unsafe { System.dealloc(self.start as _, self.layout()) };
        }
    }
}

/// Tells checked mode that something which it does not watch may write these bytes.
#[inline]
pub(crate) fn note_write(address: usize, bytes: usize) {
    if environment().check {
        Shadow::at(address as u64).inspect(|shadow| shadow.note_write(address as u64..(address + bytes) as u64));
    }
}

/// A context's few most recently released large buffers. Programs often make the same temporary again and again, and
/// fresh pages would cost about as much as the kernel that fills them.
///
/// The lock is only ever tried, so that a fork cannot leave it in the way.
pub(crate) struct BufferPool {
    kept: Mutex<Vec<Storage>>,
    is_enabled: bool,
    /// With the sum of their spans.
    quarantine: Mutex<(VecDeque<Storage>, usize)>,
}

impl BufferPool {
    pub fn new(is_enabled: bool) -> Self {
        Self { kept: Mutex::default(), is_enabled: is_enabled && !environment().check, quarantine: Mutex::default() }
    }

    pub(super) fn take(&self, bytes: usize, margin: usize) -> Result<Storage> {
        let Ok(mut pool) = self.kept.try_lock() else { return Storage::new(bytes, margin) };
        if let Some(index) = pool.iter().rposition(|it| (it.bytes, it.margin) == (bytes, margin)) {
            return Ok(pool.remove(index));
        }
        Storage::new(bytes, margin).or_else(|_| {
            pool.clear();
            Storage::new(bytes, margin)
        })
    }

    pub(super) fn give(&self, storage: Storage) {
        if let Some(Registered(shadow)) = storage.shadow.as_ref().filter(|_| storage.margin > 0) {
            shadow.free();
            BYTES_IN_USE.fetch_sub(storage.bytes, Relaxed);
            let _unforked = davit_scheduler::block_forks();
            let (freed, bytes) = &mut *crate::object::lock(&self.quarantine);
            *bytes += storage.span();
            freed.push_back(storage);
            while let Some(oldest) = freed.pop_front_if(|_| *bytes > QUARANTINE_BYTES) {
                *bytes -= oldest.span();
            }
            return;
        }
        let most = POOL_BYTES.min(budget::device_memory() as usize / 32);
        if self.is_enabled
            && (HUGE_PAGE_BYTES..=most).contains(&storage.bytes)
            && let Ok(mut pool) = self.kept.try_lock()
        {
            pool.push(storage);
            while pool.len() > POOL_COUNT || pool.iter().map(|it| it.bytes).sum::<usize>() > most {
                pool.remove(0);
            }
        }
    }
}
