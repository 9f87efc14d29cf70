//! What generated code needs from the thread that runs it: an arena for local and private memory, and a stack.

use corosensei::stack::DefaultStack;
use davit_system::os::{Kept, Mapping};

use crate::Error;

/// Code that needs more stack than this gets its own, since the host's threads may have little.
const BORROWED_STACK_BYTES: usize = 16 << 10;
/// Room on such a stack for `printf` and for the host's signal handlers.
const SPARE_STACK_BYTES: usize = 256 << 10;
const MIN_ARENA_BYTES: usize = 64 << 10;
/// A larger arena or stack is given back after use.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// So much on each side of the arena forgives the stray reads that kernels get away with on GPUs.
const MARGIN_BYTES: usize = 4 << 10;

static ARENA: Kept<Mapping> = Kept::new();
/// With its size. It ends in a guard page.
static STACK: Kept<(DefaultStack, usize)> = Kept::new();

/// Calls `work` with `bytes` of memory at a multiple of `align`, and at least `stack_bytes` of stack.
pub fn with_workspace(bytes: usize, align: usize, stack_bytes: usize, work: impl FnOnce(*mut u8)) -> Result<(), Error> {
    let total = MARGIN_BYTES + align + bytes + MARGIN_BYTES;
    let arena = match ARENA.take().filter(|kept| kept.bytes() >= total) {
        Some(kept) => kept,
        None => Mapping::new(total.max(MIN_ARENA_BYTES)).map_err(|_| Error::OutOfMemory)?.into(),
    };
    let memory = arena.start().map_addr(|start| (start + MARGIN_BYTES).next_multiple_of(align));
    if stack_bytes <= BORROWED_STACK_BYTES {
        work(memory);
    } else {
        with_stack(stack_bytes, |stack| corosensei::on_stack(stack, || work(memory)))?;
    }
    if total <= MAX_KEPT_BYTES {
        ARENA.keep(arena);
    }
    Ok(())
}

/// Lends a stack for code that needs so many bytes of it.
pub fn with_stack<T>(bytes: usize, work: impl FnOnce(&mut DefaultStack) -> T) -> Result<T, Error> {
    let bytes = bytes + SPARE_STACK_BYTES;
    let mut stack = match STACK.take().filter(|kept| kept.1 >= bytes) {
        Some(kept) => kept,
        None => (DefaultStack::new(bytes).map_err(|_| Error::OutOfMemory)?, bytes).into(),
    };
    let result = work(&mut stack.0);
    if bytes <= MAX_KEPT_BYTES {
        STACK.keep(stack);
    }
    Ok(result)
}
