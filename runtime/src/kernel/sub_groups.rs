//! What a kernel requires and reports of its sub-groups.

use davit_execute::MAX_GROUP_SIZE;
use davit_ir::RequiredSubGroups;
use davit_system::cpu;
use opencl_sys::*;

use super::{Entry, Kernel};
use crate::{Device, Info, Result};

impl Entry {
    fn required_sub_groups(&self) -> RequiredSubGroups {
        self.module.functions[self.signature().function].required_sub_groups
    }

    pub(super) fn sub_group_size(&self) -> Result<u64> {
        let size = || self.checked.as_ref().map_or_else(|| self.code.sub_group_size(), |it| it.sub_group_size());
        Ok(cpu::with_default_floats(size)?)
    }

    /// The size by which sub-groups are counted. Checked mode takes the launches that the required size would allow.
    fn counted_size(&self) -> Result<u64> {
        self.required_sub_groups().size.map_or_else(|| self.sub_group_size(), |size| Ok(size.into()))
    }

    /// The local size of a launch that gives none, if the kernel's requirements leave the driver no free choice.
    pub(super) fn required_local_size(&self, global: [u64; 3]) -> Result<Option<[u64; 3]>> {
        let kernel = self.signature();
        let (None, Some(count)) = (kernel.required_group_size, self.required_sub_groups().count) else {
            return Ok(kernel.required_group_size);
        };
        let width = self.counted_size()?;
        let (least, most) = (u64::from(count - 1) * width + 1, (u64::from(count) * width).min(MAX_GROUP_SIZE));
        let sizes = |axis: usize, most: u64| {
            (1..=most).rev().filter(move |&size| kernel.allows_partial_groups || global[axis].is_multiple_of(size))
        };
        let planes = sizes(0, most).flat_map(|x| sizes(1, most / x).map(move |y| [x, y]));
        let mut shapes = planes.flat_map(|[x, y]| sizes(2, most / (x * y)).map(move |z| [x, y, z]));
        let found = shapes.find(|shape| shape.iter().product::<u64>() >= least);
        ensure!(found.is_some(), CL_INVALID_WORK_GROUP_SIZE, "no local size has the required {count} sub-groups");
        Ok(found)
    }

    /// `local` is a size that is otherwise valid.
    pub(super) fn check_sub_groups(&self, local: Option<[u64; 3]>) -> Result<()> {
        let required = self.required_sub_groups();
        if let Some(size) = required.size.filter(|_| self.checked.is_none()) {
            let is_met = self.sub_group_size()? == u64::from(size);
            ensure!(is_met, CL_OUT_OF_RESOURCES, "the kernel requires sub-groups of {size}, but cannot run in step");
        }
        if let (Some(count), Some(local)) = (required.count, local) {
            let is_met = local.iter().product::<u64>().div_ceil(self.counted_size()?) == u64::from(count);
            ensure!(is_met, CL_INVALID_WORK_GROUP_SIZE, "local_work_size {local:?} is not {count} sub-groups");
        }
        Ok(())
    }
}

impl Kernel {
    /// `input` is absent if it is not whole numbers. A local size is given in as many dimensions as `room` bytes hold.
    pub fn sub_group_info(
        &self,
        device: Option<&Device>,
        name: u32,
        input: Option<&[u64]>,
        room: usize,
    ) -> Result<Info> {
        let entry = self.entry_for(device)?;
        let (width, count) = (entry.sub_group_size()?, entry.required_sub_groups().count.map(u64::from));
        let numbers = |most: usize| {
            let given = input.filter(|numbers| (1..=most).contains(&numbers.len()));
            given.ok_or_else(|| error!(CL_INVALID_VALUE, "input_value does not hold from 1 to {most} size_t values"))
        };
        let (largest, required) = (entry.largest_group(), entry.signature().required_group_size);
        Ok(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => numbers(3).map(|_| width)?.into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => {
                numbers(3)?.iter().copied().fold(1, u64::saturating_mul).div_ceil(width).into()
            }
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let wanted = numbers(1)?[0];
                let size = [wanted.saturating_mul(entry.counted_size()?), 1, 1];
                let is_possible = (1..=largest).contains(&size[0]) && required.is_none_or(|it| it == size);
                let is_possible = is_possible && count.is_none_or(|it| it == wanted);
                let dimensions = if room == 0 { 3 } else { (room / size_of::<u64>()).max(1) };
                Info::list(if is_possible { size } else { [0; 3] }.into_iter().take(dimensions))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => largest.div_ceil(width).min(count.unwrap_or(u64::MAX)).into(),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => usize::from(entry.required_sub_groups().size.unwrap_or(0)).into(),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => count.unwrap_or(0).into(),
            _ => return Err(crate::Error::unknown_query(name)),
        })
    }
}
