//! Small whole programs.

mod stored;

use davit_conformance::{Arg, Program, Range, args, command, everywhere, run, succeed};

#[test]
fn hello_world() {
    everywhere(|| {
        let source = "kernel void k(global const char *in, global char *out) {
            size_t i = get_global_id(0);
            out[i] = in[i] + 1;
        }";
        let mut out = [0_u8; 10];
        run(source, 10, args![b"GdkknVnqkc", &mut out]);
        assert_eq!(&out, b"HelloWorld");
    });
}

/// With its variables uninitialised, a kernel like this crashed the compiler of AMD's CPU driver.
const RENORMALISE: &str = "#pragma OPENCL EXTENSION cl_amd_fp64 : enable
kernel void k(global double *vectors, int steps) {
    double3 v;
    double rate;
#ifdef INITIALISE
    v = vload3(get_global_id(0), vectors);
    rate = 0.125;
#endif
    for (int i = 0; i < steps; i++) {
        v.x += exp(-rate * i * length(v));
        v *= 1. / length(v);
    }
    vstore3(v, get_global_id(0), vectors);
}";

#[test]
fn a_double3_loop_builds_and_runs_with_its_variables_uninitialised() {
    everywhere(|| {
        let launched = Program::build(RENORMALISE).try_run("k", 37, args![&[[0.0; 3]; 37], 5]);
        assert!(launched.is_ok(), "{launched:?}");
    });
}

#[test]
fn a_double3_loop_is_right_with_its_variables_set() {
    everywhere(|| {
        let start: Vec<_> = (0..37).map(f64::from).map(|n| [n - 20.0, 1.0 + n / 4.0, -3.0]).collect();
        let mut vectors = start.clone();
        Program::with_options(RENORMALISE, "-D INITIALISE").run("k", start.len(), args![&mut vectors, 5]);

        let length = |[x, y, z]: [f64; 3]| (x * x + y * y + z * z).sqrt();
        for (mut expected, got) in start.into_iter().zip(vectors) {
            for step in 0..5 {
                expected[0] += (-0.125 * f64::from(step) * length(expected)).exp();
                expected = expected.map(|lane| lane / length(expected));
            }
            assert!(got.iter().zip(expected).all(|(got, lane)| (got - lane).abs() < 1e-13), "{got:?} {expected:?}");
        }
    });
}

#[test]
fn clinfo_meets_no_error() {
    let report = succeed(&mut command("clinfo"));
    assert!(report.contains("Davit") && report.contains("CPU"), "{report}");
    // clinfo puts a failed query's error, or a size that it did not expect, in place of the value.
    assert!(!report.contains(": error -") && !report.contains("size mismatch"), "{report}");
}

#[test]
fn denormal_results_are_flushed_only_when_the_program_allows_it() {
    everywhere(|| {
        let source = "kernel void k(global float *x) { x[get_global_id(0)] /= 4; }";
        let denormal = f32::MIN_POSITIVE / 4.0;
        let flushed = if davit_system::cpu::FLUSHES_DENORMALS { 0.0 } else { denormal };
        for (options, expected) in [("-cl-denorms-are-zero", flushed), ("", denormal)] {
            let mut x = [f32::MIN_POSITIVE; 40];
            Program::with_options(source, options).run("k", x.len(), args![&mut x]);
            assert_eq!(x, [expected; 40], "{options}");
        }
    });
}

#[test]
fn a_local_argument_may_have_no_bytes() {
    let source = "kernel void k(global int *out, local int *spare, local int *tile, int spare_count) {
        int id = get_local_id(0);
        tile[id] = id;
        if (id < spare_count) spare[id] = 9;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = tile[3 - id];
    }";
    let mut out = [0; 4];
    run(source, Range::new(4).local(4), args![&mut out, Arg::Local(0), Arg::Local(16), 0]);
    assert_eq!(out, [3, 2, 1, 0]);
}
