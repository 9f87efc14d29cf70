//! Runs the kernels in conformance/faults.

mod launch;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::Parser;
use davit_conformance::faults::Case;

#[derive(Parser)]
enum Task {
    /// Launch one case, and print what the host sees
    Run(launch::Options),
    /// Show which cases and twins Davit and Oclgrind report, and fail if Davit is silent on a fault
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

/// What a case writes to standard error, which for either checker is its reports.
fn reports(case: &Case, is_twin: bool, variables: &[(&str, &str)]) -> String {
    let mut command = Command::new(std::env::current_exe().expect("the program has a path"));
    command.args(["run", case.name]).args(is_twin.then_some("--twin")).envs(variables.iter().copied());
    let output = command.output().expect("the program can start itself");
    let reports = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if output.status.success() { reports } else { format!("({})", output.status) }
}

fn compare(oclgrind: &std::path::Path) -> bool {
    let driver = ("CONFORMANCE_DRIVER", oclgrind.to_str().expect("the path is text"));
    let checks = [driver, ("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNINITIALIZED", "1")];
    let (mut faults, mut theirs, mut missed) = (0, 0, 0);
    println!("{:44}{:10}Oclgrind", "case", "Davit");
    // Oclgrind would run an endless one for ever.
    for (case, is_twin) in Case::all().filter(|case| !case.is_endless).flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let (ours, peer) = (reports(&case, is_twin, &[("DAVIT_CHECK", "1")]), reports(&case, is_twin, &checks));
        let is_reported = ours.starts_with("davit: ");
        if !is_twin {
            faults += 1;
            theirs += usize::from(!peer.is_empty() && !peer.starts_with('('));
            missed += usize::from(!is_reported);
        }
        if !is_twin || !ours.is_empty() || !peer.is_empty() {
            let name = format!("{}{}", case.name, if is_twin { " (twin)" } else { "" });
            let verdict = if is_reported { "reports" } else { "silent" };
            println!("{name:44}{verdict:10}{}", peer.lines().next().unwrap_or("silent"));
        }
    }
    println!("Of {faults} faults, Oclgrind reports {theirs} and Davit {}.", faults - missed);
    missed == 0 && theirs > 0
}
