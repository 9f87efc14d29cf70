//! Rust aborts when an allocation fails, and a driver must not. So when the C heap is exhausted, allocations come from
//! a reserve, which lets the calls in progress finish; new calls that would allocate are refused.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use davit_system::os::{ThreadFlag, heap_has_room};

use crate::prelude::*;

/// It costs only address space until it is used.
const RESERVE_BYTES: usize = 16 << 20;
const ONE_BLOCK: u64 = 1 << 32;

struct Allocator {
    /// The number of live blocks in the high half, and the bytes used in the low. All is reused when none is live.
    usage: AtomicU64,
    reserve: UnsafeCell<[u8; RESERVE_BYTES]>,
}

// SAFETY: `usage` gives each block of the reserve to one owner.
unsafe impl Sync for Allocator {}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator { usage: AtomicU64::new(0), reserve: UnsafeCell::new([0; RESERVE_BYTES]) };

/// Fails while the heap is exhausted.
pub fn check_memory() -> Result<()> {
    ensure!(heap_has_room(), CL_OUT_OF_HOST_MEMORY, "the process has run out of memory");
    Ok(())
}

/// As [`check_memory`], for a call that may not allocate at all, and otherwise takes little. The reserve covers the
/// first such call after the heap runs out, and its use is the sign to look at the heap.
pub fn check_reserve() -> Result<()> {
    if ALLOCATOR.usage.load(Ordering::Relaxed) == 0 { Ok(()) } else { check_memory() }
}

/// The C library allocates a thread's variables at their first use, and aborts if it cannot. So that use is here,
/// after a look at the heap.
pub fn admit_thread() -> Result<()> {
    thread_local!(static ANY_VARIABLE: Cell<bool> = const { Cell::new(false) });
    static ADMITTED: ThreadFlag = ThreadFlag::new();

    if ADMITTED.is_set() {
        return Ok(());
    }
    check_memory()?;
    // Through a pointer, so that the compiler cannot find the variable before the check.
    black_box::<fn() -> bool>(|| ANY_VARIABLE.with(|variable| black_box(variable).get()))();
    ADMITTED.set();
    Ok(())
}

impl Allocator {
    #[cold]
    fn borrow(&self, layout: Layout) -> *mut u8 {
        let base = self.reserve.get().cast::<u8>();
        let start = |usage: u64| (base.addr() + usage as u32 as usize).next_multiple_of(layout.align()) - base.addr();
        let claimed = self.usage.fetch_update(Ordering::AcqRel, Ordering::Acquire, |usage| {
            let end = start(usage) + layout.size();
            (end <= RESERVE_BYTES).then(|| (usage / ONE_BLOCK + 1) * ONE_BLOCK + end as u64)
        });
        claimed.map_or(std::ptr::null_mut(), |usage| base.wrapping_add(start(usage)))
    }

    fn has_lent(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.reserve.get().addr()) < RESERVE_BYTES
    }
}

// SAFETY: a block is the system's or the reserve's, and goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { self.borrow(layout) } else { block }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same, and a borrowed block has the layout's size.
        unsafe {
            let mut block = System.alloc_zeroed(layout);
            if block.is_null() {
                block = self.borrow(layout);
                block.write_bytes(0, if block.is_null() { 0 } else { layout.size() });
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if self.has_lent(block) {
            let repay = |usage: u64| Some(if usage < 2 * ONE_BLOCK { 0 } else { usage - ONE_BLOCK });
            let _ = self.usage.fetch_update(Ordering::AcqRel, Ordering::Acquire, repay);
        } else {
            // SAFETY: it is the system's.
            unsafe { System.dealloc(block, layout) };
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are the same, and the copy fits both blocks.
        unsafe {
            let resized = if self.has_lent(block) { std::ptr::null_mut() } else { System.realloc(block, layout, size) };
            if !resized.is_null() {
                return resized;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
