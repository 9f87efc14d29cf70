//! The `davit` command.

mod demo;
mod run;

use std::process::ExitCode;

use clap::Parser;

/// Davit, an OpenCL driver for CPUs
#[derive(Parser)]
#[command(name = "davit", version)]
enum Command {
    /// Run a few kernels, check their results and print their speed
    Demo,
    /// Run a program with Davit as its only OpenCL platform
    Run(run::Run),
}

/// What to tell the user, and the status to exit with.
struct Failure {
    message: String,
    status: u8,
}

fn main() -> ExitCode {
    let failure = match Command::parse() {
        Command::Demo => demo::demo().err().map(|error| Failure { message: error.to_string(), status: 1 }),
        Command::Run(run) => run.run().err(),
    };
    let Some(Failure { message, status }) = failure else { return ExitCode::SUCCESS };
    eprintln!("davit: {message}");
    status.into()
}
