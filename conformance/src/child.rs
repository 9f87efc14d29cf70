//! Runs a test again in child processes, since the driver reads its variables once.
//!
//! A child starts the same test afresh and exits when the closure returns, so a test makes one such call, first thing.

use std::ffi::OsStr;
use std::io::{self, Write, stdout};
use std::process::{self, Command, Output};
use std::{env, thread};

/// Set in a child.
const CHILD: &str = "CONFORMANCE_CHILD";
/// What a child prints before and after the closure runs.
const MARK: &str = "\n--- child ---\n";

/// Every way that the driver can compile a kernel. The host's features cap each one.
#[cfg(target_arch = "aarch64")]
const LEVELS: &[&[(&str, &str)]] = &[&[], &[("DAVIT_VECTORISE", "0")]];
#[cfg(target_arch = "x86_64")]
const LEVELS: &[&[(&str, &str)]] = &[
    &[("DAVIT_ISA", "sse2")],
    &[("DAVIT_ISA", "sse4.1")],
    &[("DAVIT_ISA", "avx")],
    &[("DAVIT_ISA", "avx2"), ("DAVIT_BACKEND", "cranelift")],
    &[("DAVIT_ISA", "avx2")],
    &[("DAVIT_ISA", "")],
    &[("DAVIT_VECTORISE", "0")],
];

/// qemu's names for SSE2 and nothing more, a Pentium 4, an Atom 330 and a Phenom II.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub const OLD_CPUS: &[&str] = &["Opteron_G1,-sse3", "Opteron_G1", "n270,+lm,+syscall,+cx16", "phenom"];
/// One with no LSE.
#[cfg(target_arch = "aarch64")]
pub const OLD_CPUS: &[&str] = &["cortex-a53"];
/// qemu-user runs only Linux programs.
#[cfg(not(target_os = "linux"))]
pub const OLD_CPUS: &[&str] = &[];

/// A command that runs a program on one of those.
pub fn on_cpu(cpu: &str, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(format!("qemu-{}", env::consts::ARCH));
    command.args(["-cpu", cpu]).arg(program);
    command
}

/// A command for a program that was built for the tests' own processor, which `CONFORMANCE_RUNNER` may be emulating.
pub fn built(program: impl AsRef<OsStr>) -> Command {
    let Some(runner) = env::var_os("CONFORMANCE_RUNNER") else { return Command::new(program) };
    let mut command = Command::new(runner);
    command.arg(program);
    command
}

/// A C compiler for that processor.
pub fn c_compiler() -> Command {
    Command::new(env::var_os("CONFORMANCE_CC").unwrap_or("cc".into()))
}

/// Runs `body` with these variables set, and gives what it wrote to standard output, a kernel's `printf` included.
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    serve_parent(body);
    rerun(built(this_program()).envs(variables.iter().copied()))
}

/// Runs `body` at each ISA level, on both back ends, and without the vectoriser.
pub fn at_every_level(body: impl FnOnce()) {
    if has_one_level() {
        return body();
    }
    serve_parent(body);
    for variables in LEVELS {
        rerun(built(this_program()).envs(variables.iter().copied()));
    }
}

/// As [`at_every_level`], and also on the old CPUs that qemu-user emulates.
pub fn everywhere(body: impl FnOnce()) {
    at_every_level(body);
    for cpu in OLD_CPUS.iter().filter(|_| !has_one_level()) {
        rerun(&mut on_cpu(cpu, this_program()));
    }
}

/// A command that runs a program with `DAVIT_ISA=avx512`, in an emulator if the host lacks that.
pub fn with_avx512(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/emulator/avx512"));
    command.arg(program);
    command
}

/// Whether that emulator runs this process's kernels. docs/backends.md lists what it rounds wrongly.
pub fn is_in_bochs() -> bool {
    env::var_os("EMULATOR_MEMORY").is_some()
}

/// Whether the tests were started by such a command, and so keep to its level.
fn has_one_level() -> bool {
    env::var_os("DAVIT_ISA").is_some_and(|level| level == "avx512")
}

fn this_program() -> std::path::PathBuf {
    env::current_exe().expect("the program has a path")
}

/// Returns only in the parent.
fn serve_parent(body: impl FnOnce()) {
    if env::var_os(CHILD).is_some() {
        let mark = || write!(stdout(), "{MARK}").and_then(|()| stdout().flush()).expect("the parent is reading");
        mark();
        body();
        mark();
        process::exit(0);
    }
}

fn rerun(command: &mut Command) -> String {
    let test = thread::current();
    command.args(["--exact", test.name().expect("this is a test's thread"), "--nocapture"]).env(CHILD, "1");
    match succeed(command).split(MARK).collect::<Vec<_>>()[..] {
        [_, printed, _] => printed.into(),
        _ => panic!("{command:?} did not run the test to its end"),
    }
}

/// Runs a command that must succeed, and gives its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    printed(command.output(), command)
}

/// As [`succeed`], for a tool of the machine that runs the tests or emulates theirs.
#[track_caller]
pub fn use_tool(tool: &mut Command) -> String {
    printed(crate::platform::run_tool(tool), tool)
}

#[track_caller]
fn printed(output: io::Result<Output>, command: &Command) -> String {
    let output = output.unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} ended with {}\n{printed}{errors}", output.status);
    // The C library of Windows ends its lines so.
    printed.replace("\r\n", "\n")
}
