//! What the system's ICD loader is called, and where it looks.

use std::io;
use std::path::{Path, PathBuf};

pub const LOADER: &str = "libOpenCL.so.1";
pub const HOW_TO_GET_A_LOADER: &str =
    "Install one: ocl-icd-libopencl1 on Debian and Ubuntu, or ocl-icd on Fedora and Arch.";

/// There is none: loaders read a folder of `.icd` files.
pub enum Registry {}

impl Registry {
    pub fn of_loader() -> Option<Self> {
        None
    }

    pub fn name(&self) -> &'static str {
        match *self {}
    }

    pub fn drivers(&self) -> Vec<(PathBuf, bool)> {
        match *self {}
    }

    pub fn add(&self, _: &Path) -> io::Result<()> {
        match *self {}
    }

    pub fn remove(&self, _: &Path) -> io::Result<()> {
        match *self {}
    }

    pub fn is_all_that_is_read(&self) -> bool {
        match *self {}
    }
}
