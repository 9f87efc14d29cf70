//! The registry, and `davit run` without it.

use std::process::{Command, Output};

use davit_conformance::{library, succeed};

use crate::{Installation, assert_fails};

const KEY: &str = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors";

fn set(name: &str, value: &str) {
    succeed(Command::new("reg").args(["add", KEY, "/v", name, "/t", "REG_DWORD", "/d", value, "/f"]));
}

/// Puts back the driver that the other tests use.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        succeed(Command::new("reg").args(["delete", KEY, "/f"]));
        set(&library().to_string_lossy(), "0");
    }
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// It is one test, since there is one key.
#[test]
fn the_loader_finds_what_is_installed_or_run() {
    assert!(
        std::env::var_os("WINEPREFIX").is_some(),
        "this test empties the key, so it needs a Wine prefix of its own"
    );
    let (installation, _restore) = (Installation::with_launcher(), Restore);
    let davit = |words: &[&str]| installation.davit(words).output().unwrap();
    let values = || succeed(Command::new("reg").args(["query", KEY])).to_lowercase();
    set(r"C:\gone\other.dll", "0");
    for _ in 0..2 {
        assert!(davit(&["uninstall"]).status.success());
        assert!(values().contains("other.dll") && !values().contains("davit.dll"));
    }
    assert_fails(davit(&["doctor"]), 1, "Davit is not registered");

    let launch = installation.path("launch.exe");
    let run = |flag, kernel| davit(&["run", flag, launch.to_str().unwrap(), kernel, "3", "exit"]);
    assert_eq!(Command::new(&launch).args(["wide", "1", "exit"]).status().unwrap().code(), Some(2));
    assert!(run("--", "wide").status.success());
    assert!(errors(&run("--profile", "wide")).lines().any(|line| line.split_whitespace().take(2).eq(["wide", "3"])));
    assert_fails(run("--check", "wild"), 1, "faults reported: 1");

    set(r"C:\gone\davit.dll", "0");
    assert_fails(davit(&["doctor"]), 1, "is stale");
    for _ in 0..2 {
        assert!(davit(&["install"]).status.success());
        assert!(values().matches("davit.dll").count() == 1 && values().contains(r"\bin\davit.dll"), "{}", values());
    }
    assert!(succeed(&mut installation.davit(&["doctor"])).contains("a kernel ran on Davit"));
}

#[test]
fn run_passes_on_the_status() {
    let installation = Installation::new(Some("bin"));
    for flag in ["--as-gpu", "--check", "--profile"] {
        let run = |command: &[&str]| installation.davit(&["run", flag]).args(command).output().unwrap();
        assert_eq!(["7", "1000"].map(|code| run(&["cmd", "/c", "exit", code]).status.code()), [Some(7), Some(1000)]);
        assert_fails(run(&["no-such-program"]), 127, "cannot run no-such-program");
    }
    assert_fails(Installation::new(None).run(&["cmd"]), 125, "cargo build --release");
}

#[test]
fn paths_may_have_drives_backslashes_spaces_and_any_letters() {
    let installation = Installation::new(None);
    installation.write("Mes données/новый/units.h", "#include \"..\\near.h\"\n#define UNITS 1");
    installation.write("Mes données/near.h", "#pragma once\nconstant int near = 1;");
    let folder = std::path::absolute(installation.path("Mes données")).unwrap().display().to_string();
    assert!(folder.contains(":\\"), "{folder}");
    let source = format!(
        "#include <новый\\units.h>\n#include \"{folder}\\NEAR.H\"\nkernel void k(global int *a) {{ *a = UNITS + near; }}"
    );
    installation.write("k.cl", source + "\n#include \"новый\\wrong.h\"");
    installation.write("Mes données/новый/wrong.h", "#warning here");
    for options in [&["-I", &folder][..], &[&format!("-I{folder}\\")]] {
        let output = installation.davit(&["build", "k.cl"]).args(options).output().unwrap();
        assert_fails(output, 0, r"Mes données\новый\wrong.h:1:2: warning: here");
    }
}
