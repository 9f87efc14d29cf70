//! `davit run`: becomes another program, in an environment where an ICD loader finds only Davit.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::{env, process};

use crate::Failure;

// The statuses of `env` and `nice`, which a caller can tell from the program's own.
const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Run {
    /// Report the device as a GPU, for a program that asks only for one
    #[arg(long)]
    as_gpu: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    /// Replacing this process leaves the program its own exit status, signals and terminal.
    pub fn run(&self) -> Result<Infallible, Failure> {
        let (program, arguments) = (&self.command[0], &self.command[1..]);
        let vendors = library()
            .and_then(|library| vendors(&library))
            .map_err(|message| Failure { message, status: OWN_FAILURE })?;
        // Only Debian's loader takes a library in this variable, but all take a folder. The Khronos one adds the drivers
        // in the second variable to those of the first.
        let error = process::Command::new(program)
            .args(arguments)
            .env("OCL_ICD_VENDORS", vendors.join(""))
            .env_remove("OCL_ICD_FILENAMES")
            .envs(self.as_gpu.then_some(("DAVIT_DEVICE_TYPE", "gpu")))
            .exec();
        let status = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
        Err(Failure { message: format!("cannot run {}: {error}", program.display()), status })
    }
}

/// The driver is beside this program where Cargo builds them, and in `../lib` where they are installed.
fn library() -> Result<PathBuf, String> {
    let program = env::current_exe().map_err(|error| format!("cannot find this program's own folder: {error}"))?;
    let [beside, installed] = ["libdavit.so", "../lib/libdavit.so"].map(|name| program.with_file_name(name));
    [&beside, &installed].into_iter().find_map(|path| path.canonicalize().ok()).ok_or_else(|| {
        format!(
            "the driver is missing: there is no {} and no {}.\n\
             `cargo build --release`, in Davit's source, makes target/release/libdavit.so.",
            beside.display(),
            installed.display()
        )
    })
}

/// A folder with one `.icd` file. It stays, since the program's children may outlive it, and later runs use it again.
fn vendors(library: &Path) -> Result<PathBuf, String> {
    // SAFETY: this call has no preconditions.
    let user = unsafe { libc::geteuid() };
    let own = env::temp_dir().join(format!("davit-{user}"));
    let register = || {
        let folder = path::absolute(&own)?
            .join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(library)));
        make_private(&own, user)?;
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&own)?;
        file.write_all(&[library.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        file.persist(folder.join("davit.icd"))?;
        Ok(folder)
    };
    register().map_err(|error: io::Error| {
        format!("cannot write to {}: {error}. TMPDIR may name another place.", own.display())
    })
}

/// The loader executes what the folder names, so nobody else may be able to write there.
fn make_private(folder: &Path, user: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = fs::symlink_metadata(folder)?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    if is_private { Ok(()) } else { Err(io::Error::other("it is not a folder that only you can change")) }
}
