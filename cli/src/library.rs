//! Finds the library that came with this command.

use std::env::{self, consts::*};
use std::path::{Path, PathBuf};

use davit_system::os;

use crate::Outcome;

/// Where the wheel puts it among Python's packages, since PyOpenCL's own loader looks there.
pub const IN_PYTHON: &str = "pyopencl/.libs";

pub fn name() -> String {
    format!("{DLL_PREFIX}davit{DLL_SUFFIX}")
}

pub fn find() -> Outcome<PathBuf> {
    let program = env::current_exe().map_err(|error| format!("cannot find this program's own folder: {error}"))?;
    let (beside, prefix) = (program.with_file_name(""), program.with_file_name(".."));
    // The layouts of Cargo, the tarball, the Debian package and `pip install --target`.
    let folders = [beside, prefix.join("lib"), prefix.join("lib/davit"), prefix.join(IN_PYTHON)];
    let found = folders.iter().find_map(|folder| inside(folder)).or_else(|| in_python(&prefix));
    Ok(found.ok_or_else(|| {
        format!(
            "the driver, {name}, is not installed with this command. `cargo install` installs only programs.\n\
             In Davit's source, run `cargo build --release`, and copy target/release/{name} to {}\n\
             Davit's Debian package, wheel and tarball each have both.",
            folders[0].display(),
            name = name(),
        )
    })?)
}

fn inside(folder: &Path) -> Option<PathBuf> {
    os::resolve(&folder.join(name())).ok()
}

/// Several versions of Python may share a prefix. The last to install the wheel also wrote this command.
fn in_python(prefix: &Path) -> Option<PathBuf> {
    let children = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let versions = ["lib", "lib64"].into_iter().flat_map(|name| children(prefix.join(name)));
    let sites = versions.flat_map(|version| ["site-packages", "dist-packages"].map(|name| version.join(name)));
    let libraries = sites.filter_map(|site| inside(&site.join(IN_PYTHON)));
    libraries.max_by_key(|library| library.metadata().and_then(|file| file.modified()).ok())
}
