use std::ffi::OsStr;
use std::os::windows::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Output};
use std::time::Duration;
use std::{env, fs, io, thread};

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::ProcessStatus::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

/// It tells the loader of a driver's library. An administrator's loader ignores it, and needs `davit install`.
pub const DRIVER_VARIABLE: &str = "OCL_ICD_FILENAMES";

/// Runs a compiler or the like. Wine can start the real machine's programs but not wait for them, so a script leaves
/// the results in files.
pub fn run_tool(tool: &mut Command) -> io::Result<Output> {
    let Ok(prefix) = env::var("WINEPREFIX") else { return tool.output() };
    let word = |text: &OsStr| {
        let text = text.to_string_lossy();
        let text = match text.split_at_checked(2) {
            Some((drive, path)) if drive.ends_with(':') => {
                format!("{prefix}/dosdevices/{}{}", drive.to_lowercase(), path.replace('\\', "/"))
            }
            _ if text.starts_with('/') => text.replace('\\', "/"),
            _ => text.into(),
        };
        format!("'{}'", text.replace('\'', r"'\''"))
    };
    let folder = tempfile::tempdir()?;
    let [script, out, errors, status] = ["script", "out", "errors", "status"].map(|name| folder.path().join(name));
    let words: Vec<_> = [tool.get_program()].into_iter().chain(tool.get_args()).map(word).collect();
    let place = word(tool.get_current_dir().unwrap_or(folder.path()).as_ref());
    fs::write(script, format!("(cd {place} && {}) >out 2>errors; echo $? >draft; mv draft status", words.join(" ")))?;
    drop(Command::new(r"Z:\bin\sh.").arg("script").current_dir(&folder).spawn()?);
    while !status.exists() {
        thread::sleep(Duration::from_millis(5));
    }
    let status = ExitStatus::from_raw(fs::read_to_string(status)?.trim().parse().map_err(io::Error::other)?);
    Ok(Output { status, stdout: fs::read(out)?, stderr: fs::read(errors)? })
}

/// Addresses of which only the pages that are touched take memory. They last as long as the process.
pub fn sparse(bytes: usize) -> &'static mut [u8] {
    let mut pages =
        std::mem::ManuallyDrop::new(region::alloc(bytes, region::Protection::READ_WRITE).expect("there is room"));
    // SAFETY: nothing frees the pages or has another reference to them.
    unsafe { std::slice::from_raw_parts_mut(pages.as_mut_ptr(), bytes) }
}

/// The most memory that the process has had in use.
pub fn peak_bytes() -> usize {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    // SAFETY: it writes no more than `counters`.
    unsafe { GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of_val(&counters) as u32) };
    counters.PeakWorkingSetSize
}

/// Of all the process's threads.
pub fn cpu_time() -> Duration {
    let [mut made, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: it writes only the four times.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut made, &mut ended, &mut kernel, &mut user) };
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

/// From now on, standard error is standard output.
pub fn errors_to_output() {
    // SAFETY: the handle stays open.
    unsafe { SetStdHandle(STD_ERROR_HANDLE, GetStdHandle(STD_OUTPUT_HANDLE)) };
}
