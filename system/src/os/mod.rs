//! The operating system. Another needs a folder with its own version of each item that is taken from `this`.

mod affinity;
mod kept;
mod printing;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "windows", path = "windows/mod.rs")]
mod this;
mod topology;

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

pub use affinity::Affinity;
pub use kept::{Kept, ThreadFlag};
pub use printing::Printable;
pub use this::affinity::{cpu_quota, current_cpu};
pub use this::code::{Executable, commit_stack, show_to_perf};
pub use this::files::{
    cache_folder, create_private_file, create_private_folder, is_private_file, is_private_folder, let_everyone_read,
    let_everyone_read_new_files, open_perf_map, open_without_waiting, path_from_bytes, resolve, user_id,
};
pub use this::latch::Latch;
pub use this::library::{Library, build_id, has_lost_threads, has_symbol, stay_loaded};
pub use this::limits::{THREAD_HEAP_BYTES, has_room_for, is_memory_limited, largest_file, resident_limit, room};
pub use this::loader::{HOW_TO_GET_A_LOADER, LOADER, Registry};
pub use this::machine::{clock_resolution, megahertz, now, processor_signature};
pub use this::pages::{Mapping, heap_has_room, may_touch, page_bytes, reserve_file};
pub use this::process::{imitate, replace_process, supervise};
pub use this::stdio::{flush_stdout, format_value, with_standard_formats, write_stdout};
pub use this::threads::{join_within, on_fork, without_signals};
pub use topology::{Cpu, Domain, Topology};

/// What [`Mapping::huge`] aligns to. It is a multiple of every size of ordinary page.
pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// This user's folder among the temporary files. What is in it gets executed, so nobody else may be able to write there.
pub fn own_temporary_folder() -> io::Result<PathBuf> {
    let folder = std::path::absolute(std::env::temp_dir())?.join(format!("davit-{}", this::files::user_id()));
    let refusal = |why: &dyn Display| io::Error::other(format!("cannot write to {}: {why}", folder.display()));
    create_private_folder(&folder).map_err(|error| refusal(&error))?;
    let is_private = folder.symlink_metadata()?.is_dir() && is_private_folder(&folder);
    if is_private { Ok(folder) } else { Err(refusal(&"it is not a folder that only you can change")) }
}

/// The bytes that the process's own limits leave it.
pub struct Room {
    /// For mappings of any kind.
    pub addresses: u64,
    /// For those that can be written.
    pub data: u64,
}
