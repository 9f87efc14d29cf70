//! What generated code needs from the thread that runs it: memory, stack, and the default floating-point mode.

use std::arch::asm;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::LazyLock;

use crate::Error;
use crate::memory::{Mapping, PAGE};

/// Code that needs more stack than this gets its own, since the host's threads may have little.
const BORROWED_STACK_BYTES: usize = 16 << 10;
/// Room on such a stack for `printf` and for the host's signal handlers.
const SPARE_STACK_BYTES: usize = 256 << 10;
const MIN_WORKSPACE_BYTES: usize = 64 << 10;
/// A larger workspace is given back after use.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// Round to nearest, keep denormals, raise no exception.
const DEFAULT_MXCSR: u32 = 0x1f80;
/// Its companion for operands, "denormals are zero", faults on early Pentium 4s.
const FLUSH_TO_ZERO: u32 = 0x8000;
const MXCSR_FLAGS: u32 = 0x3f;

static WORKSPACE: Kept<Mapping> = Kept::new();

/// Where each thread keeps something between launches. A `thread_local!` would abort if there were no memory to
/// register its destructor.
pub struct Kept<T> {
    key: LazyLock<Option<libc::pthread_key_t>>,
    content: PhantomData<fn(T) -> T>,
}

impl<T> Kept<T> {
    pub const fn new() -> Self {
        Self { key: LazyLock::new(Self::make_key), content: PhantomData }
    }

    fn make_key() -> Option<libc::pthread_key_t> {
        unsafe extern "C" fn release<T>(kept: *mut c_void) {
            // SAFETY: the key only ever holds what `keep` gave up.
            drop(unsafe { Box::from_raw(kept.cast::<T>()) });
        }
        let mut key = 0;
        // SAFETY: this library is never unloaded, so `release` outlives every thread.
        (unsafe { libc::pthread_key_create(&mut key, Some(release::<T>)) } == 0).then_some(key)
    }

    pub fn take(&self) -> Option<Box<T>> {
        let key = (*self.key)?;
        // SAFETY: the key only ever holds what `keep` gave up, and forgets it here.
        unsafe {
            let kept = NonNull::new(libc::pthread_getspecific(key))?;
            libc::pthread_setspecific(key, std::ptr::null());
            Some(Box::from_raw(kept.cast().as_ptr()))
        }
    }

    /// It follows a `take`.
    pub fn keep(&self, content: Box<T>) {
        let Some(key) = *self.key else { return };
        let kept = Box::into_raw(content);
        // SAFETY: the box is the key's, or is made again if the key cannot take it.
        unsafe {
            if libc::pthread_setspecific(key, kept.cast()) != 0 {
                drop(Box::from_raw(kept));
            }
        }
    }
}

type Work<'a> = &'a mut dyn FnMut(*mut u8);

/// Calls `work` with `bytes` of memory, and at least `stack_bytes` of stack. It must not panic.
pub fn with_workspace(bytes: usize, stack_bytes: usize, flushes_denormals: bool, work: Work) -> Result<(), Error> {
    let own_stack = if stack_bytes > BORROWED_STACK_BYTES { stack_bytes + SPARE_STACK_BYTES } else { 0 };
    // A page on each side forgives the stray reads that kernels get away with on GPUs.
    let start = own_stack.next_multiple_of(PAGE) + PAGE;
    let total = start + bytes + PAGE;
    let kept = WORKSPACE.take().filter(|kept| kept.bytes() >= total);
    let mapping = kept.map_or_else(|| Mapping::new(total.max(MIN_WORKSPACE_BYTES)).map(Box::new), Ok)?;
    let memory = mapping.start().wrapping_add(start);
    let (mode, wanted) = (mxcsr(), DEFAULT_MXCSR | if flushes_denormals { FLUSH_TO_ZERO } else { 0 });
    if mode & !MXCSR_FLAGS != wanted {
        set_mxcsr(wanted);
    }
    if own_stack == 0 {
        work(memory);
    } else {
        // SAFETY: the `own_stack` bytes below that page boundary are mapped, and nothing else uses them.
        unsafe { on_stack(memory.wrapping_sub(PAGE), work, memory) };
    }
    if mxcsr() != mode {
        set_mxcsr(mode);
    }
    if total <= MAX_KEPT_BYTES {
        WORKSPACE.keep(mapping);
    }
    Ok(())
}

/// # Safety
/// `top` is aligned to 16 bytes, and has enough free memory below it.
unsafe fn on_stack(top: *mut u8, mut work: Work, memory: *mut u8) {
    extern "C" fn call(work: &mut Work, memory: *mut u8) {
        work(memory);
    }
    // SAFETY: the callee preserves `r12`, so the stack pointer is restored, and it cannot unwind.
    unsafe {
        asm!(
            "mov r12, rsp", "mov rsp, {top}", "call {call}", "mov rsp, r12",
            top = in(reg) top, call = sym call, in("rdi") &raw mut work, in("rsi") memory, out("r12") _,
            clobber_abi("C"),
        );
    }
}

fn mxcsr() -> u32 {
    let mut mode = 0;
    // SAFETY: it writes the four bytes of `mode`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
    mode
}

fn set_mxcsr(mode: u32) {
    // SAFETY: the mode is a kernel's or the caller's own, and no Rust arithmetic depends on the former.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack, readonly, preserves_flags)) };
}
