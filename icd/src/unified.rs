//! `cl_intel_unified_shared_memory`.

use crate::entry::{blocking_if, create};
use crate::prelude::*;

fn allocate(
    (context, device): (Handle<Context>, Option<Handle<Device>>),
    kind: UnifiedKind,
    properties: Properties,
    size: usize,
    alignment: u32,
) -> Result<usize> {
    let (context, device) = (context.get()?, device.map(Handle::share).transpose()?);
    context.allocate_unified((kind, device), properties.list(), size, alignment as usize)
}

pub extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: Properties,
    size: usize,
    alignment: u32,
    status: Out<i32>,
) -> usize {
    let make = || allocate((context, None), UnifiedKind::Host, properties, size, alignment);
    create("clHostMemAllocINTEL", context, status, make)
}

pub extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: Properties,
    size: usize,
    alignment: u32,
    status: Out<i32>,
) -> usize {
    let make = || allocate((context, Some(device)), UnifiedKind::Device, properties, size, alignment);
    create("clDeviceMemAllocINTEL", context, status, make)
}

pub extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: Properties,
    size: usize,
    alignment: u32,
    status: Out<i32>,
) -> usize {
    let device = Some(device).filter(|device| !device.is_null());
    let make = || allocate((context, device), UnifiedKind::Shared, properties, size, alignment);
    create("clSharedMemAllocINTEL", context, status, make)
}

entry_points!(
    #[call]
    fn clMemFreeINTEL(context: Handle<Context>, address: usize) -> Result<()> {
        context.share()?.free_unified(address, false)
    }

    #[call]
    fn clMemBlockingFreeINTEL(context: Handle<Context>, address: usize) -> Result<()> {
        context.share()?.free_unified(address, true)
    }

    #[query]
    fn clGetMemAllocInfoINTEL(context: Handle<Context>, address: usize, name: u32) -> Result<Info> {
        context.get()?.unified_info(address, name)
    }

    #[call]
    fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: u32, address: usize) -> Result<()> {
        kernel.get()?.set_shared(index as usize, address)
    }

    #[command]
    fn clEnqueueMemFillINTEL(
        queue: &Arc<Queue>,
        order: Order,
        address: usize,
        pattern: In<u8>,
        pattern_size: usize,
        size: usize,
    ) -> Enqueued {
        // SAFETY: the API's contract.
        unsafe {
            queue.enqueue(
                queue.fill_shared(CL_COMMAND_MEMFILL_INTEL, address, pattern.slice(pattern_size), size)?,
                order,
            )
        }
    }

    #[command]
    fn clEnqueueMemsetINTEL(queue: &Arc<Queue>, order: Order, address: usize, value: i32, size: usize) -> Enqueued {
        // SAFETY: the API's contract.
        unsafe { queue.enqueue(queue.fill_shared(CL_COMMAND_MEMFILL_INTEL, address, &[value as u8], size)?, order) }
    }

    #[command]
    fn clEnqueueMemcpyINTEL(
        queue: &Arc<Queue>,
        order: Order,
        blocking: u32,
        to: usize,
        from: usize,
        size: usize,
    ) -> Enqueued {
        // SAFETY: the API's contract.
        unsafe {
            queue.enqueue(queue.copy_shared(CL_COMMAND_MEMCPY_INTEL, to, from, size)?, blocking_if(blocking, order))
        }
    }

    #[command]
    fn clEnqueueMigrateMemINTEL(queue: &Arc<Queue>, order: Order, address: usize, size: usize, flags: u64) -> Enqueued {
        queue.migrate_unified(address, size, flags, order)
    }

    #[command]
    fn clEnqueueMemAdviseINTEL(queue: &Arc<Queue>, order: Order, address: usize, size: usize, advice: u32) -> Enqueued {
        queue.advise_unified(address, size, advice, order)
    }
);
