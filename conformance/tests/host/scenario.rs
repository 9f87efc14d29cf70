//! Compiles the C scenarios, and runs one in a process of its own.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use davit_conformance::{c_compiler, command, use_tool};

/// A test for each scenario that needs nothing more, grouped by its source file.
macro_rules! scenarios {
    ($($file:ident: $($name:ident)+;)*) => {$(
        mod $file {$(
            #[test]
            fn $name() {
                assert_eq!(crate::printed(&mut crate::scenario(stringify!($name))), "");
            }
        )+}
    )*};
}

const SOURCES: &str = "host.c callbacks.c checked.c children.c errors.c events.c hosting.c memory.c programs.c queries.c \
    recorded.c scheduling.c shared.c unified.c";
/// The system's own sources, and what lets a program look up its scenarios.
const OWN: &str = if cfg!(windows) {
    "windows.c -Wl,--export-all-symbols -static"
} else {
    "linux.c limits.c machines.c process.c -rdynamic"
};

/// A file in the folder of these tests.
pub fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/host").join(name)
}

/// Runs the C compiler in the folder of the sources.
pub fn compile(name: &str, arguments: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Another process may be running the last one.
    let draft = tempfile::Builder::new().suffix(EXE_SUFFIX).tempfile_in(folder).unwrap().into_temp_path();
    let options = ["-std=gnu11", "-O1", "-Wall", "-Werror", "-Wno-deprecated-declarations", "-pthread", "-o"];
    use_tool(c_compiler().current_dir(file("c")).args(options).arg(&draft).args(arguments));
    let program = std::path::absolute(folder.join(name)).unwrap();
    draft.persist(&program).unwrap();
    program
}

pub fn compile_scenarios(name: &str, options: &[&str]) -> PathBuf {
    let words = [SOURCES, OWN, "-lOpenCL -lm"].into_iter().flat_map(str::split_whitespace);
    compile(name, &Vec::from_iter(options.iter().copied().chain(words)))
}

pub fn program() -> &'static Path {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| compile_scenarios(&format!("scenarios{EXE_SUFFIX}"), &[]));
    &PROGRAM
}

/// The device has four compute units, whatever the machine has.
pub fn scenario(name: &str) -> Command {
    let mut scenario = command(program());
    scenario.arg(name).env("DAVIT_THREADS", "4").env_remove("DAVIT_LOG");
    scenario
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output
}

/// What a command prints, which must succeed with nothing on standard error.
pub fn printed(command: &mut Command) -> String {
    let output = succeed(command);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap()
}
