//! Signals, forks, limits, sysfs and the dynamic loader.

mod cache;
mod machines;

use std::collections::BTreeSet;
use std::fs;

use davit_conformance::{command, library};
use tempfile::TempDir;

use crate::scenario::{compile, compile_scenarios, printed, program, scenario, succeed};

scenarios! {
    limits: runs_in_a_small_address_space survives_an_exhausted_heap huge_private_arrays_work_or_fail
        a_million_launches_leave_memory_flat ten_thousand_builds_leave_memory_flat a_small_launch_allocates_nothing
        survives_enqueues_without_a_heap;
    process: installs_no_signal_handler leaves_signals_to_the_hosts_threads listing_starts_no_thread
        a_small_launch_starts_no_thread threads_end_with_the_last_context idle_workers_sleep
        a_forked_child_builds_and_runs a_command_running_at_a_fork_fails_in_the_child
        large_kernels_compile_together_and_run_in_order workers_use_every_counted_cpu
        runs_where_pages_may_not_become_executable runs_under_a_write_xor_execute_filter;
    scheduling: queued_commands_run_in_a_forked_child forks_while_workers_are_busy;
}

#[test]
fn hundreds_of_threads_start_and_end_as_few_do() {
    let names = [
        "threads_end_with_the_last_context",
        "a_small_launch_starts_no_thread",
        "a_forked_child_builds_and_runs",
        "idle_workers_sleep",
    ];
    for name in names {
        printed(scenario(name).env("DAVIT_THREADS", "192"));
    }
}

#[test]
fn unused_threads_take_no_memory() {
    let [few, many] = ["1", "8192"].map(|threads| {
        printed(scenario("prints_the_memory_of_a_small_launch").env("DAVIT_THREADS", threads)).parse::<u32>().unwrap()
    });
    assert!(many < few + 256, "{many} KiB against {few}");
}

#[test]
fn many_threads_leave_room_for_the_devices_memory() {
    printed(scenario("runs_in_a_small_address_space").env("DAVIT_THREADS", "32"));
}

#[test]
fn works_when_the_system_refuses_threads() {
    for allowed in ["0", "1", "2"] {
        printed(scenario("works_with_few_threads").arg(allowed));
        printed(scenario("groups_may_wait_for_earlier_ones").arg(allowed));
    }
    printed(&mut scenario("callbacks_chain_without_threads"));
}

#[test]
fn an_end_pointer_is_its_own_memorys_in_a_heap_with_no_gaps() {
    for check in ["0", "1"] {
        printed(scenario("end_pointers_reach_back_in_a_dense_heap").env("DAVIT_CHECK", check));
    }
}

#[test]
fn new_threads_survive_an_exhausted_heap() {
    for has_called_before in ["0", "1"] {
        printed(scenario("new_threads_survive_an_exhausted_heap").arg(has_called_before));
    }
}

#[test]
fn survives_dlclose() {
    let plugin = compile_scenarios("scenarios.so", &["-shared", "-fPIC"]);
    printed(command(compile("unload", &["unload.c"])).arg(plugin).arg(library()));
}

#[test]
fn works_with_an_empty_environment() {
    printed(scenario("builds_runs_and_releases").env_clear().env("OCL_ICD_VENDORS", library()));
}

#[test]
fn needs_only_libc_and_its_unwinder() {
    let dynamic = printed(command("readelf").arg("--dynamic").arg(library()));
    let needed =
        dynamic.lines().filter(|line| line.contains("NEEDED")).filter_map(|line| line.split(['[', ']']).nth(1));
    let needed = needed.filter(|name| !name.starts_with("ld-linux-"));
    assert_eq!(BTreeSet::from_iter(needed), ["libc.so.6", "libgcc_s.so.1"].into());
}

/// The others are a copy of Davit, and whatever is installed or in the folder that `CONFORMANCE_PEERS` names.
#[test]
fn works_beside_other_drivers() {
    let vendors = TempDir::new().unwrap();
    let copy = vendors.path().join("copy.so");
    fs::copy(library(), &copy).unwrap();
    for (name, driver) in [("first.icd", library()), ("second.icd", &copy)] {
        fs::write(vendors.path().join(name), driver.to_str().unwrap()).unwrap();
    }
    let peers = std::env::var_os("CONFORMANCE_PEERS").unwrap_or("/etc/OpenCL/vendors".into());
    for peer in fs::read_dir(peers).into_iter().flatten().flatten() {
        fs::copy(peer.path(), vendors.path().join(peer.file_name())).unwrap();
    }
    let names = succeed(scenario("works_beside_other_drivers").env("OCL_ICD_VENDORS", vendors.path())).stdout;
    assert!(String::from_utf8_lossy(&names).matches("Davit").count() >= 2);
}

#[test]
fn compute_units_follow_the_affinity_mask() {
    printed(scenario("compute_units_follow_the_affinity_mask").env_remove("DAVIT_THREADS"));
}

#[test]
fn the_device_follows_its_cgroup() {
    let mock = TempDir::new().unwrap();
    let write = |name, text: &str| fs::write(mock.path().join(name), text).unwrap();
    fs::create_dir(mock.path().join("job")).unwrap();
    // The group's path climbs out of /sys/fs/cgroup into the mock, where the tighter limits are its parent's.
    write("cgroup", &format!("0::/../../..{}/job\n", mock.path().display()));
    write("job/cgroup.controllers", "cpu memory\n");
    write("job/cpu.max", "max 100000\n");
    write("job/memory.max", "max\n");
    write("cpu.max", "100000 100000\n");
    write("memory.max", "419430400\n");
    let mut scenario = scenario("prints_units_and_memory");
    assert_eq!(printed(scenario.arg(mock.path().join("cgroup")).env_remove("DAVIT_THREADS")), "1 units, 300 MiB\n");
}

#[test]
fn a_version_1_cgroup_gives_the_limit_of_groups_that_cannot_be_seen() {
    let mock = TempDir::new().unwrap();
    let write = |name, text: &str| fs::write(mock.path().join(name), text).unwrap();
    write("cgroup", &format!("4:memory:/../../../..{}\n", mock.path().display()));
    write("memory.limit_in_bytes", "9223372036854771712\n");
    write("memory.stat", "cache 0\nhierarchical_memory_limit 419430400\nhierarchical_memsw_limit 838860800\n");
    assert_eq!(printed(scenario("prints_units_and_memory").arg(mock.path().join("cgroup"))), "4 units, 300 MiB\n");
}

/// A virtual machine may hide any one feature, and leave those that came after it.
#[cfg(target_arch = "x86_64")]
#[test]
fn runs_on_a_cpu_that_lacks_one_feature() {
    // The C library itself does not run with BMI2 alone.
    let features = "sse3 ssse3 sse4.1 sse4.2 popcnt avx avx2 fma f16c bmi1,-bmi2 bmi2 abm".split(' ');
    for cpu in features.map(|feature| format!("Haswell,-{feature}")).chain(["SandyBridge,-sse4.2".into()]) {
        succeed(command("qemu-x86_64").args(["-cpu", &cpu]).arg(program()).arg("uses_only_the_cpus_instructions"));
    }
}

#[test]
fn is_clean_under_memcheck() {
    let mut valgrind = command("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=1", "--leak-check=full", "--fair-sched=yes"]);
    succeed(valgrind.arg(program()).arg("builds_runs_and_releases").env("DAVIT_CACHE_DIR", "off"));
}
