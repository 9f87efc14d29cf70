//! Memory objects. The device's memory is the host's, so mapping and migrating never copy.

mod directory;
mod flags;
mod format;
mod image;
mod mappings;
mod owner;
mod pipe;
mod shared;
mod storage;
pub(crate) mod transfer;
mod unified;

use std::sync::{Arc, Mutex};

use opencl_sys::*;

use crate::device::limits;
use crate::object::{self, Destructors, lock};
use crate::{Context, Error, Header, Info, Result, work};
pub(crate) use directory::Directory;
pub use format::image_formats;
pub(crate) use image::Image;
pub use image::ImageShape;
use mappings::Mappings;
pub(crate) use owner::Owner;
use shared::Allocation;
use storage::Storage;
pub(crate) use storage::{BufferPool, note_write};
use transfer::{Place, Transfer};
pub use unified::UnifiedKind;
pub(crate) use unified::{Reach, Users};

#[repr(C)]
pub struct Memory {
    header: Header,
    flags: u64,
    address: usize,
    bytes: usize,
    form: Form,
    properties: Vec<u64>,
    mappings: Mutex<Mappings>,
    destructors: Destructors,
    backing: Backing,
    context: Arc<Context>,
}
object!(Memory, "memory object", CL_INVALID_MEM_OBJECT);

enum Form {
    Buffer,
    Image(Image),
    Pipe(pipe::Shape),
}

enum Backing {
    Own(Storage),
    /// An address, and the allocation of shared virtual memory that it is in.
    Host(usize, Option<Arc<Allocation>>),
    /// A buffer, and an offset in it.
    Parent(Arc<Memory>, usize),
}

impl Memory {
    /// A buffer that anyone may read and write.
    pub fn buffer(context: &Arc<Context>, bytes: usize) -> Result<Arc<Self>> {
        // SAFETY: there is no host pointer.
        unsafe { Self::buffer_with(context, &[], CL_MEM_READ_WRITE, bytes, 0) }
    }

    /// # Safety
    /// `host` is zero or the address of `bytes` bytes, which outlive the buffer if it uses them.
    pub unsafe fn buffer_with(
        context: &Arc<Context>,
        properties: &[u64],
        flags: u64,
        bytes: usize,
        host: usize,
    ) -> Result<Arc<Self>> {
        let [has_address] = object::properties(properties, [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT], CL_INVALID_PROPERTY)?;
        ensure!(has_address <= Some(1), CL_INVALID_PROPERTY, "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT is not true or false");
        flags::check(flags)?;
        check_size(bytes)?;
        flags::check_host_pointer(flags, host)?;
        context.directory.allocation_of(host, bytes, CL_INVALID_BUFFER_SIZE)?;
        let margin = if has_address == Some(1) { directory::MARGIN } else { 0 };
        let backing = Backing::new(context, flags, (bytes, margin), host)?;
        let buffer = Self::assemble(context, properties, flags, bytes, backing, Form::Buffer);
        if buffer.has_device_address() {
            context.directory.add_buffer(&buffer);
        }
        let to = buffer.place(0, [0; 2]);
        // SAFETY: the caller vouches for `host`.
        unsafe { buffer.initialise(to, Place::host(host, [0; 2]), [bytes, 1, 1]) }
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: u64, origin: usize, bytes: usize) -> Result<Arc<Self>> {
        self.check_buffer()?;
        ensure!(self.parent().is_none(), CL_INVALID_MEM_OBJECT, "buffer is itself a sub-buffer");
        let flags = flags::inherit(flags, self.flags)?;
        self.check_range(origin, bytes)?;
        ensure!(bytes > 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0");
        let alignment = limits::BUFFER_ALIGNMENT;
        let is_aligned = origin.is_multiple_of(alignment);
        ensure!(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "origin {origin} is not a multiple of {alignment}");
        Ok(Self::assemble(&self.context, &[], flags, bytes, Backing::Parent(self.clone(), origin), Form::Buffer))
    }

    fn assemble(
        context: &Arc<Context>,
        properties: &[u64],
        flags: u64,
        bytes: usize,
        backing: Backing,
        form: Form,
    ) -> Arc<Self> {
        if !matches!(form, Form::Buffer) {
            note_write(backing.address(), bytes);
        }
        Arc::new(Self {
            header: Header::default(),
            flags: if flags == 0 { CL_MEM_READ_WRITE } else { flags },
            address: backing.address(),
            bytes,
            form,
            properties: properties.into(),
            mappings: Mutex::default(),
            destructors: Destructors::default(),
            backing,
            context: context.clone(),
        })
    }

    /// Copies the host's data in, if the flags ask for that.
    ///
    /// # Safety
    /// If they do, `region` fits both places.
    unsafe fn initialise(self: Arc<Self>, to: Place, from: Place, region: [usize; 3]) -> Result<Arc<Self>> {
        if self.flags & CL_MEM_COPY_HOST_PTR != 0 {
            // SAFETY: as the caller promises.
            work::run(self.context.home(), unsafe { Transfer::copy(to, from, region) })?;
        }
        Ok(self)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn on_destruction(self: &Arc<Self>, callback: impl FnOnce() + Send + 'static) {
        self.destructors.add(self, callback);
    }

    pub(crate) fn address(&self) -> usize {
        self.address
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn flags(&self) -> u64 {
        self.flags
    }

    fn parent(&self) -> Option<&Arc<Self>> {
        if let Backing::Parent(parent, _) = &self.backing { Some(parent) } else { None }
    }

    /// The objects whose memory this one is part of, nearest first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.parent(), |object| object.parent()).map(|object| &**object)
    }

    /// Whether both are in the memory of one object, or of one allocation.
    pub(crate) fn is_related_to(&self, other: &Self) -> bool {
        let [mine, theirs] = [self, other].map(|object| object.ancestors().last().unwrap_or(object));
        match (&mine.backing, &theirs.backing) {
            (Backing::Host(_, Some(mine)), Backing::Host(_, Some(theirs))) => Arc::ptr_eq(mine, theirs),
            _ => std::ptr::eq(mine, theirs),
        }
    }

    fn has_device_address(&self) -> bool {
        self.properties.starts_with(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()])
    }

    fn device_addresses(&self) -> Result<Info> {
        let has_address = self.is_buffer() && self.parent().map_or(self, |parent| parent).has_device_address();
        ensure!(has_address, CL_INVALID_OPERATION, "the object was not made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT");
        Ok(Info::list(self.context.devices().iter().map(|_| self.address)))
    }

    fn uses_shared_memory(&self) -> bool {
        self.is_buffer() && matches!(self.parent().map_or(self, |parent| parent).backing, Backing::Host(_, Some(_)))
    }

    pub(crate) fn place(self: &Arc<Self>, offset: usize, pitches: [usize; 2]) -> Place {
        Place { address: self.address + offset, pitches, owner: Some(Owner::Object(self.clone())) }
    }

    fn is_buffer(&self) -> bool {
        matches!(self.form, Form::Buffer)
    }

    fn as_image_if_any(&self) -> Option<&Image> {
        if let Form::Image(image) = &self.form { Some(image) } else { None }
    }

    pub(crate) fn check_buffer(&self) -> Result<()> {
        ensure!(self.is_buffer(), CL_INVALID_MEM_OBJECT, "the memory object is not a buffer");
        Ok(())
    }

    pub(crate) fn as_image(&self) -> Result<&Image> {
        self.as_image_if_any().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the memory object is not an image"))
    }

    pub(crate) fn check_range(&self, offset: usize, bytes: usize) -> Result<()> {
        let fits = offset.checked_add(bytes).is_some_and(|end| end <= self.bytes);
        ensure!(fits, CL_INVALID_VALUE, "{bytes} bytes at offset {offset} overrun a buffer of {}", self.bytes);
        Ok(())
    }

    /// Checks that the host may do what `cl_map_flags` says.
    pub(crate) fn check_host_access(&self, access: u64) -> Result<()> {
        let forbids = |only| self.flags & (only | CL_MEM_HOST_NO_ACCESS) != 0;
        let (reads, writes) = (access & CL_MAP_READ != 0, access & !CL_MAP_READ != 0);
        ensure!(
            !(reads && forbids(CL_MEM_HOST_WRITE_ONLY)),
            CL_INVALID_OPERATION,
            "the object's flags forbid host reads"
        );
        ensure!(
            !(writes && forbids(CL_MEM_HOST_READ_ONLY)),
            CL_INVALID_OPERATION,
            "the object's flags forbid host writes"
        );
        Ok(())
    }

    pub(crate) fn add_mapping(&self, address: usize) {
        lock(&self.mappings).add(address);
    }

    pub(crate) fn remove_mapping(&self, address: usize) -> Result<()> {
        lock(&self.mappings).remove(address)
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_MEM_TYPE => Info::from(match &self.form {
                Form::Buffer => CL_MEM_OBJECT_BUFFER,
                Form::Image(image) => image.object_type(),
                Form::Pipe(_) => CL_MEM_OBJECT_PIPE,
            }),
            CL_MEM_FLAGS => self.flags.into(),
            CL_MEM_SIZE => self.bytes.into(),
            CL_MEM_HOST_PTR => (if self.flags & CL_MEM_USE_HOST_PTR != 0 { self.address } else { 0 }).into(),
            CL_MEM_MAP_COUNT => (lock(&self.mappings).count() as u32).into(),
            CL_MEM_REFERENCE_COUNT => self.header.references().into(),
            CL_MEM_CONTEXT => self.context().into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => self.parent().into(),
            CL_MEM_OFFSET => self.parent().map_or(0, |parent| self.address - parent.address).into(),
            CL_MEM_USES_SVM_POINTER => self.uses_shared_memory().into(),
            CL_MEM_DEVICE_ADDRESS_EXT => self.device_addresses()?,
            CL_MEM_PROPERTIES => Info::list(self.properties.iter().copied()),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}

fn check_size(bytes: usize) -> Result<()> {
    let most = limits::allocation_bytes();
    ensure!((1..=most).contains(&(bytes as u64)), CL_INVALID_BUFFER_SIZE, "size {bytes} is not from 1 to {most}");
    Ok(())
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.has_device_address() {
            self.context.directory.remove_buffer(self);
        }
        let (destructors, context) = (std::mem::take(&mut self.destructors), self.context.clone());
        let backing = std::mem::replace(&mut self.backing, Backing::Host(0, None));
        // This also bounds the stack that an image of an image of an image needs.
        davit_scheduler::destroy(move || {
            destructors.run();
            match backing {
                Backing::Own(storage) => context.pool.give(storage),
                borrowed => drop(borrowed),
            }
        });
    }
}

impl Backing {
    fn new(context: &Context, flags: u64, (bytes, margin): (usize, usize), host: usize) -> Result<Self> {
        if flags & CL_MEM_USE_HOST_PTR != 0 {
            return Ok(Self::Host(host, context.directory.allocation_at(host)));
        }
        Ok(Self::Own(context.pool.take(bytes, margin)?.watched(flags & CL_MEM_COPY_HOST_PTR == 0)))
    }

    fn address(&self) -> usize {
        match self {
            Self::Own(storage) => storage.address(),
            Self::Host(address, _) => *address,
            Self::Parent(parent, offset) => parent.address + offset,
        }
    }
}
