//! Checks a case in a child process, so that a crash or an endless loop is one more failure.

use std::io::{Read, Write, pipe};
use std::{panic, process};

use crate::case::Case;
use crate::check::{Failure, compare};
use crate::execute::Way;

const CPU_SECONDS: u64 = 20;
/// Ends each of the child's notes of what it is starting.
const SEPARATOR: char = '\0';

pub fn check(case: &Case, ways: &[Way]) -> Result<(), Failure> {
    let (mut reader, mut writer) = pipe().expect("a pipe can be made");
    // SAFETY: this process has one thread, so the child may do anything.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "cannot start a process");
    if child == 0 {
        let limit = libc::rlimit { rlim_cur: CPU_SECONDS, rlim_max: CPU_SECONDS + 1 };
        // SAFETY: the pointer is to a local.
        unsafe { libc::setrlimit(libc::RLIMIT_CPU, &limit) };
        let on_panic = writer.try_clone().expect("a pipe can be shared");
        panic::set_hook(Box::new(move |panic| _ = write!(&on_panic, "{panic}")));
        let outcome = compare(case, ways, || _ = write!(writer, "{SEPARATOR}"));
        process::exit(outcome.map_err(|error| write!(writer, "{error}")).is_err().into());
    }
    drop(writer);
    let (mut report, mut status) = (String::new(), 0);
    reader.read_to_string(&mut report).expect("the child writes text");
    // SAFETY: the pointer is to a local.
    unsafe { libc::waitpid(child, &mut status, 0) };
    if status == 0 {
        return Ok(());
    }
    let way = report.matches(SEPARATOR).count().checked_sub(1).map(|index| ways[index]);
    let ending = <process::ExitStatus as std::os::unix::process::ExitStatusExt>::from_raw(status);
    let message = report.replace(SEPARATOR, "");
    Err(Failure { way, message: if message.is_empty() { ending.to_string() } else { message } })
}
