//! Buffers, and what all memory objects have in common.

use crate::entry::blocking_if;
use crate::pointer::required;
use crate::prelude::*;

pub type Triple = In<[usize; 3]>;

fn rectangle(origin: Triple, row_pitch: usize, slice_pitch: usize) -> Result<Rectangle> {
    Ok(Rectangle { origin: origin.required("an origin")?, pitches: [row_pitch, slice_pitch] })
}

reference_counting!(Memory, clRetainMemObject, clReleaseMemObject);

entry_points!(
    #[constructor]
    fn clCreateBuffer(context: Handle<Context>, flags: u64, size: usize, host: usize) -> Result<Arc<Memory>> {
        // SAFETY: the API's contract.
        unsafe { Memory::buffer_with(&*context.get()?, &[], flags, size, host) }
    }

    #[constructor]
    fn clCreateBufferWithProperties(
        context: Handle<Context>,
        properties: Properties,
        flags: u64,
        size: usize,
        host: usize,
    ) -> Result<Arc<Memory>> {
        // SAFETY: the API's contract.
        unsafe { Memory::buffer_with(&*context.get()?, properties.list(), flags, size, host) }
    }

    #[constructor]
    fn clCreateSubBuffer(
        buffer: Handle<Memory>,
        flags: u64,
        kind: u32,
        region: In<cl_buffer_region>,
    ) -> Result<Arc<Memory>> {
        let buffer = buffer.get()?;
        ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "buffer_create_type {kind:#x} is not valid");
        let region = region.required("buffer_create_info")?;
        buffer.sub_buffer(flags, region.origin, region.size)
    }

    #[constructor]
    fn clCreatePipe(
        context: Handle<Context>,
        flags: u64,
        packet_size: u32,
        packets: u32,
        properties: Properties,
    ) -> Result<Arc<Memory>> {
        Memory::pipe(&*context.get()?, properties.list(), flags, packet_size, packets)
    }

    #[query]
    fn clGetPipeInfo(pipe: Handle<Memory>, name: u32) -> Result<Info> {
        pipe.get()?.pipe_info(name)
    }

    #[query]
    fn clGetMemObjectInfo(memory: Handle<Memory>, name: u32) -> Result<Info> {
        memory.get()?.info(name)
    }

    #[call]
    fn clSetMemObjectDestructorCallback(
        memory: Handle<Memory>,
        callback: Option<extern "C" fn(Handle<Memory>, UserData)>,
        data: UserData,
    ) -> Result<()> {
        let (object, callback) = (memory.get()?, required(callback)?);
        object.on_destruction(move || callback(memory, data));
        Ok(())
    }

    #[mapping]
    fn clEnqueueMapBuffer(
        queue: &Arc<Queue>,
        order: Order,
        buffer: Handle<Memory>,
        blocking: u32,
        access: u64,
        offset: usize,
        size: usize,
    ) -> Result<(usize, Option<Arc<Event>>)> {
        queue.map_buffer(&*buffer.get()?, access, offset, size, blocking_if(blocking, order))
    }

    #[command]
    fn clEnqueueUnmapMemObject(queue: &Arc<Queue>, order: Order, memory: Handle<Memory>, address: usize) -> Enqueued {
        queue.unmap(&*memory.get()?, address, order)
    }

    #[command]
    fn clEnqueueMigrateMemObjects(
        queue: &Arc<Queue>,
        order: Order,
        count: u32,
        objects: In<Handle<Memory>>,
        flags: u64,
    ) -> Enqueued {
        // SAFETY: the API's contract.
        queue.migrate(&unsafe { objects.objects(count, "mem_objects") }?, flags, order)
    }
);

recordable!(
    fn clEnqueueCopyBuffer / clCommandCopyBufferKHR(
        queue,
        source: Handle<Memory>,
        target: Handle<Memory>,
        source_offset: usize,
        target_offset: usize,
        size: usize,
    ) {
        queue.copy_buffer((&*source.get()?, source_offset), (&*target.get()?, target_offset), size)
    }

    fn clEnqueueCopyBufferRect / clCommandCopyBufferRectKHR(
        queue,
        source: Handle<Memory>,
        target: Handle<Memory>,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
        source_row: usize,
        source_slice: usize,
        target_row: usize,
        target_slice: usize,
    ) {
        let source = (&*source.get()?, rectangle(source_origin, source_row, source_slice)?);
        let target = (&*target.get()?, rectangle(target_origin, target_row, target_slice)?);
        queue.copy_rectangle(source, target, region.required("region")?)
    }

    fn clEnqueueFillBuffer / clCommandFillBufferKHR(
        queue,
        buffer: Handle<Memory>,
        pattern: In<u8>,
        pattern_size: usize,
        offset: usize,
        size: usize,
    ) {
        // SAFETY: the API's contract.
        queue.fill_buffer(&*buffer.get()?, unsafe { pattern.slice(pattern_size) }, offset, size)
    }
);

/// Defines the two commands that move data between a buffer and the host in one direction.
macro_rules! transfers {
    ($linear:ident => $range:ident, $rectangular:ident => $rectangle:ident) => {
        entry_points!(
            #[command]
            fn $linear(
                queue: &Arc<Queue>,
                order: Order,
                buffer: Handle<Memory>,
                blocking: u32,
                offset: usize,
                size: usize,
                host: usize,
            ) -> Enqueued {
                // SAFETY: the API's contract.
                unsafe { queue.$range(&*buffer.get()?, offset, size, host, blocking_if(blocking, order)) }
            }

            #[command]
            fn $rectangular(
                queue: &Arc<Queue>,
                order: Order,
                buffer: Handle<Memory>,
                blocking: u32,
                buffer_origin: Triple,
                host_origin: Triple,
                region: Triple,
                buffer_row: usize,
                buffer_slice: usize,
                host_row: usize,
                host_slice: usize,
                host: usize,
            ) -> Enqueued {
                let buffer = (&*buffer.get()?, rectangle(buffer_origin, buffer_row, buffer_slice)?);
                let host = (host, rectangle(host_origin, host_row, host_slice)?);
                // SAFETY: the API's contract.
                unsafe { queue.$rectangle(buffer, host, region.required("region")?, blocking_if(blocking, order)) }
            }
        );
    };
}

transfers!(clEnqueueReadBuffer => read_buffer, clEnqueueReadBufferRect => read_rectangle);
transfers!(clEnqueueWriteBuffer => write_buffer, clEnqueueWriteBufferRect => write_rectangle);
