//! The kernels that are made of blocks, which only other kernels launch.

use std::sync::Arc;

use davit_execute::NdRange;
use davit_ir::abi::BlockQuery;

use super::{Kernel, run};
use crate::device::limits::LOCAL_BYTES;
use crate::{Device, Result};

impl Kernel {
    /// Another kernel of the same program.
    pub(crate) fn block(&self, name: &str) -> Result<Arc<Self>> {
        // What a block has captured may point anywhere.
        Self::named(self.program(), name).inspect(|block| block.expect_system_pointers())
    }

    pub(crate) fn argument_count(&self) -> usize {
        self.first.signature().params.len()
    }

    pub(crate) fn takes_range(&self, range: &NdRange) -> bool {
        run::check_range(range, self.first.signature()).is_ok()
    }

    pub(crate) fn takes_local_bytes(&self, sizes: &[u64]) -> bool {
        sizes.iter().copied().fold(self.first.code.local_bytes(), u64::saturating_add) <= LOCAL_BYTES
    }

    pub(crate) fn answer(&self, device: &Device, query: BlockQuery, range: impl FnOnce() -> NdRange) -> Result<u64> {
        let entry = self.entry_for(Some(device))?;
        Ok(match query {
            BlockQuery::LargestGroup => entry.largest_group(),
            BlockQuery::PreferredMultiple => entry.code.preferred_multiple(),
            BlockQuery::SubGroupSize => entry.sub_group_size()?,
            BlockQuery::SubGroupCount => {
                let NdRange { global, local, .. } = range();
                let items = local.unwrap_or(global).into_iter().fold(1, u64::saturating_mul);
                items.min(entry.largest_group()).div_ceil(entry.sub_group_size()?)
            }
        })
    }
}
