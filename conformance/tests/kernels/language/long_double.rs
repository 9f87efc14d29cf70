//! `long double`, against the C compiler's `_Float128`.

use std::process::Command;

use davit_conformance::{args, at_every_level, run, use_tool};
use fastrand::Rng;

/// Each is a `Quad`, as are `x` and `y`. `I` gives the bits of one.
const OPERATIONS: [&str; 12] = [
    "x + y",
    "x - y",
    "x * y",
    "x / y",
    "-x",
    "(Quad)((x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y) + 16 * !x)",
    "(Quad)(double)x",
    "(Quad)(float)x",
    "(Quad)(__int128)I(x)",
    "(Quad)(unsigned long)I(x)",
    "x > -1e38 && x < 1e38 ? (Quad)(__int128)x : 0",
    "x > -2e9 && x < 2e9 ? (Quad)(int)x : 0",
];

const PRELUDE: &str = "typedef long double Quad;\n#define I(x) __builtin_astype(x, unsigned long long)\n";
const INFINITY: u128 = 0x7fff << 112;

/// Pairs with near and extreme exponents, and the runs of ones and zeros that ties and cancellation need.
fn operands(count: usize) -> Vec<[u128; 2]> {
    let mut random = Rng::with_seed(1);
    let mut pair = || {
        let centre: i32 = [0, 0x3fff, 0x3fff, 0x3fff - 149, 0x3fff - 1074, 0x43ff, 0x1fff, 0x7fff][random.usize(..8)];
        [centre, [centre, 0x3fff][random.usize(..2)]].map(|centre| {
            let spread = [0, 2, 120][random.usize(..3)];
            let exponent = (centre + random.i32(-spread..=spread)).clamp(0, 0x7fff) as u128;
            let runs = (0..random.u32(..4)).fold(0, |bits, _| bits ^ u128::MAX << random.u32(..128));
            u128::from(random.bool()) << 127 | exponent << 112 | [random.u128(..), runs][random.usize(..2)] >> 16
        })
    };
    (0..count).map(|_| pair()).collect()
}

/// The bits that a C program gives to `put`.
fn from_c(statements: &str) -> Vec<u128> {
    let source = format!(
        r#"#include <stdio.h>
        typedef _Float128 Quad;
        typedef union {{ Quad quad; unsigned __int128 bits; unsigned long words[2]; }} Both;
        #define I(x) ((Both){{x}}.bits)
        void put(Quad x) {{ printf("%016lx%016lx\n", (Both){{x}}.words[1], (Both){{x}}.words[0]); }}
        int main(void) {{ {statements} }}"#
    );
    let folder = tempfile::tempdir().unwrap();
    let (text, program) = (folder.path().join("oracle.c"), folder.path().join("oracle"));
    std::fs::write(&text, source).unwrap();
    use_tool(Command::new("cc").arg("-w").arg(text).arg("-o").arg(&program));
    use_tool(&mut Command::new(program)).lines().map(|line| u128::from_str_radix(line, 16).unwrap()).collect()
}

fn assert_agrees(operands: &[[u128; 2]], results: &[u128]) {
    let words = operands.as_flattened().iter().map(|&it| format!("{{.words = {{{}UL, {}UL}}}},", it as u64, it >> 64));
    let expected = from_c(&format!(
        "static Both in[] = {{ {} }};
        for (int i = 0; i < {}; i++) {{ Quad x = in[2 * i].quad, y = in[2 * i + 1].quad; {} }}",
        words.collect::<String>(),
        operands.len(),
        OPERATIONS.map(|text| format!("put({text});")).concat()
    ));
    assert_eq!(results.len(), expected.len());
    let any_nan = |bits: u128| if bits << 1 > INFINITY << 1 { u128::MAX } else { bits };
    for (index, (&result, expected)) in results.iter().zip(expected).enumerate() {
        let (text, [x, y]) = (OPERATIONS[index % OPERATIONS.len()], operands[index / OPERATIONS.len()]);
        assert!(any_nan(result) == any_nan(expected), "{text} of {x:#x} and {y:#x} is {expected:#x}, not {result:#x}");
    }
}

/// The bits of a list of constants.
fn folded(list: &str, count: usize) -> Vec<u128> {
    let source = format!(
        "{PRELUDE} constant Quad table[] = {{ {list} }};
        kernel void k(global Quad *out) {{ out[get_global_id(0)] = table[get_global_id(0)]; }}"
    );
    let mut results = vec![0; count];
    run(&source, count, args![&mut results]);
    results
}

#[test]
fn every_operation_is_right_as_code() {
    let source = format!(
        "{PRELUDE} kernel void k(global Quad *out, global const Quad *in) {{
            size_t i = get_global_id(0);
            Quad x = in[2 * i], y = in[2 * i + 1];
            out += i * {};
            {}
        }}",
        OPERATIONS.len(),
        OPERATIONS.map(|text| format!("*out++ = {text};")).concat()
    );
    at_every_level(|| {
        let operands = operands(5001);
        let mut results = vec![0; operands.len() * OPERATIONS.len()];
        run(&source, operands.len(), args![&mut results, &operands]);
        assert_agrees(&operands, &results);
    });
}

#[test]
fn every_operation_is_right_when_folded() {
    let operands = operands(300);
    let row = |pair: &[u128; 2]| {
        format!("ROW(__builtin_astype({}ULL, Quad), __builtin_astype({}ULL, Quad))", pair[0], pair[1])
    };
    let list =
        format!("\n#define ROW(x, y) {},\n{}", OPERATIONS.join(", "), operands.iter().map(row).collect::<String>());
    assert_agrees(&operands, &folded(&list, operands.len() * OPERATIONS.len()));
}

#[test]
fn constants_are_rounded_once() {
    let mut random = Rng::with_seed(2);
    let mut constants: Vec<_> = (0..300)
        .map(|_| {
            let digits: String = (0..random.usize(1..60)).map(|_| random.digit(10)).collect();
            let (whole, fraction) = digits.split_at(random.usize(..digits.len()));
            format!("{whole}.{fraction}e{}", [0, -4960, 4920][random.usize(..3)] + random.i32(-40..40))
        })
        .collect();
    let tie = (1_u128 << 113) + 1;
    constants.extend([format!("{tie}.0"), format!("{}.0", tie + 2), format!("{tie}.{}1", "0".repeat(12_000))]);
    let edges =
        "0.0 1e99999 1e-99999 0x1p-16494 0x1p-16495 0x1.1p-16495 0x1.ffffffffffffffffffffffffffff8p16383 0x.8p1";
    constants.extend(edges.split(' ').map(String::from));
    let expected = from_c(&constants.iter().map(|text| format!("put({text}f128);")).collect::<String>());
    let list: String = constants.iter().map(|text| format!("{text}L,")).collect();
    for ((text, result), expected) in constants.iter().zip(folded(&list, constants.len())).zip(expected) {
        assert_eq!(result, expected, "{text}");
    }
}
