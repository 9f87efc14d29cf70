//! Machine code kept on disk between processes. It is only a short cut, so every failure here is a miss.
//!
//! An entry is named by a hash of this build of Davit, the program and the code generator's key. It holds the code,
//! after a checksum that also covers the name. Entries are spread over sixteen folders, each with its own bound, so
//! that making room never lists many files.

use std::ffi::{c_int, c_void};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use davit_execute::CodeStore;
use xxhash_rust::xxh3::Xxh3Default;

use super::binary::Binary;
use crate::host;

const FOLDER_BYTES: u64 = 16 << 20;
const FOLDER_ENTRIES: usize = 256;
const NAME_DIGITS: usize = 32;
const CHECKSUM_BYTES: usize = 16;

pub(super) struct Cache {
    root: &'static Path,
    program: Arc<Binary>,
    /// The hash of the build and the program. A build with no identity has no cache.
    identity: OnceLock<Option<u128>>,
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u128 {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128()
}

fn checksum(name: u128, code: &[u8]) -> [u8; CHECKSUM_BYTES] {
    hash([&name.to_le_bytes(), code]).to_le_bytes()
}

/// Code that another user could have written is never run.
fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: it takes no argument.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

impl Cache {
    pub fn new(root: &'static Path, program: Arc<Binary>) -> Self {
        Self { root, program, identity: OnceLock::new() }
    }

    fn entry(&self, key: &[u8]) -> Option<(u128, PathBuf)> {
        let texts = self.program.units.iter().map(|unit| unit.preprocessed.as_bytes());
        let identity = (*self.identity.get_or_init(|| Some(hash(texts.chain([build_id()?])))))?;
        let name = hash([&identity.to_le_bytes(), key]);
        Some((name, self.root.join(format!("code-{:x}/{name:0NAME_DIGITS$x}", name & 15))))
    }
}

// SAFETY: an entry's name and checksum cover the build, the program and the key, and only this user can write it.
unsafe impl CodeStore for Cache {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        let (name, path) = self.entry(key)?;
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
        file.metadata().ok().filter(|entry| entry.is_file() && is_private(entry) && entry.len() <= FOLDER_BYTES)?;
        let (mut sum, mut code) = ([0; CHECKSUM_BYTES], Vec::new());
        file.read_exact(&mut sum).and_then(|()| file.read_to_end(&mut code)).ok()?;
        // The time marks it as recently used.
        let _ = file.set_modified(SystemTime::now());
        (sum == checksum(name, &code)).then_some(code)
    }

    fn save(&self, key: &[u8], code: &[u8]) {
        // Writing past the process's limit would raise a signal.
        let fits = (CHECKSUM_BYTES + code.len()) as u64 <= FOLDER_BYTES.min(host::limit(libc::RLIMIT_FSIZE));
        if let Some((name, path)) = self.entry(key).filter(|_| fits) {
            let _ = write_entry(&path, &[&checksum(name, code), code].concat());
        }
    }
}

fn write_entry(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if !is_private(&folder.metadata()?) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    make_room(folder, bytes.len() as u64)?;
    // Readers see all of an entry or none of it.
    let draft = path.with_extension(format!("{}-{}", std::process::id(), host::now()));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    file.write_all(bytes).and_then(|()| fs::rename(&draft, path)).or_else(|_| fs::remove_file(&draft))
}

/// Deletes the least recently used entries, and abandoned drafts among them, until one of `bytes` fits.
fn make_room(folder: &Path, mut bytes: u64) -> io::Result<()> {
    let is_ours = |path: &PathBuf| {
        path.file_stem()
            .is_some_and(|stem| stem.len() == NAME_DIGITS && stem.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit))
    };
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_ours);
    let mut entries: Vec<_> = paths.filter_map(|path| Some((path.symlink_metadata().ok()?, path))).collect();
    entries.sort_by_key(|(entry, _)| std::cmp::Reverse(entry.modified().ok()));
    for (newer, (entry, path)) in entries.into_iter().enumerate() {
        bytes += entry.len();
        if bytes > FOLDER_BYTES || newer + 1 >= FOLDER_ENTRIES {
            // Another process may have deleted it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// The linker's hash of the library or program that holds this code.
fn build_id() -> Option<&'static [u8]> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that is in memory, and `found` is the caller's.
        unsafe {
            let segments = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
            let start = |segment: &libc::Elf64_Phdr| (*object).dlpi_addr.wrapping_add(segment.p_vaddr);
            let here = build_id as *const () as u64;
            if !segments.iter().any(|segment| here.wrapping_sub(start(segment)) < segment.p_memsz) {
                return 0;
            }
            let notes = segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE);
            let mut notes =
                notes.map(|note| std::slice::from_raw_parts(start(note) as *const u8, note.p_memsz as usize));
            // A note's type and owner, which for this one are NT_GNU_BUILD_ID and "GNU".
            *found.cast() = notes.find(|notes| notes.windows(8).any(|head| head == b"\x03\0\0\0GNU\0"));
            1
        }
    }
    let mut found: Option<&'static [u8]> = None;
    // SAFETY: `visit` writes this type, and the notes are mapped for as long as this code is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
