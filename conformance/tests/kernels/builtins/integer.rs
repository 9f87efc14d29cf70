//! Integer functions and selection, against 128-bit arithmetic.

use davit_conformance::{args, at_every_level, run};

use super::lanes::{INT, INTEGERS, Lane, Ty, UINT, check, check_width};

type Oracle = fn(Ty, [Lane; 3]) -> Lane;

fn bits(ty: Ty, x: Lane) -> u128 {
    Ty::integer(ty.bits, false).wrap(x) as u128
}

fn high_product(ty: Ty, a: Lane, b: Lane) -> Lane {
    a.wrapping_mul(b) >> ty.bits
}

const FUNCTIONS: &[(&str, Oracle)] = &[
    ("add_sat(a, b)", |ty, [a, b, _]| ty.saturate(a + b)),
    ("sub_sat(a, b)", |ty, [a, b, _]| ty.saturate(a - b)),
    ("hadd(a, b)", |_, [a, b, _]| (a + b) >> 1),
    ("rhadd(a, b)", |_, [a, b, _]| (a + b + 1) >> 1),
    ("clamp(a, min(b, c), max(b, c))", |_, [a, b, c]| a.clamp(b.min(c), b.max(c))),
    ("clz(a)", |ty, [a, ..]| (bits(ty, a).leading_zeros() + ty.bits - 128).into()),
    ("popcount(a)", |ty, [a, ..]| bits(ty, a).count_ones().into()),
    ("mad_hi(a, b, c)", |ty, [a, b, c]| high_product(ty, a, b) + c),
    ("mad_sat(a, b, c)", |ty, [a, b, c]| ty.saturate(a.saturating_mul(b).saturating_add(c))),
    ("rotate(a, b)", |ty, [a, b, _]| {
        ((bits(ty, a) << ty.bits | bits(ty, a)) << (b as u32 % ty.bits) >> ty.bits) as Lane
    }),
    ("bit_reverse(a)", |ty, [a, ..]| (bits(ty, a).reverse_bits() >> (128 - ty.bits)) as Lane),
    ("bitselect(a, b, c)", |_, [a, b, c]| a & !c | b & c),
];

#[test]
fn integer_functions_are_exact_for_every_type() {
    at_every_level(|| {
        for ty in INTEGERS {
            for (call, oracle) in FUNCTIONS {
                check(call, &[ty], ty, |args| Some(oracle(ty, args)));
            }
            let unsigned = Ty::integer(ty.bits, false);
            check("abs(a)", &[ty], unsigned, |[a, ..]| Some(a.abs()));
            check("abs_diff(a, b)", &[ty], unsigned, |[a, b, _]| Some((a - b).abs()));
        }
    });
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    for ty in INTEGERS {
        // Bits of `c` choose a field that fits. Its ends are scalars even for a vector.
        let width = Lane::from(ty.bits);
        let offset = |c: Lane| (c & 127) % (width + 1);
        let count = |c: Lane| (c >> 1 & 127).min(width - offset(c));
        let (first, rest) = (format!("(c & 127) % {}", width + 1), "(int)(c >> 1 & 127)");
        let ends = format!("{first}, min({rest}, (int)({width} - {first}))");
        check_width(1, &format!("bitfield_insert(a, b, {ends})"), &[ty], ty, |[a, b, c]| {
            let mask = ((1 << count(c)) - 1) << offset(c);
            Some(a & !mask | b << offset(c) & mask)
        });
        check("bitfield_insert(a, b, 2, 5)", &[ty], ty, |[a, b, _]| Some(a & !0x7c | b << 2 & 0x7c));
        for (name, signed) in [("signed", true), ("unsigned", false)] {
            let extract = |a: Lane, offset: Lane, count: Lane| {
                let field = a >> offset & ((1 << count) - 1);
                Some(if signed && 2 * field >= 1 << count { field - (1 << count) } else { field })
            };
            let (call, result) = (format!("bitfield_extract_{name}"), Ty::integer(ty.bits, signed));
            check_width(1, &format!("{call}(a, {ends})"), &[ty], result, |[a, _, c]| extract(a, offset(c), count(c)));
            check(&format!("{call}(a, 3, 4)"), &[ty], result, |[a, ..]| extract(a, 3, 4));
        }
    }
}

#[test]
fn dot_products_of_bytes_saturate_their_sums() {
    for form in ["uu", "ss", "us", "su"] {
        let [x, y] = [0, 1].map(|side| Ty::integer(8, form.as_bytes()[side] == b's'));
        let ty = Ty::integer(32, form != "uu");
        let dot = |a: Lane, b: Lane| [0, 8, 16, 24].map(|at| x.wrap(a >> at) * y.wrap(b >> at)).iter().sum::<Lane>();
        let forms = [
            (String::new(), format!("as_{}4(a), as_{}4(b)", x.name, y.name)),
            (format!("_4x8packed_{form}_{}", ty.name), "a, b".into()),
        ];
        for (suffix, args) in forms {
            check_width(1, &format!("dot{suffix}({args})"), &[UINT], ty, |[a, b, _]| Some(dot(a, b)));
            let call = format!("dot_acc_sat{suffix}({args}, c)");
            check_width(1, &call, &[UINT, UINT, ty], ty, |[a, b, c]| Some(ty.saturate(dot(a, b) + c)));
        }
    }
}

#[test]
fn upsample_joins_halves() {
    for ty in &INTEGERS[..6] {
        let wide = Ty::integer(ty.bits * 2, ty.is_signed());
        check("upsample(a, b)", &[*ty, Ty::integer(ty.bits, false)], wide, |[a, b, _]| Some(a << ty.bits | b));
    }
}

#[test]
fn mad24_keeps_the_low_bits() {
    for ty in [INT, UINT] {
        check("mad24(a >> 8, b >> 8, c)", &[ty], ty, |[a, b, c]| Some((a >> 8) * (b >> 8) + c));
        check("mul24(a >> 8, b >> 8)", &[ty], ty, |[a, b, _]| Some((a >> 8) * (b >> 8)));
    }
}

#[test]
fn select_tests_a_scalar_for_zero_and_a_lane_for_its_top_bit() {
    for ty in INTEGERS {
        check_width(1, "select(a, b, c)", &[ty], ty, |[a, b, c]| Some(if c != 0 { b } else { a }));
        check_width(3, "select(a, b, c)", &[ty], ty, |[a, b, c]| Some([a, b][bits(ty, c) as usize >> (ty.bits - 1)]));
    }
}

#[test]
fn any_and_all_read_top_bits_and_scalar_bounds_reach_every_lane() {
    let source = "kernel void k(global int *out, int4 v) {
        vstore4((int4)(any(v.xyz), any(v), all(v.wwww), all(v.wwx)), 0, out);
        vstore4(clamp(v, 0, 5), 1, out);
        vstore4(max(v, 2), 2, out);
    }";
    let mut out = [[0; 4]; 3];
    run(source, 1, args![&mut out, [1, 0, 9, -3]]);
    assert_eq!(out, [[0, 1, 1, 0], [1, 0, 5, 0], [2, 2, 9, 2]]);
}

#[test]
fn shuffles_ignore_a_masks_high_bits() {
    at_every_level(|| {
        let source = "kernel void k(global ushort4 *out, global const ushort4 *masks) {
            size_t i = get_global_id(0);
            ushort8 x = (ushort8)(0, 1, 2, 3, 4, 5, 6, 7) * (ushort)i;
            out[i] = shuffle(x, masks[i]) + shuffle2(x, x + (ushort)1000, masks[i]);
        }";
        let masks: Vec<_> = (0..37_u16).map(|i| [i, i * 7, 65535 - i, i * 301]).collect();
        let mut out = [[0_u16; 4]; 37];
        run(source, 37, args![&mut out, &masks]);
        for i in 0..37 {
            assert_eq!(out[i], masks[i].map(|mask| 2 * (mask % 8) * i as u16 + mask / 8 % 2 * 1000));
        }
    });
}
