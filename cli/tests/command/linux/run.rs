//! `davit run`.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Output, Stdio};

use davit_conformance::succeed;

use crate::{Installation, assert_fails};

#[test]
fn run_shows_only_davit() {
    for folder in ["bin", "lib", "lib/davit", "lib/python3.12/site-packages/pyopencl/.libs"] {
        let installation = Installation::new(Some(folder));
        let list = succeed(installation.davit(&["run", "clinfo", "--list"]).env("OCL_ICD_VENDORS", "elsewhere"));
        assert!(list.starts_with("Platform #0: Davit\n") && !list.contains("Platform #1"), "{list}");
    }
}

#[test]
fn run_passes_on_the_status_and_the_signal() {
    let installation = Installation::new(Some("bin"));
    for flag in ["--as-gpu", "--check", "--profile"] {
        let run = |command: &[&str]| installation.davit(&["run", flag]).args(command).output().unwrap();
        assert_eq!(run(&["sh", "-c", "exit 7"]).status.code(), Some(7));
        assert_eq!(run(&["sh", "-c", "kill -TERM $$"]).status.signal(), Some(libc::SIGTERM));
        assert_eq!(run(&["sh", "-c", "kill -KILL $$"]).status.signal(), Some(libc::SIGKILL));
        assert_fails(run(&["no-such-program"]), 127, "cannot run no-such-program");
    }
}

#[test]
fn run_says_when_the_library_is_missing() {
    assert_fails(Installation::new(None).run(&["true"]), 125, "cargo build --release");
}

#[test]
fn run_refuses_a_folder_that_others_can_change() {
    let installation = Installation::new(Some("bin"));
    assert!(installation.run(&["true"]).status.success());
    let own = fs::read_dir(installation.path("tmp")).unwrap().next().unwrap().unwrap().path();
    fs::set_permissions(own, fs::Permissions::from_mode(0o777)).unwrap();
    assert_fails(installation.run(&["true"]), 125, "only you can change");
}

#[test]
fn as_gpu_changes_how_the_device_is_found() {
    let installation = Installation::new(Some("bin"));
    for (flag, is, is_not) in [("--", "CPU", "GPU"), ("--as-gpu", "GPU", "CPU")] {
        let report = succeed(&mut installation.davit(&["run", flag, "clinfo"]));
        let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
        let findings = [
            format!("Device Type {is} "),
            format!("CL_DEVICE_TYPE_{is}) Success"),
            format!("CL_DEVICE_TYPE_{is_not}) No devices found"),
            "CL_DEVICE_TYPE_DEFAULT) Success".into(),
        ];
        assert!(findings.iter().all(|finding| report.contains(finding)), "{report}");
    }
}

fn row(output: &Output, kernel: &str) -> Vec<f64> {
    let table = String::from_utf8_lossy(&output.stderr);
    let line = table.lines().rev().find_map(|line| line.strip_prefix(kernel)).unwrap_or_else(|| panic!("{table}"));
    line.replace(',', "").split_whitespace().map_while(|cell| cell.parse().ok()).collect()
}

#[test]
fn the_profile_covers_children_however_they_end() {
    let installation = Installation::with_launcher();
    let script = "$CONFORMANCE_RUNNER ./launch wide 3 exit; $CONFORMANCE_RUNNER ./launch wide 10 fork & $CONFORMANCE_RUNNER ./launch wide 100 kill; wait; exit 9";
    let output = installation.davit(&["run", "--profile", "sh", "-c", script]).output().unwrap();
    let [launches, build, run, width, ..] = row(&output, "wide")[..] else { panic!("{output:?}") };
    assert!(launches == 123.0 && build > 0.0 && run > 0.0 && width >= 4.0, "{output:?}");
    assert!(output.stdout.is_empty());
    assert_fails(output, 9, "programs built: 3,");
    let own = fs::read_dir(installation.path("tmp")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(fs::read_dir(own).unwrap().count(), 1, "only the vendors folder stays");

    let nested = [
        "run",
        "--profile",
        "sh",
        "-c",
        "exec $CONFORMANCE_RUNNER bin/davit run --profile $CONFORMANCE_RUNNER ./launch wide 2 kill",
    ];
    let output = installation.davit(&nested).env("DAVIT_VECTORISE", "0").output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGKILL));
    assert!(matches!(row(&output, "wide")[..], [2.0, _, _, 1.0]), "{output:?}");
}

#[test]
fn a_report_fails_the_run_even_if_every_process_ignores_it() {
    let installation = Installation::with_launcher();
    let check = |script| installation.davit(&["run", "--check", "sh", "-c", script]).output().unwrap();
    let clean = check("$CONFORMANCE_RUNNER ./launch wide 2 exit");
    assert!(clean.status.success() && clean.stderr.is_empty(), "{clean:?}");
    assert_fails(check("$CONFORMANCE_RUNNER ./launch wild 2 exit"), 1, "faults reported: 1");
    assert_fails(
        check("$CONFORMANCE_RUNNER ./launch wild 1 kill 2>/dev/null; $CONFORMANCE_RUNNER ./launch wide 1 exit"),
        1,
        "faults reported: 1",
    );
    assert_fails(
        check("$CONFORMANCE_RUNNER bin/davit run --profile $CONFORMANCE_RUNNER ./launch wild 1 exit; true"),
        1,
        "faults reported: 1",
    );
    assert_fails(check("$CONFORMANCE_RUNNER ./launch wild 1 exit; exit 7"), 7, "faults reported: 1");
}

#[test]
fn a_signal_reaches_the_profiled_program() {
    let installation = Installation::new(Some("bin"));
    let script = "trap 'exit 42' TERM; echo; while :; do sleep 0.01; done";
    for (signal, status) in [(libc::SIGTERM, Some(42)), (libc::SIGKILL, None)] {
        let mut davit = installation.davit(&["run", "--profile", "sh", "-c", script]);
        let mut davit = davit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        davit.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        // SAFETY: it takes no pointer, and the child has not been reaped.
        unsafe { libc::kill(davit.id() as _, signal) };
        // The pipes close only once the program has ended too.
        assert_eq!(davit.wait_with_output().unwrap().status.code(), status);
    }
}

#[test]
fn a_file_that_is_no_tally_is_left_alone() {
    let installation = Installation::with_launcher();
    installation.write("notes", "mine");
    succeed(
        installation
            .davit(&["run", "sh", "-c", "exec $CONFORMANCE_RUNNER ./launch wide 1 exit"])
            .env("DAVIT_TALLY", "notes"),
    );
    assert_eq!(fs::read(installation.path("notes")).unwrap(), b"mine");
}

#[test]
fn the_perf_map_names_kernels_on_request() {
    let installation = Installation::with_launcher();
    let map = |setting| {
        let mut launch = installation.davit(&["run", "sh", "-c", "exec $CONFORMANCE_RUNNER ./launch wide 1 exit"]);
        let mut child = launch.env("DAVIT_PERF_MAP", setting).spawn().unwrap();
        assert!(child.wait().unwrap().success());
        let path = format!("/tmp/perf-{}.map", child.id());
        fs::read_to_string(&path).inspect(|_| fs::remove_file(&path).unwrap()).unwrap_or_default()
    };
    assert!(!map("0").contains("wide"));
    let map = map("1");
    let [.., start, bytes, "wide"] = map.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{map}") };
    assert!([start, bytes].iter().all(|number| u64::from_str_radix(number, 16).unwrap() > 0));
}
