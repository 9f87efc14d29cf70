//! Machine code kept on disk between processes. It is only a short cut, so every failure here is a miss.
//!
//! An entry is named by a hash of this build of Davit, the program and the code generator's key. It holds the code,
//! after a checksum that also covers the name. Entries are spread over sixteen folders, each with its own bound, so
//! that making room never lists many files.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use davit_execute::CodeStore;
use davit_system::os;
use xxhash_rust::xxh3::Xxh3Default;

use super::binary::Binary;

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

impl Cache {
    pub fn new(root: &'static Path, program: Arc<Binary>) -> Self {
        Self { root, program, identity: OnceLock::new() }
    }

    fn entry(&self, key: &[u8]) -> Option<(u128, PathBuf)> {
        let texts = self.program.units.iter().map(|unit| unit.preprocessed.as_bytes());
        let identity = (*self.identity.get_or_init(|| Some(hash(texts.chain([os::build_id()?])))))?;
        let name = hash([&identity.to_le_bytes(), key]);
        Some((name, self.root.join(format!("code-{:x}/{name:0NAME_DIGITS$x}", name & 15))))
    }
}

// SAFETY: an entry's name and checksum cover the build, the program and the key, and only this user can write it.
unsafe impl CodeStore for Cache {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        let (name, path) = self.entry(key)?;
        let mut file = os::open_without_waiting(&path).ok()?;
        // Code that another user could have written is never run.
        file.metadata()
            .ok()
            .filter(|entry| entry.is_file() && os::is_private_file(&file) && entry.len() <= FOLDER_BYTES)?;
        let (mut sum, mut code) = ([0; CHECKSUM_BYTES], Vec::new());
        file.read_exact(&mut sum).and_then(|()| file.read_to_end(&mut code)).ok()?;
        // The time marks it as recently used.
        let _ = file.set_modified(SystemTime::now());
        (sum == checksum(name, &code)).then_some(code)
    }

    fn save(&self, key: &[u8], code: &[u8]) {
        let fits = (CHECKSUM_BYTES + code.len()) as u64 <= FOLDER_BYTES.min(os::largest_file());
        if let Some((name, path)) = self.entry(key).filter(|_| fits) {
            let _ = write_entry(&path, &[&checksum(name, code), code].concat());
        }
    }
}

fn write_entry(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    os::create_private_folder(folder)?;
    if !os::is_private_folder(folder) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    make_room(folder, bytes.len() as u64)?;
    // Readers see all of an entry or none of it.
    let draft = path.with_extension(format!("{}-{}", std::process::id(), os::now()));
    let mut file = os::create_private_file(&draft)?;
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
