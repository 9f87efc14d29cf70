//! Trees of bitwise and logical operators, of which the optimiser knows a few and must leave their neighbours alone.

use davit_conformance::{args, run};

type Operator = (&'static str, fn(u32, u32) -> u32);
const OPERATORS: [Operator; 3] = [("&", |x, y| x & y), ("|", |x, y| x | y), ("^", |x, y| x ^ y)];

#[test]
fn every_tree_shaped_like_a_majority_keeps_its_truth_table() {
    let [a, b, c] = [0xf0, 0xcc, 0xaa];
    let (mut body, mut expected) = (String::new(), Vec::new());
    for choice in 0..3_usize.pow(5) {
        let [(p, f), (q, g), (r, h), (s, i), (t, j)] = [1, 3, 9, 27, 81].map(|digit| OPERATORS[choice / digit % 3]);
        body += &format!("*out++ = (a {p} b) {q} ((a {r} c) {s} (c {t} b));");
        body += &format!("*out++ = ((b {p} a) {q} (b {r} c)) {s} (a {t} c);");
        body += &format!("*out++ = (c {r} (b {s} a)) {q} (a {p} b);");
        expected.extend([g(f(a, b), i(h(a, c), j(c, b))), i(g(f(b, a), h(b, c)), j(a, c)), g(h(c, i(b, a)), f(a, b))]);
    }
    let mut out = vec![0_u32; expected.len()];
    run(&format!("kernel void k(global uint *out, uint a, uint b, uint c) {{ {body} }}"), 1, args![&mut out, a, b, c]);
    assert_eq!(out, expected);
}

#[test]
fn tests_of_a_vectors_components_count_only_those_named() {
    let source = "kernel void k(global int *out, global const int4 *in, int s) {
        int4 v = in[get_global_id(0)];
        out[get_global_id(0)] = (v.x == s | v.y == s | v.z == s | v.w == s)
            + 2 * (v.x == s || v.y == s || v.z == s || v.x == s)
            + 4 * (v.w < s && v.y < s && v.z < s && v.x < s)
            + 8 * (v.x == s || v.y == s || v.z != s || v.w == s);
    }";
    let input: Vec<_> = (0..16).map(|bits| [0, 1, 2, 3].map(|lane| bits >> lane & 1)).collect();
    let mut out = [0; 16];
    run(source, 16, args![&mut out, &input, 1]);
    let truths = |bits: usize| [bits != 0, bits & 7 != 0, bits == 0, bits != 4];
    assert_eq!(out, std::array::from_fn(|bits| truths(bits).iter().rev().fold(0, |all, &it| all << 1 | i32::from(it))));
}
