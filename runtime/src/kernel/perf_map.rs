//! The file in which `perf` looks up the names of code that was made at run time.

use std::io::{self, Write};
use std::ops::Range;

use davit_system::os;

pub(super) fn add(name: &str, code: Range<usize>) -> io::Result<()> {
    os::open_perf_map()?.write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes())
}
