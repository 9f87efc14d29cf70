//! The `davit` command, copied to a folder of its own.

mod build;
mod checking;
#[cfg(target_os = "linux")]
mod linux;
mod remarks;
#[cfg(target_os = "windows")]
mod windows;

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use davit_conformance::{built, c_compiler, library, succeed, use_tool};
use tempfile::TempDir;

struct Installation(TempDir);

impl Installation {
    /// Links, not copies: a file that one thread has open for writing cannot be executed by another.
    fn new(library_folder: Option<&str>) -> Self {
        let root = tempfile::Builder::new().prefix("with space").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        ["bin", "lib", "tmp"].into_iter().for_each(|folder| fs::create_dir(root.path().join(folder)).unwrap());
        fs::hard_link(env!("CARGO_BIN_EXE_davit"), root.path().join(format!("bin/davit{EXE_SUFFIX}"))).unwrap();
        if let Some(folder) = library_folder {
            fs::create_dir_all(root.path().join(folder)).unwrap();
            fs::hard_link(library(), root.path().join(folder).join(library().file_name().unwrap())).unwrap();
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
        let mut command = built(self.path("bin/davit"));
        command.args(arguments).current_dir(&self.0).env("TMPDIR", self.path("tmp"));
        command.env("DAVIT_CACHE_DIR", self.path("cache"));
        command
    }

    /// With `./launch`, whose use is at the top of its source, and two kernels for it.
    fn with_launcher() -> Self {
        let installation = Self::new(Some("bin"));
        installation.write("launch.c", include_str!("launch.c"));
        use_tool(c_compiler().current_dir(&installation.0).args(["launch.c", "-g", "-o", "launch", "-lOpenCL"]));
        installation.write(
            "kernels.cl",
            "kernel void wide(global float *a) { a[get_global_id(0)] = sqrt(a[get_global_id(0)] + 1); }
             kernel void wild(global float *a) { a[get_global_id(0) + 1] = 1; }",
        );
        installation
    }

    /// The words that launch a kernel once.
    fn launch(&self, kernel: &str) -> Vec<String> {
        let program = self.path("launch").to_str().unwrap().into();
        std::env::var("CONFORMANCE_RUNNER")
            .into_iter()
            .chain([program, kernel.into(), "1".into(), "exit".into()])
            .collect()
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
