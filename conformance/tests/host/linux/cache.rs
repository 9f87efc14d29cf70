//! The kernel cache is private and bounded, and never changes a result.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::scenario::{printed, scenario};

/// A working directory, which also holds the cache.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn cache(&self) -> PathBuf {
        self.0.path().join("davit")
    }

    /// `seed` goes in a file that the kernel includes.
    fn command(&self, name: &str, seed: u32) -> Command {
        fs::write(self.0.path().join("seed.h"), format!("#define SEED {seed}")).unwrap();
        let mut command = scenario(name);
        command.arg(seed.to_string()).current_dir(&self.0).env_remove("DAVIT_CACHE_DIR");
        command.env("XDG_CACHE_HOME", self.0.path());
        command
    }

    fn run(&self, seed: u32) {
        printed(&mut self.command("runs_a_long_kernel", seed));
    }

    /// A kernel may have several.
    fn entries(&self) -> Vec<PathBuf> {
        let mut entries: Vec<_> = list(&self.cache()).iter().flat_map(|folder| list(folder)).collect();
        entries.sort();
        entries
    }

    /// An entry that is written again is another file.
    fn identities(&self) -> Vec<u64> {
        self.entries().iter().map(|entry| entry.metadata().unwrap().ino()).collect()
    }

    fn has_replaced(&self, identities: &[u64]) -> bool {
        self.identities().iter().zip(identities).all(|(new, old)| new != old)
    }

    fn filled() -> Self {
        let site = Self::new();
        site.run(1);
        assert!(!site.entries().is_empty());
        site
    }
}

fn list(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_second_run_uses_the_first_runs_private_entries() {
    let site = Site::filled();
    let first = site.identities();
    site.run(1);
    assert_eq!(site.identities(), first);
    let entry = &site.entries()[0];
    assert!(entry.ancestors().take(3).all(|path| path.metadata().unwrap().mode() & 0o077 == 0));

    site.entries().iter().for_each(|entry| fs::set_permissions(entry, Permissions::from_mode(0o666)).unwrap());
    site.run(1);
    assert!(site.has_replaced(&first), "an entry that others can write is not trusted");
}

#[test]
fn included_files_and_settings_are_in_the_key() {
    let site = Site::filled();
    let each = site.entries().len();
    site.run(2);
    assert_eq!(site.entries().len(), 2 * each);
    printed(site.command("runs_a_long_kernel", 2).env("DAVIT_ISA", "sse2").env("DAVIT_VECTORISE", "0"));
    assert_eq!(site.entries().len(), 3 * each);
}

#[test]
fn corrupt_entries_are_replaced() {
    let site = Site::filled();
    let damages: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| _ = bytes.pop(), |bytes| bytes[17..].reverse()];
    for damage in damages {
        for entry in site.entries() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(&entry, bytes).unwrap();
        }
        let damaged = site.identities();
        site.run(1);
        assert!(site.has_replaced(&damaged));
    }
}

#[test]
fn old_entries_make_room_and_other_files_stay() {
    let site = Site::filled();
    let entry = &site.entries()[0];
    site.entries().iter().for_each(|entry| fs::remove_file(entry).unwrap());
    for name in (0..300).map(|number| format!("{number:032x}")).chain(["notes".into()]) {
        File::create(entry.with_file_name(name)).unwrap().set_len(1 << 20).unwrap();
    }
    site.run(1);
    assert!(entry.exists() && entry.with_file_name("notes").exists());
    assert!(site.entries().iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() <= 18 << 20);
}

#[test]
fn racing_processes_share_a_cache() {
    let site = Site::new();
    let mut commands: Vec<_> = (0..6).map(|_| site.command("runs_a_long_kernel", 1)).collect();
    let racers: Vec<_> = commands.iter_mut().map(|command| command.spawn().unwrap()).collect();
    racers.into_iter().for_each(|mut racer| assert!(racer.wait().unwrap().success()));
    let names =
        |site: &Site| site.entries().iter().map(|path| path.file_name().unwrap().to_owned()).collect::<Vec<_>>();
    assert_eq!(names(&site), names(&Site::filled()));
}

#[test]
fn a_cache_that_is_off_or_unusable_changes_nothing() {
    let site = Site::new();
    for place in ["off", "", "seed.h/cache"] {
        printed(site.command("runs_a_long_kernel", 1).env("DAVIT_CACHE_DIR", place));
    }
    printed(&mut site.command("runs_a_long_kernel_on_a_read_only_file_system", 1));
    printed(&mut site.command("runs_a_long_kernel_with_no_room_for_files", 1));
    assert_eq!(list(site.0.path()), [site.0.path().join("seed.h")]);
    printed(site.command("runs_a_long_kernel", 1).env("DAVIT_CACHE_DIR", "moved"));
    assert!(site.0.path().join("moved").exists() && !site.cache().exists());
}
