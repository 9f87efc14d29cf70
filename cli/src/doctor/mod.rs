//! `davit doctor`: follows the path from a program to the device, and says where it breaks.

mod loader;

use std::env;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use davit_system::os::{HOW_TO_GET_A_LOADER, LOADER, Registry};

use crate::install::{ICD_FILE, SYSTEM_VENDORS, is_davit, read_icd};
use crate::{Outcome, library};
use loader::Library;

/// Each takes the place of the system's folder, and the first wins.
const OVERRIDES: [&str; 2] = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"];
const HOW_TO_REGISTER: &str = "`davit install` registers it, and `davit run -- PROGRAM` works without that.";

#[derive(Default)]
struct Doctor {
    problems: usize,
}

/// Each finding is printed at once, since the next driver to be loaded may crash.
fn say(verdict: &str, text: &str) {
    let _ = writeln!(stdout(), "{verdict:<9}{}", text.replace('\n', "\n         "));
}

pub fn doctor() -> Outcome<()> {
    let mut doctor = Doctor::default();
    let library = library::find();
    match &library {
        Ok(path) => say("ok", &format!("this command's driver is {}", path.display())),
        Err(error) => say("note", &error.to_string()),
    }
    for (name, value) in env::vars_os() {
        if ["DAVIT_", "OCL_ICD_", "OPENCL_"].iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        {
            say("note", &format!("{}={}", name.display(), value.display()));
        }
    }
    let pyopencl = library.ok().and_then(|library| pyopencl_loader(&library));
    let is_registered = doctor.examine_registration();
    match pyopencl {
        Some(_) if !is_registered => say("note", &format!("only PyOpenCL can find Davit.\n{}", why_unregistered())),
        _ => doctor.examine_system(is_registered),
    }
    if let Some(loader) = pyopencl {
        doctor.examine_loader(&loader, "PyOpenCL's loader", "Install PyOpenCL again.");
    }
    if doctor.problems == 0 { Ok(()) } else { Err(format!("problems found: {}", doctor.problems).into()) }
}

impl Doctor {
    fn problem(&mut self, text: &str) {
        self.problems += 1;
        say("PROBLEM", text);
    }

    fn examine_system(&mut self, is_registered: bool) {
        if !is_registered {
            self.problem(&format!("Davit is not registered.\n{}", why_unregistered()));
        }
        self.examine_loader(Path::new(LOADER), "the system's ICD loader", HOW_TO_GET_A_LOADER);
    }

    /// Whether anything that the loader reads names Davit, even if in vain.
    fn examine_registration(&mut self) -> bool {
        let mut is_registered = false;
        for (origin, library) in drivers() {
            let is_ours = origin.ends_with(ICD_FILE) || library.as_deref().is_ok_and(is_davit);
            is_registered |= is_ours;
            let origin = origin.display();
            let stale =
                |name: &Path, error| format!("{origin} is stale: it names {name:?}, which cannot be loaded.\n{error}");
            let unreadable = |error| format!("{origin} cannot be read: {error}");
            let opened = library.map_err(unreadable).and_then(|name| match Library::open(&name) {
                Ok(_) => Ok(name),
                Err(error) => Err(stale(&name, error)),
            });
            match opened {
                Ok(name) => say("ok", &format!("{origin} names {}", name.display())),
                Err(why) if is_ours => self.problem(&format!("{why}\n`davit install` writes it again.")),
                Err(why) => say("note", &why),
            }
        }
        is_registered
    }

    fn examine_loader(&mut self, file: &Path, title: &str, remedy: &str) {
        let loader = match Library::open(file) {
            Ok(loader) => loader,
            Err(error) => return self.problem(&format!("{title} is missing or broken: {error}\n{remedy}")),
        };
        let platforms = match loader.platforms() {
            Ok(platforms) => platforms,
            Err(error) => return self.problem(&format!("{title} cannot list the platforms: {error}")),
        };
        let names: Vec<_> = platforms.iter().map(|(name, _)| name.as_str()).collect();
        let list = if names.is_empty() { "no platform".into() } else { names.join(", ") };
        let Some(position) = names.iter().position(|&name| name == "Davit") else {
            return self.problem(&format!("{title} does not find Davit. It lists {list}"));
        };
        say("ok", &format!("{title} lists {list}"));
        if position > 0 {
            say(
                "note",
                &format!("a program that takes the first platform gets {}, unless under `davit run`", names[0]),
            );
        }
        match loader.run_a_kernel(platforms[position].1) {
            Ok(()) => say("ok", "a kernel ran on Davit, and its results are right"),
            Err(error) => {
                self.problem(&format!("a kernel failed on Davit: {error}\nDAVIT_LOG=1 explains failed calls."))
            }
        }
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn overriding() -> Option<(&'static str, PathBuf)> {
    OVERRIDES.into_iter().find_map(|name| Some((name, variable(name)?)))
}

fn why_unregistered() -> String {
    if let Some(registry) = Registry::of_loader() {
        return format!("No value that is 0 in {} names it.\n{HOW_TO_REGISTER}", registry.name());
    }
    match overriding() {
        Some((name, place)) => format!(
            "{name} overrides {SYSTEM_VENDORS}, and {} does not name Davit.\n\
             Unset it, or use `davit install --vendors FOLDER` or `davit run -- PROGRAM`.",
            place.display()
        ),
        None => format!("Nothing in {SYSTEM_VENDORS} names it.\n{HOW_TO_REGISTER}"),
    }
}

/// A driver's library, after what names it.
type Driver = (PathBuf, std::io::Result<PathBuf>);

fn drivers() -> Vec<Driver> {
    let registry = Registry::of_loader();
    let mut drivers = match &registry {
        Some(key) => key.drivers().into_iter().filter(|it| it.1).map(|it| (key.name().into(), Ok(it.0))).collect(),
        None => drivers_in(&overriding().map_or(SYSTEM_VENDORS.into(), |(_, place)| place)),
    };
    if let Some(extra) = variable("OCL_ICD_FILENAMES").filter(|_| !registry.is_some_and(|it| it.is_all_that_is_read()))
    {
        drivers.extend(env::split_paths(&extra).map(|library| ("OCL_ICD_FILENAMES".into(), Ok(library))));
    }
    drivers
}

/// `place` is a folder, an `.icd` file or a library.
fn drivers_in(place: &Path) -> Vec<Driver> {
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let read = |file: PathBuf| (file.clone(), read_icd(&file));
    let mut drivers: Vec<_> = match place.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(|path| is_icd(path)).map(read).collect(),
        // A bare name is looked for in the usual folder first.
        Err(_) if is_icd(place) => {
            let usual = variable(OVERRIDES[1]).unwrap_or(SYSTEM_VENDORS.into()).join(place);
            vec![read(if usual.exists() { usual } else { place.into() })]
        }
        Err(_) if variable(OVERRIDES[0]).is_some() => vec![(OVERRIDES[0].into(), Ok(place.into()))],
        Err(_) => Vec::new(),
    };
    drivers.sort_by(|a, b| a.0.cmp(&b.0));
    drivers
}

/// The loader in PyOpenCL's wheel, if Davit's wheel is beside it. It is told where it is, as PyOpenCL would tell it.
fn pyopencl_loader(library: &Path) -> Option<PathBuf> {
    let folder = library.parent().filter(|folder| folder.ends_with(library::IN_PYTHON))?;
    let mut files = folder.read_dir().ok()?.flatten();
    let loader = files.find(|file| file.file_name().as_encoded_bytes().starts_with(b"libOpenCL"))?;
    // SAFETY: no driver has been loaded, so this is the only thread.
    unsafe { env::set_var("PYOPENCL_HOME", folder.parent()?) };
    Some(loader.path())
}
