//! The values in the registry that name a driver to a loader.

use std::io::{self, ErrorKind, Write, stdout};
use std::path::PathBuf;

use davit_system::os::Registry;

use super::is_davit;
use crate::{Outcome, library};

pub fn install(registry: &Registry) -> Outcome<()> {
    let library = library::find()?;
    if !registry.drivers().contains(&(library.clone(), true)) {
        registry.add(&library).map_err(|error| refusal(registry, &error))?;
    }
    for other in copies(registry).filter(|other| !other.as_os_str().eq_ignore_ascii_case(&library)) {
        registry.remove(&other).map_err(|error| refusal(registry, &error))?;
    }
    let (key, library) = (registry.name(), library.display());
    Ok(writeln!(stdout(), "{key} names {library}, which must stay there.\n`davit doctor` tests it.")?)
}

pub fn uninstall(registry: &Registry) -> Outcome<()> {
    if copies(registry).next().is_none() {
        writeln!(stdout(), "{} does not name Davit, so there is nothing to do.", registry.name())?;
    }
    for library in copies(registry) {
        registry.remove(&library).map_err(|error| refusal(registry, &error))?;
        writeln!(stdout(), "Removed {} from {}.", library.display(), registry.name())?;
    }
    Ok(())
}

fn copies(registry: &Registry) -> impl Iterator<Item = PathBuf> {
    registry.drivers().into_iter().map(|it| it.0).filter(|library| is_davit(library))
}

fn refusal(registry: &Registry, error: &io::Error) -> String {
    let remedy = "\nRun it as an administrator. `davit run -- PROGRAM` uses Davit without registering it.";
    let remedy = if error.kind() == ErrorKind::PermissionDenied { remedy } else { "" };
    format!("cannot write to {}: {error}{remedy}", registry.name())
}
