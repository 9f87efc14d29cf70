//! `convert_` and the `half` loads and stores.

use std::cmp::Ordering;

use davit_conformance::{args, at_every_level, run};

use super::lanes::{DOUBLE, FLOAT, HALF, INT, INTEGERS, Lane, Ty, UINT, ULONG, check};

type Rounding = fn(f64) -> f64;

const MODES: [(&str, Rounding); 4] =
    [("_rte", f64::round_ties_even), ("_rtz", f64::trunc), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

#[test]
fn integers_wrap_or_saturate() {
    for (from, to) in INTEGERS.into_iter().flat_map(|from| INTEGERS.map(|to| (from, to))) {
        check(&format!("convert_{}#(a)", to.name), &[from], to, |[a, ..]| Some(a));
        check(&format!("convert_{}#_sat(a)", to.name), &[from], to, |[a, ..]| Some(to.saturate(a)));
    }
}

#[test]
fn floats_round_and_saturate_to_integers() {
    at_every_level(|| {
        for (from, to) in [FLOAT, DOUBLE].into_iter().flat_map(|from| INTEGERS.map(|to| (from, to))) {
            for (mode, round) in MODES {
                let call = format!("convert_{}#_sat{mode}(a)", to.name);
                check(&call, &[from], to, |[a, ..]| Some(to.saturate(round(from.number(a)) as Lane)));
            }
            check(&format!("convert_{}#(a)", to.name), &[from], to, |[a, ..]| {
                Some(from.number(a) as Lane).filter(|&x| x == to.saturate(x) && !from.number(a).is_nan())
            });
        }
    });
}

/// Moves `nearest` to its neighbour if `error`, its order against the exact value, is wrong for the mode.
fn direct(to: Ty, mode: &str, nearest: f64, error: Option<Ordering>) -> Lane {
    let rounds_up = mode == "_rtp" || mode == "_rtz" && nearest.is_sign_negative();
    let is_wrong = mode != "_rte" && error == Some(if rounds_up { Ordering::Less } else { Ordering::Greater });
    to.lane(match (is_wrong, rounds_up, to == FLOAT) {
        (false, ..) => nearest,
        (_, true, true) => (nearest as f32).next_up().into(),
        (_, false, true) => (nearest as f32).next_down().into(),
        (_, true, false) => nearest.next_up(),
        (_, false, false) => nearest.next_down(),
    })
}

#[test]
fn conversions_to_floats_round_as_asked() {
    at_every_level(|| {
        for (mode, _) in MODES {
            for (from, to) in [INT, UINT, INTEGERS[6], ULONG].into_iter().flat_map(|ty| [(ty, FLOAT), (ty, DOUBLE)]) {
                check(&format!("convert_{}#{mode}(a)", to.name), &[from], to, |[a, ..]| {
                    let nearest = if to == FLOAT { (a as f32).into() } else { a as f64 };
                    Some(direct(to, mode, nearest, (nearest as Lane).partial_cmp(&a)))
                });
            }
            check(&format!("convert_float#{mode}(a)"), &[DOUBLE], FLOAT, |[a, ..]| {
                let nearest = f64::from(DOUBLE.number(a) as f32);
                Some(direct(FLOAT, mode, nearest, nearest.partial_cmp(&DOUBLE.number(a))))
            });
        }
    });
}

pub fn half_to_f64(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let magnitude = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

pub fn round_to_half(x: f64, round: Rounding) -> f64 {
    let unit = 2_f64.powi(((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(-14, 16) - 10);
    let rounded = (round(x / unit) * unit).copysign(x);
    let reaches_infinity = x.is_infinite() || round(0.75_f64.copysign(x)) != 0.0;
    match rounded.abs() > 65504.0 {
        true if reaches_infinity => f64::INFINITY.copysign(x),
        true => 65504_f64.copysign(x),
        false => rounded,
    }
}

pub fn half_from_f64(x: f64) -> u16 {
    let size = round_to_half(x, f64::round_ties_even).abs();
    let exponent = size.log2().floor().clamp(-14.0, 15.0);
    let finite = (exponent + 14.0 + size / exponent.exp2()) * 1024.0;
    u16::from(x.is_sign_negative()) << 15 | if x.is_nan() { 0x7e00 } else { (finite as u16).min(0x7c00) }
}

#[test]
fn halves_convert_to_and_from_every_type() {
    for ty in INTEGERS.into_iter().chain([HALF, FLOAT, DOUBLE]) {
        // An integer that an `f64` cannot hold is beyond every half anyway.
        let number = |a: Lane| if ty.is_float() { ty.number(a) } else { a as f64 };
        for (mode, round) in MODES {
            let call = format!("convert_half#{mode}(a)");
            check(&call, &[ty], HALF, |[a, ..]| Some(HALF.lane(round_to_half(number(a), round))));
            let call = format!("convert_{}#{}{mode}(a)", ty.name, if ty.is_float() { "" } else { "_sat" });
            let exact = |x: f64| if ty.is_float() { ty.lane(x) } else { ty.saturate(round(x) as Lane) };
            check(&call, &[HALF], ty, |[a, ..]| Some(exact(HALF.number(a))));
        }
    }
}

#[test]
fn every_half_loads_exactly() {
    at_every_level(|| {
        let source = "kernel void k(global float *out, global const half *in) {
            out[get_global_id(0)] = vload_half(get_global_id(0), in);
        }";
        let (halves, mut out) = ((0..=u16::MAX).collect::<Vec<_>>(), vec![0_f32; 1 << 16]);
        run(source, 1 << 16, args![&mut out, &halves]);
        for (bits, found) in halves.into_iter().zip(out) {
            let expected = half_to_f64(bits) as f32;
            assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "{bits:x}: {found}");
        }
    });
}

#[test]
fn halves_are_stored_rounded_once() {
    at_every_level(|| {
        for (from, (mode, round)) in [FLOAT, DOUBLE].into_iter().flat_map(|from| MODES.map(|mode| (from, mode))) {
            let call = format!("0; ushort h[16]; vstore_half#{mode}(a, 0, (half *)h); x = vload_half#(0, (half *)h)");
            check(&call, &[from], FLOAT, |[a, ..]| Some(FLOAT.lane(round_to_half(from.number(a), round))));
        }
    });
}

#[test]
fn three_aligned_halves_take_the_room_of_four() {
    let source = "kernel void k(global half *p) {
        vstorea_half3(vload_half3(1, p), 2, p);
        vstore_half3(vloada_half3(1, p), 0, p);
    }";
    let mut halves: [u16; 12] = std::array::from_fn(|i| i as u16);
    run(source, 1, args![&mut halves]);
    assert_eq!(halves, [4, 5, 6, 3, 4, 5, 6, 7, 3, 4, 5, 11]);
}
