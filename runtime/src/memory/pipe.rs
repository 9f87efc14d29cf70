//! Pipes. The kernels' library does all the reading and writing, in memory that [`abi::Pipe`] describes.

use std::sync::Arc;

use davit_ir::abi;
use opencl_sys::*;

use super::{Backing, Form, Memory};
use crate::device::limits::{self, PACKET_BYTES};
use crate::{Context, Error, Info, Result};

const FLAGS: u64 = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;

pub(crate) struct Shape {
    packet_bytes: u32,
    capacity: u32,
}

impl Memory {
    pub fn pipe(
        context: &Arc<Context>,
        properties: &[u64],
        flags: u64,
        packet_bytes: u32,
        capacity: u32,
    ) -> Result<Arc<Self>> {
        ensure!(flags & !FLAGS == 0, CL_INVALID_VALUE, "flags {flags:#x} does not suit a pipe");
        ensure!(properties.is_empty(), CL_INVALID_VALUE, "properties is not null");
        let fits = (1..=PACKET_BYTES).contains(&packet_bytes) && capacity > 0;
        ensure!(fits, CL_INVALID_PIPE_SIZE, "a pipe needs at least one packet, of 1 to {PACKET_BYTES} bytes");
        let states = size_of::<u32>() * capacity as usize;
        let bytes = size_of::<abi::Pipe>() + states + packet_bytes as usize * capacity as usize;
        let is_possible = bytes as u64 <= limits::allocation_bytes();
        ensure!(is_possible, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the pipe needs {bytes} bytes");
        let storage = context.pool.take(bytes, 0)?;
        let head = storage.address() as *mut abi::Pipe;
        // SAFETY: the memory is new and aligned, and has room for both.
        unsafe {
            head.write(abi::Pipe { packet_bytes, capacity, cursors: [0; _] });
            head.add(1).cast::<u8>().write_bytes(0, states);
        }
        let (flags, form) = (if flags == 0 { FLAGS } else { flags }, Form::Pipe(Shape { packet_bytes, capacity }));
        Ok(Self::assemble(context, &[], flags, bytes, Backing::Own(storage), form))
    }

    pub(crate) fn as_pipe(&self) -> Result<&Shape> {
        let Form::Pipe(shape) = &self.form else {
            return Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe"));
        };
        Ok(shape)
    }

    pub fn pipe_info(&self, name: u32) -> Result<Info> {
        let shape = self.as_pipe()?;
        Ok(match name {
            CL_PIPE_PACKET_SIZE => shape.packet_bytes.into(),
            CL_PIPE_MAX_PACKETS => shape.capacity.into(),
            CL_PIPE_PROPERTIES => Info::default(),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
