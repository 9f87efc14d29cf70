//! The rules for `cl_mem_flags`.

use opencl_sys::*;

use crate::Result;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const SOURCE: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub(super) fn check(flags: u64) -> Result<()> {
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | SOURCE);
    ensure!(unknown == 0, CL_INVALID_VALUE, "flags has the unknown bits {unknown:#x}");
    let conflicts = (flags & KERNEL_ACCESS).count_ones() > 1
        || (flags & HOST_ACCESS).count_ones() > 1
        || (flags & CL_MEM_USE_HOST_PTR != 0 && flags & SOURCE != CL_MEM_USE_HOST_PTR);
    ensure!(!conflicts, CL_INVALID_VALUE, "flags {flags:#x} has bits that exclude each other");
    Ok(())
}

/// The `cl_mem_flags` among valid `cl_svm_mem_flags`.
pub(super) fn of_shared(flags: u64) -> Result<u64> {
    let grain = flags & (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
    let unknown = flags & !(KERNEL_ACCESS | grain);
    ensure!(unknown == 0, CL_INVALID_VALUE, "flags has the bits {unknown:#x}, which are not for shared memory");
    ensure!(grain != CL_MEM_SVM_ATOMICS, CL_INVALID_VALUE, "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER");
    check(flags & KERNEL_ACCESS)?;
    Ok(flags & KERNEL_ACCESS)
}

pub(super) fn check_host_pointer(flags: u64, host: usize) -> Result<()> {
    let wants_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    ensure!(host != 0 || !wants_pointer, CL_INVALID_HOST_PTR, "host_ptr is null, but flags asks to use or copy it");
    ensure!(host == 0 || wants_pointer, CL_INVALID_HOST_PTR, "host_ptr is given, but flags neither uses nor copies it");
    Ok(())
}

/// The flags of an object that shares a buffer's memory. It may forbid more than the buffer, but not less.
pub(super) fn inherit(flags: u64, parent: u64) -> Result<u64> {
    check(flags)?;
    ensure!(flags & SOURCE == 0, CL_INVALID_VALUE, "flags may not say where the buffer's memory comes from");
    let mut inherited = flags | parent & SOURCE;
    for (group, widest, narrowest) in [(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)] {
        let (own, theirs) = (flags & group, parent & group);
        let is_allowed = [0, theirs, narrowest].contains(&own) || [0, widest].contains(&theirs);
        ensure!(is_allowed, CL_INVALID_VALUE, "flags {flags:#x} allows access that the buffer's {parent:#x} forbids");
        if own == 0 {
            inherited |= theirs;
        }
    }
    Ok(inherited)
}
