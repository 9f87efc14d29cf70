//! `long long`, against Rust's 128-bit integers.

use davit_conformance::{Program, args, at_every_level, run};
use fastrand::Rng;

type Oracle = fn(u128, u128) -> u128;

/// In each expression `x` and `y` are unsigned, and `S` makes one signed.
const OPERATIONS: &[(&str, Oracle)] = &[
    ("x + y", u128::wrapping_add),
    ("x - y", u128::wrapping_sub),
    ("x * y", u128::wrapping_mul),
    ("x / y", |x, y| x / y),
    ("x % y", |x, y| x % y),
    ("S x / S y", |x, y| (x as i128).wrapping_div(y as i128) as u128),
    ("S x % S y", |x, y| (x as i128).wrapping_rem(y as i128) as u128),
    ("x << y", |x, y| x.wrapping_shl(y as u32)),
    ("x >> y", |x, y| x.wrapping_shr(y as u32)),
    ("S x >> y", |x, y| (x as i128).wrapping_shr(y as u32) as u128),
    ("(x & y) ^ (~x | -y)", |x, y| (x & y) ^ (!x | y.wrapping_neg())),
    ("(x < y) + 2 * (x >= y) + 4 * (x == y) + 8 * !x", |x, y| {
        [x < y, x >= y, x == y, x == 0].iter().rfold(0, |bits, &bit| 2 * bits + u128::from(bit))
    }),
    ("(S x > S y) + 2 * (S x <= S y) + 4 * (x != y)", |x, y| {
        2 - u128::from(x as i128 > y as i128) + 4 * u128::from(x != y)
    }),
    ("S (short)x + (uint)y", |x, y| (i128::from(x as i16) + i128::from(y as u32)) as u128),
    ("as_uint((float)x)", |x, _| (x as f32).to_bits().into()),
    ("as_uint((float)S x)", |x, _| (x as i128 as f32).to_bits().into()),
    ("as_ulong((double)x)", |x, _| (x as f64).to_bits().into()),
    ("as_ulong((double)S x)", |x, _| (x as i128 as f64).to_bits().into()),
    ("(Wide)((double)x * 0.75)", |x, _| (x as f64 * 0.75) as u128),
    ("S ((float)S x * 0.375f)", |x, _| (x as i128 as f32 * 0.375) as i128 as u128),
];

const PRELUDE: &str = "typedef unsigned long long Wide;\n#define S (long long)\n";

/// Numbers of every length, with the long runs of ones and zeros that carries, ties and quotient guesses need.
fn operands(count: usize) -> Vec<[u128; 2]> {
    let mut random = Rng::with_seed(1);
    let mut number = || {
        let [noise, runs] =
            [random.u128(..), (0..random.u32(..5)).fold(0, |bits, _| bits ^ u128::MAX << random.u32(..128))];
        let bits = [noise, runs, runs ^ (noise >> 96)][random.usize(..3)] >> [0, random.u32(..128)][random.usize(..2)];
        if random.u32(..4) == 0 { bits.wrapping_neg() } else { bits }
    };
    (0..count).map(|_| [number(), number().max(1)]).collect()
}

fn assert_agrees(operands: &[[u128; 2]], results: &[u128]) {
    for (&[x, y], results) in operands.iter().zip(results.chunks(OPERATIONS.len())) {
        for ((text, oracle), &result) in OPERATIONS.iter().zip(results) {
            assert_eq!(result, oracle(x, y), "{text}, where x is {x:#x} and y is {y:#x}");
        }
    }
}

#[test]
fn every_operation_is_right_as_code() {
    let stores: String = OPERATIONS.iter().map(|(text, _)| format!("*out++ = {text};\n")).collect();
    let source = format!(
        "{PRELUDE} kernel void k(global Wide *out, global const Wide *in) {{
            size_t i = get_global_id(0);
            Wide x = in[2 * i], y = in[2 * i + 1];
            out += i * {};
            {stores}
        }}",
        OPERATIONS.len()
    );
    at_every_level(|| {
        let operands = operands(20_001);
        let mut results = vec![0; operands.len() * OPERATIONS.len()];
        run(&source, operands.len(), args![&mut results, &operands]);
        assert_agrees(&operands, &results);
    });
}

#[test]
fn every_operation_is_right_when_folded() {
    let (operands, row) = (operands(300), OPERATIONS.iter().map(|(text, _)| format!("{text}, ")).collect::<String>());
    let rows: String = operands.iter().map(|[x, y]| format!("ROW({x}ULL, {y}ULL)\n")).collect();
    let source = format!(
        "{PRELUDE}#define ROW(x, y) {row}\n constant Wide table[] = {{ {rows} }};
        kernel void k(global Wide *out) {{ out[get_global_id(0)] = table[get_global_id(0)]; }}"
    );
    let mut results = vec![0; operands.len() * OPERATIONS.len()];
    run(&source, results.len(), args![&mut results]);
    assert_agrees(&operands, &results);
}

#[test]
fn a_kernel_takes_one_as_an_argument_and_keeps_it_across_a_barrier() {
    let source = "kernel void k(global long long *out, char tag, long long x) {
        long long own = x * get_global_id(0) + tag;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = own;
    }";
    at_every_level(|| {
        let (x, mut out) = (-(1_i128 << 100) - 5, [0_i128; 24]);
        Program::build(source).run("k", out.len(), args![&mut out, 7_i8, [x]]);
        assert_eq!(out, std::array::from_fn(|id| x * id as i128 + 7));
    });
}
