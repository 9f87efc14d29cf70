//! Where reports go.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use davit_execute::{Faults, Report, Suppressions};

use crate::environment::environment;
use crate::{Context, Result};

/// A closed standard error is no reason to fail differently.
fn say(text: &str) {
    let _ = io::stderr().write_all(format!("davit: {text}\n").as_bytes());
}

/// A file with a mistake in it suppresses nothing.
pub(crate) fn suppressions() -> &'static Suppressions {
    static ALL: LazyLock<Suppressions> = LazyLock::new(|| {
        let read = environment().suppressions.as_deref().map(Suppressions::read);
        read.and_then(|read| read.inspect_err(|why| say(why)).ok()).unwrap_or_default()
    });
    &ALL
}

/// It fails unless all are suppressed.
pub(crate) fn deliver(faults: Faults, context: &Arc<Context>) -> Result<()> {
    for report in &faults.reports {
        append_json(report).unwrap_or_else(|error| say(&format!("cannot add to the file of reports: {error}")));
        environment().tally.inspect(|tally| tally.note_report(report.is_suppressed));
        if !report.is_suppressed {
            say(&report.text);
            context.notify(&report.text);
        }
    }
    if faults.is_failure { Err(davit_execute::Error::Faults(faults).into()) } else { Ok(()) }
}

/// One write keeps the line whole, whatever other processes add.
fn append_json(report: &Report) -> io::Result<()> {
    let Some(path) = &environment().reports else { return Ok(()) };
    File::options().append(true).create(true).open(path)?.write_all((report.json() + "\n").as_bytes())
}
