//! The host API, and what the driver does to the process that loads it. The scenarios are C programs, in `c/`.

#[macro_use]
mod scenario;

mod checked;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "windows")]
mod windows;

use std::fs;

use davit_conformance::spirv;
use tempfile::TempDir;

use scenario::{file, printed, scenario, succeed};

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
    memory: rectangles_move_the_right_bytes a_copy_is_refused_exactly_when_it_overlaps fills_repeat_their_pattern
        buffers_are_aligned_and_host_memory_is_used_in_place images_of_every_kind_keep_their_layout
        fill_colours_are_converted_as_specified samplers_reach_kernels
        released_memory_is_given_to_one_buffer_only a_buffer_may_have_very_many_mappings;
    hosting: ignores_and_keeps_the_floating_point_mode a_kernel_may_spin_for_the_host exits_with_work_in_flight
        works_from_a_thread_with_a_small_stack a_guarded_kernel_stops_at_the_end_of_its_buffer
        uses_only_the_cpus_instructions;
    programs: objects_libraries_and_executables_survive_as_binaries a_damaged_binary_is_refused failed_builds_say_why
        kernels_describe_and_copy_their_arguments sub_devices_share_a_context;
    queries: timers_and_profiling_share_a_clock the_suggested_local_size_is_the_one_that_a_launch_gets;
    recorded: a_command_buffer_repeats_what_was_recorded large_recorded_launches_run_in_order
        an_update_changes_later_runs_wholly_or_not_at_all bad_recordings_are_refused;
    scheduling: a_sub_device_bounds_all_its_queues sub_devices_run_side_by_side a_native_kernel_lends_its_unit
        every_worker_may_wait_in_a_callback a_repeated_launch_follows_its_arguments
        every_group_runs_once_however_uneven;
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
    let names =
        ["sixteen_threads_act_at_random", "every_group_runs_once_however_uneven", "a_callback_may_call_the_api"];
    for name in names {
        printed(scenario(name).env("DAVIT_THREADS", "192"));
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
fn releases_from_atexit() {
    assert_eq!(printed(&mut scenario("releases_from_atexit")), "released\n");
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
