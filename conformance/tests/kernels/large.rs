//! Kernels with much code, or much memory.

use davit_conformance::platform::peak_bytes;
use davit_conformance::{Program, Range, args, at_every_level, in_child, run};

const ITEMS: usize = 40;
const STEPS: usize = 60;

/// A step's source, and how many times it exchanges values, both from its number.
type Step = (fn(usize) -> String, fn(usize) -> usize);

fn exchange(step: usize) -> String {
    format!(
        "{{ row[i] = x; barrier(CLK_LOCAL_MEM_FENCE);
        x = x * 3 + row[(i + {step}) % active] + kept + total++; barrier(CLK_LOCAL_MEM_FENCE); }}"
    )
}

#[test]
fn a_long_row_of_barriers_that_may_be_skipped_runs_in_order() {
    at_every_level(|| {
        let steps: [Step; 4] = [
            (|n| format!("for (int j = 0; j < counts[{n} % 5]; j++) {}", exchange(n)), |n| [0, 0, 2, 0, 1][n % 5]),
            (|n| format!("if (counts[{n} % 5]) {}", exchange(n)), |n| [0, 0, 1, 0, 1][n % 5]),
            // Nothing shows that these counts are the same for every work-item.
            (
                |n| format!("for (int j = 0; j < counts[{n} % 5 + 5 * (i & 1)]; j++) {}", exchange(n)),
                |n| [0, 0, 2, 0, 1][n % 5],
            ),
            // Only some work-items pass the places where these steps meet.
            (
                |n| {
                    format!(
                        "if (i & 1) {{ if (counts[0]) {0} if (counts[1]) {0} }} if (counts[{n} % 5]) {0}",
                        exchange(n)
                    )
                },
                |n| [0, 0, 1, 0, 1][n % 5],
            ),
        ];
        for (at, (text, rounds)) in steps.into_iter().enumerate() {
            for (start, active) in [("", ITEMS), ("if (i >= active) return;", 29)] {
                let source = format!(
                    "kernel void k(global uint *out, global const int *counts, int active) {{
                        local uint row[{ITEMS}];
                        int i = get_local_id(0);
                        {start}
                        uint x = i, kept = out[i], total = 0;
                        {}
                        out[i] = x;
                    }}",
                    (0..STEPS / (1 + at / 3 * 2)).map(text).collect::<String>()
                );
                let mut out: Vec<u32> = (100..).take(ITEMS).collect();
                let mut x: Vec<u32> = (0..active as u32).collect();
                let exchanges = (0..STEPS / (1 + at / 3 * 2)).flat_map(|n| vec![n; rounds(n)]);
                for (step, total) in exchanges.zip(0..) {
                    let next = |i: usize| {
                        x[i].wrapping_mul(3).wrapping_add(x[(i + step) % active]).wrapping_add(out[i] + total)
                    };
                    x = (0..active).map(next).collect();
                }
                x.extend(&out[active..]);
                let counts = [0, 0, 2, 0, 1, 0, 0, 2, 0, 1];
                run(&source, Range::new(ITEMS).local(ITEMS), args![&mut out, &counts, active as i32]);
                assert_eq!(out, x, "step {at}, {active} active");
            }
        }
    });
}

#[test]
fn long_chains_of_branches_keep_every_value() {
    at_every_level(|| {
        let made: String =
            (0..150).map(|n| format!("uint v{n} = in[{n}] * (i + {n}); bool b{n} = v{n} & 4;")).collect();
        let arms: String = (0..400).map(|n| format!("if (key < {n}) x = in[i + {n}] + {n}; else ")).collect();
        let steps: String = (0..400).map(|n| format!("if (limit > {n}) x = x * 3 + in[(x + {n}) % 500];")).collect();
        let used: String = (0..150).map(|n| format!("x = x * 5 + (b{n} ? v{n} : 1);")).collect();
        let source = format!(
            "kernel void k(global uint *out, global const uint *in, int limit) {{
                uint i = get_global_id(0), key = out[i], x;
                {made} {arms} x = 7; {steps} {used}
                out[i] = x;
            }}"
        );
        let input: Vec<u32> = (0..500).map(|n| n * 77 % 1009).collect();
        let oracle = |(i, &key): (usize, &u32)| {
            let x = if key < 399 { input[i + key as usize + 1] + key + 1 } else { 7 };
            let x = (0..250).fold(x, |x, n| x.wrapping_mul(3).wrapping_add(input[x.wrapping_add(n) as usize % 500]));
            let values = (0..150).map(|n| input[n] * (i + n) as u32);
            values.fold(x, |x, value| x.wrapping_mul(5).wrapping_add(if value & 4 != 0 { value } else { 1 }))
        };
        let mut out: Vec<u32> = (0..43).map(|n| n * 41 % 450).collect();
        let expected: Vec<u32> = out.iter().enumerate().map(oracle).collect();
        run(&source, out.len(), args![&mut out, &input, 250]);
        assert_eq!(out, expected);
    });
}

#[test]
fn a_grid_stride_loop_needs_private_memory_for_few_work_items() {
    in_child(&[], || {
        let program = Program::build(
            "kernel void k(global uint *data, int n) {
                uint scratch[8192];
                for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
                    for (int j = 0; j < 8192; j += 64) scratch[j] = i + j;
                    data[i] = scratch[data[i] * 64 % 8192];
                }
            }",
        );
        let (mut data, before) = ((0..1 << 17).collect::<Vec<u32>>(), peak_bytes());
        program.run("k", Range::new(1 << 16).local(64), args![&mut data, 1 << 17]);
        assert!(data.into_iter().eq((0..1 << 17).map(|i| i + i * 64 % 8192)));
        assert!(peak_bytes() - before < 64 << 20);
    });
}

#[test]
fn kernels_share_one_copy_of_a_table() {
    in_child(&[], || {
        let kernel = |n| format!("kernel void k{n}(global int *p) {{ *p = *ends[*p] + {n}; }}");
        let table = "constant int table[1 << 20] = { 5, [(1 << 20) - 1] = 9 };
            constant int *constant ends[] = { table, table + (1 << 20) - 1 };";
        let program = Program::build(&(table.to_owned() + &(0..40).map(kernel).collect::<String>()));
        let before = peak_bytes();
        for n in 0..40 {
            let mut cell = [n % 2];
            program.run(&format!("k{n}"), 1, args![&mut cell]);
            assert_eq!(cell, [[5, 9][n as usize % 2] + n]);
        }
        assert!(peak_bytes() - before < 40 << 20);
    });
}

#[test]
fn private_memory_that_no_launch_could_have_fails_the_build() {
    let source = |uses: &str| {
        format!(
            "int pick(int n) {{ int big[100 << 20]; big[n] = n; return big[n / 2]; }}
            kernel void k(global int *p) {{ int huge[300 << 20]; {uses}; }}"
        )
    };
    for uses in ["huge[p[0]] = 1; p[0] = huge[p[1]]", "p[0] = pick(p[0]) + pick(p[1]) + pick(p[2])"] {
        let log = Program::try_build(&source(uses), "").unwrap_err();
        assert!(log.contains("`k` needs more than 1 GiB of private memory"), "{log}");
    }
    let mut out = [0];
    run(&source("huge[7] = 3; p[0] = huge[7]"), 1, args![&mut out]);
    assert_eq!(out, [3]);
}
