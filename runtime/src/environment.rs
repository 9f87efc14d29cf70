//! The `DAVIT_*` variables, read once.

use std::env;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;

use davit_execute::{Options, Settings};
use davit_system::cpu::host_target;
use davit_system::os::{self, Affinity};
use davit_target::x86::Isa;
use opencl_sys::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};

use crate::Tally;

/// As many CPUs as Linux can have.
const MAX_THREADS: usize = 8192;

pub(crate) struct Environment {
    /// With no store, since that belongs to a program.
    pub settings: Settings,
    pub threads: usize,
    /// The CPUs that were counted, on which the driver's threads run.
    pub affinity: Affinity,
    pub device_type: u64,
    pub log: bool,
    pub check: bool,
    /// The files that checked mode reads and writes.
    pub suppressions: Option<PathBuf>,
    pub reports: Option<PathBuf>,
    pub debug: bool,
    pub perf_map: bool,
    /// What the `davit run` that started this process is counting.
    pub tally: Option<&'static Tally>,
    pub cache: Option<PathBuf>,
}

pub(crate) fn environment() -> &'static Environment {
    static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(read);
    &ENVIRONMENT
}

fn read() -> Environment {
    let text = |name| env::var(name).unwrap_or_default();
    let is_on = |name| !matches!(&*text(name), "" | "0");
    let path = |name| std::path::absolute(env::var_os(name)?).ok();
    let is_gpu = text("DAVIT_DEVICE_TYPE").eq_ignore_ascii_case("gpu");
    let levels =
        [("sse2", Isa::Sse2), ("sse4.1", Isa::Sse41), ("avx", Isa::Avx), ("avx2", Isa::Avx2), ("avx512", Isa::Avx512)];
    let cap = text("DAVIT_ISA");
    let cap = levels.into_iter().find(|(name, _)| cap.eq_ignore_ascii_case(name)).map(|(_, isa)| isa);
    let affinity = Affinity::of_this_thread();
    let allowed = || NonZero::new(affinity.count()).map_or(usize::MAX, NonZero::get).min(os::cpu_quota());
    let threads = text("DAVIT_THREADS").parse().map_or_else(|_| allowed(), NonZero::get);
    let (tally, check) = (Tally::inherited(), is_on("DAVIT_CHECK"));
    Environment {
        settings: Settings {
            options: Options {
                target: host_target(cap, text("DAVIT_BACKEND") == "cranelift"),
                vectorise: text("DAVIT_VECTORISE") != "0",
            },
            dump: text("DAVIT_DUMP"),
            specialise_at_once: false,
            explains: tally.is_some() && !check,
            store: None,
        },
        threads: threads.min(MAX_THREADS),
        affinity,
        device_type: if is_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU },
        log: is_on("DAVIT_LOG"),
        check,
        suppressions: path("DAVIT_CHECK_SUPPRESS"),
        reports: path("DAVIT_CHECK_JSON"),
        debug: is_on("DAVIT_DEBUG"),
        perf_map: is_on("DAVIT_PERF_MAP"),
        tally,
        cache: cache_directory(),
    }
}

fn cache_directory() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("DAVIT_CACHE_DIR") {
        // It is made absolute now because the program may change its directory.
        return std::path::absolute(&chosen).ok().filter(|_| chosen != "off");
    }
    Some(os::cache_folder()?.join("davit"))
}
