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

    fn entries(&self) -> Vec<PathBuf> {
        list(&self.cache()).iter().flat_map(|folder| list(folder)).collect()
    }

    fn only_entry(&self) -> PathBuf {
        let [entry] = self.entries().try_into().expect("there is one entry");
        entry
    }
}

fn list(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// An entry that is written again is another file.
fn identity(path: &Path) -> u64 {
    path.metadata().unwrap().ino()
}

#[test]
fn a_second_run_uses_the_first_runs_private_entry() {
    let site = Site::new();
    site.run(1);
    let entry = site.only_entry();
    let first = identity(&entry);
    site.run(1);
    assert_eq!(identity(&site.only_entry()), first);
    assert!(entry.ancestors().take(3).all(|path| path.metadata().unwrap().mode() & 0o077 == 0));

    fs::set_permissions(&entry, Permissions::from_mode(0o666)).unwrap();
    site.run(1);
    assert_ne!(identity(&entry), first, "an entry that others can write is not trusted");
}

#[test]
fn included_files_and_the_instruction_set_are_in_the_key() {
    let site = Site::new();
    site.run(1);
    site.run(2);
    assert_eq!(site.entries().len(), 2);
    printed(site.command("runs_a_long_kernel", 2).env("DAVIT_ISA", "sse2").env("DAVIT_VECTORISE", "0"));
    assert_eq!(site.entries().len(), 3);
}

#[test]
fn a_corrupt_entry_is_replaced() {
    let site = Site::new();
    site.run(1);
    let (entry, good) = (site.only_entry(), fs::read(site.only_entry()).unwrap());
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 0x40;
    for bad in [&[], &good[..good.len() - 1], &flipped] {
        fs::write(&entry, bad).unwrap();
        site.run(1);
        assert_eq!(fs::read(&entry).unwrap().len(), good.len());
        assert_ne!(fs::read(&entry).unwrap(), bad);
    }
}

#[test]
fn old_entries_make_room_and_other_files_stay() {
    let site = Site::new();
    site.run(1);
    let entry = site.only_entry();
    fs::remove_file(&entry).unwrap();
    for name in (0..300).map(|number| format!("{number:032x}")).chain(["notes".into()]) {
        File::create(entry.with_file_name(name)).unwrap().set_len(1 << 20).unwrap();
    }
    site.run(1);
    assert!(entry.exists() && entry.with_file_name("notes").exists());
    assert!(site.entries().iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() <= 17 << 20);
}

#[test]
fn racing_processes_share_a_cache() {
    let site = Site::new();
    let mut commands: Vec<_> = (0..6).map(|_| site.command("runs_a_long_kernel", 1)).collect();
    let racers: Vec<_> = commands.iter_mut().map(|command| command.spawn().unwrap()).collect();
    racers.into_iter().for_each(|mut racer| assert!(racer.wait().unwrap().success()));
    site.only_entry();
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
