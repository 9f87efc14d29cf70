//! The `davit` command, copied to a folder of its own.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use davit_conformance::{library, succeed};
use tempfile::TempDir;

struct Installation(TempDir);

impl Installation {
    /// Links, not copies: a file that one thread has open for writing cannot be executed by another.
    fn new(library_folder: Option<&str>) -> Self {
        let root = tempfile::Builder::new().prefix("with space").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        ["bin", "lib", "tmp"].into_iter().for_each(|folder| fs::create_dir(root.path().join(folder)).unwrap());
        fs::hard_link(env!("CARGO_BIN_EXE_davit"), root.path().join("bin/davit")).unwrap();
        if let Some(folder) = library_folder {
            symlink(library(), root.path().join(folder).join("libdavit.so")).unwrap();
        }
        Self(root)
    }

    fn davit(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.0.path().join("bin/davit"));
        command.args(arguments).env("TMPDIR", self.0.path().join("tmp")).env("XDG_CACHE_HOME", self.0.path());
        command
    }

    fn run(&self, command: &[&str]) -> Output {
        self.davit(&["run", "--"]).args(command).output().unwrap()
    }
}

fn assert_fails(output: Output, status: i32, words: &str) {
    assert_eq!(output.status.code(), Some(status));
    assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
}

#[test]
fn the_demo_needs_no_library() {
    let report = succeed(&mut Installation::new(None).davit(&["demo"]));
    assert!(report.contains("GFLOP/s") && report.contains("results match"), "{report}");
}

#[test]
fn run_shows_only_davit() {
    for folder in ["bin", "lib"] {
        let installation = Installation::new(Some(folder));
        let list = succeed(installation.davit(&["run", "clinfo", "--list"]).env("OCL_ICD_VENDORS", "elsewhere"));
        assert!(list.starts_with("Platform #0: Davit\n") && !list.contains("Platform #1"), "{list}");
    }
}

#[test]
fn run_passes_on_the_status_and_the_signal() {
    let installation = Installation::new(Some("bin"));
    assert_eq!(installation.run(&["sh", "-c", "exit 7"]).status.code(), Some(7));
    assert_eq!(installation.run(&["sh", "-c", "kill -TERM $$"]).status.signal(), Some(libc::SIGTERM));
    assert_fails(installation.run(&["no-such-program"]), 127, "cannot run no-such-program");
}

#[test]
fn run_says_when_the_library_is_missing() {
    assert_fails(Installation::new(None).run(&["true"]), 125, "cargo build --release");
}

#[test]
fn run_refuses_a_folder_that_others_can_change() {
    let installation = Installation::new(Some("bin"));
    assert!(installation.run(&["true"]).status.success());
    let own = fs::read_dir(installation.0.path().join("tmp")).unwrap().next().unwrap().unwrap().path();
    fs::set_permissions(own, fs::Permissions::from_mode(0o777)).unwrap();
    assert_fails(installation.run(&["true"]), 125, "only you can change");
}
