//! The local size that the driver would choose.

use std::sync::Mutex;

use davit_execute::NdRange;
use opencl_sys::CL_INVALID_GLOBAL_WORK_SIZE;

use super::Kernel;
use crate::object::lock;
use crate::{Device, Result};

/// What was last suggested for a kernel. Launches keep to it, although code that is made later might choose otherwise.
#[derive(Default)]
pub(super) struct Suggestion(Mutex<Option<(Question, [u64; 3])>>);

/// The global size, and the number of compute units.
type Question = ([u64; 3], usize);

impl Suggestion {
    pub fn given_for(&self, device: &Device, range: &NdRange) -> Option<[u64; 3]> {
        lock(&self.0).filter(|(question, _)| *question == (range.global, device.units())).map(|(_, local)| local)
    }
}

impl Kernel {
    pub(crate) fn suggest_local_size(&self, device: &Device, range: &NdRange) -> Result<[u64; 3]> {
        let (range, global) = (&NdRange { local: None, ..*range }, range.global);
        let run = self.prepare(device, range)?;
        let run = run.ok_or_else(|| error!(CL_INVALID_GLOBAL_WORK_SIZE, "global_work_size is null or has a zero"))?;
        let (signature, required) = (run.entry().signature(), run.entry().required_local_size(global)?);
        let local = match required.or_else(|| self.suggestion.given_for(device, range)) {
            Some(fixed) => fixed,
            None if signature.allows_partial_groups => run.group_size()?,
            // The rows of a kernel that cannot see its groups need not divide the range, but a local size must.
            None => run.group_size().map(|size| [0, 1, 2].map(|axis| divisor(global[axis], size[axis])))?,
        };
        *lock(&self.suggestion.0) = Some(((global, device.units()), local));
        Ok(local)
    }
}

fn divisor(number: u64, most: u64) -> u64 {
    (1..=most).rev().find(|&size| number.is_multiple_of(size)).unwrap_or(1)
}
