//! The front end's own test programs, as machine code.

use davit_conformance::{Program, Range, args, at_every_level, context};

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
            ("halves", program!("halves.cl")),
            ("initializers", program!("initializers.cl")),
            ("literals", program!("literals.cl")),
            ("names", program!("names.cl")),
            ("statements", program!("statements.cl")),
            ("vectors", program!("vectors.cl")),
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
