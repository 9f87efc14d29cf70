//! What a kernel reports.

use davit_execute::MAX_GROUP_SIZE;
use davit_ir::{ImageAccess, ParamKind, ParamObject, Space};
use opencl_sys::*;

use super::{Entry, Kernel};
use crate::object::lock;
use crate::{Device, Error, Info, Result};

impl Entry {
    pub(super) fn largest_group(&self) -> u64 {
        let required = self.signature().required_group_size;
        required.map_or(u64::MAX, |sizes| sizes.into_iter().fold(1, u64::saturating_mul)).min(MAX_GROUP_SIZE)
    }
}

impl Kernel {
    pub fn info(&self, name: u32) -> Result<Info> {
        let signature = self.first.signature();
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => signature.name.as_str().into(),
            CL_KERNEL_NUM_ARGS => (signature.params.len() as u32).into(),
            CL_KERNEL_ATTRIBUTES => signature.attributes.as_str().into(),
            CL_KERNEL_REFERENCE_COUNT => self.header.references().into(),
            CL_KERNEL_CONTEXT => self.context().into(),
            CL_KERNEL_PROGRAM => self.program().into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }

    pub(super) fn entry_for(&self, device: Option<&Device>) -> Result<&Entry> {
        let is_clear = device.is_some() || self.program().device_count() == 1;
        ensure!(is_clear, CL_INVALID_DEVICE, "device is null, but the kernel has several");
        let index = device.map_or(Ok(0), |device| self.program().index_of(device))?;
        Ok(self.entries[index].as_ref().unwrap_or(&self.first))
    }

    /// The device may be left out if the program has only one.
    pub fn work_group_info(&self, device: Option<&Device>, name: u32) -> Result<Info> {
        let entry = self.entry_for(device)?;
        let required = entry.signature().required_group_size;
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => entry.largest_group().into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(required.unwrap_or_default()),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => entry.code.preferred_multiple().into(),
            CL_KERNEL_LOCAL_MEM_SIZE => entry.local_bytes(&lock(&self.arguments).values).into(),
            // Spills go to the thread's stack, which is no memory of the device's.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => 0u64.into(),
            CL_KERNEL_PRIVATE_MEM_SIZE => entry.code.private_bytes().into(),
            _ => return Err(Error::unknown_query(name)),
        })
    }

    pub fn argument_info(&self, index: usize, name: u32) -> Result<Info> {
        let param = self.param(index)?;
        let is_kept = self.program().keeps_argument_info();
        ensure!(is_kept, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the build's options lacked -cl-kernel-arg-info");
        let bit = |is_set, bit: u32| if is_set { u64::from(bit) } else { 0 };
        Ok(match name {
            CL_KERNEL_ARG_NAME => param.name.as_str().into(),
            CL_KERNEL_ARG_TYPE_NAME => param.type_name.as_str().into(),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Info::from(
                bit(param.is_const, CL_KERNEL_ARG_TYPE_CONST)
                    | bit(param.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                    | bit(param.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE)
                    | bit(matches!(param.object, Some(ParamObject::Pipe(_))), CL_KERNEL_ARG_TYPE_PIPE),
            ),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::from(match param.kind {
                ParamKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ParamKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ParamKind::Pointer(_) | ParamKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::from(match (param.kind, param.object) {
                (ParamKind::Image(_, access), _) | (_, Some(ParamObject::Pipe(access))) => match access {
                    ImageAccess::ReadOnly => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    ImageAccess::WriteOnly => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    ImageAccess::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                },
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
