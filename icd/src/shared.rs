//! Shared virtual memory, and buffers' device addresses.

use crate::entry::{blocking_if, create};
use crate::prelude::*;

type Free = Option<extern "C" fn(Handle<Queue>, u32, *mut usize, UserData)>;

pub extern "C" fn clSVMAlloc(context: Handle<Context>, flags: u64, size: usize, alignment: u32) -> usize {
    create("clSVMAlloc", context, Out::NULL, || context.get()?.allocate_shared(flags, size, alignment as usize))
}

entry_points!(
    // Its caller expects no status, but a failure is still explained.
    #[call]
    fn clSVMFree(context: Handle<Context>, address: usize) -> Result<()> {
        context.share()?.free_shared(address)
    }

    #[command]
    fn clEnqueueSVMFree(
        queue: &Arc<Queue>,
        order: Order,
        count: u32,
        addresses: In<usize>,
        free: Free,
        data: UserData,
    ) -> Enqueued {
        // SAFETY: the API's contract.
        let mut addresses = unsafe { addresses.list(count, "svm_pointers") }?.to_vec();
        let Some(free) = free else { return queue.free_shared(addresses, order) };
        // The command's event keeps the queue alive.
        let handle = Handle::of(queue);
        queue.free_shared_with(move || free(handle, count, addresses.as_mut_ptr(), data), order)
    }

    #[command]
    fn clEnqueueSVMMemcpy(
        queue: &Arc<Queue>,
        order: Order,
        blocking: u32,
        to: usize,
        from: usize,
        size: usize,
    ) -> Enqueued {
        // SAFETY: the API's contract.
        unsafe {
            queue.enqueue(queue.copy_shared(CL_COMMAND_SVM_MEMCPY, to, from, size)?, blocking_if(blocking, order))
        }
    }

    #[command]
    fn clEnqueueSVMMap(
        queue: &Arc<Queue>,
        order: Order,
        blocking: u32,
        access: u64,
        address: usize,
        size: usize,
    ) -> Enqueued {
        queue.map_shared(access, address, size, blocking_if(blocking, order))
    }

    #[command]
    fn clEnqueueSVMUnmap(queue: &Arc<Queue>, order: Order, address: usize) -> Enqueued {
        queue.unmap_shared(address, order)
    }

    #[command]
    fn clEnqueueSVMMigrateMem(
        queue: &Arc<Queue>,
        order: Order,
        count: u32,
        addresses: In<usize>,
        sizes: In<usize>,
        flags: u64,
    ) -> Enqueued {
        // SAFETY: the API's contract.
        let (addresses, sizes) = unsafe { (addresses.list(count, "svm_pointers")?, sizes.slice(count as usize)) };
        queue.migrate_shared(addresses, sizes, flags, order)
    }

    #[call]
    fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: u32, address: usize) -> Result<()> {
        kernel.get()?.set_shared(index as usize, address)
    }

    #[call]
    fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: u32, address: usize) -> Result<()> {
        kernel.get()?.set_device_address(index as usize, address)
    }

    #[call]
    fn clSetKernelExecInfo(kernel: Handle<Kernel>, name: u32, size: usize, value: In<u8>) -> Result<()> {
        // SAFETY: the API's contract.
        unsafe { set_execution_info(&*kernel.get()?, name, size, value) }
    }
);

recordable!(
    fn clEnqueueSVMMemFill / clCommandSVMMemFillKHR(
        queue,
        address: usize,
        pattern: In<u8>,
        pattern_size: usize,
        size: usize,
    ) {
        // SAFETY: the API's contract.
        unsafe { queue.fill_shared(CL_COMMAND_SVM_MEMFILL, address, pattern.slice(pattern_size), size) }
    }
);

recorded!(clCommandSVMMemcpyKHR(queue, to: usize, from: usize, size: usize) {
    // SAFETY: the API's contract.
    unsafe { queue.copy_shared(CL_COMMAND_SVM_MEMCPY, to, from, size) }.map(Some)
});

/// # Safety
/// `value` is null or has `size` bytes.
pub unsafe fn set_execution_info(kernel: &Kernel, name: u32, size: usize, value: In<u8>) -> Result<()> {
    let reached = match name {
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => Some(UnifiedKind::Host),
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => Some(UnifiedKind::Device),
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => Some(UnifiedKind::Shared),
        _ => None,
    };
    let kind = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => Some(PointerKind::Shared),
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => Some(PointerKind::Device),
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => Some(PointerKind::Unified),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => None,
        _ if reached.is_some() => None,
        _ => return Err(error!(CL_INVALID_VALUE, "param_name {name:#x} is not a kind of execution information")),
    };
    let fits = if kind.is_some() { size.is_multiple_of(size_of::<usize>()) } else { size == size_of::<cl_bool>() };
    ensure!(fits, CL_INVALID_VALUE, "param_value_size {size} does not suit param_name {name:#x}");
    ensure!(size == 0 || !value.is_null(), CL_INVALID_VALUE, "param_value is null, but its size is {size}");
    // SAFETY: as the caller promises.
    let value = unsafe { value.slice(size) };
    let Some(kind) = kind else {
        match reached {
            Some(kind) => kernel.set_indirect_access(kind, value.iter().any(|&byte| byte != 0)),
            None => kernel.expect_system_pointers(),
        }
        return Ok(());
    };
    let mut addresses = Vec::new();
    addresses.try_reserve(size / size_of::<usize>()).map_err(|error| error!(CL_OUT_OF_HOST_MEMORY, "{error}"))?;
    addresses.extend(value.as_chunks().0.iter().copied().map(usize::from_ne_bytes));
    kernel.set_indirect_pointers(kind, addresses);
    Ok(())
}
