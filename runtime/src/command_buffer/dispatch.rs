//! The launches in a command buffer, which `cl_khr_command_buffer_mutable_dispatch` lets the application change.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use davit_execute::NdRange;
use opencl_sys::*;

use super::playback::Step;
use super::{CommandBuffer, Placement, check_asserts};
use crate::object::{self, lock};
use crate::{Error, Header, Info, Kernel, Result};

pub(crate) const MUTABLE_FIELDS: u64 = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// It lasts as long as its buffer.
#[repr(C)]
pub struct Dispatch {
    header: Header,
    buffer: Weak<CommandBuffer>,
    index: usize,
    /// The application's own kernel object.
    kernel: Arc<Kernel>,
    dimensions: u32,
    properties: Vec<u64>,
    fields: u64,
}
object!(Dispatch, "mutable command", CL_INVALID_MUTABLE_COMMAND_KHR);

type Setter<'a> = Box<dyn Fn(&Kernel) -> Result<()> + 'a>;

pub struct Change<'a> {
    pub dispatch: Arc<Dispatch>,
    pub offset: Option<[u64; 3]>,
    pub global: Option<[u64; 3]>,
    pub local: Option<[u64; 3]>,
    /// Which of the arguments and the execution information `set` changes, as `cl_mutable_dispatch_fields_khr`.
    pub fields: u64,
    pub set: Setter<'a>,
}

fn is_uniform(range: &NdRange) -> bool {
    range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].checked_rem(local[axis]).unwrap_or(0) == 0))
}

impl CommandBuffer {
    /// Records a launch with the arguments that the kernel has now. Also gives its synchronisation point.
    ///
    /// # Safety
    /// As for [`crate::Queue::launch`], whenever the buffer runs.
    pub unsafe fn record_launch(
        self: &Arc<Self>,
        placement: Placement,
        kernel: &Arc<Kernel>,
        range: NdRange,
    ) -> Result<(u32, Arc<Dispatch>)> {
        let names = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR];
        let [fields, asserts] = object::properties(placement.properties, names, CL_INVALID_VALUE)?;
        let (fields, asserts) = (fields.unwrap_or(MUTABLE_FIELDS), check_asserts(asserts)? | self.asserts);
        ensure!(fields & !MUTABLE_FIELDS == 0, CL_INVALID_OPERATION, "the device cannot update the fields {fields:#x}");
        ensure!(asserts == 0 || range.local.is_some(), CL_INVALID_VALUE, "the assertion needs a local_work_size");
        self.context().check_same(kernel.context(), "the kernel")?;
        drop(self.open(placement.after)?);
        let may_wait = self.is_mutable && fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        // SAFETY: the caller makes the same promise.
        let step = unsafe { Step::launch(&self.queue, kernel.duplicate(), range, may_wait) }?;
        let mut state = self.open(&[])?;
        let dispatch = Arc::new(Dispatch {
            header: Header::default(),
            buffer: Arc::downgrade(self),
            index: state.steps.len(),
            kernel: kernel.clone(),
            dimensions: range.dimensions,
            properties: placement.properties.into(),
            fields,
        });
        state.dispatches.push(dispatch.clone());
        Ok((state.steps.push(step), dispatch))
    }

    /// Makes all the changes or none. A run that has been enqueued is not affected.
    ///
    /// # Safety
    /// As for [`Self::record_launch`].
    pub unsafe fn update<'a>(&self, changes: impl Iterator<Item = Result<Change<'a>>>) -> Result<()> {
        let is_allowed = self.is_mutable && lock(&self.state).is_finalised;
        ensure!(is_allowed, CL_INVALID_OPERATION, "the command buffer is not mutable, or is not finalised");
        let mut staged = BTreeMap::new();
        for change in changes {
            let Change { dispatch, offset, global, local, fields, set } = change?;
            let is_ours = std::ptr::eq(dispatch.buffer.as_ptr(), self);
            ensure!(is_ours, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is from another command buffer");
            let sizes = [
                (offset, CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
                (global, CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
                (local, CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            ];
            let fixed =
                sizes.iter().fold(fields, |all, (given, field)| all | given.map_or(0, |_| *field)) & !dispatch.fields;
            ensure!(fixed == 0, CL_INVALID_OPERATION, "the fields {fixed:#x} were not recorded as updatable");
            let (kernel, range) = staged.entry(dispatch.index).or_insert_with(|| {
                let (kernel, range) = dispatch.launch(self);
                (kernel.duplicate(), range)
            });
            set(kernel)?;
            let (offset, global) = (offset.unwrap_or(range.offset), global.unwrap_or(range.global));
            let changed = NdRange { offset, global, local: local.or(range.local), ..*range };
            let is_alike = is_uniform(range) == is_uniform(&changed);
            ensure!(is_alike, CL_INVALID_OPERATION, "the new sizes change whether the work-groups are uniform");
            *range = changed;
        }
        // SAFETY: the caller makes the same promise.
        let plan = |(index, (kernel, range))| Ok((index, unsafe { Step::launch(&self.queue, kernel, range, true) }?));
        let steps = staged.into_iter().map(plan).collect::<Result<Vec<_>>>()?;
        let mut state = lock(&self.state);
        let displaced: Vec<_> = steps.into_iter().map(|(index, step)| state.steps.replace(index, step)).collect();
        drop((state, displaced));
        Ok(())
    }
}

impl Dispatch {
    pub fn dimensions(&self) -> u32 {
        self.dimensions
    }

    fn launch(&self, buffer: &CommandBuffer) -> (Arc<Kernel>, NdRange) {
        lock(&buffer.state).steps.get(self.index).launch.clone().expect("the step is a launch")
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        let buffer = self.buffer.upgrade();
        let buffer = buffer.ok_or_else(|| error!(CL_INVALID_MUTABLE_COMMAND_KHR, "its buffer has been released"))?;
        let (range, sizes) =
            (self.launch(&buffer).1, |sizes: [u64; 3]| Info::list(sizes.into_iter().take(self.dimensions as usize)));
        Ok(match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => buffer.queue().into(),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => (&buffer).into(),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => CL_COMMAND_NDRANGE_KERNEL.into(),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => Info::list(self.properties.iter().copied()),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => (&self.kernel).into(),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => self.dimensions.into(),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(range.offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(range.global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(range.local.unwrap_or_default()),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
