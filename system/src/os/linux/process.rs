//! Stands in for a program: signals reach it, and this process ends as it did.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

const WATCHED: [i32; 8] = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

fn set_of(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: a set is plain bits, and the calls write only to it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Becomes the program, which so has this process's exit status, signals and terminal. It returns only on failure.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// Runs the program to its end.
///
/// This must be the process's only thread. The signals stay blocked, so that none cuts short what follows.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    let (watched, mut mask) = (set_of(&WATCHED), set_of(&[]));
    // SAFETY: the sets are valid, and the closure makes only system calls, as a forked child may.
    unsafe {
        libc::sigprocmask(libc::SIG_BLOCK, &watched, &mut mask);
        // If it were ignored, the child's status would be thrown away.
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL cannot be passed on in any other way.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &mask, null_mut());
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        pass_on_a_signal(&watched, child.id() as i32);
    }
}

fn pass_on_a_signal(watched: &libc::sigset_t, child: i32) {
    // SAFETY: zero is a valid record, and the child has not been reaped, so its number is still its own.
    unsafe {
        let mut origin = std::mem::zeroed();
        let has_it_already = match libc::sigwaitinfo(watched, &mut origin) {
            SIGCHLD | -1 => return,
            // The terminal's keys signal the whole group.
            SIGINT | SIGQUIT if origin.si_code == libc::SI_KERNEL => true,
            _ => origin.si_pid() == child,
        };
        if !has_it_already {
            libc::kill(child, origin.si_signo);
        }
    }
}

/// Dies of the signal that killed the program, or else gives the status to exit with.
pub fn imitate(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or_default() as u8 };
    // SAFETY: the set is valid, and the other calls take no pointer.
    unsafe {
        // The program's core dump is the one that matters.
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of(&[signal]), null_mut());
        libc::raise(signal);
    }
    // A container's first process cannot kill itself.
    128 + signal as u8
}
