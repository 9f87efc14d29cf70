//! 512-bit code, which runs in an emulator if the host has no AVX-512.

use std::env;

use davit_conformance::opencl3::device::Device;
use davit_conformance::{Program, Range, args, context, in_child, succeed, with_avx512};

/// Each meets a tie between two halves, which Bochs breaks wrongly.
const NOT_IN_BOCHS: [&str; 4] = [
    "builtins::clang::checked_mode_sees_no_fault_in_correct_uses",
    "builtins::clang::every_check_holds",
    "builtins::convert::halves_are_stored_rounded_once",
    "builtins::convert::halves_convert_to_and_from_every_type",
];

fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512bw")
}

fn floats_in_a_vector() -> u32 {
    Device::new(context().default_device()).native_vector_width_float().unwrap()
}

#[test]
fn random_kernels_agree_with_the_interpreter() {
    succeed(with_avx512(env!("CARGO_BIN_EXE_random-kernels")).args(["--avx512", "200", "--seed", "3000"]));
}

#[test]
fn the_built_in_functions_pass_their_tests() {
    let skipped = NOT_IN_BOCHS.into_iter().filter(|_| !has_avx512()).flat_map(|test| ["--skip", test]);
    let mut tests = with_avx512(env::current_exe().unwrap());
    let printed = succeed(tests.args(["builtins::", "avx512::results_and_sub_groups"]).args(skipped));
    assert!(printed.contains("results_and_sub_groups_are_as_with_avx2 ... ok"), "{printed}");
}

#[test]
fn it_is_not_the_default() {
    in_child(&[("DAVIT_ISA", "")], || assert!(floats_in_a_vector() <= 8));
}

#[test]
fn it_is_chosen_only_where_the_host_has_it() {
    in_child(&[("DAVIT_ISA", "avx512")], || assert_eq!(floats_in_a_vector() == 16, has_avx512()));
}

/// It compares the two only where it is run with AVX-512.
#[test]
fn results_and_sub_groups_are_as_with_avx2() {
    let source = "kernel void k(global float4 *out) {
        float x = 0.37f + 1.7f * get_global_id(0);
        out[get_global_id(0)] = (float4)(sin(x) * x + 0.1f, pow(x, 0.3f), sub_group_reduce_add(x), get_sub_group_size());
    }";
    let results = || {
        let mut out = [[0_f32; 4]; 128];
        Program::with_options(source, "-cl-std=CL3.0").run("k", Range::new(128).local(64), args![&mut out]);
        format!("{out:?}\n")
    };
    let with_avx2 = in_child(&[("DAVIT_ISA", "avx2")], || print!("{}", results()));
    assert_eq!(results(), with_avx2);
    assert_eq!(floats_in_a_vector() == 16, env::var("DAVIT_ISA").is_ok_and(|level| level == "avx512"));
}
