//! The file in which `perf` looks up the names of code that was made at run time.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

pub(super) fn add(name: &str, code: Range<usize>) -> io::Result<()> {
    // Other compilers in the process append to it too. Its folder is everyone's, so it must prove to be ours.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let mut map = File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(path)?;
    // SAFETY: it takes no argument.
    if map.metadata()?.uid() != unsafe { libc::geteuid() } {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    map.write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes())
}
