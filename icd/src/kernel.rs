//! Kernels, and the commands that run them.

use crate::prelude::*;

/// Reads the handle that is a kernel argument's value.
///
/// # Safety
/// `value` is null or has `size` bytes.
unsafe fn read_handle<T>(kernel: &Kernel, index: usize, size: usize, value: In<u8>) -> Result<Option<Handle<T>>> {
    let is_handle = size == size_of::<Handle<T>>();
    ensure!(is_handle, CL_INVALID_ARG_SIZE, "{} takes a handle, not {size} bytes", kernel.describe(index));
    // SAFETY: it has a handle's size.
    Ok(unsafe { value.cast() }.get())
}

/// # Safety
/// `value` is null or has `size` bytes.
pub unsafe fn set_argument(kernel: &Kernel, index: usize, size: usize, value: In<u8>) -> Result<()> {
    let refuse = |code, why| error!(code, "arg_value for {} {why}", kernel.describe(index));
    // SAFETY: as the caller promises.
    unsafe {
        match kernel.expects(index)? {
            Expected::Local if value.is_null() => kernel.set_local(index, size),
            Expected::Local => Err(refuse(CL_INVALID_ARG_VALUE, "must be null")),
            Expected::Bytes(_) if value.is_null() => Err(refuse(CL_INVALID_ARG_VALUE, "is null")),
            Expected::Bytes(_) => kernel.set_bytes(index, value.slice(size)),
            Expected::Sampler => {
                let handle = read_handle(kernel, index, size, value)?;
                kernel.set_sampler(index, &*handle.ok_or_else(|| refuse(CL_INVALID_SAMPLER, "is null"))?.get()?)
            }
            Expected::Queue => {
                let queue = read_handle::<Queue>(kernel, index, size, value)?.and_then(|handle| handle.get().ok());
                kernel.set_queue(index, &*queue.ok_or_else(|| refuse(CL_INVALID_DEVICE_QUEUE, "is not a queue"))?)
            }
            Expected::Memory => {
                let handle = read_handle(kernel, index, size, value)?.filter(|handle| !handle.is_null());
                let memory = handle.map(Handle::get).transpose();
                kernel.set_memory(index, memory.map_err(|error| refuse(error.code(), "is not valid"))?.as_deref())
            }
        }
    }
}

/// # Safety
/// `sizes` is null or has an element for each dimension.
pub unsafe fn read_sizes(sizes: In<u64>, dimensions: u32, unused: u64) -> Option<[u64; 3]> {
    // SAFETY: as the caller promises.
    let given = unsafe { sizes.slice(dimensions as usize) };
    (!sizes.is_null()).then(|| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(unused)))
}

/// A range with no local size.
///
/// # Safety
/// As for [`read_sizes`].
pub unsafe fn read_range(dimensions: u32, offset: In<u64>, global: In<u64>) -> Result<NdRange> {
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "work_dim {dimensions} is not 1, 2 or 3");
    // SAFETY: as the caller promises.
    let (offset, global) = unsafe { (read_sizes(offset, dimensions, 0), read_sizes(global, dimensions, 1)) };
    Ok(NdRange { dimensions, offset: offset.unwrap_or_default(), global: global.unwrap_or_default(), local: None })
}

reference_counting!(Kernel, clRetainKernel, clReleaseKernel);

entry_points!(
    #[constructor]
    fn clCreateKernel(program: Handle<Program>, name: Text) -> Result<Arc<Kernel>> {
        Kernel::new(&*program.get()?, &name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "kernel_name is null"))?)
    }

    #[call]
    fn clCreateKernelsInProgram(
        program: Handle<Program>,
        room: u32,
        kernels: Out<Handle<Kernel>>,
        total: Out<u32>,
    ) -> Result<()> {
        let program = program.get()?;
        // A kernel whose signature differs between devices is left out.
        let all: Vec<_> = program.kernel_names()?.iter().flat_map(|name| Kernel::new(&program, name)).collect();
        // SAFETY: the API's contract.
        unsafe { kernels.enumerate_all(room, total, all.into_iter().map(Handle::new)) }
    }

    #[constructor]
    fn clCloneKernel(kernel: Handle<Kernel>) -> Result<Arc<Kernel>> {
        Ok(kernel.get()?.duplicate())
    }

    #[call]
    fn clSetKernelArg(kernel: Handle<Kernel>, index: u32, size: usize, value: In<u8>) -> Result<()> {
        // SAFETY: the API's contract.
        unsafe { set_argument(&*kernel.get()?, index as usize, size, value) }
    }

    #[query]
    fn clGetKernelInfo(kernel: Handle<Kernel>, name: u32) -> Result<Info> {
        kernel.get()?.info(name)
    }

    #[query]
    fn clGetKernelArgInfo(kernel: Handle<Kernel>, index: u32, name: u32) -> Result<Info> {
        kernel.get()?.argument_info(index as usize, name)
    }

    #[query]
    fn clGetKernelWorkGroupInfo(kernel: Handle<Kernel>, device: Handle<Device>, name: u32) -> Result<Info> {
        kernel.get()?.work_group_info(device.optional()?.as_deref(), name)
    }

    #[call]
    fn clGetKernelSubGroupInfo(
        kernel: Handle<Kernel>,
        device: Handle<Device>,
        name: u32,
        input_size: usize,
        input: In<[u8; 8]>,
        room: usize,
        value: Out<u8>,
        size: Out<usize>,
    ) -> Result<()> {
        let count = Some(input_size / size_of::<u64>()).filter(|_| input_size.is_multiple_of(size_of::<u64>()));
        // SAFETY: the API's contract. It is a `void *`, so it is read as bytes. No query reads more than three numbers.
        let input = count.filter(|&count| count <= 3).map(|count| unsafe { input.slice(count) });
        let input: Option<Vec<_>> = input.map(|numbers| numbers.iter().copied().map(u64::from_ne_bytes).collect());
        let info = kernel.get()?.sub_group_info(device.optional()?.as_deref(), name, input.as_deref(), room)?;
        // SAFETY: the API's contract.
        unsafe { crate::entry::answer(info.bytes(), room, value, size) }
    }

    #[command]
    fn clEnqueueNDRangeKernel(
        queue: &Arc<Queue>,
        order: Order,
        kernel: Handle<Kernel>,
        dimensions: u32,
        offset: In<u64>,
        global: In<u64>,
        local: In<u64>,
    ) -> Enqueued {
        let kernel = kernel.get()?;
        // SAFETY: the API's contract, which also holds the kernel to its memory.
        unsafe {
            let range = read_range(dimensions, offset, global)?;
            queue.enqueue(queue.launch(&kernel, &NdRange { local: read_sizes(local, dimensions, 1), ..range })?, order)
        }
    }

    #[call]
    fn clGetKernelSuggestedLocalWorkSize(
        queue: Handle<Queue>,
        kernel: Handle<Kernel>,
        dimensions: u32,
        offset: In<u64>,
        global: In<u64>,
        local: Out<u64>,
    ) -> Result<()> {
        let (queue, kernel) = (queue.get()?, kernel.get()?);
        // SAFETY: the API's contract.
        let range = unsafe { read_range(dimensions, offset, global) }?;
        ensure!(!local.is_null(), CL_INVALID_VALUE, "suggested_local_work_size is null");
        crate::allocator::check_memory()?;
        let size = queue.suggest_local_size(&kernel, &range)?;
        // SAFETY: the API's contract.
        unsafe { local.fill(size.into_iter().take(dimensions as usize)) };
        Ok(())
    }

    #[command]
    fn clEnqueueTask(queue: &Arc<Queue>, order: Order, kernel: Handle<Kernel>) -> Enqueued {
        // SAFETY: the API's contract holds the kernel to its memory.
        unsafe { queue.enqueue(queue.launch_task(&*kernel.get()?)?, order) }
    }

    #[command]
    fn clEnqueueNativeKernel(
        queue: &Arc<Queue>,
        order: Order,
        function: Option<extern "C" fn(*mut c_void)>,
        arguments: In<u8>,
        size: usize,
        count: u32,
        buffers: In<Handle<Memory>>,
        places: In<usize>,
    ) -> Enqueued {
        let function = crate::pointer::required(function)?;
        ensure!(arguments.is_null() == (size == 0), CL_INVALID_VALUE, "only one of args and cb_args is given");
        // SAFETY: the API's contract.
        let (arguments, places) = unsafe { (arguments.slice(size), places.list(count, "args_mem_loc")?) };
        let offsets: Vec<_> = places.iter().map(|place| place.wrapping_sub(arguments.as_ptr().addr())).collect();
        let are_inside = offsets.iter().all(|offset| offset.saturating_add(size_of::<usize>()) <= size);
        ensure!(are_inside, CL_INVALID_VALUE, "args_mem_loc points outside args");
        // SAFETY: the API's contract.
        let buffers = unsafe { buffers.objects(count, "mem_list") }?;
        let copy = arguments.to_vec();
        queue.launch_native(&buffers, move |addresses| call_native(function, copy, &offsets, addresses), order)
    }
);

/// Calls a native kernel on its arguments, with each buffer's address put at its offset.
fn call_native(function: extern "C" fn(*mut c_void), mut arguments: Vec<u8>, offsets: &[usize], addresses: &[usize]) {
    #[repr(align(128))]
    struct Aligned(#[expect(dead_code, reason = "the function reads it")] [u8; 128]);

    for (&offset, address) in offsets.iter().zip(addresses) {
        arguments[offset..][..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
    }
    arguments.resize(arguments.len().next_multiple_of(size_of::<Aligned>()), 0);
    let mut aligned: Vec<_> = arguments.as_chunks().0.iter().copied().map(Aligned).collect();
    function(if aligned.is_empty() { std::ptr::null_mut() } else { aligned.as_mut_ptr().cast() });
}
