//! Kernels that were once compiled wrongly, cut down from random ones and from applications.

use davit_conformance::{Range, args, at_every_level, run};

#[test]
fn a_loop_stores_what_it_loaded_from_the_same_place() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, int rounds, int pick) {
            struct { int x[2]; } pair = {{5, 6}};
            for (int i = 0; i < rounds; i++) pair = pair;
            out[get_global_id(0)] = pair.x[pick];
        }";
        let mut out = [0; 9];
        run(source, 9, args![&mut out, 3, 1]);
        assert_eq!(out, [6; 9]);
    });
}

#[test]
fn a_strided_value_crosses_a_barrier_when_ids_are_huge() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, int a, int b) {
            int id = get_global_id(0) - get_global_offset(0), at = (((((a * b + 1) * a ^ b) * a + 1) * b ^ a) & 3) + id;
            out[at] = id;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[at] += out[32];
        }";
        let mut out = [100; 33];
        run(source, Range::new(32).local(32).offset(1 << 32), args![&mut out, 0, 0]);
        assert!(out[..32].iter().copied().eq(100..132), "{out:?}");
    });
}

#[test]
fn a_private_element_at_a_uniform_index_crosses_a_barrier() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, int pick) {
            int id = get_global_id(0), own[2] = {id, 10 * id}, picked = own[pick];
            out[id] = picked;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[id] += picked;
        }";
        let mut out = [0; 4];
        run(source, Range::new(4).local(4), args![&mut out, 1]);
        assert_eq!(out, [0, 20, 40, 60]);
    });
}

#[test]
fn an_element_of_a_private_array_is_an_index() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, global const int *table, int pick) {
            int id = get_global_id(0), own[3] = {id, 2 * id, 3}, second[4] = {1, 2, id, 0};
            out[id] = table[own[pick] + 1] + second[own[pick + 1] - pick];
        }";
        let (mut out, table) = ([0; 9], (0..20).map(|at| 100 * at).collect::<Vec<i32>>());
        run(source, 9, args![&mut out, &table, 1]);
        assert!(out.iter().copied().eq((0..9).map(|id| 100 * (2 * id + 1) + id)), "{out:?}");
    });
}
