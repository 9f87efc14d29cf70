//! Commands on images. Each image comes with the origin of a region, in pixels.

use std::sync::Arc;

use opencl_sys::*;

use super::buffers::{check_overlap, check_pointer};
use super::{Command, Enqueued, Order, Queue};
use crate::memory::Image;
use crate::memory::transfer::{Place, Transfer};
use crate::{Event, Memory, Result};

type Corner<'a> = (&'a Arc<Memory>, [usize; 3]);

pub struct ImageMapping {
    pub address: usize,
    /// The row and slice pitches. The second is 0 if the image has no slices or layers.
    pub pitches: [usize; 2],
    pub event: Option<Arc<Event>>,
}

impl Queue {
    /// Checks a region of an image, and finds it.
    fn region<'a>(&self, (memory, origin): Corner<'a>, region: [usize; 3]) -> Result<(&'a Image, Place)> {
        self.check_memory(memory)?;
        Ok((memory.as_image()?, memory.image_place(origin, region)?))
    }

    /// Finds the packed copy of a region, whose first extent is in bytes, in a buffer.
    fn packed(&self, (buffer, offset): (&Arc<Memory>, usize), region: [usize; 3]) -> Result<Place> {
        let mut place = self.range(buffer, offset, region.iter().product())?;
        place.pitches = [region[0], region[0] * region[1]];
        Ok(place)
    }

    /// # Safety
    /// `host` has room for the region at the given row and slice pitches, until the command finishes.
    pub unsafe fn read_image(
        self: &Arc<Self>,
        source: Corner,
        (host, pitches): (usize, [usize; 2]),
        region: [usize; 3],
        order: Order,
    ) -> Enqueued {
        let (image, from) = self.region(source, region)?;
        let to = image.host_place(check_pointer(host)?, region, pitches)?;
        source.0.check_host_access(CL_MAP_READ)?;
        // SAFETY: the image's side is checked, and the caller vouches for the host's.
        unsafe { self.copy(CL_COMMAND_READ_IMAGE, to, from, image.in_bytes(region), order) }
    }

    /// # Safety
    /// `host` holds the region at the given row and slice pitches, until the command finishes.
    pub unsafe fn write_image(
        self: &Arc<Self>,
        target: Corner,
        (host, pitches): (usize, [usize; 2]),
        region: [usize; 3],
        order: Order,
    ) -> Enqueued {
        let (image, to) = self.region(target, region)?;
        let from = image.host_place(check_pointer(host)?, region, pitches)?;
        target.0.check_host_access(CL_MAP_WRITE)?;
        // SAFETY: the image's side is checked, and the caller vouches for the host's.
        unsafe { self.copy(CL_COMMAND_WRITE_IMAGE, to, from, image.in_bytes(region), order) }
    }

    pub fn copy_image(&self, source: Corner, target: Corner, region: [usize; 3]) -> Result<Command> {
        let format = |corner: Corner| corner.0.as_image().map(|image| (image.format.order, image.format.channel_type));
        ensure!(format(source)? == format(target)?, CL_IMAGE_FORMAT_MISMATCH, "the two images differ in format");
        let ((image, from), (_, to)) = (self.region(source, region)?, self.region(target, region)?);
        check_overlap((target.0, &to), (source.0, &from), image.in_bytes(region))?;
        // SAFETY: both places are checked, and hold their objects.
        Ok(Command::transfer(CL_COMMAND_COPY_IMAGE, unsafe { Transfer::copy(to, from, image.in_bytes(region)) }))
    }

    pub fn copy_image_to_buffer(
        &self,
        source: Corner,
        target: (&Arc<Memory>, usize),
        region: [usize; 3],
    ) -> Result<Command> {
        check_distinct(source.0, target.0)?;
        let (image, from) = self.region(source, region)?;
        let region = image.in_bytes(region);
        // SAFETY: both places are checked, and hold their objects.
        Ok(Command::transfer(CL_COMMAND_COPY_IMAGE_TO_BUFFER, unsafe {
            Transfer::copy(self.packed(target, region)?, from, region)
        }))
    }

    pub fn copy_buffer_to_image(
        &self,
        source: (&Arc<Memory>, usize),
        target: Corner,
        region: [usize; 3],
    ) -> Result<Command> {
        check_distinct(target.0, source.0)?;
        let (image, to) = self.region(target, region)?;
        let region = image.in_bytes(region);
        // SAFETY: both places are checked, and hold their objects.
        Ok(Command::transfer(CL_COMMAND_COPY_BUFFER_TO_IMAGE, unsafe {
            Transfer::copy(to, self.packed(source, region)?, region)
        }))
    }

    /// `colour` is the bytes of [`Memory::colour_components`] floats, or integers if that is what the channels hold.
    pub fn fill_image(&self, target: Corner, colour: &[[u8; 4]], region: [usize; 3]) -> Result<Command> {
        let (image, to) = self.region(target, region)?;
        // SAFETY: the region is checked, and the place holds its object.
        let fill = unsafe { Transfer::fill(to, &image.format.pixel(colour), image.in_bytes(region)) };
        Ok(Command::transfer(CL_COMMAND_FILL_IMAGE, fill))
    }

    /// `access` is a `cl_map_flags`.
    pub fn map_image(
        self: &Arc<Self>,
        at: Corner,
        access: u64,
        region: [usize; 3],
        order: Order,
    ) -> Result<ImageMapping> {
        let (image, Place { address, .. }) = self.region(at, region)?;
        let event = self.map(CL_COMMAND_MAP_IMAGE, at.0, (address, 0), access, order)?;
        Ok(ImageMapping { address, pitches: image.reported_pitches(), event })
    }
}

fn check_distinct(image: &Memory, buffer: &Memory) -> Result<()> {
    let is_view = image.ancestors().any(|ancestor| std::ptr::eq(ancestor, buffer));
    ensure!(!is_view, CL_INVALID_MEM_OBJECT, "the image was made from the buffer");
    Ok(())
}
