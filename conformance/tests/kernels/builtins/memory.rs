//! Work-item functions, atomics and asynchronous copies.

use davit_conformance::{Program, Range, args, at_every_level, run};

use super::convert::half_from_f64;

#[test]
fn a_dimension_past_the_last_has_one_work_item() {
    at_every_level(|| {
        let source = "kernel void k(global ulong8 *out, uint first) {
            if (get_global_id(0) == 16 && get_global_id(1) == 23) {
                for (uint d = first; d < 5; d++) {
                    out[d] = (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_global_offset(d),
                                      get_global_size(d), get_local_size(d), get_num_groups(d), get_work_dim());
                }
            }
        }";
        let mut out = [[9_u64; 8]; 5];
        run(source, Range::new([8, 6]).local([4, 2]).offset([10, 20]), args![&mut out, 0]);
        assert_eq!(out[..2], [[16, 2, 1, 10, 8, 4, 2, 2], [23, 1, 1, 20, 6, 2, 3, 2]]);
        assert_eq!(out[2..], [[0, 0, 0, 0, 1, 1, 1, 2]; 3]);
    });
}

#[test]
fn atomics_lose_no_update_and_follow_their_types_sign() {
    at_every_level(|| {
        let source = "kernel void k(global int *s, global uint *u, global long *l, global int *tickets) {
            int i = get_global_id(0);
            tickets[atomic_inc(s)] = 1;
            atomic_min(s + 1, 100 - i);
            atomic_sub(s + 2, i);
            atomic_max(u, (uint)(100 - i));
            atomic_or(u + 1, 1u << (i % 20));
            atom_add(l, (long)i << 32);
            for (long old = 0, seen; (seen = atom_cmpxchg(l + 1, old, old + 3)) != old;) old = seen;
        }";
        let (mut signed, mut unsigned, mut long, mut tickets) = ([0; 3], [0_u32; 2], [0_i64; 2], vec![0; 5000]);
        run(source, 5000, args![&mut signed, &mut unsigned, &mut long, &mut tickets]);
        assert_eq!((signed, unsigned), ([5000, -4899, -12_497_500], [u32::MAX, 0xf_ffff]));
        assert_eq!((long, tickets), ([12_497_500 << 32, 15000], vec![1; 5000]));
    });
}

#[test]
fn only_the_work_item_that_changes_a_flag_or_an_extremum_sees_its_old_value() {
    at_every_level(|| {
        let source = "kernel void k(global uint *set, global long *cleared, global int *most, global int *firsts) {
            int i = get_global_id(0), bit = i * 7 % 64;
            if (!(atomic_or(set + bit / 32, 1u << bit) >> bit & 1)) atomic_inc(firsts);
            if (atom_and(cleared, ~(1L << bit)) >> bit & 1) atomic_inc(firsts + 1);
            if (atomic_max(most + bit, bit - 9) < bit - 9) atomic_inc(firsts + 2);
        }";
        let (mut set, mut cleared, mut most, mut firsts) = ([0_u32; 2], [-1_i64], [-5; 64], [0; 3]);
        run(source, 50_000, args![&mut set, &mut cleared, &mut most, &mut firsts]);
        assert_eq!((set, cleared, firsts), ([u32::MAX; 2], [0], [64, 64, 59]));
        assert_eq!(most, std::array::from_fn(|bit| (bit as i32 - 9).max(-5)));
    });
}

#[test]
fn c11_atomics_work_within_a_group() {
    let source = "#define RELAXED memory_order_relaxed, memory_scope_work_group
    kernel void k(global int *out) {
        local atomic_int sum;
        if (get_local_id(0) == 0) atomic_init(&sum, 5);
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add_explicit(&sum, 2, RELAXED);
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) {
            int expected = 0;
            out[0] = atomic_compare_exchange_strong_explicit(&sum, &expected, 7, memory_order_relaxed, RELAXED);
            out[1] = expected;
            out[2] = atomic_compare_exchange_strong_explicit(&sum, &expected, 7, memory_order_relaxed, RELAXED);
            out[3] = atomic_load_explicit(&sum, RELAXED);
        }
    }";
    let mut out = [9; 4];
    Program::with_options(source, "-cl-std=CL3.0").run("k", Range::new(20).local(20), args![&mut out]);
    assert_eq!(out, [0, 45, 1, 7]);
}

#[test]
fn async_copies_gather_and_scatter_for_the_whole_group() {
    at_every_level(|| {
        let source = "kernel void k(global short3 *out, global const short3 *in) {
            local short3 tile[50];
            size_t group = get_group_id(0);
            prefetch(in, 300);
            event_t event = async_work_group_strided_copy(tile, in + group, 50, 2, 0);
            wait_group_events(1, &event);
            if (get_local_id(0) == 0 && get_local_id(1) == 0) tile[49].x = -1;
            barrier(CLK_LOCAL_MEM_FENCE);
            event = async_work_group_copy(out + 50 * group, tile, 50, 0);
            wait_group_events(1, &event);
        }";
        let input: Vec<_> = (0..100_i16).map(|i| [i, i + 100, i + 200, i + 300]).collect();
        let mut out = [[0_i16; 4]; 100];
        run(source, Range::new([22, 3]).local([11, 3]), args![&mut out, &input]);
        let mut expected: Vec<_> = (0..100).map(|i| input[i % 50 * 2 + i / 50]).collect();
        (expected[49][0], expected[99][0]) = (-1, -1);
        assert_eq!(out[..], expected);
    });
}

#[test]
fn halves_are_copied_shuffled_and_combined_by_a_group() {
    at_every_level(|| {
        let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global float4 *out, global const half2 *in) {
            local half2 tile[21];
            event_t event = async_work_group_copy(tile, in, 21, 0);
            wait_group_events(1, &event);
            size_t i = get_local_id(0);
            half2 p = shuffle(tile[i], (ushort2)(3, 2));
            half least = work_group_scan_exclusive_min(p.y), most = work_group_reduce_max(p.y);
            out[i] = convert_float4((half4)(work_group_scan_inclusive_add(p.x), least, most, p.y));
        }";
        let input: Vec<_> = (0..21).map(|i| [-1.0 - f64::from(i), 0.25].map(half_from_f64)).collect();
        let mut out = [[0_f32; 4]; 21];
        Program::with_options(source, "-cl-std=CL3.0").run("k", Range::new(21).local(21), args![&mut out, &input]);
        for (found, i) in out.into_iter().zip((0_u8..).map(f32::from)) {
            assert_eq!(found, [(i + 1.0) / 4.0, if i == 0.0 { f32::INFINITY } else { -i }, -1.0, -1.0 - i]);
        }
    });
}
