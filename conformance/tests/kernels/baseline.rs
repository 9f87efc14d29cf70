//! Operations that SSE2 has no instruction for, on every target, against Rust's own.

use std::fmt::Debug;

use bytemuck::Pod;
use davit_conformance::{Program, args, everywhere, run};

/// Leaves a remainder for any vector width.
const COUNT: usize = 4 * 67;

/// An expression of `x`, `y` and `z`, and what it gives in each lane.
type Operation<T> = (&'static str, fn(T, T, T) -> T);

/// Checks each operation on scalars and on vectors of four, where `T` names the type and `I` its signed integer.
fn check<T: Pod + Debug>([ty, signed]: [&str; 2], inputs: [Vec<T>; 3], operations: &[Operation<T>]) {
    let [x, y, z] = &inputs;
    let store = |(index, (expression, _))| format!("out[i + {index} * get_global_size(0)] = {expression};\n");
    let source = format!(
        "#define JOIN(a, b) a##b
        #define AS(type, value) JOIN(as_, type)(value)
        kernel void k(global T *out, global const T *xs, global const T *ys, global const T *zs) {{
            size_t i = get_global_id(0);
            T x = xs[i], y = ys[i], z = zs[i];
            {}
        }}",
        operations.iter().copied().enumerate().map(store).collect::<String>()
    );
    for (suffix, lanes) in [("", 1), ("4", 4)] {
        let mut out = vec![T::zeroed(); COUNT * operations.len()];
        let program = Program::with_options(&source, &format!("-D T={ty}{suffix} -D I={signed}{suffix}"));
        program.run("k", COUNT / lanes, args![&mut out, x, y, z]);
        for ((expression, oracle), results) in operations.iter().zip(out.chunks(COUNT)) {
            for (i, result) in results.iter().enumerate() {
                // The text tells the zeros apart, and NaNs not.
                let (got, expected) = (format!("{result:?}"), format!("{:?}", oracle(x[i], y[i], z[i])));
                assert_eq!(got, expected, "{ty}{suffix} {expression} of {:?}", (x[i], y[i], z[i]));
            }
        }
    }
}

macro_rules! check_floats {
    ($float:ty, $names:expr) => {{
        let (mut rng, whole) = (fastrand::Rng::with_seed(1), 1.0 / <$float>::EPSILON);
        let edges =
            [0.0, 0.5, (0.5 as $float).next_down(), 1.5, 2.5, whole - 0.5, whole + 1.0, 3e9, 1e19, <$float>::MAX];
        let special = [<$float>::from_bits(1), <$float>::INFINITY, <$float>::NAN];
        let mut random = || (rng.f64() * 200.0 - 100.0) as $float;
        let signed = edges.into_iter().chain(special).flat_map(|x| [x, -x]);
        let x: Vec<_> = signed.chain(std::iter::repeat_with(&mut random)).take(COUNT).collect();
        let y: Vec<_> = (0..COUNT).map(|_| random()).collect();
        // Where the sum cancels, only a fused operation leaves anything.
        let z = (0..COUNT).map(|i| if i % 3 == 0 { random() } else { -(x[i] * y[i]) }).collect();
        let operations: &[Operation<$float>] = &[
            ("floor(x)", |x, _, _| x.floor()),
            ("ceil(x)", |x, _, _| x.ceil()),
            ("trunc(x)", |x, _, _| x.trunc()),
            ("rint(x)", |x, _, _| x.round_ties_even()),
            ("round(x)", |x, _, _| libm::Libm::<$float>::round(x)),
            ("fma(x, y, z)", libm::Libm::<$float>::fma),
            ("x < y ? y : z", |x, y, z| if x < y { y } else { z }),
        ];
        check($names, [x, y, z], operations);
    }};
}

#[test]
fn rounding_and_fma() {
    everywhere(|| {
        check_floats!(f32, ["float", "int"]);
        check_floats!(f64, ["double", "long"]);
    });
}

macro_rules! check_integers {
    ($unsigned:ty, $signed:ty, $names:expr) => {{
        const BITS: u32 = <$unsigned>::BITS;
        let mut rng = fastrand::Rng::with_seed(2);
        let mut random = || (rng.i64(..) >> (64 - BITS + rng.u32(..2) * rng.u32(..BITS))) as $unsigned;
        let operations: &[Operation<$unsigned>] = &[
            ("popcount(x)", |x, _, _| x.count_ones() as _),
            ("clz(x)", |x, _, _| x.leading_zeros() as _),
            ("x * y + z", |x, y, z| x.wrapping_mul(y).wrapping_add(z)),
            ("mul_hi(x, y)", |x, y, _| ((x as u128 * y as u128) >> BITS) as _),
            ("AS(T, mul_hi(AS(I, x), AS(I, y)))", |x, y, _| {
                ((x as $signed as i128 * y as $signed as i128) >> BITS) as _
            }),
            ("min(x, y)", |x, y, _| x.min(y)),
            ("AS(T, max(AS(I, x), AS(I, y)))", |x, y, _| (x as $signed).max(y as $signed) as _),
            ("abs(AS(I, x))", |x, _, _| (x as $signed).unsigned_abs()),
            ("x > y ? y : z", |x, y, z| if x > y { y } else { z }),
            ("AS(T, (I)(AS(I, x) >> AS(I, (T)(y & (T)7))))", |x, y, _| (x as $signed >> (y & 7)) as _),
            ("rotate(x, y)", |x, y, _| x.rotate_left(y as u32)),
        ];
        check($names, [(); 3].map(|()| (0..COUNT).map(|_| random()).collect()), operations);
    }};
}

#[test]
fn counts_multiplications_and_comparisons() {
    everywhere(|| {
        check_integers!(u8, i8, ["uchar", "char"]);
        check_integers!(u32, i32, ["uint", "int"]);
        check_integers!(u64, i64, ["ulong", "long"]);
    });
}

#[test]
fn shuffles() {
    everywhere(|| {
        let source = "kernel void k(global uchar16 *out, global const uchar16 *in, global const uchar16 *picks) {
            size_t i = get_global_id(0);
            out[3 * i] = in[i].s3e07b5a19cf2d846;
            out[3 * i + 1] = shuffle(in[i], picks[i]);
            out[3 * i + 2] = as_uchar16(shuffle(as_float4(in[i]), as_uint4(picks[i])));
        }";
        let mut rng = fastrand::Rng::with_seed(3);
        let [inputs, picks] = [(); 2].map(|()| (0..37).map(|_| rng.u128(..).to_le_bytes()).collect::<Vec<_>>());
        let mut out = vec![[[0_u8; 16]; 3]; inputs.len()];
        run(source, inputs.len(), args![&mut out, &inputs, &picks]);
        for ((got, input), picks) in out.into_iter().zip(inputs).zip(picks) {
            let fixed = [3, 14, 0, 7, 11, 5, 10, 1, 9, 12, 15, 2, 13, 8, 4, 6];
            let words = std::array::from_fn(|byte| picks[byte & !3] % 4 * 4 + byte as u8 % 4);
            assert_eq!(got, [fixed, picks, words].map(|picks| picks.map(|pick| input[usize::from(pick % 16)])));
        }
    });
}
