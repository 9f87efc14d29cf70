//! AMD's media operations, against the formulas of their specifications.

use davit_conformance::{args, run};

use super::lanes::{FLOAT, INT, Lane, UINT, ULONG, check};

fn field(x: Lane, index: u32, bits: u32) -> Lane {
    x >> (index * bits) & ((1 << bits) - 1)
}

fn sad(a: Lane, b: Lane, bits: u32, masked: bool) -> Lane {
    let pairs = (0..32 / bits).map(|index| (field(a, index, bits), field(b, index, bits)));
    pairs.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| (a - b).abs()).sum()
}

fn lerp([a, b, c]: [Lane; 3]) -> Lane {
    (0..4).map(|byte| (field(a, byte, 8) + field(b, byte, 8) + field(c, byte, 8) % 2) >> 1 << (8 * byte)).sum()
}

type Oracle = fn([Lane; 3]) -> Lane;

const FUNCTIONS: &[(&str, Oracle)] = &[
    ("amd_bitalign(a, b, c)", |[a, b, c]| (a << 32 | b) >> (c & 31)),
    ("amd_bytealign(a, b, c)", |[a, b, c]| (a << 32 | b) >> ((c & 3) * 8)),
    ("amd_lerp(a, b, c)", lerp),
    ("amd_sad(a, b, c)", |[a, b, c]| c + sad(a, b, 8, false)),
    ("amd_msad(a, b, c)", |[a, b, c]| c + sad(a, b, 8, true)),
    ("amd_sadhi(a, b, c)", |[a, b, c]| c + (sad(a, b, 8, false) << 16)),
    ("amd_sadw(a, b, c)", |[a, b, c]| c + sad(a, b, 16, false)),
    ("amd_sadd(a, b, c)", |[a, b, c]| c + sad(a, b, 32, false)),
    ("amd_bfm(a, b)", |[a, b, _]| ((1 << (a & 31)) - 1) << (b & 31)),
    ("popcnt(a)", |[a, ..]| a.count_ones().into()),
];

#[test]
fn media_operations_match_their_formulas() {
    for (call, oracle) in FUNCTIONS {
        check(call, &[UINT], UINT, |args| Some(oracle(args)));
    }
    for ty in [INT, UINT] {
        check("amd_bfe(a, b, c)", &[ty, UINT, UINT], ty, |[a, b, c]| match (b & 31, c & 31) {
            (_, 0) => Some(0),
            (offset, width) if offset + width < 32 => Some(ty.wrap(a << (32 - offset - width)) >> (32 - width)),
            (offset, _) => Some(a >> offset),
        });
        for (call, rank) in [("amd_min3(a, b, c)", 0), ("amd_median3(a, b, c)", 1), ("amd_max3(a, b, c)", 2)] {
            check(call, &[ty], ty, |mut args| Some(*args.select_nth_unstable(rank).1));
        }
    }
    for (call, masked) in [("amd_qsad(a, b, c)", false), ("amd_mqsad(a, b, c)", true)] {
        check(call, &[ULONG, UINT, ULONG], ULONG, |[a, b, c]| {
            Some((0..4).map(|i| ((field(c, i, 16) + sad(a >> (8 * i), b, 8, masked)) & 0xffff) << (16 * i)).sum())
        });
    }
    for byte in 0..4 {
        check(&format!("amd_unpack{byte}(a)"), &[UINT], FLOAT, |[a, ..]| Some(FLOAT.lane(field(a, byte, 8) as f64)));
    }
}

#[test]
fn pack_and_sad4_reduce_a_vector() {
    let source = "kernel void k(global uint *out, float4 f, uint4 u) {
        out[0] = amd_pack(f);
        out[1] = amd_sad4(u, u.wzyx, 1000u);
    }";
    let mut out = [0_u32; 2];
    run(source, 1, args![&mut out, [1.9_f32, 2.0, 259.0, 255.0], [0x0100_u32, 5, 7, 0x0003]]);
    assert_eq!(out, [0xff03_0201, 1012]);
}
