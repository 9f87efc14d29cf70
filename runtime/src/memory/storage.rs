//! The memory behind a buffer or an image.

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;

use crate::device::limits::BUFFER_ALIGNMENT;
use crate::{Result, host};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// Large buffers start at different multiples of this past a huge page, so that a kernel's streams fall in different
/// cache sets. Each is a little behind the last within a page, where its stores do not alias the other's next loads.
const STAGGER: usize = 2 * PAGE - 5 * BUFFER_ALIGNMENT;
const STAGGER_STEPS: usize = 16;
/// The address space that a buffer must leave free, so that the host and the compiler can go on.
const HEADROOM: usize = 32 << 20;
const SPARE_BYTES: usize = 128 << 20;
const SPARE_COUNT: usize = 8;

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub(super) struct Storage {
    /// Where the first margin starts.
    start: usize,
    bytes: usize,
    /// The bytes on each side that nothing else may have. It is a multiple of the alignment.
    margin: usize,
}

impl Storage {
    fn new(bytes: usize, margin: usize) -> Result<Self> {
        // Pages are only promised until they are touched, and then running out would kill the process.
        let total = host::device_memory() as usize;
        let counted =
            BYTES_IN_USE.fetch_update(Relaxed, Relaxed, |used| Some(used + bytes).filter(|&sum| sum <= total));
        ensure!(counted.is_ok(), CL_MEM_OBJECT_ALLOCATION_FAILURE, "{bytes} more bytes exceed the device's {total}");
        let mut storage = Self { start: 0, bytes, margin };
        if host::has_room_for(bytes + HEADROOM) {
            storage.start = if bytes < HUGE_PAGE { allocate(storage.span()) } else { map(storage.span()) };
        }
        ensure!(storage.start != 0, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the system refused {bytes} bytes");
        Ok(storage)
    }

    fn span(&self) -> usize {
        self.bytes + 2 * self.margin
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
        BYTES_IN_USE.fetch_sub(self.bytes, Relaxed);
        if self.bytes < HUGE_PAGE {
            // SAFETY: it came from `allocate`, or is null.
            unsafe { libc::free(self.start as _) };
        } else if self.start != 0 {
            let first_page = self.start & !(HUGE_PAGE - 1);
            // SAFETY: these are the pages that `map` kept.
            unsafe { libc::munmap(first_page as _, self.start + self.span() - first_page) };
        }
    }
}

/// A context's few most recently released large buffers. Programs often make the same temporary again and again, and
/// fresh pages would cost about as much as the kernel that fills them.
///
/// The lock is only ever tried, so that a fork cannot leave it in the way.
#[derive(Default)]
pub(crate) struct Spares(Mutex<Vec<Storage>>);

impl Spares {
    pub(super) fn take(&self, bytes: usize, margin: usize) -> Result<Storage> {
        let Ok(mut spares) = self.0.try_lock() else { return Storage::new(bytes, margin) };
        if let Some(index) = spares.iter().rposition(|spare| (spare.bytes, spare.margin) == (bytes, margin)) {
            return Ok(spares.remove(index));
        }
        Storage::new(bytes, margin).or_else(|_| {
            spares.clear();
            Storage::new(bytes, margin)
        })
    }

    pub(super) fn give(&self, storage: Storage) {
        let most = SPARE_BYTES.min(host::device_memory() as usize / 32);
        if (HUGE_PAGE..=most).contains(&storage.bytes)
            && let Ok(mut spares) = self.0.try_lock()
        {
            spares.push(storage);
            while spares.len() > SPARE_COUNT || spares.iter().map(|spare| spare.bytes).sum::<usize>() > most {
                spares.remove(0);
            }
        }
    }
}

fn allocate(bytes: usize) -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::aligned_alloc(BUFFER_ALIGNMENT, bytes.next_multiple_of(BUFFER_ALIGNMENT)) as usize }
}

fn map(bytes: usize) -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let offset = COUNT.fetch_add(1, Relaxed) % STAGGER_STEPS * STAGGER;
    let kept = (offset + bytes).next_multiple_of(PAGE);
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: it maps new pages, and then trims and advises only those.
    unsafe {
        let mapped = libc::mmap(null_mut(), kept + HUGE_PAGE, access, kind, -1, 0);
        if mapped == libc::MAP_FAILED {
            return 0;
        }
        let start = (mapped as usize).next_multiple_of(HUGE_PAGE);
        let head = start - mapped as usize;
        if head > 0 {
            libc::munmap(mapped, head);
        }
        libc::munmap((start + kept) as _, HUGE_PAGE - head);
        libc::madvise(start as _, kept, libc::MADV_HUGEPAGE);
        start + offset
    }
}
