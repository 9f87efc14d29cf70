//! The front end's own test programs, as machine code.

mod long_double;
mod wide;

use davit_conformance::{Program, Range, args, at_every_level, context, in_child};

macro_rules! program {
    ($name:expr) => {
        include_str!(concat!("../../../frontend/tests/language/programs/", $name))
    };
}

#[test]
fn every_check_holds() {
    at_every_level(|| {
        let earlier = [
            ("aggregates", program!("aggregates.cl")),
            ("arithmetic", program!("arithmetic.cl")),
            ("complex", program!("complex.cl")),
            ("declarations", program!("declarations.cl")),
            ("scalars", program!("scalars.cl")),
            ("extensions", program!("extensions.cl")),
            ("halves", program!("halves.cl")),
            ("initializers", program!("initializers.cl")),
            ("literals", program!("literals.cl")),
            ("names", program!("names.cl")),
            ("statements", program!("statements.cl")),
            ("vectors", program!("vectors.cl")),
            ("wide", program!("wide.cl")),
        ];
        let later = [
            ("atomics", program!("atomics.cl")),
            ("generic", program!("generic.cl")),
            ("variables", program!("variables.cl")),
        ];
        for ((name, source), options) in
            earlier.map(|it| (it, "")).into_iter().chain(later.map(|it| (it, "-cl-std=CL2.0")))
        {
            let mut state = [0, 0, 1];
            Program::with_options(&[program!("check.h"), source].concat(), options).run("k", 1, args![&mut state]);
            assert_eq!(state, [0, source.matches("CHECK(").count() as i32, 1], "{name}: failed line, checks run, one");
        }
    });
}

#[test]
fn atomics_lose_no_update_among_lanes_and_threads() {
    let source = "void count(volatile atomic_int *to) {
            int seen = atomic_load_explicit(to, memory_order_relaxed);
            while (!atomic_compare_exchange_weak(to, &seen, seen + 1)) {}
        }
        kernel void k(global atomic_float *sums, global atomic_int *counts) {
            local atomic_float own;
            int i = get_global_id(0);
            if (get_local_id(0) == 0) atomic_init(&own, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_fetch_add(i & 1 ? (atomic_float *)&own : sums, 1.0f);
            atomic_fetch_max_explicit(sums + 2, i, memory_order_relaxed);
            count(counts);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) atomic_fetch_sub(sums + 1, atomic_load(&own));
        }
        void take(volatile atomic_int *lock) {
            int free = 0;
            while (!atomic_compare_exchange_strong(lock, &free, 1)) free = 0;
        }
        kernel void exchanged(global atomic_int *lock, global int *guarded) {
            take(lock);
            ++*guarded;
            atomic_store_explicit(lock, 0, memory_order_release);
        }
        kernel void locked(global atomic_flag *lock, global int *guarded) {
            while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire)) {}
            ++*guarded;
            atomic_flag_clear_explicit(lock, memory_order_release);
        }";
    at_every_level(|| {
        let program = Program::with_options(source, "-cl-std=CL3.0");
        let (mut sums, mut count, mut lock, mut guarded) = ([0f32; 3], [0], [0], [0]);
        program.run("k", Range::new(8192).local(64), args![&mut sums, &mut count]);
        for kernel in ["locked", "exchanged"] {
            program.run(kernel, Range::new(4096).local(64), args![&mut lock, &mut guarded]);
        }
        assert_eq!((sums, count, lock, guarded), ([4096.0, -4096.0, 8191.0], [8192], [0], [8192]));
    });
}

const OPERATORS: &str =
    "struct Cells { atomic_int up, down, mixed, rounded; atomic_uint bits, product; atomic_float sum, slow; };
    kernel void k(global struct Cells *cells, global atomic_ulong *last, global int *tickets) {
        local atomic_int own;
        int i = get_global_id(0);
        if (get_local_id(0) == 0) own = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tickets[i] = i & 1 ? cells->up++ : ++cells->up - 1;
        cells->down--, cells->mixed -= 3L, cells->rounded += 1.5f;
        cells->bits |= 1u << i % 31, cells->bits ^= 1u << 31, cells->product *= 3;
        cells->sum += 0.5f, cells->slow += 0.25, own += 2;
        *last = (ulong)i << 32 | i;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) cells->mixed += own;
    }";

fn update_atomic_types_with_operators() {
    const ITEMS: u32 = 4096;
    for options in ["", "-cl-std=CL3.0"] {
        let (mut cells, mut last, mut tickets) = ([0, 0, 0, 0, 0, 1, 0, 0], [0u32; 2], vec![0; ITEMS as usize]);
        let (program, range) = (Program::with_options(OPERATORS, options), Range::new(tickets.len()).local(64));
        program.run("k", range, args![&mut cells, &mut last, &mut tickets]);
        let (less, sums) = (ITEMS.wrapping_neg(), [2048f32.to_bits(), 1024f32.to_bits()]);
        assert_eq!(cells, [ITEMS, less, less, ITEMS, u32::MAX >> 1, 3u32.wrapping_pow(ITEMS), sums[0], sums[1]]);
        tickets.sort_unstable();
        assert!(tickets.into_iter().eq(0..ITEMS) && last[0] == last[1]);
    }
}

#[test]
fn operators_on_atomic_types_lose_no_update() {
    at_every_level(update_atomic_types_with_operators);
}

#[test]
fn operators_on_atomic_types_are_no_race() {
    in_child(&[("DAVIT_CHECK", "1")], update_atomic_types_with_operators);
}

#[test]
fn an_operator_on_an_atomic_type_works_among_sub_group_functions() {
    let source = "kernel void k(global atomic_uint *cells, global uint *sums) {
        cells[0] *= 3;
        sums[get_global_id(0)] = sub_group_reduce_add(1) == get_sub_group_size();
    }";
    at_every_level(|| {
        let (mut product, mut sums) = ([1u32], [0u32; 256]);
        Program::with_options(source, "-cl-std=CL3.0").run(
            "k",
            Range::new(256).local(64),
            args![&mut product, &mut sums],
        );
        assert_eq!((product, sums), ([3u32.wrapping_pow(256)], [1; 256]));
    });
}

#[test]
fn long_vectors_and_complex_numbers_work_across_work_items() {
    let source = "typedef long Row __attribute__((ext_vector_type(64)));
        kernel void k(global Row *rows, global float _Complex *points, Row step, float _Complex turn) {
            int i = get_global_id(0);
            Row row = rows[i] * 3 + step;
            row[i] = -1;
            rows[i] = row > 100 ? row : -row;
            points[i] *= turn;
        }";
    at_every_level(|| {
        let step: [i64; 64] = std::array::from_fn(|lane| lane as i64);
        let (mut rows, mut points): (Vec<i64>, _) = ((0..64 * 19).collect(), [[1f32, 2.0]; 19]);
        Program::build(source).run("k", 19, args![&mut rows, &mut points, step, [0f32, 1.0]]);
        let expected = (0..64 * 19).map(|n| if n % 64 == n / 64 { -1 } else { n * 3 + n % 64 });
        assert!(rows.into_iter().eq(expected.map(|lane| if lane > 100 { lane } else { -lane })));
        assert_eq!(points, [[-2.0, 1.0]; 19]);
    });
}

#[test]
fn the_atomics_of_a_lone_group_come_in_the_same_order_every_time() {
    let source = "kernel void k(global uint *tickets, global uint *next, uint rounds) {
        uint place = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
        uint delay = place;
        for (uint round = 0; round < rounds; round++) delay = delay * delay + 1;
        atomic_xor(next + 1, delay);
        tickets[place] = atomic_inc(next);
    }";
    let program = Program::build(source);
    for size in [[256, 1, 1], [21, 3, 2]] {
        let draw = || {
            let mut tickets = vec![0u32; size.iter().product()];
            program.run("k", Range::new(size).local(size), args![&mut tickets, &mut [0u32; 2], 20_000u32]);
            tickets
        };
        let mut first = draw();
        (0..20).for_each(|_| assert_eq!(draw(), first));
        first.sort_unstable();
        assert!(first.iter().copied().eq(0..first.len() as u32));
    }
}

#[test]
fn atomics_on_a_half_leave_its_neighbours_alone() {
    let source = "kernel void k(global atomic_half *cells) {
            int i = get_global_id(0);
            atomic_fetch_add_explicit(cells + 1 + i % 2, 1, memory_order_relaxed);
            atomic_fetch_min(cells + 3, -i);
            atomic_store(cells + 4, 0.5h);
        }";
    at_every_level(|| {
        let mut cells = [0xaaaa_u16, 0, 0, 0, 0, 0x5555];
        Program::with_options(source, "-cl-std=CL3.1").run("k", Range::new(2048).local(32), args![&mut cells]);
        // 1024, 1024, -2047 and 0.5.
        assert_eq!(cells, [0xaaaa, 0x6400, 0x6400, 0xe7ff, 0x3800, 0x5555]);
    });
}

#[test]
fn lanes_of_one_generic_pointer_reach_different_spaces() {
    let source = "int bump(int *p, int by) {
            *p += by;
            return (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 3 * (to_private(p) != NULL);
        }
        kernel void k(global int *values, global int *spaces) {
            local int shared[20];
            int i = get_global_id(0), own = 300;
            shared[get_local_id(0)] = 200;
            int *choices[] = {values + i, shared + get_local_id(0), &own}, *p = choices[i % 3];
            barrier(CLK_LOCAL_MEM_FENCE);
            spaces[i] = bump(p, i);
            values[i] += shared[get_local_id(0)] + own;
        }";
    at_every_level(|| {
        let (mut values, mut spaces) = ([100; 60], [0; 60]);
        Program::with_options(source, "-cl-std=CL3.0").run(
            "k",
            Range::new(60).local(20),
            args![&mut values, &mut spaces],
        );
        assert_eq!(values, std::array::from_fn(|i| 600 + i as i32));
        assert_eq!(spaces, std::array::from_fn(|i| 1 + i as i32 % 3));
    });
}

#[test]
fn variables_last_between_launches_and_belong_to_their_program() {
    let source = "int totals[40] = {[39] = 7};
        kernel void add(int x) { totals[get_global_id(0)] += x; }
        kernel void get(global int *out) {
            static int calls;
            out[0] = totals[0], out[1] = totals[39], out[2] = ++calls;
        }";
    at_every_level(|| {
        let [first, second] = [(); 2].map(|()| Program::with_options(source, "-cl-std=CL2.0"));
        for (program, x, expected) in [(&first, 1, [1, 8, 1]), (&second, 10, [10, 17, 1]), (&first, 2, [3, 10, 2])] {
            let mut out = [0; 3];
            program.run("add", 40, args![x]);
            program.run("get", 1, args![&mut out]);
            assert_eq!(out, expected);
        }
        let bytes = first.0.get_build_global_variable_total_size(context().default_device()).unwrap();
        assert!((164..1024).contains(&bytes), "{bytes}");
    });
}

#[test]
fn a_kernel_follows_a_pointer_that_another_stored() {
    let source = "int table[3] = {5, 6, 7};
        kernel void put(global int *global *to) { to[get_global_id(0)] = table + 2 - get_global_id(0); }
        kernel void get(global int *const global *from, global int *out) {
            out[get_global_id(0)] = *from[get_global_id(0)];
        }";
    let (program, mut pointers, mut out) = (Program::with_options(source, "-cl-std=CL3.1"), [0_u64; 3], [0; 3]);
    program.run("put", 3, args![&mut pointers]);
    program.run("get", 3, args![&pointers, &mut out]);
    assert_eq!(out, [7, 6, 5]);
}
