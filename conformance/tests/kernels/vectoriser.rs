//! Kernels at the edges of what the vectoriser and the specialiser assume.

use std::ptr;

use davit_conformance::opencl3::device::Device;
use davit_conformance::opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use davit_conformance::{Arg, Program, Range, args, at_every_level, context, in_child, run, spirv};

/// Numbers that are all different.
fn numbers(count: usize) -> Vec<i32> {
    (0..count as i32).map(|n| n * 7 + 3).collect()
}

#[test]
fn an_index_that_is_usually_consecutive_is_right_where_it_is_not() {
    at_every_level(|| {
        type Oracle = fn(i32, i32) -> i32;
        let indices: [(&str, Oracle); 9] = [
            ("clamp(i - 40, 0, n)", |i, n| (i - 40).clamp(0, n)),
            ("(i + 5) % n", |i, n| (i + 5) % n),
            ("i / n", |i, n| i / n),
            ("abs(i - n)", |i, n| (i - n).abs()),
            ("i == 0 ? n : i - 1", |i, n| if i == 0 { n } else { i - 1 }),
            ("i < n ? i : 2 * n - i + 300", |i, n| if i < n { i } else { 2 * n - i + 300 }),
            ("(i + 3) & (n - 1)", |i, n| (i + 3) & (n - 1)),
            ("i ^ n", |i, n| i ^ n),
            ("(uchar)(i + 200)", |i, _| (i + 200) % 256),
        ];
        let table = numbers(1024);
        for (index, oracle) in indices {
            let program = Program::build(&format!(
                "kernel void k(global int *out, global const int *table, int n) {{
                    int i = get_global_id(0);
                    out[i] = table[{index}];
                }}"
            ));
            for n in [1, 7, 64, 100, 128] {
                let mut out = [0; 299];
                program.run("k", out.len(), args![&mut out, &table, n]);
                let expected: Vec<i32> = (0..299).map(|i| table[oracle(i, n) as usize]).collect();
                assert_eq!(out[..], expected, "{index} with n = {n}");
            }
        }
    });
}

#[test]
fn an_unsigned_index_may_wrap_in_a_work_item_that_does_not_use_it() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, global const int *in) {
            uint i = get_global_id(0);
            if (in[i] != 3) out[i] = in[i - 1u];
        }";
        let (input, mut out) = (numbers(128), [-1; 128]);
        run(source, 128, args![&mut out, &input]);
        assert_eq!((out[0], &out[1..]), (-1, &input[..127]));
    });
}

#[test]
fn a_grid_stride_loop_visits_each_element_once() {
    at_every_level(|| {
        let by_groups = "get_group_id(0) * get_local_size(0) + get_local_id(0)";
        for (counter, start, test) in
            [("size_t", "get_global_id(0)", "i < n"), ("int", by_groups, "i < n"), ("int", by_groups, "i <= n - 1")]
        {
            let source = format!(
                "kernel void k(global int *seen, global int *sums, int n) {{
                    int sum = 0;
                    for ({counter} i = {start}; {test}; i += get_global_size(0)) sum += i, seen[i]++;
                    sums[get_global_id(0)] = sum;
                }}"
            );
            // Clang moves the test to the bottom of the loop.
            let rotated = Program::from_il(&spirv::compile(&source, "-O2").unwrap(), "").unwrap();
            for program in [Program::build(&source), rotated] {
                for (n, local) in [(1000, 48), (960, 48), (50, 48), (0, 48), (1000, 12), (999, 1)] {
                    let (mut seen, mut sums, case) = ([0; 1000], [0; 96], format!("{counter} {test} {n} {local}"));
                    program.run("k", Range::new(96).local(local), args![&mut seen, &mut sums, n]);
                    assert!((0..).zip(seen).all(|(i, times)| times == i32::from(i < n)), "{case}");
                    assert!((0..).zip(sums).all(|(id, sum)| sum == (id..n).step_by(96).sum::<i32>()), "{case}");
                }
            }
        }
    });
}

/// The specification leaves it undefined, but GPUs run it and programs do it.
#[test]
fn a_work_item_that_returns_before_a_barrier_stays_finished() {
    at_every_level(|| {
        let source = "kernel void k(global int *out, int n) {
            local int shared[64];
            int i = get_global_id(0);
            if (i >= n) return;
            shared[get_local_id(0)] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = shared[0] + i;
        }";
        let mut out = [-1; 128];
        run(source, Range::new(128).local(64), args![&mut out, 70]);
        assert!((0..).zip(out).all(|(i, got)| got == if i < 70 { i / 64 * 64 + i } else { -1 }), "{out:?}");
    });
}

#[test]
fn work_items_can_take_a_lock_or_retry_an_exchange() {
    at_every_level(|| {
        let source = "
        void add(volatile global float *to, float x) {
            float old;
            do old = *to;
            while (atomic_cmpxchg((volatile global int *)to, as_int(old), as_int(old + x)) != as_int(old));
        }
        kernel void retry(global float *sums) { add(sums + get_global_id(0) % 2, get_global_id(0)); }
        kernel void polite(volatile global int *state, int rounds) {
            for (int i = 0; i < rounds;)
                if (!atomic_cmpxchg(state, 0, 1)) state[1]++, i++, atomic_xchg(state, 0);
        }
        void take_low_bit(volatile global int *word) {
            int free;
            do free = *word & ~1;
            while (atomic_cmpxchg(word, free, free | 1) != free);
        }
        kernel void masked(volatile global int *state) { take_low_bit(state), state[1]++, atomic_and(state, ~1); }
        kernel void lock(volatile global int *state) {
            while (atomic_cmpxchg(state, 0, 1)) {}
            state[1] += 2;
            atomic_xchg(state, 0);
        }";
        let (program, mut sums, mut state) = (Program::build(source), [0.0_f32; 2], [0; 2]);
        program.run("retry", 200, args![&mut sums]);
        program.run("lock", 200, args![&mut state]);
        program.run("masked", 200, args![&mut state]);
        program.run("polite", 200, args![&mut state, 3]);
        assert_eq!((sums, state), ([9900.0, 10000.0], [0, 1200]));
    });
}

#[test]
fn a_counted_loop_may_branch_on_an_atomic() {
    at_every_level(|| {
        let source = "kernel void k(global int *seen, global int *firsts, int rounds) {
            for (int i = 0; i < rounds; i++)
                if (atomic_inc(seen + (get_global_id(0) + i) % 50) == 0) atomic_inc(firsts);
        }";
        let (mut seen, mut firsts) = ([0; 50], [0]);
        run(source, 100, args![&mut seen, &mut firsts, 7]);
        assert_eq!((seen, firsts), ([14; 50], [50]));
    });
}

#[test]
fn lanes_that_share_a_counter_get_different_numbers() {
    at_every_level(|| {
        let source = "kernel void k(global int *count, global int *kept, global const int *in) {
            int x = in[get_global_id(0)];
            if (x % 3) kept[atomic_inc(count)] = x;
        }";
        let (input, mut count, mut kept) = (numbers(500), [0], vec![0; 500]);
        run(source, 500, args![&mut count, &mut kept, &input]);
        kept.truncate(count[0] as usize);
        kept.sort_unstable();
        assert_eq!(kept, input.into_iter().filter(|x| x % 3 != 0).collect::<Vec<_>>());
    });
}

#[test]
fn groups_of_one_know_their_numbers() {
    at_every_level(|| {
        let source = "kernel void k(global int *out) {
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_group_id(0) * get_local_size(0) + get_local_id(0)] = get_num_groups(0) * 1000 + get_group_id(0);
        }";
        let program = Program::build(source);
        for local in [1, 4, 1, 2, 10, 1] {
            let mut out = [0; 100];
            program.run("k", Range::new(100).local(local).offset(9), args![&mut out]);
            assert!((0..).zip(out).all(|(i, got)| got as usize == 100 / local * 1000 + i / local), "{local}: {out:?}");
        }
    });
}

#[test]
fn a_hot_kernel_still_follows_its_arguments() {
    let source = "kernel void k(global uint *out, uint rounds, uint modulus) {
        uint x = get_global_id(0);
        for (uint i = 0; i < rounds; i++) x = (x * 5 + 1) % modulus;
        out[get_global_id(0)] = x;
    }";
    let program = Program::build(source);
    for (rounds, modulus) in [(20_000, 1009); 8].into_iter().chain([(20_000, 997), (3, 1009), (20_000, 1009)]) {
        let mut out = [0_u32; 1024];
        program.run("k", out.len(), args![&mut out, rounds, modulus]);
        for id in [0, 500, 1023] {
            assert_eq!(out[id as usize], (0..rounds).fold(id, |x: u32, _: u32| (x * 5 + 1) % modulus));
        }
    }
}

fn device_buffer(bytes: usize) -> Buffer<u8> {
    // SAFETY: no host memory is given.
    unsafe { Buffer::create(context(), CL_MEM_READ_WRITE, bytes, ptr::null_mut()) }.unwrap()
}

#[test]
fn two_arguments_may_be_one_buffer() {
    let source = "kernel void k(global int *out, global int *a, global int *b) {
        size_t i = get_global_id(0);
        a[i] = 1;
        b[i] = 2;
        out[i] = a[i];
    }";
    let (program, buffers) = (Program::build(source), [device_buffer(256), device_buffer(256)]);
    for (second, expected) in [(1, 1), (0, 2), (1, 1)] {
        let mut out = [0; 64];
        program.run("k", 64, args![&mut out, Arg::handle(buffers[0].get()), Arg::handle(buffers[second].get())]);
        assert_eq!(out, [expected; 64]);
    }
}

#[test]
fn ids_and_offsets_may_pass_two_to_the_31() {
    at_every_level(|| {
        let source = "kernel void fill(global uchar *bytes) { uint i = get_global_id(0); bytes[i] = i % 251; }
        kernel void read(global uchar *out, global const uchar *bytes) {
            out[get_global_id(0) - get_global_offset(0)] = bytes[get_global_id(0)];
        }";
        let (first, mut out) = ((1 << 31) - 50, [0_u8; 200]);
        if Device::new(context().default_device()).max_mem_alloc_size().unwrap() < (first + out.len()) as u64 {
            return eprintln!("this machine has too little memory for such a buffer");
        }
        let (program, buffer) = (Program::build(source), device_buffer(first + out.len()));
        let range = Range::new(out.len()).offset(first);
        program.run("fill", range.clone(), args![Arg::handle(buffer.get())]);
        program.run("read", range, args![&mut out, Arg::handle(buffer.get())]);
        assert!((first..).zip(out).all(|(i, got)| usize::from(got) == i % 251), "{out:?}");
    });
}

#[test]
fn a_struct_argument_can_be_indexed_and_each_work_item_changes_its_own() {
    at_every_level(|| {
        let source = "typedef struct { int items[8]; } Table;
        kernel void read(global int *out, Table table) { out[get_global_id(0)] = table.items[get_global_id(0) % 8]; }
        kernel void change(global int *out, Table table) {
            table.items[get_global_id(0) % 8] += 100;
            out[get_global_id(0)] = table.items[get_global_id(0) % 4];
        }";
        let (program, table, mut out) = (Program::build(source), [3, 1, 4, 1, 5, 9, 2, 6], [0; 40]);
        program.run("read", 40, args![&mut out, table]);
        assert!((0..).zip(out).all(|(i, got)| got == table[i % 8]), "{out:?}");
        program.run("change", 40, args![&mut out, table]);
        assert!((0..).zip(out).all(|(i, got)| got == table[i % 4] + if i % 8 < 4 { 100 } else { 0 }), "{out:?}");
    });
}

#[test]
fn the_dump_shows_each_stage_and_why_a_kernel_is_scalar() {
    let dump = in_child(&[("DAVIT_DUMP", "all")], || {
        davit_conformance::platform::errors_to_output();
        let source = "kernel void k(global int *a) { a[get_global_id(0)] = 1; barrier(CLK_GLOBAL_MEM_FENCE); }
        kernel void spin(global int *a) { while (!atomic_xchg(a + get_global_id(0), 0)) {} }";
        for kernel in ["k", "spin"] {
            Program::build(source).run(kernel, Range::new(256).local(64), args![&[1; 256]]);
        }
    });
    for stage in ["source", "inlined", "optimised", "split", "regions", "group", "legal", "asm"] {
        assert!(dump.contains(&format!("davit: k: {stage}\n")), "{stage}");
    }
    assert!(dump.contains("work-items at a time along dimension 0"));
    assert!(dump.contains("davit: spin: not vectorised: a loop waits on an atomic operation"));
}
