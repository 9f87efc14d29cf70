//! Stands in for a program: Ctrl+C reaches it, and this process ends as it did.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Command, ExitStatus};
use std::ptr::null;

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::JobObjects::*;

/// Windows cannot replace a process, so this one waits. It returns only on failure.
pub fn replace_process(command: &mut Command) -> io::Error {
    match supervise(command) {
        Ok(status) => std::process::exit(imitate(status).into()),
        Err(error) => error,
    }
}

/// Runs the program to its end. It is killed if this process is, but its own children are not.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    // The console tells the program too, which may choose to go on.
    extern "system" fn leave_it_to_the_program(_: u32) -> i32 {
        1
    }
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    let mut child = command.spawn()?;
    // SAFETY: the handler is a safe function, the limits have this size, and the job's handle lasts as the process does.
    unsafe {
        SetConsoleCtrlHandler(Some(leave_it_to_the_program), 1);
        let (job, bytes) = (CreateJobObjectW(null(), null()), size_of_val(&limits) as u32);
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), bytes);
        AssignProcessToJobObject(job, child.as_raw_handle());
    }
    child.wait()
}

/// Gives the status to exit with, or exits at once with one that is more than a byte, as a crash's is.
pub fn imitate(status: ExitStatus) -> u8 {
    let code = status.code().unwrap_or_default();
    code.try_into().unwrap_or_else(|_| std::process::exit(code))
}
