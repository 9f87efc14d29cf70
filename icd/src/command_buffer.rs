//! `cl_khr_command_buffer` and its mutable dispatch. Copies and fills are recorded beside where they are enqueued.

use crate::entry::{call, create, enqueue};
use crate::kernel::{read_range, read_sizes, set_argument};
use crate::prelude::*;
use crate::shared::set_execution_info;

/// A `cl_mutable_dispatch_arg_khr` or a `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Setting {
    key: u32,
    size: usize,
    value: In<u8>,
}

/// A `cl_mutable_dispatch_config_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Config {
    command: Handle<Dispatch>,
    /// Of the three lists.
    counts: [u32; 3],
    dimensions: u32,
    /// Arguments, shared pointers and execution information.
    lists: [In<Setting>; 3],
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
}

/// # Safety
/// `list` is null or has `count` elements.
pub unsafe fn placement<'a>(
    queue: Handle<Queue>,
    properties: &'a Properties,
    count: u32,
    list: &'a In<u32>,
) -> Result<Placement<'a>> {
    ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "command_queue is not null");
    // SAFETY: as the caller promises.
    let after = unsafe { list.list(count, "sync_point_wait_list") };
    let after = after.map_err(|error| error!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "{error}"))?;
    Ok(Placement { properties: properties.list(), after })
}

/// # Safety
/// Its pointers are null, or have as many elements as its counts say, until the change has been made.
unsafe fn read_change(config: Config) -> Result<Change<'static>> {
    let (dispatch, [arguments, pointers, notes]) = (config.command.share()?, config.counts);
    let dimensions = dispatch.dimensions();
    ensure!([0, dimensions].contains(&config.dimensions), CL_INVALID_OPERATION, "work_dim is not {dimensions}");
    let bit = |is_set, field| if is_set { field } else { 0 };
    let fields = bit(arguments > 0 || pointers > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR)
        | bit(notes > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR);
    // SAFETY: as the caller promises.
    let set = move |kernel: &Kernel| unsafe {
        for it in config.lists[0].list(arguments, "arg_list")? {
            set_argument(kernel, it.key as usize, it.size, it.value)?;
        }
        for it in config.lists[1].list(pointers, "arg_svm_list")? {
            kernel.set_shared(it.key as usize, it.value.address())?;
        }
        let notes = config.lists[2].list(notes, "exec_info_list")?;
        notes.iter().try_for_each(|it| set_execution_info(kernel, it.key, it.size, it.value))
    };
    // SAFETY: as above.
    let read = |(sizes, unused)| unsafe { read_sizes(sizes, dimensions, unused) };
    let [offset, global, local] = [(config.offset, 0), (config.global, 1), (config.local, 1)].map(read);
    Ok(Change { dispatch, offset, global, local, fields, set: Box::new(set) })
}

reference_counting!(CommandBuffer, clRetainCommandBufferKHR, clReleaseCommandBufferKHR);

pub extern "C" fn clCreateCommandBufferKHR(
    count: u32,
    queues: In<Handle<Queue>>,
    properties: Properties,
    status: Out<i32>,
) -> usize {
    let make = |queue: Handle<Queue>| Ok(Handle::new(CommandBuffer::new(&*queue.get()?, properties.list())?).address());
    match Some(queues).filter(|_| count == 1).and_then(In::get) {
        Some(queue) => create("clCreateCommandBufferKHR", queue, status, || make(queue)),
        None => create("clCreateCommandBufferKHR", count, status, || {
            Err(error!(CL_INVALID_VALUE, "queues does not have one queue"))
        }),
    }
}

pub unsafe extern "C" fn clEnqueueCommandBufferKHR(
    queue_count: u32,
    queues: In<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    count: u32,
    list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> i32 {
    call("clEnqueueCommandBufferKHR", buffer, || {
        let buffer = buffer.get()?;
        // SAFETY: the API's contract.
        let queue = match unsafe { queues.list(queue_count.min(2), "queues") }? {
            [] => Handle::of(buffer.queue()),
            &[queue] => queue,
            _ => return Err(error!(CL_INVALID_VALUE, "num_queues is {queue_count}, but the buffer has one queue")),
        };
        // SAFETY: as above.
        unsafe { enqueue(queue, count, list, event, |queue, order| Ok(((), buffer.enqueue(queue, order)?))) }
    })
}

recorded!(clCommandBarrierWithWaitListKHR(_queue) { Ok(None) });

entry_points!(
    #[call]
    fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Result<()> {
        buffer.get()?.finalise()
    }

    #[call]
    fn clCommandNDRangeKernelKHR(
        buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        kernel: Handle<Kernel>,
        dimensions: u32,
        offset: In<u64>,
        global: In<u64>,
        local: In<u64>,
        count: u32,
        list: In<u32>,
        point: Out<u32>,
        handle: Out<Handle<Dispatch>>,
    ) -> Result<()> {
        let (buffer, kernel) = (buffer.get()?, kernel.get()?);
        crate::allocator::check_memory()?;
        // SAFETY: the API's contract, which also holds the kernel to its memory.
        let (made, dispatch) = unsafe {
            let range = read_range(dimensions, offset, global)?;
            let range = NdRange { local: read_sizes(local, dimensions, 1), ..range };
            buffer.record_launch(placement(queue, &properties, count, &list)?, &kernel, range)?
        };
        point.set(made);
        handle.set(Handle::lend(&dispatch));
        Ok(())
    }

    #[call]
    fn clUpdateMutableCommandsKHR(
        buffer: Handle<CommandBuffer>,
        count: u32,
        kinds: In<u32>,
        configs: In<In<Config>>,
    ) -> Result<()> {
        let buffer = buffer.get()?;
        // SAFETY: the API's contract, which also holds the kernels to their memory.
        unsafe {
            let read = |(&kind, config): (&u32, &In<Config>)| {
                let is_known = kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
                ensure!(is_known, CL_INVALID_VALUE, "config_types has the unknown type {kind}");
                read_change(config.required("an element of configs")?)
            };
            buffer.update(kinds.list(count, "config_types")?.iter().zip(configs.list(count, "configs")?).map(read))
        }
    }

    #[query]
    fn clGetCommandBufferInfoKHR(buffer: Handle<CommandBuffer>, name: u32) -> Result<Info> {
        buffer.get()?.info(name)
    }

    #[query]
    fn clGetMutableCommandInfoKHR(command: Handle<Dispatch>, name: u32) -> Result<Info> {
        command.get()?.info(name)
    }
);
