//! Regions in which few work-items have work, and loops that lanes run in turn.

use davit_conformance::{Program, Range, args, at_every_level};

type Guard = (&'static str, fn(i32, i32) -> bool);

/// Tests of the local id `l` and an argument `n`, with what they mean.
const GUARDS: &[Guard] = &[
    ("l < n", |l, n| l < n),
    ("get_local_id(0) <= n", |l, n| l as u64 <= n as u64),
    ("l >= 8 && l < 24", |l, _| (8..24).contains(&l)),
    ("l > n && l < 50", |l, n| l > n && l < 50),
    ("l == n", |l, n| l == n),
    ("(uint)l + n < 9", |l, n| (l.wrapping_add(n) as u32) < 9),
    ("(uint)l * n < 90", |l, n| (l.wrapping_mul(n) as u32) < 90),
    ("n && (l + 1) % n == 0", |l, n| n != 0 && (l + 1) % n == 0),
    ("n && (l + 6) % (uint)n == 2", |l, n| n != 0 && (l + 6) as u32 % n as u32 == 2),
    ("(l & n) == 0", |l, n| l & n == 0),
    ("((l + 1) & n) == 0", |l, n| (l + 1) & n == 0),
    ("(l & 21) == n", |l, n| l & 21 == n),
];

#[test]
fn exactly_the_work_items_that_pass_a_guard_do_its_work() {
    at_every_level(|| {
        let step = |(bit, (test, _)): (usize, &Guard)| format!("if ({test}) out[l] ^= 1 << {bit};\n{WAIT}");
        const WAIT: &str = "barrier(CLK_GLOBAL_MEM_FENCE);\n";
        let steps: String = GUARDS.iter().enumerate().map(step).collect();
        let source = format!("kernel void k(global int *out, int n) {{ int l = get_local_id(0);\n{steps}}}");
        let program = Program::build(&source);
        for size in [64, 77, 1] {
            for n in [i32::MIN, -64, -3, -1, 0, 1, 2, 3, 5, 8, 31, 33, 64, 1 << 13, 1 << 26, i32::MAX] {
                let mut out = vec![0; size];
                program.run("k", Range::new(size).local(size), args![&mut out, n]);
                let bits = |l| GUARDS.iter().enumerate().map(|(bit, guard)| i32::from(guard.1(l, n)) << bit).sum();
                assert_eq!(out, (0..size as i32).map(bits).collect::<Vec<i32>>(), "n is {n}");
            }
        }
    });
}

#[test]
fn a_loop_that_steps_by_the_local_size_runs_each_round_once() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void count(global int *out, int from, int to) {
                for (int i = get_local_id(0) + from; i <= to; i += get_local_size(0)) out[i - from] += i;
            }
            kernel void scale(global int *out, int n) {
                int first = out[0];
                for (int i = get_local_id(0); i < n; i += get_local_size(0)) out[i] *= first;
            }",
        );
        for size in [32, 5, 12, 1] {
            for (from, to) in [(0, 99), (3, 10), (7, 6), (-20, 30), ((1 << 30) - 9, (1 << 30) + 40)] {
                let mut out = [0; 128];
                program.run("count", Range::new(size).local(size), args![&mut out, from, to]);
                assert!((from..).zip(out).all(|(i, got)| got == if i <= to { i } else { 0 }), "{out:?}");
            }
            // Only a work-item that is alone may change what all have read.
            let mut out = [3; 20];
            program.run("scale", Range::new(size).local(size), args![&mut out, if size == 1 { 20 } else { 0 }]);
            assert_eq!(out, [if size == 1 { 9 } else { 3 }; 20]);
        }
    });
}

#[test]
fn every_way_to_add_a_float_atomically_loses_nothing() {
    let ways = [
        "float old; do old = *to; while (atomic_cmpxchg(bits, as_int(old), as_int(old + x)) != as_int(old));",
        "union { int i; float f; } old, new, seen; seen.f = *to;
         do { old.f = seen.f; new.f = old.f + x; seen.i = atomic_cmpxchg(bits, old.i, new.i); } while (seen.i != old.i);",
        "while ((x = atomic_xchg(to, atomic_xchg(to, 0.0f) + x)) != 0.0f) {}",
        "volatile global atomic_float *sum = (volatile global atomic_float *)to; float old = atomic_load(sum);
         while (!atomic_compare_exchange_weak(sum, &old, old + x)) {}",
    ];
    let weight = |id: u32| (0..id % 7 + 20).fold(id, |x, _| x.wrapping_mul(x) ^ 0x9e37_79b9 ^ x >> 7) % 16;
    at_every_level(|| {
        for way in ways {
            let source = format!(
                "kernel void k(global float *sums) {{
                    uint id = get_global_id(0), mixed = id;
                    for (uint i = 0; i < id % 7 + 20; i++) mixed = mixed * mixed ^ 0x9e3779b9 ^ mixed >> 7;
                    volatile global float *to = sums + id % 3;
                    volatile global int *bits = (volatile global int *)to;
                    float x = mixed % 16;
                    if (id % 5) {{ {way} }}
                }}"
            );
            let (mut sums, mut expected) = ([0.0_f32; 3], [0.0; 3]);
            Program::with_options(&source, "-cl-std=CL3.0").run("k", 3001, args![&mut sums]);
            (0..3001).filter(|id| id % 5 != 0).for_each(|id| expected[id as usize % 3] += weight(id) as f32);
            assert_eq!(sums, expected, "{way}");
        }
    });
}
