//! The operating system: Linux. Another system needs its own version of each item that is exported here.

mod affinity;
mod files;
mod kept;
mod latch;
mod library;
mod limits;
mod machine;
mod pages;
mod process;
mod stdio;
mod threads;
mod topology;

pub use affinity::{Affinity, current_cpu};
pub use files::{
    create_private_file, create_private_folder, is_private, let_everyone_read, let_everyone_read_new_files,
    open_perf_map, open_without_waiting, path_from_bytes, user_id,
};
pub use kept::{Kept, ThreadFlag};
pub use latch::Latch;
pub use library::{Library, build_id, has_symbol};
pub use limits::{Room, THREAD_HEAP_BYTES, has_room_for, is_memory_limited, largest_file, resident_limit, room};
pub use machine::{megahertz, now, processor_signature};
pub use pages::{HUGE_PAGE_BYTES, Mapping, heap_has_room, is_mapped, page_bytes, reserve_file};
pub use process::{imitate, replace_process, supervise};
pub use stdio::{Printable, flush_stdout, format_value, with_standard_formats, write_stdout};
pub use threads::{join_within, on_fork, without_signals};
pub use topology::{Cpu, Domain, Topology};
