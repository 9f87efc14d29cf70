//! The `davit` command.

mod build;
mod demo;
mod doctor;
mod install;
mod library;
mod run;

use std::io::{Write, stderr};
use std::process::ExitCode;

use clap::Parser;

/// Davit, an OpenCL driver for CPUs
#[derive(Parser)]
#[command(name = "davit", version)]
enum Command {
    /// Run a program with Davit as its only OpenCL platform
    Run(run::Run),
    /// Check a file of kernels, or print their IR or assembly
    Build(build::Build),
    /// Register Davit, so that every OpenCL program finds it
    Install(install::Vendors),
    /// Undo `davit install`
    Uninstall(install::Vendors),
    /// Find out why programs cannot see the device, and run a kernel on it
    Doctor,
    /// Run a few kernels, check their results and print their speed
    Demo,
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let (outcome, on_failure) = match Command::parse_from(build::with_options_last(std::env::args_os().collect())) {
        Command::Run(run) => (run.run(), run::OWN_FAILURE),
        Command::Build(build) => (build.run(), 1),
        Command::Install(vendors) => (vendors.install().map(|()| 0), 1),
        Command::Uninstall(vendors) => (vendors.uninstall().map(|()| 0), 1),
        Command::Doctor => (doctor::doctor().map(|()| 0), 1),
        Command::Demo => (demo::demo().map(|()| 0), 1),
    };
    outcome.inspect_err(complain).unwrap_or(on_failure).into()
}

fn complain(message: &impl std::fmt::Display) {
    // A closed standard error must not change the exit status.
    let _ = writeln!(stderr(), "davit: {message}");
}
