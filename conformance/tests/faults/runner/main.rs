//! Runs the kernels in conformance/tests/faults.

mod launch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use davit_conformance::built;
use davit_conformance::faults::Case;

const REPORT_STARTS: [&str; 9] = [
    "davit: ",
    "Invalid",
    "Unaligned",
    "Uninitialized",
    "Controlflow",
    "Index",
    "Work-group",
    "Read-write",
    "Write-write",
];

#[derive(Parser)]
enum Task {
    /// Launch one case, and print what the host sees
    Run(launch::Options),
    /// Show which cases and twins Davit and Oclgrind report, and fail if Davit misses what Oclgrind finds
    Compare {
        /// Oclgrind's driver
        #[arg(default_value = "/usr/lib/oclgrind/liboclgrind-rt-icd.so")]
        oclgrind: PathBuf,
    },
}

fn main() -> ExitCode {
    match Task::parse() {
        Task::Run(options) => launch::run(&options).expect("the case can be launched"),
        Task::Compare { oclgrind } if !compare(&oclgrind) => return ExitCode::FAILURE,
        Task::Compare { .. } => {}
    }
    ExitCode::SUCCESS
}

/// The first line of the first report, from Davit or from Oclgrind.
fn first_report(case: &Case, is_twin: bool, variables: &[(&str, &str)]) -> Option<String> {
    let mut command = built(std::env::current_exe().expect("the program has a path"));
    command.args(["run", case.name]).args(is_twin.then_some("--twin")).envs(variables.iter().copied());
    let errors = command.output().expect("the program can start itself").stderr;
    let is_report = |line: &&str| REPORT_STARTS.iter().any(|start| line.starts_with(start));
    String::from_utf8_lossy(&errors).lines().find(is_report).map(Into::into)
}

fn compare(oclgrind: &Path) -> bool {
    let driver = ("CONFORMANCE_DRIVER", oclgrind.to_str().expect("the path is text"));
    let checks = [driver, ("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNINITIALIZED", "1")];
    let (mut faults, mut ours, mut theirs, mut missed) = (0, 0, 0, 0);
    println!("{:52}{:10}Oclgrind", "case", "Davit");
    // Oclgrind would run an endless one for ever, and has only OpenCL C 1.2.
    for case in Case::all().filter(|case| !case.is_endless && !case.is_modern) {
        for is_twin in [false, true] {
            let is_reported = first_report(&case, is_twin, &[("DAVIT_CHECK", "1")]).is_some();
            let (peer, excuse) = (first_report(&case, is_twin, &checks), case.excuse().filter(|_| is_twin));
            missed += usize::from(peer.is_some() && !is_reported && excuse.is_none());
            if !is_twin {
                (faults, ours, theirs) = (faults + 1, ours + usize::from(is_reported), theirs + peer.iter().len());
            }
            if !is_twin || is_reported || peer.is_some() {
                let name = format!("{}{}", case.name, if is_twin { " (twin)" } else { "" });
                let verdict = if is_reported { "reports" } else { "silent" };
                println!("{name:52}{verdict:10}{}", excuse.or(peer.as_deref()).unwrap_or("silent"));
            }
        }
    }
    println!("Of {faults} faults, Davit reports {ours} and Oclgrind {theirs}. Davit misses {missed} of Oclgrind's.");
    missed == 0 && theirs > 0
}
