//! The operating system: Linux.

mod kept;
mod pages;

pub use kept::Kept;
pub use pages::{Mapping, heap_has_room, is_mapped, page_bytes};
