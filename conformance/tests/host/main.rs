//! The host API, and what the driver does to the process that loads it. The scenarios are C programs, in `c/`.

mod cache;
mod machines;
mod scenario;

use std::collections::BTreeSet;
use std::fs;

use davit_conformance::{command, library, spirv};
use tempfile::TempDir;

use scenario::{compile, compile_scenarios, file, printed, program, scenario, succeed};

/// A test for each scenario that needs nothing more, grouped by its source file.
macro_rules! scenarios {
    ($($file:ident: $($name:ident)+;)*) => {$(
        mod $file {$(
            #[test]
            fn $name() {
                assert_eq!(super::printed(&mut super::scenario(stringify!($name))), "");
            }
        )+}
    )*};
}

scenarios! {
    callbacks: marker_callbacks_release_each_other callbacks_enqueue_the_next_command
        callbacks_wait_for_the_next_command each_callback_waits_for_all_that_follow each_callback_blocks_on_the_next
        destructors_release_each_other destructors_wait_for_the_next_object build_callbacks_build_the_next_program
        an_error_callback_may_make_errors a_long_line_of_views_is_released native_kernels_wait_for_each_other
        specialising_does_not_keep_the_context;
    errors: every_dispatch_slot_is_filled bad_objects_are_refused bad_memory_arguments_are_refused
        bad_launches_are_refused absent_features_say_so pitches_must_agree programs_of_another_context_are_refused;
    events: sixteen_threads_act_at_random callbacks_hear_each_status_once a_callback_may_call_the_api
        a_failed_user_event_fails_its_dependants a_released_user_event_still_holds_its_dependants
        an_out_of_order_queue_overlaps_commands barriers_hold_later_commands_and_markers_do_not
        work_goes_on_without_a_wait a_suddenly_long_launch_gets_another_thread profiling_times_are_in_order
        destructors_run_in_reverse_after_the_last_use commands_with_no_work_keep_their_objects
        one_wait_takes_very_many_events;
    limits: runs_in_a_small_address_space survives_an_exhausted_heap huge_private_arrays_work_or_fail
        a_million_launches_leave_memory_flat ten_thousand_builds_leave_memory_flat a_small_launch_allocates_nothing
        survives_enqueues_without_a_heap;
    memory: rectangles_move_the_right_bytes a_copy_is_refused_exactly_when_it_overlaps fills_repeat_their_pattern
        buffers_are_aligned_and_host_memory_is_used_in_place images_of_every_kind_keep_their_layout
        fill_colours_are_converted_as_specified samplers_reach_kernels
        released_memory_is_given_to_one_buffer_only a_buffer_may_have_very_many_mappings;
    process: installs_no_signal_handler leaves_signals_to_the_hosts_threads ignores_and_keeps_the_floating_point_mode
        listing_starts_no_thread a_small_launch_starts_no_thread threads_end_with_the_last_context idle_workers_sleep
        a_forked_child_builds_and_runs a_command_running_at_a_fork_fails_in_the_child a_kernel_may_spin_for_the_host
        exits_with_work_in_flight works_from_a_thread_with_a_small_stack
        a_guarded_kernel_stops_at_the_end_of_its_buffer large_kernels_compile_together_and_run_in_order
        workers_use_every_counted_cpu runs_where_pages_may_not_become_executable runs_under_a_write_xor_execute_filter;
    programs: objects_libraries_and_executables_survive_as_binaries a_damaged_binary_is_refused failed_builds_say_why
        kernels_describe_and_copy_their_arguments sub_devices_share_a_context;
    queries: timers_and_profiling_share_a_clock the_suggested_local_size_is_the_one_that_a_launch_gets;
    recorded: a_command_buffer_repeats_what_was_recorded large_recorded_launches_run_in_order
        an_update_changes_later_runs_wholly_or_not_at_all bad_recordings_are_refused;
    scheduling: a_sub_device_bounds_all_its_queues sub_devices_run_side_by_side a_native_kernel_lends_its_unit
        every_worker_may_wait_in_a_callback queued_commands_run_in_a_forked_child forks_while_workers_are_busy
        a_repeated_launch_follows_its_arguments every_group_runs_once_however_uneven;
    shared: kernels_follow_the_hosts_pointers pointers_reach_back_into_their_allocation
        a_system_pointer_reaches_past_four_gibibytes the_host_and_a_kernel_take_turns_through_atomics
        shared_memory_commands_run_in_order freed_shared_memory_returns_to_the_device buffers_may_lie_in_shared_memory
        bad_shared_memory_arguments_are_refused buffers_have_device_addresses
        a_launch_keeps_the_memory_that_it_reaches unfreed_shared_memory_goes_with_its_context;
    unified: unified_memory_of_each_kind_is_described_and_used a_blocking_free_waits_for_its_users_alone;
}

#[test]
fn pipes_and_children_work_from_source_and_from_spirv() {
    let (source, folder) = (file("c/children.cl"), TempDir::new().unwrap());
    let module = folder.path().join("children.spv");
    fs::write(&module, spirv::compile(&fs::read_to_string(&source).unwrap(), "-cl-std=CL2.0 -O0").unwrap()).unwrap();
    for name in ["pipes_carry_each_packet_once", "children_run_before_their_parent_completes"] {
        for path in [&source, &module] {
            for (variable, value) in [("DAVIT_THREADS", "4"), ("DAVIT_THREADS", "1"), ("DAVIT_CHECK", "1")] {
                printed(scenario(name).arg(path).env(variable, value));
            }
        }
    }
}

#[test]
fn checked_mode_knows_the_bounds_of_unified_memory() {
    let write = |index| succeed(scenario("writes_to_unified_memory").arg(index).env("DAVIT_CHECK", "1"));
    assert_eq!(write("3").stdout, b"0");
    assert!(String::from_utf8_lossy(&write("4").stderr).contains("out-of-bounds write"));
}

#[test]
fn command_buffers_work_in_checked_mode_and_on_one_thread() {
    for (variable, value) in [("DAVIT_THREADS", "1"), ("DAVIT_CHECK", "1")] {
        for name in ["large_recorded_launches_run_in_order", "an_update_changes_later_runs_wholly_or_not_at_all"] {
            printed(scenario(name).env(variable, value));
        }
    }
}

#[test]
fn uuids_are_the_same_in_every_process() {
    let uuids = printed(&mut scenario("prints_the_uuids"));
    assert_eq!(printed(scenario("prints_the_uuids").env("DAVIT_THREADS", "1").env("DAVIT_ISA", "sse2")), uuids);
    let (device, driver) = uuids.split_at(uuids.len() / 2);
    assert_ne!(device, driver);
}

#[test]
fn one_thread_is_enough() {
    for name in ["sixteen_threads_act_at_random", "a_callback_may_call_the_api", "a_kernel_may_spin_for_the_host"] {
        printed(scenario(name).env("DAVIT_THREADS", "1"));
    }
}

#[test]
fn hundreds_of_threads_are_not_too_many() {
    let names = [
        "sixteen_threads_act_at_random",
        "every_group_runs_once_however_uneven",
        "a_callback_may_call_the_api",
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
fn checked_mode_lets_a_kernel_follow_shared_pointers() {
    for sign in ["allocation", "list", "clone", "system"] {
        printed(scenario("follows_a_pointer_in_a_buffer").arg(sign).env("DAVIT_CHECK", "1"));
    }
}

#[test]
fn printf_ignores_the_hosts_rounding_mode() {
    assert_eq!(printed(&mut scenario("prints_in_every_rounding_mode")), "0.3 1.0e+00 -0.3 0x1.0p+0\n".repeat(8));
}

#[test]
fn new_threads_survive_an_exhausted_heap() {
    for has_called_before in ["0", "1"] {
        printed(scenario("new_threads_survive_an_exhausted_heap").arg(has_called_before));
    }
}

#[test]
fn releases_from_atexit() {
    assert_eq!(printed(&mut scenario("releases_from_atexit")), "released\n");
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

#[test]
fn a_failed_call_is_explained_to_the_callback_and_the_log() {
    let explanation = "davit: clSetKernelArg failed with -51: argument 1 of 'k' (uint rounds) has 4 bytes, not 8\n";
    assert_eq!(printed(&mut scenario("explains_a_failed_call")), explanation);
    let logged = succeed(scenario("explains_a_failed_call").env("DAVIT_LOG", "1")).stderr;
    assert_eq!(String::from_utf8_lossy(&logged), explanation);
}

/// The `minimal` program gives another result if it is read with generic pointers or with the later built-ins.
#[test]
fn every_form_of_stored_text_keeps_its_meaning_in_either_mode() {
    for check in ["0", "1"] {
        for form in ["", "-checked", "-minimal", "-generic", "-generic-checked"] {
            let fixture = file(&format!("fixtures/version-1{form}.bin"));
            printed(scenario("runs_a_stored_binary").arg(fixture).env("DAVIT_CHECK", check));
        }
    }
}

/// It holds a module, whose specialisation constant has been set, linked with OpenCL C.
#[test]
fn a_binary_from_spirv_loads_in_either_mode() {
    for check in ["0", "1"] {
        printed(scenario("runs_a_stored_binary").arg(file("fixtures/version-1-spirv.bin")).env("DAVIT_CHECK", check));
    }
}

#[test]
fn binaries_of_every_format_version_load() {
    let current = succeed(&mut scenario("prints_a_binary")).stdout;
    for version in 1..=u32::from_le_bytes(current[8..12].try_into().unwrap()) {
        let fixture = file(&format!("fixtures/version-{version}.bin"));
        for isa in ["sse2", "avx2"] {
            printed(scenario("runs_a_stored_binary").arg(&fixture).env("DAVIT_ISA", isa));
        }
    }
}
