//! Runs the walks through docs/debugging.md, so that what they show stays true.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::Installation;

const PAGE: &str = include_str!("../../../../docs/debugging.md");

/// In the page, `…` stands for what differs from run to run, or is left out.
fn shows(printed: &str, shown: &str) -> bool {
    shown.split('…').map(str::trim).try_fold(printed, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// A block whose first line is a comment with a file's name is that file. One of `console` has commands and their output.
#[test]
#[cfg_attr(
    not(target_arch = "x86_64"),
    ignore = "the page shows x86-64, and the tests' Python is the emulator's host's"
)]
fn the_page_on_debugging_shows_what_happens() {
    let installation = Installation::new(Some("bin"));
    let python = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/venv/bin");
    let path = format!("{}:{}:{}", installation.path("bin").display(), python.display(), env::var("PATH").unwrap());
    let mut commands = 0;
    for (language, text) in PAGE.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match (language, text.lines().next().and_then(|line| line.split_once(' '))) {
            ("c" | "python", Some(("//" | "#", name))) => installation.write(name, text),
            ("console", _) => {
                for (command, shown) in format!("\n{text}")
                    .replace("\\\n", "")
                    .split("\n$ ")
                    .skip(1)
                    .map(|it| it.split_once('\n').unwrap_or((it, "")))
                {
                    let mut shell = Command::new("sh");
                    shell
                        .args(["-c", &format!("exec 2>&1; {command}")])
                        .current_dir(&installation.0)
                        .env("PATH", &path);
                    shell
                        .env("TMPDIR", installation.path("tmp"))
                        .env("HOME", installation.path("tmp"))
                        .env("SHELL", "/bin/sh");
                    let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
                    assert!(shows(&printed, shown), "{command} printed:\n{printed}");
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    assert!(commands > 6);
}
