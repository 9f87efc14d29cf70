//! What a kernel reports of its sub-groups.

use opencl_sys::*;

use super::Kernel;
use crate::{Device, Info, Result, host};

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
        // Checked code runs one work-item at a time.
        let width =
            if entry.checked.is_some() { 1 } else { host::with_default_floats(|| entry.code.sub_group_size())? };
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
                let size = [numbers(1)?[0].saturating_mul(width), 1, 1];
                let is_possible = (1..=largest).contains(&size[0]) && required.is_none_or(|it| it == size);
                let dimensions = if room == 0 { 3 } else { (room / size_of::<u64>()).max(1) };
                Info::list(if is_possible { size } else { [0; 3] }.into_iter().take(dimensions))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => largest.div_ceil(width).into(),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0u64.into(),
            _ => return Err(crate::Error::unknown_query(name)),
        })
    }
}
