//! Kernels that break what the compiler would like to assume about addresses and numbers.

use davit_conformance::opencl3::memory::{Buffer, CL_MEM_USE_HOST_PTR, ClMem};
use davit_conformance::platform::sparse;
use davit_conformance::{Arg, Program, Range, args, at_every_level, context, run};
use davit_system::cpu::FLUSHES_DENORMALS;

/// `None` if the device has too little memory.
fn buffer_on(bytes: &mut [u8]) -> Option<Buffer<u8>> {
    // SAFETY: sparse memory outlives the buffer, and is only read between launches.
    unsafe { Buffer::create(context(), CL_MEM_USE_HOST_PTR, bytes.len(), bytes.as_mut_ptr().cast()) }.ok()
}

#[test]
fn work_items_that_are_skipped_move_no_address() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void down(global uchar *bytes, int top) {
                int j = (int)get_global_id(0) - 3;
                if (j >= 0) bytes[top - j] = j + 1;
            }
            kernel void looped(global uchar *bytes, int top) {
                int j = (int)get_global_id(0) - 3;
                if (j >= 0) for (int at = top - j; at > top - 128; at -= 61) bytes[at] += 1;
            }
            kernel void wide(global uchar *bytes, int top) {
                int j = (int)get_global_id(0) - 7;
                if (j >= 0) bytes[top - j * 0xf00000] += 100;
            }",
        );
        for size in [(1 << 31) - (1 << 25) - 1, 1 << 31] {
            let bytes = sparse(size);
            let Some(buffer) = buffer_on(bytes) else { continue };
            for kernel in ["down", "looped", "wide"] {
                program.run(kernel, Range::new(64).local(64), args![Arg::handle(buffer.get()), (size - 1) as i32]);
            }
            let expected = (0..130).map(|j| u8::from(j < 61) * (j + 1) + u8::from(j < 128) + u8::from(j == 0) * 100);
            assert!(bytes.iter().rev().take(130).copied().eq(expected), "{size}");
            assert!((1..57).all(|j| bytes[size - 1 - j * 0xf00000] == 100), "{size}");
        }
    });
}

#[test]
fn a_pointer_from_memory_or_an_integer_reaches_any_distance() {
    at_every_level(|| {
        let ring = sparse(1 << 32);
        let middle = ring.as_ptr() as u64 + (1 << 31);
        // Each round's work-items straddle a place where a signed or an unsigned index wraps.
        let (first, step) = (0x7fff_fffb_u32, 0x4000_0000_u32);
        let position = |round: u32, item: u32| first.wrapping_add(round.wrapping_mul(step)).wrapping_add(item);
        let cell = |round, item| (position(round, item) ^ 1 << 31) as usize;
        (0..4).for_each(|round| (0..32).for_each(|item| ring[cell(round, item)] = (round * 32 + item) as u8));
        let expected: Vec<u32> = (0..32).map(|item| (0..4).map(|round| round * 32 + item).sum()).collect();
        for pointer in ["((global uchar *global *)table)[0]", "(global uchar *)address", "helper(table)"] {
            for index in ["as_int(at)", "as_int(at) + zero", "(long)(at ^ 0x80000000) - 0x80000000L"] {
                let source = format!(
                    "__attribute__((cold)) global uchar *helper(global ulong *table) {{ return (global uchar *)*table; }}
                    kernel void k(global uint *out, global ulong *table, ulong address, uint rounds, int zero) {{
                        uint i = get_global_id(0);
                        global uchar *middle = {pointer};
                        for (uint j = 0; j < rounds; j++) {{
                            uint at = {first}u + j * {step}u + i;
                            out[i] += middle[{index}];
                        }}
                    }}"
                );
                let mut out = vec![0_u32; 32];
                run(&source, Range::new(32).local(32), args![&mut out, &[middle], middle, 4, 0]);
                assert_eq!(out, expected, "{pointer}[{index}]");
            }
        }
    });
}

#[test]
fn constants_whose_own_sum_overflows_stay_apart() {
    at_every_level(|| {
        let bytes = sparse(1 << 32);
        (0..32).for_each(|at| bytes[at] = at as u8 + 1);
        let source = "kernel void k(global uchar *out, ulong middle) {
            int j = (int)get_global_id(0) - 1;
            if (j >= 0) out[j] = ((global uchar *)middle)[INT_MIN + j];
        }";
        let mut out = [0_u8; 32];
        run(source, 33, args![&mut out, bytes.as_ptr() as u64 + (1 << 31)]);
        assert!(out.into_iter().eq(1..=32));
    });
}

#[test]
fn a_difference_of_pointers_leads_to_the_other_object() {
    at_every_level(|| {
        let distances = [
            "b - a",
            "((ulong)b - (ulong)a) / 4",
            "between(a, b)",
            "(kept[i & 1] = b - a, kept[a[i] ^ i & 1])",
            "(shared[i] = b - a, barrier(CLK_LOCAL_MEM_FENCE), shared[63 - i])",
            "(a + (b - a)) - a",
        ];
        let far = sparse((1 << 32) + 512);
        let spaces = [("global", "one", "two"), ("local", "near", "nearer")];
        for (distance, (space, a, b)) in distances.into_iter().flat_map(|it| spaces.map(|space| (it, space))) {
            let source = format!(
                "__attribute__((cold)) long between({space} int *a, {space} int *b) {{ return b - a; }}
                kernel void k(global int *out, global int *one, global int *two) {{
                    local int near[64], nearer[64];
                    local long shared[64];
                    long kept[2];
                    int i = get_global_id(0);
                    {space} int *a = {a}, *b = {b};
                    a[i] = 0;
                    b[i] = i;
                    long distance = {distance};
                    a[distance + i] = b[i] + 100;
                    out[i] = b[i];
                }}"
            );
            let mut out = [0; 64];
            let [one, two] = [0, (1 << 32) + 256].map(|start| buffer_on(&mut far[start..start + 256]).unwrap());
            run(&source, Range::new(64).local(64), args![&mut out, Arg::handle(one.get()), Arg::handle(two.get())]);
            assert!(out.into_iter().eq(100..164), "{distance} in {space} memory");
        }
    });
}

#[test]
fn a_pointer_that_the_group_keeps_across_a_barrier_may_be_an_argument() {
    at_every_level(|| {
        let source = "kernel void k(global int *a, global int *b, global int *out, int choice) {
            int i = get_global_id(0);
            global int *p = a;
            for (int round = 0; round < choice; round++) p = p == a ? b : a;
            barrier(CLK_GLOBAL_MEM_FENCE);
            int x = b[3 * i];
            p[3 * i + 1] = 7;
            out[i] = x + b[3 * i + 1];
        }";
        let mut out = [0; 64];
        run(source, Range::new(64).local(64), args![&mut [0; 192], &mut [1; 192], &mut out, 1]);
        assert_eq!(out, [8; 64]);
    });
}

#[test]
fn knowing_an_operand_changes_no_bits() {
    at_every_level(|| {
        let expressions = [
            ("x * n", 1),
            ("x / n", 1),
            ("x - n", 0),
            ("fma(x, (float)n, -0.0f)", 1),
            ("(float)((double)x * n)", 1),
            ("(float)fabs((double)x * n)", 1),
            ("n * 0x1p-126f * 0.5f", 1),
            ("(float)(n * 0x1p-130)", 1),
        ];
        // A denormal, the least normal number, and a signalling NaN.
        let inputs = [0x1234, 0x8000_0001, 0x80_0000, 0x7f80_0001_u32];
        for (expression, n) in expressions {
            for options in ["", "-cl-denorms-are-zero"] {
                let [given, known] = ["given".into(), n.to_string()].map(|n_is| {
                    let source = format!(
                        "kernel void k(global float *p, int given) {{
                            int n = {n_is};
                            float x = p[get_global_id(0)];
                            p[get_global_id(0)] = {expression};
                        }}"
                    );
                    let mut bits = inputs;
                    Program::with_options(&source, options).run("k", bits.len(), args![&mut bits, n]);
                    bits
                });
                assert_eq!(given, known, "{expression} {options}");
            }
        }
    });
}

#[test]
fn a_fused_sum_is_flushed_as_any_other() {
    at_every_level(|| {
        let source = "kernel void k(global double *p) { p[0] = fma(p[0], p[1], p[2]); }";
        let denormal = f64::from_bits(0x18_0000);
        for (options, expected) in
            [("", denormal), ("-cl-denorms-are-zero", if FLUSHES_DENORMALS { 0.0 } else { denormal })]
        {
            let mut numbers = [1e-300, 1e-300, denormal];
            Program::with_options(source, options).run("k", 1, args![&mut numbers]);
            assert_eq!(numbers[0], expected, "{options}");
        }
    });
}

#[test]
fn a_tiny_addend_breaks_a_tie_whether_or_not_results_are_flushed() {
    at_every_level(|| {
        let source = "kernel void k(global double4 *p) { p += get_global_id(0), p->w = fma(p->x, p->y, p->z); }";
        // Each product lies midway between two doubles.
        let factors =
            [0, -400, -900, 500].map(|power| [1.0 + 2f64.powi(-27), (1.0 + 2f64.powi(-26)) * 2f64.powi(power)]);
        let addends = [0.0, f64::from_bits(1), f64::from_bits(1 << 51), f64::MIN_POSITIVE, 1.5e-300];
        let signed = |[x, y]: [f64; 2]| addends.map(|z| [[x, y, z, 0.0], [x, y, -z, 0.0], [-x, y, z, 0.0]]);
        for options in ["", "-cl-denorms-are-zero"] {
            let mut rows = factors.map(signed).as_flattened().concat();
            Program::with_options(source, options).run("k", rows.len(), args![&mut rows[..]]);
            rows.iter().for_each(|&[x, y, z, sum]| assert_eq!(sum, libm::fma(x, y, z), "{x:e} {y:e} {z:e} {options}"));
        }
    });
}

#[test]
fn a_pointer_that_is_kept_across_a_barrier_may_be_to_any_buffer() {
    at_every_level(|| {
        let source = "kernel void k(global int *a, global int *b, global int *out, int rounds) {
            int i = 2 * get_global_id(0);
            global int *from = b, *other = a;
            for (int round = 0; round < rounds; round++) {
                global int *last = from;
                from = other, other = last;
                barrier(CLK_GLOBAL_MEM_FENCE);
                int first = from[i];
                a[i + 1] = first + 100;
                out[i] = from[i + 1];
            }
        }";
        let (mut a, mut out) = ([1; 128], [0; 128]);
        run(source, Range::new(64).local(64), args![&mut a, &[2; 128], &mut out, 3]);
        assert_eq!(out[..], [101, 0].repeat(64));
    });
}
