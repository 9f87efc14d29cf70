//! The `.icd` files that name a driver to a loader.

use std::fs;
use std::io::{self, ErrorKind, Read, Write, stdout};
use std::path::{Path, PathBuf};

use davit_system::os;

use crate::{Outcome, library};

pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
pub const ICD_FILE: &str = "davit.icd";
/// No loader takes a longer path.
const ICD_BYTES: u64 = 4 << 10;

pub struct Folder<'a> {
    pub vendors: &'a Path,
}

impl Folder<'_> {
    pub fn install(&self) -> Outcome<()> {
        let (library, file) = (library::find()?, self.vendors.join(ICD_FILE));
        if self.registered()?.as_ref() != Some(&library) {
            os::let_everyone_read_new_files();
            write_icd(self.vendors, &library).map_err(|error| self.refusal("install", &error))?;
        }
        let (file, library) = (file.display(), library.display());
        Ok(writeln!(stdout(), "{file} names {library}, which must stay there.\n`davit doctor` tests it.")?)
    }

    pub fn uninstall(&self) -> Outcome<()> {
        let file = self.vendors.join(ICD_FILE);
        if self.registered()?.is_none() {
            return Ok(writeln!(stdout(), "There is no {}, so there is nothing to do.", file.display())?);
        }
        fs::remove_file(&file).map_err(|error| self.refusal("uninstall", &error))?;
        Ok(writeln!(stdout(), "Removed {}.", file.display())?)
    }

    /// The library that Davit's file names. It is an error if something else has that file's name.
    fn registered(&self) -> Outcome<Option<PathBuf>> {
        let file = self.vendors.join(ICD_FILE);
        match read_icd(&file) {
            Ok(library) if is_davit(&library) => Ok(Some(library)),
            Ok(_) => Err(format!("{} does not name Davit's library, so it is left alone", file.display()).into()),
            Err(error) if error.kind() == ErrorKind::NotFound && !file.is_symlink() => Ok(None),
            Err(error) => Err(format!("cannot read {}, so it is left alone: {error}", file.display()).into()),
        }
    }

    fn refusal(&self, action: &str, error: &io::Error) -> String {
        // The whole path, since sudo has a PATH of its own.
        let program = quoted(&std::env::current_exe().unwrap_or("davit".into()));
        let is_usual = self.vendors == Path::new(SYSTEM_VENDORS);
        let option = if is_usual { String::new() } else { format!(" --vendors {}", quoted(self.vendors)) };
        let mut message = format!("cannot write to {}: {}", self.vendors.display(), error.kind());
        if error.kind() == ErrorKind::PermissionDenied {
            message += &format!("\nRun it as root: sudo {program} {action}{option}");
        }
        if action == "install" {
            message += "\n`davit run -- PROGRAM` uses Davit without registering it.";
        }
        message
    }
}

/// A path as a word for a shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

/// A damaged line ending leaves it Davit's, so that it can be mended.
pub fn is_davit(library: &Path) -> bool {
    let name = library.as_os_str().as_encoded_bytes().trim_ascii_end();
    !name.contains(&b'\n')
        && os::path_from_bytes(name).file_name().is_some_and(|it| it.eq_ignore_ascii_case(library::name()))
}

/// As a loader does, this drops one newline and nothing else.
pub fn read_icd(file: &Path) -> io::Result<PathBuf> {
    let mut text = Vec::new();
    os::open_without_waiting(file)?.take(ICD_BYTES).read_to_end(&mut text)?;
    Ok(os::path_from_bytes(text.strip_suffix(b"\n").unwrap_or(&text)).into())
}

/// A loader sees all of the file or none of it.
pub fn write_icd(folder: &Path, library: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&[library.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    os::let_everyone_read(draft.as_file())?;
    draft.persist(folder.join(ICD_FILE))?;
    Ok(())
}
