//! Finds and reads included files, among the embedded headers and on disk.

use std::ffi::CStr;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use same_file::Handle;

use super::splice::Spliced;
use crate::symbol::Symbol;
use crate::{Header, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

/// A fuzzer's made-up names must not reach the machine's files.
#[allow(unexpected_cfgs, reason = "cargo-fuzz sets it")]
const READS_DISK: bool = !cfg!(fuzzing);

/// A file that has been read once, and need not be read again.
pub struct File {
    pub path: PathBuf,
    pub text: Rc<[u8]>,
    pub spliced: Spliced,
    pub is_once_only: bool,
    /// While this macro is defined, the file has no effect.
    pub guard: Option<Symbol>,
    place: Place,
}

/// Where a file was found, in the order that places are tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Place {
    Embedded,
    BesideIncluder,
    IncludePath(usize),
    WorkingDirectory,
}

/// What tells that two names are the same file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    Embedded(usize),
    /// The hash of its handle. Keeping the handle would keep the file open.
    Disk(u64),
}

pub struct Found {
    path: PathBuf,
    place: Place,
    /// Its index, if it is embedded.
    header: Option<usize>,
}

pub struct Request<'a> {
    pub name: &'a str,
    pub is_quoted: bool,
    /// For `#include_next`: only places after the includer's own are tried.
    pub is_next: bool,
    pub includer: Option<FileId>,
}

pub struct Files<'a> {
    headers: &'a [Header<'a>],
    header_indices: FxHashMap<PathBuf, usize>,
    include_paths: &'a [PathBuf],
    files: PrimaryMap<FileId, File>,
    ids: FxHashMap<Identity, FileId>,
    hasher: RandomState,
}

impl<'a> Files<'a> {
    pub fn new(headers: &'a [Header<'a>], include_paths: &'a [PathBuf]) -> Self {
        // Of headers with one name, the first is the one used.
        let indices = headers.iter().enumerate().rev().map(|(index, header)| (normalised(header.name.as_ref()), index));
        let header_indices = indices.collect();
        let (files, ids, hasher) = Default::default();
        Self { headers, header_indices, include_paths, files, ids, hasher }
    }

    pub fn get(&self, id: FileId) -> &File {
        &self.files[id]
    }

    pub fn set_guard(&mut self, id: FileId, guard: Symbol) {
        self.files[id].guard = Some(guard);
    }

    pub fn set_once_only(&mut self, id: FileId) {
        self.files[id].is_once_only = true;
    }

    pub fn find(&self, request: &Request) -> Option<Found> {
        let includer = request.includer.map(|id| &self.files[id]);
        let beside = includer.filter(|_| request.is_quoted && !request.is_next).and_then(|file| {
            let place = if file.place == Place::Embedded { Place::Embedded } else { Place::BesideIncluder };
            Some((place, file.path.parent()?))
        });
        let here = Path::new("");
        let paths = self.include_paths.iter().enumerate().map(|(index, path)| (Place::IncludePath(index), &**path));
        let (beside_embedded, beside_on_disk) = match beside {
            Some((Place::Embedded, _)) => (beside, None),
            _ => (None, beside),
        };
        [beside_embedded, Some((Place::Embedded, here)), beside_on_disk]
            .into_iter()
            .flatten()
            .chain(paths)
            .chain([(Place::WorkingDirectory, here)])
            .filter(|(place, _)| !request.is_next || includer.is_none_or(|file| *place > file.place))
            .find_map(|(place, directory)| self.probe(place, directory.join(request.name)))
    }

    fn probe(&self, place: Place, path: PathBuf) -> Option<Found> {
        if place == Place::Embedded {
            return Some(Found { header: Some(*self.header_indices.get(&normalised(&path))?), path, place });
        }
        // Reading a pipe or a device might never end.
        (READS_DISK && path.is_file()).then_some(Found { path, place, header: None })
    }

    pub fn load(&mut self, Found { path, place, header }: Found) -> io::Result<FileId> {
        let identity = match header {
            Some(index) => Identity::Embedded(index),
            None => Identity::Disk(self.hasher.hash_one(Handle::from_path(&path)?)),
        };
        if let Some(&id) = self.ids.get(&identity) {
            return Ok(id);
        }
        let text = match identity {
            Identity::Embedded(index) => without_mark(self.headers[index].source),
            Identity::Disk(_) => without_mark(&read(&path)?),
        };
        let spliced = Spliced::new(&text);
        let id = self.files.push(File { path, text, spliced, is_once_only: false, guard: None, place });
        self.ids.insert(identity, id);
        Ok(id)
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    let (length, most) = (file.metadata()?.len(), limits::SOURCE_BYTES as u64);
    if length > most {
        return Err(io::Error::other(format!("it is larger than {} MiB", most >> 20)));
    }
    let mut text = Vec::with_capacity(length as usize);
    file.take(most).read_to_end(&mut text)?;
    Ok(text)
}

/// The text without its byte-order mark, which would count towards the first line's columns. A part in a wide encoding
/// could be neither read nor quoted, so a line that says why takes its place.
pub fn without_mark(text: &[u8]) -> Rc<[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // Hosts put lines of their own before a file's, which then starts on the line of the first zero.
    let narrow = CStr::from_bytes_until_nul(text).map_or(text, CStr::to_bytes);
    let line = narrow.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    match [0, line].into_iter().find_map(|start| Some((start, wide_encoding(&text[start..])?))) {
        Some((start, name)) => {
            let error = format!("#error this text is encoded as {name}; save it as UTF-8");
            [&text[..start], error.as_bytes()].concat().into()
        }
        None => text.into(),
    }
}

/// Judges by the byte-order mark, or by the zeros in the first two characters.
fn wide_encoding(text: &[u8]) -> Option<&'static str> {
    match text {
        // A host that passes a C string passes only what comes before the first zero.
        [0xff, 0xfe] => Some("UTF-16 or UTF-32"),
        [0xff, 0xfe, 0, 0, ..] | [1..=127, 0, 0, 0, 1..=127, 0, 0, 0, ..] => Some("UTF-32"),
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=127, 0, 0, 0, 1..=127, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, ..] => Some("UTF-16"),
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, ..] => Some("UTF-16"),
        _ => None,
    }
}

/// Resolves `.` and `..` in the name of an embedded header, which has no directories to resolve them.
fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            _ => result.push(component),
        }
    }
    result
}
