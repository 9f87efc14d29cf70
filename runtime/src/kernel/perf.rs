//! The files in which `perf` finds code that was made at run time: a map of names, and a dump with code and lines.

use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Mutex;

use davit_execute::{NewCode, jitdump};
use davit_system::os;

use crate::object::lock;

/// With the process that it belongs to, which a forked child is not.
static DUMP: Mutex<Option<(u32, File)>> = Mutex::new(None);

pub(super) fn add(name: &str, code: &NewCode) -> io::Result<()> {
    code.keep_for_ever();
    let (code, process) = (code.description, std::process::id());
    os::open_perf_map()?.write_all(format!("{:x} {:x} {name}\n", code.address, code.bytes.len()).as_bytes())?;
    let (_unforked, mut dump) = (davit_scheduler::block_forks(), lock(&DUMP));
    let file = match &mut *dump {
        Some((owner, file)) if *owner == process => file,
        _ => {
            let path = os::own_temporary_folder()?.join(format!("jit-{process}.dump"));
            fs::write(&path, jitdump::header(code.architecture, process, os::now()))?;
            let file = File::options().read(true).append(true).open(path)?;
            os::show_to_perf(&file)?;
            &mut dump.insert((process, file)).1
        }
    };
    file.write_all(&jitdump::records(code, name, process, os::now()))
}
