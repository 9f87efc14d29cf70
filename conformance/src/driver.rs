//! Points the ICD loader at the driver under test.

use std::env;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::platform::get_platforms;

use crate::built;
use crate::platform::DRIVER_VARIABLE;

/// The library that Cargo built along with this program.
pub fn library() -> &'static Path {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("CONFORMANCE_DRIVER").map(PathBuf::from).unwrap_or_else(|| {
            let program = env::current_exe().expect("the program has a path");
            let mut candidates =
                program.ancestors().map(|folder| folder.join("deps").join(format!("{DLL_PREFIX}davit{DLL_SUFFIX}")));
            candidates.find(|path| path.exists()).expect("the library is in the target directory")
        })
    });
    &LIBRARY
}

/// Each build of the driver has a cache of its own, in the target directory.
fn environment() -> [(&'static str, PathBuf); 2] {
    let built = library().metadata().and_then(|file| file.modified()).expect("the library exists");
    let stamp = built.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    let cache = env::current_exe().expect("the program has a path").with_file_name(format!("kernel-cache/{stamp}"));
    [(DRIVER_VARIABLE, library().into()), ("DAVIT_CACHE_DIR", cache)]
}

/// A command whose only OpenCL platform is the driver under test. It takes a tool's name, or a [`built`] program's path.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = if Path::new(&program).is_absolute() { built(program) } else { Command::new(program) };
    command.envs(environment());
    command
}

/// The context that this process's tests share.
pub fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
        for (name, value) in environment() {
            // SAFETY: Rust's own readers of the environment take a lock. The only others are the loader and the
            // driver, which no thread reaches before this initialiser has set them up.
            unsafe { env::set_var(name, value) };
        }
        let platforms = get_platforms().expect("the ICD loader (Debian's ocl-icd-libopencl1) loads the driver");
        let devices = platforms[0].get_devices(CL_DEVICE_TYPE_ALL).expect("the platform has a device");
        Context::from_device(&Device::new(devices[0])).expect("a context can be made")
    });
    &CONTEXT
}

/// A new in-order queue.
pub fn queue() -> CommandQueue {
    CommandQueue::create_default(context(), 0).expect("a queue can be made")
}
