//! The `davit` command, copied to a folder of its own.

mod build;
mod doctor;
mod install;
mod mpi;
mod run;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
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
            fs::create_dir_all(root.path().join(folder)).unwrap();
            symlink(library(), root.path().join(folder).join("libdavit.so")).unwrap();
        }
        Self(root)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn davit(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.path("bin/davit"));
        command.args(arguments).current_dir(&self.0).env("TMPDIR", self.path("tmp"));
        command.env("DAVIT_CACHE_DIR", self.path("cache"));
        command
    }

    fn run(&self, command: &[&str]) -> Output {
        self.davit(&["run", "--"]).args(command).output().unwrap()
    }
}

fn assert_fails(output: Output, status: i32, words: &str) {
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    assert!(String::from_utf8_lossy(&[&*output.stdout, &output.stderr].concat()).contains(words), "{output:?}");
}

#[test]
fn the_demo_needs_no_library() {
    let report = succeed(&mut Installation::new(None).davit(&["demo"]));
    assert!(report.contains("GFLOP/s") && report.contains("results match"), "{report}");
}
