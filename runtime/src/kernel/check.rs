//! What checked mode needs to know of a launch's arguments.

use davit_ir::ImageAccess;
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};

use super::Value;
use crate::memory::Owner;

/// What a kernel may do to each argument. `objects` are the memory objects among them, in order.
pub(super) fn permissions(values: &[Option<Value>], objects: &[Owner]) -> Vec<ImageAccess> {
    let mut flags = objects.iter().map(|object| object.flags() & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY));
    let permission = |value: &Option<Value>| match value.as_ref().is_some_and(Value::has_object).then(|| flags.next()) {
        Some(Some(CL_MEM_READ_ONLY)) => ImageAccess::ReadOnly,
        Some(Some(CL_MEM_WRITE_ONLY)) => ImageAccess::WriteOnly,
        _ => ImageAccess::ReadWrite,
    };
    values.iter().map(permission).collect()
}
