//! Generic pointers and program-scope variables.

use davit_conformance::opencl3::program::{CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, get_program_build_info};
use davit_conformance::{Program, Range, args, at_every_level, context, in_child};

fn build(source: &str) -> Program {
    Program::with_options(source, "-cl-std=CL3.0")
}

#[test]
fn a_generic_pointer_knows_its_space_after_passing_through_memory() {
    at_every_level(|| {
        let source = "int space(int *p) { return !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p); }
        kernel void k(global int *out, global int *cells, int length) {
            local int tile[16];
            int id = get_global_id(0), own[16];
            int *starts[] = {cells, tile, own}, *p = starts[id % 3];
            cells[id] = 10, tile[id] = 20, own[id] = 30;
            p[id] += 1;
            out[id] = 1000 * space(p + length) + 100 * space(p) + cells[id] + 2 * tile[id] + 3 * own[id] - 140;
        }";
        let mut out = [0; 16];
        build(source).run("k", Range::new(16).local(16), args![&mut out, &[0; 16], 16]);
        assert_eq!(out, std::array::from_fn(|id| [1101, 2202, 4403][id % 3]));
    });
}

const COUNTER: &str = r#"constant int steps[] = {1, 10};
    global int total = 5, history[1000];
    global int *global next = history;
    constant int *global step = &steps[1];
    kernel void add(int times) { static global int calls; total += times * *step + ++calls; *next++ = total; }
    kernel void show(global int *out) {
        out[0] = total, out[1] = next - history, out[2] = history[0], out[3] = history[999], out[4] = step == steps + 1;
    }"#;

#[test]
fn a_program_has_one_copy_of_its_variables() {
    count_in_two_programs();
}

#[test]
fn checked_kernels_share_them_too() {
    in_child(&[("DAVIT_CHECK", "1")], count_in_two_programs);
}

fn count_in_two_programs() {
    let shown = |program: &Program| {
        let mut out = [-1; 5];
        program.run("show", 1, args![&mut out]);
        out
    };
    let (program, other) = (build(COUNTER), build(COUNTER));
    program.run("add", 1, args![2]);
    program.run("add", 1, args![3]);
    assert_eq!(shown(&program), [58, 2, 26, 0, 1]);
    assert_eq!(shown(&other), [5, 0, 0, 0, 1]);
}

#[test]
fn the_variables_size_is_reported_and_limited() {
    let (program, device) = (build(COUNTER), context().default_device());
    let size = get_program_build_info(program.0.get(), device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
    assert_eq!(size.unwrap().to_size(), 4 + 4000 + 2 * 8 + 4);
    let log = Program::try_build("global char big[(128 << 20) + 1]; kernel void k() { big[0] = 1; }", "-cl-std=CL3.0");
    assert!(log.unwrap_err().contains("'big' has more than 128 MiB"));
}

#[test]
fn a_pointer_from_memory_may_be_to_a_buffer_that_is_only_read_by_name() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, global int *global *table, global int *data) {
            table[0] = data;
            int before = data[0];
            int *any = table[get_global_id(0)];
            *any = 7;
            out[0] = data[0] - before;
        }";
        let mut out = [0];
        build(source).run("k", 1, args![&mut out, &[0u64], &[2]]);
        assert_eq!(out, [5]);
    });
}
