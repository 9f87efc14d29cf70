//! Compares the ways of running a case.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::case::Case;
use crate::execute::{Outcome, Way, interpret, translate};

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

/// A crash ends the process.
pub fn check(case: &Case, ways: &[Way]) -> Result<(), Failure> {
    let mut started = 0_usize;
    let outcome = catch_unwind(AssertUnwindSafe(|| compare(case, ways, || started += 1)));
    let outcome = outcome.unwrap_or_else(|_| Err("a panic".into()));
    outcome.map_err(|error| Failure { way: started.checked_sub(1).map(|at| ways[at]), message: error.to_string() })
}

pub fn compare(case: &Case, ways: &[Way], mut starting_next: impl FnMut()) -> Outcome<()> {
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
