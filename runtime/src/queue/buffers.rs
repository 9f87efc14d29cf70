//! Commands on buffers. Host memory is given by address, and must stay valid until the command finishes.

use std::sync::Arc;

use opencl_sys::*;

use super::{Command, Enqueued, Order, Queue};
use crate::memory::transfer::{Place, Transfer};
use crate::{Event, Memory, Result};

/// Where a region lies in a buffer or in host memory.
#[derive(Clone, Copy)]
pub struct Rectangle {
    /// In bytes, rows and slices.
    pub origin: [usize; 3],
    /// The row and slice pitches, where 0 means packed.
    pub pitches: [usize; 2],
}

impl Rectangle {
    /// The region's offset, the bytes from there to its end, and the pitches in full.
    fn measure(self, region: [usize; 3]) -> Result<(usize, usize, [usize; 2])> {
        ensure!(!region.contains(&0), CL_INVALID_VALUE, "region {region:?} is empty");
        let [row, slice] = self.pitches;
        let row = if row == 0 { region[0] } else { row };
        ensure!(row >= region[0], CL_INVALID_VALUE, "the row pitch {row} is less than a row's {} bytes", region[0]);
        let least = row.saturating_mul(region[1]);
        let slice = if slice == 0 { least } else { slice };
        ensure!(slice >= least, CL_INVALID_VALUE, "the slice pitch {slice} is less than a slice's {least} bytes");
        let is_whole = slice.is_multiple_of(row);
        ensure!(is_whole, CL_INVALID_VALUE, "the slice pitch {slice} is not a multiple of the row pitch {row}");
        let offset =
            |[x, y, z]: [usize; 3]| x.saturating_add(y.saturating_mul(row)).saturating_add(z.saturating_mul(slice));
        let (start, span) = (offset(self.origin), offset([region[0], region[1] - 1, region[2] - 1]));
        let is_possible = start.saturating_add(span) <= isize::MAX as usize;
        ensure!(is_possible, CL_INVALID_VALUE, "region {region:?} at {:?} is outside any memory", self.origin);
        Ok((start, span, [row, slice]))
    }

    fn in_host(self, host: usize, region: [usize; 3]) -> Result<Place> {
        let (offset, _, pitches) = self.measure(region)?;
        Ok(Place::host(check_pointer(host)?.wrapping_add(offset), pitches))
    }
}

pub(super) fn check_pointer(host: usize) -> Result<usize> {
    ensure!(host != 0, CL_INVALID_VALUE, "ptr is null");
    Ok(host)
}

/// Checks that a pattern tiles the `bytes` from `start`, which comes with its parameter's name.
pub(super) fn check_pattern(pattern: &[u8], (name, start): (&str, usize), bytes: usize) -> Result<()> {
    let size = pattern.len();
    ensure!(size.is_power_of_two() && size <= 128, CL_INVALID_VALUE, "pattern is not 1, 2, 4, ... or 128 bytes");
    let is_whole = (start | bytes).is_multiple_of(size);
    ensure!(is_whole, CL_INVALID_VALUE, "{name} {start} or size {bytes} is not a multiple of pattern_size {size}");
    Ok(())
}

/// Refuses a copy between places that share memory.
pub(super) fn check_overlap(to: (&Memory, &Place), from: (&Memory, &Place), region: [usize; 3]) -> Result<()> {
    let overlaps = to.0.is_related_to(from.0) && to.1.overlaps(from.1, region);
    ensure!(!overlaps, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
    Ok(())
}

impl Queue {
    /// Reads a buffer, once all that this command follows has finished.
    pub fn read(self: &Arc<Self>, buffer: &Arc<Memory>, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let order = Order { is_blocking: true, ..Order::default() };
        // SAFETY: the slice outlives a blocking command.
        unsafe { self.read_buffer(buffer, offset, bytes.len(), bytes.as_mut_ptr() as usize, order) }.map(drop)
    }

    /// Writes a buffer, and waits for that.
    pub fn write(self: &Arc<Self>, buffer: &Arc<Memory>, offset: usize, bytes: &[u8]) -> Result<()> {
        let order = Order { is_blocking: true, ..Order::default() };
        // SAFETY: the slice outlives a blocking command.
        unsafe { self.write_buffer(buffer, offset, bytes.len(), bytes.as_ptr() as usize, order) }.map(drop)
    }

    /// Checks a range of a buffer, and finds it.
    pub(super) fn range(&self, buffer: &Arc<Memory>, offset: usize, bytes: usize) -> Result<Place> {
        self.check_memory(buffer)?;
        buffer.check_buffer()?;
        buffer.check_range(offset, bytes)?;
        Ok(buffer.place(offset, [0; 2]))
    }

    fn rectangle(&self, buffer: &Arc<Memory>, rectangle: Rectangle, region: [usize; 3]) -> Result<Place> {
        self.range(buffer, 0, 0)?;
        let (offset, span, pitches) = rectangle.measure(region)?;
        buffer.check_range(offset, span)?;
        Ok(buffer.place(offset, pitches))
    }

    /// # Safety
    /// The region is valid memory at both places until the command finishes.
    pub(super) unsafe fn copy(
        self: &Arc<Self>,
        command: u32,
        to: Place,
        from: Place,
        region: [usize; 3],
        order: Order,
    ) -> Enqueued {
        // SAFETY: as the caller promises.
        self.submit(command, Some(unsafe { Transfer::copy(to, from, region) }), order)
    }

    /// # Safety
    /// `host` has room for `bytes`, until the command finishes.
    pub unsafe fn read_buffer(
        self: &Arc<Self>,
        buffer: &Arc<Memory>,
        offset: usize,
        bytes: usize,
        host: usize,
        order: Order,
    ) -> Enqueued {
        let (from, to) = (self.range(buffer, offset, bytes)?, Place::host(check_pointer(host)?, [0; 2]));
        buffer.check_host_access(CL_MAP_READ)?;
        // SAFETY: the buffer's side is checked, and the caller vouches for the host's.
        unsafe { self.copy(CL_COMMAND_READ_BUFFER, to, from, [bytes, 1, 1], order) }
    }

    /// # Safety
    /// `host` holds `bytes`, until the command finishes.
    pub unsafe fn write_buffer(
        self: &Arc<Self>,
        buffer: &Arc<Memory>,
        offset: usize,
        bytes: usize,
        host: usize,
        order: Order,
    ) -> Enqueued {
        let (to, from) = (self.range(buffer, offset, bytes)?, Place::host(check_pointer(host)?, [0; 2]));
        buffer.check_host_access(CL_MAP_WRITE)?;
        // SAFETY: the buffer's side is checked, and the caller vouches for the host's.
        unsafe { self.copy(CL_COMMAND_WRITE_BUFFER, to, from, [bytes, 1, 1], order) }
    }

    /// # Safety
    /// `host` has room for the region, until the command finishes.
    pub unsafe fn read_rectangle(
        self: &Arc<Self>,
        (buffer, in_buffer): (&Arc<Memory>, Rectangle),
        (host, in_host): (usize, Rectangle),
        region: [usize; 3],
        order: Order,
    ) -> Enqueued {
        let (from, to) = (self.rectangle(buffer, in_buffer, region)?, in_host.in_host(host, region)?);
        buffer.check_host_access(CL_MAP_READ)?;
        // SAFETY: the buffer's side is checked, and the caller vouches for the host's.
        unsafe { self.copy(CL_COMMAND_READ_BUFFER_RECT, to, from, region, order) }
    }

    /// # Safety
    /// `host` holds the region, until the command finishes.
    pub unsafe fn write_rectangle(
        self: &Arc<Self>,
        (buffer, in_buffer): (&Arc<Memory>, Rectangle),
        (host, in_host): (usize, Rectangle),
        region: [usize; 3],
        order: Order,
    ) -> Enqueued {
        let (to, from) = (self.rectangle(buffer, in_buffer, region)?, in_host.in_host(host, region)?);
        buffer.check_host_access(CL_MAP_WRITE)?;
        // SAFETY: the buffer's side is checked, and the caller vouches for the host's.
        unsafe { self.copy(CL_COMMAND_WRITE_BUFFER_RECT, to, from, region, order) }
    }

    /// Copies between two buffers, each given with an offset.
    pub fn copy_buffer(
        &self,
        (source, source_offset): (&Arc<Memory>, usize),
        (target, target_offset): (&Arc<Memory>, usize),
        bytes: usize,
    ) -> Result<Command> {
        let (from, to) = (self.range(source, source_offset, bytes)?, self.range(target, target_offset, bytes)?);
        check_overlap((target, &to), (source, &from), [bytes, 1, 1])?;
        // SAFETY: both places are checked, and hold their objects.
        Ok(Command::transfer(CL_COMMAND_COPY_BUFFER, unsafe { Transfer::copy(to, from, [bytes, 1, 1]) }))
    }

    pub fn copy_rectangle(
        &self,
        (source, in_source): (&Arc<Memory>, Rectangle),
        (target, in_target): (&Arc<Memory>, Rectangle),
        region: [usize; 3],
    ) -> Result<Command> {
        let (from, to) = (self.rectangle(source, in_source, region)?, self.rectangle(target, in_target, region)?);
        let is_alike = from.pitches == to.pitches;
        ensure!(is_alike || !Arc::ptr_eq(source, target), CL_INVALID_VALUE, "one buffer is given two layouts");
        check_overlap((target, &to), (source, &from), region)?;
        // SAFETY: both places are checked, and hold their objects.
        Ok(Command::transfer(CL_COMMAND_COPY_BUFFER_RECT, unsafe { Transfer::copy(to, from, region) }))
    }

    pub fn fill_buffer(&self, buffer: &Arc<Memory>, pattern: &[u8], offset: usize, bytes: usize) -> Result<Command> {
        let to = self.range(buffer, offset, bytes)?;
        check_pattern(pattern, ("offset", offset), bytes)?;
        // SAFETY: the range is checked, and the place holds its object.
        Ok(Command::transfer(CL_COMMAND_FILL_BUFFER, unsafe { Transfer::fill(to, pattern, [bytes, 1, 1]) }))
    }

    /// Also returns the mapping's address. `access` is a `cl_map_flags`.
    pub fn map_buffer(
        self: &Arc<Self>,
        buffer: &Arc<Memory>,
        access: u64,
        offset: usize,
        bytes: usize,
        order: Order,
    ) -> Result<(usize, Option<Arc<Event>>)> {
        let address = self.range(buffer, offset, bytes)?.address;
        ensure!(bytes > 0, CL_INVALID_VALUE, "size is 0");
        Ok((address, self.map(CL_COMMAND_MAP_BUFFER, buffer, (address, bytes), access, order)?))
    }
}
