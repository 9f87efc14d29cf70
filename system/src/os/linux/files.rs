//! Who may read and change a file.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// What tells this process's user from the machine's others.
pub fn user_id() -> u32 {
    // SAFETY: it takes no argument.
    unsafe { libc::geteuid() }
}

fn is_private(metadata: Metadata) -> bool {
    metadata.uid() == user_id() && metadata.mode() & 0o022 == 0
}

/// Whether it is this user's, and no other can change it.
pub fn is_private_file(file: &File) -> bool {
    file.metadata().is_ok_and(is_private)
}

/// As [`is_private_file`].
pub fn is_private_folder(path: &Path) -> bool {
    path.metadata().is_ok_and(is_private)
}

/// Where the user's programs keep their caches.
pub fn cache_folder() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
}

/// The whole path of a file that exists, in a form that any ICD loader takes.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Makes it and its parents. One that exists is left as it is, so it may not be private.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Fails if it exists.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

pub fn let_everyone_read(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

/// For all the files and folders that the process goes on to make.
pub fn let_everyone_read_new_files() {
    // SAFETY: it takes no pointer.
    unsafe { libc::umask(0o022) };
}

/// Opens a file to read, at once even if it turns out to be a pipe.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Opens, to append, the file in which `perf` looks up the names of code that this process made.
pub fn open_perf_map() -> io::Result<File> {
    // Other compilers in the process append to it too. Its folder is everyone's, so it must prove to be ours.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let map = File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(path)?;
    if map.metadata()?.uid() == user_id() { Ok(map) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// The path that a C program would mean by these bytes.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}
