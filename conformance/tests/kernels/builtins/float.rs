//! Relational, common and geometric functions.

use davit_conformance::{args, at_every_level, run};

use super::lanes::{DOUBLE, FLOAT, HALF, INT, Lane, Random, Ty, check, check_width};

type Predicate = fn(f64, f64) -> bool;

const PREDICATES: &[(&str, Predicate)] = &[
    ("isequal(a, b)", |a, b| a == b),
    ("isnotequal(a, b)", |a, b| a != b),
    ("isgreater(a, b)", |a, b| a > b),
    ("isgreaterequal(a, b)", |a, b| a >= b),
    ("isless(a, b)", |a, b| a < b),
    ("islessequal(a, b)", |a, b| a <= b),
    ("islessgreater(a, b)", |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
    ("isordered(a, b)", |a, b| a.partial_cmp(&b).is_some()),
    ("isunordered(a, b)", |a, b| a.partial_cmp(&b).is_none()),
    ("isfinite(a)", |a, _| a.is_finite()),
    ("isinf(a)", |a, _| a.is_infinite()),
    ("isnan(a)", |a, _| a.is_nan()),
    ("signbit(a)", |a, _| a.is_sign_negative()),
];

#[test]
fn a_true_scalar_is_one_and_a_true_lane_has_every_bit_set() {
    for ty in [HALF, FLOAT, DOUBLE] {
        for (width, result, truth) in [(1, INT, 1), (4, Ty::integer(ty.bits, true), -1)] {
            for (call, holds) in PREDICATES {
                let oracle = |[a, b, _]: [Lane; 3]| Some(truth * Lane::from(holds(ty.number(a), ty.number(b))));
                check_width(width, call, &[ty], result, oracle);
            }
            let is_normal = |x: f64| match ty {
                HALF => x.is_finite() && x.abs() >= 2_f64.powi(-14),
                FLOAT => (x as f32).is_normal(),
                _ => x.is_normal(),
            };
            check_width(width, "isnormal(a)", &[ty], result, |[a, ..]| {
                Some(truth * Lane::from(is_normal(ty.number(a))))
            });
        }
    }
}

#[test]
fn sign_step_and_clamp_follow_their_definitions() {
    at_every_level(|| {
        for ty in [HALF, FLOAT, DOUBLE] {
            let sign = |x: f64| if x.is_nan() { 0.0 } else { f64::from(x != 0.0).copysign(x) };
            check("sign(a)", &[ty], ty, |[a, ..]| Some(ty.lane(sign(ty.number(a)))));
            let step = |edge: f64, x: f64| if x < edge { 0.0 } else { 1.0 };
            check("step(a, b)", &[ty], ty, |[a, b, _]| Some(ty.lane(step(ty.number(a), ty.number(b)))));
            let clamp = |x: f64| if x.is_nan() { 1.0 } else { x.clamp(1.0, 256.0) };
            let call = format!("clamp(a, ({0})1, ({0})256)", ty.name);
            check(&call, &[ty], ty, |[a, ..]| Some(ty.lane(clamp(ty.number(a)))));
        }
    });
}

#[test]
fn blends_angles_and_products_give_known_values() {
    let source = "kernel void k(global float4 *out, float4 p, float4 q) {
        out[0] = mix(p, q, 0.25f);
        out[1] = smoothstep(1.0f, 3.0f, p);
        out[2] = cross(p, q);
        out[3] = (float4)(dot(p, q), dot(p.xyz, q.xyz), degrees(M_PI_F), radians(180.0f));
        out[4] = cross(p / 3, p / 3);
        out[5] = (float4)(fast_normalize(p.zw * 0), fast_length(p.zw), distance(p.xy, p.xy + p.zw));
    }";
    let mut out = [[0_f32; 4]; 6];
    run(source, 1, args![&mut out, [1_f32, 2.0, 3.0, 4.0], [5_f32, -2.0, 7.0, 8.0]]);
    let products = [54.0, 22.0, 180.0, std::f32::consts::PI];
    let (mixed, crossed) = ([2.0, 1.0, 4.0, 5.0], [20.0, 8.0, -12.0, 0.0]);
    assert_eq!(out, [mixed, [0.0, 0.5, 1.0, 1.0], crossed, products, [0.0; 4], [0.0, 0.0, 5.0, 5.0]]);
}

/// The squares and differences here are too large or too small for a half, and the last sum is just above a tie.
#[test]
fn functions_of_halves_round_only_their_results() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global float4 *out, float4 floats) {
        half4 p = convert_half4(floats);
        half2 tiny = p.xy * 0x1p-24h;
        out[0] = convert_float4((half4)(length(p.xy), length(tiny), distance(p.xy, -p.xy), dot(p.xz, p.xx)));
        out[1] = convert_float4((half4)(normalize(tiny), mix(-HALF_MAX, HALF_MAX, 0.75h), smoothstep(-p.y, p.y, 0.0h)));
        out[2] = convert_float4((half4)(cross(p.xyz, p.xyw), fma(p.w, 683.0h, 0x1p-24h)));
    }";
    let mut out = [[0_f32; 4]; 3];
    run(source, 1, args![&mut out, [3072_f32, 4096.0, -3072.0, 3.0]]);
    let [three_fifths, four_fifths] = [0.6, 0.8].map(|x| HALF.number(HALF.lane(x)) as f32);
    assert_eq!(out[..2], [[5120.0, 5.0 / 16384.0, 10240.0, 0.0], [three_fifths, four_fifths, 32752.0, 0.5]]);
    assert_eq!(out[2], [f32::INFINITY, f32::NEG_INFINITY, 0.0, 2050.0]);
}

/// Gives each vector's direction, and then its length.
fn measure(ty: Ty, vectors: &[[f64; 3]]) -> Vec<[f64; 4]> {
    let source = format!(
        "kernel void k(global double4 *out, global const double *in) {{
            {0}3 p = convert_{0}3(vload3(get_global_id(0), in));
            out[get_global_id(0)] = convert_double4(({0}4)(normalize(p), length(p)));
        }}",
        ty.name
    );
    let mut out = vec![[0.0; 4]; vectors.len()];
    run(&source, vectors.len(), args![&mut out, vectors]);
    out
}

#[test]
fn length_and_normalize_neither_overflow_nor_underflow() {
    at_every_level(|| {
        for (ty, range, epsilon) in [(FLOAT, 120, f32::EPSILON.into()), (DOUBLE, 1015, f64::EPSILON)] {
            let mut random = Random(1);
            let mut vector =
                |power| [(); 3].map(|()| ty.number(ty.lane((random.fraction() + 0.1) * 2_f64.powi(power))));
            let vectors: Vec<_> = (-range..range + 7).map(&mut vector).collect();
            for (p, found) in vectors.iter().zip(measure(ty, &vectors)) {
                let length = p[0].hypot(p[1]).hypot(p[2]);
                let expected = [p[0] / length, p[1] / length, p[2] / length, length];
                let is_close = |lane: usize| (found[lane] / expected[lane] - 1.0).abs() <= 4.0 * epsilon;
                assert!((0..4).all(is_close), "{p:?} gave {found:?}, not {expected:?}");
            }
        }
    });
}

#[test]
fn normalize_handles_zero_infinity_and_nan() {
    for ty in [FLOAT, DOUBLE] {
        let found = measure(ty, &[[0.0; 3], [5.0, f64::NEG_INFINITY, 1e30], [1.0, f64::NAN, 0.0]]);
        assert_eq!(found[..2], [[0.0; 4], [0.0, -1.0, 0.0, f64::INFINITY]]);
        assert!(found[2].iter().all(|lane| lane.is_nan()), "{found:?}");
    }
}
