//! `davit run`: runs a program in an environment where an ICD loader finds only Davit.

mod profile;

use std::ffi::OsString;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write, stderr};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, ExitStatus};

use davit_runtime::{Suppressions, Tally};
use davit_system::os::{self, Registry};
use tempfile::NamedTempFile;

use crate::{Outcome, complain, install, library};

const FAULTS_FOUND: u8 = 1;
// The statuses of `env` and `nice`, which a caller can tell from the program's own.
pub const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Run {
    /// Report the device as a GPU, for a program that asks only for one
    #[arg(long)]
    as_gpu: bool,
    /// Catch kernels' faults, such as an access outside a buffer or a data race, and fail if there are any
    #[arg(long)]
    check: bool,
    /// Do not fail for the faults that this file lists, one `KIND KERNEL FILE:LINE` to a line
    #[arg(long, value_name = "FILE", requires = "check")]
    suppress: Option<PathBuf>,
    /// Also write each report to this file, as a line of JSON
    #[arg(long, value_name = "FILE", requires = "check")]
    json: Option<PathBuf>,
    /// Build every program with -g -cl-opt-disable, so that gdb can step through its kernels
    #[arg(long, conflicts_with = "check")]
    debug: bool,
    /// End with a table of each kernel's launches, build time, run time and vector width, and why it may be slow
    #[arg(long)]
    profile: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(&self) -> Outcome<u8> {
        let library = library::find()?;
        let own = os::own_temporary_folder().map_err(|error| format!("{error}. TMPDIR may name another place."))?;
        let unwritable = |error| format!("cannot write to {}: {error}. TMPDIR may name another place.", own.display());
        let mut command = self.command()?;
        match Registry::of_loader() {
            // Only Debian's loader takes a library in this variable, but all take a folder. The Khronos one adds the
            // drivers in the second variable to those of the first.
            None => command
                .env("OCL_ICD_VENDORS", vendors(&own, &library).map_err(unwritable)?.join(""))
                .env_remove("OCL_ICD_FILENAMES"),
            Some(registry)
                if registry.is_all_that_is_read() && !registry.drivers().contains(&(library.clone(), true)) =>
            {
                complain(
                    &"the ICD loader hides unregistered drivers from an administrator. Run `davit install` first.",
                );
                command.env("OCL_ICD_FILENAMES", &library)
            }
            // Nothing hides the registry's drivers, but this one comes first.
            Some(_) => command.env("OCL_ICD_FILENAMES", &library),
        };
        if !self.profile && !self.check {
            return Ok(self.cannot_run(&os::replace_process(&mut command)));
        }
        let file = NamedTempFile::with_prefix_in("tally-", &own).map_err(unwritable)?;
        let tally = Tally::create(file.as_file()).map_err(unwritable)?;
        let status = match os::supervise(command.env(Tally::VARIABLE, file.path())) {
            Ok(status) => status,
            Err(error) => return Ok(self.cannot_run(&error)),
        };
        drop(file);
        Tally::inherited().inspect(|outer| tally.add_to(outer));
        Ok(self.conclude(tally, status))
    }

    fn conclude(&self, tally: &Tally, status: ExitStatus) -> u8 {
        if self.profile {
            // A closed standard error must not change the exit status.
            let _ = stderr().write_all(profile::table(tally).as_bytes());
        }
        if self.suppress.is_some() || tally.suppressed() > 0 {
            complain(&format!("faults suppressed: {}", tally.suppressed()));
        }
        let faults = if self.check { tally.reports() } else { 0 };
        if faults > 0 {
            complain(&format!("faults reported: {faults}"));
        }
        if faults > 0 && status.success() { FAULTS_FOUND } else { os::imitate(status) }
    }

    fn command(&self) -> Outcome<Command> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command.envs(self.as_gpu.then_some(("DAVIT_DEVICE_TYPE", "gpu")));
        command.envs(self.check.then_some(("DAVIT_CHECK", "1"))).envs(self.debug.then_some(("DAVIT_DEBUG", "1")));
        if self.check || self.debug {
            // A binary that PyOpenCL kept from another run lacks the source's own text.
            command.env("PYOPENCL_NO_CACHE", std::env::var_os("PYOPENCL_NO_CACHE").unwrap_or("1".into()));
        }
        if let Some(path) = &self.suppress {
            Suppressions::read(path)?;
            command.env("DAVIT_CHECK_SUPPRESS", absolute(path)?);
        }
        if let Some(path) = &self.json {
            File::create(path).map_err(|error| format!("cannot write to {}: {error}", path.display()))?;
            command.env("DAVIT_CHECK_JSON", absolute(path)?);
        }
        Ok(command)
    }

    fn cannot_run(&self, error: &io::Error) -> u8 {
        complain(&format!("cannot run {}: {error}", self.command[0].display()));
        if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }
    }
}

/// A folder with one `.icd` file. It stays, since the program's children may outlive it, and later runs use it again.
fn vendors(own: &Path, library: &Path) -> io::Result<PathBuf> {
    let name = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(library));
    let folder = own.join(name);
    install::write_icd(&folder, library)?;
    Ok(folder)
}
