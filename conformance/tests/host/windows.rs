//! Unwinding, stacks, unloading and paths, as Windows has them.

use std::fs;

use davit_conformance::{command, library};
use tempfile::TempDir;

use crate::scenario::{compile, compile_scenarios, printed, scenario};

/// The wide back end, and Cranelift.
const LEVELS: [&str; 2] = ["avx2", "sse2"];

scenarios! {
    own: threads_end_with_the_last_context;
}

#[test]
fn the_system_unwinds_through_a_kernel() {
    for level in LEVELS {
        assert_eq!(
            printed(scenario("unwinds_from_a_fault").env("DAVIT_ISA", level).env("DAVIT_THREADS", "1")),
            "unwound\n"
        );
    }
}

#[test]
fn the_callers_registers_are_kept() {
    LEVELS.into_iter().for_each(|level| drop(printed(scenario("keeps_the_callers_registers").env("DAVIT_ISA", level))));
}

#[test]
fn large_frames_grow_a_new_threads_stack() {
    LEVELS.into_iter().for_each(|level| drop(printed(scenario("runs_large_frames").env("DAVIT_ISA", level))));
}

#[test]
fn survives_unloading_and_a_release_as_the_process_ends() {
    let plugin = compile_scenarios("scenarios.dll", &["-shared"]);
    let output = printed(command(compile("unload.exe", &["unload_windows.c"])).arg(plugin).arg(library()));
    assert_eq!(output, "released\n");
}

#[test]
fn the_cache_is_in_local_application_data() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("seed.h"), "#define SEED 1").unwrap();
    let run = || -> Vec<_> {
        let mut scenario = scenario("runs_a_long_kernel");
        printed(
            scenario.arg("1").current_dir(&folder).env_remove("DAVIT_CACHE_DIR").env("LOCALAPPDATA", folder.path()),
        );
        let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let identity = |path| same_file::Handle::from_path(path).unwrap();
        list(folder.path().join("davit")).flat_map(list).map(identity).collect()
    };
    let first = run();
    assert!(!first.is_empty());
    assert_eq!(run(), first, "an entry that is written again is another file");
}
