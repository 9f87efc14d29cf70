//! Loops that one work-item runs along a row, at every length around the widths of vectors.

use davit_conformance::{Program, args, at_every_level};

const LENGTHS: [i32; 12] = [0, 1, 3, 4, 5, 8, 15, 16, 33, 64, 65, 100];

fn numbers(count: usize) -> Vec<u32> {
    (1..=count as u32).map(|n| n.wrapping_mul(2_654_435_761)).collect()
}

#[test]
fn a_round_sees_what_earlier_rounds_stored() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global uint *a, int n, int to, int from) {
                for (int i = 0; i < n; i++) a[to + i] = a[from + i] * 3 + a[50];
            }",
        );
        for (n, to) in LENGTHS.into_iter().flat_map(|n| [0, 39, 40, 41, 43, 44, 48, 55, 56, 73, 150].map(|to| (n, to)))
        {
            let (mut actual, mut expected) = (numbers(256), numbers(256));
            program.run("k", 1, args![&mut actual, n, to, 40]);
            for i in 0..n as usize {
                expected[to as usize + i] = expected[40 + i].wrapping_mul(3).wrapping_add(expected[50]);
            }
            assert_eq!(actual, expected, "{n} rounds, from 40 to {to}");
        }
    });
}

#[test]
fn a_sum_of_floats_keeps_its_order() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global double *out, global const double *x, int n) {
                double sum = 0;
                for (int i = 0; i < n; i++) if (x[i] > 1e6) sum += sqrt(x[i]) / (i + 1);
                *out = sum;
            }",
        );
        let x: Vec<f64> = numbers(100).into_iter().map(|it| f64::from(it >> (it % 16))).collect();
        for n in LENGTHS {
            let mut out = [f64::NAN];
            program.run("k", 1, args![&mut out, &x, n]);
            let terms = x.iter().zip(1..=n).filter(|it| *it.0 > 1e6).map(|(x, place)| x.sqrt() / f64::from(place));
            assert_eq!(out[0], terms.fold(0.0, |sum, term| sum + term), "{n} rounds");
        }
    });
}

#[test]
fn relaxed_maths_may_reorder_a_sum_unless_a_pragma_forbids_it() {
    at_every_level(|| {
        let source = "kernel void k(global float *out, global const float *x, int n) {
            float sum = 0;
            for (int i = 0; i < n; i++) sum += x[i];
            *out = sum;
        }";
        let total = |pragma: &str, x: &Vec<f32>| {
            let (program, mut out) =
                (Program::with_options(&format!("{pragma}\n{source}"), "-cl-fast-relaxed-math"), [0f32]);
            program.run("k", 1, args![&mut out, x, x.len() as i32]);
            out[0]
        };
        assert_eq!(total("", &(1..=101).map(|n| n as f32).collect()), 5151.0);
        // In order, each 1 is too small to change the first term.
        let lopsided = [1e9].into_iter().chain([1.0; 999]).collect();
        assert_eq!(total("#pragma clang fp reassociate(off)", &lopsided), 1e9);
        assert_eq!(total("#pragma float_control(precise, on)", &lopsided), 1e9);
    });
}

#[test]
fn bytes_are_blurred_up_to_their_edges() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global uchar *out, global const uchar *in, int n) {
                for (int i = 0; i < n; i++) out[i] = (in[max(i - 1, 0)] + 2 * in[i] + in[min(i + 1, n - 1)] + 2) >> 2;
            }",
        );
        let bytes: Vec<u8> = numbers(101).into_iter().map(|it| (it >> 24) as u8).collect();
        for n in LENGTHS {
            let mut out = [7u8; 101];
            program.run("k", 1, args![&mut out, &bytes, n]);
            let at = |i: i32| u32::from(bytes[i.clamp(0, n - 1) as usize]);
            let blurred = |i: i32| if i < n { ((at(i - 1) + 2 * at(i) + at(i + 1) + 2) / 4) as u8 } else { 7 };
            assert_eq!(out[..], (0..101).map(blurred).collect::<Vec<_>>(), "{n} rounds");
        }
    });
}

#[test]
fn a_counter_that_wraps_goes_on() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global uint *out, ushort start, ushort end) {
                uint sum = 0;
                for (ushort i = start; i < end; i += 6) sum += (uint)i * i;
                *out = sum;
            }",
        );
        // The first steps over its end and wraps before it stops.
        for (start, end) in [(u16::MAX - 603, u16::MAX - 1), (5, 700), (9, 9)] {
            let mut out = [0u32];
            program.run("k", 1, args![&mut out, start, end]);
            let counts = std::iter::successors(Some(start), |i| Some(i.wrapping_add(6))).take_while(|&i| i < end);
            assert_eq!(out[0], counts.fold(0u32, |sum, i| sum.wrapping_add(u32::from(i).pow(2))));
        }
    });
}

#[test]
fn sparse_rows_of_any_lengths_keep_their_own_sums() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global float *out, global const int *start, global const float *x, int rows) {
                for (int r = 0; r < rows; r++) {
                    float product = 1;
                    for (int e = start[r]; e < start[r + 1]; e++) product = fma(product, 0.75f, x[e]);
                    out[r] = product;
                }
            }",
        );
        let lengths = numbers(60).into_iter().map(|it| (it >> 8) as i32 % 9);
        let start: Vec<i32> = lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect();
        let x: Vec<f32> = numbers(600).into_iter().map(|it| it as f32).collect();
        let mut out = [0f32; 59];
        program.run("k", 1, args![&mut out, &start, &x, 59]);
        let row =
            |ends: &[i32]| x[ends[0] as usize..ends[1] as usize].iter().fold(1f32, |it, &x| libm::fmaf(it, 0.75, x));
        assert_eq!(out[..], start.windows(2).map(row).collect::<Vec<_>>());
    });
}

#[test]
fn a_double_that_passes_through_an_int_is_that_int() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global double *x, global int *whole) {
                size_t i = get_global_id(0);
                whole[i] = x[i];
                x[i] = (int)x[i];
            }",
        );
        let sizes = [0.0, 5e-324, 0.5, 1.0, 1.5, 1e9 + 0.75, 2147483647.5, 2147483648.0, 2147483648.5, 1e300, f64::NAN];
        let given: Vec<f64> = sizes.into_iter().flat_map(|size| [size, -size]).collect();
        let (mut actual, mut whole) = (given.clone(), vec![0; given.len()]);
        program.run("k", given.len(), args![&mut actual, &mut whole]);
        for ((given, actual), whole) in given.into_iter().zip(actual).zip(whole) {
            assert_eq!(actual.to_bits(), f64::from(whole).to_bits(), "{given}");
            assert!(given.abs() >= 2147483648.0 || given.is_nan() || whole == given as i32, "{given}");
        }
    });
}

#[test]
fn butterflies_of_every_span_meet_only_their_partners() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global uint *all, int n, int first) {
                global uint *a = all + get_global_id(0) * 512;
                for (int span = first; 2 * span <= n; span *= 2)
                    for (int start = 0; start + 2 * span <= n; start += 2 * span)
                        for (int i = start; i < start + span; i++) {
                            uint x = a[i], y = a[i + span];
                            a[i] = x + 3 * y;
                            a[i + span] = x - y;
                        }
            }",
        );
        for (n, first) in [(512, 1), (500, 3), (300, 5), (7, 1)] {
            let (mut actual, mut expected) = (numbers(1024), numbers(1024));
            program.run("k", 2, args![&mut actual, n as i32, first as i32]);
            let spans = std::iter::successors(Some(first), |span| Some(2 * span)).take_while(|span| 2 * span <= n);
            for span in spans {
                for block in expected.chunks_mut(512).flat_map(|row| row[..n].chunks_exact_mut(2 * span)) {
                    let (low, high) = block.split_at_mut(span);
                    for (x, y) in low.iter_mut().zip(high) {
                        (*x, *y) = (x.wrapping_add(y.wrapping_mul(3)), x.wrapping_sub(*y));
                    }
                }
            }
            assert_eq!(actual, expected, "{n} elements, from a span of {first}");
        }
    });
}

#[test]
fn an_int_counts_up_to_a_size() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global long *out, int each) {
                for (int i = get_global_id(0) * each; i < (get_global_id(0) + 1) * each; i++) out[i] = 5 - (long)i;
            }",
        );
        for each in LENGTHS {
            let mut out = [77i64; 301];
            program.run("k", 3, args![&mut out, each]);
            let expected: Vec<i64> = (0..301).map(|i| if i < 3 * i64::from(each) { 5 - i } else { 77 }).collect();
            assert_eq!(out[..], expected, "{each} each");
        }
    });
}

#[test]
fn the_first_of_equal_records_stands() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global uint *out, global const float *x, int n) {
                float best = -INFINITY, least = NAN;
                int place = -1;
                for (int i = 0; i < n; i++) {
                    if (x[i] > best) best = x[i], place = i;
                    least = fmin(least, x[i]);
                }
                out[0] = as_uint(best), out[1] = place, out[2] = as_uint(least);
            }",
        );
        let scattered: Vec<f32> = numbers(700).into_iter().map(|it| (it >> 24) as f32 - 300.0).collect();
        let mut with_zeros = scattered.clone();
        (with_zeros[0], with_zeros[201], with_zeros[202], with_zeros[203]) = (f32::NAN, -0.0, 0.0, f32::NAN);
        let rising = (1..=700).map(|it| it as f32).collect();
        for (x, n) in [scattered, with_zeros, rising].iter().flat_map(|x| [127, 128, 129, 300, 700].map(|n| (x, n))) {
            let mut out = [0u32; 3];
            program.run("k", 1, args![&mut out, x, n as i32]);
            let beats = |best: (f32, u32), new: (f32, u32)| if new.0 > best.0 { new } else { best };
            let (best, place) = x[..n].iter().copied().zip(0..).fold((f32::NEG_INFINITY, u32::MAX), beats);
            let least = x[..n].iter().copied().fold(f32::NAN, f32::min);
            assert_eq!(out, [best.to_bits(), place, least.to_bits()], "{n} rounds");
        }
    });
}

#[test]
fn a_filter_reads_its_last_outputs_and_whatever_overwrote_them() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void plain(global uint *y, int n, int other) {
                for (int i = 2; i < n; i++) y[i] += 3 * y[i - 1] ^ y[i - 2];
            }
            kernel void disturbed(global uint *y, int n, int other) {
                for (int i = 2; i < n; i++) y[i] += 3 * y[i - 1] ^ y[i - 2], y[other]++;
            }",
        );
        for (name, n) in ["plain", "disturbed"].into_iter().flat_map(|name| LENGTHS.map(|n| (name, n))) {
            let (mut actual, mut y) = (numbers(100), numbers(100));
            program.run(name, 1, args![&mut actual, n, 7]);
            for i in 2..n as usize {
                y[i] = y[i].wrapping_add(y[i - 1].wrapping_mul(3) ^ y[i - 2]);
                y[7] = y[7].wrapping_add((name == "disturbed").into());
            }
            assert_eq!(actual, y, "{name}, {n} rounds");
        }
    });
}

#[test]
fn words_are_made_of_bytes_in_either_order() {
    at_every_level(|| {
        let program = Program::build(
            "kernel void k(global ulong4 *out, global const uchar *bytes) {
                global const uchar *p = bytes + 3 * get_global_id(0);
                ulong little = 0, big = 0;
                for (int i = 0; i < 8; i++) little |= (ulong)p[i] << 8 * i, big = (big << 8) + p[i];
                uint word = (uint)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3];
                uint mixed = (uint)p[2] << 24 | p[3] << 16 | p[1] << 8 | p[0];
                out[get_global_id(0)] = (ulong4)(little, big, word, mixed);
            }",
        );
        let bytes: Vec<u8> = numbers(3 * 40 + 8).into_iter().map(|it| (it >> 24) as u8).collect();
        let mut out = [[0u64; 4]; 41];
        program.run("k", 41, args![&mut out, &bytes]);
        for (actual, p) in out.into_iter().zip(bytes.windows(8).step_by(3)) {
            let (all, word) =
                (p.try_into().unwrap(), |order: [usize; 4]| u32::from_be_bytes(order.map(|at| p[at])).into());
            assert_eq!(
                actual,
                [u64::from_le_bytes(all), u64::from_be_bytes(all), word([0, 1, 2, 3]), word([2, 3, 1, 0])]
            );
        }
    });
}
