//! Images.

use crate::buffer::Triple;
use crate::entry::blocking_if;
use crate::prelude::*;

/// A `cl_image_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Description {
    object_type: u32,
    extent: [usize; 4],
    pitches: [usize; 2],
    mip_levels: u32,
    samples: u32,
    buffer: Handle<Memory>,
}

fn read_format(format: In<cl_image_format>) -> Result<cl_image_format> {
    format.get().ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is null"))
}

/// # Safety
/// As for [`Memory::image`].
unsafe fn create(
    context: Handle<Context>,
    properties: &[u64],
    flags: u64,
    format: In<cl_image_format>,
    description: In<Description>,
    host: usize,
) -> Result<Arc<Memory>> {
    let (context, format) = (context.get()?, read_format(format)?);
    let refuse = |why| error!(CL_INVALID_IMAGE_DESCRIPTOR, "image_desc {why}");
    let Description { object_type, extent: [width, height, depth, layers], pitches, mip_levels, samples, buffer } =
        description.get().ok_or_else(|| refuse("is null"))?;
    if mip_levels != 0 || samples != 0 {
        return Err(refuse("asks for mip levels or samples"));
    }
    let buffer = buffer.optional().map_err(|_| refuse("has a mem_object that is not valid"))?;
    let shape = ImageShape { object_type, width, height, depth, layers, pitches, buffer: buffer.as_ref() };
    // SAFETY: as the caller promises.
    unsafe { Memory::image(&context, properties, flags, format, &shape, host) }
}

/// OpenCL 1.0's constructors, for which a bad pitch is a bad size.
///
/// # Safety
/// As for [`Memory::image`].
unsafe fn create_old(
    context: Handle<Context>,
    flags: u64,
    format: In<cl_image_format>,
    shape: ImageShape,
    host: usize,
) -> Result<Arc<Memory>> {
    // SAFETY: as the caller promises.
    unsafe { Memory::image(&*context.get()?, &[], flags, read_format(format)?, &shape, host) }.map_err(|error| {
        if error.code() == CL_INVALID_IMAGE_DESCRIPTOR { error!(CL_INVALID_IMAGE_SIZE, "{error}") } else { error }
    })
}

entry_points!(
    #[constructor]
    fn clCreateImage(
        context: Handle<Context>,
        flags: u64,
        format: In<cl_image_format>,
        description: In<Description>,
        host: usize,
    ) -> Result<Arc<Memory>> {
        // SAFETY: the API's contract.
        unsafe { create(context, &[], flags, format, description, host) }
    }

    #[constructor]
    fn clCreateImageWithProperties(
        context: Handle<Context>,
        properties: Properties,
        flags: u64,
        format: In<cl_image_format>,
        description: In<Description>,
        host: usize,
    ) -> Result<Arc<Memory>> {
        // SAFETY: the API's contract.
        unsafe { create(context, properties.list(), flags, format, description, host) }
    }

    #[constructor]
    fn clCreateImage2D(
        context: Handle<Context>,
        flags: u64,
        format: In<cl_image_format>,
        width: usize,
        height: usize,
        row_pitch: usize,
        host: usize,
    ) -> Result<Arc<Memory>> {
        let (object_type, pitches) = (CL_MEM_OBJECT_IMAGE2D, [row_pitch, 0]);
        let shape = ImageShape { object_type, width, height, pitches, ..ImageShape::default() };
        // SAFETY: the API's contract.
        unsafe { create_old(context, flags, format, shape, host) }
    }

    #[constructor]
    fn clCreateImage3D(
        context: Handle<Context>,
        flags: u64,
        format: In<cl_image_format>,
        width: usize,
        height: usize,
        depth: usize,
        row_pitch: usize,
        slice_pitch: usize,
        host: usize,
    ) -> Result<Arc<Memory>> {
        let _ = context.get()?;
        ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "image_depth {depth} is not more than 1");
        let (object_type, pitches) = (CL_MEM_OBJECT_IMAGE3D, [row_pitch, slice_pitch]);
        let shape = ImageShape { object_type, width, height, depth, pitches, ..ImageShape::default() };
        // SAFETY: the API's contract.
        unsafe { create_old(context, flags, format, shape, host) }
    }

    #[call]
    fn clGetSupportedImageFormats(
        context: Handle<Context>,
        flags: u64,
        object_type: u32,
        room: u32,
        formats: Out<cl_image_format>,
        total: Out<u32>,
    ) -> Result<()> {
        let _ = context.get()?;
        // SAFETY: the API's contract.
        unsafe { formats.enumerate(room, total, image_formats(flags, object_type)?.into_iter()) }
    }

    #[query]
    fn clGetImageInfo(image: Handle<Memory>, name: u32) -> Result<Info> {
        image.get()?.image_info(name)
    }

    #[mapping]
    fn clEnqueueMapImage(
        queue: &Arc<Queue>,
        order: Order,
        image: Handle<Memory>,
        blocking: u32,
        access: u64,
        origin: Triple,
        region: Triple,
        row_pitch: Out<usize>,
        slice_pitch: Out<usize>,
    ) -> Result<(usize, Option<Arc<Event>>)> {
        let corner = (&*image.get()?, origin.required("origin")?);
        ensure!(!row_pitch.is_null(), CL_INVALID_VALUE, "image_row_pitch is null");
        ensure!(!slice_pitch.is_null() || !corner.0.has_slices(), CL_INVALID_VALUE, "image_slice_pitch is null");
        let mapping = queue.map_image(corner, access, region.required("region")?, blocking_if(blocking, order))?;
        row_pitch.set(mapping.pitches[0]);
        slice_pitch.set(mapping.pitches[1]);
        Ok((mapping.address, mapping.event))
    }
);

recordable!(
    fn clEnqueueCopyImage / clCommandCopyImageKHR(
        queue,
        source: Handle<Memory>,
        target: Handle<Memory>,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
    ) {
        let source = (&*source.get()?, source_origin.required("src_origin")?);
        let target = (&*target.get()?, target_origin.required("dst_origin")?);
        queue.copy_image(source, target, region.required("region")?)
    }

    fn clEnqueueCopyImageToBuffer / clCommandCopyImageToBufferKHR(
        queue,
        image: Handle<Memory>,
        buffer: Handle<Memory>,
        origin: Triple,
        region: Triple,
        offset: usize,
    ) {
        let source = (&*image.get()?, origin.required("src_origin")?);
        queue.copy_image_to_buffer(source, (&*buffer.get()?, offset), region.required("region")?)
    }

    fn clEnqueueCopyBufferToImage / clCommandCopyBufferToImageKHR(
        queue,
        buffer: Handle<Memory>,
        image: Handle<Memory>,
        offset: usize,
        origin: Triple,
        region: Triple,
    ) {
        let target = (&*image.get()?, origin.required("dst_origin")?);
        queue.copy_buffer_to_image((&*buffer.get()?, offset), target, region.required("region")?)
    }

    fn clEnqueueFillImage / clCommandFillImageKHR(
        queue,
        image: Handle<Memory>,
        colour: In<[u8; 4]>,
        origin: Triple,
        region: Triple,
    ) {
        let target = (&*image.get()?, origin.required("origin")?);
        ensure!(!colour.is_null(), CL_INVALID_VALUE, "fill_color is null");
        // SAFETY: the API's contract.
        let colour = unsafe { colour.slice(target.0.colour_components()) };
        queue.fill_image(target, colour, region.required("region")?)
    }
);

/// Defines the command that moves data between an image and the host in one direction.
macro_rules! transfer {
    ($name:ident => $method:ident) => {
        entry_points!(
            #[command]
            fn $name(
                queue: &Arc<Queue>,
                order: Order,
                image: Handle<Memory>,
                blocking: u32,
                origin: Triple,
                region: Triple,
                row_pitch: usize,
                slice_pitch: usize,
                host: usize,
            ) -> Enqueued {
                let corner = (&*image.get()?, origin.required("origin")?);
                let (region, order) = (region.required("region")?, blocking_if(blocking, order));
                // SAFETY: the API's contract.
                unsafe { queue.$method(corner, (host, [row_pitch, slice_pitch]), region, order) }
            }
        );
    };
}

transfer!(clEnqueueReadImage => read_image);
transfer!(clEnqueueWriteImage => write_image);
