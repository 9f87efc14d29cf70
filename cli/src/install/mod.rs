//! `davit install` and `davit uninstall`.

mod folder;
mod registry;

use std::path::{Path, PathBuf};

use davit_system::os::Registry;

use crate::Outcome;
use folder::Folder;
pub use folder::{ICD_FILE, SYSTEM_VENDORS, is_davit, read_icd, write_icd};

#[derive(clap::Args)]
pub struct Vendors {
    /// A folder in which the ICD loader looks for drivers, in place of /etc/OpenCL/vendors or the registry
    #[arg(long, value_name = "FOLDER")]
    vendors: Option<PathBuf>,
}

impl Vendors {
    pub fn install(&self) -> Outcome<()> {
        self.registry().map_or_else(|| self.folder().install(), |it| registry::install(&it))
    }

    pub fn uninstall(&self) -> Outcome<()> {
        self.registry().map_or_else(|| self.folder().uninstall(), |it| registry::uninstall(&it))
    }

    fn registry(&self) -> Option<Registry> {
        Registry::of_loader().filter(|_| self.vendors.is_none())
    }

    fn folder(&self) -> Folder<'_> {
        Folder { vendors: self.vendors.as_deref().unwrap_or(Path::new(SYSTEM_VENDORS)) }
    }
}
