//! Compares the ways of running a case, in a child process, so that a crash or an endless loop is one more failure.

use std::io::{Read, Write, pipe};
use std::sync::Arc;
use std::{fmt, panic, process};

use crate::case::Case;
use crate::execute::{Outcome, Way, interpret, translate};

const CPU_SECONDS: u64 = 20;
/// Ends each of the child's notes of what it is starting.
const SEPARATOR: char = '\0';

#[derive(Debug)]
pub struct Failure {
    /// Nothing if the front end or the interpreter refused the program.
    pub way: Option<Way>,
    pub message: String,
}

impl Failure {
    /// Whether this looks like the same fault. Numbers and details change as a program shrinks.
    pub fn resembles(&self, other: &Self) -> bool {
        let gist = |failure: &Self| {
            let line = failure.message.lines().find(|line| line.contains("error")).unwrap_or(&failure.message);
            let words = line.split([' ', ':']).filter(|word| word.chars().all(char::is_alphabetic));
            words.filter(|word| !word.is_empty()).take(6).collect::<Vec<_>>().join(" ")
        };
        self.way == other.way && gist(self) == gist(other)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.way {
            Some(way) => write!(out, "{way}: {}", self.message),
            None => write!(out, "before code generation: {}", self.message),
        }
    }
}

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

fn compare(case: &Case, ways: &[Way], mut starting_next: impl FnMut()) -> Outcome<()> {
    let module = Arc::new(translate(case)?);
    let reference = |fuse| ways.iter().any(|way| way.has_fma() == fuse).then(|| interpret(&module, case, fuse, false));
    let references = [reference(false).transpose()?, reference(true).transpose()?];
    for way in ways {
        starting_next();
        let expected = references[usize::from(way.has_fma())].as_ref().ok_or("there is no reference")?;
        if let Some(difference) = case.difference(expected, &way.run(&module, case)?) {
            let is_racy = interpret(&module, case, way.has_fma(), true)? != *expected;
            return Err(if is_racy { "the kernel has a race".into() } else { difference.into() });
        }
    }
    Ok(())
}
