//! What Clang makes of OpenCL C.

use davit_conformance::opencl3::error_codes::CL_INVALID_WORK_GROUP_SIZE;
use davit_conformance::opencl3::memory::*;
use davit_conformance::{Arg, Program, Range, args, in_child, spirv};

use crate::builtins::images::{contents, image};

/// Programs that check themselves. Each follows [`CHECKS`].
pub const PROGRAMS: [(&str, &str); 5] = [
    ("atomics", include_str!("programs/atomics.cl")),
    ("groups", include_str!("programs/groups.cl")),
    ("lanes", include_str!("programs/lanes.cl")),
    ("memory", include_str!("programs/memory.cl")),
    ("numbers", include_str!("programs/numbers.cl")),
];
pub const CHECKS: &str = include_str!("programs/check.h");
const ITEMS: usize = 23;

pub fn module(source: &str, options: &str) -> Vec<u8> {
    spirv::compile(source, &format!("-cl-std=CL3.0 {options}")).unwrap_or_else(|log| panic!("{log}"))
}

#[track_caller]
fn build(source: &str, options: &str) -> Program {
    Program::from_il(&module(source, options), "").unwrap_or_else(|log| panic!("{options}: {log}"))
}

fn run_programs(options: &str) {
    run_programs_of(|source| build(source, options));
}

fn run_programs_of(build: impl Fn(&str) -> Program) {
    for (name, source) in PROGRAMS {
        let mut state = [0; 3 + ITEMS];
        state[2] = 1;
        build(&[CHECKS, source].concat()).run("k", Range::new(ITEMS).local(8), args![&mut state]);
        let checks = ITEMS * source.matches("CHECK(").count();
        assert_eq!(state[..2], [0, checks as i32], "{name}: failed line, checks run");
    }
}

#[test]
fn every_check_holds_unoptimised() {
    run_programs("-O0 -g");
}

#[test]
fn every_check_holds_from_source() {
    run_programs_of(|source| Program::with_options(source, "-cl-std=CL3.0"));
}

#[test]
fn every_check_holds_optimised() {
    run_programs("-O2");
}

#[test]
fn a_dimension_past_the_last_has_no_id_and_a_size_of_one() {
    let source =
        "#define QUERIES(d) (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d), \\
            get_global_size(d), get_local_size(d), get_enqueued_local_size(d), get_num_groups(d))
        kernel void k(global ulong8 *out, uint d) {
            if (get_global_id(0) == 12) out[0] = QUERIES(d), out[1] = QUERIES(3), out[2] = QUERIES(-1);
        }";
    let past = [0, 0, 0, 0, 1, 1, 1, 1];
    for program in ["-O0", "-O2"].map(|options| build(source, options)) {
        for (d, expected) in [(0, [12, 3, 1, 5, 8, 4, 4, 2]), (3, past), (4, past), (256, past), (u32::MAX, past)] {
            let mut out = [[9_u64; 8]; 3];
            program.run("k", Range::new(8).local(4).offset(5), args![&mut out, d]);
            assert_eq!(out, [expected, past, past], "dimension {d}");
        }
    }
}

#[test]
fn checked_mode_reports_only_a_faulty_kernel() {
    let source = "kernel void k(global int *a) {\nlocal int tile[4];\ntile[a[0]] = 1; }";
    let report = in_child(&[("DAVIT_CHECK", "1")], || {
        davit_conformance::platform::errors_to_output();
        run_programs("-O0");
        let program = build(source, "-O0 -g");
        assert_eq!([3, 4].map(|index| program.try_run("k", 1, args![&[index]]).is_ok()), [true, false]);
    });
    assert_eq!(report.matches("davit: ").count(), 1, "{report}");
    for part in [":3:12: error: out-of-bounds write", "OpStore at byte", "offset 16 of local variable 'tile'"] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn structs_are_passed_by_value() {
    let source = "typedef struct { int index, table[7]; } Choice;
        kernel void k(global int *out, Choice read, Choice written) {
            int id = get_global_id(0);
            written.table[id] += read.table[read.index + id];
            out[id] = written.table[0] + written.table[id];
        }";
    for options in ["-O0", "-O2"] {
        let mut out = [0; 3];
        build(source, options).run("k", 3, args![&mut out, [2, 1, 2, 3, 4, 5, 6, 7], [0, 10, 20, 30, 0, 0, 0, 0]]);
        assert_eq!(out, [26, 34, 45]);
    }
}

#[test]
fn printf_takes_every_kind_of_operand() {
    let source = r#"kernel void k(int n) {
        printf("%s %d %u %ld %.1f %v2hhd %.1v2hlf\n", "text", n, n, (long)n, n / 2.0f, (char2)(n, 1), (float2)(n));
    }"#;
    let printed = in_child(&[], || ["-O0", "-O2"].iter().for_each(|it| build(source, it).run("k", 1, args![-3])));
    assert_eq!(printed, "text -3 4294967293 -3 -1.5 -3,1 -3.0,-3.0\n".repeat(2));
}

#[test]
fn images_are_read_written_and_queried() {
    let source = "constant sampler_t between = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
        kernel void k(global float *out, image2d_depth_t depths, image2d_array_t layers, read_write image2d_t both) {
            out[0] = read_imagef(depths, between, (float2)(1, 0.5f));
            out[1] = read_imagei(layers, (int4)(1, 0, 2, 0)).x;
            out[2] = 10 * get_image_array_size(layers) + get_image_dim(layers).x;
            out[3] = get_image_channel_order(depths) == CLK_DEPTH;
            out[4] = get_image_channel_data_type(layers) == CLK_SIGNED_INT8;
            write_imageui(both, (int2)(1, 0), read_imageui(both, (int2)(0)) + 100);
        }";
    for options in ["-O0", "-O2"] {
        let depths = bytemuck::cast_slice(&[1.0_f32, 2.0]);
        let depths = image(CL_MEM_OBJECT_IMAGE2D, (CL_DEPTH, CL_FLOAT), [2, 1, 1], depths);
        let layers = image(CL_MEM_OBJECT_IMAGE2D_ARRAY, (CL_R, CL_SIGNED_INT8), [2, 1, 3], &[0, 1, 2, 3, 4, 251]);
        let both = image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_UNSIGNED_INT8), [2, 1, 1], &[200, 0]);
        let [first, second, third] = [&depths, &layers, &both].map(|image| Arg::handle(image.get()));
        let mut out = [0.0_f32; 5];
        build(source, options).run("k", 1, args![&mut out, first, second, third]);
        assert_eq!((out, contents(&both, [2, 1, 1])), ([1.5, -5.0, 32.0, 1.0, 1.0], vec![200, 255]));
    }
}

#[test]
fn local_sizes_are_restricted_as_asked() {
    let free = module("kernel void k() {}", "");
    let required = module("__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k() {}", "");
    let launch = |module, options, local: usize| {
        let program = Program::from_il(module, options).unwrap();
        program.try_run("k", Range::new(8).local(local), args![]).map_err(|error| error.0)
    };
    assert_eq!([launch(&free, "", 3), launch(&required, "", 4)], [Ok(()); 2]);
    let refused = [launch(&free, "-cl-uniform-work-group-size", 3), launch(&required, "", 2)];
    assert_eq!(refused, [Err(CL_INVALID_WORK_GROUP_SIZE); 2]);
}
